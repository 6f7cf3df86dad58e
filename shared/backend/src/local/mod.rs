//! The files and secrets of the machine that a pipeline runs on.

mod drafts;
mod find;
pub(crate) mod link_free;
mod new_file;
mod secrets;
mod syncing;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{DatabaseFile, Folder, Folders, NewFile, ReadFile};
use rowcrew_contract::run::Submission;
use rowcrew_contract::{Code, Error, Result};

use self::drafts::Drafts;
pub(crate) use self::find::MATCHING;
use self::new_file::{LocalFile, Target};
pub use self::secrets::LocalSecrets;

/// Finds a pipeline's files beside its file.
pub struct LocalFolders {
    state_dir: PathBuf,
}

impl LocalFolders {
    pub fn new(state_dir: impl Into<PathBuf>) -> Self {
        Self { state_dir: state_dir.into() }
    }

    /// A submission's `path`. It is relative for a file beside or below the state folder's place, so that a project
    /// can be moved with its runs.
    pub fn path_of(&self, pipeline_file: impl AsRef<Path>) -> Result<String> {
        let given = pipeline_file.as_ref();
        // A link to a pipeline is not followed: paths are relative to where the user sees the file.
        let file = real_path(&given.with_file_name(""))?.join(given.file_name().unwrap_or_default());
        let state_dir = real_path(&self.state_dir)?;
        let within = state_dir.parent().and_then(|project| file.strip_prefix(project).ok());
        let path = within.map_or_else(|| file.clone(), |within| Path::new("..").join(within));
        path.into_os_string().into_string().map_err(|_| not_unicode(&file))
    }

    /// The pipeline file that a submission's `path` names.
    pub fn file_of(&self, path: &str) -> Result<PathBuf> {
        Ok(walk(real_path(&self.state_dir)?, Path::new(path)))
    }
}

impl Folders for LocalFolders {
    fn of(&self, _run: &RunKey, submission: &Submission) -> Result<Arc<dyn Folder>> {
        Ok(Arc::new(LocalFolder::new(self.file_of(&submission.path)?.with_file_name(""))))
    }
}

/// The files whose paths are absolute, or relative to one folder.
pub struct LocalFolder {
    base: PathBuf,
    drafts: Drafts,
}

impl LocalFolder {
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        let dir = Path::new(".").join(dir.into());
        let base = std::path::absolute(&dir).unwrap_or(dir);
        Self { drafts: Drafts::new(base.clone()), base }
    }
}

impl Folder for LocalFolder {
    fn find(&self, pattern: &str) -> Result<Vec<String>> {
        find::files(&self.base, pattern)
    }

    fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        let (file, failed) = (self.base.join(path), |error| Error::io(format_args!("read `{path}`"), &error));
        // Opening a pipe would wait for its writer.
        require_file(path, &fs::metadata(&file).map_err(failed)?)?;
        Ok(Box::new(File::open(file).map_err(failed)?))
    }

    fn exists(&self, path: &str) -> Result<bool> {
        let found = present(fs::metadata(self.base.join(path)));
        Ok(found.map_err(|error| Error::io(format_args!("look for `{path}`"), &error))?.is_some())
    }

    fn check_writable(&self, path: &str) -> Result<()> {
        LocalFile::start(Target::resolve(&self.base, path)?, None).map(drop)
    }

    fn create(&self, path: &str) -> Result<Box<dyn NewFile>> {
        let target = Target::resolve(&self.base, path)?;
        let guard = self.drafts.guard(&target.nearest_folder);
        Ok(Box::new(LocalFile::start(target, guard)?))
    }

    fn database(&self, path: &str, _writes: bool) -> Result<DatabaseFile> {
        if self.exists(path)? {
            // Closing a handle to it would drop the locks that SQLite holds on it in this process.
            let found = fs::metadata(self.base.join(path));
            require_file(path, &found.map_err(|error| Error::io(format_args!("read `{path}`"), &error))?)?;
        }
        Ok(DatabaseFile { path: self.base.join(path), is_confined: false })
    }
}

fn require_file(path: &str, found: &Metadata) -> Result<()> {
    match found {
        found if found.is_file() => Ok(()),
        found if found.is_dir() => Err(is_folder(path)),
        _ => Err(Error::new(Code::Io, format!("`{path}` is a pipe, a device or a socket, not a file"))
            .mend("name an ordinary file")),
    }
}

fn is_folder(path: &str) -> Error {
    Error::new(Code::Io, format!("`{path}` is a folder, not a file")).mend("add the name of a file in it")
}

fn not_unicode(path: &Path) -> Error {
    Error::new(Code::InvalidEncoding, format!("the path `{}` is not UTF-8", path.display())).mend("rename it")
}

/// None if there is nothing at the path.
fn present<T>(found: io::Result<T>) -> io::Result<Option<T>> {
    match found {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        found => found.map(Some),
    }
}

/// Absolute, and free of links as far as it exists.
pub(crate) fn real_path(path: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(Path::new(".").join(path))
        .map_err(|error| Error::io(format_args!("find `{}`", path.display()), &error))?;
    let resolve = |known: &Path| Some(walk(known.canonicalize().ok()?, absolute.strip_prefix(known).ok()?));
    Ok(absolute.ancestors().find_map(resolve).unwrap_or(absolute))
}

/// Follows `path` from a folder whose own path is free of links.
fn walk(mut place: PathBuf, path: &Path) -> PathBuf {
    for step in path.components() {
        match step {
            Component::ParentDir => drop(place.pop()),
            step => place.push(step),
        }
    }
    place
}
