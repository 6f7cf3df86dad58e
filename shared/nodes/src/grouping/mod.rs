//! What a Group By and a pivot share: rows are grouped by keys, and each group is reduced to a few values.
//!
//! | Step | A record's key | Its payload |
//! |---|---|---|
//! | scatter | The group, `HEAD`, and its first position in the chunk | Its link, its keys, and partial states |
//! | scatter | The group, a measure's number, one value, and its position | For `MEDIAN` and `DISTINCT` |
//! | reduce | The position of the group's first row | Its link, its keys, and whole states |
//!
//! So a group's partial states arrive in input order, then its values arrive sorted, and none of them need be held.
//! These layouts are stored: a change to one needs a new `records::LAYOUT`.

mod bytes;
mod groups;
mod json;
mod keys;
mod measure;
mod partial;
mod reducing;
mod results;
mod state;
#[cfg(test)]
mod tests;
mod values;

pub(crate) use bytes::{push_piece, take_number, take_piece};
pub(crate) use groups::{Groups, Heads};
pub(crate) use keys::Keys;
pub(crate) use measure::Measure;
pub(crate) use reducing::{Fold, Reduced, Reducing};
pub(crate) use state::State;
pub(crate) use values::Accumulator;

/// Sorts before every measure's number.
const HEAD: u8 = 0;
