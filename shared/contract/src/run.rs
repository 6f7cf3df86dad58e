//! What the state store keeps of a run.

use std::collections::BTreeMap;
use std::ops::{AddAssign, SubAssign};

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::format::Format;
use crate::graph::{Graph, WritePlan};
use crate::ids::{Digest, Generation, RunKey};
use crate::scaling::Appetite;
use crate::task::{Finished, Halt};
use crate::trace::RunTrace;
use crate::{Error, Limits};

/// A run as users see it. It outlives the run's chunks and journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub key: RunKey,
    pub pipeline: String,
    pub generation: Generation,
    pub status: Status,
    pub halt: Option<Halt>,
    pub started_at: DateTime<Utc>,
    pub ended_at: Option<DateTime<Utc>>,
    pub error: Option<Error>,
    pub warnings: Vec<Error>,
    pub nodes: IndexMap<String, NodeProgress>,
    /// How many writes of each node may have been processed, as of the run's end. They are listed in this order, in
    /// the pages of [`crate::annex::UnknownRows`].
    #[serde(default)]
    pub unknown_counts: IndexMap<String, u64>,
    /// Its chunks and journal are gone, so it cannot be resumed.
    pub purged: bool,
    /// It was made with `--keep-rows`, so a success too is purged only when its retention ends.
    #[serde(default)]
    pub keeps_rows: bool,
    /// How far its incremental sources have read.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub watermarks: Watermarks,
    #[serde(default)]
    pub appetite: Appetite,
    #[serde(default)]
    pub trace: RunTrace,
}

impl Run {
    /// As its first generation begins.
    pub fn new(key: RunKey, pipeline: String, started_at: DateTime<Utc>) -> Self {
        Self {
            key,
            pipeline,
            generation: 1,
            status: Status::Running,
            halt: None,
            started_at,
            ended_at: None,
            error: None,
            warnings: Vec::new(),
            nodes: IndexMap::new(),
            unknown_counts: IndexMap::new(),
            purged: false,
            keeps_rows: false,
            watermarks: Watermarks::new(),
            appetite: Appetite::default(),
            trace: RunTrace::default(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    /// Never stored: it is how a run reads that is `Running` and that nobody drives.
    Killed,
}

impl Status {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
            Self::Killed => "killed",
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeProgress {
    pub kind: String,
    pub status: NodeStatus,
    pub counts: Counts,
    /// The rows that it will have taken in by its end: an estimate while earlier nodes are running.
    pub rows_expected: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeStatus {
    Waiting,
    Running,
    Succeeded,
    Failed,
    /// The run ended before the node could.
    Stopped,
    /// It is on the branch that a Decision did not take.
    Skipped,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Counts {
    pub rows_in: u64,
    /// The rows that left by any port but `error`; for a node that only writes, the rows written.
    pub rows_out: u64,
    pub rows_failed: u64,
    pub cache_hits: u64,
    pub cache_misses: u64,
    pub direct_calls: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Self) {
        self.rows_in += other.rows_in;
        self.rows_out += other.rows_out;
        self.rows_failed += other.rows_failed;
        self.cache_hits += other.cache_hits;
        self.cache_misses += other.cache_misses;
        self.direct_calls += other.direct_calls;
    }
}

impl SubAssign for Counts {
    fn sub_assign(&mut self, other: Self) {
        self.rows_in -= other.rows_in;
        self.rows_out -= other.rows_out;
        self.rows_failed -= other.rows_failed;
        self.cache_hits -= other.cache_hits;
        self.cache_misses -= other.cache_misses;
        self.direct_calls -= other.direct_calls;
    }
}

/// How a node ended: the content of its `notify` row.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodeEnd {
    pub succeeded: bool,
    /// A Decision ruled it out.
    #[serde(default)]
    pub skipped: bool,
    pub counts: Counts,
    pub message: Option<String>,
}

/// All that a worker needs to rebuild a generation's plan, and a coordinator to drive it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub generation: Generation,
    pub started_at: DateTime<Utc>,
    pub submission: Submission,
    pub graph: Graph,
    pub history: History,
}

/// A pipeline as a user hands it in.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Submission {
    /// Where the pipeline file is. The adapter of [`crate::ports::Folders`] gives it meaning.
    pub path: String,
    pub text: String,
    /// The texts of the files that its sub-workflows name, by path.
    #[serde(default)]
    pub includes: BTreeMap<String, String>,
    /// As given by `--param`.
    pub params: BTreeMap<String, String>,
    pub chunk_rows: Option<u64>,
    /// Every node's rows are stored, and stay after a success too.
    #[serde(default)]
    pub keep_rows: bool,
    pub limits: Limits,
    /// What each source's files showed before the run.
    pub glances: BTreeMap<String, Glance>,
    #[serde(default)]
    pub preview: Option<Preview>,
    /// The files that were uploaded with it, in the terms of the same adapter. Empty unless a server took it in.
    #[serde(default)]
    pub files: bytes::Bytes,
    /// Where earlier runs had left its incremental sources when this one began.
    #[serde(default)]
    pub watermarks: Watermarks,
}

/// By node.
pub type Watermarks = BTreeMap<String, Watermark>;

/// The highest value that an incremental source has read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Watermark {
    /// Covers the column's name and the setting's `version`. Marks of different scopes have nothing to do with each other.
    pub scope: Digest,
    /// The name of its type.
    pub ty: String,
    pub value: String,
    /// The value, in bytes that compare as it does.
    pub rank: bytes::Bytes,
}

impl Watermark {
    pub fn supersedes(&self, earlier: &Self) -> bool {
        self.scope != earlier.scope || self.rank > earlier.rank
    }
}

/// Keeps the higher mark of each node.
pub fn raise(marks: &mut Watermarks, others: Watermarks) {
    for (node, mark) in others {
        if marks.get(&node).is_none_or(|earlier| mark.supersedes(earlier)) {
            marks.insert(node, mark);
        }
    }
}

/// A test run, which skips every write and keeps one node's rows.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preview {
    /// `node` or `node.port`. Only what leads to it runs. By default all runs, and the last node is shown.
    pub node: Option<String>,
    /// Of each source.
    pub rows: u64,
    pub sample: Option<Sample>,
}

/// Makes a preview's node learn its columns, whatever it declares.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sample {
    /// The node sends one write.
    pub send: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Glance {
    /// The names in the header, for a format that has one.
    pub header: Option<Vec<String>>,
    /// Covers the bytes of every file, in order.
    pub content: Option<Digest>,
}

/// What earlier generations mean for this one, by node.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct History {
    pub retries: BTreeMap<String, Retries>,
    /// How each node that has sent writes was planned when it sent its first.
    pub written: BTreeMap<String, WritePlan>,
    /// What this resume was told to do with writes whose outcome is unknown.
    pub unknown: Option<UnknownPolicy>,
}

/// Failures that were recorded before these generations stopped the run, and are tried again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default, Serialize, Deserialize)]
pub struct Retries {
    pub any_before: Generation,
    pub unreachable_before: Generation,
    /// The last generation that was given an [`UnknownPolicy`].
    pub unknown_before: Generation,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UnknownPolicy {
    Skip,
    Resend,
}

/// A task as the scheduler committed it. These records are all of the scheduler's lasting state.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TaskRecord {
    /// The stage's fingerprint, which names it in every generation. With `start` it is the record's key.
    pub stage: Digest,
    pub start: u64,
    /// Rows of a paced stage; parts of any other.
    pub length: u64,
    pub generation: Generation,
    pub attempt: u32,
    /// Attempts in a row whose worker died with no progress.
    pub deaths: u32,
    pub finished: Option<Finished>,
    /// Its results were not synced, and are whole only while the blob store has this boot.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub boot: Option<Digest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub at: DateTime<Utc>,
    pub level: Level,
    pub node: Option<String>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Level {
    Debug,
    Info,
    Warning,
    Error,
}

impl Format for Run {
    const NAME: &'static str = "run record";
    const VERSION: u32 = 1;
}

impl Format for Launch {
    const NAME: &'static str = "launch record";
    const VERSION: u32 = 1;
}

impl Format for TaskRecord {
    const NAME: &'static str = "task record";
    const VERSION: u32 = 1;
}

impl Format for Watermark {
    const NAME: &'static str = "watermark";
    const VERSION: u32 = 1;
}

impl Format for LogLine {
    const NAME: &'static str = "log line";
    const VERSION: u32 = 1;
}
