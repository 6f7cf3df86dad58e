//! A node that calls out for its rows. It makes requests and judges replies; the runtime owns all that lies
//! between: slots, limits, budgets, waits, the journal, and stopping.

use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Column, Parameters, Survey};

use super::{Bookmark, Output, RunContext};

pub trait Calling: Send + Sync {
    fn profile(&self) -> &CallProfile;

    /// A preview skips it.
    fn writes(&self) -> bool {
        self.profile().effect != Effect::Read
    }

    /// Whether its failed rows have `error_status` and `error_body`.
    fn has_answers_to_show(&self) -> bool {
        true
    }

    /// Reads secrets and certificates, and sends nothing. A worker keeps the caller for the run, with its sockets.
    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>>;

    /// Turns the calls' ends into rows; `ends` cover `input` in order. If the node `learns`, its first port has the
    /// columns of `unsettled` instead of its own, and there is a survey.
    fn finish(&self, context: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)>;

    /// The columns that rows wait in until the node has learned. They do not depend on its `Knowledge`.
    fn unsettled(&self) -> Vec<Column>;

    /// The main port's columns for rows that waited, once `Knowledge` is whole.
    fn settle(&self, context: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>>;
}

#[derive(Debug, Clone)]
pub struct CallProfile {
    /// What a preview calls it when it is skipped.
    pub method: String,
    pub effect: Effect,
    pub concurrency: u32,
    /// Consecutive rows a call.
    pub batch: u64,
    /// A row may become several.
    pub expands: bool,
    /// Tries after the first.
    pub retries: u32,
    /// The wait before another try, in place of backoff.
    pub retry_wait: Option<Duration>,
    pub max_calls: Option<u64>,
    pub dedupe: bool,
    /// Covers the settings, params and address that shape a request: no credential, limit or rule on the answer.
    pub request: Digest,
    pub limits: OriginLimits,
}

impl CallProfile {
    /// A `batch` that no input outgrows.
    pub const WHOLE_INPUT: u64 = 1 << 31;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// A write that carries a key by which the API knows it again.
    IdempotentWrite,
    Write,
}

#[derive(Debug, Clone)]
pub struct OriginLimits {
    /// The connection's, as `scheme://host:port`.
    pub origin: String,
    /// The least time between two calls.
    pub spacing: Option<Duration>,
    pub max_in_flight: Option<u32>,
    pub max_wait: Duration,
}

pub trait Caller: Send + Sync {
    /// The same caller, with its sockets, for another iteration of a Loop.
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller>;

    /// Looks up the chunk's values, for requests that are then made one at a time as slots come free.
    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>>;

    /// For a call for the whole input that needs more than the first rows, which are all that `requests` is then
    /// given: a caller that has seen every row. They come in parts, as they may not fit in memory. It blocks.
    fn having_seen(&self, _rows: &mut dyn Iterator<Item = Result<Chunk>>) -> Result<Option<Arc<dyn Caller>>> {
        Ok(None)
    }

    /// Whether a request may have further pages, each of which is a call of its own.
    fn is_paged(&self) -> bool {
        false
    }

    /// For a preview, which passes on the rows whose call has failed only for lack of a write that it skipped.
    fn excuse(&self, end: CallEnd) -> CallEnd {
        end
    }

    /// Pure. It sees replies from the journal too, so that mended rules apply to answers already paid for.
    fn judge(&self, reply: &Reply) -> Judgement;
}

pub trait Requests: Send + Sync {
    /// The request for these rows. An error fails them, and nothing is sent.
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>>;

    /// The same for one of its pages.
    fn page(&self, rows: Range<usize>, _bookmark: &Bookmark) -> Result<Box<dyn Request>> {
        self.request(rows)
    }
}

#[async_trait]
pub trait Request: Send + Sync {
    /// Covers all that is sent but credentials and the idempotency key.
    fn digest(&self) -> Digest;

    /// Does what must come before a try, so that the try can then leave at once. After an error nothing is sent.
    async fn log_in(&self) -> Result<()> {
        Ok(())
    }

    /// Pure: the page that follows this one's accepted reply. An error fails the rows.
    fn next_page(&self, _reply: &Reply) -> Result<Option<Bookmark>> {
        Ok(None)
    }

    /// One try. No secret is left in a reply's errors, nor in a failed answer.
    async fn send(&self, hops: &dyn Hops) -> Reply;
}

/// For a try that takes more than one exchange, as a redirect does.
#[async_trait]
pub trait Hops: Send + Sync {
    /// Waits until the connection's rate limit allows another.
    async fn next(&self);

    /// A header that the runtime adds to each exchange. It is no part of the request, nor of its digest.
    fn header(&self) -> Option<(&'static str, &str)> {
        None
    }
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The API asks all of its callers to wait this long, counted from when the reply came.
    pub pause: Option<Duration>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    Accept,
    /// Worth another try, and safe to. The failure is the row's if none is left.
    Retry(CallFailure),
    /// One whose code is `rate_limited` is the run's: it stops, and a resume makes the call again.
    Fail(CallFailure),
}

#[derive(Debug, Clone, PartialEq)]
pub struct CallFailure {
    pub error: Error,
    pub processed: Processed,
    /// It could not connect, or got 401.
    pub unreachable: bool,
}

/// Whether the API acted on a call that failed. It decides whether a resume may send a write again.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Processed {
    /// Or the user's settings allow another try.
    No,
    Unknown,
    /// It answered with success, but the answer is of no use.
    Yes,
}

/// How the call for some rows ended.
#[derive(Debug, Clone, Default)]
pub struct CallEnd {
    pub rows: Range<usize>,
    /// The accepted replies of the pages before `reply`.
    pub pages: Vec<Reply>,
    pub reply: Option<Reply>,
    /// With neither this nor a reply, the rows were skipped: they go on with null columns and have not failed.
    pub error: Option<Error>,
}

impl CallEnd {
    pub fn new(rows: Range<usize>, reply: Option<Reply>, error: Option<Error>) -> Self {
        Self { rows, pages: Vec::new(), reply, error }
    }

    /// Every page that was accepted, even if a later one has failed.
    pub fn accepted(&self) -> impl Iterator<Item = &Reply> {
        self.pages.iter().chain(self.reply.iter().filter(|_| self.error.is_none()))
    }

    /// About how many bytes it takes to keep.
    pub fn size(&self) -> usize {
        self.pages.iter().chain(&self.reply).map(Reply::size).sum()
    }
}

impl OriginLimits {
    /// The origin of the cache's reads and writes.
    pub const CACHE: &str = "cache";
}
