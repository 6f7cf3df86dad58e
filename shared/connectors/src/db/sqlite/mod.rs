//! The driver for SQLite.

mod values;

use std::time::Duration;

use rowcrew_contract::ports::DatabaseFile;
use rowcrew_contract::{Code, Error, Result};
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, ErrorCode, OpenFlags, ffi, params_from_iter};

use super::dialect::Dialect;
use super::name::TableName;
use super::rows::{Field, Rows};
use super::session::{Batches, OnRow, Session, Table, TableColumn, broken, refusal};
use super::statement::Statement;

/// These act on the whole process, or name a folder.
const PROCESS_PRAGMAS: [&str; 4] =
    ["data_store_directory", "temp_store_directory", "hard_heap_limit", "soft_heap_limit"];
/// These run code: one loads a library, and the other takes the address of a function.
const UNSAFE_FUNCTIONS: [&str; 2] = ["load_extension", "fts3_tokenizer"];

pub struct Sqlite(Connection);

impl Sqlite {
    pub fn open(file: &DatabaseFile, writes: bool, lock_timeout: Duration) -> Result<Self> {
        if !writes && !file.path.exists() {
            let cause = format!("there is no file `{}`", file.path.file_name().unwrap_or_default().display());
            return Err(Error::new(Code::FileNotFound, cause).mend("check the `url`"));
        }
        let mut flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
        if let Some(folder) = file.path.parent().filter(|_| writes) {
            std::fs::create_dir_all(folder).map_err(|error| Error::io("make the database's folder", &error))?;
            flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        }
        flags.set(OpenFlags::SQLITE_OPEN_NOFOLLOW, file.is_confined);
        let mut connection =
            Connection::open_with_flags(&file.path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX).map_err(failed)?;
        connection.busy_timeout(lock_timeout).map_err(failed)?;
        if file.is_confined {
            // SQL then cannot corrupt the file, which a worker that all accounts share would go on to parse.
            connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true).map_err(failed)?;
            connection.authorizer(Some(confine)).map_err(failed)?;
        }
        Ok(Self(connection))
    }
}

impl Session for Sqlite {
    /// A writer locks the whole file.
    fn begin(&mut self, writes: bool, _lock: Option<i64>) -> Result<()> {
        self.execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        self.0.execute_batch(sql).map_err(failed)
    }

    fn fields(&mut self, statement: &Statement) -> Result<Vec<Field>> {
        Ok(self
            .0
            .prepare_cached(&statement.sql)
            .map_err(failed)?
            .columns()
            .map(|column| values::field(&column))
            .collect())
    }

    fn query(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()> {
        rows.fields = self.fields(statement)?;
        let mut prepared = self.0.prepare_cached(&statement.sql).map_err(failed)?;
        let mut found = prepared.query(params_from_iter(statement.params.iter().map(values::bound))).map_err(failed)?;
        while let Some(row) = found.next().map_err(failed)? {
            for column in 0..rows.fields.len() {
                values::push(row.get_ref(column).map_err(failed)?, column, rows)?;
            }
            rows.end_row();
            if !on_row(rows)? {
                break;
            }
        }
        Ok(())
    }

    fn describe(&mut self, name: &TableName) -> Result<Option<Table>> {
        let sql = "SELECT name, type, pk FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1";
        let mut prepared = self.0.prepare(sql).map_err(failed)?;
        let found = prepared.query_map([&name.name, name.schema.as_deref().unwrap_or("main")], |row| row.try_into());
        let mut found: Vec<(String, String, u32)> = found.and_then(Iterator::collect).map_err(failed)?;
        let column = |(name, type_name, _): &(String, String, u32)| TableColumn {
            name: name.clone(),
            holds: values::holds(type_name),
            type_name: type_name.clone(),
        };
        let columns: Vec<TableColumn> = found.iter().map(column).collect();
        found.sort_by_key(|(_, _, place)| *place);
        let key = found.into_iter().filter(|(_, _, place)| *place > 0).map(|(name, ..)| name).collect();
        Ok((!columns.is_empty()).then(|| Table { name: name.clone(), columns, key, has_transactions: true }))
    }

    fn insert(&mut self, table: &str, columns: &[&TableColumn], batches: Batches) -> Result<()> {
        let names = Dialect::Sqlite.quote_all(columns.iter().map(|column| &*column.name));
        let sql = format!("INSERT INTO {table} ({names}) VALUES ({})", vec!["?"; columns.len()].join(", "));
        let (mut insert, mut row) = (self.0.prepare(&sql).map_err(failed)?, 0_u64);
        while let Some(batch) = batches()? {
            let mut fitted = batch.values();
            for _ in 0..batch.len() {
                row += 1;
                let params =
                    columns.iter().zip(&mut fitted).map(|(column, value)| values::stored(&column.holds, value));
                insert.execute(params_from_iter(params)).map_err(|error| {
                    let mut error = failed(error);
                    error.cause = format!("{} (row {row})", error.cause);
                    error
                })?;
            }
        }
        Ok(())
    }
}

/// `VACUUM INTO` attaches its target too.
fn confine(context: AuthContext) -> Authorization {
    match context.action {
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Authorization::Deny,
        AuthAction::Pragma { pragma_name, .. } if PROCESS_PRAGMAS.contains(&&*pragma_name.to_lowercase()) => {
            Authorization::Deny
        }
        AuthAction::Function { function_name } if UNSAFE_FUNCTIONS.contains(&&*function_name.to_lowercase()) => {
            Authorization::Deny
        }
        _ => Authorization::Allow,
    }
}

fn failed(error: rusqlite::Error) -> Error {
    let (code, words) = match &error {
        rusqlite::Error::SqlInputError { error, msg, .. } => (Some(error.code), msg.clone()),
        other => (other.sqlite_error_code(), other.to_string()),
    };
    match code {
        Some(ErrorCode::ConstraintViolation) => refusal("23000", &words),
        Some(ErrorCode::TypeMismatch | ErrorCode::TooBig) => refusal("22000", &words),
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => refusal("55P03", &words),
        Some(ErrorCode::ReadOnly) => Error::new(Code::DatabaseError, words)
            .mend("check the file's permissions; only a Load, or a `db_script` that is not `safe`, may write"),
        Some(ErrorCode::DiskFull) => Error::new(Code::DiskFull, words).mend("free some space, then resume"),
        Some(ErrorCode::SystemIoFailure) => broken(&words),
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            Error::new(Code::MalformedFile, words).mend("check that the `url` names an SQLite file")
        }
        Some(ErrorCode::AuthorizationForStatementDenied) => {
            Error::new(Code::FileRefused, "on a server, a statement may reach nothing outside its database's file")
                .mend("give the other file a connection of its own")
        }
        _ if error.sqlite_error().is_some_and(|error| error.extended_code.get() == ffi::SQLITE_CANTOPEN_SYMLINK) => {
            Error::new(Code::FileRefused, "a link was put on the way to the database's file while it was opened")
                .mend("leave the file and its folders in place, and run again")
        }
        _ if words.starts_with("no such table") => refusal("42P01", &words),
        _ => Error::new(Code::DatabaseError, words),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_confined_database_makes_no_copy_of_itself_even_outside_a_transaction() {
        let folder = tempfile::tempdir().unwrap();
        let real = folder.path().canonicalize().unwrap();
        for is_confined in [true, false] {
            let (file, copy) = (DatabaseFile { path: real.join("a"), is_confined }, real.join("b"));
            let mut database = Sqlite::open(&file, true, Duration::ZERO).unwrap();
            let refusal = database.execute(&format!("VACUUM INTO '{}'", copy.display())).err().map(|error| error.code);
            assert_eq!((refusal, copy.exists()), (is_confined.then_some(Code::FileRefused), !is_confined));
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_confined_database_is_not_opened_through_a_link_that_came_after_the_check() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("other.db"), "").unwrap();
        std::os::unix::fs::symlink("other.db", folder.path().join("own.db")).unwrap();
        std::os::unix::fs::symlink(".", folder.path().join("below")).unwrap();
        for path in ["own.db", "below/other.db"] {
            let refusal = |is_confined| {
                let file = DatabaseFile { path: folder.path().join(path), is_confined };
                Sqlite::open(&file, false, Duration::ZERO).err().map(|error| error.code)
            };
            assert_eq!((refusal(true), refusal(false)), (Some(Code::FileRefused), None), "{path}");
        }
    }
}
