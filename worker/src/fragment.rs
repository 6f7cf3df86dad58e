//! Runs a stage's nodes on a chunk at a time, and stores what leaves the stage.

use std::collections::HashMap;
use std::ops::ControlFlow;

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure, Step};
use rowcrew_contract::task::{Finished, News, Part, Tally};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{Output, RunContext, Work, Writing};
use rowcrew_plan::{NodeId, Port, PortRef};
use rowcrew_rows::links::{KeptRows, Passage, trail};
use rowcrew_rows::records::Records;
use rowcrew_rows::{Chunk, Positions, RowFailure, Schema};

use crate::deliveries::{Deliveries, Delivery};
use crate::outcome::{Applied, Outcome, Phase, passed_on};
use crate::steps::misplanned;
use crate::task::Running;

pub(crate) struct Fragment<'a> {
    running: &'a Running,
    ports: HashMap<PortRef, Chunk>,
    /// For each of the stage's outputs.
    made: Vec<Vec<Made>>,
    stored: Vec<Vec<Part>>,
    /// What each fused node has had of the task's earlier chunks.
    rows_before: HashMap<NodeId, u64>,
    pub tally: Tally,
    /// The earliest row that stops the run.
    stopper: Option<(Vec<u8>, Error)>,
}

enum Made {
    Rows(Chunk),
    Kept(Chunk),
    Bytes { rows: u64, bytes: Bytes },
    Records(Records),
}

impl<'a> Fragment<'a> {
    pub fn new(running: &'a Running) -> Self {
        let outputs = &running.stage().outputs;
        let mut fragment = Self {
            running,
            ports: HashMap::new(),
            made: outputs.iter().map(|_| Vec::new()).collect(),
            stored: vec![Vec::new(); outputs.len()],
            rows_before: HashMap::new(),
            tally: Tally::default(),
            stopper: None,
        };
        fragment.warn_of(&running.binding.findings.warnings);
        fragment
    }

    /// Keeps those of a binding's warnings that are about this stage's nodes.
    pub fn warn_of(&mut self, warnings: &[Error]) {
        let program = &self.running.job.program;
        // A call that a preview does not make has no answers, which is no news.
        let is_skipped = |id: NodeId| {
            let bound = self.running.binding.node(id).ok().filter(|_| program.preview.is_some());
            let gap = bound.and_then(|bound| self.running.gap(id, bound, &bound.parameters.locals));
            bound.is_some_and(|bound| bound.write().is_some()) || gap.is_some_and(|gap| gap.may_spare_calls())
        };
        for &id in &self.running.nodes {
            let own = warnings.iter().filter(|warning| warning.node.as_ref() == Some(&program.nodes[id].name));
            self.tally
                .warnings
                .extend(own.filter(|warning| warning.code != Code::NoRecords || !is_skipped(id)).cloned());
        }
    }

    pub fn warn(&mut self, id: NodeId, warning: Error) {
        let warning = warning.in_node(&self.running.job.program.nodes[id].name);
        if !self.tally.warnings.contains(&warning) {
            self.tally.warnings.push(warning);
        }
    }

    /// Adds the counts and the words of nodes that were run elsewhere.
    pub fn add(&mut self, mut tally: Tally) {
        tally.warnings.append(&mut self.tally.warnings);
        self.tally = tally;
    }

    /// Runs a node that needs nothing but its rows.
    pub fn apply(&mut self, id: NodeId, input: &Chunk) -> Result<()> {
        let running = self.running;
        let (context, bound) = (running.context(id)?, running.binding.node(id)?);
        let mut phase = Phase::Whole;
        let output = match &bound.work {
            Work::Gathering(node) => {
                phase = Phase::Prepared(Schema::new(node.prepared()));
                node.prepare(&context, input)?
            }
            Work::Buffering(_) => Output::same(input),
            Work::RowWise(node) => node.apply(&context, input)?,
            Work::Ruling(_) => {
                let (port, failure) = running.binding.standing(id).ruled.as_ref().ok_or_else(misplanned)?;
                passed_on(input, bound.outputs.len(), *port, failure.as_ref())
            }
            Work::Writing(_) if running.job.program.preview.is_some() => Output::same(input),
            Work::Writing(node) => {
                Output { failures: self.stage(id, &**node, &context, input)?, ..Output::same(input) }
            }
            Work::Reading(_) | Work::Calling(_) | Work::Scripting(_) | Work::Steering => return Err(misplanned()),
        };
        let is_prepared = matches!(phase, Phase::Prepared(_));
        let mut outcome = Outcome::of_rows(bound, running.job.program.nodes[id].on_failure, input, output, phase)?;
        if is_prepared {
            self.scatter(id, &outcome.take_main())?;
        }
        self.keep(id, outcome, &input.positions, true);
        Ok(())
    }

    pub fn take(&mut self, id: NodeId, applied: Applied) -> Result<()> {
        let (running, positions, are_input_rows) =
            (self.running, applied.positions, !matches!(applied.phase, Phase::Gathered));
        let outcome = Outcome::of(running.binding.node(id)?, running.job.program.nodes[id].on_failure, applied)?;
        self.keep(id, outcome, positions, are_input_rows);
        Ok(())
    }

    /// `positions` are those of the rows that the failures count.
    pub fn keep(&mut self, id: NodeId, outcome: Outcome, positions: &Positions, are_input_rows: bool) {
        let Outcome { ports, errors, failures, counts, warnings, log } = outcome;
        let name = &self.running.job.program.nodes[id].name;
        warnings.into_iter().for_each(|warning| self.warn(id, warning));
        if !log.is_empty() && !self.running.task.muted.contains(name) {
            self.tally.log.entry(name.clone()).or_default().extend(log);
        }
        self.note_failures(id, positions, &failures, are_input_rows);
        *self.tally.counts.entry(name.clone()).or_default() += counts;
        let ports = ports.into_iter().enumerate().map(|(index, rows)| (Port::Data(index), rows));
        for (port, rows) in ports.chain(errors.map(|rows| (Port::Error, rows))) {
            self.emit(PortRef { node: id, port }, rows);
        }
    }

    /// A Load that Node Calls also run publishes these rows together with theirs.
    fn stage(
        &mut self,
        id: NodeId,
        load: &dyn Writing,
        context: &RunContext,
        input: &Chunk,
    ) -> Result<Vec<RowFailure>> {
        let (bytes, failures) = load.stage(context, input)?;
        self.put_bytes(id, &Content::Staged, (input.len() - failures.len()) as u64, bytes);
        if self.output(id, &Content::Deliveries).is_some() {
            let (bound, parameters, mut deliveries) =
                (self.running.binding.node(id)?, &context.parameters, Deliveries::default());
            let delivery =
                Delivery { node: id, bound, parameters, settings: &[], path: &[], target: load.target(parameters)? };
            deliveries.add(&self.running.job.program, delivery, input, &failures)?;
            deliveries.finish()?.into_iter().for_each(|(_, part)| self.put_bytes(id, &Content::Deliveries, 0, part));
        }
        Ok(failures)
    }

    pub fn put_rows(&mut self, id: NodeId, content: &Content, rows: Chunk) {
        self.put(id, content, Made::Rows(rows));
    }

    pub fn emit(&mut self, port: PortRef, mut rows: Chunk) {
        if !rows.is_empty() {
            let name = self.running.job.program.nodes[port.node].port_name(port.port);
            if let Some(passage) = self.passage(port) {
                if passage.leaves_trail {
                    let kept = Chunk { positions: trail::alone(&rows.positions), ..rows.clone() };
                    self.put(port.node, &Content::Kept(name.to_owned()), Made::Kept(kept));
                }
                rows.positions = passage.pass(&rows, &[]);
            }
            self.put(port.node, &Content::Port(name.to_owned()), Made::Rows(rows.clone()));
            self.ports.insert(port, rows);
        }
    }

    /// The failed rows of a node that gathers are emitted once more, by the stage that makes one port of them.
    fn passage(&self, port: PortRef) -> Option<&'a Passage> {
        let running = self.running;
        let gathers = || running.binding.node(port.node).is_ok_and(|bound| matches!(bound.work, Work::Gathering(_)));
        let is_early = port.port == Port::Error && running.stage().step != Step::Relay && gathers();
        running.job.program.links.passage(port).filter(|_| !is_early)
    }

    pub fn put_bytes(&mut self, id: NodeId, content: &Content, rows: u64, bytes: Bytes) {
        self.put(id, content, Made::Bytes { rows, bytes });
    }

    pub fn put_records(&mut self, id: NodeId, records: Records) {
        if !records.is_empty() {
            self.put(id, &Content::Runs, Made::Records(records));
        }
    }

    fn scatter(&mut self, id: NodeId, rows: &Chunk) -> Result<()> {
        if let Work::Gathering(node) = &self.running.binding.node(id)?.work
            && !rows.is_empty()
        {
            let (records, survey) = node.scatter(&self.running.context(id)?, rows)?;
            self.put_records(id, records);
            survey.into_iter().for_each(|survey| self.put_bytes(id, &Content::Surveys, 0, survey.encode()));
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<News> {
        let _ = self.pass_on()?;
        for &id in &self.running.nodes {
            self.running.job.program.links.warnings(id).into_iter().for_each(|warning| self.warn(id, warning));
        }
        Ok(match self.stopper {
            Some((_, error)) => News::Failed { error, tally: self.tally },
            None => News::Done(Finished { outputs: self.stored, tally: self.tally, ..Finished::default() }),
        })
    }

    /// Runs the nodes that are fused behind the first, and stores what leaves the stage. The first node may then give
    /// another chunk, unless a row has stopped the run.
    pub fn pass_on(&mut self) -> Result<ControlFlow<()>> {
        let running = self.running;
        for &id in running.nodes.iter().skip(1) {
            let node = &running.job.program.nodes[id];
            if let Some(input) = node.inputs.first().and_then(|input| self.ports.get(input)).cloned() {
                running.watch.time(id, || self.apply(id, &input)).map_err(|error| error.in_node(&node.name))?;
                *self.rows_before.entry(id).or_default() += input.len() as u64;
            }
        }
        self.ports.clear();
        if self.stopper.is_some() {
            return Ok(ControlFlow::Break(()));
        }
        let is_one_chunk = running.head().is_ok_and(|(_, bound)| matches!(bound.work, Work::Buffering(_)));
        let most_rows = if is_one_chunk { usize::MAX } else { running.job.program.chunk_rows() as usize };
        for (output, (made, parts)) in self.made.iter_mut().zip(&mut self.stored).enumerate() {
            for made in made.drain(..) {
                match made {
                    Made::Bytes { rows, bytes } => parts.push(running.stow(output, parts.len(), rows, bytes)?),
                    Made::Records(records) => parts.push(running.stow_run(output, parts.len(), &records)?),
                    Made::Kept(chunk) => {
                        let rows = chunk.len() as u64;
                        parts.push(running.stow(output, parts.len(), rows, KeptRows::new(&[chunk])?.encode())?);
                    }
                    Made::Rows(chunk) => {
                        for skip in (0..chunk.len()).step_by(most_rows) {
                            let slice = chunk.slice(skip, most_rows.min(chunk.len() - skip));
                            parts.push(running.stow(output, parts.len(), slice.len() as u64, slice.encode()?)?);
                        }
                    }
                }
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// What no stage reads is dropped.
    fn put(&mut self, id: NodeId, content: &Content, made: Made) {
        if let Some(output) = self.output(id, content) {
            self.made[output].push(made);
        }
    }

    fn output(&self, id: NodeId, content: &Content) -> Option<usize> {
        let name = &self.running.job.program.nodes[id].name;
        self.running.stage().outputs.iter().position(|output| output.node == *name && output.content == *content)
    }

    fn note_failures(&mut self, id: NodeId, positions: &Positions, failures: &[RowFailure], are_input_rows: bool) {
        let (running, before) = (self.running, self.rows_before.get(&id).copied().unwrap_or(0));
        let named = |failure: &RowFailure| {
            let mut error = running.at_row(id, positions, failure);
            if let Some(row) = &mut error.row {
                row.input = row.input.filter(|_| are_input_rows).map(|input| before + input);
            }
            (failure.row, error)
        };
        let (node, mut told) = (&running.job.program.nodes[id], failures.iter().map(named));
        if node.on_failure != OnFailure::Stop {
            let earlier = self.tally.failures.iter().filter(|error| error.node.as_ref() == Some(&node.name)).count();
            let room = running.failures_to_tell(&node.name).saturating_sub(earlier);
            self.tally.failures.extend(told.take(room).map(|(_, error)| error));
        } else if let Some((row, error)) = told.next()
            && self.stopper.as_ref().is_none_or(|(earliest, _)| positions.get(row) < &earliest[..])
        {
            self.stopper = Some((positions.get(row).to_vec(), error));
        }
    }
}
