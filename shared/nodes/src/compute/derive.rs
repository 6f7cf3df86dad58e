//! `mode: derive`: computed columns, and then a stable sort.
//!
//! A record's key is the row's sort key and then its position, so ties keep their order.

use std::sync::Arc;

use arrow::array::ArrayRef;
use indexmap::IndexMap;
use rowcrew_contract::Result;
use rowcrew_rows::records::{Codec, Record, Records};
use rowcrew_rows::{Chunk, Column, Positions, Schema, Survey};

use super::order::Order;
use crate::carried::{self, Length};
use crate::{BindContext, Bound, Gathered, Gathering, Output, RowWise, RunContext, Work, transform};

pub fn bind(columns: &IndexMap<String, Option<String>>, sort: &[String], context: &mut BindContext) -> Option<Bound> {
    let (schema, computing) = transform::computing(columns, context);
    if sort.is_empty() {
        return Some(Bound::new(vec![schema], Work::RowWise(computing)));
    }
    let order = Order::sorting("sort", sort, &schema, context)?;
    let others: Vec<usize> = (0..schema.columns.len()).filter(|column| !order.holds(*column)).collect();
    let codec = context.check("sort", Codec::new(others.iter().map(|column| schema.columns[*column].ty)))?;
    let sort = Sort { computing, schema: schema.clone(), order, others, codec };
    Some(Bound::new(vec![schema], Work::Gathering(Arc::new(sort))))
}

struct Sort {
    computing: Arc<dyn RowWise>,
    schema: Schema,
    order: Order,
    /// The columns that travel in the payload, as the key does not hold them.
    others: Vec<usize>,
    codec: Codec,
}

impl Gathering for Sort {
    fn prepare(&self, context: &RunContext, input: &Chunk) -> Result<Output> {
        self.computing.apply(context, input)
    }

    fn prepared(&self) -> Vec<Column> {
        self.schema.columns.to_vec()
    }

    fn scatter(&self, _: &RunContext, rows: &Chunk) -> Result<(Records, Option<Survey>)> {
        let others: Vec<ArrayRef> = self.others.iter().map(|column| rows.columns[*column].clone()).collect();
        let (keys, values) = (self.order.keys(&rows.columns)?, self.codec.encode(&others)?);
        let mut records = Records::with_capacity(keys.size() + values.size());
        for row in 0..rows.len() {
            let (position, link) = (rows.positions.get(row), rows.positions.link(row));
            records.push(&[keys.get(row)], &[position], &[Length::of(link).bytes(), link, values.get(row)]);
        }
        Ok((records, None))
    }

    fn reduces(&self) -> bool {
        false
    }

    fn finish(&self, _: &RunContext, records: &[Record], before: u64) -> Result<Gathered> {
        let positions = Positions::of_source(before, records.len());
        let (others, positions) = carried::unpack(&self.codec, records.iter().map(Record::payload), positions)?;
        let mut columns = self.order.decode(records.iter().map(Record::group))?;
        columns.retain(|(column, _)| self.order.holds(*column));
        columns.extend(self.others.iter().copied().zip(others));
        columns.sort_by_key(|(column, _)| *column);
        columns.dedup_by_key(|(column, _)| *column);
        let columns = columns.into_iter().map(|(_, values)| values).collect();
        Ok(Gathered { columns, positions, failures: Vec::new(), failed_rows: Vec::new() })
    }
}
