//! Which nodes deal with failures, and so have their work to do when a row fails the run.

use rowcrew_contract::graph::OnFailure;

use crate::{NodeId, Port, PortRef, Program};

/// Where all of a node's rows come from. Each outlasts more than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Branch {
    Main,
    /// From `error` ports, and perhaps `notify` ports too.
    Errors,
    Notices,
}

impl Program {
    /// For a node in a body, only the ports within its outermost Loop count.
    pub fn branch(&self, id: NodeId) -> Branch {
        let outermost = self.nodes[id].within.map(|_| self.outermost(id));
        let counts = |node| outermost.is_none_or(|outermost| node != outermost && self.outermost(node) == outermost);
        let mut known: Vec<Branch> = Vec::new();
        for node in &self.nodes[..=id] {
            let of_input = |&PortRef { node, port }: &PortRef| match (port, known.get(node)) {
                (_, None) => Branch::Main,
                _ if !counts(node) => Branch::Main,
                (Port::Notify, _) => Branch::Notices,
                (Port::Error, Some(branch)) => Branch::Errors.max(*branch),
                (Port::Data(_) | Port::Item, Some(branch)) => *branch,
            };
            known.push(node.inputs.iter().map(of_input).min().unwrap_or(Branch::Main));
        }
        known[id]
    }

    /// Whether a row that fails at the node, or in its body, fails the run only once its error branch has ended.
    pub(crate) fn fails_late(&self, id: NodeId) -> bool {
        let inner = self.nodes[id].as_loop().map(|_| self.run_by(id)).unwrap_or_default();
        inner.into_iter().chain([id]).any(|id| self.planned_failure(id) == OnFailure::DivertThenFail)
    }
}
