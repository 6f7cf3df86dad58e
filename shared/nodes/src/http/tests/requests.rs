//! What is sent for a row.

use rowcrew_contract::Code;
use rowcrew_rows::Scalar;

use super::rig::{Rig, column, ids, rows};
use super::server::{Server, say};

#[tokio::test]
async fn the_url_is_the_base_the_path_and_the_query() {
    let server = Server::ok().await;
    let input = rows(r#"[{"id": 7, "gap": null, "link": "a/b?c=d%2F", "rooted": "/top"}]"#);
    for (base, node, target) in [
        ("", "", "/"),
        ("/v1", "", "/v1"),
        ("/v1", "path: 'a/${id}'", "/v1/a/7"),
        ("/v1/", "path: '/a/${id}/'", "/v1/a/7/"),
        ("/v1", "path: '${id}/{{param.region}}'", "/v1/7/e%20u"),
        ("/v1?v=2&w=1", "path: 'a?x=${id}&none=${gap}&flag', query: { w: 3 }", "/v1/a?v=2&x=7&flag&w=3"),
        (
            "",
            "path: 'a b#c%2F%', query: { n: [1.50, '${gap}', 'x${gap}'], e: '', z: null }",
            "/a%20b%23c%2F%25?n=1.50&n=x&e=",
        ),
        ("/v1", "path: '${link}', query: { e: f }", "/v1/a/b?c=d%2F&e=f"),
        ("/v1", "path: '${rooted}'", "/top"),
        ("/v1", &format!("path: '{}/else/${{id}}'", server.url), "/else/7"),
    ] {
        Rig::new(&format!("{}{base}", server.url), "").run(node, &input).await;
        assert_eq!(server.targets(), [target], "{base} {node}");
    }
}

#[tokio::test]
async fn a_value_that_cannot_stay_in_its_place_is_not_sent() {
    let server = Server::ok().await;
    let dots = [Some(""), Some("."), Some(".."), None];
    let login = format!("http://me:pw@{}/", server.host);
    for (node, values, code) in [
        ("path: 'a/${v}${v}/b'", &dots[..], "unsafe_path_value"),
        ("path: 'a/no-${v}'", &dots, "unsafe_path_value"),
        ("path: '${v}'", &dots, "unsafe_path_value"),
        ("path: '${v}'", &[Some(".\t."), Some(&login), Some("http://")], "unsafe_path_value"),
        ("headers: { X-Note: '${v}' }", &[Some("a\r\nX-Admin: 1"), Some("a\nb")], "unsafe_header_value"),
        ("write, body_format: xml, body: '<a>${v}</a>'", &[Some("\u{1}"), Some("\u{ffff}")], "invalid_value"),
        ("query: { q: '${v}' }", &[Some(&"x".repeat(70_000))], "invalid_value"),
    ] {
        let ran = Rig::new(&server.url, "").run(node, &column("v", values)).await;
        assert_eq!(ran.codes(), (0..values.len()).map(|row| (row, code)).collect::<Vec<_>>(), "{node}");
    }
    assert!(server.take().is_empty());
}

#[tokio::test]
async fn json_bodies_keep_types_and_digits() {
    let server = Server::ok().await;
    let input = rows(r#"[{"n": 19.90, "t": "007", "h": "[1.0]", "j": {"a": 1}, "z": null}]"#);
    for (node, body) in [
        ("write,", r#"{"n":19.90,"t":"007","h":"[1.0]","j":{"a":1},"z":null}"#),
        ("write, send_row: false", ""),
        (r#"write, body: '[${n},${t},${h},${j},${z},"${z}${j}"]'"#, r#"[19.90,"007",[1.0],{"a":1},null,"{\"a\":1}"]"#),
        ("write, body: ['${n}', '${h}', '${j.a}', '${z}', '${n}!', 1.10]", r#"[19.90,"[1.0]",1,null,"19.90!",1.10]"#),
        ("write, body_format: form, body: { z: '${z}', n: '${n}', e: '' }", "n=19.90"),
    ] {
        Rig::new(&server.url, "").run(node, &input).await;
        let [seen] = &server.take()[..] else { panic!() };
        assert_eq!((&*seen.method, &*seen.body), ("POST", body));
        assert_eq!(seen.header("content-length"), Some(&*body.len().to_string()));
    }
}

#[tokio::test]
async fn batches_are_shaped_by_item_and_rows() {
    let server = Server::ok().await;
    for (node, bodies) in [
        ("write, batch_size: 2", &[r#"[{"id":0},{"id":1}]"#, r#"[{"id":2}]"#][..]),
        ("write, batch_size: 3, item: '${id}', body: { ids: '{{rows}}' }", &[r#"{"ids":[0,1,2]}"#]),
        (
            r#"write, batch_size: 9, item: { k: '${id}' }, body: '{"a":{{rows}}}'"#,
            &[r#"{"a":[{"k":0},{"k":1},{"k":2}]}"#],
        ),
        ("write, item: ['${id}']", &["[0]", "[1]", "[2]"]),
    ] {
        Rig::new(&server.url, "").run(node, &ids(3)).await;
        assert_eq!(server.bodies(), bodies);
    }
    let refusing = Server::start(|seen| say(if seen.body.contains('0') { 422 } else { 200 }, "", "not JSON")).await;
    let ran = Rig::new(&refusing.url, "").run("write, batch_size: 2", &ids(3)).await;
    assert_eq!(ran.codes(), [(0, "http_status"), (1, "http_status")]);
}

#[tokio::test]
async fn a_login_is_sent_and_masked_in_a_failed_answer() {
    const SECRET: &str = "s3cr/t+k y";
    let server = Server::start(|seen| {
        let status = if seen.key() == "0" { 400 } else { 200 };
        say(
            status,
            &format!("x-echo: {}", seen.target),
            serde_json::json!({ "error": format!("{seen:?}") }).to_string(),
        )
    })
    .await;
    let echo = "path: 'x/${id}', fail_when: 'body.error IS NOT NULL'";
    for (connection, node, sent) in [
        ("auth: { type: bearer, token: { secret: k } }", "", "Bearer s3cr/t+k y"),
        ("auth: { type: basic, username: me, password: { secret: k } }", "", "Basic bWU6czNjci90K2sgeQ=="),
        ("auth: { type: api_key, value: { secret: k } }", "", r#"("x-api-key", "s3cr/t+k y")"#),
        ("auth: { type: api_key, in: query, name: k, value: { secret: k } }", "", "?k=s3cr%2Ft%2Bk%20y"),
        ("headers: { X-K: 'K {{secret.k}}' }", "", "K s3cr/t+k y"),
        ("", "query: { k: { secret: k } }", "?k=s3cr%2Ft%2Bk%20y"),
        ("", "method: POST, body: ['{{secret.k}}']", "s3cr/t+k y"),
    ] {
        let rig = Rig::new(&server.url, connection).secret("k", SECRET);
        let ran = rig.run(&format!("{echo}, {node}"), &ids(2)).await;
        assert!(format!("{:?}", server.take()).contains(sent), "{connection}{node}");
        assert_eq!(ran.codes(), [(0, "http_status"), (1, "answer_rejected")]);
        let kept = format!("{:?} {:?}", ran.replies, ran.failures);
        assert!(kept.contains("[secret]") && !kept.contains("s3cr") && !kept.contains("czNj"), "{kept}");
    }
    let rig = Rig::new(&server.url, "auth: { type: bearer, token: { secret: unset } }");
    assert_eq!(rig.calling("", &ids(1).schema).connect(&rig.context).err().unwrap().code, Code::SecretMissing);
}

#[tokio::test]
async fn the_nodes_headers_win() {
    let server = Server::ok().await;
    let rig = Rig::new(&server.url, "headers: { X-A: 1, X-B: 1, Content-Type: a/b }");
    rig.run("write, headers: { x-b: 'ë${id}', X-C: '${gap}' }", &rows(r#"[{"id": 1, "gap": null}]"#)).await;
    let seen = server.take().remove(0);
    let headers = ["x-a", "x-b", "x-c", "content-type"].map(|name| seen.header(name));
    assert_eq!(headers, [Some("1"), Some("ë1"), None, Some("a/b")]);
}

#[tokio::test]
async fn digests_cover_the_request_and_no_credential() {
    let server = Server::ok().await;
    let digests = async |connection: &str, node: &str, secret: &str, region: &str| {
        let mut rig = Rig::new(&server.url, connection).secret("k", secret);
        std::sync::Arc::make_mut(&mut rig.context.parameters.params)["region"] = Scalar::text(region);
        let node = format!("write, path: 'a/{{{{param.region}}}}', body: ['${{id}}', '{{{{secret.k}}}}'], {node}");
        let calls = rig.run(&node, &ids(2)).await.digests;
        assert_ne!(calls[0], calls[1]);
        (rig.calling(&node, &ids(1).schema).profile().request, calls[0])
    };
    let first = digests("", "", "one", "eu").await;
    for (connection, node) in [
        ("auth: { type: bearer, token: t }, timeout: 1s, headers: { X-Api-Key: k }", ""),
        ("", "headers: { Authorization: x }, query: { k: '{{secret.k}}' }, max_calls: 1, fail_when: 'status = 1'"),
    ] {
        assert_eq!(digests(connection, node, "two", "eu").await, first, "{connection}{node}");
    }
    for (connection, node, region) in [
        ("", "", "us"),
        ("", "method: PUT", "eu"),
        ("", "query: { a: 1 }", "eu"),
        ("", "headers: { a: 1 }", "eu"),
        ("headers: { X-Tenant: 1 }", "", "eu"),
    ] {
        let other = digests(connection, node, "one", region).await;
        assert!(other.0 != first.0 && other.1 != first.1, "{connection}{node}");
    }
}

#[tokio::test]
async fn an_idempotency_key_is_the_rows_own_however_rows_are_chunked() {
    let server = Server::ok().await;
    let keys = async |run: &str, chunk_rows| {
        let mut rig = Rig::new(&server.url, "");
        (rig.context.parameters.seed, rig.chunk_rows) = (rowcrew_contract::ids::Digest::of(run), chunk_rows);
        rig.run("write, idempotency_header: Key", &column("same", [1, 1])).await;
        server.take().iter().map(|seen| seen.header("key").unwrap().to_owned()).collect::<Vec<_>>()
    };
    let first = keys("one", 2).await;
    assert!(first[0] != first[1] && first[0].split('-').map(str::len).eq([8, 4, 4, 4, 12]));
    assert_eq!(keys("one", 1).await, first);
    assert_ne!(keys("two", 2).await[0], first[0]);
}
