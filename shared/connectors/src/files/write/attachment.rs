//! A file that is made to be sent, and not kept.

use std::io::{self, Read, Seek};

use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Schema};

use super::sorter::Sorter;
use super::{Frame, Style};

const HELD_BYTES: usize = 4 << 20;

/// Its rows wait in the temporary folder, as the file may be far smaller than they are.
pub struct Attachment {
    pub name: String,
    style: Style,
    schema: Schema,
    pieces: Sorter,
}

impl Attachment {
    pub fn new(name: String, style: Style, schema: Schema) -> Self {
        Self { name, style, schema, pieces: Sorter::new(HELD_BYTES) }
    }

    pub fn add(&mut self, rows: &Chunk) -> Result<()> {
        let frame = Frame::new(&self.style, &self.schema, &self.name)?;
        if let Some(unfit) = frame.unfit_rows(rows).into_iter().next() {
            return Err(unfit.error);
        }
        let pieces = frame.pieces(rows, std::iter::once((0..rows.len() as u32).collect()))?;
        pieces.iter().try_for_each(|piece| self.pieces.add(String::new(), piece))
    }

    pub fn media_type(&self) -> Result<&'static str> {
        Ok(Frame::new(&self.style, &self.schema, &self.name)?.media_type())
    }

    /// `None` if it is larger than `most_bytes`.
    pub fn finish(&self, most_bytes: u64) -> Result<Option<Vec<u8>>> {
        let mut file = tempfile::spooled_tempfile(HELD_BYTES);
        let frame = Frame::new(&self.style, &self.schema, &self.name)?;
        frame.write(&self.name, &mut file, |sink| self.pieces.replay("", sink))?;
        let mut read = || -> io::Result<_> {
            let (mut bytes, length) = (Vec::new(), file.stream_position()?);
            file.rewind()?;
            (length <= most_bytes).then(|| file.read_to_end(&mut bytes).map(|_| bytes)).transpose()
        };
        read().map_err(|error| Error::io(format_args!("attach {}", self.name), &error))
    }
}
