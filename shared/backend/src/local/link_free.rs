//! Reaches a file by a path that was found free of links. Each step is opened from the one before and none is followed,
//! so a link that has been put there since the check leads nowhere.

use std::fs::File;
use std::io;
use std::path::Path;

use rowcrew_contract::ports::ReadFile;
use rowcrew_contract::{Code, Error, Result};

use super::require_file;

/// `path` is absolute. Errors call it `shown`.
pub(crate) fn open(path: &Path, shown: &str) -> Result<Box<dyn ReadFile>> {
    let failed = |error: io::Error| match path.ancestors().any(Path::is_symlink) {
        true => Error::new(Code::FileRefused, format!("a link was put on the way to `{shown}` while it was opened"))
            .mend("leave the file and its folders in place, and run again"),
        false => Error::io(format_args!("read `{shown}`"), &error),
    };
    let file = system::open(path).map_err(failed)?;
    require_file(shown, &file.metadata().map_err(failed)?)?;
    Ok(Box::new(file))
}

/// It does not open the file, as closing that would drop the locks that SQLite holds on it in this process.
pub(crate) fn exists(path: &Path) -> io::Result<bool> {
    super::present(system::look(path)).map(|found| found.is_some())
}

#[cfg(unix)]
mod system {
    use std::ffi::OsStr;
    use std::os::fd::OwnedFd;

    use rustix::fs::{AtFlags, Mode, OFlags, openat, statat};

    use super::*;

    /// With `PATH`, a folder need only let us pass, and not list it.
    #[cfg(target_os = "linux")]
    const PASSING: OFlags = OFlags::PATH;
    #[cfg(not(target_os = "linux"))]
    const PASSING: OFlags = OFlags::RDONLY;
    const EACH_STEP: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);

    pub fn open(path: &Path) -> io::Result<File> {
        let (folder, name) = folder_of(path)?;
        // Opening a pipe would wait for its writer.
        let flags = EACH_STEP | OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOCTTY;
        Ok(openat(folder, name, flags, Mode::empty())?.into())
    }

    pub fn look(path: &Path) -> io::Result<()> {
        let (folder, name) = folder_of(path)?;
        Ok(statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).map(drop)?)
    }

    fn folder_of(path: &Path) -> io::Result<(OwnedFd, &OsStr)> {
        let flags = EACH_STEP | PASSING | OFlags::DIRECTORY;
        let mut folder = rustix::fs::open("/", flags, Mode::empty())?;
        for step in path.parent().into_iter().flatten().skip(1) {
            folder = openat(folder, step, flags, Mode::empty())?;
        }
        Ok((folder, path.file_name().unwrap_or(".".as_ref())))
    }
}

/// Here the earlier check is all that there is.
#[cfg(not(unix))]
mod system {
    use super::*;

    pub fn open(path: &Path) -> io::Result<File> {
        File::open(path)
    }

    pub fn look(path: &Path) -> io::Result<()> {
        path.symlink_metadata().map(drop)
    }
}
