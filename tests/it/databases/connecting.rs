//! Logins, TLS, and `check --connect`.

use rowcrew_servers::{MariaDb, Postgres};

use super::{Kind, Shop, on};
use crate::support::{Api, ClosedPort, Project, Reply};

const SERVERS: &[Kind] = &[Kind::Postgres, Kind::MariaDb];
const READ: &str = "t: { type: source, connection: db, query: SELECT 1 AS one }";

impl Shop {
    fn password(&self) -> &'static str {
        if self.kind == Kind::Postgres { Postgres::PASSWORD } else { MariaDb::PASSWORD }
    }
}

#[test]
fn a_password_may_be_a_secret_and_is_never_shown_or_kept() {
    on(SERVERS, |mut shop| {
        let (url, password) = (shop.url(), shop.password());
        let bare = url.replace(&format!(":{password}"), "");
        shop.project.set_secret("URL", &url);
        shop.project.set_secret("PASSWORD", password);
        shop.project.set_secret("WRONG", &url.replace(password, "wrong-password"));
        for settings in ["url: { secret: url }".into(), format!("url: '{bare}', password: {{ secret: password }}")] {
            shop.write_with(&settings, READ);
            shop.project.run("run p.yaml").exits(0);
        }
        shop.write_with("url: { secret: wrong }", READ);
        for command in ["run p.yaml", "check p.yaml --connect"] {
            let ended = shop.project.run(command).exits(1).says("login_refused").says("connection `db`");
            assert!(!(ended.stdout + &ended.stderr).contains("wrong-password"));
        }
        for content in shop.project.state_files().values().map(|bytes| String::from_utf8_lossy(bytes)) {
            assert!(!content.contains(password) && !content.contains("wrong-password"));
        }
    });
}

#[test]
fn tls_is_used_where_it_is_offered_and_verified_when_asked() {
    on(SERVERS, |shop| {
        let (ca_file, query) = match shop.kind {
            Kind::Postgres => {
                (Postgres::shared().ca_file(), "SELECT version FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
            }
            _ => (MariaDb::shared().ca_file(), "SHOW STATUS LIKE 'Ssl_version'"),
        };
        let run = |more: &str| {
            let nodes = format!(
                "t: {{ type: source, connection: db, query: {query} }}\nout: {{ type: load, from: t, path: out.csv }}"
            );
            shop.write_with(&format!("url: '{}{more}", shop.url()), &nodes);
            shop.project.run("run p.yaml")
        };
        let trusting = format!("', ca_file: '{}'", ca_file.display());
        for (more, is_encrypted) in
            [("'", true), ("?sslmode=disable'", false), ("', tls: require", true), (&trusting, true)]
        {
            run(more).exits(0);
            assert_eq!(shop.project.read("out.csv").contains("TLSv1"), is_encrypted, "{more}");
        }
        run("?sslmode=verify-full'").exits(1).says("connect_failed").says("ca_file");
    });
}

#[test]
fn a_server_that_never_answers_is_given_up() {
    on(SERVERS, |shop| {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = shop.url().split(':').next().unwrap().to_owned();
        shop.write_with(
            &format!("url: '{scheme}://me@{}/x', connect_timeout: 200ms", silent.local_addr().unwrap()),
            READ,
        );
        shop.project.run("run p.yaml").exits(1).says("connect_failed").says("no login within 200ms");
    });
}

#[test]
fn check_tries_every_connection_only_when_asked() {
    let api = Api::start(|request| Reply {
        status: if request.target == "/open/" || request.target == "/open" { 404 } else { 401 },
        ..Reply::default()
    });
    let (project, closed, postgres) = (Project::new(), ClosedPort::new(), Shop::new(Kind::Postgres));
    project.write("junk.db", "This is no database, though it is long enough to hold the header of one. ".repeat(9));
    project.write(
        "p.yaml",
        format!(
            "connections:
               pg: {{ type: postgres, url: '{}' }}
               open: {{ type: http, base_url: '{api}/open' }}
               locked: {{ type: http, base_url: '{api}/locked' }}
               down: {{ type: http, base_url: '{}' }}
               unset: {{ type: mysql, url: {{ secret: unset }} }}
               missing: {{ type: sqlite, url: 'sqlite:missing.db' }}
               junk: {{ type: sqlite, url: 'sqlite:junk.db' }}\nnodes: {{ given: {{ type: source, rows: [] }} }}",
            postgres.url(),
            closed.url,
            api = api.url,
        ),
    );
    project.run("check p.yaml").exits(0);
    assert_eq!(api.calls(), 0);
    let view = project.run("check p.yaml --connect --json").exits(1).json();
    for (name, said) in [
        ("pg", "PostgreSQL"),
        ("open", "404"),
        ("locked", "login_refused"),
        ("down", "connect_failed"),
        ("unset", "secret_missing"),
        ("missing", "file_not_found"),
        ("junk", "malformed_file"),
    ] {
        let found = &view["connections"][name];
        assert!(
            found["said"].as_str().unwrap().contains(said) && found["ok"] == ["pg", "open"].contains(&name),
            "{found}"
        );
    }
    assert!(api.requests().iter().all(|request| request.method == "HEAD") && !project.path("missing.db").exists());
}
