//! Sees a run through to its end, and says how it went.

use std::time::Instant;

use futures::{StreamExt, TryStreamExt};
use rowcrew_contract::Error;
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::pipeline_file::PipelineFile;
use crate::service::{Live, Service};
use crate::settings::Settings;
use crate::terminal::progress::Progress;
use crate::terminal::{self, report, text};
use crate::views::{Diagnostic, RunStatus, RunView, Summary};

const MOST_UNKNOWN_LISTED: usize = 32;
const STOPPING: &str = "Stopping: waiting for the calls in flight, so that none is lost. Ctrl-C again stops at once.";

/// Shows the run's progress, and then its warnings and its error. It gives the run as it ended.
pub async fn to_end(live: Live, file: &PipelineFile, interrupted: &CancellationToken) -> RunView {
    let Live { begun, progress: mut updates, cancel, mut end } = live;
    let errors = |found: Vec<&Diagnostic>| found.into_iter().map(Error::from).collect::<Vec<_>>();
    file.show(&[], &errors(begun.warnings.iter().collect()));

    let (mut progress, mut latest) = (Progress::default(), begun.clone());
    let run = loop {
        tokio::select! {
            biased;
            () = interrupted.cancelled(), if !cancel.is_cancelled() => {
                cancel.cancel();
                progress.note(STOPPING);
            }
            ended = &mut end => break ended.unwrap_or_else(|error| broken_off(latest, &error)),
            Some(run) = updates.next() => {
                progress.show(&run);
                latest = run;
            }
        }
    };
    drop(progress);

    file.show(&[], &errors(run.warnings.iter().filter(|warning| !begun.warnings.contains(warning)).collect()));
    let error = run.error.as_ref().map(Error::from);
    match error {
        // What follows says how to go on.
        Some(error) if run.status == RunStatus::Cancelled => terminal::error(&Error::new(error.code, &error.cause)),
        error => file.show(error.as_slice(), &[]),
    }
    run
}

/// Sees a run through, and prints its summary.
pub async fn and_report(
    service: &dyn Service,
    live: Live,
    file: &PipelineFile,
    interrupted: &CancellationToken,
    settings: &Settings,
    json: bool,
) -> Exit {
    let began = Instant::now();
    let run = to_end(live, file, interrupted).await;
    if json {
        terminal::print_json(&Summary::from(&run));
    } else {
        let ending = match run.status {
            RunStatus::Succeeded => "succeeded in",
            RunStatus::Cancelled => "was cancelled after",
            _ => "failed after",
        };
        let nodes = report::nodes(&run).map(|nodes| nodes + "\n\n").unwrap_or_default();
        terminal::print(format_args!("{nodes}Run {} {ending} {}.", run.run_id, text::span(began.elapsed())));
    }
    let advice = [first_unknown(service, &run).await, report::how_to_resume(&run, &settings.flags_to_repeat)];
    advice.into_iter().flatten().for_each(terminal::note);
    run.status.into()
}

async fn first_unknown(service: &dyn Service, run: &RunView) -> Option<String> {
    let mut lines = vec![report::unknown_heading(run)?];
    let first = async { service.unknown_rows(&run.run_id).await?.take(MOST_UNKNOWN_LISTED).try_collect().await };
    // The run has ended as it has, even if they cannot be fetched now.
    let first: Vec<Diagnostic> = first.await.inspect_err(terminal::warning).unwrap_or_default();
    lines.extend(first.iter().map(report::unknown_row));
    let more = run.unknown_count?.saturating_sub(first.len() as u64);
    lines.extend((more > 0).then(|| format!("  and {more} more, which `rowcrew status {}` lists", run.run_id)));
    Some(lines.join("\n"))
}

fn broken_off(latest: RunView, error: &Error) -> RunView {
    RunView { status: RunStatus::Failed, error: Some(error.into()), resumable: true, ..latest }
}
