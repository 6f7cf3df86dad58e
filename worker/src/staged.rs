//! A Load's staged parts, and the marks by which a repeated publish knows its own targets.

use std::collections::HashSet;

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::{CallState, Entry, Segment, Stamp};
use rowcrew_contract::ports::{Append, PageKey, Safety};
use rowcrew_contract::task::Payload;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{RunContext, Staged, Writing};
use rowcrew_plan::{Branch, NodeId, Program};
use tokio::runtime::Handle;

use crate::task::Running;

/// `id` is the Load, or the Node Call that ran it. Failed rows and notices that it has appended stay as the record of
/// that failure, and are no reason to refuse the resume that mends it.
pub(crate) fn publish(
    program: &Program,
    id: NodeId,
    writing: &dyn Writing,
    context: &RunContext,
    staged: &mut dyn Staged,
) -> Result<()> {
    match writing.appends().then(|| program.branch(id)) {
        Some(Branch::Errors) if staged.count() == 0 && staged.is_marked(&writing.target(&context.parameters)?)? => {
            Ok(())
        }
        // Other notices are another load, and the same ones land once.
        Some(Branch::Notices) if program.nodes[id].within.is_none() => {
            let parts = (0..staged.count()).map(|index| staged.get(index)).collect::<Result<Vec<_>>>()?;
            let node = format!("{}.{}", context.node, Digest::of_all(parts));
            writing.publish(&RunContext { node, ..context.clone() }, staged)
        }
        _ => writing.publish(context, staged),
    }
}

pub(crate) struct StagedParts<'a> {
    running: &'a Running,
    /// Marks are intents in the journal, at a site of their own, with targets for positions.
    page: PageKey,
    marks: Option<HashSet<Bytes>>,
}

impl<'a> StagedParts<'a> {
    pub fn new(running: &'a Running, node: &str) -> Self {
        let (attempt, site) = (running.task.attempt.clone(), format!("{node}.targets"));
        Self {
            running,
            page: PageKey { attempt, site, first: Bytes::new(), last: Bytes::from_static(&[0xff]) },
            marks: None,
        }
    }

    async fn stored_marks(&self) -> Result<HashSet<Bytes>> {
        let (ports, run) = (&self.running.worker.ports, &self.running.job.run);
        let mut marks = HashSet::new();
        for segment in ports.state.pages(run, &self.page.site, None).await?.into_iter().flat_map(|page| page.segments) {
            marks.extend(
                Segment::decode(&ports.blobs.fetch(run, &segment).await?)?.0.into_iter().map(|entry| entry.first),
            );
        }
        Ok(marks)
    }
}

impl Staged for StagedParts<'_> {
    fn count(&self) -> usize {
        self.running.task.pieces.len()
    }

    fn get(&mut self, index: usize) -> Result<Bytes> {
        self.running.fetch(&self.running.task.pieces[index].part)
    }

    fn mark(&mut self, targets: &[&str]) -> Result<()> {
        if targets.is_empty() {
            return Ok(());
        }
        let targets: Vec<Bytes> = targets.iter().map(|target| Bytes::from(target.to_string())).collect();
        let entry = |first: &Bytes| Entry {
            first: first.clone(),
            last: None,
            request: Digest::default(),
            asker: None,
            stamp: Stamp(self.page.attempt.generation, self.page.attempt.number, 0),
            state: CallState::Intended,
        };
        let segment = Payload::Inline(Segment(targets.iter().map(entry).collect()).encode());
        let append = Append { segment, safety: Safety::Fenced, claim: None };
        if !Handle::current().block_on(self.running.worker.ports.state.append(&self.page, append))? {
            return Err(Error::new(Code::WorkerLost, "the task has passed to another worker"));
        }
        if let Some(marks) = &mut self.marks {
            marks.extend(targets);
        }
        Ok(())
    }

    fn is_marked(&mut self, target: &str) -> Result<bool> {
        if self.marks.is_none() {
            self.marks = Some(Handle::current().block_on(self.stored_marks())?);
        }
        Ok(self.marks.as_ref().is_some_and(|marks| marks.contains(target.as_bytes())))
    }
}
