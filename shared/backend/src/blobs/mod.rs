//! Blobs in any object store, as `account/project/run/name`.

mod place;
pub mod shared;
#[cfg(test)]
mod tests;

use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use chrono::{DateTime, Utc};
use futures::{StreamExt, TryStreamExt, stream};
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::{Path as Key, PathPart};
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};
use rowcrew_contract::ids::{Digest, Project, RunKey};
use rowcrew_contract::ports::Blobs;
use rowcrew_contract::{Code, Error, Result};

use self::place::Place;
use crate::blocking;

pub struct ObjectBlobs {
    store: Arc<dyn ObjectStore>,
    /// The same store, if it is a folder.
    local: Option<Arc<LocalFileSystem>>,
    place: Place,
    boot: Option<Digest>,
}

impl ObjectBlobs {
    pub fn local(folder: &Path) -> Result<Self> {
        // Only Linux tells it. Elsewhere every blob is synced.
        let boot = std::fs::read("/proc/sys/kernel/random/boot_id").ok().filter(|id| !id.is_empty()).map(Digest::of);
        Ok(Self { boot, ..Self::in_folder(folder, Place::StateFolder(folder.into()))? })
    }

    pub fn in_memory() -> Self {
        Self::new(Arc::new(InMemory::new()), Place::StateFolder("memory".into()))
    }

    fn in_folder(folder: &Path, place: Place) -> Result<Self> {
        let store = LocalFileSystem::new_with_prefix(folder).map_err(|error| place.failed(&error))?;
        let store = Arc::new(store.with_fsync(true));
        Ok(Self { local: Some(store.clone()), ..Self::new(store, place) })
    }

    fn new(store: Arc<dyn ObjectStore>, place: Place) -> Self {
        Self { store, local: None, place, boot: None }
    }

    async fn get_range(&self, run: &RunKey, name: &str, range: &Range<u64>) -> Result<Bytes> {
        // Stores refuse an empty range, and silently cut one that runs past the end.
        if range.start > range.end {
            return Err(self.corrupt(run, name, "wrongly indexed in"));
        } else if range.is_empty() {
            return Ok(Bytes::new());
        }
        let read = self.store.get_range(&key(run, Some(name)), range.clone()).await;
        let bytes = read.map_err(|error| self.unreadable(run, name, &error))?;
        if bytes.len() as u64 == range.end - range.start {
            Ok(bytes)
        } else {
            Err(self.corrupt(run, name, "cut short in"))
        }
    }

    fn unreadable(&self, run: &RunKey, name: &str, error: &object_store::Error) -> Error {
        match error {
            object_store::Error::NotFound { .. } => self.corrupt(run, name, "missing from"),
            error => self.place.failed(error),
        }
    }

    fn corrupt(&self, run: &RunKey, name: &str, how: &str) -> Error {
        Error::new(Code::CorruptState, format!("`{name}` of run {} is {how} {}", run.id, self.place))
            .mend("restore it from a backup, or start a new run")
    }
}

#[async_trait]
impl Blobs for ObjectBlobs {
    async fn put(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()> {
        let stored = self.store.put(&key(run, Some(name)), bytes.into()).await;
        stored.map(drop).map_err(|error| self.place.failed(&error))
    }

    async fn put_scratch(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()> {
        let (Some(local), Some(_)) = (&self.local, self.boot) else { return self.put(run, name, bytes).await };
        let path = local.path_to_filesystem(&key(run, Some(name))).map_err(|error| self.place.failed(&error))?;
        let written = bytes.clone();
        match blocking(move || Ok(std::fs::write(path, written))).await? {
            // A durable put makes the run's folder, which later ones then need not sync.
            Err(error) if error.kind() == ErrorKind::NotFound => self.put(run, name, bytes).await,
            written => written.map_err(|error| self.place.failed_io(&error)),
        }
    }

    fn boot(&self) -> Option<Digest> {
        self.boot
    }

    async fn get(&self, run: &RunKey, name: &str) -> Result<Bytes> {
        let read = async { self.store.get(&key(run, Some(name))).await?.bytes().await };
        read.await.map_err(|error| self.unreadable(run, name, &error))
    }

    async fn get_ranges(&self, run: &RunKey, ranges: &[(String, Range<u64>)]) -> Result<Vec<Bytes>> {
        const MOST_AT_ONCE: usize = 16;
        // A merge reads thousands of small ranges, each of which would cost two trips to a blocking thread.
        if let Some(local) = &self.local {
            let folder = local.path_to_filesystem(&key(run, None)).map_err(|error| self.place.failed(&error))?;
            let ranges = ranges.to_vec();
            // What went wrong is found out, and named, below.
            if let Ok(read) = blocking(move || Ok(read_ranges(&folder, &ranges))).await? {
                return Ok(read);
            }
        }
        let reads = stream::iter(0..ranges.len()).map(|index| self.get_range(run, &ranges[index].0, &ranges[index].1));
        reads.buffered(MOST_AT_ONCE).try_collect().await
    }

    async fn remove_run(&self, run: &RunKey) -> Result<()> {
        let prefix = key(run, None);
        // A listing would miss the run's folder, and what a killed `put` left in it.
        if let Some(local) = &self.local {
            let folder = local.path_to_filesystem(&prefix).map_err(|error| self.place.failed(&error))?;
            let place = self.place.clone();
            return blocking(move || match std::fs::remove_dir_all(&folder) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(place.failed_io(&error)),
                _ => Ok(()),
            })
            .await;
        }
        let keys = self.store.list(Some(&prefix)).map_ok(|object| object.location).boxed();
        let removed = self.store.delete_stream(keys).try_for_each(|_| async { Ok(()) }).await;
        removed.map_err(|error| self.place.failed(&error))
    }

    async fn list(&self, run: &RunKey) -> Result<Vec<(String, DateTime<Utc>)>> {
        let named = |object: ObjectMeta| (object.location.filename().unwrap_or_default().into(), object.last_modified);
        let listed = self.store.list(Some(&key(run, None))).map_ok(named).try_collect().await;
        listed.map_err(|error| self.place.failed(&error))
    }

    async fn runs(&self) -> Result<Vec<RunKey>> {
        let (mut runs, mut waiting) = (Vec::new(), vec![Key::default()]);
        while let Some(prefix) = waiting.pop() {
            let steps: Vec<String> = prefix.parts().map(|step| step.as_ref().to_owned()).collect();
            if let Ok([account, name, id]) = <[String; 3]>::try_from(steps) {
                runs.push(RunKey { project: Project { account, name }, id });
            } else {
                let listed = self.store.list_with_delimiter(Some(&prefix)).await;
                waiting.extend(listed.map_err(|error| self.place.failed(&error))?.common_prefixes);
            }
        }
        Ok(runs)
    }
}

fn read_ranges(folder: &Path, ranges: &[(String, Range<u64>)]) -> std::io::Result<Vec<Bytes>> {
    const MOST_UNCHECKED: u64 = 1 << 20;
    let read = |(name, range): &(String, Range<u64>)| {
        let mut file = std::fs::File::open(folder.join(PathPart::from(name.as_str()).as_ref()))?;
        // A damaged range must not size the buffer.
        let is_within = range.end.wrapping_sub(range.start) <= MOST_UNCHECKED || range.end <= file.metadata()?.len();
        let length = range.end.checked_sub(range.start).filter(|_| is_within).ok_or(ErrorKind::UnexpectedEof)?;
        let mut bytes = Vec::with_capacity(length as usize);
        file.seek(SeekFrom::Start(range.start))?;
        let read = file.take(length).read_to_end(&mut bytes)?;
        if read as u64 == length { Ok(bytes.into()) } else { Err(ErrorKind::UnexpectedEof.into()) }
    };
    ranges.iter().map(read).collect()
}

/// Each part is escaped, so none can lead elsewhere.
fn key(run: &RunKey, name: Option<&str>) -> Key {
    [run.project.account.as_str(), &run.project.name, &run.id].into_iter().chain(name).collect()
}
