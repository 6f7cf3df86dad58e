//! What all the iterations of one task share.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use bytes::Bytes;
use rowcrew_contract::code::Fault;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{CallProfile, RunContext, Work};
use rowcrew_plan::{NodeId, PortRef, Program};
use rowcrew_rows::{Chunk, Locals, Parameters, Positions, position};
use tokio::sync::OnceCell;

use super::account::Account;
use super::cache::Keeping;
use crate::calls::{Line, Route};
use crate::task::Running;

const LEAST_WINDOW: usize = 8;

pub(super) struct Runner {
    pub running: Arc<Running>,
    pub account: RefCell<Account>,
    /// The whole streams that bodies read of nodes outside the Loop.
    pub outer: HashMap<PortRef, Arc<Chunk>>,
    /// How many iterations may be at work, and how many are. One that waits for another is not.
    pub window: usize,
    pub at_work: Cell<usize>,
    /// By node.
    pub keepings: Vec<std::cell::OnceCell<Keeping>>,
    contexts: Vec<RunContext>,
    lines: Vec<OnceCell<Arc<Line>>>,
    /// The positions that its calls lie between.
    span: (Bytes, Bytes),
    one_row: Positions,
}

/// Why an iteration, or a node in it, did not come to its end.
pub(super) enum Break {
    Failed(Error),
    /// An iteration whose failed rows have all left by `error` ports. It stops no other, so that theirs can too.
    Diverted(Error),
    /// The run is stopping.
    Stopped,
}

impl From<Error> for Break {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// While it lives, an iteration leaves its place in the window to another.
pub(super) struct Waiting<'a>(&'a Cell<usize>);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() + 1);
    }
}

impl Runner {
    pub fn new(running: Arc<Running>, items: &Chunk, outer: HashMap<PortRef, Arc<Chunk>>) -> Result<Self> {
        let nodes = 0..running.job.program.nodes.len();
        let slots = running.nodes.iter().filter(|id| !running.job.program.nodes[**id].is_idle).map(|id| {
            let work = running.binding.node(*id).map(|bound| &bound.work);
            work.ok().and_then(Work::profile).map_or(0, |profile| profile.concurrency as usize)
        });
        let last = items.len().checked_sub(1).ok_or_else(crate::steps::misplanned)?;
        Ok(Self {
            account: RefCell::new(Account::new(&running)),
            outer,
            window: (2 * slots.sum::<usize>()).max(LEAST_WINDOW),
            at_work: Cell::new(0),
            keepings: nodes.clone().map(|_| Default::default()).collect(),
            contexts: nodes.clone().map(|id| running.job.context(id)).collect(),
            lines: nodes.map(|_| OnceCell::new()).collect(),
            span: (Bytes::copy_from_slice(items.positions.get(0)), position::past(items.positions.get(last)).into()),
            one_row: Positions::of_source(0, 1),
            running,
        })
    }

    pub fn program(&self) -> &Program {
        &self.running.job.program
    }

    /// `salt` is the iteration's own.
    pub fn parameters(&self, id: NodeId, locals: &Locals, salt: Digest) -> Parameters {
        let base = &self.contexts[id].parameters;
        Parameters { locals: locals.clone(), seed: Digest(base.seed.0 ^ salt.0), ..base.clone() }
    }

    pub fn context(&self, id: NodeId, locals: &Locals, salt: Digest) -> RunContext {
        RunContext { parameters: self.parameters(id, locals, salt), ..self.contexts[id].clone() }
    }

    /// The same rows, as the first of a stream.
    pub fn renumbered(&self, rows: Chunk) -> Chunk {
        let positions = if rows.len() == 1 { self.one_row.clone() } else { Positions::of_source(0, rows.len()) };
        Chunk { positions: positions.with_links_of(&rows.positions), ..rows }
    }

    pub fn waiting(&self) -> Waiting<'_> {
        self.at_work.set(self.at_work.get() - 1);
        Waiting(&self.at_work)
    }

    /// All of a node's calls in this task go on one page of the journal.
    pub async fn line(&self, id: NodeId, profile: &CallProfile) -> Result<Arc<Line>> {
        let (first, last) = self.span.clone();
        let open = || Box::pin(Line::open(self.running.clone(), Route { node: id, first, last, claim: None }, profile));
        self.lines[id].get_or_try_init(open).await.cloned()
    }

    /// A write may be made of earlier answers, so they are stored before its intent is.
    pub async fn store_reads(&self) -> Result<()> {
        for line in self.lines.iter().filter_map(OnceCell::get) {
            line.store_reads().await?;
        }
        Ok(())
    }

    pub async fn close(&self) -> Result<()> {
        let closing = self.lines.iter().filter_map(OnceCell::get).map(|line| line.close());
        futures::future::join_all(closing).await.into_iter().collect()
    }

    /// Whether no `on_error` may let the run go on, as the error is not this iteration's alone.
    pub fn stops_the_run(error: &Error) -> bool {
        let of_pipeline =
            [Code::MissingReference, Code::SecretMissing, Code::BudgetSpent, Code::RateLimited, Code::SourceChanged];
        of_pipeline.contains(&error.code)
            || matches!(error.code, Code::CodeTimeout | Code::CodeMemory)
            || (error.code.fault() == Fault::System && error.code != Code::CacheUnavailable)
    }
}
