//! What a task does, by its stage's step.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, Intake, OnFailure, Step};
use rowcrew_contract::run::NodeEnd;
use rowcrew_contract::task::{Finished, News, Piece, Tally};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::common::NotifyOn;
use rowcrew_nodes::{Reading, Sifted, Split, Work};
use rowcrew_plan::{NodeId, Port, PortRef, ProgramNode, notify_schema};
use rowcrew_rows::{Chunk, Positions, Survey};

use crate::fragment::Fragment;
use crate::outcome::Applied;
use crate::place::Turn;
use crate::slices::{Slices, slice};
use crate::staged::{self, StagedParts};
use crate::task::Running;
use crate::{blocking, calls, deliveries, gather, loops, rule};

pub(crate) async fn run(running: Arc<Running>, turn: Turn) -> Result<News> {
    let (stage, is_skipped) = (running.stage(), |id: &NodeId| running.binding.standing(*id).is_skipped);
    // A node that is skipped tells so, and a Load may still have been called.
    if running.nodes.first().is_some_and(is_skipped) && !matches!(stage.step, Step::Deliver | Step::Notify) {
        let tally = Tally { skipped: stage.nodes.clone(), ..Tally::default() };
        return Ok(News::Done(Finished {
            outputs: vec![Vec::new(); stage.outputs.len()],
            tally,
            ..Finished::default()
        }));
    }
    match (stage.step, &stage.intake) {
        (Step::Iterate, _) => return loops::iterate(running, turn).await,
        (Step::Fetch, _) => return calls::fetch(running).await,
        (_, Intake::Paced(_)) => return calls::run(running, turn).await,
        _ => {}
    }
    blocking(move || match running.stage().step {
        Step::Prepare => prepare(&running),
        Step::Cue => cue(&running),
        Step::Split => split(&running),
        Step::Survey => survey(&running),
        Step::CheckNames | Step::Learn => learn(&running),
        Step::Read => read(&running),
        Step::Rows => rows(&running),
        Step::Settle => settle(&running),
        Step::ScatterSide => gather::scatter_side(&running),
        Step::DivideGroups => gather::divide(&running, true),
        Step::Reduce => gather::reduce(&running),
        Step::Divide => gather::divide(&running, false),
        Step::Finish => gather::finish(&running),
        Step::Relay => gather::relay(&running),
        Step::Publish => publish(&running),
        Step::Notify => notify(&running),
        Step::Rule => rule::rule(&running),
        Step::Index => crate::index::index(&running),
        Step::Expand => loops::expand(&running),
        Step::Unite => loops::unite(&running),
        Step::Conform => loops::conform(&running),
        Step::Deliver => deliveries::deliver(&running),
        Step::Outcome => outcome(&running),
        Step::Iterate | Step::Fetch => Err(misplanned()),
    })
    .await
}

/// Finds now what would otherwise fail the run after it has spent something.
fn prepare(running: &Running) -> Result<News> {
    let job = &running.job;
    for (id, node) in job
        .program
        .nodes
        .iter()
        .enumerate()
        .filter(|(id, node)| !node.is_idle && !running.binding.standing(*id).is_open)
    {
        let (bound, context) = (running.binding.node(id)?, running.context(id)?);
        let is_settled = !bound.reads_locals() && !node.target().is_some_and(|target| target.varies());
        let is_unseen = node.is_there_at_start() && !job.launch.submission.glances.contains_key(&node.name);
        let prepared = match (&bound.work, &node.node) {
            _ if job.program.preview.is_some() && bound.write().is_some() => Ok(()),
            _ if let Some(fetching) = bound.work.fetching() => fetching.connect(&context).map(drop),
            (Work::Reading(_), Some(source)) if is_unseen => source.glance(&context, false).map(drop),
            (Work::Reading(source), _) if node.is_there_at_start() && job.program.preview.is_none() => {
                crate::stamps::check(running, &**source, &context)
            }
            (Work::Calling(calling), _) => calling.connect(&context).map(drop),
            (Work::Writing(writing), _) if is_settled => writing.prepare(&context, job.launch.generation == 1),
            _ => Ok(()),
        };
        prepared.map_err(|error| error.in_node(&node.name))?;
    }
    Ok(News::Done(Finished::default()))
}

fn cue(running: &Running) -> Result<News> {
    let mut fragment = Fragment::new(running);
    fragment.put_rows(running.head()?.0, &Content::Cue, Chunk::numbered(Default::default(), Vec::new(), 1));
    fragment.finish()
}

fn split(running: &Arc<Running>) -> Result<News> {
    let (id, source) = source(running)?;
    let mut slices = Slices::new(running);
    let mut keep = |slice| {
        if running.cell.is_cancelled() {
            return Err(Error::new(Code::Cancelled, "the run was cancelled"));
        }
        slices.keep(slice)
    };
    let (context, most_rows) = (running.context(id)?, running.job.program.chunk_rows());
    let split = source.split(&context, running.task.cursor.as_deref(), most_rows, &mut keep);
    let (parts, gap) = (slices.finish(), running.gap(id, running.head()?.1, &context.parameters.locals));
    let Split { cursor, warnings } = match split {
        Err(_) if running.cell.is_cancelled() => return Ok(News::Stopped(Tally::default())),
        Err(error) if gap.is_some_and(|gap| gap.excuses(&error)) => Split::default(),
        split => split?,
    };
    let warnings = warnings.into_iter().map(|warning| warning.in_node(&context.node)).collect();
    Ok(News::Done(Finished {
        outputs: vec![parts?],
        tally: Tally { warnings, ..Tally::default() },
        cursor,
        ..Finished::default()
    }))
}

fn survey(running: &Running) -> Result<News> {
    let ((id, source), slice) = (source(running)?, slice(running)?);
    let (survey, failure) = source.survey(&running.context(id)?, &slice)?;
    let program = &running.job.program;
    if let Some(failure) =
        failure.filter(|_| program.nodes[id].on_failure == OnFailure::Stop && program.preview.is_none())
    {
        return Err(running.at_row(id, &Positions::of_source(slice.first_row, failure.row + 1), &failure));
    }
    let mut fragment = Fragment::new(running);
    fragment.put_bytes(id, &Content::Surveys, slice.rows, survey.encode());
    fragment.finish()
}

/// Merges surveys, and checks the whole pipeline against what they tell.
fn learn(running: &Running) -> Result<News> {
    let id = running.head()?.0;
    if running.stage().step == Step::CheckNames && running.task.pieces.is_empty() {
        return Fragment::new(running).finish();
    }
    let mut survey = Survey::default();
    for piece in &running.task.pieces {
        survey.merge(&Survey::decode(&running.fetch(&piece.part)?)?);
    }
    let mut fragment = Fragment::new(running);
    fragment.put_bytes(id, &Content::Learned, 0, survey.encode());
    let mut learned = running.learned()?;
    let is_whole = running.stage().step == Step::Learn;
    match is_whole {
        true => drop(learned.whole.insert(id, survey)),
        false => learned.early = Some((id, survey)),
    }
    let mut findings = running.job.program.bind(&learned).findings;
    // With no row there was no answer, as behind a cache in which every key hit.
    findings.warnings.retain(|warning| warning.code != Code::NoRecords || !running.task.pieces.is_empty());
    if let Some(problem) = findings.problems.into_iter().next() {
        return Err(problem);
    }
    if is_whole {
        fragment.warn_of(&findings.warnings);
    }
    fragment.finish()
}

fn read(running: &Running) -> Result<News> {
    let ((id, source), slice) = (source(running)?, slice(running)?);
    let wanted =
        running.job.program.preview.as_ref().map_or(u64::MAX, |preview| preview.rows.saturating_sub(slice.first_row));
    let rows = slice.rows.min(wanted) as usize;
    let mut fragment = Fragment::new(running);
    if rows > 0 {
        let context = running.context(id)?;
        let (mut read, mut positions) = (source.read(&context, &slice)?, Positions::of_source(slice.first_row, rows));
        if let Some(Sifted { rows: kept, highest, warning }) = source.sift(&context, &mut read)? {
            positions = positions.take(&kept.slice(0, kept.values().partition_point(|row| (*row as usize) < rows)))?;
            fragment.tally.watermarks.extend(highest.map(|mark| (context.node.clone(), mark)));
            warning.into_iter().for_each(|warning| fragment.warn(id, warning));
        }
        Applied::of_read(read, &positions, |applied| fragment.take(id, applied))?;
    }
    fragment.finish()
}

fn rows(running: &Running) -> Result<News> {
    if let Work::Scripting(node) = &running.head()?.1.work {
        return crate::scripts::run(running, &**node);
    }
    if let Work::Buffering(node) = &running.head()?.1.work {
        node.admit(running.task.pieces.iter().map(|piece| piece.rows).sum())?;
    }
    let mut fragment = Fragment::new(running);
    fragment.apply(running.head()?.0, &running.input()?)?;
    fragment.finish()
}

fn settle(running: &Running) -> Result<News> {
    let (id, bound) = running.head()?;
    let waiting = running.rows(only_piece(running)?)?;
    let columns = match &bound.work {
        Work::Calling(calling) => calling.settle(&running.context(id)?, &waiting)?,
        Work::Scripting(script) => script.settle(&waiting)?,
        _ => return Err(misplanned()),
    };
    let mut fragment = Fragment::new(running);
    fragment.emit(
        PortRef { node: id, port: Port::Data(0) },
        Chunk { schema: bound.outputs[0].clone(), columns, ..waiting },
    );
    fragment.finish()
}

fn publish(running: &Running) -> Result<News> {
    let (id, bound) = running.head()?;
    let Work::Writing(writing) = &bound.work else { return Err(misplanned()) };
    let context = running.context(id)?;
    staged::publish(&running.job.program, id, &**writing, &context, &mut StagedParts::new(running, &context.node))?;
    Fragment::new(running).finish()
}

fn notify(running: &Running) -> Result<News> {
    let (Some(&id), Some(end)) = (running.nodes.first(), &running.task.ended) else { return Err(misplanned()) };
    let mut fragment = Fragment::new(running);
    fragment.emit(
        PortRef { node: id, port: Port::Notify },
        notice(&running.job.program.nodes[id], end, row_of(running, end)),
    );
    fragment.finish()
}

fn outcome(running: &Running) -> Result<News> {
    let (Some(&id), Some(end)) = (running.nodes.first(), &running.task.ended) else { return Err(misplanned()) };
    let mut fragment = Fragment::new(running);
    if let Some(columns) = running.job.program.nodes[id].outcomes().and_then(|awaited| awaited.row(end)) {
        let positions = Positions::of_source(row_of(running, end), 1);
        fragment.put_rows(
            id,
            &Content::Outcome,
            Chunk { schema: rowcrew_nodes::Outcomes::schema(), columns, positions },
        );
    }
    fragment.finish()
}

/// A success is told once in a run. Each generation's failure is news, so the journal must not know it.
fn row_of(running: &Running, end: &rowcrew_contract::run::NodeEnd) -> u64 {
    if end.succeeded { 0 } else { running.job.launch.generation.into() }
}

/// The row of a `notify` port, if its `notify_on` applies.
pub(crate) fn notice(node: &ProgramNode, end: &NodeEnd, row: u64) -> Chunk {
    let status = match end {
        NodeEnd { skipped: true, .. } if node.notify_on == NotifyOn::Always => "skipped",
        _ if end.skipped || !node.notify_on.applies(end.succeeded) => return Chunk::empty(notify_schema()),
        NodeEnd { succeeded: true, .. } => "succeeded",
        _ => "failed",
    };
    let text = |text: Option<&str>| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let count = |count: u64| Arc::new(Int64Array::from(vec![count.cast_signed()])) as ArrayRef;
    let columns = vec![
        text(Some(&node.name)),
        text(Some(status)),
        count(end.counts.rows_in),
        count(end.counts.rows_out),
        count(end.counts.rows_failed),
        text(end.message.as_deref()),
    ];
    Chunk { schema: notify_schema(), columns, positions: Positions::of_source(row, 1) }
}

fn source(running: &Running) -> Result<(NodeId, &dyn Reading)> {
    let (id, bound) = running.head()?;
    if let Work::Reading(source) = &bound.work { Ok((id, source.as_ref())) } else { Err(misplanned()) }
}

pub(crate) fn only_piece(running: &Running) -> Result<&Piece> {
    running.task.pieces.first().ok_or_else(misplanned)
}

pub(crate) fn misplanned() -> Error {
    Error::internal("a task does not fit its stage's node")
}
