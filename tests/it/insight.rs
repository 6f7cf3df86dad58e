//! What the API shows of runs and workers: pipelines, calls, failed rows and logs, a page at a time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{Cluster, Job, Reply, Request, Role, numbered, wait_until};

/// Looks at a job's project through the server that runs it.
struct Onlooker<'a> {
    server: &'a Role,
    project: String,
}

impl<'a> Onlooker<'a> {
    fn of(job: &Job, server: &'a Role) -> Self {
        Self { server, project: job.project.variables["ROWCREW_PROJECT"].clone() }
    }

    fn ask(&self, tail: &str) -> (u16, Value) {
        let answer = self.server.get(&format!("/api/v1/projects/{}/{tail}", self.project));
        let (head, body) = answer.split_once("\r\n\r\n").unwrap();
        (head.split(' ').nth(1).unwrap().parse().unwrap(), serde_json::from_str(body).unwrap())
    }

    #[track_caller]
    fn get(&self, tail: &str) -> Value {
        let (status, body) = self.ask(tail);
        assert_eq!(status, 200, "{tail}: {body}");
        body
    }

    #[track_caller]
    fn latest(&self, tail: &str) -> Value {
        self.get(&format!("runs/{}{tail}", self.get("runs?limit=1")[0]["run_id"].as_str().unwrap()))
    }
}

fn on_serve_and_on_a_cluster(new_job: impl Fn() -> Job, check: impl Fn(&Job, &Onlooker)) {
    let (server, mut job) = (Role::start("serve", &BTreeMap::new()), new_job());
    job.project.set("server", &server.url());
    job.project.set("project", "shop");
    check(&job, &Onlooker::of(&job, &server));
    let job = new_job().on(Cluster::shared());
    check(&job, &Onlooker::of(&job, &Cluster::shared().coordinators[0]));
}

fn numbers(list: &Value, pointer: &str) -> Vec<u64> {
    list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_u64().unwrap()).collect()
}

#[test]
fn every_try_is_charted_through_a_resume_and_outlives_the_runs_rows() {
    let answer = |request: &Request| match (request.id(), request.attempt) {
        (5, 1) => Reply::status(503),
        (30, 1) => Reply::status(400),
        _ => Reply { delay: Duration::from_millis(20), ..Job::answer(request) },
    };
    on_serve_and_on_a_cluster(
        || Job::new(60, "", answer),
        |job, onlooker| {
            job.project.run("run job.yaml").exits(1);
            assert_eq!(numbers(&onlooker.latest("/failures")["page"], "/row/in_source"), [30]);
            job.project.edit("job.yaml", "name: job", "name: job # mended");
            job.project.run("resume").exits(0);
            wait_until("the run is purged", || job.project.run("resume").stderr.contains("nothing is kept"));

            let series = onlooker.latest("/calls");
            let total = &series["total"];
            assert_eq!((&total["calls"], &total["failed"], job.api.calls()), (&json!(62), &json!(2), 62));
            assert_eq!(numbers(&series["points"], "/calls").iter().sum::<u64>(), 62);
            assert!(total["p50_micros"].as_u64().unwrap() >= 19_000, "{total}");
            assert_eq!((&series["nodes"], &onlooker.latest("/calls?node=call")), (&json!(["call"]), &series));
            assert_eq!(onlooker.latest("/calls?node=ids")["points"], json!([]));
            assert_eq!(onlooker.latest("/failures")["total"], 0);
            let pipeline = json!({ "file_name": "job.yaml", "text": job.project.read("job.yaml"), "params": {} });
            assert_eq!(onlooker.latest("/pipeline"), pipeline);
        },
    );
}

#[test]
fn pages_are_charted_while_their_task_still_runs() {
    let answer = |request: &Request| match request.number {
        1 | 2 => Reply::ok(r#"[{"n": 1}]"#),
        _ => Reply::ok("[]").held_if(true),
    };
    let job = Job::new(1, "", answer).on(Cluster::shared());
    let pipeline = job.project.read("job.yaml");
    let read =
        "nodes: { all: { type: rest_read, connection: api, path: n, pagination: { type: page, page_param: p } } }";
    job.project.write("job.yaml", format!("{}{read}", pipeline.split_once("nodes:").unwrap().0));
    let running = job.start_until("run job.yaml", 3);
    let onlooker = Onlooker::of(&job, &Cluster::shared().coordinators[0]);
    wait_until("the first pages are charted", || onlooker.latest("/calls")["total"]["calls"] == 2);
    job.api.release();
    running.wait().exits(0);
    assert_eq!(onlooker.latest("/calls")["total"]["calls"], 3);
}

#[test]
fn the_first_failed_rows_are_listed_with_no_gap_at_any_chunk_size() {
    let new_job = || {
        let job = Job::new(2500, "", Job::answer);
        let pipeline = "nodes:
  ids: { type: source, path: ids.csv }
  odd: { type: transform, from: ids, columns: { x: 1 / (id % 2) }, on_error: continue }
  late: { type: transform, from: odd, columns: { y: 1 / (id - 2499) }, on_error: continue }
";
        job.project.write("job.yaml", pipeline);
        job
    };
    on_serve_and_on_a_cluster(new_job, |job, onlooker| {
        for chunk_rows in [300, 10_000] {
            job.project.run(&format!("run job.yaml --chunk-rows {chunk_rows}")).exits(0);
            let odd = onlooker.latest("/failures?node=odd&limit=5000");
            assert_eq!(numbers(&odd["page"], "/row/in_node"), Vec::from_iter((1..=1000).map(|half| 2 * half)));
            let end = onlooker.latest("/failures?skip=999");
            assert_eq!((&end["total"], numbers(&end["page"], "/row/in_source")), (&json!(1001), vec![2000, 2499]));
            assert_eq!(onlooker.latest("")["nodes"]["odd"]["rows_failed"], 1250);
        }
        let ids = |tail| Vec::from_iter(onlooker.get(tail).as_array().unwrap().iter().map(|run| run["run_id"].clone()));
        assert_eq!((ids("runs").len(), &ids("runs?skip=1")[..]), (2, &ids("runs")[1..]));
    });
}

#[test]
fn unknown_writes_are_counted_in_the_run_and_listed_a_page_at_a_time() {
    let new_job = || {
        let answer = |request: &Request| match request.id() {
            ..=2 => Job::answer(request),
            id => Reply::status(if id % 7 == 0 { 502 } else { 500 }),
        };
        let job = Job::new(1103, "method: POST, on_error: continue, concurrency: 16", answer);
        let again = "  few: { type: filter, from: call, where: id < 6 }
  again: { type: rest_write, from: few, connection: api, path: 'n/${id}', on_error: continue }
  out:";
        job.project.edit("job.yaml", "  out:", again);
        job
    };
    on_serve_and_on_a_cluster(new_job, |job, onlooker| {
        job.project.run("run job.yaml").exits(0).says("row 34 of `ids`").says("and 1072 more");
        let listed = |query: &str| {
            let page = onlooker.latest(&format!("/unknown?{query}"));
            (page["total"].as_u64().unwrap(), numbers(&page["page"], "/row/in_source"))
        };
        assert_eq!(listed("skip=998&limit=4"), (1104, vec![1001, 1002, 1003, 1004]));
        assert_eq!(listed("skip=1100"), (1104, vec![1103, 3, 4, 5]));
        assert_eq!(listed("node=again&skip=1"), (3, vec![4, 5]));
        let run = onlooker.latest("");
        assert_eq!((&run["unknown_count"], run.get("unknown")), (&json!(1104), None));
        assert_eq!(job.unknown(), Vec::from_iter((3..=1103).chain(3..=5)));
        let status = job.project.run("status").exits(0).prints("row 1099 of `ids`: the API may have processed it");
        assert_eq!(status.stdout.matches("the API answered 502\n").count(), 1103 / 7);
    });
}

#[test]
fn no_detail_is_given_of_a_run_that_is_not_there() {
    let job = Job::new(1, "", Job::answer).on(Cluster::shared());
    let onlooker = Onlooker::of(&job, &Cluster::shared().coordinators[0]);
    for tail in ["pipeline", "calls", "failures", "unknown", "logs/page"] {
        let (status, refusal) = onlooker.ask(&format!("runs/other/{tail}"));
        assert_eq!((status, &refusal["errors"][0]["code"]), (404, &json!("run_not_found")), "{tail}");
    }
}

#[test]
fn a_log_is_paged_and_searched() {
    let new_job = || {
        let job = Job::new(1, "", Job::answer);
        let pipeline = "nodes:
  ids: { type: source, path: ids.csv }
  say: { type: log, from: ids, message: 'Row ${id}.', limit: 5000 }
  warn: { type: log, from: say, message: 'Mind ${id}', level: warning, limit: 2 }
";
        job.project.write("job.yaml", pipeline);
        job.project.write("ids.csv", numbered("id", 4500, |id| id.to_string()));
        job
    };
    on_serve_and_on_a_cluster(new_job, |job, onlooker| {
        job.project.run("run job.yaml").exits(0);
        let all = onlooker.latest("/logs").as_array().unwrap().len() as u64;
        let page = |query: &str| onlooker.latest(&format!("/logs/page?{query}"));
        let messages =
            |page: &Value| Value::from_iter(page["page"].as_array().unwrap().iter().map(|it| it["message"].clone()));

        let middle = page("skip=10&limit=2");
        assert_eq!((numbers(&middle["page"], "/number"), &middle["next"]), (vec![11, 12], &json!(12)));
        let last = page(&format!("skip={}&limit=1", all - 1));
        assert_eq!(
            (messages(&last), &last["next"], &last["total"]),
            (json!(["run succeeded"]), &json!(null), &json!(all))
        );
        assert_eq!(page(&format!("skip={}", u64::MAX))["page"], json!([]));

        assert_eq!(messages(&page("problems=true")), json!(["Mind 1", "Mind 2"]));
        let found = page("node=say&text=ROW%20449&limit=2");
        assert_eq!(messages(&found), json!(["Row 449.", "Row 4490."]));
        let rest = page(&format!("node=say&text=ROW%20449&skip={}", found["next"]));
        assert_eq!((&messages(&rest)[0], rest["page"].as_array().unwrap().len()), (&json!("Row 4491."), 9));
    });
}

#[test]
fn workers_name_only_the_runs_of_the_project_that_asks() {
    let cluster = Cluster::new().started(2);
    let job = Job::new(40, "concurrency: 1", |request| Job::answer(request).held_if(request.number <= 2)).on(&cluster);
    let running = job.start_until("run job.yaml", 2);
    let own = Onlooker::of(&job, &cluster.coordinators[0]);
    let both = |onlooker: &Onlooker| {
        let mut seen = Value::Null;
        wait_until("both workers answer", || {
            seen = onlooker.get("workers");
            seen["workers"][1].is_object()
        });
        seen
    };

    let (seen, run_id) = (both(&own), own.latest("")["run_id"].clone());
    assert_ne!(seen["workers"][0]["id"], seen["workers"][1]["id"]);
    for worker in seen["workers"].as_array().unwrap() {
        assert!(worker["work"].as_array().unwrap().iter().any(|it| it["run_id"] == run_id && it["node"] == "call"));
    }
    let seen = both(&Onlooker { server: own.server, project: "other".into() });
    assert!(numbers(&seen["workers"], "/tasks").iter().all(|tasks| *tasks > 0), "{seen}");
    assert!(!seen.to_string().contains(run_id.as_str().unwrap()), "{seen}");

    job.api.release();
    running.wait().exits(0);
    cluster.workers[0].signal("STOP");
    wait_until("one worker is missed", || {
        let seen = own.get("workers");
        seen["silent"] == 1 && seen["workers"][0].is_object()
    });
    cluster.workers[0].signal("CONT");
}
