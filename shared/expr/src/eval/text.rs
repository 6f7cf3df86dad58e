//! Joining and matching text.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::kernels::comparison;
use arrow::compute::nullif;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Type, arrow_error, build_texts};

use super::compare::Operand;
use super::{Faults, at};
use crate::library::narrowing;
use crate::term::{Joining, Term};

const KEY_SEPARATOR: char = '\u{1}';
const KEY_ESCAPE: char = '\u{2}';

/// Fails the texts that are larger than a record may be, so that nested calls cannot double one without end.
pub fn within_limit(values: ArrayRef, limits: &Limits, faults: &mut Faults) -> Result<ArrayRef> {
    let texts = values.as_string_opt::<i32>().filter(|texts| texts.value_data().len() > limits.record_bytes);
    let Some(texts) = texts else { return Ok(values) };
    let too_large: BooleanArray = texts.iter().map(|text| Some(text?.len() > limits.record_bytes)).collect();
    too_large.values().set_indices().for_each(|row| faults.fail(row, limits.record_too_large("the text")));
    nullif(&values, &too_large).map_err(arrow_error)
}

/// As in PostgreSQL: empty text has no parts, an empty separator cuts nowhere, and a null one everywhere.
pub fn split(texts: &ArrayRef, separators: &ArrayRef) -> Result<ArrayRef> {
    let (texts, separators) = (texts.as_string::<i32>(), separators.as_string::<i32>());
    build_texts(texts.len(), |row, list| {
        let text = texts.value(row);
        let parts: Vec<&str> = match separators.is_valid(row).then(|| separators.value(row)) {
            _ if text.is_empty() => Vec::new(),
            Some("") => vec![text],
            Some(separator) => text.split(separator).collect(),
            None => text.split_inclusive(|_| true).collect(),
        };
        list.push_str(&serde_json::Value::from(parts).to_string());
        texts.is_valid(row)
    })
}

pub fn join(
    how: Joining,
    terms: &[Term],
    values: &[ArrayRef],
    rows: usize,
    limits: &Limits,
    faults: &mut Faults,
) -> Result<ArrayRef> {
    let writers: Vec<_> =
        terms.iter().zip(values).map(|(term, values)| (TextWriter::new(term.ty, values), values.len())).collect();
    let mut scratch = String::new();
    build_texts(rows, |row, text| {
        let mut parts = writers.iter().map(|(writer, len)| (writer, at(*len, row)));
        let separator = if how == Joining::Separated { parts.next() } else { None };
        if separator.is_some_and(|(writer, row)| writer.is_null(row)) {
            return false;
        }
        let mut is_first = true;
        for (writer, place) in parts {
            match (how, writer.is_null(place)) {
                (Joining::Strict, true) => return false,
                (Joining::CacheKey, is_null) => {
                    text.extend((!is_first).then_some(KEY_SEPARATOR));
                    scratch.clear();
                    writer.write(place, &mut scratch);
                    push_key_part((!is_null).then_some(&scratch), text);
                }
                (_, true) => continue,
                (_, false) => {
                    separator.iter().filter(|_| !is_first).for_each(|(writer, row)| writer.write(*row, text));
                    writer.write(place, text);
                }
            }
            is_first = false;
            if text.len() > limits.record_bytes {
                faults.fail(row, limits.record_too_large("the text"));
                return false;
            }
        }
        true
    })
}

/// Keys are stored, so this escaping is a format: it must not change.
fn push_key_part(part: Option<&str>, key: &mut String) {
    let Some(part) = part else { return key.extend([KEY_ESCAPE, '0']) };
    if part.bytes().all(|byte| byte >= b' ') {
        return key.push_str(part);
    }
    for character in part.chars() {
        match character {
            KEY_SEPARATOR => key.extend([KEY_ESCAPE, '1']),
            KEY_ESCAPE => key.extend([KEY_ESCAPE, '2']),
            plain => key.push(plain),
        }
    }
}

pub fn like(any_case: bool, operands: &[ArrayRef], rows: usize, faults: &mut Faults) -> Result<ArrayRef> {
    let kernel = if any_case { comparison::ilike } else { comparison::like };
    narrowing(operands, rows, &Type::Boolean.arrow(), faults, &|operands, _| match kernel(
        &Operand(operands[0].clone()),
        &Operand(operands[1].clone()),
    ) {
        Ok(matches) => Ok(Arc::new(matches)),
        Err(_) => Err(Error::new(Code::ExpressionFailed, "the pattern is too long").mend("use CONTAINS instead")),
    })
}
