//! `rowcrew run`.

use super::follow;
use super::order::{Pipeline, at_least_one};
use crate::exit::Outcome;
use crate::interrupt;
use crate::service::{self, Order};
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pipeline: Pipeline,
    /// The most rows in a chunk; the result is the same for any number
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    chunk_rows: Option<u64>,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Run {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let order = Order { chunk_rows: self.chunk_rows, ..self.pipeline.order(settings)? };
        let (service, interrupted) = (service::open(settings), interrupt::listen()?);
        let live = service.start(&order).await.map_err(|findings| order.file.refusal(findings))?;
        Ok(follow::and_report(live, &order.file, &interrupted, settings, self.json).await)
    }
}
