//! A row's position: a path of steps that compares as bytes, and does not depend on how rows are chunked.
//!
//! It starts as the row's number in its source. An expansion adds a step behind, and a union puts its arm in
//! front. Order, journal keys and the row numbers of errors all come from it, so its bytes are a stored format.

use std::sync::Arc;

use arrow::array::{Array, AsArray, BinaryArray, BinaryBuilder, UInt32Array};
use arrow::buffer::OffsetBuffer;
use rowcrew_contract::Result;

use crate::arrow_error;

/// A step is a byte of its kind and its number's length, then that number, big-endian.
const ARM: u8 = 0x10;
const ROW: u8 = 0x20;
const CHILD: u8 = 0x30;
const LATE: u8 = 0x40;
const ITERATION: u8 = 0x50;
const KEY: u8 = 0x60;

/// The positions of a chunk's rows, in ascending order, and their [`crate::links`] if any are in use.
#[derive(Debug, Clone, PartialEq)]
pub struct Positions {
    // Shared, as a Loop clones and moves chunks of one row many times over.
    pub(crate) paths: Arc<BinaryArray>,
    pub(crate) links: Option<Arc<BinaryArray>>,
}

impl Positions {
    /// Rows of a source, numbered from 0.
    pub fn of_source(first: u64, rows: usize) -> Self {
        let end = first + rows as u64;
        // Each step is written as a whole word, whose rest the next one writes over.
        let mut bytes = vec![0; rows * step_bytes(end) + size_of::<u64>()];
        let mut length = 0;
        let ends = (first..end).map(|row| {
            let digits = step_bytes(row) - 1;
            bytes[length] = ROW | digits as u8;
            bytes[length + 1..][..8].copy_from_slice(&row.rotate_right(8 * digits as u32).to_be_bytes());
            length += 1 + digits;
            length as i32
        });
        let offsets = OffsetBuffer::new(std::iter::once(0).chain(ends).collect::<Vec<_>>().into());
        bytes.truncate(length);
        Self { paths: BinaryArray::new(offsets, bytes.into(), None).into(), links: None }
    }

    /// From the bytes of positions, which ascend.
    pub fn from_bytes<'a>(positions: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut built = BinaryBuilder::with_capacity(0, 0);
        positions.into_iter().for_each(|position| built.append_value(position));
        Self { paths: built.finish().into(), links: None }
    }

    /// One for each row.
    pub fn with_links<'a>(self, links: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { links: Some(Self::from_bytes(links).paths), ..self }
    }

    /// With those of as many other rows.
    pub fn with_links_of(self, other: &Self) -> Self {
        Self { links: other.links.clone(), ..self }
    }

    pub fn without_links(self) -> Self {
        Self { links: None, ..self }
    }

    pub fn has_links(&self) -> bool {
        self.links.is_some()
    }

    /// Empty where there is none.
    #[inline]
    pub fn link(&self, row: usize) -> &[u8] {
        self.links.as_ref().map_or(&[], |links| links.value(row))
    }

    /// After all positions that are not late: for rows that fail at the end of a node, behind those that failed at its start.
    pub fn late(&self) -> Self {
        self.rebuilt(0..self.len(), |position, row| {
            push_step(position, LATE, 0);
            position.extend(self.get(row));
        })
    }

    pub fn len(&self) -> usize {
        self.paths.len()
    }

    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        self.paths.value(row)
    }

    /// As one arm of a union: after all rows of the arms before it.
    pub fn in_arm(&self, arm: usize) -> Self {
        self.rebuilt(0..self.len(), |position, row| {
            push_step(position, ARM, arm as u64);
            position.extend(self.get(row));
        })
    }

    /// The positions of rows that each came from one of these. `parents` ascends, and may repeat.
    pub fn expanded(&self, parents: &UInt32Array) -> Self {
        let (mut previous, mut child) = (None, 0);
        self.rebuilt(parents.values().iter().map(|parent| *parent as usize), |position, parent| {
            child = if previous.replace(parent) == Some(parent) { child + 1 } else { 0 };
            position.extend(self.get(parent));
            push_step(position, CHILD, child);
        })
    }

    pub fn take(&self, rows: &UInt32Array) -> Result<Self> {
        let take = |all: &BinaryArray| {
            Ok(Arc::new(arrow::compute::take(all, rows, None).map_err(arrow_error)?.as_binary().clone()))
        };
        Ok(Self { paths: take(&self.paths)?, links: self.links.as_deref().map(take).transpose()? })
    }

    pub fn slice(&self, skip: usize, rows: usize) -> Self {
        let slice = |all: &BinaryArray| Arc::new(all.slice(skip, rows));
        Self { paths: slice(&self.paths), links: self.links.as_deref().map(slice) }
    }

    pub(crate) fn concat(all: &[&Self]) -> Result<Self> {
        let paths: Vec<&dyn Array> = all.iter().map(|positions| &*positions.paths as &dyn Array).collect();
        let paths = arrow::compute::concat(&paths).map_err(arrow_error)?.as_binary().clone();
        let joined = Self { paths: paths.into(), links: None };
        let links = all.iter().flat_map(|positions| (0..positions.len()).map(|row| positions.link(row)));
        Ok(if all.iter().any(|positions| positions.has_links()) { joined.with_links(links) } else { joined })
    }

    fn rebuilt(&self, rows: impl Iterator<Item = usize> + Clone, mut write: impl FnMut(&mut Vec<u8>, usize)) -> Self {
        let mut built = BinaryBuilder::with_capacity(rows.size_hint().0, rows.size_hint().0 * 8);
        let mut position = Vec::new();
        for row in rows.clone() {
            position.clear();
            write(&mut position, row);
            built.append_value(&position);
        }
        let rebuilt = Self { paths: built.finish().into(), links: None };
        if self.has_links() { rebuilt.with_links(rows.map(|row| self.link(row))) } else { rebuilt }
    }
}

/// The arms that a row took, from the last union back to the first, and its number in its source, from 0.
pub fn origin(mut position: &[u8]) -> (Vec<usize>, u64) {
    let mut arms = Vec::new();
    while let Some((head, rest)) = position.split_first() {
        let (digits, rest) = rest.split_at(usize::from(head & 0x0f).min(rest.len()));
        let number = digits.iter().fold(0, |number, digit| number << 8 | u64::from(*digit));
        match head & 0xf0 {
            ARM => arms.push(number as usize),
            LATE => {}
            _ => return (arms, number),
        }
        position = rest;
    }
    (arms, 0)
}

/// Turns a row's position into that of its `child`th child, from 0.
pub fn push_child(position: &mut Vec<u8>, child: u64) {
    push_step(position, CHILD, child);
}

/// Turns the position of an iteration's first row into what the positions within that iteration continue.
pub fn push_iteration(position: &mut Vec<u8>) {
    push_step(position, ITERATION, 0);
}

/// What the positions within a cached call continue: they belong to its key, whichever row asks.
pub fn of_key(key: [u8; 16]) -> Vec<u8> {
    [&[KEY][..], &key].concat()
}

/// After every position that continues this one.
pub fn past(position: &[u8]) -> Vec<u8> {
    [position, &[u8::MAX]].concat()
}

fn push_step(position: &mut Vec<u8>, kind: u8, number: u64) {
    let digits = step_bytes(number) - 1;
    position.push(kind | digits as u8);
    position.extend(&number.to_be_bytes()[8 - digits..]);
}

#[inline]
fn step_bytes(number: u64) -> usize {
    9 - number.leading_zeros() as usize / 8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_compare_in_the_order_of_rows() {
        let source = Positions::of_source(0, 70_000);
        let expanded = source.expanded(&[vec![0; 300], vec![1, 256, 256]].concat().into());
        let arms = [expanded.in_arm(0), source.in_arm(1)];
        let all: Vec<&[u8]> = arms.iter().flat_map(|arm| (0..arm.len()).map(|row| arm.get(row))).collect();
        assert!(all.is_sorted_by(|earlier, later| earlier < later));
    }

    #[test]
    fn the_bytes_are_a_stored_format_and_tell_the_origin() {
        let positions = Positions::of_source(258, 1).expanded(&vec![0, 0].into()).in_arm(0).in_arm(2);
        assert_eq!(positions.get(1), [0x11, 2, 0x10, 0x22, 1, 2, 0x31, 1]);
        assert_eq!(origin(positions.get(1)), (vec![2, 0], 258));
        for first in [0, 254, 65_534, (1 << 56) - 2] {
            let source = Positions::of_source(first, 4);
            for row in 0..4 {
                let mut expected = Vec::new();
                push_step(&mut expected, ROW, first + row as u64);
                assert_eq!(source.get(row), expected);
            }
        }
    }
}
