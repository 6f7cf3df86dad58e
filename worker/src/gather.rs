//! The steps of a node that needs its whole stream, after its rows have been scattered.

use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::task::{Finished, News, Part, Tally};
use rowcrew_nodes::{Gathering, Work};
use rowcrew_plan::{NodeId, Port, PortRef};
use rowcrew_rows::records::Records;

use crate::exchange::KeyRange;
use crate::fragment::Fragment;
use crate::outcome::Applied;
use crate::steps::{misplanned, only_piece};
use crate::task::Running;

pub(crate) fn scatter_side(running: &Running) -> Result<News> {
    let (id, node) = gathering(running)?;
    let records = node.scatter_side(&running.context(id)?, &running.rows(only_piece(running)?)?)?;
    let mut fragment = Fragment::new(running);
    fragment.put_records(id, records);
    fragment.finish()
}

pub(crate) fn divide(running: &Running, keeps_groups: bool) -> Result<News> {
    unless_cancelled(running, running.divide(keeps_groups))
}

pub(crate) fn reduce(running: &Running) -> Result<News> {
    unless_cancelled(running, reduced(running))
}

fn reduced(running: &Running) -> Result<Vec<Part>> {
    let (id, node) = gathering(running)?;
    let mut reducer = node.reducer(&running.context(id)?)?;
    let mut parts = Vec::new();
    let mut keep = |records: Records| {
        running.refuse_if_cancelled()?;
        if !records.is_empty() {
            parts.push(running.stow_run(0, parts.len(), &records)?);
        }
        Ok(())
    };
    for step in &range(running)?.steps {
        running.refuse_if_cancelled()?;
        running.merge(step, |records, _| reducer.push(records, &mut keep))?;
    }
    reducer.end(&mut keep)?;
    Ok(parts)
}

fn unless_cancelled(running: &Running, parts: Result<Vec<Part>>) -> Result<News> {
    match parts {
        Err(_) if running.cell.is_cancelled() => Ok(News::Stopped(Tally::default())),
        parts => Ok(News::Done(Finished { outputs: vec![parts?], ..Finished::default() })),
    }
}

pub(crate) fn finish(running: &Running) -> Result<News> {
    let ((id, node), range) = (gathering(running)?, range(running)?);
    let [step] = &range.steps[..] else { return Err(misplanned()) };
    let (context, mut fragment) = (running.context(id)?, Fragment::new(running));
    // A chunk at a time, as the nodes that follow may make much more of each row.
    running.merge(step, |records, mut before| {
        for records in records.chunks(running.job.program.chunk_rows() as usize) {
            Applied::of_gathered(node.finish(&context, records, before)?, |applied| fragment.take(id, applied))?;
            before += records.len() as u64;
            if fragment.pass_on()?.is_break() {
                break;
            }
        }
        Ok(())
    })?;
    fragment.finish()
}

/// Rows fail at both ends of such a node. This makes one `error` port of the two.
pub(crate) fn relay(running: &Running) -> Result<News> {
    let mut fragment = Fragment::new(running);
    fragment.emit(PortRef { node: running.head()?.0, port: Port::Error }, running.rows(only_piece(running)?)?);
    fragment.finish()
}

fn gathering(running: &Running) -> Result<(NodeId, &dyn Gathering)> {
    let (id, bound) = running.head()?;
    if let Work::Gathering(node) = &bound.work { Ok((id, node.as_ref())) } else { Err(misplanned()) }
}

fn range(running: &Running) -> Result<KeyRange> {
    KeyRange::decode(&running.fetch(&only_piece(running)?.part)?)
}
