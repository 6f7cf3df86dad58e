//! The rows that iterations give to a Load. They wait as they are, as only all of them together have one schema, and
//! one task then publishes those of each target.

use bytes::Bytes;
use indexmap::{IndexMap, IndexSet};
use rowcrew_contract::format::Format;
use rowcrew_contract::task::News;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::{Knowledge, RunContext, Staged, Work, Writing};
use rowcrew_plan::{BoundNode, Given, NodeId, Program};
use rowcrew_rows::{Chunk, Locals, Parameters, Piles, RowFailure, Schema, StoredLocals, Use, position, union};
use serde::{Deserialize, Serialize};

use crate::fragment::Fragment;
use crate::loops::StoredRows;
use crate::staged::{self, StagedParts};
use crate::steps::misplanned;
use crate::task::Running;

/// One task's, by Load and target.
#[derive(Default)]
pub(crate) struct Deliveries {
    piles: IndexMap<(NodeId, String), (Address, Piles)>,
    bytes: usize,
}

/// What binds a Load to one of its targets.
#[derive(Clone, Serialize, Deserialize)]
struct Address {
    /// The Load, or the Node Call that ran it.
    node: String,
    target: String,
    locals: StoredLocals,
    settings: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct StoredDeliveries(Vec<(Address, StoredRows)>);

impl Format for StoredDeliveries {
    const NAME: &'static str = "load deliveries";
    const VERSION: u32 = 1;
}

/// One run of a Load.
pub(crate) struct Delivery<'a> {
    pub node: NodeId,
    pub bound: &'a BoundNode,
    pub parameters: &'a Parameters,
    pub settings: &'a [String],
    /// The iteration's, and empty outside Loops.
    pub path: &'a [u8],
    pub target: String,
}

impl Deliveries {
    /// All of `input` but the failed rows.
    pub fn add(&mut self, program: &Program, delivery: Delivery, input: &Chunk, failures: &[RowFailure]) -> Result<()> {
        let Delivery { node, bound, parameters, settings, path, target } = delivery;
        let (address, piles) = match self.piles.entry((program.worker_id(node), target)) {
            indexmap::map::Entry::Occupied(known) => known.into_mut(),
            indexmap::map::Entry::Vacant(new) => {
                let (locals, target) = (parameters.locals.store(&bound.uses)?, new.key().1.clone());
                let address =
                    Address { node: program.nodes[node].name.clone(), target, locals, settings: settings.into() };
                new.insert((address, Piles::default()))
            }
        };
        address.agree_with(settings)?;
        let is_kept = |row: &u32| failures.binary_search_by_key(&(*row as usize), |failure| failure.row).is_err();
        let rows = match failures {
            [] => input.clone(),
            _ => input.take(&(0..input.len() as u32).filter(is_kept).collect::<Vec<_>>().into())?,
        };
        let before = piles.bytes();
        piles.add(rows, path, |position, row, own| {
            position::push_child(position, node as u64);
            position.extend_from_slice(own.get(row));
        })?;
        self.bytes += piles.bytes() - before;
        Ok(())
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn retain(&mut self, is_kept: impl Fn(NodeId) -> bool) {
        self.piles.retain(|(load, _), _| is_kept(*load));
    }

    /// One part for each Load.
    pub fn finish(self) -> Result<Vec<(NodeId, Bytes)>> {
        let mut by_load: IndexMap<NodeId, Vec<_>> = IndexMap::new();
        for ((load, _), (address, piles)) in self.piles {
            by_load.entry(load).or_default().push((address, StoredRows::new(&piles.finish()?)?));
        }
        Ok(by_load.into_iter().map(|(load, deliveries)| (load, StoredDeliveries(deliveries).encode())).collect())
    }
}

impl Address {
    fn agree_with(&self, settings: &[String]) -> Result<()> {
        let cause = || format!("two calls write to `{}`, and their bindings set it up differently", self.target);
        let differ = || Error::new(Code::InvalidSetting, cause()).mend("give them the same values, or different paths");
        (self.settings == settings).then_some(()).ok_or_else(differ)
    }
}

struct Group {
    address: Address,
    schemas: IndexSet<Schema>,
    /// The pieces that have rows for it, and where in each.
    places: Vec<(usize, usize)>,
}

pub(crate) fn deliver(running: &Running) -> Result<News> {
    let (program, load) = (&running.job.program, *running.nodes.first().ok_or_else(misplanned)?);
    let mut groups: IndexMap<String, Group> = IndexMap::new();
    for (piece, stored) in running.task.pieces.iter().enumerate() {
        for (at, (address, rows)) in StoredDeliveries::decode(&running.fetch(&stored.part)?)?.0.into_iter().enumerate()
        {
            let new = || Group { address: address.clone(), schemas: IndexSet::new(), places: Vec::new() };
            let group = groups.entry(address.target.clone()).or_insert_with(new);
            group.address.agree_with(&address.settings)?;
            group.schemas.extend(rows.schemas().cloned());
            group.places.extend((rows.len() > 0).then_some((piece, at)));
        }
    }
    let mut publisher =
        Publisher { running, load, marks: StagedParts::new(running, &program.nodes[load].name), last: None };
    let mut fragment = Fragment::new(running);
    if let Some((id, bound)) = sure_to_write(running, load).filter(|_| groups.is_empty()) {
        publisher.publish(id, &bound.input.settled(), &bound.parameters.locals, &[], &[])?;
    }
    for Group { address, schemas, places } in groups.into_values() {
        let (schema, warnings) = union::unite(&Vec::from_iter(schemas))?;
        warnings.into_iter().for_each(|warning| fragment.warn(load, warning));
        publisher.publish(program.id(&address.node)?, &schema, &address.locals.load()?, &address.settings, &places)?;
    }
    fragment.finish()
}

/// A Load that any iteration would have run, and always on the same target, writes it empty if there were none.
fn sure_to_write(running: &Running, load: NodeId) -> Option<(NodeId, &BoundNode)> {
    let (nodes, binding) = (&running.job.program.nodes, &running.binding);
    let is_of_iteration = |used: &Use| matches!(used, Use::Local(owner, _) if nodes[*owner].within.is_some() || nodes[*owner].as_loop().is_some());
    (0..nodes.len()).filter(|id| running.job.program.worker_id(*id) == load && !nodes[*id].is_idle).find_map(|id| {
        let (standing, bound) = (binding.standing(id), binding.node(id).ok()?);
        let varies = nodes[id].target().is_some_and(|target| target.varies()) || bound.uses.iter().any(is_of_iteration);
        (!standing.is_skipped && !standing.is_open && !varies).then_some((id, bound))
    })
}

struct Publisher<'a> {
    running: &'a Running,
    load: NodeId,
    marks: StagedParts<'a>,
    /// The piece that was read last.
    last: Option<(usize, StoredDeliveries)>,
}

impl Publisher<'_> {
    fn publish(
        &mut self,
        id: NodeId,
        schema: &Schema,
        locals: &Locals,
        settings: &[String],
        places: &[(usize, usize)],
    ) -> Result<()> {
        let job = &self.running.job;
        let given = Given { input: schema, side: None, locals, knowledge: Knowledge::Nothing };
        let BoundNode { work, parameters, .. } = job.program.bind_in_iteration(id, given, settings)?.0;
        let Work::Writing(writing) = &work else { return Err(misplanned()) };
        let context = &RunContext { parameters, ..job.context(self.load) };
        let staged = &mut Restaged { publisher: self, writing: &**writing, context, schema, places };
        staged::publish(&job.program, id, &**writing, context, staged)
    }
}

/// Stages a target's rows as they are asked for.
struct Restaged<'a, 'b> {
    publisher: &'a mut Publisher<'b>,
    writing: &'a dyn Writing,
    context: &'a RunContext,
    schema: &'a Schema,
    places: &'a [(usize, usize)],
}

impl Staged for Restaged<'_, '_> {
    fn count(&self) -> usize {
        self.places.len()
    }

    fn get(&mut self, index: usize) -> Result<Bytes> {
        let (piece, at) = self.places[index];
        let deliveries = match self.publisher.last.take().filter(|(last, _)| *last == piece) {
            Some((_, deliveries)) => deliveries,
            None => StoredDeliveries::decode(&self.publisher.marks.get(piece)?)?,
        };
        let rows = crate::loops::conformed(deliveries.0[at].1.chunks()?, self.schema)?;
        self.publisher.last = Some((piece, deliveries));
        let (bytes, failures) = self.writing.stage(self.context, &rows)?;
        failures.into_iter().next().map_or(Ok(bytes), |failure| Err(failure.error))
    }

    fn mark(&mut self, targets: &[&str]) -> Result<()> {
        self.publisher.marks.mark(targets)
    }

    fn is_marked(&mut self, target: &str) -> Result<bool> {
        self.publisher.marks.is_marked(target)
    }

    fn marks_after(&mut self, start: &str) -> Result<Vec<String>> {
        self.publisher.marks.marks_after(start)
    }
}
