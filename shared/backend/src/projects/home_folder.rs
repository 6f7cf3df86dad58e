//! A run's view of the folder that holds its project. What it writes lands there, and stays with the run for download.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use rowcrew_contract::ports::{DatabaseFile, Folder, NewFile, ReadFile};
use rowcrew_contract::{Code, Error, Result};

use super::home::Home;
use crate::shipped::ShippedFolder;

pub(super) struct HomeFolder {
    pub home: Arc<Home>,
    /// For the data folders, and the run's outputs.
    pub shipped: ShippedFolder,
}

impl Folder for HomeFolder {
    fn find(&self, pattern: &str) -> Result<Vec<String>> {
        if Path::new(pattern).is_absolute() {
            return self.shipped.data_dirs.find(pattern);
        }
        let found = self.home.disk.find(self.home.admit(pattern)?)?;
        // What a glob saw behind a link is not named.
        match found.iter().all(|path| self.home.admit(path).is_ok()) {
            true => Ok(found),
            false => {
                Err(Error::new(Code::FileRefused, format!("`{pattern}` matches a file that is not the project's"))
                    .mend("narrow it, so that it leaves out links to elsewhere and the server's own files"))
            }
        }
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        match Path::new(path).is_absolute() {
            true => self.shipped.data_dirs.open(path),
            false => self.home.open_file(path),
        }
    }

    fn exists(&self, path: &str) -> Result<bool> {
        self.home.disk.exists(self.home.admit(path)?)
    }

    fn check_writable(&self, path: &str) -> Result<()> {
        self.home.disk.check_writable(self.home.admit(path)?)
    }

    fn create(&self, path: &str) -> Result<Box<dyn NewFile>> {
        let on_disk = self.home.disk.create(self.home.admit(path)?)?;
        Ok(Box::new(Twice { on_disk, for_download: self.shipped.create(path)? }))
    }

    fn database(&self, path: &str, writes: bool) -> Result<DatabaseFile> {
        match Path::new(path).is_absolute() {
            true => self.shipped.database(path, writes),
            false => {
                let real = self.home.locate(path)?;
                self.home.disk.database(path, writes).map(|_| DatabaseFile { path: real, is_confined: true })
            }
        }
    }
}

struct Twice {
    on_disk: Box<dyn NewFile>,
    for_download: Box<dyn NewFile>,
}

impl Write for Twice {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.on_disk.write_all(bytes)?;
        self.for_download.write_all(bytes).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.on_disk.flush()
    }
}

impl NewFile for Twice {
    fn seal(&mut self) -> Result<()> {
        self.on_disk.seal()?;
        self.for_download.seal()
    }

    fn publish(mut self: Box<Self>, replace: bool) -> Result<()> {
        self.seal()?;
        self.on_disk.publish(replace)?;
        self.for_download.publish(true)
    }
}
