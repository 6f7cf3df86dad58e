//! The pipelines and files that a server keeps for a project.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A file of the project. A pipeline is one whose path has no folder, and ends in `.yaml` or `.yml`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ProjectFile {
    /// As a pipeline writes it.
    pub path: String,
    /// In bytes.
    pub size: u64,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub modified_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct FileList {
    /// In order of path, pipelines too.
    pub files: Vec<ProjectFile>,
    /// The folder has more files than all pages together hold. Pipelines can still read them.
    pub has_more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PipelineEntry {
    /// Its `{name}` in routes, such as `orders.yaml`.
    pub file_name: String,
    /// The name by which its runs are listed.
    pub name: String,
    pub description: Option<String>,
    /// How many it has outside Loops. Null if the file cannot be read as a pipeline.
    pub nodes: Option<usize>,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub modified_at: DateTime<Utc>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SavedPipeline {
    pub file_name: String,
    pub text: String,
    /// Changes with the text.
    pub revision: String,
}

/// The text is kept byte for byte, whatever mistakes it has.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipelineSave {
    pub text: String,
    /// The revision that was edited, or null for a new pipeline. If the saved one is another, the answer is 409
    /// (`save_conflict`), unless it has this very text. So the request is safe to repeat.
    pub revision: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SavedRun {
    /// With it the request is safe to repeat: the id of a run that exists starts nothing, and gives that run.
    pub run_id: Option<String>,
    /// Refuses the run, with 409 (`save_conflict`), unless this is the saved revision.
    pub revision: Option<String>,
    pub params: Option<BTreeMap<String, String>>,
    /// The most rows in a chunk.
    pub chunk_rows: Option<u64>,
    /// Keeps every node's rows, for paging and tracing.
    pub keep_rows: Option<bool>,
}
