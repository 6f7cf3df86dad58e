//! SQLite's values as text, and back. Any column may hold any value there, so its declared type is only a claim.

use rowcrew_contract::Result;
use rowcrew_rows::Type;
use rowcrew_rows::json::{self, Kind, RawValue};
use rusqlite::Column;
use rusqlite::types::{Value as Theirs, ValueRef};

use crate::db::holds::Holds;
use crate::db::number::Number;
use crate::db::rows::{Field, Rows, Value};
use crate::db::statement::{DECIMAL, Param};

/// By SQLite's own rules for a column's affinity, and by the names that people give to the types that it lacks.
pub fn holds(type_name: &str) -> Holds {
    let name = type_name.to_ascii_uppercase();
    let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
    let scale = name.split_once(',').and_then(|(_, scale)| scale.trim_matches([' ', ')']).parse().ok());
    match () {
        () if has(&["JSON"]) => Holds::Json,
        () if name == "DECIMAL TEXT" => Holds::Decimal { scale: None },
        () if has(&["INT"]) && !has(&["POINT", "INTERVAL"]) => Holds::Integer,
        () if has(&["CHAR", "CLOB", "TEXT"]) => Holds::ANY_TEXT,
        () if has(&["BLOB"]) => Holds::Bytes { exactly: None },
        () if has(&["REAL", "FLOA", "DOUB"]) => Holds::Float { is_single: false, scale: None },
        () if has(&["BOOL"]) => Holds::Boolean,
        () if has(&["DATETIME", "TIMESTAMP"]) => Holds::Timestamp { places: 6 },
        () if name == "DATE" => Holds::Date,
        () if name.is_empty() => Holds::Other,
        () => Holds::Numeric { scale },
    }
}

pub fn field(column: &Column) -> Field {
    let claim = match holds(column.decl_type().unwrap_or_default()) {
        Holds::Text { .. } => return Field::sure(column.name(), Type::Text),
        Holds::Integer => Some(Type::Integer),
        Holds::Numeric { scale: Some(scale @ 0..=38) } => Some(Type::Decimal { scale: scale as u8, fixed: true }),
        Holds::Decimal { .. } => Some(DECIMAL),
        Holds::Float { .. } => Some(Type::Float),
        Holds::Boolean => Some(Type::Boolean),
        Holds::Date => Some(Type::Date),
        Holds::Timestamp { .. } => Some(Type::Timestamp),
        Holds::Json => Some(Type::Json),
        _ => None,
    };
    Field::claimed(column.name(), claim)
}

pub fn push(value: ValueRef, column: usize, rows: &mut Rows) -> Result<()> {
    match value {
        ValueRef::Null => rows.push(Value::Null),
        ValueRef::Integer(number) => rows.push_integer(number),
        ValueRef::Real(number) => rows.push_float(number),
        ValueRef::Text(text)
            if rows.fields[column].ty == Some(DECIMAL)
                && let Some(digits) = as_number(text) =>
        {
            rows.push(Value::Number(digits));
        }
        ValueRef::Text(text) => rows.push_utf8(text, column)?,
        ValueRef::Blob(bytes) => rows.push_bytes(bytes),
    }
    Ok(())
}

/// A decimal is a float where that keeps its digits, and otherwise text.
pub fn bound(param: &Param) -> Theirs {
    let (ty, text) = match param.scalar() {
        Param::Null(_) => return Theirs::Null,
        Param::Bytes(bytes) => return Theirs::Blob(bytes),
        Param::Spelt(ty, text) => (ty, text),
    };
    let typed = match ty {
        Type::Integer | Type::Decimal { .. } => {
            text.parse().ok().map(Theirs::Integer).or_else(|| Number::parse(&text)?.float().map(Theirs::Real))
        }
        Type::Float => text.parse().ok().filter(|number: &f64| !number.is_nan()).map(Theirs::Real),
        Type::Boolean => Some(Theirs::Integer((text == "true").into())),
        _ => None,
    };
    typed.unwrap_or(Theirs::Text(text))
}

/// A value that `holds` fitted. A column of decimals as text must not get them by way of a float.
pub fn stored(holds: &Holds, value: Value) -> Theirs {
    match (holds, value) {
        (Holds::Decimal { .. }, Value::Number(digits)) => Theirs::Text(digits.into()),
        _ => bound(&holds.param(value)),
    }
}

fn as_number(text: &[u8]) -> Option<&str> {
    let value: &RawValue = serde_json::from_slice(text).ok()?;
    (json::kind(value) == Kind::Number).then(|| value.get())
}
