use std::time::Duration;

use super::{field, project, state_holds};
use crate::support::{Api, Project, Reply, Request, numbered, wait_until};

const OUT: &str = "out: { type: load, from: read, path: out.csv }";

fn page(request: &Request) -> usize {
    field(request, "page").unwrap().parse().unwrap()
}

/// Each page has its number as its one record.
fn of_pages(last: usize, request: &Request) -> Reply {
    Reply::ok(if page(request) <= last { format!(r#"[{{"n": {}}}]"#, page(request)) } else { "[]".into() })
}

fn reading(api: &Api, read: &str) -> Project {
    let cue = "cue: { type: source, rows: [{ a: 1 }] }";
    project(&format!("type: http, base_url: '{}'", api.url), &[cue, read, OUT])
}

#[test]
fn a_kill_between_pages_repeats_only_the_last_few() {
    const HELD: usize = 60;
    let paged = "connection: api, pagination: { type: page }";
    for (read, line) in [
        (format!("read: {{ type: rest_read, {paged} }}"), ""),
        (format!("read: {{ type: api_lookup, from: cue, expand: true, {paged} }}"), "a,"),
        (format!("read: {{ type: loop, from: cue, body: {{ own: {{ type: rest_read, {paged} }} }} }}"), ""),
    ] {
        let api = Api::start(|request| {
            Reply { delay: Duration::from_millis(25), ..of_pages(70, request) }.held_if(request.number == HELD)
        });
        let project = reading(&api, &read);
        let running = project.start("run job.yaml");
        wait_until("the pages are asked for", || api.calls() == HELD);
        wait_until("the early ones are stored", || state_holds(&project, &format!(r#""n": {}"#, HELD - 1)));
        running.kill();
        project.run("resume").exits(0);
        let before = if line.is_empty() { "" } else { "1," };
        assert_eq!(project.read("out.csv"), numbered(&format!("{line}n"), 70, |n| format!("{before}{n}")));
        let again: Vec<usize> = api.requests()[HELD..].iter().map(page).collect();
        assert!(again[0] >= HELD - 40 && again == Vec::from_iter(again[0]..=71), "{read}: {again:?}");
    }
}

#[test]
fn a_killed_walk_of_writes_sends_no_page_twice() {
    let api = Api::start(|request| of_pages(30, request).held_if(request.number == 20));
    let project = reading(&api, "read: { type: rest_read, connection: api, method: POST, pagination: { type: page } }");
    let running = project.start("run job.yaml");
    wait_until("the pages are asked for", || api.calls() == 20);
    running.kill();
    project.run("resume").exits(1).says("outcome_unknown");
    project.run("resume --unknown skip").exits(0).says("rows_skipped");
    assert_eq!((project.read("out.csv"), api.calls()), (numbered("n", 19, |n| n.to_string()), 20));
}

#[test]
fn declared_rows_go_on_while_later_pages_are_still_to_come() {
    let api = Api::start(|request| of_pages(200, request).held_if(request.number == 200));
    let sink = Api::start(|_| Reply::status(204));
    let read = "read: { type: rest_read, connection: api, columns: { n: integer }, pagination: { type: page } }";
    let send = "send: { type: rest_write, from: read, connection: sink }";
    let project = project(&format!("type: http, base_url: '{}'", api.url), &[read, send]);
    project.edit("job.yaml", "nodes:", &format!("  sink: {{ type: http, base_url: '{}' }}\nnodes:", sink.url));
    let running = project.start("run job.yaml");
    wait_until("rows are sent on before the last page", || api.calls() == 200 && sink.calls() > 0);
    api.release();
    running.wait().exits(0);
    assert_eq!(sink.calls(), 200);
}

#[test]
fn a_preview_and_a_sample_read_only_the_first_pages_and_send_no_write() {
    let api = Api::start(|request| of_pages(1000, request));
    let project = reading(&api, "read: { type: rest_read, connection: api, method: GET, pagination: { type: page } }");
    let shown = project.run("preview job.yaml --node read --rows 3 --json").exits(0).json();
    assert_eq!((shown, api.calls()), (serde_json::json!([{ "n": 1 }, { "n": 2 }, { "n": 3 }]), 3));
    project.run("sample job.yaml read").exits(0).prints("n: integer");
    assert_eq!(api.calls(), 4);

    project.edit("job.yaml", "GET", "POST");
    project.run("preview job.yaml --node read").exits(0).says("POST");
    project.run("sample job.yaml read").exits(2).says("--send");
    project.run("sample job.yaml read --send").exits(0).prints("n: integer");
    assert_eq!(api.calls(), 5);
}

#[test]
fn pages_keep_the_rate_limit() {
    let api = Api::start(|request| of_pages(5, request));
    let read = "read: { type: rest_read, connection: api, pagination: { type: page } }";
    project(&format!("type: http, base_url: '{}', rate_limit: 10/s", api.url), &[read]).run("run job.yaml").exits(0);
    let requests = api.requests();
    assert!(requests[5].at - requests[1].at >= Duration::from_millis(300));
}
