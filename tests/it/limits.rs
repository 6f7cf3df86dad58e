//! What passes a limit is refused by that limit's name, in a process whose memory is capped.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use crate::support::{Job, Project, Reply, Request};

const CAP_MIB: u64 = 512;
const MIB: usize = 1 << 20;

#[test]
fn a_pipeline_file_past_a_limit_is_refused() {
    let aliases = (1..30).map(|n| format!("  - &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
    let expression = |text: String| {
        format!("nodes: {{ a: {{ type: source, rows: [] }}, b: {{ type: filter, from: a, where: '{text}' }} }}")
    };
    for (text, setting) in [
        (format!("description: {}", "x".repeat(5 * MIB)), "MAX_PIPELINE_SIZE"),
        (format!("layout:\n  - &a0 text\n{}", aliases.collect::<String>()), "MAX_PIPELINE_SIZE"),
        (format!("layout: {}", nested(100_000)), "MAX_NESTING"),
        (format!(r#"{{"layout": {}}}"#, nested(100_000)), "MAX_NESTING"),
        (expression(format!("{}true{}", "(".repeat(100_000), ")".repeat(100_000))), "MAX_NESTING"),
        (expression(format!("{}true", "NOT ".repeat(100_000))), "MAX_NESTING"),
    ] {
        let project = capped();
        project.write("p.yaml", text);
        let ended = project.run("run p.yaml").exits(2).says("limit_exceeded").says(setting);
        assert!(ended.stderr.len() < 5_000, "the message has {} bytes", ended.stderr.len());
    }
}

#[test]
fn an_xml_template_past_the_nesting_limit_is_refused() {
    let body = format!("{}{}", "<a>".repeat(50_000), "</a>".repeat(50_000));
    let mut job = Job::new(1, &format!("method: POST, body_format: xml, body: '{body}'"), Job::answer);
    job.project.cap_memory(CAP_MIB);
    job.project.run("run job.yaml").exits(2).says("MAX_NESTING");
}

#[test]
fn a_source_past_a_limit_fails_the_run() {
    let names = || (0..10_001).map(|n| format!("c{n}"));
    let fields = names().map(|name| format!(r#""{name}":1"#)).collect::<Vec<_>>().join(",");
    for (name, content, setting) in [
        ("in.csv", format!("a,b\n1,{}\n", "x".repeat(17 * MIB)).into_bytes(), "MAX_RECORD_SIZE"),
        ("in.jsonl.gz", swelling(r#"{"a": ""#), "MAX_RECORD_SIZE"),
        ("in.json.gz", swelling(r#"[{"a": ""#), "MAX_RECORD_SIZE"),
        ("in.csv", names().collect::<Vec<_>>().join(",").into_bytes(), "MAX_COLUMNS"),
        ("in.jsonl", format!("{{{fields}}}").into_bytes(), "MAX_COLUMNS"),
        ("in.json", format!(r#"[{{"a": {}}}]"#, nested(100_000)).into_bytes(), "MAX_NESTING"),
    ] {
        let project = capped();
        project.write("p.yaml", copying(name));
        project.write(name, content);
        project.write("out.csv", "earlier\n");
        project.run("run p.yaml").exits(1).says("limit_exceeded").says(setting);
        assert_eq!(project.read("out.csv"), "earlier\n");
    }
}

#[test]
fn an_answer_past_a_limit_fails_only_its_row() {
    let gzip = vec![("Content-Encoding".into(), "gzip".into())];
    for (reply, setting) in [
        (Reply::ok(vec![b' '; 33 * MIB]), "MAX_ANSWER_SIZE"),
        (Reply { headers: gzip, ..Reply::ok(swelling("\"")) }, "MAX_ANSWER_SIZE"),
        (Reply::ok(nested(100_000)), "MAX_NESTING"),
    ] {
        let answer = move |request: &Request| match request.id() {
            2 => reply.clone(),
            _ => Job::answer(request),
        };
        let mut job = Job::new(3, "on_error: continue", answer);
        job.project.cap_memory(CAP_MIB);
        job.project.run("run job.yaml").exits(0).says(setting);
        job.assert_output(&[2]);
    }
}

#[test]
fn a_limit_can_be_raised() {
    let project = capped();
    project.write("p.yaml", copying("in.jsonl"));
    project.write("in.jsonl", format!(r#"{{"a": {}}}"#, nested(200)));
    project.run("run p.yaml").exits(1).says("MAX_NESTING");
    project.run("resume --max-nesting 300").exits(0);
    assert_eq!(project.read("out.csv"), format!("a\n{}\n", nested(200)));
}

fn capped() -> Project {
    let mut project = Project::new();
    project.cap_memory(CAP_MIB);
    project
}

fn copying(name: &str) -> String {
    format!("nodes: {{ a: {{ type: source, path: {name} }}, b: {{ type: load, from: a, path: out.csv }} }}")
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

/// Gzip of `start` and then more text than the cap on memory. Its end is missing, since no reader should get there.
fn swelling(start: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    let mut flushed = |bytes: &[u8]| {
        encoder.write_all(bytes).and_then(|()| encoder.flush()).unwrap();
        std::mem::take(encoder.get_mut())
    };
    let letters = vec![b'x'; MIB];
    let head = [flushed(start.as_bytes()), flushed(&letters)].concat();
    [head, flushed(&letters).repeat(2 * CAP_MIB as usize)].concat()
}
