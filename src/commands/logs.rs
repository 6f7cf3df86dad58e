//! `rowcrew logs`.

use super::POLL;
use crate::exit::{Exit, Outcome};
use crate::service;
use crate::settings::Settings;
use crate::terminal::{self, text};
use crate::views::{LogView, RunStatus};

#[derive(clap::Args)]
pub struct Logs {
    /// The run's id, or a unique start or end of it [default: the latest run]
    run: Option<String>,
    /// Keep printing until the run has ended
    #[arg(long, short, conflicts_with = "json")]
    follow: bool,
    /// Print the lines as a JSON list
    #[arg(long)]
    json: bool,
}

impl Logs {
    pub async fn execute(&self, settings: &Settings) -> Outcome {
        let service = service::open(settings)?;
        let id = service.find(self.run.as_deref(), settings).await?;
        if self.json {
            terminal::print_json(&service.logs(&id, 0).await?);
            return Ok(Exit::Success);
        }
        let mut printed = 0;
        loop {
            // Asked before the lines are, so that an ended run's last ones are not missed.
            let expects_more = self.follow && service.status(&id).await?.status == RunStatus::Running;
            let lines = service.logs(&id, printed).await?;
            printed += lines.len();
            let is_read = lines.iter().map(written).all(terminal::print);
            if !(expects_more && is_read) {
                return Ok(Exit::Success);
            }
            tokio::time::sleep(POLL).await;
        }
    }
}

fn written(LogView { at, level, node, message }: &LogView) -> String {
    let node = node.as_ref().map(|node| format!("[{node}] ")).unwrap_or_default();
    text::visible(&format!("{}  {level:7}  {node}{message}", text::local_time(*at)))
}
