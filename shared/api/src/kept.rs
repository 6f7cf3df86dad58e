//! The rows of a run that keeps them, and how each came about.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KeptPort {
    pub node: String,
    /// For a Loop with `over`, its item's name is a port too.
    pub port: String,
    /// Of a run that has not succeeded, those that were finished.
    pub rows: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct RowPage {
    /// With the number of all its rows.
    #[serde(flatten)]
    pub of: KeptPort,
    /// The type of each column that these rows have. A Loop's iterations may differ, and then it is the first met.
    pub types: IndexMap<String, String>,
    pub page: Vec<KeptRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct KeptRow {
    /// From 1. In a Loop's body it counts on through the iterations.
    pub row: u64,
    /// An object of its columns.
    #[schemars(with = "serde_json::Value")]
    pub values: Box<RawValue>,
}

/// A tree, as a list: each row is followed by its parents, and each of those by its own.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    pub rows: Vec<TracedRow>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct TracedRow {
    /// 0 for the row that was asked for, 1 for its parents, and so on.
    pub depth: usize,
    pub node: String,
    pub port: String,
    /// From 1.
    pub row: u64,
    /// An object of its columns.
    #[schemars(with = "serde_json::Value")]
    pub values: Box<RawValue>,
    /// It has parents besides those that are listed.
    pub has_more_parents: bool,
}
