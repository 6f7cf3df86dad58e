//! What a pipeline case cannot say of the cache: its commands, its clock, and a Redis that dies.

use std::time::Duration;

use rowcrew_servers::Redis;
use serde_json::json;

use crate::support::{Cluster, Job, Project, numbered};

/// The main job, behind a cache with these further settings.
fn cached(job: Job, settings: &str) -> Job {
    let known =
        format!("type: cache, from: ids, namespace: n, key: \"CACHE_KEY('a b', id)\", value_column: twice, {settings}");
    job.project.edit(
        "job.yaml",
        "  call: { type: api_lookup, from: ids",
        &format!("  known: {{ {known} }}\n  call: {{ type: api_lookup, from: known.miss"),
    );
    job.project.edit("job.yaml", "from: call", "from: [known.hit, call]");
    job
}

#[track_caller]
fn calls_of_a_run(job: &Job) -> usize {
    let before = job.api.calls();
    job.project.run("run job.yaml").exits(0);
    job.api.calls() - before
}

fn check_commands(job: &Job) {
    let run = |words: &[&str]| job.project.start_with(["cache"].iter().chain(words).copied()).wait();
    assert_eq!(run(&["list", "--json"]).exits(0).json(), json!([]));
    assert!(job.project.state_files().is_empty());
    let summary = job.project.run("run job.yaml --json").exits(0).json();
    assert_eq!(summary["nodes"].as_object().unwrap().len(), 4, "{summary}");

    assert_eq!(run(&["list", "--json"]).exits(0).json(), json!([{ "namespace": "n", "entries": 3 }]));
    run(&["list", "n"]).exits(0).prints(r#"'a b' 2  never    {"twice":4}"#);
    assert_eq!(run(&["list", "n", "--limit=2", "--json"]).says("There are more").json().as_array().unwrap().len(), 2);
    let entry = run(&["get", "n", "a b", "2", "--json"]).exits(0).json();
    assert_eq!([&entry["value"], &entry["types"]], [&json!({ "twice": 4 }), &json!({ "twice": "integer" })]);
    run(&["get", "n", "a b", "-2"]).exits(2).says("key_not_found");

    assert_eq!(run(&["clear", "n", "--project=other", "--json"]).exits(0).json(), json!({ "cleared": 0 }));
    run(&["clear", "n", ""]).exits(0).prints("Cleared 0 keys");
    run(&["clear", "n", "a b\u{1}2"]).exits(0).prints("Cleared 1 key ");
    assert_eq!(calls_of_a_run(job), 1);
    job.project.run("run job.yaml --project=other").exits(0);
    assert_eq!(job.api.calls(), 7);
    run(&["clear", "n"]).exits(0).prints("Cleared 3 keys");
    assert_eq!(calls_of_a_run(job), 3);
}

#[test]
fn the_commands_show_and_clear_a_projects_cache() {
    check_commands(&cached(Job::new(3, "", Job::answer), ""));
}

#[test]
fn the_commands_act_on_a_clusters_cache() {
    check_commands(&cached(Job::new(3, "", Job::answer), "").on(Cluster::shared()));
}

#[test]
fn a_node_calls_results_are_shown_and_cleared_by_their_own_key() {
    let project = Project::new();
    let pipeline = "nodes:
  mails: { type: source, rows: [{ mail: a@x }, { mail: a }] }
  priced: { type: transform, columns: { price: '2.50' } }
  each:
    type: loop
    from: mails
    body: { call: { type: node_call, from: item, target: priced, cache: { key: '{{item.mail}}', persist: true } } }
";
    project.write("p.yaml", pipeline);
    project.run("run p.yaml").exits(0);
    project.run("cache get call:p/priced a@x").exits(0).prints(r#"[{"mail":"a@x","price":2.50}]"#);
    project.run("cache clear call:p/priced a").exits(0).prints("Cleared 1 key ");
    assert_eq!(project.run("cache list --json").json(), json!([{ "namespace": "call:p/priced", "entries": 1 }]));
}

#[test]
fn entries_expire_unless_always_restarts_their_ttl() {
    let job = cached(Job::new(2, "", Job::answer), "ttl_seconds: 3600");
    assert_eq!(calls_of_a_run(&job), 2);
    job.project.edit("job.yaml", "3600", "0.05");
    assert_eq!([calls_of_a_run(&job), calls_of_a_run(&job)], [0, 0], "a hit changes no TTL");

    job.project.edit("job.yaml", "0.05", "0.05, write_policy: always");
    assert_eq!(calls_of_a_run(&job), 0);
    std::thread::sleep(Duration::from_millis(100));
    assert_eq!(job.project.run("cache list --json").json(), json!([]));
    assert_eq!(calls_of_a_run(&job), 2);
}

#[test]
fn a_preview_reads_the_cache_and_leaves_it_alone() {
    let job = cached(Job::new(1, "", Job::answer), "");
    calls_of_a_run(&job);
    job.project.write("ids.csv", "id\n1\n2\n");
    let shown = job.project.run("preview job.yaml --json").exits(0).says("the cache write of node `known`").json();
    assert_eq!((shown, job.api.calls()), (json!([{ "id": 1, "twice": 2 }, { "id": 2, "twice": 4 }]), 2));
    assert_eq!(calls_of_a_run(&job), 1);
}

/// Its Redis dies after the reads and before the writes.
fn struck(settings: &str, exit: i32) -> (Job, Redis) {
    let mut redis = Redis::start();
    let mut job = cached(Job::new(20, "", |request| Job::answer(request).held_if(request.number == 20)), settings);
    job.project.set("cache_url", &redis.url());
    let running = job.start_until("run job.yaml", 20);
    redis.kill();
    job.api.release();
    running.wait().exits(exit).says("node `known`").says("the cache is unavailable").says("ROWCREW_CACHE_URL");
    (job, redis)
}

#[test]
fn a_run_whose_cache_dies_stops_and_is_resumed_with_no_call_repeated() {
    let (job, mut redis) = struck("", 1);
    assert_eq!(job.status()["error"]["code"], "cache_unavailable");
    job.project.run("cache list").exits(2).says("cache_unavailable");
    redis.restart();
    job.project.run("resume").exits(0);
    job.assert_each_called_once();

    redis.restart();
    assert_eq!((calls_of_a_run(&job), redis.keys("*:cache1:*").is_empty()), (0, false));
    assert_eq!(job.project.read("out.csv"), numbered("id,twice", 20, |id| format!("{id},{}", id * 2)));
}

#[test]
fn a_run_that_continues_goes_on_without_its_cache() {
    let (job, _dead) = struck("on_error: continue", 0);
    job.assert_each_called_once();
    let summary = job.project.run("run job.yaml --json").exits(0).json();
    assert_eq!((&summary["nodes"]["known"]["rows_failed"], job.api.calls()), (&json!(20), 40));
    job.assert_output(&[]);
}
