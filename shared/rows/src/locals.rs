//! Values that a node sees because of where it stands: its Loops' items, variables, and a Node Call's bindings.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::ArrayRef;
use bytes::Bytes;
use parking_lot::Mutex;
use rowcrew_contract::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::links::Reach;
use crate::{Chunk, Schema};

/// Frames, the innermost first. Cloning and extending it is cheap.
#[derive(Debug, Clone, Default)]
pub struct Locals(Option<Arc<(Frame, Locals)>>);

/// One row of named values.
#[derive(Debug, Clone)]
pub struct Frame {
    /// The node that set it, by which a bound form finds it again.
    pub owner: usize,
    pub kind: FrameKind,
    pub schema: Schema,
    pub values: Vec<ArrayRef>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FrameKind {
    Item {
        variable: Arc<str>,
        index: u64,
    },
    Variables,
    /// Its one name is a variable that has several values here, so that reading it is this error.
    Ambiguous(Arc<Error>),
    /// They are read like columns, and hide those of the same name.
    Bindings,
    /// Its one value is `ROW_COUNT()`.
    RowCount,
    /// Its values are in other rows.
    Links(Arc<Reach>),
}

/// Something that a node's settings read.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Use {
    Param(String),
    Sys(String),
    /// A frame's owner, and a place among its values.
    Local(usize, usize),
    /// A column that a template reads, by its place.
    Column(usize),
    /// A column or an item's field that a template reads, and that is not there.
    Absent(String),
}

/// Collects what is resolved during a binding.
#[derive(Debug, Clone, Default)]
pub struct Uses(Option<Arc<Mutex<BTreeSet<Use>>>>);

/// Locals as they are stored, the outermost first.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct StoredLocals(Vec<(usize, FrameKind, Schema, Bytes)>);

impl Locals {
    pub fn with(&self, frame: Frame) -> Self {
        Self(Some(Arc::new((frame, self.clone()))))
    }

    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        std::iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref()).map(|(frame, _)| frame)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The same frames, each as `change` gives it.
    pub fn changed(&self, change: impl Fn(&Frame) -> Frame) -> Self {
        let frames: Vec<Frame> = self.frames().map(change).collect();
        frames.into_iter().rfold(Self::default(), |locals, frame| locals.with(frame))
    }

    /// Whether a Node Call gives a value of that name.
    pub fn binds(&self, name: &str) -> bool {
        self.frames().any(|frame| frame.kind == FrameKind::Bindings && frame.has(name))
    }

    /// For what follows once a node has made a column of that name.
    pub fn without_binding(&self, name: &str) -> Self {
        let hidden = |frame: &Frame| match frame.kind {
            FrameKind::Bindings => frame.clone().without(name),
            _ => frame.clone(),
        };
        if self.binds(name) { self.changed(hidden) } else { self.clone() }
    }

    /// Why a variable cannot be read, if it has several values and no later one hides them.
    pub fn ambiguity(&self, variable: &str) -> Option<&Error> {
        let setters = self.frames().filter(|frame| match &frame.kind {
            FrameKind::Links(reach) => matches!(**reach, Reach::Variables { hides: true, .. }),
            kind => matches!(kind, FrameKind::Variables | FrameKind::Ambiguous(_)),
        });
        match &setters.into_iter().find(|frame| frame.has(variable))?.kind {
            FrameKind::Ambiguous(error) => Some(error),
            _ => None,
        }
    }

    /// Values that are not among `uses` become null, as an item may be large.
    pub fn store(&self, uses: &BTreeSet<Use>) -> Result<StoredLocals> {
        let store = |frame: &Frame| {
            if let FrameKind::Links(reach) = &frame.kind {
                let kind = FrameKind::Links(Arc::new(reach.storable()?));
                return Ok((frame.owner, kind, frame.schema.clone(), Bytes::new()));
            }
            let kept = frame.values.iter().zip(frame.schema.columns.iter()).enumerate().map(|(at, (value, column))| {
                if uses.contains(&Use::Local(frame.owner, at)) { value.clone() } else { column.ty.nulls(1) }
            });
            let row = Chunk::numbered(frame.schema.clone(), kept.collect(), 1).encode()?;
            Ok((frame.owner, frame.kind.clone(), frame.schema.clone(), row))
        };
        let mut frames = self.frames().map(store).collect::<Result<Vec<_>>>()?;
        frames.reverse();
        Ok(StoredLocals(frames))
    }
}

impl StoredLocals {
    pub fn load(&self) -> Result<Locals> {
        self.0.iter().cloned().try_fold(Locals::default(), |outer, (owner, kind, schema, row)| {
            let values = if row.is_empty() { Vec::new() } else { Chunk::decode(row, &schema)?.columns };
            Ok(outer.with(Frame { owner, kind, values, schema }))
        })
    }
}

impl Frame {
    /// All null: enough to bind to.
    pub fn blank(owner: usize, kind: FrameKind, schema: Schema) -> Self {
        Self { owner, kind, values: schema.columns.iter().map(|column| column.ty.nulls(1)).collect(), schema }
    }

    pub fn has(&self, name: &str) -> bool {
        matches!(self.schema.find(name), Ok(Some(_)))
    }

    /// The value keeps its place, under a blank name that nothing reads.
    pub fn without(mut self, name: &str) -> Self {
        if let Ok(Some(at)) = self.schema.find(name) {
            let mut columns = self.schema.columns.to_vec();
            columns[at].name.clear();
            self.schema = self.schema.with_columns(columns);
        }
        self
    }
}

impl Uses {
    pub fn collecting() -> Self {
        Self(Some(Arc::default()))
    }

    pub fn note(&self, used: impl FnOnce() -> Use) {
        if let Some(uses) = &self.0 {
            uses.lock().insert(used());
        }
    }

    pub fn take(&self) -> BTreeSet<Use> {
        self.0.as_ref().map(|uses| std::mem::take(&mut *uses.lock())).unwrap_or_default()
    }
}
