//! The cache that outlives runs. It knows nothing of what its values mean.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;

use crate::Result;
use crate::ids::Project;

/// An entry that has expired is absent to every method. A store that refuses or is silent is `cache_unavailable`.
#[async_trait]
pub trait Shelves: Send + Sync {
    /// One answer for each key, in one round trip.
    async fn get(&self, shelf: &Shelf, keys: Vec<String>) -> Result<Vec<Option<Bytes>>>;

    /// Stores the items in order, in one atomic step. With no `ttl` they stay until they are cleared.
    /// For each item it gives `None` if it was stored, and otherwise the value that was in its way.
    async fn put(&self, shelf: &Shelf, items: Vec<Stock>, ttl: Option<Duration>) -> Result<Vec<Option<Bytes>>>;

    /// Those that have entries, in order of name, each with their number.
    async fn namespaces(&self, project: &Project) -> Result<Vec<(String, u64)>>;

    /// About `most` entries, in no order, from where an earlier listing's `next` left off.
    async fn list(&self, shelf: &Shelf, from: Option<String>, most: usize) -> Result<Listing>;

    async fn find(&self, shelf: &Shelf, key: &str) -> Result<Option<Shelved>>;

    /// Removes one key, or else all of them, and gives the number removed.
    async fn clear(&self, shelf: &Shelf, key: Option<&str>) -> Result<u64>;

    /// Frees the room of every project's expired entries, where the store does not do so by itself.
    async fn sweep(&self) -> Result<()>;
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Shelf {
    pub project: Project,
    pub namespace: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Stock {
    pub key: String,
    pub value: Bytes,
    pub replaces: Replaces,
}

/// What a new value may take the place of. An absent key is always filled.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Replaces {
    Nothing,
    Only(Bytes),
    Anything,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Listing {
    pub entries: Vec<Shelved>,
    /// Absent at the end.
    pub next: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Shelved {
    pub key: String,
    pub value: Bytes,
    pub expires_in: Option<Duration>,
}
