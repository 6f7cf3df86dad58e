//! The crate as its users see it: text in; settings, errors and schemas out.

mod diagnostics;
mod schema;
mod settings;
mod syntax;

use std::fmt;
use std::num::NonZeroU32;

use indexmap::IndexMap;
use rowcrew_contract::{Error, Limits, Literal};
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::{Names, OneOrMany, Pipeline, Rate, Secret, Section, Span};

#[derive(Debug, Deserialize, JsonSchema)]
struct Common {
    /// What to read.
    #[serde(default)]
    from: OneOrMany<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Call {
    /// Where to call,
    /// as `a|b`.
    path: String,
    connection: String,
    concurrency: Option<NonZeroU32>,
    #[serde(default)]
    safe: bool,
    method: Option<Method>,
    timeout: Option<Span>,
    rate: Option<Rate>,
    token: Option<Secret>,
    select: Option<Names>,
    #[serde(default)]
    columns: IndexMap<String, Column>,
    #[serde(default)]
    rows: Vec<IndexMap<String, Literal>>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Method {
    /// Reads.
    Get,
    Post,
}

/// A value with two shapes, read by hand.
#[derive(Debug, PartialEq, JsonSchema)]
#[schemars(untagged)]
enum Column {
    Short(String),
    Long(LongColumn),
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
struct LongColumn {
    format: String,
    #[serde(default)]
    scale: u8,
}

impl<'de> Deserialize<'de> for Column {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Column;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a type or a mapping")
            }

            fn visit_str<E>(self, text: &str) -> Result<Column, E> {
                Ok(Column::Short(text.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Column, A::Error> {
                LongColumn::deserialize(MapAccessDeserializer::new(fields)).map(Column::Long)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

fn section(settings: &str) -> Section {
    let text = format!("nodes:\n  n: {{ {settings} }}");
    let (mut pipeline, problems) = Pipeline::parse(&text, &Limits::default()).unwrap();
    assert_eq!(problems, []);
    pipeline.nodes.swap_remove("n").unwrap()
}

fn problems(text: &str) -> Vec<Error> {
    Pipeline::parse(text, &Limits::default()).map_or_else(|error| vec![error], |(_, problems)| problems)
}

/// Each error as `code path: cause; mend`.
fn lines(errors: &[Error]) -> Vec<String> {
    errors.iter().map(|error| format!("{} {}: {}", error.code, error.setting.join("."), error.explanation())).collect()
}
