//! Whatever a value holds, the API reads that same text, in the same place.

use quick_xml::escape::unescape;
use quick_xml::events::Event;
use serde_json::{Value, json};

use super::rig::{Rig, rows};
use super::server::{Seen, Server};

/// Sends pairs of awkward values as `a` and `b`.
async fn sent(node: &str) -> Vec<(String, String, Seen)> {
    const ATOMS: [&str; 34] = [
        "a", "e", "2", ".", "/", "\\", "?", "#", "%", "%2e", "&", "=", "+", " ", "\"", "'", "<", ">", "]", "]]", "]]>",
        "\n", "\r", "\t", "${b}", "{{rows}}", "}", ",", ":", "&amp;", "ë", "😀", "\u{7f}", "\u{2028}",
    ];
    let mut random = fastrand::Rng::with_seed(6);
    let mut value = || (0..random.usize(1..5)).map(|_| ATOMS[random.usize(..ATOMS.len())]).collect::<String>();
    let values = std::iter::repeat_with(|| (value(), value()));
    let pairs: Vec<_> =
        values.filter(|(a, b)| [a, b].iter().all(|v| !matches!(v.as_str(), "." | ".."))).take(600).collect();
    let input = Value::from_iter(pairs.iter().map(|(a, b)| json!({ "a": a, "b": b })));
    let server = Server::ok().await;
    assert_eq!(Rig::new(&server.url, "").run(node, &rows(&input.to_string())).await.codes(), []);
    let seen = server.take();
    assert_eq!(seen.len(), pairs.len());
    pairs.into_iter().zip(seen).map(|((a, b), seen)| (a, b, seen)).collect()
}

fn pairs(encoded: &str) -> Value {
    json!(url::form_urlencoded::parse(encoded.as_bytes()).collect::<Vec<_>>())
}

#[tokio::test]
async fn in_a_path_and_a_query() {
    for (a, b, seen) in sent("path: '${a}/${a}${b}/%2${b}/.${a}?x=${a}&${b}=1', query: { 'y &': '<${b}>' }").await {
        let (path, query) = seen.target.split_once('?').unwrap();
        let decoded = |segment| percent_encoding::percent_decode_str(segment).decode_utf8().unwrap();
        let segments: Vec<_> = path.split('/').map(decoded).collect();
        assert_eq!(segments, ["", &a, &format!("{a}{b}"), &format!("%2{b}"), &format!(".{a}")]);
        assert_eq!(pairs(query), json!([["x", a], [b, "1"], ["y &", format!("<{b}>")]]));
    }
}

#[tokio::test]
async fn in_json() {
    let text = r#"write, body: '{"k${a}": "\\\"${a}${b}\\", "bare": [${b}]}'"#;
    for (a, b, seen) in sent(text).await {
        let bare = serde_json::from_str(&b).unwrap_or(json!(b));
        let body: Value = serde_json::from_str(&seen.body).unwrap();
        assert_eq!(body, json!({ format!("k{a}"): format!("\\\"{a}{b}\\"), "bare": [bare] }));
    }
    for (a, b, seen) in sent(r#"write, body: { 'k${a}': ['${b}', '"${a}'] }"#).await {
        let body: Value = serde_json::from_str(&seen.body).unwrap();
        assert_eq!(body, json!({ format!("k{a}"): [b, format!("\"{a}")] }));
    }
}

#[tokio::test]
async fn in_a_form() {
    for (a, b, seen) in sent("write, body_format: form, body: { x: '${a}', 'y=${a}': ['${b}', '&'] }").await {
        assert_eq!(pairs(&seen.body), json!([["x", a], [format!("y={a}"), b], [format!("y={a}"), "&"]]));
    }
}

#[tokio::test]
async fn in_xml() {
    let body = r#"<e p="${a}" q=''${b}''><t>${a}${b}></t><c><![CDATA[]${a}${b}]>]]></c></e>"#;
    for (a, b, seen) in sent(&format!("write, body_format: xml, body: '{body}'")).await {
        let mut reader = quick_xml::Reader::from_str(&seen.body);
        let (mut attributes, mut texts) = (Vec::new(), Vec::<String>::new());
        loop {
            let text = match reader.read_event().unwrap() {
                Event::Start(tag) => {
                    let values =
                        tag.attributes().map(|attribute| attribute.unwrap().value.replace(['\t', '\n', '\r'], " "));
                    attributes.extend(values.map(|value| unescape(&value).unwrap().into_owned()));
                    texts.push(String::new());
                    continue;
                }
                Event::Text(text) if text.contains("]]>") => panic!("{} is malformed", seen.body),
                Event::Text(text) => text.xml10_content().into_owned(),
                Event::CData(text) => text.xml10_content().into_owned(),
                Event::GeneralRef(name) => unescape(&format!("&{};", &*name)).unwrap().into_owned(),
                Event::Eof => break,
                _ => continue,
            };
            texts.last_mut().unwrap().push_str(&text);
        }
        assert_eq!(texts, [String::new(), format!("{a}{b}>"), format!("]{a}{b}]>")]);
        assert_eq!(attributes, [a, b]);
    }
}
