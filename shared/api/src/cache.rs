//! What a project's cache holds.

use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CacheNamespace {
    /// A Node Call's is `call:<pipeline>/<target>`.
    pub namespace: String,
    pub entries: u64,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CacheEntry {
    /// The parts of a `CACHE_KEY` have U+0001 between them.
    pub key: String,
    /// A `cache` node's values as an object, or a Node Call's rows as a list of objects.
    #[schemars(with = "serde_json::Value")]
    pub value: Box<RawValue>,
    /// Each column's type.
    pub types: IndexMap<String, String>,
    /// Null for an entry that lasts until it is cleared.
    #[schemars(with = "Option<String>", extend("format" = "date-time"))]
    pub expires_at: Option<DateTime<Utc>>,
    /// Why `value` is null, if it cannot be read.
    pub unreadable: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CachePage {
    pub entries: Vec<CacheEntry>,
    /// What to pass as `from` for the next page. Null on the last.
    pub next: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CacheCleared {
    /// How many entries were removed.
    pub cleared: u64,
}
