//! The only folders of this machine that a submitted pipeline may read.

use std::path::{Component, Path, PathBuf};

use rowcrew_contract::ports::{DatabaseFile, Folder, ReadFile};
use rowcrew_contract::{Code, Error, Result};

use crate::LocalFolder;
use crate::local::link_free;

/// A step of a folder's path that gives each account its own.
const ACCOUNT: &str = "{account}";
/// How the names of temporary files begin. They hold any account's rows.
const TEMPORARY: &str = ".tmp";

/// The setting.
pub struct DataDirs {
    given: Vec<PathBuf>,
    /// The server's own files. Lying within a data folder does not open them.
    pub private: Vec<PathBuf>,
}

/// What one account may read.
pub struct AccountDirs {
    /// Each as it was given, and as it is without the operator's links.
    folders: Vec<PathBuf>,
    private: Vec<PathBuf>,
    disk: LocalFolder,
}

enum Barrier {
    Outside,
    Private,
}

impl DataDirs {
    pub fn new(given: &[PathBuf]) -> Result<Self> {
        // `/proc` has this process's variables and open files.
        let mut private = vec![PathBuf::from("/proc")];
        for folder in given {
            if folder.iter().any(|step| step != ACCOUNT && step.to_string_lossy().contains(ACCOUNT)) {
                let cause = format!("`{}` in DATA_DIRS has `{ACCOUNT}` within a folder's name", folder.display());
                return Err(Error::new(Code::Usage, cause).mend(format!("make it a whole name: `/data/{ACCOUNT}`")));
            }
            let shared: PathBuf = folder.iter().take_while(|step| *step != ACCOUNT).collect();
            if !shared.is_absolute() || !shared.is_dir() {
                let cause = format!("`{}` in DATA_DIRS is not the absolute path of a folder", shared.display());
                return Err(Error::new(Code::Usage, cause).mend("make or mount it, or take it out"));
            }
            private.extend((shared != *folder).then_some(shared));
        }
        Ok(Self { given: given.to_vec(), private })
    }

    pub fn of(&self, account: &str) -> AccountDirs {
        let own = |folder: &PathBuf| -> PathBuf {
            folder.iter().map(|step| if step == ACCOUNT { account.as_ref() } else { step }).collect()
        };
        // What lies within an account's folder may be the account's own work, so a link there moves no bound.
        let real = |folder: &PathBuf| {
            let trusted = folder.iter().position(|step| step == ACCOUNT).map_or(usize::MAX, |at| at + 1);
            let folder = own(folder);
            let start = without_links(&folder.iter().take(trusted).collect::<PathBuf>())?;
            Some(start.iter().chain(folder.iter().skip(trusted)).collect())
        };
        let folders = self.given.iter().map(own).chain(self.given.iter().filter_map(real)).collect();
        let private = self.private.iter().filter_map(|place| without_links(&std::path::absolute(place).ok()?));
        AccountDirs { folders, private: private.collect(), disk: LocalFolder::new("/") }
    }
}

impl AccountDirs {
    pub fn find(&self, pattern: &str) -> Result<Vec<String>> {
        self.resolve(pattern)?;
        let absent = || {
            Error::new(Code::FileNotFound, format!("no file on the server matches `{pattern}`"))
                .mend("check the path, and that every coordinator and worker has the file")
        };
        // What a glob saw on its way may be behind a link, so no message or name of it is passed on unchecked.
        let found = self.disk.find(pattern).map_err(|error| match error.code {
            Code::FileNotFound => absent(),
            _ => Error::new(error.code, format!("the server cannot read `{pattern}` as files"))
                .mend("check that it names ordinary files, and their permissions"),
        })?;
        let mut shown = Vec::new();
        for path in found {
            match self.locate(&path) {
                // The link that the glob went through may be gone again.
                Ok(real) if matches!(link_free::exists(real.as_ref()), Ok(false)) => {}
                Ok(_) => shown.push(path),
                // A refusal would tell that a name matched.
                Err(Barrier::Private) => {}
                Err(barrier) => return Err(barrier.refusal(pattern)),
            }
        }
        if shown.is_empty() { Err(absent()) } else { Ok(shown) }
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn ReadFile>> {
        link_free::open(self.resolve(path)?.as_ref(), path)
    }

    /// One that is there already: a pipeline makes no new file on the server.
    pub fn database(&self, path: &str) -> Result<DatabaseFile> {
        if self.find(path)? != [path] {
            let error = Error::new(Code::FileNotFound, format!("the server has no file `{path}`"));
            return Err(error.mend("name one file, with no glob"));
        }
        Ok(DatabaseFile { is_confined: true, ..self.disk.database(&self.resolve(path)?, false)? })
    }

    fn resolve(&self, written: &str) -> Result<String> {
        self.locate(written).map_err(|barrier| barrier.refusal(written))
    }

    /// The path without links.
    fn locate(&self, written: &str) -> Result<String, Barrier> {
        let path = Path::new(written);
        if self.holding(path).next().is_none() || path.components().any(|step| step == Component::ParentDir) {
            return Err(Barrier::Outside);
        }
        let real = without_links(path).filter(|real| self.holding(real).next().is_some()).ok_or(Barrier::Outside)?;
        if self.holding(&real).all(|folder| self.hides(folder, &real)) {
            return Err(Barrier::Private);
        }
        real.into_os_string().into_string().map_err(|_| Barrier::Outside)
    }

    fn holding(&self, path: &Path) -> impl Iterator<Item = &PathBuf> {
        self.folders.iter().filter(move |folder| path.starts_with(folder))
    }

    /// Whether the way from a data folder to the file leads through a private place.
    fn hides(&self, folder: &Path, file: &Path) -> bool {
        let is_on_the_way = |place: &Path| place.starts_with(folder) && file.starts_with(place);
        let is_temporary = |temporary: PathBuf| {
            let first = file.strip_prefix(&temporary).ok().and_then(|rest| rest.iter().next());
            is_on_the_way(&temporary) && first.is_some_and(|name| name.to_string_lossy().starts_with(TEMPORARY))
        };
        self.private.iter().any(|place| is_on_the_way(place))
            || without_links(&std::env::temp_dir()).is_some_and(is_temporary)
    }
}

/// As far as it exists. None if a link leads nowhere.
pub(crate) fn without_links(path: &Path) -> Option<PathBuf> {
    let known = path.ancestors().find(|above| above.symlink_metadata().is_ok())?;
    Some(known.canonicalize().ok()?.iter().chain(path.strip_prefix(known).ok()?).collect())
}

impl Barrier {
    fn refusal(&self, path: &str) -> Error {
        let (cause, or_else) = match self {
            Self::Outside => ("leads outside the server's DATA_DIRS", "add its folder to DATA_DIRS"),
            Self::Private => ("leads to the server's own files, or to another account's", "move it"),
        };
        Error::new(Code::FileRefused, format!("`{path}` {cause}"))
            .mend(format!("write the path relative to the pipeline file, so that it is uploaded, or {or_else}"))
    }
}
