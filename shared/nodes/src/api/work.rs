//! The kinds of work that a bound node does. Every method but a call's `send` may block.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use bytes::Bytes;
use rowcrew_connectors::access::Access;
use rowcrew_connectors::files::Destination;
use rowcrew_connectors::remote::{FileServer, RemoteFolder};
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Folder, Secrets, Shelves};
use rowcrew_contract::run::{Level, Watermark};
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_rows::{Chunk, Parameters, Positions, RowFailure, Survey};

use super::{Buffering, CallProfile, Calling, Fetching, Gathering, Ruling, Scripting};

#[derive(Clone)]
pub enum Work {
    RowWise(Arc<dyn RowWise>),
    Reading(Arc<dyn Reading>),
    Calling(Arc<dyn Calling>),
    Writing(Arc<dyn Writing>),
    Gathering(Arc<dyn Gathering>),
    Buffering(Arc<dyn Buffering>),
    Ruling(Arc<dyn Ruling>),
    Scripting(Arc<dyn Scripting>),
    /// The runtime runs other nodes in its place, as its [`super::Steering`] says.
    Steering,
}

impl Work {
    /// For a source that makes calls.
    pub fn fetching(&self) -> Option<Arc<dyn Fetching>> {
        if let Self::Reading(source) = self { source.fetching().cloned() } else { None }
    }

    /// For any node that makes calls.
    pub fn profile(&self) -> Option<&CallProfile> {
        match self {
            Self::Calling(calling) => Some(calling.profile()),
            Self::Reading(source) => source.fetching().map(|fetching| fetching.profile()),
            _ => None,
        }
    }
}

/// What a running node may use.
#[derive(Clone)]
pub struct RunContext {
    pub run: RunKey,
    pub node: String,
    pub parameters: Parameters,
    pub limits: Limits,
    pub folder: Arc<dyn Folder>,
    pub secrets: Arc<dyn Secrets>,
    /// The cache. Absent before the run.
    pub shelves: Option<Arc<dyn Shelves>>,
    /// Where connections keep their tokens. Absent before the run.
    pub tokens: Option<Arc<dyn Shelves>>,
}

impl RunContext {
    /// Does `work` in the folder of a file server or, with none, in the pipeline's.
    pub fn in_folder<T>(
        &self,
        server: Option<&Arc<FileServer>>,
        work: impl FnOnce(&dyn Folder) -> Result<T>,
    ) -> Result<T> {
        match server {
            Some(server) => work(&RemoteFolder::open(server, &self.access(), &self.run)?),
            None => work(&*self.folder),
        }
    }

    pub fn access(&self) -> Access<'_> {
        Access {
            account: &self.run.project.account,
            secrets: &*self.secrets,
            folder: &*self.folder,
            limits: self.limits,
            tokens: self.tokens.as_ref(),
        }
    }
}

/// What a node made of a chunk, as it would be under `on_error: continue`: a failed row is on the main port with
/// its new columns null, or on no port. The runtime takes it off again where failed rows leave by `error`.
#[derive(Debug, Default)]
pub struct Output {
    /// One for each of the node's `ports`.
    pub ports: Vec<Emitted>,
    /// By ascending input row, one for a row at most.
    pub failures: Vec<RowFailure>,
    pub warnings: Vec<Error>,
    /// Lines for the run log, of which the run keeps the node's first `most_log_lines`.
    pub log: Vec<(Level, String)>,
    /// Rows that were found in a cache, and rows that were not.
    pub cache: (u64, u64),
    /// The input's positions with other links, which its rows go on with.
    pub relinked: Option<Positions>,
}

impl Output {
    /// The input as it is, on one port.
    pub fn same(input: &Chunk) -> Self {
        Self { ports: vec![Emitted { columns: input.columns.clone(), parents: Parents::Same }], ..Self::default() }
    }
}

#[derive(Debug, Clone)]
pub struct Emitted {
    pub columns: Vec<ArrayRef>,
    pub parents: Parents,
}

/// Which input row each emitted row came from. Positions, counts and links follow from it.
#[derive(Debug, Clone)]
pub enum Parents {
    /// Every row, in order.
    Same,
    /// These rows, ascending.
    Selection(UInt32Array),
    /// These rows, ascending, each as often as it has children.
    Expansion(UInt32Array),
}

/// Each row's result follows from that row alone.
pub trait RowWise: Send + Sync {
    fn apply(&self, context: &RunContext, input: &Chunk) -> Result<Output>;

    /// The variables that it sets for each row, in the links of its `Output::relinked`.
    fn variables(&self) -> Option<rowcrew_rows::Schema> {
        None
    }

    /// It never waits, and takes microseconds on a few rows. A Loop then spares it a thread of its own.
    fn is_quick(&self) -> bool {
        true
    }
}

/// A source. It is cut into slices, which any worker can then survey or read.
pub trait Reading: Send + Sync {
    /// With this, its slices are made of pages, and `split` is not called.
    fn fetching(&self) -> Option<&Arc<dyn Fetching>> {
        None
    }

    /// Hands over the slices from `cursor` on, in order, and gives a new cursor if it stopped before the end.
    fn split(
        &self,
        context: &RunContext,
        cursor: Option<&[u8]>,
        most_rows: u64,
        keep: &mut dyn FnMut(Slice) -> Result<()>,
    ) -> Result<Split>;

    /// Called only if the node `learns`. The failure is the first that `read` will have, where that is already
    /// certain, so that a run which would stop at it spends nothing first.
    fn survey(&self, context: &RunContext, slice: &Slice) -> Result<(Survey, Option<RowFailure>)>;

    fn read(&self, context: &RunContext, slice: &Slice) -> Result<Read>;

    /// Whether pages that a failure leaves unread would be lost for good, as they are behind a watermark.
    fn must_be_whole(&self) -> bool {
        false
    }

    /// For an incremental source: leaves in `read` only the rows that are past its watermark.
    fn sift(&self, _context: &RunContext, _read: &mut Read) -> Result<Option<Sifted>> {
        Ok(None)
    }

    /// For files that only a worker can reach, and that preflight has therefore had no glance at: a digest by which
    /// a resume knows whether they have changed.
    fn stamp(&self, _context: &RunContext) -> Result<Option<rowcrew_contract::ids::Digest>> {
        Ok(None)
    }
}

#[derive(Debug, Clone)]
pub struct Slice {
    /// The rows of the source before it.
    pub first_row: u64,
    /// None for a slice that only carries a header, which is surveyed and not read.
    pub rows: u64,
    /// Where its bytes are or, if they cannot be read again, the bytes themselves. It is stored, so it has a version.
    pub content: Bytes,
}

#[derive(Debug, Default)]
pub struct Split {
    pub cursor: Option<Bytes>,
    pub warnings: Vec<Error>,
}

#[derive(Debug)]
pub struct Read {
    /// All of the slice's rows, with null for a value that failed.
    pub columns: Vec<ArrayRef>,
    pub failures: Vec<RowFailure>,
    /// The `failed_columns` of the failed rows alone: their values as they came.
    pub failed_rows: Vec<ArrayRef>,
    /// For a source that makes calls: their `error_status` and `error_body`.
    pub failed_answers: Vec<ArrayRef>,
}

#[derive(Debug)]
pub struct Sifted {
    /// The places that the rows which are left had.
    pub rows: UInt32Array,
    pub highest: Option<Watermark>,
    pub warning: Option<Error>,
}

/// A Load. Each chunk is staged by whichever worker has it, and one task then publishes them all.
pub trait Writing: Send + Sync {
    /// Fails now if `publish` is bound to. `fresh` is false on a resume, when the target may be this run's own.
    fn prepare(&self, context: &RunContext, fresh: bool) -> Result<()>;

    /// The files that it may write.
    fn destination(&self, _parameters: &Parameters) -> Result<Option<Destination>> {
        Ok(None)
    }

    /// Names what it writes to, as far as items, variables and bindings decide that. In a Loop, the rows of all
    /// iterations that have one target are published together, and an error fails the iteration.
    fn target(&self, _parameters: &Parameters) -> Result<String> {
        Ok(String::new())
    }

    /// Whether its rows are added to those that it finds, so that a second publish cannot take the first one's place.
    fn appends(&self) -> bool {
        false
    }

    /// The bytes are stored, so they have a version. Failed rows are left out of them.
    fn stage(&self, context: &RunContext, input: &Chunk) -> Result<(Bytes, Vec<RowFailure>)>;

    /// It is repeated after a crash, so a target that it marked earlier is this run's own.
    fn publish(&self, context: &RunContext, staged: &mut dyn Staged) -> Result<()>;

    /// For one that appends, where a resume may bring other rows: it adds those that this run has not added yet.
    fn publish_news(&self, context: &RunContext, staged: &mut dyn Staged) -> Result<()> {
        self.publish(context, staged)
    }
}

/// A Load's staged chunks, in order, and its durable notes.
pub trait Staged {
    fn count(&self) -> usize;

    fn get(&mut self, index: usize) -> Result<Bytes>;

    fn mark(&mut self, targets: &[&str]) -> Result<()>;

    fn is_marked(&mut self, target: &str) -> Result<bool>;

    /// What follows `start` in each mark that has it, in any order.
    fn marks_after(&mut self, start: &str) -> Result<Vec<String>>;
}
