//! The columns that answers add to their rows: their names and types, and their values.

mod values;

use crate::naming::Naming;
use indexmap::IndexMap;
use rowcrew_connectors::http::UNKEPT_HEADERS;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Column, Declared, Schema, Survey, Type};
use schemars::JsonSchema;
use serde::Deserialize;

use super::BodyUse;
use super::records::{Fields, Readers};
use crate::{BindContext, Knowledge};

const TEXT_COLUMN: &str = "http_body";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AnswerSettings {
    /// `json`, the default, makes columns of the answer's fields. `text` puts the whole body in `http_body`.
    pub response_format: Option<ResponseFormat>,
    /// Where the record or the records are in the answer, such as `data.items`. The default is the whole answer.
    pub records_path: Option<String>,
    /// Makes a row of each record. Without it the first record is used.
    #[serde(default)]
    pub expand: bool,
    /// Put before the name of each answer column.
    #[serde(default)]
    pub prefix: String,
    /// The answer columns, each `name: type` or `name: { type, path }`. Without it they are learned from the answers.
    pub columns: Option<IndexMap<String, Declared>>,
    /// Which fields become columns: those of the `first` answer that has records, which is the default, or `all`.
    pub learn: Option<Learn>,
    /// Adds the HTTP status under this name, and makes `continue` the default for `on_error`.
    pub status_column: Option<String>,
    /// Adds headers of the answer, each `column: Header-Name`.
    #[serde(default)]
    pub header_columns: IndexMap<String, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ResponseFormat {
    Json,
    Text,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Learn {
    First,
    All,
}

/// In order: the input's columns, the answer's, the status and the headers.
pub struct AnswerColumns {
    pub schema: Schema,
    /// The same, with each row's record as one `json` column in place of the answer's.
    pub unsettled: Vec<Column>,
    /// Absent for a text answer.
    json: Option<Json>,
    inputs: usize,
    with_status: bool,
    headers: Vec<String>,
}

struct Json {
    path: JsonPath,
    expand: bool,
    fields: Fields,
    readers: Readers,
}

impl AnswerSettings {
    pub fn body_use(&self) -> BodyUse {
        if self.response_format == Some(ResponseFormat::Text) { BodyUse::Text } else { BodyUse::Json }
    }

    fn check(&self, context: &mut BindContext) {
        let mut refuse = |key: &str, cause: String, mend: &str| {
            context.problems.push(Error::new(Code::InvalidSetting, cause).mend(mend).under(key));
        };
        let for_json = [
            ("records_path", self.records_path.as_ref().is_some_and(|path| !path.trim().is_empty())),
            ("expand", self.expand),
            ("columns", self.columns.is_some()),
            ("learn", self.learn.is_some()),
        ];
        for (key, _) in for_json.into_iter().filter(|(_, given)| *given && self.body_use() == BodyUse::Text) {
            refuse(key, format!("`{key}` is for JSON, and `response_format` is `text`"), "remove one of them");
        }
        if self.columns.is_some() && self.learn.is_some() {
            refuse("learn", "nothing is learned where `columns` are declared".into(), "remove one of them");
        }
        if self.status_column.as_ref().is_some_and(|name| name.trim().is_empty()) {
            refuse("status_column", "the column's name is blank".into(), "give a name, or remove the setting");
        }
        for header in self.header_columns.values() {
            if UNKEPT_HEADERS.contains(&header.trim().to_ascii_lowercase().as_str()) {
                refuse("header_columns", format!("the header `{header}` is not kept with an answer"), "remove it");
            }
        }
    }
}

impl AnswerColumns {
    pub fn bind(settings: &AnswerSettings, context: &mut BindContext) -> Option<Self> {
        let problems = context.problems.len();
        settings.check(context);
        let (answer, json, absent) = if settings.body_use() == BodyUse::Text {
            (vec![Column::new(TEXT_COLUMN, Type::Text)], None, None)
        } else {
            let (json, absent) = Json::bind(settings, context)?;
            (json.readers.columns().collect(), Some(json), absent)
        };
        let input = context.input;
        // The status and the headers are named first, so that their names do not depend on what is learned.
        let mut naming = Naming::new(input, &mut context.warnings);
        let status = settings.status_column.iter().map(|name| Column::new(name, Type::Integer));
        let headers = settings.header_columns.keys().map(|name| Column::new(name, Type::Text));
        let extra = naming.place(status.chain(headers).collect(), "", "choose another name for it");
        let answer = naming.place(answer, &settings.prefix, "set a `prefix` for the answer's columns");
        let around = |middle: Vec<Column>| [&input.columns[..], &middle, &extra].concat();
        let columns = around(answer);
        if columns.len() > context.limits.columns {
            context.problems.push(context.limits.too_many_columns("the output"));
        }
        let pending = [input.absent, absent].contains(&Some(Type::Pending));
        let absent = if pending { Some(Type::Pending) } else { input.absent.or(absent) };
        (context.problems.len() == problems).then(|| Self {
            schema: Schema { columns: columns.into(), absent },
            unsettled: around(vec![Column::new("", Type::Json)]),
            json,
            inputs: input.columns.len(),
            with_status: settings.status_column.is_some(),
            headers: settings.header_columns.values().map(|name| name.trim().to_owned()).collect(),
        })
    }

    pub fn learns(&self) -> bool {
        self.json.as_ref().is_some_and(|json| json.fields.need_survey())
    }
}

impl Json {
    /// Also gives what a column that no answer had reads as.
    fn bind(settings: &AnswerSettings, context: &mut BindContext) -> Option<(Self, Option<Type>)> {
        let path = context.check("records_path", JsonPath::parse(settings.records_path.as_deref().unwrap_or_default()));
        let mut problems = Vec::new();
        let fields = Fields::bind(settings.columns.as_ref(), context.limits, &mut problems);
        context.problems.extend(problems.into_iter().map(|problem| problem.under("columns")));
        let (names, absent) = match fields.declared_names() {
            Some(names) => (names.collect(), None),
            None => learned_names(settings.learn.unwrap_or(Learn::First), context.knowledge, &mut context.warnings),
        };
        let whole = if let Knowledge::Whole(survey) = context.knowledge { Some(survey) } else { None };
        let readers: Result<Readers> = fields.readers(names.into_iter(), whole);
        let readers = context.check("columns", readers)?;
        Some((Self { path: path?, expand: settings.expand, fields, readers }, absent))
    }
}

fn learned_names<'a>(learn: Learn, known: Knowledge<'a>, warnings: &mut Vec<Error>) -> (Vec<&'a str>, Option<Type>) {
    match (known, learn) {
        (Knowledge::Early(survey), Learn::First) if survey.has_names() => (survey.first_names().collect(), None),
        (Knowledge::Nothing | Knowledge::Early(_), _) => (Vec::new(), Some(Type::Pending)),
        (Knowledge::Whole(survey), _) if !survey.has_names() => {
            let warning = Error::new(Code::NoRecords, "no answer had records, so no columns were added");
            warnings.push(warning.mend("check `records_path`, or declare `columns` to have them on such a day too"));
            (Vec::new(), Some(Type::Null))
        }
        (Knowledge::Whole(survey), Learn::All) => (survey.names().collect(), None),
        (Knowledge::Whole(survey), Learn::First) => {
            warnings.extend(extra_fields(survey));
            (survey.first_names().collect(), None)
        }
    }
}

fn extra_fields(survey: &Survey) -> Option<Error> {
    const MOST_NAMED: usize = 50;
    let later = survey.names().skip(survey.first_names().len());
    let more = if later.len() > MOST_NAMED { " and more" } else { "" };
    let named: Vec<&str> = later.take(MOST_NAMED).collect();
    let cause = format!("fields that the first answer lacked were left out: `{}`{more}", named.join("`, `"));
    (!named.is_empty()).then(|| Error::new(Code::ExtraFields, cause).mend("set `learn: all`, or declare `columns`"))
}
