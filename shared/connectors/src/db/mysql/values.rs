//! MySQL's values as text, and back.

use mysql_async::consts::{ColumnFlags, ColumnType};
use mysql_async::{Column, Value as Theirs};
use rowcrew_contract::Result;
use rowcrew_rows::Type;

use crate::db::rows::{Field, Rows, Value};
use crate::db::statement::Param;

const BINARY: u16 = 63;

pub fn field(column: &Column) -> Field {
    use ColumnType::*;
    let (name, length) = (&*column.name_str(), column.column_length());
    let is_unsigned = column.flags().contains(ColumnFlags::UNSIGNED_FLAG);
    let sure = match column.column_type() {
        MYSQL_TYPE_NULL => return Field::claimed(name, None),
        MYSQL_TYPE_TINY | MYSQL_TYPE_BIT if length == 1 => return Field::claimed(name, Some(Type::Boolean)),
        MYSQL_TYPE_BIT => return Field::claimed(name, Some(Type::Integer)),
        MYSQL_TYPE_LONGLONG if is_unsigned => return Field::claimed(name, Some(Type::Integer)),
        MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL => {
            let ty = Type::Decimal { scale: column.decimals().min(Type::DECIMAL_DIGITS), fixed: true };
            return Field { is_sure: length <= Type::DECIMAL_DIGITS.into(), ..Field::sure(name, ty) };
        }
        MYSQL_TYPE_TINY | MYSQL_TYPE_SHORT | MYSQL_TYPE_INT24 | MYSQL_TYPE_LONG | MYSQL_TYPE_LONGLONG
        | MYSQL_TYPE_YEAR => Type::Integer,
        MYSQL_TYPE_FLOAT | MYSQL_TYPE_DOUBLE => Type::Float,
        MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE => Type::Date,
        MYSQL_TYPE_DATETIME | MYSQL_TYPE_TIMESTAMP => Type::Timestamp,
        MYSQL_TYPE_JSON => Type::Json,
        _ => Type::Text,
    };
    Field::sure(name, sure)
}

pub fn push(value: Theirs, column: &Column, place: usize, rows: &mut Rows) -> Result<()> {
    use ColumnType::*;
    let fraction = |micros: u32| if micros == 0 { String::new() } else { format!(".{micros:06}") };
    match (value, column.column_type()) {
        (Theirs::NULL, _) => rows.push(Value::Null),
        (Theirs::Int(number), _) => rows.push_integer(number),
        (Theirs::UInt(number), _) => rows.push_integer(number),
        (Theirs::Float(number), _) => rows.push_single(number),
        (Theirs::Double(number), _) => rows.push_float(number),
        (Theirs::Date(year, month, day, ..), MYSQL_TYPE_DATE | MYSQL_TYPE_NEWDATE) => {
            rows.push(Value::Text(&format!("{year:04}-{month:02}-{day:02}")));
        }
        (Theirs::Date(year, month, day, hour, minute, second, micros), ty) => {
            let (fraction, zone) = (fraction(micros), if ty == MYSQL_TYPE_TIMESTAMP { "Z" } else { "" });
            rows.push(Value::Text(&format!(
                "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{fraction}{zone}"
            )));
        }
        (Theirs::Time(is_negative, days, hours, minute, second, micros), _) => {
            let (sign, hours) = (if is_negative { "-" } else { "" }, days * 24 + u32::from(hours));
            rows.push(Value::Text(&format!("{sign}{hours:02}:{minute:02}:{second:02}{}", fraction(micros))));
        }
        (Theirs::Bytes(bits), MYSQL_TYPE_BIT) => {
            rows.push_integer(bits.iter().fold(0, |number: u64, byte| number << 8 | u64::from(*byte)));
        }
        (Theirs::Bytes(digits), MYSQL_TYPE_DECIMAL | MYSQL_TYPE_NEWDECIMAL) => {
            let zero_fill = digits.windows(2).take_while(|pair| pair[0] == b'0' && pair[1] != b'.').count();
            rows.push(Value::Number(&String::from_utf8_lossy(&digits[zero_fill..])));
        }
        (Theirs::Bytes(bytes), ty) if column.character_set() == BINARY && ty != MYSQL_TYPE_JSON => {
            rows.push_bytes(&bytes)
        }
        (Theirs::Bytes(text), _) => rows.push_utf8(&text, place)?,
    }
    Ok(())
}

pub fn bound(param: &Param) -> Theirs {
    let (ty, text) = match param.scalar() {
        Param::Null(_) => return Theirs::NULL,
        Param::Bytes(bytes) => return Theirs::Bytes(bytes),
        Param::Spelt(ty, text) => (ty, text),
    };
    let typed = match ty {
        Type::Integer => text.parse().ok().map(Theirs::Int),
        Type::Decimal { .. } => text.parse().ok().map(Theirs::UInt),
        Type::Float => text.parse().ok().filter(|number: &f64| number.is_finite()).map(Theirs::Double),
        Type::Boolean => Some(Theirs::Int((text == "true").into())),
        Type::Timestamp => Some(text.trim_end_matches('Z').replace('T', " ").into()),
        _ => None,
    };
    typed.unwrap_or_else(|| text.into())
}
