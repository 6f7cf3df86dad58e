//! The rows of a run that keeps them: some of one port's, with their names, types and trails.

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use serde::{Deserialize, Serialize};

use crate::{Chunk, Schema};

/// In a Loop's body, iterations may give them in several schemas.
#[derive(Serialize, Deserialize)]
pub struct KeptRows(Vec<(Schema, Bytes)>);

impl Format for KeptRows {
    const NAME: &'static str = "kept rows";
    const VERSION: u32 = 1;
}

impl KeptRows {
    pub fn new(chunks: &[Chunk]) -> Result<Self> {
        chunks.iter().map(|rows| Ok((rows.schema.clone(), rows.encode()?))).collect::<Result<_>>().map(Self)
    }

    pub fn chunks(self) -> Result<Vec<Chunk>> {
        self.0.into_iter().map(|(schema, bytes)| Chunk::decode(bytes, &schema)).collect()
    }
}
