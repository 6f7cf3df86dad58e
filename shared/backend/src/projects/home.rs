//! A project's files in a folder of this machine. No path leads out of it, by a link or otherwise.

use std::collections::VecDeque;
use std::fs::{self, Metadata};
use std::io::Write;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use chrono::Utc;
use futures::TryStreamExt;
use parking_lot::Mutex;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::{Folder, ReadFile};
use rowcrew_contract::{Code, Error, Result};

use super::{Content, Expected, FileFacts, FileListing, MOST_FILES, ProjectFiles, ProjectPath};
use crate::local::{link_free, real_path};
use crate::shipped::without_links;
use crate::{LocalFolder, blocking};

pub(super) struct Home {
    /// Free of links.
    root: PathBuf,
    /// In lower case, as a file system may not tell the cases apart.
    withheld: Vec<PathBuf>,
    pub disk: LocalFolder,
    /// Held from a look at a file to its change.
    changing: Mutex<()>,
}

impl Home {
    pub fn new(folder: &Path, withheld: &[PathBuf]) -> Result<Self> {
        let root = real_path(folder)?;
        let withheld = withheld.iter().map(|path| real_path(path)).collect::<Result<Vec<_>>>()?;
        let withheld = withheld.iter().filter(|path| path.starts_with(&root)).map(|path| lower(path)).collect();
        Ok(Self { disk: LocalFolder::new(&root), root, withheld, changing: Mutex::default() })
    }

    /// Gives the path back if it is the project's, as far as it exists.
    pub fn admit<'a>(&self, written: &'a str) -> Result<&'a str> {
        self.locate(written).map(|_| written)
    }

    pub fn open_file(&self, written: &str) -> Result<Box<dyn ReadFile>> {
        link_free::open(&self.locate(written)?, written)
    }

    /// Where an admitted path leads, without links.
    pub fn locate(&self, written: &str) -> Result<PathBuf> {
        let real = without_links(&self.root.join(written));
        let within = real.as_deref().and_then(|real| real.strip_prefix(&self.root).ok());
        let (why, mend) = match within.filter(|within| within.components().all(|step| step != Component::ParentDir)) {
            None => ("leads outside the server's folder", "keep it in the folder, or read it from one of DATA_DIRS"),
            Some(within) if self.is_kept_back(within) => {
                ("is hidden, or holds the server's own settings, state or secrets", "choose another path")
            }
            Some(within) => return Ok(self.root.join(within)),
        };
        Err(Error::new(Code::FileRefused, format!("`{written}` {why}")).mend(mend))
    }

    fn is_kept_back(&self, within: &Path) -> bool {
        let whole = lower(&self.root.join(within));
        within.iter().any(|step| step.as_encoded_bytes().starts_with(b"."))
            || self.withheld.iter().any(|withheld| whole.starts_with(withheld))
    }

    /// The nearest files first, so that a vast folder below hides none of them. A link to a folder is not followed.
    fn walk(&self, is_deep: bool) -> Result<FileListing> {
        let (mut files, mut waiting, mut seen) = (Vec::new(), VecDeque::from([String::new()]), 0);
        while let Some(folder) = waiting.pop_front() {
            let entries = match fs::read_dir(self.root.join(&folder)) {
                Err(error) if folder.is_empty() => return Err(Error::io("list the server's folder", &error)),
                entries => entries.into_iter().flatten().flatten(),
            };
            for entry in entries {
                let Some(path) = entry.file_name().to_str().map(|name| [&folder, name].concat()) else { continue };
                if ProjectPath::new(&path).is_err() || self.is_kept_back(Path::new(&path)) {
                    continue;
                }
                seen += 1;
                match entry.file_type() {
                    Ok(kind) if kind.is_dir() => waiting.extend(is_deep.then(|| path + "/")),
                    Ok(kind) if kind.is_symlink() && self.admit(&path).is_err() => {}
                    _ => files
                        .extend(fs::metadata(entry.path()).ok().filter(Metadata::is_file).map(|it| facts(path, &it))),
                }
            }
            if seen > MOST_FILES {
                break;
            }
        }
        let has_more = is_deep && (files.len() > MOST_FILES || !waiting.is_empty());
        files.truncate(if is_deep { MOST_FILES } else { usize::MAX });
        files.sort_unstable_by(|one, other| one.path.cmp(&other.path));
        Ok(FileListing { files, has_more })
    }

    fn judge(&self, path: &ProjectPath, expected: &Expected) -> Result<()> {
        let revision = || {
            let digest = Digest::of_reader(self.disk.open(path.as_str())?);
            Ok(digest.map_err(|error| Error::io(format_args!("read `{}`", path.as_str()), &error))?.to_string())
        };
        expected.judge(path, self.disk.exists(path.as_str())?.then_some(revision))
    }

    fn has(&self, path: &ProjectPath) -> Result<bool> {
        Ok(self.root.join(self.admit(path.as_str())?).is_file())
    }
}

#[async_trait]
impl ProjectFiles for Arc<Home> {
    async fn list(&self, is_deep: bool) -> Result<FileListing> {
        let home = self.clone();
        blocking(move || home.walk(is_deep)).await
    }

    async fn open(&self, path: &ProjectPath) -> Result<Box<dyn ReadFile>> {
        let (home, path) = (self.clone(), path.clone());
        blocking(move || if home.has(&path)? { home.open_file(path.as_str()) } else { Err(path.not_found()) }).await
    }

    async fn write(&self, path: &ProjectPath, mut content: Content, expected: Expected) -> Result<FileFacts> {
        let (home, name) = (self.clone(), path.as_str().to_owned());
        let mut draft = blocking(move || home.disk.create(home.admit(&name)?).map_err(in_the_way)).await?;
        while let Some(piece) = content.try_next().await? {
            let writing = move || draft.write_all(&piece).map(|()| draft);
            draft = blocking(move || writing().map_err(|error| Error::io("write a project's file", &error))).await?;
        }
        let (home, path) = (self.clone(), path.clone());
        blocking(move || {
            draft.seal()?;
            let _alone = home.changing.lock();
            home.judge(&path, &expected)?;
            draft.publish(expected != Expected::Nothing)?;
            let written = fs::metadata(home.root.join(path.as_str()));
            Ok(facts(path.as_str().into(), &written.map_err(|error| Error::io("look at a project's file", &error))?))
        })
        .await
    }

    async fn remove(&self, path: &ProjectPath, expected: Expected) -> Result<()> {
        let (home, path) = (self.clone(), path.clone());
        blocking(move || {
            let _alone = home.changing.lock();
            if !home.has(&path)? {
                return Ok(());
            }
            home.judge(&path, &expected)?;
            // A link that leads back in may itself lie outside.
            home.admit(path.as_str().rsplit_once('/').map_or("", |(folder, _)| folder))?;
            fs::remove_file(home.root.join(path.as_str()))
                .map_err(|error| Error::io(format_args!("remove `{}`", path.as_str()), &error))
        })
        .await
    }
}

/// A path that cannot be written, such as a folder's, is the asker's to mend.
fn in_the_way(mut error: Error) -> Error {
    error.code = if error.code == Code::Io { Code::FileRefused } else { error.code };
    error
}

fn facts(path: String, found: &Metadata) -> FileFacts {
    FileFacts { path, size: found.len(), modified_at: found.modified().map_or_else(|_| Utc::now(), Into::into) }
}

fn lower(path: &Path) -> PathBuf {
    path.to_string_lossy().to_lowercase().into()
}
