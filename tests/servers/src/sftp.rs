use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::process::{Home, Process, free_port, listens, output_of, program};

/// `Sftp::PASSWORD`, as `openssl passwd -6` hashes it.
const HASH: &str = "$6$rowcrew$Ia40OC0Jf79QYbg5VRGMmbTouU6ZtFFFl3773Ga/W2AXE5GCUk34QRGzf2rmaSgOgVFHZUAZQb98laJjON8OB/";

/// OpenSSH, with two host keys and one user, who exists only for it and logs in by password or by key.
pub struct Sftp {
    process: Process,
    port: u16,
    home: Home,
}

impl Sftp {
    pub const USER: &str = "partner";
    pub const PASSWORD: &str = "open sesame";
    pub const PASSPHRASE: &str = "key phrase";

    pub fn start() -> Self {
        Self::refusing(&[])
    }

    /// Without some requests of the protocol, such as `posix-rename`.
    pub fn refusing(requests: &[&str]) -> Self {
        let (home, port) = (Home::new(), free_port());
        let at = home.path().display();
        let keys = [("host_ed25519", "ed25519", ""), ("host_ecdsa", "ecdsa", ""), ("user", "rsa", Self::PASSPHRASE)];
        for (name, kind, passphrase) in keys {
            let mut keygen = Command::new(program("ssh-keygen", &[]));
            keygen.args(["-q", "-a", "1", "-t", kind, "-N", passphrase, "-f"]).arg(home.path().join(name));
            output_of(keygen.args(if kind == "rsa" { &["-b", "2048"][..] } else { &[] }), "");
        }
        fs::create_dir(home.path().join("files")).expect("cannot make the server's folder");
        let owner = fs::metadata(home.path()).expect("cannot see the server's folder");
        if owner.uid() == 0 {
            // Root's sshd insists on it, and its service would make it.
            fs::create_dir_all("/run/sshd").expect("cannot make /run/sshd");
        }
        let (user, uid, gid) = (Self::USER, owner.uid(), owner.gid());
        let users = format!("{user}:{HASH}:{uid}:{gid}::{at}/files:/bin/sh\nsshd:*:65534:65534::/:/bin/false\n");
        let refused = if requests.is_empty() { String::new() } else { format!("-P {}", requests.join(",")) };
        let settings = format!(
            "ListenAddress 127.0.0.1:{port}\nHostKey {at}/host_ed25519\nHostKey {at}/host_ecdsa\nPidFile none\n\
             AuthorizedKeysFile {at}/user.pub\nStrictModes no\nUsePAM no\nPermitRootLogin yes\nDisableForwarding yes\n\
             MaxStartups 100\nSubsystem sftp internal-sftp\nForceCommand internal-sftp {refused}\n"
        );
        let mut command = Command::new(program("sshd", &[Path::new("/usr/sbin")]));
        command.args(["-D", "-e", "-f"]).arg(home.write("sshd_config", &settings));
        command.env("LD_PRELOAD", "libnss_wrapper.so").env("NSS_WRAPPER_PASSWD", home.write("passwd", &users));
        command.env("NSS_WRAPPER_GROUP", home.write("group", &format!("{user}:x:{gid}:\n")));
        let mut process = Process::new(command, &home);
        process.start(|| listens(port));
        Self { process, port, home }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Where the user's files are.
    pub fn folder(&self) -> PathBuf {
        self.home.path().join("files")
    }

    /// The line of its `ed25519` or `ecdsa` public key.
    pub fn host_key(&self, kind: &str) -> String {
        self.read(&format!("host_{kind}.pub")).trim().to_owned()
    }

    pub fn fingerprint(&self, kind: &str) -> String {
        let listed = output_of(Command::new(program("ssh-keygen", &[])).args(["-l", "-f", "-"]), &self.host_key(kind));
        listed.split(' ').nth(1).expect("ssh-keygen gave no fingerprint").to_owned()
    }

    /// With its name hashed, as Debian's client keeps it.
    pub fn known_hosts(&self) -> String {
        let file = self.home.write("known_hosts", &format!("[127.0.0.1]:{} {}\n", self.port, self.host_key("ecdsa")));
        output_of(Command::new(program("ssh-keygen", &[])).args(["-q", "-H", "-f"]).arg(file), "");
        self.read("known_hosts")
    }

    /// It is locked with [`Self::PASSPHRASE`].
    pub fn user_key(&self) -> String {
        self.read("user")
    }

    pub fn log(&self) -> String {
        self.process.output()
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.home.path().join(name)).expect("cannot read a key")
    }
}
