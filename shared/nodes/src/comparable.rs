//! Values as text that compares as the values do, for keys whose own bytes do not: `json`, and numbers of two types.

use std::fmt::Write;

use arrow::array::{ArrayRef, AsArray};
use rowcrew_contract::Result;
use rowcrew_rows::json::{self, Kind, RawValue};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Type, build_texts};

/// Of a `json` column: false, true, numbers by value, strings by code point, and then lists and objects by their text.
pub fn json_values(column: &ArrayRef) -> Result<ArrayRef> {
    let mut values = column.as_string::<i32>().iter();
    build_texts(column.len(), |_, key| values.next().flatten().map(|value| write_json(value, key)).is_some())
}

/// Of any column: the number that each value spells, and null where it spells none.
pub fn numbers(ty: Type, column: &ArrayRef) -> Result<ArrayRef> {
    let (writer, mut text) = (TextWriter::new(ty, column), String::new());
    build_texts(column.len(), |row, key| {
        text.clear();
        writer.write(row, &mut text);
        write_number(&text, key).is_some()
    })
}

/// Of any column: each value as a file would show it.
pub fn spellings(ty: Type, column: &ArrayRef) -> Result<ArrayRef> {
    let writer = TextWriter::new(ty, column);
    build_texts(column.len(), |row, key| (!writer.is_null(row)).then(|| writer.write(row, key)).is_some())
}

fn write_json(text: &str, key: &mut String) {
    let value = serde_json::from_str::<&RawValue>(text).ok();
    let string = value.and_then(json::string);
    match (value.map(json::kind), string) {
        (Some(Kind::Boolean), _) => key.extend(["0", text]),
        (Some(Kind::Number), _) if write_number(text, key).is_some() => {}
        (_, Some(string)) => key.extend(["4", &string]),
        _ => key.extend(["5", text]),
    }
}

/// Its sign as 1, 2 or 3, its magnitude, and its significant digits. Below zero, the last two count backwards.
pub fn write_number(text: &str, key: &mut String) -> Option<()> {
    /// Makes every magnitude a positive number of ten digits.
    const MIDDLE: i64 = 5_000_000_000;
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let (exponent, digits) = (exponent.parse::<i32>().ok()?, whole.bytes().chain(places.bytes()));
    if digits.clone().next().is_none() || !digits.clone().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    let Some(leading_zeros) = digits.clone().position(|digit| digit != b'0') else {
        key.push('2');
        return Some(());
    };
    let trailing_zeros = digits.clone().rev().take_while(|digit| *digit == b'0').count();
    let significant = digits.take(whole.len() + places.len() - trailing_zeros).skip(leading_zeros);
    let magnitude = i64::from(exponent) + whole.len() as i64 - leading_zeros as i64;
    if text.starts_with('-') {
        write!(key, "1{}", MIDDLE - magnitude).ok()?;
        key.extend(significant.map(|digit| char::from(b'9' - digit + b'0')).chain(['~']));
    } else {
        write!(key, "3{}", MIDDLE + magnitude).ok()?;
        key.extend(significant.map(char::from));
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_values_order_by_kind_and_then_by_value() {
        let ascending: &[&[&str]] = &[
            &["false"],
            &["true"],
            &["-1e400"],
            &["-10", "-1e1", "-10.00"],
            &["-1.25"],
            &["-1.2"],
            &["-0.001"],
            &["0", "-0", "0.0e9"],
            &["0.001", "1E-3"],
            &["1.2", "1.20"],
            &["1.25"],
            &["9"],
            &["10"],
            &["123456789012345678901234567890123456789012"],
            &["123456789012345678901234567890123456789013"],
            &[r#""""#],
            &[r#""10""#],
            &[r#""a""#, r#""\u0061""#],
            &[r#""a b""#],
            &["[1]"],
            &["{}"],
        ];
        let key = |text: &&str| {
            let mut key = String::new();
            write_json(text, &mut key);
            key
        };
        let keys: Vec<Vec<String>> = ascending.iter().map(|equals| equals.iter().map(key).collect()).collect();
        assert!(keys.iter().all(|equals| equals.iter().all(|key| *key == equals[0])), "{keys:?}");
        assert!(keys.is_sorted_by(|lower, higher| lower[0] < higher[0]), "{keys:?}");
    }
}
