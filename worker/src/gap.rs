//! What a preview cannot do because it skipped a write: the values that the write would have given are null, and what
//! it would have made is not there. A node that fails only for that passes its rows on, with a warning.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::Array;
use parking_lot::Mutex;
use rowcrew_contract::graph::known_as;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{Bookmark, CallEnd, Caller, Judgement, Request, Requests, Work};
use rowcrew_plan::{BoundNode, NodeId};
use rowcrew_rows::{Chunk, FrameKind, Locals, Parameters, Use};

use crate::task::Running;

/// The warnings of a task's gaps: for each node, the first.
pub(crate) type Excuses = Arc<Mutex<Vec<Error>>>;

/// What one node lacks.
#[derive(Clone)]
pub(crate) struct Gap {
    node: String,
    /// As in "the POST of node `create`".
    write: String,
    /// A write before it would have added columns.
    lacks_values: bool,
    /// Those that its templates read, and that such a write may have filled.
    doubts: Vec<Doubt>,
    excuses: Excuses,
}

#[derive(Clone)]
enum Doubt {
    Column(usize, String),
    /// It is null for every row.
    Null(String),
    /// Another node's row, or a value that is not null but may be made of one that is.
    Other,
}

impl Running {
    /// `None` but in a preview, for a node that comes after a skipped write.
    pub fn gap(&self, id: NodeId, bound: &BoundNode, locals: &Locals) -> Option<Gap> {
        let program = &self.job.program;
        program.preview.as_ref()?;
        let before = self.before(id);
        let skipped = |&id: &NodeId| {
            let is_cache = program.nodes[id].worker().is_some_and(|node| node.as_cache().is_some());
            let bound = self.binding.node(id).ok().filter(|bound| self.skips(id, bound) && !is_cache)?;
            (!self.binding.standing(id).is_skipped).then_some((id, bound))
        };
        let writes: Vec<_> = before.iter().filter_map(skipped).collect();
        let adding: Vec<_> = writes.iter().filter(|(_, write)| adds_columns(write)).collect();
        let &(named, write) = adding.last().copied().or(writes.last())?;

        let may_be_filled = |name: &str| {
            adding.iter().any(|(id, write)| {
                let mut replaced =
                    before.range(id + 1..).filter_map(|id| program.nodes[*id].worker()).flat_map(|it| it.replaces());
                !matches!(write.input.find(name), Ok(Some(_))) || replaced.any(|it| it.eq_ignore_ascii_case(name))
            })
        };
        let doubt = |used: &Use| match used {
            Use::Column(at) => {
                let name = &bound.input.columns.get(*at)?.name;
                may_be_filled(name).then(|| Doubt::Column(*at, name.clone()))
            }
            Use::Absent(name) => may_be_filled(name).then(|| Doubt::Null(name.clone())),
            Use::Local(owner, at) if adding.iter().any(|(write, _)| write <= owner) => {
                let own =
                    locals.frames().find(|frame| frame.owner == *owner && !matches!(frame.kind, FrameKind::Links(_)));
                let Some(frame) = own else { return Some(Doubt::Other) };
                let (name, value) = (&frame.schema.columns.get(*at)?.name, frame.values.get(*at)?);
                let doubt = if value.logical_null_count() > 0 { Doubt::Null(name.clone()) } else { Doubt::Other };
                (!matches!(frame.kind, FrameKind::Item { .. }) || may_be_filled(name)).then_some(doubt)
            }
            _ => None,
        };
        Some(Gap {
            node: program.nodes[id].name.clone(),
            write: format!("the {} of node `{}`", write.write()?, known_as(&program.nodes[named].name)),
            lacks_values: !adding.is_empty(),
            doubts: bound.uses.iter().filter_map(doubt).collect(),
            excuses: self.excuses.clone(),
        })
    }

    /// The caller itself, unless the node has a gap.
    pub fn sparing(&self, id: NodeId, bound: &BoundNode, locals: &Locals, caller: Arc<dyn Caller>) -> Arc<dyn Caller> {
        match self.gap(id, bound, locals) {
            Some(gap) => Arc::new(Sparing { caller, gap }),
            None => caller,
        }
    }

    /// All that has run by the time that the node does, the bodies of earlier Loops included.
    fn before(&self, id: NodeId) -> BTreeSet<NodeId> {
        let program = &self.job.program;
        let (mut before, mut waiting) = (BTreeSet::new(), Vec::from_iter(program.nodes[id].earlier()));
        while let Some(earlier) = waiting.pop() {
            if before.insert(earlier) {
                let has_ended = program.outwards(id).all(|around| around != earlier);
                let node = &program.nodes[earlier];
                waiting.extend(node.earlier().chain(node.body.nodes.iter().copied().filter(|_| has_ended)));
            }
        }
        before
    }
}

fn adds_columns(write: &BoundNode) -> bool {
    let adds =
        |main: &rowcrew_rows::Schema| write.learns || main.absent.is_some() || main.columns != write.input.columns;
    !matches!(write.work, Work::Writing(_)) && write.outputs.first().is_some_and(adds)
}

impl Gap {
    /// Whether it may have no answer to learn columns from.
    pub fn may_spare_calls(&self) -> bool {
        !self.doubts.is_empty()
    }

    /// Whether the write explains a failure. If so, that becomes a warning.
    pub fn excuses(&self, error: &Error) -> bool {
        self.excuses_answer(error, None)
    }

    fn excuses_answer(&self, error: &Error, status: Option<u16>) -> bool {
        let has_doubts = !self.doubts.is_empty();
        let is_explained = match (error.code, status) {
            (Code::NotPreviewed | Code::FileNotFound | Code::TableNotFound | Code::AnswerRejected, _) => true,
            (Code::HttpStatus, Some(404 | 410)) => true,
            (Code::HttpStatus, Some(400 | 422)) | (Code::UnsafePathValue | Code::LinkMissing, _) => has_doubts,
            // What these read is not known.
            (Code::MissingReference | Code::CodeFailed, _) => self.lacks_values,
            _ => false,
        };
        let mut excuses = self.excuses.lock();
        if is_explained && excuses.iter().all(|earlier| earlier.node.as_ref() != Some(&self.node)) {
            let cause = match error.code {
                Code::NotPreviewed => format!("{}, as the preview skipped {}", error.cause, self.write),
                code => format!("it failed, probably as the preview skipped {} ({code}: {})", self.write, error.cause),
            };
            let mend = "what this node would give is null or missing here; only a run can try it";
            excuses.push(Error::new(Code::NotPreviewed, cause).mend(mend).in_node(&self.node));
        }
        is_explained
    }

    /// A value that the call for these rows would have to do without.
    fn lacking(&self, input: &Chunk, rows: &Range<usize>) -> Option<&str> {
        let is_null = |at: usize| {
            input.columns.get(at).is_some_and(|it| it.slice(rows.start, rows.len()).logical_null_count() > 0)
        };
        self.doubts.iter().find_map(|doubt| match doubt {
            Doubt::Column(at, name) => is_null(*at).then_some(name.as_str()),
            Doubt::Null(name) => Some(name.as_str()),
            Doubt::Other => None,
        })
    }
}

/// Makes no call that lacks a value: with a parameter left out, it would ask another question.
struct Sparing {
    caller: Arc<dyn Caller>,
    gap: Gap,
}

struct SparedRequests {
    requests: Box<dyn Requests>,
    input: Chunk,
    gap: Gap,
}

impl Sparing {
    fn around(&self, caller: Arc<dyn Caller>) -> Arc<dyn Caller> {
        Arc::new(Self { caller, gap: self.gap.clone() })
    }
}

impl Caller for Sparing {
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller> {
        self.around(self.caller.with_parameters(parameters))
    }

    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>> {
        let requests = self.caller.clone().requests(input)?;
        Ok(Box::new(SparedRequests { requests, input: input.clone(), gap: self.gap.clone() }))
    }

    fn having_seen(&self, rows: &mut dyn Iterator<Item = Result<Chunk>>) -> Result<Option<Arc<dyn Caller>>> {
        Ok(self.caller.having_seen(rows)?.map(|caller| self.around(caller)))
    }

    fn is_paged(&self) -> bool {
        self.caller.is_paged()
    }

    fn excuse(&self, end: CallEnd) -> CallEnd {
        let status = if let Some(Reply::Answered(answer)) = &end.reply { Some(answer.status) } else { None };
        let is_excused = end.error.as_ref().is_some_and(|error| self.gap.excuses_answer(error, status));
        if is_excused { CallEnd { reply: None, error: None, ..end } } else { end }
    }

    fn judge(&self, reply: &Reply) -> Judgement {
        self.caller.judge(reply)
    }
}

impl SparedRequests {
    fn admit(&self, rows: &Range<usize>) -> Result<()> {
        let spared = |name| Error::new(Code::NotPreviewed, format!("it made no call where `{name}` is null"));
        self.gap.lacking(&self.input, rows).map(spared).map_or(Ok(()), Err)
    }
}

impl Requests for SparedRequests {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        self.admit(&rows)?;
        self.requests.request(rows)
    }

    fn page(&self, rows: Range<usize>, bookmark: &Bookmark) -> Result<Box<dyn Request>> {
        self.admit(&rows)?;
        self.requests.page(rows, bookmark)
    }
}
