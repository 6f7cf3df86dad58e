use std::ops::Range;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::format::Format;
use crate::graph::Stage;
use crate::ids::{Digest, RunKey};
use crate::task::Payload;
use crate::{Code, Error, Result};

/// Chunks, staged output and journal pages. Names are chosen by attempt, so no blob is ever changed.
#[async_trait]
pub trait Blobs: Send + Sync {
    /// The blob is whole and durable when this returns.
    async fn put(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()>;

    /// As `put`, but if there is a `boot`, the blob may be lost or garbled once that has changed.
    async fn put_scratch(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()>;

    /// For a store on this machine's own disk: what changes when the machine is started again.
    fn boot(&self) -> Option<Digest>;

    /// A missing blob is `corrupt_state`.
    async fn get(&self, run: &RunKey, name: &str) -> Result<Bytes>;

    /// Some bytes of each of many blobs, in the order asked.
    async fn get_ranges(&self, run: &RunKey, ranges: &[(String, Range<u64>)]) -> Result<Vec<Bytes>>;

    async fn remove_run(&self, run: &RunKey) -> Result<()>;

    /// The run's blobs, each with the time when it was put, in no order.
    async fn list(&self, run: &RunKey) -> Result<Vec<(String, DateTime<Utc>)>>;

    /// The runs of any project that may have blobs.
    async fn runs(&self) -> Result<Vec<RunKey>>;
}

impl dyn Blobs {
    /// Bytes that cost less to carry in a message than to store.
    const INLINE_BYTES: usize = 8 << 10;
    const MESSAGE_BYTES: usize = 1 << 20;

    /// Keeps `bytes` inline if they are few, and otherwise under `name` and their digest, by which `fetch` finds damage.
    pub async fn stow(&self, run: &RunKey, name: String, bytes: Bytes) -> Result<Payload> {
        if bytes.len() <= Self::INLINE_BYTES {
            return Ok(Payload::Inline(bytes));
        }
        let name = sealed(&name, &bytes);
        self.put(run, &name, bytes).await?;
        Ok(Payload::Blob(name))
    }

    /// As `stow`, for a result of that stage.
    pub async fn stow_result(&self, run: &RunKey, stage: &Stage, name: String, bytes: Bytes) -> Result<Payload> {
        if !stage.is_scratch || bytes.len() <= Self::INLINE_BYTES {
            return self.stow(run, name, bytes).await;
        }
        let name = sealed(&name, &bytes);
        self.put_scratch(run, &name, bytes).await?;
        Ok(Payload::Blob(name))
    }

    /// Encodes a message for the queue. One that is too large for a broker travels as the name of a blob.
    pub async fn pack(&self, run: &RunKey, message: &impl Format) -> Result<Bytes> {
        let bytes = message.encode();
        if bytes.len() <= Self::MESSAGE_BYTES {
            return Ok(bytes);
        }
        let blob = sealed("message", &bytes);
        self.put(run, &blob, bytes).await?;
        Ok(Pointer { run: run.clone(), blob }.encode())
    }

    pub async fn unpack<T: Format>(&self, message: &[u8]) -> Result<T> {
        match Pointer::decode(message) {
            Ok(Pointer { run, blob }) => T::decode(&self.get_intact(&run, &blob).await?),
            Err(_) => T::decode(message),
        }
    }

    pub async fn fetch(&self, run: &RunKey, payload: &Payload) -> Result<Bytes> {
        match payload {
            Payload::Inline(bytes) => Ok(bytes.clone()),
            Payload::Blob(name) => self.get_intact(run, name).await,
        }
    }

    /// No length in a blob is believed before this.
    async fn get_intact(&self, run: &RunKey, name: &str) -> Result<Bytes> {
        let bytes = self.get(run, name).await?;
        match name.rsplit_once(SEAL) {
            Some((start, _)) if sealed(start, &bytes) != name => Err(damaged(format!("`{name}` of run {}", run.id))),
            _ => Ok(bytes),
        }
    }
}

const SEAL: &str = ".xxh3-";

fn sealed(name: &str, bytes: &[u8]) -> String {
    format!("{name}{SEAL}{:016x}", Digest::of(bytes).0 as u64)
}

/// For something stored that is no longer as it was written.
pub fn damaged(what: impl std::fmt::Display) -> Error {
    Error::new(Code::CorruptState, format!("{what} is damaged: it is not as it was stored"))
        .mend("restore the state from a backup, or start a new run")
}

#[derive(Serialize, Deserialize)]
struct Pointer {
    run: RunKey,
    blob: String,
}

impl Format for Pointer {
    const NAME: &'static str = "message pointer";
    const VERSION: u32 = 1;
}
