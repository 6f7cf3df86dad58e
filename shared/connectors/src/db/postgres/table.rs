//! A table, as PostgreSQL's catalogue has it.

use tokio_postgres::types::Type;
use tokio_postgres::{Client, Error};

use crate::db::dialect::Dialect;
use crate::db::holds::Holds;
use crate::db::name::TableName;
use crate::db::session::{Table, TableColumn, wait};

/// Each column with the type that is left of it without domains and arrays.
const COLUMNS: &str = "
    WITH RECURSIVE peeled AS (
        SELECT attrelid, attnum, attname, format_type(atttypid, atttypmod) AS type_name,
               atttypid AS base, atttypmod AS modifier, false AS is_array, 0 AS depth
        FROM pg_attribute WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attrelid, attnum, attname, type_name,
               CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
               CASE typtype WHEN 'd' THEN greatest(typtypmod, modifier) ELSE modifier END,
               is_array OR typtype <> 'd', depth + 1
        FROM peeled JOIN pg_type ON pg_type.oid = base WHERE typtype = 'd' OR typcategory = 'A' AND typelem <> 0
    )
    SELECT DISTINCT ON (attnum) attname::text, type_name, base, modifier, is_array,
           (SELECT array_position(conkey, attnum) FROM pg_constraint WHERE conrelid = attrelid AND contype = 'p')
    FROM peeled ORDER BY attnum, depth DESC";

/// What every length and precision has added to it.
const HEADER: i32 = 4;

pub fn describe(client: &Client, name: &TableName) -> Result<Option<Table>, Error> {
    let (mut columns, mut key) = (Vec::new(), Vec::new());
    for row in wait(client.query_typed(COLUMNS, &[(&name.quoted(Dialect::Postgres), Type::TEXT)]))? {
        let one = Type::from_oid(row.try_get(2)?).map_or(Ok(Holds::Other), |ty| Ok(holds(&ty, row.try_get(3)?)))?;
        let holds = if row.try_get(4)? { Holds::Array(Box::new(one)) } else { one };
        let column = TableColumn { name: row.try_get(0)?, type_name: row.try_get(1)?, holds };
        key.extend(row.try_get::<_, Option<i32>>(5)?.map(|place| (place, column.name.clone())));
        columns.push(column);
    }
    key.sort();
    let key = key.into_iter().map(|(_, name)| name).collect();
    Ok((!columns.is_empty()).then(|| Table { name: name.clone(), columns, key, has_transactions: true }))
}

/// The digits and the scale of a `numeric` that states them.
pub fn numeric_limits(modifier: i32) -> Option<(i32, i32)> {
    // The scale is eleven bits with a sign.
    (modifier >= HEADER).then(|| ((modifier - HEADER) >> 16, (modifier - HEADER) << 21 >> 21))
}

fn holds(ty: &Type, modifier: i32) -> Holds {
    let places = (modifier.cast_unsigned() & 0xffff).min(6);
    let most = usize::try_from(modifier - HEADER).ok();
    match *ty {
        Type::INT2 | Type::INT4 | Type::INT8 => Holds::Integer,
        Type::NUMERIC => Holds::Decimal { scale: numeric_limits(modifier).map(|(_, scale)| scale) },
        Type::MONEY => Holds::Decimal { scale: Some(2) },
        Type::FLOAT4 | Type::FLOAT8 => Holds::Float { is_single: *ty == Type::FLOAT4, scale: None },
        Type::BOOL => Holds::Boolean,
        Type::DATE => Holds::Date,
        Type::TIMESTAMP | Type::TIMESTAMPTZ => Holds::Timestamp { places },
        Type::TIME | Type::TIMETZ | Type::INTERVAL => Holds::Clock { places },
        Type::TEXT | Type::VARCHAR | Type::BPCHAR => Holds::Text { most, is_padded: *ty == Type::BPCHAR },
        Type::NAME => Holds::Text { most: Some(63), is_padded: false },
        Type::CHAR => Holds::Text { most: Some(1), is_padded: false },
        Type::JSON | Type::JSONB => Holds::Json,
        Type::BYTEA => Holds::Bytes { exactly: None },
        Type::UUID => Holds::Uuid,
        _ => Holds::Other,
    }
}
