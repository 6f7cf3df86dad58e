//! Values that one asker makes for all of its run.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::ids::{Digest, Generation, RunKey};
use rowcrew_contract::ports::{Asked, SharedReads};
use rowcrew_contract::task::Payload;

use super::step::payload;
use super::{Redis, Step, script};

static SHARED_READS: LazyLock<Script> = script!("shared_reads.lua");

#[async_trait]
impl SharedReads for Redis {
    async fn ask(&self, run: &RunKey, generation: Generation, key: Digest, term: Duration) -> Result<Asked> {
        let (answer, value): (String, _) =
            self.on_read("ask", run, key).with(generation).with_time(term).send().await?;
        match answer.as_str() {
            "yours" => Ok(Asked::Yours),
            "busy" => Ok(Asked::Busy),
            _ => payload(value).map(Asked::Filled),
        }
    }

    async fn fill(&self, run: &RunKey, key: Digest, value: Payload, only_in: Option<Generation>) -> Result<()> {
        self.on_read("fill", run, key).with_payload(&value).with(only_in).send().await
    }

    async fn abandon(&self, run: &RunKey, key: Digest) -> Result<()> {
        self.on_read("abandon", run, key).send().await
    }
}

impl Redis {
    fn on_read(&self, step: &str, run: &RunKey, key: Digest) -> Step<'_> {
        self.holder.step(&SHARED_READS, step).with_run(run).with(&key.bytes()[..])
    }
}
