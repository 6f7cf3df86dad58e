//! One call, through all its tries: the gate, the budget, the intent, the request, and the record of its end.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use rowcrew_contract::journal::{CallState, Reply};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_gate::Gate;
use rowcrew_nodes::{CallFailure, CallProfile, Caller, Effect, Hops, Judgement, Processed, Request, Verdict};
use tokio::sync::OwnedSemaphorePermit;

use super::Line;
use super::page::Subject;
use super::replay::explained;
use super::slot::Slot;
use crate::watch::Try;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
const LAST_CALLS: Duration = Duration::from_millis(250);
/// Half of the shortest lease. An older intent no longer shows that the lease is held.
const FRESH_INTENT: Duration = Duration::from_millis(500);

/// The last try's reply, and the failure that it is.
pub(super) type Outcome = (Reply, Option<CallFailure>);

/// All that it takes to make a node's calls.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub line: &'a Line,
    pub caller: &'a dyn Caller,
    pub profile: &'a CallProfile,
    pub node: &'a str,
}

/// A stored intent whose write has not left. Dropping it clears it.
pub(super) struct Intent<'a> {
    call: Call<'a>,
    subject: &'a Subject,
    /// Kept until the outcome is stored.
    unrecorded: Option<OwnedSemaphorePermit>,
    is_in_doubt: bool,
    since: Instant,
}

impl Drop for Intent<'_> {
    fn drop(&mut self) {
        if let Some(unrecorded) = self.unrecorded.take() {
            self.call.clear(self.subject, self.is_in_doubt, Some(unrecorded));
        }
    }
}

impl<'a> Call<'a> {
    /// The last reply and its error. `None` if the run is stopping and the call has not ended. An error stops the run.
    pub(super) async fn make(
        &self,
        request: &dyn Request,
        subject: &'a Subject,
        intent: Option<Intent<'a>>,
        may_share: bool,
    ) -> Result<Option<(Reply, Option<Error>)>> {
        let outcome = match self.profile.dedupe && may_share {
            true => Box::pin(self.shared_read(request, subject)).await?,
            false => self.tries(request, subject, intent).await?,
        };
        Ok(outcome.map(|(reply, failure)| (reply, failure.map(|failure| explained(failure, self.profile.effect)))))
    }

    /// Stores a write's intent, and only then waits for its slot. `None` if nothing may be sent.
    pub(super) async fn intend_ahead(&self, subject: &'a Subject, slot: &mut Slot<'_>) -> Option<Intent<'a>> {
        let intent = self.intend(subject, false).await?;
        self.line.running.stop.run_until_cancelled(slot.take()).await.map(|()| intent)
    }

    pub(super) async fn tries(
        &self,
        request: &dyn Request,
        subject: &'a Subject,
        mut ahead: Option<Intent<'a>>,
    ) -> Result<Option<Outcome>> {
        let (profile, stop) = (self.profile, &self.line.running.stop);
        let Line { gate, watch, .. } = self.line;
        let mut is_in_doubt = false;
        for tried in 0.. {
            // Before the gate, so that calls which have waited for a token are still spaced.
            let login = if stop.is_cancelled() { Ok(()) } else { request.log_in().await };
            // No intent stands through a wait at the gate, which may be long.
            ahead = ahead.filter(|intent| gate.is_clear() && intent.since.elapsed() < FRESH_INTENT);
            let asked = Instant::now();
            let entering = stop.run_until_cancelled(gate.enter(profile.limits.max_wait));
            let reason = || if gate.paused() { "pause" } else { "limit" };
            let Some(in_flight) = watch.held(reason, entering).await.transpose()? else { break };
            let entered = Instant::now();
            self.spend().await?;
            let intent = match ahead.take() {
                None => self.intend(subject, is_in_doubt).await,
                ahead => ahead,
            };
            let Some(unrecorded) = intent.filter(|_| !stop.is_cancelled()).map(|mut intent| intent.unrecorded.take())
            else {
                self.line.page.count_calls(-1);
                break;
            };
            let (watched, sent_at) = (watch.begin(), Instant::now());
            let reply = match login {
                Ok(()) => request.send(&Paced(gate, &watched)).await,
                Err(error) => Reply::NotSent(error),
            };
            let Judgement { verdict, pause } = self.caller.judge(&reply);
            watched.end(sent_at, tried, &reply, &verdict);
            if matches!(reply, Reply::NotSent(_)) {
                self.line.page.count_calls(-1);
            } else if self.line.site.is_timed {
                self.line.running.stopwatch.note(&self.line.site.name, sent_at, !matches!(verdict, Verdict::Accept));
            }
            let outwaits = pause.is_some_and(|pause| pause > profile.limits.max_wait);
            let outcome = match verdict {
                Verdict::Accept => Some(self.end(subject, reply, None, unrecorded)),
                Verdict::Fail(failure) if failure.error.code == Code::RateLimited => {
                    self.clear(subject, is_in_doubt, unrecorded);
                    return Err(failure.error);
                }
                // A pause that is too long stops the run at the gate, and is no failure of the row.
                Verdict::Retry(failure) if tried < profile.retries || outwaits => {
                    is_in_doubt |= failure.error.code == Code::OutcomeUnknown;
                    self.clear(subject, is_in_doubt, unrecorded);
                    None
                }
                Verdict::Retry(failure) | Verdict::Fail(failure) => {
                    Some(self.end(subject, reply, Some(failure), unrecorded))
                }
            };
            if let Some(pause) = pause {
                Box::pin(self.line.gate.pause(pause)).await?;
            }
            drop(in_flight);
            self.line.running.meter.note_try(&self.line.site.name, profile, asked, entered);
            if let Some((_, failure)) = &outcome {
                if let Some(down) = self.line.site.note_end(&self.line.running, failure.as_ref()).await? {
                    self.line.running.halt(None, down.in_node(self.node));
                }
                return Ok(outcome);
            }
            let wait = profile.retry_wait.unwrap_or_else(|| {
                if pause.is_some_and(|pause| !pause.is_zero()) { Duration::ZERO } else { backoff(tried) }
            });
            let resting = || Box::pin(watch.held(|| "retry", stop.run_until_cancelled(tokio::time::sleep(wait))));
            if !outwaits && resting().await.is_none() {
                break;
            }
            self.line.running.meter.note_backoff(&self.line.site.name, wait);
        }
        Ok(None)
    }

    /// Without a budget calls are still counted, behind, as a resume may bring one.
    async fn spend(&self) -> Result<()> {
        let Some(most) = self.profile.max_calls else {
            self.line.page.count_calls(1);
            return Ok(());
        };
        if self
            .line
            .running
            .worker
            .ports
            .state
            .spend(&self.line.running.job.run, &self.line.site.name, 1, Some(most))
            .await?
        {
            return Ok(());
        }
        // The calls that got the last of the budget may still be storing their intents. A stop would hold them back.
        tokio::time::sleep(LAST_CALLS).await;
        let cause = format!("it has made its `max_calls` of {most}, and has rows left");
        Err(Error::new(Code::BudgetSpent, cause).mend("raise `max_calls`, then resume"))
    }

    /// `None` if nothing may be sent. For a read nothing is stored.
    async fn intend(&self, subject: &'a Subject, is_in_doubt: bool) -> Option<Intent<'a>> {
        let Line { running, site, page, .. } = self.line;
        let (mut unrecorded, since) = (None, Instant::now());
        if self.profile.effect != Effect::Read {
            let permit = Box::pin(running.stop.run_until_cancelled(site.unrecorded.clone().acquire_owned()));
            unrecorded = Some(permit.await?.ok()?);
            page.intend(subject).await.then_some(())?;
        }
        Some(Intent { call: *self, subject, unrecorded, is_in_doubt, since })
    }

    /// For a try that is not the call's last. An idempotent write's intent stands once any try may have been processed.
    fn clear(&self, subject: &Subject, is_in_doubt: bool, unrecorded: Option<OwnedSemaphorePermit>) {
        let effect = self.profile.effect;
        if effect == Effect::Write || (effect != Effect::Read && !is_in_doubt && !self.was_left_in_doubt(subject)) {
            self.line.page.record(subject, CallState::Cleared, unrecorded);
        }
    }

    fn end(
        &self,
        subject: &Subject,
        reply: Reply,
        failure: Option<CallFailure>,
        unrecorded: Option<OwnedSemaphorePermit>,
    ) -> Outcome {
        let is_write = self.profile.effect == Effect::Write;
        let unknown = is_write && failure.as_ref().is_some_and(|failure| failure.processed == Processed::Unknown);
        self.line.page.record(subject, CallState::Ended { reply: reply.clone(), unknown }, unrecorded);
        (reply, failure)
    }
}

/// Doubles with each try. The jitter keeps calls that failed together from coming back together.
fn backoff(tried: u32) -> Duration {
    FIRST_BACKOFF.saturating_mul(1 << tried.min(16)).min(LONGEST_BACKOFF).mul_f64(0.5 + fastrand::f64() / 2.0)
}

struct Paced<'a>(&'a Gate, &'a Try<'a>);

#[async_trait]
impl Hops for Paced<'_> {
    async fn next(&self) {
        // The next call meets the same error at the gate, and stops the run.
        let _ = self.0.pace().await;
    }

    fn header(&self) -> Option<(&'static str, &str)> {
        self.1.header()
    }
}
