//! What a row carries of the rows that it came from. To a node it is opaque bytes, which it only hands on or combines.
//!
//! A link is entries in ascending order of slot, each a slot, a length and that many bytes. A slot is a node upstream,
//! or a variable that one sets for each row.
//!
//! A node that reads whole rows of another, as Code does, needs [`NodeRows`]. One whose rows do not simply follow its
//! input's gives their [`Lineage`] to [`derived`]. The rest is the planner's and the runtime's.

mod cells;
mod kept;
mod passage;
mod reach;
mod read;
pub mod trail;

use std::ops::Range;

use itertools::{EitherOrBoth, Itertools};
pub use kept::KeptRows;
pub use passage::{
    Carried, Lineage, Passage, adopted, derived, of_all, of_no_row, of_unseen_rows, prefixed, with_variables,
};
pub use reach::{Ask, LinkReader, Pick, Reach, Stream, Upstream, Whole};
pub use read::{Linked, NodeRows, RowVariable, differs_by_row};
use rowcrew_contract::ids::Digest;

use crate::Positions;

/// Its nearest parents. The slots of nodes and variables are below it.
const TRAIL: u32 = (1 << 31) - 4;
/// A node's marks on its own rows, which its [`Passage`] takes off again.
const BROKEN: u32 = TRAIL + 1;
const BY_POSITION: u32 = TRAIL + 2;
/// It stands in for the first row of an empty input.
const NO_ROW: u32 = TRAIL + 3;
/// Slots that are no node's. In these a row carries the keys that it missed in a cache.
pub const CACHE_KEYS: Range<u32> = 1 << 31..FAILED;
/// It, or a row that it came from, failed and was passed on.
const FAILED: u32 = u32::MAX;

/// The content of an entry whose rows differed.
const AMBIGUOUS: &[u8] = &[];

/// What the entry of a node or a variable says. Its first byte tells which.
enum Content<'a> {
    /// Its cells. What tells it from the node's other rows comes before them.
    Row(&'a [u8]),
    /// These name the node at fault.
    Ambiguous(&'a [u8]),
    Missing(&'a [u8]),
    /// A node that linked by position, and the entry that it handed on.
    ByPosition(&'a [u8], &'a [u8]),
}

impl<'a> Content<'a> {
    const ROW: u8 = 0;
    const AMBIGUOUS: u8 = 1;
    const MISSING: u8 = 2;
    const BY_POSITION: u8 = 3;

    #[inline]
    fn of(entry: &'a [u8]) -> Self {
        let Some((&kind, mut rest)) = entry.split_first() else { return Self::Ambiguous(&[]) };
        match kind {
            Self::AMBIGUOUS => Self::Ambiguous(rest),
            Self::ROW if take_piece(&mut rest).is_some() => Self::Row(rest),
            Self::BY_POSITION if let Some(node) = take_piece(&mut rest) => Self::ByPosition(node, rest),
            _ => Self::Missing(rest),
        }
    }
}

/// It follows from the name alone, so that stored rows keep their meaning when a resume has other nodes.
pub fn slot(node: &str) -> u32 {
    (Digest::of(node).0 % u128::from(TRAIL)) as u32
}

pub fn variable_slot(node: &str, variable: &str) -> u32 {
    slot(&[node, variable].join("\0"))
}

pub fn port_slot(node: &str, port: &str) -> u32 {
    slot(&[node, port].join("."))
}

/// The link of a row that stands for the rows of both. It is the same in whatever order and grouping rows are merged.
pub fn merge(one: &[u8], other: &[u8], merged: &mut Vec<u8>) {
    if one == other {
        return merged.extend_from_slice(one);
    }
    combine(one, other, merged, |_| AMBIGUOUS, |_| AMBIGUOUS);
}

/// The link of a row that joins a row of one stream to a row of another.
pub fn join(one: &[u8], other: &[u8], joined: &mut Vec<u8>) {
    combine(one, other, joined, |only| only, |_| AMBIGUOUS);
}

/// `own`, and those entries of `other` that it lacks.
fn fill(own: &[u8], other: &[u8], filled: &mut Vec<u8>) {
    combine(own, other, filled, |only| only, |own| own);
}

#[inline]
pub fn find(link: &[u8], slot: u32) -> Option<&[u8]> {
    entries(link).find(|entry| entry.0 == slot).map(|(_, content)| content)
}

/// The positions, with a new entry in the links of some rows, which ascend.
pub fn set(
    positions: &Positions,
    slot: u32,
    contents: impl IntoIterator<Item = (usize, impl AsRef<[u8]>)>,
) -> Positions {
    let (mut contents, mut all, mut ends) = (contents.into_iter().peekable(), Vec::new(), vec![0]);
    for row in 0..positions.len() {
        let link = positions.link(row);
        match contents.next_if(|(of, _)| *of == row) {
            Some((_, content)) => {
                let others = entries(link).filter(|entry| entry.0 != slot);
                others.merge([(slot, content.as_ref())]).for_each(|(slot, content)| push(&mut all, slot, content));
            }
            None => all.extend_from_slice(link),
        }
        ends.push(all.len());
    }
    positions.clone().with_links(ends.windows(2).map(|ends| &all[ends[0]..ends[1]]))
}

pub fn mark_failed(positions: &Positions, rows: impl IntoIterator<Item = usize>) -> Positions {
    set(positions, FAILED, rows.into_iter().map(|row| (row, AMBIGUOUS)))
}

pub fn has_failed(link: &[u8]) -> bool {
    find(link, FAILED).is_some()
}

fn combine(one: &[u8], other: &[u8], out: &mut Vec<u8>, unmatched: fn(&[u8]) -> &[u8], differing: fn(&[u8]) -> &[u8]) {
    for pair in entries(one).merge_join_by(entries(other), |one, other| one.0.cmp(&other.0)) {
        let (slot, content) = match pair {
            EitherOrBoth::Both((TRAIL, one), (_, other)) => {
                push_with(out, TRAIL, |content| trail::unite(one, other, content));
                continue;
            }
            EitherOrBoth::Left((TRAIL, only)) | EitherOrBoth::Right((TRAIL, only)) => (TRAIL, only),
            EitherOrBoth::Both(one, other) => (one.0, if one.1 == other.1 { one.1 } else { differing(one.1) }),
            EitherOrBoth::Left((slot, only)) | EitherOrBoth::Right((slot, only)) => (slot, unmatched(only)),
        };
        push(out, slot, content);
    }
}

#[inline]
fn push(link: &mut Vec<u8>, slot: u32, content: &[u8]) {
    push_with(link, slot, |link| link.extend_from_slice(content));
}

#[inline]
fn push_with(link: &mut Vec<u8>, slot: u32, write: impl FnOnce(&mut Vec<u8>)) {
    link.extend_from_slice(&u64::from(slot).to_le_bytes());
    let start = link.len();
    write(link);
    let length = (link.len() - start) as u32;
    link[start - size_of::<u32>()..start].copy_from_slice(&length.to_le_bytes());
}

/// Bytes behind their length, which is written seven bits at a time.
#[inline]
fn push_piece(out: &mut Vec<u8>, piece: &[u8]) {
    push_joined(out, &[], piece);
}

#[inline]
fn push_joined(out: &mut Vec<u8>, start: &[u8], piece: &[u8]) {
    let mut length = start.len() + piece.len();
    while length >= 0x80 {
        out.push(length as u8 | 0x80);
        length >>= 7;
    }
    out.push(length as u8);
    if !start.is_empty() {
        out.extend_from_slice(start);
    }
    out.extend_from_slice(piece);
}

#[inline]
fn take_piece<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let mut length = 0;
    for shift in (0..32).step_by(7) {
        let byte = *bytes.split_off_first()?;
        length |= usize::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            break;
        }
    }
    bytes.split_off(..length)
}

#[inline]
fn entries(mut link: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let (slot, rest) = link.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let content;
        (content, link) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((u32::from_le_bytes(*slot), content))
    })
}
