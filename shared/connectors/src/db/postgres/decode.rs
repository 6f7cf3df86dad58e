//! PostgreSQL's binary values as text. The server is asked to spell the rarer types itself.

use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Type as Own, text};
use tokio_postgres::Column;
use tokio_postgres::types::{FromSql, Kind, Type};

use super::table::numeric_limits;
use crate::db::rows::{Field, Rows, Value};
use crate::db::statement::DECIMAL;

/// PostgreSQL counts from the year 2000.
const EPOCH_DAYS: i32 = 10_957;
const EPOCH_MICROS: i64 = EPOCH_DAYS as i64 * 86_400_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Decoder {
    Boolean,
    Integer,
    Float,
    Numeric,
    Date,
    Timestamp { is_zoned: bool },
    Text,
    Json,
    Jsonb,
    Bytes,
    Uuid,
}

pub struct Raw<'a>(pub &'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Box<dyn std::error::Error + Sync + Send>> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

pub fn alias(place: usize) -> String {
    format!("c{place}")
}

/// A result's column as a field, and the expression over its `alias` that gives a type with a decoder.
pub fn plan((place, column): (usize, &Column)) -> (Field, String) {
    let (name, alias) = (column.name(), alias(place));
    let ty = match (Decoder::of(column.type_()), column.type_().kind()) {
        (None, Kind::Array(element)) => {
            let cast = if Decoder::of(element).is_some() || *element == Type::INET { "" } else { "::text[]" };
            return (Field::sure(name, Own::Json), format!("to_json({alias}{cast})"));
        }
        // Its cast to text would add `/32` to a host's address.
        (None, _) if *column.type_() == Type::INET => {
            return (Field::sure(name, Own::Text), format!("abbrev({alias})"));
        }
        (None, _) if *column.type_() == Type::MONEY => {
            return (Field::claimed(name, None), format!("{alias}::numeric"));
        }
        (None, _) => return (Field::sure(name, Own::Text), format!("{alias}::text")),
        (Some(Decoder::Numeric), _) => match numeric_limits(column.type_modifier()) {
            Some((digits, scale @ 0..=38)) => {
                let field = Field::sure(name, Own::Decimal { scale: scale as u8, fixed: true });
                return (Field { is_sure: digits <= Own::DECIMAL_DIGITS.into(), ..field }, alias);
            }
            _ => return (Field::claimed(name, Some(DECIMAL)), alias),
        },
        (Some(Decoder::Boolean), _) => Own::Boolean,
        (Some(Decoder::Integer), _) => Own::Integer,
        (Some(Decoder::Float), _) => Own::Float,
        (Some(Decoder::Date), _) => Own::Date,
        (Some(Decoder::Timestamp { .. }), _) => Own::Timestamp,
        (Some(Decoder::Json | Decoder::Jsonb), _) => Own::Json,
        (Some(Decoder::Text | Decoder::Bytes | Decoder::Uuid), _) => Own::Text,
    };
    (Field::sure(name, ty), alias)
}

impl Decoder {
    pub fn of(ty: &Type) -> Option<Self> {
        Some(match *ty {
            Type::BOOL => Self::Boolean,
            Type::INT2 | Type::INT4 | Type::INT8 => Self::Integer,
            Type::FLOAT4 | Type::FLOAT8 => Self::Float,
            Type::NUMERIC => Self::Numeric,
            Type::DATE => Self::Date,
            Type::TIMESTAMP | Type::TIMESTAMPTZ => Self::Timestamp { is_zoned: *ty == Type::TIMESTAMPTZ },
            Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME | Type::VOID => Self::Text,
            Type::JSON => Self::Json,
            Type::JSONB => Self::Jsonb,
            Type::BYTEA => Self::Bytes,
            Type::UUID => Self::Uuid,
            _ if matches!(ty.kind(), Kind::Enum(_)) => Self::Text,
            _ => return None,
        })
    }

    #[inline]
    pub fn push(self, value: Option<Raw>, column: usize, rows: &mut Rows) -> Result<()> {
        let Some(Raw(bytes)) = value else {
            rows.push(Value::Null);
            return Ok(());
        };
        match (self, bytes) {
            (Self::Text | Self::Json, text) | (Self::Jsonb, [1, text @ ..]) => rows.push_utf8(text, column)?,
            (Self::Bytes, _) => rows.push_bytes(bytes),
            (Self::Boolean, [truth]) => rows.push(Value::Text(if *truth == 0 { "false" } else { "true" })),
            (Self::Integer, &[high, low]) => rows.push_integer(i16::from_be_bytes([high, low])),
            (Self::Integer, [_, _, _, _]) => rows.push_integer(i32::from_be_bytes(sized(bytes)?)),
            (Self::Integer, _) => rows.push_integer(i64::from_be_bytes(sized(bytes)?)),
            (Self::Float, [_, _, _, _]) => rows.push_single(f32::from_be_bytes(sized(bytes)?)),
            (Self::Float, _) => rows.push_float(f64::from_be_bytes(sized(bytes)?)),
            (Self::Numeric, _) => push_numeric(bytes, rows)?,
            (Self::Date, _) => match i32::from_be_bytes(sized(bytes)?) {
                i32::MIN => rows.push(Value::Text("-infinity")),
                i32::MAX => rows.push(Value::Text("infinity")),
                days => rows.push_text(|out| text::write_date(days.saturating_add(EPOCH_DAYS), out)),
            },
            (Self::Timestamp { is_zoned }, _) => match i64::from_be_bytes(sized(bytes)?) {
                i64::MIN => rows.push(Value::Text("-infinity")),
                i64::MAX => rows.push(Value::Text("infinity")),
                micros => rows.push_timestamp(micros.checked_add(EPOCH_MICROS).ok_or_else(malformed)?, is_zoned),
            },
            (Self::Uuid, _) => {
                let uuid = uuid::Uuid::from_bytes(sized(bytes)?).hyphenated();
                rows.push(Value::Text(uuid.encode_lower(&mut uuid::Uuid::encode_buffer())));
            }
            (Self::Boolean | Self::Jsonb, _) => return Err(malformed()),
        }
        Ok(())
    }
}

/// A count, the power of the first group, a sign and a scale, and then groups of four digits.
fn push_numeric(bytes: &[u8], rows: &mut Rows) -> Result<()> {
    let ([_, weight, sign, scale, groups @ ..], []) = bytes.as_chunks::<2>() else { return Err(malformed()) };
    let (weight, scale) = (i32::from(i16::from_be_bytes(*weight)), usize::from(u16::from_be_bytes(*scale)));
    let group = |power: i32| {
        let found = usize::try_from(weight - power).ok().and_then(|place| groups.get(place));
        found.map_or(0, |group| u16::from_be_bytes(*group))
    };
    let digits = |group: u16| [1000, 100, 10, 1].map(|unit| char::from(b'0' + (group / unit % 10) as u8));
    match sign[0] {
        0xc0 => rows.push(Value::Text("NaN")),
        0xd0 => rows.push(Value::Text("Infinity")),
        0xf0 => rows.push(Value::Text("-Infinity")),
        sign => rows.push_number(|out| {
            out.extend([if sign == 0x40 { "-" } else { "" }, itoa::Buffer::new().format(group(weight.max(0)))]);
            out.extend((0..weight).rev().flat_map(|power| digits(group(power))));
            out.extend((scale > 0).then_some('.'));
            out.extend((1..).flat_map(|power| digits(group(-power))).take(scale));
        }),
    }
    Ok(())
}

fn sized<const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| malformed())
}

pub fn malformed() -> Error {
    Error::new(Code::InvalidAnswer, "the server sent a value that cannot be read")
        .mend("cast it to `text` in a `query`")
}
