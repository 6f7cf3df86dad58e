//! Checks a whole pipeline before any row is read or call made.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use rowcrew_connectors::connections::Connection;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Folder, Secrets};
use rowcrew_contract::run::Submission;
use rowcrew_contract::{Code, Error};

use crate::includes::Includes;
use crate::{Binding, Findings, Learned, Program};

pub struct Checked {
    pub program: Program,
    /// With nothing learned yet.
    pub binding: Binding,
    pub warnings: Vec<Error>,
    /// Sources whose files cannot be read now. That is no fault of the pipeline file's, and fails a run.
    pub unreadable: Vec<Error>,
}

/// Looks at the sources' files, and keeps what they showed in `submission`. It blocks.
pub fn preflight(
    submission: &mut Submission,
    run: &RunKey,
    started_at: DateTime<Utc>,
    folder: &Arc<dyn Folder>,
    secrets: &Arc<dyn Secrets>,
    with_content: bool,
) -> Result<Checked, Findings> {
    let mut findings = Findings::default();
    submission.glances.clear();
    let mut includes = Includes::from_folder(&**folder);
    let mut program = Program::read(submission, run, started_at, &mut includes, &mut findings)?;
    submission.includes = includes.texts;
    let mut unreadable = Findings::default();
    for (id, node) in program.nodes.iter().enumerate() {
        let Some(source) = node.node.as_ref().filter(|source| !source.takes_input() && node.is_there_at_start()) else {
            continue;
        };
        match source.glance(&program.context(id, folder, secrets), with_content) {
            Ok(glance) => drop(submission.glances.insert(node.name.clone(), glance)),
            Err(error) if error.setting.is_empty() => unreadable.warning(node, error.under("path")),
            Err(error) => unreadable.warning(node, error),
        }
    }
    program.glances.clone_from(&submission.glances);

    let mut binding = program.bind(&Learned::default());
    let Findings { problems, warnings } = std::mem::take(&mut binding.findings);
    findings.problems.extend(problems);
    refuse_read_only(&program, &**folder, &mut findings);
    findings.warnings.extend(warnings);
    if findings.problems.is_empty() {
        return Ok(Checked { program, binding, warnings: findings.warnings, unreadable: unreadable.warnings });
    }
    findings.warnings.extend(unreadable.warnings.into_iter().filter(|error| error.code == Code::FileNotFound));
    Err(findings)
}

/// Finds the nodes that would write to an SQLite file which is only a copy here.
fn refuse_read_only(program: &Program, folder: &dyn Folder, findings: &mut Findings) {
    for node in &program.nodes {
        if let Some(name) = node.node.as_ref().and_then(|node| node.writes_to())
            && let Ok(Some(Connection::Database(database))) = node.file.connections.get(name)
            && let Some(Err(error)) = database.file().map(|path| folder.database(&node.file.locate(&path), true))
            && error.code == Code::ReadOnlyDatabase
        {
            findings.problem(node, error.under("connection"));
        }
    }
}
