//! The stages that each kind of work takes.

use std::collections::BTreeSet;

use rowcrew_contract::Result;
use rowcrew_contract::graph::{Content, Intake, Pace, Stage, Step, StreamId};
use rowcrew_contract::ids::StageId;
use rowcrew_nodes::{CallProfile, ERROR_PORT, Work};

use super::{Home, MOST_ROWS_A_SLICE, Planner, bare_stage};
use crate::{BoundNode, Branch, NodeId, Port, PortRef, SHOWN};

impl Planner<'_> {
    pub(super) fn place(&mut self, id: NodeId, bound: &BoundNode) -> Result<()> {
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
            self.feed(id, id, &main, Branch::Main);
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

    pub(super) fn place_notice(&mut self, id: NodeId) {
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

    fn place_learning(&mut self, id: NodeId, surveying: StageId, learned: &BTreeSet<StreamId>) -> StreamId {
        let surveys = self.stream(surveying, id, Content::Surveys);
        let learn = self.add(id, Step::Learn, Intake::Gather, vec![surveys], learned);
        self.stream(learn, id, Content::Learned)
    }

    pub(super) fn pace(&self, id: NodeId, profile: &CallProfile) -> Pace {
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
}
