//! A source that makes calls. It is a chain of tasks, each of which turns about a second's pages into slices, so that
//! its memory does not depend on how many there are.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{OnFailure, Pace};
use rowcrew_contract::run::Counts;
use rowcrew_contract::task::{Finished, News, Tally};
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::{Bookmark, CallEnd, Caller, Fetching, Slice, Work};
use rowcrew_rows::{Chunk, Schema};
use serde::{Deserialize, Serialize};

use super::page::Subject;
use super::walk::{Walk, page_position};
use super::{Call, Line, Route, skipped_warning};
use crate::blocking;
use crate::slices::stow_slice;
use crate::steps::misplanned;
use crate::task::Running;

const MOST_PAGES_A_STRETCH: u64 = 1024;
/// A stretch ends with the page that passes this. It is no setting, as all workers must agree on it.
const STRETCH_BYTES: usize = 2 << 20;

/// The pages that are to be fetched next. Every attempt at them ends at the same page, so the next task never meets
/// one that an earlier attempt has sent.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Stretch {
    from: Bookmark,
    /// How many, besides the first.
    more: u64,
    rows_before: u64,
}

impl Format for Stretch {
    const NAME: &'static str = "stretch of pages";
    const VERSION: u32 = 1;
}

pub(crate) struct Fetched {
    pub slices: Vec<Slice>,
    pub warnings: Vec<Error>,
    pub next: Option<Stretch>,
    /// It is the last slice's one row, too.
    failure: Option<Error>,
}

pub(crate) async fn fetch(running: Arc<Running>) -> Result<News> {
    let (id, bound) = running.head()?;
    let (fetching, node) = (bound.work.fetching().ok_or_else(misplanned)?, &running.job.program.nodes[id]);
    if running.skips(id, bound) {
        return Ok(News::Done(Finished { outputs: vec![Vec::new()], ..Finished::default() }));
    }
    let stretch = running.task.cursor.as_deref().map(Stretch::decode).transpose()?.unwrap_or_default();
    let (connecting, context) = (fetching.clone(), running.context(id)?);
    let caller = running.job.callers.get(id, blocking(move || connecting.connect(&context))).await?;
    let [first, last] = [0, stretch.more].map(|later| page_position(cue().positions.get(0), stretch.from.page + later));
    let line = Line::open(running.clone(), Route { node: id, first, last, claim: None }, fetching.profile()).await?;
    let caller = running.sparing(id, bound, &bound.parameters.locals, Arc::clone(&*caller));
    let fetched = tokio::select! {
        biased;
        fetched = stretch.fetch(&line, &fetching, caller, &[]) => fetched,
        never = running.tell_progress(Tally::default) => match never {},
    };
    let (closed, fetched) = (line.close().await, fetched?);
    closed?;
    let Fetched { slices, warnings, next, failure } = match (fetched, running.stopper()) {
        (_, Some(error)) => return Err(error),
        (None, None) => return Ok(News::Stopped(Tally::default())),
        (Some(fetched), None) => fetched,
    };
    let must_be_whole = matches!(&bound.work, Work::Reading(source) if source.must_be_whole());
    if let Some(error) = failure.clone().filter(|_| must_be_whole && node.on_failure != OnFailure::Stop) {
        return Err(error.mend("an incremental source cannot pass over a page; set `on_error: fail`, then resume"));
    }
    // A finished task is not run again, and a resume is to ask for this page again.
    if let Some(error) = failure.filter(|_| node.on_failure == OnFailure::Stop) {
        let counts = [(node.name.clone(), Counts { rows_failed: 1, ..Counts::default() })].into();
        return Ok(News::Failed { error: error.in_node(&node.name), tally: Tally { counts, ..Tally::default() } });
    }
    let tally = Tally {
        warnings: warnings.into_iter().map(|warning| warning.in_node(&node.name)).collect(),
        ..Tally::default()
    };
    let stow =
        move || slices.into_iter().enumerate().map(|(index, slice)| stow_slice(&running, index, slice)).collect();
    let (outputs, cursor) = (vec![blocking(stow).await?], next.map(|next| next.encode()));
    Ok(News::Done(Finished { outputs, tally, cursor, ..Finished::default() }))
}

impl Stretch {
    /// `path` is the iteration's, in a Loop. `None` if the run is stopping. An error stops it.
    pub async fn fetch(
        self,
        line: &Line,
        fetching: &Arc<dyn Fetching>,
        caller: Arc<dyn Caller>,
        path: &[u8],
    ) -> Result<Option<Fetched>> {
        let (running, row) = (&line.running, cue());
        let Some(_slot) = running.stop.run_until_cancelled(line.site.slots.claim(|| false)).await else {
            return Ok(None);
        };
        let (program, requests) = (&running.job.program, caller.clone().requests(&row)?);
        let call = Call { line, caller: &*caller, profile: fetching.profile(), node: &program.nodes[line.node].name };
        let subject =
            |request| Subject { first: [path, row.positions.get(0)].concat().into(), last: None, request, asker: None };
        let walk = Walk { call, requests: &*requests, rows: 0..1, subject: &subject, replays: true };
        let began = Instant::now();
        running.slots_held.fetch_add(1, Ordering::Relaxed);
        let walked = self.walk(&walk).await;
        running.slots_held.fetch_sub(1, Ordering::Relaxed);
        let Some((end, from)) = walked? else { return Ok(None) };
        let end = caller.excuse(end);

        let (pages, failure) = (end.pages.len() as u64 + 1, end.error.clone());
        let by_time = pages as f64 * Pace::SLICE_TIME.div_duration_f64(began.elapsed());
        let by_size = pages * STRETCH_BYTES as u64 / end.size().max(1) as u64;
        let most = if program.preview.is_some() { 1 } else { MOST_PAGES_A_STRETCH };
        let more = (4 * pages).min(by_time as u64).min(by_size).clamp(1, most) - 1;

        let skipped = skipped_warning(std::slice::from_ref(&end)).filter(|_| program.preview.is_none());
        let (fetching, most_rows) = (fetching.clone(), program.chunk_rows());
        let (slices, mut warnings) = blocking(move || fetching.cut(&end, self.rows_before, most_rows)).await?;
        warnings.extend(skipped);
        let rows_before = self.rows_before + slices.iter().map(|slice| slice.rows).sum::<u64>();
        let is_enough = running.is_sampled(line.node)
            || program.preview.as_ref().is_some_and(|preview| rows_before >= preview.rows);
        let next = from.filter(|_| !is_enough).map(|from| Self { from, more, rows_before });
        Ok(Some(Fetched { slices, warnings, next, failure }))
    }

    async fn walk(&self, walk: &Walk<'_>) -> Result<Option<(CallEnd, Option<Bookmark>)>> {
        let (mut bookmark, mut pages, mut bytes) = (self.from.clone(), Vec::new(), 0);
        loop {
            let Some(turned) = walk.page(&bookmark).await? else { return Ok(None) };
            bytes += turned.end.size();
            match turned.next {
                Some(next) if (pages.len() as u64) < self.more && bytes <= STRETCH_BYTES => {
                    pages.extend(turned.end.reply);
                    bookmark = next;
                }
                next => return Ok(Some((CallEnd { pages, ..turned.end }, next))),
            }
        }
    }
}

/// The one row that a source's request is made for.
fn cue() -> Chunk {
    Chunk::numbered(Schema::default(), Vec::new(), 1)
}
