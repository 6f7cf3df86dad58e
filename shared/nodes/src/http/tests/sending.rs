//! One try on the wire: redirects, origins, timeouts, compression and proxies.

use std::io::Write;

use rowcrew_contract::journal::Reply;
use tokio::net::TcpSocket;

use super::rig::{Rig, column, ids};
use super::server::{Say, Server, say};

async fn redirecting(other: &Server) -> Server {
    let away = format!("location: {}/there", other.url);
    Server::start(move |seen| match seen.key() {
        "away" => say(307, &away, ""),
        "loop" => say(302, "location: loop", ""),
        "here" => say(200, "set-cookie: session=1", r#"{"at": "here"}"#),
        status => say(status.parse().unwrap(), "location: /here", ""),
    })
    .await
}

#[tokio::test]
async fn a_read_follows_redirects_on_its_origin_and_a_write_follows_none() {
    let other = Server::ok().await;
    let server = redirecting(&other).await;
    let rig = Rig::new(&server.url, "auth: { type: api_key, in: query, name: k, value: v }");
    let ran = rig.run("path: '${to}'", &column("to", ["301", "away", "loop"])).await;
    assert_eq!(ran.rows[0], r#"{"to":"301","at":"here"}"#);
    assert_eq!(ran.codes(), [(1, "host_refused"), (2, "http_status")]);
    assert!(ran.failures[0].1.cause.contains(&other.host) && !format!("{:?}", ran.replies).contains("session"));
    assert_eq!(server.targets()[..3], ["/301?k=v", "/here?k=v", "/away?k=v"]);
    assert_eq!(ran.hops.into_inner(), 1 + 10);

    rig.run("path: '${to}', method: POST, safe: true, body: [1]", &column("to", [302, 303])).await;
    let followed: Vec<_> = server.take().into_iter().map(|seen| seen.method + &seen.body).collect();
    assert_eq!(followed, ["POST[1]", "POST[1]", "POST[1]", "GET"]);

    let ran = rig.run("write, method: PUT, path: '${to}'", &column("to", ["307", "303", "away"])).await;
    assert_eq!(ran.codes(), [0, 1, 2].map(|row| (row, "http_status")));
    assert_eq!((server.take().len(), other.take().len()), (3, 0));
}

#[tokio::test]
async fn an_allowed_host_gets_no_credential() {
    let other = Server::ok().await;
    let server = redirecting(&other).await;
    let input = column("to", ["away".into(), format!("{}/there", other.url), format!("//{}/there", other.host)]);
    let ran = Rig::new(&server.url, "").run("path: '${to}'", &input).await;
    assert_eq!(ran.codes(), [0, 1, 2].map(|row| (row, "host_refused")));
    assert!(other.take().is_empty());

    let node =
        "path: '${to}', query: { k: '{{secret.k}}' }, headers: { X-K: { secret: k }, Cookie: private, X-Mine: 1 }";
    for auth in ["bearer, token: private", "api_key, in: query, name: key, value: private"] {
        let settings =
            format!("allow_hosts: ['{}'], headers: {{ X-Odd: private }}, auth: {{ type: {auth} }}", other.host);
        let rig = Rig::new(&format!("{}?sig=private", server.url), &settings).secret("k", "private");
        assert_eq!(rig.run(node, &input).await.codes(), []);
        let seen = other.take();
        assert_eq!(seen.iter().map(|seen| seen.header("x-mine")).collect::<Vec<_>>(), [Some("1"); 3]);
        assert!(!format!("{seen:?}").contains("private"), "{seen:?}");

        let ran = rig.run("path: '${to}', method: POST, safe: true, body: ['{{secret.k}}']", &input).await;
        assert_eq!((ran.codes(), other.take().len()), ([0, 1, 2].map(|row| (row, "host_refused")).into(), 0));
    }
}

#[tokio::test]
async fn a_write_that_may_have_arrived_is_unknown() {
    const BEGUN: &str = "HTTP/1.1 200 OK\r\ncontent-length: 9\r\n\r\n{";
    let server = Server::start(|seen| match seen.key() {
        "0" => Say::ThenClose(""),
        "1" => Say::ThenHang(""),
        "2" => Say::ThenClose(BEGUN),
        "3" => Say::ThenHang(BEGUN),
        "4" => Say::ThenClose("HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\ncontent-length: 9\r\n\r\n\x1f"),
        _ => Say::ThenClose("nonsense\r\n\r\n"),
    })
    .await;
    for (method, code) in [("GET", "no_answer"), ("DELETE", "outcome_unknown")] {
        let node = format!("method: {method}, path: 'x/${{id}}', timeout: 500ms");
        let ran = Rig::new(&server.url, "").run(&node, &ids(6)).await;
        assert_eq!(ran.codes(), [0, 1, 2, 3, 4, 5].map(|row| (row, code)));
        assert_eq!(server.take().len(), 6);
    }
}

#[tokio::test]
async fn a_refused_connection_sent_nothing() {
    let unheard = TcpSocket::new_v4().unwrap();
    unheard.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let rig = Rig::new(&format!("http://{}?sig=private", unheard.local_addr().unwrap()), "");
    let ran = rig.run("write,", &ids(1)).await;
    assert!(matches!(&ran.replies[0], Reply::NotSent(error) if !error.to_string().contains("private")));
}

#[tokio::test]
async fn a_body_is_decompressed_decoded_and_capped() {
    let gzip = |text: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    };
    let deflate = |text: &[u8]| {
        let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    };
    let server = Server::start(move |seen| match seen.key() {
        "0" => say(200, "content-encoding: gzip\ncontent-type: a/b; charset=latin1", gzip(b"\"Zo\xeb\"")),
        "1" => say(200, "content-encoding: gzip", ""),
        "2" => say(200, "content-encoding: gzip", gzip(&[b' '; 1001])),
        "3" => say(200, "", [b' '; 1001]),
        "4" => say(200, "content-encoding: gzip", "this is not compressed"),
        "5" => say(200, "", b"\"Zo\xeb\""),
        "7" => say(200, "content-encoding: X-Gzip", [gzip(b"12"), gzip(b"34")].concat()),
        "8" => say(200, "content-encoding: deflate", [deflate(b"56"), deflate(b"78")].concat()),
        "9" => say(200, "content-encoding: deflate", &deflate(b"1234567890")[..8]),
        _ => say(404, "", [b' '; 1001]),
    })
    .await;
    let mut rig = Rig::new(&server.url, "");
    rig.context.limits.answer_bytes = 1000;
    let ran = rig.run("path: 'x/${id}'", &ids(10)).await;
    assert_eq!(ran.rows[7..9], [r#"{"id":7,"value":1234}"#, r#"{"id":8,"value":5678}"#]);
    assert_eq!(ran.rows[..2], [r#"{"id":0,"value":"Zoë"}"#, r#"{"id":1,"value":null}"#]);
    let (large, invalid) = ("answer_too_large", "invalid_answer");
    assert_eq!(ran.codes(), [(2, large), (3, large), (4, invalid), (5, invalid), (6, "http_status"), (9, invalid)]);
    assert_eq!(rig.run("write, path: 'x/${id}'", &ids(7)).await.codes(), [(6, "http_status")]);
}

#[tokio::test]
async fn a_failed_answer_is_quoted_in_its_own_charset() {
    let server = Server::start(|_| say(400, "content-type: text/plain; charset=latin1", b"no caf\xe9")).await;
    let ran = Rig::new(&server.url, "").run("path: x", &ids(1)).await;
    assert!(ran.failures[0].1.cause.ends_with("\"no café\""), "{}", ran.failures[0].1);
}

#[tokio::test]
async fn a_proxy_carries_the_call() {
    let (server, proxy) = (Server::ok().await, Server::ok().await);
    let rig = Rig::new(&server.url, "proxy: { secret: p }").secret("p", &format!("http://me:pw@{}", proxy.host));
    assert_eq!(rig.run("path: a", &ids(1)).await.codes(), []);
    let seen = proxy.take().remove(0);
    assert_eq!(seen.target, format!("{}/a", server.url));
    assert_eq!((seen.header("proxy-authorization"), server.take().len()), (Some("Basic bWU6cHc="), 0));
}
