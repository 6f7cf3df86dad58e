//! A node's slots in one worker, which bound its calls in flight.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rowcrew_nodes::{CallProfile, Effect};
use tokio::sync::{Semaphore, SemaphorePermit};

/// Beside a longer call a sync costs too little to be worth the rows that a crash would leave unknown.
const QUICK: Duration = Duration::from_millis(200);

pub(crate) struct Slots {
    /// One for each call that is being made, its waits between tries included.
    slots: Semaphore,
    /// For writes: a few more than the slots, so that an intent can be synced while all of those are still busy.
    places: Option<Semaphore>,
    most_begun: usize,
    is_quick: AtomicBool,
}

/// A call's claim to the next free slot, and then that slot.
pub(crate) struct Slot<'a> {
    of: &'a Slots,
    held: Option<(SemaphorePermit<'a>, Instant)>,
    place: Option<SemaphorePermit<'a>>,
}

impl Slots {
    pub fn new(profile: &CallProfile) -> Self {
        let slots = profile.concurrency as usize;
        let ahead = if profile.effect == Effect::Read { 0 } else { slots / 4 };
        Self {
            slots: Semaphore::new(slots),
            places: (ahead > 0).then(|| Semaphore::new(slots + ahead)),
            most_begun: slots + ahead,
            is_quick: false.into(),
        }
    }

    pub fn most_begun(&self) -> usize {
        self.most_begun
    }

    /// It waits for the slot too, unless the call is one of a few quick writes and `may_go_ahead`.
    pub async fn claim(&self, may_go_ahead: impl FnOnce() -> bool) -> Slot<'_> {
        let mut slot = Slot { of: self, held: None, place: None };
        if let Some(places) = &self.places {
            slot.place = places.acquire().await.ok();
        }
        if !(slot.place.is_some() && self.is_quick.load(Ordering::Relaxed) && may_go_ahead()) {
            slot.take().await;
        }
        slot
    }
}

impl Slot<'_> {
    pub fn is_held(&self) -> bool {
        self.held.is_some()
    }

    pub async fn take(&mut self) {
        self.held = self.of.slots.acquire().await.ok().map(|permit| (permit, Instant::now()));
    }

    /// Gives how long it was held.
    pub fn free(self) -> Duration {
        let Some((_, since)) = &self.held else { return Duration::ZERO };
        let took = since.elapsed();
        self.of.is_quick.store(took < QUICK, Ordering::Relaxed);
        took
    }
}
