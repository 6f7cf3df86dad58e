//! A lookup in a second stream, as a merge join.
//!
//! Both streams are sorted together by key, the other side's rows ahead of the input's. Joined rows are then sorted
//! back by their input row's position. A row travels as its link behind its length, and then its values.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use rowcrew_contract::Result;
use rowcrew_rows::records::{Codec, Record, Records};
use rowcrew_rows::{Chunk, Column, Positions, RowFailure, Survey, Type, arrow_error, links, position};

use super::matching::{Join, Joining, Matches, several_matches};
use super::partners::Partners;
use crate::carried::{self, Length};
use crate::{BindContext, Bound, Gathered, Gathering, Keep, Output, Reducer, RunContext, Work};

/// What follows the key in a scattered record.
const THEIRS: u8 = 0;
const OWN: u8 = 1;

/// One input row may match any number of rows, so joined rows are handed on at this size.
const MOST_JOINED_BYTES: usize = 4 << 20;

pub fn bind(joining: Joining, context: &mut BindContext) -> Option<Bound> {
    let (input, output) = (context.input.columns.to_vec(), joining.output.clone());
    let node = context.check("with", StreamLookup::new(input, joining))?;
    Some(Bound::new(vec![output], Work::Gathering(Arc::new(node))))
}

struct StreamLookup {
    input: Vec<Column>,
    joining: Joining,
    own: Codec,
    added: Codec,
    joined: Codec,
    /// The added values of a row with no match.
    nulls: Vec<u8>,
}

impl StreamLookup {
    fn new(input: Vec<Column>, joining: Joining) -> Result<Self> {
        let codec = |columns: &[Column]| Codec::new(columns.iter().map(|column| column.ty));
        let added = codec(&joining.output.columns[input.len()..])?;
        let nulls: Vec<ArrayRef> = joining.added.iter().map(|(_, ty)| ty.nulls(1)).collect();
        let nulls = added.encode(&nulls)?.get(0).to_vec();
        Ok(Self { own: codec(&input)?, added, joined: codec(&joining.output.columns)?, nulls, input, joining })
    }
}

impl Gathering for StreamLookup {
    fn prepare(&self, _: &RunContext, input: &Chunk) -> Result<Output> {
        Ok(Output::same(input))
    }

    fn prepared(&self) -> Vec<Column> {
        self.input.clone()
    }

    fn scatter(&self, _: &RunContext, rows: &Chunk) -> Result<(Records, Option<Survey>)> {
        let (keys, values) = (self.joining.keys.own(rows)?, self.own.encode(&rows.columns)?);
        let mut records = Records::with_capacity(values.size());
        (0..rows.len()).for_each(|row| push(&mut records, keys.get(row), OWN, rows, row, values.get(row)));
        Ok((records, None))
    }

    fn scatter_side(&self, _: &RunContext, rows: &Chunk) -> Result<Records> {
        let column = |(place, _): &(Option<usize>, Type)| {
            place.map_or_else(|| Type::Null.nulls(rows.len()), |place| rows.columns[place].clone())
        };
        let added: Vec<ArrayRef> = self.joining.added.iter().map(column).collect();
        let (keys, values) = (self.joining.keys.theirs(rows)?, self.added.encode(&added)?);
        let mut records = Records::with_capacity(values.size());
        for row in (0..rows.len()).filter(|row| !keys.is_null(*row)) {
            push(&mut records, keys.get(row), THEIRS, rows, row, values.get(row));
        }
        Ok(records)
    }

    fn reduces(&self) -> bool {
        true
    }

    fn reducer(&self, _: &RunContext) -> Result<Box<dyn Reducer + '_>> {
        Ok(Box::new(Joiner { node: self, key: Vec::new(), partners: Partners::default(), is_ambiguous: false }))
    }

    fn finish(&self, _: &RunContext, records: &[Record], _: u64) -> Result<Gathered> {
        let parts = records.iter().map(|record| record.payload().split_first());
        let parts: Vec<_> = parts.collect::<Option<_>>().ok_or_else(carried::cut_short)?;
        let positions = Positions::from_bytes(records.iter().map(Record::key));
        let (columns, positions) = carried::unpack(&self.joined, parts.iter().map(|(_, row)| *row), positions)?;
        let failed = (0..parts.len()).filter(|row| *parts[*row].0 != 0);
        let failure = |row| RowFailure { row, error: several_matches(&self.joining.keys.shown(&columns, row)) };
        let failures: Vec<RowFailure> = failed.map(failure).collect();
        let failed = UInt32Array::from_iter_values(failures.iter().map(|failure| failure.row as u32));
        let failed_rows =
            arrow::compute::take_arrays(&columns[..self.input.len()], &failed, None).map_err(arrow_error)?;
        Ok(Gathered { columns, positions, failures, failed_rows })
    }
}

fn push(records: &mut Records, key: &[u8], side: u8, rows: &Chunk, row: usize, values: &[u8]) {
    let link = rows.positions.link(row);
    records.push(&[key], &[&[side], rows.positions.get(row)], &[Length::of(link).bytes(), link, values]);
}

struct Joiner<'a> {
    node: &'a StreamLookup,
    key: Vec<u8>,
    partners: Partners,
    /// The key has several matches, and may not.
    is_ambiguous: bool,
}

/// Records of joined rows, each behind a byte that tells whether it failed.
struct Joined<'a> {
    records: Records,
    keep: Keep<'a>,
    position: Vec<u8>,
    link: Vec<u8>,
}

impl Reducer for Joiner<'_> {
    fn push(&mut self, records: &[Record], keep: Keep) -> Result<()> {
        let mut joined = Joined { records: Records::default(), keep, position: Vec::new(), link: Vec::new() };
        for record in records {
            if record.group() != self.key {
                record.group().clone_into(&mut self.key);
                self.partners.clear();
                self.is_ambiguous = false;
            }
            match record.rest_of_key() {
                [OWN, position @ ..] => self.join(position, record.payload(), &mut joined)?,
                _ if self.node.joining.matches == Matches::All || self.partners.count() == 0 => {
                    self.partners.push(record.payload())?;
                }
                _ => self.is_ambiguous = self.node.joining.matches == Matches::Error,
            }
        }
        (joined.keep)(joined.records)
    }

    fn end(&mut self, _: Keep) -> Result<()> {
        Ok(())
    }
}

impl Joiner<'_> {
    fn join(&mut self, position: &[u8], row: &[u8], joined: &mut Joined) -> Result<()> {
        let Joining { join, matches, .. } = self.node.joining;
        let (own, has_failed) = (carried::split(row)?, self.is_ambiguous);
        let mut children = (matches == Matches::All).then_some(0..);
        let mut add = |theirs: (&[u8], &[u8])| {
            joined.add(position, children.as_mut().and_then(Iterator::next), has_failed, own, theirs)
        };
        match self.partners.count() {
            0 if join == Join::Inner => Ok(()),
            count if count == 0 || has_failed => add((&[], &self.node.nulls)),
            _ => self.partners.each(|theirs| add(carried::split(theirs)?)),
        }
    }
}

impl Joined<'_> {
    /// Each side is a link and values.
    fn add(
        &mut self,
        position: &[u8],
        child: Option<u64>,
        has_failed: bool,
        own: (&[u8], &[u8]),
        theirs: (&[u8], &[u8]),
    ) -> Result<()> {
        position.clone_into(&mut self.position);
        if let Some(child) = child {
            position::push_child(&mut self.position, child);
        }
        self.link.clear();
        links::join(own.0, theirs.0, &mut self.link);
        let length = Length::of(&self.link);
        self.records.push(&[&self.position], &[], &[&[has_failed.into()], length.bytes(), &self.link, own.1, theirs.1]);
        if self.records.bytes().len() >= MOST_JOINED_BYTES {
            (self.keep)(std::mem::take(&mut self.records))?;
        }
        Ok(())
    }
}
