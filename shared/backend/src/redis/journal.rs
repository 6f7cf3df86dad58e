//! The journal's pages, and each call site's budget. How durable an append is depends on Redis's own settings.

use std::sync::LazyLock;

use async_trait::async_trait;
use bytes::Bytes;
use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Append, Journal, Page, PageKey, Safety};
use rowcrew_contract::task::Payload;

use super::step::{corrupt, payload};
use super::{Redis, Step, script};

static JOURNAL: LazyLock<Script> = script!("journal.lua");

/// Sorts after every position in hexadecimal.
const END: &str = "g";

/// First position, place in order of making, last position, segments.
type StoredPage = (String, u64, String, Vec<Vec<u8>>);

#[async_trait]
impl Journal for Redis {
    async fn append(&self, page: &PageKey, append: Append) -> Result<bool> {
        let step = self.on_page("append", page).with(append.safety == Safety::Fenced).with_payload(&append.segment);
        step.with(append.claim.map(|key| key.bytes()).as_ref().map(|key| &key[..])).send().await
    }

    async fn compact(&self, page: &PageKey, last: Bytes, segment: Payload) -> Result<()> {
        self.on_page("compact", page).with(hex::encode(last)).with_payload(&segment).send().await
    }

    async fn pages(&self, run: &RunKey, site: &str, range: Option<(Bytes, Bytes)>) -> Result<Vec<Page>> {
        let range = range.map_or((String::new(), END.into()), |(first, last)| (hex::encode(first), hex::encode(last)));
        let step = self.holder.step(&JOURNAL, "pages").with_run(run).with(hex::encode(site)).with(range);
        let mut pages: Vec<StoredPage> = step.send().await?;
        pages.sort();
        pages.into_iter().map(read_page).collect()
    }

    async fn spend(&self, run: &RunKey, site: &str, calls: i64, most: Option<u64>) -> Result<bool> {
        self.holder.step(&JOURNAL, "spend").with_run(run).with((site, calls)).with_optional(most).send().await
    }
}

impl Redis {
    fn on_page(&self, step: &str, page: &PageKey) -> Step<'_> {
        let step = self.holder.step(&JOURNAL, step).with_attempt(&page.attempt);
        step.with((hex::encode(&page.site), page.attempt.name(), hex::encode(&page.first), hex::encode(&page.last)))
    }
}

fn read_page((first, _, last, segments): StoredPage) -> Result<Page> {
    let position = |digits| hex::decode(digits).map(Bytes::from).map_err(|_| corrupt("a position"));
    let segments = segments.into_iter().map(payload).collect::<Result<_>>()?;
    Ok(Page { first: position(first)?, last: position(last)?, segments })
}
