//! A source's slices, between the task that cuts them and those that read them. All of it blocks.

use std::collections::VecDeque;
use std::sync::Arc;

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ports::damaged;
use rowcrew_contract::task::Part;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::Slice;
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;
use tokio::task::JoinHandle;

use crate::steps::only_piece;
use crate::task::Running;

const MOST_STORING: usize = 3;

#[derive(Serialize, Deserialize)]
struct StoredSlice {
    first_row: u64,
    #[serde(default)]
    rows: Option<u64>,
    content: Bytes,
}

impl Format for StoredSlice {
    const NAME: &'static str = "source slice";
    const VERSION: u32 = 1;
}

/// Stores slices behind their reading, so that a database or a server need not wait for each sync.
pub(crate) struct Slices<'a> {
    running: &'a Arc<Running>,
    stored: Vec<Result<Part>>,
    storing: VecDeque<JoinHandle<Result<Part>>>,
}

impl<'a> Slices<'a> {
    pub fn new(running: &'a Arc<Running>) -> Self {
        Self { running, stored: Vec::new(), storing: VecDeque::new() }
    }

    pub fn keep(&mut self, slice: Slice) -> Result<()> {
        let (running, index) = (self.running.clone(), self.stored.len() + self.storing.len());
        self.storing.push_back(tokio::task::spawn_blocking(move || stow_slice(&running, index, slice)));
        self.await_all_but(MOST_STORING);
        self.stored.last().and_then(|last| last.as_ref().err()).cloned().map_or(Ok(()), Err)
    }

    pub fn finish(mut self) -> Result<Vec<Part>> {
        self.await_all_but(0);
        self.stored.into_iter().collect()
    }

    fn await_all_but(&mut self, left: usize) {
        for storing in self.storing.drain(..self.storing.len().saturating_sub(left)) {
            self.stored.push(Handle::current().block_on(storing).map_err(Error::internal).flatten());
        }
    }
}

/// As the `index`th part of the task.
pub(crate) fn stow_slice(running: &Running, index: usize, Slice { first_row, rows, content }: Slice) -> Result<Part> {
    running.stow(0, index, rows, StoredSlice { first_row, rows: Some(rows), content }.encode())
}

/// The one that the task is for.
pub(crate) fn slice(running: &Running) -> Result<Slice> {
    let piece = only_piece(running)?;
    let StoredSlice { first_row, rows, content } = StoredSlice::decode(&running.fetch(&piece.part)?)?;
    // The count sizes the columns, so it is stored twice.
    if rows.is_some_and(|rows| rows != piece.rows) {
        return Err(damaged("the count of a source's rows"));
    }
    Ok(Slice { first_row, rows: piece.rows, content })
}
