//! Runs a slice of rows through a node that makes calls: replays what the journal knows, sends the rest through
//! the node's slots, and hands the ends to the node to make rows of.

mod call;
mod ledger;
mod page;
mod replay;
mod sharing;
mod site;
mod slice;

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray, UInt32Array};
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::Content;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::task::{Finished, News};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{CallEnd, Calling, Output, Work};
use rowcrew_rows::{Chunk, Schema, Survey};

pub(crate) use self::site::Site;
use self::slice::Slice;
use crate::blocking;
use crate::fragment::{Applied, Fragment, Phase};
use crate::place::Turn;
use crate::steps::misplanned;
use crate::task::Running;

pub(crate) async fn run(running: Arc<Running>, turn: Turn) -> Result<News> {
    let Work::Calling(calling) = running.head()?.1.work.clone() else { return Err(misplanned()) };
    let reader = running.clone();
    let input = blocking(move || reader.input()).await?;
    if running.job.program.preview.is_some() && !running.is_sampled() && running.head()?.1.write().is_some() {
        let ends = (0..input.len()).map(|row| CallEnd { rows: row..row + 1, reply: None, error: None }).collect();
        return blocking(move || Answered::new(&running, &*calling, input, ends)?.pass_on(&running, &*calling)).await;
    }

    let slice = Slice::open(running.clone(), &calling, input).await?;
    slice.make_calls(Some(turn)).await?;
    let answered = loop {
        let (input, ends) = match slice.ends() {
            Ok(ended) => ended,
            Err(news) => return slice.close().await.map(|()| news),
        };
        let (running, calling) = (running.clone(), calling.clone());
        let answered = blocking(move || Answered::new(&running, &*calling, input, ends)).await?;
        if !slice.reopen_stale(&answered.output.failures) {
            break answered;
        }
        slice.make_calls(None).await?;
    };
    let rows_left = slice.rows() - answered.input.len() as u64;
    let (closed, news) = tokio::join!(slice.close(), blocking(move || answered.pass_on(&running, &*calling)));
    closed?;
    Ok(match news? {
        News::Done(finished) => News::Done(Finished { rows_left, busy_micros: slice.busy_micros(), ..finished }),
        other => other,
    })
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
        let (output, survey) = calling.finish(&running.job.context(running.head()?.0), &input, &ends)?;
        Ok(Self { input, ends, output, survey })
    }

    fn pass_on(self, running: &Running, calling: &dyn Calling) -> Result<News> {
        let Self { input, ends, output, survey } = self;
        let (id, bound) = running.head()?;
        let mut fragment = Fragment::new(running);
        if running.job.program.preview.is_none() && ends.iter().any(|end| end.reply.is_none() && end.error.is_none()) {
            let warning =
                Error::new(Code::RowsSkipped, "rows whose outcome is unknown were passed on with null columns");
            fragment.warn(id, warning.mend("`rowcrew status` lists them"));
        }
        if let Some(survey) = survey {
            let encoded = survey.encode();
            if survey.has_names() {
                fragment.put_bytes(id, &Content::Names, 0, encoded.clone());
            }
            fragment.put_bytes(id, &Content::Surveys, input.len() as u64, encoded);
        }
        let applied = Applied {
            positions: &input.positions,
            output,
            failed_columns: &|rows| Ok((input.take_columns(rows)?, reply_columns(&ends, rows))),
            phase: if bound.learns { Phase::Unsettled(Schema::new(calling.unsettled())) } else { Phase::Whole },
        };
        fragment.take(id, applied)?;
        drop(ends);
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
        if let Reply::Answered(answer) = reply? { Some(String::from_utf8_lossy(&answer.body)) } else { None }
    });
    vec![Arc::new(Int64Array::from_iter(statuses)), Arc::new(StringArray::from_iter(bodies))]
}

impl Running {
    fn is_sampled(&self) -> bool {
        self.job.program.sampled().is_some_and(|(node, _)| self.nodes.first() == Some(&node))
    }
}
