//! One attempt's page of the journal. Entries are stored in groups: at once for writes, behind for reads.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use parking_lot::Mutex;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::{CallState, Entry, Folded, Segment, Stamp};
use rowcrew_contract::ports::{Append, PageKey, Safety};
use rowcrew_contract::task::Payload;
use rowcrew_nodes::Effect;
use tokio::sync::{Notify, OwnedSemaphorePermit, oneshot};
use tokio_util::sync::CancellationToken;

use super::Route;
use crate::blocking;
use crate::task::Running;

const READS_BEHIND: Duration = Duration::from_millis(250);
/// A larger segment goes to a blob, which is slower to sync than the state store.
const INLINE_BYTES: usize = 256 << 10;

/// What an entry is about.
#[derive(Debug, Clone)]
pub(super) struct Subject {
    pub first: Bytes,
    pub last: Option<Bytes>,
    pub request: Digest,
    pub asker: Option<Bytes>,
}

pub(super) struct Page {
    running: Arc<Running>,
    key: PageKey,
    /// The node whose budget its calls count against.
    budget: String,
    claim: Option<Digest>,
    /// Its entries overrule those with a lower one.
    rank: u32,
    pub is_for_writes: bool,
    pending: Mutex<Pending>,
    due: Notify,
    stored: tokio::sync::Mutex<Stored>,
}

#[derive(Default)]
struct Pending {
    entries: Vec<Entry>,
    /// Each is told whether its intent was stored.
    intents: Vec<oneshot::Sender<bool>>,
    unrecorded: Vec<OwnedSemaphorePermit>,
    calls: i64,
    stamps: u32,
}

#[derive(Default)]
struct Stored {
    /// Without intents whose call has ended, these are what the page is compacted to.
    entries: Vec<Entry>,
    segments: usize,
    inline_bytes: usize,
}

impl Page {
    pub fn new(running: Arc<Running>, budget: &str, Route { node, first, last, claim }: Route, effect: Effect) -> Self {
        let (attempt, site) = (running.task.attempt.clone(), running.job.program.nodes[node].name.clone());
        let (pending, due, stored) = Default::default();
        let (rank, key, is_for_writes) =
            (attempt.number, PageKey { attempt, site, first, last }, effect != Effect::Read);
        Self { running, key, budget: budget.to_owned(), claim, rank, is_for_writes, pending, due, stored }
    }

    pub fn is_keyed(&self) -> bool {
        self.claim.is_some()
    }

    /// What earlier attempts recorded for the page's rows. They were fenced by this attempt's claim on its task
    /// or its key, so no intent can be added after this look.
    pub async fn earlier_entries(&mut self) -> Result<Folded> {
        let PageKey { attempt, site, first, last } = &self.key;
        let (ports, mut folded) = (&self.running.worker.ports, Folded::default());
        if (attempt.generation, attempt.number) == (1, 1) && !self.is_keyed() {
            return Ok(folded);
        }
        let pages = ports.state.pages(&attempt.run, site, Some((first.clone(), last.clone()))).await?;
        for segment in pages.into_iter().flat_map(|page| page.segments) {
            let bytes = ports.blobs.fetch(&attempt.run, &segment).await?;
            let Segment(entries) = blocking(move || Segment::decode(&bytes)).await?;
            entries
                .into_iter()
                .filter(|entry| entry.last() >= first && entry.first <= last)
                .for_each(|entry| folded.add(entry));
        }
        // Any task may have had the key before, so its attempt's number says nothing.
        if self.is_keyed() {
            let stamps = folded.entries().map(|entry| entry.stamp).filter(|stamp| stamp.0 == attempt.generation);
            self.rank = 1 + stamps.map(|stamp| stamp.1).max().unwrap_or(0);
        }
        Ok(folded)
    }

    /// True once the intent is durable. False if this attempt has lost its lease, or the store has failed.
    pub async fn intend(&self, subject: &Subject) -> bool {
        let (told, answer) = oneshot::channel();
        self.add(subject, CallState::Intended, |pending| pending.intents.push(told));
        answer.await.unwrap_or(false)
    }

    /// `unrecorded` is given back once the entry is stored.
    pub fn record(&self, subject: &Subject, state: CallState, unrecorded: Option<OwnedSemaphorePermit>) {
        self.add(subject, state, |pending| pending.unrecorded.extend(unrecorded));
    }

    /// Adds to the calls that count against the node's budget.
    pub fn count_calls(&self, calls: i64) {
        self.pending.lock().calls += calls;
    }

    /// Stores entries as they come.
    pub async fn write_until(self: Arc<Self>, over: CancellationToken) {
        loop {
            let due = match self.is_for_writes {
                true => over.run_until_cancelled(self.due.notified()).await,
                false => over.run_until_cancelled(tokio::time::sleep(READS_BEHIND)).await,
            };
            if due.is_none() {
                return;
            }
            // Calls in flight go on after an error, so their outcomes get further chances.
            if let Err(error) = self.store_pending().await {
                self.running.halt(None, error.in_node(&self.key.site));
            }
        }
    }

    /// Moves the page's entries out of the state store. A key's page is small, and may be opened again.
    pub async fn compact(&self) -> Result<()> {
        let Stored { entries, segments, inline_bytes } = std::mem::take(&mut *self.stored.lock().await);
        let Some(last) = entries.iter().map(Entry::last).max().cloned().filter(|_| !self.is_keyed()) else {
            return Ok(());
        };
        if last == self.key.last && (inline_bytes == 0 || (segments == 1 && inline_bytes < 8 << 10)) {
            return Ok(());
        }
        let is_for_writes = self.is_for_writes;
        let compact = move || {
            // A read has no intent, so there is next to nothing to fold.
            if !is_for_writes {
                return Ok(Segment(entries).encode());
            }
            let mut folded = Folded::default();
            entries.into_iter().for_each(|entry| folded.add(entry));
            Ok(Segment(folded.into_entries().collect()).encode())
        };
        let (ports, attempt) = (&self.running.worker.ports, &self.key.attempt);
        let segment = ports.blobs.stow(&attempt.run, self.blob_name(0), blocking(compact).await?).await?;
        ports.state.compact(&self.key, last, segment).await
    }

    fn blob_name(&self, segment: usize) -> String {
        let PageKey { attempt, site, first, .. } = &self.key;
        format!("{}-journal-{}-{}-{segment}", attempt.name(), Digest::of_all([site.as_bytes(), first]), self.rank)
    }

    fn add(&self, subject: &Subject, state: CallState, with: impl FnOnce(&mut Pending)) {
        let Subject { first, last, request, asker } = subject.clone();
        let mut pending = self.pending.lock();
        pending.stamps += 1;
        let stamp = Stamp(self.key.attempt.generation, self.rank, pending.stamps);
        pending.entries.push(Entry { first, last, request, asker, stamp, state });
        with(&mut pending);
        if self.is_for_writes {
            self.due.notify_one();
        }
    }

    pub async fn store_pending(&self) -> Result<()> {
        let mut stored = self.stored.lock().await;
        let Pending { entries, intents, unrecorded, calls, .. } = {
            let mut pending = self.pending.lock();
            let stamps = pending.stamps;
            std::mem::replace(&mut *pending, Pending { stamps, ..Pending::default() })
        };
        let (state, run) = (&self.running.worker.ports.state, &self.key.attempt.run);
        let counting = async { if calls == 0 { Ok(true) } else { state.spend(run, &self.budget, calls, None).await } };
        let mut segment = Segment(entries);
        let (appended, counted) = tokio::join!(self.store(&mut stored, &mut segment, !intents.is_empty()), counting);
        let may_send = matches!(appended, Ok(true));
        for intent in intents {
            let _ = intent.send(may_send);
        }
        drop(unrecorded);
        if appended.is_ok() {
            stored.entries.append(&mut segment.0);
        } else {
            // An intent may have been stored after all. As its write is not sent, it is cleared when the store is back.
            segment.0.iter_mut().filter(|entry| entry.state == CallState::Intended).for_each(|entry| {
                (entry.state, entry.stamp.2) = (CallState::Cleared, entry.stamp.2 + 1);
            });
            self.pending.lock().entries.append(&mut segment.0);
        }
        appended.and(counted).map(drop)
    }

    /// False if the intents were refused. The outcomes among them are stored all the same.
    async fn store(&self, stored: &mut Stored, segment: &mut Segment, has_intents: bool) -> Result<bool> {
        if has_intents {
            if self.append(stored, segment, Safety::Fenced).await? {
                return Ok(true);
            }
            segment.0.retain(|entry| entry.state != CallState::Intended);
        }
        if !segment.0.is_empty() {
            self.append(stored, segment, if self.is_for_writes { Safety::Durable } else { Safety::Behind }).await?;
        }
        Ok(false)
    }

    async fn append(&self, stored: &mut Stored, segment: &Segment, safety: Safety) -> Result<bool> {
        let (ports, attempt, bytes) = (&self.running.worker.ports, &self.key.attempt, segment.encode());
        stored.segments += 1;
        let segment = if bytes.len() <= INLINE_BYTES {
            stored.inline_bytes += bytes.len();
            Payload::Inline(bytes)
        } else {
            ports.blobs.stow(&attempt.run, self.blob_name(stored.segments), bytes).await?
        };
        ports.state.append(&self.key, Append { segment, safety, claim: self.claim }).await
    }
}
