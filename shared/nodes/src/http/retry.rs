//! The retry table, and the pauses that an API asks for. Both are pure.

use std::time::{Duration, SystemTime};

use rowcrew_connectors::http::{decode_lossy, is_success, status_line};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error};

use crate::{CallFailure, Effect, Processed, Verdict};

/// A reset below this is seconds from now, and from it on a Unix time.
const FIRST_UNIX_TIME: Duration = Duration::from_secs(1_000_000_000);
/// Longer than any `max_wait`, and short enough to add to a clock.
const LONGEST_WAIT: Duration = Duration::from_secs(200 * 365 * 24 * 60 * 60);

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub effect: Effect,
    pub retry_503: bool,
}

impl Policy {
    /// What follows from a reply before any rule on the answer.
    pub fn verdict(self, reply: &Reply) -> Verdict {
        let answer = match reply {
            Reply::NotSent(error) if error.code == Code::HostRefused => return Verdict::Fail(harmless(error.clone())),
            Reply::NotSent(error) => {
                let failure = CallFailure { unreachable: true, ..harmless(error.clone()) };
                return if error.code == Code::LoginRefused { Verdict::Fail(failure) } else { Verdict::Retry(failure) };
            }
            Reply::Lost(error) => return self.in_doubt(error.clone()),
            Reply::Unusable { error, .. } => return self.reject(error.clone()),
            Reply::Answered(answer) if is_success(answer.status) => return Verdict::Accept,
            Reply::Answered(answer) => answer,
        };
        let error = status_error(answer);
        match answer.status {
            429 => Verdict::Retry(harmless(error)),
            403 if answer.header("retry-after").is_some() || quota_reset(answer).is_some() => {
                Verdict::Retry(harmless(error.mend(SLOW_DOWN)))
            }
            503 if self.retry_503 => Verdict::Retry(harmless(error)),
            408 | 500.. => self.in_doubt(error),
            401 => Verdict::Fail(CallFailure { unreachable: true, ..harmless(error) }),
            // These are how a server that has acted points to the result.
            302 | 303 if self.effect == Effect::Write => {
                Verdict::Fail(CallFailure { processed: Processed::Unknown, ..harmless(may_have_processed(error)) })
            }
            _ => Verdict::Fail(harmless(error)),
        }
    }

    /// For a success whose answer is of no use.
    pub fn reject(self, error: Error) -> Verdict {
        let processed = if self.effect == Effect::Write { Processed::Yes } else { Processed::No };
        Verdict::Fail(CallFailure { processed, ..harmless(error) })
    }

    fn in_doubt(self, mut error: Error) -> Verdict {
        if self.effect == Effect::Read {
            return Verdict::Retry(harmless(error));
        }
        error.code = Code::OutcomeUnknown;
        let error = may_have_processed(error);
        match self.effect {
            Effect::Write => Verdict::Fail(CallFailure { processed: Processed::Unknown, ..harmless(error) }),
            _ => {
                let error = error.mend("check that the API is well, or raise `retries`");
                Verdict::Retry(harmless(
                    error.if_it_stops("then resume, which sends it again with the same idempotency key"),
                ))
            }
        }
    }
}

/// A failure after which the request may be sent again.
pub fn harmless(error: Error) -> CallFailure {
    CallFailure { error, processed: Processed::No, unreachable: false }
}

fn may_have_processed(mut error: Error) -> Error {
    error.cause.push_str("; the API may have processed the request");
    error.mend("check at the API whether it did").if_it_stops("then resume with `--unknown skip` or `--unknown resend`")
}

const SLOW_DOWN: &str = "set or lower the connection's `rate_limit`, or raise `retries`";

fn status_error(answer: &Answer) -> Error {
    let mut cause = format!("the API answered {}", status_line(answer.status));
    let body = decode_lossy(answer);
    match answer.header("location") {
        Some(location) if answer.status < 400 => cause += &format!(", a redirect to {}", excerpt(location)),
        _ if !body.trim().is_empty() => cause += &format!(": {}", excerpt(body.trim())),
        _ => {}
    }
    let error = Error::new(Code::HttpStatus, cause);
    match answer.status {
        ..=399 => error.mend("point `base_url` and `path` at the final address"),
        401 | 403 => error.mend("check the connection's `auth`"),
        404 => error.mend("check `path`, or set `empty_on: [404]` if it means that there is no record"),
        429 => error.mend(SLOW_DOWN),
        408 | 500.. => error.mend("check that the API is well, or raise `retries`").if_it_stops("then resume"),
        _ => error.mend("mend the request or the row").if_it_stops("or set `on_error: continue`"),
    }
}

/// Times are counted from the answer's own `Date`, so that the two clocks need not agree; `now` stands in for it.
pub fn pause(answer: &Answer, now: impl Fn() -> SystemTime) -> Option<Duration> {
    let until = |time: SystemTime| {
        let sent = answer.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
        time.duration_since(sent.unwrap_or_else(&now)).unwrap_or_default()
    };
    let asked = answer.header("retry-after");
    let asked = asked.and_then(|text| seconds(text).or_else(|| httpdate::parse_http_date(text.trim()).ok().map(until)));
    let reset = quota_reset(answer);
    let reset = reset.map(|reset| if reset < FIRST_UNIX_TIME { reset } else { until(SystemTime::UNIX_EPOCH + reset) });
    asked.max(reset).filter(|pause| !pause.is_zero())
}

fn quota_reset(answer: &Answer) -> Option<Duration> {
    seconds(answer.header("x-ratelimit-remaining")?).filter(Duration::is_zero)?;
    seconds(answer.header("x-ratelimit-reset")?)
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.trim().parse::<f64>().ok().filter(|seconds| seconds.is_finite())?;
    Duration::try_from_secs_f64(seconds.min(LONGEST_WAIT.as_secs_f64())).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn answer(status: u16, headers: &str) -> Answer {
        Answer { status, headers: headers.into(), body: "no".into() }
    }

    fn summary(verdict: Verdict) -> String {
        let (step, failure) = match verdict {
            Verdict::Accept => return "accept".into(),
            Verdict::Retry(failure) => ("retry", failure),
            Verdict::Fail(failure) => ("fail", failure),
        };
        let in_doubt = failure.error.code == Code::OutcomeUnknown || failure.processed == Processed::Unknown;
        assert_eq!(failure.error.cause.contains("may have processed"), in_doubt);
        let down = if failure.unreachable { " down" } else { "" };
        format!("{step} {} {:?}{down}", failure.error.code, failure.processed)
    }

    #[test]
    fn the_retry_table() {
        let status = |status| Reply::Answered(answer(status, ""));
        let forbidden = |headers| Reply::Answered(answer(403, headers));
        let [again, refused] = ["retry http_status No", "fail http_status No"];
        let [same_key, unknown] = ["retry outcome_unknown No", "fail outcome_unknown Unknown"];
        let large = Reply::Unusable { status: 200, error: Error::new(Code::AnswerTooLarge, "") };
        // A read, a write with an idempotency key, and a write.
        let table = [
            (status(200), ["accept"; 3]),
            (status(204), ["accept"; 3]),
            (Reply::NotSent(Error::new(Code::ConnectFailed, "")), ["retry connect_failed No down"; 3]),
            (Reply::NotSent(Error::new(Code::LoginRefused, "")), ["fail login_refused No down"; 3]),
            (status(429), [again; 3]),
            (status(503), [again; 3]),
            (forbidden("retry-after: 1"), [again; 3]),
            (forbidden("x-ratelimit-remaining: 0\nx-ratelimit-reset: 0"), [again; 3]),
            (forbidden("x-ratelimit-remaining: 7\nx-ratelimit-reset: 5"), [refused; 3]),
            (Reply::Lost(Error::new(Code::NoAnswer, "")), ["retry no_answer No", same_key, unknown]),
            (status(408), [again, same_key, unknown]),
            (status(500), [again, same_key, unknown]),
            (status(504), [again, same_key, unknown]),
            (status(401), ["fail http_status No down"; 3]),
            (status(404), [refused; 3]),
            (status(307), [refused; 3]),
            (status(303), [refused, refused, "fail http_status Unknown"]),
            (large, ["fail answer_too_large No", "fail answer_too_large No", "fail answer_too_large Yes"]),
        ];
        let verdicts = |reply: &Reply, retry_503| {
            [Effect::Read, Effect::IdempotentWrite, Effect::Write]
                .map(|effect| summary(Policy { effect, retry_503 }.verdict(reply)))
        };
        for (reply, expected) in table {
            assert_eq!(verdicts(&reply, true), expected, "{reply:?}");
        }
        assert_eq!(verdicts(&status(503), false), [again, same_key, unknown]);
    }

    #[test]
    fn the_pauses_that_an_api_asks_for() {
        let now = || httpdate::parse_http_date("Sun, 13 Sep 2020 12:26:40 GMT").unwrap();
        let spent = |reset| format!("x-ratelimit-remaining: 0\nx-ratelimit-reset: {reset}");
        for (status, headers, millis) in [
            (429, "retry-after: 2".into(), Some(2000)),
            (503, "retry-after: 0.5".into(), Some(500)),
            (429, "retry-after: Sun, 13 Sep 2020 12:26:47 GMT".into(), Some(7000)),
            (429, "retry-after: Sun, 13 Sep 2020 12:00:07 GMT\ndate: Sun, 13 Sep 2020 12:00:04 GMT".into(), Some(3000)),
            (429, "retry-after: Sun, 13 Sep 2020 12:00:00 GMT".into(), None),
            (429, "retry-after: -1".into(), None),
            (429, "retry-after: soon".into(), None),
            (429, "retry-after: 1e300".into(), Some(LONGEST_WAIT.as_millis())),
            (202, "retry-after: 60".into(), Some(60_000)),
            (200, spent("9"), Some(9000)),
            (403, spent("1600000004"), Some(4000)),
            (429, spent("9") + "\nretry-after: 1", Some(9000)),
            (200, "x-ratelimit-remaining: 1\nx-ratelimit-reset: 9".into(), None),
        ] {
            let pause = pause(&answer(status, &headers), now);
            assert_eq!(pause.map(|pause| pause.as_millis()), millis, "{headers}");
        }
    }
}
