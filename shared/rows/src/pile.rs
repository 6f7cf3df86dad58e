//! Collects the few rows that each of very many iterations gives, in whatever order and schema they come.

use std::ops::Range;

use arrow::array::{Array, ArrayRef, UInt32Array};
use rowcrew_contract::Result;

use crate::{Chunk, Positions, Schema, arrow_error};

/// Small arrays cost more than their values, so this many are joined into one.
const MOST_LOOSE: usize = 256;

/// One pile for each schema.
#[derive(Default)]
pub struct Piles {
    piles: Vec<Pile>,
    /// The pile that was last added to.
    last: usize,
    bytes: usize,
}

struct Pile {
    schema: Schema,
    /// The earliest place where its schema was met, with rows or without.
    first: Vec<u8>,
    joined: Vec<Vec<ArrayRef>>,
    loose: Vec<Vec<ArrayRef>>,
    /// Each row's position and link, within `marks`.
    rows: Vec<(Range<usize>, usize)>,
    marks: Vec<u8>,
    has_links: bool,
}

impl Piles {
    /// `place` writes each row's position behind `base`, and no position comes twice.
    pub fn add(&mut self, rows: Chunk, base: &[u8], place: impl Fn(&mut Vec<u8>, usize, &Positions)) -> Result<()> {
        let fits = |pile: &Pile| pile.schema == rows.schema;
        if !self.piles.get(self.last).is_some_and(fits) {
            self.last = self.piles.iter().position(fits).unwrap_or(self.piles.len());
        }
        if self.last == self.piles.len() {
            self.piles.push(Pile::new(rows.schema.clone(), base));
        }
        let pile = &mut self.piles[self.last];
        if base < &pile.first[..] {
            base.clone_into(&mut pile.first);
        }
        if rows.is_empty() {
            return Ok(());
        }
        for row in 0..rows.len() {
            let start = pile.marks.len();
            pile.marks.extend_from_slice(base);
            place(&mut pile.marks, row, &rows.positions);
            let position = start..pile.marks.len();
            pile.marks.extend_from_slice(rows.positions.link(row));
            pile.rows.push((position, pile.marks.len()));
        }
        pile.has_links |= rows.positions.has_links();
        let is_large = rows.len() >= MOST_LOOSE;
        pile.loose.push(rows.columns);
        if is_large || pile.loose.len() >= MOST_LOOSE {
            let columns = joined(&std::mem::take(&mut pile.loose))?;
            self.bytes +=
                columns.iter().filter_map(|column| column.to_data().get_slice_memory_size().ok()).sum::<usize>();
            pile.joined.push(columns);
        }
        Ok(())
    }

    /// About how much memory the rows take.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// A chunk for each schema, in the order first met by position.
    pub fn finish(mut self) -> Result<Vec<Chunk>> {
        self.piles.sort_by(|one, other| one.first.cmp(&other.first));
        self.piles.into_iter().map(Pile::finish).collect()
    }
}

impl Pile {
    fn new(schema: Schema, first: &[u8]) -> Self {
        let (joined, loose, rows, marks) = Default::default();
        Self { schema, first: first.to_vec(), joined, loose, rows, marks, has_links: false }
    }

    fn finish(mut self) -> Result<Chunk> {
        if self.rows.is_empty() {
            return Ok(Chunk::empty(self.schema));
        }
        self.joined.append(&mut self.loose);
        let mut positions = Positions::from_bytes(self.rows.iter().map(|(position, _)| &self.marks[position.clone()]));
        if self.has_links {
            positions = positions.with_links(self.rows.iter().map(|(position, end)| &self.marks[position.end..*end]));
        }
        Chunk { schema: self.schema, columns: joined(&self.joined)?, positions }.in_order()
    }
}

impl Chunk {
    /// For rows that were put together out of order.
    pub fn in_order(self) -> Result<Self> {
        let position = |row: &u32| self.positions.get(*row as usize);
        let mut order: Vec<u32> = (0..self.len() as u32).collect();
        if order.is_sorted_by_key(position) {
            return Ok(self);
        }
        order.sort_by_key(position);
        self.take(&UInt32Array::from(order))
    }
}

fn joined(batches: &[Vec<ArrayRef>]) -> Result<Vec<ArrayRef>> {
    let column = |at: usize| {
        let arrays: Vec<&dyn Array> = batches.iter().map(|batch| batch[at].as_ref()).collect();
        arrow::compute::concat(&arrays).map_err(arrow_error)
    };
    (0..batches.first().map_or(0, Vec::len)).map(column).collect()
}
