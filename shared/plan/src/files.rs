//! The files that a pipeline names, for a run that takes place where they are not.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use rowcrew_connectors::files::Destination;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::run::Submission;
use rowcrew_nodes::Work;

use crate::includes::Includes;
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
    /// It looks at no file but sub-workflows', so it finds only the problems that need none.
    pub fn of(
        submission: &Submission,
        run: &RunKey,
        started_at: DateTime<Utc>,
        folder: &dyn Folder,
    ) -> Result<Self, Findings> {
        let mut findings = Findings::default();
        let mut includes = Includes::from_folder(folder);
        let program = Program::read(submission, run, started_at, &mut includes, &mut findings)?;
        let mut binding = program.bind(&Learned::default());
        findings.problems.append(&mut binding.findings.problems);
        if !findings.problems.is_empty() {
            return Err(findings);
        }
        let of_connections =
            program.files.iter().flat_map(|file| file.connections.files().map(|path| file.locate(&path)));
        let mut files = Self { reads: of_connections.chain(includes.texts.into_keys()).collect(), ..Self::default() };
        for (id, node) in program.nodes.iter().enumerate().filter(|(_, node)| !node.is_idle) {
            let BoundNode { work, parameters, .. } = binding.node(id)?;
            if let Some(worker) = node.worker() {
                files
                    .reads
                    .extend(worker.reads(parameters, &program.limits)?.iter().map(|path| node.file.locate(path)));
            }
            if let Work::Writing(writing) = work
                && let Some(mut destination) = writing.destination(parameters)?
            {
                destination.texts.iter_mut().take(1).for_each(|start| *start = node.file.locate(start));
                files.writes.push(destination);
                files.writers.insert(node.name.clone());
            }
        }
        Ok(files)
    }
}
