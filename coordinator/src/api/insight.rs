//! Shows a run's pipeline, calls, failed rows and log. All of these outlive the run's chunks.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use futures::{StreamExt, TryStreamExt};
use rowcrew_api::insight::{CallSeries, FailurePage, LogPage, NumberedLine, RunPipeline};
use rowcrew_api::views::{Diagnostic, LogView};
use rowcrew_contract::annex::{FailedRows, Outline};
use rowcrew_contract::graph::known_as;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::run::{Level, LogLine};
use rowcrew_contract::timing::Series;
use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Server;
use super::request::{Named, Parameters, Reply};
use crate::annexes::outline_of;

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 1000;
/// How many lines of a log one request looks through for those that it asks for.
const MOST_SEARCHED: usize = 100_000;

#[derive(Deserialize, JsonSchema)]
pub struct OfNode {
    /// By default, all nodes together.
    node: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Paging {
    /// Only this node's.
    node: Option<String>,
    /// How many to pass over.
    skip: Option<usize>,
    /// How many to give: 100 by default, and 1,000 at most.
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
pub struct Searching {
    /// Only this node's lines.
    node: Option<String>,
    /// Only warnings and errors.
    problems: Option<bool>,
    /// Only the lines that hold this text, in any case.
    text: Option<String>,
    /// How many of the whole log's first lines to pass over.
    skip: Option<usize>,
    /// The most lines to give: 100 by default, and 1,000 at most. A search of a long log may give fewer, and a `next`.
    limit: Option<usize>,
}

pub async fn pipeline(State(server): State<Arc<Server>>, Named(key): Named<RunKey>) -> Reply<Json<RunPipeline>> {
    server.run(&key).await?;
    let state = &server.coordinator.ports.state;
    // The annex comes with the driver's first commit, a moment after the launch.
    let outline = match state.annex(&key).await? {
        None => state.launch(&key).await?.map(|launch| outline_of(&launch.submission)),
        stored => stored,
    };
    let gone = || Error::new(Code::RunNotFound, format!("the pipeline of the run `{}` has not been kept", key.id));
    let Outline { file_name, text, params } = outline.ok_or_else(gone)?;
    Ok(Json(RunPipeline { file_name, text, params }))
}

pub async fn calls(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(OfNode { node }): Parameters<OfNode>,
) -> Reply<Json<CallSeries>> {
    server.run(&key).await?;
    let series: Series = server.coordinator.ports.state.annex(&key).await?.unwrap_or_default();
    Ok(Json(CallSeries::of(&series, node.as_deref())))
}

pub async fn failures(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(paging): Parameters<Paging>,
) -> Reply<Json<FailurePage>> {
    let run = server.run(&key).await?;
    let FailedRows(nodes) = server.coordinator.ports.state.annex(&key).await?.unwrap_or_default();
    Ok(Json(paging.page(run.nodes.keys().filter_map(|node| nodes.get(node)).flatten())))
}

pub async fn unknown(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(paging): Parameters<Paging>,
) -> Reply<Json<FailurePage>> {
    let (coordinator, node) = (&server.coordinator, paging.node.as_deref());
    let run = coordinator.with_unknown_counted(server.run(&key).await?).await?;
    let total = run.unknown_counts.iter().filter(|(own, _)| is_of(node, Some(own))).map(|(_, count)| count).sum();
    let rows = coordinator.unknown_rows(&run, node, paging.skip.unwrap_or(0)).await?;
    let page: Vec<Error> = rows.take(page_size(paging.limit)).try_collect().await?;
    Ok(Json(FailurePage { total, page: page.iter().map(Diagnostic::from).collect() }))
}

pub async fn log(
    State(server): State<Arc<Server>>,
    Named(key): Named<RunKey>,
    Parameters(mut search): Parameters<Searching>,
) -> Reply<Json<LogPage>> {
    server.run(&key).await?;
    search.text = search.text.map(|text| text.to_lowercase());
    let (skip, limit) = (search.skip.unwrap_or(0), page_size(search.limit).max(1));
    let (mut page, mut read, mut block) = (Vec::new(), skip, limit);
    loop {
        let (lines, total) = server.coordinator.ports.state.log_page(&key, read, block).await?;
        let is_at_end = lines.len() < block;
        for line in lines {
            if page.len() < limit {
                read += 1;
                page.extend(
                    search.admits(&line).then(|| NumberedLine { number: read as u64, line: LogView::from(line) }),
                );
            }
        }
        if is_at_end || page.len() == limit || read - skip >= MOST_SEARCHED {
            return Ok(Json(LogPage { total: total as u64, page, next: (read < total).then_some(read as u64) }));
        }
        block = 2 * LARGEST_PAGE;
    }
}

impl Paging {
    fn page<'a>(&self, rows: impl Iterator<Item = &'a Error>) -> FailurePage {
        let rows: Vec<&Error> = rows.filter(|row| is_of(self.node.as_deref(), row.node.as_deref())).collect();
        let page = rows.iter().skip(self.skip.unwrap_or(0)).take(page_size(self.limit));
        FailurePage { total: rows.len() as u64, page: page.map(|row| Diagnostic::from(*row)).collect() }
    }
}

impl Searching {
    fn admits(&self, line: &LogLine) -> bool {
        is_of(self.node.as_deref(), line.node.as_deref())
            && (self.problems != Some(true) || matches!(line.level, Level::Warning | Level::Error))
            && self.text.as_ref().is_none_or(|text| line.message.to_lowercase().contains(text))
    }
}

fn is_of(wanted: Option<&str>, node: Option<&str>) -> bool {
    wanted.is_none() || node.map(known_as) == wanted
}

fn page_size(limit: Option<usize>) -> usize {
    limit.unwrap_or(USUAL_PAGE).min(LARGEST_PAGE)
}
