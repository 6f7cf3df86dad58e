use std::net::TcpListener;
use std::process::Command;
use std::time::Instant;

use rowcrew_contract::graph::{NodePlan, OnFailure, WritePlan};
use rowcrew_contract::run::{Launch, Preview};
use rowcrew_contract::{Code, Error};
use rowcrew_servers::free_port;

use super::*;

async fn refusal(url: &str) -> Error {
    connect(url, "test", OPTIONS).await.err().unwrap()
}

#[tokio::test]
async fn a_wrong_url_is_named_at_once_without_its_password() {
    let (server, silent) = (Server::with_password("right"), TcpListener::bind("127.0.0.1:0").unwrap());
    let [open, closed, silent] =
        [server.port(), free_port(), silent.local_addr().unwrap().port()].map(|port| format!("127.0.0.1:{port}"));
    for (url, says) in [
        (format!("redis://:s3cret@{closed}"), closed.as_str()),
        (format!("redis://:s3cret@{silent}"), "no answer"),
        (format!("redis://:s3cret@{open}"), "check the user and the password"),
        (format!("redis://{open}"), "check the user and the password"),
        (format!("http://:s3cret@{open}"), "not a Redis URL"),
        (format!("redis://:s3cret@{open}/db"), "not a Redis URL"),
        (format!("redis://{closed}#s3cret@{open}"), "not a Redis URL"),
        ("s3cret".into(), "not a Redis URL"),
    ] {
        let began = Instant::now();
        let error = format!("{:?}", refusal(&url).await);
        assert!(error.contains(says) && error.contains("ROWCREW_REDIS_URL") && !error.contains("s3cret"), "{error}");
        assert!(began.elapsed() < Duration::from_secs(10));
    }
    begin(&server.holder().await, &key("r"), 1).await;
}

/// The environment belongs to the whole process, so the test runs itself in another.
#[tokio::test]
async fn tls_trusts_the_authority_in_ssl_cert_file() {
    const URL: &str = "ROWCREW_TEST_TLS_URL";
    if let Ok(url) = std::env::var(URL) {
        begin(&connect(&url, "test", OPTIONS).await.unwrap(), &key("r"), 1).await;
        return;
    }
    let server = Server::tls();
    let error = refusal(&server.url()).await;
    assert!(error.explanation().contains("SSL_CERT_FILE"), "{error:?}");
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.args(["--exact", std::thread::current().name().unwrap()]);
    let output = again.env(URL, server.url()).env("SSL_CERT_FILE", server.ca_file()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

#[tokio::test]
async fn a_newer_layout_is_refused_by_name() {
    let server = Server::start();
    let holder = server.holder().await;
    command::<()>(&server, "HSET test:store layout 2");
    for error in [refusal(&server.url()).await, holder.run(&key("r")).await.unwrap_err()] {
        assert_eq!(error.code, Code::NewerFormat);
        assert!(error.cause.contains("cluster `test`") && error.cause.contains("version 2"), "{error}");
    }
}

#[tokio::test]
async fn only_runs_that_write_need_a_redis_that_syncs() {
    let mut preview = writing();
    preview.submission.preview = Some(Preview { node: None, rows: 1, sample: None });
    for (change, says) in [
        ("CONFIG SET appendonly no", "`appendonly no`"),
        ("CONFIG SET appendfsync everysec", "`appendfsync everysec`"),
        ("CONFIG SET no-appendfsync-on-rewrite yes", "`no-appendfsync-on-rewrite yes`"),
        ("CONFIG SET maxmemory-policy allkeys-lru", "`maxmemory-policy allkeys-lru`"),
        ("ACL SETUSER default -config", "does not say"),
    ] {
        let server = Server::start();
        let start = async |holder: &Holder, id, launch| holder.begin(&run(&key(id), 1), &launch, false, TERM).await;
        let strict = server.holder().await;
        start(&strict, "before", writing()).await.unwrap();
        command::<()>(&server, change);

        let error = start(&strict, "after", writing()).await.unwrap_err().explanation();
        for needed in [says, "`appendfsync always`", "ROWCREW_ALLOW_VOLATILE_STATE=true"] {
            assert!(error.contains(needed), "{error}");
        }
        start(&strict, "reads", launch(1, &[])).await.unwrap();
        start(&strict, "preview", preview.clone()).await.unwrap();
        let lax = connect(&server.url(), "test", Options { allow_volatile: true, ..OPTIONS }).await.unwrap();
        start(&lax, "after", writing()).await.unwrap();
    }
}

fn writing() -> Launch {
    let mut launch = launch(1, &[]);
    launch.graph.nodes.push(NodePlan {
        name: "pay".into(),
        kind: "lookup".into(),
        stages: Vec::new(),
        on_failure: OnFailure::Stop,
        max_failed: None,
        content: None,
        within: None,
        most_log_lines: 0,
        writes: Some(WritePlan { request: Digest(1), upstream: Digest(2) }),
    });
    launch
}
