//! Sources and loads on real files, driven as the runtime drives them.

mod delimited;
mod json;
mod properties;
mod writing;

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use rowcrew_backend::{LocalFolder, LocalSecrets};
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::run::Glance;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::Pipeline;
use rowcrew_rows::json::RowWriter;
use rowcrew_rows::{Chunk, Parameters, RowFailure, Scalar, Schema, Survey};

use super::Source;
use crate::load::Load;
use crate::{BindContext, Bound, Knowledge, Node, NodeType, Reading, RunContext, Slice, Staged, Work, Writing};

struct Desk {
    folder: tempfile::TempDir,
    context: RunContext,
}

#[derive(Debug)]
struct Outcome {
    chunk: Chunk,
    failures: Vec<RowFailure>,
    failed_rows: Vec<String>,
    warnings: Vec<Error>,
    learns: bool,
}

impl Outcome {
    /// Each row as JSON, with `'` for `"` so that tests read well.
    fn rows(&self) -> String {
        show(&self.chunk).join(" ")
    }

    fn types(&self) -> String {
        let types = self.chunk.schema.columns.iter().map(|column| format!("{}:{}", column.name, column.ty));
        types.collect::<Vec<_>>().join(" ")
    }
}

fn show(chunk: &Chunk) -> Vec<String> {
    let writer = RowWriter::new(&chunk.schema, &chunk.columns);
    let row = |row| {
        let mut text = String::new();
        writer.write(row, &mut text);
        text.replace('"', "'")
    };
    (0..chunk.len()).map(row).collect()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_says(error: &Error, code: Code, words: &[&str]) {
    assert!(error.code == code && words.iter().all(|word| error.to_string().contains(word)), "{}: {error}", error.code);
}

fn node<T: NodeType>(settings: &str) -> Result<T> {
    let (pipeline, _) = Pipeline::parse(&format!("nodes: {{ n: {{ {settings} }} }}"), &Limits::default())?;
    match pipeline.nodes["n"].read::<T::Settings>(&[]) {
        (Some(settings), problems) if problems.is_empty() => Ok(T::new(settings)),
        (_, problems) => Err(problems[0].clone()),
    }
}

fn reading(bound: &Bound) -> &dyn Reading {
    let Work::Reading(reading) = &bound.work else { panic!("a source reads") };
    &**reading
}

impl Desk {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let context = RunContext {
            run: RunKey::fresh(Project { account: "a".into(), name: "p".into() }),
            node: "n".into(),
            parameters: Parameters {
                params: std::sync::Arc::new([("day".into(), Scalar::text("mon/1"))].into()),
                ..Parameters::default()
            },
            limits: Limits::default(),
            folder: Arc::new(LocalFolder::new(folder.path())),
            secrets: Arc::new(LocalSecrets::new(None)),
            shelves: None,
            tokens: None,
        };
        Self { folder, context }
    }

    fn with(name: &str, content: impl AsRef<[u8]>) -> Self {
        let desk = Self::new();
        desk.put(name, content);
        desk
    }

    fn put(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), content).unwrap();
    }

    fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    fn bind(&self, node: &dyn Node, input: &Schema, glance: Option<&Glance>, knowledge: Knowledge) -> Result<Bound> {
        let mut context = BindContext {
            side: None,
            node: "n",
            input,
            parameters: &self.context.parameters,
            connections: &Default::default(),
            limits: &self.context.limits,
            glance,
            knowledge,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        node.bind(&mut context).ok_or_else(|| context.problems[0].clone())
    }

    fn split(&self, bound: &Bound, most_rows: u64) -> Result<(Vec<Slice>, Vec<Error>)> {
        let (mut slices, mut warnings, mut cursor) = (Vec::new(), Vec::new(), None::<Bytes>);
        loop {
            let mut keep = |slice| {
                slices.push(slice);
                Ok(())
            };
            let split = reading(bound).split(&self.context, cursor.as_deref(), most_rows, &mut keep)?;
            warnings.extend(split.warnings);
            cursor = split.cursor;
            if cursor.is_none() {
                return Ok((slices, warnings));
            }
        }
    }

    /// Reads whole and row by row, which must agree.
    fn read(&self, settings: &str) -> Result<Outcome> {
        let [whole, by_row] = [u64::MAX, 1].map(|most_rows| self.read_by(settings, most_rows));
        let gist = |outcome: &Result<Outcome>| {
            let gist = |of: &Outcome| (of.rows(), of.types(), of.failures.clone(), of.failed_rows.clone());
            outcome.as_ref().map(gist).map_err(Clone::clone)
        };
        assert_eq!(gist(&whole), gist(&by_row));
        whole
    }

    fn read_by(&self, settings: &str, most_rows: u64) -> Result<Outcome> {
        let source: Source = node(settings)?;
        let glance = source.glance(&self.context, true)?;
        let bind = |knowledge| self.bind(&source, &Schema::default(), Some(&glance), knowledge);
        let (mut bound, mut survey) = (bind(Knowledge::Nothing)?, Survey::default());
        let ((slices, warnings), learns) = (self.split(&bound, most_rows)?, bound.learns);
        let mut foreseen = None;
        if learns {
            for slice in &slices {
                let (part, failure) = reading(&bound).survey(&self.context, slice)?;
                survey.merge(&part);
                foreseen = foreseen.or(failure.map(|failure| failure.error));
            }
            bound = bind(Knowledge::Whole(&survey))?;
        }
        let (schema, failed_schema) = (&bound.outputs[0], Schema::new(bound.failed_columns.clone().unwrap()));
        let (mut chunks, mut failures, mut failed_rows, mut first) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for slice in slices.iter().filter(|slice| slice.rows > 0) {
            let (read, rows) = (reading(&bound).read(&self.context, slice)?, slice.rows as usize);
            assert!(slice.first_row == first as u64 && slice.rows <= most_rows);
            assert!(read.columns.iter().all(|column| column.len() == rows));
            failed_rows.extend(show(&Chunk::numbered(failed_schema.clone(), read.failed_rows, read.failures.len())));
            failures
                .extend(read.failures.into_iter().map(|failure| RowFailure { row: first + failure.row, ..failure }));
            chunks.push(Chunk::numbered(schema.clone(), read.columns, rows));
            first += rows;
        }
        assert!(foreseen.is_none_or(|foreseen| failures.iter().any(|failure| failure.error == foreseen)));
        Ok(Outcome { chunk: Chunk::concat(schema, chunks)?, failures, failed_rows, warnings, learns })
    }

    fn load(&self, settings: &str, schema: &Schema) -> Result<Arc<dyn Writing>> {
        let bound = self.bind(&node::<Load>(settings)?, schema, None, Knowledge::Nothing)?;
        let Work::Writing(writing) = bound.work else { panic!("a load writes") };
        Ok(writing)
    }

    fn stage(&self, load: &dyn Writing, chunk: &Chunk, most_rows: usize) -> (Shelf, Vec<RowFailure>) {
        let (mut shelf, mut failures) = (Shelf::default(), Vec::new());
        for first in (0..chunk.len()).step_by(most_rows) {
            let (bytes, failed) =
                load.stage(&self.context, &chunk.slice(first, most_rows.min(chunk.len() - first))).unwrap();
            shelf.pieces.push(bytes);
            failures.extend(failed.into_iter().map(|failure| RowFailure { row: first + failure.row, ..failure }));
        }
        (shelf, failures)
    }

    fn write(&self, settings: &str, chunk: &Chunk, most_rows: usize) -> Result<Vec<RowFailure>> {
        let load = self.load(settings, &chunk.schema)?;
        load.prepare(&self.context, true)?;
        let (mut shelf, failures) = self.stage(&*load, chunk, most_rows);
        load.publish(&self.context, &mut shelf).map(|()| failures)
    }
}

#[derive(Default)]
struct Shelf {
    pieces: Vec<Bytes>,
    marks: HashSet<String>,
}

impl Staged for Shelf {
    fn count(&self) -> usize {
        self.pieces.len()
    }

    fn get(&mut self, index: usize) -> Result<Bytes> {
        Ok(self.pieces[index].clone())
    }

    fn mark(&mut self, targets: &[&str]) -> Result<()> {
        self.marks.extend(targets.iter().map(|target| target.to_string()));
        Ok(())
    }

    fn is_marked(&mut self, target: &str) -> Result<bool> {
        Ok(self.marks.contains(target))
    }

    fn marks_after(&mut self, start: &str) -> Result<Vec<String>> {
        Ok(self.marks.iter().filter_map(|mark| mark.strip_prefix(start).map(String::from)).collect())
    }
}
