//! A file that appears on a server whole or not at all.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Write};
use std::sync::Arc;

use parking_lot::Mutex;
use rowcrew_contract::Result;
use rowcrew_contract::ids::{Digest, RunKey};
use rowcrew_contract::ports::NewFile;
use tempfile::TempPath;

use super::{Disk, Fault, Link, Session, cannot_spool, split_path};

const PREFIX: &str = ".rowcrew-";
const SUFFIX: &str = ".part";

pub struct RemoteFile {
    link: Link,
    drafts: Arc<Drafts>,
    path: String,
    spool: TempPath,
    /// The spool, until it is sealed.
    open: Option<File>,
    /// Where it waits on the server, if that has drafts.
    draft: Option<String>,
}

/// A draft's name tells its run and its file, so that a later attempt can remove what a killed one left.
pub struct Drafts {
    run: String,
    /// The drafts that were in each folder when it was first used.
    found: Mutex<HashMap<String, Vec<String>>>,
}

pub fn is_draft(name: &str) -> bool {
    name.starts_with(PREFIX) && name.ends_with(SUFFIX)
}

impl Drafts {
    pub fn new(run: &RunKey) -> Self {
        Self { run: run.id.to_string(), found: Mutex::default() }
    }

    /// Makes the file's folders, clears its earlier drafts, and gives a path for a new one.
    async fn clear_way(&self, session: &mut dyn Session, path: &str) -> Result<String, Fault> {
        let (folder, _) = split_path(path);
        let stem = format!("{PREFIX}{}-", Digest::of_all([self.run.as_str(), path]));
        if !self.found.lock().contains_key(folder) {
            let found = unless_lost(session.list(folder, &is_draft).await)?.unwrap_or_default();
            if let Some(disk) = session.disk() {
                for (slash, _) in folder.match_indices('/').filter(|(slash, _)| *slash > 0) {
                    // Servers do not tell a folder that exists from one that is refused. The upload will.
                    unless_lost(disk.make_folder(&folder[..slash]).await)?;
                }
            }
            self.found.lock().insert(folder.to_owned(), found.into_iter().map(|entry| entry.name).collect());
        }
        let earlier = self.found.lock().get(folder).cloned().unwrap_or_default();
        if let Some(disk) = session.disk() {
            for name in earlier.iter().filter(|name| name.starts_with(&stem)) {
                unless_lost(disk.remove(&format!("{folder}{name}")).await)?;
            }
        }
        Ok(format!("{folder}{stem}{}{SUFFIX}", uuid::Uuid::new_v4().simple()))
    }
}

impl RemoteFile {
    pub fn start(link: Link, drafts: Arc<Drafts>, path: &str) -> Result<Self> {
        let (open, spool) = tempfile::NamedTempFile::new().map_err(|error| cannot_spool(&error))?.into_parts();
        Ok(Self { link, drafts, path: path.to_owned(), spool, open: Some(open), draft: None })
    }
}

impl Write for RemoteFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.open.as_mut().ok_or_else(|| io::Error::other("the file is sealed"))?.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl NewFile for RemoteFile {
    fn seal(&mut self) -> Result<()> {
        let Self { link, drafts, path, spool, open: open @ Some(_), draft } = self else { return Ok(()) };
        link.run("write", path, async |session| {
            if session.disk().is_none() {
                return Ok(());
            }
            let draft = match draft {
                Some(draft) => draft,
                None => draft.insert(drafts.clear_way(session, path).await?),
            };
            session.upload(&mut File::open(&spool).map_err(Fault::Local)?, draft, true).await
        })?;
        *open = None;
        Ok(())
    }

    fn publish(mut self: Box<Self>, replace: bool) -> Result<()> {
        self.seal()?;
        let (path, mut has_tried) = (&self.path, false);
        self.link.run("write", path, async |session| {
            let Some(draft) = &self.draft else {
                return session.upload(&mut File::open(&self.spool).map_err(Fault::Local)?, path, replace).await;
            };
            // The answer to an earlier rename may be all that was lost.
            if has_tried && session.look(draft).await?.is_none() && session.look(path).await?.is_some() {
                return Ok(());
            }
            if !replace && session.look(path).await?.is_some() {
                return Err(Fault::Exists);
            }
            has_tried = true;
            place(session, draft, path).await
        })?;
        self.draft = None;
        Ok(())
    }
}

impl Drop for RemoteFile {
    fn drop(&mut self) {
        let Some(draft) = &self.draft else { return };
        let remove = async |session: &mut dyn Session| disk(session)?.remove(draft).await;
        // One try, as the server's absence may be why it is dropped. A resume removes what stays.
        let _ = self.link.runtime.block_on(self.link.attempt(&mut { remove }));
    }
}

/// Where a rename does not replace, the old file steps aside first, and comes back if the new one cannot take its place.
async fn place(session: &mut dyn Session, draft: &str, path: &str) -> Result<(), Fault> {
    match disk(session)?.rename(draft, path).await {
        Err(Fault::Refused(_)) if session.look(path).await?.is_some() => {}
        outcome => return outcome,
    }
    let (disk, aside) = (disk(session)?, format!("{draft}.old"));
    disk.rename(path, &aside).await?;
    match disk.rename(draft, path).await {
        Ok(()) => unless_lost(disk.remove(&aside).await).map(drop),
        Err(fault) => disk.rename(&aside, path).await.and(Err(fault)),
    }
}

fn disk(session: &mut dyn Session) -> Result<&mut dyn Disk, Fault> {
    session.disk().ok_or_else(|| Fault::Refused("the server has no drafts".into()))
}

/// For a step that the user may have no right to, and can do without.
fn unless_lost<T>(outcome: Result<T, Fault>) -> Result<Option<T>, Fault> {
    match outcome {
        Err(lost @ Fault::Lost(_)) => Err(lost),
        other => Ok(other.ok()),
    }
}
