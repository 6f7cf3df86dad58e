//! Promises that a pipeline case cannot state: about order, keys, secrets and what is kept.

use std::collections::BTreeSet;

use crate::support::{Job, Reply, Request, numbered};

#[test]
fn a_transform_that_fails_late_is_mended_with_no_call_repeated() {
    for flags in ["", "--chunk-rows 7", "--chunk-rows 1"] {
        let job = Job::new(200, "columns: { twice: integer }", Job::answer);
        let calc = "calc: { type: transform, from: call, columns: { x: 1 / (twice - 380) } }";
        job.project.edit(
            "job.yaml",
            "out: { type: load, from: call",
            &format!("{calc}\n  out: {{ type: load, from: calc"),
        );
        job.project.run(&format!("run job.yaml {flags}")).exits(1).says("division_by_zero").says("row 190");
        assert!(job.api.calls() >= 190 && !job.project.path("out.csv").exists());

        job.project.edit("job.yaml", "1 / (twice - 380)", "twice + 1");
        job.project.run("resume").exits(0);
        let line = |id| format!("{id},{},{}", id * 2, id * 2 + 1);
        assert_eq!(job.project.read("out.csv"), numbered("id,twice,x", 200, line));
        assert_eq!(job.api.calls(), 200);
    }
}

#[test]
fn one_call_at_a_time_sends_in_input_order() {
    for flags in ["", "--chunk-rows 7", "--chunk-rows 1"] {
        let job = Job::new(150, "method: POST, concurrency: 1", |request| match (request.id(), request.attempt) {
            (40, 1) => Reply::status(503),
            _ => Job::answer(request),
        });
        job.project.run(&format!("run job.yaml {flags}")).exits(0);
        let sent: Vec<usize> = job.api.requests().iter().map(Request::id).collect();
        assert_eq!(sent, (1..=40).chain(40..=150).collect::<Vec<_>>(), "{flags}");
    }
}

#[test]
fn an_idempotency_key_is_one_rows_own_in_one_run() {
    let job = Job::new(5, "method: POST, idempotency_header: X-Once", |request| match request.attempt {
        1 => Reply::status(500),
        _ => Job::answer(request),
    });
    job.project.run("run job.yaml").exits(0);
    job.assert_output(&[]);
    assert_eq!(job.api.calls(), 10);
    assert_one_key_a_row(&job.api.requests());

    job.project.run("run job.yaml").exits(0);
    let requests = job.api.requests();
    assert_eq!(requests.iter().map(|request| request.header("X-Once")).collect::<BTreeSet<_>>().len(), 10);
}

pub fn assert_one_key_a_row(requests: &[Request]) {
    let pairs: BTreeSet<_> = requests.iter().map(|request| (request.id(), request.header("X-Once").unwrap())).collect();
    let (ids, keys): (BTreeSet<_>, BTreeSet<_>) = pairs.iter().copied().unzip();
    assert_eq!((ids.len(), keys.len()), (pairs.len(), pairs.len()), "{pairs:?}");
}

#[test]
fn a_secret_is_neither_stored_nor_printed() {
    const SECRET: &str = "plum-7c41e9b2";
    let mut job = Job::new(6, "method: POST, query: { key: '{{secret.key}}' }, concurrency: 1", |request| {
        let echo = Reply { status: 400, ..Reply::ok(format!("bad key in {}", request.target)) };
        if request.number == 4 { echo } else { Reply::ok(r#"{"kept": "an answer"}"#) }
    });
    job.project.edit("job.yaml", "type: http,", "type: http, auth: { type: bearer, token: { secret: key } },");
    job.project.set_secret("key", SECRET);
    job.project.set("log", "trace");
    let failed = job.project.run("run job.yaml --json").exits(1).says("bad key");
    assert!(job.api.requests().iter().all(|request| request.target.contains(SECRET)));

    let shown = ["status --json", "logs", "runs --json", "check job.yaml"].map(|line| job.project.run(line).exits(0));
    for ended in shown.iter().chain([&failed]) {
        assert!(!ended.stdout.contains(SECRET) && !ended.stderr.contains(SECRET), "{ended:?}");
    }
    assert!(state_holds(&job, "an answer") && !state_holds(&job, SECRET));
}

#[test]
fn a_failed_run_can_be_resumed_until_its_retention_ends() {
    let job = Job::new(3, "", |request| if request.id() == 3 { Reply::status(400) } else { Job::answer(request) });
    let id = job.project.run("run job.yaml --json").exits(1).json()["run_id"].as_str().unwrap().to_owned();
    job.project.write("other.yaml", "nodes: { one: { type: source, rows: [{ n: 1 }] } }");
    let status = || job.project.run(&format!("status {id} --json")).exits(0).json();

    job.project.run("run other.yaml").exits(0);
    assert_eq!(status()["resumable"], true);
    job.project.run("run other.yaml --retention 1ms").exits(0);
    assert_eq!((&status()["resumable"], &status()["status"]), (&false.into(), &"failed".into()));
    let calls = job.api.calls();
    job.project.run(&format!("resume {id}")).exits(2).says("not_resumable");
    assert_eq!(job.api.calls(), calls);
}

#[test]
fn a_succeeded_run_keeps_no_rows_and_leaves_no_stray_file() {
    let job = Job::new(200, "", |_| Reply::ok(format!(r#"{{"text": "{}"}}"#, "x".repeat(50_000))));
    job.project.run("run job.yaml").exits(0);
    assert!(job.project.read("out.csv").len() > 10_000_000);
    assert_eq!(job.project.files().into_keys().collect::<Vec<_>>(), ["ids.csv", "job.yaml", "out.csv"]);
    let kept: Vec<_> = job.project.state_files().into_iter().map(|(name, bytes)| (name, bytes.len())).collect();
    assert!(kept.iter().map(|(_, size)| size).sum::<usize>() < 5_000_000, "{kept:?}");
}

fn state_holds(job: &Job, text: &str) -> bool {
    job.project.state_files().values().any(|bytes| bytes.windows(text.len()).any(|window| window == text.as_bytes()))
}
