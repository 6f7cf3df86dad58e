//! Runs in this process, kept in the state folder.

use std::path::Path;

use async_trait::async_trait;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, TryStreamExt};
use rowcrew_api::kept::Trace;
use rowcrew_contract::Result;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Ports;
use rowcrew_contract::run::{Run, Submission, UnknownPolicy};
use rowcrew_coordinator::{Driver, KeptRun};
use rowcrew_plan::Findings;
use tokio::sync::OnceCell;
use tokio_util::sync::CancellationToken;

use super::local::Local;
use super::{EarlierOrder, Live, Order, Service, not_found};
use crate::settings::Settings;
use crate::views::{Diagnostic, LogView, RunView};

pub struct Embedded {
    local: Local,
    ports: OnceCell<Ports>,
}

impl Embedded {
    pub fn new(settings: Settings) -> Self {
        Self { local: Local::new(settings), ports: OnceCell::new() }
    }

    /// Makes the state folder if need be.
    async fn ports(&self) -> Result<&Ports> {
        self.ports.get_or_try_init(|| self.local.open_state()).await
    }

    fn key(&self, id: &str) -> RunKey {
        RunKey { project: self.local.settings.project.clone(), id: id.to_owned() }
    }

    async fn run(&self, id: &str) -> Result<Run> {
        self.ports().await?.state.run(&self.key(id)).await?.ok_or_else(|| not_found(Some(id), &self.local.settings))
    }

    /// When it has ended, what is no longer needed of it and of older runs is removed.
    fn live(&self, driver: Driver, ports: &Ports) -> Live {
        let live = self.local.live(driver, ports, None);
        let (coordinator, retention) = (self.local.coordinator(ports), self.local.settings.retention);
        let end = live.end.then(move |ended| async move {
            if let Err(error) = coordinator.sweep(retention).await {
                tracing::warn!(code = %error.code, %error, "the data of ended runs was not removed");
            }
            ended.map(|run| RunView { resumable: run.resumable && !retention.is_zero(), ..run })
        });
        Live { end: end.boxed(), ..live }
    }
}

#[async_trait]
impl Service for Embedded {
    async fn start(&self, order: &Order, _: &CancellationToken) -> Result<Live, Findings> {
        if !self.local.has_state() {
            // So that a refused run leaves no folder behind.
            self.local.check(order, None)?;
        }
        let (ports, submission) = (self.ports().await?, self.local.submission(order, None)?);
        Ok(self.live(self.local.coordinator(ports).start(self.local.fresh_key(), submission).await?, ports))
    }

    async fn last_order(&self, id: &str, file: Option<&Path>) -> Result<EarlierOrder> {
        let coordinator = self.local.coordinator(self.ports().await?);
        let Submission { path, params, chunk_rows, .. } = coordinator.submission(&self.key(id)).await?;
        let path = file.map_or_else(|| self.local.folders.file_of(&path), |file| Ok(file.to_owned()))?;
        Ok(EarlierOrder { path, params, chunk_rows })
    }

    async fn resume(
        &self,
        id: &str,
        order: &Order,
        unknown: Option<UnknownPolicy>,
        _: &CancellationToken,
    ) -> Result<Live, Findings> {
        let (ports, submission) = (self.ports().await?, self.local.submission(order, None)?);
        Ok(self.live(self.local.coordinator(ports).resume(self.key(id), submission, unknown).await?, ports))
    }

    async fn cancel(&self, id: &str) -> Result<bool> {
        self.ports().await?.state.request_cancel(&self.key(id)).await
    }

    async fn runs(&self, most: usize) -> Result<Vec<RunView>> {
        if !self.local.has_state() {
            return Ok(Vec::new());
        }
        let runs = self.ports().await?.state.runs(&self.local.settings.project, most).await?;
        Ok(runs.iter().map(RunView::from).collect())
    }

    async fn status(&self, id: &str) -> Result<RunView> {
        let run = self.run(id).await?;
        Ok(RunView::counted(&self.local.coordinator(self.ports().await?).with_unknown_counted(run).await?))
    }

    async fn unknown_rows(&self, id: &str) -> Result<BoxStream<'static, Result<Diagnostic>>> {
        let run = self.run(id).await?;
        let rows = self.local.coordinator(self.ports().await?).unknown_rows(&run, None, 0).await?;
        Ok(rows.map_ok(|row| Diagnostic::from(&row)).boxed())
    }

    async fn trace(&self, id: &str, node: &str, row: u64) -> Result<Trace> {
        KeptRun::open(self.ports().await?, self.key(id)).await?.trace(node, row).await
    }

    async fn logs(&self, id: &str, skip: usize) -> Result<Vec<LogView>> {
        Ok(self.ports().await?.state.log(&self.key(id), skip).await?.into_iter().map(LogView::from).collect())
    }
}
