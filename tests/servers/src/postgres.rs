use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::certificate::Certificate;
use crate::process::{Cleanup, Home, Process, free_port, output_of, program};

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65_534;

/// It offers TLS, and does not demand it.
pub struct Postgres {
    _process: Process,
    /// A killed server leaves its segment of shared memory behind.
    _segment: Cleanup,
    port: u16,
    certificate: Certificate,
    databases: AtomicU32,
    _home: Home,
}

impl Postgres {
    pub const USER: &str = "rowcrew";
    pub const PASSWORD: &str = "elephant-4711";

    /// One server for all of this process's tests. Give each a `new_database`.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Postgres> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    pub fn start() -> Self {
        let (home, port) = (Home::new(), free_port());
        let (certificate, data) = (Certificate::write(&home), home.path().join("data"));
        fs::set_permissions(&certificate.key, Permissions::from_mode(0o600)).expect("cannot guard a key");
        let password = home.write("password", Self::PASSWORD);
        let is_root = password.metadata().is_ok_and(|file| file.uid() == 0);
        if is_root {
            for path in [home.path(), &password, &certificate.chain, &certificate.key] {
                chown(path, Some(NOBODY), Some(NOBODY)).expect("cannot hand over a server's folder");
            }
        }
        let unprivileged = |name| {
            let mut command = Command::new(tool(name));
            if is_root {
                command.uid(NOBODY).gid(NOBODY);
            }
            command.current_dir(home.path()).arg("-D").arg(&data);
            command
        };
        let mut initdb = unprivileged("initdb");
        initdb.args(["--no-sync", "--encoding=UTF8", "--locale=C", "--auth=scram-sha-256", "--username", Self::USER]);
        output_of(initdb.arg("--pwfile").arg(password), "");

        let mut command = unprivileged("postgres");
        command.args(["-h", "127.0.0.1", "-p", &port.to_string(), "-k", "", "--fsync=off", "--timezone=UTC"]);
        command.args(["--dynamic_shared_memory_type=mmap", "--ssl=on"]);
        command.arg(format!("--ssl_cert_file={}", certificate.chain.display()));
        command.arg(format!("--ssl_key_file={}", certificate.key.display()));
        let mut process = Process::new(command, &home);
        process.start(|| psql(port, "postgres").args(["-c", ""]).output().is_ok_and(|output| output.status.success()));

        let lock = fs::read_to_string(data.join("postmaster.pid")).expect("PostgreSQL wrote no lock file");
        let segment = lock.lines().nth(6).and_then(|line| line.split_whitespace().nth(1)).expect("no segment is named");
        let _segment = Cleanup::new(r#"ipcrm -m "$1""#, segment);
        Self { _process: process, _segment, port, certificate, databases: AtomicU32::new(0), _home: home }
    }

    /// Makes an empty database, and gives its name.
    pub fn new_database(&self) -> String {
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql("postgres", &format!("CREATE DATABASE {name}"));
        name
    }

    pub fn url(&self, database: &str) -> String {
        self.url_at(self.port, database)
    }

    /// The URL by way of another port, such as a relay's.
    pub fn url_at(&self, port: u16, database: &str) -> String {
        format!("postgres://{}:{}@127.0.0.1:{port}/{database}", Self::USER, Self::PASSWORD)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn ca_file(&self) -> &Path {
        &self.certificate.authority
    }

    /// Runs statements, and gives their rows: one a line, with `|` between values and `NULL` for null.
    pub fn sql(&self, database: &str, statements: &str) -> String {
        output_of(&mut psql(self.port, database), statements)
    }
}

fn psql(port: u16, database: &str) -> Command {
    let mut command = Command::new(tool("psql"));
    command.args(["-XqAt", "-P", "null=NULL", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", &port.to_string()]);
    command.args(["-U", Postgres::USER, database]).env("PGPASSWORD", Postgres::PASSWORD);
    command.env("PGCLIENTENCODING", "UTF8").env("PGSSLMODE", "disable");
    command
}

/// Debian keeps each version's programs off the PATH.
fn tool(name: &str) -> PathBuf {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let newest = versions.map(|version| version.path().join("bin")).filter(|bin| bin.join("initdb").is_file()).max();
    program(name, newest.as_deref().as_slice())
}
