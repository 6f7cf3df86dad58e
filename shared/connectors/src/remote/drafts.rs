//! The names under which files wait on a server. A name tells its run and its file, so that a later attempt can remove
//! what a killed one left.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rowcrew_contract::ids::Digest;

use super::{Fault, Session, split_path, unless_lost};

const PREFIX: &str = ".rowcrew-";
const SUFFIX: &str = ".part";
/// A listing serves many files, but not for as long as it takes a dead worker's task to move here.
const LISTING_LASTS: Duration = Duration::from_secs(5);

/// When each folder was listed, and the drafts that were in it.
#[derive(Default)]
pub struct Drafts(Mutex<HashMap<String, (Instant, Vec<String>)>>);

pub fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

impl Drafts {
    /// Makes the file's folders, removes its earlier drafts, and gives a path for a new one.
    pub(super) async fn clear_way(&self, session: &mut dyn Session, run: &str, path: &str) -> Result<String, Fault> {
        let (folder, stem) = (split_path(path).0, format!("{PREFIX}{}-", Digest::of_all([run, path])));
        if self.0.lock().get(folder).is_none_or(|(listed, _)| listed.elapsed() > LISTING_LASTS) {
            make_folders(session, folder).await?;
            let found = unless_lost(session.list(folder, &is_draft).await)?.unwrap_or_default();
            let names = found.into_iter().map(|entry| entry.name).collect();
            self.0.lock().insert(folder.to_owned(), (Instant::now(), names));
        }
        let of_this_file = |(_, names): &(_, Vec<String>)| -> Vec<String> {
            names.iter().filter(|name| name.starts_with(&stem)).cloned().collect()
        };
        let earlier = self.0.lock().get(folder).map(of_this_file).unwrap_or_default();
        if let Some(disk) = session.disk() {
            for name in earlier {
                unless_lost(disk.remove(&format!("{folder}{name}")).await)?;
            }
        }
        Ok(format!("{folder}{stem}{}{SUFFIX}", uuid::Uuid::new_v4().simple()))
    }
}

/// Servers do not tell a folder that exists from one that is refused. The upload will.
async fn make_folders(session: &mut dyn Session, folder: &str) -> Result<(), Fault> {
    if let Some(disk) = session.disk() {
        for (slash, _) in folder.match_indices('/').filter(|(slash, _)| *slash > 0) {
            unless_lost(disk.make_folder(&folder[..slash]).await)?;
        }
    }
    Ok(())
}
