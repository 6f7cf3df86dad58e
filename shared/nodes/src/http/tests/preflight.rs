//! What is refused before any call, and where the error points.

use super::rig::{Rig, ids};
use crate::Knowledge;

const URL: &str = "http://127.0.0.1:1";

fn problems(base_url: &str, connection: &str, node: &str) -> String {
    let problems = Rig::new(base_url, connection).bind(node, &ids(1).schema, Knowledge::Nothing).err();
    let problems = problems.iter().flatten().inspect(|problem| assert!(problem.mend.is_some(), "{problem}"));
    problems.map(|problem| format!("{} {}", problem.setting.join("."), problem.code)).collect::<Vec<_>>().join(", ")
}

#[test]
fn a_broken_connection_is_reported_once() {
    for (base_url, settings, expected) in [
        ("api.test/v1", "", "base_url invalid_setting"),
        ("http://me:pw@127.0.0.1", "", "base_url invalid_setting"),
        ("{{param.nope}}", "", "base_url unknown_param"),
        (URL, "auth: { type: bearer }", "auth missing_setting"),
        (URL, "auth: { type: bearer, token: a, password: b }", "auth.password invalid_setting"),
        (URL, "auth: { type: api_key, in: query, value: a }", "auth missing_setting"),
        (URL, "headers: { X-Id: '${id}' }", "headers.X-Id invalid_template"),
        (URL, "allow_hosts: ['*.test'], proxy: 'socks5://p'", "allow_hosts invalid_setting, proxy invalid_setting"),
        (URL, "client_key: k.pem", "client_key invalid_setting"),
        (URL, "max_in_flight: 0", "max_in_flight invalid_setting"),
    ] {
        assert_eq!(problems(base_url, settings, "path: x"), expected, "{base_url} {settings}");
    }
}

#[test]
fn a_nodes_problems_are_all_reported() {
    for (node, expected) in [
        ("path: 'a/${idd}', concurrency: 17", "path unknown_column, concurrency invalid_setting"),
        ("concurrency: 0", "concurrency invalid_setting"),
        ("method: pots", "method invalid_setting"),
        ("path: 'http://127.0.0.1:2/${id}'", "path host_refused"),
        ("query: { a: { b: 1 } }", "query.a invalid_setting"),
        ("headers: { 'a b': c }", "headers.a b invalid_setting"),
        ("headers: { Content-Length: 1 }", "headers.Content-Length invalid_setting"),
        ("body: {}", "body invalid_setting"),
        ("method: GET, body: {}", ""),
        ("method: POST, body: {}, send_row: true", "send_row invalid_setting"),
        ("method: POST, dedupe: true", "dedupe invalid_setting"),
        ("method: POST, dedupe: true, safe: true", ""),
        ("fail_when: 'id = 1'", "fail_when unknown_column"),
        ("empty_on: [4040]", "empty_on invalid_setting"),
        ("response_format: text, expand: true", "expand invalid_setting"),
        ("columns: { a: number }", "columns.a invalid_setting"),
        ("header_columns: { c: Set-Cookie }", "header_columns invalid_setting"),
        ("write, idempotency_header: K, headers: { k: 1 }", "idempotency_header invalid_setting"),
        ("write, batch_size: 0", "batch_size invalid_setting"),
        ("write, batch_size: 2, path: 'a/${id}'", "path invalid_setting"),
        ("write, batch_size: 2, body: { a: 1 }", "body invalid_setting"),
        ("write, batch_size: 2, body: { a: '${id}', b: '{{rows}}' }", "body invalid_setting"),
        ("write, body: { a: ['x{{rows}}'] }", "body.a.0 invalid_template"),
        ("write, body_format: form, body: 'a=1'", "body invalid_setting"),
        ("write, body_format: xml", "body_format invalid_setting"),
    ] {
        assert_eq!(problems(URL, "", node), expected, "{node}");
    }
}

#[test]
fn a_body_must_be_well_formed_for_any_value() {
    let json =
        [r#"{"a": ${id}"#, "{${id}: 1}", "[1${id}]", r#""\${id}""#, r#""\u00${id}""#, r#""{{rows}}""#, "a=${id}"];
    let xml = [
        "",
        "<a><b>${id}</a>",
        "<a>",
        "<a/><b/>",
        "<a/>${id}",
        "<${id}/>",
        "<a ${id}=\"1\"/>",
        "<a b=${id}/>",
        "<a b=\"1\" b=\"2\"/>",
        "<a b=\"<\"/>",
        "<a>1 & 2</a>",
        "<a>&${id};</a>",
        "<a>&nbsp;</a>",
        "<a><!-- ${id} --></a>",
        "<?xml version=\"1.0\" encoding=\"latin1\"?><a/>",
    ];
    for (format, body) in json.map(|body| ("json", body)).into_iter().chain(xml.map(|body| ("xml", body))) {
        let node = format!("write, body_format: {format}, body: '{body}'");
        assert_eq!(problems(URL, "", &node), "body invalid_template", "{body}");
    }
    let soap = r#"<?xml version="1.0" encoding="UTF-8"?> <!-- c --><s:E xmlns:s="u">&lt;&#65;<s:b/>${id}</s:E> "#;
    assert_eq!(problems(URL, "", &format!("write, body_format: xml, body: '{soap}'")), "");
    assert_eq!(
        problems(URL, "", &format!("write, body_format: xml, body: '{}'", "<a>".repeat(200))),
        "body limit_exceeded"
    );
}
