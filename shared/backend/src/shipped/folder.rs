//! One run's view of its files: what it has written lies over what was uploaded, as it would on one disk.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use glob::Pattern;
use parking_lot::Mutex;
use rowcrew_contract::ports::{DatabaseFile, Folder, NewFile, ReadFile};
use rowcrew_contract::{Code, Error, Result};
use tempfile::TempDir;
use tokio::runtime::Handle;

use super::blocks::{Reader, Writer};
use super::data_dirs::AccountDirs;
use super::outputs::plain;
use super::{OutputFile, Outputs, Shelf, Shipment, StoredFile, wait};
use crate::local::{MATCHING, real_path};
use crate::projects::Stored;

pub struct ShippedFolder {
    pub shipment: Shipment,
    pub uploads: Shelf,
    /// Where the uploads are instead, if they are a project's own files.
    pub(crate) project: Option<Stored>,
    pub outputs: Outputs,
    pub data_dirs: AccountDirs,
    pub runtime: Handle,
    /// The uploaded databases that have been opened, each in a folder of its own.
    pub copies: Mutex<BTreeMap<String, TempDir>>,
}

impl ShippedFolder {
    /// What matched before the run wrote anything.
    fn find_given(&self, pattern: &str) -> Result<Vec<String>> {
        let Shipment { uploads, matches, unreadable, .. } = &self.shipment;
        if let Some(found) = matches.get(pattern).filter(|found| !found.is_empty()) {
            return Ok(found.clone());
        }
        if self.upload(pattern).is_some() {
            return Ok(vec![pattern.to_owned()]);
        }
        if let Some(error) = unreadable.get(pattern) {
            return Err(error.clone());
        }
        if Path::new(pattern).is_absolute() {
            return self.data_dirs.find(pattern);
        }
        let found = matching(pattern, uploads.keys().cloned());
        // A sub-workflow knows its files by a start such as `parts/../data`, so that stays as it was written.
        let start = &pattern[..pattern.rfind("../").map_or(0, |at| at + 3)];
        let respelt = |path: String| match Path::new(&path).strip_prefix(plain(start)) {
            Ok(rest) if !start.contains(['*', '?', '[']) => format!("{start}{}", rest.display()),
            _ => path,
        };
        let found: Vec<String> = if start.is_empty() { found } else { found.into_iter().map(respelt).collect() };
        if found.is_empty() { Err(self.not_uploaded(pattern)) } else { Ok(found) }
    }

    /// With its write-ahead log, which may hold its latest rows.
    fn copy_database(&self, path: &str) -> Result<PathBuf> {
        const NAME: &str = "database";
        let failed = |error| Error::io(format_args!("copy `{path}` to a temporary folder"), &error);
        let mut copies = self.copies.lock();
        if !copies.contains_key(path) {
            let folder = tempfile::tempdir().map_err(failed)?;
            let has_log = self.upload(&format!("{path}-wal")).is_some();
            for ending in [""].into_iter().chain(has_log.then_some("-wal")) {
                let mut copy = File::create(folder.path().join(format!("{NAME}{ending}"))).map_err(failed)?;
                io::copy(&mut self.open(&format!("{path}{ending}"))?, &mut copy).map_err(failed)?;
            }
            copies.insert(path.to_owned(), folder);
        }
        Ok(copies[path].path().join(NAME))
    }

    fn upload(&self, path: &str) -> Option<&StoredFile> {
        self.shipment.uploads.get(path).or_else(|| self.shipment.uploads.get(&plain(path)))
    }

    fn not_uploaded(&self, path: &str) -> Error {
        let (cause, mend) = match self.shipment.is_saved || self.shipment.reads_project {
            true => (format!("the project has no file `{path}`"), "upload it, or mend the path"),
            false => (format!("no file was uploaded for `{path}`"), "upload it with the pipeline"),
        };
        Error::new(Code::FileNotFound, cause).mend(mend)
    }

    fn output(&self, path: &str) -> Result<Option<OutputFile>> {
        wait(&self.runtime, self.outputs.at(path))
    }
}

impl Folder for ShippedFolder {
    fn find(&self, pattern: &str) -> Result<Vec<String>> {
        let given = self.find_given(pattern);
        if given.as_deref().is_ok_and(|found| found == [pattern]) || self.output(pattern)?.is_some() {
            return Ok(vec![pattern.to_owned()]);
        }
        let outputs = wait(&self.runtime, self.outputs.published())?;
        let written = matching(pattern, outputs.into_iter().map(|output| output.path));
        let given = match given {
            Err(error) if matches!(error.code, Code::FileNotFound | Code::FileRefused) && !written.is_empty() => vec![],
            given => given?,
        };
        let by_name: BTreeMap<_, _> = written.into_iter().chain(given).map(|path| (plain(&path), path)).collect();
        Ok(by_name.into_values().collect())
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        let (shelf, file) = match (self.output(path)?, self.upload(path)) {
            (Some(output), _) => (&self.outputs.shelf, output.file),
            (None, Some(upload)) if let Some(project) = &self.project => {
                return wait(&self.runtime, project.reader(upload.clone()))?.ok_or_else(|| self.not_uploaded(path));
            }
            (None, Some(upload)) => (&self.uploads, upload.clone()),
            (None, None) if Path::new(path).is_absolute() => return self.data_dirs.open(path),
            (None, None) => return Err(self.shipment.unreadable.get(path).cloned().unwrap_or(self.not_uploaded(path))),
        };
        Ok(Box::new(Reader::new(shelf.clone(), file, self.runtime.clone())))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        Ok(self.shipment.existing.contains(&plain(path)) || self.output(path)?.is_some())
    }

    fn check_writable(&self, path: &str) -> Result<()> {
        self.shipment.unwritable.get(path).cloned().map_or(Ok(()), Err)
    }

    fn create(&self, path: &str) -> Result<Box<dyn NewFile>> {
        self.check_writable(path)?;
        Ok(Box::new(NewOutput {
            path: path.to_owned(),
            is_on_client: self.shipment.existing.contains(&plain(path)),
            content: Content::Open(Writer::new(self.outputs.shelf.clone())),
            outputs: self.outputs.clone(),
            runtime: self.runtime.clone(),
        }))
    }

    fn database(&self, path: &str, writes: bool) -> Result<DatabaseFile> {
        if Path::new(path).is_absolute() {
            return self.data_dirs.database(path);
        }
        if writes {
            let cause = format!("`{path}` is uploaded to the server, where it is read-only");
            let mend = "run without a server, write to PostgreSQL or MySQL, or name a file in the server's DATA_DIRS";
            return Err(Error::new(Code::ReadOnlyDatabase, cause).mend(mend));
        }
        Ok(DatabaseFile { path: real_path(&self.copy_database(path)?)?, is_confined: true })
    }
}

fn matching(pattern: &str, paths: impl Iterator<Item = String>) -> Vec<String> {
    let Ok(pattern) = Pattern::new(&plain(pattern)) else { return Vec::new() };
    paths.filter(|path| pattern.matches_with(&plain(path), MATCHING)).collect()
}

/// The blocks of one that is dropped are never seen, and go with their shelf.
struct NewOutput {
    path: String,
    is_on_client: bool,
    content: Content,
    outputs: Outputs,
    runtime: Handle,
}

enum Content {
    Open(Writer),
    Closed(Result<StoredFile>),
}

impl NewOutput {
    fn close(&mut self) -> Result<StoredFile> {
        let closing = Content::Closed(Err(Error::internal("a file was used while it was sealed")));
        let file = match std::mem::replace(&mut self.content, closing) {
            Content::Open(writer) => wait(&self.runtime, writer.finish()),
            Content::Closed(file) => file,
        };
        self.content = Content::Closed(file.clone());
        file
    }
}

impl Write for NewOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Content::Open(writer) = &mut self.content else { return Err(io::Error::other("the file is sealed")) };
        if let Err(error) = wait(&self.runtime, writer.write(bytes)) {
            self.content = Content::Closed(Err(error.clone()));
            return Err(io::Error::other(error));
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for NewOutput {
    fn seal(&mut self) -> Result<()> {
        self.close().map(drop)
    }

    fn publish(mut self: Box<Self>, replace: bool) -> Result<()> {
        let output = OutputFile { file: self.close()?, path: self.path.clone() };
        wait(&self.runtime, async {
            if !replace && (self.is_on_client || self.outputs.at(&self.path).await?.is_some()) {
                let error = Error::new(Code::FileExists, format!("`{}` exists already", self.path));
                return Err(error.mend("move it away, or set `if_exists: replace`"));
            }
            self.outputs.publish(&output).await
        })
    }
}
