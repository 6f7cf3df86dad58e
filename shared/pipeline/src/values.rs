//! Kinds of value that many settings share.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::str::FromStr;
use std::time::Duration;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Literal, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::SeqAccessDeserializer;
use serde::de::{self, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Column names: a list, or one string split at commas, semicolons and line breaks.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Names(pub Vec<String>);

/// A duration, such as `500ms`, `30s` or `2h`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

/// Calls in a time, such as `50/s`, `1000/m` or `100/10s`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Rate {
    spacing: Duration,
}

/// `{ secret: NAME }`, or the value itself.
#[derive(Clone, PartialEq, Eq)]
pub enum Secret {
    Named(String),
    Plain(String),
}

/// One value, or a list of them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct OneOrMany<T>(pub Vec<T>);

/// The pipeline's deserializer answers a newtype of this name with a sequence, if the value is a list.
pub(crate) const ONE_OR_MANY: &str = "$rowcrew::OneOrMany";

/// Keeps every later sum of times far from overflow.
const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

impl Names {
    pub fn split(text: &str) -> Self {
        let names = text.split([',', ';', '\n', '\r']).map(str::trim);
        Self(names.filter(|name| !name.is_empty()).map(str::to_owned).collect())
    }
}

impl Rate {
    /// The time between two calls, rounded up so that the rate is never passed.
    pub fn spacing(&self) -> Duration {
        self.spacing
    }
}

impl FromStr for Span {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match duration(text) {
            Some(duration) if duration <= LONGEST => Ok(Self(duration)),
            Some(_) => Err(invalid(text, "is longer than 100 years", "write a shorter duration")),
            None => Err(invalid(text, "is not a duration", "write a number and a unit, as in `500ms`, `30s` or `2h`")),
        }
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mend = "write a number above 0, a slash and a time, as in `50/s`, `1000/m` or `10000/h`";
        spacing(text).map(|spacing| Self { spacing }).ok_or_else(|| invalid(text, "is not a rate", mend))
    }
}

fn duration(text: &str) -> Option<Duration> {
    // `5M` would be five months, where five minutes was surely meant.
    if text.contains('M') { None } else { humantime::parse_duration(text.trim()).ok() }
}

fn spacing(rate: &str) -> Option<Duration> {
    let (calls, period) = rate.split_once('/')?;
    let (calls, period) = (calls.trim(), period.trim());
    let counted = period.starts_with(|first: char| first.is_ascii_digit());
    let period = if counted { duration(period) } else { duration(&format!("1{period}")) }?;
    let (whole, fraction) = calls.split_once('.').unwrap_or((calls, ""));
    let scaled_calls = format!("{whole}{fraction}").parse().ok().filter(|calls: &u128| *calls > 0)?;
    let scaled_period = period.as_nanos().checked_mul(10u128.checked_pow(fraction.len().try_into().ok()?)?)?;
    let spacing = Duration::from_nanos(scaled_period.div_ceil(scaled_calls).try_into().ok()?);
    (!spacing.is_zero() && spacing <= LONGEST).then_some(spacing)
}

fn invalid(text: &str, complaint: &str, mend: &str) -> Error {
    Error::new(Code::InvalidSetting, format!("{} {complaint}", excerpt(text))).mend(mend)
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(&Literal::deserialize(deserializer)?, "a duration such as `30s`")?.parse().map_err(de::Error::custom)
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        humantime::format_duration(self.0).fmt(formatter)
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        scalar(&Literal::deserialize(deserializer)?, "a rate such as `50/s`")?.parse().map_err(de::Error::custom)
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let literal = Literal::deserialize(deserializer)?;
        let Literal::Map(fields) = &literal else {
            return Ok(Self::Plain(scalar(&literal, "text or `{ secret: NAME }`")?.to_owned()));
        };
        if let Some(other) = fields.keys().find(|key| *key != "secret") {
            return Err(de::Error::unknown_field(other, &["secret"]));
        }
        match fields.get("secret").and_then(Literal::scalar_text) {
            Some(name) if !name.trim().is_empty() => Ok(Self::Named(name.to_owned())),
            _ => Err(de::Error::custom("the secret has no name; write `{ secret: NAME }`")),
        }
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(formatter, "Named({name:?})"),
            Self::Plain(_) => formatter.write_str("Plain(…)"),
        }
    }
}

fn scalar<'a, E: de::Error>(literal: &'a Literal, expected: &str) -> Result<&'a str, E> {
    let found = match literal {
        Literal::List(_) => Unexpected::Seq,
        Literal::Map(_) => Unexpected::Map,
        _ => Unexpected::Unit,
    };
    literal.scalar_text().ok_or_else(|| E::invalid_type(found, &expected))
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(match Shape::<String>::read(deserializer)? {
            Shape::Many(names) => Self(names),
            Shape::One(text) => Self::split(&text),
        })
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for OneOrMany<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self(match Shape::read(deserializer)? {
            Shape::Many(values) => values,
            Shape::One(value) => vec![value],
        }))
    }
}

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

enum Shape<T> {
    One(T),
    Many(Vec<T>),
}

impl<'de, T: Deserialize<'de>> Shape<T> {
    fn read<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(ONE_OR_MANY, ShapeVisitor(PhantomData))
    }
}

struct ShapeVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for ShapeVisitor<T> {
    type Value = Shape<T>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value or a list")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, deserializer: D) -> Result<Shape<T>, D::Error> {
        T::deserialize(deserializer).map(Shape::One)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Shape<T>, A::Error> {
        Vec::deserialize(SeqAccessDeserializer::new(items)).map(Shape::Many)
    }
}

/// The schemas are inline, and `title` gives the reference its word for the type.
macro_rules! inline_schema {
    ($ty:ty, $schema:tt) => {
        impl JsonSchema for $ty {
            fn schema_name() -> Cow<'static, str> {
                stringify!($ty).into()
            }

            fn inline_schema() -> bool {
                true
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

inline_schema!(Names, { "title": "names", "type": ["array", "string"], "items": { "type": "string" } });
inline_schema!(Span, { "title": "duration", "type": "string", "examples": ["500ms", "30s", "2h"] });
inline_schema!(Rate, { "title": "rate", "type": "string", "examples": ["50/s", "1000/m", "10000/h"] });
inline_schema!(Secret, {
    "title": "secret",
    "type": ["string", "object"],
    "properties": { "secret": { "type": "string", "description": "The secret's name." } },
    "required": ["secret"],
});

impl<T: JsonSchema> JsonSchema for OneOrMany<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("OneOrMany{}", T::schema_name()).into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [one, { "type": "array", "items": one }] })
    }
}
