//! The state folder: what is in it, and how its failures read.

use std::fmt::Display;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rowcrew_contract::{Code, Error, Result};

pub const DATABASE: &str = "state.db";
pub const BLOBS: &str = "blobs";
pub const HOLDERS: &str = "holders";
pub const OPENING_LOCK: &str = "opening.lock";

/// Makes the folder if need be, and gives its absolute path.
pub fn prepare(folder: &Path) -> Result<PathBuf> {
    let absolute = std::path::absolute(folder).map_err(|error| failed(folder, &error))?;
    lay_out(&absolute).map_err(|error| failed(&absolute, &error))?;
    Ok(absolute)
}

fn lay_out(folder: &Path) -> io::Result<()> {
    if folder.exists() && !folder.is_dir() {
        return Err(io::Error::other("it is a file"));
    }
    let parent = folder.parent().unwrap_or(folder);
    let is_new = !folder.exists();
    // A folder that holds the user's own files is not ours to hide or to lock.
    let is_ours = is_new || fs::read_dir(folder)?.next().is_none();
    fs::create_dir_all(parent)?;
    make_private(folder)?;
    if is_ours {
        // An empty folder may be a volume of another owner's. What goes into it is private all the same.
        #[cfg(unix)]
        let _ = fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700));
        fs::write(folder.join(".gitignore"), "*\n")?;
    }
    make_private(&folder.join(BLOBS))?;
    make_private(&folder.join(HOLDERS))?;
    if is_new { sync_folder(parent) } else { Ok(()) }
}

fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

/// Opens a file that only its owner can read, and makes it if need be.
pub fn open_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.read(true).write(true).create(true).truncate(false).open(path)
}

/// Makes a folder's entries durable, where the system has a way to.
pub fn sync_folder(folder: &Path) -> io::Result<()> {
    use ErrorKind::{InvalidInput, PermissionDenied, Unsupported};
    match File::open(folder).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), InvalidInput | PermissionDenied | Unsupported) => Ok(()),
        other => other,
    }
}

pub fn failed(folder: &Path, error: &io::Error) -> Error {
    if is_full(error) { full(folder) } else { unavailable(folder, error) }
}

pub fn is_full(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded)
}

pub fn full(folder: &Path) -> Error {
    Error::new(Code::DiskFull, format!("the disk that holds `{}` is full", folder.display()))
        .mend("free some space, then resume")
}

pub fn unavailable(folder: &Path, cause: impl Display) -> Error {
    Error::new(Code::StateUnavailable, format!("cannot use the state folder `{}`: {cause}", folder.display()))
        .mend("check that it is a folder on a local disk that you can write to, or set ROWCREW_STATE_DIR to one")
}
