//! A database whose secrets are read, and what each kind's driver does for it.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rowcrew_contract::ports::DatabaseFile;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Column, Schema, Type};
use rustls::pki_types::CertificateDer;

use super::address::{Server, sqlite_path};
use super::connection::Connection;
use super::dialect::Dialect;
use super::holds::Holds;
use super::name::TableName;
use super::rows::{Field, Rows};
use super::statement::Statement;
use super::tls::Tls;
use super::{mysql, postgres, sqlite};
use crate::access::Access;
use crate::http::Redactor;
use crate::tls::read_roots;

/// No server echoes a password, and masking one such as `test` would only garble messages.
const SHORTEST_MASKED: usize = 8;

pub struct Database {
    pub(super) connection: Arc<Connection>,
    pub(super) limits: Limits,
    pub(super) writes: bool,
    place: Place,
    idle: Mutex<Vec<Box<dyn Session>>>,
}

enum Place {
    Server(Login),
    File(DatabaseFile),
}

pub struct Login {
    pub server: Server,
    pub tls: Tls,
    pub roots: Vec<CertificateDer<'static>>,
    pub timeout: Duration,
}

/// It is told of each row once that is in the [`Rows`], and says whether to go on.
pub type OnRow<'a> = &'a mut dyn FnMut(&mut Rows) -> Result<bool>;

/// Gives rows in batches, and then `None`.
pub type Batches<'a> = &'a mut dyn FnMut() -> Result<Option<Rows>>;

/// One connection. Dropping it rolls back, and that is all that it is good for after an error or a query that was
/// not read to its end. An error that leaves the server's state in doubt has the code `NoAnswer`.
pub trait Session: Send {
    /// With a `lock`, it first waits until no other session has a transaction with that one.
    fn begin(&mut self, writes: bool, lock: Option<i64>) -> Result<()>;

    /// For SQL that has no values and gives no rows.
    fn execute(&mut self, sql: &str) -> Result<()>;

    /// The columns that it would give. It is not run.
    fn fields(&mut self, statement: &Statement) -> Result<Vec<Field>>;

    /// Sets the fields of `rows`, and adds to them.
    fn query(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()>;

    /// As `query`, for many rows and a statement that changes nothing.
    fn stream(&mut self, statement: &Statement, rows: &mut Rows, on_row: OnRow) -> Result<()> {
        self.query(statement, rows, on_row)
    }

    fn describe(&mut self, table: &TableName) -> Result<Option<Table>>;

    /// `table` is quoted. The values are as the columns' `Holds` fitted them.
    fn insert(&mut self, table: &str, columns: &[&TableColumn], batches: Batches) -> Result<()>;

    /// False if some of the transaction's changes stay all the same.
    fn roll_back(&mut self) -> Result<bool> {
        self.execute("ROLLBACK").map(|()| true)
    }
}

pub struct Table {
    /// As the database spells it.
    pub name: TableName,
    pub columns: Vec<TableColumn>,
    /// The names of its primary key's columns, in the key's order.
    pub key: Vec<String>,
    pub has_transactions: bool,
}

#[derive(Debug, Clone)]
pub struct TableColumn {
    pub name: String,
    pub holds: Holds,
    /// In the database's words.
    pub type_name: String,
}

impl Database {
    /// Reads secrets and certificates, and connects to nothing yet.
    pub fn open(connection: &Arc<Connection>, access: &Access, writes: bool) -> Result<Self> {
        let place = Place::of(connection, access, writes).map_err(|error| naming(connection, error))?;
        Ok(Self { connection: connection.clone(), limits: access.limits, writes, place, idle: Mutex::default() })
    }

    /// Fails now if a login is bound to. An SQLite file is left alone, as opening one would make it.
    pub fn log_in(&self) -> Result<()> {
        match self.place {
            Place::Server(_) => self.with_session(|_| Ok(())),
            Place::File(_) => Ok(()),
        }
    }

    pub fn address(&self) -> String {
        self.connection.address()
    }

    pub(super) fn version(&self) -> Result<String> {
        let sql = match self.dialect() {
            Dialect::Postgres => "SELECT 'PostgreSQL ' || current_setting('server_version')",
            Dialect::MySql => "SELECT version()",
            Dialect::Sqlite => "SELECT 'SQLite ' || sqlite_version(), count(*) FROM sqlite_schema",
        };
        let texts = self.with_session(|session| session.texts(&Statement::new(self.dialect(), sql)))?;
        Ok(texts.into_iter().flatten().next().unwrap_or_default())
    }

    pub(super) fn dialect(&self) -> Dialect {
        self.connection.dialect
    }

    /// On a session of its own, which is closed afterwards.
    pub(super) fn with_session<T>(&self, work: impl FnOnce(&mut dyn Session) -> Result<T>) -> Result<T> {
        self.connect().and_then(|mut session| work(&mut *session)).map_err(|error| self.explain(error))
    }

    /// One that was given back, or else a new one.
    pub(super) fn borrow_session(&self) -> Result<Box<dyn Session>> {
        let idle = self.idle.lock().pop();
        idle.map_or_else(|| self.connect(), Ok)
    }

    pub(super) fn give_back(&self, session: Box<dyn Session>) {
        self.idle.lock().push(session);
    }

    /// Names the connection, and takes its password out.
    pub(super) fn explain(&self, mut error: Error) -> Error {
        match error.code {
            Code::Cancelled | Code::WorkerLost | Code::StateUnavailable | Code::CorruptState => return error,
            // Whatever broke this session has broken the idle ones.
            Code::NoAnswer => self.idle.lock().clear(),
            _ => {}
        }
        if let Place::Server(Login { server: Server { password: Some(password), .. }, .. }) = &self.place
            && password.len() >= SHORTEST_MASKED
            && let Ok(redactor) = Redactor::new(std::slice::from_ref(password))
        {
            redactor.error(&mut error);
        }
        naming(&self.connection, error)
    }

    fn connect(&self) -> Result<Box<dyn Session>> {
        let lock_timeout = self.connection.lock_timeout;
        Ok(match (&self.place, self.dialect()) {
            (Place::File(file), _) => Box::new(sqlite::Sqlite::open(file, self.writes, lock_timeout)?),
            (Place::Server(login), Dialect::Postgres) => Box::new(postgres::Postgres::connect(login, lock_timeout)?),
            (Place::Server(login), _) => Box::new(mysql::MySql::connect(login, lock_timeout)?),
        })
    }
}

impl Place {
    fn of(connection: &Connection, access: &Access, writes: bool) -> Result<Self> {
        let url = access.reveal(&connection.url)?;
        if connection.dialect == Dialect::Sqlite {
            return access.folder.database(&sqlite_path(&url)?, writes).map(Self::File);
        }
        let mut server = Server::parse(connection.dialect, &url)?;
        access.hosts().check(&server.authority())?;
        if let Some(password) = &connection.password {
            server.password = Some(access.reveal(password)?);
        }
        let roots = connection.ca_file.as_ref().map(|path| read_roots(access.folder, path)).transpose()?;
        let tls = connection.tls.or(server.tls).unwrap_or(Tls::Prefer);
        Ok(Self::Server(Login { server, tls, roots: roots.unwrap_or_default(), timeout: connection.connect_timeout }))
    }
}

impl Login {
    /// Runs `connecting` within the timeout.
    pub fn wait<T>(&self, connecting: impl Future<Output = T>) -> Result<T> {
        wait(async { tokio::time::timeout(self.timeout, connecting).await })
            .map_err(|_| self.unreachable(&format!("no login within {}", humantime::format_duration(self.timeout))))
    }

    pub fn unreachable(&self, why: &str) -> Error {
        let mend = match why.contains("certificate") {
            true => "name the server's authority in `ca_file`, and use a host name that its certificate has",
            false => "check the host, the port and `tls`, and that the server is up",
        };
        Error::new(Code::ConnectFailed, format!("cannot connect to {}: {why}", self.server.authority())).mend(mend)
    }

    pub fn refused(&self, why: &str) -> Error {
        Error::new(Code::LoginRefused, format!("{} refused the login: {why}", self.server.authority()))
            .mend("check the user, the password and the database's name")
    }
}

impl dyn Session + '_ {
    /// All values of all its rows, for Rowcrew's own small queries.
    pub fn texts(&mut self, statement: &Statement) -> Result<Vec<Option<String>>> {
        let mut rows = Rows::default();
        self.query(statement, &mut rows, &mut |_| Ok(true))?;
        Ok(rows.values().map(|value| value.text().map(str::to_owned)).collect())
    }
}

impl Table {
    /// By the rule for a stream's columns.
    pub fn column(&self, name: &str) -> Result<&TableColumn> {
        let schema = Schema::new(self.columns.iter().map(|column| Column::new(&column.name, Type::Pending)));
        schema.find(name)?.map(|place| &self.columns[place]).ok_or_else(|| {
            let mut error = Error::unknown(Code::UnknownColumn, "column", name, schema.names());
            error.cause = format!("the table `{}` has no column `{name}`", self.name);
            error
        })
    }

    /// Adds what a statement's result does not tell of the table's columns.
    pub fn complete(&self, fields: &mut [Field]) {
        for field in fields {
            field.is_key = self.key.contains(&field.name);
            let is_json = |column: &TableColumn| column.name == field.name && column.holds == Holds::Json;
            if field.ty == Some(Type::Text) && self.columns.iter().any(is_json) {
                (field.ty, field.is_sure) = (Some(Type::Json), false);
            }
        }
    }

    pub fn order_by(&self, dialect: Dialect) -> String {
        let key = dialect.quote_all(self.key.iter().map(String::as_str));
        if key.is_empty() { key } else { format!(" ORDER BY {key}") }
    }
}

/// A database's refusal, by its SQLSTATE.
pub fn refusal(state: &str, words: &str) -> Error {
    let (code, mend) = match state {
        "42P01" | "42S02" => (Code::TableNotFound, "check its name and its schema"),
        "40001" | "40P01" => (Code::Deadlock, "try again, with fewer writers at once"),
        "55P03" => (Code::DatabaseError, "end the transaction that holds the lock, or raise `lock_timeout`"),
        "25006" => (Code::DatabaseError, "only a Load, or a `db_script` that is not `safe`, may write"),
        _ if state.starts_with("23") => (Code::ConstraintViolated, "mend or filter out the rows"),
        _ if state.starts_with("22") => (Code::InvalidValue, "mend the value, or the column's type"),
        _ => return Error::new(Code::DatabaseError, words),
    };
    Error::new(code, words).mend(mend)
}

pub fn broken(why: &str) -> Error {
    Error::new(Code::NoAnswer, format!("the connection broke: {why}"))
        .mend("check the server")
        .if_it_stops("then resume")
}

pub fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

pub fn wait<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Handle::current().block_on(work)
}

fn naming(connection: &Connection, mut error: Error) -> Error {
    error.cause = format!("connection `{}`: {}", connection.name, error.cause);
    error
}
