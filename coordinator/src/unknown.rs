//! The writes that may have been processed. There may be any number, so they are only ever held a page at a time.
//!
//! A run's driver finds them in the journal as the run ends, and stores them in annexes. A killed run never got that
//! far, so its journal is read whenever they are asked for.

use std::ops::Range;
use std::sync::Arc;

use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt, future};
use indexmap::IndexMap;
use rowcrew_contract::annex::{UnknownRow, UnknownRows};
use rowcrew_contract::error::RowNumber;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{NodePlan, known_as};
use rowcrew_contract::ids::Generation;
use rowcrew_contract::journal::{CallState, Entry, Reply};
use rowcrew_contract::ports::Commit;
use rowcrew_contract::run::{Launch, Run, Status};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_plan::{Port, Program};

use crate::Coordinator;

type Found<T> = BoxStream<'static, Result<T>>;

#[derive(Default)]
pub(crate) struct Counted {
    pub by_node: IndexMap<String, u64>,
    /// How many became unknown in the run's latest generation.
    pub new: u64,
}

impl Coordinator {
    /// The record as it is, unless the run was killed: then with the `unknown_counts` of its journal.
    pub async fn with_unknown_counted(&self, mut run: Run) -> Result<Run> {
        if run.status == Status::Killed
            && let Some(launch) = self.ports.state.launch(&run.key).await?
        {
            let (mut entries, mut counted) = (self.unknown_entries(&run, &launch)?, Counted::default());
            while let Some((node, entry)) = entries.try_next().await? {
                counted.add(&node, &entry, run.generation);
            }
            run.unknown_counts = counted.by_node;
        }
        Ok(run)
    }

    /// Those of one node or of all, by node and then in order, after the first `skip`.
    pub async fn unknown_rows(&self, run: &Run, node: Option<&str>, skip: usize) -> Result<Found<Error>> {
        if run.status != Status::Killed {
            let (coordinator, stretches, run) =
                (self.clone(), stretches(run, node, skip as u64), Arc::new(run.clone()));
            let pages =
                stream::iter(stretches).then(move |places| coordinator.clone().stored_page(run.clone(), places));
            return Ok(pages.map_ok(|rows| stream::iter(rows).map(Ok)).try_flatten().boxed());
        }
        let Some(launch) = self.ports.state.launch(&run.key).await? else { return Ok(stream::empty().boxed()) };
        let (program, node, mut passed) = (Program::of_launch(&run.key, &launch)?, node.map(str::to_owned), 0);
        let wanted = self.unknown_entries(run, &launch)?.try_filter(move |(own, _)| {
            let is_wanted = is_of(node.as_deref(), own);
            passed += usize::from(is_wanted);
            future::ready(is_wanted && passed > skip)
        });
        Ok(wanted
            .and_then(move |(node, entry)| future::ready(describe(&program, node, &entry).map(UnknownRow::into_error)))
            .boxed())
    }

    /// For a run that is ending: gives `commit` each page.
    pub(crate) async fn store_unknown<F: Future<Output = Result<()>>>(
        &self,
        run: &Run,
        launch: &Launch,
        commit: impl Fn(Commit) -> F,
    ) -> Result<Counted> {
        let mut pages = self.unknown_entries(run, launch)?.try_chunks(UnknownRows::PAGE as usize);
        let (mut counted, mut program, mut number) = (Counted::default(), None, 0);
        while let Some(entries) = pages.try_next().await.map_err(|failed| failed.1)? {
            let program = match &program {
                Some(program) => program,
                None => &*program.insert(Program::of_launch(&run.key, launch)?),
            };
            let mut rows = Vec::new();
            for (node, entry) in entries {
                counted.add(&node, &entry, run.generation);
                rows.push(describe(program, node, &entry)?);
            }
            let annexes = vec![(UnknownRows::name(number), UnknownRows::new(run.generation, rows).encode())];
            commit(Commit { annexes, ..Commit::default() }).await?;
            number += 1;
        }
        Ok(counted)
    }

    /// Each with its node.
    fn unknown_entries(&self, run: &Run, launch: &Launch) -> Result<Found<(String, Entry)>> {
        let mut sites = Vec::new();
        for node in launch.graph.nodes.iter().filter(|node| node.writes.is_some()) {
            if !may_have_some(run, launch, node)? {
                continue;
            }
            let (calls, name) = (self.calls(&run.key, &node.name), node.name.clone());
            let unknown =
                calls.try_filter(|entry| future::ready(entry.is_unknown() || entry.state == CallState::Skipped));
            sites.push(unknown.map_ok(move |entry| (name.clone(), entry)).boxed());
        }
        Ok(stream::iter(sites).flatten().boxed())
    }

    /// `places` lie within one page.
    async fn stored_page(self, run: Arc<Run>, places: Range<u64>) -> Result<Vec<Error>> {
        let name = UnknownRows::name(places.start / UnknownRows::PAGE);
        let lacking = || Error::new(Code::CorruptState, format!("the run `{}` lacks some of its `{name}`", run.key.id));
        let page = UnknownRows::decode(&self.ports.state.encoded_annex(&run.key, &name).await?.ok_or_else(lacking)?)?;
        if page.generation != run.generation {
            let cause = format!("the run `{}` was resumed while its rows were being listed", run.key.id);
            return Err(Error::new(Code::RunLive, cause).mend("ask again"));
        }
        let (skip, wanted) = ((places.start % UnknownRows::PAGE) as usize, (places.end - places.start) as usize);
        let rows: Vec<Error> = page.into_rows().skip(skip).take(wanted).map(UnknownRow::into_error).collect();
        if rows.len() == wanted { Ok(rows) } else { Err(lacking()) }
    }
}

impl Counted {
    fn add(&mut self, node: &str, entry: &Entry, generation: Generation) {
        *self.by_node.entry(node.to_owned()).or_default() += 1;
        self.new += u64::from(entry.is_unknown() && entry.stamp.0 == generation);
    }
}

/// Spares a run that went well the reading of its journal.
fn may_have_some(run: &Run, launch: &Launch, node: &NodePlan) -> Result<bool> {
    // In a Loop the row may fail at another node, as Node Calls that share a cache share one's journal.
    let mut counted = run.nodes.iter().filter(|(name, _)| node.within.is_some() || **name == node.name);
    let has_failed_rows = counted.any(|(_, progress)| progress.counts.rows_failed > 0);
    if run.status != Status::Succeeded || has_failed_rows || launch.history.unknown.is_some() {
        return Ok(true);
    }
    if node.within.is_none() {
        return Ok(false);
    }
    // A Node Call that returns its target's failed rows does not count them as failed.
    let program = Program::of_launch(&run.key, launch)?;
    Ok(program.nodes[program.id(&node.name)?].target().is_some_and(|target| target.port == Some(Port::Error)))
}

/// Whether a node is the one that is wanted, if any is.
fn is_of(wanted: Option<&str>, node: &str) -> bool {
    wanted.is_none_or(|wanted| known_as(node) == wanted)
}

/// Where the rows that are asked for stand in the run's whole list, cut at the ends of its pages.
fn stretches(run: &Run, wanted: Option<&str>, mut skip: u64) -> impl Iterator<Item = Range<u64>> + use<> {
    let (mut of_nodes, mut before) = (Vec::new(), 0_u64);
    for (node, &count) in &run.unknown_counts {
        let end = before.saturating_add(count);
        if is_of(wanted, node) {
            of_nodes.push(before.saturating_add(skip)..end);
            skip = skip.saturating_sub(count);
        }
        before = end;
    }
    of_nodes.into_iter().flat_map(|mut left| {
        std::iter::from_fn(move || {
            let start = left.start;
            left.start = left.end.min(start.saturating_add(UnknownRows::PAGE - start % UnknownRows::PAGE));
            (start < left.end).then_some(start..left.start)
        })
    })
}

fn describe(program: &Program, node: String, entry: &Entry) -> Result<UnknownRow> {
    let id = program.id(&node)?;
    let what = match &entry.state {
        CallState::Ended { reply: Reply::Answered(answer), .. } => format!("the API answered {}", answer.status),
        CallState::Ended {
            reply: Reply::Lost(error) | Reply::NotSent(error) | Reply::Unusable { error, .. }, ..
        } => error.cause.trim_end_matches(", so the API may have processed it").to_owned(),
        CallState::Skipped => "it was skipped".to_owned(),
        CallState::Intended | CallState::Cleared => "the process ended while it was being sent".to_owned(),
    };
    let until =
        entry.last.as_ref().map(|last| format!(" the batch that ends at {}", program.row_number(id, last, None)));
    let cause = format!("the API may have processed{}: {what}", until.unwrap_or_else(|| " it".into()));
    let RowNumber { source, in_source, .. } =
        program.row_number(id, entry.asker.as_ref().unwrap_or(&entry.first), None);
    Ok(UnknownRow { node, source, in_source, cause })
}

#[cfg(test)]
mod tests {
    use rowcrew_contract::ids::{Project, RunKey};

    use super::*;

    #[test]
    fn the_rows_of_a_node_are_found_across_pages() {
        let key = RunKey { project: Project { account: "a".into(), name: "p".into() }, id: "r".into() };
        let unknown_counts = [("a".into(), 1200), ("b".into(), 1800)].into();
        let run = Run { unknown_counts, ..Run::new(key, "p".into(), chrono::Utc::now()) };
        let found = |node, skip| Vec::from_iter(stretches(&run, node, skip).map(|places| (places.start, places.end)));
        assert_eq!(found(None, 0), [(0, 1000), (1000, 1200), (1200, 2000), (2000, 3000)]);
        assert_eq!(found(None, 1999), [(1999, 2000), (2000, 3000)]);
        assert_eq!(found(Some("a"), 1000), [(1000, 1200)]);
        assert_eq!(found(Some("b"), 900), [(2100, 3000)]);
        assert_eq!([found(Some("a"), 1200), found(Some("c"), 0), found(None, u64::MAX)].concat(), []);
    }
}
