//! The step in which a Variable or a Decision outside Loops looks at its input.

use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure};
use rowcrew_contract::task::{News, Piece};
use rowcrew_nodes::Work;
use rowcrew_plan::StoredRuling;
use rowcrew_rows::{Chunk, RowFailure, links};

use crate::fragment::Fragment;
use crate::steps::misplanned;
use crate::task::Running;

pub(crate) fn rule(running: &Running) -> Result<News> {
    let (id, bound) = running.head()?;
    let Work::Ruling(ruling) = &bound.work else { return Err(misplanned()) };
    let (program, pieces) = (&running.job.program, &running.task.pieces);
    let first: Vec<Piece> = pieces.iter().take(1).map(|piece| Piece { rows: 1, ..piece.clone() }).collect();
    let first = first_row(&running.input_of(&first)?);
    let ruled = ruling.rule(&running.context(id)?, &first, pieces.iter().map(|piece| piece.rows).sum())?;
    // With no row to fail, no `on_error` could tell of it.
    match ruled.failure.clone() {
        Some(error) if pieces.is_empty() => return Err(error),
        Some(error) if program.nodes[id].on_failure == OnFailure::Stop => {
            return Err(running.at_row(id, &first.positions, &RowFailure { row: 0, error }));
        }
        _ => {}
    }
    let stored = StoredRuling::new(ruling.variables(), ruled)?.encode();
    let mut learned = running.learned()?;
    learned.add(program, &running.stage().outputs[0], &stored)?;
    let binding = program.bind(&learned);
    if let Some(problem) = binding.findings.problems.first() {
        return Err(problem.clone());
    }
    let mut fragment = Fragment::new(running);
    let skipped = program.nodes.iter().enumerate().filter(|(id, _)| binding.standing(*id).is_skipped);
    fragment.tally.skipped = skipped.map(|(_, node)| node.name.clone()).collect();
    fragment.put_bytes(id, &Content::Ruling, 0, stored);
    fragment.finish()
}

/// All null if there is none.
pub(crate) fn first_row(rows: &Chunk) -> Chunk {
    match rows.len() {
        0 => Chunk {
            schema: rows.schema.clone(),
            columns: rows.schema.columns.iter().map(|column| column.ty.nulls(1)).collect(),
            positions: links::of_no_row(),
        },
        1 => rows.clone(),
        _ => rows.slice(0, 1),
    }
}
