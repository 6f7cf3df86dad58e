//! The files that a pipeline names, for a run that takes place where they are not.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use rowcrew_connectors::files::Destination;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::run::Submission;
use rowcrew_nodes::Work;

use crate::{BoundNode, Findings, Learned, Program};

#[derive(Default)]
pub struct NamedFiles {
    /// Paths and globs.
    pub reads: BTreeSet<String>,
    pub writes: Vec<Destination>,
    /// The nodes that write those. Other Loads write to a connection.
    pub writers: BTreeSet<String>,
}

impl NamedFiles {
    /// It looks at no file, so it finds only the problems that need none.
    pub fn of(submission: &Submission, run: &RunKey, started_at: DateTime<Utc>) -> Result<Self, Findings> {
        let mut findings = Findings::default();
        let program = Program::read(submission, run, started_at, &mut findings)?;
        let mut binding = program.bind(&Learned::default());
        findings.problems.append(&mut binding.findings.problems);
        if !findings.problems.is_empty() {
            return Err(findings);
        }
        let mut files = Self { reads: program.connections.files().collect(), ..Self::default() };
        for (id, node) in program.nodes.iter().enumerate().filter(|(_, node)| !node.is_idle) {
            let BoundNode { work, parameters, .. } = binding.node(id)?;
            if let Some(node) = node.worker() {
                files.reads.extend(node.reads(parameters, &program.limits)?);
            }
            if let Work::Writing(writing) = work
                && let Some(destination) = writing.destination(parameters)?
            {
                files.writes.push(destination);
                files.writers.insert(node.name.clone());
            }
        }
        Ok(files)
    }
}
