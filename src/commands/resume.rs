//! `rowcrew resume`.

use std::path::{Path, PathBuf};

use rowcrew_contract::run::UnknownPolicy;
use rowcrew_contract::{Code, Error};

use super::follow;
use super::order::{Params, at_least_one};
use crate::exit::Outcome;
use crate::pipeline_file::PipelineFile;
use crate::service::{self, EarlierOrder, Order};
use crate::settings::Settings;
use crate::{interrupt, terminal};

#[derive(clap::Args)]
pub struct Resume {
    /// The run's id, or a unique start or end of it [default: the latest run]
    run: Option<String>,
    /// What to do with the writes that the API may have processed
    #[arg(long, value_name = "WHAT")]
    unknown: Option<Unknown>,
    /// The pipeline file, if it has moved, or if the run was sent to a server from another folder
    #[arg(long, value_name = "FILE")]
    pipeline: Option<PathBuf>,
    #[command(flatten)]
    params: Params,
    /// The most rows in a chunk [default: as before]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    chunk_rows: Option<u64>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Unknown {
    /// Pass their rows on, with null columns
    Skip,
    /// Send them again
    Resend,
}

impl Resume {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let service = service::open(settings)?;
        let id = service.find(self.run.as_deref(), settings).await?;
        let EarlierOrder { path, mut params, chunk_rows } = service.last_order(&id, self.pipeline.as_deref()).await?;
        params.extend(self.params.by_name()?);
        let here = std::env::current_dir().unwrap_or_default();
        let path: &Path = path.strip_prefix(&here).unwrap_or(&path);
        let file = PipelineFile::read(path, settings.limits).map_err(where_it_was)?;
        let order = Order { file, params, chunk_rows: self.chunk_rows.or(chunk_rows), keep_rows: false };
        let unknown = self.unknown.map(|unknown| match unknown {
            Unknown::Skip => UnknownPolicy::Skip,
            Unknown::Resend => UnknownPolicy::Resend,
        });

        let interrupted = interrupt::listen_while_running(settings)?;
        let live = service
            .resume(&id, &order, unknown, &interrupted)
            .await
            .map_err(|findings| order.file.refusal(findings))?;
        terminal::note(format_args!("Resuming run {id} of {}.", path.display()));
        Ok(follow::and_report(&*service, live, &order.file, &interrupted, settings, self.json).await)
    }
}

fn where_it_was(error: Error) -> Error {
    match error.code {
        Code::FileNotFound => error.mend("put it back where it was when the run began, or name it with `--pipeline`"),
        _ => error,
    }
}
