//! Makes rows of what a node returned. Positions, counts and `on_error` are derived here, for every node alike.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, UInt32Array};
use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::run::{Counts, Level};
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::{Emitted, Gathered, Output, Parents, Read, Work};
use rowcrew_plan::BoundNode;
use rowcrew_rows::{Chunk, Positions, RowFailure, Schema, links};

/// For the failed rows: their own columns, and any that follow `error_code` and `error_message`.
pub(crate) type FailedColumns<'a> = &'a dyn Fn(&UInt32Array) -> Result<(Vec<ArrayRef>, Vec<ArrayRef>)>;

/// A node's result, and what is needed to make rows of it.
pub(crate) struct Applied<'a> {
    pub positions: &'a Positions,
    pub output: Output,
    pub failed_columns: FailedColumns<'a>,
    pub phase: Phase,
}

/// Which part of its work a node has done.
#[derive(Clone)]
pub(crate) enum Phase {
    Whole,
    /// The rows of its first port have this schema, and wait for it to learn.
    Unsettled(Schema),
    /// Its rows have this schema, and are yet to be scattered.
    Prepared(Schema),
    /// It has made rows of its whole stream.
    Gathered,
}

#[derive(Default)]
pub(crate) struct Outcome {
    pub ports: Vec<Chunk>,
    /// Where the `error` port is read, and rows have failed.
    pub errors: Option<Chunk>,
    /// Only the first, where that stops the node.
    pub failures: Vec<RowFailure>,
    pub counts: Counts,
    pub warnings: Vec<Error>,
    pub log: Vec<(Level, String)>,
}

impl Applied<'_> {
    /// As much of what was read as there are `positions` for.
    pub fn of_read<T>(read: Read, positions: &Positions, take: impl FnOnce(Applied) -> T) -> T {
        let (Read { columns, mut failures, failed_rows, failed_answers }, rows) = (read, positions.len());
        failures.retain(|failure| failure.row < rows);
        let first = |columns: &[ArrayRef], rows| columns.iter().map(|column| column.slice(0, rows)).collect();
        let ports = vec![Emitted { columns: first(&columns, rows), parents: Parents::Same }];
        take(Applied {
            positions,
            output: Output { ports, failures, ..Output::default() },
            failed_columns: &|failed| Ok((first(&failed_rows, failed.len()), first(&failed_answers, failed.len()))),
            phase: Phase::Whole,
        })
    }

    pub fn of_gathered<T>(made: Gathered, take: impl FnOnce(Applied) -> T) -> T {
        let Gathered { columns, positions, failures, failed_rows } = made;
        let output = Output { ports: vec![Emitted { columns, parents: Parents::Same }], failures, ..Output::default() };
        let failed_columns = &|_: &_| Ok((failed_rows.clone(), Vec::new()));
        take(Applied { positions: &positions, output, failed_columns, phase: Phase::Gathered })
    }
}

impl Outcome {
    pub fn of(bound: &BoundNode, on_failure: OnFailure, applied: Applied) -> Result<Self> {
        let only_writes = bound.outputs.is_empty() || matches!(bound.work, Work::Writing(_));
        Self::derive(&bound.outputs, &bound.errors, only_writes, on_failure, applied)
    }

    /// For a node whose failed rows are its input's.
    pub fn of_rows(
        bound: &BoundNode,
        on_failure: OnFailure,
        input: &Chunk,
        output: Output,
        phase: Phase,
    ) -> Result<Self> {
        let failed_columns = &|rows: &UInt32Array| Ok((input.take_columns(rows)?, Vec::new()));
        Self::of(bound, on_failure, Applied { positions: &input.positions, output, failed_columns, phase })
    }

    /// Every row fails, before the node could tell which columns it would add.
    pub fn refused(on_failure: OnFailure, input: &Chunk, error: &Error) -> Result<Self> {
        let applied = Applied {
            positions: &input.positions,
            output: passed_on(input, 1, 0, Some(error)),
            failed_columns: &|rows| Ok((input.take_columns(rows)?, Vec::new())),
            phase: Phase::Whole,
        };
        let errors = BoundNode::errors_of(&input.schema).lenient();
        Self::derive(&[input.schema.lenient()], &errors, false, on_failure, applied)
    }

    /// Leaves the main port with no rows, for those that are not yet its own.
    pub fn take_main(&mut self) -> Chunk {
        let none = || Chunk::empty(Schema::default());
        self.ports.first_mut().map_or_else(none, |main| std::mem::replace(main, none()))
    }

    fn derive(
        outputs: &[Schema],
        errors: &Schema,
        only_writes: bool,
        on_failure: OnFailure,
        applied: Applied,
    ) -> Result<Self> {
        let Applied { positions, output, failed_columns, phase } = applied;
        let Output { ports: emitted, mut failures, warnings, log, cache: (cache_hits, cache_misses), relinked } =
            output;
        let positions = relinked.as_ref().unwrap_or(positions);
        let marked = (on_failure == OnFailure::PassOn && !failures.is_empty())
            .then(|| links::mark_failed(positions, failures.iter().map(|failure| failure.row)));
        let positions = marked.as_ref().unwrap_or(positions);
        // Rows before one that stops the run go on: a later node may fail an earlier row, as it would in a smaller chunk.
        let stops_at = failures.first().filter(|_| on_failure == OnFailure::Stop).map(|first| first.row);
        failures.truncate(stops_at.map_or(usize::MAX, |_| 1));
        let goes_on = |parent: usize| match stops_at {
            Some(row) => parent < row,
            None => failures.binary_search_by_key(&parent, |failure| failure.row).is_err(),
        };
        let keeps_all = failures.is_empty() || on_failure == OnFailure::PassOn;
        let ports = emitted.into_iter().enumerate().map(|(index, emitted)| {
            let schema = match (&phase, index) {
                (Phase::Unsettled(schema) | Phase::Prepared(schema), 0) => schema,
                _ => &outputs[index],
            };
            rows_of(emitted, schema.clone(), positions, (!keeps_all).then_some(&goes_on))
        });
        let ports: Vec<Chunk> = ports.collect::<Result<_>>()?;

        let is_gathered = matches!(phase, Phase::Gathered);
        let rows_in = if is_gathered { 0 } else { stops_at.map_or(positions.len(), |row| row + 1) as u64 };
        let rows_failed = failures.len() as u64;
        let rows_out = match phase {
            Phase::Prepared(_) => 0,
            _ if only_writes => rows_in.saturating_sub(rows_failed),
            _ => ports.iter().map(|rows| rows.len() as u64).sum(),
        };
        let counts = Counts { rows_in, rows_out, rows_failed, cache_hits, cache_misses, direct_calls: 0 };
        let diverted = (on_failure.diverts() && !failures.is_empty())
            .then(|| error_rows(errors.clone(), positions, &failures, failed_columns));
        let mut errors = diverted.transpose()?;
        errors.iter_mut().filter(|_| is_gathered).for_each(|rows| rows.positions = rows.positions.late());
        Ok(Self { ports, errors, failures, counts, warnings, log })
    }
}

/// All of the input leaves by one of `ports`, and `failure` fails every row.
pub(crate) fn passed_on(input: &Chunk, ports: usize, taken: usize, failure: Option<&Error>) -> Output {
    let emitted = |port| match port == taken {
        true => Emitted { columns: input.columns.clone(), parents: Parents::Same },
        false => Emitted { columns: input.slice(0, 0).columns, parents: Parents::Selection(Vec::<u32>::new().into()) },
    };
    let failures =
        failure.into_iter().flat_map(|error| (0..input.len()).map(|row| RowFailure { row, error: error.clone() }));
    Output { ports: (0..ports).map(emitted).collect(), failures: failures.collect(), ..Output::default() }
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

pub(crate) fn error_rows(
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
