//! The state store in SQLite. Any number of processes may share it.
//!
//! A holder lives for as long as it keeps a lock on a file, so a death is seen at once and a sleep is not one.
//! That is why runs, leases and claims ignore their `term`.

mod holders;
mod journal;
mod leases;
mod open;
mod runs;
mod shared_reads;
mod shelves;
mod store;
#[cfg(test)]
mod tests;
mod throttle;
mod writer;

use std::path::Path;

use rowcrew_contract::Result;

pub use self::shelves::SqliteShelves;
use self::store::{Outcome, Store};
use self::writer::{Access, Writer};

pub struct Sqlite {
    writer: Writer,
}

impl Sqlite {
    pub fn open(folder: &Path) -> Result<Self> {
        Ok(Self { writer: Writer::start(open::in_folder(folder)?)? })
    }

    pub fn in_memory() -> Result<Self> {
        Ok(Self { writer: Writer::start(open::in_memory()?)? })
    }

    /// Does `work` as one atomic step.
    async fn step<T: Send + 'static>(
        &self,
        access: Access,
        work: impl FnOnce(&Store) -> Outcome<T> + Send + 'static,
    ) -> Result<T> {
        self.writer.submit(access, work).await
    }
}
