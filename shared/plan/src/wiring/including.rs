//! Puts a sub-workflow's nodes in its place.
//!
//! The node itself becomes the way out. Hidden ones join it: the way in, which has its `from` and `after` and sets
//! the params that only the run knows, and those that make its `error` port of the inner nodes' failed rows.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Counts;
use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_expr::{Scope, Template};
use rowcrew_nodes::common::Common;
use rowcrew_nodes::decision::Decision;
use rowcrew_nodes::failed_within::{FailedInputs, Reasons};
use rowcrew_nodes::start::Start;
use rowcrew_nodes::sub_workflow::{Doorway, GivenParam, SubWorkflow, fitted};
use rowcrew_nodes::{Node, NodeType, Steering};
use rowcrew_pipeline::{Param, Pipeline};
use rowcrew_rows::{Chunk, Parameters, Scalar, Schema, Type};

use super::{Draft, Wiring};
use crate::file::{Inclusion, PipelineFile};
use crate::includes::plain_path;
use crate::{NodeId, Port, PortRef, ProgramNode, params};

const ENTRY: &str = "entry";
const ERRORS: &str = "errors";

/// What users are told of a node. A sub-workflow is only the way out, so the rest comes from its hidden nodes.
pub fn sub_workflow_counts(name: &str, own: Counts, counts_of: impl Fn(&str) -> Option<Counts>) -> Counts {
    let rows = |role| counts_of(&format!("{name}.{role}")).map(|counts| counts.rows_in);
    rows(ENTRY).map_or(own, |rows_in| Counts { rows_in, rows_failed: rows(ERRORS).unwrap_or(0), ..own })
}

/// A sub-workflow whose file has been read.
pub(super) struct Included {
    pub id: NodeId,
    entry: NodeId,
    errors: NodeId,
    /// The nodes of its file that are in no Loop of that file.
    pub nodes: Vec<NodeId>,
    has_late_params: bool,
}

impl Wiring<'_, '_> {
    pub(super) fn include(&mut self, id: NodeId, sampled: Option<&str>) {
        let Some(Steering::Include(settings)) = self.nodes[id].node.as_ref().and_then(|node| node.steering()) else {
            return;
        };
        let settings = settings.clone();
        let (pipeline, mut file) = match self.open(id, &settings.path) {
            Ok(opened) => opened,
            Err(problem) => {
                self.nodes[id].node = None;
                return self.problem(id, problem.under("path"));
            }
        };
        let mut doorway = Doorway::default();
        file.parameters.params = Arc::new(self.params(id, &settings, &pipeline, &file, &mut doorway));
        let problems = file.connect(self.limits);
        self.findings.problems.extend(problems.into_iter().map(|problem| file.placed(problem)));

        let has_late_params = !doorway.params.is_empty();
        let (entry, errors) = (self.add_hidden(id, ENTRY, doorway), self.add_hidden(id, ERRORS, Doorway::default()));
        // The way in is wired as the node was written.
        if let Some(common) = &mut self.drafts[id].common {
            let wires = Common { from: common.from.take(), after: common.after.take(), ..Common::default() };
            self.drafts[entry].common = Some(wires);
        }
        let (file, first, within, at) = (Arc::new(file), self.nodes.len(), self.nodes[id].within, self.included.len());
        self.included.push(Included { id, entry, errors, nodes: Vec::new(), has_late_params });
        for (name, section) in &pipeline.nodes {
            self.read(name, section, &file, within, sampled);
        }
        for inner in first..self.nodes.len() {
            self.nodes[inner].settings = Digest::of_all([inner, id].map(|id| self.nodes[id].settings.bytes()));
            if self.nodes[inner].within == within && Arc::ptr_eq(&self.nodes[inner].file, &file) {
                self.included[at].nodes.push(inner);
            }
        }
    }

    fn open(&mut self, id: NodeId, written: &str) -> Result<(Pipeline, PipelineFile)> {
        let (outer, limits) = (self.nodes[id].file.clone(), self.limits);
        let path = plain_path(&outer.locate(&Template::constant(written, &outer.constants(), limits)?));
        if outer.outwards().any(|file| file.path == path) {
            let mut chain: Vec<String> = outer.outwards().map(|file| format!("`{}`", file.path)).collect();
            chain.reverse();
            let cause = format!("the sub-workflow is recursive: {} runs `{path}`", chain.join(" runs "));
            return Err(Error::new(Code::Cycle, cause).mend("run another file, or repeat nodes with a `loop`"));
        }
        if self.depth(id) > limits.loop_depth {
            return Err(limits.loops_too_deep());
        }
        let text = self.includes.text(&path, limits)?;
        let parsed = Pipeline::parse(&text, limits);
        let (prefix, place) = (format!("{}/", self.nodes[id].name), self.nodes[id].place.clone());
        let parameters = outer.parameters.clone();
        let inclusion = Some(Inclusion { outer, place, text, limits: *limits });
        let file = PipelineFile { prefix, path, parameters, inclusion, ..PipelineFile::default() };
        let unreadable = |problem| {
            let mut problem = file.placed(problem);
            problem.setting.clear();
            problem
        };
        let (pipeline, problems) = parsed.map_err(unreadable)?;
        self.findings.problems.extend(problems.into_iter().map(|problem| file.placed(problem)));
        let sections = pipeline.connections.clone();
        Ok((pipeline, PipelineFile { sections, ..file }))
    }

    /// Those that read a row, an item or a variable go to `doorway`, and are `Pending` here.
    fn params(
        &mut self,
        id: NodeId,
        settings: &SubWorkflow,
        pipeline: &Pipeline,
        file: &PipelineFile,
        doorway: &mut Doorway,
    ) -> IndexMap<String, Scalar> {
        let declared = &pipeline.params;
        for name in settings.params.keys().filter(|name| !declared.contains_key(*name)) {
            let unknown = Error::unknown(Code::UnknownParam, "param", name, declared.keys().map(String::as_str));
            self.problem(id, unknown.under(name).under("params"));
        }
        let (constants, mut values) = (self.nodes[id].file.constants(), IndexMap::new());
        for (name, param) in declared {
            let value = match (params::default_and_type(name, param), settings.params.get(name)) {
                (Err(problem), _) => {
                    self.findings.problems.push(file.placed(problem.under(name).under("params")));
                    Ok(None)
                }
                (Ok((_, wanted)), Some(given)) => self.given(id, (name, given), wanted, &constants, doorway),
                (Ok((default, _)), None) => default.map(Some).ok_or_else(|| missing(name, param, &file.path)),
            };
            let value = value.map_err(|problem| self.problem(id, problem.under(name).under("params"))).ok().flatten();
            values.insert(
                name.clone(),
                value.unwrap_or_else(|| Scalar { ty: Type::Pending, value: Type::Pending.nulls(1) }),
            );
        }
        values
    }

    fn given(
        &self,
        id: NodeId,
        (name, given): (&str, &Literal),
        wanted: Option<Type>,
        constants: &Parameters,
        doorway: &mut Doorway,
    ) -> Result<Option<Scalar>> {
        let Literal::Text(text) = given else {
            return fitted(name, Scalar::from_literal(given, None)?, wanted).map(Some);
        };
        let scope = Scope { schema: &Schema::default(), parameters: constants, limits: self.limits };
        // No item is known here, so a reference to one that has a name of its own would pass for text.
        let is_other = |rest: &str| !["param.", "sys."].iter().any(|known| rest.trim_start().starts_with(known));
        let may_read_item = self.nodes[id].within.is_some() && text.split("{{").skip(1).any(is_other);
        match GivenParam::bind(name, text, wanted, &scope).ok().filter(|_| !may_read_item) {
            Some(constant) => constant.value(&Chunk::numbered(Schema::default(), Vec::new(), 1), constants).map(Some),
            None => {
                doorway.params.push((name.to_owned(), text.clone(), wanted));
                Ok(None)
            }
        }
    }

    fn add_hidden(&mut self, owner: NodeId, role: &str, node: impl Node + 'static) -> NodeId {
        let ProgramNode { name, within, place, file, settings, .. } = &self.nodes[owner];
        let hidden = ProgramNode::new(&format!("{name}.{role}"), SubWorkflow::NAME, Some(Box::new(node)));
        self.nodes.push(ProgramNode {
            within: *within,
            place: place.clone(),
            file: file.clone(),
            settings: *settings,
            ..hidden
        });
        self.drafts.push(Draft { section: self.drafts[owner].section.clone(), common: None, problems: Vec::new() });
        self.nodes.len() - 1
    }

    /// Feeds each Start. Where the way in may be held up or skipped, the nodes that read nothing wait for it too.
    pub(super) fn connect_entries(&mut self) {
        for at in 0..self.included.len() {
            let Included { id, entry, has_late_params, .. } = self.included[at];
            let is_fed = !self.nodes[entry].inputs.is_empty() || self.nodes[entry].miswired;
            let is_gate = has_late_params
                || !self.nodes[entry].after.is_empty()
                || self.follows_decision(entry, &mut HashSet::new());
            let mut has_start = false;
            for inner in self.included[at].nodes.clone() {
                let node = &mut self.nodes[inner];
                if node.kind == Start::NAME && is_fed {
                    node.node = Some(Box::new(Doorway::default()));
                    (node.inputs, has_start) = (vec![PortRef::main(entry)], true);
                } else if is_gate && node.outcomes().is_some() && node.within.is_none() {
                    let cause = "with `when` it waits for the whole run, which may never come to this sub-workflow";
                    let mend = "move it to the calling pipeline, or let it read a node's `notify` port";
                    self.problem(inner, Error::new(Code::MisplacedNode, cause).mend(mend).under("when"));
                } else if is_gate && node.inputs.is_empty() && !node.is_idle {
                    node.after.push(entry);
                }
            }
            if is_fed && !has_start && !has_late_params && self.nodes[id].within.is_none() {
                let warning =
                    Error::new(Code::MisplacedNode, "its file has no `start`, so nothing reads its input rows");
                self.findings
                    .warning(&self.nodes[id], warning.mend("add a `start` there, or use `after`").under("from"));
            }
        }
    }

    fn follows_decision(&self, id: NodeId, visited: &mut HashSet<NodeId>) -> bool {
        let node = &self.nodes[id];
        // Another sub-workflow's output has not been wired yet.
        let may_decide =
            |node: &ProgramNode| [Decision::NAME, SubWorkflow::NAME].contains(&&*node.kind) && !node.name.contains('.');
        node.earlier().filter(|earlier| Some(*earlier) != node.within).any(|earlier| {
            may_decide(&self.nodes[self.nodes[earlier].target().map_or(earlier, |target| target.id)])
                || (visited.insert(earlier) && self.follows_decision(earlier, visited))
        })
    }

    /// With no input rows to name, the failed rows stay as the inner nodes give them.
    fn lay_failures_on_input(&mut self, at: usize) {
        let Included { id, entry, errors, .. } = self.included[at];
        let is_fed = self.nodes.iter().any(|node| node.inputs == [PortRef::main(entry)]);
        if !is_fed || self.nodes[errors].inputs.is_empty() {
            return;
        }
        for (arm, failed) in self.nodes[errors].inputs.clone().into_iter().enumerate() {
            let reasons = self.add_hidden(id, &format!("{ERRORS}-{arm}"), Reasons);
            self.nodes[reasons].inputs.push(failed);
            self.nodes[errors].inputs[arm] = PortRef::main(reasons);
        }
        self.nodes[errors].node = Some(Box::new(FailedInputs { entry: self.nodes[entry].name.clone() }));
    }

    /// Gives the inner nodes the sub-workflow's `on_error` and `max_failed`, and makes it end when all of them have.
    pub(super) fn connect_exit(&mut self, at: usize, output: Option<PortRef>, read: &mut HashSet<PortRef>) {
        let (Included { id, errors, .. }, inner) = (&self.included[at], self.included[at].nodes.clone());
        let (id, errors, port) = (*id, *errors, PortRef { node: *id, port: Port::Error });
        self.nodes[id].inputs.extend(output);
        let on_error = self.drafts[id].common.as_mut().and_then(|common| common.on_error.take());
        let max_failed = self.nodes[id].max_failed.take();
        for &node in &inner {
            let (own, settings) = (PortRef { node, port: Port::Error }, &mut self.nodes[node]);
            let has_rows = !settings.is_idle && settings.kind != Start::NAME && !settings.name.contains('.');
            let Some(common) = self.drafts[node].common.as_mut().filter(|_| has_rows && !read.contains(&own)) else {
                continue;
            };
            if common.on_error.is_none() && !settings.worker().is_some_and(|node| node.continues_by_default()) {
                (common.on_error, settings.max_failed) = (on_error, settings.max_failed.or(max_failed));
                if read.contains(&port) {
                    read.insert(own);
                    self.nodes[errors].inputs.push(own);
                }
            }
        }
        self.lay_failures_on_input(at);
        for ProgramNode { inputs, side, body, .. } in &mut self.nodes {
            let readers = inputs.iter_mut().chain(side).chain(&mut body.reads).chain(&mut body.output);
            readers.filter(|read| **read == port).for_each(|read| *read = PortRef::main(errors));
        }
        let is_awaited = |node: &ProgramNode| node.after.contains(&id) || node.body.awaits.contains(&id);
        if read.contains(&PortRef { node: id, port: Port::Notify }) || self.nodes.iter().any(is_awaited) {
            let is_of_run = |inner: &NodeId| self.nodes[*inner].is_idle || self.nodes[*inner].outcomes().is_some();
            self.nodes[id].body.awaits = inner.iter().copied().filter(|inner| !is_of_run(inner)).collect();
        }
    }
}

fn missing(name: &str, param: &Param, path: &str) -> Error {
    let about = param.description.as_ref().map(|description| format!(" ({description})")).unwrap_or_default();
    Error::new(Code::MissingParam, format!("the param `{name}`{about} of `{path}` has no default, and is not given"))
        .mend("add it to `params`")
}
