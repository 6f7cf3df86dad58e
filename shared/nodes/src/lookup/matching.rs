//! The settings that every lookup has, whatever it looks in, and the columns that follow from them.

use std::borrow::Cow;

use rowcrew_contract::{Code, Error, Literal};
use rowcrew_pipeline::Names;
use rowcrew_rows::{Column, Schema, Type};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};

use super::keys::Keys;
use crate::BindContext;
use crate::naming::Naming;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Matching {
    /// The columns that must be equal, as in `{ customer_id: id }`: this stream's, and then the other's. Where both
    /// have the same names, a list of them will do.
    #[schemars(extend("x-form" = { "editor": "pairs", "entry": ["This column", "Equals the other's"] }))]
    pub on: On,
    /// The other side's columns to add, in this order. By default, all but those in `on`.
    #[serde(default)]
    #[schemars(extend("x-form" = { "editor": "other_column" }))]
    pub columns: Names,
    /// Put before the name of each added column.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    pub prefix: String,
    /// `left` (the default) keeps a row that has no match, with null columns. `inner` drops it.
    #[serde(default)]
    pub join: Join,
    /// For a row with several matches: `first` (the default) uses the first, `all` gives a row for each, and `error`
    /// fails the row.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    pub matches: Matches,
}

/// Pairs of names: the input's, and the other side's.
#[derive(Debug)]
pub struct On(pub Vec<(String, String)>);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Join {
    #[default]
    Left,
    Inner,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Matches {
    #[default]
    First,
    All,
    Error,
}

/// [`Matching`], bound to both sides' columns.
pub struct Joining {
    pub keys: Keys,
    /// The added columns: each one's place on the other side, if it is there, and its type.
    pub added: Vec<(Option<usize>, Type)>,
    /// The input's columns, and then the added ones.
    pub output: Schema,
    pub join: Join,
    pub matches: Matches,
}

impl Matching {
    pub fn expands(&self) -> bool {
        self.matches == Matches::All
    }

    pub fn bind(&self, theirs: &Schema, context: &mut BindContext) -> Option<Joining> {
        let input = context.input;
        let keys = Keys::bind(&self.on.0, theirs, context);
        let named = self.named_columns(theirs, context);
        let (keys, mut chosen) = (keys?, named?);
        let mut absent = input.absent;
        if chosen.is_empty() {
            let all = theirs.columns.iter().enumerate().filter(|(place, _)| !keys.reads_of_theirs(*place));
            chosen.extend(all.map(|(place, column)| (Some(place), column.clone())));
            absent = if theirs.absent == Some(Type::Pending) { theirs.absent } else { absent.or(theirs.absent) };
        }
        let added = chosen.iter().map(|(place, column)| (*place, column.ty)).collect();
        let columns = chosen.into_iter().map(|(_, column)| Column { is_key: false, ..column }).collect();
        let mend = "set a `prefix`, or choose the `columns` to add";
        let columns = Naming::new(input, &mut context.warnings).place(columns, &self.prefix, mend);
        let output = Schema { columns: input.columns.iter().cloned().chain(columns).collect(), absent };
        Some(Joining { keys, added, output, join: self.join, matches: self.matches })
    }

    fn named_columns(&self, theirs: &Schema, context: &mut BindContext) -> Option<Vec<(Option<usize>, Column)>> {
        let mut chosen: Vec<(Option<usize>, Column)> = Vec::new();
        for (at, name) in self.columns.0.iter().enumerate() {
            let found = theirs.resolve(name).map_err(on_the_other_side).and_then(|place| {
                let absent = || Column::new(name, theirs.absent.unwrap_or(Type::Null));
                let column = place.map_or_else(absent, |place| theirs.columns[place].clone());
                if chosen.iter().any(|(_, earlier)| earlier.name == column.name) {
                    return Err(
                        Error::new(Code::DuplicateColumn, format!("`{name}` is listed twice")).mend("remove one")
                    );
                }
                Ok((place, column))
            });
            chosen.extend(context.check("columns", found.map_err(|error| error.under(at))));
        }
        (chosen.len() == self.columns.0.len()).then_some(chosen)
    }
}

pub fn on_the_other_side(mut error: Error) -> Error {
    error.cause.push_str(" among the rows to look in");
    error
}

/// The failure of a row under `matches: error`. `key` is as [`Keys::shown`] gives it.
pub fn several_matches(key: &str) -> Error {
    Error::new(Code::SeveralMatches, format!("more than one row matches {key}"))
        .mend("add a column to `on`, or set `matches` to `first` or `all`")
}

impl<'de> Deserialize<'de> for On {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = |name: &Literal| name.scalar_text().map(str::to_owned);
        let twice = |name: String| (name.clone(), name);
        let pairs = match Literal::deserialize(deserializer)? {
            Literal::Map(pairs) => pairs.into_iter().map(|(own, theirs)| Some((own, name(&theirs)?))).collect(),
            Literal::List(names) => names.iter().map(|one| name(one).map(twice)).collect(),
            names => names.scalar_text().map(|names| Names::split(names).0.into_iter().map(twice).collect()),
        };
        let pairs = pairs.filter(|pairs: &Vec<_>| !pairs.is_empty());
        pairs.map(Self).ok_or_else(|| de::Error::custom("this names no pair of columns; write `{ customer_id: id }`"))
    }
}

impl JsonSchema for On {
    fn schema_name() -> Cow<'static, str> {
        "On".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({
            "type": ["object", "array", "string"],
            "additionalProperties": { "type": "string" },
            "items": { "type": "string" },
        })
    }
}
