//! The calls for some rows: a task's, or those that one iteration gives to a node.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::task::Tally;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::{CallEnd, CallProfile, Caller, Calling, Effect, Requests};
use rowcrew_plan::{NodeId, ProgramNode};
use rowcrew_rows::{Chunk, RowFailure};
use rowcrew_telemetry::trace::Scope;
use tokio_util::task::AbortOnDropHandle;

use super::call::Call;
use super::ledger::Ledger;
use super::page::Subject;
use super::replay::Replay;
use super::slot::Slot;
use super::walk::Walk;
use super::{Keyed, Line};
use crate::place::Turn;

pub(crate) struct Slice {
    line: Arc<Line>,
    caller: Arc<dyn Caller>,
    calling: Arc<dyn Calling>,
    id: NodeId,
    input: Chunk,
    within: Option<Within>,
    requests: Box<dyn Requests>,
    ledger: Mutex<Ledger>,
}

/// The iteration that the rows are in.
pub(crate) struct Within {
    /// What their positions continue in the journal.
    prefix: Vec<u8>,
    /// Where the prefix is a cache key's: the iteration's own path.
    asker: Option<Bytes>,
    on_failure: OnFailure,
}

impl Within {
    pub fn new(path: &[u8], keyed: Option<&Keyed>, on_failure: OnFailure) -> Self {
        let prefix = keyed.map_or_else(|| path.to_vec(), Keyed::position);
        Self { prefix, asker: keyed.map(|_| Bytes::copy_from_slice(path)), on_failure }
    }
}

impl Slice {
    /// Settles every call that needs no sending. So a changed write, or a failure that still stops the run, is
    /// found before anything new leaves.
    pub fn open(
        line: Arc<Line>,
        id: NodeId,
        calling: Arc<dyn Calling>,
        caller: Arc<dyn Caller>,
        input: Chunk,
        within: Option<Within>,
    ) -> Result<Self> {
        let requests = super::unlinked::requests(caller.clone(), &input)?;
        let calls = input.len().div_ceil(calling.profile().batch as usize);
        let ledger = Mutex::new(Ledger { ends: vec![None; calls], ..Ledger::default() });
        let slice = Self { line, caller, calling, id, input, within, requests, ledger };
        slice.replay(calls);
        Ok(slice)
    }

    /// Returns when every call has ended, or no more are to be made and none is in flight.
    pub async fn make_calls(self: &Arc<Self>, mut turn: Option<Turn>) -> Result<()> {
        if let Some(turn) = &mut turn {
            self.line.running.stop.run_until_cancelled(turn.comes()).await;
        }
        let (is_first_round, unsent) = {
            let mut ledger = self.ledger.lock();
            (ledger.turn, ledger.rounds) = (turn, ledger.rounds + 1);
            (ledger.rounds == 1, ledger.unsent.len())
        };
        let lanes = (0..unsent.min(self.line.site.slots.most_begun())).map(|_| {
            let slice = self.clone();
            Box::pin(async move { slice.lane(is_first_round).await })
        });
        if self.stays_with_its_loop() {
            lanes.collect::<FuturesUnordered<_>>().collect::<()>().await;
        } else {
            let spawned = lanes.map(|lane| AbortOnDropHandle::new(tokio::spawn(Scope::current().over(lane))));
            for lane in spawned.collect::<Vec<_>>() {
                lane.await.map_err(Error::internal)?;
            }
        }
        // The next task waits for this one, if this one is what stops the run.
        self.ledger.lock().turn = None;
        Ok(())
    }

    /// Calls are quickest on the sockets' threads. On the Loop's own they take their slots in the order of the
    /// iterations, and a failed write stops the Loop before its slot passes on.
    fn stays_with_its_loop(&self) -> bool {
        self.within.is_some() && (self.profile().effect != Effect::Read || self.profile().concurrency == 1)
    }

    /// The rows whose calls have ended, which may leave some to hand back. `None` if the run is stopping.
    pub fn ends(&self) -> Option<(Chunk, Vec<CallEnd>)> {
        let ledger = self.ledger.lock();
        if ledger.is_broken {
            let or_skipped = |(call, end): (usize, &Option<CallEnd>)| {
                end.clone().unwrap_or(CallEnd::new(self.rows_of(call), None, None))
            };
            let ends = ledger.ends.iter().enumerate().map(or_skipped);
            return (!self.line.running.stop.is_cancelled()).then(|| (self.input.clone(), ends.collect()));
        }
        let ended = ledger.ended_in_order();
        if ended == 0 || (ended < ledger.ends.len() && self.line.running.stop.is_cancelled()) {
            return None;
        }
        let rows = if ended == ledger.ends.len() {
            self.input.clone()
        } else {
            self.input.slice(0, self.rows_of(ended - 1).end)
        };
        Some((rows, ledger.ends[..ended].iter().flatten().cloned().collect()))
    }

    /// Reopens the reads whose replayed answers fail their rows, where a resume tries such rows again.
    pub fn reopen_stale(&self, failures: &[RowFailure]) -> bool {
        let mut ledger = self.ledger.lock();
        let (stale, ended) = (std::mem::take(&mut ledger.stale), ledger.ended_in_order());
        let mut failed: Vec<usize> =
            failures.iter().map(|failure| failure.row / self.profile().batch as usize).collect();
        failed.dedup();
        failed.retain(|call| stale.binary_search(call).is_ok() && !ledger.is_broken);
        ledger.unsent.retain(|call| *call < ended);
        failed.iter().for_each(|call| ledger.reopen(*call));
        !failed.is_empty()
    }

    pub fn rows(&self) -> u64 {
        self.input.len() as u64
    }

    pub fn busy_micros(&self) -> u64 {
        self.ledger.lock().busy.as_micros() as u64
    }

    pub fn tally(&self) -> Tally {
        let ledger = self.ledger.lock();
        let ends = ledger.ends.iter().take_while(|_| ledger.counts.rows_failed > 0).flatten();
        let first = ends.filter_map(|end| Some(RowFailure { row: end.rows.start, error: end.error.clone()? })).take(1);
        let failures =
            first.map(|failure| self.line.running.at_row(self.id, &self.input.positions, &failure)).collect();
        Tally { counts: [(self.node().name.clone(), ledger.counts)].into(), failures, ..Tally::default() }
    }

    fn call(&self) -> Call<'_> {
        Call { line: &self.line, caller: &*self.caller, profile: self.profile(), node: &self.node().name }
    }

    fn profile(&self) -> &CallProfile {
        self.calling.profile()
    }

    /// Starts no further call for the run in this worker.
    fn stop(&self, row: Option<usize>, error: Error) {
        let (running, name) = (&self.line.running, &self.node().name);
        match (row, &self.within) {
            (Some(row), None) => {
                running.halt(Some(row), running.at_row(self.id, &self.input.positions, &RowFailure { row, error }))
            }
            (Some(_), Some(Within { prefix, asker, .. })) => {
                let mut error = error.in_node(name);
                error.row = Some(running.job.program.row_number(self.id, asker.as_deref().unwrap_or(prefix), None));
                running.halt(None, error);
            }
            (None, _) => running.halt(None, error.in_node(name)),
        }
    }

    fn replay(&self, calls: usize) {
        let (Line { known, running, .. }, dedupes) = (&*self.line, self.profile().dedupe);
        if known.is_empty() && !dedupes && !running.is_sampled(self.id) {
            return self.ledger.lock().unsent.extend(0..calls);
        }
        let mut leaders = HashMap::new();
        for call in 0..calls {
            let rows = self.rows_of(call);
            let (first, last) = (self.position(rows.start), self.position(rows.end - 1));
            if self.is_past_sample(call) {
                self.settle(call, CallEnd::new(rows, None, None));
                continue;
            }
            if known.overlapping(&first, &last).next().is_none() && !dedupes {
                self.ledger.lock().unsent.push_back(call);
                continue;
            }
            let subject = match self.requests.request(rows.clone()) {
                Ok(request) => self.subject(&rows, request.digest()),
                Err(error) => {
                    self.settle(call, CallEnd::new(rows, None, Some(error)));
                    continue;
                }
            };
            let replay = match self.call().replay(&subject) {
                // Its walk replays it again, and goes on from there.
                Replay::Ended { reply: Some(_), error: None, .. } if self.caller.is_paged() => Replay::Send,
                other => other,
            };
            match replay {
                Replay::Send => {
                    let leader = if dedupes { *leaders.entry(subject.request).or_insert(call) } else { call };
                    let mut ledger = self.ledger.lock();
                    if leader == call {
                        ledger.unsent.push_back(call)
                    } else {
                        ledger.followers.entry(leader).or_default().push(call)
                    }
                }
                Replay::Ended { reply, error, is_stale } => {
                    self.ledger.lock().stale.extend(is_stale.then_some(call));
                    self.settle(call, CallEnd::new(rows, reply, error));
                }
                Replay::Skip => self.settle(call, CallEnd::new(rows, None, None)),
                Replay::Refuse(error) => self.stop(Some(rows.start), error),
            }
        }
    }

    /// One of the loops that make the slice's calls.
    async fn lane(&self, is_first_round: bool) {
        let Line { running, site, gate, .. } = &*self.line;
        let may_go_ahead = || !self.caller.is_paged() && self.profile().max_calls.is_none() && gate.is_clear();
        while self.has_unsent() {
            let Some(mut slot) = running.stop.run_until_cancelled(site.slots.claim(may_go_ahead)).await else { return };
            let Some(call) = self.next_unsent(is_first_round) else { return };
            running.slots_held.fetch_add(1, Ordering::Relaxed);
            running.slot_taken.wake();
            let end = self.make(call, &mut slot, is_first_round).await;
            running.slots_held.fetch_sub(1, Ordering::Relaxed);
            match end {
                Ok(Some(end)) => self.settle_with_followers(call, end),
                Ok(None) if self.ledger.lock().is_broken => {}
                Ok(None) => running.stop.cancel(),
                Err(error) => self.stop(None, error),
            }
            self.ledger.lock().busy += slot.free();
        }
    }

    /// `None` if the run is stopping. An error stops it. After the first round, no earlier answer will do.
    async fn make(&self, call: usize, slot: &mut Slot<'_>, is_first_round: bool) -> Result<Option<CallEnd>> {
        let rows = self.rows_of(call);
        if self.caller.is_paged() {
            let (maker, subject) = (self.call(), |request| self.subject(&rows, request));
            let walk = Walk {
                call: maker,
                requests: &*self.requests,
                rows: rows.clone(),
                subject: &subject,
                replays: is_first_round,
            };
            let Some((end, is_stale)) = Box::pin(walk.whole()).await? else { return Ok(None) };
            let stale = &mut self.ledger.lock().stale;
            if is_stale && end.error.is_none() {
                stale.insert(stale.partition_point(|earlier| *earlier < call), call);
            }
            return Ok(Some(end));
        }
        let request = match self.requests.request(rows.clone()) {
            Ok(request) => request,
            Err(error) => return Ok(Some(CallEnd::new(rows, None, Some(error)))),
        };
        let (call, subject) = (self.call(), self.subject(&rows, request.digest()));
        let mut intent = None;
        if !slot.is_held() {
            intent = Box::pin(call.intend_ahead(&subject, slot)).await;
            if intent.is_none() || self.ledger.lock().is_broken {
                return Ok(None);
            }
        }
        let made = call.make(&*request, &subject, intent, is_first_round).await?;
        Ok(made.map(|(reply, error)| CallEnd::new(rows, Some(reply), error)))
    }

    fn has_unsent(&self) -> bool {
        let mut ledger = self.ledger.lock();
        if ledger.unsent.is_empty() {
            ledger.turn = None;
        }
        !ledger.unsent.is_empty() && !ledger.is_broken
    }

    fn next_unsent(&self, is_first_round: bool) -> Option<usize> {
        let (mut ledger, profile) = (self.ledger.lock(), self.profile());
        // Rows that are handed back lose their place in line, which writes that go one at a time must keep.
        let keeps_order = profile.concurrency == 1 && profile.effect != Effect::Read;
        let may_hand_back = is_first_round && !keeps_order && self.within.is_none();
        let is_full = may_hand_back && ledger.bytes > self.line.running.worker.memory_share();
        if ledger.is_broken || (is_full && ledger.unsent.front() != Some(&0)) {
            ledger.unsent.clear();
        }
        let call = ledger.unsent.pop_front();
        if ledger.unsent.is_empty() {
            ledger.turn = None;
        }
        call
    }

    fn settle_with_followers(&self, call: usize, end: CallEnd) {
        let followers = self.ledger.lock().followers.remove(&call);
        for follower in followers.into_iter().flatten() {
            self.settle(follower, CallEnd { rows: self.rows_of(follower), ..end.clone() });
        }
        self.settle(call, end);
    }

    fn settle(&self, call: usize, end: CallEnd) {
        let end = self.caller.excuse(end);
        let (node, failure) = (self.node(), end.error.clone().map(|error| (end.rows.start, error)));
        let failed = {
            let mut ledger = self.ledger.lock();
            ledger.settle(call, end);
            ledger.is_broken |=
                failure.is_some() && self.within.as_ref().is_some_and(|within| within.on_failure == OnFailure::Stop);
            self.line.running.task.failed_before + ledger.counts.rows_failed
        };
        let Some((row, error)) = failure.filter(|_| self.within.is_none()) else { return };
        if node.on_failure == OnFailure::Stop {
            self.stop(Some(row), error);
        } else if let Some(error) = node.max_failed.and_then(|most| most.judge(failed, None)) {
            self.stop(None, error);
        }
    }

    fn is_past_sample(&self, call: usize) -> bool {
        let running = &self.line.running;
        let place = self.within.is_none().then(|| running.task.attempt.task.start / self.profile().batch + call as u64);
        running.is_sampled(self.id) && !running.sample_admits(self.profile().effect, place)
    }

    /// Rows that share a key share its write, whatever else of theirs is in the request.
    fn subject(&self, rows: &Range<usize>, request: Digest) -> Subject {
        let asker = self.within.as_ref().and_then(|within| within.asker.clone());
        let request = if asker.is_some() { Digest::default() } else { request };
        Subject {
            first: self.position(rows.start),
            last: (rows.len() > 1).then(|| self.position(rows.end - 1)),
            request,
            asker,
        }
    }

    fn position(&self, row: usize) -> Bytes {
        [self.within.as_ref().map_or(&[][..], |within| &within.prefix), self.input.positions.get(row)].concat().into()
    }

    fn rows_of(&self, call: usize) -> Range<usize> {
        let batch = self.profile().batch as usize;
        call * batch..self.input.len().min((call + 1) * batch)
    }

    fn node(&self) -> &ProgramNode {
        &self.line.running.job.program.nodes[self.id]
    }
}
