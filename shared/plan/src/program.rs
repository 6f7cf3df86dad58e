//! A pipeline whose settings are read and whose nodes are wired, for one run.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use arrow::array::TimestampMicrosecondArray;
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use rowcrew_connectors::connections::Connections;
use rowcrew_contract::error::RowNumber;
use rowcrew_contract::graph::{MaxFailed, OnFailure};
use rowcrew_contract::ids::{Digest, RunKey};
use rowcrew_contract::ports::{Folder, Secrets};
use rowcrew_contract::run::{Glance, Launch, Preview, Sample, Submission};
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_nodes::common::NotifyOn;
use rowcrew_nodes::{ERROR_PORT, NOTIFY_PORT, Node, Placing, RunContext};
use rowcrew_pipeline::Pipeline;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Parameters, Scalar, Type, position};

use crate::{Findings, params, preview, wiring};

pub struct Program {
    pub name: String,
    pub exclusive: bool,
    /// Each after all that it reads or waits for.
    pub nodes: Vec<ProgramNode>,
    pub limits: Limits,
    pub preview: Option<Preview>,
    pub(crate) run: RunKey,
    pub(crate) chunk_rows: Option<u64>,
    pub(crate) glances: BTreeMap<String, Glance>,
    pub connections: Connections,
    /// Covers the params' values and the limits, which any node may depend on.
    pub(crate) ambient: Digest,
    parameters: Parameters,
}

/// A place in [`Program::nodes`].
pub type NodeId = usize;

pub struct ProgramNode {
    pub name: String,
    pub kind: String,
    /// Absent if its settings have a problem, which only preflight ever sees.
    pub node: Option<Box<dyn Node>>,
    pub ports: Vec<String>,
    pub inputs: Vec<PortRef>,
    pub side: Option<PortRef>,
    pub after: Vec<NodeId>,
    pub on_failure: OnFailure,
    pub max_failed: Option<MaxFailed>,
    pub notify_on: NotifyOn,
    /// It reads something that does not exist.
    pub(crate) miswired: bool,
    /// Covers its settings and its connection's.
    pub(crate) settings: Digest,
    pub(crate) inline_rows: Option<Digest>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct PortRef {
    pub node: NodeId,
    pub port: Port,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Port {
    /// A place in [`ProgramNode::ports`].
    Data(usize),
    Error,
    Notify,
}

impl Program {
    /// The program of a run that has passed preflight.
    pub fn of_launch(run: &RunKey, launch: &Launch) -> Result<Self> {
        let mut findings = Findings::default();
        let program = Self::read(&launch.submission, run, launch.started_at, &mut findings)?;
        findings.problems.into_iter().next().map_or(Ok(program), Err)
    }

    /// It goes on past every problem that it can, so that one look finds them all.
    pub(crate) fn read(
        submission: &Submission,
        run: &RunKey,
        started_at: DateTime<Utc>,
        findings: &mut Findings,
    ) -> Result<Self> {
        let limits = submission.limits;
        let (pipeline, problems) = Pipeline::parse(&submission.text, &limits)?;
        findings.problems.extend(problems);
        let file_name = || Path::new(&submission.path).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let name = pipeline.name.clone().unwrap_or_else(file_name);

        let now = started_at.timestamp_micros();
        let started_at = Scalar { ty: Type::Timestamp, value: Arc::new(TimestampMicrosecondArray::from(vec![now])) };
        let sys = [
            ("execution.id", Scalar::text(&run.id)),
            ("execution.started_at", started_at),
            ("execution.mode", Scalar::text(if submission.preview.is_some() { "preview" } else { "run" })),
            ("pipeline.name", Scalar::text(&name)),
        ];
        let parameters = Parameters {
            params: Arc::new(params::resolve(&pipeline.params, &submission.params, &mut findings.problems)),
            sys: Arc::new(sys.map(|(name, value)| (name.to_owned(), value)).into()),
            now,
            ..Parameters::default()
        };

        let params_are_known = parameters.params.values().all(|value| value.ty != Type::Pending);
        let mut connections = Connections::default();
        for (name, section) in &pipeline.connections {
            let problems = connections.add(name, section, &parameters, &limits).into_iter();
            // Without its param, an address is not the connection's fault.
            let own = problems.filter(|problem| params_are_known || problem.code == rowcrew_contract::Code::UnknownKey);
            findings.problems.extend(own.map(|problem| problem.under(name).under("connections")));
        }

        let mut nodes = wiring::wire(&pipeline, submission.preview.as_ref(), findings);
        if let Some(preview) = &submission.preview
            && findings.problems.is_empty()
        {
            nodes = preview::narrow(nodes, preview)?;
        }
        Ok(Self {
            ambient: ambient(&name, &parameters.params, &limits),
            name,
            exclusive: pipeline.exclusive,
            nodes,
            limits,
            preview: submission.preview.clone(),
            run: run.clone(),
            chunk_rows: submission.chunk_rows,
            glances: submission.glances.clone(),
            connections,
            parameters,
        })
    }

    pub fn id(&self, name: &str) -> Result<NodeId> {
        let missing = || Error::internal(format!("the plan names a node `{name}` that the pipeline lacks"));
        self.nodes.iter().position(|node| node.name == name).ok_or_else(missing)
    }

    /// The most rows in a chunk.
    pub fn chunk_rows(&self) -> u64 {
        const DEFAULT: u64 = 1 << 15;
        self.chunk_rows.unwrap_or(DEFAULT).max(1)
    }

    pub fn parameters(&self, node: NodeId) -> Parameters {
        let name = &self.nodes[node].name;
        let mut parameters = self.parameters.clone();
        Arc::make_mut(&mut parameters.sys).insert("node.name".into(), Scalar::text(name));
        parameters.seed = Digest::of_all([&self.run.id, name]);
        parameters
    }

    pub fn context(&self, node: NodeId, folder: &Arc<dyn Folder>, secrets: &Arc<dyn Secrets>) -> RunContext {
        RunContext {
            run: self.run.clone(),
            node: self.nodes[node].name.clone(),
            parameters: self.parameters(node),
            limits: self.limits,
            folder: folder.clone(),
            secrets: secrets.clone(),
            shelves: None,
        }
    }

    /// Names the row at `position` of the node's input by the source row that it came from.
    pub fn row_number(&self, mut node: NodeId, position: &[u8], input: Option<u64>) -> RowNumber {
        let (arms, row) = position::origin(position);
        let mut arms = arms.into_iter();
        loop {
            let inputs = &self.nodes[node].inputs;
            let arm = if inputs.len() > 1 { arms.next().unwrap_or(0) } else { 0 };
            match inputs.get(arm) {
                Some(&PortRef { node, port: Port::Notify }) => {
                    return RowNumber {
                        input,
                        source: format!("{}.{NOTIFY_PORT}", self.nodes[node].name),
                        in_source: 1,
                    };
                }
                Some(&PortRef { node, port: Port::Data(_) }) if self.nodes[node].placing() == Placing::Renumbered => {
                    return RowNumber { input, source: self.nodes[node].name.clone(), in_source: row + 1 };
                }
                Some(earlier) => node = earlier.node,
                None => return RowNumber { input, source: self.nodes[node].name.clone(), in_source: row + 1 },
            }
        }
    }

    /// The node that a sample is being taken of.
    pub fn sampled(&self) -> Option<(NodeId, Sample)> {
        let preview = self.preview.as_ref()?;
        Some((self.id(preview.node.as_ref()?).ok()?, preview.sample?))
    }

    pub fn is_read(&self, port: PortRef) -> bool {
        self.nodes.iter().any(|node| node.reads().any(|read| read == port))
    }
}

impl ProgramNode {
    pub fn reads(&self) -> impl Iterator<Item = PortRef> {
        self.inputs.iter().copied().chain(self.side)
    }

    pub fn placing(&self) -> Placing {
        self.node.as_ref().map_or(Placing::Kept, |node| node.placing())
    }

    pub fn port(&self, name: &str) -> Option<Port> {
        port_named(&self.ports, name)
    }

    pub fn port_name(&self, port: Port) -> &str {
        match port {
            Port::Data(index) => &self.ports[index],
            Port::Error => ERROR_PORT,
            Port::Notify => NOTIFY_PORT,
        }
    }
}

pub(crate) fn port_named(ports: &[String], name: &str) -> Option<Port> {
    match name {
        ERROR_PORT => Some(Port::Error),
        NOTIFY_PORT => Some(Port::Notify),
        _ => ports.iter().position(|port| port == name).map(Port::Data),
    }
}

fn ambient(pipeline: &str, params: &IndexMap<String, Scalar>, limits: &Limits) -> Digest {
    let values = params.iter().map(|(name, Scalar { ty, value })| {
        format!("{name:?} {ty:?} {:?}", TextWriter::new(*ty, value.as_ref()).get(0))
    });
    Digest::of_all(values.chain([pipeline.to_owned(), format!("{limits:?}")]))
}
