//! The messages between the coordinator and the workers. Any of them may come late, twice or never.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::Format;
use crate::graph::StreamId;
use crate::ids::{Attempt, Generation, RunKey};
use crate::run::{Counts, Level, NodeEnd, Watermarks};
use crate::scaling::Effort;
use crate::timing::Timed;
use crate::trace::Dispatch;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub attempt: Attempt,
    pub pieces: Vec<Piece>,
    /// The parts of each of the stage's `values`.
    pub values: Vec<Vec<Part>>,
    /// Where the last task of a chain left off.
    pub cursor: Option<Bytes>,
    pub ended: Option<NodeEnd>,
    /// The rows that had failed at the stage's first node when the task was published.
    pub failed_before: u64,
    /// The stage's nodes that have written all the log lines that they may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub muted: Vec<String>,
    /// The stage's nodes of which the run has listed all the failed rows that it may.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub listed: Vec<String>,
    /// It may be what kills workers, so it runs while its worker runs nothing else.
    pub alone: bool,
    /// The driver fills it in.
    #[serde(default)]
    pub dispatch: Dispatch,
}

/// Rows of one part, read from one of the stage's inputs.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    /// Its place among the stage's `inputs`.
    pub arm: usize,
    pub stream: StreamId,
    pub part: Part,
    pub skip: u64,
    pub rows: u64,
}

/// One element of a stream: a chunk, a source's slice, a survey. The coordinator only counts it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub rows: u64,
    pub bytes: u64,
    pub data: Payload,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Inline(Bytes),
    /// The name of one of the run's blobs.
    Blob(String),
}

/// Tasks queue apart by what they wait for, so that neither kind holds up the other.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lane {
    Compute,
    Calls,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub attempt: Attempt,
    pub news: News,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed: Option<Timed>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// Still running, and this far.
    Progress(Tally),
    /// It is going to fail, and waits for its calls in flight.
    Failing(Error),
    Done(Finished),
    /// `error.row.input` counts from the task's first row; the scheduler adds the rows before it.
    Failed {
        error: Error,
        tally: Tally,
    },
    /// It started no further call because the run or its worker is stopping. What it paid for is in the journal.
    Stopped(Tally),
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Finished {
    /// The parts of each of the stage's `outputs`.
    pub outputs: Vec<Vec<Part>>,
    pub tally: Tally,
    /// A paced task may hand back the end of its slice. It has done at least one call's rows.
    pub rows_left: u64,
    /// How long its calls held their slots, added up.
    pub busy_micros: u64,
    /// For the scheduler alone, which does not store it.
    #[serde(default, skip_serializing_if = "Effort::is_empty")]
    pub effort: Effort,
    pub cursor: Option<Bytes>,
}

/// What a task has to say about the nodes that it ran.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Tally {
    pub counts: BTreeMap<String, Counts>,
    pub warnings: Vec<Error>,
    /// The first failed rows of each node, in order, numbered as in [`News::Failed`].
    pub failures: Vec<Error>,
    /// Each node's lines for the run log, in order, up to its `most_log_lines`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub log: BTreeMap<String, Vec<(Level, String)>>,
    /// The nodes that a Decision has ruled out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skipped: Vec<String>,
    /// The highest values that it read from incremental sources.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub watermarks: Watermarks,
    /// Of a Loop's task that did not finish: its parts of the outputs that are notices.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notices: Vec<(usize, Part)>,
}

/// Tells every worker at once what their leases would tell them soon.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Notice {
    pub run: RunKey,
    pub generation: Generation,
    pub halt: Halt,
}

/// Why a run starts no new call. A later variant overrules an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Halt {
    /// The aftermath stages go on.
    Failure,
    Cancel,
}

impl Format for Task {
    const NAME: &'static str = "task";
    const VERSION: u32 = 1;
}

impl Format for Report {
    const NAME: &'static str = "report";
    const VERSION: u32 = 1;
}

impl Format for Notice {
    const NAME: &'static str = "notice";
    const VERSION: u32 = 1;
}
