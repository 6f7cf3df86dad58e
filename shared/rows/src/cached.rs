//! What the cache holds under a key. There may be millions, so its parts are stored without their names.

use bytes::Bytes;
use rowcrew_contract::format::Format;
use serde::{Deserialize, Serialize};

use crate::Schema;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cached {
    /// What `cache` nodes stored: a hash of the latest run that wrote, and never less than one version, oldest first.
    /// That run's own readers may need the older ones.
    Values(u64, Vec<Version>),
    /// A Node Call's result. `chunk` is an encoded [`crate::Chunk`].
    Rows { schema: Schema, chunk: Bytes },
}

impl Format for Cached {
    const NAME: &'static str = "cached";
    const VERSION: u32 = 1;
}

/// Values by column, with their author unless an earlier run wrote them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version(pub Option<Author>, pub Vec<(String, Value)>);

/// A node's name, and the position of its row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author(pub String, pub Bytes);

/// One value with its type, apart from any column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Null,
    Text(String),
    Json(String),
    Integer(i64),
    /// Units, scale, and whether it is written with all its places.
    Decimal(i128, u8, bool),
    Float(f64),
    Boolean(bool),
    Date(i32),
    Timestamp(i64),
}
