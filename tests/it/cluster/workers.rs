//! Workers that join, leave, die and freeze.

use super::{AMPLE, CONCURRENCY, HELD, ROWS, assert_unharmed, start_mortal, stuck};
use crate::support::{Cluster, Job, wait_until};

fn with_a_mortal_worker() -> Cluster {
    let mut cluster = Cluster::new().started(0);
    start_mortal(&mut cluster, Cluster::start_worker);
    cluster
}

/// The rows whose outcome is unknown: those that were in flight, and few others.
#[track_caller]
fn unknown_of_one_death(job: &Job) -> Vec<usize> {
    let unknown = job.unknown();
    for request in job.api.requests().iter().filter(|request| HELD.contains(&request.number)) {
        assert!(unknown.contains(&request.id()), "{} was in flight, but is not among {unknown:?}", request.id());
    }
    assert!(unknown.len() <= 2 * CONCURRENCY, "{unknown:?}");
    unknown
}

#[test]
fn one_chunk_of_rows_spreads_over_the_workers_that_join() {
    let mut cluster = Cluster::new().started(1);
    let job = Job::new(ROWS, "concurrency: 4", |request| Job::answer(request).held_if(request.number <= 12));
    let job = job.on(&cluster);
    let running = job.start_until("run job.yaml", 4);
    for workers in [2, 3] {
        cluster.start_worker();
        wait_until("the new worker fills its slots", || job.api.calls() == 4 * workers);
    }
    job.api.release();
    assert_unharmed(&job, running);
}

#[test]
fn a_killed_workers_tasks_move_on_and_its_writes_are_not_sent_again() {
    let mut cluster = with_a_mortal_worker();
    let (job, running) = stuck(&cluster, "on_error: continue");
    cluster.workers[0].kill();
    cluster.start_worker();
    running.wait().exits(0).says("outcome_unknown");
    job.assert_output(&unknown_of_one_death(&job));
    assert_eq!(job.repeated(), [0; 0]);
}

#[test]
fn a_killed_workers_writes_stop_the_run_until_the_user_decides() {
    let mut cluster = with_a_mortal_worker();
    let (job, running) = stuck(&cluster, "");
    cluster.workers[0].kill();
    cluster.start_worker();
    assert_eq!(running.wait().exits(1).json()["error"]["code"], "outcome_unknown");
    let unknown = unknown_of_one_death(&job);
    job.project.run("resume").exits(1).says("--unknown");
    assert_eq!(job.repeated(), [0; 0]);

    job.project.run("resume --unknown resend").exits(0);
    job.assert_output(&[]);
    assert!(job.repeated().iter().all(|id| unknown.contains(id)), "{:?}", job.repeated());
}

#[test]
fn a_worker_that_wakes_after_its_lease_sends_nothing_more_and_works_on() {
    let mut cluster = with_a_mortal_worker();
    let settings = format!("method: POST, concurrency: {CONCURRENCY}, on_error: continue");
    // The last row keeps the run going until the worker has woken.
    let is_held = |number, id| HELD.contains(&number) || id == ROWS;
    let job =
        Job::new(ROWS, &settings, move |request| Job::answer(request).held_if(is_held(request.number, request.id())));
    let job = job.on(&cluster);
    let running = job.start_until("run job.yaml", *HELD.end());
    cluster.workers[0].signal("STOP");
    job.api.release();
    cluster.start_worker();
    wait_until("its tasks have moved on", || {
        let failed = job.status()["nodes"]["call"]["rows_failed"].as_u64();
        failed >= Some(CONCURRENCY as u64) && job.api.requests().iter().any(|request| request.id() == ROWS)
    });
    let woken_at = job.api.calls();
    cluster.workers[0].signal("CONT");
    std::thread::sleep(AMPLE);
    job.api.release();
    running.wait().exits(0);
    let unknown = unknown_of_one_death(&job);
    job.assert_output(&unknown);
    assert!(job.api.requests()[woken_at..].iter().all(|request| !unknown.contains(&request.id())), "{unknown:?}");
    assert_eq!(job.repeated(), [0; 0]);

    cluster.workers[1].kill();
    let next = Job::new(3, "", Job::answer).on(&cluster);
    next.project.run("run job.yaml").exits(0);
    next.assert_output(&[]);
}

#[test]
fn a_stopped_worker_finishes_its_calls_and_hands_its_tasks_back() {
    let mut cluster = Cluster::new().started(1);
    let (job, running) = stuck(&cluster, "");
    cluster.workers[0].signal("TERM");
    cluster.workers[0].wait_for_log("is stopping");
    job.api.release();
    assert_eq!((cluster.workers[0].wait(), job.api.calls()), (Some(0), *HELD.end()));
    cluster.start_worker();
    assert_unharmed(&job, running);
}

#[test]
fn a_run_is_cancelled_while_a_dead_workers_task_waits() {
    let mut cluster = with_a_mortal_worker();
    let (job, running) = stuck(&cluster, "");
    cluster.workers[0].kill();
    job.project.run(&format!("cancel {}", job.status()["run_id"].as_str().unwrap())).exits(0).prints("is cancelled");
    running.wait().exits(130);
    let unknown = unknown_of_one_death(&job);

    // This run's tasks queue behind those that the cancelled one left.
    cluster.start_worker();
    Job::new(3, "", Job::answer).on(&cluster).project.run("run job.yaml").exits(0);
    assert_eq!(job.api.calls(), *HELD.end());

    job.project.run("resume --unknown skip").exits(0);
    job.assert_output(&unknown);
    assert_eq!(job.repeated(), [0; 0]);
}

#[test]
fn a_task_that_kills_three_workers_fails_its_run_and_not_the_cluster() {
    let mut cluster = with_a_mortal_worker();
    let job = Job::new(1, "", |request| Job::answer(request).held_if(request.number <= 3)).on(&cluster);
    let running = job.project.start("run job.yaml --json");
    for deaths in 1..=3 {
        wait_until("the call arrives", || job.api.calls() >= deaths);
        cluster.workers[0].kill();
        cluster.workers[0].restart();
    }
    let summary = running.wait().exits(1).json();
    assert_eq!((&summary["error"]["code"], &summary["error"]["node"]), (&"worker_lost".into(), &"call".into()));
    assert_eq!(job.api.calls(), 3);
    job.project.run("resume").exits(0);
    job.assert_output(&[]);
}
