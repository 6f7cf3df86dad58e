//! Binds every node to its input's schema, given what has been learned so far.

use std::collections::BTreeMap;

use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{BindContext, Bound, Effect, Knowledge, Work};
use rowcrew_rows::{Column, Schema, Survey, Type, union};

use crate::{Findings, NodeId, Port, PortRef, Program};

/// The surveys of the nodes that have learned.
#[derive(Debug, Default)]
pub struct Learned {
    pub whole: BTreeMap<NodeId, Survey>,
    pub early: Option<(NodeId, Survey)>,
}

pub struct Binding {
    nodes: Vec<Option<BoundNode>>,
    pub findings: Findings,
}

pub struct BoundNode {
    /// The union of what it reads.
    pub input: Schema,
    pub outputs: Vec<Schema>,
    pub errors: Schema,
    pub learns: bool,
    pub work: Work,
}

impl Program {
    /// What follows a node with a problem is bound to an open schema, so it shows only problems of its own.
    pub fn bind(&self, learned: &Learned) -> Binding {
        let mut binding = Binding { nodes: Vec::new(), findings: Findings::default() };
        for id in 0..self.nodes.len() {
            let bound = self.bind_node(id, learned, &mut binding);
            binding.nodes.push(bound);
        }
        binding
    }

    fn bind_node(&self, id: NodeId, learned: &Learned, binding: &mut Binding) -> Option<BoundNode> {
        let node = &self.nodes[id];
        let input = self.input_schema(id, binding);
        let knowledge = match (learned.whole.get(&id), &learned.early) {
            (Some(survey), _) => Knowledge::Whole(survey),
            (None, Some((early, survey))) if *early == id => Knowledge::Early(survey),
            (None, _) => Knowledge::Nothing,
        };
        let has_side = node.node.as_ref()?.side_input().is_some();
        let side = has_side.then(|| node.side.map_or_else(Schema::pending, |side| binding.schema(side)));
        let mut context = BindContext {
            side: side.as_ref(),
            node: &node.name,
            input: &input,
            parameters: &self.parameters(id),
            connections: &self.connections,
            limits: &self.limits,
            glance: self.glances.get(&node.name),
            knowledge,
            problems: Vec::new(),
            warnings: Vec::new(),
        };
        let bound = node.node.as_ref()?.bind(&mut context);
        let BindContext { mut problems, mut warnings, .. } = context;
        let outputs = bound.iter().flat_map(|bound| &bound.outputs);
        if outputs.map(|schema| schema.columns.len()).max() > Some(self.limits.columns) {
            problems.push(self.limits.too_many_columns("its output"));
        }
        let errors = bound.as_ref().map(|bound| error_schema(&input, bound, node.on_failure.diverts(), &mut warnings));
        let bound = bound.filter(|_| problems.is_empty());
        problems.into_iter().for_each(|problem| binding.findings.problem(&node.name, problem));
        warnings.into_iter().for_each(|warning| binding.findings.warning(&node.name, warning));
        let Bound { outputs, learns, work, .. } = bound?;
        Some(BoundNode { input, outputs, errors: errors?, learns, work })
    }

    fn input_schema(&self, id: NodeId, binding: &mut Binding) -> Schema {
        let node = &self.nodes[id];
        let mut schemas: Vec<Schema> = node.inputs.iter().map(|input| binding.schema(*input)).collect();
        if node.miswired {
            schemas.push(Schema::pending());
        }
        if schemas.len() <= 1 {
            return schemas.pop().unwrap_or_default();
        }
        match union::unite(&schemas) {
            Ok((schema, warnings)) => {
                warnings.into_iter().for_each(|warning| binding.findings.warning(&node.name, warning.under("from")));
                schema
            }
            Err(problem) => {
                binding.findings.problem(&node.name, problem.under("from"));
                Schema::pending()
            }
        }
    }
}

impl Binding {
    /// A node that could not be bound gives the first problem found.
    pub fn node(&self, id: NodeId) -> Result<&BoundNode> {
        let problem =
            || self.findings.problems.first().cloned().unwrap_or_else(|| Error::internal("a node is not bound"));
        self.nodes[id].as_ref().ok_or_else(problem)
    }

    pub fn schema(&self, PortRef { node, port }: PortRef) -> Schema {
        match (port, &self.nodes[node]) {
            (Port::Notify, _) => notify_schema(),
            (Port::Error, Some(bound)) => bound.errors.clone(),
            (Port::Data(index), Some(bound)) => bound.outputs[index].clone(),
            (_, None) => Schema::pending(),
        }
    }
}

impl BoundNode {
    /// What a preview calls the write that it skips here, if there is one.
    pub fn write(&self) -> Option<&str> {
        match &self.work {
            Work::Calling(calling) if calling.profile().effect != Effect::Read => Some(&calling.profile().method),
            Work::Writing(_) => Some("load"),
            _ => None,
        }
    }
}

pub fn notify_schema() -> Schema {
    let columns = [
        ("node", Type::Text),
        ("status", Type::Text),
        ("rows_in", Type::Integer),
        ("rows_out", Type::Integer),
        ("rows_failed", Type::Integer),
        ("message", Type::Text),
    ];
    Schema::new(columns.map(|(name, ty)| Column::new(name, ty)))
}

/// A failed row's own columns, then the error's. Its own are never overwritten.
fn error_schema(input: &Schema, bound: &Bound, is_read: bool, warnings: &mut Vec<Error>) -> Schema {
    const ADDED: [(&str, Type); 4] = [
        ("error_code", Type::Text),
        ("error_message", Type::Text),
        ("error_status", Type::Integer),
        ("error_body", Type::Text),
    ];
    let added = if matches!(bound.work, Work::Calling(_)) { &ADDED[..] } else { &ADDED[..2] };
    let mut columns = bound.failed_columns.clone().unwrap_or_else(|| input.columns.to_vec());
    for &(wanted, ty) in added {
        let candidates = std::iter::once(wanted.to_owned()).chain((2..).map(|number| format!("{wanted}_{number}")));
        let name =
            candidates.into_iter().find(|name| columns.iter().all(|column| column.name != *name)).unwrap_or_default();
        if is_read && name != wanted {
            let cause = format!("its input has a column `{wanted}`, so its own is `{name}` on the `error` port");
            warnings.push(Error::new(Code::ColumnClash, cause).mend("drop or rename the earlier one"));
        }
        columns.push(Column::new(name, ty));
    }
    let absent =
        if bound.failed_columns.is_some() { bound.outputs.first().and_then(|main| main.absent) } else { input.absent };
    Schema { columns: columns.into(), absent }
}
