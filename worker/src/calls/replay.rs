//! Decides, from the journal alone, what becomes of a call that an earlier attempt may have made.

use rowcrew_contract::journal::{CallState, Entry, Reply};
use rowcrew_contract::run::{Retries, UnknownPolicy};
use rowcrew_contract::{Code, Error};
use rowcrew_nodes::{CallFailure, Caller, Effect, Processed, Verdict};

use super::Line;
use super::call::Call;
use super::page::Subject;

#[derive(Debug, PartialEq)]
pub(super) enum Replay {
    Send,
    /// With `is_stale`, it is to be sent after all if its answer turns out to fail its row.
    Ended {
        reply: Option<Reply>,
        error: Option<Error>,
        is_stale: bool,
    },
    Skip,
    Refuse(Error),
}

impl Call<'_> {
    /// What the journal says of the call. What is decided about a write is recorded.
    pub(super) fn replay(&self, subject: &Subject) -> Replay {
        let Line { known, page, running, node, .. } = self.line;
        let earlier: Vec<_> =
            known.overlapping(&subject.first, subject.last.as_ref().unwrap_or(&subject.first)).collect();
        let replay = Rules::new(self.line, self.caller, self.profile.effect).replay(subject, &earlier);
        match (&replay, &earlier[..]) {
            (Replay::Skip, _) => page.record(subject, CallState::Skipped, None),
            // The row goes on with no answer, so one that a frozen worker records late must not unlist it.
            (Replay::Ended { error: Some(error), .. }, [entry])
                if (&entry.state, entry.request) == (&CallState::Intended, subject.request)
                    && !running.job.program.stops_at_failure(*node) =>
            {
                page.record(subject, CallState::Ended { reply: Reply::Lost(error.clone()), unknown: true }, None);
            }
            _ => {}
        }
        replay
    }

    /// Whether an earlier attempt sent the write, and did not hear that the API refused it.
    pub(super) fn was_left_in_doubt(&self, subject: &Subject) -> bool {
        let mut earlier = self.line.known.overlapping(&subject.first, subject.last.as_ref().unwrap_or(&subject.first));
        earlier.any(|entry| {
            let CallState::Ended { reply, .. } = &entry.state else { return true };
            match self.caller.judge(reply).verdict {
                Verdict::Accept => true,
                Verdict::Retry(failure) | Verdict::Fail(failure) => failure.error.code == Code::OutcomeUnknown,
            }
        })
    }
}

struct Rules<'a> {
    caller: &'a dyn Caller,
    effect: Effect,
    retries: Retries,
    unknown: Option<UnknownPolicy>,
    /// The nodes that compute its input have been edited since it first sent a write.
    is_edited: bool,
    /// Its calls are for a cache key, whose failures are not kept.
    is_keyed: bool,
}

impl<'a> Rules<'a> {
    fn new(line: &Line, caller: &'a dyn Caller, effect: Effect) -> Self {
        let (launch, name) = (&line.running.job.launch, &line.running.job.program.nodes[line.node].name);
        let (then, now) = (launch.history.written.get(name), launch.graph.node(name).and_then(|node| node.writes));
        Self {
            caller,
            effect,
            retries: launch.history.retries.get(name).copied().unwrap_or_default(),
            unknown: launch.history.unknown,
            is_edited: then.zip(now).is_some_and(|(then, now)| then.upstream != now.upstream),
            is_keyed: line.is_keyed(),
        }
    }

    /// `earlier` are the calls that were made for any of the subject's rows.
    fn replay(&self, subject: &Subject, earlier: &[&Entry]) -> Replay {
        let is_same = |entry: &Entry| {
            (&entry.first, &entry.last, entry.request) == (&subject.first, &subject.last, subject.request)
        };
        let others = earlier
            .iter()
            .filter(|entry| !is_same(entry) && self.effect != Effect::Read && self.may_have_landed(entry));
        let (same, other) = (earlier.iter().find(|entry| is_same(entry)), others.max_by_key(|entry| entry.stamp));
        match (same, other) {
            (Some(same), other) if other.is_none_or(|other| other.stamp < same.stamp) => self.replay_same(same),
            (_, Some(_)) if self.is_edited => {
                let cause = "a write was sent for this row, and the nodes before it now make its request differ";
                Replay::Refuse(
                    Error::new(Code::SourceChanged, cause)
                        .mend("undo that change, or start a new run, which makes every call again"),
                )
            }
            (_, Some(other)) => self.undecided(other, None, unknown("a different write was sent for this row")),
            (_, None) => Replay::Send,
        }
    }

    fn replay_same(&self, entry: &Entry) -> Replay {
        let generation = entry.stamp.0;
        let (reply, was_unknown) = match &entry.state {
            CallState::Ended { reply, unknown } => (reply, *unknown),
            CallState::Skipped => return Replay::Ended { reply: None, error: None, is_stale: false },
            CallState::Intended if self.effect == Effect::Write => {
                return self.undecided(entry, None, unknown("its process ended while the write was being sent"));
            }
            CallState::Intended | CallState::Cleared => return Replay::Send,
        };
        let is_retried = generation < self.retries.any_before;
        let failure = match self.caller.judge(reply).verdict {
            Verdict::Accept => {
                let is_stale = is_retried && self.effect == Effect::Read;
                return Replay::Ended { reply: Some(reply.clone()), error: None, is_stale };
            }
            Verdict::Retry(failure) | Verdict::Fail(failure) => failure,
        };
        if self.effect == Effect::Write && (was_unknown || failure.processed != Processed::No) {
            let error = match failure.processed {
                Processed::No => unknown("the write was left in doubt before the node's retry settings changed"),
                _ => explained(failure, self.effect),
            };
            return self.undecided(entry, Some(reply.clone()), error);
        }
        if is_retried || self.is_keyed || (failure.unreachable && generation < self.retries.unreachable_before) {
            return Replay::Send;
        }
        Replay::Ended { reply: Some(reply.clone()), error: Some(failure.error), is_stale: false }
    }

    /// A write that only the user may send again.
    fn undecided(&self, entry: &Entry, reply: Option<Reply>, error: Error) -> Replay {
        // A write that is known to have been processed is the user's to decide only where it stops the run.
        let is_asked =
            error.code == Code::OutcomeUnknown || entry.is_unknown() || entry.stamp.0 < self.retries.any_before;
        match self.unknown.filter(|_| is_asked && entry.stamp.0 < self.retries.unknown_before) {
            Some(UnknownPolicy::Resend) => Replay::Send,
            Some(UnknownPolicy::Skip) => Replay::Skip,
            None => Replay::Ended { reply, error: Some(error), is_stale: false },
        }
    }

    fn may_have_landed(&self, entry: &Entry) -> bool {
        let CallState::Ended { reply, unknown: false } = &entry.state else { return true };
        match self.caller.judge(reply).verdict {
            Verdict::Accept => true,
            Verdict::Retry(failure) | Verdict::Fail(failure) => {
                failure.processed != Processed::No
                    || (self.effect == Effect::IdempotentWrite && matches!(reply, Reply::Lost(_)))
            }
        }
    }
}

/// Adds what a resume will do about a failed write.
pub(super) fn explained(CallFailure { error, processed, .. }: CallFailure, effect: Effect) -> Error {
    const PROCESSED: &str = "but a resume sends it again only with `--unknown resend`, as the API took this write";
    match (effect, processed, &error.mend) {
        (Effect::Write, Processed::Unknown, None) => to_find_out(error),
        (Effect::Write, Processed::Yes, Some(_)) => error.if_it_stops(PROCESSED),
        (Effect::Write, Processed::Yes, None) => error.mend("look at what the API made of it").if_it_stops(PROCESSED),
        _ => error,
    }
}

fn to_find_out(error: Error) -> Error {
    error
        .mend("find out from the API whether it did")
        .if_it_stops("then resume with `--unknown skip` or `--unknown resend`")
}

fn unknown(what: &str) -> Error {
    to_find_out(Error::new(Code::OutcomeUnknown, format!("{what}, so the API may have processed it")))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rowcrew_contract::ids::Digest;
    use rowcrew_contract::journal::{Answer, Stamp};
    use rowcrew_nodes::{Judgement, Requests};

    use super::*;

    struct ByStatus;

    impl Caller for ByStatus {
        fn with_parameters(&self, _: &rowcrew_rows::Parameters) -> Arc<dyn Caller> {
            Arc::new(Self)
        }

        fn requests(self: Arc<Self>, _: &rowcrew_rows::Chunk) -> rowcrew_contract::Result<Box<dyn Requests>> {
            Err(Error::internal("a replay makes no request"))
        }

        fn judge(&self, reply: &Reply) -> Judgement {
            let fail = |code, processed| {
                Verdict::Fail(CallFailure { error: Error::new(code, ""), processed, unreachable: false })
            };
            let verdict = match reply {
                Reply::Answered(Answer { status: 200, .. }) => Verdict::Accept,
                Reply::Answered(Answer { status: 299, .. }) => fail(Code::AnswerRejected, Processed::Yes),
                Reply::Answered(Answer { status: 422, .. }) => fail(Code::HttpStatus, Processed::No),
                _ => fail(Code::OutcomeUnknown, Processed::Unknown),
            };
            Judgement { verdict, pause: None }
        }
    }

    /// The entry is from generation 1. `status` 0 is an intent alone.
    fn replayed(effect: Effect, status: u16, how: &str) -> &'static str {
        let reply = Reply::Answered(Answer { status, headers: String::new(), body: Default::default() });
        let state = if status == 0 { CallState::Intended } else { CallState::Ended { reply, unknown: status == 500 } };
        let entry =
            Entry { first: "a".into(), last: None, request: Digest(1), asker: None, stamp: Stamp(1, 1, 1), state };
        let before = |word| if how.contains(word) { 2 } else { 0 };
        let policies = [("skip", UnknownPolicy::Skip), ("resend", UnknownPolicy::Resend)];
        let unknown = policies.into_iter().find(|(word, _)| how.contains(word)).map(|(_, policy)| policy);
        let retries = Retries { any_before: before("retry"), unreachable_before: 0, unknown_before: 2 };
        let rules =
            Rules { caller: &ByStatus, effect, retries, unknown, is_edited: how.contains("edited"), is_keyed: false };
        let subject = Subject {
            first: "a".into(),
            last: None,
            request: Digest(1 + u128::from(how.contains("differs"))),
            asker: None,
        };
        match rules.replay(&subject, &[&entry]) {
            Replay::Send => "send",
            Replay::Skip => "skip",
            Replay::Ended { error: None, .. } => "answer",
            Replay::Ended { error: Some(error), .. } | Replay::Refuse(error) => error.code.as_str(),
        }
    }

    #[test]
    fn a_write_that_may_have_landed_is_sent_again_only_when_the_user_says_so() {
        use Effect::*;
        for (effect, status, how, wanted) in [
            (Read, 200, "retry", "answer"),
            (Read, 200, "differs", "send"),
            (Read, 422, "", "http_status"),
            (Read, 422, "retry", "send"),
            (Write, 200, "retry resend", "answer"),
            (Write, 422, "retry", "send"),
            (Write, 0, "retry", "outcome_unknown"),
            (Write, 0, "skip", "skip"),
            (Write, 0, "resend", "send"),
            (Write, 500, "retry", "outcome_unknown"),
            (Write, 500, "resend", "send"),
            (Write, 299, "retry", "answer_rejected"),
            (Write, 299, "resend", "answer_rejected"),
            (Write, 299, "retry resend", "send"),
            (Write, 200, "differs", "outcome_unknown"),
            (Write, 200, "differs edited resend", "source_changed"),
            (Write, 422, "differs edited", "send"),
            (IdempotentWrite, 0, "", "send"),
            (IdempotentWrite, 200, "differs edited", "source_changed"),
        ] {
            assert_eq!(replayed(effect, status, how), wanted, "{effect:?} {status} {how}");
        }
    }
}
