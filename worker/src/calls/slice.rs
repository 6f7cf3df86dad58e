//! The calls of one task.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::FuturesUnordered;
use parking_lot::Mutex;
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::journal::{CallState, Folded, Reply};
use rowcrew_contract::task::{News, Tally};
use rowcrew_contract::{Error, Result};
use rowcrew_gate::Gate;
use rowcrew_nodes::{CallEnd, Calling, Effect, Requests};
use rowcrew_plan::{NodeId, ProgramNode};
use rowcrew_rows::{Chunk, RowFailure};
use tokio::sync::Notify;

use super::Site;
use super::ledger::Ledger;
use super::page::{Page, Subject};
use super::replay::{Replay, Rules};
use crate::blocking;
use crate::place::Turn;
use crate::task::Running;

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
const SAMPLED_READS: u64 = 10;

pub(super) struct Slice {
    pub running: Arc<Running>,
    pub site: Arc<Site>,
    pub gate: Arc<Gate>,
    pub page: Page,
    id: NodeId,
    input: Chunk,
    requests: Box<dyn Requests>,
    ledger: Mutex<Ledger>,
    failing: Notify,
}

impl Slice {
    /// Settles every call that needs no sending. So a changed write, or a failure that still stops the run, is
    /// found before anything new leaves.
    pub async fn open(running: Arc<Running>, calling: &Arc<dyn Calling>, input: Chunk) -> Result<Self> {
        let site = Site::of(&running, calling).await?;
        let position = |row| Bytes::copy_from_slice(input.positions.get(row));
        let page = Page::new(running.clone(), &site, position(0), position(input.len() - 1));
        let (gate, known) = tokio::try_join!(site.gate(&running), page.earlier_entries())?;
        blocking(move || {
            let (id, requests) = (running.head()?.0, site.caller.clone().requests(&input)?);
            let calls = input.len().div_ceil(site.profile.batch as usize);
            let ledger = Mutex::new(Ledger { ends: vec![None; calls], ..Ledger::default() });
            let slice = Self { running, site, gate, page, id, input, requests, ledger, failing: Notify::new() };
            slice.replay(&known, calls);
            Ok(slice)
        })
        .await
    }

    /// Returns when every call has ended, or the run is stopping and none is in flight. All are in the journal.
    pub async fn make_calls(&self, mut turn: Option<Turn>) -> Result<()> {
        let calling = async {
            if let Some(turn) = &mut turn {
                self.running.stop.run_until_cancelled(turn.comes()).await;
            }
            let is_first_round = turn.is_some();
            self.ledger.lock().turn = turn;
            let mut lanes: FuturesUnordered<_> =
                (0..self.site.profile.concurrency).map(|_| self.lane(is_first_round)).collect();
            while lanes.next().await.is_some() {}
        };
        let writing = async {
            let written = self.page.write_during(calling, |error| self.stop(None, error.clone())).await;
            // The next task waits for this one, if this one is what stops the run.
            self.ledger.lock().turn = None;
            written
        };
        tokio::select! {
            biased;
            written = writing => written,
            never = self.tell_progress() => match never {},
        }
    }

    /// The rows whose calls have ended, which may leave some to hand back; or else why there are none.
    #[expect(clippy::result_large_err, reason = "made once a task")]
    pub fn ends(&self) -> Result<(Chunk, Vec<CallEnd>), News> {
        let ledger = self.ledger.lock();
        let ended = ledger.ended_in_order();
        if let Some(error) = self.stopper(&ledger) {
            return Err(News::Failed { error, tally: self.tally(&ledger) });
        }
        if ended == 0 || (ended < ledger.ends.len() && self.running.stop.is_cancelled()) {
            return Err(News::Stopped(self.tally(&ledger)));
        }
        Ok((self.input.slice(0, self.rows_of(ended - 1).end), ledger.ends[..ended].iter().flatten().cloned().collect()))
    }

    /// Reopens the reads whose replayed answers fail their rows, where a resume tries such rows again.
    pub fn reopen_stale(&self, failures: &[RowFailure]) -> bool {
        let mut ledger = self.ledger.lock();
        let (stale, ended) = (std::mem::take(&mut ledger.stale), ledger.ended_in_order());
        let mut failed: Vec<usize> =
            failures.iter().map(|failure| failure.row / self.site.profile.batch as usize).collect();
        failed.dedup();
        failed.retain(|call| stale.binary_search(call).is_ok());
        ledger.unsent.retain(|call| *call < ended);
        failed.iter().for_each(|call| ledger.reopen(*call));
        !failed.is_empty()
    }

    pub async fn close(&self) -> Result<()> {
        self.page.close().await
    }

    pub fn rows(&self) -> u64 {
        self.input.len() as u64
    }

    pub fn busy_micros(&self) -> u64 {
        self.ledger.lock().busy.as_micros() as u64
    }

    /// Starts no further call for the run in this worker.
    pub fn stop(&self, row: Option<usize>, error: Error) {
        self.ledger.lock().stop(row, error);
        self.running.stop.cancel();
        self.running.cell.fail();
        self.failing.notify_one();
    }

    fn replay(&self, known: &Folded, calls: usize) {
        let rules = Rules::new(&self.running, &self.site);
        let mut leaders = HashMap::new();
        for call in 0..calls {
            let rows = self.rows_of(call);
            let (first, last) = (self.input.positions.get(rows.start), self.input.positions.get(rows.end - 1));
            let earlier: Vec<_> = known.overlapping(first, last).collect();
            if self.is_past_sample(call) {
                self.settle(call, CallEnd { rows, reply: None, error: None });
                continue;
            }
            if earlier.is_empty() && !self.site.profile.dedupe {
                self.ledger.lock().unsent.push_back(call);
                continue;
            }
            let subject = match self.requests.request(rows.clone()) {
                Ok(request) => self.subject(&rows, request.digest()),
                Err(error) => {
                    self.settle(call, CallEnd { rows, reply: None, error: Some(error) });
                    continue;
                }
            };
            match rules.replay(&subject, &earlier) {
                Replay::Send => {
                    let leader =
                        if self.site.profile.dedupe { *leaders.entry(subject.request).or_insert(call) } else { call };
                    let mut ledger = self.ledger.lock();
                    if leader == call {
                        ledger.unsent.push_back(call)
                    } else {
                        ledger.followers.entry(leader).or_default().push(call)
                    }
                }
                Replay::Ended { reply, error, is_stale } => {
                    self.ledger.lock().stale.extend(is_stale.then_some(call));
                    // The row goes on with no answer, so one that a frozen worker records late must not unlist it.
                    if let ([entry], Some(error)) = (&earlier[..], &error)
                        && (&entry.state, entry.request) == (&CallState::Intended, subject.request)
                        && self.node().on_failure != OnFailure::Stop
                    {
                        let reply = Reply::Lost(error.clone());
                        self.page.record(&subject, CallState::Ended { reply, unknown: true }, None);
                    }
                    self.settle(call, CallEnd { rows, reply, error });
                }
                Replay::Skip => {
                    self.page.record(&subject, CallState::Skipped, None);
                    self.settle(call, CallEnd { rows, reply: None, error: None });
                }
                Replay::Refuse(error) => self.stop(Some(rows.start), error),
            }
        }
    }

    /// One of the `concurrency` loops that make the slice's calls.
    async fn lane(&self, is_first_round: bool) {
        let stop = &self.running.stop;
        while self.has_unsent() {
            let Some(Ok(_slot)) = stop.run_until_cancelled(self.site.slots.acquire()).await else { return };
            let Some(call) = self.next_unsent(is_first_round) else { return };
            let (began, rows) = (Instant::now(), self.rows_of(call));
            let end = match self.requests.request(rows.clone()) {
                Ok(request) => self.call(&*request, &self.subject(&rows, request.digest()), rows, is_first_round).await,
                Err(error) => Ok(Some(CallEnd { rows, reply: None, error: Some(error) })),
            };
            self.ledger.lock().busy += began.elapsed();
            match end {
                Ok(Some(end)) => self.settle_with_followers(call, end),
                Ok(None) => stop.cancel(),
                Err(error) => self.stop(None, error),
            }
        }
    }

    fn has_unsent(&self) -> bool {
        let mut ledger = self.ledger.lock();
        if ledger.unsent.is_empty() {
            ledger.turn = None;
        }
        !ledger.unsent.is_empty()
    }

    fn next_unsent(&self, is_first_round: bool) -> Option<usize> {
        let mut ledger = self.ledger.lock();
        let profile = &self.site.profile;
        // Rows that are handed back lose their place in line, which writes that go one at a time must keep.
        let keeps_order = profile.concurrency == 1 && profile.effect != Effect::Read;
        let is_full = is_first_round && !keeps_order && ledger.bytes > self.running.worker.memory_share();
        if is_full && ledger.unsent.front() != Some(&0) {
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
        let failure = end.error.clone().map(|error| (end.rows.start, error));
        let failed = {
            let mut ledger = self.ledger.lock();
            ledger.settle(call, end);
            self.running.task.failed_before + ledger.counts.rows_failed
        };
        let (node, Some((row, error))) = (self.node(), failure) else { return };
        if node.on_failure == OnFailure::Stop {
            self.stop(Some(row), error);
        } else if let Some(error) = node.max_failed.and_then(|most| most.judge(failed, None)) {
            self.stop(None, error);
        }
    }

    async fn tell_progress(&self) -> std::convert::Infallible {
        let mut told = None;
        loop {
            let is_failing = tokio::time::timeout(PROGRESS_EVERY, self.failing.notified()).await.is_ok();
            let news = {
                let ledger = self.ledger.lock();
                match self.stopper(&ledger) {
                    Some(error) if is_failing => News::Failing(error),
                    _ if told.replace(ledger.counts) == Some(ledger.counts) => continue,
                    _ => News::Progress(self.tally(&ledger)),
                }
            };
            self.running.report(news).await;
        }
    }

    fn stopper(&self, ledger: &Ledger) -> Option<Error> {
        Some(match ledger.stopper.clone()? {
            (Some(row), error) => self.running.at_row(self.id, &self.input.positions, &RowFailure { row, error }),
            (None, error) => error.in_node(&self.site.name),
        })
    }

    fn tally(&self, ledger: &Ledger) -> Tally {
        let ends = ledger.ends.iter().take_while(|_| ledger.counts.rows_failed > 0).flatten();
        let first = ends.filter_map(|end| Some(RowFailure { row: end.rows.start, error: end.error.clone()? })).take(1);
        let failures = first.map(|failure| self.running.at_row(self.id, &self.input.positions, &failure)).collect();
        Tally { counts: [(self.site.name.clone(), ledger.counts)].into(), failures, ..Tally::default() }
    }

    fn is_past_sample(&self, call: usize) -> bool {
        let Some((_, sample)) = self.running.job.program.sampled().filter(|_| self.running.is_sampled()) else {
            return false;
        };
        let most = if self.site.profile.effect == Effect::Read { SAMPLED_READS } else { u64::from(sample.send) };
        self.running.task.attempt.task.start / self.site.profile.batch + call as u64 >= most
    }

    fn subject(&self, rows: &Range<usize>, request: rowcrew_contract::ids::Digest) -> Subject {
        let position = |row| Bytes::copy_from_slice(self.input.positions.get(row));
        Subject { first: position(rows.start), last: (rows.len() > 1).then(|| position(rows.end - 1)), request }
    }

    fn rows_of(&self, call: usize) -> Range<usize> {
        let batch = self.site.profile.batch as usize;
        call * batch..self.input.len().min((call + 1) * batch)
    }

    fn node(&self) -> &ProgramNode {
        &self.running.job.program.nodes[self.id]
    }
}
