//! The rows that leave a Loop: collected in the schemas that iterations gave them, and at its end united by name.

use bytes::Bytes;
use indexmap::{IndexMap, IndexSet};
use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, OnFailure};
use rowcrew_contract::task::News;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::ERROR_PORT;
use rowcrew_plan::{BoundNode, NodeId, Port, PortRef, Program, StoredShapes};
use rowcrew_rows::{Chunk, Column, Piles, Positions, RowFailure, Schema, Type, links, position, union};
use serde::{Deserialize, Serialize};

use crate::fragment::Fragment;
use crate::outcome::{Outcome, error_rows};
use crate::steps::only_piece;
use crate::task::Running;

/// Among a task's shapes, it stands for the items of failed iterations that go on by the main port.
const PASSED_ON: Port = Port::Data(1);

#[derive(Default)]
pub(super) struct Yields<T = Piles> {
    given: T,
    passed_on: T,
    errors: T,
}

/// Rows in several schemas.
#[derive(Serialize, Deserialize)]
pub(crate) struct StoredRows(Vec<(Schema, u64, Bytes)>);

/// One port's rows: those that iterations gave, and the items that are passed on.
#[derive(Serialize, Deserialize)]
struct StoredYield(StoredRows, StoredRows);

impl Format for StoredYield {
    const NAME: &'static str = "loop rows";
    const VERSION: u32 = 1;
}

impl Yields {
    pub fn add(&mut self, item: &Chunk, rows: Chunk) -> Result<()> {
        self.given.add(rows, item.positions.get(0), as_child)
    }

    pub fn add_failed(&mut self, item: Chunk, on_failure: OnFailure, error: &Error) -> Result<()> {
        let first = item.positions.get(0).to_vec();
        match on_failure {
            OnFailure::Stop => Ok(()),
            OnFailure::PassOn => {
                let positions = links::mark_failed(&item.positions, 0..item.len());
                self.passed_on.add(Chunk { positions, ..item }, &first, as_child)
            }
            OnFailure::Divert | OnFailure::DivertThenFail => {
                let failures: Vec<_> = (0..item.len()).map(|row| RowFailure { row, error: error.clone() }).collect();
                let own = |_: &_| Ok((item.columns.clone(), Vec::new()));
                let rows = error_rows(BoundNode::errors_of(&item.schema), &item.positions, &failures, own)?;
                self.errors.add(rows, &first, as_child)
            }
        }
    }

    pub fn bytes(&self) -> usize {
        self.given.bytes() + self.passed_on.bytes() + self.errors.bytes()
    }

    pub fn finish(self) -> Result<Yields<Vec<Chunk>>> {
        Ok(Yields { given: self.given.finish()?, passed_on: self.passed_on.finish()?, errors: self.errors.finish()? })
    }
}

fn as_child(position: &mut Vec<u8>, row: usize, _: &Positions) {
    position::push_child(position, row as u64);
}

impl Yields<Vec<Chunk>> {
    pub fn note_shapes(&self, node: &str, shapes: &mut StoredShapes) {
        for (port, chunks) in [(Port::Data(0), &self.given), (PASSED_ON, &self.passed_on), (Port::Error, &self.errors)]
        {
            shapes.0.extend(chunks.iter().map(|rows| (node.to_owned(), port, rows.schema.clone())));
        }
    }

    /// For the main port and then `error`: how many rows, and the part that holds them.
    pub fn parts(&self) -> Result<[(u64, Bytes); 2]> {
        let part = |given: &[Chunk], passed_on: &[Chunk]| -> Result<_> {
            let stored = StoredYield(StoredRows::new(given)?, StoredRows::new(passed_on)?);
            Ok((stored.0.len() + stored.1.len(), stored.encode()))
        };
        Ok([part(&self.given, &self.passed_on)?, part(&self.errors, &[])?])
    }

    /// For an inner Loop, which is united in place.
    pub fn outcome(mut self, program: &Program, id: NodeId, foreseen: &Schema) -> Result<Outcome> {
        let schemas = |chunks: &[Chunk]| chunks.iter().map(|rows| rows.schema.clone()).collect::<Vec<_>>();
        let mut outcome = Outcome::default();
        if !self.errors.is_empty() {
            let schema = united_errors(&schemas(&self.errors))?;
            outcome.errors = Some(conformed(self.errors, &schema)?);
        }
        if self.given.len() != 1 || !self.passed_on.is_empty() {
            let (schema, warnings) =
                united_output(program, id, foreseen, schemas(&self.given), &schemas(&self.passed_on))?;
            self.given = vec![output_rows(program, id, self.given, self.passed_on, &schema)?];
            outcome.warnings = warnings;
        }
        Ok(Outcome { ports: self.given, ..outcome })
    }
}

impl StoredRows {
    pub fn new(chunks: &[Chunk]) -> Result<Self> {
        let stored = chunks.iter().map(|rows| Ok((rows.schema.clone(), rows.len() as u64, rows.encode()?)));
        stored.collect::<Result<_>>().map(Self)
    }

    pub fn len(&self) -> u64 {
        self.0.iter().map(|(_, rows, _)| rows).sum()
    }

    pub fn schemas(&self) -> impl Iterator<Item = &Schema> {
        self.0.iter().map(|(schema, ..)| schema)
    }

    pub fn chunks(&self) -> Result<Vec<Chunk>> {
        self.0
            .iter()
            .filter(|(_, rows, _)| *rows > 0)
            .map(|(schema, _, bytes)| Chunk::decode(bytes.clone(), schema))
            .collect()
    }
}

/// Merges the tasks' shapes, and checks the body and all that follows the Loop against them.
pub(crate) fn unite(running: &Running) -> Result<News> {
    let (id, program) = (running.head()?.0, &running.job.program);
    let mut met: IndexMap<PortRef, IndexSet<Schema>> = IndexMap::new();
    for piece in &running.task.pieces {
        for (node, port, schema) in StoredShapes::decode(&running.fetch(&piece.part)?)?.0 {
            met.entry(PortRef { node: program.id(&node)?, port }).or_default().insert(schema);
        }
    }
    let mut own = |port| Vec::from_iter(met.swap_remove(&PortRef { node: id, port }).unwrap_or_default());
    let (given, passed_on, errors) = (own(Port::Data(0)), own(PASSED_ON), own(Port::Error));
    let mut shapes = Vec::new();
    for (port, schemas) in met {
        let absent = schemas.iter().all(|schema| schema.absent.is_some()).then_some(Type::Null);
        shapes.push((port, Schema { absent, ..union::unite(&Vec::from_iter(schemas))?.0 }));
    }
    let mut learned = running.learned()?;
    learned.shapes.extend(shapes.iter().cloned());
    let (foreseen, error_port) = (program.bind(&learned), PortRef { node: id, port: Port::Error });
    let (output, mut warnings) = united_output(program, id, &foreseen.schema(PortRef::main(id)), given, &passed_on)?;
    let errors = if errors.is_empty() { foreseen.schema(error_port).settled() } else { united_errors(&errors)? };
    shapes.extend([(PortRef::main(id), output), (error_port, errors)]);
    learned.shapes.extend(shapes.iter().cloned());

    let findings = program.bind(&learned).findings;
    if let Some(problem) = findings.problems.into_iter().next() {
        return Err(problem);
    }
    let body = program.run_by(id);
    let is_of_body =
        |warning: &Error| body.iter().any(|inner| warning.node.as_ref() == Some(&program.nodes[*inner].name));
    let is_news = |warning: &Error| warning.code == Code::NoRecords && program.preview.is_none() && is_of_body(warning);
    warnings.extend(findings.warnings.into_iter().filter(is_news));
    let mut fragment = Fragment::new(running);
    warnings.into_iter().for_each(|warning| fragment.warn(id, warning));
    let named =
        shapes.into_iter().map(|(PortRef { node, port }, schema)| (program.nodes[node].name.clone(), port, schema));
    fragment.put_bytes(id, &Content::United, 0, StoredShapes(named.collect()).encode());
    fragment.finish()
}

pub(crate) fn conform(running: &Running) -> Result<News> {
    let (id, piece) = (running.head()?.0, only_piece(running)?);
    let content = &running.job.launch.graph.stages[piece.stream.stage].outputs[piece.stream.output].content;
    let port = PortRef {
        node: id,
        port: if *content == Content::Yield(ERROR_PORT.into()) { Port::Error } else { Port::Data(0) },
    };
    let StoredYield(given, passed_on) = StoredYield::decode(&running.fetch(&piece.part)?)?;
    let rows =
        output_rows(&running.job.program, id, given.chunks()?, passed_on.chunks()?, &running.binding.schema(port))?;
    let mut fragment = Fragment::new(running);
    fragment.emit(port, rows);
    fragment.finish()
}

/// As one chunk in a schema that unites theirs.
pub(crate) fn conformed(chunks: Vec<Chunk>, schema: &Schema) -> Result<Chunk> {
    let chunks = chunks.iter().map(|rows| union::conform(rows, schema));
    Chunk::concat(schema, chunks.collect::<Result<_>>()?)?.in_order()
}

/// A failure changes no name: an item that is passed on keeps only the columns that the body would have passed on.
fn united_output(
    program: &Program,
    id: NodeId,
    foreseen: &Schema,
    mut given: Vec<Schema>,
    passed_on: &[Schema],
) -> Result<(Schema, Vec<Error>)> {
    let has_no_names = given.is_empty() && foreseen.absent == Some(Type::Pending);
    let foreseen = foreseen.settled();
    let names_alone = foreseen.with_columns(foreseen.names().map(|name| Column::new(name, Type::Null)));
    given.push(if given.is_empty() { foreseen.clone() } else { names_alone });
    let (output, replaced) = (union::unite(&given)?.0, program.replaced_in(id));
    let kept = passed_on.iter().map(|own| {
        let kept = kept_columns(own, if has_no_names { own } else { &output }, &replaced);
        own.with_columns(kept.into_iter().map(|at| own.columns[at].clone()))
    });
    given.splice(if has_no_names { 0..0 } else { given.len()..given.len() }, kept);
    let (united, mut warnings) = union::unite(&given)?;
    warnings.iter_mut().for_each(|warning| warning.cause = warning.cause.replace("in one input", "in one iteration"));
    Ok((Schema { absent: foreseen.absent, ..united }, warnings))
}

/// Items may differ in their columns, and the error's come after all of them.
fn united_errors(schemas: &[Schema]) -> Result<Schema> {
    let united = union::unite(schemas)?.0;
    let is_added = |column: &Column| {
        schemas.iter().any(|schema| schema.columns.iter().rev().take(2).any(|added| added.name == column.name))
    };
    let mut columns = united.columns.to_vec();
    columns.sort_by_key(is_added);
    Ok(united.with_columns(columns))
}

fn output_rows(
    program: &Program,
    id: NodeId,
    mut given: Vec<Chunk>,
    passed_on: Vec<Chunk>,
    schema: &Schema,
) -> Result<Chunk> {
    for Chunk { schema: own, columns, positions } in passed_on {
        let kept = kept_columns(&own, schema, &program.replaced_in(id));
        let (names, columns): (Vec<_>, _) =
            kept.into_iter().map(|at| (own.columns[at].clone(), columns[at].clone())).unzip();
        given.push(Chunk { schema: Schema::new(names), columns, positions });
    }
    conformed(given, schema)
}

fn kept_columns(own: &Schema, output: &Schema, replaced: &[String]) -> Vec<usize> {
    let replaced: Vec<usize> = replaced.iter().filter_map(|name| own.find(name).ok()?).collect();
    let is_kept = |(at, name): &(usize, &str)| !replaced.contains(at) && output.names().any(|known| known == *name);
    own.names().enumerate().filter(is_kept).map(|(at, _)| at).collect()
}
