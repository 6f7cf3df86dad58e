//! Previews of pipelines whose later nodes need a write that is skipped.

use serde_json::json;

use crate::support::{Job, Reply, Request};

/// `call` is a POST that would add `made`. The API knows only `known/…`.
fn after_a_write(settings: &str, nodes: &str) -> Job {
    let answer = |request: &Request| match request.target.starts_with("/known/") {
        true => Job::answer(request),
        false => Reply::status(404),
    };
    let job = Job::new(2, &format!("method: POST, {settings}"), answer);
    let nodes = nodes.replace("GET", "type: api_lookup, connection: api");
    job.project.edit("job.yaml", "out: { type: load, from: call, path: out.csv }", &nodes);
    job
}

#[test]
fn no_call_is_made_that_needs_a_value_of_a_skipped_write() {
    let in_loop = |body: &str| format!("each: {{ type: loop, from: call, body: {{ {body} }} }}");
    let called = |call: &str| {
        let each = in_loop(&format!("read: {{ type: node_call, from: item, target: get, {call} }}"));
        format!("get: {{ GET, path: 'n/${{key}}' }}\n  {each}")
    };
    let pipelines = [
        "read: { GET, from: call, path: 'n/${made}' }".into(),
        "read: { GET, from: call, path: '${made}' }".into(),
        "read: { GET, from: call, path: n, query: { of: '${made}' } }".into(),
        "read: { GET, from: call, path: 'n/${made}', expand: true, pagination: { type: page } }".into(),
        "read: { GET, from: call, path: \"n/{{$('call').item.made}}\" }".into(),
        "as_id: { type: transform, from: call, columns: { id: made } }\n  read: { GET, from: as_id, path: 'n/${id}' }"
            .into(),
        "first: { GET, from: call, path: 'n/${made}' }\n  read: { GET, from: first, path: 'n/${more}' }".into(),
        "keep: { type: variable, from: call, set: { key: { expr: made } } }
  read: { GET, from: keep, path: 'n/{{var.key}}' }"
            .into(),
        in_loop("read: { GET, from: item, path: 'n/{{item.made}}' }"),
        in_loop("read: { type: rest_read, connection: api, path: 'n/{{item.made}}' }"),
        called("bindings: { key: item.made }"),
        called("bindings: { key: '{{item.made}}' }, cache: { key: '{{item.made}}', merge: true }"),
    ];
    for (nodes, settings) in pipelines.iter().flat_map(|nodes| [(nodes, ""), (nodes, "columns: { made: text }")]) {
        let job = after_a_write(settings, nodes);
        let shown = job.project.run("preview job.yaml").exits(0).says("warning[not_previewed]");
        shown.says("node `read`").says("the preview skipped the POST of node `call`");
        assert_eq!(job.api.calls(), 0, "{nodes}");
    }
}

#[test]
fn a_call_that_needs_nothing_of_a_skipped_write_is_made() {
    let nodes = "spared: { GET, from: call, path: 'n/${made}' }\n  read: { GET, from: spared, path: 'known/${id}' }";
    let shown = after_a_write("", nodes).project.run("preview job.yaml --json").exits(0);
    let shown = shown.says("it made no call where `made` is null");
    assert_eq!(shown.json(), json!([{ "id": 1, "twice": 2 }, { "id": 2, "twice": 4 }]));
    assert_eq!(shown.stderr.matches("warning[").count(), 1, "{}", shown.stderr);
}

#[test]
fn what_a_skipped_write_would_have_made_may_be_missing() {
    for (nodes, cause) in [
        ("read: { GET, from: call, path: 'n/${id}' }", "http_status: the API answered 404"),
        ("read: { type: rest_read, connection: api, path: n/1, after: [call] }", "http_status"),
        ("read: { type: code, from: call, mode: each_item, code: 'return { n: $json.made.length };' }", "code_failed"),
        (
            "read: { type: code, from: call, mode: all_items, code: 'return [{ n: items[0].json.made.length }];' }",
            "code_failed",
        ),
        (
            "out: { type: load, from: ids, path: out.csv }\n  read: { type: source, path: out.csv, after: [out] }
  more: { type: transform, from: read, columns: { next: id + 1 } }",
            "the load of node `out` (file_not_found",
        ),
    ] {
        after_a_write("", nodes).project.run("preview job.yaml").exits(0).says("not_previewed").says(cause);
    }
}

#[test]
fn a_failure_that_no_skipped_write_explains_fails_the_preview() {
    let job = after_a_write("", "read: { GET, from: call, path: 'known/${note}/1' }");
    job.project.write("ids.csv", "id,note\n1,\n");
    job.project.run("preview job.yaml").exits(1).says("unsafe_path_value").says("Skipped the POST of node `call`");
    let beside = after_a_write("", "read: { GET, from: ids, path: 'n/${id}' }");
    beside.project.run("preview job.yaml").exits(1).says("error[http_status]");
}
