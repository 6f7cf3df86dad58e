//! `mode: window`: numbers and ranks within partitions.
//!
//! Rows are sorted by partition, order and position, and counted as they pass, so no partition is ever held. They
//! are then sorted back by position, with their three counts in front.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::records::{Codec, Record, Records};
use rowcrew_rows::{Chunk, Column, Positions, Survey, Type};

use super::order::Order;
use crate::carried::{self, Length};
use crate::transform::{check_name, put};
use crate::{BindContext, Bound, Gathered, Gathering, Keep, Output, Reducer, RunContext, Work};

const FUNCTIONS: [&str; 3] = ["row_number", "rank", "dense_rank"];

/// One for each of the `FUNCTIONS`.
type Counts = [i64; FUNCTIONS.len()];

pub fn bind(
    partition_by: &[String],
    order_by: &[String],
    columns: &IndexMap<String, Option<String>>,
    context: &mut BindContext,
) -> Option<Bound> {
    let input = context.input;
    let partition = Order::grouping("partition_by", partition_by, input, context);
    let order = Order::sorting("order_by", order_by, input, context);
    if columns.is_empty() {
        let error = Error::new(Code::MissingSetting, "a window has no `columns` to compute");
        context.problems.push(error.mend("add one, as in `columns: { place: rank }`").under("columns"));
    }
    let (mut output, mut added) = (input.columns.to_vec(), Vec::<Added>::new());
    for (name, text) in columns {
        let function = check_name(name).and_then(|()| function(text.as_deref().unwrap_or("null")));
        if let Some(function) = context.check("columns", function.map_err(|error| error.under(name))) {
            let replaced = input.find(name).ok().flatten().filter(|slot| added.iter().all(|it| it.slot != *slot));
            let slot = put(&mut output, replaced.unwrap_or(usize::MAX), Column::new(name, Type::Integer));
            added.push(Added { function, slot });
        }
    }
    let codec = context.check("columns", Codec::new(input.columns.iter().map(|column| column.ty)))?;
    let window = Window { input: input.columns.to_vec(), partition: partition?, order: order?, codec, added };
    Some(Bound::new(vec![input.with_columns(output)], Work::Gathering(Arc::new(window))))
}

/// `RANK()` is `rank`.
fn function(text: &str) -> Result<usize> {
    let name = text.trim().trim_end_matches("()");
    let known = FUNCTIONS.iter().position(|known| known.eq_ignore_ascii_case(name));
    known.ok_or_else(|| Error::unknown(Code::UnknownFunction, "window function", text, FUNCTIONS))
}

struct Window {
    input: Vec<Column>,
    partition: Order,
    order: Order,
    codec: Codec,
    added: Vec<Added>,
}

struct Added {
    function: usize,
    slot: usize,
}

impl Gathering for Window {
    fn prepare(&self, _: &RunContext, input: &Chunk) -> Result<Output> {
        Ok(Output::same(input))
    }

    fn prepared(&self) -> Vec<Column> {
        self.input.clone()
    }

    fn scatter(&self, _: &RunContext, rows: &Chunk) -> Result<(Records, Option<Survey>)> {
        let (partitions, keys) = (self.partition.keys(&rows.columns)?, self.order.keys(&rows.columns)?);
        let values = self.codec.encode(&rows.columns)?;
        let mut records = Records::with_capacity(partitions.size() + keys.size() + values.size());
        for row in 0..rows.len() {
            let (key, link) = (keys.get(row), rows.positions.link(row));
            records.push(
                &[partitions.get(row)],
                &[key, rows.positions.get(row)],
                &[&(key.len() as u32).to_le_bytes(), Length::of(link).bytes(), link, values.get(row)],
            );
        }
        Ok((records, None))
    }

    fn reduces(&self) -> bool {
        true
    }

    fn reducer(&self, _: &RunContext) -> Result<Box<dyn Reducer + '_>> {
        Ok(Box::new(Ranker::default()))
    }

    fn finish(&self, _: &RunContext, records: &[Record], _: u64) -> Result<Gathered> {
        let parts = records.iter().map(|record| record.payload().split_at_checked(size_of::<Counts>()));
        let parts: Vec<_> = parts.collect::<Option<_>>().ok_or_else(carried::cut_short)?;
        let positions = Positions::from_bytes(records.iter().map(Record::key));
        let (mut columns, positions) = carried::unpack(&self.codec, parts.iter().map(|(_, row)| *row), positions)?;
        for Added { function, slot } in &self.added {
            let counts = parts.iter().map(|(counts, _)| i64::from_le_bytes(counts.as_chunks().0[*function]));
            put(&mut columns, *slot, Arc::new(Int64Array::from_iter_values(counts)) as ArrayRef);
        }
        Ok(Gathered { columns, positions, failures: Vec::new(), failed_rows: Vec::new() })
    }
}

/// What it knows of the row before.
#[derive(Default)]
struct Ranker {
    partition: Vec<u8>,
    key: Vec<u8>,
    counts: Counts,
}

impl Ranker {
    fn count(&mut self, partition: &[u8], key: &[u8]) -> Counts {
        if partition != self.partition {
            partition.clone_into(&mut self.partition);
            self.counts = Counts::default();
        }
        let [row_number, rank, dense_rank] = &mut self.counts;
        *row_number += 1;
        if *row_number == 1 || key != self.key {
            key.clone_into(&mut self.key);
            (*rank, *dense_rank) = (*row_number, *dense_rank + 1);
        }
        self.counts
    }
}

impl Reducer for Ranker {
    fn push(&mut self, records: &[Record], keep: Keep) -> Result<()> {
        let mut ranked = Records::default();
        for record in records {
            let (length, row) = record.payload().split_first_chunk().ok_or_else(carried::cut_short)?;
            let parts = record.rest_of_key().split_at_checked(u32::from_le_bytes(*length) as usize);
            let (key, position) = parts.ok_or_else(carried::cut_short)?;
            let counts = self.count(record.group(), key).map(i64::to_le_bytes);
            ranked.push(&[position], &[], &[counts.as_flattened(), row]);
        }
        keep(ranked)
    }

    fn end(&mut self, _: Keep) -> Result<()> {
        Ok(())
    }
}
