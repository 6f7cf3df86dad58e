//! A slice's records, loaded.

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Limits, Result};

use super::parquet::{Batch, ParquetFile};
use super::slice::{Content, FileSlice, Grammar};
use super::xlsx::SheetRows;

pub enum Body {
    Text(Bytes),
    Sheet(SheetRows),
    Batch(Box<Batch>),
}

impl Body {
    /// With `only_types`, rows whose types the file states are left out.
    pub fn load(slice: &FileSlice, folder: &dyn Folder, limits: &Limits, only_types: bool) -> Result<Self> {
        match (&slice.content, &slice.grammar) {
            (Content::InFile(span), _) => span.read(folder, &slice.path).map(Self::Text),
            (Content::InRowGroup(part), _) => {
                let file = ParquetFile::open(folder, &slice.path, limits)?;
                let mut batches = file.batches(part)?;
                if only_types && !file.has_open_types() { file.empty() } else { batches(part) }
                    .map(Box::new)
                    .map(Self::Batch)
            }
            (Content::Carried(bytes), Grammar::Columns(_)) => Batch::decode(bytes).map(Box::new).map(Self::Batch),
            (Content::Carried(bytes), Grammar::Sheet(_)) => SheetRows::decode(bytes).map(Self::Sheet),
            (Content::Carried(bytes), _) => Ok(Self::Text(bytes.clone())),
        }
    }
}
