//! `rowcrew download`.

use std::path::PathBuf;

use super::order::{Params, Pipeline};
use crate::exit::Outcome;
use crate::service::{self, Service};
use crate::settings::Settings;
use crate::terminal::{self, report, text};
use crate::views::{RunStatus, word};

#[derive(clap::Args)]
#[command(mut_arg("given", |param| param.requires("pipeline")))]
pub struct Download {
    /// The run's id, or a unique start or end of it [default: the latest run]
    run: Option<String>,
    /// The run's pipeline file, if the run was started from another folder
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    params: Params,
}

impl Download {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let remote = service::remote("`download`", settings)?;
        let order = self.pipeline.clone().map(|file| Pipeline { file, params: self.params.clone() }.order(settings));
        let id = <dyn Service>::find(&remote, self.run.as_deref(), settings).await?;
        if remote.status(&id).await?.status == RunStatus::Running {
            terminal::note(format_args!("Waiting for run {id} to end. Ctrl-C leaves it going."));
        }
        let (run, paths) = remote.fetch(&id, order.transpose()?).await?;
        paths.iter().map(|path| text::visible(path)).all(terminal::print);
        run.error.iter().for_each(|error| terminal::error(&error.into()));
        terminal::note(format_args!(
            "Fetched {} of run {id} ({}).",
            text::counted(paths.len(), "file"),
            word(run.status)
        ));
        report::how_to_resume(&run, &settings.flags_to_repeat).into_iter().for_each(terminal::note);
        Ok(run.status.into())
    }
}
