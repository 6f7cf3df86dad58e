//! What a step works with: the connection, the holders and the clock.

use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::{Generation, RunKey};
use rowcrew_contract::ports::Epoch;
use rowcrew_contract::task::{Halt, Payload};
use rowcrew_contract::{Code, Error};
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, Params, Row, params};

use super::holders::{Holder, Holders};
use crate::limits::nanos;
use crate::state_folder;

pub struct Store {
    pub connection: Connection,
    pub holders: Holders,
    pub folder: PathBuf,
}

/// What fences a run.
pub struct Head {
    pub id: i64,
    pub generation: Generation,
    pub epoch: Epoch,
    pub driver: Option<Holder>,
    /// Its record says so, whether or not its driver lives.
    pub running: bool,
    pub halt: Option<Halt>,
    pub cancel_requested: bool,
    pub purged: bool,
}

impl Store {
    pub fn new(connection: Connection, holders: Holders, folder: &Path) -> Self {
        Self { connection, holders, folder: folder.to_owned() }
    }

    /// Gives the number of rows changed.
    pub fn execute(&self, sql: &str, params: impl Params) -> Outcome<usize> {
        Ok(self.connection.prepare_cached(sql)?.execute(params)?)
    }

    pub fn first<T>(&self, sql: &str, params: impl Params, read: impl Fn(&Row) -> Outcome<T>) -> Outcome<Option<T>> {
        self.connection.prepare_cached(sql)?.query(params)?.next()?.map(read).transpose()
    }

    pub fn all<T>(&self, sql: &str, params: impl Params, read: impl Fn(&Row) -> Outcome<T>) -> Outcome<Vec<T>> {
        self.connection.prepare_cached(sql)?.query_and_then(params, read)?.collect()
    }

    pub fn head(&self, run: &RunKey) -> Outcome<Option<Head>> {
        self.first(
            "SELECT id, generation, epoch, driver, status = 'running' AND NOT purged, halt, cancel, purged
             FROM runs WHERE account = ? AND project = ? AND name = ?",
            params![run.project.account, run.project.name, run.id],
            |row| {
                let halt = row.get_ref(5)?;
                Ok(Head {
                    id: row.get(0)?,
                    generation: row.get(1)?,
                    epoch: row.get::<_, i64>(2)?.cast_unsigned(),
                    driver: row.get(3)?,
                    running: row.get(4)?,
                    halt: [Halt::Failure, Halt::Cancel].into_iter().find(|known| halt == halt_name(*known).into()),
                    cancel_requested: row.get(6)?,
                    purged: row.get(7)?,
                })
            },
        )
    }

    /// None if the run is missing or purged.
    pub fn kept(&self, run: &RunKey) -> Outcome<Option<Head>> {
        Ok(self.head(run)?.filter(|head| !head.purged))
    }

    /// Gives the room of what was deleted back to the disk.
    pub fn shrink(&self) -> Outcome<()> {
        // It frees one page for each row that is read.
        Ok(self.connection.pragma_query(None, "incremental_vacuum", |_| Ok(()))?)
    }

    pub fn is_alive(&self, holder: Option<Holder>) -> Outcome<bool> {
        Ok(holder.map_or(Ok(false), |holder| self.holders.is_alive(holder))?)
    }
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, nanos)
}

pub fn halt_name(halt: Halt) -> &'static str {
    match halt {
        Halt::Failure => "failure",
        Halt::Cancel => "cancel",
    }
}

/// Decodes the row's first column.
pub fn record<T: Format>(row: &Row) -> Outcome<T> {
    Ok(T::decode(row.get_ref(0)?.as_blob().map_err(rusqlite::Error::from)?)?)
}

pub fn payload_to_sql(payload: &Payload) -> ValueRef<'_> {
    match payload {
        Payload::Inline(bytes) => bytes.as_ref().into(),
        Payload::Blob(name) => name.as_str().into(),
    }
}

/// Reads the row's first column.
pub fn payload(row: &Row) -> Outcome<Payload> {
    Ok(match row.get_ref(0)? {
        ValueRef::Blob(bytes) => Payload::Inline(Bytes::copy_from_slice(bytes)),
        _ => Payload::Blob(row.get(0)?),
    })
}

pub type Outcome<T> = Result<T, Failure>;

/// A failure that does not yet name the folder.
#[derive(Debug)]
pub enum Failure {
    Sql(rusqlite::Error),
    Io(io::Error),
    Busy,
    Explained(Error),
}

impl Failure {
    pub fn explain(self, folder: &Path) -> Error {
        match self {
            Self::Explained(error) => error,
            Self::Io(error) => state_folder::failed(folder, &error),
            Self::Busy => state_folder::unavailable(folder, "another process has kept it locked for a minute")
                .mend("continue or end the Rowcrew process that is suspended, then try again"),
            Self::Sql(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull) => state_folder::full(folder),
                Some(ErrorCode::SystemIoFailure | ErrorCode::CannotOpen) if has_no_room(folder) => {
                    state_folder::full(folder)
                }
                Some(ErrorCode::DatabaseBusy) => Self::Busy.explain(folder),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                    let mut error = state_folder::unavailable(folder, error);
                    error.code = Code::CorruptState;
                    error.mend("restore the folder from a backup, or move it away to start with no earlier runs")
                }
                _ => state_folder::unavailable(folder, error),
            },
        }
    }
}

/// SQLite tells a full disk from other failures only for plain writes, and a spent quota never.
fn has_no_room(folder: &Path) -> bool {
    let written = tempfile::tempfile_in(folder).and_then(|mut file| io::Write::write_all(&mut file, &[0; 1 << 16]));
    written.is_err_and(|error| state_folder::is_full(&error))
}

impl From<rusqlite::Error> for Failure {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sql(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Explained(error)
    }
}
