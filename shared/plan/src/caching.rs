//! What a cache's reader needs of the graph: where it writes back, and which of its own run's writers it sees.

use std::collections::BTreeSet;

use rowcrew_contract::graph::{OnFailure, WRITE_BACK};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Code, Error};
use rowcrew_nodes::cache::{Cache, WriteBack};
use rowcrew_nodes::{NodeType, Work};
use rowcrew_rows::{Schema, Type};

use crate::{Binding, Call, Findings, Learned, NodeId, Port, PortRef, Program, ProgramNode, wiring};

pub(crate) fn arrange(program: &mut Program, findings: &mut Findings) {
    let is_alone = |(id, reader): &(NodeId, &Cache)| {
        let is_its_writer = |other: NodeId| {
            writer(&program.nodes[other]).is_some_and(|writer| writer.namespace() == reader.namespace())
                && upstream(program, other).contains(id)
        };
        !(0..program.nodes.len()).any(is_its_writer)
    };
    let alone: Vec<(NodeId, Cache)> = readers(program).filter(is_alone).map(|(id, it)| (id, it.clone())).collect();
    if !alone.is_empty() {
        add_writers(program, alone, findings);
    }
    let outside_loops = readers(program).filter(|(id, _)| program.nodes[*id].within.is_none());
    for (id, reader) in outside_loops.map(|(id, reader)| (id, reader.clone())).collect::<Vec<_>>() {
        show_writers(program, id, reader);
    }
}

fn readers(program: &Program) -> impl Iterator<Item = (NodeId, &Cache)> {
    let running = program.nodes.iter().enumerate().filter(|(_, node)| !node.is_idle && !node.name.contains(WRITE_BACK));
    running.filter_map(|(id, node)| Some((id, node.worker()?.as_cache().filter(|cache| cache.reads())?)))
}

/// A Node Call has one if that is the port which it returns.
fn miss_port(program: &Program, node: NodeId) -> Option<PortRef> {
    let miss = Port::Data(Cache::MISS);
    match program.nodes[node].target() {
        Some(target) => (target.port == Some(miss)).then_some(PortRef::main(node)),
        None => Some(PortRef { node, port: miss }),
    }
}

/// A hidden writer has none of a call's bindings, and a call's own cache keeps no key with a miss.
fn can_write_back(node: &ProgramNode, reader: &Cache) -> bool {
    node.target().is_none_or(|target| !target.varies() && node.cache().is_none() && !reader.namespace().contains("${"))
}

fn writer(node: &ProgramNode) -> Option<&Cache> {
    node.worker()?.as_cache().filter(|cache| !cache.reads())
}

/// All that it reads or waits for, at any remove, with the bodies of the Loops among those that it is not in.
fn upstream(program: &Program, id: NodeId) -> BTreeSet<NodeId> {
    let (mut found, mut open) = (BTreeSet::new(), vec![id]);
    while let Some(next) = open.pop() {
        let node = &program.nodes[next];
        // A notice also comes from a node that has failed, and cannot be waited for.
        let is_notice = |earlier: &NodeId| node.inputs.contains(&PortRef { node: *earlier, port: Port::Notify });
        let body = node.body.nodes.iter().copied().filter(|_| program.outwards(id).all(|outer| outer != next));
        open.extend(node.earlier().filter(|earlier| !is_notice(earlier)).chain(body).filter(|it| found.insert(*it)));
    }
    found
}

/// It waits for the writers that it sees, or else what it saw would depend on how far they had come.
fn show_writers(program: &mut Program, id: NodeId, mut reader: Cache) {
    let (upstream, mut awaited) = (upstream(program, id), Vec::new());
    for (other, node) in program.nodes.iter().enumerate() {
        let writes_back = node.name.contains(WRITE_BACK);
        let stands_at = if writes_back { node.inputs[0].node } else { other };
        let cache = if writes_back { node.worker().and_then(|node| node.as_cache()) } else { writer(node) };
        if cache.is_some_and(|cache| cache.may_share_namespace(&reader)) && upstream.contains(&stands_at) {
            reader.sees.push(node.name.clone());
            awaited.push(program.outermost(other));
        }
    }
    program.nodes[id].body.awaits.extend(awaited);
    set(&mut program.nodes[id], reader);
}

fn set(node: &mut ProgramNode, reader: Cache) {
    node.settings = Digest::of(format!("{} {:?} {}", node.settings, reader.sees, reader.writes_back));
    match &mut node.call {
        Some(Call { target: Ok(target) }) => target.node = Box::new(reader),
        _ => node.node = Some(Box::new(reader)),
    }
}

/// Puts a hidden writer right behind each node that may be the first to fill a reader's values.
fn add_writers(program: &mut Program, readers: Vec<(NodeId, Cache)>, findings: &mut Findings) {
    // The nodes must be the same before and after the sources' files have been looked at.
    let glances = std::mem::take(&mut program.glances);
    let binding = program.bind(&Learned::default());
    program.glances = glances;
    let mut hidden = Vec::new();
    for (id, reader) in readers {
        let Some(miss) = miss_port(program, id) else { continue };
        if !can_write_back(&program.nodes[id], &reader) {
            let cause = "a call that has a `cache`, or binds its target's namespace or options, writes nothing back";
            let warning = Error::new(Code::NeverCached, cause).mend("store the values with a `mode: write` node");
            findings.warning(&program.nodes[id], warning);
            continue;
        }
        let visited = BTreeSet::new();
        let mut walk = Walk { program, binding: &binding, id, miss, reader: &reader, visited, calls: false };
        let writers = walk.below(miss, &Trail::default());
        if writers.is_empty() && walk.calls {
            findings.warning(&program.nodes[id], reader.never_filled());
        }
        set(&mut program.nodes[id], reader.writing_back(!writers.is_empty()));
        hidden.extend(writers);
    }
    let places: Vec<NodeId> = (0..program.nodes.len()).chain(hidden.iter().map(|it| it.inputs[0].node)).collect();
    let mut order: Vec<NodeId> = (0..places.len()).collect();
    order.sort_by_key(|id| places[*id]);
    program.nodes.extend(hidden);
    program.nodes = wiring::reordered(std::mem::take(&mut program.nodes), &order);
}

/// Down one reader's `miss` branch.
struct Walk<'a> {
    program: &'a Program,
    binding: &'a Binding,
    id: NodeId,
    miss: PortRef,
    reader: &'a Cache,
    visited: BTreeSet<NodeId>,
    /// The branch has a lookup, whose answers were surely meant to be kept.
    calls: bool,
}

/// What has happened on the way to a node.
#[derive(Default)]
struct Trail {
    replaced: Vec<String>,
    may_be_filled: bool,
}

impl Walk<'_> {
    /// The writers for all that follows `from`.
    fn below(&mut self, from: PortRef, trail: &Trail) -> Vec<ProgramNode> {
        let (program, mut writers) = (self.program, Vec::new());
        for (id, node) in program.nodes.iter().enumerate() {
            let is_next = node.inputs.contains(&from) && node.within == program.nodes[self.id].within;
            let Some(bound) = self.binding.node(id).ok().filter(|_| is_next && self.visited.insert(id)) else {
                continue;
            };
            let is_cache = node.worker().is_some_and(|node| node.as_cache().is_some());
            self.calls |= matches!(bound.work, Work::Calling(_)) && !is_cache && !node.ports.is_empty();
            let learns_names = (bound.learns && !is_cache) || node.call.is_some() || node.as_loop().is_some();
            for (index, output) in bound.outputs.iter().enumerate() {
                // A reader's misses leave unchanged.
                let changer = node.worker().filter(|_| !(is_cache && index == Cache::MISS));
                let own = [changer.map(|node| node.replaces()).unwrap_or_default(), program.replaced_in(id)].concat();
                let may_fill = self.may_fill(&bound.input, output, &own) || (learns_names && is_open(output));
                let onward = Trail {
                    replaced: [&trail.replaced[..], &own].concat(),
                    may_be_filled: trail.may_be_filled || may_fill,
                };
                let port = PortRef { node: id, port: Port::Data(index) };
                let is_done = may_fill && self.is_filled(output, &onward.replaced);
                let later = if is_done { Vec::new() } else { self.below(port, &onward) };
                if may_fill {
                    let write_back = WriteBack {
                        reader: program.nodes[self.id].name.clone(),
                        cache: self.reader.clone(),
                        replaced_before: trail.may_be_filled.then(|| trail.replaced.clone()),
                        replaced: onward.replaced,
                        is_last: later.is_empty(),
                    };
                    writers.push(self.writer(write_back, from, port));
                }
                writers.extend(later);
            }
        }
        writers
    }

    /// Whether a node adds or replaces one of the values, and may then have them all.
    fn may_fill(&self, input: &Schema, output: &Schema, replaced: &[String]) -> bool {
        let names = self.reader.value_columns();
        let adds = |name: &String| has(output, name) && (!has(input, name) || WriteBack::lists(replaced, name));
        names.iter().any(adds) && (is_open(output) || names.iter().all(|name| has(output, name)))
    }

    /// Whether it surely has every value, and none of them is the one that came to the reader.
    fn is_filled(&self, output: &Schema, replaced: &[String]) -> bool {
        let missed = self.binding.schema(self.miss);
        let is_fresh = |name: &String| WriteBack::lists(replaced, name) || !(has(&missed, name) || is_open(&missed));
        self.reader.value_columns().iter().all(|name| has(output, name) && is_fresh(name))
    }

    fn writer(&self, write_back: WriteBack, before: PortRef, after: PortRef) -> ProgramNode {
        let (reader, filler) = (&self.program.nodes[self.id], &self.program.nodes[after.node]);
        let name = format!("{}{WRITE_BACK}.{}.{}", reader.name, filler.name, filler.port_name(after.port));
        ProgramNode {
            inputs: vec![after],
            side: Some(before),
            on_failure: if reader.on_failure.fails_the_run() { OnFailure::Stop } else { OnFailure::PassOn },
            within: reader.within,
            file: reader.file.clone(),
            place: reader.place.clone(),
            settings: Digest::of(format!("{} {}", reader.settings, write_back.is_last)),
            ..ProgramNode::new(&name, Cache::NAME, Some(Box::new(write_back)))
        }
    }
}

fn has(schema: &Schema, name: &str) -> bool {
    matches!(schema.find(name), Ok(Some(_)))
}

fn is_open(schema: &Schema) -> bool {
    schema.absent == Some(Type::Pending)
}
