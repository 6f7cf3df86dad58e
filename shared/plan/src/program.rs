//! A pipeline whose settings are read and whose nodes are wired, for one run.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use arrow::array::TimestampMicrosecondArray;
use chrono::{DateTime, Utc};
use indexmap::IndexMap;
use rowcrew_contract::error::RowNumber;
use rowcrew_contract::graph::{OnFailure, known_as};
use rowcrew_contract::ids::{Digest, RunKey};
use rowcrew_contract::ports::{Folder, Secrets};
use rowcrew_contract::run::{Glance, Launch, Preview, Sample, Submission, Watermarks};
use rowcrew_contract::{Error, Limits, Result};
use rowcrew_nodes::{NOTIFY_PORT, Placing, RunContext};
use rowcrew_pipeline::Pipeline;
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Extent, Parameters, Scalar, Type, position};

use crate::includes::Includes;
use crate::node::outwards;
use crate::{
    Findings, Links, NodeId, PipelineFile, Port, PortRef, ProgramNode, caching, links, params, preview, wiring,
};

pub struct Program {
    pub name: String,
    pub exclusive: bool,
    /// Each after all that it reads or waits for, and after the Loop whose body it is in.
    pub nodes: Vec<ProgramNode>,
    pub limits: Limits,
    pub preview: Option<Preview>,
    pub links: Links,
    pub(crate) keeps_rows: bool,
    pub(crate) run: RunKey,
    pub(crate) chunk_rows: Option<u64>,
    pub(crate) glances: BTreeMap<String, Glance>,
    watermarks: Watermarks,
    /// The run's own, and then those of its sub-workflows.
    pub files: Vec<Arc<PipelineFile>>,
    /// Covers the params' values and the limits, which any node may depend on.
    pub(crate) ambient: Digest,
}

impl Program {
    /// The program of a run that has passed preflight.
    pub fn of_launch(run: &RunKey, launch: &Launch) -> Result<Self> {
        let mut findings = Findings::default();
        let mut includes = Includes::kept(launch.submission.includes.clone());
        let program = Self::read(&launch.submission, run, launch.started_at, &mut includes, &mut findings)?;
        findings.problems.into_iter().next().map_or(Ok(program), Err)
    }

    /// It goes on past every problem that it can, so that one look finds them all.
    pub(crate) fn read(
        submission: &Submission,
        run: &RunKey,
        started_at: DateTime<Utc>,
        includes: &mut Includes,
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

        let path = Path::new(&submission.path).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let ambient = ambient(&name, &parameters.params, &limits);
        let mut file =
            PipelineFile { path, sections: pipeline.connections.clone(), parameters, ..PipelineFile::default() };
        findings.problems.extend(file.connect(&limits));
        let file = Arc::new(file);
        let mut nodes = wiring::wire(&pipeline, &file, &limits, submission.preview.as_ref(), includes, findings);
        let mut files = vec![file];
        for ProgramNode { file, .. } in &nodes {
            files.extend(files.iter().all(|known| !Arc::ptr_eq(known, file)).then(|| file.clone()));
        }
        if let Some(preview) = &submission.preview {
            preview::excuse_the_rest(&nodes, preview, &mut findings.problems);
            if findings.problems.is_empty() {
                nodes = preview::narrow(nodes, preview)?;
            }
        }
        let mut program = Self {
            ambient,
            name,
            exclusive: pipeline.exclusive,
            nodes,
            limits,
            preview: submission.preview.clone(),
            links: Links::default(),
            keeps_rows: submission.keep_rows,
            run: run.clone(),
            chunk_rows: submission.chunk_rows,
            glances: submission.glances.clone(),
            watermarks: submission.watermarks.clone(),
            files,
        };
        if findings.problems.is_empty() {
            caching::arrange(&mut program, findings);
        }
        links::arrange(&mut program, findings);
        Ok(program)
    }

    pub fn id(&self, name: &str) -> Result<NodeId> {
        let missing = || Error::internal(format!("the plan names a node `{name}` that the pipeline lacks"));
        self.nodes.iter().position(|node| node.name == name).ok_or_else(missing)
    }

    /// Whether any connection obtains tokens.
    pub fn keeps_tokens(&self) -> bool {
        self.files.iter().any(|file| file.connections.keep_tokens())
    }

    /// The most rows in a chunk.
    pub fn chunk_rows(&self) -> u64 {
        const DEFAULT: u64 = 1 << 15;
        self.chunk_rows.unwrap_or(DEFAULT).max(1)
    }

    pub fn parameters(&self, node: NodeId) -> Parameters {
        let mut parameters = self.nodes[node].file.parameters.clone();
        let name = &self.nodes[self.worker_id(node)].name;
        Arc::make_mut(&mut parameters.sys).insert("node.name".into(), Scalar::text(name));
        parameters.seed = Digest::of_all([&self.run.id, &self.nodes[node].name]);
        let after = self.watermarks.get(name).cloned().map(Arc::new);
        parameters.extent = Extent { after, most_rows: self.preview.as_ref().map(|preview| preview.rows) };
        parameters
    }

    pub fn context(&self, node: NodeId, folder: &Arc<dyn Folder>, secrets: &Arc<dyn Secrets>) -> RunContext {
        RunContext {
            run: self.run.clone(),
            node: self.nodes[node].name.clone(),
            parameters: self.parameters(node),
            limits: self.limits,
            folder: self.nodes[node].file.folder(folder),
            secrets: secrets.clone(),
            shelves: None,
            tokens: None,
        }
    }

    /// Names the row at `position` of the node's input by the source row that it came from. In a body, it is the
    /// row that began the outermost iteration.
    pub fn row_number(&self, node: NodeId, position: &[u8], input: Option<u64>) -> RowNumber {
        let mut node = self.outermost(node);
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
        self.nodes.iter().any(|node| node.reads().chain(node.body.output).any(|read| read == port))
    }

    /// Whether a port's rows are stored for `trace`.
    pub(crate) fn keeps(&self, port: PortRef) -> bool {
        let node = &self.nodes[port.node];
        let has_rows = || match port.port {
            Port::Data(_) => true,
            Port::Error => node.on_failure.diverts(),
            Port::Notify => node.within.is_none() && self.is_read(port),
            Port::Item => node.as_loop().is_some_and(|settings| settings.over.is_some()),
        };
        self.keeps_rows && !node.is_idle && known_as(&node.name) == node.name && has_rows()
    }

    /// The node, and then the Loops around it, the innermost first.
    pub fn outwards(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        outwards(&self.nodes, id)
    }

    pub fn outermost(&self, id: NodeId) -> NodeId {
        self.outwards(id).last().unwrap_or(id)
    }

    /// A Node Call's target, and any other node itself.
    pub fn worker_id(&self, id: NodeId) -> NodeId {
        self.nodes[id].target().map_or(id, |target| target.id)
    }

    /// The first Node Call of a target that only those run, and any other node itself.
    pub fn first_runner(&self, id: NodeId) -> NodeId {
        let calls = |call: &NodeId| self.nodes[id].is_idle && *call != id && self.worker_id(*call) == id;
        (0..self.nodes.len()).find(calls).unwrap_or(id)
    }

    /// The nodes in a Loop's body at any depth, and the targets that only Node Calls run and that some of these call.
    pub fn run_by(&self, id: NodeId) -> Vec<NodeId> {
        let inner = (0..self.nodes.len())
            .filter(|inner| !self.nodes[*inner].is_idle && self.outwards(*inner).skip(1).any(|outer| outer == id));
        let with_targets = inner.flat_map(|inner| {
            [inner, self.worker_id(inner)].into_iter().filter(move |node| *node == inner || self.nodes[*node].is_idle)
        });
        with_targets.collect::<BTreeSet<_>>().into_iter().collect()
    }

    /// The columns that a Loop's body may overwrite.
    pub fn replaced_in(&self, id: NodeId) -> Vec<String> {
        self.run_by(id)
            .into_iter()
            .filter_map(|inner| self.nodes[inner].worker())
            .flat_map(|node| node.replaces())
            .collect()
    }

    /// The nodes outside bodies whose stages run this one: itself, its Loop, or those whose Node Calls do.
    pub fn feeders(&self, id: NodeId) -> BTreeSet<NodeId> {
        let runners =
            (0..self.nodes.len()).filter(|runner| self.worker_id(*runner) == id && !self.nodes[*runner].is_idle);
        runners.map(|runner| self.outermost(runner)).collect()
    }

    /// Whether its first failed row ends the task that it is in, through any Loops around it.
    pub fn stops_at_failure(&self, id: NodeId) -> bool {
        self.outwards(id).all(|id| self.planned_failure(id) == OnFailure::Stop)
    }

    /// To the scheduler, whatever fails an iteration is a stop, unless it has an error branch and then fails the run.
    pub(crate) fn planned_failure(&self, id: NodeId) -> OnFailure {
        let node = &self.nodes[id];
        let is_taken_by_loop = self.outwards(id).skip(1).any(|outer| self.nodes[outer].on_failure != OnFailure::Stop);
        if (is_taken_by_loop && node.on_failure.fails_the_run()) || node.is_idle {
            OnFailure::Stop
        } else {
            node.on_failure
        }
    }
}

fn ambient(pipeline: &str, params: &IndexMap<String, Scalar>, limits: &Limits) -> Digest {
    let values = params.iter().map(|(name, Scalar { ty, value })| {
        format!("{name:?} {ty:?} {:?}", TextWriter::new(*ty, value.as_ref()).get(0))
    });
    Digest::of_all(values.chain([pipeline.to_owned(), format!("{limits:?}")]))
}
