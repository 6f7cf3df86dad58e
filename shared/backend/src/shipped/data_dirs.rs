//! The only folders of this machine that a submitted pipeline may read.

use std::path::{Component, Path, PathBuf};

use rowcrew_contract::ports::{DatabaseFile, Folder, ReadFile};
use rowcrew_contract::{Code, Error, Result};

use crate::LocalFolder;

pub struct DataDirs {
    /// Each as it was given, and as it is without links.
    folders: Vec<PathBuf>,
    disk: LocalFolder,
}

impl DataDirs {
    pub fn new(given: &[PathBuf]) -> Result<Self> {
        let mut folders = given.to_vec();
        for folder in given {
            let real = folder.canonicalize().ok().filter(|real| folder.is_absolute() && real.is_dir());
            folders.push(real.ok_or_else(|| {
                let cause = format!("`{}` in DATA_DIRS is not the absolute path of a folder", folder.display());
                Error::new(Code::Usage, cause).mend("make or mount it, or take it out")
            })?);
        }
        Ok(Self { folders, disk: LocalFolder::new("/") })
    }

    pub fn find(&self, pattern: &str) -> Result<Vec<String>> {
        self.resolve(pattern)?;
        // What a glob saw on its way may be behind a link, so no message or name of it is passed on unchecked.
        let found = self.disk.find(pattern).map_err(|error| match error.code {
            Code::FileNotFound => Error::new(error.code, format!("no file on the server matches `{pattern}`"))
                .mend("check the path, and that every coordinator and worker has the file"),
            _ => Error::new(error.code, format!("the server cannot read `{pattern}` as files"))
                .mend("check that it names ordinary files, and their permissions"),
        })?;
        match found.iter().all(|path| self.resolve(path).is_ok()) {
            true => Ok(found),
            false => Err(refused(pattern)),
        }
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        self.disk.open(self.resolve(path)?.to_str().ok_or_else(|| refused(path))?)
    }

    /// One that is there already: a pipeline makes no new file on the server.
    pub fn database(&self, path: &str) -> Result<DatabaseFile> {
        self.find(path)?;
        let file = self.disk.database(self.resolve(path)?.to_str().ok_or_else(|| refused(path))?, false)?;
        Ok(DatabaseFile { is_confined: true, ..file })
    }

    /// The path without links, as far as it exists.
    fn resolve(&self, written: &str) -> Result<PathBuf> {
        let path = Path::new(written);
        let is_within = |path: &Path| self.folders.iter().any(|folder| path.starts_with(folder));
        if !is_within(path) || path.components().any(|step| step == Component::ParentDir) {
            return Err(refused(written));
        }
        let known = path.ancestors().find(|above| above.symlink_metadata().is_ok());
        let real = known.and_then(|known| {
            let (real, rest) = (known.canonicalize().ok()?, path.strip_prefix(known).ok()?);
            Some(real.iter().chain(rest).collect::<PathBuf>())
        });
        real.filter(|real| is_within(real)).ok_or_else(|| refused(written))
    }
}

fn refused(path: &str) -> Error {
    Error::new(Code::FileRefused, format!("`{path}` leads outside the server's DATA_DIRS"))
        .mend("write the path relative to the pipeline file, so that it is uploaded, or add its folder to DATA_DIRS")
}
