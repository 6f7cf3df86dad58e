//! What the cache holds under a key. There may be millions, so its parts are stored without their names.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array, StringBuilder,
    TimestampMicrosecondArray,
};
use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::json::{JsonWriter, RowWriter};
use crate::text::{TextWriter, Values};
use crate::{Chunk, Column, Scalar, Schema, Type, append_text, parse};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cached {
    /// What `cache` nodes stored: a hash of the latest run that wrote, and never less than one version, oldest first.
    /// That run's own readers may need the older ones.
    Values(u64, Vec<Version>),
    /// A Node Call's result. `chunk` is an encoded [`crate::Chunk`], whose positions continue those of the
    /// `input_rows` that it was made from.
    Rows { schema: Schema, chunk: Bytes, input_rows: u64 },
}

impl Format for Cached {
    const NAME: &'static str = "cached";
    const VERSION: u32 = 1;
}

impl Cached {
    /// The latest values as an object, or the rows as a list of objects; and their columns.
    pub fn into_json(self) -> Result<(Schema, String)> {
        let mut json = String::new();
        match self {
            Self::Values(_, mut versions) => {
                let values = versions.pop().map(|Version(_, values)| values).unwrap_or_default();
                let schema = Schema::new(values.iter().map(|(name, value)| Column::new(name, value.ty())));
                let columns = values.iter().map(|(_, value)| Ok(value.scalar()?.value)).collect::<Result<Vec<_>>>()?;
                RowWriter::new(&schema, &columns).write(0, &mut json);
                Ok((schema, json))
            }
            Self::Rows { schema, chunk, .. } => {
                let rows = Chunk::decode(chunk, &schema)?;
                let writer = RowWriter::new(&schema, &rows.columns);
                for row in 0..rows.len() {
                    json.extend((row > 0).then_some(','));
                    writer.write(row, &mut json);
                }
                Ok((schema, format!("[{json}]")))
            }
        }
    }
}

/// Values by column, with their author unless an earlier run wrote them.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Version(pub Option<Author>, pub Vec<(String, Value)>);

/// A node's name, and the position of its row.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Author(pub String, pub Bytes);

/// One value with its type, apart from any column.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Value {
    Null,
    Text(String),
    Json(String),
    Integer(i64),
    /// Units, scale, and whether it is written with all its places.
    Decimal(i128, u8, bool),
    /// Its bits.
    Float(u64),
    Boolean(bool),
    Date(i32),
    Timestamp(i64),
}

impl Value {
    pub fn at(ty: Type, column: &dyn Array, row: usize) -> Self {
        let writer = TextWriter::new(ty, column);
        match writer.values {
            Values::Null => Self::Null,
            _ if writer.is_null(row) => Self::Null,
            Values::Text(texts) => Self::Text(texts.value(row).into()),
            Values::Json(texts) => Self::Json(texts.value(row).into()),
            Values::Integer(numbers) => Self::Integer(numbers[row]),
            Values::Decimal { units, scale, fixed } => Self::Decimal(units[row], scale, fixed),
            Values::Float(numbers) => Self::Float(numbers[row].to_bits()),
            Values::Boolean(flags) => Self::Boolean(flags.value(row)),
            Values::Date(days) => Self::Date(days[row]),
            Values::Timestamp(micros) => Self::Timestamp(micros[row]),
        }
    }

    pub fn ty(&self) -> Type {
        match *self {
            Self::Null => Type::Null,
            Self::Text(_) => Type::Text,
            Self::Json(_) => Type::Json,
            Self::Integer(_) => Type::Integer,
            Self::Decimal(_, scale, fixed) => Type::Decimal { scale, fixed },
            Self::Float(_) => Type::Float,
            Self::Boolean(_) => Type::Boolean,
            Self::Date(_) => Type::Date,
            Self::Timestamp(_) => Type::Timestamp,
        }
    }

    pub fn scalar(&self) -> Result<Scalar> {
        Ok(Scalar { ty: self.ty(), value: Self::column(self.ty(), &mut [self].into_iter())? })
    }

    /// `ty` is `json`, or what [`crate::union::common_type`] gives for their types.
    pub fn column(ty: Type, values: &mut dyn Iterator<Item = &Self>) -> Result<ArrayRef> {
        let misfit = |value: &Self| Error::internal(format!("a cached {} is not {ty}", value.ty()));
        macro_rules! column {
            ($array:ty: $($kind:pat => $read:expr),+) => {
                values.map(|value| match *value {
                    Self::Null => Ok(None),
                    $($kind => Ok(Some($read)),)+
                    _ => Err(misfit(value)),
                })
                .collect::<Result<$array>>()?
            };
        }
        Ok(match ty {
            Type::Pending | Type::Null => ty.nulls(values.count()),
            Type::Text | Type::Json => texts(ty, values)?,
            Type::Integer => Arc::new(column!(Int64Array: Self::Integer(number) => number)),
            Type::Decimal { scale, .. } => {
                let units = column!(Decimal128Array:
                    Self::Integer(number) => rescaled(number.into(), 0, scale)?,
                    Self::Decimal(units, from, _) => rescaled(units, from, scale)?);
                Arc::new(units.with_data_type(ty.arrow()))
            }
            Type::Float => Arc::new(column!(Float64Array: Self::Float(bits) => f64::from_bits(bits))),
            Type::Boolean => Arc::new(column!(BooleanArray: Self::Boolean(flag) => flag)),
            Type::Date => Arc::new(column!(Date32Array: Self::Date(days) => days)),
            Type::Timestamp => Arc::new(column!(TimestampMicrosecondArray: Self::Timestamp(micros) => micros)),
        })
    }
}

fn texts(ty: Type, values: &mut dyn Iterator<Item = &Value>) -> Result<ArrayRef> {
    let mut texts = StringBuilder::with_capacity(values.size_hint().0, 0);
    for value in values {
        match value {
            Value::Null => texts.append_null(),
            Value::Text(text) | Value::Json(text) if value.ty() == ty => append_text(&mut texts, text)?,
            other => {
                let (Scalar { ty, value }, mut json) = (other.scalar()?, String::new());
                JsonWriter::new(ty, &value).write(0, &mut json);
                append_text(&mut texts, &json)?;
            }
        }
    }
    Ok(Arc::new(texts.finish()))
}

fn rescaled(units: i128, from: u8, to: u8) -> Result<i128> {
    parse::rescale(units, from, to).ok_or_else(|| {
        let cause = format!("a cached number has over 38 digits with the {to} places of another");
        Error::new(Code::Overflow, cause).mend("set `value_type: text`, or clear the namespace")
    })
}
