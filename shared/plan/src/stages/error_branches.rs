//! Lets an error branch end where it also reads the `error` ports of nodes behind the one that fails the run.
//!
//! Those nodes get all of that one's other rows, or they would never end. What follows them waits for its success.

use std::collections::BTreeSet;

use rowcrew_contract::graph::{Content, OnFailure, Output, Stage, StreamId};
use rowcrew_contract::ids::StageId;
use rowcrew_nodes::ERROR_PORT;

use super::Planner;
use crate::{Branch, NodeId};

impl Planner<'_> {
    pub(super) fn free_error_branches(&mut self) {
        for (id, node) in self.program.nodes.iter().enumerate() {
            if node.within.is_none() && node.on_failure == OnFailure::DivertThenFail {
                self.free_branch_of(id);
            }
        }
    }

    fn free_branch_of(&mut self, id: NodeId) {
        let program = self.program;
        let is_own = |output: &Output| output.node == program.nodes[id].name;
        let fails = |output: &Output| is_own(output) && output.fails_with_row && output.content != Content::Deliveries;
        let cut_off = self.downstream(fails);
        let told = self.downstream(|output| is_own(output) && output.content == Content::Port(ERROR_PORT.into()));
        let is_of_branch = |stage: &StageId| {
            let head = self.stages[*stage].nodes.first().and_then(|name| program.id(name).ok());
            head.is_some_and(|head| program.branch(head) != Branch::Main)
        };
        let mut needed: BTreeSet<StageId> = told.intersection(&cut_off).copied().filter(is_of_branch).collect();
        if needed.is_empty() {
            return;
        }
        for (at, stage) in self.stages.iter_mut().enumerate().rev() {
            if needed.contains(&at) {
                needed.extend(earlier(stage));
            } else if cut_off.contains(&at) && !stage.aftermath {
                stage.after.extend(self.own[id].iter().filter(|own| **own < at));
            }
            stage.outputs.iter_mut().filter(|output| fails(output)).for_each(|output| output.fails_with_row = false);
        }
    }

    /// The stages that read or wait for such an output, at any remove.
    fn downstream(&self, is_start: impl Fn(&Output) -> bool) -> BTreeSet<StageId> {
        let mut found = BTreeSet::new();
        let starts = |stream: &StreamId| is_start(&self.stages[stream.stage].outputs[stream.output]);
        for (at, stage) in self.stages.iter().enumerate() {
            if stage.inputs.iter().chain(&stage.values).any(starts) || earlier(stage).any(|it| found.contains(&it)) {
                found.insert(at);
            }
        }
        found
    }
}

fn earlier(stage: &Stage) -> impl Iterator<Item = StageId> {
    stage.inputs.iter().chain(&stage.values).map(|stream| stream.stage).chain(stage.after.iter().copied())
}
