//! `rowcrew status`.

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use rowcrew_contract::Result;

use crate::exit::{Exit, Outcome};
use crate::service;
use crate::settings::Settings;
use crate::terminal::{self, report, text};
use crate::views::{Diagnostic, RunView, word};

#[derive(clap::Args)]
pub struct Status {
    /// The run's id, or a unique start or end of it [default: the latest run]
    run: Option<String>,
    /// Print the run as one JSON object
    #[arg(long)]
    json: bool,
}

impl Status {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let service = service::open(settings)?;
        let run = service.status(&service.find(self.run.as_deref(), settings).await?).await?;
        report::lack_of_workers(&run).into_iter().for_each(terminal::note);
        let unknown = match run.unknown_count > Some(0) {
            true => service.unknown_rows(&run.run_id).await?,
            false => stream::empty().boxed(),
        };
        if self.json {
            terminal::print_json_with_list(&run, "unknown", unknown).await?;
        } else {
            print(&run, unknown, settings).await?;
        }
        Ok(Exit::Success)
    }
}

async fn print(run: &RunView, mut unknown: BoxStream<'_, Result<Diagnostic>>, settings: &Settings) -> Result<()> {
    let parts = [Some(facts(run)), report::nodes(run), report::unknown_heading(run)];
    let mut is_read = terminal::print(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"));
    while is_read && let Some(row) = unknown.try_next().await? {
        is_read = terminal::print(report::unknown_row(&row));
    }
    if let Some(advice) = report::how_to_resume(run, &settings.flags_to_repeat) {
        terminal::print(format_args!("\n{advice}"));
    }
    Ok(())
}

fn facts(run: &RunView) -> String {
    let said = |found: &Diagnostic| format!("{}: {}", found.whole.code, found.whole.message);
    let mut facts = vec![
        ("Run", run.run_id.clone()),
        ("Pipeline", run.pipeline.clone()),
        ("Status", word(run.status)),
        ("Started", text::local_time(run.started_at)),
    ];
    facts.extend(run.ended_at.map(|at| ("Ended", text::local_time(at))));
    facts.extend((run.resumes > 0).then(|| ("Resumed", text::counted(run.resumes as usize, "time"))));
    facts.extend(run.error.iter().map(|error| ("Error", said(error))));
    facts.extend(run.warnings.iter().map(|warning| ("Warning", said(warning))));
    facts.iter().map(|(name, fact)| format!("{name:10}{}", text::visible(fact))).collect::<Vec<_>>().join("\n")
}
