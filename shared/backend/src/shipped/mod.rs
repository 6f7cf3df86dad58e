//! The files of runs that take place away from their user's disk: uploads and outputs in blobs, and the data folders.

mod blocks;
mod data_dirs;
mod folder;
mod outputs;
#[cfg(test)]
#[cfg(unix)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use rowcrew_contract::format::Format;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Blobs, Folder, Folders};
use rowcrew_contract::run::Submission;
use rowcrew_contract::{Error, Result};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

pub use self::blocks::{Shelf, StoredFile};
use self::data_dirs::DataDirs;
use self::folder::ShippedFolder;
pub use self::outputs::{OutputFile, Outputs};

/// What a pipeline found on its user's disk, by the paths and globs that it writes. It is a submission's `files`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Shipment {
    /// They are on the run's own shelf, and go with its chunks.
    pub uploads: BTreeMap<String, StoredFile>,
    pub matches: BTreeMap<String, Vec<String>>,
    pub unreadable: BTreeMap<String, Error>,
    pub unwritable: BTreeMap<String, Error>,
    pub existing: BTreeSet<String>,
}

impl Format for Shipment {
    const NAME: &'static str = "list of uploads";
    const VERSION: u32 = 1;
}

pub struct ShippedFolders {
    blobs: Arc<dyn Blobs>,
    data_dirs: Arc<DataDirs>,
    runtime: Handle,
}

impl ShippedFolders {
    /// It must be called on a runtime with several threads.
    pub fn new(blobs: Arc<dyn Blobs>, data_dirs: &[PathBuf]) -> Result<Self> {
        let runtime = Handle::try_current().map_err(Error::internal)?;
        Ok(Self { blobs, data_dirs: Arc::new(DataDirs::new(data_dirs)?), runtime })
    }
}

impl Folders for ShippedFolders {
    fn of(&self, run: &RunKey, submission: &Submission) -> Result<Arc<dyn Folder>> {
        let mut shipment = Shipment::decode(&submission.files)?;
        shipment.existing = shipment.existing.iter().map(|path| outputs::plain(path)).collect();
        Ok(Arc::new(ShippedFolder {
            shipment,
            uploads: Shelf::new(self.blobs.clone(), run.clone()),
            outputs: Outputs::of(self.blobs.clone(), run),
            data_dirs: self.data_dirs.clone(),
            copies: Default::default(),
            runtime: self.runtime.clone(),
        }))
    }
}

/// Lets a method that may block wait for the store, on any thread.
fn wait<T>(runtime: &Handle, work: impl Future<Output = T>) -> T {
    tokio::task::block_in_place(|| runtime.block_on(work))
}
