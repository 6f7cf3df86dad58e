//! Who reads which node's rows by `$('Node')`, or its variables for each row, and so what links must carry.
//!
//! The program is bound once with nothing known, only for its nodes to say what they ask for. Each thing asked for is
//! then carried from the node that has it to its last reader, and no further.

mod carrying;
mod family;
mod reading;

use std::collections::BTreeSet;
use std::sync::Arc;

use bytes::Bytes;
use rowcrew_contract::Error;
use rowcrew_rows::links::{LinkReader, Passage, Pick, Reach, Stream, Upstream, Whole};
use rowcrew_rows::{Frame, Locals, Schema, links, union};

use self::carrying::Carrying;
use self::family::Family;
use crate::{Findings, Learned, NodeId, Port, PortRef, Program};

/// By node. It is empty while the nodes are being asked.
#[derive(Default)]
pub struct Links(Vec<OfNode>);

#[derive(Default)]
struct OfNode {
    /// If it reads any link.
    reader: Option<LinkReader>,
    reads: Vec<Read>,
    refused: Vec<(String, Error)>,
    passages: Vec<(Port, Passage)>,
    adopts: bool,
    /// What its ports carry, with a passage or without.
    outline: Option<String>,
}

/// One node's rows, as another reads them.
pub struct Read {
    name: String,
    pub node: NodeId,
    /// Those that lead to the reader.
    pub ports: Vec<PortRef>,
    picks: BTreeSet<Pick>,
    /// They are the rows of the iteration that the reader is in.
    pub is_of_iteration: bool,
    /// The reader waits for all of them: it reads them, or has to know whether there is only one.
    pub waits: bool,
}

pub(crate) fn arrange(program: &mut Program, findings: &mut Findings) {
    let binding = program.bind(&Learned::default());
    let family = Family::of(program);
    let mut carrying = Carrying::new(&family, &binding);
    let mut nodes: Vec<OfNode> =
        (0..program.nodes.len()).map(|id| reading::resolve(&mut carrying, id, &binding.asks(id), findings)).collect();
    let has_links = program.keeps_rows || nodes.iter().any(|node| node.reader.is_some());
    for (id, node) in nodes.iter_mut().enumerate().filter(|(id, _)| has_links || binding.sets_by_row(*id)) {
        node.outline = carrying.outline(id);
        (node.passages, node.adopts) = (carrying.passages(id), has_links && family.adopts(id));
    }
    program.links = Links(nodes);
}

impl Links {
    /// `None` where links go on as they are.
    pub fn passage(&self, PortRef { node, port }: PortRef) -> Option<&Passage> {
        self.0.get(node)?.passages.iter().find(|(own, _)| *own == port).map(|(_, passage)| passage)
    }

    /// Whether a node of a body has rows that did not come by way of the item, and are to be linked to it.
    pub fn adopts(&self, id: NodeId) -> bool {
        self.0.get(id).is_some_and(|node| node.adopts)
    }

    pub fn is_reader(&self, id: NodeId) -> bool {
        self.0.get(id).is_some_and(|node| node.reader.is_some())
    }

    pub fn reads(&self, id: NodeId) -> &[Read] {
        self.0.get(id).map_or(&[], |node| &node.reads)
    }

    /// What reading its links has had to warn of so far.
    pub fn warnings(&self, id: NodeId) -> Vec<Error> {
        let reader = self.0.get(id).and_then(|node| node.reader.as_ref());
        reader.map(|reader| reader.warnings.lock().clone()).unwrap_or_default()
    }

    /// A node's `locals`, with the `frames` of its reads. `only_link` is for one that has no input.
    pub fn locals(
        &self,
        id: NodeId,
        locals: Locals,
        frames: impl IntoIterator<Item = Frame>,
        only_link: Option<Bytes>,
    ) -> Locals {
        let Some(OfNode { reader: Some(reader), refused, .. }) = self.0.get(id) else { return locals };
        let refusals = refused.iter().map(|(name, error)| Reach::Refused(name.clone(), error.clone()));
        let own = refusals.chain([Reach::Reader(LinkReader { only_link, ..reader.clone() })]);
        let frames = frames.into_iter().chain(own.map(|reach| reach.frame(Schema::default())));
        frames.fold(locals, |locals, frame| locals.with(frame))
    }

    pub(crate) fn are_unknown(&self) -> bool {
        self.0.is_empty()
    }

    /// All of this plan that decides what the node's stages store.
    pub(crate) fn outline(&self, id: NodeId) -> Option<String> {
        self.0.get(id)?.outline.clone()
    }
}

impl Read {
    /// With the schema of each of its `ports`, and their rows where those are at hand.
    pub fn frame(&self, node: &str, schemas: Vec<Schema>, rows: Option<Vec<Arc<dyn Stream>>>) -> Frame {
        let schema = match &schemas[..] {
            [only] => only.clone(),
            several => union::unite(several).map_or_else(|_| Schema::pending(), |(united, _)| united),
        };
        let upstream = Upstream {
            name: self.name.clone(),
            id: self.node,
            slot: links::slot(node),
            picks: self.picks.clone(),
            whole: rows.map(|rows| Whole::Ports(schemas.into_iter().zip(rows).collect())),
            is_of_iteration: self.is_of_iteration,
        };
        Reach::Node(upstream).frame(schema)
    }
}
