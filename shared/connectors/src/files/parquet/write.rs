//! Rows as a Parquet file.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{DataType, Field, TimeUnit, TimestampMicrosecondType};
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};
use parquet::basic::{Compression, LogicalType, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::schema::types::{SchemaDescriptor, Type as Node};
use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Column, Schema, Type, arrow_error};

use super::TRIMMED_DECIMALS;

const UTC: &str = "UTC";
const BATCH_ROWS: usize = 1024;
const GROUP_ROWS: usize = 1 << 16;
const GROUP_BYTES: usize = 16 << 20;

pub struct ParquetWriter<W: Write + Send> {
    writer: ArrowWriter<W>,
    /// Pages end where batches do, so batches of one size give the same bytes however the rows were chunked.
    batches: BatchCoalescer,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn new(out: W, schema: &Schema) -> Result<Self> {
        let field = |column: &Column| match column.ty {
            Type::Timestamp => {
                Field::new(&column.name, DataType::Timestamp(TimeUnit::Microsecond, Some(UTC.into())), true)
            }
            ty => Field::new(&column.name, ty.arrow(), true),
        };
        let fields = Arc::new(arrow::datatypes::Schema::new(schema.columns.iter().map(field).collect::<Vec<_>>()));
        let options = ArrowWriterOptions::new()
            .with_properties(properties(schema))
            .with_parquet_schema(layout(schema, &fields).map_err(Error::internal)?)
            .with_skip_arrow_metadata(true);
        let writer = ArrowWriter::try_new_with_options(out, fields.clone(), options).map_err(Error::internal)?;
        Ok(Self { writer, batches: BatchCoalescer::new(fields, BATCH_ROWS) })
    }

    pub fn write(&mut self, chunk: &Chunk) -> Result<()> {
        if chunk.columns.is_empty() {
            return Ok(());
        }
        let zoned = |array: &ArrayRef| match array.as_primitive_opt::<TimestampMicrosecondType>() {
            Some(times) => Arc::new(times.clone().with_timezone(UTC)),
            None => array.clone(),
        };
        let batch = RecordBatch::try_new(self.batches.schema(), chunk.columns.iter().map(zoned).collect());
        batch.and_then(|batch| self.batches.push_batch(batch)).map_err(arrow_error)?;
        self.drain()
    }

    pub fn finish(mut self) -> Result<()> {
        self.batches.finish_buffered_batch().map_err(arrow_error)?;
        self.drain()?;
        self.writer.close().map(drop).map_err(Error::internal)
    }

    fn drain(&mut self) -> Result<()> {
        while let Some(batch) = self.batches.next_completed_batch() {
            self.writer.write(&batch).map_err(Error::internal)?;
        }
        Ok(())
    }
}

fn properties(schema: &Schema) -> WriterProperties {
    let trimmed = schema.columns.iter().filter(|column| matches!(column.ty, Type::Decimal { fixed: false, .. }));
    let trimmed: Vec<&str> = trimmed.map(|column| column.name.as_str()).collect();
    let note = KeyValue::new(TRIMMED_DECIMALS.into(), serde_json::json!(trimmed).to_string());
    WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_max_row_group_row_count(Some(GROUP_ROWS))
        .set_max_row_group_bytes(Some(GROUP_BYTES))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_key_value_metadata((!trimmed.is_empty()).then(|| vec![note]))
        .build()
}

/// Arrow holds JSON as text, so its mark is added here.
fn layout(schema: &Schema, fields: &arrow::datatypes::Schema) -> Result<SchemaDescriptor, ParquetError> {
    let unmarked = ArrowSchemaConverter::new().convert(fields)?;
    let marked = schema.columns.iter().zip(unmarked.root_schema().get_fields()).map(|(column, node)| match column.ty {
        Type::Json => {
            let text = Node::primitive_type_builder(&column.name, Physical::BYTE_ARRAY);
            text.with_logical_type(Some(LogicalType::Json)).build().map(Arc::new)
        }
        _ => Ok(node.clone()),
    });
    let root = Node::group_type_builder("schema").with_fields(marked.collect::<Result<_, _>>()?).build()?;
    Ok(SchemaDescriptor::new(root.into()))
}
