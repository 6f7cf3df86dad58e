//! Shows and cancels runs.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use rowcrew_api::views::{LogView, RunStatus, RunView};
use rowcrew_api::wire::{Cancellation, Order};
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::run::{Run, Status, Submission};
use rowcrew_contract::{Code, Error, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::request::{Named, Parameters, Reply};
use super::submit::to_its_end;

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    /// The most runs to give. The default is 50.
    limit: Option<usize>,
    /// How many of the latest to pass over.
    skip: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Skipping {
    /// How many of the first lines to leave out.
    skip: Option<usize>,
}

pub async fn list(
    State(server): State<Arc<Server>>,
    Named(project): Named<Project>,
    Parameters(Listing { limit, skip }): Parameters<Listing>,
) -> Reply<Json<Vec<RunView>>> {
    let mut views = Vec::new();
    for run in server.coordinator.ports.state.runs_page(&project, skip.unwrap_or(0), limit.unwrap_or(50)).await? {
        views.push(RunView::from(&server.as_clients_see(run).await?));
    }
    Ok(Json(views))
}

pub async fn status(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<Json<RunView>> {
    let run = server.coordinator.with_unknown_counted(server.run(&key).await?).await?;
    Ok(Json(server.with_workers(RunView::counted(&run)).await))
}

pub async fn logs(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(Skipping { skip }): Parameters<Skipping>,
) -> Reply<Json<Vec<LogView>>> {
    server.run(&key).await?;
    let lines = server.coordinator.ports.state.log(&key, skip.unwrap_or(0)).await?;
    Ok(Json(lines.into_iter().map(LogView::from).collect()))
}

pub async fn order(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<Json<Order>> {
    let Submission { path, params, chunk_rows, .. } = server.coordinator.submission(&key).await?;
    let file_name = path.rsplit('/').next().unwrap_or_default().to_owned();
    Ok(Json(Order { file_name, params, chunk_rows }))
}

pub async fn cancel(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<Json<Cancellation>> {
    to_its_end(async move { Ok(Json(Cancellation { stopping: server.cancel(&key).await? })) }).await
}

impl Server {
    pub(super) async fn find(&self, key: &RunKey) -> Result<Option<Run>> {
        match self.coordinator.ports.state.run(key).await? {
            Some(run) => self.as_clients_see(run).await.map(Some),
            None => Ok(None),
        }
    }

    pub(super) async fn run(&self, key: &RunKey) -> Result<Run> {
        self.find(key).await?.ok_or_else(|| crate::launch::not_found(key))
    }

    pub(super) async fn with_workers(&self, run: RunView) -> RunView {
        let is_waiting = run.status == RunStatus::Running && self.coordinator.ports.queue.workers().await == Ok(0);
        RunView { waits_for_a_worker: is_waiting, ..run }
    }

    /// The store takes the request only while the run has a driver, so a run that has none is given one.
    async fn cancel(self: &Arc<Self>, key: &RunKey) -> Result<bool> {
        const TRIES: usize = 20;
        for _ in 0..TRIES {
            if self.coordinator.ports.state.request_cancel(key).await? {
                self.driven.get(key).inspect(|reins| reins.cancel.cancel());
                return Ok(true);
            }
            if self.run(key).await?.status != Status::Running {
                return Ok(false);
            }
            if let Some(driver) = self.take_over(key).await? {
                let stored = self.coordinator.ports.state.request_cancel(key).await;
                driver.canceller().cancel();
                self.drive(driver);
                return stored.map(|_| true);
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Err(Error::new(Code::StateUnavailable, format!("no coordinator holds the run `{}`", key.id)).mend("try again"))
    }
}
