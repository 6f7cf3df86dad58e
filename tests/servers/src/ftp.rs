use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::certificate::Certificate;
use crate::process::{Home, Process, free_port, listens, program};

/// How a server's TLS begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tls {
    None,
    Starttls,
    Implicit,
}

/// vsftpd. Its one user is `anonymous`, with a password. With TLS it insists on TLS, and on resumed sessions.
pub struct Ftp {
    _process: Process,
    port: u16,
    certificate: Certificate,
    home: Home,
}

impl Ftp {
    pub const PASSWORD: &str = "open-sesame";

    pub fn start(tls: Tls) -> Self {
        let (home, port) = (Home::new(), free_port());
        let (certificate, files) = (Certificate::write(&home), home.path().join("files"));
        fs::create_dir(&files).expect("cannot make the server's folder");
        let answer = |yes: bool| if yes { "YES" } else { "NO" };
        let mut settings = vec![
            format!("listen_address=127.0.0.1\nlisten_port={port}\nanon_root={}", files.display()),
            format!("email_password_file={}", home.write("passwords", &format!("{}\n", Self::PASSWORD)).display()),
            format!("ssl_enable={}\nimplicit_ssl={}", answer(tls != Tls::None), answer(tls == Tls::Implicit)),
            format!(
                "rsa_cert_file={}\nrsa_private_key_file={}",
                certificate.chain.display(),
                certificate.key.display()
            ),
            "seccomp_sandbox=NO\nisolate=NO\nisolate_network=NO\nanon_world_readable_only=NO\ndelay_failed_login=0"
                .into(),
        ];
        let switches = "listen run_as_launching_user anonymous_enable secure_email_list_enable write_enable \
            anon_upload_enable anon_mkdir_write_enable anon_other_write_enable force_dot_files allow_anon_ssl \
            force_anon_logins_ssl force_anon_data_ssl require_ssl_reuse";
        settings.extend(switches.split_whitespace().map(|switch| format!("{switch}=YES")));
        let mut command = Command::new(program("vsftpd", &[Path::new("/usr/sbin")]));
        command.arg(home.write("vsftpd.conf", &(settings.join("\n") + "\n")));
        let mut process = Process::new(command, &home);
        process.start(|| listens(port));
        Self { _process: process, port, certificate, home }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Where the user's files are.
    pub fn folder(&self) -> PathBuf {
        self.home.path().join("files")
    }

    pub fn ca_file(&self) -> &Path {
        &self.certificate.authority
    }
}
