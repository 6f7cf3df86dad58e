use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;

use crate::certificate::Certificate;
use crate::ftp::Tls;
use crate::process::{Home, Process, free_port, listens, program};

const INSTALLED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/servers/mailpit/bin");

/// Mailpit. It takes mail only for `example.com`, and passes none on. With TLS it insists on TLS and a login.
pub struct Mail {
    _process: Process,
    port: u16,
    api_port: u16,
    certificate: Certificate,
    _home: Home,
}

impl Mail {
    pub const USER: &str = "reports";
    pub const PASSWORD: &str = "open-sesame";

    pub fn start(tls: Tls) -> Self {
        let (home, port, api_port) = (Home::new(), free_port(), free_port());
        let certificate = Certificate::write(&home);
        let mut command = Command::new(program("mailpit", &[Path::new(INSTALLED)]));
        command.env_clear().args(["--disable-version-check", "--smtp-disable-rdns", "--database=mail.db"]);
        command.args([format!("--smtp=127.0.0.1:{port}"), format!("--listen=127.0.0.1:{api_port}")]);
        command.args([r"--smtp-allowed-recipients=@example\.com$", "--max=0"]);
        if tls != Tls::None {
            command.arg(if tls == Tls::Implicit { "--smtp-require-tls" } else { "--smtp-require-starttls" });
            command.arg("--smtp-tls-cert").arg(&certificate.chain).arg("--smtp-tls-key").arg(&certificate.key);
            command.arg("--smtp-auth-file").arg(home.write("users", &format!("{}:{}\n", Self::USER, Self::PASSWORD)));
        }
        let mut process = Process::new(command, &home);
        process.start(|| listens(port) && listens(api_port));
        Self { _process: process, port, api_port, certificate, _home: home }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn ca_file(&self) -> &Path {
        &self.certificate.authority
    }

    /// The body of its API's answer, as for `messages` or `message/ID/part/2`.
    pub fn get(&self, path: &str) -> Vec<u8> {
        let mut answer = Vec::new();
        let asked = TcpStream::connect(("127.0.0.1", self.api_port)).and_then(|mut stream| {
            write!(stream, "GET /api/v1/{path} HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n")?;
            stream.read_to_end(&mut answer)
        });
        asked.expect("Mailpit does not answer");
        let head = answer.windows(4).position(|bytes| bytes == b"\r\n\r\n").expect("Mailpit's answer has no body");
        answer.split_off(head + 4)
    }
}
