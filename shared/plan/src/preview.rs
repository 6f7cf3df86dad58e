//! Narrows a program to what a preview shows.

use std::sync::Arc;

use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Preview;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::{BindContext, Bound, Emitted, MAIN_PORT, Node, Output, Parents, RowWise, RunContext, Work};
use rowcrew_rows::Chunk;

use crate::{NodeId, Port, PortRef, ProgramNode, wiring};

/// The node that a preview adds to hold the rows that it shows. No user's node has a dot in its name.
pub const SHOWN: &str = ".shown";

pub(crate) fn narrow(mut nodes: Vec<ProgramNode>, preview: &Preview) -> Result<Vec<ProgramNode>> {
    let (target, inputs) = shown_ports(&nodes, preview.node.as_deref())?;
    let mut needed = vec![preview.node.is_none(); nodes.len()];
    needed[target] = true;
    for id in (0..nodes.len()).rev() {
        if needed[id] {
            wiring::earlier_nodes(&nodes[id]).for_each(|earlier| needed[earlier] = true);
        }
    }
    if inputs.iter().any(|input| input.port == Port::Error) {
        nodes[target].on_failure = OnFailure::Divert;
    }
    nodes.push(ProgramNode {
        name: SHOWN.into(),
        kind: "preview".into(),
        node: Some(Box::new(Shown)),
        ports: vec![MAIN_PORT.into()],
        inputs,
        side: None,
        after: Vec::new(),
        on_failure: OnFailure::Stop,
        max_failed: None,
        notify_on: Default::default(),
        miswired: false,
        settings: Digest::default(),
        inline_rows: None,
    });
    needed.push(true);
    let order: Vec<NodeId> = (0..nodes.len()).filter(|id| needed[*id]).collect();
    Ok(wiring::reordered(nodes, &order))
}

/// A node is shown by its main port, else by all of its ports, else by the rows that it would send.
fn shown_ports(nodes: &[ProgramNode], named: Option<&str>) -> Result<(NodeId, Vec<PortRef>)> {
    let whole = match named {
        Some(named) => nodes.iter().position(|node| node.name == named),
        None => last_main_node(nodes),
    };
    let Some(id) = whole else {
        let port = wiring::port_ref(nodes, named.unwrap_or_default())?;
        return port.map(|port| (port.node, vec![port])).ok_or_else(|| Error::internal("a checked node has no ports"));
    };
    let node = &nodes[id];
    let ports = match node.port(MAIN_PORT) {
        Some(port) => vec![PortRef { node: id, port }],
        None if node.ports.is_empty() => node.inputs.clone(),
        None => (0..node.ports.len()).map(|index| PortRef { node: id, port: Port::Data(index) }).collect(),
    };
    Ok((id, ports))
}

/// The last node that is not just on a branch for errors or notices.
fn last_main_node(nodes: &[ProgramNode]) -> Option<NodeId> {
    let mut is_main: Vec<bool> = Vec::new();
    for node in nodes {
        let from_main = |input: &PortRef| matches!(input.port, Port::Data(_)) && is_main[input.node];
        is_main.push(node.inputs.is_empty() || node.inputs.iter().any(from_main));
    }
    is_main.iter().rposition(|is_main| *is_main)
}

struct Shown;

impl Node for Shown {
    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        Some(Bound::new(vec![context.input.clone()], Work::RowWise(Arc::new(Self))))
    }
}

impl RowWise for Shown {
    fn apply(&self, _: &RunContext, input: &Chunk) -> Result<Output> {
        let same = Emitted { columns: input.columns.clone(), parents: Parents::Same };
        Ok(Output { ports: vec![same], ..Output::default() })
    }
}
