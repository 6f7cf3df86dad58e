//! The state store, by what it keeps. Every method is one atomic step, and safe to repeat unless it says otherwise.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::Result;
use crate::annex::Annex;
use crate::ids::{Attempt, Digest, Generation, Project, RunKey};
use crate::run::{Launch, LogLine, Run, TaskRecord, Watermarks};
use crate::task::{Halt, Payload};

/// Each value of it is one holder: of runs, leases, claims and permits. What it holds passes on once it has died.
/// An adapter that cannot see a death takes `term` without a renewal for one.
pub trait State: Runs + Leases + Journal + SharedReads + Throttle + Send + Sync {}

impl<T: Runs + Leases + Journal + SharedReads + Throttle + Send + Sync> State for T {}

impl dyn State {
    pub async fn annex<T: Annex>(&self, run: &RunKey) -> Result<Option<T>> {
        self.encoded_annex(run, T::NAME).await?.as_deref().map(T::decode).transpose()
    }
}

/// Fences a run's driver. It grows whenever the run is begun or taken over.
pub type Epoch = u64;

#[async_trait]
pub trait Runs {
    /// Durably stores generation `run.generation` and makes this holder its driver. A later generation must follow
    /// the stored one directly; it drops the cancel request, the leases, and the task records that are unfinished or
    /// whose stage is not in `launch.graph`.
    ///
    /// It is `run_live` if the run has a live driver or has moved on, or if `exclusive` and another run of the
    /// project with that pipeline name has a live driver. It is `not_resumable` if the run was purged.
    async fn begin(&self, run: &Run, launch: &Launch, exclusive: bool, term: Duration) -> Result<Epoch>;

    /// Makes this holder the driver of a run that is `Running` and has no live one.
    async fn take_over(&self, run: &RunKey, term: Duration) -> Result<Option<Epoch>>;

    /// The runs of any project that are `Running` and have no live driver.
    async fn orphans(&self) -> Result<Vec<RunKey>>;

    /// The records of the runs of any project that are `Running` or `Killed`.
    async fn unended(&self) -> Result<Vec<Run>>;

    async fn renew_run(&self, run: &RunKey, epoch: Epoch, term: Duration) -> Result<Driving>;

    /// False, with nothing changed, if `epoch` is not the run's. A record that is not `Running` is durable at once
    /// and ends the driver's hold. Anything else is durable no later than the next durable journal append.
    async fn commit(&self, run: &RunKey, epoch: Epoch, commit: Commit) -> Result<bool>;

    /// False if the run is not `Running` with a live driver.
    async fn request_cancel(&self, run: &RunKey) -> Result<bool>;

    /// A `Running` run with no live driver reads as `Killed`, here and in `runs`.
    async fn run(&self, run: &RunKey) -> Result<Option<Run>>;

    /// The most recently started first.
    async fn runs_page(&self, project: &Project, skip: usize, most: usize) -> Result<Vec<Run>>;

    async fn runs(&self, project: &Project, most: usize) -> Result<Vec<Run>> {
        self.runs_page(project, 0, most).await
    }

    /// Committing a record that has `Succeeded` puts its watermarks here, in the same step. No purge takes them.
    async fn watermarks(&self, project: &Project, pipeline: &str) -> Result<Watermarks>;

    /// The latest generation's.
    async fn launch(&self, run: &RunKey) -> Result<Option<Launch>>;

    /// In order of stage and start.
    async fn task_records(&self, run: &RunKey) -> Result<Vec<TaskRecord>>;

    /// Up to `most` lines after the first `skip`, and the number of all lines.
    async fn log_page(&self, run: &RunKey, skip: usize, most: usize) -> Result<(Vec<LogLine>, usize)>;

    async fn log(&self, run: &RunKey, skip: usize) -> Result<Vec<LogLine>> {
        Ok(self.log_page(run, skip, usize::MAX).await?.0)
    }

    async fn encoded_annex(&self, run: &RunKey, name: &str) -> Result<Option<Bytes>>;

    /// The runs of any project that are not purged and have no live driver, and that either succeeded or were last
    /// committed to more than `retention` ago.
    async fn expired(&self, retention: Duration) -> Result<Vec<RunKey>>;

    /// Drops all of a run but its record, which it marks `purged`, its log and its annexes. False if it has a live
    /// driver.
    async fn purge(&self, run: &RunKey) -> Result<bool>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Driving {
    On,
    CancelRequested,
    Lost,
}

#[derive(Debug, Clone, Default)]
pub struct Commit {
    pub run: Option<Run>,
    /// Each replaces the record of its stage and start.
    pub tasks: Vec<TaskRecord>,
    pub log: Vec<LogLine>,
    /// Each replaces the annex of its name.
    pub annexes: Vec<(String, Bytes)>,
}

#[async_trait]
pub trait Leases {
    /// Granted if the run is `Running` in the attempt's generation, and neither this attempt nor a later one of its
    /// task has been claimed. A grant takes the lease from any earlier attempt.
    async fn claim(&self, attempt: &Attempt, term: Duration) -> Result<Hold>;

    /// One answer for each attempt. A lease that ran out is renewed too, unless `lease` or a later claim has seen that.
    async fn renew(&self, attempts: &[Attempt], term: Duration) -> Result<Vec<Hold>>;

    /// The attempt cannot be claimed again.
    async fn release(&self, attempt: &Attempt) -> Result<()>;

    async fn lease(&self, attempt: &Attempt) -> Result<Lease>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Hold {
    /// With the `halt` of the run's record.
    Held(Option<Halt>),
    Refused,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lease {
    Unclaimed,
    Held,
    /// Its holder let go of it, or a later attempt took it.
    Released,
    /// Its holder died.
    Lapsed,
}

/// The journal is kept in pages, each of which covers some positions. A page is known by its attempt, its call site
/// and its `first`, and there may be very many.
#[async_trait]
pub trait Journal {
    /// Adds a segment to the attempt's page, and makes the page if need be. False, with nothing stored, if the run
    /// is missing or purged, or if the append is `Fenced` and this holder's attempt does not hold its task's lease in
    /// the run's generation. Repeating it may store the segment twice, which is harmless.
    async fn append(&self, page: &PageKey, append: Append) -> Result<bool>;

    /// Puts one segment in place of all the page's, and narrows it to end at `last`.
    async fn compact(&self, page: &PageKey, last: Bytes, segment: Payload) -> Result<()>;

    /// The site's pages that overlap the positions from `first` to `last`, or all of them, in order of `first`.
    async fn pages(&self, run: &RunKey, site: &str, range: Option<(Bytes, Bytes)>) -> Result<Vec<Page>>;

    /// Counts `calls` against the site's budget, unless that would pass `most`. A negative number gives calls back.
    /// Repeating it counts twice, which errs on the side of the budget.
    async fn spend(&self, run: &RunKey, site: &str, calls: i64, most: Option<u64>) -> Result<bool>;
}

#[derive(Debug, Clone, PartialEq)]
pub struct PageKey {
    pub attempt: Attempt,
    pub site: String,
    pub first: Bytes,
    pub last: Bytes,
}

#[derive(Debug, Clone)]
pub struct Append {
    pub segment: Payload,
    pub safety: Safety,
    /// A `Fenced` append is also refused unless this holder has the claim on this key of [`SharedReads`].
    pub claim: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Safety {
    /// Survives the process, if not yet a power cut.
    Behind,
    /// Synced to disk before the append returns.
    Durable,
    /// Durable, and only for the holder of the lease.
    Fenced,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Page {
    pub first: Bytes,
    pub last: Bytes,
    pub segments: Vec<Payload>,
}

/// Values that one asker makes and the others of its run wait for.
#[async_trait]
pub trait SharedReads {
    /// Claims the key unless it has a value or another live holder has claimed it.
    async fn ask(&self, run: &RunKey, generation: Generation, key: Digest, term: Duration) -> Result<Asked>;

    /// Stores the key's value and ends the claim. With `only_in`, other generations do not see it.
    async fn fill(&self, run: &RunKey, key: Digest, value: Payload, only_in: Option<Generation>) -> Result<()>;

    /// Ends this holder's claim with no value.
    async fn abandon(&self, run: &RunKey, key: Digest) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq)]
pub enum Asked {
    Yours,
    Busy,
    Filled(Payload),
}

/// An API's limits, shared by all of an account's holders that call one origin. Times are by the store's clock.
#[async_trait]
pub trait Throttle {
    /// Says what this holder asks of the origin for the next `term`, and learns what holds for all. A demand with no
    /// limits and no permits leaves nothing behind.
    async fn declare(&self, origin: &Origin, demand: Demand, term: Duration) -> Result<Allowance>;

    /// Takes the next `count` starting times, `spacing` apart, none before now or within a pause. It gives the wait
    /// until the first. Repeating it wastes the times.
    async fn reserve(&self, origin: &Origin, count: u32, spacing: Duration) -> Result<Duration>;

    /// No call starts for this long, or for as long as an earlier pause still lasts.
    async fn pause(&self, origin: &Origin, wait: Duration) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Origin {
    pub account: String,
    /// `scheme://host:port`.
    pub address: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Demand {
    /// The least time between two calls, from the strictest `rate_limit` that this holder has in use.
    pub spacing: Option<Duration>,
    pub max_in_flight: Option<u32>,
    /// Calls that it has in flight.
    pub using: u32,
    /// Those, and the ones that wait.
    pub wanted: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Allowance {
    /// The longest that any live holder has declared.
    pub spacing: Option<Duration>,
    /// This holder's share of the lowest `max_in_flight` that any live holder has declared. The shares, and the calls
    /// still in flight beyond them, never add up to more. No holder that wants one waits for ever.
    pub permits: Option<u32>,
    pub paused_for: Duration,
}
