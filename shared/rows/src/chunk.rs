//! A run of rows: Arrow columns and each row's position.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, UInt32Array};
use arrow::buffer::Buffer;
use arrow::datatypes::Field;
use arrow::error::ArrowError;
use arrow::ipc::MetadataVersion;
use arrow::ipc::reader::StreamDecoder;
use arrow::ipc::writer::{IpcWriteOptions, StreamWriter};
use bytes::Bytes;
use rowcrew_contract::format::refuse_newer;
use rowcrew_contract::{Code, Error, Result};

use crate::{Positions, Schema};

const VERSION_KEY: &str = "rowcrew.chunk";
const VERSION: u32 = 1;

/// `columns` match `schema`, and are as long as `positions`.
#[derive(Debug, Clone)]
pub struct Chunk {
    pub schema: Schema,
    pub columns: Vec<ArrayRef>,
    pub positions: Positions,
}

/// A failure that belongs to one row of a chunk.
#[derive(Debug, Clone, PartialEq)]
pub struct RowFailure {
    pub row: usize,
    pub error: Error,
}

impl RowFailure {
    /// Leaves the failures by ascending row, and of a row's failures the one that was found first.
    pub fn keep_first_of_each_row(failures: &mut Vec<Self>) {
        failures.sort_by_key(|failure| failure.row);
        failures.dedup_by_key(|failure| failure.row);
    }
}

impl Chunk {
    pub fn empty(schema: Schema) -> Self {
        let columns = schema.columns.iter().map(|column| column.ty.nulls(0)).collect();
        Self { schema, columns, positions: Positions::of_source(0, 0) }
    }

    /// Columns of `rows` rows that are the first of their source.
    pub fn numbered(schema: Schema, columns: Vec<ArrayRef>, rows: usize) -> Self {
        Self { schema, columns, positions: Positions::of_source(0, rows) }
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }

    pub fn slice(&self, skip: usize, rows: usize) -> Self {
        Self {
            schema: self.schema.clone(),
            columns: self.columns.iter().map(|column| column.slice(skip, rows)).collect(),
            positions: self.positions.slice(skip, rows),
        }
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        Ok(Self {
            schema: self.schema.clone(),
            columns: self.take_columns(rows)?,
            positions: self.positions.take(rows)?,
        })
    }

    pub fn take_columns(&self, rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        arrow::compute::take_arrays(&self.columns, rows, None).map_err(arrow_error)
    }

    /// The rows of `chunks`, which all have `schema`, one chunk after another.
    pub fn concat(schema: &Schema, mut chunks: Vec<Self>) -> Result<Self> {
        if chunks.len() <= 1 {
            return Ok(chunks.pop().unwrap_or_else(|| Self::empty(schema.clone())));
        }
        let joined = |of: &dyn Fn(&Self) -> &dyn Array| {
            arrow::compute::concat(&chunks.iter().map(of).collect::<Vec<_>>()).map_err(arrow_error)
        };
        let columns = (0..schema.columns.len()).map(|index| joined(&|chunk| &chunk.columns[index]));
        Ok(Self {
            schema: schema.clone(),
            columns: columns.collect::<Result<_>>()?,
            positions: Positions::concat(&chunks.iter().map(|chunk| &chunk.positions).collect::<Vec<_>>())?,
        })
    }

    /// An Arrow IPC stream whose first columns are the positions and any links. Names and exact types come from the plan.
    pub fn encode(&self) -> Result<Bytes> {
        let positions: ArrayRef = self.positions.paths.clone();
        let links = self.positions.links.clone().map(|links| links as ArrayRef);
        let columns: Vec<ArrayRef> =
            std::iter::once(positions).chain(links).chain(self.columns.iter().cloned()).collect();
        let fields: Vec<Field> =
            columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
        let version = std::collections::HashMap::from([(VERSION_KEY.to_owned(), VERSION.to_string())]);
        let schema = Arc::new(arrow::datatypes::Schema::new_with_metadata(fields, version));
        let write = || {
            // The widest value's alignment. The default's padding would be a third of a cached row.
            let options = IpcWriteOptions::try_new(size_of::<i128>(), false, MetadataVersion::V5)?;
            let mut writer = StreamWriter::try_new_with_options(Vec::new(), &schema, options)?;
            writer.write(&RecordBatch::try_new(schema.clone(), columns)?)?;
            writer.into_inner()
        };
        write().map(Bytes::from).map_err(arrow_error)
    }

    pub fn decode(bytes: Bytes, schema: &Schema) -> Result<Self> {
        let corrupt =
            |cause: &dyn std::fmt::Display| Error::new(Code::CorruptState, format!("cannot decode a chunk: {cause}"));
        let batch = StreamDecoder::new().decode(&mut Buffer::from(bytes)).map_err(|error| corrupt(&error))?;
        let batch = batch.ok_or_else(|| corrupt(&"it is cut short"))?;
        let version = batch.schema_ref().metadata().get(VERSION_KEY).and_then(|version| version.parse().ok());
        refuse_newer("chunk", version.ok_or_else(|| corrupt(&"it has no version"))?, VERSION)?;
        let (positions, columns) = batch.columns().split_first().ok_or_else(|| corrupt(&"it has no positions"))?;
        let positions = positions.as_binary_opt().ok_or_else(|| corrupt(&"it has no positions"))?;
        // No type of ours is binary.
        let links = columns.first().and_then(|links| links.as_binary_opt()).cloned().map(Arc::new);
        let columns = &columns[usize::from(links.is_some())..];
        let planned = schema.columns.iter().map(|column| column.ty.arrow());
        if !planned.eq(columns.iter().map(|column| column.data_type().clone())) {
            return Err(corrupt(&"its columns are not the planned ones"));
        }
        Ok(Self {
            schema: schema.clone(),
            columns: columns.to_vec(),
            positions: Positions { paths: positions.clone().into(), links },
        })
    }
}

/// For Arrow's kernels, which fail only on what our own code gave them, or on more text than a column can hold.
pub fn arrow_error(error: ArrowError) -> Error {
    match error {
        ArrowError::OffsetOverflowError(_) => Error::new(Code::LimitExceeded, "a chunk's column holds more than 2 GiB")
            .mend("run with a lower `--chunk-rows`"),
        other => Error::internal(other),
    }
}

#[cfg(test)]
mod tests {
    use arrow::array::{Int64Array, StringArray};

    use super::*;
    use crate::{Column, Type};

    #[test]
    fn a_slice_comes_back_from_its_bytes_only_under_its_own_schema() {
        let schema =
            Schema::new([Column::new("n", Type::Integer), Column::new("t", Type::Text), Column::new("z", Type::Null)]);
        let texts = StringArray::from(vec![Some("a"), None, Some("c")]);
        let columns: Vec<ArrayRef> =
            vec![Arc::new(Int64Array::from(vec![1, 2, 3])), Arc::new(texts), Type::Null.nulls(3)];
        let slice = Chunk::numbered(schema.clone(), columns, 3).slice(1, 2);
        let bytes = slice.encode().unwrap();
        let back = Chunk::decode(bytes.clone(), &schema).unwrap();
        assert_eq!((back.columns, back.positions), (slice.columns, slice.positions));
        assert_eq!(Chunk::decode(bytes, &Schema::default()).unwrap_err().code, Code::CorruptState);
    }
}
