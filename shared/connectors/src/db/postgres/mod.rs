//! The driver for PostgreSQL.

mod copy_out;
mod decode;
mod params;
mod table;

use std::collections::HashMap;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures::{SinkExt, StreamExt};
use rowcrew_contract::{Code, Error, Result};
use tokio::task::JoinHandle;
use tokio_postgres::config::{ChannelBinding, SslMode};
use tokio_postgres::error::{DbError, SqlState};
use tokio_postgres::types::Type;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use self::decode::Decoder;
use self::params::Bound;
use super::dialect::Dialect;
use super::name::TableName;
use super::rows::{Field, Rows};
use super::session::{Batches, Login, OnRow, Session, Table, TableColumn, broken, refusal, root_cause, wait};
use super::statement::Statement;
use super::tls::Tls;

const KEEPALIVE: Duration = Duration::from_secs(30);
const MOST_PREPARED: usize = 64;

pub struct Postgres {
    client: Client,
    socket: JoinHandle<()>,
    /// Rows are still coming, which nobody will read.
    is_mid_answer: bool,
    lock_timeout: Duration,
    prepared: HashMap<(String, Vec<Type>), Prepared>,
}

/// A statement, recast where needed so that every column has a decoder.
#[derive(Clone)]
struct Prepared {
    sql: String,
    statement: tokio_postgres::Statement,
    fields: Vec<Field>,
    decoders: Vec<Decoder>,
}

impl Postgres {
    pub fn connect(login: &Login, lock_timeout: Duration) -> Result<Self> {
        let (server, mut config) = (&login.server, Config::new());
        config.host(&server.host).port(server.port).user(&server.user).application_name("rowcrew");
        config.password(server.password.as_deref().unwrap_or_default());
        config.dbname(server.database.as_ref().unwrap_or(&server.user));
        config.keepalives_idle(KEEPALIVE).keepalives_interval(KEEPALIVE / 3).keepalives_retries(6);
        config.ssl_mode(match login.tls {
            Tls::Disable => SslMode::Disable,
            Tls::Prefer => SslMode::Prefer,
            Tls::Require | Tls::Verify => SslMode::Require,
        });
        for (name, value) in &server.options {
            match (&**name, &**value) {
                ("application_name", _) => config.application_name(value),
                ("options", _) => config.options(value),
                (_, "disable") => config.channel_binding(ChannelBinding::Disable),
                (_, "prefer") => config.channel_binding(ChannelBinding::Prefer),
                _ => config.channel_binding(ChannelBinding::Require),
            };
        }
        let connected = login.wait(config.connect(MakeRustlsConnect::new(login.tls.config(&login.roots)?)))?;
        let (client, connection) = connected.map_err(|error| match error.as_db_error() {
            Some(said) if matches!(said.code().code().get(..2), Some("28" | "3D" | "42")) => {
                login.refused(said.message())
            }
            _ => login.unreachable(&root_cause(&error)),
        })?;
        // The client hears of whatever ends the connection.
        let socket = tokio::spawn(async { drop(connection.await) });
        Ok(Self { client, socket, is_mid_answer: false, lock_timeout, prepared: HashMap::new() })
    }

    fn prepare(&mut self, statement: &Statement) -> Result<Prepared> {
        let key = (statement.sql.clone(), statement.params.iter().map(params::type_of).collect::<Vec<_>>());
        if let Some(known) = self.prepared.get(&key) {
            return Ok(known.clone());
        }
        let (mut sql, mut prepared) = (key.0.clone(), self.parse(&key.0, key.1.clone())?);
        let (fields, casts): (Vec<_>, Vec<_>) = prepared.columns().iter().enumerate().map(decode::plan).unzip();
        if casts.iter().any(|cast| cast.contains(['(', ':'])) {
            let names: Vec<String> = (0..casts.len()).map(decode::alias).collect();
            let (names, casts) = (names.join(", "), casts.join(", "));
            sql = format!("WITH rowcrew_given ({names}) AS ({sql}\n) SELECT {casts} FROM rowcrew_given");
            prepared = self.parse(&sql, prepared.params().to_vec()).map_err(|error| match error.code {
                Code::DatabaseError => error.mend("give its arrays through `to_json`, and cast rarer types to `text`"),
                _ => error,
            })?;
        }
        let decoders = prepared.columns().iter().map(|column| Decoder::of(column.type_()).unwrap_or(Decoder::Text));
        let prepared = Prepared { sql, fields, decoders: decoders.collect(), statement: prepared };
        if self.prepared.len() >= MOST_PREPARED {
            self.prepared.clear();
        }
        // What comes after a statement that is not plain may mean something else than it did before.
        match statement.is_plain() {
            true => drop(self.prepared.insert(key, prepared.clone())),
            false => self.prepared.clear(),
        }
        Ok(prepared)
    }

    /// Text takes the type that its place asks for, as a quoted literal would. Where nothing asks, it is `text`.
    fn parse(&mut self, sql: &str, mut types: Vec<Type>) -> Result<tokio_postgres::Statement> {
        let is_open = types.contains(&Type::UNKNOWN);
        if is_open {
            self.execute("SAVEPOINT rowcrew_parse")?;
        }
        loop {
            let error = match wait(self.client.prepare_typed(sql, &types)) {
                Ok(prepared) if is_open => return self.execute("RELEASE rowcrew_parse").map(|()| prepared),
                Ok(prepared) => return Ok(prepared),
                Err(error) => error,
            };
            let undecided = error.as_db_error().and_then(undecided_param).and_then(|place| types.get_mut(place));
            *undecided.filter(|ty| **ty == Type::UNKNOWN).ok_or_else(|| failed(error))? = Type::TEXT;
            self.execute("ROLLBACK TO rowcrew_parse")?;
        }
    }
}

impl Session for Postgres {
    /// The settings are the transaction's and not the session's, which a pooler may pass to someone else.
    fn begin(&mut self, writes: bool, lock: Option<i64>) -> Result<()> {
        let (mode, lock) = match lock {
            Some(key) => ("ISOLATION LEVEL READ COMMITTED", format!("SELECT pg_advisory_xact_lock({key})")),
            None => (if writes { "" } else { "READ ONLY" }, String::new()),
        };
        self.execute(&format!(
            "BEGIN {mode}; SET LOCAL lock_timeout = {}; SET LOCAL timezone = 'UTC'; SET LOCAL datestyle = 'ISO';
             SET LOCAL standard_conforming_strings = on; SET LOCAL bytea_output = 'hex';
             SET LOCAL extra_float_digits = 3; {lock}",
            self.lock_timeout.as_millis()
        ))
    }

    fn execute(&mut self, sql: &str) -> Result<()> {
        wait(self.client.batch_execute(sql)).map_err(failed)
    }

    fn fields(&mut self, statement: &Statement) -> Result<Vec<Field>> {
        Ok(self.prepare(statement)?.fields)
    }

    fn query(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()> {
        const AT_ONCE: usize = 256;
        let prepared = self.prepare(statement)?;
        let stream =
            wait(self.client.query_raw(&prepared.statement, statement.params.iter().map(Bound))).map_err(failed)?;
        (rows.fields, self.is_mid_answer) = (prepared.fields, true);
        let mut stream = pin!(stream.ready_chunks(AT_ONCE));
        while let Some(arrived) = wait(stream.next()) {
            for row in arrived {
                let row = row.map_err(failed)?;
                for (column, decoder) in prepared.decoders.iter().enumerate() {
                    decoder.push(row.try_get(column).map_err(failed)?, column, rows)?;
                }
                rows.end_row();
                if !on_row(rows)? {
                    return Ok(());
                }
            }
        }
        self.is_mid_answer = false;
        Ok(())
    }

    fn stream(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()> {
        // `COPY` takes no parameters.
        if !statement.params.is_empty() || !statement.is_query() {
            return self.query(statement, rows, on_row);
        }
        let prepared = self.prepare(statement)?;
        let copy = format!("COPY ({}\n) TO STDOUT (FORMAT binary)", prepared.sql);
        let stream = wait(self.client.copy_out(&copy)).map_err(failed)?;
        (rows.fields, self.is_mid_answer) = (prepared.fields, true);
        self.is_mid_answer = !copy_out::read(stream, &prepared.decoders, rows, on_row)?;
        Ok(())
    }

    fn describe(&mut self, name: &TableName) -> Result<Option<Table>> {
        let lower = TableName { schema: name.schema.as_deref().map(str::to_lowercase), name: name.name.to_lowercase() };
        // A name that was never quoted is in lower case, however its maker wrote it.
        match table::describe(&self.client, name).map_err(failed)? {
            None if lower != *name => table::describe(&self.client, &lower).map_err(failed),
            found => Ok(found),
        }
    }

    fn insert(&mut self, table: &str, columns: &[&TableColumn], batches: Batches) -> Result<()> {
        let names = Dialect::Postgres.quote_all(columns.iter().map(|column| &*column.name));
        let mut sink = pin!(wait(self.client.copy_in(&format!("COPY {table} ({names}) FROM STDIN"))).map_err(failed)?);
        while let Some(batch) = batches()? {
            wait(sink.send(copy_text(&batch, columns.len()))).map_err(failed)?;
        }
        wait(sink.finish()).map(drop).map_err(failed)
    }

    /// Closing the socket rolls back too, and does not wait for the rest of an answer.
    fn roll_back(&mut self) -> Result<bool> {
        if self.is_mid_answer { Ok(true) } else { self.execute("ROLLBACK").map(|()| true) }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        if self.is_mid_answer {
            self.socket.abort();
        }
    }
}

fn copy_text(rows: &Rows, width: usize) -> Bytes {
    let mut out = Vec::with_capacity(rows.bytes() + rows.bytes() / 8);
    for (value, column) in rows.values().zip((1..=width).cycle()) {
        match value.text() {
            None => out.extend(br"\N"),
            Some(text) if text.bytes().all(|byte| byte >= b' ' && byte != b'\\') => out.extend(text.as_bytes()),
            Some(text) => text.bytes().for_each(|byte| match byte {
                b'\\' => out.extend(br"\\"),
                b'\t' => out.extend(br"\t"),
                b'\n' => out.extend(br"\n"),
                b'\r' => out.extend(br"\r"),
                _ => out.push(byte),
            }),
        }
        out.push(if column == width { b'\n' } else { b'\t' });
    }
    out.into()
}

/// The place of the parameter whose type the server could not tell.
fn undecided_param(error: &DbError) -> Option<usize> {
    let (_, number) = error.message().rsplit_once('$')?;
    let is_undecided = [SqlState::INDETERMINATE_DATATYPE, SqlState::AMBIGUOUS_PARAMETER].contains(error.code());
    number
        .trim_matches(|letter: char| !letter.is_ascii_digit())
        .parse::<usize>()
        .ok()
        .filter(|_| is_undecided)?
        .checked_sub(1)
}

fn failed(error: tokio_postgres::Error) -> Error {
    let Some(said) = error.as_db_error() else {
        let is_io = std::error::Error::source(&error).is_some_and(|source| source.is::<std::io::Error>());
        let why = root_cause(&error);
        return if error.is_closed() || is_io { broken(&why) } else { Error::new(Code::DatabaseError, why) };
    };
    if said.parsed_severity() != Some(tokio_postgres::error::Severity::Error) {
        return broken(said.message());
    }
    let place = said.where_().and_then(|place| place.lines().last()?.strip_prefix("COPY ")?.split_once(", line "));
    let place = place.map(|(_, place)| format!("row {}", place.split(':').next().unwrap_or(place)));
    let more: Vec<&str> =
        said.detail().into_iter().chain(place.as_deref()).map(|more| more.trim_end_matches('.')).collect();
    let words =
        if more.is_empty() { said.message().into() } else { format!("{} ({})", said.message(), more.join("; ")) };
    let error = refusal(said.code().code(), &words);
    match said.hint() {
        Some(hint) => error.mend(hint.trim_end_matches('.')),
        None => error,
    }
}
