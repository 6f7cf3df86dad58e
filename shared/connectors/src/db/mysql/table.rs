//! A table, as MySQL shows it.

use mysql_async::prelude::Queryable;
use mysql_async::{Row, Value};
use rowcrew_contract::Result;

use super::{MySql, failed};
use crate::db::dialect::Dialect;
use crate::db::holds::Holds;
use crate::db::name::TableName;
use crate::db::session::{Table, TableColumn, wait};

const ENGINES_WITHOUT_TRANSACTIONS: [&str; 6] = ["MyISAM", "MRG_MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE"];

pub fn describe(session: &mut MySql, name: &TableName) -> Result<Table> {
    let table = name.quoted(Dialect::MySql);
    let mut show = |what: String| wait(session.connection.query::<Row, _>(format!("SHOW {what}"))).map_err(failed);
    let shown = show(format!("COLUMNS FROM {table}"))?;
    let key = show(format!("KEYS FROM {table} WHERE Key_name = 'PRIMARY'"))?.iter().map(|row| text(row, 4)).collect();
    // It takes a right that a view's reader may lack, and tells nothing about a view.
    let definition = show(format!("CREATE TABLE {table}")).ok().and_then(|rows| Some(text(rows.first()?, 1)));
    let definition = definition.unwrap_or_default();
    let column = |row: &Row| {
        let (name, type_name) = (text(row, 0), text(row, 1));
        // MariaDB's JSON is text with a check.
        let is_json = definition.contains(&format!("CHECK (json_valid({}))", Dialect::MySql.quote(&name)));
        TableColumn { holds: if is_json { Holds::Json } else { holds(&type_name) }, name, type_name }
    };
    let has_engine = |engine| definition.contains(&format!("\n) ENGINE={engine} "));
    let has_transactions = !ENGINES_WITHOUT_TRANSACTIONS.into_iter().any(has_engine);
    Ok(Table { name: name.clone(), columns: shown.iter().map(column).collect(), key, has_transactions })
}

fn text(row: &Row, column: usize) -> String {
    match row.as_ref(column) {
        Some(Value::Bytes(text)) => String::from_utf8_lossy(text).into_owned(),
        _ => String::new(),
    }
}

/// Of a type such as `decimal(10,2) unsigned`.
fn holds(type_name: &str) -> Holds {
    let name = type_name.split(['(', ' ']).next().unwrap_or_default();
    let inside = type_name.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')')).map_or("", |(inside, _)| inside);
    let size: Option<usize> = inside.parse().ok();
    let scale = inside.split_once(',').and_then(|(_, scale)| scale.parse().ok());
    let places = size.unwrap_or(0) as u32;
    match name {
        "tinyint" | "smallint" | "mediumint" | "int" | "bigint" | "bit" | "year" => Holds::Integer,
        "decimal" => Holds::Decimal { scale: scale.or(Some(0)) },
        "float" | "double" => Holds::Float { is_single: name == "float", scale },
        "date" => Holds::Date,
        "datetime" | "timestamp" => Holds::Timestamp { places },
        "time" => Holds::Clock { places },
        "json" => Holds::Json,
        "uuid" => Holds::Uuid,
        "enum" => {
            let choices = inside.get(1..inside.len().saturating_sub(1)).unwrap_or_default().split("','");
            Holds::OneOf(choices.map(|choice| choice.replace("''", "'").replace(r"\\", r"\")).collect())
        }
        "binary" => Holds::Bytes { exactly: size },
        "varbinary" | "geometry" | "point" | "linestring" | "polygon" => Holds::Bytes { exactly: None },
        _ if name.ends_with("blob") => Holds::Bytes { exactly: None },
        _ => Holds::Text { most: size, is_padded: name == "char" },
    }
}
