//! Nodes that decide how others run.

use arrow::array::ArrayRef;
use rowcrew_contract::{Error, Result};
use rowcrew_rows::{Chunk, Schema};

use super::RunContext;
use crate::looping::Loop;
use crate::node_call::NodeCall;
use crate::sub_workflow::SubWorkflow;

/// The planner binds these, as only it knows the nodes that they run.
#[derive(Clone, Copy)]
pub enum Steering<'a> {
    Loop(&'a Loop),
    Call(&'a NodeCall),
    Include(&'a SubWorkflow),
}

/// A node that looks at its input once, and then passes all of it on by one port.
pub trait Ruling: Send + Sync {
    /// Otherwise it rules as soon as the first row has come.
    fn counts_rows(&self) -> bool {
        false
    }

    /// What it sets for the nodes downstream.
    fn variables(&self) -> Schema {
        Schema::default()
    }

    /// `first` is one row, of nulls if the input has none. `rows` is known only if it `counts_rows`.
    fn rule(&self, context: &RunContext, first: &Chunk, rows: u64) -> Result<Ruled>;
}

#[derive(Debug, Clone)]
pub struct Ruled {
    /// One value for each of its variables.
    pub values: Vec<ArrayRef>,
    /// The branches behind its other ports are skipped.
    pub port: usize,
    /// It fails every row of the input.
    pub failure: Option<Error>,
}
