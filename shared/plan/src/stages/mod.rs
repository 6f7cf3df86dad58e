//! Cuts a program into stages: row-wise nodes are fused onto what feeds them, and calls, unions, waits and
//! whatever gathers start a stage of their own.

mod error_branches;
mod fingerprint;
mod links;
mod placing;
mod scratch;
mod steering;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rowcrew_contract::Result;
use rowcrew_contract::graph::{Content, Graph, Intake, NodePlan, OnFailure, Output, Stage, Step, StreamId};
use rowcrew_contract::ids::{Digest, Generation, StageId};
use rowcrew_contract::run::History;
use rowcrew_nodes::ERROR_PORT;

use crate::identity::{Identity, identities};
use crate::{Binding, NodeId, Port, PortRef, Program};

/// What a generation takes over from those before it.
#[derive(Debug, Clone, Default)]
pub struct Resumption {
    pub generation: Generation,
    pub history: History,
    /// By node: how far into its input earlier writes may reach.
    pub written_rows: BTreeMap<String, u64>,
}

const PREPARE: StageId = 0;
const MOST_ROWS_A_SLICE: u64 = 8192;

pub fn graph(program: &Program, binding: &Binding, resumption: &Resumption) -> Result<Graph> {
    let identities = identities(program, binding)?;
    let for_each_node = || vec![Vec::new(); program.nodes.len()];
    let mut planner = Planner {
        program,
        binding,
        resumption,
        identities,
        stages: vec![bare_stage(Step::Prepare, Intake::Chain)],
        homes: HashMap::new(),
        own: for_each_node(),
        awaited: for_each_node(),
        learned: BTreeMap::new(),
        feeds: BTreeMap::new(),
    };
    for (id, node) in program.nodes.iter().enumerate().filter(|(_, node)| node.within.is_none()) {
        if !node.is_idle {
            planner.place(id, binding.node(id)?)?;
        }
        planner.place_notice(id);
    }
    planner.keep_rows();
    planner.free_error_branches();
    Ok(planner.finish())
}

struct Planner<'a> {
    program: &'a Program,
    binding: &'a Binding,
    resumption: &'a Resumption,
    identities: Vec<Identity>,
    stages: Vec<Stage>,
    homes: HashMap<PortRef, Home>,
    /// Each node's stages.
    own: Vec<Vec<StageId>>,
    /// Further stages that whoever waits for a node also waits for.
    awaited: Vec<Vec<StageId>>,
    /// By node: all that must have been learned to bind it and what follows it.
    learned: BTreeMap<NodeId, BTreeSet<StreamId>>,
    feeds: BTreeMap<NodeId, steering::Feeds>,
}

/// Where a port's rows are made.
#[derive(Clone)]
struct Home {
    stage: StageId,
    /// All that must have been learned for its schema to be known.
    learned: BTreeSet<StreamId>,
}

impl Planner<'_> {
    fn port_stream(&mut self, port: PortRef) -> StreamId {
        let name = self.program.nodes[port.node].port_name(port.port).to_owned();
        self.stream(self.homes[&port].stage, port.node, Content::Port(name))
    }

    /// Runs the node in the stage that makes its input, if nothing has to happen between them.
    fn fuse(&mut self, id: NodeId) -> Option<Home> {
        let node = &self.program.nodes[id];
        let ([input], [], [], None) = (&node.inputs[..], &node.after[..], &node.body.awaits[..], node.side) else {
            return None;
        };
        let feeder = &self.program.nodes[input.node];
        // How the feeder ended must not depend on its readers.
        let is_watched = self.program.is_read(PortRef { node: input.node, port: Port::Notify });
        if input.port != Port::Notify && (is_watched || feeder.on_failure == OnFailure::DivertThenFail) {
            return None;
        }
        let home = self.homes[input].clone();
        if !self.indexes(id).is_subset(&home.learned) {
            return None;
        }
        self.stages[home.stage].nodes.push(node.name.clone());
        self.own[id].push(home.stage);
        Some(home)
    }

    /// The node's first stage, which reads its inputs and waits for its `after`.
    fn start(&mut self, id: NodeId, step: Step, intake: Intake) -> Home {
        let node = &self.program.nodes[id];
        let (read, waits) =
            (node.reads().chain(node.body.reads.iter().copied()), node.after.iter().chain(&node.body.awaits));
        let mut learned: BTreeSet<StreamId> = read.flat_map(|port| self.homes[&port].learned.clone()).collect();
        learned.extend(waits.clone().filter_map(|earlier| self.learned.get(earlier)).flatten());
        learned.extend(self.indexes(id));
        let inputs = node.inputs.iter().map(|input| self.port_stream(*input)).collect();
        let stage = self.add(id, step, intake, inputs, &learned);
        let awaited = waits.flat_map(|earlier| self.own[*earlier].iter().chain(&self.awaited[*earlier]));
        self.stages[stage].after.extend(awaited);
        Home { stage, learned }
    }

    fn add(
        &mut self,
        id: NodeId,
        step: Step,
        intake: Intake,
        inputs: Vec<StreamId>,
        learned: &BTreeSet<StreamId>,
    ) -> StageId {
        let aftermath = !inputs.is_empty() && inputs.iter().all(|input| self.stages[input.stage].aftermath);
        self.stages.push(Stage {
            nodes: vec![self.program.nodes[id].name.clone()],
            inputs,
            values: learned.iter().copied().collect(),
            after: if aftermath { Vec::new() } else { vec![PREPARE] },
            aftermath,
            ..bare_stage(step, intake)
        });
        self.own[id].push(self.stages.len() - 1);
        self.stages.len() - 1
    }

    fn stream(&mut self, stage: StageId, id: NodeId, content: Content) -> StreamId {
        let node = &self.program.nodes[id];
        let carries_main_rows = match &content {
            Content::Port(port) => matches!(node.port(port), Some(Port::Data(_))),
            Content::Yield(port) => port != ERROR_PORT,
            other => matches!(other, Content::Unsettled | Content::Staged),
        };
        let fails_with_row = carries_main_rows && self.program.fails_late(id);
        let wanted = Output { node: node.name.clone(), content, fails_with_row };
        let outputs = &mut self.stages[stage].outputs;
        let output = outputs.iter().position(|output| *output == wanted).unwrap_or_else(|| {
            outputs.push(wanted);
            outputs.len() - 1
        });
        StreamId { stage, output }
    }

    fn finish(mut self) -> Graph {
        scratch::mark(&mut self.stages);
        for stage in 0..self.stages.len() {
            self.stages[stage].fingerprint = self.fingerprint(&self.stages[stage]);
        }
        let nodes = self.program.nodes.iter().enumerate().zip(self.own).zip(self.identities);
        let nodes = nodes.map(|(((id, node), stages), identity)| NodePlan {
            name: node.name.clone(),
            kind: node.kind.clone(),
            stages,
            on_failure: self.program.planned_failure(id),
            max_failed: node.max_failed,
            content: identity.content,
            writes: identity.writes,
            within: node.within.map(|within| self.program.nodes[within].name.clone()),
            most_log_lines: node.most_log_lines(),
        });
        Graph { stages: self.stages, nodes: nodes.collect() }
    }
}

fn bare_stage(step: Step, intake: Intake) -> Stage {
    Stage {
        step,
        nodes: Vec::new(),
        intake,
        inputs: Vec::new(),
        values: Vec::new(),
        after: Vec::new(),
        outputs: Vec::new(),
        fingerprint: Digest::default(),
        aftermath: false,
        is_scratch: false,
    }
}
