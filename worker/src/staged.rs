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
/// that failure, and a resume adds only those that are new.
pub(crate) fn publish(
    program: &Program,
    id: NodeId,
    writing: &dyn Writing,
    context: &RunContext,
    staged: &mut dyn Staged,
) -> Result<()> {
    let is_of_failures = || program.outwards(id).any(|node| program.branch(node) != Branch::Main);
    if !writing.appends() || !is_of_failures() {
        return writing.publish(context, staged);
    }
    if staged.count() == 0 && staged.is_marked(&writing.target(&context.parameters)?)? {
        return Ok(());
    }
    writing.publish_news(context, staged)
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

    fn marks(&mut self) -> Result<&HashSet<Bytes>> {
        let marks = self.marks.take().map_or_else(|| Handle::current().block_on(self.stored_marks()), Ok)?;
        Ok(self.marks.insert(marks))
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
        Ok(self.marks()?.contains(target.as_bytes()))
    }

    fn marks_after(&mut self, start: &str) -> Result<Vec<String>> {
        let rests = self.marks()?.iter().filter_map(|mark| mark.strip_prefix(start.as_bytes()));
        Ok(rests.map(|rest| String::from_utf8_lossy(rest).into_owned()).collect())
    }
}
