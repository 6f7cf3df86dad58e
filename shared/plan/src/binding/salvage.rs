//! Binds what is left of a node whose settings have a fault, so that this one hides no other.

use rowcrew_contract::{Error, Literal};
use rowcrew_nodes::catalogue::{self, Salvaged};
use rowcrew_nodes::node_call::NodeCall;
use rowcrew_nodes::{Knowledge, NodeType, Steering};
use rowcrew_pipeline::Section;
use rowcrew_rows::{Column, Locals, Schema, Type};

use super::{Binder, Given};
use crate::wiring::port_ref;
use crate::{Findings, NodeId, Port, PortRef, ProgramNode};

impl Binder<'_> {
    /// Only its problems are kept: its ports and columns may not be the ones that were meant.
    pub(super) fn bind_salvaged(&mut self, id: NodeId, given: Given) {
        let node = &self.program.nodes[id];
        let Some(salvaged @ Salvaged { node: rest, gaps }) = &node.salvaged else { return };
        let unknown = Schema::pending();
        let input = if node.inputs.is_empty() && rest.takes_input() { &unknown } else { given.input };
        let given = Given { input, side: rest.side_input().map(|_| &unknown), ..given };
        for problem in self.problems_of(id, salvaged, given) {
            self.binding.findings.problem(node, problem);
        }
        if let Some(Steering::Loop(settings)) = rest.steering().filter(|_| !gaps.touch("item_variable")) {
            let input = if gaps.touch("over") { &unknown } else { input };
            self.bind_loop(id, settings, Given { input, ..given }, None);
        }
    }

    /// A fault also cuts a node's ties to its side input and its target, so these are followed once all else is bound.
    pub(super) fn bind_untied(&mut self) {
        for (id, node) in self.program.nodes.iter().enumerate().filter(|(_, node)| node.node.is_none()) {
            let Some((input, locals)) = self.binding.offer(id).filter(|_| !self.binding.standing(id).is_skipped) else {
                continue;
            };
            let input = if node.inputs.is_empty() { &Schema::pending() } else { input };
            let found = match &node.salvaged {
                _ if node.kind == NodeCall::NAME => self.problems_of_target(id, input, locals),
                Some(salvaged) if salvaged.node.side_input().is_some() => {
                    Some((id, self.problems_with_side(id, salvaged, input, locals)))
                }
                _ => None,
            };
            let Some((owner, problems)) = found else { continue };
            problems.into_iter().for_each(|problem| self.binding.findings.problem(&self.program.nodes[owner], problem));
        }
    }

    /// For a target that nothing else binds. What the call's bindings may mend is left out.
    fn problems_of_target(&self, id: NodeId, input: &Schema, locals: &Locals) -> Option<(NodeId, Vec<Error>)> {
        let (nodes, call) = (&self.program.nodes, &self.program.nodes[id]);
        let section = call.section.as_ref().filter(|_| call.within.is_some())?;
        let name = format!("{}{}", call.file.prefix, section.get_text("target").ok()??);
        let target = nodes.iter().position(|node| node.name == name && node.is_idle)?;
        let salvaged = (catalogue::find(&nodes[target].kind).ok()?.salvage)(nodes[target].section.as_ref()?)?;
        let Literal::Map(settings) = section.literal() else { return None };
        let bindings: Vec<(&str, &Literal)> = match settings.get("bindings") {
            Some(Literal::Map(bindings)) => bindings.iter().map(|(name, value)| (name.trim(), value)).collect(),
            None | Some(Literal::Null) => Vec::new(),
            Some(_) => return None,
        };
        let bound = Schema::new(bindings.iter().map(|(name, _)| Column::new(*name, Type::Pending)));
        let own = input.columns.iter().filter(|column| bound.find(&column.name) == Ok(None));
        let mut input = input.with_columns(bound.columns.iter().chain(own).cloned());
        // As `columns.label` does. No part of a request reads a column that another makes.
        let may_add_column = |(name, value): &(&str, &Literal)| name.contains('.') || matches!(value, Literal::Map(_));
        if bindings.iter().any(may_add_column) && !salvaged.node.is_http_request() {
            input.absent = Some(Type::Pending);
        }
        let mut problems = self.problems_with_side(id, &salvaged, &input, locals);
        problems.retain(|problem| !bindings.iter().any(|(name, _)| bears_on(name, &problem.setting)));
        Some((target, problems))
    }

    /// `id` is the node, or the Node Call that runs it.
    fn problems_with_side(&self, id: NodeId, salvaged: &Salvaged, input: &Schema, locals: &Locals) -> Vec<Error> {
        let (mut side, mut problems) = (None, Vec::new());
        if let Some((setting, reference)) = salvaged.node.side_input() {
            let (program, nodes) = (self.program, &self.program.nodes);
            let is_named = |outer: &NodeId| {
                let written = nodes[*outer].section.as_ref().and_then(|it| it.get_text("item_variable").ok().flatten());
                written.as_deref().unwrap_or("item") == reference
            };
            let port = match program.outwards(id).skip(1).find(is_named) {
                _ if salvaged.gaps.touch(setting) => Ok(None),
                Some(node) => Ok(Some(PortRef { node, port: Port::Item })),
                None => port_ref(nodes, &nodes[id].file.prefix, reference),
            };
            let port = port.map_err(|problem| problems.push(problem.under(setting))).ok().flatten();
            let known = port.filter(|port| !nodes[port.node].is_idle);
            side = Some(known.map_or_else(Schema::pending, |port| self.binding.schema(port)));
        }
        let given = Given { input, side: side.as_ref(), locals, knowledge: Knowledge::Nothing };
        problems.extend(self.problems_of(id, salvaged, given));
        problems
    }

    fn problems_of(&self, id: NodeId, Salvaged { node, gaps }: &Salvaged, given: Given) -> Vec<Error> {
        let mut found = Findings::default();
        self.program.bind_node(id, &**node, given, &mut found);
        found.problems.into_iter().filter_map(|problem| gaps.sift(problem)).collect()
    }
}

/// A fault in its body makes a Loop count as miswired, but its item is known all the same.
pub(super) fn is_loop_with_all_inputs(node: &ProgramNode) -> bool {
    let section = node.section.as_ref().filter(|_| node.as_loop().is_some());
    let Some(Literal::Map(settings)) = section.map(Section::literal) else { return false };
    settings.get("from").is_some_and(|from| match from {
        Literal::List(ports) => !ports.is_empty() && ports.len() == node.inputs.len(),
        _ => node.inputs.len() == 1,
    })
}

/// Whether a binding sets all or a part of a setting, or says how it is read, as `body_format` does for `body`.
fn bears_on(binding: &str, setting: &[String]) -> bool {
    binding.trim_end_matches("_format").split('.').zip(setting).all(|(step, key)| step == key)
}
