//! What a node's frames tell it of the nodes upstream. The planner makes these, and [`super::NodeRows`] reads them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use rowcrew_contract::{Error, Result};
use serde::{Deserialize, Serialize};

use super::cells::CellWriter;
use crate::{Chunk, Frame, FrameKind, Locals, Schema};

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reach {
    /// Every node that reads a link has one.
    Reader(LinkReader),
    /// The frame has the columns of that node's rows.
    Node(Upstream),
    /// A name that it cannot read, and why.
    Refused(String, Error),
    /// The frame has the variables that this node sets for each row. If every row has passed it, it `hides` earlier ones.
    Variables { node: String, hides: bool },
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct LinkReader {
    /// For a node with no input, the one link that it reads by: its iteration's, and none outside Loops.
    pub only_link: Option<Bytes>,
    /// While the planner finds out what is read. All that is asked for is then `Pending`.
    #[serde(skip)]
    pub asks: Option<Arc<Mutex<BTreeSet<Ask>>>>,
    #[serde(skip)]
    pub warnings: Arc<Mutex<Vec<Error>>>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ask {
    /// With no `column`, all of them.
    Row {
        node: String,
        pick: Pick,
        column: Option<String>,
    },
    Variable {
        node: String,
        name: String,
    },
}

/// Which of a node's rows is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pick {
    /// The one that the reader's row came from.
    Item,
    /// From 0.
    At(u64),
    Last,
    /// It is known only when the node runs.
    Any,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Upstream {
    /// As the reader writes it.
    pub name: String,
    pub id: usize,
    pub slot: u32,
    pub picks: BTreeSet<Pick>,
    /// Absent where no link to it can break, and no other row is read.
    pub whole: Option<Whole>,
    pub is_of_iteration: bool,
}

/// All the rows that a node gave.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Whole {
    /// How many there were, and the cells of those that are read.
    Picked(u64, BTreeMap<u64, Bytes>),
    #[serde(skip)]
    Ports(Vec<(Schema, Arc<dyn Stream>)>),
}

/// One port's rows, which need not be in memory.
pub trait Stream: Debug + Send + Sync {
    fn rows(&self) -> u64;

    /// The part that holds a row, and how many rows come before that part. It may block.
    fn part_with(&self, row: u64, schema: &Schema) -> Result<(u64, Chunk)>;
}

impl Stream for Chunk {
    fn rows(&self) -> u64 {
        self.len() as u64
    }

    fn part_with(&self, _: u64, _: &Schema) -> Result<(u64, Chunk)> {
        Ok((0, self.clone()))
    }
}

/// Frames are compared only to tell their kinds apart.
impl PartialEq for Reach {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl Reach {
    /// No value is found by its owner, so it has none.
    pub fn frame(self, schema: Schema) -> Frame {
        Frame { owner: usize::MAX - 1, kind: FrameKind::Links(Arc::new(self)), schema, values: Vec::new() }
    }

    pub(super) fn all(locals: &Locals) -> impl Iterator<Item = (&Self, &Schema)> {
        locals.frames().filter_map(|frame| match &frame.kind {
            FrameKind::Links(reach) => Some((&**reach, &frame.schema)),
            _ => None,
        })
    }

    /// With the rows that templates read, in place of the streams that they are in.
    pub(crate) fn storable(&self) -> Result<Self> {
        let Self::Node(upstream @ Upstream { whole: Some(whole), .. }) = self else { return Ok(self.clone()) };
        let count = whole.count();
        let picked = upstream.picks.iter().filter_map(|pick| match pick {
            Pick::At(row) => Some(*row),
            Pick::Last => count.checked_sub(1),
            // What is stored serves the rows of other iterations too.
            Pick::Item if count == 1 && !upstream.is_of_iteration => Some(0),
            Pick::Item | Pick::Any => None,
        });
        let whole = Whole::Picked(count, whole.cells(picked.collect(), None)?);
        Ok(Self::Node(Upstream { whole: Some(whole), ..upstream.clone() }))
    }
}

impl Whole {
    pub(super) fn count(&self) -> u64 {
        match self {
            Self::Picked(count, _) => *count,
            Self::Ports(ports) => ports.iter().map(|(_, stream)| stream.rows()).sum(),
        }
    }

    /// Of those `rows` that it has: the `wanted` columns, or all. One part is held at a time.
    pub(super) fn cells(&self, rows: BTreeSet<u64>, wanted: Option<&Schema>) -> Result<BTreeMap<u64, Bytes>> {
        let ports = match self {
            Self::Picked(_, picked) => return Ok(picked.clone()),
            Self::Ports(ports) => ports,
        };
        let (mut rows, mut found, mut before_port) = (rows.into_iter().peekable(), BTreeMap::new(), 0);
        for (schema, stream) in ports {
            while let Some(row) = rows.peek().filter(|row| **row < before_port + stream.rows()) {
                let (before, part) = stream.part_with(row - before_port, schema)?;
                let columns: Vec<usize> = match wanted {
                    Some(wanted) => wanted.names().filter_map(|name| schema.find(name).ok()?).collect(),
                    None => (0..schema.columns.len()).collect(),
                };
                let writer = CellWriter::new(columns.into_iter().map(|at| (&schema.columns[at], &part.columns[at])));
                let first = before_port + before;
                while let Some(row) = rows.next_if(|row| *row < first + part.len() as u64) {
                    let mut cells = Vec::new();
                    writer.write((row - first) as usize, &mut cells);
                    found.insert(row, cells.into());
                }
            }
            before_port += stream.rows();
        }
        Ok(found)
    }
}
