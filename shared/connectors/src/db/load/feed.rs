//! A Load's chunks as batches of values that fit their columns.

use arrow::array::AsArray;
use rowcrew_contract::error::{RowNumber, excerpt};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Type};
use xxhash_rust::xxh3::Xxh3Default;

use super::{Landing, Staging};
use crate::db::rows::{Rows, Value};
use crate::db::session::TableColumn;

const BATCH_BYTES: usize = 256 << 10;
/// Well below the most that a statement may bind.
const BATCH_VALUES: usize = 16_000;

pub struct Feed<'a> {
    landing: &'a Landing<'a>,
    columns: &'a [&'a TableColumn],
    staging: &'a mut dyn Staging,
    next_chunk: usize,
    /// What is left of the last one.
    rest: Chunk,
    rows_fed: u64,
    hashers: [Xxh3Default; 2],
}

impl<'a> Feed<'a> {
    pub fn new(landing: &'a Landing, columns: &'a [&'a TableColumn], staging: &'a mut dyn Staging) -> Self {
        let rest = Chunk::empty(landing.schema.clone());
        Self { landing, columns, staging, next_chunk: 0, rest, rows_fed: 0, hashers: Default::default() }
    }

    pub fn batch(&mut self) -> Result<Option<Rows>> {
        let (mut batch, most_rows) = (Rows::default(), BATCH_VALUES / (self.columns.len() + 1));
        while !self.columns.is_empty() && batch.bytes() < BATCH_BYTES && batch.len() < most_rows.max(1) {
            if !self.rest.is_empty() {
                self.fill(&mut batch, most_rows.max(1))?;
            } else if self.next_chunk < self.staging.count() {
                self.rest = self.staging.get(self.next_chunk)?;
                self.next_chunk += 1;
            } else {
                break;
            }
        }
        batch.hash_into(&mut self.hashers);
        Ok((!batch.is_empty()).then_some(batch))
    }

    /// Covers all that it has fed.
    pub fn content(&self) -> String {
        Digest::of_all(self.hashers.iter().map(|hasher| hasher.digest128().to_be_bytes())).to_string()
    }

    fn fill(&mut self, batch: &mut Rows, most_rows: usize) -> Result<()> {
        let chunk = self.rest.clone();
        let types = || chunk.schema.columns.iter().map(|column| column.ty);
        let writers: Vec<TextWriter> =
            types().zip(&chunk.columns).map(|(ty, values)| TextWriter::new(ty, values)).collect();
        let (mut row, mut text) = (0, String::new());
        while row < chunk.len() && batch.len() < most_rows && batch.bytes() < BATCH_BYTES {
            self.rows_fed += 1;
            for (place, ((ty, writer), column)) in types().zip(&writers).zip(self.columns).enumerate() {
                if writer.is_null(row) {
                    if self.landing.keys.contains(&place) {
                        let error = Error::new(Code::InvalidValue, format!("the key `{}` is null", column.name));
                        return Err(self.at_row(error.mend("filter out such rows, or give them a key")));
                    }
                    batch.push(Value::Null);
                    continue;
                }
                text.clear();
                match ty {
                    Type::Json => text.push_str(chunk.columns[place].as_string::<i32>().value(row)),
                    _ => writer.write(row, &mut text),
                }
                column.holds.fit(ty, &text, batch).map_err(|why| self.misfit(&text, column, why))?;
            }
            // An upsert tells the last row of a key by its number.
            if !self.landing.keys.is_empty() {
                batch.push_integer(self.rows_fed);
            }
            batch.end_row();
            row += 1;
        }
        self.rest = chunk.slice(row, chunk.len() - row);
        Ok(())
    }

    fn misfit(&self, text: &str, TableColumn { name, type_name, .. }: &TableColumn, why: &str) -> Error {
        let (value, table) = (excerpt(text), &self.landing.table);
        let cause = format!("the value {value} does not fit `{name}` ({type_name}) of the table `{table}`, as {why}");
        self.at_row(
            Error::new(Code::InvalidValue, cause).mend("change the value in a `transform`, or the column's type"),
        )
    }

    fn at_row(&self, mut error: Error) -> Error {
        error.row =
            Some(RowNumber { input: Some(self.rows_fed), source: self.landing.node.into(), in_source: self.rows_fed });
        error
    }
}
