//! `rowcrew run`.

use super::follow;
use super::order::{Pipeline, at_least_one};
use crate::exit::{Exit, Outcome};
use crate::service::{self, Order};
use crate::settings::Settings;
use crate::views::Summary;
use crate::{interrupt, terminal};

#[derive(clap::Args)]
pub struct Run {
    #[command(flatten)]
    pipeline: Pipeline,
    /// The most rows in a chunk; the result is the same for any number
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    chunk_rows: Option<u64>,
    /// Keep every node's rows for `rowcrew trace`, even after a success
    #[arg(long)]
    keep_rows: bool,
    /// With `--server`: print the run's id and return, and leave its files for `rowcrew download`
    #[arg(long)]
    detach: bool,
    /// Print the summary as one JSON object
    #[arg(long)]
    pub json: bool,
}

impl Run {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let order = Order { chunk_rows: self.chunk_rows, keep_rows: self.keep_rows, ..self.pipeline.order(settings)? };
        if self.detach {
            return self.leave_with_server(&order, settings).await;
        }
        let (service, interrupted) = (service::open(settings)?, interrupt::listen_while_running(settings)?);
        let live = service.start(&order, &interrupted).await.map_err(|findings| order.file.refusal(findings))?;
        Ok(follow::and_report(&*service, live, &order.file, &interrupted, settings, self.json).await)
    }

    async fn leave_with_server(&self, order: &Order, settings: &Settings) -> Outcome {
        let (remote, interrupted) = (service::remote("`--detach`", settings)?, interrupt::listen()?);
        let (run, _) = remote.submit(order, &interrupted).await.map_err(|findings| order.file.refusal(findings))?;
        order.file.show(&[], &run.warnings.iter().map(Into::into).collect::<Vec<_>>());
        match self.json {
            true => terminal::print_json(&Summary::from(&run)),
            false => drop(terminal::print(&run.run_id)),
        }
        Ok(Exit::Success)
    }
}
