//! Binds what is left of a node whose settings have a fault, so that this one hides no other.

use rowcrew_nodes::Steering;
use rowcrew_nodes::catalogue::Salvaged;
use rowcrew_rows::Schema;

use super::{Binder, Given};
use crate::{Findings, NodeId};

impl Binder<'_> {
    /// Only its problems are kept: its ports and columns may not be the ones that were meant.
    pub(super) fn bind_salvaged(&mut self, id: NodeId, given: Given) {
        let node = &self.program.nodes[id];
        let Some(Salvaged { node: rest, gaps }) = &node.salvaged else { return };
        let (unknown, mut found) = (Schema::pending(), Findings::default());
        let input = if node.inputs.is_empty() && rest.takes_input() { &unknown } else { given.input };
        let given = Given { input, side: rest.side_input().map(|_| &unknown), ..given };
        self.program.bind_node(id, &**rest, given, &mut found);
        for problem in found.problems.into_iter().filter_map(|problem| gaps.sift(problem)) {
            self.binding.findings.problem(node, problem);
        }
        if let Some(Steering::Loop(settings)) = rest.steering().filter(|_| !gaps.touch("item_variable")) {
            let input = if gaps.touch("over") { &unknown } else { input };
            self.bind_loop(id, settings, Given { input, ..given }, None);
        }
    }
}
