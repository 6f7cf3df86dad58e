//! One call of a script, and how values are written for it.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use deadpool_redis::redis::{FromRedisValue, Script, ScriptInvocation, ToRedisArgs};
use parking_lot::Mutex;
use rowcrew_contract::format::refuse_newer;
use rowcrew_contract::ids::{Attempt, RunKey};
use rowcrew_contract::task::Payload;
use rowcrew_contract::{Code, Error, Result};

use super::link::Link;

/// The version of the keys and of what is in them.
pub const LAYOUT: u32 = 1;
/// Short enough that Lua adds it to the time exactly.
pub const LONGEST: Duration = Duration::from_secs(100 * 365 * 86_400);

/// The steps of a file, behind `common.lua`.
macro_rules! script {
    ($file:literal) => {
        LazyLock::new(|| Script::new(concat!(include_str!("common.lua"), include_str!($file), "return steps[step]()")))
    };
}
pub(super) use script;

pub struct Holder {
    pub link: Link,
    cluster: String,
    name: String,
    numbers: Mutex<Numbers>,
}

/// Redis knows a repeated step by its number, and forgets the replies before the oldest that is awaited.
#[derive(Default)]
struct Numbers {
    latest: u64,
    awaited: BTreeSet<u64>,
}

impl Holder {
    pub fn new(link: Link, cluster: &str) -> Self {
        let name = uuid::Uuid::new_v4().simple().to_string();
        Self { link, cluster: cluster.to_owned(), name, numbers: Mutex::default() }
    }

    pub fn step<'a>(&'a self, script: &'a Script, name: &str) -> Step<'a> {
        let (number, oldest) = {
            let mut numbers = self.numbers.lock();
            let number = numbers.latest + 1;
            numbers.latest = number;
            numbers.awaited.insert(number);
            (number, numbers.awaited.first().copied().unwrap_or(number))
        };
        let step = Step { holder: self, number, invocation: script.prepare_invoke() };
        step.with((name, LAYOUT, &self.cluster, &self.name, number, oldest))
    }
}

pub struct Step<'a> {
    holder: &'a Holder,
    number: u64,
    invocation: ScriptInvocation<'a>,
}

impl Step<'_> {
    /// A tuple or a list adds each of its values, and `None` adds nothing.
    pub fn with(mut self, values: impl ToRedisArgs) -> Self {
        self.invocation.arg(values);
        self
    }

    /// `None` is the empty text, which Lua reads as no number.
    pub fn with_optional(self, number: Option<impl ToRedisArgs>) -> Self {
        match number {
            Some(number) => self.with(number),
            None => self.with(""),
        }
    }

    pub fn with_run(self, run: &RunKey) -> Self {
        self.with(run.to_string())
    }

    pub fn with_attempt(self, attempt: &Attempt) -> Self {
        let task = format!("{}-{}", attempt.task.stage, attempt.task.start);
        self.with_run(&attempt.run).with((attempt.generation, task, attempt.number))
    }

    /// In microseconds, rounded up.
    pub fn with_time(self, time: Duration) -> Self {
        self.with(time.min(LONGEST).as_nanos().div_ceil(1_000) as u64)
    }

    pub fn with_payload(self, payload: &Payload) -> Self {
        self.with(match payload {
            Payload::Inline(bytes) => [b"i", &bytes[..]].concat(),
            Payload::Blob(name) => [b"b", name.as_bytes()].concat(),
        })
    }

    pub async fn send<T: FromRedisValue>(self) -> Result<T> {
        let (link, invocation) = (&self.holder.link, &self.invocation);
        let answer = link.send(|mut connection| async move { invocation.invoke_async(&mut connection).await });
        answer.await?.or_else(|error| {
            if let (Some("NEWER"), Some(Ok(found))) = (error.code(), error.detail().map(str::parse)) {
                let layout = format!("state of cluster `{}` in Redis at {}", self.holder.cluster, link.address);
                refuse_newer(&layout, found, LAYOUT)?;
            }
            Err(link.explain("a step failed in", &error))
        })
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.holder.numbers.lock().awaited.remove(&self.number);
    }
}

pub fn payload(stored: Vec<u8>) -> Result<Payload> {
    match stored.split_first() {
        Some((b'i', _)) => Ok(Payload::Inline(Bytes::from(stored).slice(1..))),
        Some((b'b', name)) => Ok(Payload::Blob(str::from_utf8(name).map_err(|_| corrupt("a blob's name"))?.into())),
        _ => Err(corrupt("a payload")),
    }
}

pub fn corrupt(what: &str) -> Error {
    Error::new(Code::CorruptState, format!("cannot decode {what} that Redis holds"))
        .mend("check that nothing else writes to the keys that begin with the name in ROWCREW_CLUSTER")
}
