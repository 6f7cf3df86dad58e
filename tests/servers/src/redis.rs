use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use crate::certificate::Certificate;
use crate::process::{Home, Process, ask, free_port, program};

pub struct Redis {
    process: Process,
    port: u16,
    password: Option<String>,
    /// The port for TLS. The plain one stays open beside it.
    tls: Option<(u16, Certificate)>,
    _home: Home,
}

impl Redis {
    /// A server that syncs every write.
    pub fn start() -> Self {
        Self::with(&[])
    }

    /// One server for all of this process's tests. Give each a cluster name of its own.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<Redis> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    /// A server that keeps nothing on disk.
    pub fn volatile() -> Self {
        Self::with(&["--appendonly", "no"])
    }

    /// `arguments` override the defaults, as in `["--maxmemory-policy", "allkeys-lru"]`.
    pub fn with(arguments: &[&str]) -> Self {
        Self::launch(arguments, None, false)
    }

    /// The password goes into the URL as it is.
    pub fn with_password(password: &str) -> Self {
        Self::launch(&["--requirepass", password], Some(password.into()), false)
    }

    pub fn tls() -> Self {
        Self::launch(&[], None, true)
    }

    pub fn url(&self) -> String {
        self.url_at(self.port())
    }

    /// The URL by way of another port, such as a relay's.
    pub fn url_at(&self, port: u16) -> String {
        let scheme = if self.tls.is_some() { "rediss" } else { "redis" };
        let login = self.password.as_ref().map(|password| format!(":{password}@")).unwrap_or_default();
        format!("{scheme}://{login}127.0.0.1:{port}")
    }

    pub fn port(&self) -> u16 {
        self.tls.as_ref().map_or(self.port, |(port, _)| *port)
    }

    /// What `SSL_CERT_FILE` must name for a client to trust this server.
    pub fn ca_file(&self) -> &Path {
        &self.tls.as_ref().expect("this server has no TLS").1.authority
    }

    pub fn keys(&self, pattern: &str) -> Vec<String> {
        let mut command = Command::new(program("redis-cli", &[]));
        let output = command.args(["-p", &self.port.to_string(), "keys", pattern]).output();
        let output = output.ok().filter(|output| output.status.success()).expect("redis-cli failed");
        String::from_utf8_lossy(&output.stdout).split_whitespace().map(str::to_owned).collect()
    }

    pub fn kill(&mut self) {
        self.process.kill();
    }

    /// Kills it if it runs, and starts it on the same port and data.
    pub fn restart(&mut self) {
        let login = self.password.as_ref().map(|password| format!("AUTH {password}\r\n")).unwrap_or_default();
        self.process.start(|| ask(self.port, &format!("{login}PING\r\n")).contains("+PONG"));
    }

    fn launch(arguments: &[&str], password: Option<String>, tls: bool) -> Self {
        let (home, port) = (Home::new(), free_port());
        let mut command = Command::new(program("redis-server", &[]));
        command.args(["--bind", "127.0.0.1", "--port", &port.to_string(), "--save", ""]);
        command.args(["--appendonly", "yes", "--appendfsync", "always"]).args(arguments);
        let tls = tls.then(|| (free_port(), Certificate::write(&home)));
        if let Some((port, certificate)) = &tls {
            command.args(["--tls-port", &port.to_string(), "--tls-auth-clients", "no"]);
            command.arg("--tls-cert-file").arg(&certificate.chain).arg("--tls-key-file").arg(&certificate.key);
        }
        let mut redis = Self { process: Process::new(command, &home), port, password, tls, _home: home };
        redis.restart();
        redis
    }
}
