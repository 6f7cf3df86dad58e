//! A row's position: a path of steps that compares as bytes, and does not depend on how rows are chunked.
//!
//! It starts as the row's number in its source. An expansion adds a step behind, and a union puts its arm in
//! front. Order, journal keys and the row numbers of errors all come from it, so its bytes are a stored format.

use arrow::array::{Array, BinaryArray, BinaryBuilder, UInt32Array};
use rowcrew_contract::Result;

use crate::arrow_error;

/// A step is a byte of its kind and its number's length, then that number, big-endian.
const ARM: u8 = 0x10;
const ROW: u8 = 0x20;
const CHILD: u8 = 0x30;
const LATE: u8 = 0x40;

/// The positions of a chunk's rows, in ascending order.
#[derive(Debug, Clone, PartialEq)]
pub struct Positions(pub(crate) BinaryArray);

impl Positions {
    /// Rows of a source, numbered from 0.
    pub fn of_source(first: u64, rows: usize) -> Self {
        let mut built = BinaryBuilder::with_capacity(rows, rows * 4);
        let mut position = Vec::new();
        for row in first..first + rows as u64 {
            position.clear();
            push_step(&mut position, ROW, row);
            built.append_value(&position);
        }
        Self(built.finish())
    }

    /// From the bytes of positions, which ascend.
    pub fn from_bytes<'a>(positions: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self(BinaryArray::from_iter_values(positions))
    }

    /// After all positions that are not late: for rows that fail at the end of a node, behind those that failed at its start.
    pub fn late(&self) -> Self {
        self.rebuilt(0..self.len(), |position, row| {
            push_step(position, LATE, 0);
            position.extend(self.get(row));
        })
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, row: usize) -> &[u8] {
        self.0.value(row)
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
        let taken = arrow::compute::take(&self.0, rows, None).map_err(arrow_error)?;
        Ok(Self(taken.to_data().into()))
    }

    fn rebuilt(&self, rows: impl Iterator<Item = usize>, mut write: impl FnMut(&mut Vec<u8>, usize)) -> Self {
        let mut built = BinaryBuilder::new();
        let mut position = Vec::new();
        for row in rows {
            position.clear();
            write(&mut position, row);
            built.append_value(&position);
        }
        Self(built.finish())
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

fn push_step(position: &mut Vec<u8>, kind: u8, number: u64) {
    let skipped = number.leading_zeros() as usize / 8;
    position.push(kind | (8 - skipped) as u8);
    position.extend(&number.to_be_bytes()[skipped..]);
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
    }
}
