//! Cuts a program into stages: row-wise nodes are fused onto what feeds them, and calls, unions, waits and
//! whatever gathers start a stage of their own.

mod links;
mod steering;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rowcrew_contract::Result;
use rowcrew_contract::graph::{Content, Graph, Intake, NodePlan, OnFailure, Output, Pace, Stage, Step, StreamId};
use rowcrew_contract::ids::{Digest, Generation, StageId};
use rowcrew_contract::run::History;
use rowcrew_nodes::{CallProfile, ERROR_PORT, Work};

use crate::identity::{Identity, identities};
use crate::{Binding, BoundNode, NodeId, Port, PortRef, Program, SHOWN};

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
    fn place(&mut self, id: NodeId, bound: &BoundNode) -> Result<()> {
        let node = &self.program.nodes[id];
        let (main, mut errors) = match &bound.work {
            Work::Reading(_) => (self.place_source(id, bound), None),
            Work::Calling(calling) => {
                let calls = self.place_calls(id, calling.profile());
                if bound.learns { (self.place_answers(id, &calls), Some(calls)) } else { (calls, None) }
            }
            Work::Gathering(gathering) => self.place_gathering(id, gathering.reduces(), bound.learns),
            Work::Scripting(script) => {
                let intake = if script.takes_whole_stream() { Intake::Gather } else { Intake::Parts };
                let script = self.start(id, Step::Rows, intake);
                (self.place_settling(id, &script), Some(script))
            }
            Work::Buffering(_) => (self.start(id, Step::Rows, Intake::Gather), None),
            Work::Ruling(ruling) => (self.place_ruling(id, ruling.counts_rows()), None),
            Work::Steering => self.place_loop(id)?,
            Work::RowWise(_) | Work::Writing(_) => {
                (self.fuse(id).unwrap_or_else(|| self.start(id, Step::Rows, Intake::Parts)), None)
            }
        };
        if matches!(bound.work, Work::Writing(_)) && self.program.feeders(id).len() > 1 {
            self.feed(id, id, &main);
        } else if matches!(bound.work, Work::Writing(_)) && self.program.preview.is_none() {
            let staged = self.stream(main.stage, id, Content::Staged);
            self.add(id, Step::Publish, Intake::Gather, vec![staged], &main.learned);
        }
        if node.name == SHOWN {
            self.stream(main.stage, id, Content::Port(node.ports[0].clone()));
        }
        let errors = errors.take().unwrap_or_else(|| main.clone());
        // Of a node that makes calls, only the first port waits for it to learn.
        let others = if matches!(bound.work, Work::Calling(_)) { errors.clone() } else { main.clone() };
        self.homes.insert(PortRef { node: id, port: Port::Error }, errors);
        for index in 0..node.ports.len() {
            self.homes.insert(
                PortRef { node: id, port: Port::Data(index) },
                if index == 0 { &main } else { &others }.clone(),
            );
        }
        self.learned.insert(id, main.learned);
        Ok(())
    }

    fn place_notice(&mut self, id: NodeId) {
        let (name, notify) = (&self.program.nodes[id].name, PortRef { node: id, port: Port::Notify });
        if self.program.is_read(notify) {
            let stage = bare_stage(Step::Notify, Intake::NodeEnd(name.clone()));
            let learned = self.rulings_for(notify);
            let values = learned.iter().copied().collect();
            self.stages.push(Stage { nodes: vec![name.clone()], values, aftermath: true, ..stage });
            self.homes.insert(notify, Home { stage: self.stages.len() - 1, learned });
        }
    }

    fn place_source(&mut self, id: NodeId, bound: &BoundNode) -> Home {
        let Home { stage: split, mut learned } = match bound.work.profile() {
            Some(_) => self.start(id, Step::Fetch, Intake::CallChain),
            None => self.start(id, Step::Split, Intake::Chain),
        };
        let slices = self.stream(split, id, Content::Slices);
        if bound.learns {
            let survey = self.add(id, Step::Survey, Intake::Parts, vec![slices], &learned);
            learned.insert(self.place_learning(id, survey, &learned));
        }
        Home { stage: self.add(id, Step::Read, Intake::Parts, vec![slices], &learned), learned }
    }

    fn place_calls(&mut self, id: NodeId, profile: &CallProfile) -> Home {
        let paced = Intake::Paced(self.pace(id, profile));
        if !self.program.nodes[id].inputs.is_empty() {
            return self.start(id, Step::Rows, paced);
        }
        if self.program.nodes[id].outcomes().is_some() {
            let (learned, told) =
                (BTreeSet::new(), self.add(id, Step::Outcome, Intake::RunEnd, Vec::new(), &BTreeSet::new()));
            (self.stages[told].aftermath, self.stages[told].after) = (true, Vec::new());
            let outcome = self.stream(told, id, Content::Outcome);
            return Home { stage: self.add(id, Step::Rows, paced, vec![outcome], &learned), learned };
        }
        let Home { stage, learned } = self.start(id, Step::Cue, Intake::Chain);
        let cue = self.stream(stage, id, Content::Cue);
        Home { stage: self.add(id, Step::Rows, paced, vec![cue], &learned), learned }
    }

    fn place_answers(&mut self, id: NodeId, calls: &Home) -> Home {
        let names = self.stream(calls.stage, id, Content::Names);
        self.add(id, Step::CheckNames, Intake::First, vec![names], &calls.learned);
        self.place_settling(id, calls)
    }

    /// The rows that `calls` makes wait until the node has learned from them all.
    fn place_settling(&mut self, id: NodeId, calls: &Home) -> Home {
        let mut learned = calls.learned.clone();
        learned.insert(self.place_learning(id, calls.stage, &calls.learned));
        let unsettled = self.stream(calls.stage, id, Content::Unsettled);
        Home { stage: self.add(id, Step::Settle, Intake::Parts, vec![unsettled], &learned), learned }
    }

    /// The homes of its main port and, if that is read, of its `error` port.
    fn place_gathering(&mut self, id: NodeId, reduces: bool, learns: bool) -> (Home, Option<Home>) {
        let node = &self.program.nodes[id];
        let scatter = self.fuse(id).unwrap_or_else(|| self.start(id, Step::Rows, Intake::Parts));
        let (mut runs, mut learned) = (vec![self.stream(scatter.stage, id, Content::Runs)], scatter.learned.clone());
        if let Some(side) = node.side {
            let rows = self.port_stream(side);
            let stage = self.add(id, Step::ScatterSide, Intake::Parts, vec![rows], &learned);
            runs.push(self.stream(stage, id, Content::Runs));
        }
        if learns {
            learned.insert(self.place_learning(id, scatter.stage, &scatter.learned));
        }
        let merge = |planner: &mut Self, divide: Step, step: Step, runs| {
            let divide = planner.add(id, divide, Intake::Gather, runs, &learned);
            let ranges = planner.stream(divide, id, Content::Ranges);
            planner.add(id, step, Intake::Parts, vec![ranges], &learned)
        };
        if reduces {
            let reduce = merge(self, Step::DivideGroups, Step::Reduce, runs);
            runs = vec![self.stream(reduce, id, Content::Runs)];
        }
        let finish = merge(self, Step::Divide, Step::Finish, runs);
        let errors = node.on_failure.diverts().then(|| {
            let failed = [scatter.stage, finish].map(|stage| self.stream(stage, id, Content::Port(ERROR_PORT.into())));
            Home {
                stage: self.add(id, Step::Relay, Intake::Parts, failed.into(), &scatter.learned),
                learned: scatter.learned,
            }
        });
        (Home { stage: finish, learned }, errors)
    }

    fn port_stream(&mut self, port: PortRef) -> StreamId {
        let name = self.program.nodes[port.node].port_name(port.port).to_owned();
        self.stream(self.homes[&port].stage, port.node, Content::Port(name))
    }

    fn place_learning(&mut self, id: NodeId, surveying: StageId, learned: &BTreeSet<StreamId>) -> StreamId {
        let surveys = self.stream(surveying, id, Content::Surveys);
        let learn = self.add(id, Step::Learn, Intake::Gather, vec![surveys], learned);
        self.stream(learn, id, Content::Learned)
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
            other => matches!(other, Content::Unsettled | Content::Staged | Content::Deliveries),
        };
        let fails_with_row = carries_main_rows && self.program.planned_failure(id) == OnFailure::DivertThenFail;
        let wanted = Output { node: node.name.clone(), content, fails_with_row };
        let outputs = &mut self.stages[stage].outputs;
        let output = outputs.iter().position(|output| *output == wanted).unwrap_or_else(|| {
            outputs.push(wanted);
            outputs.len() - 1
        });
        StreamId { stage, output }
    }

    fn pace(&self, id: NodeId, profile: &CallProfile) -> Pace {
        let name = &self.program.nodes[id].name;
        let written = self.resumption.history.written.get(name).zip(self.identities[id].writes);
        let is_edited = written.is_some_and(|(then, now)| then.upstream != now.upstream);
        let most_rows = self.program.chunk_rows().min(MOST_ROWS_A_SLICE);
        Pace {
            concurrency: profile.concurrency,
            batch: profile.batch,
            most_rows: (most_rows / profile.batch).max(1) * profile.batch,
            careful_until: self.resumption.written_rows.get(name).filter(|_| is_edited).copied().unwrap_or(0),
        }
    }

    fn finish(mut self) -> Graph {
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

    /// Earlier stages have theirs already.
    fn fingerprint(&self, stage: &Stage) -> Digest {
        let Resumption { generation, history, .. } = self.resumption;
        let Stage { step, outputs, .. } = stage;
        let is_repeated = matches!(step, Step::Prepare | Step::Notify | Step::Outcome);
        let generation = is_repeated.then_some(generation);
        let mut parts =
            vec![format!("{step:?} {outputs:?} {generation:?} {} {}", self.program.ambient, self.program.chunk_rows())];
        if outputs.iter().any(|output| output.content == Content::Runs) {
            parts.push(rowcrew_rows::records::LAYOUT.into());
        }
        for stream in stage.inputs.iter().chain(&stage.values) {
            parts.push(format!("{} {}", self.stages[stream.stage].fingerprint, stream.output));
        }
        // What a node waits for may have made the file that it reads.
        let awaited = stage.after.iter().filter(|earlier| *step == Step::Split && **earlier != PREPARE);
        parts.extend(awaited.map(|earlier| self.stages[*earlier].fingerprint.to_string()));
        for ((id, node), identity) in self.program.nodes.iter().enumerate().zip(&self.identities) {
            if stage.nodes.contains(&node.name) {
                parts.extend(self.program.links.outline(id));
                // A finished task of a node that stops at a failure has none to try again.
                let retries = history.retries.get(&node.name).filter(|_| !self.program.stops_at_failure(id));
                parts.push(format!(
                    "{:?} {} {:?} {:?} {retries:?}",
                    node.name, node.settings, node.on_failure, identity.content
                ));
            }
        }
        Digest::of_all(parts)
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
    }
}
