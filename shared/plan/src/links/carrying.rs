//! What each port's rows carry.

use std::collections::{BTreeMap, BTreeSet};

use rowcrew_contract::graph::known_as;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::links::{self, Carried, Passage};

use super::family::{Descent, Family};
use crate::{Binding, NodeId, Port, PortRef};

pub(super) struct Carrying<'a> {
    pub family: &'a Family<'a>,
    binding: &'a Binding,
    ports: BTreeMap<PortRef, BTreeMap<u32, Carried>>,
    /// Whose each slot is.
    owners: BTreeMap<u32, String>,
}

impl<'a> Carrying<'a> {
    pub fn new(family: &'a Family<'a>, binding: &'a Binding) -> Self {
        Self { family, binding, ports: BTreeMap::new(), owners: BTreeMap::new() }
    }

    /// With no `columns`, all of them.
    pub fn carry_row(&mut self, node: &str, descent: &Descent, columns: Option<BTreeSet<String>>) -> Result<()> {
        let slot = self.claim(links::slot(node), node)?;
        for port in &descent.starts {
            let own = self.ports.entry(*port).or_default().entry(slot).or_insert(Carried::Own(Some(BTreeSet::new())));
            match (own, &columns) {
                (Carried::Own(Some(known)), Some(more)) => known.extend(more.iter().cloned()),
                (own, _) => *own = Carried::Own(None),
            }
        }
        for port in &descent.between {
            self.ports.entry(*port).or_default().insert(slot, Carried::Earlier);
        }
        Ok(())
    }

    pub fn carry_variable(&mut self, node: &str, name: &str, descent: &Descent) -> Result<()> {
        let slot = self.claim(links::variable_slot(node, name), &format!("{node}.{name}"))?;
        for port in descent.starts.iter().chain(&descent.between) {
            self.ports.entry(*port).or_default().insert(slot, Carried::Variable);
        }
        Ok(())
    }

    fn claim(&mut self, slot: u32, name: &str) -> Result<u32> {
        match self.owners.entry(slot).or_insert_with(|| name.to_owned()) {
            owner if owner == name => Ok(slot),
            owner => Err(Error::new(Code::InvalidSetting, format!("links cannot tell `{name}` from `{owner}`"))
                .mend("rename one of them")),
        }
    }

    pub fn outline(&self, id: NodeId) -> Option<String> {
        let own = self.ports.iter().filter(|(port, _)| port.node == id);
        own.map(|(port, slots)| format!("{:?} {slots:?}", port.port)).reduce(|one, other| one + &other)
    }

    /// For those of a node's ports where links do not just go on.
    pub fn passages(&self, id: NodeId) -> Vec<(Port, Passage)> {
        let (program, node) = (self.family.program, &self.family.program.nodes[id]);
        let item = node.as_loop().map(|_| Port::Item);
        let ports = (0..node.ports.len()).map(Port::Data).chain([Port::Error, Port::Notify]).chain(item);
        let slots = |port: &PortRef| self.ports.get(port).into_iter().flatten();
        let passage = |port: Port| {
            let own = PortRef { node: id, port };
            let is_used = port == Port::Item || program.is_read(own);
            let leaves_trail = program.keeps(own);
            let is_plain = !self.family.may_break_links(id)
                && !self.binding.sets_by_row(id)
                && matches!(&self.family.parents(own)[..], [only] if slots(only).map(|it| it.0).eq(slots(&own).map(|it| it.0)))
                && slots(&own).all(|(_, carried)| !matches!(carried, Carried::Own(_)));
            (leaves_trail || (is_used && !is_plain)).then(|| {
                let slots = slots(&own).map(|(slot, carried)| (*slot, carried.clone())).collect();
                let key = links::port_slot(&node.name, node.port_name(port));
                (port, Passage { node: known_as(&node.name).into(), port: key, slots, leaves_trail })
            })
        };
        ports.filter_map(passage).collect()
    }
}
