//! Drives a node as the runtime does, with one try for each call.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use async_trait::async_trait;
use rowcrew_backend::{LocalFolder, LocalSecrets};
use rowcrew_connectors::connections::Connections;
use rowcrew_contract::ids::{Digest, Project, RunKey};
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_pipeline::{Pipeline, Section};
use rowcrew_rows::json::RowWriter;
use rowcrew_rows::{Chunk, Parameters, Scalar, Schema, Survey};
use tempfile::TempDir;

use crate::api_lookup::ApiLookup;
use crate::http::records::{self, Fields, Record};
use crate::rest_write::RestWrite;
use crate::{BindContext, Bound, CallEnd, Calling, Hops, Knowledge, Node, NodeType, RunContext, Verdict, Work};

pub struct Rig {
    pub context: RunContext,
    pub chunk_rows: usize,
    folder: TempDir,
    connection: String,
}

#[derive(Default)]
pub struct Ran {
    /// Each as JSON.
    pub rows: Vec<String>,
    pub failures: Vec<(usize, Error)>,
    pub warnings: Vec<Error>,
    pub replies: Vec<Reply>,
    pub verdicts: Vec<Verdict>,
    pub digests: Vec<Digest>,
    pub hops: AtomicUsize,
}

#[async_trait]
impl Hops for Ran {
    async fn next(&self) {
        self.hops.fetch_add(1, Ordering::Relaxed);
    }
}

impl Ran {
    pub fn codes(&self) -> Vec<(usize, &str)> {
        self.failures.iter().map(|(row, error)| (*row, error.code.as_str())).collect()
    }

    pub fn warned(&self) -> Vec<&str> {
        self.warnings.iter().map(|warning| warning.code.as_str()).collect()
    }
}

/// Rows from a JSON list.
pub fn rows(json: &str) -> Chunk {
    let limits = Limits::default();
    let values = records::split(records::parse(json, &limits).unwrap().unwrap());
    let records: Vec<_> = values.into_iter().enumerate().map(|(row, value)| Record { row, value }).collect();
    let fields = Fields::bind(None, &limits, &mut Vec::new());
    let survey = fields.survey(&records).unwrap();
    let readers = fields.readers(survey.names(), Some(&survey)).unwrap();
    let columns = fields.build(&readers, &records, |_, error| panic!("{error}")).unwrap();
    Chunk::numbered(Schema::new(readers.columns()), columns, records.len())
}

/// `id` from 0.
pub fn ids(count: usize) -> Chunk {
    column("id", 0..count)
}

pub fn column<T: serde::Serialize>(name: &str, values: impl IntoIterator<Item = T>) -> Chunk {
    rows(&serde_json::Value::from_iter(values.into_iter().map(|value| serde_json::json!({ name: value }))).to_string())
}

impl Rig {
    /// `settings` are the connection's others, as the inside of a YAML flow mapping.
    pub fn new(base_url: &str, settings: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let project = Project { account: "acme".into(), name: "tests".into() };
        let context = RunContext {
            run: RunKey { project, id: "run-1".into() },
            node: "call".into(),
            parameters: Parameters {
                params: std::sync::Arc::new([("region".into(), Scalar::text("e u"))].into()),
                ..Parameters::default()
            },
            limits: Limits::default(),
            folder: Arc::new(LocalFolder::new(folder.path())),
            secrets: Arc::new(LocalSecrets::new(Some(folder.path().into()))),
            shelves: None,
            tokens: None,
        };
        std::fs::create_dir(folder.path().join("acme")).unwrap();
        Self { context, chunk_rows: 1000, folder, connection: format!("base_url: '{base_url}', {settings}") }
    }

    pub fn file(self, name: &str, content: &str) -> Self {
        std::fs::write(self.folder.path().join(name), content).unwrap();
        self
    }

    pub fn secret(self, name: &str, value: &str) -> Self {
        self.file(&format!("acme/{name}"), value)
    }

    /// Gives the warnings too. The node is a lookup unless its settings start with `write,`.
    pub fn bind(&self, node: &str, input: &Schema, knowledge: Knowledge) -> Result<(Bound, Vec<Error>), Vec<Error>> {
        let RunContext { parameters, limits, .. } = &self.context;
        let (writes, node) = node.strip_prefix("write,").map_or((false, node), |node| (true, node));
        let text = format!(
            "connections:\n  api: {{ type: http, {} }}\nnodes:\n  call: {{ connection: api, {node} }}",
            self.connection
        );
        let pipeline = Pipeline::parse(&text, limits).unwrap().0;
        let mut connections = Connections::default();
        let mut problems = connections.add("api", &pipeline.connections["api"], parameters, limits);
        let read = if writes { read::<RestWrite> } else { read::<ApiLookup> };
        let Some(node) = read(&pipeline.nodes["call"], &mut problems) else { return Err(problems) };
        let (connections, warnings) = (&connections, Vec::new());
        let mut context = BindContext {
            side: None,
            node: "call",
            input,
            parameters,
            connections,
            limits,
            glance: None,
            knowledge,
            problems,
            warnings,
        };
        node.bind(&mut context)
            .filter(|_| context.problems.is_empty())
            .map(|bound| (bound, context.warnings))
            .ok_or(context.problems)
    }

    pub fn calling(&self, node: &str, input: &Schema) -> Arc<dyn Calling> {
        calling(&self.bind(node, input, Knowledge::Nothing).unwrap().0)
    }

    pub async fn run(&self, node: &str, input: &Chunk) -> Ran {
        let (bound, _) = self.bind(node, &input.schema, Knowledge::Nothing).unwrap();
        let (work, mut ran) = (calling(&bound), Ran::default());
        let (mut learned, mut emitted) = (Survey::default(), Vec::new());
        for first in (0..input.len()).step_by(self.chunk_rows) {
            let chunk = input.slice(first, self.chunk_rows.min(input.len() - first));
            let ends = self.call(&*work, &chunk, &mut ran).await;
            let (output, survey) = work.finish(&self.context, &chunk, &ends).unwrap();
            assert_eq!(survey.is_some(), bound.learns);
            learned.merge(&survey.unwrap_or_default());
            ran.failures.extend(output.failures.into_iter().map(|failure| (first + failure.row, failure.error)));
            ran.warnings.extend(output.warnings);
            emitted.extend(output.ports.into_iter().map(|port| port.columns));
        }
        let (whole, warnings) = self.bind(node, &input.schema, Knowledge::Whole(&learned)).unwrap();
        ran.warnings.extend(warnings);
        ran.warnings.dedup();
        for mut columns in emitted {
            let rows = columns[0].len();
            if bound.learns {
                let waiting = Chunk::numbered(Schema::new(work.unsettled()), columns, rows);
                let stored = Chunk::decode(waiting.encode().unwrap(), &waiting.schema).unwrap();
                columns = calling(&whole).settle(&self.context, &stored).unwrap();
            }
            let writer = RowWriter::new(&whole.outputs[0], &columns);
            for row in 0..rows {
                let mut text = String::new();
                writer.write(row, &mut text);
                ran.rows.push(text);
            }
        }
        ran
    }

    async fn call(&self, work: &dyn Calling, chunk: &Chunk, ran: &mut Ran) -> Vec<CallEnd> {
        let caller = work.connect(&self.context).unwrap();
        let requests = caller.clone().requests(chunk).unwrap();
        let (batch, mut ends) = (work.profile().batch as usize, Vec::new());
        for first in (0..chunk.len()).step_by(batch) {
            let rows = first..chunk.len().min(first + batch);
            let request = match requests.request(rows.clone()) {
                Ok(request) => request,
                Err(error) => {
                    ends.push(CallEnd::new(rows, None, Some(error)));
                    continue;
                }
            };
            let reply = request.send(ran).await;
            let verdict = caller.judge(&reply).verdict;
            let error = match &verdict {
                Verdict::Accept => None,
                Verdict::Retry(failure) | Verdict::Fail(failure) => Some(failure.error.clone()),
            };
            ran.digests.push(request.digest());
            ran.replies.push(reply.clone());
            ran.verdicts.push(verdict);
            ends.push(CallEnd::new(rows, Some(reply), error));
        }
        ends
    }
}

fn read<T: NodeType>(section: &Section, problems: &mut Vec<Error>) -> Option<Box<dyn Node>> {
    let (settings, found) = section.read::<T::Settings>(&[]);
    problems.extend(found);
    Some(Box::new(T::new(settings?)))
}

fn calling(bound: &Bound) -> Arc<dyn Calling> {
    let Work::Calling(calling) = &bound.work else { panic!("the node does not call") };
    calling.clone()
}
