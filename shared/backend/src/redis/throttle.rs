//! An origin's limits, shared by every holder of the cluster.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::ports::{Allowance, Demand, Origin, Throttle};

use super::{Redis, Step, script};
use crate::limits::nanos;

static THROTTLE: LazyLock<Script> = script!("throttle.lua");

#[async_trait]
impl Throttle for Redis {
    async fn declare(&self, origin: &Origin, demand: Demand, term: Duration) -> Result<Allowance> {
        let step = self.on_origin("declare", origin).with_time(term).with(demand == Demand::default());
        let step = step.with_optional(demand.spacing.map(spacing_nanos)).with_optional(demand.max_in_flight);
        let (spacing, permits, paused_for): (Option<u64>, _, _) =
            step.with((demand.using, demand.wanted.max(demand.using))).send().await?;
        let (spacing, paused_for) = (spacing.map(Duration::from_nanos), Duration::from_micros(paused_for));
        Ok(Allowance { spacing, permits, paused_for })
    }

    async fn reserve(&self, origin: &Origin, count: u32, spacing: Duration) -> Result<Duration> {
        let step = self.on_origin("reserve", origin).with(spacing_nanos(spacing));
        step.with_time(spacing.saturating_mul(count)).send().await.map(Duration::from_micros)
    }

    async fn pause(&self, origin: &Origin, wait: Duration) -> Result<()> {
        self.on_origin("pause", origin).with_time(wait).send().await
    }
}

impl Redis {
    fn on_origin(&self, step: &str, origin: &Origin) -> Step<'_> {
        self.holder.step(&THROTTLE, step).with(format!("{}/{}", origin.account, origin.address))
    }
}

/// Lua would round the very largest up, past what a reply can hold.
fn spacing_nanos(spacing: Duration) -> i64 {
    nanos(spacing).min(1 << 62)
}
