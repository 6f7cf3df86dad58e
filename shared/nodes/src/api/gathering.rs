//! A node that needs its whole stream. It turns rows into records, and records back into rows; the runtime sorts
//! the records, spills them, and spreads them over workers in ranges of keys that fit in memory.
//!
//! ```text
//! prepare → scatter → (sorted) → reduce → (sorted) → finish
//! ```

use arrow::array::ArrayRef;
use rowcrew_contract::{Error, Result};
use rowcrew_rows::records::{Record, Records};
use rowcrew_rows::{Chunk, Column, Positions, RowFailure, Survey};

use super::{Output, RunContext};

pub trait Gathering: Send + Sync {
    /// The row-wise start, where expressions are computed and rows may fail. Its one port has the `prepared` columns.
    fn prepare(&self, context: &RunContext, input: &Chunk) -> Result<Output>;

    /// They do not depend on the node's `Knowledge`.
    fn prepared(&self) -> Vec<Column>;

    /// Prepared rows as records, in any order, and a survey if the node `learns`.
    fn scatter(&self, context: &RunContext, rows: &Chunk) -> Result<(Records, Option<Survey>)>;

    /// The same for the rows of its side input, as they come.
    fn scatter_side(&self, _context: &RunContext, _rows: &Chunk) -> Result<Records> {
        Ok(Records::default())
    }

    /// Otherwise scattered records go straight to `finish`.
    fn reduces(&self) -> bool;

    /// For one range of groups. There is always at least one, even of an empty stream. By now `Knowledge` is whole.
    fn reducer(&self, _context: &RunContext) -> Result<Box<dyn Reducer + '_>> {
        Err(Error::internal("a node that does not reduce was asked to"))
    }

    /// Makes rows of some consecutive records, in order, which have `before` others before them. Their keys are
    /// unique, and their groups are ignored.
    fn finish(&self, context: &RunContext, records: &[Record], before: u64) -> Result<Gathered>;
}

/// Takes records as soon as there are some, so that they need not all be held.
pub type Keep<'a> = &'a mut dyn FnMut(Records) -> Result<()>;

pub trait Reducer {
    /// The next records, in order of key. A group may go on in the next call, anywhere, and may be larger than memory.
    fn push(&mut self, records: &[Record], keep: Keep) -> Result<()>;

    fn end(&mut self, keep: Keep) -> Result<()>;
}

/// Rows of the main port, with null for what failed.
#[derive(Debug)]
pub struct Gathered {
    pub columns: Vec<ArrayRef>,
    /// Ascending over the whole stream, and the same however it was cut.
    pub positions: Positions,
    pub failures: Vec<RowFailure>,
    /// For the failed rows alone: the columns of the node's input, null where a group has no one value.
    pub failed_rows: Vec<ArrayRef>,
}

/// A node that holds its whole stream in memory, and passes it on as one chunk.
pub trait Buffering: Send + Sync {
    /// Asked before any row is loaded.
    fn admit(&self, rows: u64) -> Result<()>;
}
