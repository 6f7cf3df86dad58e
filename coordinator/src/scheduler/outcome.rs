//! Tells the stages that wait for an end how it went: a node's in a failed run, and the run's own.

use rowcrew_contract::graph::{Content, Graph, Intake, StreamId};
use rowcrew_contract::run::{Counts, NodeEnd};

use super::Scheduler;

impl Scheduler {
    /// If all that does not wait for the run's end has succeeded. It says whether that was news to any stage.
    pub(super) fn tell_success(&mut self) -> bool {
        let mut stages = self.stages.iter().zip(follow_run_end(&self.graph)).enumerate();
        stages.all(|(id, (state, follows))| follows || (state.ended && self.diverting_node(id).is_none()))
            && self.tell_run_end(None)
    }

    /// Takes one step: the nodes of the run itself are told first, then the run's end, then the nodes that follow it.
    pub(super) fn tell_failure(&mut self) -> bool {
        if self.end_notices() {
            return true;
        }
        let follows = follow_run_end(&self.graph);
        let untold = self.graph.stages.iter().enumerate().filter_map(|(id, stage)| match &stage.intake {
            Intake::NodeEnd(node) if self.stages[id].node_end.is_none() => Some((id, node.clone())),
            _ => None,
        });
        let next = untold.min_by_key(|(id, _)| follows[*id]);
        let message = self.error().map(|error| format!("{}: {error}", error.code));
        if next.as_ref().is_none_or(|(id, _)| follows[*id]) && self.tell_run_end(Some(message.unwrap_or_default())) {
            return true;
        }
        let Some((stage, node)) = next else { return false };
        self.stages[stage].node_end = Some(self.node_end(&node));
        true
    }

    /// Ends one stream of notices from a Loop that has begun and will not end, with those of its open tasks.
    fn end_notices(&mut self) -> bool {
        let mut cut_short = self.stages.iter().enumerate().filter(|(_, state)| state.next > 0 && !state.ended);
        let stream = cut_short.find_map(|(stage, state)| {
            let mut outputs = self.graph.stages[stage].outputs.iter().zip(&state.streams);
            let output = outputs.position(|(planned, stream)| planned.content == Content::Notices && !stream.failed)?;
            Some(StreamId { stage, output })
        });
        let Some(stream @ StreamId { stage, output }) = stream else { return false };
        let mut parts = Vec::new();
        for slot in self.stages[stage].open.values() {
            parts.extend(slot.finished().into_iter().flat_map(|finished| finished.outputs[output].clone()));
            parts.extend(slot.tally.notices.iter().filter(|(of, _)| *of == output).map(|(_, part)| part.clone()));
        }
        self.stages[stage].streams[output].failed = true;
        for &(reader, arm) in self.readers.get(&stream).into_iter().flatten() {
            let inbox = &mut self.stages[reader].inbox;
            parts.iter().for_each(|part| inbox.push(arm, part.clone()));
            inbox.end(arm);
        }
        true
    }

    fn tell_run_end(&mut self, failure: Option<String>) -> bool {
        let end = NodeEnd { succeeded: failure.is_none(), skipped: false, counts: Counts::default(), message: failure };
        let stages = self.graph.stages.iter().zip(&mut self.stages);
        let untold = stages.filter(|(stage, state)| stage.intake == Intake::RunEnd && state.node_end.is_none());
        untold.map(|(_, state)| state.node_end = Some(end.clone())).count() > 0
    }
}

/// For each stage, whether it waits for the run's end, or for a stage that does.
fn follow_run_end(graph: &Graph) -> Vec<bool> {
    let mut follows: Vec<bool> = Vec::new();
    for stage in &graph.stages {
        let watched = if let Intake::NodeEnd(node) = &stage.intake { graph.node(node) } else { None };
        let streams = stage.inputs.iter().chain(&stage.values).map(|stream| &stream.stage);
        let mut earlier = streams.chain(&stage.after).chain(watched.iter().flat_map(|node| &node.stages));
        follows.push(stage.intake == Intake::RunEnd || earlier.any(|stage| follows.get(*stage) == Some(&true)));
    }
    follows
}
