//! Runs a Loop's iterations for some items, many at once, and applies the Loop's `on_error` to each.

use std::ops::Range;
use std::sync::atomic::Ordering;
use std::task::Poll;

use futures::StreamExt;
use futures::future::poll_fn;
use futures::stream::FuturesUnordered;
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::run::Counts;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::looping::Over;
use rowcrew_plan::{NodeId, Port, PortRef};
use rowcrew_rows::{Chunk, Locals, RowFailure};

use super::iteration::Iteration;
use super::runner::{Break, Runner};
use super::yields::Yields;
use crate::place::Turn;

/// Iterations that have begun and not ended. Past the window, they are waiting for a cache key.
const MOST_BEGUN: usize = 4096;
/// After so many with no wait between them, progress gets its chance to be told.
const MOST_IN_A_ROW: usize = 256;

/// A Loop, and items for it. With `over` they are what [`Over::expand`] gave.
#[derive(Clone, Copy)]
pub(super) struct Round<'a> {
    pub id: NodeId,
    /// The iteration that an inner Loop is in.
    pub outer: Option<&'a Iteration<'a>>,
    pub locals: &'a Locals,
    pub items: &'a Chunk,
    pub first_index: u64,
}

#[derive(Default)]
pub(super) struct Driven {
    pub yields: Yields,
    /// The items that were begun. A task hands the rest back.
    pub rows: usize,
    pub counts: Counts,
    /// The earliest that stopped the Loop, or else that failed.
    pub failure: Option<RowFailure>,
    /// That failure lets no further iteration begin.
    pub is_stopped: bool,
    /// The run is stopping, and not all have ended.
    pub is_cut_short: bool,
}

impl Runner {
    /// `turn` is that of a task, and is given up once the worker has room for the next.
    pub async fn drive(&self, round: Round<'_>, mut turn: Option<Turn>) -> Driven {
        let (running, node) = (&self.running, &self.program().nodes[round.id]);
        let is_parallel = node.as_loop().is_some_and(|settings| settings.is_parallel());
        let (mut driven, mut begun, mut spare_core) = (Driven::default(), FuturesUnordered::new(), None);
        let has_room =
            |begun: usize| begun == 0 || (is_parallel && self.at_work.get() < self.window && begun < MOST_BEGUN);
        poll_fn(|waker| {
            for _ in 0..MOST_IN_A_ROW {
                let has_more = self.has_more(round, &mut driven);
                if has_more && has_room(begun.len()) {
                    let rows = self.next_rows(round, driven.rows);
                    driven.rows = rows.end;
                    self.at_work.set(self.at_work.get() + 1);
                    begun.push(self.begin(round, rows));
                }
                match begun.poll_next_unpin(waker) {
                    Poll::Ready(Some((row, item, ended))) => {
                        self.at_work.set(self.at_work.get() - 1);
                        if let Err(error) = self.end(round, row, item, ended, &mut driven) {
                            running.halt(None, error.in_node(&node.name));
                            driven.is_cut_short = true;
                        }
                    }
                    Poll::Ready(None) => return Poll::Ready(()),
                    Poll::Pending if has_more && has_room(begun.len()) => {}
                    Poll::Pending => {
                        if !has_more && turn.is_some() {
                            running.slot_taken.register(waker.waker());
                            turn =
                                turn.take().filter(|_| self.at_work.get() > running.slots_held.load(Ordering::Relaxed));
                        }
                        return Poll::Pending;
                    }
                }
            }
            // It waits for nothing, so the next task may as well use another core.
            if turn.is_some() && is_parallel && begun.len() <= 1 {
                spare_core = running.worker.spare_cores.try_acquire().ok();
                turn = turn.take().filter(|_| spare_core.is_none());
            }
            waker.waker().wake_by_ref();
            Poll::Pending
        })
        .await;
        driven
    }

    fn has_more(&self, round: Round, driven: &mut Driven) -> bool {
        if driven.rows == round.items.len() || driven.is_stopped {
            return false;
        }
        driven.is_cut_short |= self.running.stop.is_cancelled();
        let is_full = || {
            let account = self.account.borrow();
            driven.yields.bytes() + account.deliveries.bytes() + account.kept.bytes() + account.answer_bytes
                > self.running.worker.memory_share()
        };
        let may_hand_back = round.outer.is_none() && driven.rows > 0 && driven.rows.is_multiple_of(self.batch(round));
        !(driven.is_cut_short || (may_hand_back && is_full()))
    }

    /// A row that had no list stands alone.
    fn next_rows(&self, round: Round, start: usize) -> Range<usize> {
        let batch = self.batch(round);
        let end = round.items.len().min((start / batch + 1) * batch);
        let failed =
            (start..end).take_while(|_| self.has_over(round)).find(|row| Over::failure(round.items, *row).is_some());
        start..failed.map_or(end, |row| row.max(start + 1))
    }

    async fn begin(&self, round: Round<'_>, rows: Range<usize>) -> (usize, Chunk, Result<Option<Chunk>, Break>) {
        let mut item = round.items.slice(rows.start, rows.len());
        if self.has_over(round) {
            let failure = Over::failure(&item, 0);
            match Over::items(&item, &self.program().limits) {
                Ok(items) => item = Chunk { schema: items.schema.lenient(), ..items },
                Err(error) => return (rows.start, item, Err(error.into())),
            }
            if let Some(error) = failure {
                return (rows.start, item, Err(error.into()));
            }
            self.account.borrow_mut().see(PortRef { node: round.id, port: Port::Item }, &item.schema, true);
        }
        let index = round.first_index + (rows.start / self.batch(round)) as u64;
        let ended = self.iterate(round, index, &item).await;
        (rows.start, item, ended)
    }

    fn end(
        &self,
        round: Round,
        row: usize,
        item: Chunk,
        ended: Result<Option<Chunk>, Break>,
        driven: &mut Driven,
    ) -> Result<()> {
        let on_failure = self.program().nodes[round.id].on_failure;
        let mut counts = Counts { rows_in: item.len() as u64, ..Counts::default() };
        let stops = on_failure == OnFailure::Stop && matches!(ended, Err(Break::Failed(_)));
        match ended {
            Err(Break::Stopped) => {
                driven.is_cut_short = true;
                return Ok(());
            }
            Ok(None) => {}
            Ok(Some(rows)) => {
                counts.rows_out = rows.len() as u64;
                driven.yields.add(&item, rows)?;
            }
            Err(Break::Failed(error) | Break::Diverted(error)) => {
                counts.rows_failed = counts.rows_in;
                counts.rows_out = if on_failure == OnFailure::PassOn { counts.rows_in } else { 0 };
                let failure = RowFailure { row, error: self.failure(round, row, error) };
                driven.yields.add_failed(item, on_failure, &failure.error)?;
                if on_failure != OnFailure::Stop {
                    let path = [round.outer.map_or(&[][..], Iteration::path), round.items.positions.get(row)].concat();
                    self.account.borrow_mut().fail(round.id, &path, || failure.error.clone());
                } else if stops && round.outer.is_none() {
                    self.running.halt(Some(row), failure.error.clone());
                }
                let speaks = |earlier: &RowFailure| (!driven.is_stopped, earlier.row) < (!stops, row);
                driven.failure = driven.failure.take().filter(speaks).or(Some(failure));
                driven.is_stopped |= stops;
            }
        }
        driven.counts += counts;
        self.account.borrow_mut().count(round.id, counts);
        Ok(())
    }

    /// An error that ends the Loop stays its own node's. One that the Loop takes becomes the Loop's, and names that node.
    fn failure(&self, round: Round, row: usize, mut error: Error) -> Error {
        let node = &self.program().nodes[round.id];
        if node.on_failure != OnFailure::Stop
            && let Some(inner) = error.node.take().filter(|inner| *inner != node.name)
        {
            error.cause = format!("in `{inner}`: {}", error.cause);
        }
        if error.node.is_some() {
            if self.has_over(round) || round.outer.is_some() {
                let index = round.first_index + (row / self.batch(round)) as u64;
                error.cause = format!("{} (iteration {} of `{}`)", error.cause, index + 1, node.name);
            }
            return error;
        }
        match round.outer {
            Some(outer) => self.placed(round.id, outer.path(), error),
            None => self.running.at_row(round.id, &round.items.positions, &RowFailure { row, error }),
        }
    }

    fn batch(&self, round: Round) -> usize {
        self.program().nodes[round.id].as_loop().map_or(1, |settings| settings.batch_size())
    }

    fn has_over(&self, round: Round) -> bool {
        self.program().nodes[round.id].as_loop().is_some_and(|settings| settings.over.is_some())
    }
}
