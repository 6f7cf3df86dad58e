//! `rowcrew status`.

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
        if self.json {
            terminal::print_json(&run);
        } else {
            let parts = [
                Some(facts(&run)),
                report::nodes(&run),
                report::unknown_rows(&run, usize::MAX),
                report::how_to_resume(&run, &settings.flags_to_repeat),
            ];
            terminal::print(parts.into_iter().flatten().collect::<Vec<_>>().join("\n\n"));
        }
        Ok(Exit::Success)
    }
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
