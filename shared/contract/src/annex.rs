//! What is kept beside a run's record for those who look into the run. Like the log, it outlives a purge.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::error::RowNumber;
use crate::format::Format;
use crate::ids::Generation;
use crate::{Code, Error};

/// A run has at most one of each kind, under the name of its format.
pub trait Annex: Format {
    fn entry(&self) -> (String, Bytes) {
        (Self::NAME.into(), self.encode())
    }
}

/// The pipeline as the run's latest generation was given it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outline {
    pub file_name: String,
    pub text: String,
    pub params: BTreeMap<String, String>,
}

/// The first failed rows of each node, in order.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct FailedRows(pub BTreeMap<String, Vec<Error>>);

impl FailedRows {
    pub const MOST_OF_A_NODE: usize = 1000;
    /// Past this, a node has only its first.
    pub const MOST: usize = 5000;

    pub fn count(&self) -> usize {
        self.0.values().map(Vec::len).sum()
    }

    pub fn has_room_for(&self, node: &str) -> bool {
        self.0.get(node).is_none_or(|rows| rows.len() < Self::MOST_OF_A_NODE && self.count() < Self::MOST)
    }

    pub fn add(&mut self, failure: Error) {
        let node = failure.node.clone().unwrap_or_default();
        if self.has_room_for(&node) {
            self.0.entry(node).or_default().push(failure);
        }
    }
}

/// One page of the writes that may have been processed. The run's record tells how many there are, and so which pages
/// hold: an earlier generation may have left more.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UnknownRows {
    pub generation: Generation,
    stretches: Vec<Alike>,
}

/// A write that may have been processed.
#[derive(Debug, Clone, PartialEq)]
pub struct UnknownRow {
    pub node: String,
    pub source: String,
    pub in_source: u64,
    pub cause: String,
}

/// Rows that differ only in their numbers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Alike {
    node: String,
    source: String,
    cause: String,
    in_source: Vec<u64>,
}

impl UnknownRows {
    /// Of every page but the last. It is part of the format.
    pub const PAGE: u64 = 1000;

    pub fn new(generation: Generation, rows: impl IntoIterator<Item = UnknownRow>) -> Self {
        let mut stretches: Vec<Alike> = Vec::new();
        for UnknownRow { node, source, in_source, cause } in rows {
            match stretches.last_mut() {
                Some(last) if (&last.node, &last.source, &last.cause) == (&node, &source, &cause) => {
                    last.in_source.push(in_source);
                }
                _ => stretches.push(Alike { node, source, cause, in_source: vec![in_source] }),
            }
        }
        Self { generation, stretches }
    }

    /// The name of a page's annex. They count from 0.
    pub fn name(page: u64) -> String {
        format!("{} {page}", Self::NAME)
    }

    pub fn into_rows(self) -> impl Iterator<Item = UnknownRow> {
        self.stretches.into_iter().flat_map(|Alike { node, source, cause, in_source }| {
            in_source.into_iter().map(move |in_source| UnknownRow {
                node: node.clone(),
                source: source.clone(),
                in_source,
                cause: cause.clone(),
            })
        })
    }
}

impl UnknownRow {
    pub fn into_error(self) -> Error {
        let Self { node, source, in_source, cause } = self;
        let mut error = Error::new(Code::OutcomeUnknown, cause).in_node(&node);
        error.row = Some(RowNumber { input: None, source, in_source });
        error
    }
}

impl Format for UnknownRows {
    const NAME: &'static str = "unknown rows";
    const VERSION: u32 = 1;
}

impl Format for Outline {
    const NAME: &'static str = "run outline";
    const VERSION: u32 = 1;
}

impl Format for FailedRows {
    const NAME: &'static str = "failed rows";
    const VERSION: u32 = 1;
}

impl Annex for Outline {}

impl Annex for FailedRows {}
