//! Variables that several nodes set: which of their values come to a reader, and whether that is only one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rowcrew_contract::{Code, Error};
use rowcrew_expr::{GIVEN_PARAM, vocabulary};
use rowcrew_rows::{Column, Frame, FrameKind, Locals, Schema, Type};

use super::{Binding, Standing};
use crate::{NodeId, PortRef, Program};

/// No value is found by its owner, so it has none.
const NO_OWNER: usize = usize::MAX - 2;

/// Whether a port is on the way that the run takes, given that the reader is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flows {
    No,
    /// A Decision is yet to tell.
    Maybe,
    Surely,
}

/// One name, and those of a reader's rulers that set it.
#[derive(Debug, Clone)]
pub(super) struct Contest {
    pub name: String,
    setters: BTreeSet<NodeId>,
    /// The reader's Loop, if the name has a value outside it. It stands for whichever node set that.
    outside: Option<NodeId>,
}

/// How a contest comes out for one reader.
pub(super) struct Verdict {
    /// Their value does not come to it.
    pub losers: Vec<NodeId>,
    pub ambiguity: Option<Frame>,
}

impl Standing {
    /// The nodes that set a name which `setter` sets too.
    pub(crate) fn rivals_of(&self, setter: NodeId) -> impl Iterator<Item = NodeId> {
        let shared = self.contests.iter().filter(move |contest| contest.setters.contains(&setter));
        shared.flat_map(|contest| contest.setters.iter().copied())
    }
}

impl Binding {
    /// A sub-workflow's own variables are no rivals of its caller's.
    pub(super) fn contests(&self, program: &Program, reader: NodeId, outer: &Locals) -> Vec<Contest> {
        let (nodes, mut by_name) = (&program.nodes, BTreeMap::<String, BTreeSet<NodeId>>::new());
        for &ruler in &self.standings[reader].rulers {
            for name in self.blank_variables(ruler).schema.names().filter(|name| !name.starts_with(GIVEN_PARAM)) {
                by_name.entry(name.trim().to_lowercase()).or_default().insert(ruler);
            }
        }
        let (is_own, outer) =
            (|id: &NodeId| Arc::ptr_eq(&nodes[*id].file, &nodes[reader].file), vocabulary::variables(outer));
        let contests = by_name.into_iter().map(|(name, mut setters)| {
            let is_set_outside = outer.iter().any(|known| known.to_lowercase() == format!("exec.{name}"));
            let mut outside = nodes[reader].within.filter(|_| is_set_outside);
            if setters.iter().any(is_own) {
                setters.retain(is_own);
                outside = outside.filter(is_own);
            }
            Contest { name, setters, outside }
        });
        contests.filter(|contest| contest.setters.len() + contest.outside.iter().len() > 1).collect()
    }

    pub(super) fn judge(
        &self,
        program: &Program,
        reader: NodeId,
        contest: &Contest,
        flows: &impl Fn(PortRef) -> Flows,
    ) -> Verdict {
        let [possible, sure] = [Flows::Maybe, Flows::Surely]
            .map(|least| self.reaching(program, reader, contest, |port| flows(port) >= least));
        let has_lost = |id: &NodeId| !possible.is_empty() && !possible.contains(id) && !self.sets_by_row(*id);
        // A row that has not passed a setter for each row has the value from before that.
        let clashes = |&(once, other): &(NodeId, NodeId)| {
            once != other && !self.sets_by_row(once) && !(self.sets_by_row(other) && self.follows(contest, other, once))
        };
        let clash = sure.iter().flat_map(|one| sure.iter().map(|other| (*one, *other))).find(clashes);
        Verdict {
            losers: contest.setters.iter().copied().filter(has_lost).collect(),
            ambiguity: clash.map(|(one, other)| ambiguity(program, contest, [one.min(other), one.max(other)])),
        }
    }

    /// The setters whose value comes to the reader with some of its rows, or from a node that it waits for.
    fn reaching(
        &self,
        program: &Program,
        reader: NodeId,
        contest: &Contest,
        flows: impl Fn(PortRef) -> bool,
    ) -> BTreeSet<NodeId> {
        let (outside, mut leaving) =
            (BTreeSet::from_iter(contest.outside), BTreeMap::<NodeId, BTreeSet<NodeId>>::new());
        for id in (0..=reader).filter(|id| program.nodes[*id].within == program.nodes[reader].within) {
            if contest.setters.contains(&id) && flows(PortRef::main(id)) {
                leaving.insert(id, BTreeSet::from([id]));
                continue;
            }
            let (node, of) = (&program.nodes[id], |earlier: NodeId| leaving.get(&earlier).unwrap_or(&outside).clone());
            let is_input = |earlier: &NodeId| node.inputs.iter().any(|input| input.node == *earlier);
            let mut awaited: BTreeSet<NodeId> = node.earlier().filter(|it| !is_input(it)).flat_map(of).collect();
            let mut by_rows: BTreeSet<NodeId> =
                node.inputs.iter().filter(|input| flows(**input)).flat_map(|input| of(input.node)).collect();
            // One arm's value does not hide another's, as that one's rows never passed its setter.
            by_rows.retain(|setter| !awaited.iter().any(|later| self.follows(contest, *later, *setter)));
            let all = &awaited | &by_rows;
            awaited.retain(|setter| !all.iter().any(|later| self.follows(contest, *later, *setter)));
            leaving.insert(id, &awaited | &by_rows);
        }
        leaving.remove(&reader).unwrap_or_default()
    }

    fn follows(&self, contest: &Contest, later: NodeId, earlier: NodeId) -> bool {
        later != earlier && (contest.outside == Some(earlier) || self.standings[later].rulers.contains(&earlier))
    }
}

fn ambiguity(program: &Program, contest: &Contest, setters: [NodeId; 2]) -> Frame {
    let [one, other] = setters.map(|id| {
        let place = if contest.outside == Some(id) { "before " } else { "" };
        format!("{place}`{}`", program.nodes[id].name)
    });
    let name = &contest.name;
    let cause = format!("the variable `{name}` comes here with two values: from {one}, and from {other}");
    let mend = "set it with `mode: row`, so that each row keeps its own branch's value, or use two names";
    let kind = FrameKind::Ambiguous(Arc::new(Error::new(Code::AmbiguousVariable, cause).mend(mend)));
    Frame::blank(NO_OWNER, kind, Schema::new([Column::new(name, Type::Null)]))
}
