//! The narrowest type that holds some values and writes them back as they came.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::json::{self, Kind};
use crate::{Type, parse};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    #[default]
    Empty,
    Boolean,
    Number(Digits),
    Date,
    Timestamp,
    Float,
    /// Dates or timestamps whose type was stated, so that no spelling is lost where they mix.
    Moments {
        have_times: bool,
    },
    /// JSON strings.
    Strings,
    /// Nothing narrower than the source's own form holds them: text, or JSON.
    Any,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digits {
    /// The most before the point.
    pub whole: u8,
    pub fewest_places: u8,
    pub most_places: u8,
    pub past_64_bits: bool,
}

impl Shape {
    #[inline]
    pub fn of_text(text: &str) -> Self {
        match text.as_bytes() {
            b"true" | b"false" => Self::Boolean,
            date @ [_, _, _, _, b'-', _, _, b'-', _, _] if parse::iso_date(date).is_some() => Self::Date,
            [_, _, _, _, b'-', .., b'0'..=b'9', b'Z'] if is_written_timestamp(text) => Self::Timestamp,
            _ => Self::of_number(text),
        }
    }

    #[inline]
    pub fn of_json(value: &RawValue) -> Self {
        match json::kind(value) {
            Kind::Null => Self::Empty,
            Kind::Boolean => Self::Boolean,
            Kind::Number => Self::of_number(value.get()),
            Kind::String if json::string(value).is_some() => Self::Strings,
            Kind::String | Kind::Array | Kind::Object => Self::Any,
        }
    }

    /// Of values whose type is stated. `Any` for text and JSON.
    pub fn of_type(ty: Type) -> Self {
        let number = |fewest_places, most_places, past_64_bits| {
            Self::Number(Digits { whole: 0, fewest_places, most_places, past_64_bits })
        };
        match ty {
            Type::Pending | Type::Null => Self::Empty,
            Type::Boolean => Self::Boolean,
            Type::Integer => number(0, 0, false),
            Type::Decimal { scale, fixed } => number(if fixed { scale } else { 0 }, scale, true),
            Type::Float => Self::Float,
            Type::Date | Type::Timestamp => Self::Moments { have_times: ty == Type::Timestamp },
            Type::Text | Type::Json => Self::Any,
        }
    }

    #[inline]
    pub fn of_number(text: &str) -> Self {
        Digits::of(text).map_or(Self::Any, Self::Number)
    }

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Number(one), Self::Number(other)) => one.join(other).map_or(Self::Any, Self::Number),
            (Self::Empty, only) | (only, Self::Empty) => only,
            _ if self == other => self,
            (Self::Float, Self::Number(_)) | (Self::Number(_), Self::Float) => Self::Float,
            (Self::Moments { .. }, Self::Moments { .. }) => Self::Moments { have_times: true },
            _ => Self::Any,
        }
    }

    /// `None` for `Any`, whose type depends on the source.
    pub fn ty(self) -> Option<Type> {
        Some(match self {
            Self::Empty => Type::Null,
            Self::Boolean => Type::Boolean,
            Self::Number(Digits { most_places: 0, past_64_bits: false, .. }) => Type::Integer,
            Self::Number(Digits { fewest_places, most_places, .. }) => {
                Type::Decimal { scale: most_places, fixed: fewest_places == most_places }
            }
            Self::Float => Type::Float,
            Self::Date | Self::Moments { have_times: false } => Type::Date,
            Self::Timestamp | Self::Moments { have_times: true } => Type::Timestamp,
            Self::Strings => Type::Text,
            Self::Any => return None,
        })
    }
}

impl Digits {
    /// Only of a number that is spelt as it would be written.
    #[inline(always)]
    fn of(text: &str) -> Option<Self> {
        let (unsigned, is_negative) = match text.as_bytes() {
            [b'-', unsigned @ ..] => (unsigned, true),
            unsigned => (unsigned, false),
        };
        let (whole, rest) = unsigned.split_at(unsigned.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let places = match rest {
            [] => rest,
            [b'.', places @ ..] if !places.is_empty() && places.iter().all(u8::is_ascii_digit) => places,
            _ => return None,
        };
        let whole = match whole {
            [b'0'] if is_negative && places.iter().all(|digit| *digit == b'0') => return None,
            [b'0'] => 0,
            [] | [b'0', ..] => return None,
            _ => whole.len(),
        };
        (whole + places.len() <= Type::DECIMAL_DIGITS.into()).then(|| Self {
            whole: whole as u8,
            fewest_places: places.len() as u8,
            most_places: places.len() as u8,
            past_64_bits: whole > 18 && text.parse::<i64>().is_err(),
        })
    }

    #[inline]
    fn join(self, other: Self) -> Option<Self> {
        let joined = Self {
            whole: self.whole.max(other.whole),
            fewest_places: self.fewest_places.min(other.fewest_places),
            most_places: self.most_places.max(other.most_places),
            past_64_bits: self.past_64_bits || other.past_64_bits,
        };
        (joined.whole + joined.most_places <= Type::DECIMAL_DIGITS).then_some(joined)
    }
}

fn is_written_timestamp(text: &str) -> bool {
    let is_laid_out = match text.as_bytes().get(10..) {
        Some([b'T', _, _, b':', _, _, b':', _, _, b'Z']) => true,
        Some([b'T', _, _, b':', _, _, b':', _, _, b'.', fraction @ .., b'Z']) => {
            matches!(fraction.len(), 3 | 6) && !fraction.ends_with(b"000")
        }
        _ => false,
    };
    is_laid_out && parse::timestamp(text).is_some()
}
