//! Functions on json lists. Any other json value fails its row.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Int64Array};
use rowcrew_contract::{Limits, Result};
use rowcrew_rows::build_texts;
use rowcrew_rows::json::{self, Kind, RawValue};

use super::compare::json_order;
use super::convert::unreadable;
use super::{Faults, at};
use crate::term::{Comparison, OnList};

/// The first operand is the list. Each has a value for every row, or one for all.
pub fn apply(
    function: OnList,
    operands: &[ArrayRef],
    rows: usize,
    limits: &Limits,
    faults: &mut Faults,
) -> Result<ArrayRef> {
    let operand = |index: usize, row| {
        let texts = operands[index].as_string::<i32>();
        let row = at(operands[index].len(), row);
        operands[index].is_valid(row).then(|| texts.value(row))
    };
    let list = |row, faults: &mut Faults| faults.keep(row, elements(operand(0, row)?));
    match function {
        OnList::Length => {
            Ok(Arc::new((0..rows).map(|row| Some(list(row, faults)?.len() as i64)).collect::<Int64Array>()))
        }
        OnList::Has => {
            let has = |row| {
                let (list, wanted) = (list(row, faults)?, operand(1, row)?);
                let order = |element: &RawValue| json_order(Comparison::Equal, element.get(), wanted);
                Some(list.into_iter().any(|element| order(element).is_ok_and(|order| order.is_eq())))
            };
            Ok(Arc::new((0..rows).map(has).collect::<BooleanArray>()))
        }
        OnList::Join => build_texts(rows, |row, text| {
            let Some((list, separator)) = list(row, faults).zip(operand(1, row)) else { return false };
            let values = list.into_iter().filter(|element| json::kind(element) != Kind::Null);
            let texts: Vec<Cow<str>> = values.map(|value| json::string(value).unwrap_or(value.get().into())).collect();
            if texts.iter().map(|text| text.len() + separator.len()).sum::<usize>() > limits.record_bytes {
                faults.fail(row, limits.record_too_large("the text"));
                return false;
            }
            text.push_str(&texts.join(separator));
            true
        }),
    }
}

fn elements(text: &str) -> Result<Vec<&RawValue>> {
    let list = serde_json::from_str(text).ok().and_then(json::elements);
    list.ok_or_else(|| unreadable(text, "a list").mend("read the list by its path, or leave such rows out with IF"))
}
