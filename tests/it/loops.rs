//! Loops and Node Calls where a pipeline case cannot say it: kills, waiters, logs, previews, and every node type.

use std::collections::BTreeSet;
use std::time::Duration;

use rowcrew_nodes::catalogue::CATALOGUE;

use crate::support::{Cluster, Job, Project, Reply, Request, numbered, wait_until};

/// A Loop over the ids, whose `call` runs a lookup with these `settings`.
fn calling(rows: usize, settings: &str, call: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Job {
    let job = Job::new(rows, settings, answer);
    job.project.edit("job.yaml", "  call: { type: api_lookup, from: ids,", "  target: { type: api_lookup,");
    let body = format!("{{ call: {{ type: node_call, from: item, target: target, {call} }} }}");
    let each = format!("  each: {{ type: loop, from: ids, body: {body} }}\n  out: {{ type: load, from: each,");
    job.project.edit("job.yaml", "  out: { type: load, from: call,", &each);
    job
}

const BY_TENS: &str = "bindings: { id: id % 10 }, cache: { key: id % 10, merge: true }";

fn by_tens(rows: usize) -> String {
    numbered("id,twice", rows, |id| format!("{id},{}", id % 10 * 2))
}

#[test]
fn a_kill_in_a_nested_loop_of_writes_sends_none_twice() {
    for flags in ["", "--chunk-rows 1"] {
        let is_held = |request: &Request| (41..=44).contains(&request.number);
        let job = calling(0, "method: POST", "bindings: { id: '{{item.value}}' }", move |request| {
            Job::answer(request).held_if(is_held(request))
        });
        let lists =
            (0..20).map(|list| format!("{{\"ids\": {:?}}}\n", (1..=6).map(|id| list * 6 + id).collect::<Vec<_>>()));
        job.project.write("lists.jsonl", lists.collect::<String>());
        job.project.edit("job.yaml", "ids.csv", "lists.jsonl");
        job.project.edit(
            "job.yaml",
            "body: { call",
            "body: { inner: { type: loop, from: item, over: ids, body: { call",
        );
        job.project.edit("job.yaml", "}\n  out:", "} } }\n  out:");
        job.start_until(&format!("run job.yaml {flags}"), 44).kill();

        assert!((4..=8).contains(&job.unknown().len()), "{:?}", job.unknown());
        job.project.run("resume").exits(1).says("outcome_unknown");
        job.project.run("resume --unknown skip").exits(0);
        assert_eq!(job.repeated(), [0; 0]);
        let output = job.project.read("out.csv");
        let skipped: Vec<usize> = output.lines().filter_map(|line| line.strip_suffix(',')?.parse().ok()).collect();
        assert!(job.api.requests().iter().filter(|request| is_held(request)).all(|held| skipped.contains(&held.id())));
        let line = |id| if skipped.contains(&id) { format!("{id},") } else { format!("{id},{}", id * 2) };
        assert_eq!((output.as_str(), skipped.len() <= 8), (numbered("value,twice", 120, line).as_str(), true));
    }
}

#[test]
fn a_key_whose_write_was_killed_is_unknown_for_all_its_rows() {
    let job = calling(60, "method: POST, concurrency: 1", BY_TENS, |request| {
        Job::answer(request).held_if(request.number == 3)
    });
    job.start_until("run job.yaml", 3).kill();
    let held = job.api.requests()[2].id();
    assert!(job.unknown().iter().any(|row| row % 10 == held), "{:?}", job.unknown());
    job.project.run("resume").exits(1).says("outcome_unknown");
    assert_eq!(job.repeated(), [0; 0]);
    job.project.run("resume --unknown resend").exits(0);
    assert_eq!((job.repeated().contains(&held), job.project.read("out.csv")), (true, by_tens(60)));
    assert!(job.api.calls() <= 12, "{} calls", job.api.calls());
}

#[test]
fn when_the_worker_that_fills_a_key_dies_another_takes_over() {
    let mut cluster = Cluster::new();
    cluster.set("lease", "2s");
    let mut cluster = cluster.started(1);
    let job = calling(400, "", BY_TENS, |request| Job::answer(request).held_if(request.number == 1)).on(&cluster);
    let running = job.start_until("run job.yaml", 1);
    cluster.start_worker();
    wait_until("the other keys are filled", || job.api.calls() == 10);
    cluster.workers[0].kill();
    running.wait().exits(0);
    assert!(job.repeated().contains(&job.api.requests()[0].id()));
    assert_eq!(job.project.read("out.csv"), by_tens(400));
}

#[test]
fn a_failed_call_releases_all_that_wait_for_its_key() {
    let slow_refusal = |_: &Request| Reply { delay: Duration::from_millis(100), ..Reply::status(400) };
    let job = calling(
        500,
        "status_column: status",
        "bindings: { id: '1' }, cache: { key: \"'one'\", merge: true }",
        slow_refusal,
    );
    job.project.run("run job.yaml").exits(0);
    assert_eq!(job.project.read("out.csv"), numbered("id,status", 500, |id| format!("{id},400")));
    assert!(job.api.calls() < 100, "{} calls", job.api.calls());
}

#[test]
fn a_targets_concurrency_holds_across_iterations_and_is_used() {
    let job = calling(30, "concurrency: 5", "", |request| Job::answer(request).held_if(request.number <= 5));
    let running = job.start_until("run job.yaml", 5);
    std::thread::sleep(Duration::from_millis(300));
    assert_eq!(job.api.calls(), 5);
    job.api.release();
    running.wait().exits(0);
    job.assert_each_called_once();
}

#[test]
fn the_log_tells_each_call_and_a_logs_first_rows() {
    let job = calling(12, "", BY_TENS, Job::answer);
    job.project.edit(
        "job.yaml",
        "from: ids, body: {",
        "from: ids, parallel: false, body: { say: { type: log, from: call, message: 'got ${twice}', limit: 2 },",
    );
    job.project.run("run job.yaml --chunk-rows 5").exits(0);
    let log = job.project.run("logs").exits(0).stdout;
    let count = |words| log.matches(words).count();
    assert_eq!([count("cache miss"), count("cache hit for the key \"1\": 1 row"), count("got ")], [10, 1, 2], "{log}");
    assert!(log.contains("got 2") && log.contains("got 4"), "{log}");
}

#[test]
fn a_preview_shows_a_node_of_a_body_and_skips_its_writes() {
    let job = calling(50, "", "", Job::answer);
    for node in ["call", "target"] {
        let shown = job.project.run(&format!("preview job.yaml --node {node} --rows 2 --json")).exits(0).json();
        assert_eq!(shown, serde_json::json!([{ "id": 1, "twice": 2 }, { "id": 2, "twice": 4 }]));
    }
    job.project.edit("job.yaml", "connection: api,", "connection: api, method: POST,");
    job.project.run("preview job.yaml").exits(0).says("POST");
    assert_eq!(job.api.calls(), 4);
}

/// Settings for each node type. A new type has to be added here, or to `ELSEWHERE`.
const SAMPLES: &[(&str, &str)] = &[
    ("api_batch_lookup", "connection: api, method: POST, path: n/1, batch_size: 1"),
    ("api_lookup", "connection: api, path: 'n/${id}'"),
    ("cache", "key: id, value_column: id, mode: write"),
    ("code", "code: 'return items'"),
    ("compute", "mode: group_by, keys: id, aggregates: { n: COUNT(*) }"),
    ("db_script", "connection: db, per_row: true, script: 'SELECT ${id} + 1 AS next'"),
    ("decision", "when: id > 0"),
    ("filter", "where: id > 0"),
    ("fork", "mode: buffer_all"),
    ("load", "path: copy.csv"),
    ("log", ""),
    ("lookup", "with: ids, on: { id: id }"),
    ("loop", "body: { inner: { type: fork, from: item } }"),
    ("message", "template: '${id}'"),
    ("node_call", "target: copy"),
    ("reshape", "mode: pivot, keys: id, pivot_column: body, value_column: body"),
    ("rest_read", "connection: api, path: n/1"),
    ("rest_write", "connection: api, path: n/1"),
    ("router", "routes: { out: id > 0 }"),
    ("source", "path: ids.csv"),
    ("sub_workflow", "path: inner.yaml"),
    ("transform", "columns: { twice: id * 2 }"),
    ("variable", "set: { own: { expr: id } }"),
    ("xml", "column: body, fields: { text: /a }"),
];
/// A body holds no Start, and mail has its own test, with a server.
const ELSEWHERE: [&str; 2] = ["notification", "start"];
const NO_INPUT: [&str; 2] = ["rest_read", "source"];
const NO_TARGETS: [&str; 5] = ["loop", "node_call", "rest_read", "source", "sub_workflow"];

#[test]
fn every_node_type_runs_in_a_body_and_as_a_target() {
    let listed: BTreeSet<&str> = SAMPLES.iter().map(|(kind, _)| *kind).chain(ELSEWHERE).collect();
    assert_eq!(listed, CATALOGUE.iter().map(|entry| entry.name).collect());
    let api = crate::support::Api::start(|_| Reply::ok(r#"[{"ok": true}]"#));
    for (kind, settings) in SAMPLES {
        let from = if NO_INPUT.contains(kind) { "" } else { "from: item," };
        let port = if *kind == "decision" { "port: then" } else { "" };
        let in_body = format!("body: {{ it: {{ type: {kind}, {from} {settings} }} }} }}");
        let called = format!(
            "body: {{ call: {{ type: node_call, from: item, target: it, {port} }} }} }}\n  it: {{ type: {kind}, {settings} }}"
        );
        for (each, is_called) in [(in_body, false), (called, true)] {
            let project = Project::new();
            project.write("ids.csv", "id,body\n1,<a>x</a>\n2,<a>x</a>\n");
            project.write("db.sqlite", "");
            project.write("inner.yaml", "nodes: { begin: { type: start } }");
            let connections = format!(
                "{{ api: {{ type: http, base_url: '{}' }}, db: {{ type: sqlite, url: 'sqlite:db.sqlite' }} }}",
                api.url
            );
            let others = "ids: { type: source, path: ids.csv }\n  copy: { type: fork, from: ids }";
            project.write(
                "job.yaml",
                format!("connections: {connections}\nnodes:\n  {others}\n  each: {{ type: loop, from: ids, {each}\n"),
            );
            let ended = project.run("run job.yaml --json");
            if is_called && NO_TARGETS.contains(kind) {
                ended.exits(2).says("target_not_allowed");
            } else {
                let rows = &ended.exits(0).json()["nodes"]["it"]["rows_out"];
                assert_eq!(rows, if *kind == "source" { 4 } else { 2 }, "{kind}, called: {is_called}");
            }
        }
    }
}
