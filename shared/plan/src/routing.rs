//! The conditions that decide which way a row takes. Where that way is part of its position, a changed condition would
//! show a row to the journal as a new one, and its write would be sent again.

use std::collections::BTreeSet;

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Literal, Result};
use rowcrew_nodes::Effect;

use crate::call::LIMITS;
use crate::{Binding, NodeId, Port, PortRef, Program, ProgramNode, definitions};

/// For each node, what its rows have come by.
pub(crate) struct Routing(Vec<Way>);

#[derive(Clone, Default)]
struct Way {
    /// The nodes, and the Loops' items, where they began.
    origins: BTreeSet<NodeId>,
    conditions: BTreeSet<Digest>,
}

impl Routing {
    pub fn of(program: &Program, binding: &Binding) -> Result<Self> {
        let mut profiles = (0..program.nodes.len()).filter_map(|id| binding.node(id).ok()?.work.profile());
        let (mut routing, has_writes) = (Self(Vec::new()), profiles.any(|profile| profile.effect != Effect::Read));
        for (id, node) in program.nodes.iter().enumerate() {
            let mut way = routing.way_to(node);
            way.origins.extend(node.inputs.is_empty().then_some(id));
            if has_writes && node.worker().is_some_and(|worker| worker.ports().len() > 1) {
                way.conditions.insert(condition(program, binding, id)?);
            }
            routing.0.push(way);
        }
        Ok(routing)
    }

    /// Covers the conditions that the node's input has passed, if there are any.
    pub fn before(&self, node: &ProgramNode) -> Option<Digest> {
        let conditions = self.way_to(node).conditions;
        (!conditions.is_empty()).then(|| Digest::of_all(conditions.into_iter().map(Digest::bytes)))
    }

    /// The same, but only for a union that one row could reach by several arms.
    pub fn among_arms(&self, node: &ProgramNode) -> Option<Digest> {
        let apart: usize = node.inputs.iter().map(|input| self.way_from(*input).origins.len()).sum();
        self.before(node).filter(|_| self.way_to(node).origins.len() < apart)
    }

    fn way_to(&self, node: &ProgramNode) -> Way {
        node.inputs.iter().map(|input| self.way_from(*input)).fold(Way::default(), |mut all, way| {
            all.origins.extend(way.origins);
            all.conditions.extend(way.conditions);
            all
        })
    }

    fn way_from(&self, PortRef { node, port }: PortRef) -> Way {
        match port {
            Port::Data(_) | Port::Error => self.0[node].clone(),
            Port::Item => Way { origins: [node].into(), ..Way::default() },
            Port::Notify => Way::default(),
        }
    }
}

/// For a node that chooses among its ports: covers its settings, and all that they read.
fn condition(program: &Program, binding: &Binding, id: NodeId) -> Result<Digest> {
    let sections = [program.worker_id(id), id].into_iter().filter_map(|id| program.nodes[id].section.as_ref());
    // The journal keeps a cache's hits and misses for as long as it is asked the same.
    let is_cache = program.nodes[id].worker().is_some_and(|worker| worker.as_cache().is_some());
    let decides =
        |key: &str| if is_cache { ["key", "namespace", "bindings"].contains(&key) } else { !LIMITS.contains(&key) };
    let mut settings = Vec::new();
    for section in sections {
        let Literal::Map(own) = section.literal() else { continue };
        settings.extend(own.into_iter().filter(|(key, _)| decides(key)));
    }
    settings.sort_by(|(one, _), (other, _)| one.cmp(other));
    let text: String = settings.iter().map(|(_, value)| value.to_json() + " ").collect();
    Ok(Digest::of_all([&text, &definitions::behind(program, binding, id, &text)?]))
}
