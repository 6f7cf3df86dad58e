//! Drafts are the hidden files that become output. This tells one in use from one that a killed process left.
//!
//! A sealed draft has no handle to lock, so its folder is locked instead: shared by those with drafts there, and
//! exclusively for a sweep. A draft that has no such guard says so in its name, and is swept once it is old.

use std::collections::{HashMap, HashSet};
use std::fs::{self, DirEntry, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;

pub const PREFIX: &str = ".rowcrew-";
pub const GUARDED: &str = ".draft";
pub const UNGUARDED: &str = ".unguarded-draft";

/// Each costs a handle.
const MOST_GUARDS: usize = 64;
const ABANDONED_AFTER: Duration = Duration::from_hours(24);

/// The drafts in its folder are not swept while it lives.
pub type Guard = Arc<File>;

pub struct Drafts {
    base: PathBuf,
    guards: Mutex<HashMap<PathBuf, Weak<File>>>,
    swept: Mutex<HashSet<PathBuf>>,
}

impl Drafts {
    pub fn new(base: PathBuf) -> Self {
        Self { base, guards: Mutex::default(), swept: Mutex::default() }
    }

    /// Sweeps a folder, and then guards it if it can.
    pub fn guard(&self, folder: &Path) -> Option<Guard> {
        let mut guards = self.guards.lock();
        if let Some(guard) = guards.get(folder).and_then(Weak::upgrade) {
            return Some(guard);
        }
        guards.retain(|_, guard| guard.strong_count() > 0);
        let has_room = guards.len() < MOST_GUARDS;
        // A draft from before its folder was made lies further up.
        let above = folder.ancestors().skip(1).take_while(|above| above.starts_with(&self.base));
        for place in std::iter::once(folder).chain(above) {
            if self.swept.lock().insert(place.to_owned()) || (has_room && place == folder) {
                sweep(place);
            }
        }
        let guard = has_room.then(|| File::open(folder).ok())?.filter(|folder| folder.try_lock_shared().is_ok())?;
        let guard = Arc::new(guard);
        guards.insert(folder.to_owned(), Arc::downgrade(&guard));
        Some(guard)
    }
}

pub fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX) && (name.ends_with(GUARDED) || name.ends_with(UNGUARDED))
}

/// What cannot be swept now waits for a later run.
fn sweep(folder: &Path) {
    let Some(_alone) = File::open(folder).ok().filter(|folder| folder.try_lock().is_ok()) else { return };
    for entry in fs::read_dir(folder).into_iter().flatten().flatten().filter(is_abandoned) {
        let _ = fs::remove_file(entry.path());
    }
}

fn is_abandoned(entry: &DirEntry) -> bool {
    let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
    let name = entry.file_name();
    name.to_str().is_some_and(|name| is_draft(name) && (name.ends_with(GUARDED) || age() > Some(ABANDONED_AFTER)))
}
