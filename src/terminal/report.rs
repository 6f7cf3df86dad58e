//! What is said of a run: what each node did, the rows whose outcome is unknown, and how to go on.

use indicatif::HumanCount;
use rowcrew_contract::{Code, Error};

use super::text::{counted, table, visible};
use crate::views::{Diagnostic, RunView, word};

/// Absent until the run has first told of its progress.
pub fn nodes(run: &RunView) -> Option<String> {
    let rows = run.nodes.iter().map(|(name, node)| {
        let counts = [node.counts.rows_in, node.counts.rows_out, node.counts.rows_failed];
        let words = [name.clone(), node.kind.clone(), word(node.status)];
        words.into_iter().chain(counts.map(|count| HumanCount(count).to_string())).collect()
    });
    let header = ["NODE", "TYPE", "STATUS", "ROWS IN", "ROWS OUT", "FAILED"];
    (!run.nodes.is_empty()).then(|| table(&header, rows, |column| column > 2))
}

/// What stands above the rows whose outcome is unknown, if there are any.
pub fn unknown_heading(run: &RunView) -> Option<String> {
    let count = run.unknown_count.filter(|count| *count > 0)?;
    Some(format!("The outcome of {} is unknown:", counted(count as usize, "write")))
}

pub fn unknown_row(row: &Diagnostic) -> String {
    visible(&format!("  {}: {}", Error::from(row).place().unwrap_or_default(), row.cause))
}

/// `flags` are those that lead to the run's project.
pub fn how_to_resume(run: &RunView, flags: &str) -> Option<String> {
    let resume = format!("rowcrew resume {}{flags}", run.run_id);
    let is_stuck = run.error.as_ref().is_none_or(|error| error.whole.code == Code::OutcomeUnknown);
    run.resumable.then(|| match is_stuck && run.unknown_count > Some(0) {
        false => format!("Finished work is kept. To go on from here:\n  {resume}"),
        true => format!(
            "Finished work is kept. Ask the API whether it has those writes, then go on with one of:\n  \
             {resume} --unknown skip    (sends none of them again)\n  \
             {resume} --unknown resend  (sends all of them again)"
        ),
    })
}

pub fn lack_of_workers(run: &RunView) -> Option<&'static str> {
    run.waits_for_a_worker.then_some("The server has no worker now, so the run waits for a `rowcrew worker` to join.")
}
