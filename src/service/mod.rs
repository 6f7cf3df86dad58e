//! All that the commands need of whatever keeps and runs a project's runs.

pub mod cache;
mod embedded;
pub mod local;
mod remote;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use rowcrew_api::kept::Trace;
use rowcrew_contract::run::UnknownPolicy;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_plan::Findings;
use tokio_util::sync::CancellationToken;

use self::remote::Remote;
use crate::pipeline_file::PipelineFile;
use crate::settings::Settings;
use crate::views::{Diagnostic, LogView, RunView};

#[async_trait]
pub trait Service: Send + Sync {
    /// `interrupted` ends a long wait before the run has begun.
    async fn start(&self, order: &Order, interrupted: &CancellationToken) -> Result<Live, Findings>;

    /// What the run was last given. It fails if the run cannot be resumed. `file` is where its pipeline is now.
    async fn last_order(&self, id: &str, file: Option<&Path>) -> Result<EarlierOrder>;

    async fn resume(
        &self,
        id: &str,
        order: &Order,
        unknown: Option<UnknownPolicy>,
        interrupted: &CancellationToken,
    ) -> Result<Live, Findings>;

    /// Asks the run to stop, and does not wait. False if it is not going.
    async fn cancel(&self, id: &str) -> Result<bool>;

    /// The latest first. A killed run's unknown rows are left for `status` to count.
    async fn runs(&self, most: usize) -> Result<Vec<RunView>>;

    async fn status(&self, id: &str) -> Result<RunView>;

    /// The writes that may have been processed, fetched as they are taken.
    async fn unknown_rows(&self, id: &str) -> Result<BoxStream<'static, Result<Diagnostic>>>;

    /// The lines after the first `skip`.
    async fn logs(&self, id: &str, skip: usize) -> Result<Vec<LogView>>;

    /// `row` counts from 1.
    async fn trace(&self, id: &str, node: &str, row: u64) -> Result<Trace>;
}

pub fn open(settings: &Settings) -> Result<Box<dyn Service>> {
    Ok(match &settings.server {
        Some(server) => Box::new(Remote::new(server, settings)?),
        None => Box::new(embedded::Embedded::new(settings.clone())),
    })
}

/// For `what` only a server can do.
pub fn remote(what: &str, settings: &Settings) -> Result<Remote> {
    let unset = || Error::new(Code::Usage, format!("{what} needs a server")).mend("pass `--server URL`");
    Remote::new(settings.server.as_ref().ok_or_else(unset)?, settings)
}

/// A pipeline, and how to run it.
pub struct Order {
    pub file: PipelineFile,
    pub params: BTreeMap<String, String>,
    pub chunk_rows: Option<u64>,
    /// A resume does as its run did.
    pub keep_rows: bool,
}

pub struct EarlierOrder {
    pub path: PathBuf,
    pub params: BTreeMap<String, String>,
    pub chunk_rows: Option<u64>,
}

/// A run that has passed preflight.
pub struct Live {
    /// With preflight's warnings.
    pub begun: RunView,
    pub progress: BoxStream<'static, RunView>,
    /// Cancelling it starts no new call, and ends the run once those in flight are recorded.
    pub cancel: CancellationToken,
    /// Must be awaited, for the run to go on. An error is the service's own: a run that failed is `Ok`.
    pub end: BoxFuture<'static, Result<RunView>>,
}

impl dyn Service {
    /// The id that is, starts with or ends with `given`; without that, the latest run's.
    pub async fn find(&self, given: Option<&str>, settings: &Settings) -> Result<String> {
        // A server may have very many runs, and ids that its clients chose.
        if let Some(id) = given.filter(|id| settings.server.is_some() && rowcrew_api::is_id(id)) {
            match self.status(id).await {
                Err(error) if error.code == Code::RunNotFound => {}
                found => return found.map(|run| run.run_id),
            }
        }
        let runs = self.runs(if given.is_some() { usize::MAX } else { 1 }).await?;
        let ids: Vec<&str> = runs.iter().map(|run| run.run_id.as_str()).collect();
        choose(&ids, given)?.map(str::to_owned).ok_or_else(|| not_found(given, settings))
    }
}

fn choose<'a>(ids: &[&'a str], given: Option<&str>) -> Result<Option<&'a str>> {
    let Some(given) = given else { return Ok(ids.first().copied()) };
    let fits = |id: &&str| !given.is_empty() && (id.starts_with(given) || id.ends_with(given));
    match ids.iter().copied().filter(fits).collect::<Vec<_>>().as_slice() {
        [] => Ok(None),
        [only] => Ok(Some(only)),
        all @ [one, other, ..] => {
            let cause = format!("`{given}` fits {} runs, such as `{one}` and `{other}`", all.len());
            Err(Error::new(Code::Usage, cause).mend("give more of the id"))
        }
    }
}

fn not_found(given: Option<&str>, settings: &Settings) -> Error {
    let (project, place) = (&settings.project.name, settings.place_of_runs());
    let (what, mend) = match given {
        Some(id) => (format!("no run `{id}`"), "`rowcrew runs` lists them"),
        None if settings.server.is_some() => ("no runs".into(), "check `--project`"),
        None => ("no runs".into(), "go to the folder where the run was started, or pass `--state-dir` or `--project`"),
    };
    Error::new(Code::RunNotFound, format!("the project `{project}` has {what} {place}")).mend(mend)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_is_named_by_a_unique_start_or_end_of_its_id() {
        let ids = ["20260102-090000-aa11", "20260101-090000-bb22"];
        let cases = [
            (None, Ok(Some(ids[0]))),
            (Some(ids[1]), Ok(Some(ids[1]))),
            (Some("20260101"), Ok(Some(ids[1]))),
            (Some("a11"), Ok(Some(ids[0]))),
            (Some("2026"), Err(Code::Usage)),
            (Some("090000"), Ok(None)),
            (Some(""), Ok(None)),
        ];
        for (given, expected) in cases {
            assert_eq!(choose(&ids, given).map_err(|error| error.code), expected, "{given:?}");
        }
    }
}
