//! `rowcrew test`. Each "real" system here is an API on loopback that must see no call.

use crate::support::{Api, Project, Reply};

const PIPELINE: &str = "
connections:
  shop: { type: postgres, url: { secret: shop_url } }
  partner: { type: s3, bucket: b, endpoint: REAL, access_key_id: a, secret_access_key: { secret: s3 } }
  vendor:
    type: http
    base_url: REAL/v1
    rate_limit: 1/h
    headers: { X-Key: '{{secret.key}}' }
    auth: { type: oauth2, token_url: REAL/login, client_id: me, client_secret: { secret: vendor } }
nodes:
  orders: { type: source, connection: shop, table: orders }
  named: { type: lookup, from: orders, connection: shop, table: people, on: id }
  score: { type: api_lookup, from: named, connection: vendor, path: 'score/${id}', columns: { score: integer } }
  why: { type: transform, from: score.error, select: [id, error_status] }
  part: { type: sub_workflow, from: score, path: parts/part.yaml }
  stored: { type: load, from: part, connection: shop, table: scores }
  sent: { type: load, from: part, connection: partner, path: in/scores.csv }
  up: { type: load, from: why, path: ../up.csv }
  absolute: { type: load, from: why, path: HERE/absolute.csv }
";

const PART: &str = "
connections: { crm: { type: http, base_url: REAL } }
nodes:
  start: { type: start }
  rates: { type: source, path: rates.csv }
  rated: { type: lookup, from: start, with: rates, on: id }
  told: { type: api_lookup, from: rated, connection: crm, method: POST, path: v1/told, columns: { ok: boolean } }
";

const TESTS: &str = r#"version: 1
pipeline: pipeline.yaml
cases:
  all <of> it:
    rows:
      orders: "id\n1\n2\n"
      named: [{ id: 1, name: Ada }]
    api:
      vendor POST /v1/told: { status: 400 }
      crm POST /v1/told: { body: { ok: true } }
      GET /v1/score/1: { body: { score: 7 } }
      GET /v1/score/2: { status: 404 }
    expect:
      requests: [GET /v1/score/1, GET /v1/score/2, POST /v1/told]
      nodes:
        stored: [{ id: 1, name: Ada, score: 7, rate: 0.50, ok: true }]
        why: [{ id: 2, error_status: 404 }]
      files:
        partner/in/scores.csv: "id,name,score,rate,ok\n1,Ada,7,0.50,true\n"
        ../up.csv: "id,error_status\n2,404\n"
      absent: stale.csv
"#;

fn project() -> (Project, Api) {
    let (mut project, real) = (Project::new(), Api::start(|_| Reply::status(500)));
    let placed = |text: &str| text.replace("REAL", &real.url).replace("HERE/", project.path("").to_str().unwrap());
    project.write("job/pipeline.yaml", placed(PIPELINE));
    project.write("job/parts/part.yaml", placed(PART));
    project.write("job/parts/rates.csv", "id,rate\n1,0.50\n");
    project.write("job/stale.csv", "left by a run\n");
    project.write("job/a.test.yaml", TESTS);
    project.set("server", &real.url);
    (project, real)
}

#[test]
fn an_unchanged_pipeline_is_tested_and_nothing_real_is_touched() {
    let (project, real) = project();
    let before = project.files();
    project.run("test").exits(0).prints("1 passed and 0 failed");
    project.run("test job/a.test.yaml --chunk-rows 1").exits(0);
    assert_eq!((real.calls(), project.state_files().len()), (0, 0));
    assert_eq!(project.files(), before);
}

#[test]
fn a_difference_is_shown_and_written_as_junit() {
    let (project, _real) = project();
    project.edit("job/a.test.yaml", "error_status: 404", "error_status: 410");
    let ended = project.run("test job --junit out/r.xml").exits(1).prints("job/a.test.yaml:4: all <of> it");
    ended.prints(r#"-   1 | {"id":2,"error_status":410}"#).prints(r#"+   1 | {"id":2,"error_status":404}"#);
    let xml = project.read("out/r.xml");
    for part in [r#"tests="1" failures="1""#, r#"name="all &lt;of&gt; it""#, "<failure message=\"the rows of `why`"] {
        assert!(xml.contains(part), "{xml}");
    }
}

#[test]
fn a_script_for_each_row_is_given_its_results() {
    let project = Project::new();
    let tests = "version: 1
pipeline:
  connections: { shop: { type: sqlite, url: 'sqlite:none.db' } }
  nodes:
    orders: { type: source, rows: [{ sku: b }, { sku: a }, { sku: c }] }
    stock: { type: db_script, from: orders, connection: shop, per_row: true, prefix: s_, script: 'SELECT ${sku}' }
cases:
  by key:
    rows: { stock: [{ sku: a, n: 1 }, { sku: b, n: 2 }] }
    expect: { nodes: { stock: [{ sku: b, s_n: 2 }, { sku: a, s_n: 1 }, { sku: c, s_n: null }] } }
  no results:
    rows: { stock: [] }
    expect: { nodes: { stock: [{ sku: b }, { sku: a }, { sku: c }] } }
  no key:
    rows: { stock: [{ n: 1 }] }
";
    project.write("a.test.yaml", tests);
    project.run("test").exits(1).prints("2 passed and 1 failed").prints("need a column that its script reads");
}

#[test]
fn a_stand_in_runs_where_and_when_its_node_would() {
    let project = Project::new();
    let tests = "version: 1
pipeline:
  connections:
    shop: { type: sqlite, url: 'sqlite:none.db' }
    mail: { type: smtp, host: 127.0.0.1, sender: a@example.test }
    api: { type: http, base_url: $CLOSED }
  nodes:
    orders: { type: source, rows: [{ id: 1 }, { id: 2 }] }
    any: { type: decision, from: orders, when: id > 1 }
    skipped: { type: db_script, from: any.then, connection: shop, script: SELECT 1 }
    untouched: { type: load, from: skipped, path: skipped.csv }
    called: { type: db_script, connection: shop, script: SELECT 1 }
    each:
      type: loop
      from: orders
      item_variable: order
      body:
        told: { type: notification, from: order, connection: mail, to: b@example.test, subject: a, body: b }
        second: { type: filter, from: order, where: id = 2 }
        own: { type: db_script, from: second, connection: shop, script: SELECT 1 }
    calls: { type: loop, from: orders, body: { call: { type: node_call, from: item, target: called } } }
    days: { type: rest_read, connection: api, path: days, columns: { day: { type: date, path: a.day } } }
    next: { type: transform, from: days, columns: { day: day + 1 } }
cases:
  all:
    rows: { skipped: [{ n: 1 }], own: [{ n: 1.50 }], called: [{ n: 3 }], days: [{ day: '2024-02-28' }] }
    expect:
      absent: skipped.csv
      warnings: []
      nodes: { each: [{ n: 1.50 }], calls: [{ n: 3 }, { n: 3 }], told: [{ id: 1 }, { id: 2 }], next: [{ day: '2024-02-29' }] }
";
    project.write("a.test.yaml", tests);
    project.run("test").exits(0).prints("1 passed and 0 failed");
}

#[test]
fn what_has_no_stand_in_is_refused_by_name() {
    let script = "change: { nodes.s: { type: db_script, from: orders, connection: shop, per_row: true, script: x } }";
    for (old, new, words) in [
        ("named: [", "nmaed: [", "the node `named` would reach the postgres connection `shop`"),
        ("rows:\n", "rows:\n      order: []\n", "`orders`"),
        ("rows:", &format!("{script}\n    rows:"), "the node `s` would reach"),
        ("rows:", "settings: { cache_url: x }\n    rows:", "cannot set `cache_url`"),
        ("rows:", &format!("files: {{ {}x: x }}\n    rows:", "../".repeat(17)), "leaves the test's folder"),
        ("GET /v1/score/2:", "GET /v1/score/3:", "no answer for GET /v1/score/2"),
    ] {
        let (project, real) = project();
        project.edit("job/a.test.yaml", old, new);
        project.run("test job").exits(1).prints(words);
        assert_eq!(real.calls(), 0);
    }
}

#[test]
fn a_faulty_file_or_an_empty_choice_runs_nothing() {
    let (project, _real) = project();
    project.run("test job --case nothing").exits(2).says("no case has");
    project.run("test job/parts").exits(2).says("no test files");
    project.edit("job/a.test.yaml", "absent:", "absnet:");
    project.run("test job").exits(2).says("a.test.yaml:21:7").says("`absent`");
}

#[test]
fn the_examples_tests_pass() {
    let examples = concat!(env!("CARGO_MANIFEST_DIR"), "/examples");
    Project::new().start_with(["test", examples]).wait().exits(0).prints("score-table");
}
