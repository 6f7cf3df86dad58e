//! `rowcrew runs`.

use super::order::at_least_one;
use crate::exit::{Exit, Outcome};
use crate::service;
use crate::settings::Settings;
use crate::terminal::{self, text};
use crate::views::{RunView, word};

#[derive(clap::Args)]
pub struct Runs {
    /// The most runs to list, the latest first
    #[arg(long, value_name = "N", default_value = "50", value_parser = at_least_one)]
    limit: u64,
    /// Print the runs as a JSON list
    #[arg(long)]
    json: bool,
}

impl Runs {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let most = usize::try_from(self.limit).unwrap_or(usize::MAX);
        let mut runs = service::open(settings)?.runs(most.saturating_add(1)).await?;
        let has_more = runs.len() > most;
        runs.truncate(most);
        if self.json {
            terminal::print_json(&runs);
        } else if runs.is_empty() {
            let (project, place) = (&settings.project.name, settings.place_of_runs());
            terminal::note(format_args!("The project `{project}` has no runs {place}."));
        } else {
            let header = ["RUN", "PIPELINE", "STATUS", "STARTED", "TOOK", "ERROR"];
            terminal::print(text::table(&header, runs.iter().map(row), |column| column == 4));
        }
        if has_more {
            terminal::note("There are older runs: raise `--limit` to see them.");
        }
        Ok(Exit::Success)
    }
}

fn row(run: &RunView) -> Vec<String> {
    let took = run.ended_at.and_then(|ended_at| (ended_at - run.started_at).to_std().ok());
    vec![
        run.run_id.clone(),
        run.pipeline.clone(),
        word(run.status),
        text::local_time(run.started_at),
        took.map(text::span).unwrap_or_default(),
        run.error.as_ref().map(|error| error.whole.code.to_string()).unwrap_or_default(),
    ]
}
