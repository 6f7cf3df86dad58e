//! The driver for MySQL and MariaDB.

mod table;
mod values;

use std::time::Duration;

use mysql_async::prelude::Queryable;
use mysql_async::{Conn, DriverError, OptsBuilder, SslOpts};
use rowcrew_contract::{Code, Error, Result};

use super::dialect::Dialect;
use super::name::TableName;
use super::rows::{Field, Rows};
use super::session::{Batches, Login, OnRow, Session, Table, TableColumn, broken, refusal, root_cause, wait};
use super::statement::Statement;
use super::tls::Tls;
use crate::tls::provider;

const KEEPALIVE: Duration = Duration::from_secs(30);
/// The warnings that say that a value was changed on its way into a column.
const VALUE_CHANGED: [u16; 5] = [1264, 1265, 1292, 1366, 1406];
const INCOMPLETE_ROLLBACK: u16 = 1196;

pub struct MySql {
    connection: Conn,
    lock_seconds: u64,
}

impl MySql {
    pub fn connect(login: &Login, lock_timeout: Duration) -> Result<Self> {
        provider();
        let server = &login.server;
        let plain = OptsBuilder::default()
            .ip_or_hostname(&server.host)
            .tcp_port(server.port)
            .user(Some(&server.user))
            .pass(server.password.as_ref())
            .db_name(server.database.as_ref())
            .prefer_socket(false)
            .tcp_keepalive(Some(KEEPALIVE));
        let tls = SslOpts::default()
            .with_root_certs(login.roots.iter().map(|root| root.to_vec().into()).collect())
            .with_danger_accept_invalid_certs(login.tls != Tls::Verify);
        let connected = login.wait(async {
            match Conn::new(plain.clone().ssl_opts((login.tls != Tls::Disable).then_some(tls))).await {
                Err(mysql_async::Error::Driver(DriverError::NoClientSslFlagFromServer)) if login.tls == Tls::Prefer => {
                    Conn::new(plain).await
                }
                connected => connected,
            }
        })?;
        let connection = connected.map_err(|error| match error {
            mysql_async::Error::Server(said) if matches!(&*said.state, "28000" | "42000") => {
                login.refused(&said.message)
            }
            other => login.unreachable(&root_cause(&other)),
        })?;
        let lock_seconds = lock_timeout.as_millis().div_ceil(1000) as u64;
        let mut session = Self { connection, lock_seconds };
        // With no autocommit, what follows the making of a table is a transaction again.
        session.execute(&format!(
            "SET NAMES utf8mb4, autocommit = 0, time_zone = '+00:00', net_write_timeout = 600, max_sort_length = 4096,
                 innodb_lock_wait_timeout = {lock_seconds}, lock_wait_timeout = {lock_seconds},
                 sql_mode = concat(@@sql_mode, ',STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')"
        ))?;
        Ok(session)
    }

    /// Those of the last statement, each with its number.
    fn warnings(&mut self) -> Result<Vec<(u16, String)>> {
        if self.connection.get_warnings() == 0 {
            return Ok(Vec::new());
        }
        let all: Vec<(String, u16, String)> = wait(self.connection.query("SHOW WARNINGS")).map_err(failed)?;
        Ok(all.into_iter().map(|(_, number, words)| (number, words)).collect())
    }
}

impl Session for MySql {
    fn begin(&mut self, writes: bool, lock: Option<i64>) -> Result<()> {
        if let Some(key) = lock {
            let seconds = self.lock_seconds;
            let take = format!("SELECT get_lock(concat('rowcrew {key} ', crc32(coalesce(database(), ''))), {seconds})");
            if wait(self.connection.query_first::<Option<i64>, _>(take)).map_err(failed)? != Some(Some(1)) {
                return Err(refusal("55P03", "another Load of the table has not ended"));
            }
        }
        if !writes {
            // For the session, as a statement such as `DROP` ends the transaction before it runs.
            self.execute("SET SESSION TRANSACTION READ ONLY")?;
        }
        self.execute("START TRANSACTION")
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        wait(self.connection.query_drop(sql)).map_err(failed)
    }

    fn fields(&mut self, statement: &Statement) -> Result<Vec<Field>> {
        Ok(wait(self.connection.prep(&*statement.sql)).map_err(failed)?.columns().iter().map(values::field).collect())
    }

    fn query(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()> {
        let params: Vec<_> = statement.params.iter().map(values::bound).collect();
        let mut result = wait(self.connection.exec_iter(&*statement.sql, params)).map_err(failed)?;
        let columns = result.columns().unwrap_or_default();
        rows.fields = columns.iter().map(values::field).collect();
        while let Some(row) = wait(result.next()).map_err(failed)? {
            for (place, (value, column)) in row.unwrap_raw().into_iter().zip(&*columns).enumerate() {
                values::push(value.unwrap_or(mysql_async::Value::NULL), column, place, rows)?;
            }
            rows.end_row();
            if !on_row(rows)? {
                return Ok(());
            }
        }
        wait(result.drop_result()).map_err(failed)
    }

    fn describe(&mut self, name: &TableName) -> Result<Option<Table>> {
        match table::describe(self, name) {
            Err(error) if error.code == Code::TableNotFound => Ok(None),
            described => described.map(Some),
        }
    }

    fn insert(&mut self, table: &str, columns: &[&TableColumn], batches: Batches) -> Result<()> {
        let names = Dialect::MySql.quote_all(columns.iter().map(|column| &*column.name));
        let (one_row, mut rows_before) = (format!("({})", vec!["?"; columns.len()].join(",")), 0);
        while let Some(batch) = batches()? {
            let sql = format!("INSERT INTO {table} ({names}) VALUES {}", vec![&*one_row; batch.len()].join(","));
            let fitted = batch.values().zip(columns.iter().cycle());
            let params: Vec<_> = fitted.map(|(value, column)| values::bound(&column.holds.param(value))).collect();
            let inserted = wait(self.connection.exec_drop(sql, params)).map_err(failed).and_then(|()| {
                let changed = self.warnings()?.into_iter().find(|(number, _)| VALUE_CHANGED.contains(number));
                changed.map_or(Ok(()), |(_, words)| Err(refusal("22000", &words)))
            });
            inserted.map_err(|error| renumbered(error, rows_before))?;
            rows_before += batch.len();
        }
        Ok(())
    }

    fn roll_back(&mut self) -> Result<bool> {
        self.execute("ROLLBACK")?;
        Ok(self.warnings()?.iter().all(|(number, _)| *number != INCOMPLETE_ROLLBACK))
    }
}

/// The server counts rows within one statement.
fn renumbered(mut error: Error, rows_before: usize) -> Error {
    if let Some((words, row)) = error.cause.rsplit_once(" at row ")
        && let Ok(row) = row.parse::<usize>()
    {
        error.cause = format!("{words} at row {}", rows_before + row);
    }
    error
}

fn failed(error: mysql_async::Error) -> Error {
    match error {
        mysql_async::Error::Server(said) => match said.code {
            1205 => refusal("55P03", &said.message),
            1364 | 3819 => refusal("23000", &said.message),
            number if VALUE_CHANGED.contains(&number) => refusal("22000", &said.message),
            // The server is closing the connection, or could not finish a commit.
            1053 | 1180 | 1317 | 1927 | 4031 => broken(&said.message),
            _ if said.state.starts_with("08") => broken(&said.message),
            _ => refusal(&said.state, &said.message),
        },
        mysql_async::Error::Io(_) | mysql_async::Error::Driver(DriverError::ConnectionClosed) => {
            broken(&root_cause(&error))
        }
        mysql_async::Error::Driver(
            DriverError::StmtParamsMismatch { .. } | DriverError::Params(_) | DriverError::MixedParams,
        ) => Error::new(Code::DatabaseError, "the statement has a placeholder of its own")
            .mend("write `${column}` in its place"),
        other => broken(&root_cause(&other)),
    }
}
