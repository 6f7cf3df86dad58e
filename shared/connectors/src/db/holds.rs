//! What a table's column can hold. Databases round and cut without a word, so values are checked before they go.

use rowcrew_contract::Limits;
use rowcrew_rows::json::{self, Kind, RawValue};
use rowcrew_rows::{Type, parse, text};

use super::number::Number;
use super::rows::{Rows, Value};
use super::statement::Param;

/// A value that is too large is left for the database to refuse, which they all do.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Holds {
    Integer,
    Decimal {
        scale: Option<i32>,
    },
    Float {
        is_single: bool,
        scale: Option<i32>,
    },
    Boolean,
    Date,
    Timestamp {
        places: u32,
    },
    /// A time of day or a span of time.
    Clock {
        places: u32,
    },
    Text {
        most: Option<usize>,
        is_padded: bool,
    },
    OneOf(Vec<String>),
    Json,
    Bytes {
        exactly: Option<usize>,
    },
    Uuid,
    Array(Box<Holds>),
    /// SQLite's columns that make a 64-bit integer or float of whatever looks like a number.
    Numeric {
        scale: Option<i32>,
    },
    /// The database reads the value's text.
    Other,
}

/// Why a value does not fit. It completes "…, as …".
pub type Misfit = &'static str;

const ROUNDED: Misfit = "it would be rounded";
const NO_NUMBER: Misfit = "it is no number";

impl Holds {
    pub const ANY_TEXT: Self = Self::Text { most: None, is_padded: false };

    /// Adds the value to `out` as the database is to get it. `text` is as Rowcrew writes `ty`, and JSON for `json`.
    pub fn fit(&self, ty: Type, text: &str, out: &mut Rows) -> Result<(), Misfit> {
        match (self, ty) {
            (Self::Integer | Self::Decimal { scale: None | Some(0..) }, Type::Integer) => out.push(Value::Number(text)),
            (Self::Decimal { scale: most }, Type::Decimal { scale, .. })
                if most.is_none_or(|most| most >= scale.into()) =>
            {
                out.push(Value::Number(text));
            }
            (Self::Date, Type::Date) | (Self::Timestamp { places: 6 }, Type::Timestamp) | (Self::Json, Type::Json) => {
                out.push(Value::Text(text));
            }
            (Self::Array(element), _) => {
                let mut literal = String::new();
                let list = json::validate(text, &Limits::default()).map_err(|_| "it is no JSON list")?;
                element.write_array(list, &mut literal)?;
                out.push(Value::Text(&literal));
            }
            (_, Type::Json) => match Param::Spelt(ty, text.to_owned()).scalar() {
                Param::Spelt(Type::Json, text) => self.convert(Type::Text, &text, out)?,
                Param::Spelt(ty, text) => self.convert(ty, &text, out)?,
                Param::Null(_) | Param::Bytes(_) => out.push(Value::Null),
            },
            _ => self.convert(ty, text, out)?,
        }
        Ok(())
    }

    /// A value that `fit` gave, for binding.
    pub fn param(&self, value: Value) -> Param {
        match (self, value) {
            (_, Value::Null) => Param::Null(Type::Null),
            (Self::Float { .. }, Value::Number(digits)) => Param::Spelt(Type::Float, digits.into()),
            (_, Value::Number(digits)) => Param::number(digits),
            (Self::Boolean, Value::Text(text)) => Param::Spelt(Type::Boolean, text.into()),
            (Self::Date, Value::Text(text)) => Param::Spelt(Type::Date, text.into()),
            (Self::Timestamp { .. }, Value::Text(text)) => Param::Spelt(Type::Timestamp, text.into()),
            (Self::Bytes { .. }, Value::Text(text)) => Param::Bytes(bytes_of(text)),
            (_, Value::Text(text)) => Param::text(text),
        }
    }

    fn convert(&self, ty: Type, text: &str, out: &mut Rows) -> Result<(), Misfit> {
        let is_number = matches!(ty, Type::Integer | Type::Decimal { .. } | Type::Float);
        let digits = if ty == Type::Boolean { if text == "true" { "1" } else { "0" } } else { text.trim_ascii() };
        let number = |scale| {
            let number = Number::parse(digits).ok_or(NO_NUMBER)?;
            if number.fits_scale(scale) { Ok(number) } else { Err(ROUNDED) }
        };
        match self {
            Self::Decimal { .. } | Self::Float { .. } if matches!(text, "NaN" | "Infinity" | "-Infinity") => {
                out.push(Value::Text(text));
            }
            Self::Date | Self::Timestamp { .. } if matches!(text, "infinity" | "-infinity") => {
                out.push(Value::Text(text))
            }
            Self::Integer => {
                number(Some(0))?;
                let whole = parse::decimal(digits).and_then(|(units, scale)| parse::rescale(units, scale, 0));
                out.push_integer(whole.ok_or("it is too large")?);
            }
            Self::Decimal { scale } => {
                number(*scale)?;
                match parse::decimal(digits) {
                    Some((units, scale)) => out.push_number(|out| text::write_decimal(units, scale, true, out)),
                    None => out.push(Value::Text(digits)),
                }
            }
            Self::Float { is_single, scale } => {
                let number = number(*scale)?;
                let float = number.float::<f64>().filter(|_| !is_single || number.float::<f32>().is_some());
                out.push_float(float.ok_or(ROUNDED)?);
            }
            Self::Numeric { scale } if is_number || ty == Type::Boolean || Number::parse(text).is_some() => {
                let number = number(*scale)?;
                match parse::integer(digits) {
                    _ if ty == Type::Text && serde_json::from_str::<&RawValue>(text).is_err() => {
                        return Err("it would become a number, and be spelt otherwise");
                    }
                    Some(whole) => out.push_integer(whole),
                    None => out.push_float(number.float().ok_or(ROUNDED)?),
                }
            }
            Self::Boolean => {
                out.push(Value::Text(if parse::boolean(text).ok_or("it is no boolean")? { "true" } else { "false" }));
            }
            Self::Date => {
                let why = if parse::timestamp(text).is_some() { "its time would be lost" } else { "it is no ISO date" };
                let days = parse::date(text).ok_or(why)?;
                out.push_text(|out| text::write_date(days, out));
            }
            Self::Timestamp { places } => {
                let micros = parse::timestamp(text).ok_or("it is no ISO timestamp in whole microseconds")?;
                if micros % 10_i64.pow(6 - places.min(&6)) != 0 {
                    return Err(ROUNDED);
                }
                out.push_text(|out| text::write_timestamp(micros, out));
            }
            Self::Clock { .. } if matches!(ty, Type::Timestamp | Type::Date) => return Err("its date would be lost"),
            Self::Clock { places } if text.contains(':') && fraction(text).len() > *places as usize => {
                return Err(ROUNDED);
            }
            Self::Text { most: Some(most), .. } if text.len() > *most && text.chars().count() > *most => {
                return Err("it is too long");
            }
            Self::OneOf(choices) if !choices.iter().any(|choice| choice == text) => {
                return Err("it is none of the column's choices");
            }
            Self::Json if json::validate(text, &Limits::default()).is_err() => {
                out.push_text(|out| json::write_string(text, out));
            }
            Self::Bytes { exactly } => match bytes_of(text) {
                bytes if exactly.is_some_and(|length| length != bytes.len()) => return Err("it has another length"),
                bytes => out.push_bytes(&bytes),
            },
            Self::Uuid => {
                let uuid = uuid::Uuid::try_parse(text).map_err(|_| "it is no UUID")?;
                out.push(Value::Text(&uuid.to_string()));
            }
            Self::Other if is_number && Number::parse(text).is_some() => out.push(Value::Number(text)),
            _ => out.push(Value::Text(text)),
        }
        Ok(())
    }

    /// A JSON list as PostgreSQL writes an array of these.
    pub fn write_array(&self, list: &RawValue, out: &mut String) -> Result<(), Misfit> {
        out.push('{');
        for (place, element) in json::elements(list).ok_or("it is no JSON list")?.into_iter().enumerate() {
            out.push_str(if place > 0 { "," } else { "" });
            let mut fitted = Rows::default();
            match json::kind(element) {
                Kind::Null => out.push_str("NULL"),
                Kind::Array if *self != Self::Json => self.write_array(element, out)?,
                _ => self.fit(Type::Json, element.get(), &mut fitted)?,
            }
            if let Some(text) = fitted.values().next().and_then(Value::text) {
                out.extend(["\"", &text.replace('\\', r"\\").replace('"', "\\\""), "\""]);
            }
        }
        out.push('}');
        Ok(())
    }
}

/// `\x` and hex digits stand for those bytes, and any other text for its own.
fn bytes_of(text: &str) -> Vec<u8> {
    text.strip_prefix("\\x").and_then(|digits| hex::decode(digits).ok()).unwrap_or_else(|| text.into())
}

/// The digits that count after a time's point.
fn fraction(text: &str) -> &str {
    let after = text.rsplit_once('.').map_or("", |(_, after)| after);
    after.split(|letter: char| !letter.is_ascii_digit()).next().unwrap_or_default().trim_end_matches('0')
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::db::statement::DECIMAL;

    #[test]
    fn a_value_fits_exactly_or_not_at_all() {
        let cents = Holds::Decimal { scale: Some(2) };
        let float = |is_single| Holds::Float { is_single, scale: None };
        for (holds, ty, text, fitted) in [
            (Holds::Integer, DECIMAL, "2.00", Some("2")),
            (Holds::Integer, Type::Float, "2.5", None),
            (Holds::Integer, Type::Json, r#""7""#, Some("7")),
            (Holds::Integer, Type::Text, "", None),
            (cents.clone(), Type::Decimal { scale: 3, fixed: true }, "1.250", Some("1.250")),
            (cents.clone(), Type::Float, "0.30000000000000004", None),
            (Holds::Decimal { scale: Some(-2) }, Type::Integer, "1200", Some("1200")),
            (Holds::Decimal { scale: Some(-2) }, Type::Integer, "1250", None),
            (float(true), DECIMAL, "0.10", Some("0.1")),
            (float(true), Type::Integer, "16777217", None),
            (float(false), Type::Integer, "9007199254740993", None),
            (Holds::Date, Type::Timestamp, "2024-01-31T00:00:01Z", None),
            (Holds::Timestamp { places: 0 }, Type::Timestamp, "2024-01-31T00:00:00.500Z", None),
            (Holds::Timestamp { places: 0 }, Type::Text, "2024-01-31 02:00+02", Some("2024-01-31T00:00:00Z")),
            (Holds::Clock { places: 1 }, Type::Text, "10:00:00.25", None),
            (Holds::Text { most: Some(2), is_padded: false }, Type::Text, "éé", Some("éé")),
            (Holds::Text { most: Some(2), is_padded: false }, Type::Text, "ab ", None),
            (Holds::Json, Type::Text, "plain", Some(r#""plain""#)),
            (Holds::Bytes { exactly: None }, Type::Text, r"a\b", Some(r"\x615c62")),
            (Holds::Numeric { scale: None }, Type::Text, "00123", None),
            (Holds::Numeric { scale: None }, DECIMAL, "0.12345678901234567891", None),
            (Holds::Array(cents.clone().into()), Type::Json, "[[1.5,null]]", Some(r#"{{"1.5",NULL}}"#)),
            (Holds::Array(cents.into()), Type::Json, "[1.555]", None),
            (Holds::Array(Holds::ANY_TEXT.into()), Type::Json, r#"["NULL","\"\\"]"#, Some(r#"{"NULL","\"\\"}"#)),
        ] {
            let mut out = Rows::default();
            let fits = holds.fit(ty, text, &mut out).is_ok();
            assert_eq!(out.values().next().and_then(Value::text).filter(|_| fits), fitted, "{text} into {holds:?}");
        }
    }
}
