//! A user's folder, and the one place that says how a command is run in it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use super::{comes_true, signal, variable_of, without_settings};

const STATE_DIR: &str = ".rowcrew";

pub struct Project {
    folder: TempDir,
    pub variables: BTreeMap<String, String>,
    memory_cap_mib: Option<u64>,
    file_cap_kib: Option<u64>,
}

/// A command that is still going. It is killed if the test ends first.
pub struct Running {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

#[derive(Debug)]
pub struct Ended {
    /// None if a signal ended it.
    pub exit: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new() -> Self {
        Self { folder: TempDir::new().unwrap(), variables: BTreeMap::new(), memory_cap_mib: None, file_cap_kib: None }
    }

    pub fn set(&mut self, setting: &str, value: &str) {
        self.variables.insert(variable_of(setting), value.to_owned());
    }

    /// One that is not Rowcrew's own.
    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.variables.insert(name.to_owned(), value.to_owned());
    }

    pub fn set_secret(&mut self, name: &str, value: &str) {
        self.set(&format!("SECRET_{name}"), value);
    }

    pub fn cap_memory(&mut self, mib: u64) {
        self.memory_cap_mib = Some(mib);
    }

    /// A write that would make a file longer then fails.
    pub fn cap_files(&mut self, kib: Option<u64>) {
        self.file_cap_kib = kib;
    }

    /// Runs `rowcrew` with the words of `line`.
    pub fn run(&self, line: &str) -> Ended {
        self.start(line).wait()
    }

    pub fn start(&self, line: &str) -> Running {
        self.start_with(line.split_whitespace())
    }

    pub fn start_with<'a>(&self, arguments: impl IntoIterator<Item = &'a str>) -> Running {
        let program = env!("CARGO_BIN_EXE_rowcrew");
        // A cap on address space would also count what each core's thread reserves and never uses.
        let memory_cap = self.memory_cap_mib.map(|mib| format!("ulimit -d {} && ", mib * 1024));
        let file_cap = self.file_cap_kib.map(|kib| format!("trap '' XFSZ && ulimit -f {} && ", kib * 2));
        let caps: String = memory_cap.into_iter().chain(file_cap).collect();
        let mut command = without_settings(Command::new(if caps.is_empty() { program } else { "sh" }));
        if !caps.is_empty() {
            command.args(["-c", &format!(r#"{caps}exec "$0" "$@""#), program]);
        }
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.args(arguments).current_dir(&self.folder).envs(&self.variables).env("NO_COLOR", "1");
        command.stdin(Stdio::null()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        Running { child: command.spawn().unwrap(), stdout, stderr }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.read(name);
        assert!(text.contains(old), "{name} lacks {old:?}");
        self.write(name, text.replacen(old, new, 1));
    }

    /// Everything in the folder but the state, hidden files too.
    pub fn files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(self.folder.path(), |name| !name.starts_with(STATE_DIR))
    }

    pub fn state_files(&self) -> BTreeMap<String, Vec<u8>> {
        files_in(self.folder.path(), |name| name.starts_with(STATE_DIR))
    }

    pub fn copy_from(&self, folder: &Path) {
        for (name, content) in files_in(folder, |name| !name.starts_with(STATE_DIR)) {
            self.write(&name, content);
        }
    }
}

fn files_in(folder: &Path, wanted: impl Fn(&Path) -> bool) -> BTreeMap<String, Vec<u8>> {
    let pattern = format!("{}/**/*", glob::Pattern::escape(folder.to_str().unwrap()));
    let paths = glob::glob(&pattern).unwrap().map(Result::unwrap).filter(|path| path.is_file());
    let named = paths.map(|path| (path.strip_prefix(folder).unwrap().to_owned(), path));
    named
        .filter(|(name, _)| wanted(name))
        .map(|(name, path)| (name.display().to_string(), fs::read(path).unwrap()))
        .collect()
}

impl Running {
    pub fn wait(mut self) -> Ended {
        assert!(comes_true(|| self.has_ended()), "the command hangs; it has said:\n{}", self.stderr());
        let exit = self.child.wait().unwrap().code();
        Ended { exit, stdout: fs::read_to_string(&self.stdout).unwrap(), stderr: self.stderr() }
    }

    pub fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    pub fn stderr(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.stderr).unwrap()).into_owned()
    }

    pub fn signal(&self, name: &str) {
        signal(self.child.id(), name);
    }

    /// Sends SIGKILL, and proves that this is what ended it.
    #[track_caller]
    pub fn kill(mut self) {
        self.child.kill().unwrap();
        let ended = self.wait();
        assert_eq!(ended.exit, None, "it ended before it was killed: {}", ended.stderr);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Ended {
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.exit, Some(status), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(self.stderr.contains(words), "standard error lacks {words:?}:\n{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(self, words: &str) -> Self {
        assert!(self.stdout.contains(words), "standard output lacks {words:?}:\n{}", self.stdout);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}:\n{}\n{}", self.stdout, self.stderr))
    }
}
