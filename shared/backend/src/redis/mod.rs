//! The state store on one Redis primary. Each operation is one Lua script, which acts once however often it is sent.
//! The `.lua` files describe the keys that they keep.

mod durability;
mod journal;
mod leases;
mod link;
mod runs;
mod shared_reads;
mod shelves;
mod step;
#[cfg(test)]
mod tests;
mod throttle;

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::ports::State;
use tokio::sync::oneshot;

use self::link::Link;
pub use self::shelves::RedisShelves;
use self::step::{Holder, Step, script};

static HOLDERS: LazyLock<Script> = script!("holders.lua");

/// Well within the silence that `common.lua` takes for an outage.
const BEAT_EVERY: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy)]
pub(crate) struct Options {
    /// Lets runs write although Redis could forget that they did.
    pub allow_volatile: bool,
    /// How long an operation waits for a Redis that has gone away.
    pub outage: Duration,
}

/// A new holder. What it holds passes on when it is dropped, or when a term passes with no renewal.
pub(crate) async fn connect(url: &str, cluster: &str, options: Options) -> Result<Arc<dyn State>> {
    let holder = Arc::new(Holder::new(Link::open(url, options.outage).await?, cluster));
    holder.step(&HOLDERS, "beat").send::<()>().await?;
    durability::warn(&holder.link).await?;
    let (alive, dropped) = oneshot::channel();
    tokio::spawn(beat_until(dropped, holder.clone()));
    Ok(Arc::new(Redis { holder, allow_volatile: options.allow_volatile, _alive: alive }))
}

struct Redis {
    holder: Arc<Holder>,
    allow_volatile: bool,
    _alive: oneshot::Sender<()>,
}

/// Keeps the holder's claims, and shows the store that it can be reached.
async fn beat_until(dropped: oneshot::Receiver<()>, holder: Arc<Holder>) {
    let beat = async {
        loop {
            tokio::time::sleep(BEAT_EVERY).await;
            // Whatever fails here fails the holder's other steps too, which report it.
            let _ = holder.step(&HOLDERS, "beat").send::<()>().await;
        }
    };
    tokio::select! {
        _ = dropped => {}
        _ = beat => {}
    }
    // If this does not get through, the terms run out.
    let _ = tokio::time::timeout(BEAT_EVERY * 4, holder.step(&HOLDERS, "leave").send::<()>()).await;
}
