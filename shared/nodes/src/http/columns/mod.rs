//! The columns that answers add to their rows: their names and types, and their values.

mod values;

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_connectors::http::UNKEPT_HEADERS;
use rowcrew_contract::{Code, Error};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Column, Declared, Schema, Survey, Type};
use schemars::JsonSchema;
use serde::Deserialize;
pub use values::{answer, status};

use super::records::{Fields, Readers};
use super::{BodyNeed, BodyUse, Calls, Lineup, Pagination};
use crate::naming::Naming;
use crate::{BindContext, Effect, Knowledge};

pub(super) const TEXT_COLUMN: &str = "http_body";

/// How records become columns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct RecordSettings {
    /// `json`, the default, makes columns of the answer's fields. `text` puts the whole body in `http_body`.
    #[schemars(extend("x-form" = { "fold": "Answer" }))]
    pub response_format: Option<ResponseFormat>,
    /// Where the record or the records are in the answer, such as `data.items`. The default is the whole answer.
    #[schemars(extend("x-form" = { "when": { "response_format": [null, "json"] }, "before": "columns" }))]
    pub records_path: Option<String>,
    /// Put before the name of each answer column.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "Answer" }))]
    pub prefix: String,
    /// The answer columns, each `name: type` or `name: { type, path }`. Without it they are learned from the answers.
    #[schemars(extend("x-form" = { "editor": "sample", "label": "Answer columns" }))]
    pub columns: Option<IndexMap<String, Declared>>,
    /// Which fields become columns: those of the `first` answer that has records, or `all`. A lookup's default is
    /// `first`, and a `rest_read`'s `all`.
    #[schemars(extend("x-form" = { "fold": "Answer", "when": { "response_format": [null, "json"] } }))]
    pub learn: Option<Learn>,
    /// Asks for page after page, until the records end. Each page is a call.
    #[schemars(extend("x-form" = { "fold": "Pages" }))]
    pub pagination: Option<Pagination>,
}

/// How a lookup's answers join their rows.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AnswerSettings {
    /// Makes a row of each record. Without it a row's first record is used.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "Answer" }))]
    pub expand: bool,
    /// Adds the HTTP status under this name, and makes `continue` the default for `on_error`.
    #[schemars(extend("x-form" = { "fold": "Answer" }))]
    pub status_column: Option<String>,
    /// Adds headers of the answer, each `column: Header-Name`.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "Answer", "entry": ["Column", "Header"] }))]
    pub header_columns: IndexMap<String, String>,
    /// Makes identical reads only once in a run.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "Limits" }))]
    pub dedupe: bool,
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
    json: Option<RecordColumns>,
    lineup: Lineup,
    expand: bool,
    inputs: usize,
    with_status: bool,
    headers: Vec<String>,
}

/// Where an answer's records are, and the columns that they have as far as that is known.
pub struct RecordColumns {
    pub path: JsonPath,
    pub fields: Arc<Fields>,
    pub readers: Readers,
    /// What a column that no answer had reads as.
    pub absent: Option<Type>,
}

impl RecordSettings {
    pub fn body_use(&self) -> BodyUse {
        if self.response_format == Some(ResponseFormat::Text) { BodyUse::Text } else { BodyUse::Json }
    }

    /// `Some(None)` for a text answer.
    pub fn bind(&self, by_default: Learn, context: &mut BindContext) -> Option<Option<RecordColumns>> {
        let for_json = [
            ("records_path", self.records_path.as_ref().is_some_and(|path| !path.trim().is_empty())),
            ("columns", self.columns.is_some()),
            ("learn", self.learn.is_some()),
            ("pagination", self.pagination.is_some()),
        ];
        if self.body_use() == BodyUse::Text {
            for_json.into_iter().filter(|(_, given)| *given).for_each(|(key, _)| refuse_for_text(key, context));
            return Some(None);
        }
        if self.columns.is_some() && self.learn.is_some() {
            refuse("learn", "nothing is learned where `columns` are declared", "remove one of them", context);
        }
        let path = context.check("records_path", JsonPath::parse(self.records_path.as_deref().unwrap_or_default()));
        let mut problems = Vec::new();
        let fields = Fields::bind(self.columns.as_ref(), context.limits, &mut problems);
        context.problems.extend(problems.into_iter().map(|problem| problem.under("columns")));
        RecordColumns::bind(path?, fields, self.learn.unwrap_or(by_default), context).map(Some)
    }
}

impl RecordColumns {
    pub fn bind(path: JsonPath, fields: Fields, learn: Learn, context: &mut BindContext) -> Option<Self> {
        let (names, absent) = match fields.declared_names() {
            Some(names) => (names.collect(), None),
            None => learned_names(learn, context.knowledge, &mut context.warnings),
        };
        let whole = if let Knowledge::Whole(survey) = context.knowledge { Some(survey) } else { None };
        let readers = context.check("columns", fields.readers(names.into_iter(), whole))?;
        Some(Self { path, fields: Arc::new(fields), readers, absent })
    }

    pub(super) fn need(&self, keys: Vec<JsonPath>) -> BodyNeed {
        BodyNeed::Records { path: self.path.clone(), fields: self.fields.clone(), keys }
    }
}

impl AnswerSettings {
    fn check(&self, records: &RecordSettings, lineup: &Lineup, context: &mut BindContext) {
        match (records.body_use(), self.expand, lineup) {
            (BodyUse::Text, true, _) => refuse_for_text("expand", context),
            (BodyUse::Text, _, Lineup::Key(_)) => refuse_for_text("match", context),
            (BodyUse::Json, true, Lineup::Position) => {
                refuse("expand", "by position each row has one record", "add `match`, or remove `expand`", context);
            }
            (BodyUse::Json, false, Lineup::OneRow) if records.pagination.is_some() => {
                refuse("pagination", "only a row's first record is used", "add `expand: true`", context);
            }
            _ => {}
        }
        if self.status_column.as_ref().is_some_and(|name| name.trim().is_empty()) {
            refuse("status_column", "the column's name is blank", "give a name, or remove the setting", context);
        }
        for header in self.header_columns.values() {
            if UNKEPT_HEADERS.contains(&header.trim().to_ascii_lowercase().as_str()) {
                refuse(
                    "header_columns",
                    &format!("the header `{header}` is not kept with an answer"),
                    "remove it",
                    context,
                );
            }
        }
    }
}

impl AnswerColumns {
    pub fn bind(
        records: &RecordSettings,
        settings: &AnswerSettings,
        lineup: Lineup,
        context: &mut BindContext,
    ) -> Option<Self> {
        let problems = context.problems.len();
        settings.check(records, &lineup, context);
        let json = records.bind(Learn::First, context)?;
        let (answer, absent) = match &json {
            Some(json) => (json.readers.columns().collect(), json.absent),
            None => (vec![Column::new(TEXT_COLUMN, Type::Text)], None),
        };
        let input = context.input;
        // The status and the headers are named first, so that their names do not depend on what is learned.
        let mut naming = Naming::new(input, &mut context.warnings);
        let status = settings.status_column.iter().map(|name| Column::new(name, Type::Integer));
        let headers = settings.header_columns.keys().map(|name| Column::new(name, Type::Text));
        let extra = naming.place(status.chain(headers).collect(), "", "choose another name for it");
        let answer = naming.place(answer, &records.prefix, "set a `prefix` for the answer's columns");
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
            lineup,
            expand: settings.expand,
            inputs: input.columns.len(),
            with_status: settings.status_column.is_some(),
            headers: settings.header_columns.values().map(|name| name.trim().to_owned()).collect(),
        })
    }

    pub fn learns(&self) -> bool {
        self.json.as_ref().is_some_and(|json| json.fields.need_survey())
    }

    /// Tells the calls what these settings ask of them.
    pub fn fit(
        &self,
        mut calls: Calls,
        records: &RecordSettings,
        settings: &AnswerSettings,
        context: &mut BindContext,
    ) -> Option<Calls> {
        if settings.dedupe && calls.profile.effect != Effect::Read {
            let cause = format!("only reads are deduped, and a {} writes", calls.profile.method);
            refuse("dedupe", &cause, "remove `dedupe`, or set `safe: true` if it only reads", context);
            return None;
        }
        (calls.profile.expands, calls.profile.dedupe) = (settings.expand, settings.dedupe);
        calls.needs.headers = self.headers.clone();
        let Some(json) = &self.json else { return Some(calls) };
        let keys = if let Lineup::Key(matcher) = &self.lineup { &matcher.keys[..] } else { &[] };
        calls.needs.body = json.need(keys.iter().map(|key| key.field.clone()).collect());
        calls.paged(records.pagination.as_ref(), &json.path, context)
    }
}

fn refuse(key: &str, cause: &str, mend: &str, context: &mut BindContext) {
    context.problems.push(Error::new(Code::InvalidSetting, cause).mend(mend).under(key));
}

fn refuse_for_text(key: &str, context: &mut BindContext) {
    refuse(key, &format!("`{key}` is for JSON, and `response_format` is `text`"), "remove one of them", context);
}

fn learned_names<'a>(learn: Learn, known: Knowledge<'a>, warnings: &mut Vec<Error>) -> (Vec<&'a str>, Option<Type>) {
    match (known, learn) {
        (Knowledge::Early(survey), Learn::First) if survey.has_names() => (survey.first_names().collect(), None),
        (Knowledge::Nothing | Knowledge::Early(_), _) => (Vec::new(), Some(Type::Pending)),
        (Knowledge::Whole(survey), _) if !survey.has_names() => {
            // The advice depends on the request, so the planner adds it.
            warnings.push(Error::new(Code::NoRecords, "no answer had records, so no columns were added"));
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
