//! What becomes of links where rows leave a node.

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, BinaryArray};
use arrow::buffer::OffsetBuffer;

use super::cells::CellWriter;
use super::{
    AMBIGUOUS, BROKEN, BY_POSITION, CACHE_KEYS, Content, NO_ROW, TRAIL, entries, fill, find, merge, push, push_joined,
    push_piece, push_with, set, variable_slot,
};
use crate::{Chunk, Positions, Schema};

const USUAL_ENTRY_BYTES: usize = 64;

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
        let own = CellWriter::new(self.own_columns(rows).map(|at| (&rows.schema.columns[at], &rows.columns[at])));
        let port_and_path = [&self.port.to_be_bytes(), path].concat();
        let goes_on = |slot: u32| slot >= CACHE_KEYS.start || (slot == TRAIL && !self.leaves_trail);
        relinked(positions, USUAL_ENTRY_BYTES * self.slots.len(), |row, link| {
            let earlier = positions.link(row);
            let identify = |content: &mut Vec<u8>| push_joined(content, &port_and_path, positions.get(row));
            for (slot, carried) in &self.slots {
                match carried {
                    Carried::Own(_) => push_with(link, *slot, |content| {
                        content.push(Content::ROW);
                        identify(content);
                        own.write(row, content);
                    }),
                    _ => self.hand_on(*slot, carried, earlier, link),
                }
            }
            if self.leaves_trail {
                push_with(link, TRAIL, identify);
            }
            entries(earlier).filter(|(slot, _)| goes_on(*slot)).for_each(|(slot, content)| push(link, slot, content));
        })
    }

    #[inline]
    fn hand_on(&self, slot: u32, carried: &Carried, earlier: &[u8], link: &mut Vec<u8>) {
        let node = self.node.as_bytes();
        match find(earlier, slot) {
            None if *carried == Carried::Variable && find(earlier, BROKEN).is_none() => {}
            None => push(link, slot, &[&[Content::MISSING], node].concat()),
            Some(AMBIGUOUS) => push(link, slot, &[&[Content::AMBIGUOUS], node].concat()),
            Some(found) if find(earlier, BY_POSITION).is_none() => push(link, slot, found),
            Some(found) => push_with(link, slot, |content| {
                content.push(Content::BY_POSITION);
                push_piece(content, node);
                content.extend_from_slice(found);
            }),
        }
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
    let (mut inherited, whole) = (Vec::new(), of_all(item, 0..item.len()));
    entries(&whole).filter(|(slot, _)| *slot <= TRAIL).for_each(|(slot, content)| push(&mut inherited, slot, content));
    relinked(positions, inherited.len(), |row, link| fill(positions.link(row), &inherited, link))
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
    let mut own = Vec::new();
    relinked(positions, USUAL_ENTRY_BYTES * writers.len(), |row, link| {
        own.clear();
        for (slot, writer) in &writers {
            push_with(&mut own, *slot, |content| {
                content.push(Content::ROW);
                push_piece(content, &[]);
                writer.write(row, content);
            });
        }
        fill(&own, positions.link(row), link);
    })
}

/// The positions, with bytes in front of each entry, which `prefix` gives for its row and slot.
pub fn prefixed<'a>(positions: &Positions, prefix: impl Fn(usize, u32) -> &'a [u8]) -> Positions {
    relinked(positions, USUAL_ENTRY_BYTES, |row, link| {
        entries(positions.link(row))
            .for_each(|(slot, content)| push(link, slot, &[prefix(row, slot), content].concat()));
    })
}

/// `write` appends each row's link, of about `bytes`, to those before it.
fn relinked(positions: &Positions, bytes: usize, mut write: impl FnMut(usize, &mut Vec<u8>)) -> Positions {
    let mut all = Vec::with_capacity(bytes * positions.len());
    let ends = OffsetBuffer::from_lengths((0..positions.len()).map(|row| {
        let start = all.len();
        write(row, &mut all);
        all.len() - start
    }));
    let links = (!all.is_empty()).then(|| BinaryArray::new(ends, all.into(), None).into());
    Positions { paths: positions.paths.clone(), links }
}
