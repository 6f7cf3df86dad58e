//! Runs a node whose rows wait until it has learned its columns from all of them.

use std::ops::ControlFlow;

use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure};
use rowcrew_contract::task::News;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::cache::doubts;
use rowcrew_nodes::{RunContext, ScriptInput, Scripted, Scripting};
use rowcrew_plan::{BoundNode, NodeId};
use rowcrew_rows::{Chunk, Positions, RowFailure, Schema, links, position};

use crate::fragment::Fragment;
use crate::outcome::{Applied, Outcome, Phase};
use crate::task::Running;

/// A node with all that it runs on, in a stage or in an iteration.
pub(crate) struct Script<'a> {
    pub running: &'a Running,
    pub id: NodeId,
    pub node: &'a dyn Scripting,
    pub bound: &'a BoundNode,
    pub on_failure: OnFailure,
    pub input: &'a Chunk,
}

/// What ends the run whatever `on_error` says, with the input row that it came at.
pub(crate) type Halt = (Option<usize>, Error);

pub(crate) fn run(running: &Running, node: &dyn Scripting) -> Result<News> {
    let (id, bound) = running.head()?;
    if node.takes_whole_stream() {
        node.admit(running.task.pieces.iter().map(|piece| piece.part.bytes).sum())?;
    }
    let (input, on_failure) = (&running.input()?, running.job.program.nodes[id].on_failure);
    let mut fragment = Fragment::new(running);
    let ran = Script { running, id, node, bound, on_failure, input }.run(&running.context(id)?, |mut outcome| {
        let waiting = outcome.take_main();
        if !waiting.is_empty() {
            fragment.put_bytes(id, &Content::Surveys, 0, node.survey(&waiting)?.encode());
            fragment.put_rows(id, &Content::Unsettled, waiting);
        }
        fragment.keep(id, outcome, &input.positions, true);
        fragment.pass_on()
    });
    let error = match ran {
        Err(_) if running.cell.is_cancelled() => return Ok(News::Stopped(Default::default())),
        ran => match ran? {
            None => return fragment.finish(),
            Some((Some(row), error)) => running.at_row(id, &input.positions, &RowFailure { row, error }),
            Some((None, error)) => error.in_node(&running.job.program.nodes[id].name),
        },
    };
    Ok(News::Failed { error, tally: fragment.tally })
}

impl Script<'_> {
    /// The rows of an outcome's main port are unsettled, and its failures count from the input's first row.
    pub fn run(
        &self,
        context: &RunContext,
        mut keep: impl FnMut(Outcome) -> Result<ControlFlow<()>>,
    ) -> Result<Option<Halt>> {
        let mut halted = None;
        let input =
            ScriptInput { rows: self.input, arms: &self.arms(), is_cancelled: &|| self.running.cell.is_cancelled() };
        let gap = self.running.gap(self.id, self.bound, &context.parameters.locals);
        let stands = |error: &Error| !gap.as_ref().is_some_and(|gap| gap.excuses(error));
        self.node.run(context, input, &mut |mut scripted| match scripted.halt.take() {
            None => {
                scripted.output.failures.retain(|failure| stands(&failure.error));
                keep(self.outcome(scripted)?)
            }
            // Its log may tell why.
            halt => {
                halted = halt.filter(|(_, error)| stands(error));
                keep(Outcome { log: scripted.output.log, ..Outcome::default() }).map(|_| ControlFlow::Break(()))
            }
        })?;
        Ok(halted)
    }

    fn outcome(&self, Scripted { rows, output, lineages, .. }: Scripted) -> Result<Outcome> {
        let (input, phase) =
            (self.input.slice(rows.start, rows.len()), Phase::Unsettled(Schema::new(self.node.unsettled())));
        let Some(lineages) = lineages else {
            let mut outcome = Outcome::of_rows(self.bound, self.on_failure, &input, output, phase)?;
            outcome.failures.iter_mut().for_each(|failure| failure.row += rows.start);
            return Ok(outcome);
        };
        let numbered = Positions::of_source(0, lineages.len());
        let mut positions = links::derived(numbered, &input.positions, lineages.iter().cloned());
        if input.positions.has_links() {
            positions = doubts::mark(&positions, &self.running.job.program.nodes[self.id].name, &lineages);
        }
        let (positions, failed_columns) = (&positions, &|_: &_| Ok(Default::default()));
        let mut outcome =
            Outcome::of(self.bound, self.on_failure, Applied { positions, output, failed_columns, phase })?;
        outcome.counts.rows_in = rows.len() as u64;
        Ok(outcome)
    }

    /// How many rows each of its inputs gave.
    fn arms(&self) -> Vec<usize> {
        let (inputs, positions) = (self.running.job.program.nodes[self.id].inputs.len(), &self.input.positions);
        if inputs <= 1 {
            return vec![positions.len()];
        }
        let mut arms = vec![0; inputs];
        for row in 0..positions.len() {
            arms[position::origin(positions.get(row)).0.first().map_or(0, |arm| (inputs - 1).min(*arm))] += 1;
        }
        arms
    }
}
