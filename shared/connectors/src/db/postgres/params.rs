//! Bound values, which are sent as text and typed as literals would be.

use bytes::BytesMut;
use rowcrew_rows::Type as Own;
use tokio_postgres::types::{Format, IsNull, Kind, ToSql, Type, to_sql_checked};

use crate::db::holds::Holds;
use crate::db::statement::Param;

#[derive(Debug)]
pub struct Bound<'a>(pub &'a Param);

pub fn type_of(param: &Param) -> Type {
    match param.scalar() {
        Param::Bytes(_) => Type::BYTEA,
        Param::Spelt(Own::Integer, digits) if digits.parse::<i32>().is_err() => Type::INT8,
        Param::Spelt(ty, _) | Param::Null(ty) => match ty {
            Own::Integer => Type::INT4,
            Own::Decimal { .. } => Type::NUMERIC,
            Own::Float => Type::FLOAT8,
            Own::Boolean => Type::BOOL,
            Own::Date => Type::DATE,
            Own::Timestamp => Type::TIMESTAMPTZ,
            Own::Text | Own::Json | Own::Null | Own::Pending => Type::UNKNOWN,
        },
    }
}

impl ToSql for Bound<'_> {
    fn to_sql(&self, ty: &Type, out: &mut BytesMut) -> Result<IsNull, Box<dyn std::error::Error + Sync + Send>> {
        let param = if matches!(*ty, Type::JSON | Type::JSONB) { self.0.clone() } else { self.0.scalar() };
        let text = match param {
            Param::Null(_) => return Ok(IsNull::Yes),
            Param::Bytes(bytes) => format!("\\x{}", hex::encode(bytes)),
            Param::Spelt(Own::Json, list) if matches!(ty.kind(), Kind::Array(_)) => {
                let mut literal = String::new();
                let written = Holds::Other.write_array(serde_json::from_str(&list)?, &mut literal);
                written.map_err(|why| format!("a value does not fit an array, as {why}")).map(|()| literal)?
            }
            Param::Spelt(_, text) => text,
        };
        out.extend_from_slice(text.as_bytes());
        Ok(IsNull::No)
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}
