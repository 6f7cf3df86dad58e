//! The items and variables that a node sees, before the run and in an iteration alike.

use std::sync::Arc;

use rowcrew_rows::links::Reach;
use rowcrew_rows::{Frame, FrameKind, Locals};

use super::{Binding, Flows};
use crate::{NodeId, PortRef, Program};

/// Those of one of a node's rulers.
pub enum Variables {
    /// Or they are yet to be.
    Set(Frame),
    /// All null.
    Skipped(Frame),
}

impl Binding {
    /// `outer` is what the Loops around the node give it. A later Variable hides an earlier one, unless it was skipped,
    /// or some rows have gone round it.
    pub fn locals(
        &self,
        program: &Program,
        reader: NodeId,
        outer: &Locals,
        of: impl Fn(NodeId) -> Variables,
        flows: impl Fn(PortRef) -> Flows,
    ) -> Locals {
        let (mut frames, mut set) = (Vec::new(), Vec::new());
        for &ruler in &self.standings[reader].rulers {
            match of(ruler) {
                Variables::Set(frame) => set.push(frame),
                Variables::Skipped(frame) => frames.push(frame),
            }
        }
        frames.append(&mut set);
        for contest in &self.standings[reader].contests {
            let verdict = self.judge(program, reader, contest, &flows);
            for frame in frames.iter_mut().filter(|frame| verdict.losers.contains(&frame.owner)) {
                *frame = frame.clone().without(&contest.name);
            }
            frames.extend(verdict.ambiguity);
        }
        let frames = frames.into_iter().filter(|frame| !frame.schema.columns.is_empty());
        let frames = frames.map(|frame| self.variables_for(program, reader, frame));
        frames.fold(in_own_file(program, reader, outer), |locals, frame| locals.with(frame))
    }

    /// A node's variables as `reader` finds them: in the frame, or else in its rows' links.
    fn variables_for(&self, program: &Program, reader: NodeId, frame: Frame) -> Frame {
        if frame.kind != FrameKind::Variables || !self.sets_by_row(frame.owner) {
            return frame;
        }
        let (node, hides) =
            (program.nodes[frame.owner].name.clone(), self.standings[reader].passed.contains(&frame.owner));
        Frame { kind: FrameKind::Links(Arc::new(Reach::Variables { node, hides })), ..frame }
    }
}

/// A sub-workflow means the same whoever calls it, so its caller's items lose their names there.
fn in_own_file(program: &Program, reader: NodeId, outer: &Locals) -> Locals {
    let node = &program.nodes[reader];
    if node.within.is_none_or(|within| Arc::ptr_eq(&program.nodes[within].file, &node.file)) {
        return outer.clone();
    }
    outer.changed(|frame| match frame.kind {
        FrameKind::Item { index, .. } => {
            Frame { kind: FrameKind::Item { variable: "".into(), index }, ..frame.clone() }
        }
        _ => frame.clone(),
    })
}
