use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use crate::certificate::Certificate;
use crate::process::{Home, Process, free_port, output_of, program};

/// It offers TLS, and does not demand it.
pub struct MariaDb {
    _process: Process,
    port: u16,
    certificate: Certificate,
    databases: AtomicU32,
    _home: Home,
}

impl MariaDb {
    pub const USER: &str = "rowcrew";
    pub const PASSWORD: &str = "sea-lion-4711";

    /// One server for all of this process's tests. Give each a `new_database`.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<MariaDb> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    pub fn start() -> Self {
        let (home, port) = (Home::new(), free_port());
        let certificate = Certificate::write(&home);
        let (user, password) = (Self::USER, Self::PASSWORD);
        let grant = format!("GRANT ALL ON *.* TO {user}@'127.0.0.1' IDENTIFIED BY '{password}' WITH GRANT OPTION;\n");
        let grant = home.write("grant.sql", &grant);
        let is_root = grant.metadata().is_ok_and(|file| file.uid() == 0);
        let in_home = |name| {
            let mut command = Command::new(program(name, &[Path::new("/usr/sbin")]));
            command.arg("--no-defaults").arg(format!("--datadir={}/data", home.path().display()));
            command.arg(format!("--tmpdir={}", home.path().display())).args(is_root.then_some("--user=root"));
            command.args(["--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=2", "--skip-name-resolve"]);
            command
        };
        output_of(in_home("mariadb-install-db").arg("--skip-test-db"), "");

        let mut command = in_home("mariadbd");
        command.args(["--bind-address=127.0.0.1", &format!("--port={port}"), "--character-set-server=utf8mb4"]);
        command.arg(format!("--socket={}/socket", home.path().display()));
        command.arg(format!("--init-file={}", grant.display()));
        command.arg(format!("--ssl-cert={}", certificate.chain.display()));
        command.arg(format!("--ssl-key={}", certificate.key.display()));
        let mut process = Process::new(command, &home);
        process.start(|| client(port, "mysql").args(["-e", "DO 1"]).output().is_ok_and(|said| said.status.success()));
        Self { _process: process, port, certificate, databases: AtomicU32::new(0), _home: home }
    }

    /// Makes an empty database, and gives its name.
    pub fn new_database(&self) -> String {
        let name = format!("test_{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql("mysql", &format!("CREATE DATABASE {name}"));
        name
    }

    pub fn url(&self, database: &str) -> String {
        self.url_at(self.port, database)
    }

    /// The URL by way of another port, such as a relay's.
    pub fn url_at(&self, port: u16, database: &str) -> String {
        format!("mysql://{}:{}@127.0.0.1:{port}/{database}", Self::USER, Self::PASSWORD)
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn ca_file(&self) -> &Path {
        &self.certificate.authority
    }

    /// Runs statements, and gives their rows: one a line, with `|` between values and `NULL` for null.
    pub fn sql(&self, database: &str, statements: &str) -> String {
        output_of(&mut client(self.port, database), statements).replace('\t', "|")
    }
}

fn client(port: u16, database: &str) -> Command {
    let mut command = Command::new(program("mariadb", &[]));
    command.args(["--no-defaults", "--batch", "--raw", "--skip-column-names", "--default-character-set=utf8mb4"]);
    command.args(["--skip-ssl", "-h", "127.0.0.1", "-P", &port.to_string(), "-u", MariaDb::USER, database]);
    command.env("MYSQL_PWD", MariaDb::PASSWORD);
    command
}
