//! A miss carries its key in its link. So where Code guesses or loses a link, the write-back must know of it.

use rowcrew_contract::{Code, Error};
use rowcrew_rows::Positions;
use rowcrew_rows::links::{self, Lineage};

use super::keys::slot_of;

/// One of these is the first byte of a mark. The name of the node at fault follows.
const MISSING: u8 = 1;
/// It also stands in front of each key that such a row carries.
pub(super) const GUESSED: u8 = u8::MAX;

/// No reader has this name.
fn slot() -> u32 {
    slot_of("")
}

/// Marks the rows of `node` whose keys are lost, or only guessed: by their place, or as several rows for one input.
pub fn mark(positions: &Positions, node: &str, lineages: &[Lineage]) -> Positions {
    let doubt = |row: usize| match lineages[row] {
        Lineage::ByPosition(_) => Some(GUESSED),
        Lineage::Row(_) if lineages.len() > 1 => Some(GUESSED),
        Lineage::Missing => Some(MISSING),
        Lineage::Row(_) | Lineage::Rows(_) => None,
    };
    let marks = (0..lineages.len()).filter_map(|row| Some((row, [&[doubt(row)?], node.as_bytes()].concat())));
    let is_guess = |row, slot| doubt(row) == Some(GUESSED) && links::CACHE_KEYS.contains(&slot);
    let positions = links::prefixed(positions, |row, slot| if is_guess(row, slot) { &[GUESSED] } else { &[] });
    links::set(&positions, slot(), marks)
}

/// What happened before a reader is nothing to its keys.
pub(super) fn cleared(positions: Positions) -> Positions {
    let marked: Vec<usize> =
        (0..positions.len()).filter(|row| links::find(positions.link(*row), slot()).is_some()).collect();
    if marked.is_empty() { positions } else { links::set(&positions, slot(), marked.into_iter().map(|row| (row, []))) }
}

/// For a row that has the values to write back.
pub(super) fn warning(link: &[u8], is_unconfirmed: bool) -> Option<Error> {
    let mark = links::find(link, slot()).and_then(<[u8]>::split_first);
    let node = mark.map_or("Code".into(), |(_, node)| format!("`{}`", String::from_utf8_lossy(node)));
    let cause = match mark {
        Some((&MISSING, _)) => format!("nothing ties rows of {node} to their keys, so they are not stored"),
        _ if is_unconfirmed => {
            format!("rows of {node} do not show the key that missed in their place, so they are not stored")
        }
        _ => return None,
    };
    Some(Error::new(Code::NeverCached, cause).mend("return each row's `pairedItem` there"))
}
