//! Who is alive. Each holder locks a file, and the system unlocks it when the holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::state_folder::open_private;

pub type Holder = i64;

pub struct Holders {
    pub me: Holder,
    /// None in memory, where there is no other holder.
    shared: Option<(PathBuf, File)>,
}

impl Holders {
    pub fn alone() -> Self {
        Self { me: 0, shared: None }
    }

    /// Sweeps up after the dead, and adds a holder. Only one process may do so at a time, since a file that is
    /// made and not yet locked looks dead.
    pub fn join(folder: &Path) -> io::Result<Self> {
        for entry in fs::read_dir(folder)? {
            let path = entry?.path();
            if path.extension().is_some_and(|extension| extension == "lock") && matches!(is_locked(&path), Ok(false)) {
                // One that stays does no harm.
                let _ = fs::remove_file(path);
            }
        }
        let (high, low) = uuid::Uuid::new_v4().as_u64_pair();
        let me = (high ^ low).cast_signed();
        let lock = open_private(&lock_path(folder, me))?;
        lock.lock()?;
        Ok(Self { me, shared: Some((folder.to_owned(), lock)) })
    }

    pub fn is_alive(&self, holder: Holder) -> io::Result<bool> {
        match &self.shared {
            Some((folder, _)) if holder != self.me => is_locked(&lock_path(folder, holder)),
            _ => Ok(holder == self.me),
        }
    }
}

impl Drop for Holders {
    fn drop(&mut self) {
        if let Some((folder, _)) = &self.shared {
            // The next holder sweeps up one that stays.
            let _ = fs::remove_file(lock_path(folder, self.me));
        }
    }
}

fn lock_path(folder: &Path, holder: Holder) -> PathBuf {
    folder.join(format!("{holder:016x}.lock"))
}

/// It asks for a shared lock, so that two who look at once do not take each other for the holder.
fn is_locked(path: &Path) -> io::Result<bool> {
    match File::open(path).map(|file| file.try_lock_shared()) {
        Ok(Ok(())) => Ok(false),
        Ok(Err(TryLockError::WouldBlock)) => Ok(true),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) | Ok(Err(TryLockError::Error(error))) => Err(error),
    }
}
