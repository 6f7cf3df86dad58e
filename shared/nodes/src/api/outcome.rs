//! How a run ended, for a node that waits for that in place of rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use rowcrew_contract::run::NodeEnd;
use rowcrew_rows::{Column, Schema, Type};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
pub enum Outcomes {
    #[serde(rename = "run_succeeded")]
    Success,
    #[serde(rename = "run_failed")]
    Failure,
    /// Either of the two. A run that is cancelled is neither.
    #[serde(rename = "run_finished")]
    Either,
}

impl Outcomes {
    /// Of the one row that the node gets.
    pub fn schema() -> Schema {
        Schema::new(["status", "message"].map(|name| Column::new(name, Type::Text)))
    }

    /// That row, if the run's end is one of these.
    pub fn row(self, end: &NodeEnd) -> Option<Vec<ArrayRef>> {
        let values = [Some(if end.succeeded { "succeeded" } else { "failed" }), end.message.as_deref()];
        let is_awaited = self == Self::Either || end.succeeded == (self == Self::Success);
        is_awaited.then(|| values.map(|value| Arc::new(StringArray::from(vec![value])) as ArrayRef).into())
    }
}
