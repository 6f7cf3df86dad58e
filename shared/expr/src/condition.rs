//! A condition as it is written in a pipeline file, and as it is bound to a stream.

use std::borrow::Cow;
use std::fmt;

use arrow::array::{Array, AsArray, BooleanArray};
use arrow::compute::prep_null_mask_filter;
use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Parameters, RowFailure};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

use crate::bind::{self, typing};
use crate::eval::Program;
use crate::rules::Rules;
use crate::{Evaluated, Scope};

/// An expression, or rules. Null counts as false.
#[derive(Debug, Clone)]
pub enum Condition {
    Expression(String),
    Rules(Rules),
}

/// A bound condition.
#[derive(Debug, Clone)]
pub struct Test {
    program: Program,
    warnings: Vec<Error>,
}

impl Condition {
    pub fn bind(&self, scope: &Scope) -> Result<Test> {
        match self {
            Self::Expression(text) => {
                let (term, warnings) = bind::bind(text, scope, None)?;
                let term = typing::condition(term).map_err(|error| error.spanning(0..text.len()))?;
                Ok(Test { program: Program::new(term, text, scope.limits), warnings })
            }
            Self::Rules(rules) => {
                Ok(Test { program: Program::new(rules.bind(scope)?, "", scope.limits), warnings: Vec::new() })
            }
        }
    }
}

impl Test {
    /// Names its place in its node, so that its random values differ from those of the same text elsewhere.
    pub fn at(mut self, place: &str) -> Self {
        place.clone_into(&mut self.program.place);
        self
    }

    pub fn warnings(&self) -> &[Error] {
        &self.warnings
    }

    /// Whether it reads `$('Node').item`, or a variable that is set for each row.
    pub fn reads_row_links(&self) -> bool {
        self.program.term.reads_row_links()
    }

    /// Whether it holds for each row, with no nulls. It does not hold for a row that failed.
    pub fn evaluate(&self, chunk: &Chunk, parameters: &Parameters) -> Result<(BooleanArray, Vec<RowFailure>)> {
        let Evaluated { values, failures } = self.program.run(chunk, parameters)?;
        let holds = match values.as_boolean_opt() {
            Some(holds) if holds.nulls().is_some() => prep_null_mask_filter(holds),
            Some(holds) => holds.clone(),
            None => vec![false; chunk.len()].into(),
        };
        Ok((holds, failures))
    }
}

impl<'de> Deserialize<'de> for Condition {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ConditionVisitor)
    }
}

struct ConditionVisitor;

impl<'de> Visitor<'de> for ConditionVisitor {
    type Value = Condition;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an expression such as `total > 100`, or a mapping with `rules`")
    }

    fn visit_bool<E: de::Error>(self, value: bool) -> Result<Condition, E> {
        Ok(Condition::Expression(value.to_string()))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Condition, E> {
        Ok(Condition::Expression(text.to_owned()))
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Condition, A::Error> {
        Rules::deserialize(de::value::MapAccessDeserializer::new(fields)).map(Condition::Rules)
    }
}

impl JsonSchema for Condition {
    fn schema_name() -> Cow<'static, str> {
        "Condition".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "An expression such as `total > 100`, or rules. Null counts as false.",
            "anyOf": [{ "type": "string" }, { "type": "boolean" }, generator.subschema_for::<Rules>()],
        })
    }
}
