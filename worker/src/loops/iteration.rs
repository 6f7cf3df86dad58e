//! One iteration: the body's nodes, one after another, each on all of its input.

use rowcrew_contract::graph::OnFailure;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::{Counts, NodeEnd};
use rowcrew_contract::{Error, Result};
use rowcrew_plan::{Flows, NodeId, Port, PortRef, Variables, sub_workflow_counts};
use rowcrew_rows::{Chunk, Frame, FrameKind, Locals, Positions, position, union};

use super::drive::Round;
use super::runner::{Break, Runner};
use super::work::{Ran, Task};
use crate::rule::first_row;
use crate::steps::notice;

pub(super) struct Iteration<'a> {
    owner: NodeId,
    outer: Option<&'a Iteration<'a>>,
    item: Chunk,
    /// What the positions of its calls continue in the journal.
    path: Vec<u8>,
    salt: Digest,
    locals: Locals,
    ends: Vec<Ended>,
    failure: Option<Error>,
    /// After a failure that stops it, only what follows from `notify` ports runs.
    is_stopped: bool,
}

struct Ended {
    id: NodeId,
    end: End,
    follows_notices: bool,
}

enum End {
    Ran(Box<Ran>),
    /// Its failed rows have left by `error`, and its other ports give nothing.
    Diverted(Box<Ran>),
    Skipped,
    Halted(Counts),
}

enum Flow {
    Rows(Chunk),
    Skipped,
    Halted,
}

impl End {
    fn counts(&self) -> Counts {
        match self {
            Self::Ran(ran) | Self::Diverted(ran) => ran.outcome.counts,
            Self::Skipped => Counts::default(),
            Self::Halted(counts) => *counts,
        }
    }
}

impl Iteration<'_> {
    pub fn path(&self) -> &[u8] {
        &self.path
    }

    pub fn item_positions(&self) -> &Positions {
        &self.item.positions
    }

    fn ended(&self, id: NodeId) -> Option<&Ended> {
        self.ends.iter().rfind(|ended| ended.id == id).or_else(|| self.outer?.ended(id))
    }

    fn item(&self, owner: NodeId) -> Option<&Chunk> {
        if self.owner == owner { Some(&self.item) } else { self.outer?.item(owner) }
    }
}

impl Runner {
    /// Gives the rows of the body's output, unless it has none or that was skipped.
    pub async fn iterate(&self, round: Round<'_>, index: u64, item: &Chunk) -> Result<Option<Chunk>, Break> {
        let node = &self.program().nodes[round.id];
        let mut path = Vec::with_capacity(16);
        path.extend_from_slice(round.outer.map_or(&[], Iteration::path));
        path.extend_from_slice(item.positions.get(0));
        position::push_iteration(&mut path);
        let variable = node.port_name(Port::Item).into();
        let (kind, values) = (FrameKind::Item { variable, index }, first_row(item).columns);
        let mut iteration = Iteration {
            owner: round.id,
            outer: round.outer,
            item: self.renumbered(item.clone()),
            salt: Digest::of(&path),
            path,
            locals: round.locals.with(Frame { owner: round.id, kind, schema: item.schema.clone(), values }),
            ends: Vec::with_capacity(node.body.nodes.len()),
            failure: None,
            is_stopped: false,
        };
        self.pass(PortRef { node: round.id, port: Port::Item }, &iteration.path, &mut iteration.item)?;
        for &id in &node.body.nodes {
            self.step(&mut iteration, id).await?;
        }
        match (iteration.failure.take(), node.body.output.map(|output| self.flow(&iteration, output))) {
            (Some(failure), _) if iteration.is_stopped => Err(Break::Failed(failure)),
            (Some(failure), _) => Err(Break::Diverted(failure)),
            (None, Some(Flow::Rows(rows))) => Ok(Some(rows)),
            (None, _) => Ok(None),
        }
    }

    /// Names the node, and the row that began the outermost iteration.
    pub fn placed(&self, id: NodeId, path: &[u8], error: Error) -> Error {
        let mut error = error.in_node(&self.program().nodes[id].name);
        error.row.get_or_insert_with(|| self.program().row_number(id, path, None));
        error
    }

    /// It breaks only where the run is stopping.
    async fn step(&self, iteration: &mut Iteration<'_>, id: NodeId) -> Result<(), Break> {
        let node = &self.program().nodes[id];
        let is_notice = |input: &PortRef| {
            input.port == Port::Notify || iteration.ended(input.node).is_some_and(|ended| ended.follows_notices)
        };
        let follows_notices = !node.inputs.is_empty() && node.inputs.iter().all(is_notice);
        let end = match iteration.is_stopped && !follows_notices {
            true => Ok(End::Halted(Counts::default())),
            false => self.run(iteration, id).await,
        };
        let (end, failure) = match end {
            Ok(End::Ran(ran)) => self.account_for(iteration, id, ran),
            Ok(other) => (other, None),
            Err(Break::Stopped) => return Err(Break::Stopped),
            Err(Break::Failed(error)) if Self::stops_the_run(&error) => {
                self.running.halt(None, self.placed(id, &iteration.path, error));
                return Err(Break::Stopped);
            }
            Err(Break::Failed(error) | Break::Diverted(error)) => (End::Halted(Counts::default()), Some(error)),
        };
        if let Some(error) = failure {
            // What keeps an error branch from its end says more than the row that took it.
            let stops = matches!(end, End::Halted(_)) && !iteration.is_stopped;
            if stops || iteration.failure.is_none() {
                iteration.failure = Some(self.placed(id, &iteration.path, error));
            }
            iteration.is_stopped |= stops;
        }
        iteration.ends.push(Ended { id, end, follows_notices });
        Ok(())
    }

    async fn run(&self, iteration: &Iteration<'_>, id: NodeId) -> Result<End, Break> {
        let node = &self.program().nodes[id];
        for &earlier in &node.after {
            match iteration.ended(earlier).map(|ended| &ended.end) {
                Some(End::Halted(_) | End::Diverted(_)) => return Ok(End::Halted(Counts::default())),
                Some(End::Skipped) => return Ok(End::Skipped),
                None if self.running.binding.standing(earlier).is_skipped => return Ok(End::Skipped),
                _ => {}
            }
        }
        let side = node.side.map(|side| self.rows(iteration, side));
        let (mut input, side) = match (self.input(iteration, id)?, side) {
            (Flow::Halted, _) | (_, Some(None)) => return Ok(End::Halted(Counts::default())),
            (Flow::Skipped, _) => return Ok(End::Skipped),
            (Flow::Rows(input), side) => (input, side.flatten()),
        };
        self.adopt(iteration, id, &mut input);
        let (locals, Iteration { path, salt, .. }) = (&self.locals(iteration, id), iteration);
        let (input, side, on_failure) = (&input, side.as_ref(), node.on_failure);
        let task = Task {
            id,
            on_failure,
            input,
            side,
            locals,
            settings: &[],
            path,
            salt: *salt,
            keyed: None,
            shared_ends: None,
        };
        let mut ran = match &node.call {
            Some(call) => self.node_call(call, task).await?,
            None if node.as_loop().is_some() => Box::pin(self.inner_loop(iteration, task)).await?,
            None => self.work(task).await?,
        };
        self.link_outcome(iteration, id, input, &mut ran.outcome)?;
        Ok(End::Ran(Box::new(ran)))
    }

    /// Also gives the failure that is to fail the iteration.
    fn account_for(&self, iteration: &Iteration, id: NodeId, mut ran: Box<Ran>) -> (End, Option<Error>) {
        let (program, path, mut account) = (self.program(), &iteration.path, self.account.borrow_mut());
        let (node, outcome) = (&program.nodes[id], &mut ran.outcome);
        // An inner Loop has accounted for each of its iterations.
        if node.as_loop().is_none() {
            account.count(id, outcome.counts);
            for failure in outcome.failures.iter().filter(|_| node.on_failure != OnFailure::Stop) {
                account.fail(id, path, || self.placed(id, path, failure.error.clone()));
            }
        }
        outcome.warnings.drain(..).for_each(|warning| account.warn(warning.in_node(&node.name)));
        outcome.log.drain(..).for_each(|line| account.log(id, path, || line));
        if let (Some(has_records), Some(main)) = (ran.has_records, outcome.ports.first_mut()) {
            account.see(PortRef::main(id), &main.schema, has_records);
            main.schema = main.schema.lenient();
        }
        let failure = outcome.failures.first().map(|failure| failure.error.clone());
        match (failure, node.on_failure) {
            (failure @ Some(_), OnFailure::Stop) if !ran.is_diverted => (End::Halted(ran.outcome.counts), failure),
            (failure @ Some(_), OnFailure::Stop | OnFailure::DivertThenFail) => (End::Diverted(ran), failure),
            _ => (End::Ran(ran), None),
        }
    }

    fn input(&self, iteration: &Iteration, id: NodeId) -> Result<Flow> {
        let node = &self.program().nodes[id];
        let inputs = match node.inputs[..] {
            [] => return Ok(Flow::Rows(Chunk::empty(Default::default()))),
            [only] => return Ok(self.flow(iteration, only)),
            ref inputs => inputs,
        };
        if inputs.iter().all(|input| matches!(self.flow(iteration, *input), Flow::Skipped)) {
            return Ok(Flow::Skipped);
        }
        let Some(arms) = inputs.iter().map(|input| self.rows(iteration, *input)).collect::<Option<Vec<_>>>() else {
            return Ok(Flow::Halted);
        };
        let (schema, warnings) =
            self.running.job.forms.union(id, arms.iter().map(|rows| rows.schema.clone()).collect())?;
        self.account.borrow_mut().warn_of_binding(&node.name, &warnings);
        let arms = arms.iter().enumerate().filter(|(_, rows)| !rows.is_empty());
        let arms = arms
            .map(|(arm, rows)| Ok(Chunk { positions: rows.positions.in_arm(arm), ..union::conform(rows, &schema)? }));
        Chunk::concat(&schema, arms.collect::<Result<_>>()?).map(Flow::Rows)
    }

    /// A skipped port reads as empty.
    pub fn rows(&self, iteration: &Iteration, port: PortRef) -> Option<Chunk> {
        match self.flow(iteration, port) {
            Flow::Rows(rows) => Some(rows),
            Flow::Skipped => Some(self.no_rows(port)),
            Flow::Halted => None,
        }
    }

    pub fn no_rows(&self, port: PortRef) -> Chunk {
        Chunk::empty(self.running.binding.schema(port).settled())
    }

    fn flow(&self, iteration: &Iteration, port: PortRef) -> Flow {
        let given = |rows: Option<&Chunk>| rows.cloned().map_or(Flow::Skipped, Flow::Rows);
        if port.port == Port::Item {
            return given(iteration.item(port.node));
        }
        let Some(Ended { end, .. }) = iteration.ended(port.node) else {
            return given(self.outer.get(&port).map(|rows| &**rows).filter(|_| !self.running.binding.is_skipped(port)));
        };
        match (port.port, end) {
            (Port::Notify, end) => {
                let (node, mut told) = (&self.program().nodes[port.node], told(end, iteration));
                told.counts = sub_workflow_counts(&node.name, told.counts, |name| {
                    Some(iteration.ended(self.program().id(name).ok()?)?.end.counts())
                });
                Flow::Rows(notice(node, &told, number_of(&told)))
            }
            (Port::Error, End::Ran(ran) | End::Diverted(ran)) => {
                Flow::Rows(ran.outcome.errors.clone().unwrap_or_else(|| self.no_rows(port)))
            }
            (Port::Data(index), End::Ran(ran)) => {
                given(ran.outcome.ports.get(index).filter(|_| ran.taken.is_none_or(|taken| taken == index)))
            }
            (_, End::Skipped) => Flow::Skipped,
            // No row came to fail here, and a union is not to hold back those that failed before.
            (Port::Error, End::Halted(_)) if !iteration.is_stopped => Flow::Skipped,
            _ => Flow::Halted,
        }
    }

    fn locals(&self, iteration: &Iteration, id: NodeId) -> Locals {
        let binding = &self.running.binding;
        let variables = |ruler| match iteration.ended(ruler).map(|ended| &ended.end) {
            Some(End::Ran(ran) | End::Diverted(ran)) if let Some(set) = &ran.variables => Variables::Set(set.clone()),
            _ => {
                let unset = binding.blank_variables(ruler);
                Variables::Skipped(Frame { schema: unset.schema.settled(), ..unset })
            }
        };
        let flows = |port| if matches!(self.flow(iteration, port), Flow::Rows(_)) { Flows::Surely } else { Flows::No };
        self.with_links(iteration, id, binding.locals(self.program(), id, &iteration.locals, variables, flows))
    }
}

/// The journal knows a write by its row's number. So a resume tells of another end, and not of the same one twice.
fn number_of(end: &NodeEnd) -> u64 {
    let Counts { rows_in, rows_out, rows_failed, .. } = end.counts;
    let hashed = |message: &String| Digest::of(format!("{rows_in} {rows_out} {rows_failed} {message}")).0 as u32;
    end.message.as_ref().map_or(u64::from(end.skipped), |message| 2 + u64::from(hashed(message)))
}

fn told(end: &End, iteration: &Iteration) -> NodeEnd {
    let (succeeded, counts) = (matches!(end, End::Ran(_) | End::Skipped), end.counts());
    let message = iteration.failure.as_ref().filter(|_| !succeeded).map(|error| format!("{}: {error}", error.code));
    NodeEnd { succeeded, skipped: matches!(end, End::Skipped), counts, message }
}
