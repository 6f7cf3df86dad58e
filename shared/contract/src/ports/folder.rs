use std::io::{Read, Seek, Write};
use std::path::PathBuf;
use std::sync::Arc;

use crate::hosts::AllowedHosts;
use crate::ids::RunKey;
use crate::run::Submission;
use crate::{Error, Result};

/// Finds the files of a submitted pipeline.
pub trait Folders: Send + Sync {
    fn of(&self, run: &RunKey, submission: &Submission) -> Result<Arc<dyn Folder>>;
}

/// The files that a pipeline names, by the paths that it uses for them. Every method may block.
pub trait Folder: Send + Sync {
    /// The file of that name, or else those that match it as a glob, in order of name. None is `file_not_found`.
    fn find(&self, pattern: &str) -> Result<Vec<String>>;

    fn open(&self, path: &str) -> Result<Box<dyn ReadFile>>;

    fn exists(&self, path: &str) -> Result<bool>;

    /// Fails as `create` would, and leaves nothing behind.
    fn check_writable(&self, path: &str) -> Result<()>;

    /// Starts a file, and any folder that it needs. It stays unseen until it is published.
    fn create(&self, path: &str) -> Result<Box<dyn NewFile>>;

    /// Where SQLite, which needs a real file, finds the database at `path` for as long as this folder lives.
    /// A node of the run may be yet to make it.
    fn database(&self, path: &str, _writes: bool) -> Result<DatabaseFile> {
        Err(Error::internal(format!("`{path}` is in a folder that holds no databases")))
    }
}

#[derive(Debug, Clone)]
pub struct DatabaseFile {
    pub path: PathBuf,
    /// Its statements may reach no other file. `path` is then free of links, and one that appears there is refused.
    pub is_confined: bool,
}

pub trait ReadFile: Read + Seek + Send {}

impl<T: Read + Seek + Send> ReadFile for T {}

/// Dropping it leaves no trace.
pub trait NewFile: Write + Send {
    /// Makes it durable and lets go of its handle, so that many can wait to be published. Nothing is written after.
    fn seal(&mut self) -> Result<()>;

    /// Seals it and puts it in place, whole. Unless `replace`, a file that is there stays, with `file_exists`.
    fn publish(self: Box<Self>, replace: bool) -> Result<()>;
}

/// What the operator lets pipelines connect with, and to: each account's secrets, read where they are used, and hosts.
pub trait Secrets: Send + Sync {
    /// An unset one is `secret_missing`, and the message says where it was looked for.
    fn get(&self, account: &str, name: &str) -> Result<String>;

    fn allowed_hosts(&self) -> &AllowedHosts;
}
