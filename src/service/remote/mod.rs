//! Runs on a server, as if they were here: their files go up first, and what they write comes down at their end.

mod cache;
mod download;
mod link;
mod note;
mod traced;
mod upload;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::{DateTime, Utc};
use futures::channel::mpsc;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use reqwest::StatusCode;
use rowcrew_api::insight::FailurePage;
use rowcrew_api::kept::Trace;
use rowcrew_api::wire::{self, Cancellation, NewRun, Resumption};
use rowcrew_backend::LocalFolder;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::run::UnknownPolicy;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_plan::{Findings, NamedFiles};
use serde::Serialize;
use tokio_util::sync::CancellationToken;
use url::Url;

use self::link::Link;
use self::note::Notes;
use super::local::Local;
use super::{EarlierOrder, Live, Order, Service};
use crate::settings::Settings;
use crate::terminal::{self, report};
use crate::views::{Diagnostic, LogView, RunStatus, RunView};

#[derive(Clone)]
pub struct Remote {
    link: Arc<Link>,
    local: Arc<Local>,
    notes: Arc<Notes>,
}

/// The files that the user's own pipeline names. Nothing else is read or written, whatever a server says.
pub struct Workplace {
    folder: Arc<dyn Folder>,
    named: NamedFiles,
}

impl Remote {
    pub fn new(server: &Url, settings: &Settings) -> Result<Self> {
        let (link, local) = (Link::new(server, settings)?.into(), Local::new(settings.clone()).into());
        Ok(Self { link, local, notes: Notes::new(settings).into() })
    }

    /// Starts a run, and does not follow it.
    pub async fn submit(
        &self,
        order: &Order,
        interrupted: &CancellationToken,
    ) -> Result<(RunView, Workplace), Findings> {
        let id = self.local.fresh_key().id;
        let workplace = self.workplace(&id, order, Utc::now())?;
        let begun = async {
            let pipeline = self.ship(&id, order, &workplace, interrupted).await?;
            self.begin(&["runs"], &NewRun { run_id: Some(id.clone()), pipeline }, &id).await
        };
        self.notes.keep(&id, order);
        match begun.await {
            Ok(run) => Ok((run, workplace)),
            Err(findings) => {
                // With no answer, the run may have begun all the same.
                if findings.problems.iter().all(|problem| problem.code != Code::ServerUnavailable) {
                    self.link.discard_uploads(&id).await;
                }
                if !self.link.may_have_begun(&findings) {
                    self.notes.forget(&id);
                }
                Err(findings)
            }
        }
    }

    /// Waits for the run's end, and gives the paths that it then wrote. Without `order` it goes by the run's note.
    pub async fn fetch(&self, id: &str, order: Option<Order>) -> Result<(RunView, Vec<String>)> {
        let run = self.link.follow(id, |_| {}).await?;
        let workplace = || {
            let order = order.map_or_else(|| self.notes.read(id)?.ok_or_else(|| begun_elsewhere(id)), Ok)?;
            self.workplace(id, &order, run.started_at).map_err(link::first)
        };
        let paths = self.collect(&run, workplace).await?;
        Ok((run, paths))
    }

    fn workplace(&self, id: &str, order: &Order, started_at: DateTime<Utc>) -> Result<Workplace, Findings> {
        let key = RunKey { project: self.local.settings.project.clone(), id: id.to_owned() };
        let folder = Arc::new(LocalFolder::new(order.file.path.with_file_name("")));
        let named = NamedFiles::of(&self.local.submission(order, None)?, &key, started_at, &*folder);
        // With the files' headers, preflight finds the rest of the problems too.
        let named = named.map_err(|findings| self.local.check(order, None).err().unwrap_or(findings))?;
        Ok(Workplace { folder, named })
    }

    async fn ship(
        &self,
        id: &str,
        order: &Order,
        workplace: &Workplace,
        interrupted: &CancellationToken,
    ) -> Result<wire::Pipeline> {
        let files = interrupted.run_until_cancelled(upload::files(&self.link, id, workplace)).await;
        Ok(wire::Pipeline {
            file_name: order.file.path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            text: order.file.text.clone(),
            params: order.params.clone(),
            chunk_rows: order.chunk_rows,
            keep_rows: order.keep_rows,
            limits: wire::Pipeline::limits_of(order.file.limits),
            files: files.ok_or_else(|| Error::new(Code::Cancelled, "interrupted before the run began"))??,
        })
    }

    async fn begin(&self, path: &[&str], body: &impl Serialize, id: &str) -> Result<RunView, Findings> {
        match self.link.submit(path, body).await? {
            // It had begun already, and not by a try of this command's.
            (StatusCode::OK, 1, _) => Err(Error::new(Code::RunLive, format!("the run `{id}` is going already"))
                .mend("follow it with `rowcrew status`")
                .into()),
            (.., run) => {
                report::lack_of_workers(&run).into_iter().for_each(terminal::note);
                Ok(run)
            }
        }
    }

    fn live(&self, begun: RunView, order: &Order, workplace: Workplace) -> Live {
        let (remote, cancel, (updates, progress)) = (self.clone(), CancellationToken::new(), mpsc::unbounded());
        let (mut latest, cancelled, id) = (begun.clone(), cancel.clone(), begun.run_id.clone());
        // A path may hold the time when the run began, which only the server knew.
        let is_timed = order.file.text.contains("started_at");
        let timed = is_timed.then(|| self.workplace(&id, order, begun.started_at).ok()).flatten();
        let end = async move {
            let cancelling = async {
                cancelled.cancelled().await;
                remote.cancel(&id).await?;
                std::future::pending().await
            };
            let following = remote.link.follow(&id, |run| {
                latest = run.clone();
                updates.unbounded_send(run.clone()).ok();
            });
            let ended = tokio::select! { ended = following => ended, failed = cancelling => failed };
            let collected = match ended {
                Ok(run) => remote.collect(&run, || Ok(timed.unwrap_or(workplace))).await.map(drop),
                Err(error) => Err(error),
            };
            Ok(match collected {
                Ok(()) => latest,
                Err(error) => remote.left_on_the_server(latest, error),
            })
        };
        Live { begun, progress: progress.boxed(), cancel, end: end.boxed() }
    }

    async fn collect(&self, run: &RunView, workplace: impl FnOnce() -> Result<Workplace>) -> Result<Vec<String>> {
        let paths = download::outputs(&self.link, run, workplace).await?;
        if !run.resumable {
            self.notes.forget(&run.run_id);
        }
        Ok(paths)
    }

    /// The command fails, though the run may not have.
    fn left_on_the_server(&self, run: RunView, mut error: Error) -> RunView {
        let download = format!("`rowcrew download {}{}`", run.run_id, self.local.settings.flags_to_repeat);
        let advice = match run.status {
            RunStatus::Running => format!("the run may be going on: {download} waits for it and fetches its files"),
            _ => format!("then fetch the run's files with {download}"),
        };
        error.mend = Some(error.mend.as_ref().map_or_else(|| advice.clone(), |mend| format!("{mend}; {advice}")));
        if run.error.is_some() {
            terminal::error(&error);
            return run;
        }
        RunView { status: RunStatus::Failed, error: Some((&error).into()), resumable: false, ..run }
    }
}

#[async_trait]
impl Service for Remote {
    async fn start(&self, order: &Order, interrupted: &CancellationToken) -> Result<Live, Findings> {
        let (begun, workplace) = self.submit(order, interrupted).await?;
        Ok(self.live(begun, order, workplace))
    }

    async fn last_order(&self, id: &str, file: Option<&Path>) -> Result<EarlierOrder> {
        let wire::Order { chunk_rows, .. } = self.link.get(&["runs", id, "order"], &[]).await?;
        // A path or a param from the server could choose the files that are read and written here.
        let (path, params) = match (self.notes.read(id)?, file) {
            (Some(noted), file) => (file.map_or(noted.file.path, Path::to_owned), noted.params),
            (None, Some(file)) => (file.to_owned(), Default::default()),
            (None, None) => return Err(begun_elsewhere(id)),
        };
        Ok(EarlierOrder { path, params, chunk_rows })
    }

    async fn resume(
        &self,
        id: &str,
        order: &Order,
        unknown: Option<UnknownPolicy>,
        interrupted: &CancellationToken,
    ) -> Result<Live, Findings> {
        let run = self.status(id).await?;
        let earlier: wire::Order = self.link.get(&["runs", id, "order"], &[]).await?;
        if let Some((name, value)) = earlier.params.iter().find(|(name, _)| !order.params.contains_key(*name)) {
            let error = Error::new(Code::MissingParam, format!("the run was given `--param {name}={value}`"));
            return Err(error.mend("give it again").into());
        }
        let workplace = self.workplace(id, order, run.started_at)?;
        let pipeline = self.ship(id, order, &workplace, interrupted).await?;
        let unknown = unknown.map(Into::into);
        let resumption = Resumption { resumes: run.resumes, pipeline: Some(pipeline), params: None, unknown };
        let begun = self.begin(&["runs", id, "resume"], &resumption, id).await?;
        self.notes.keep(id, order);
        Ok(self.live(begun, order, workplace))
    }

    async fn cancel(&self, id: &str) -> Result<bool> {
        let Cancellation { stopping } = self.link.post(&["runs", id, "cancel"]).await?;
        Ok(stopping)
    }

    async fn runs(&self, most: usize) -> Result<Vec<RunView>> {
        self.link.get(&["runs"], &[("limit", &most.to_string())]).await
    }

    async fn status(&self, id: &str) -> Result<RunView> {
        self.link.get(&["runs", id], &[]).await
    }

    async fn unknown_rows(&self, id: &str) -> Result<BoxStream<'static, Result<Diagnostic>>> {
        let (link, id) = (self.link.clone(), id.to_owned());
        let pages = stream::try_unfold(Some(0), move |skip: Option<u64>| {
            let (link, id) = (link.clone(), id.clone());
            async move {
                let Some(skip) = skip else { return Result::<_>::Ok(None) };
                let query = [("skip", &*skip.to_string()), ("limit", "1000")];
                let FailurePage { total, page } = link.get(&["runs", &id, "unknown"], &query).await?;
                let next = Some(skip + page.len() as u64).filter(|next| skip < *next && *next < total);
                Ok(Some((stream::iter(page).map(Ok), next)))
            }
        });
        Ok(pages.try_flatten().boxed())
    }

    async fn trace(&self, id: &str, node: &str, row: u64) -> Result<Trace> {
        self.link.get(&["runs", id, "trace"], &[("node", node), ("row", &row.to_string())]).await
    }

    async fn logs(&self, id: &str, skip: usize) -> Result<Vec<LogView>> {
        self.link.get(&["runs", id, "logs"], &[("skip", &skip.to_string())]).await
    }
}

fn begun_elsewhere(id: &str) -> Error {
    Error::new(Code::Usage, format!("the run `{id}` was not started from this folder"))
        .mend("go to the folder where it was, or name its file with `--pipeline` and give its `--param`s")
}
