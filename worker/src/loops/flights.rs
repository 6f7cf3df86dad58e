//! A worker's side of Node Calls' caches for one run: the results that it has at hand, and the keys that one of its
//! iterations is filling for the others.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rowcrew_contract::ids::Digest;
use rowcrew_nodes::CallEnd;
use rowcrew_rows::Chunk;
use tokio::sync::watch;

pub(crate) struct Flights {
    most_bytes: usize,
    /// And the size of the results.
    keys: Mutex<(HashMap<Digest, Slot>, usize)>,
}

/// What a target returned. Each row's position tells which input row it came from.
pub(super) struct Kept {
    pub rows: Chunk,
    pub input_rows: usize,
    pub bytes: usize,
}

/// The calls of a flight that failed.
type Failed = Option<Arc<[CallEnd]>>;

enum Slot {
    Kept(Arc<Kept>),
    Flying(watch::Receiver<Failed>),
}

pub(super) enum Joined<'a> {
    Kept(Arc<Kept>),
    Follower(Following),
    Leader(Flight<'a>),
}

pub(super) struct Following(watch::Receiver<Failed>);

/// However it ends, its followers are released.
pub(super) struct Flight<'a> {
    flights: &'a Flights,
    key: Digest,
    failed: watch::Sender<Failed>,
}

impl Flights {
    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes, keys: Mutex::default() }
    }

    pub(super) fn join(&self, key: Digest) -> Joined<'_> {
        let slots = &mut self.keys.lock().0;
        match slots.get(&key) {
            Some(Slot::Kept(kept)) => Joined::Kept(kept.clone()),
            Some(Slot::Flying(failed)) => Joined::Follower(Following(failed.clone())),
            None => {
                let (failed, followed) = watch::channel(None);
                slots.insert(key, Slot::Flying(followed));
                Joined::Leader(Flight { flights: self, key, failed })
            }
        }
    }
}

impl Following {
    /// Without failed calls to share, the key is to be asked for again.
    pub async fn end(mut self) -> Failed {
        while self.0.changed().await.is_ok() {}
        self.0.borrow().clone()
    }
}

impl Flight<'_> {
    /// What is dropped for room is still in the state store.
    pub fn keep(self, kept: Kept) -> Arc<Kept> {
        let (kept, (slots, bytes)) = (Arc::new(kept), &mut *self.flights.keys.lock());
        if *bytes > self.flights.most_bytes {
            slots.retain(|_, slot| matches!(slot, Slot::Flying(_)));
            *bytes = 0;
        }
        *bytes += kept.bytes;
        slots.insert(self.key, Slot::Kept(kept.clone()));
        kept
    }

    pub fn fail(self, ends: &[CallEnd]) {
        self.failed.send_replace(Some(ends.into()));
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        let slots = &mut self.flights.keys.lock().0;
        if slots
            .get(&self.key)
            .is_some_and(|slot| matches!(slot, Slot::Flying(own) if own.same_channel(&self.failed.subscribe())))
        {
            slots.remove(&self.key);
        }
    }
}
