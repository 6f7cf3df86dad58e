//! A node that computes rows whose columns are known only when it has computed them all. Its rows wait until then.
//!
//! ```text
//! run → survey → (learned) → settle
//! ```

use std::ops::{ControlFlow, Range};

use arrow::array::ArrayRef;
use rowcrew_contract::{Error, Result};
use rowcrew_rows::links::Lineage;
use rowcrew_rows::{Chunk, Column, Survey};

use super::{Output, RunContext};

pub trait Scripting: Send + Sync {
    /// Otherwise each row's result follows from that row alone, and it is run on any chunk.
    fn takes_whole_stream(&self) -> bool;

    /// Asked before a whole stream is loaded.
    fn admit(&self, bytes: u64) -> Result<()>;

    /// Hands over its results in order, in parts that fit in memory. Their one port has the `unsettled` columns.
    fn run(&self, context: &RunContext, input: ScriptInput, keep: KeepScripted) -> Result<()>;

    /// They do not depend on the node's `Knowledge`.
    fn unsettled(&self) -> Vec<Column>;

    /// Of the rows that go on.
    fn survey(&self, rows: &Chunk) -> Result<Survey>;

    /// The main port's columns for rows that waited, once `Knowledge` is whole.
    fn settle(&self, rows: &Chunk) -> Result<Vec<ArrayRef>>;
}

pub type KeepScripted<'a> = &'a mut dyn FnMut(Scripted) -> Result<ControlFlow<()>>;

#[derive(Clone, Copy)]
pub struct ScriptInput<'a> {
    pub rows: &'a Chunk,
    /// How many of them each entry of `from` gave.
    pub arms: &'a [usize],
    pub is_cancelled: &'a dyn Fn() -> bool,
}

#[derive(Debug)]
pub struct Scripted {
    /// The input rows that it is for. Parents and failures count from the first of them.
    pub rows: Range<usize>,
    pub output: Output,
    /// One for each row, if rows are numbered anew. Their `Parents` then say nothing.
    pub lineages: Option<Vec<Lineage>>,
    /// What ends the run whatever `on_error` says, with the input row that it came at.
    pub halt: Option<(Option<usize>, Error)>,
}
