//! A column's type as a user declares it.

use std::borrow::Cow;
use std::fmt;

use chrono_tz::{TZ_VARIANTS, Tz};
use rowcrew_contract::error::nearest;
use rowcrew_contract::{Code, Error, Result};
use schemars::{JsonSchema, SchemaGenerator, json_schema};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, MapAccess, Visitor};

use crate::Type;
use crate::json::JsonPath;
use crate::learn::{Point, Reading, TimeFormat};

const TYPES: [(&str, Type); 8] = [
    ("text", Type::Text),
    ("integer", Type::Integer),
    ("decimal", Type::Decimal { scale: 0, fixed: false }),
    ("float", Type::Float),
    ("boolean", Type::Boolean),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp),
    ("json", Type::Json),
];

/// Written as a type's name, or as a mapping.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Declared(Settings);

#[derive(Debug, Clone, Default, PartialEq, Eq, serde::Deserialize, JsonSchema)]
#[schemars(rename = "ColumnSettings")]
struct Settings {
    /// `text`, `integer`, `decimal`, `decimal(2)`, `float`, `boolean`, `date`, `timestamp` or `json`.
    #[serde(rename = "type")]
    ty: String,
    /// How the values are spelt: `%d/%m/%Y` or the like for a date or timestamp, `1,234.50` or `1.234,50` for a number.
    format: Option<String>,
    /// The zone of timestamps that name no offset, such as `Europe/Berlin`. UTC by default.
    timezone: Option<String>,
    /// Where the value is within a JSON record, such as `geo.lat`. By default it is the field of the column's name.
    path: Option<String>,
    /// A decimal's places. By default, the most that any of its values has.
    scale: Option<u8>,
}

impl Declared {
    /// As if the user had written only this name.
    pub fn named(ty: &str) -> Self {
        Self(Settings { ty: ty.into(), ..Settings::default() })
    }

    /// A decimal has its scale, fixed or not.
    pub fn of(ty: Type) -> Self {
        let scale = if let Type::Decimal { scale, .. } = ty { Some(scale) } else { None };
        Self(Settings { scale, ..Self::named(&ty.to_string()).0 })
    }

    /// The error's path starts within this column's settings.
    pub fn check(&self) -> Result<()> {
        self.reading(Point::Dot).and(self.json_path()).map(drop)
    }

    /// A decimal with no scale has scale 0 here, and is not `fixed`.
    pub fn ty(&self) -> Result<Type> {
        let written = self.0.ty.trim().to_lowercase();
        let (name, scale) = match written.strip_suffix(')').and_then(|open| open.split_once('(')) {
            Some((name, scale)) if name.trim() == "decimal" => {
                ("decimal", Some(scale.trim().parse().map_err(|_| self.bad_scale())?))
            }
            _ => (written.as_str(), None),
        };
        let (_, ty) = TYPES.into_iter().find(|(known, _)| *known == name).ok_or_else(|| unknown_type(name))?;
        match (ty, scale, self.0.scale) {
            (_, None, None) => Ok(ty),
            (_, Some(one), Some(other)) if one != other => {
                let cause = format!("`scale: {other}` contradicts `{written}`");
                Err(Error::new(Code::InvalidSetting, cause).mend("remove one of them").under("scale"))
            }
            (Type::Decimal { .. }, Some(scale), _) | (Type::Decimal { .. }, _, Some(scale)) => {
                (scale <= Type::DECIMAL_DIGITS).then_some(Type::Decimal { scale, fixed: true }).ok_or(self.bad_scale())
            }
            _ => Err(misplaced("scale", ty, "a decimal")),
        }
    }

    /// `path`, as it is written.
    pub fn path(&self) -> Option<&str> {
        self.0.path.as_deref()
    }

    pub fn json_path(&self) -> Result<Option<JsonPath>> {
        self.path().map(JsonPath::parse).transpose().map_err(|error| error.under("path"))
    }

    /// Whether its values must all be seen before any is read: for a decimal's scale, or a date's spelling.
    pub fn needs_survey(&self, from_text_file: bool) -> bool {
        match self.ty() {
            Ok(Type::Decimal { fixed, .. }) => !fixed,
            Ok(Type::Date) => from_text_file && self.0.format.is_none(),
            _ => false,
        }
    }

    pub(crate) fn reading(&self, point: Point) -> Result<Reading> {
        let ty = self.ty()?;
        let mut reading = Reading::new(ty, point);
        if let Some(format) = &self.0.format {
            let at_format = |error: Error| error.under("format");
            match ty {
                Type::Date | Type::Timestamp => reading.format = Some(TimeFormat::new(format).map_err(at_format)?),
                Type::Integer | Type::Decimal { .. } | Type::Float => {
                    reading.point = Point::of_format(format).map_err(at_format)?;
                }
                _ => return Err(misplaced("format", ty, "a date, a timestamp or a number")),
            }
        }
        match &self.0.timezone {
            Some(name) if ty == Type::Timestamp => reading.zone = Some(zone(name)?),
            Some(_) => return Err(misplaced("timezone", ty, "a timestamp")),
            None => {}
        }
        Ok(reading)
    }

    fn bad_scale(&self) -> Error {
        let cause = format!("the scale of `{}` is not one number from 0 to {}", self.0.ty, Type::DECIMAL_DIGITS);
        Error::new(Code::InvalidSetting, cause).mend("give only the places after the point, as in `decimal(2)`")
    }
}

fn unknown_type(name: &str) -> Error {
    let error = Error::unknown(Code::InvalidSetting, "type", name, TYPES.map(|(known, _)| known));
    let meant = match name {
        "string" | "str" | "varchar" => "text",
        "int" | "bigint" | "long" => "integer",
        "number" | "numeric" | "money" => "decimal",
        "double" | "real" => "float",
        "bool" => "boolean",
        "datetime" => "timestamp",
        "object" | "array" | "list" => "json",
        _ => return error,
    };
    error.mend(format!("did you mean `{meant}`?"))
}

fn misplaced(key: &str, ty: Type, owner: &str) -> Error {
    Error::new(Code::InvalidSetting, format!("`{key}` applies to {owner}, and this column is {ty}"))
        .mend("remove it, or change the type")
        .under(key)
}

fn zone(name: &str) -> Result<Tz> {
    TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name)).ok_or_else(|| {
        let mend = match nearest(name, &TZ_VARIANTS.map(Tz::name)) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "name a zone such as `Europe/Berlin` or `America/New_York`".into(),
        };
        Error::new(Code::InvalidSetting, format!("unknown time zone `{name}`")).mend(mend).under("timezone")
    })
}

impl<'de> Deserialize<'de> for Declared {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DeclaredVisitor)
    }
}

struct DeclaredVisitor;

impl<'de> Visitor<'de> for DeclaredVisitor {
    type Value = Declared;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a type such as `text` or `decimal(2)`, or a mapping with `type`")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Declared, E> {
        Ok(Declared::named(name))
    }

    fn visit_map<A: MapAccess<'de>>(self, settings: A) -> Result<Declared, A::Error> {
        Settings::deserialize(MapAccessDeserializer::new(settings)).map(Declared)
    }
}

impl JsonSchema for Declared {
    fn schema_name() -> Cow<'static, str> {
        "ColumnType".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        json_schema!({
            "description": "A column's type, alone or with how its values are read.",
            "anyOf": [
                { "type": "string", "enum": TYPES.map(|(name, _)| name) },
                { "type": "string", "pattern": r"^decimal\(\d+\)$" },
                generator.subschema_for::<Settings>(),
            ],
        })
    }
}
