//! Which ports' rows each port's rows are made of.

use std::collections::{BTreeMap, BTreeSet};

use rowcrew_nodes::{Node, Placing};

use crate::{NodeId, Port, PortRef, Program};

pub(super) struct Family<'a> {
    pub program: &'a Program,
}

/// The ways that rows take from one node to a reader.
#[derive(Default)]
pub(super) struct Descent {
    /// The node's own ports that they start at.
    pub starts: BTreeSet<PortRef>,
    /// All later ports on the way.
    pub between: BTreeSet<PortRef>,
    /// Each of the reader's rows comes from exactly one row of the node.
    pub is_sure: bool,
}

impl<'a> Family<'a> {
    pub fn of(program: &'a Program) -> Self {
        Self { program }
    }

    /// Whether a node of a body has rows that need not come from the item.
    pub fn adopts(&self, id: NodeId) -> bool {
        let nodes = &self.program.nodes;
        let Some(within) = nodes[id].within else { return false };
        let is_of_item = |input: &PortRef| match input.port {
            Port::Item => input.node == within,
            Port::Notify => false,
            Port::Data(_) | Port::Error => nodes[input.node].within == Some(within),
        };
        nodes[id].inputs.is_empty() || !nodes[id].inputs.iter().all(is_of_item)
    }

    /// Where the links of a node's input rows come from.
    pub fn inputs(&self, id: NodeId) -> Vec<PortRef> {
        let node = &self.program.nodes[id];
        let item = node.within.filter(|_| self.adopts(id)).map(|node| PortRef { node, port: Port::Item });
        node.inputs.iter().copied().chain(item).collect()
    }

    pub fn parents(&self, PortRef { node: id, port }: PortRef) -> Vec<PortRef> {
        let node = &self.program.nodes[id];
        match port {
            Port::Notify => Vec::new(),
            Port::Data(_) => self.inputs(id).into_iter().chain(node.side).chain(node.body.output).collect(),
            Port::Error => self.inputs(id).into_iter().chain(node.side).collect(),
            Port::Item => self.inputs(id),
        }
    }

    pub fn may_break_links(&self, id: NodeId) -> bool {
        let node = &self.program.nodes[id];
        // A cached result tells its rows' parents only by their positions.
        let forgets = |target: &dyn Node| node.cache().is_some() && target.placing() == Placing::Renumbered;
        node.worker().is_some_and(|worker| worker.may_break_links() || forgets(worker)) || self.adopts_several(id)
    }

    fn adopts_several(&self, id: NodeId) -> bool {
        let settings = self.program.nodes[id].within.and_then(|within| self.program.nodes[within].as_loop());
        self.adopts(id) && settings.is_some_and(|settings| settings.batch_size() > 1)
    }

    pub fn descent(&self, from: NodeId, reader: NodeId) -> Descent {
        let mut children: BTreeMap<PortRef, Vec<PortRef>> = BTreeMap::new();
        let (mut open, mut seen, mut descent) = (self.inputs(reader), BTreeSet::new(), Descent::default());
        while let Some(port) = open.pop() {
            if port.node == from {
                descent.starts.insert(port);
            } else if seen.insert(port) {
                for parent in self.parents(port) {
                    children.entry(parent).or_default().push(port);
                    open.push(parent);
                }
            }
        }
        open.extend(&descent.starts);
        while let Some(port) = open.pop() {
            open.extend(children.get(&port).into_iter().flatten().filter(|child| descent.between.insert(**child)));
        }
        let descends = |port: &PortRef| descent.starts.contains(port) || descent.between.contains(port);
        let is_sure = |port: &PortRef| {
            let node = &self.program.nodes[port.node];
            !self.may_break_links(port.node)
                && self.inputs(port.node).iter().all(descends)
                && node.side.is_none_or(|side| !descends(&side))
                && node.body.output.filter(|_| matches!(port.port, Port::Data(_))).is_none_or(|it| descends(&it))
        };
        // A Group By reads links for its groups too.
        let is_sure = !descent.starts.is_empty()
            && !self.may_break_links(reader)
            && self.inputs(reader).iter().all(descends)
            && descent.between.iter().all(is_sure);
        Descent { is_sure, ..descent }
    }

    /// Whether the reader comes after that node's end, whichever way its rows come.
    pub fn waits_for(&self, reader: NodeId, earlier: NodeId) -> bool {
        let (mut open, mut seen) = (vec![reader], BTreeSet::new());
        while let Some(id) = open.pop() {
            let node = &self.program.nodes[id];
            // A notice also comes from a node that has failed, and so does the run's outcome.
            let is_notice = |other: &NodeId| node.inputs.contains(&PortRef { node: *other, port: Port::Notify });
            let awaited = node.earlier().filter(|other| !is_notice(other) && node.outcomes().is_none());
            open.extend(awaited.filter(|other| seen.insert(*other)));
        }
        seen.contains(&earlier)
    }
}
