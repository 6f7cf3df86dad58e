//! Leaves out the rows that a Load has appended before the run was resumed.
//!
//! Before it commits, a landing notes the digests of all rows that the table will then have had from it, under a token
//! of its own. The token becomes the marker's content, so only the notes of the last landing that committed are read.

use std::collections::HashMap;
use std::fmt::Write;

use arrow::array::UInt32Array;
use rowcrew_contract::Result;
use rowcrew_contract::ids::Digest;
use rowcrew_rows::Chunk;
use rowcrew_rows::text::TextWriter;

use super::Staging;

const NOTE_BYTES: usize = 64 << 10;

/// Its chunks are to be read once.
pub struct News<'a> {
    staging: &'a mut dyn Staging,
    token: String,
    /// How many rows of each digest have landed, and have not been met again.
    landed: HashMap<u128, u64>,
    /// Digests that are yet to be noted.
    unnoted: String,
    notes: usize,
}

impl<'a> News<'a> {
    /// `None` if the marker's content is no token, as after a landing of all rows.
    pub fn since(marker: Option<&str>, staging: &'a mut dyn Staging) -> Result<Option<Self>> {
        let earlier = marker.map(|token| staging.notes(&heading(token))).transpose()?;
        if earlier.as_ref().is_some_and(Vec::is_empty) {
            return Ok(None);
        }
        let token = uuid::Uuid::new_v4().simple().to_string();
        let mut news = Self { staging, token, landed: HashMap::new(), unnoted: String::new(), notes: 0 };
        let digests = earlier.iter().flatten().flat_map(|note| note.split(' ').skip(1));
        for digest in digests.filter_map(|digest| u128::from_str_radix(digest, 16).ok()) {
            *news.landed.entry(digest).or_default() += 1;
            news.add(Digest(digest))?;
        }
        Ok(Some(news))
    }

    /// Gives the marker's content.
    pub fn finish(mut self) -> Result<String> {
        self.flush().map(|()| self.token)
    }

    fn add(&mut self, digest: Digest) -> Result<()> {
        write!(self.unnoted, " {digest}").ok();
        if self.unnoted.len() < NOTE_BYTES { Ok(()) } else { self.flush() }
    }

    /// Its number tells a note from another of the same rows.
    fn flush(&mut self) -> Result<()> {
        self.notes += 1;
        self.staging.note(&format!("{}{}{}", heading(&self.token), self.notes, std::mem::take(&mut self.unnoted)))
    }
}

impl Staging for News<'_> {
    fn count(&self) -> usize {
        self.staging.count()
    }

    fn get(&mut self, index: usize) -> Result<Chunk> {
        let (chunk, mut new) = (self.staging.get(index)?, Vec::new());
        for (row, digest) in (0..).zip(digests(&chunk)) {
            match self.landed.get_mut(&digest.0) {
                Some(count @ 1..) => *count -= 1,
                _ => {
                    self.add(digest)?;
                    new.push(row);
                }
            }
        }
        if new.len() == chunk.len() { Ok(chunk) } else { chunk.take(&UInt32Array::from(new)) }
    }

    fn confirm(&mut self) -> Result<()> {
        self.staging.confirm()
    }

    fn note(&mut self, note: &str) -> Result<()> {
        self.staging.note(note)
    }

    fn notes(&mut self, start: &str) -> Result<Vec<String>> {
        self.staging.notes(start)
    }
}

fn heading(token: &str) -> String {
    format!("landed {token} ")
}

/// Neither nulls nor the columns' order count, as a Loop's later iterations may bring further columns.
fn digests(chunk: &Chunk) -> Vec<Digest> {
    let columns = chunk.schema.columns.iter().zip(&chunk.columns);
    let mut writers: Vec<_> =
        columns.map(|(column, values)| (&column.name, TextWriter::new(column.ty, values))).collect();
    writers.sort_by_key(|(name, _)| *name);
    let digest = |row| {
        let values = writers.iter().filter_map(|(name, writer)| Some([(*name).clone(), writer.get(row)?]));
        Digest::of_all(values.flatten())
    };
    (0..chunk.len()).map(digest).collect()
}
