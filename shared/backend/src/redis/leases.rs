//! Leases: which attempt at a task may still act.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::ids::Attempt;
use rowcrew_contract::ports::{Hold, Lease, Leases};
use rowcrew_contract::task::Halt;

use super::{Redis, Step, script};

static LEASES: LazyLock<Script> = script!("leases.lua");

#[async_trait]
impl Leases for Redis {
    async fn claim(&self, attempt: &Attempt, term: Duration) -> Result<Hold> {
        self.holder.step(&LEASES, "claim").with_attempt(attempt).with_time(term).send().await.map(hold)
    }

    async fn renew(&self, attempts: &[Attempt], term: Duration) -> Result<Vec<Hold>> {
        let step = attempts.iter().fold(self.holder.step(&LEASES, "renew").with_time(term), Step::with_attempt);
        Ok(step.send::<Vec<String>>().await?.into_iter().map(hold).collect())
    }

    async fn release(&self, attempt: &Attempt) -> Result<()> {
        self.holder.step(&LEASES, "release").with_attempt(attempt).send().await
    }

    async fn lease(&self, attempt: &Attempt) -> Result<Lease> {
        Ok(match self.holder.step(&LEASES, "lease").with_attempt(attempt).send::<String>().await?.as_str() {
            "unclaimed" => Lease::Unclaimed,
            "held" => Lease::Held,
            "released" => Lease::Released,
            _ => Lease::Lapsed,
        })
    }
}

pub fn halt_name(halt: Option<Halt>) -> &'static str {
    match halt {
        None => "none",
        Some(Halt::Failure) => "failure",
        Some(Halt::Cancel) => "cancel",
    }
}

fn hold(answer: String) -> Hold {
    let halts = [None, Some(Halt::Failure), Some(Halt::Cancel)];
    halts.into_iter().find(|halt| halt_name(*halt) == answer).map_or(Hold::Refused, Hold::Held)
}
