//! Files on real S3, SFTP and FTP servers.

use std::path::Path;

use rowcrew_servers::{Ftp, Relay, S3, Sftp, Tls};

use crate::support::{Cluster, Ended, Project, numbered, wait_until};

const ROWS: &str = "id,zip,price\n1,00123,19.90\n2,10115,\n3,Zoë,0.05\n";

/// A project whose connection `far` has these settings.
struct Desk {
    project: Project,
    connection: String,
}

impl Desk {
    fn new(connection: String) -> Self {
        let project = Project::new();
        project.write("in.csv", ROWS);
        Self { project, connection }
    }

    fn on_s3() -> Self {
        let (port, bucket, key, secret) = (S3::shared().port(), S3::BUCKET, S3::ACCESS_KEY, S3::SECRET_KEY);
        let place = format!("type: s3, endpoint: 'http://127.0.0.1:{port}', bucket: {bucket}");
        Self::new(format!("{place}, access_key_id: {key}, secret_access_key: {secret}"))
    }

    fn on_sftp(server: &Sftp, port: u16) -> Self {
        let login = format!("username: {}, password: {}", Sftp::USER, Sftp::PASSWORD);
        Self::new(format!("type: sftp, host: '127.0.0.1:{port}', {login}, host_key: {}", server.host_key("ed25519")))
    }

    fn on_ftp(server: &Ftp, tls: &str) -> Self {
        let trust = if tls == "none" { "" } else { ", ca_file: ca.pem" };
        let (port, password) = (server.port(), Ftp::PASSWORD);
        let desk =
            Self::new(format!("type: ftp, host: 127.0.0.1, port: {port}, password: {password}, tls: {tls}{trust}"));
        desk.project.write("ca.pem", std::fs::read(server.ca_file()).unwrap());
        desk
    }

    fn write(&self, nodes: &str) {
        self.project
            .write("job.yaml", format!("connections:\n  far: {{ {} }}\nnodes: {{ {nodes} }}\n", self.connection));
    }

    fn copy(&self, source: &str, load: &str) -> Ended {
        self.write(&format!("rows: {{ type: source, {source} }}, out: {{ type: load, from: rows, {load} }}"));
        self.project.run("run job.yaml")
    }

    fn put(&self, path: &str) -> Ended {
        self.copy("path: in.csv", &format!("connection: far, path: '{path}'"))
    }

    fn get(&self, path: &str) -> Ended {
        self.copy(&format!("connection: far, path: '{path}'"), "path: out.csv")
    }

    #[track_caller]
    fn holds(&self, path: &str, rows: &str) {
        self.get(path).exits(0);
        assert_eq!(self.project.read("out.csv"), rows, "{path}");
    }

    /// With `old` in its settings changed to `new`.
    fn but(&self, old: &str, new: &str) -> Self {
        assert!(self.connection.contains(old));
        let desk = Self::new(self.connection.replace(old, new));
        desk.project.copy_from(&self.project.path(""));
        desk
    }

    /// What every kind of server must do, in a folder that does not exist yet.
    fn keeps_files(&self, top: &str) {
        for name in ["a.csv", "ü & #1%.jsonl.gz", "a.parquet", "a.xlsx"] {
            self.put(&format!("{top}/in/{name}")).exits(0);
            self.holds(&format!("{top}/in/{name}"), ROWS);
        }
        self.put(&format!("{top}/by/${{id}}/part.tsv")).exits(0);
        self.holds(&format!("{top}/by/*/*.tsv"), ROWS);
        self.holds(&format!("{top}/**/part.tsv"), ROWS);
        self.get(&format!("{top}/by/*")).exits(1).says("file_not_found").says("`far`");
        self.get(&format!("{top}/absent.csv")).exits(1).says("file_not_found").says("`far`");

        let kept = format!("{top}/in/a.csv");
        self.project.write("in.csv", "n\n1\nx\n");
        self.copy("path: in.csv", &format!("connection: far, path: {kept}, if_exists: fail"))
            .exits(1)
            .says("file_exists");
        self.copy("path: in.csv, columns: { n: integer }", &format!("connection: far, path: {kept}")).exits(1);
        self.holds(&kept, ROWS);
        let large = numbered("n,text", 9000, |n| format!("{n},{}", "x".repeat(1000)));
        self.project.write("in.csv", &large);
        self.put(&kept).exits(0);
        self.get(&kept).exits(0);
        assert!(self.project.read("out.csv") == large);

        self.project.write("in.csv", "n\n");
        self.put(&format!("{top}/empty.jsonl")).exits(0);
        self.holds(&format!("{top}/empty.jsonl"), "");
        self.project.write("in.csv", ROWS);
        self.project.run("check job.yaml --connect").exits(0);
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = std::fs::read_dir(folder).unwrap();
    let mut names: Vec<String> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn s3_keeps_files_and_needs_its_key() {
    let desk = Desk::on_s3();
    desk.keeps_files("kept");
    let refused = desk.but(S3::SECRET_KEY, "hunter2").put("a.csv").exits(1).says("login_refused").says("`far`");
    assert!(!refused.stderr.contains("hunter2"));
    desk.but("bucket: rowcrew", "bucket: absent").get("a.csv").exits(1).says("`far`");
    desk.but(", access_key_id", ", session_token").put("a.csv").exits(2).says("ambient_credentials");
}

#[test]
fn s3_takes_the_machines_credentials_only_when_told() {
    let keys = format!("access_key_id: {}, secret_access_key: {}", S3::ACCESS_KEY, S3::SECRET_KEY);
    for (setting, exit) in [("ambient_credentials: false", 2), ("ambient_credentials: true", 0)] {
        let mut desk = Desk::on_s3().but(&keys, setting);
        S3::shared().variables().iter().for_each(|(name, value)| desk.project.set_variable(name, value));
        desk.project
            .set_variable("AWS_METADATA_ENDPOINT", &format!("http://127.0.0.1:{}", rowcrew_servers::free_port()));
        desk.put("ambient.csv").exits(exit);
    }
}

#[test]
fn sftp_keeps_files_and_leaves_no_draft() {
    let server = Sftp::start();
    Desk::on_sftp(&server, server.port()).keeps_files("top");
    assert_eq!(names_in(&server.folder().join("top/in")), ["a.csv", "a.parquet", "a.xlsx", "ü & #1%.jsonl.gz"]);
}

#[test]
fn ftps_keeps_files_and_checks_the_certificate_and_the_password() {
    let server = Ftp::start(Tls::Starttls);
    let desk = Desk::on_ftp(&server, "explicit");
    desk.keeps_files("top");
    assert_eq!(names_in(&server.folder().join("top")), ["by", "empty.jsonl", "in"]);
    desk.but(", ca_file: ca.pem", "").put("a.csv").exits(1).says("connect_failed").says("certificate");
    let refused = desk.but(Ftp::PASSWORD, "hunter2").put("a.csv").exits(1).says("login_refused");
    assert!(!refused.stderr.contains("hunter2"));
}

#[test]
fn ftp_is_plain_only_when_told_and_tls_may_be_implicit() {
    for (tls, setting) in [(Tls::None, "none"), (Tls::Implicit, "implicit")] {
        let server = Ftp::start(tls);
        let desk = Desk::on_ftp(&server, setting);
        desk.put("a.csv").exits(0);
        desk.holds("*.csv", ROWS);
        assert_eq!(std::fs::read_to_string(server.folder().join("a.csv")).unwrap(), ROWS);
        if tls == Tls::None {
            desk.but(", tls: none", "").put("b.csv").exits(1).says("cannot begin TLS").says("`tls: none`");
        }
    }
}

#[test]
fn sftp_logs_in_only_where_the_host_key_is_trusted() {
    let (server, stranger) = (Sftp::start(), Sftp::start());
    let (desk, own_key) = (Desk::on_sftp(&server, server.port()), server.host_key("ed25519"));
    let shown = server.fingerprint("ed25519");
    desk.but(&own_key, &stranger.host_key("ed25519")).put("a.csv").exits(1).says("host_key_refused").says(&shown);
    desk.but(&format!(", host_key: {own_key}"), "").put("a.csv").exits(1).says("no key of it is known");
    assert!(!server.log().contains(Sftp::USER), "{}", server.log());
    desk.but(Sftp::PASSWORD, "hunter2").put("a.csv").exits(1).says("login_refused").says("`far`");
    assert!(names_in(&server.folder()).is_empty());

    desk.but(&own_key, &server.fingerprint("ecdsa")).put("a.csv").exits(0);
    desk.project.write("known_hosts", server.known_hosts());
    desk.project.write("id_rsa", server.user_key());
    let by_file = desk.but(&format!("host_key: {own_key}"), "known_hosts: known_hosts");
    let by_key = by_file.but(&format!("password: {}", Sftp::PASSWORD), "private_key: id_rsa, passphrase: wrong");
    by_key.get("a.csv").exits(1).says("`passphrase`");
    by_key.but("wrong", Sftp::PASSPHRASE).holds("a.csv", ROWS);
}

#[test]
fn a_server_that_cannot_rename_keeps_its_file_and_gets_no_draft() {
    let server = Sftp::refusing(&["posix-rename"]);
    std::fs::write(server.folder().join("a.csv"), "old").unwrap();
    Desk::on_sftp(&server, server.port()).put("a.csv").exits(0);
    assert_eq!(std::fs::read_to_string(server.folder().join("a.csv")).unwrap(), ROWS);
    assert_eq!(names_in(&server.folder()), ["a.csv"]);

    let server = Sftp::refusing(&["posix-rename", "rename"]);
    std::fs::write(server.folder().join("a.csv"), "old").unwrap();
    Desk::on_sftp(&server, server.port()).put("a.csv").exits(1).says("transfer_failed").says("Permission denied");
    assert_eq!(std::fs::read_to_string(server.folder().join("a.csv")).unwrap(), "old");
    assert_eq!(names_in(&server.folder()), ["a.csv"]);
}

#[test]
fn files_are_whole_after_a_lost_connection_and_a_kill() {
    let server = Sftp::start();
    let relay = Relay::to(server.port());
    let desk = Desk::on_sftp(&server, relay.port());
    desk.project.write("in.csv", numbered("n", 200, |n| n.to_string()));
    desk.write(
        "rows: { type: source, path: in.csv }, out: { type: load, from: rows, connection: far, path: '${n}.csv' }",
    );
    let running = desk.project.start("run job.yaml");
    wait_until("drafts are there", || !names_in(&server.folder()).is_empty());
    assert_eq!(relay.cut(), 1);
    let drafts = names_in(&server.folder()).len();
    wait_until("it goes on", || names_in(&server.folder()).len() > drafts + 2);
    running.kill();
    assert!(names_in(&server.folder()).iter().all(|name| name.ends_with(".part")));

    desk.project.run("resume").exits(0);
    assert_eq!(names_in(&server.folder()).len(), 200);
    for n in 1..=200 {
        assert_eq!(std::fs::read_to_string(server.folder().join(format!("{n}.csv"))).unwrap(), format!("n\n{n}\n"));
    }
}

#[test]
fn iterations_share_a_few_sessions_here_and_on_a_cluster() {
    let server = Sftp::start();
    for n in 1..=30 {
        std::fs::write(server.folder().join(format!("{n}.csv")), format!("twice\n{}\n", 2 * n)).unwrap();
    }
    for (folder, cluster) in [("here", None), ("there", Some(Cluster::shared()))] {
        let mut desk = Desk::on_sftp(&server, server.port());
        cluster.inspect(|cluster| cluster.take_on(&mut desk.project));
        desk.project.write("in.csv", numbered("n", 30, |n| n.to_string()));
        desk.write(&format!(
            "rows: {{ type: source, path: in.csv }}, each: {{ type: loop, from: rows, body: {{ \
             own: {{ type: source, connection: far, path: '{{{{item.n}}}}.csv' }}, \
             kept: {{ type: load, from: own, connection: far, path: '{folder}/{{{{item.n}}}}.jsonl' }} }} }}"
        ));
        desk.project.run("run job.yaml").exits(0);
        assert!(cluster.is_some() || server.log().matches("Accepted password").count() <= 4, "{}", server.log());
        assert_eq!(names_in(&server.folder().join(folder)).len(), 30);
        assert_eq!(std::fs::read_to_string(server.folder().join(folder).join("7.jsonl")).unwrap(), "{\"twice\":14}\n");
    }
}

#[test]
fn a_resume_refuses_a_changed_file_here_and_on_a_cluster() {
    let server = Sftp::start();
    for cluster in [None, Some(Cluster::shared())] {
        let mut desk = Desk::on_sftp(&server, server.port());
        cluster.inspect(|cluster| cluster.take_on(&mut desk.project));
        let put = |rows: &str| std::fs::write(server.folder().join("in.csv"), rows).unwrap();
        put("n\n1\n0\n");
        desk.write(
            "rows: { type: source, connection: far, path: in.csv }, \
             half: { type: transform, from: rows, columns: { m: 1 / n } }, \
             out: { type: load, from: half, connection: far, path: out.csv }",
        );
        desk.project.run("run job.yaml").exits(1).says("division_by_zero");
        desk.project.edit("job.yaml", "1 / n", "n + 1");
        put("n\n1\n2\n");
        desk.project.run("resume").exits(1).says("source_changed");
        put("n\n1\n0\n");
        desk.project.run("resume").exits(0);
        assert_eq!(std::fs::read_to_string(server.folder().join("out.csv")).unwrap(), "n,m\n1,2\n0,1\n");
        std::fs::remove_file(server.folder().join("out.csv")).unwrap();
    }
}
