//! A row's nearest parents, in a run that keeps its rows. Each is named by its port's slot and its position there.

use itertools::Itertools;

use super::{TRAIL, find, push_piece, set, take_piece};
use crate::Positions;

/// A group may have millions. The same ones are kept in whatever order its rows are merged.
pub const MOST_PARENTS: usize = 20;

/// The parents' ports and positions, and whether there are more.
pub fn parents(link: &[u8]) -> (Vec<(u32, &[u8])>, bool) {
    let named = names(find(link, TRAIL).unwrap_or_default()).filter_map(|name| name.split_first_chunk());
    let mut parents: Vec<_> = named.map(|(port, position)| (u32::from_be_bytes(*port), position)).collect();
    let has_more = parents.len() > MOST_PARENTS;
    parents.truncate(MOST_PARENTS);
    (parents, has_more)
}

/// With nothing else in their links.
pub fn alone(positions: &Positions) -> Positions {
    let trails = (0..positions.len()).filter_map(|row| Some((row, find(positions.link(row), TRAIL)?)));
    set(&positions.clone().without_links(), TRAIL, trails)
}

pub(super) fn unite(one: &[u8], other: &[u8], content: &mut Vec<u8>) {
    names(one).merge(names(other)).dedup().take(MOST_PARENTS + 1).for_each(|name| push_piece(content, name));
}

fn names(mut content: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || take_piece(&mut content))
}
