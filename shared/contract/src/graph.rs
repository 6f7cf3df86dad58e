//! The stage graph: all that the scheduler knows of a pipeline.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::ids::{Digest, StageId};
use crate::{Code, Error};

/// Stages, each after all that it depends on.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Graph {
    pub stages: Vec<Stage>,
    /// The pipeline's nodes, each after all that it reads.
    pub nodes: Vec<NodePlan>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    /// What a worker does with a task. The scheduler does not look at it.
    pub step: Step,
    /// The nodes that it works for. The first is the one that `step` applies to.
    pub nodes: Vec<String>,
    pub intake: Intake,
    /// Read one after another, as one stream.
    pub inputs: Vec<StreamId>,
    /// Streams that must have ended first, and whose parts every task is given.
    pub values: Vec<StreamId>,
    /// Stages that must have succeeded first.
    pub after: Vec<StageId>,
    pub outputs: Vec<Output>,
    /// Covers all that decides its results. A resume keeps the finished tasks of a stage whose fingerprint stands.
    pub fingerprint: Digest,
    /// It follows from `notify` ports alone, so it runs in a failed run too.
    pub aftermath: bool,
    /// Its results need not be synced, as they can be made again, and no call depends on how they were cut.
    #[serde(default)]
    pub is_scratch: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    /// Checks files and secrets before anything is spent.
    Prepare,
    /// Makes the one row, with no columns, that sets off a node which makes a call and has no input.
    Cue,
    /// Cuts a source into slices.
    Split,
    /// Makes a source's slices of the pages that it calls for.
    Fetch,
    /// Surveys a slice's values.
    Survey,
    /// Checks later nodes against the first names that a node learned.
    CheckNames,
    /// Merges surveys into what the node has learned.
    Learn,
    /// Runs a fragment on a source's slice.
    Read,
    /// Runs a fragment on rows.
    Rows,
    /// Runs a fragment on rows whose answers waited for their types.
    Settle,
    /// Turns the rows of a node's side input into sorted runs.
    ScatterSide,
    /// Divides sorted runs into ranges of whole groups.
    DivideGroups,
    /// Merges and reduces a range, into further sorted runs.
    Reduce,
    /// Divides sorted runs into ranges of any keys.
    Divide,
    /// Runs a fragment on the rows that a range makes.
    Finish,
    /// Runs a fragment on the failed rows of a node that has several stages where rows fail.
    Relay,
    /// Sets variables or takes a decision, from the first row.
    Rule,
    /// Lists the parts of a stream that `$('Node')` reads whole.
    Index,
    /// Makes a row of each element of a Loop's lists.
    Expand,
    /// Runs a Loop's body for each row.
    Iterate,
    /// Merges the schemas that iterations gave.
    Unite,
    /// Runs a fragment on the rows that iterations gave, in their united schema.
    Conform,
    /// Publishes the rows that iterations gave to a Load.
    Deliver,
    /// Makes a Load's staged rows appear, in one step.
    Publish,
    /// Runs a fragment on the row that tells how a node ended.
    Notify,
    /// Makes the row that tells how the run ended.
    Outcome,
}

/// How a stage's input is cut into tasks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intake {
    /// No input. One task, and another for as long as the last leaves a cursor.
    Chain,
    /// The same, for tasks that make calls.
    CallChain,
    /// One task a part.
    Parts,
    /// Numbered rows, in slices that take about a second.
    Paced(Pace),
    /// One task on the first part, or on none if the input ends without one.
    First,
    /// One task on all parts, once the input has ended.
    Gather,
    /// No input. One task, once this node has ended.
    NodeEnd(String),
    /// No input. One task, once the run has failed, or all that does not wait for this has succeeded.
    RunEnd,
}

impl Intake {
    pub fn makes_calls(&self) -> bool {
        matches!(self, Self::Paced(_) | Self::CallChain)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pace {
    /// Calls in flight in each worker.
    pub concurrency: u32,
    /// Rows a call. Every slice starts at a multiple of it.
    pub batch: u64,
    pub most_rows: u64,
    /// Tasks run one at a time up to this row, so that a changed write is noticed before a new one is sent.
    pub careful_until: u64,
}

impl Pace {
    pub const SLICE_TIME: Duration = Duration::from_secs(1);
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StreamId {
    pub stage: StageId,
    pub output: usize,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub node: String,
    pub content: Content,
    /// The stream fails at the node's first failed row, while its `error` port goes on.
    pub fails_with_row: bool,
}

/// What a stream's parts hold. Only workers look at it.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Port(String),
    Cue,
    Slices,
    Surveys,
    /// Surveys that name columns.
    Names,
    Learned,
    Unsettled,
    Staged,
    Runs,
    Ranges,
    Ruling,
    Outcome,
    Elements,
    Shapes,
    /// The list of a port's parts.
    Index(String),
    /// A port's rows with their parents, in a run that keeps them.
    Kept(String),
    /// The schemas of all iterations, united.
    United,
    /// Rows for a port, in the schemas that iterations gave them.
    Yield(String),
    /// The same for a Load.
    Deliveries,
    /// The same for a Load that tells how a body's nodes ended. A failed run ends it with what there is.
    Notices,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct NodePlan {
    pub name: String,
    pub kind: String,
    /// The node has ended when these have.
    pub stages: Vec<StageId>,
    pub on_failure: OnFailure,
    pub max_failed: Option<MaxFailed>,
    /// For a source: covers its inline rows or the content of its files.
    pub content: Option<Digest>,
    /// For a node whose calls cannot be repeated.
    pub writes: Option<WritePlan>,
    /// The Loop whose body it is in. A failure that would stop the run fails an iteration of that instead.
    #[serde(default)]
    pub within: Option<String>,
    #[serde(default)]
    pub most_log_lines: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct WritePlan {
    /// Covers the request's settings, and how its input rows get their positions.
    pub request: Digest,
    /// Covers the settings of the nodes that compute its input.
    pub upstream: Digest,
}

/// What `on_error` and a read `error` port together make of a failed row.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnFailure {
    Stop,
    PassOn,
    Divert,
    DivertThenFail,
}

impl OnFailure {
    pub fn diverts(self) -> bool {
        matches!(self, Self::Divert | Self::DivertThenFail)
    }

    pub fn fails_the_run(self) -> bool {
        matches!(self, Self::Stop | Self::DivertThenFail)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MaxFailed {
    Count(u64),
    /// Judged when the node ends.
    Percent(f64),
}

impl MaxFailed {
    /// The run's error if that many failed rows are too many. `of` is all of the node's rows, once it has ended.
    pub fn judge(self, failed: u64, of: Option<u64>) -> Option<Error> {
        let cause = match (self, of) {
            (Self::Count(most), _) if failed > most => format!("more rows failed than its `max_failed` of {most}"),
            (Self::Percent(most), Some(of)) if exceeds(failed, of, most) => {
                format!("{failed} of {of} rows failed, more than its `max_failed` of {most}%")
            }
            _ => return None,
        };
        Some(Error::new(Code::TooManyFailures, cause).mend("mend the cause or raise `max_failed`, then resume"))
    }
}

/// In whole numbers, so that 7 of 100 is not more than 7%.
fn exceeds(failed: u64, of: u64, percent: f64) -> bool {
    const PLACES: u128 = 1_000_000_000;
    u128::from(failed) * 100 * PLACES > u128::from(of) * (percent * PLACES as f64).round() as u128
}

impl Graph {
    pub fn node(&self, name: &str) -> Option<&NodePlan> {
        self.nodes.iter().find(|node| node.name == name)
    }

    /// The node, and then the Loops around it, the innermost first.
    pub fn outwards<'a>(&'a self, node: &'a NodePlan) -> impl Iterator<Item = &'a NodePlan> {
        std::iter::successors(Some(node), |node| self.node(node.within.as_ref()?))
    }
}

/// What follows a cache's name in those of the hidden nodes that write back for it.
pub const WRITE_BACK: &str = ".write_back";

/// The name by which users know a node: a hidden one goes by that of the node that it works for.
pub fn known_as(node: &str) -> &str {
    node.split_once('.').filter(|(owner, _)| !owner.is_empty()).map_or(node, |(owner, _)| owner)
}
