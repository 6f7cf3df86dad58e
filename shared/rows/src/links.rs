//! What a row carries of the rows that it came from. To a node it is opaque bytes, which it only hands on or combines.
//!
//! A link is entries in ascending order of slot, each a slot, a length and that many bytes. A slot is a node upstream.

use std::ops::Range;

use itertools::{EitherOrBoth, Itertools};

use crate::Positions;

/// Slots that are no node's. In these a row carries the keys that it missed in a cache.
pub const CACHE_KEYS: Range<u32> = 1 << 31..FAILED;
/// It, or a row that it came from, failed and was passed on.
const FAILED: u32 = u32::MAX;

/// The content of an entry whose rows differed.
const AMBIGUOUS: &[u8] = &[];

/// The link of a row that stands for the rows of both. It is the same in whatever order and grouping rows are merged.
pub fn merge(one: &[u8], other: &[u8], merged: &mut Vec<u8>) {
    if one == other {
        return merged.extend_from_slice(one);
    }
    combine(one, other, merged, |_| AMBIGUOUS);
}

/// The link of a row that joins a row of one stream to a row of another.
pub fn join(one: &[u8], other: &[u8], joined: &mut Vec<u8>) {
    combine(one, other, joined, |only| only);
}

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

fn combine(one: &[u8], other: &[u8], out: &mut Vec<u8>, unmatched: impl Fn(&[u8]) -> &[u8]) {
    for pair in entries(one).merge_join_by(entries(other), |one, other| one.0.cmp(&other.0)) {
        let (slot, content) = match pair {
            EitherOrBoth::Both(one, other) => (one.0, if one.1 == other.1 { one.1 } else { AMBIGUOUS }),
            EitherOrBoth::Left((slot, only)) | EitherOrBoth::Right((slot, only)) => (slot, unmatched(only)),
        };
        push(out, slot, content);
    }
}

fn push(link: &mut Vec<u8>, slot: u32, content: &[u8]) {
    link.extend(slot.to_le_bytes());
    link.extend((content.len() as u32).to_le_bytes());
    link.extend_from_slice(content);
}

fn entries(mut link: &[u8]) -> impl Iterator<Item = (u32, &[u8])> {
    std::iter::from_fn(move || {
        let (slot, rest) = link.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let content;
        (content, link) = rest.split_at_checked(u32::from_le_bytes(*length) as usize)?;
        Some((u32::from_le_bytes(*slot), content))
    })
}
