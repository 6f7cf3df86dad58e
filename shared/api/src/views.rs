//! Runs and findings as `--json` and the API show them. They are apart from the stored types, which are free to change.

use std::ops::Range;

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use rowcrew_contract::error::RowNumber;
use rowcrew_contract::graph::known_as;
use rowcrew_contract::run::{self, LogLine, NodeProgress, Run};
use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How `run` or `resume` ended.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    /// Null if the run was refused.
    pub run_id: Option<String>,
    pub status: RunStatus,
    pub error: Option<Message>,
    pub warnings: Vec<Message>,
    pub nodes: IndexMap<String, Counts>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunView {
    pub run_id: String,
    pub project: String,
    pub pipeline: String,
    pub status: RunStatus,
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub started_at: DateTime<Utc>,
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub ended_at: Option<DateTime<Utc>>,
    /// How often it has been resumed.
    pub resumes: u32,
    pub resumable: bool,
    /// Its rows can be paged through and traced.
    #[serde(default)]
    pub has_kept_rows: bool,
    pub error: Option<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// How many writes may have been processed; `/unknown` lists them. Null while the run goes on, and for a killed run
    /// in a list.
    pub unknown_count: Option<u64>,
    pub nodes: IndexMap<String, NodeView>,
    /// The server has no worker now. It is told when a run is begun or shown, and not in lists or progress.
    #[serde(default)]
    pub waits_for_a_worker: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    Killed,
    Refused,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeView {
    #[serde(rename = "type")]
    pub kind: String,
    pub status: NodeStatus,
    #[serde(flatten)]
    pub counts: Counts,
    /// What `rows_in` will come to: an estimate while earlier nodes are running.
    pub rows_expected: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum NodeStatus {
    Waiting,
    Running,
    Succeeded,
    Failed,
    Stopped,
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize, JsonSchema)]
pub struct Counts {
    pub rows_in: u64,
    pub rows_out: u64,
    pub rows_failed: u64,
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub direct_calls: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    #[schemars(with = "String")]
    pub code: Code,
    pub node: Option<String>,
    /// The node, the row, the cause and the mend, as one line.
    pub message: String,
}

/// An error or a warning, with the parts of its message.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    #[serde(flatten)]
    pub whole: Message,
    pub cause: String,
    pub mend: Option<String>,
    pub row: Option<Row>,
    /// The keys that lead to the setting at fault.
    pub setting: Vec<String>,
    /// The bytes at fault within that setting's text.
    pub span: Option<Range<usize>>,
}

/// Rows are numbered from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    pub in_node: Option<u64>,
    pub source: String,
    pub in_source: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LogView {
    #[schemars(with = "String", extend("format" = "date-time"))]
    pub at: DateTime<Utc>,
    pub level: String,
    pub node: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckView {
    pub ok: bool,
    pub errors: Vec<Finding>,
    pub warnings: Vec<Finding>,
    pub nodes: IndexMap<String, NodeShape>,
    pub stages: Vec<StageView>,
    /// Only with `--connect`.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub connections: IndexMap<String, ConnectionView>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ConnectionView {
    #[serde(rename = "type")]
    pub kind: String,
    pub ok: bool,
    /// What answered, or the error's code.
    pub said: String,
}

/// A diagnostic with its place in the pipeline file, counted from 1.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
    pub line: Option<usize>,
    pub column: Option<usize>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeShape {
    #[serde(rename = "type")]
    pub kind: String,
    /// What it reads, each as `node.port`.
    pub from: Vec<String>,
    pub input: Shape,
    /// `error` and `notify` are listed only where they are read.
    pub ports: IndexMap<String, Shape>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shape {
    pub columns: Vec<ColumnView>,
    /// More columns may be learned as it runs.
    pub open: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ColumnView {
    pub name: String,
    /// Null until it has been learned.
    #[serde(rename = "type")]
    pub ty: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct StageView {
    /// From 1.
    pub number: usize,
    pub step: String,
    pub nodes: Vec<String>,
    /// The stages whose rows it takes as they come.
    pub reads: Vec<usize>,
    /// The stages that must have ended before it starts.
    pub after: Vec<usize>,
}

impl Summary {
    pub fn refused(problems: &[Error], warnings: &[Error]) -> Self {
        let (error, warnings) = (problems.first().map(Message::from), warnings.iter().map(Message::from).collect());
        Self { run_id: None, status: RunStatus::Refused, error, warnings, nodes: IndexMap::new() }
    }
}

impl From<&RunView> for Summary {
    fn from(run: &RunView) -> Self {
        Self {
            run_id: Some(run.run_id.clone()),
            status: run.status,
            error: run.error.as_ref().map(|error| error.whole.clone()),
            warnings: run.warnings.iter().map(|warning| warning.whole.clone()).collect(),
            nodes: run.nodes.iter().map(|(name, node)| (name.clone(), node.counts)).collect(),
        }
    }
}

impl From<&Run> for RunView {
    fn from(run: &Run) -> Self {
        let status = match run.status {
            run::Status::Running => RunStatus::Running,
            run::Status::Succeeded => RunStatus::Succeeded,
            run::Status::Failed => RunStatus::Failed,
            run::Status::Cancelled => RunStatus::Cancelled,
            run::Status::Killed => RunStatus::Killed,
        };
        let shown = run.nodes.iter().filter(|(name, _)| known_as(name) == *name);
        Self {
            run_id: run.key.id.clone(),
            project: run.key.project.name.clone(),
            pipeline: run.pipeline.clone(),
            status,
            started_at: run.started_at,
            ended_at: run.ended_at,
            resumes: run.generation.saturating_sub(1),
            has_kept_rows: run.keeps_rows && !run.purged,
            resumable: !run.purged && !matches!(status, RunStatus::Running | RunStatus::Succeeded),
            error: run.error.as_ref().map(Diagnostic::from),
            warnings: run.warnings.iter().map(Diagnostic::from).collect(),
            unknown_count: run.ended_at.map(|_| run.unknown_counts.values().sum()),
            nodes: shown.map(|(name, node)| (name.clone(), NodeView::of(node, status))).collect(),
            waits_for_a_worker: false,
        }
    }
}

impl RunView {
    /// For a record that has its `unknown_counts` even if the run was killed.
    pub fn counted(run: &Run) -> Self {
        let unknown_count = (run.status != run::Status::Running).then(|| run.unknown_counts.values().sum());
        Self { unknown_count, ..run.into() }
    }
}

impl NodeView {
    fn of(node: &NodeProgress, run: RunStatus) -> Self {
        let status = match node.status {
            run::NodeStatus::Succeeded => NodeStatus::Succeeded,
            run::NodeStatus::Failed => NodeStatus::Failed,
            run::NodeStatus::Skipped => NodeStatus::Skipped,
            run::NodeStatus::Waiting if run == RunStatus::Running => NodeStatus::Waiting,
            run::NodeStatus::Running if run == RunStatus::Running => NodeStatus::Running,
            // A killed run's record is as it was just before.
            run::NodeStatus::Waiting | run::NodeStatus::Running | run::NodeStatus::Stopped => NodeStatus::Stopped,
        };
        let run::Counts { rows_in, rows_out, rows_failed, cache_hits, cache_misses, direct_calls } = node.counts;
        let counts = Counts { rows_in, rows_out, rows_failed, cache_hits, cache_misses, direct_calls };
        Self { kind: node.kind.clone(), status, counts, rows_expected: node.rows_expected }
    }
}

impl From<&Error> for Message {
    fn from(error: &Error) -> Self {
        Self {
            code: error.code,
            node: error.node.as_deref().map(|node| known_as(node).into()),
            message: error.to_string(),
        }
    }
}

impl From<&Error> for Diagnostic {
    fn from(error: &Error) -> Self {
        Self {
            whole: error.into(),
            cause: error.cause.clone(),
            mend: error.mend.clone(),
            row: error.row.clone().map(|row| Row { in_node: row.input, source: row.source, in_source: row.in_source }),
            setting: error.setting.clone(),
            span: error.span.clone(),
        }
    }
}

impl From<&Diagnostic> for Error {
    fn from(diagnostic: &Diagnostic) -> Self {
        let Diagnostic { whole, cause, mend, row, setting, span } = diagnostic.clone();
        let mut error = Self::new(whole.code, cause);
        error.row = row.map(|row| RowNumber { input: row.in_node, source: row.source, in_source: row.in_source });
        (error.node, error.mend, error.setting, error.span) = (whole.node, mend, setting, span);
        error
    }
}

impl From<LogLine> for LogView {
    fn from(line: LogLine) -> Self {
        Self {
            at: line.at,
            level: word(line.level),
            node: line.node.map(|node| known_as(&node).into()),
            message: line.message,
        }
    }
}

/// The name that a status or the like has in JSON.
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use rowcrew_contract::ids::{Project, RunKey};
    use serde_json::json;

    use super::*;

    #[test]
    fn a_summary_keeps_its_shape_and_a_run_survives_its_json() {
        let key = RunKey { project: Project { account: "a".into(), name: "p".into() }, id: "r1".into() };
        let mut error =
            Error::new(Code::Overflow, "too large").mend("cast it").in_node("calc").under("x").spanning(1..2);
        error.row = Some(RowNumber { input: Some(2), source: "orders".into(), in_source: 2 });
        let counts = run::Counts { rows_in: 3, rows_out: 2, rows_failed: 1, ..Default::default() };
        let node =
            NodeProgress { kind: "transform".into(), status: run::NodeStatus::Failed, counts, rows_expected: None };
        let mut run = Run::new(key, "orders".into(), Utc::now());
        (run.status, run.error, run.nodes) = (run::Status::Failed, Some(error.clone()), [("calc".into(), node)].into());

        let view = RunView::from(&run);
        let expected = json!({
            "run_id": "r1",
            "status": "failed",
            "error": { "code": "overflow", "node": "calc", "message": "node `calc`, row 2: too large; cast it" },
            "warnings": [],
            "nodes": { "calc": {
                "rows_in": 3, "rows_out": 2, "rows_failed": 1, "cache_hits": 0, "cache_misses": 0, "direct_calls": 0,
            } },
        });
        assert_eq!(json!(Summary::from(&view)), expected);
        let read: RunView = serde_json::from_value(json!(view)).unwrap();
        assert_eq!(read.error.as_ref().map(Error::from), Some(error));
        assert_eq!(read, view);
    }
}
