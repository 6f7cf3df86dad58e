//! `rowcrew cancel`.

use super::POLL;
use crate::exit::{Exit, Outcome};
use crate::service;
use crate::settings::Settings;
use crate::terminal::{self, report};
use crate::views::{RunStatus, word};

#[derive(clap::Args)]
pub struct Cancel {
    /// The run's id, or a unique start or end of it
    run: String,
}

impl Cancel {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let service = service::open(settings)?;
        let id = service.find(Some(&self.run), settings).await?;
        let mut run = service.status(&id).await?;
        let resumes = run.resumes;
        if service.cancel(&id).await? {
            terminal::note("Stopping: waiting for the calls in flight, so that none is lost.");
        }
        // A resume that follows at once is not what was asked to stop.
        while run.status == RunStatus::Running && run.resumes == resumes {
            tokio::time::sleep(POLL).await;
            run = service.status(&id).await?;
        }
        terminal::print(match run.status {
            RunStatus::Cancelled => format!("Run {id} is cancelled."),
            RunStatus::Running => format!("Run {id} stopped, and has been resumed since."),
            status => format!("Run {id} had already ended: {}.", word(status)),
        });
        report::how_to_resume(&run, &settings.flags_to_repeat).into_iter().for_each(terminal::note);
        Ok(Exit::Success)
    }
}
