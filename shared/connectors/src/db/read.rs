//! A source's one consistent read.

use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Column, Schema, Type};

use super::dialect::Dialect;
use super::name::TableName;
use super::rows::{Field, Rows};
use super::session::{Database, Session};
use super::statement::{Param, Statement};

const SLICE_BYTES: usize = 1 << 20;

pub enum Selection {
    /// In the order of its primary key.
    Table(TableName),
    Query(Statement),
}

/// Rows whose column is not past this value need not be read.
pub struct Past {
    pub column: String,
    /// The name of the value's type.
    pub ty: String,
    pub value: String,
}

impl Database {
    /// Hands over the rows in slices of `slice_rows` at most, or one that has only their fields. It stops at `most`.
    pub fn read(
        &self,
        selection: Selection,
        past: Option<Past>,
        (slice_rows, most): (u64, Option<u64>),
        keep: &mut dyn FnMut(u64, &Rows) -> Result<()>,
    ) -> Result<()> {
        self.with_session(|session| {
            session.begin(false, None)?;
            let (mut statement, table) = match selection {
                Selection::Query(statement) => (statement, None),
                Selection::Table(name) => {
                    let table = session.describe(&name)?.ok_or_else(|| name.not_found())?;
                    let all = format!("SELECT * FROM {}", table.name.quoted(self.dialect()));
                    (Statement::new(self.dialect(), all), Some(table))
                }
            };
            narrow(session, &mut statement, table.is_none(), past)?;
            if let Some(table) = &table {
                statement.push(&table.order_by(self.dialect()));
                statement.push(&most.map(|most| format!(" LIMIT {most}")).unwrap_or_default());
            }
            let (mut rows, mut kept, mut bytes_before) = (Rows::default(), 0, 0);
            let mut hand_over = |rows: &mut Rows, first_row| {
                table.iter().for_each(|table| table.complete(&mut rows.fields));
                keep(first_row, rows).map(|()| rows.clear())
            };
            session.stream(&statement, &mut rows, &mut |rows| {
                let read = kept + rows.len() as u64;
                if rows.bytes() - bytes_before > self.limits.record_bytes {
                    return Err(self.limits.record_too_large(format_args!("row {read}")));
                }
                if rows.len() as u64 >= slice_rows || rows.bytes() >= SLICE_BYTES {
                    hand_over(rows, std::mem::replace(&mut kept, read))?;
                }
                bytes_before = rows.bytes();
                Ok(most.is_none_or(|most| read < most))
            })?;
            if kept == 0 || !rows.is_empty() { hand_over(&mut rows, kept) } else { Ok(()) }
        })
    }
}

/// Has the database leave out the rows that are not `past`, where it is sure to compare as Rowcrew does.
fn narrow(session: &mut dyn Session, statement: &mut Statement, is_users: bool, past: Option<Past>) -> Result<()> {
    let fields = session.fields(statement)?;
    if fields.is_empty() {
        return Err(Error::new(Code::DatabaseError, "the statement gives no columns")
            .mend("read with a `SELECT`, and run anything else in a `db_script`"));
    }
    // MySQL drops the order of an inner query.
    let would_reorder = statement.dialect == Dialect::MySql && statement.sql.to_ascii_uppercase().contains("ORDER");
    let Some(past) = past.filter(|_| statement.is_query() && !(is_users && would_reorder)) else { return Ok(()) };
    let names = Schema::new(fields.iter().map(|field| Column::new(&field.name, Type::Pending)));
    let Some(field) = names.find(&past.column)?.map(|place| &fields[place]) else { return Ok(()) };
    let Some(ty) = ordered_type(field).filter(|ty| ty.to_string() == past.ty) else { return Ok(()) };
    if is_users {
        statement.sql = format!("SELECT * FROM ({}\n) AS rowcrew_query", statement.sql);
    }
    let column = statement.dialect.quote(&field.name);
    statement.push(&format!(" WHERE {column} > ")).bind(Param::Spelt(ty, past.value));
    Ok(())
}

/// Text is not, as its order depends on the collation.
fn ordered_type(field: &Field) -> Option<Type> {
    field.ty.filter(|ty| match ty {
        Type::Integer => true,
        Type::Decimal { .. } | Type::Date | Type::Timestamp => field.is_sure,
        _ => false,
    })
}
