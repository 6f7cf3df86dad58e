//! Finds the nodes that one node asks for, and refuses those that it cannot read.

use std::collections::{BTreeMap, BTreeSet};

use rowcrew_contract::graph::known_as;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::MAIN_PORT;
use rowcrew_rows::links::{Ask, LinkReader, Pick};

use super::carrying::Carrying;
use super::{OfNode, Read};
use crate::{Findings, NodeId, Port, PortRef, Program};

#[derive(Default)]
struct Wanted {
    picks: BTreeSet<Pick>,
    /// Those that are read by link. `None` is all.
    columns: BTreeSet<Option<String>>,
}

pub(super) fn resolve(carrying: &mut Carrying, id: NodeId, asks: &BTreeSet<Ask>, findings: &mut Findings) -> OfNode {
    let (mut rows, mut variables) = (BTreeMap::<_, Wanted>::new(), BTreeMap::<_, Vec<&str>>::new());
    for ask in asks {
        match ask {
            Ask::Row { node, pick, column } => {
                let wanted = rows.entry(node).or_default();
                wanted.picks.insert(*pick);
                wanted.columns.extend((*pick == Pick::Item).then(|| column.clone()));
            }
            Ask::Variable { node, name } => variables.entry(name).or_default().push(node),
        }
    }
    let mut node = OfNode { reader: (!asks.is_empty()).then(LinkReader::default), ..OfNode::default() };
    for (name, wanted) in rows {
        match read(carrying, id, name, wanted) {
            Ok(read) => node.reads.push(read),
            Err(refusal) => node.refused.push((name.clone(), refusal)),
        }
    }
    for (name, setters) in variables {
        if let Err(problem) = read_variable(carrying, id, name, &setters) {
            findings.problem(&carrying.family.program.nodes[id], problem);
        }
    }
    node
}

fn read(carrying: &mut Carrying, reader: NodeId, name: &str, Wanted { picks, columns }: Wanted) -> Result<Read> {
    let (family, program) = (carrying.family, carrying.family.program);
    let id = named(program, reader, name)?;
    let (node, descent) = (&program.nodes[id], family.descent(id, reader));
    let loops: Vec<NodeId> = program.outwards(reader).skip(1).collect();
    let is_of_iteration = loops.contains(&id) || node.within.is_some_and(|within| loops.contains(&within));
    let refusal = |cause: String, mend: String| Err(Error::new(Code::MisplacedNode, cause).mend(mend));
    let ports = match node.port(MAIN_PORT) {
        _ if loops.contains(&id) => vec![PortRef { node: id, port: Port::Item }],
        _ if !descent.starts.is_empty() => descent.starts.iter().copied().collect(),
        _ if program.nodes[reader].miswired || node.node.is_none() => Vec::new(),
        _ if node.is_idle => {
            let cause = format!("`{name}` has no `from`, so its rows go to the Node Calls that run it");
            return refusal(cause, "name the Node Call instead".into());
        }
        _ if !family.waits_for(reader, id) => {
            let mend = format!("read `{name}` in `from`, directly or through other nodes, or wait for it in `after`");
            return refusal(format!("`{name}` is not upstream of this node"), mend);
        }
        _ if node.ports.is_empty() => {
            return refusal(format!("`{name}` gives no rows"), "name the node that it reads".into());
        }
        Some(port) => vec![PortRef { node: id, port }],
        None => (0..node.ports.len()).map(|index| PortRef { node: id, port: Port::Data(index) }).collect(),
    };
    let only_by_link = picks.iter().all(|pick| *pick == Pick::Item);
    if let Some(within) = node.within.filter(|_| !is_of_iteration) {
        let outer = &program.nodes[within].name;
        // The types of an inner Loop's nodes are known only once the outermost has ended.
        if !only_by_link || loops.contains(&program.outermost(id)) {
            let cause = format!("`{name}` is in the body of `{outer}`, and its rows stay there");
            return refusal(cause, format!("read `$('{outer}')`, whose `output` names the rows that leave it"));
        }
    }
    if picks.contains(&Pick::Item) {
        carrying.carry_row(&node.name, &descent, columns.into_iter().collect())?;
    }
    let waits = node.within.is_none() && !is_of_iteration && !(only_by_link && descent.is_sure);
    Ok(Read { name: name.to_owned(), node: id, ports, picks, is_of_iteration, waits })
}

/// A sub-workflow's own nodes come first, and then those of the pipelines around it.
fn named(program: &Program, reader: NodeId, name: &str) -> Result<NodeId> {
    let own = &program.nodes[reader].name;
    let prefixes: Vec<&str> = own.rmatch_indices('/').map(|(at, _)| &own[..=at]).chain([""]).collect();
    let within = |prefix: &&str| program.nodes.iter().position(|node| node.name.strip_prefix(prefix) == Some(name));
    prefixes.iter().find_map(within).ok_or_else(|| {
        let known = program.nodes.iter().filter(|node| known_as(&node.name) == node.name && node.name != *own);
        Error::unknown(Code::UnknownNode, "node", name, known.filter_map(|node| node.name.strip_prefix(prefixes[0])))
    })
}

fn read_variable(carrying: &mut Carrying, reader: NodeId, name: &str, setters: &[&str]) -> Result<()> {
    let (family, mut is_reached) = (carrying.family, false);
    for setter in setters {
        let descent = family.descent(family.program.id(setter)?, reader);
        is_reached |= !descent.starts.is_empty();
        carrying.carry_variable(setter, name, &descent)?;
    }
    if is_reached || family.program.nodes[reader].miswired {
        return Ok(());
    }
    let cause =
        format!("`{}` sets the variable `{name}` for each of its rows, and none of them comes here", setters[0]);
    Err(Error::new(Code::UnknownVariable, cause).mend("read that node's rows in `from`, or set it with `mode: 1x`"))
}
