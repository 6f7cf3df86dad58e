//! Drives a node that needs its whole stream as the runtime does, but in memory, and with every cut left to a seed.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array, StringArray,
    TimestampMicrosecondArray, UInt32Array,
};
use fastrand::Rng;
use rowcrew_backend::{LocalFolder, LocalSecrets};
use rowcrew_connectors::connections::Connections;
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_pipeline::Pipeline;
use rowcrew_rows::records::{self, Record, Records};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, Parameters, Schema, Survey, Type, parse};

use crate::{BindContext, Bound, Gathering, Knowledge, Node, NodeType, Output, Parents, RunContext, Work};

/// Values as a CSV file would show them.
pub type Row = Vec<Option<String>>;

/// What a node reads.
pub struct Rig {
    pub input: Chunk,
    pub side: Option<Chunk>,
    pub limits: Limits,
}

/// What it gives under `on_error: continue`.
#[derive(Debug, Default, PartialEq)]
pub struct Outcome {
    pub schema: Schema,
    pub rows: Vec<Row>,
    pub positions: Vec<Vec<u8>>,
    pub links: Vec<Vec<u8>>,
    /// Those of `prepare` and then those of `finish`, each with the row that the `error` port would get.
    pub failures: Vec<(Row, Error)>,
    pub warnings: Vec<Error>,
}

impl Outcome {
    /// The header and the rows, as in `a,b; 1,x; 2,~`.
    pub fn shown(&self) -> String {
        let header = self.schema.names().collect::<Vec<_>>().join(",");
        std::iter::once(header).chain(self.rows.iter().map(shown)).collect::<Vec<_>>().join("; ")
    }
}

pub fn shown(row: &Row) -> String {
    row.iter().map(|value| value.as_deref().unwrap_or("~")).collect::<Vec<_>>().join(",")
}

/// Rows written as in `1,x; 2,~`, where `~` is null.
pub fn written(columns: &[(&str, Type)], rows: &str) -> Chunk {
    let row = |row: &str| row.trim().split(',').map(|value| (value != "~").then(|| value.to_owned())).collect();
    table(columns, &rows.split_terminator(';').map(row).collect::<Vec<_>>())
}

pub fn table(columns: &[(&str, Type)], rows: &[Row]) -> Chunk {
    let arrays = columns.iter().enumerate().map(|(at, (_, ty))| array(*ty, rows.iter().map(|row| row[at].as_deref())));
    Chunk::numbered(Schema::new(columns.iter().map(|(name, ty)| Column::new(*name, *ty))), arrays.collect(), rows.len())
}

pub fn rows_of(columns: &[Column], arrays: &[ArrayRef], rows: usize) -> Vec<Row> {
    let found: Vec<_> = arrays.iter().map(|array| (array.data_type().clone(), array.len())).collect();
    assert_eq!(found, columns.iter().map(|column| (column.ty.arrow(), rows)).collect::<Vec<_>>());
    let writers: Vec<_> = columns.iter().zip(arrays).map(|(column, array)| TextWriter::new(column.ty, array)).collect();
    (0..rows).map(|row| writers.iter().map(|writer| writer.get(row)).collect()).collect()
}

impl Rig {
    pub fn new(input: Chunk) -> Self {
        Self { input, side: None, limits: Limits::default() }
    }

    /// As preflight does, with its warnings. `settings` is a YAML mapping on one line.
    pub fn bind<T: NodeType>(&self, settings: &str) -> Result<(Bound, Vec<Error>), Vec<Error>> {
        self.bind_knowing(&configured::<T>(settings)?, Knowledge::Nothing)
    }

    /// What preflight finds, as in `unknown_column at sort.0`.
    pub fn problems<T: NodeType>(&self, settings: &str) -> Vec<String> {
        let problems = self.bind::<T>(settings).err().unwrap_or_default();
        problems.iter().map(|error| format!("{} at {}", error.code, error.setting.join("."))).collect()
    }

    /// Runs under several seeds, which must all give one answer.
    #[track_caller]
    pub fn answer<T: NodeType>(&self, settings: &str) -> Result<Outcome> {
        let first = self.run::<T>(settings, 0);
        (1..6).for_each(|seed| assert_eq!(self.run::<T>(settings, seed), first, "seed {seed} of {settings}"));
        first
    }

    /// The error is the first problem of binding, or what stopped the run. Seed 0 cuts nowhere, and 1 everywhere.
    pub fn run<T: NodeType>(&self, settings: &str, seed: u64) -> Result<Outcome> {
        let first = |mut problems: Vec<Error>| problems.remove(0);
        let node = configured::<T>(settings).map_err(first)?;
        let (bound, warnings) = self.bind_knowing(&node, Knowledge::Nothing).map_err(first)?;
        let outcome = Outcome { schema: bound.outputs[0].clone(), warnings, ..Outcome::default() };
        let mut run = Run { context: self.context(), seed, rng: Rng::with_seed(seed), outcome };
        let mut gathering = match bound.work {
            Work::Gathering(gathering) => gathering,
            Work::RowWise(node) => {
                for chunk in run.chunks(&self.input) {
                    let output = node.apply(&run.context, &chunk)?;
                    let rows = run.take(&chunk, output, run.outcome.schema.clone())?;
                    run.emit(&rows);
                }
                return Ok(run.outcome);
            }
            _ => panic!("the node neither gathers nor is row-wise"),
        };
        let (mut records, survey) = run.scatter(&*gathering, self)?;
        if bound.learns {
            let (bound, warnings) = self.bind_knowing(&node, Knowledge::Whole(&survey)).map_err(first)?;
            let Work::Gathering(learned) = bound.work else { panic!("the kind of work changed") };
            assert_eq!(learned.prepared(), gathering.prepared());
            (gathering, run.outcome.schema) = (learned, bound.outputs[0].clone());
            warnings.into_iter().for_each(|warning| run.warn(warning));
        }
        if gathering.reduces() {
            records = run.reduce(&*gathering, &in_order(&records))?;
        }
        let failed_columns = bound.failed_columns.unwrap_or_else(|| self.input.schema.columns.to_vec());
        run.finish(&*gathering, &in_order(&records), &failed_columns)?;
        assert!(run.outcome.positions.is_sorted_by(|earlier, later| earlier < later), "positions ascend");
        Ok(run.outcome)
    }

    fn bind_knowing(&self, node: &dyn Node, knowledge: Knowledge) -> Result<(Bound, Vec<Error>), Vec<Error>> {
        let mut context = BindContext {
            node: "it",
            input: &self.input.schema,
            side: self.side.as_ref().map(|side| &side.schema),
            parameters: &Parameters::default(),
            connections: &Connections::default(),
            limits: &self.limits,
            glance: None,
            knowledge,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        match node.bind(&mut context) {
            Some(bound) if context.problems.is_empty() => Ok((bound, context.warnings)),
            _ => Err(context.problems),
        }
    }

    fn context(&self) -> RunContext {
        RunContext {
            run: RunKey::fresh(Project { account: "default".into(), name: "default".into() }),
            node: "it".into(),
            parameters: Parameters::default(),
            limits: self.limits,
            folder: Arc::new(LocalFolder::new(std::env::temp_dir().as_path())),
            secrets: Arc::new(LocalSecrets::new(None)),
            shelves: None,
            tokens: None,
        }
    }
}

struct Run {
    context: RunContext,
    seed: u64,
    rng: Rng,
    outcome: Outcome,
}

impl Run {
    fn scatter(&mut self, node: &dyn Gathering, rig: &Rig) -> Result<(Vec<Records>, Survey)> {
        let (mut scattered, mut whole) = (Vec::new(), Survey::default());
        for chunk in self.chunks(&rig.input) {
            let output = node.prepare(&self.context, &chunk)?;
            let rows = self.take(&chunk, output, Schema::new(node.prepared()))?;
            if !rows.is_empty() {
                let (records, survey) = node.scatter(&self.context, &rows)?;
                scattered.push(records);
                survey.iter().for_each(|survey| whole.merge(survey));
            }
        }
        for chunk in rig.side.iter().flat_map(|side| self.chunks(side)).collect::<Vec<_>>() {
            scattered.push(node.scatter_side(&self.context, &chunk)?);
        }
        self.rng.shuffle(&mut scattered);
        Ok((scattered, whole))
    }

    fn reduce(&mut self, node: &dyn Gathering, records: &[Record]) -> Result<Vec<Records>> {
        let groups: Vec<&[Record]> = records.chunk_by(|a, b| a.group() == b.group()).collect();
        assert!(
            groups.windows(2).all(|two| !two[1][0].group().starts_with(two[0][0].group())),
            "a group starts another"
        );
        let mut ranges: Vec<Vec<Record>> = self.cut(&groups).iter().map(|groups| groups.concat()).collect();
        ranges.resize_with(ranges.len().max(1), Vec::new);
        let mut reduced = Vec::new();
        let mut keep = |records| {
            reduced.push(records);
            Ok(())
        };
        for range in &ranges {
            let mut reducer = node.reducer(&self.context)?;
            let steps = if range.is_empty() { vec![&range[..]] } else { self.cut(range) };
            steps.into_iter().try_for_each(|step| reducer.push(step, &mut keep))?;
            reducer.end(&mut keep)?;
        }
        Ok(reduced)
    }

    fn finish(&mut self, node: &dyn Gathering, records: &[Record], failed_columns: &[Column]) -> Result<()> {
        assert!(records.is_sorted_by(|a, b| a.key() < b.key()), "keys are unique");
        let mut before = 0;
        for step in self.cut(records) {
            let made = node.finish(&self.context, step, before)?;
            before += step.len() as u64;
            assert!(made.failures.is_sorted_by(|a, b| a.row < b.row), "failures ascend");
            if !made.failures.is_empty() {
                let rows = rows_of(failed_columns, &made.failed_rows, made.failures.len());
                self.outcome
                    .failures
                    .extend(rows.into_iter().zip(made.failures.into_iter().map(|failure| failure.error)));
            }
            self.emit(&Chunk { schema: self.outcome.schema.clone(), columns: made.columns, positions: made.positions });
        }
        Ok(())
    }

    fn take(&mut self, input: &Chunk, mut output: Output, schema: Schema) -> Result<Chunk> {
        output.warnings.into_iter().for_each(|warning| self.warn(warning));
        let failed =
            input.take(&UInt32Array::from_iter_values(output.failures.iter().map(|failure| failure.row as u32)))?;
        let rows = rows_of(&failed.schema.columns, &failed.columns, failed.len());
        self.outcome.failures.extend(rows.into_iter().zip(output.failures.into_iter().map(|failure| failure.error)));
        let emitted = output.ports.remove(0);
        let positions = match &emitted.parents {
            Parents::Same => input.positions.clone(),
            Parents::Selection(parents) => input.positions.take(parents)?,
            Parents::Expansion(parents) => input.positions.expanded(parents),
        };
        Ok(Chunk { schema, columns: emitted.columns, positions })
    }

    fn emit(&mut self, rows: &Chunk) {
        self.outcome.rows.extend(rows_of(&rows.schema.columns, &rows.columns, rows.len()));
        self.outcome.links.extend((0..rows.len()).map(|row| rows.positions.link(row).to_vec()));
        self.outcome.positions.extend((0..rows.len()).map(|row| rows.positions.get(row).to_vec()));
    }

    fn warn(&mut self, warning: Error) {
        if !self.outcome.warnings.contains(&warning) {
            self.outcome.warnings.push(warning);
        }
    }

    fn chunks(&mut self, stream: &Chunk) -> Vec<Chunk> {
        let rows: Vec<usize> = (0..stream.len()).collect();
        self.cut(&rows).into_iter().map(|rows| stream.slice(rows[0], rows.len())).collect()
    }

    /// Into pieces that are not empty.
    fn cut<'a, T>(&mut self, mut items: &'a [T]) -> Vec<&'a [T]> {
        let longest = if self.seed == 1 { 1 } else { [3, 20, items.len()][self.rng.usize(..3)] };
        let mut pieces = Vec::new();
        while !items.is_empty() {
            let length = if self.seed == 0 { items.len() } else { self.rng.usize(1..=longest).min(items.len()) };
            pieces.extend(items.split_off(..length));
        }
        pieces
    }
}

fn configured<T: NodeType>(settings: &str) -> Result<T, Vec<Error>> {
    let (pipeline, _) = Pipeline::parse(&format!("nodes:\n  it: {settings}"), &Limits::default()).unwrap();
    match pipeline.nodes["it"].read::<T::Settings>(&[]) {
        (Some(settings), problems) if problems.is_empty() => Ok(T::new(settings)),
        (_, problems) => Err(problems),
    }
}

fn in_order(runs: &[Records]) -> Vec<Record<'_>> {
    records::sorted(&runs.iter().flat_map(|run| Record::all(run.bytes())).map(Result::unwrap).collect::<Vec<_>>())
}

fn array<'a>(ty: Type, values: impl ExactSizeIterator<Item = Option<&'a str>>) -> ArrayRef {
    fn read<'a, T, A: FromIterator<Option<T>>>(
        values: impl Iterator<Item = Option<&'a str>>,
        parse: impl Fn(&'a str) -> Option<T>,
    ) -> Arc<A> {
        Arc::new(values.map(|value| value.map(|text| parse(text).expect(text))).collect())
    }
    match ty {
        Type::Null | Type::Pending => ty.nulls(values.len()),
        Type::Text | Type::Json => read::<_, StringArray>(values, Some),
        Type::Integer => read::<_, Int64Array>(values, parse::integer),
        Type::Float => read::<_, Float64Array>(values, |text| text.parse::<f64>().ok()),
        Type::Boolean => read::<_, BooleanArray>(values, parse::boolean),
        Type::Date => read::<_, Date32Array>(values, parse::date),
        Type::Timestamp => read::<_, TimestampMicrosecondArray>(values, parse::timestamp),
        Type::Decimal { scale, .. } => {
            let units = |text| parse::decimal(text).and_then(|(units, places)| parse::rescale(units, places, scale));
            Arc::new(Arc::unwrap_or_clone(read::<_, Decimal128Array>(values, units)).with_data_type(ty.arrow()))
        }
    }
}
