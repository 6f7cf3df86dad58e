//! Folders, ports and processes that do not outlive a test.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

const STARTUP: Duration = Duration::from_secs(180);

/// A server's program, which can be killed and started again.
pub struct Process {
    command: Command,
    log: PathBuf,
    running: Option<(Child, Cleanup)>,
}

impl Process {
    pub fn new(mut command: Command, home: &Home) -> Self {
        command.current_dir(home.path()).stdin(Stdio::null()).process_group(0);
        Self { command, log: home.path().join("output.log"), running: None }
    }

    /// Kills it if it runs, starts it, and waits until it is `ready`.
    pub fn start(&mut self, ready: impl Fn() -> bool) {
        self.kill();
        let program = self.command.get_program().display().to_string();
        let log = || File::options().create(true).append(true).open(&self.log).expect("cannot open a server's log");
        let spawned = self.command.stdout(log()).stderr(log()).spawn();
        let child = spawned.unwrap_or_else(|error| panic!("cannot start {program}: {error}"));
        let cleanup = Cleanup::new(r#"kill -s KILL -- "-$1""#, child.id().to_string());
        let (child, _) = self.running.insert((child, cleanup));
        let started = Instant::now();
        while !ready() {
            if !matches!(child.try_wait(), Ok(None)) || started.elapsed() > STARTUP {
                panic!("{program} did not come up:\n{}", self.output());
            }
            thread::sleep(Duration::from_millis(20));
        }
    }

    pub fn kill(&mut self) {
        if let Some((mut child, cleanup)) = self.running.take() {
            drop(cleanup);
            child.wait().ok();
        }
    }

    /// None while it runs.
    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.running.as_mut().expect("it was killed").0.try_wait().expect("cannot wait for a process")
    }

    pub fn id(&self) -> u32 {
        self.running.as_ref().expect("it was killed").0.id()
    }

    pub fn output(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

/// A temporary folder. Declare it after the processes that use it, so that it is dropped after them.
pub struct Home {
    path: PathBuf,
    _cleanup: Cleanup,
}

impl Home {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        let path = tempfile::tempdir().expect("cannot make a server's folder").keep();
        // When the test process dies, the server may write for a moment longer.
        Self { _cleanup: Cleanup::new(r#"rm -rf "$1" || { sleep 1; rm -rf "$1"; }"#, &path), path }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn write(&self, name: &str, text: &str) -> PathBuf {
        let path = self.path.join(name);
        fs::write(&path, text).expect("cannot write in a server's folder");
        path
    }
}

/// A shell that runs its script when its input closes: on drop, or however this process ends.
pub struct Cleanup(Child);

impl Cleanup {
    pub fn new(script: &str, argument: impl AsRef<OsStr>) -> Self {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {script}"), "cleanup"]).arg(argument).process_group(0);
        Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("cannot start sh"))
    }
}

impl Drop for Cleanup {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.0.wait().ok();
    }
}

/// Looks in `first`, then on the PATH.
pub fn program(name: &str, first: &[&Path]) -> PathBuf {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = first.iter().map(PathBuf::from).chain(env::split_paths(&path));
    let found = folders.map(|folder| folder.join(name)).find(|program| program.is_file());
    found.unwrap_or_else(|| panic!("`{name}` is not installed: run the tests with `tests/run`, which installs it"))
}

/// What a program prints for `input`, less the last line break. It must succeed.
pub fn output_of(command: &mut Command, input: &str) -> String {
    let name = command.get_program().display().to_string();
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
    let mut stdin = child.stdin.take().expect("its input is piped");
    let output = thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().expect("cannot wait for a process")
    });
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{name} failed:\n{printed}{}", String::from_utf8_lossy(&output.stderr));
    printed.strip_suffix('\n').unwrap_or(&printed).to_owned()
}

/// A port below those that the system gives to clients, so that it stays free while its server restarts.
pub fn free_port() -> u16 {
    static GIVEN: Mutex<Vec<u16>> = Mutex::new(Vec::new());
    let mut given = GIVEN.lock().expect("nothing panics under this lock");
    loop {
        let port = fastrand::u16(16_000..25_000);
        if !given.contains(&port) && TcpListener::bind(("127.0.0.1", port)).is_ok() {
            given.push(port);
            return port;
        }
    }
}

pub fn listens(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

/// The start of the server's answer, or nothing.
pub fn ask(port: u16, request: &str) -> String {
    let mut answer = [0; 512];
    let length = TcpStream::connect(("127.0.0.1", port)).and_then(|mut stream| {
        stream.set_read_timeout(Some(Duration::from_secs(10)))?;
        stream.write_all(request.as_bytes())?;
        stream.read(&mut answer)
    });
    String::from_utf8_lossy(&answer[..length.unwrap_or(0)]).into_owned()
}
