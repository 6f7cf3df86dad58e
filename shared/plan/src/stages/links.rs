//! The streams that `$('Node')` reads whole, and those of a run that keeps its rows.

use std::collections::BTreeSet;

use rowcrew_contract::graph::{Content, Intake, Stage, Step, StreamId};

use super::{Planner, bare_stage};
use crate::{NodeId, Port, PortRef};

impl Planner<'_> {
    /// The indexes of the streams that the node waits for. A Loop waits for those of its body too.
    pub(super) fn indexes(&mut self, id: NodeId) -> BTreeSet<StreamId> {
        let program = self.program;
        let reads = std::iter::once(id).chain(program.run_by(id)).flat_map(|reader| program.links.reads(reader));
        reads.filter(|read| read.waits).flat_map(|read| &read.ports).map(|port| self.index(*port)).collect()
    }

    /// Its stage is no node's, as no node's end is to wait for it.
    fn index(&mut self, port: PortRef) -> StreamId {
        let rows = self.port_stream(port);
        let known = self.stages.iter().position(|stage| stage.step == Step::Index && stage.inputs == [rows]);
        let stage = known.unwrap_or_else(|| {
            let aftermath = self.stages[rows.stage].aftermath;
            self.stages.push(Stage { inputs: vec![rows], aftermath, ..bare_stage(Step::Index, Intake::Gather) });
            self.stages.len() - 1
        });
        self.stream(stage, port.node, Content::Index(self.program.nodes[port.node].port_name(port.port).into()))
    }

    pub(super) fn keep_rows(&mut self) {
        let program = self.program;
        for (id, node) in program.nodes.iter().enumerate() {
            let ports = (0..node.ports.len()).map(Port::Data).chain([Port::Error, Port::Notify, Port::Item]);
            for port in ports.map(|port| PortRef { node: id, port }).filter(|port| program.keeps(*port)) {
                let iterates = |stage: &&usize| self.stages[**stage].step == Step::Iterate;
                let home = self.homes.get(&port).map(|home| home.stage);
                if let Some(stage) = home.or_else(|| self.own[id].iter().find(iterates).copied()) {
                    self.stream(stage, id, Content::Kept(node.port_name(port.port).into()));
                }
            }
        }
    }
}
