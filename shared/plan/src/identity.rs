//! Digests by which a resume tells what has changed at and above each node.

use rowcrew_contract::Result;
use rowcrew_contract::graph::WritePlan;
use rowcrew_contract::ids::Digest;
use rowcrew_nodes::{Effect, Placing, Steering};

use crate::routing::Routing;
use crate::{Binding, NodeId, Port, PortRef, Program, ProgramNode, definitions};

#[derive(Debug, Clone, Copy)]
pub(crate) struct Identity {
    /// For a source: its inline rows or the bytes of its files.
    pub content: Option<Digest>,
    pub writes: Option<WritePlan>,
    /// Covers how its input rows get their positions, which the journal knows them by.
    lineage: Digest,
    /// Covers how its own rows get theirs from those.
    placing: Option<Digest>,
    /// Covers its settings and those of all that it reads.
    values: Digest,
    /// For a Loop: covers how its iterations get their positions.
    items: Digest,
}

pub(crate) fn identities(program: &Program, binding: &Binding) -> Result<Vec<Identity>> {
    let (mut known, routing) = (Vec::<Identity>::new(), Routing::of(program, binding)?);
    for (id, node) in program.nodes.iter().enumerate() {
        let content = node.inline_rows.or_else(|| program.glances.get(&node.name)?.content);
        let lineage = match node.inputs[..] {
            [] => content.unwrap_or_default(),
            [only] => lineage_of(&known, only),
            _ => Digest::of_all(node.inputs.iter().map(|input| lineage_of(&known, *input).bytes())),
        };
        let lineage = routing.among_arms(node).map_or(lineage, |ways| Digest::of_all([lineage.bytes(), ways.bytes()]));
        let lineage = match node.within {
            Some(within) => Digest::of_all([lineage, known[within].items].map(Digest::bytes)),
            None => lineage,
        };
        let items = node.as_loop().map(|settings| {
            // A batch is known by its first item, so the others must not slip into another.
            let ways = routing.before(node).filter(|_| settings.batch_size() > 1).map(|ways| format!(" {ways}"));
            format!("{lineage} {:?} {}{}", settings.over, settings.batch_size(), ways.unwrap_or_default())
        });
        let read =
            node.reads().map(|input| input.node).chain(node.within).chain(binding.standing(id).rulers.iter().copied());
        let linked = program.links.reads(id).iter().map(|read| read.node).filter(|earlier| *earlier < id);
        let read = read.chain(linked).map(|earlier| known[earlier].values.bytes());
        let upstream = Digest::of_all(
            read.chain([program.ambient.bytes(), Digest::of(format!("{:?}", ports(program, &node.inputs))).bytes()]),
        );
        let profile = binding.node(id)?.work.profile().filter(|_| !node.is_idle);
        let writing = profile.filter(|profile| profile.effect != Effect::Read);
        let call = if writing.is_some() { calls_of(program, binding, id)? } else { String::new() };
        let writes = writing.map(|profile| {
            let batch = profile.batch.to_be_bytes();
            let request = Digest::of_all([&profile.request.bytes()[..], &lineage.bytes(), &batch, call.as_bytes()]);
            WritePlan { request, upstream }
        });
        let values = Digest::of_all([node.settings.bytes(), upstream.bytes()]);
        let placing = match node.placing() {
            Placing::Kept => profile.filter(|profile| profile.expands).map(|_| Digest::of("expanded")),
            Placing::Derived | Placing::Renumbered => Some(Digest::of(format!("{} {:?}", node.kind, node.placing()))),
        };
        known.push(Identity {
            content,
            writes,
            lineage,
            placing,
            values,
            items: items.map(Digest::of).unwrap_or_default(),
        });
    }
    Ok(known)
}

/// Calls that share a cache have their writes in the first one's journal, so a change to any is a change to all.
fn calls_of(program: &Program, binding: &Binding, id: NodeId) -> Result<String> {
    let mut calls = call_of(&program.nodes[id]);
    for sharer in program.cache_sharers(id, binding)? {
        let node = &program.nodes[sharer];
        if sharer != id {
            calls += &format!(" {:?} {}", node.name, call_of(node));
        }
        calls += &definitions::behind(program, binding, sharer, node.cache().map_or("", |cache| &cache.key))?;
    }
    Ok(calls)
}

/// A Node Call's bindings shape its requests, and with a cache its writes are known by their keys.
fn call_of(node: &ProgramNode) -> String {
    match node.node.as_ref().and_then(|node| node.steering()) {
        Some(Steering::Call(call)) => format!("{:?} {:?}", call.bindings, call.cache.as_ref().map(|cache| &cache.key)),
        _ => String::new(),
    }
}

fn lineage_of(known: &[Identity], PortRef { node, port }: PortRef) -> Digest {
    match (port, known[node].placing) {
        (Port::Notify, _) => Digest::of("notify"),
        (Port::Item, _) => known[node].items,
        (Port::Data(_), Some(placing)) => Digest::of_all([known[node].lineage.bytes(), placing.bytes()]),
        (Port::Data(_) | Port::Error, _) => known[node].lineage,
    }
}

fn ports<'a>(program: &'a Program, inputs: &[PortRef]) -> Vec<&'a str> {
    inputs.iter().map(|input| program.nodes[input.node].port_name(input.port)).collect()
}
