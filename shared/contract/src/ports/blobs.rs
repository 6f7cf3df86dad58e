use async_trait::async_trait;
use bytes::Bytes;

use crate::Result;
use crate::ids::RunKey;
use crate::task::Payload;

/// Chunks, staged output and journal pages. Names are chosen by attempt, so no blob is ever changed.
#[async_trait]
pub trait Blobs: Send + Sync {
    /// The blob is whole and durable when this returns.
    async fn put(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()>;

    /// A missing blob is `corrupt_state`.
    async fn get(&self, run: &RunKey, name: &str) -> Result<Bytes>;

    async fn remove_run(&self, run: &RunKey) -> Result<()>;
}

impl dyn Blobs {
    /// Bytes that cost less to carry in a message than to store.
    const INLINE_BYTES: usize = 8 << 10;

    /// Keeps `bytes` inline if they are few, and otherwise under `name`.
    pub async fn stow(&self, run: &RunKey, name: String, bytes: Bytes) -> Result<Payload> {
        if bytes.len() <= Self::INLINE_BYTES {
            return Ok(Payload::Inline(bytes));
        }
        self.put(run, &name, bytes).await?;
        Ok(Payload::Blob(name))
    }

    pub async fn fetch(&self, run: &RunKey, payload: &Payload) -> Result<Bytes> {
        match payload {
            Payload::Inline(bytes) => Ok(bytes.clone()),
            Payload::Blob(name) => self.get(run, name).await,
        }
    }
}
