//! Parquet. Its footer tells the types and where the rows are, so a file is cut without reading any of them.

mod convert;
mod file;
mod write;

use arrow::array::ArrayRef;
use bytes::Bytes;
pub use file::{ParquetFile, Part};
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Cell, Chunk, Schema, Type};
use serde::{Deserialize, Serialize};
pub use write::ParquetWriter;

use super::records::{Sink, keep_first};
use super::slice::FileSlice;

/// A key of the footer. Its value lists, in JSON, the decimal columns that are written without trailing zeros.
const TRIMMED_DECIMALS: &str = "rowcrew.trimmed_decimals";

/// Some rows of a file, in the types that hold its values.
pub struct Batch {
    chunk: Chunk,
    /// For each column, whether its timestamps are on a clock that the file does not name.
    are_local: Vec<bool>,
}

#[derive(Serialize, Deserialize)]
struct StoredBatch {
    schema: Schema,
    are_local: Vec<bool>,
    chunk: Bytes,
}

impl Format for StoredBatch {
    const NAME: &'static str = "Parquet batch";
    const VERSION: u32 = 1;
}

impl Batch {
    pub fn encode(&self) -> Result<Bytes> {
        let (schema, are_local) = (self.chunk.schema.clone(), self.are_local.clone());
        Ok(StoredBatch { schema, are_local, chunk: self.chunk.encode()? }.encode())
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let StoredBatch { schema, are_local, chunk } = StoredBatch::decode(bytes)?;
        Ok(Self { chunk: Chunk::decode(chunk, &schema)?, are_local })
    }

    /// Its arrays as the columns of `wanted`, unless one would have to be converted.
    pub fn as_columns(&self, names: &[String], wanted: &Schema) -> Option<Vec<ArrayRef>> {
        let is_same = names.iter().map(String::as_str).eq(wanted.names());
        let mut types = self.chunk.schema.columns.iter().zip(wanted.columns.iter());
        (is_same && types.all(|(own, wanted)| own.ty == wanted.ty)).then(|| self.chunk.columns.clone())
    }

    pub fn walk(&self, slice: &FileSlice, null_values: &[String], sink: &mut impl Sink) -> Result<()> {
        let mut columns = Vec::new();
        for (at, name) in slice.grammar.names().iter().enumerate() {
            let (column, ty) = (sink.column(name)?, self.chunk.schema.columns[at].ty);
            sink.state(column, ty);
            columns.push((column, ty, &self.chunk.columns[at], TextWriter::new(ty, &self.chunk.columns[at])));
        }
        let mut written = String::new();
        for row in 0..self.chunk.len() {
            let mut failure = None;
            for ((column, ty, array, writer), is_local) in columns.iter().zip(&self.are_local) {
                written.clear();
                writer.write(row, &mut written);
                let cell = match ty {
                    _ if writer.is_null(row) || null_values.contains(&written) => Cell::Null,
                    Type::Json => convert::json_cell(array, row),
                    Type::Timestamp if *is_local => Cell::Typed(*ty, written.trim_end_matches('Z')),
                    _ => Cell::Typed(*ty, &written),
                };
                keep_first(&mut failure, sink.cell(*column, cell));
            }
            sink.end_row(failure.map(|error| slice.at_row(slice.line + row as u64, error)));
        }
        Ok(())
    }
}
