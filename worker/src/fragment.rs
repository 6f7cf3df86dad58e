//! Runs a stage's nodes on one chunk. Positions, counts and `on_error` are derived here, for every node alike.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, UInt32Array};
use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure};
use rowcrew_contract::run::Counts;
use rowcrew_contract::task::{Finished, News, Tally};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{Emitted, Output, Parents, Work};
use rowcrew_plan::{NodeId, Port, PortRef};
use rowcrew_rows::records::Records;
use rowcrew_rows::{Chunk, Positions, RowFailure, Schema};

use crate::task::Running;

const MOST_FAILURES_TOLD: usize = 10;

pub(crate) struct Fragment<'a> {
    running: &'a Running,
    ports: HashMap<PortRef, Chunk>,
    /// For each of the stage's outputs.
    made: Vec<Vec<Made>>,
    tally: Tally,
    /// The earliest row that stops the run.
    stopper: Option<(Vec<u8>, Error)>,
}

enum Made {
    Rows(Chunk),
    Bytes { rows: u64, bytes: Bytes },
    Records(Records),
}

/// A node's result, and what is needed to make rows of it.
pub(crate) struct Applied<'a> {
    pub positions: &'a Positions,
    pub output: Output,
    /// For the failed rows: their own columns, and any that follow `error_code` and `error_message`.
    pub failed_columns: &'a dyn Fn(&UInt32Array) -> Result<(Vec<ArrayRef>, Vec<ArrayRef>)>,
    pub phase: Phase,
}

/// Which part of its work a node has done.
pub(crate) enum Phase {
    Whole,
    /// Its rows have this schema, and wait for it to learn.
    Unsettled(Schema),
    /// Its rows have this schema, and are yet to be scattered.
    Prepared(Schema),
    /// It has made rows of its whole stream.
    Gathered,
}

impl<'a> Fragment<'a> {
    pub fn new(running: &'a Running) -> Self {
        let made = running.stage().outputs.iter().map(|_| Vec::new()).collect();
        let mut fragment = Self { running, ports: HashMap::new(), made, tally: Tally::default(), stopper: None };
        fragment.warn_of(&running.binding.findings.warnings);
        fragment
    }

    /// Keeps those of a binding's warnings that are about this stage's nodes.
    pub fn warn_of(&mut self, warnings: &[Error]) {
        let program = &self.running.job.program;
        // A write that a preview skips has no answers, which is no news.
        let is_skipped = |id: NodeId| {
            program.preview.is_some() && self.running.binding.node(id).is_ok_and(|bound| bound.write().is_some())
        };
        for &id in &self.running.nodes {
            let own = warnings.iter().filter(|warning| warning.node.as_ref() == Some(&program.nodes[id].name));
            self.tally
                .warnings
                .extend(own.filter(|warning| warning.code != Code::NoRecords || !is_skipped(id)).cloned());
        }
    }

    pub fn warn(&mut self, id: NodeId, warning: Error) {
        self.tally.warnings.push(warning.in_node(&self.running.job.program.nodes[id].name));
    }

    /// Runs a node that needs nothing but its rows.
    pub fn apply(&mut self, id: NodeId, input: &Chunk) -> Result<()> {
        let context = self.running.job.context(id);
        let passed_on = || vec![Emitted { columns: input.columns.clone(), parents: Parents::Same }];
        let mut phase = Phase::Whole;
        let output = match &self.running.binding.node(id)?.work {
            Work::Gathering(node) => {
                phase = Phase::Prepared(Schema::new(node.prepared()));
                node.prepare(&context, input)?
            }
            Work::Buffering(_) => Output { ports: passed_on(), ..Output::default() },
            Work::RowWise(node) => node.apply(&context, input)?,
            Work::Writing(_) if self.running.job.program.preview.is_some() => {
                Output { ports: passed_on(), ..Output::default() }
            }
            Work::Writing(node) => {
                let (bytes, failures) = node.stage(&context, input)?;
                self.put_bytes(id, &Content::Staged, (input.len() - failures.len()) as u64, bytes);
                Output { ports: passed_on(), failures, ..Output::default() }
            }
            _ => return Err(Error::internal("a node was fused that needs a stage")),
        };
        let failed_columns = &|rows: &UInt32Array| Ok((input.take_columns(rows)?, Vec::new()));
        self.take(id, Applied { positions: &input.positions, output, failed_columns, phase })
    }

    pub fn take(&mut self, id: NodeId, applied: Applied) -> Result<()> {
        let Applied { positions, output: Output { ports, mut failures, warnings, log, .. }, failed_columns, phase } = applied;
        let running = self.running;
        let (node, bound) = (&running.job.program.nodes[id], running.binding.node(id)?);
        warnings.into_iter().for_each(|warning| self.warn(id, warning));
        if !log.is_empty() && !running.task.muted.contains(&node.name) {
            self.tally.log.entry(node.name.clone()).or_default().extend(log);
        }
        // Rows before one that stops the run go on: a later node may fail an earlier row, as it would in a smaller chunk.
        let stops_at = failures.first().filter(|_| node.on_failure == OnFailure::Stop).map(|first| first.row);
        failures.truncate(stops_at.map_or(usize::MAX, |_| 1));
        let is_gathered = matches!(phase, Phase::Gathered);
        self.note_failures(id, positions, &failures, !is_gathered);
        let rows_in = if is_gathered { 0 } else { stops_at.map_or(positions.len(), |row| row + 1) as u64 };
        let rows_failed = failures.len() as u64;
        let only_writes = node.ports.is_empty() || matches!(bound.work, Work::Writing(_));
        let rows_out = if only_writes { rows_in - rows_failed } else { 0 };
        *self.counts(id) += Counts { rows_in, rows_out, rows_failed, ..Counts::default() };

        let goes_on = |parent: usize| match stops_at {
            Some(row) => parent < row,
            None => failures.binary_search_by_key(&parent, |failure| failure.row).is_err(),
        };
        let keeps_all = failures.is_empty() || node.on_failure == OnFailure::PassOn;
        for (index, emitted) in ports.into_iter().enumerate() {
            let schema = match &phase {
                Phase::Unsettled(schema) | Phase::Prepared(schema) => schema.clone(),
                Phase::Whole | Phase::Gathered => bound.outputs[index].clone(),
            };
            let rows = rows_of(emitted, schema, positions, (!keeps_all).then_some(&goes_on))?;
            if !only_writes && !matches!(phase, Phase::Prepared(_)) {
                self.counts(id).rows_out += rows.len() as u64;
            }
            match phase {
                Phase::Prepared(_) => self.scatter(id, &rows)?,
                Phase::Unsettled(_) => self.put(id, &Content::Unsettled, Made::Rows(rows)),
                Phase::Whole | Phase::Gathered => self.emit(PortRef { node: id, port: Port::Data(index) }, rows),
            }
        }
        if node.on_failure.diverts() && !failures.is_empty() {
            let mut rows = error_rows(bound.errors.clone(), positions, &failures, failed_columns)?;
            if is_gathered {
                rows.positions = rows.positions.late();
            }
            self.emit(PortRef { node: id, port: Port::Error }, rows);
        }
        Ok(())
    }

    pub fn emit(&mut self, port: PortRef, rows: Chunk) {
        if !rows.is_empty() {
            let name = self.running.job.program.nodes[port.node].port_name(port.port);
            self.put(port.node, &Content::Port(name.to_owned()), Made::Rows(rows.clone()));
            self.ports.insert(port, rows);
        }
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
            let (records, survey) = node.scatter(&self.running.job.context(id), rows)?;
            self.put_records(id, records);
            survey.into_iter().for_each(|survey| self.put_bytes(id, &Content::Surveys, 0, survey.encode()));
        }
        Ok(())
    }

    /// Runs the nodes that are fused behind the first, and stores what leaves the stage.
    pub fn finish(mut self) -> Result<News> {
        let running = self.running;
        for &id in running.nodes.iter().skip(1) {
            let node = &running.job.program.nodes[id];
            if let Some(input) = node.inputs.first().and_then(|input| self.ports.get(input)).cloned() {
                self.apply(id, &input).map_err(|error| error.in_node(&node.name))?;
            }
        }
        if let Some((_, error)) = self.stopper {
            return Ok(News::Failed { error, tally: self.tally });
        }
        drop(self.ports);
        let is_one_chunk = running.head().is_ok_and(|(_, bound)| matches!(bound.work, Work::Buffering(_)));
        let most_rows = if is_one_chunk { usize::MAX } else { running.job.program.chunk_rows() as usize };
        let mut outputs = Vec::new();
        for (output, made) in self.made.into_iter().enumerate() {
            let mut parts = Vec::new();
            for made in made {
                match made {
                    Made::Bytes { rows, bytes } => parts.push(running.stow(output, parts.len(), rows, bytes)?),
                    Made::Records(records) => parts.push(running.stow_run(output, parts.len(), &records)?),
                    Made::Rows(chunk) => {
                        for skip in (0..chunk.len()).step_by(most_rows) {
                            let rows = most_rows.min(chunk.len() - skip);
                            parts.push(running.stow(
                                output,
                                parts.len(),
                                rows as u64,
                                chunk.slice(skip, rows).encode()?,
                            )?);
                        }
                    }
                }
            }
            outputs.push(parts);
        }
        Ok(News::Done(Finished { outputs, tally: self.tally, ..Finished::default() }))
    }

    /// What no stage reads is dropped.
    fn put(&mut self, id: NodeId, content: &Content, made: Made) {
        let name = &self.running.job.program.nodes[id].name;
        let mut outputs = self.running.stage().outputs.iter();
        if let Some(output) = outputs.position(|output| output.node == *name && output.content == *content) {
            self.made[output].push(made);
        }
    }

    fn counts(&mut self, id: NodeId) -> &mut Counts {
        self.tally.counts.entry(self.running.job.program.nodes[id].name.clone()).or_default()
    }

    fn note_failures(&mut self, id: NodeId, positions: &Positions, failures: &[RowFailure], are_input_rows: bool) {
        let running = self.running;
        let named = |failure: &RowFailure| {
            let mut error = running.at_row(id, positions, failure);
            error.row.iter_mut().filter(|_| !are_input_rows).for_each(|row| row.input = None);
            (failure.row, error)
        };
        let mut told = failures.iter().take(MOST_FAILURES_TOLD).map(named);
        if running.job.program.nodes[id].on_failure != OnFailure::Stop {
            self.tally.failures.extend(told.map(|(_, error)| error));
        } else if let Some((row, error)) = told.next()
            && self.stopper.as_ref().is_none_or(|(earliest, _)| positions.get(row) < &earliest[..])
        {
            self.stopper = Some((positions.get(row).to_vec(), error));
        }
    }
}

impl Running {
    /// Names the node and the row, which is numbered within this task.
    pub fn at_row(&self, id: NodeId, positions: &Positions, failure: &RowFailure) -> Error {
        let program = &self.job.program;
        let mut error = failure.error.clone().in_node(&program.nodes[id].name);
        error.row = Some(program.row_number(id, positions.get(failure.row), Some(failure.row as u64 + 1)));
        error
    }
}

fn rows_of(
    emitted: Emitted,
    schema: Schema,
    input: &Positions,
    goes_on: Option<impl Fn(usize) -> bool>,
) -> Result<Chunk> {
    let (positions, parents) = match &emitted.parents {
        Parents::Same => (input.clone(), None),
        Parents::Selection(parents) => (input.take(parents)?, Some(parents)),
        Parents::Expansion(parents) => (input.expanded(parents), Some(parents)),
    };
    let rows = Chunk { schema, columns: emitted.columns, positions };
    let Some(goes_on) = goes_on else { return Ok(rows) };
    let parent = |row: u32| parents.map_or(row, |parents| parents.value(row as usize)) as usize;
    rows.take(&UInt32Array::from_iter_values(
        (0..rows.len() as u32).filter(|row| goes_on(parent(*row))).collect::<Vec<_>>(),
    ))
}

fn error_rows(
    schema: Schema,
    input: &Positions,
    failures: &[RowFailure],
    failed_columns: impl Fn(&UInt32Array) -> Result<(Vec<ArrayRef>, Vec<ArrayRef>)>,
) -> Result<Chunk> {
    let rows = UInt32Array::from_iter_values(failures.iter().map(|failure| failure.row as u32));
    let (mut columns, last) = failed_columns(&rows)?;
    columns.push(Arc::new(StringArray::from_iter_values(failures.iter().map(|failure| failure.error.code.as_str()))));
    columns.push(Arc::new(StringArray::from_iter_values(failures.iter().map(|failure| failure.error.explanation()))));
    columns.extend(last);
    Ok(Chunk { schema, columns, positions: input.take(&rows)? })
}
