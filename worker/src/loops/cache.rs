//! A Node Call's cache: one run of the target for each key, among this worker's iterations and then across workers.

use std::cell::RefCell;
use std::time::Duration;

use arrow::array::UInt32Array;
use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::{Asked, Replaces, Shelf, Stock};
use rowcrew_contract::run::Counts;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::Placing;
use rowcrew_plan::{GivenParams, Merge, NodeId};
use rowcrew_rows::cached::Cached;
use rowcrew_rows::{Chunk, Schema, Type, arrow_error, links, position};

use super::flights::{Flight, Joined, Kept};
use super::node_call::{Asking, Way};
use super::runner::{Break, Runner};
use super::work::{Ran, Task};
use crate::calls::{FIRST_WAIT, Keyed, LONGEST_WAIT};
use crate::outcome::Outcome;
use crate::steps::misplanned;

/// About what a kept column takes besides its values.
const COLUMN_BYTES: usize = 400;

/// How one Node Call keeps its results.
pub(super) struct Keeping {
    /// Covers all but the key that decides a result.
    identity: Digest,
    given_params: GivenParams,
    /// The first Node Call that shares its results, under whose name their writes are journalled.
    keeper: NodeId,
    shelf: Option<(Shelf, Duration)>,
    merges: bool,
    learns: bool,
    /// For the own and the added columns that were last merged.
    merge: RefCell<Option<(Schema, Schema, Merge)>>,
}

impl Runner {
    pub async fn cached(&self, asking: Asking<'_>, key: &str, way: &mut Way) -> Result<Ran, Break> {
        let (keeping, input) = (self.keeping(asking)?, asking.task.input);
        let key = &*keeping.given_params.qualify(key, asking.task.locals);
        let claim = Digest(keeping.identity.0 ^ Digest::of(key).0);
        *way = Way::Miss;
        loop {
            match self.running.job.flights.join(claim) {
                Joined::Kept(kept) => {
                    *way = Way::Hit;
                    return Ok(keeping.lay(asking, &kept)?);
                }
                Joined::Leader(flight) => return Box::pin(self.lead(asking, keeping, (key, claim), flight, way)).await,
                Joined::Follower(following) => {
                    let waiting = self.waiting();
                    let failed = self.running.stop.run_until_cancelled(following.end()).await.ok_or(Break::Stopped)?;
                    drop(waiting);
                    if let Some(ends) =
                        failed.filter(|ends| ends.last().is_some_and(|last| last.rows.end == input.len()))
                    {
                        let task = Task { shared_ends: Some(&ends), ..asking.task };
                        let ran = Box::pin(self.run_target(Asking { task, ..asking })).await?;
                        return Ok(keeping.unkept(asking, ran)?);
                    }
                }
            }
        }
    }

    async fn lead(
        &self,
        asking: Asking<'_>,
        keeping: &Keeping,
        (key, claim): (&str, Digest),
        flight: Flight<'_>,
        way: &mut Way,
    ) -> Result<Ran, Break> {
        let (worker, job, attempt) = (&self.running.worker, &self.running.job, &self.running.task.attempt);
        let ports = &worker.ports;
        let mut found = None;
        if let Some((shelf, _)) = &keeping.shelf {
            found = ports.shelves.get(shelf, vec![keeping.shelf_key(key)]).await?.pop().flatten();
        }
        let mut wait = FIRST_WAIT;
        while found.is_none() {
            match ports.state.ask(&job.run, attempt.generation, claim, worker.term).await? {
                Asked::Filled(value) => found = Some(ports.blobs.fetch(&job.run, &value).await?),
                Asked::Yours => break,
                Asked::Busy => {
                    let _waiting = self.waiting();
                    self.running.stop.run_until_cancelled(tokio::time::sleep(wait)).await.ok_or(Break::Stopped)?;
                    wait = (2 * wait).min(LONGEST_WAIT);
                }
            }
        }
        if let Some(value) = found {
            *way = Way::Hit;
            return Ok(keeping.lay(asking, &flight.keep(Kept::decode(&value)?))?);
        }
        match self.fill(asking, keeping, (key, claim)).await {
            Ok((ran, Some(value))) => {
                let laid = keeping.lay(asking, &flight.keep(Kept::decode(&value)?))?;
                Ok(Ran {
                    outcome: Outcome { warnings: ran.outcome.warnings, log: ran.outcome.log, ..laid.outcome },
                    ..laid
                })
            }
            unfilled => {
                ports.state.abandon(&job.run, claim).await?;
                let (ran, _) = unfilled?;
                flight.fail(&ran.ends);
                Ok(keeping.unkept(asking, ran)?)
            }
        }
    }

    /// Runs the target, and stores its result unless a row failed.
    async fn fill(
        &self,
        asking: Asking<'_>,
        keeping: &Keeping,
        (key, claim): (&str, Digest),
    ) -> Result<(Ran, Option<Bytes>), Break> {
        let (ports, job) = (&self.running.worker.ports, &self.running.job);
        let (input, salt) = (&self.renumbered(asking.task.input.clone()), Digest::of(key));
        let keyed = Keyed { node: keeping.keeper, key: salt, claim };
        let mut ran = self
            .run_target(Asking { task: Task { input, salt, keyed: Some(&keyed), ..asking.task }, ..asking })
            .await?;
        let is_unanswered = ran.ends.iter().any(|end| end.error.is_some() || end.reply.is_none());
        if is_unanswered || !ran.outcome.failures.is_empty() {
            restore_positions(&mut ran.outcome, asking)?;
            return Ok((ran, None));
        }
        let Chunk { schema, columns, positions } = keeping.reused(asking, &ran)?;
        let chunk = Chunk { schema: schema.clone(), columns, positions: positions.without_links() }.encode()?;
        let value = Cached::Rows { schema, chunk, input_rows: input.len() as u64 }.encode();
        let name = format!("{}-result-{claim}", self.running.task.attempt.name());
        ports.state.fill(&job.run, claim, ports.blobs.stow(&job.run, name, value.clone()).await?, None).await?;
        if let Some((shelf, lifetime)) = keeping.shelf.as_ref().filter(|_| job.program.preview.is_none()) {
            let stock = Stock { key: keeping.shelf_key(key), value: value.clone(), replaces: Replaces::Anything };
            // The answer has been paid for, and its row can use it.
            ran.outcome.warnings.extend(ports.shelves.put(shelf, vec![stock], Some(*lifetime)).await.err());
        }
        Ok((ran, Some(value)))
    }

    fn keeping(&self, Asking { target, task, .. }: Asking) -> Result<&Keeping> {
        if let Some(keeping) = self.keepings[task.id].get() {
            return Ok(keeping);
        }
        let (program, binding) = (self.program(), &self.running.binding);
        let cache = program.nodes[task.id].cache().ok_or_else(misplanned)?;
        let namespace = format!("call:{}/{}", program.name, program.nodes[target.id].name);
        let shelf = Shelf { project: self.running.job.run.project.clone(), namespace };
        let keeping = Keeping {
            identity: program.cache_identity(task.id, binding)?,
            given_params: program.given_params(binding.node(task.id)?),
            keeper: program.cache_keeper(task.id, binding)?,
            shelf: cache.lifetime().map(|lifetime| (shelf, lifetime)),
            merges: cache.merge,
            learns: binding.node(task.id)?.learns || target.varies(),
            merge: RefCell::default(),
        };
        Ok(self.keepings[task.id].get_or_init(|| keeping))
    }
}

impl Keeping {
    fn shelf_key(&self, key: &str) -> String {
        format!("{key}@{:016x}", self.identity.0 as u64)
    }

    /// What is reused of a result. Its schema is closed if there were records to learn it from.
    fn reused(&self, Asking { target, task, .. }: Asking, ran: &Ran) -> Result<Chunk> {
        let mut rows = ran.outcome.ports.first().cloned().ok_or_else(misplanned)?;
        if self.merges {
            let added = Merge::added(&task.input.schema, &rows.schema, &target.node.replaces());
            rows.columns = added.iter().map(|at| rows.columns[*at].clone()).collect();
            rows.schema = rows.schema.with_columns(added.iter().map(|at| rows.schema.columns[*at].clone()));
        }
        if let Some(has_records) = ran.has_records {
            rows.schema.absent = (!has_records).then_some(Type::Null);
        }
        Ok(rows)
    }

    /// A result with failed rows has the same columns as a kept one.
    fn unkept(&self, asking: Asking, mut ran: Ran) -> Result<Ran> {
        if self.merges && !ran.outcome.failures.is_empty() && !ran.outcome.ports[0].is_empty() {
            let (added, own) = (self.reused(asking, &ran)?, asking.task.input);
            let parent = |row| {
                (0..own.len()).rfind(|parent| own.positions.get(*parent) <= added.positions.get(row)).unwrap_or(0)
                    as u32
            };
            let parents = UInt32Array::from_iter_values((0..added.len()).map(parent));
            let merge = Merge::new(&own.schema, &added.schema, &asking.target.node.replaces());
            let columns = merge.lay(own.take_columns(&parents)?, added.columns);
            ran.outcome.ports[0] = Chunk { schema: merge.schema, columns, positions: added.positions };
        }
        Ok(ran)
    }

    /// A miss goes this way too, so that rows get the same positions whichever iteration fills a key.
    fn lay(&self, Asking { target, task, .. }: Asking, kept: &Kept) -> Result<Ran> {
        let (own, mut rows) = (task.input, kept.rows.clone());
        let mut own_columns = None;
        if (own.len(), rows.len()) == (1, 1) {
            rows.positions = own.positions.clone();
        } else {
            let parents = self.parents(own.len(), kept, target.node.placing(), &mut rows)?;
            own_columns = self.merges.then(|| own.take_columns(&parents)).transpose()?;
            rows.positions = own.positions.expanded(&parents);
            // A kept row tells only of one row that it came from, and after a sort of none.
            let is_traced = own.len() == kept.input_rows && target.node.placing() != Placing::Renumbered;
            let is_laid_on_each = self.merges && kept.input_rows == 1;
            if own.positions.has_links() && !is_laid_on_each && (!is_traced || target.node.may_break_links()) {
                let (link, count) = (links::of_all(&own.positions, 0..own.len()), rows.len());
                rows.positions = rows.positions.with_links(std::iter::repeat_n(&link[..], count));
            }
        }
        let has_records = self.learns.then_some(rows.schema.absent.is_none());
        if self.merges {
            let mut last = self.merge.borrow_mut();
            let known = last.take().filter(|(last_own, added, _)| (last_own, added) == (&own.schema, &rows.schema));
            let merge = || Merge::new(&own.schema, &rows.schema, &target.node.replaces());
            let new = || (own.schema.clone(), rows.schema.clone(), merge());
            let (.., merge) = last.insert(known.unwrap_or_else(new));
            rows.columns = merge.lay(own_columns.unwrap_or_else(|| own.columns.clone()), rows.columns);
            rows.schema = merge.schema.clone();
        }
        let counts = Counts { rows_in: own.len() as u64, rows_out: rows.len() as u64, ..Counts::default() };
        Ok(Ran { has_records, ..Outcome { ports: vec![rows], counts, ..Outcome::default() }.into() })
    }

    /// Which of the asker's rows each kept row belongs to. The result for one row is repeated for each of several.
    fn parents(&self, own: usize, kept: &Kept, placing: Placing, rows: &mut Chunk) -> Result<UInt32Array> {
        let count = rows.len() as u32;
        if own == kept.input_rows && own > 1 && placing != Placing::Renumbered {
            return Ok((0..rows.len()).map(|row| position::origin(rows.positions.get(row)).1 as u32).collect());
        }
        if !self.merges || (own == 1 && kept.input_rows == 1) {
            return Ok(UInt32Array::from_value(0, rows.len()));
        }
        if kept.input_rows > 1 {
            let cause =
                format!("the key's result was made from {} rows, and cannot be laid on these {own}", kept.input_rows);
            return Err(
                Error::new(Code::InvalidValue, cause).mend("remove `merge`, or give the call one row an iteration")
            );
        }
        let repeated: UInt32Array = (0..own).flat_map(|_| 0..count).collect();
        rows.columns = arrow::compute::take_arrays(&rows.columns, &repeated, None).map_err(arrow_error)?;
        Ok((0..own as u32).flat_map(|parent| std::iter::repeat_n(parent, count as usize)).collect())
    }
}

/// The target ran on renumbered rows. Its rows continue the asker's own positions again.
fn restore_positions(outcome: &mut Outcome, Asking { task, .. }: Asking) -> Result<()> {
    let own = &task.input.positions;
    for rows in outcome.ports.iter_mut().chain(&mut outcome.errors) {
        let origin = |row| position::origin(rows.positions.get(row)).1.min(own.len() as u64 - 1) as u32;
        let parents: UInt32Array = (0..rows.len()).map(origin).collect();
        let is_one_each = parents.values().is_sorted_by(|one, next| one < next);
        let restored = if is_one_each { own.take(&parents)? } else { own.expanded(&parents) };
        rows.positions = restored.with_links_of(&rows.positions);
    }
    Ok(())
}

impl Kept {
    fn decode(value: &[u8]) -> Result<Self> {
        let Cached::Rows { schema, chunk, input_rows } = Cached::decode(value)? else {
            return Err(Error::new(Code::CorruptState, "a Node Call's cache holds something that is not rows"));
        };
        let bytes = value.len() + (schema.columns.len() + 1) * COLUMN_BYTES;
        Ok(Self { rows: Chunk::decode(chunk, &schema)?, input_rows: input_rows as usize, bytes })
    }
}
