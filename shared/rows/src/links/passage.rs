//! What becomes of links where rows leave a node.

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, BinaryBuilder};

use super::cells::CellWriter;
use super::{
    AMBIGUOUS, BROKEN, BY_POSITION, CACHE_KEYS, Content, NO_ROW, TRAIL, entries, fill, find, merge, push, push_piece,
    push_with, set, trail, variable_slot,
};
use crate::{Chunk, Positions, Schema};

/// The planner's word on one port's links.
#[derive(Debug, Clone, Default)]
pub struct Passage {
    /// It is at fault for the links that have broken since the last passage.
    pub node: String,
    /// Tells the node's ports apart.
    pub port: u32,
    /// What is read further down, by ascending slot. The rest is dropped.
    pub slots: Vec<(u32, Carried)>,
    /// Each row is to be known as the parent of those that are made of it.
    pub leaves_trail: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Carried {
    /// The node's own row: those of these columns that it has, or with `None` all.
    Own(Option<BTreeSet<String>>),
    Earlier,
    /// A row that never passed its node has none, which is no fault.
    Variable,
}

/// Where an output row came from, for a node whose rows need not follow its input's order. Numbers are input rows.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Lineage {
    Row(usize),
    /// `.item` is ambiguous for the nodes where these came from different rows.
    Rows(Vec<usize>),
    /// Only its place says so. Reading the link warns of that, and names the node.
    ByPosition(usize),
    /// `.item` fails with `link_missing`, and names the node.
    Missing,
}

impl Passage {
    /// The positions of `rows`, with the links that go on. `path` is the iteration's, and empty outside Loops.
    pub fn pass(&self, rows: &Chunk, path: &[u8]) -> Positions {
        let positions = &rows.positions;
        if self.slots.is_empty() && !self.leaves_trail && !positions.has_links() {
            return positions.clone();
        }
        let (own, node) = (
            CellWriter::new(self.own_columns(rows).map(|at| (&rows.schema.columns[at], &rows.columns[at]))),
            self.node.as_bytes(),
        );
        let mut links = BinaryBuilder::with_capacity(rows.len(), rows.len() * 32 * self.slots.len());
        let (mut link, mut identity) = (Vec::new(), [&self.port.to_be_bytes(), path].concat());
        let shared = identity.len();
        for row in 0..rows.len() {
            let earlier = positions.link(row);
            link.clear();
            identity.truncate(shared);
            identity.extend_from_slice(positions.get(row));
            for (slot, carried) in &self.slots {
                match (carried, find(earlier, *slot)) {
                    (Carried::Own(_), _) => push_with(&mut link, *slot, |content| {
                        content.push(Content::ROW);
                        push_piece(content, &identity);
                        own.write(row, content);
                    }),
                    (Carried::Variable, None) if find(earlier, BROKEN).is_none() => {}
                    (_, None) => push(&mut link, *slot, &[&[Content::MISSING], node].concat()),
                    (_, Some(AMBIGUOUS)) => push(&mut link, *slot, &[&[Content::AMBIGUOUS], node].concat()),
                    (_, Some(found)) if find(earlier, BY_POSITION).is_none() => push(&mut link, *slot, found),
                    (_, Some(found)) => push_with(&mut link, *slot, |content| {
                        content.push(Content::BY_POSITION);
                        push_piece(content, node);
                        content.extend_from_slice(found);
                    }),
                }
            }
            if self.leaves_trail {
                push_with(&mut link, TRAIL, |content| trail::write_one(&identity, content));
            }
            let goes_on = |slot: u32| slot >= CACHE_KEYS.start || (slot == TRAIL && !self.leaves_trail);
            for (slot, content) in entries(earlier).filter(|(slot, _)| goes_on(*slot)) {
                push(&mut link, slot, content);
            }
            links.append_value(&link);
        }
        let links = links.finish();
        Positions { paths: positions.paths.clone(), links: (!links.value_data().is_empty()).then_some(links) }
    }

    fn own_columns(&self, rows: &Chunk) -> impl Iterator<Item = usize> {
        let own = self.slots.iter().find_map(|(_, carried)| match carried {
            Carried::Own(Some(names)) => Some(names.iter().filter_map(|name| rows.schema.find(name).ok()?).collect()),
            Carried::Own(None) => Some((0..rows.columns.len()).collect::<BTreeSet<_>>()),
            _ => None,
        });
        own.into_iter().flatten()
    }
}

/// Gives `positions` the links that follow from their rows' `lineages`, one for each. The node that calls this must
/// say that it `may_break_links`.
pub fn derived(positions: Positions, input: &Positions, lineages: impl IntoIterator<Item = Lineage>) -> Positions {
    if !input.has_links() {
        return positions.without_links();
    }
    let marked = |link: &[u8], mark: u32| {
        let (mut only_mark, mut marked) = (Vec::new(), Vec::new());
        push(&mut only_mark, mark, AMBIGUOUS);
        fill(link, &only_mark, &mut marked);
        marked
    };
    let links = lineages.into_iter().map(|lineage| match lineage {
        Lineage::Row(row) => input.link(row).to_vec(),
        Lineage::Rows(rows) if !rows.is_empty() => of_all(input, rows),
        Lineage::ByPosition(row) => marked(input.link(row), BY_POSITION),
        Lineage::Rows(_) | Lineage::Missing => marked(&[], BROKEN),
    });
    positions.with_links(links.collect::<Vec<_>>().iter().map(Vec::as_slice))
}

/// The link of a row that stands for all of these.
pub fn of_all(positions: &Positions, rows: impl IntoIterator<Item = usize>) -> Vec<u8> {
    let mut links = rows.into_iter().map(|row| positions.link(row));
    let first = links.next().unwrap_or_default().to_vec();
    links.fold(first, |so_far, link| {
        let mut merged = Vec::new();
        merge(&so_far, link, &mut merged);
        merged
    })
}

/// For a node that makes its rows of a whole input, and sees only the first rows of that: every link is ambiguous.
pub fn of_unseen_rows(first: &Positions) -> Positions {
    let mut link = Vec::new();
    merge(&of_all(first, 0..first.len()), &[], &mut link);
    first.clone().with_links(std::iter::repeat_n(&link[..], first.len()))
}

/// For rows that came into an iteration by another way than its item: they come from that too.
pub fn adopted(positions: &Positions, item: &Positions) -> Positions {
    let (mut inherited, mut link) = (Vec::new(), Vec::new());
    let whole = of_all(item, 0..item.len());
    entries(&whole).filter(|(slot, _)| *slot <= TRAIL).for_each(|(slot, content)| push(&mut inherited, slot, content));
    let mut links = BinaryBuilder::with_capacity(positions.len(), positions.len() * inherited.len());
    for row in 0..positions.len() {
        link.clear();
        fill(positions.link(row), &inherited, &mut link);
        links.append_value(&link);
    }
    Positions { paths: positions.paths.clone(), links: Some(links.finish()) }
}

/// The position of the row of nulls that stands in for an empty input. All that it is linked to is null too.
pub fn of_no_row() -> Positions {
    set(&Positions::of_source(0, 1), NO_ROW, [(0, AMBIGUOUS)])
}

/// The positions, with the variables that `node` sets for each row. Rows whose values are equal merge to that value.
pub fn with_variables(positions: &Positions, node: &str, variables: &Schema, values: &[ArrayRef]) -> Positions {
    let variables = variables.columns.iter().zip(values);
    let mut writers: Vec<_> =
        variables.map(|variable| (variable_slot(node, &variable.0.name), CellWriter::new([variable]))).collect();
    writers.sort_by_key(|(slot, _)| *slot);
    let (mut links, mut own, mut link) = (BinaryBuilder::new(), Vec::new(), Vec::new());
    for row in 0..positions.len() {
        own.clear();
        link.clear();
        for (slot, writer) in &writers {
            push_with(&mut own, *slot, |content| {
                content.push(Content::ROW);
                push_piece(content, &[]);
                writer.write(row, content);
            });
        }
        fill(&own, positions.link(row), &mut link);
        links.append_value(&link);
    }
    Positions { paths: positions.paths.clone(), links: Some(links.finish()) }
}
