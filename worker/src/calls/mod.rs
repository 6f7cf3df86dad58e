//! Runs a slice of rows through a node that makes calls: replays what the journal knows, sends the rest through
//! the node's slots, and hands the ends to the node to make rows of.

mod call;
mod fetch;
mod ledger;
mod line;
mod page;
mod replay;
mod sharing;
mod site;
mod slice;
mod slot;
mod unlinked;
mod walk;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use arrow::array::{ArrayRef, Int64Array, StringArray, UInt32Array};
use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure};
use rowcrew_contract::journal::Reply;
use rowcrew_contract::task::{Finished, News};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{CallEnd, CallProfile, Caller, Calling, Effect, Output, RunContext, Work};
use rowcrew_plan::{BoundNode, NodeId};
use rowcrew_rows::{Chunk, Schema, Survey, links};

use self::call::Call;
pub(crate) use self::fetch::{Stretch, fetch};
pub(crate) use self::line::{Keyed, Line, Route};
pub(crate) use self::sharing::{FIRST_WAIT, LONGEST_WAIT};
pub(crate) use self::site::Site;
pub(crate) use self::slice::{Slice, Within};
use crate::blocking;
use crate::fragment::Fragment;
use crate::outcome::{Applied, Outcome, Phase};
use crate::place::Turn;
use crate::steps::misplanned;
use crate::task::Running;

pub(crate) async fn run(running: Arc<Running>, turn: Turn) -> Result<News> {
    let (id, bound) = running.head()?;
    let Work::Calling(calling) = bound.work.clone() else { return Err(misplanned()) };
    let reader = running.clone();
    // One call for the whole input needs only its first row, and to see whether there are others.
    let most = if calling.profile().batch == CallProfile::WHOLE_INPUT { 2 } else { u64::MAX };
    let (input, rows_unread) = blocking(move || reader.first_of_input(most)).await?;
    if running.skips(id, bound) {
        let ends = skipped(&input);
        return blocking(move || Answered::new(&running, &*calling, input, ends)?.pass_on(&running)).await;
    }

    let caller = running.job.callers.get(id, connect(calling.clone(), running.context(id)?)).await?;
    let position = |row| Bytes::copy_from_slice(input.positions.get(row));
    let last = position(input.len() - 1);
    let last = if caller.is_paged() { rowcrew_rows::position::past(&last).into() } else { last };
    let route = Route { node: id, first: position(0), last, claim: None };
    let line = Line::open(running.clone(), route, calling.profile()).await?;
    let opening =
        (line.clone(), calling.clone(), running.sparing(id, bound, &bound.parameters.locals, Arc::clone(&*caller)));
    let open = move || {
        let (line, calling, mut caller) = opening;
        if rows_unread > 0 {
            let running = &line.running;
            let mut parts = running.task.pieces.chunks(1).map(|piece| running.input_of(piece));
            caller = caller.having_seen(&mut parts)?.unwrap_or(caller);
        }
        Slice::open(line, id, calling, caller, input, None)
    };
    let slice = Arc::new(blocking(open).await?);
    let answering = answer(&running, &slice, &calling, turn);
    let answered = tokio::select! {
        biased;
        answered = answering => answered,
        never = running.tell_progress(|| slice.tally()) => match never {},
    };
    let passing_on = async {
        let (answered, running, busy_micros) = match (answered?, running.stopper()) {
            (_, Some(error)) => return Ok(News::Failed { error, tally: slice.tally() }),
            (None, None) => return Ok(News::Stopped(slice.tally())),
            (Some(answered), None) => (answered, running.clone(), slice.busy_micros()),
        };
        let name = running.job.program.nodes[id].name.clone();
        let rows_left = slice.rows() - answered.input.len() as u64;
        Ok(match blocking(move || answered.pass_on(&running)).await? {
            News::Done(mut finished) => {
                let counts = finished.tally.counts.entry(name).or_default();
                counts.rows_in += rows_unread;
                // With no port, the rows that went out are those that were sent.
                counts.rows_out += if bound.outputs.is_empty() && counts.rows_out > 0 { rows_unread } else { 0 };
                News::Done(Finished { rows_left, busy_micros, ..finished })
            }
            other => other,
        })
    };
    let (closed, news) = tokio::join!(line.close(), passing_on);
    closed.and(news)
}

/// `None` if the run is stopping.
async fn answer(
    running: &Arc<Running>,
    slice: &Arc<Slice>,
    calling: &Arc<dyn Calling>,
    turn: Turn,
) -> Result<Option<Answered>> {
    let mut turn = Some(turn);
    loop {
        slice.make_calls(turn.take()).await?;
        let Some((input, ends)) = slice.ends().filter(|_| running.stopper().is_none()) else { return Ok(None) };
        let (running, calling) = (running.clone(), calling.clone());
        let answered = blocking(move || Answered::new(&running, &*calling, input, ends)).await?;
        if !slice.reopen_stale(&answered.output.failures) {
            return Ok(Some(answered));
        }
    }
}

pub(crate) async fn connect(calling: Arc<dyn Calling>, context: RunContext) -> Result<Arc<dyn Caller>> {
    blocking(move || calling.connect(&context)).await
}

/// The ends of calls that a preview does not make.
pub(crate) fn skipped(input: &Chunk) -> Vec<CallEnd> {
    (0..input.len()).map(|row| CallEnd::new(row..row + 1, None, None)).collect()
}

pub(crate) fn skipped_warning(ends: &[CallEnd]) -> Option<Error> {
    let warning = || Error::new(Code::RowsSkipped, "rows whose outcome is unknown were passed on with null columns");
    ends.iter()
        .any(|end| end.reply.is_none() && end.error.is_none())
        .then(|| warning().mend("`rowcrew status` lists them"))
}

pub(crate) fn outcome(
    bound: &BoundNode,
    on_failure: OnFailure,
    input: &Chunk,
    ends: &[CallEnd],
    mut output: Output,
) -> Result<Outcome> {
    let Work::Calling(calling) = &bound.work else { return Err(misplanned()) };
    let mut skipped = ends.iter().filter(|end| end.reply.is_none() && end.error.is_none()).peekable();
    if skipped.peek().is_some() {
        let positions = output.relinked.as_ref().unwrap_or(&input.positions);
        output.relinked = Some(links::mark_failed(positions, skipped.flat_map(|end| end.rows.clone())));
    }
    let answers = |rows: &_| if calling.has_answers_to_show() { reply_columns(ends, rows) } else { Vec::new() };
    let applied = Applied {
        positions: &input.positions,
        output,
        failed_columns: &|rows| Ok((input.take_columns(rows)?, answers(rows))),
        phase: if bound.learns { Phase::Unsettled(Schema::new(calling.unsettled())) } else { Phase::Whole },
    };
    let mut outcome = Outcome::of(bound, on_failure, applied)?;
    if calling.profile().batch == CallProfile::WHOLE_INPUT && bound.outputs.is_empty() && outcome.counts.rows_failed > 0
    {
        outcome.counts.rows_out = 0;
    }
    Ok(outcome)
}

/// Rows whose calls have all ended, and what the node made of them.
struct Answered {
    input: Chunk,
    ends: Vec<CallEnd>,
    output: Output,
    survey: Option<Survey>,
}

impl Answered {
    fn new(running: &Running, calling: &dyn Calling, input: Chunk, ends: Vec<CallEnd>) -> Result<Self> {
        let (output, survey) = calling.finish(&running.context(running.head()?.0)?, &input, &ends)?;
        Ok(Self { input, ends, output, survey })
    }

    fn pass_on(self, running: &Running) -> Result<News> {
        let Self { input, ends, output, survey } = self;
        let ((id, bound), program) = (running.head()?, &running.job.program);
        let mut fragment = Fragment::new(running);
        skipped_warning(&ends)
            .filter(|_| program.preview.is_none())
            .into_iter()
            .for_each(|warning| fragment.warn(id, warning));
        if let Some(survey) = survey {
            let encoded = survey.encode();
            if survey.has_names() {
                fragment.put_bytes(id, &Content::Names, 0, encoded.clone());
            }
            fragment.put_bytes(id, &Content::Surveys, input.len() as u64, encoded);
        }
        let mut outcome = outcome(bound, program.nodes[id].on_failure, &input, &ends, output)?;
        drop(ends);
        if bound.learns {
            fragment.put_rows(id, &Content::Unsettled, outcome.take_main());
        }
        fragment.keep(id, outcome, &input.positions, true);
        fragment.finish()
    }
}

/// `error_status` and `error_body`.
fn reply_columns(ends: &[CallEnd], rows: &UInt32Array) -> Vec<ArrayRef> {
    let replies = || {
        rows.values().iter().map(|row| ends[ends.partition_point(|end| end.rows.end <= *row as usize)].reply.as_ref())
    };
    let statuses = replies().map(|reply| match reply? {
        Reply::Answered(answer) => Some(i64::from(answer.status)),
        Reply::Unusable { status, .. } => Some(i64::from(*status)),
        Reply::NotSent(_) | Reply::Lost(_) => None,
    });
    let bodies = replies().map(|reply| {
        if let Reply::Answered(answer) = reply? { Some(rowcrew_nodes::decode_lossy(answer)) } else { None }
    });
    vec![Arc::new(Int64Array::from_iter(statuses)), Arc::new(StringArray::from_iter(bodies))]
}

impl Running {
    /// A preview sends no write, but for the sample that it is asked for.
    pub fn skips(&self, id: NodeId, bound: &BoundNode) -> bool {
        self.job.program.preview.is_some() && !self.is_sampled(id) && bound.write().is_some()
    }

    pub fn is_sampled(&self, id: NodeId) -> bool {
        let program = &self.job.program;
        program.sampled().is_some_and(|(node, _)| node == program.worker_id(id))
    }

    /// Whether a sample may have the call that has this place among the node's. In a Loop they come in no order.
    pub fn sample_admits(&self, effect: Effect, place: Option<u64>) -> bool {
        const READS: u64 = 10;
        let sends = self.job.program.sampled().is_some_and(|(_, sample)| sample.send);
        let place = place.unwrap_or_else(|| self.job.sampled_calls.fetch_add(1, Ordering::Relaxed));
        place < if effect == Effect::Read { READS } else { u64::from(sends) }
    }
}
