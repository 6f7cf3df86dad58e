//! Runs Loops. A task runs many iterations at once on a thread of its own, each with its whole body in memory.

mod account;
mod cache;
mod drive;
mod flights;
mod forms;
mod in_place;
mod iteration;
mod links;
mod node_call;
mod runner;
mod work;
mod yields;

use std::sync::Arc;
use std::time::Instant;

pub(crate) use flights::Flights;
pub(crate) use forms::Forms;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, Intake};
use rowcrew_contract::task::{Finished, News, Part};
use rowcrew_expr::Scope;
use rowcrew_nodes::{ERROR_PORT, MAIN_PORT};
use rowcrew_plan::NodeId;
use rowcrew_rows::Chunk;
use tokio::runtime::Handle;
pub(crate) use yields::{StoredRows, conform, conformed, unite};

use self::drive::{Driven, Round};
use self::runner::Runner;
use crate::blocking;
use crate::deliveries::Deliveries;
use crate::fragment::Fragment;
use crate::place::Turn;
use crate::steps::misplanned;
use crate::task::Running;

/// Makes a row of each element, so that those of one list can be spread over workers.
pub(crate) fn expand(running: &Running) -> Result<News> {
    let ((id, bound), program) = (running.head()?, &running.job.program);
    let scope = Scope { schema: &bound.input, parameters: &bound.parameters, limits: &program.limits };
    let over = program.nodes[id].as_loop().ok_or_else(misplanned)?.bind_over(&scope)?.ok_or_else(misplanned)?;
    let mut fragment = Fragment::new(running);
    fragment.put_rows(id, &Content::Elements, over.expand(&running.input()?, &bound.parameters)?);
    fragment.finish()
}

pub(crate) async fn iterate(running: Arc<Running>, mut turn: Turn) -> Result<News> {
    let reader = running.clone();
    let items = blocking(move || reader.input()).await?;
    let outer = running.outer_rows().await?;
    running.stop.run_until_cancelled(turn.comes()).await;
    blocking(move || {
        let (began, (id, bound)) = (Instant::now(), running.head()?);
        let Intake::Paced(pace) = &running.stage().intake else { return Err(misplanned()) };
        let runner = Runner::new(running.clone(), &items, outer)?;
        let first_index = running.task.attempt.task.start / pace.batch;
        let round = Round { id, outer: None, locals: &bound.parameters.locals, items: &items, first_index };
        let driven = Handle::current().block_on(async {
            let driving = async { (runner.drive(round, Some(turn)).await, runner.close().await) };
            tokio::select! {
                biased;
                (driven, closed) = driving => closed.map(|()| driven),
                never = running.tell_progress(|| runner.account.borrow().progress(&running)) => match never {},
            }
        })?;
        let busy_micros = began.elapsed().as_micros() as u64 * u64::from(pace.concurrency);
        finish(runner, &items, driven, busy_micros)
    })
    .await
}

fn finish(runner: Runner, items: &Chunk, driven: Driven, busy_micros: u64) -> Result<News> {
    let (running, mut account) = (runner.running, runner.account.into_inner());
    let (id, kept) = (running.head()?.0, std::mem::take(&mut account.kept));
    let (mut tally, mut shapes, deliveries) = account.close(&running);
    let stopper = running.stopper();
    if stopper.is_some() || driven.is_cut_short {
        tally.notices = stow_notices(&running, deliveries)?;
        return Ok(match stopper {
            Some(error) => News::Failed { error, tally },
            None => News::Stopped(tally),
        });
    }
    let mut fragment = Fragment::new(&running);
    fragment.add(tally);
    kept.store(&running.job.program, &mut fragment)?;
    let yielded = driven.yields.finish()?;
    yielded.note_shapes(&running.job.program.nodes[id].name, &mut shapes);
    fragment.put_bytes(id, &Content::Shapes, 0, shapes.encode());
    for (port, (rows, part)) in [MAIN_PORT, ERROR_PORT].into_iter().zip(yielded.parts()?) {
        if rows > 0 {
            fragment.put_bytes(id, &Content::Yield(port.into()), rows, part);
        }
    }
    for (load, part) in deliveries.finish()? {
        let content = if notices_for(&running, load).is_some() { Content::Notices } else { Content::Deliveries };
        fragment.put_bytes(load, &content, 0, part);
    }
    Ok(match fragment.finish()? {
        News::Done(finished) => {
            News::Done(Finished { rows_left: (items.len() - driven.rows) as u64, busy_micros, ..finished })
        }
        other => other,
    })
}

/// What a task that does not finish has for the Loads that are written in a failed run too.
fn stow_notices(running: &Running, mut deliveries: Deliveries) -> Result<Vec<(usize, Part)>> {
    deliveries.retain(|load| notices_for(running, load).is_some());
    let parts = deliveries.finish()?.into_iter().filter_map(|(load, part)| Some((notices_for(running, load)?, part)));
    parts.map(|(output, part)| Ok((output, running.stow(output, 0, 0, part)?))).collect()
}

/// Their place among the stage's outputs.
fn notices_for(running: &Running, load: NodeId) -> Option<usize> {
    let name = &running.job.program.nodes[load].name;
    running.stage().outputs.iter().position(|output| output.node == *name && output.content == Content::Notices)
}
