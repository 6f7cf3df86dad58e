//! Blobs in any object store, as `account/project/run/name`.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path as Key;
use object_store::{ObjectStore, ObjectStoreExt};
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Blobs;
use rowcrew_contract::{Code, Error, Result};

use crate::{blocking, state_folder};

pub struct ObjectBlobs {
    store: Arc<dyn ObjectStore>,
    /// The same store, if it is a folder.
    local: Option<Arc<LocalFileSystem>>,
    /// Names the store in errors.
    place: PathBuf,
}

impl ObjectBlobs {
    pub fn new(store: Arc<dyn ObjectStore>, place: impl Into<PathBuf>) -> Self {
        Self { store, local: None, place: place.into() }
    }

    pub fn local(folder: &Path) -> Result<Self> {
        let store = LocalFileSystem::new_with_prefix(folder).map_err(|error| failed(folder, &error))?;
        let store = Arc::new(store.with_fsync(true));
        Ok(Self { local: Some(store.clone()), ..Self::new(store, folder) })
    }

    pub fn in_memory() -> Self {
        Self::new(Arc::new(InMemory::new()), "memory")
    }
}

#[async_trait]
impl Blobs for ObjectBlobs {
    async fn put(&self, run: &RunKey, name: &str, bytes: Bytes) -> Result<()> {
        let stored = self.store.put(&key(run, Some(name)), bytes.into()).await;
        stored.map(drop).map_err(|error| failed(&self.place, &error))
    }

    async fn get(&self, run: &RunKey, name: &str) -> Result<Bytes> {
        let read = async { self.store.get(&key(run, Some(name))).await?.bytes().await };
        read.await.map_err(|error| match error {
            object_store::Error::NotFound { .. } => {
                let cause = format!("`{name}` of run {} is missing from `{}`", run.id, self.place.display());
                Error::new(Code::CorruptState, cause).mend("restore it from a backup, or start a new run")
            }
            error => failed(&self.place, &error),
        })
    }

    async fn remove_run(&self, run: &RunKey) -> Result<()> {
        let prefix = key(run, None);
        // A listing would miss the run's folder, and what a killed `put` left in it.
        if let Some(local) = &self.local {
            let folder = local.path_to_filesystem(&prefix).map_err(|error| failed(&self.place, &error))?;
            return blocking(move || match std::fs::remove_dir_all(&folder) {
                Err(error) if error.kind() != ErrorKind::NotFound => Err(state_folder::failed(&folder, &error)),
                _ => Ok(()),
            })
            .await;
        }
        let keys = self.store.list(Some(&prefix)).map_ok(|object| object.location).boxed();
        let removed = self.store.delete_stream(keys).try_for_each(|_| async { Ok(()) }).await;
        removed.map_err(|error| failed(&self.place, &error))
    }
}

/// Each part is escaped, so none can lead elsewhere.
fn key(run: &RunKey, name: Option<&str>) -> Key {
    [run.project.account.as_str(), &run.project.name, &run.id].into_iter().chain(name).collect()
}

fn failed(place: &Path, error: &object_store::Error) -> Error {
    let causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    match causes.filter_map(|cause| cause.downcast_ref::<io::Error>()).last() {
        Some(cause) => state_folder::failed(place, cause),
        None => state_folder::unavailable(place, error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::conformance::blobs::{Fixture, blobs_suite};

    impl Fixture for tempfile::TempDir {
        async fn client(&self) -> Arc<dyn Blobs> {
            Arc::new(ObjectBlobs::local(self.path()).unwrap())
        }
    }

    impl Fixture for Arc<InMemory> {
        async fn client(&self) -> Arc<dyn Blobs> {
            Arc::new(ObjectBlobs::new(self.clone(), "memory"))
        }
    }

    mod in_a_folder {
        super::blobs_suite!(tempfile::tempdir().unwrap());
    }

    mod in_memory {
        super::blobs_suite!(super::Arc::new(super::InMemory::new()));
    }

    #[tokio::test]
    async fn removing_a_run_takes_what_a_killed_put_left() {
        let (folder, run) = (tempfile::tempdir().unwrap(), crate::conformance::key("r"));
        let (blobs, place) = (folder.client().await, folder.path().join(run.to_string()));
        blobs.put(&run, "a", "whole".into()).await.unwrap();
        std::fs::write(place.join("b#1"), "half").unwrap();
        blobs.remove_run(&run).await.unwrap();
        assert!(!place.exists());
    }
}
