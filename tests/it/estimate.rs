//! `rowcrew check --estimate`, held against what runs then do.

use serde_json::{Value, json};

use crate::support::{Api, Project, Reply, numbered};

/// Ten rows of three kinds, one of which has a line break.
fn project(api: &Api, rate: &str, nodes: &str) -> Project {
    let project = Project::new();
    let note = |n| if n == 4 { "\"two\nlines\"" } else { "one" };
    project.write("ids.csv", numbered("id,kind,note", 10, |n| format!("{n},{},{}", n % 3, note(n))));
    let connection = format!("{{ type: http, base_url: '{}', rate_limit: {rate} }}", api.url);
    let source = "ids: { type: source, path: ids.csv }";
    project.write("p.yaml", format!("connections: {{ api: {connection} }}\nnodes: {{ {source}, {nodes} }}"));
    project
}

fn estimate(project: &Project) -> Value {
    project.run("check p.yaml --estimate --json").exits(0).json()["estimate"].take()
}

#[test]
fn a_run_makes_as_many_calls_as_were_estimated() {
    let get = "type: api_lookup, connection: api, path: 'x/${kind}'";
    let write = "type: rest_write, connection: api";
    let pages = "pagination: { type: link_header }";
    let cached = "type: node_call, from: item, target: t, cache: { key: '{{item.kind}}' }";
    for (nodes, least, most) in [
        (format!("a: {{ {get}, from: ids }}"), 10, Some(10)),
        (format!("a: {{ {write}, from: ids, batch_size: 4 }}"), 3, Some(3)),
        (format!("t: {{ type: fork, from: ids }}, a: {{ {get}, from: [ids, t] }}"), 20, Some(20)),
        (format!("f: {{ type: filter, from: ids, where: id > 7 }}, a: {{ {get}, from: f }}"), 0, Some(10)),
        (format!("a: {{ {get}, from: ids, dedupe: true }}"), 1, Some(10)),
        (format!("a: {{ {get}, from: ids, expand: true }}, b: {{ {write}, from: a }}"), 20, None),
        (format!("a: {{ type: rest_read, connection: api, {pages} }}"), 1, None),
        (format!("l: {{ type: loop, from: ids, body: {{ a: {{ {get}, from: item }} }} }}"), 10, Some(10)),
        (format!("t: {{ {get} }}, l: {{ type: loop, from: ids, body: {{ a: {{ {cached} }} }} }}"), 1, Some(10)),
        (format!("c: {{ type: code, from: ids, code: return items }}, a: {{ {get}, from: c }}"), 0, None),
    ] {
        let api = Api::start(|_| Reply::ok(r#"[{"n":1},{"n":2}]"#));
        let project = project(&api, "1000/s", &nodes);
        let calls = &estimate(&project)["calls"];
        assert_eq!((&calls["at_least"], &calls["at_most"]), (&json!(least), &json!(most)), "{nodes}");
        assert_eq!(calls["because"] == json!([]), most == Some(least), "{nodes}");
        assert_eq!((api.calls(), project.state_files().len()), (0, 0));
        project.run("run p.yaml").exits(0);
        assert!((least..=most.unwrap_or(usize::MAX)).contains(&api.calls()), "{nodes}: {}", api.calls());
    }
}

#[test]
fn a_budget_covers_all_the_calls_of_a_target() {
    let api = Api::start(|_| Reply::status(500));
    let nodes = "a: { type: rest_write, connection: api, from: ids, max_calls: 15 },
      each: { type: loop, from: ids, body: { call: { type: node_call, from: item, target: a } } }";
    let told = project(&api, "30/m", nodes).run("check p.yaml --estimate").exits(0);
    assert_eq!(told.stdout.matches("will stop at the `max_calls` of `a`, 15").count(), 1, "{}", told.stdout);
}

#[test]
fn nodes_share_their_origins_time_and_a_small_budget_is_named() {
    let api = Api::start(|_| Reply::status(500));
    let write = "type: rest_write, connection: api, from: ids";
    let project = project(&api, "30/m", &format!("a: {{ {write} }}, b: {{ {write}, batch_size: 5, max_calls: 1 }}"));
    let estimate = estimate(&project);
    let seconds = [&estimate["nodes"]["a"], &estimate["nodes"]["b"], &estimate].map(|of| of["least_seconds"].as_f64());
    assert_eq!(seconds, [Some(18.0), Some(2.0), Some(22.0)]);
    project.run("check p.yaml --estimate").exits(0).prints("22.0s").prints("will stop at the `max_calls` of `b`");
}
