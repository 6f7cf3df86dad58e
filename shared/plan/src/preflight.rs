//! Checks a whole pipeline before any row is read or call made.

use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use rowcrew_connectors::access::Access;
use rowcrew_connectors::connections::Connection;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Folder, Secrets};
use rowcrew_contract::run::Submission;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::Work;

use crate::includes::Includes;
use crate::{Binding, BoundNode, Findings, Learned, Program};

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
    let (checked, problems) = inspect(submission, run, started_at, folder, secrets, with_content)?;
    if problems.is_empty() {
        return Ok(checked);
    }
    let missing = checked.unreadable.into_iter().filter(|error| error.code == Code::FileNotFound);
    Err(Findings { problems, warnings: checked.warnings.into_iter().chain(missing).collect() })
}

/// Preflight for an editor, which also wants to know what it can of a pipeline that has problems.
pub fn inspect(
    submission: &mut Submission,
    run: &RunKey,
    started_at: DateTime<Utc>,
    folder: &Arc<dyn Folder>,
    secrets: &Arc<dyn Secrets>,
    with_content: bool,
) -> Result<(Checked, Vec<Error>)> {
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
    refuse_hosts(&program, run, &**folder, &**secrets, &mut findings);
    refuse_shared_files(&program, &binding, &mut findings);
    findings.warnings.extend(warnings);
    // A node that also runs as a Node Call's target is bound twice.
    let mut seen = HashSet::new();
    findings.problems.retain(|problem| seen.insert(format!("{problem:?}")));
    findings.warnings.retain(|warning| seen.insert(format!("{warning:?}")));
    Ok((Checked { program, binding, warnings: findings.warnings, unreadable: unreadable.warnings }, findings.problems))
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

/// Finds the connections that name a host outside `ALLOWED_HOSTS`.
fn refuse_hosts(program: &Program, run: &RunKey, folder: &dyn Folder, secrets: &dyn Secrets, findings: &mut Findings) {
    let access = Access { account: &run.project.account, secrets, folder, limits: program.limits, tokens: None };
    for file in program.files.iter().filter(|_| access.hosts().is_set()) {
        for (name, _, connection) in file.connections.iter() {
            let refusal = connection.system().check_hosts(&access).err();
            findings.problems.extend(refusal.map(|error| file.placed(error.under(name).under("connections"))));
        }
    }
}

/// Finds the Loads that would replace each other's file. Those that may not run, or run in a set order, are let be.
fn refuse_shared_files(program: &Program, binding: &Binding, findings: &mut Findings) {
    let mut is_steered = Vec::new();
    let mut writers = HashMap::new();
    for (id, node) in program.nodes.iter().enumerate() {
        let follows_steered = node.earlier().any(|earlier| is_steered.get(earlier) == Some(&true));
        let may_not_run = node.is_idle || node.within.is_some() || node.kind == "decision";
        is_steered.push(follows_steered || may_not_run || !node.after.is_empty());
        let Some(path) = binding.node(id).ok().filter(|_| !is_steered[id]).and_then(only_file) else { continue };
        let located = node.file.locate(&path);
        let file: PathBuf = Path::new(&located).components().filter(|step| *step != Component::CurDir).collect();
        if let Some(other) = writers.insert(file, &node.name) {
            let cause = format!("`{other}` writes {path} too, and one would replace the other's rows");
            let mend = "give it another path, or let one Load read both inputs, as in `from: [a, b]`";
            findings.problem(node, Error::new(Code::InvalidSetting, cause).mend(mend).under("path"));
        }
    }
}

/// The path of a Load that writes one file, known before the run.
fn only_file(node: &BoundNode) -> Option<String> {
    let Work::Writing(writing) = &node.work else { return None };
    writing.destination(&node.parameters).ok()??.only_path().map(String::from)
}
