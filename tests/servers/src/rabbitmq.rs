use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use crate::certificate::Certificate;
use crate::process::{Home, Process, free_port, listens, program};

/// Debian's program on the PATH is a wrapper that switches to the system's account.
const DEBIAN: &str = "/usr/lib/rabbitmq/bin";

/// `ROWCREW_TEST_RABBITMQ` may name another `rabbitmq-server`, with its Erlang beside it.
pub struct RabbitMq {
    server: Process,
    _epmd: Process,
    port: u16,
    certificate: Option<Certificate>,
    node: Node,
}

/// What the server and its tools must agree on.
struct Node {
    programs: PathBuf,
    epmd_port: u16,
    home: Home,
}

impl RabbitMq {
    pub fn start() -> Self {
        Self::launch("", "", false)
    }

    /// One server for all of this process's tests, as it takes seconds to start. Give each a cluster name of its own.
    pub fn shared() -> &'static Self {
        static SHARED: OnceLock<RabbitMq> = OnceLock::new();
        SHARED.get_or_init(Self::start)
    }

    /// `config` is lines of `rabbitmq.conf`.
    pub fn with(config: &str) -> Self {
        Self::launch(config, "", false)
    }

    /// A server that takes a delivery back when it has been unsettled for so long.
    pub fn with_consumer_timeout(milliseconds: u32) -> Self {
        Self::launch(&format!("consumer_timeout = {milliseconds}"), "{channel_tick_interval, 100}", false)
    }

    pub fn tls() -> Self {
        Self::launch("", "", true)
    }

    pub fn url(&self) -> String {
        self.url_at(self.port)
    }

    /// The URL by way of another port, such as a relay's.
    pub fn url_at(&self, port: u16) -> String {
        let scheme = if self.certificate.is_some() { "amqps" } else { "amqp" };
        format!("{scheme}://guest:guest@127.0.0.1:{port}/%2f")
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// What `SSL_CERT_FILE` must name for a client to trust this server.
    pub fn ca_file(&self) -> &Path {
        &self.certificate.as_ref().expect("this server has no TLS").authority
    }

    pub fn kill(&mut self) {
        self.server.kill();
    }

    /// Kills it if it runs, and starts it on the same port and data.
    pub fn restart(&mut self) {
        self.server.start(|| listens(self.port));
    }

    pub fn log(&self) -> String {
        self.server.output()
    }

    /// What `rabbitmqctl` prints, as for `["list_queues", "name"]`.
    pub fn ctl(&self, arguments: &[&str]) -> String {
        let port = free_port().to_string();
        let mut command = self.node.command("rabbitmqctl");
        command.env("RABBITMQ_CTL_DIST_PORT_MIN", &port).env("RABBITMQ_CTL_DIST_PORT_MAX", &port);
        let output = command.arg("--silent").args(arguments).output().expect("cannot start rabbitmqctl");
        assert!(output.status.success(), "rabbitmqctl failed: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn launch(config: &str, advanced: &str, tls: bool) -> Self {
        let server = env::var_os("ROWCREW_TEST_RABBITMQ")
            .map_or_else(|| program("rabbitmq-server", &[Path::new(DEBIAN)]), PathBuf::from);
        assert!(server.is_absolute() && server.is_file(), "{} is not a program's absolute path", server.display());
        let node = Node { programs: server.with_file_name(""), epmd_port: free_port(), home: Home::new() };
        let (home, port) = (&node.home, free_port());
        let certificate = tls.then(|| Certificate::write(home));
        let listener = match &certificate {
            None => format!("listeners.tcp.1 = 127.0.0.1:{port}"),
            Some(Certificate { chain, key, .. }) => format!(
                "listeners.tcp = none\nlisteners.ssl.1 = 127.0.0.1:{port}\nssl_options.verify = verify_none\n\
                 ssl_options.certfile = {}\nssl_options.keyfile = {}",
                chain.display(),
                key.display()
            ),
        };
        home.write("rabbitmq.conf", &format!("{listener}\n{config}\n"));
        home.write("advanced.config", &format!("[{{rabbit, [{advanced}]}}].\n"));
        home.write("enabled_plugins", "[].\n");

        // Erlang would start its port mapper as a daemon, which nothing could stop by id.
        let mut epmd = Process::new(node.command("epmd"), home);
        epmd.start(|| listens(node.epmd_port));
        let mut command = node.command("rabbitmq-server");
        // This makes the script give its process over to Erlang.
        command.env("RUNNING_UNDER_SYSTEMD", "true").env("RABBITMQ_DIST_PORT", free_port().to_string());
        let mut rabbitmq = Self { server: Process::new(command, home), _epmd: epmd, port, certificate, node };
        rabbitmq.restart();
        rabbitmq
    }
}

impl Node {
    fn command(&self, name: &str) -> Command {
        const ERLANG: &str = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} \
                              +S 2:2 +sbwt none +sbwtdcpu none +sbwtdio none +stbt u";
        let home = self.home.path();
        let path = format!("{}:{}", self.programs.display(), env::var("PATH").unwrap_or_default());
        let mut command = Command::new(program(name, &[&self.programs]));
        command.env_clear().env("PATH", path).env("HOME", home).env("LANG", "C.UTF-8").current_dir(home);
        command.env("ERL_EPMD_ADDRESS", "127.0.0.1").env("ERL_EPMD_PORT", self.epmd_port.to_string());
        command.env("RABBITMQ_NODENAME", format!("rowcrew-{}@localhost", self.epmd_port)).env("RABBITMQ_LOGS", "-");
        command.env("RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS", ERLANG).env("RABBITMQ_CTL_ERL_ARGS", ERLANG);
        command.envs([
            ("RABBITMQ_CONF_ENV_FILE", home.join("rabbitmq-env.conf")),
            ("RABBITMQ_CONFIG_FILE", home.join("rabbitmq.conf")),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", home.join("advanced.config")),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", home.join("enabled_plugins")),
            ("RABBITMQ_MNESIA_BASE", home.join("data")),
            ("RABBITMQ_LOG_BASE", home.join("logs")),
        ]);
        command
    }
}
