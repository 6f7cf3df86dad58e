//! Reads each node's settings, resolves what it reads and waits for, and puts the nodes in order.

use std::collections::{BTreeSet, HashSet};

use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Preview;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::common::{Common, OnError};
use rowcrew_nodes::{ERROR_PORT, MAIN_PORT, NOTIFY_PORT, catalogue};
use rowcrew_pipeline::{OneOrMany, Pipeline, Section};

use crate::{Findings, NodeId, Port, PortRef, ProgramNode};

pub(crate) fn wire(pipeline: &Pipeline, preview: Option<&Preview>, findings: &mut Findings) -> Vec<ProgramNode> {
    let sampled = preview.filter(|preview| preview.sample.is_some()).and_then(|preview| preview.node.as_ref());
    let read = pipeline.nodes.iter().map(|(name, section)| match sampled == Some(name) {
        true => read_node(pipeline, name, &section.without("columns"), findings),
        false => read_node(pipeline, name, section, findings),
    });
    let (mut nodes, commons): (Vec<_>, Vec<_>) = read.unzip();
    for (id, common) in commons.iter().enumerate() {
        if let Some(common) = common {
            connect(&mut nodes, id, common, findings);
        }
    }
    let read: HashSet<PortRef> = nodes.iter().flat_map(ProgramNode::reads).collect();
    for (id, (node, common)) in nodes.iter_mut().zip(&commons).enumerate() {
        let on_error = common.as_ref().and_then(|common| common.on_error);
        decide_failures(node, on_error, read.contains(&PortRef { node: id, port: Port::Error }), findings);
    }
    let order = in_order(&mut nodes, findings);
    reordered(nodes, &order)
}

fn read_node(
    pipeline: &Pipeline,
    name: &str,
    section: &Section,
    findings: &mut Findings,
) -> (ProgramNode, Option<Common>) {
    let (common, mut problems) = section.read_part::<(Common,)>();
    let common = common.map(|(common,)| common);
    let entry = section.get_text("type").and_then(|kind| {
        let missing =
            || Error::new(Code::MissingSetting, "the node has no `type`").mend("add one, such as `type: source`");
        catalogue::find(&kind.ok_or_else(missing)?).map_err(|problem| problem.under("type"))
    });
    let (kind, node) = match entry {
        Ok(entry) => {
            let (node, own) = (entry.read)(section);
            problems.extend(own);
            (entry.name, node)
        }
        Err(problem) => {
            problems.push(problem);
            ("", None)
        }
    };
    problems.dedup();
    for problem in problems {
        findings.problem(name, problem);
    }

    let connection = section.get_text("connection").ok().flatten().and_then(|name| pipeline.connections.get(&name));
    let settings =
        [Some(section.digest(&["description", "max_failed"])), connection.map(|section| section.digest(&[]))];
    let keys: Vec<String> = section.keys().map(String::from).collect();
    let all_but_rows: Vec<&str> = keys.iter().map(String::as_str).filter(|key| *key != "rows").collect();
    let node = ProgramNode {
        name: name.to_owned(),
        kind: kind.to_owned(),
        ports: node.as_ref().map(|node| node.ports()).unwrap_or_default(),
        node,
        inputs: Vec::new(),
        side: None,
        after: Vec::new(),
        on_failure: OnFailure::Stop,
        max_failed: common.as_ref().and_then(|common| common.max_failed).map(|setting| setting.0),
        notify_on: common.as_ref().and_then(|common| common.notify_on).unwrap_or_default(),
        miswired: common.is_none(),
        settings: Digest::of_all(settings.into_iter().flatten().map(Digest::bytes)),
        inline_rows: section.has("rows").then(|| section.digest(&all_but_rows)),
    };
    (node, common)
}

fn connect(nodes: &mut [ProgramNode], id: NodeId, common: &Common, findings: &mut Findings) {
    let listed = |names: &Option<OneOrMany<String>>| names.clone().map(|names| names.0).unwrap_or_default();
    let (from, after) = (listed(&common.from), listed(&common.after));
    let name = nodes[id].name.clone();
    let mut report = |key: &str, index: usize, of: usize, problem: Error| {
        findings.problem(&name, if of > 1 { problem.under(index) } else { problem }.under(key));
    };
    for (index, reference) in from.iter().enumerate() {
        match port_ref(nodes, reference) {
            Ok(Some(port)) => nodes[id].inputs.push(port),
            Ok(None) => nodes[id].miswired = true,
            Err(problem) => {
                nodes[id].miswired = true;
                report("from", index, from.len(), problem);
            }
        }
    }
    for (index, earlier) in after.iter().enumerate() {
        match node_named(nodes, earlier) {
            Ok(earlier) => nodes[id].after.push(earlier),
            Err(problem) => report("after", index, after.len(), problem),
        }
    }
    if let Some((setting, reference)) = nodes[id].node.as_ref().and_then(|node| node.side_input()) {
        nodes[id].side = port_ref(nodes, reference).map_err(|problem| report(setting, 0, 1, problem)).ok().flatten();
    }
    let node = &mut nodes[id];
    match (node.node.as_ref().map(|node| node.takes_input()), from.is_empty()) {
        (Some(true), true) => {
            node.miswired = true;
            let problem =
                Error::new(Code::MisplacedNode, format!("a node of type `{}` needs rows to work on", node.kind));
            findings.problem(&name, problem.mend("add `from:` with the node that it reads"));
        }
        (Some(false), false) => {
            node.inputs.clear();
            let problem =
                Error::new(Code::MisplacedNode, format!("a node of type `{}` reads no other node", node.kind));
            findings.problem(&name, problem.mend("remove `from`, or use `after` to wait for a node").under("from"));
        }
        _ => {}
    }
}

fn node_named(nodes: &[ProgramNode], name: &str) -> Result<NodeId> {
    let unknown = || Error::unknown(Code::UnknownNode, "node", name, nodes.iter().map(|node| node.name.as_str()));
    nodes.iter().position(|node| node.name == name).ok_or_else(unknown)
}

/// `None` for a data port of a node whose ports cannot be known.
pub(crate) fn port_ref(nodes: &[ProgramNode], reference: &str) -> Result<Option<PortRef>> {
    let (name, port) = reference.split_once('.').unwrap_or((reference, MAIN_PORT));
    let id = node_named(nodes, name)?;
    let node = &nodes[id];
    match node.port(port) {
        Some(port) => Ok(Some(PortRef { node: id, port })),
        None if node.node.is_none() => Ok(None),
        None => {
            let known = node.ports.iter().map(String::as_str).chain([ERROR_PORT, NOTIFY_PORT]);
            let known: Vec<String> = known.map(|port| format!("{name}.{port}")).collect();
            let wanted = format!("{name}.{port}");
            let mut problem = Error::unknown(Code::UnknownPort, "port", &wanted, known.iter().map(String::as_str));
            problem.cause = format!("the node `{name}` has no port `{port}`");
            Err(problem)
        }
    }
}

fn decide_failures(node: &mut ProgramNode, on_error: Option<OnError>, error_is_read: bool, findings: &mut Findings) {
    let continues_by_default = error_is_read || node.node.as_ref().is_some_and(|node| node.continues_by_default());
    let continues = on_error.map_or(continues_by_default, |on_error| on_error == OnError::Continue);
    node.on_failure = match (continues, error_is_read) {
        (false, false) => OnFailure::Stop,
        (true, false) => OnFailure::PassOn,
        (true, true) => OnFailure::Divert,
        (false, true) => OnFailure::DivertThenFail,
    };
    if !continues && node.max_failed.take().is_some() {
        let warning = Error::new(Code::InvalidSetting, "`max_failed` has no effect, as one failed row fails the run");
        findings.warning(&node.name, warning.mend("add `on_error: continue`").under("max_failed"));
    }
}

/// The file's order, as far as dependencies allow. A cycle is reported, and cut so that checking can go on.
fn in_order(nodes: &mut [ProgramNode], findings: &mut Findings) -> Vec<NodeId> {
    let mut waits_for: Vec<BTreeSet<NodeId>> = nodes.iter().map(|node| earlier_nodes(node).collect()).collect();
    let mut followers = vec![Vec::new(); nodes.len()];
    for (id, earlier) in waits_for.iter().enumerate() {
        earlier.iter().for_each(|earlier| followers[*earlier].push(id));
    }
    let mut ready: BTreeSet<NodeId> = (0..nodes.len()).filter(|id| waits_for[*id].is_empty()).collect();
    let mut order = Vec::new();
    while order.len() < nodes.len() {
        let id = ready.pop_first().unwrap_or_else(|| cut_cycle(nodes, &mut waits_for, findings));
        order.push(id);
        for &follower in &followers[id] {
            if waits_for[follower].remove(&id) && waits_for[follower].is_empty() {
                ready.insert(follower);
            }
        }
    }
    order
}

/// Every node that is left waits for another, so a walk from any of them comes round.
fn cut_cycle(nodes: &mut [ProgramNode], waits_for: &mut [BTreeSet<NodeId>], findings: &mut Findings) -> NodeId {
    let mut walk = indexmap::IndexSet::new();
    let mut id = waits_for.iter().position(|earlier| !earlier.is_empty()).unwrap_or_default();
    while walk.insert(id) {
        id = waits_for[id].first().copied().unwrap_or(id);
    }
    let circle = walk.iter().skip_while(|step| **step != id).chain([&id]);
    let names: Vec<String> = circle.map(|step| format!("`{}`", nodes[*step].name)).collect();
    let node = &mut nodes[id];
    let key = if node.inputs.iter().any(|input| waits_for[id].first() == Some(&input.node)) { "from" } else { "after" };
    let problem = Error::new(Code::Cycle, format!("the nodes form a cycle: {}", names.join(" needs ")));
    findings.problem(&node.name, problem.mend("remove one of these links").under(key));
    (node.inputs, node.side, node.after, node.miswired) = (Vec::new(), None, Vec::new(), true);
    waits_for[id].clear();
    id
}

pub(crate) fn earlier_nodes(node: &ProgramNode) -> impl Iterator<Item = NodeId> {
    node.reads().map(|input| input.node).chain(node.after.iter().copied())
}

/// The nodes of `order`, which holds all that they depend on, with their references renumbered.
pub(crate) fn reordered(nodes: Vec<ProgramNode>, order: &[NodeId]) -> Vec<ProgramNode> {
    let mut place = vec![0; nodes.len()];
    for (new, old) in order.iter().enumerate() {
        place[*old] = new;
    }
    let mut nodes: Vec<Option<ProgramNode>> = nodes.into_iter().map(Some).collect();
    let mut nodes: Vec<ProgramNode> = order.iter().filter_map(|old| nodes[*old].take()).collect();
    for node in &mut nodes {
        node.inputs.iter_mut().chain(&mut node.side).for_each(|input| input.node = place[input.node]);
        node.after.iter_mut().for_each(|earlier| *earlier = place[*earlier]);
    }
    nodes
}
