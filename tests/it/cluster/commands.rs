//! The commands against a server.

use std::collections::BTreeMap;

use rowcrew_servers::Home;

use super::{AMPLE, HELD, ROWS, assert_unharmed, stuck};
use crate::support::{ClosedPort, Cluster, Job, Project, Role, numbered, wait_until};

#[test]
fn a_detached_run_waits_for_a_worker_and_is_downloaded_later() {
    let mut cluster = Cluster::new().started(0);
    let job = Job::new(20, "", Job::answer).on(&cluster);
    let detached = job.project.run("run job.yaml --detach").exits(0).says("no worker");
    let id = detached.stdout.trim();
    job.project.run("runs").exits(0).prints(id).prints("running");
    job.project.run("status").exits(0).says("no worker");

    cluster.start_worker();
    wait_until("it succeeds", || job.status()["status"] == "succeeded");
    assert!(!job.project.files().contains_key("out.csv"));
    job.project.run(&format!("download {id}")).exits(0).prints("out.csv");
    job.assert_each_called_once();
    job.project.run(&format!("logs {}", &id[id.len() - 6..])).exits(0).prints("20 rows in").prints("run succeeded");
}

#[test]
fn an_interrupt_cancels_the_run_on_the_server_and_loses_no_write() {
    let cluster = Cluster::new().started(1);
    let (job, running) = stuck(&cluster, "");
    running.signal("INT");
    wait_until("the run is stopping", || running.stderr().contains("Stopping"));
    std::thread::sleep(AMPLE);
    job.api.release();
    assert_eq!(running.wait().exits(130).json()["status"], "cancelled");
    assert_eq!((job.api.calls(), job.unknown()), (*HELD.end(), vec![]));
    assert_unharmed(&job, job.project.start("resume"));
}

#[test]
fn a_secret_is_the_workers_and_is_not_sent() {
    let mut job = Job::new(1, "headers: { X-Key: '{{secret.key}}' }", Job::answer).on(Cluster::shared());
    job.project.set_secret("key", "only here");
    job.project.run("run job.yaml").exits(1).says("secret_missing").says("on every worker");
    assert_eq!(job.api.calls(), 0);
}

#[test]
fn files_of_many_blocks_go_up_and_come_down_whole() {
    let mut project = Project::new();
    Cluster::shared().take_on(&mut project);
    let text = numbered("id,text", 3_000, |id| format!("{id},{}", format!("é{id}").repeat(200)));
    project.write("in/a.csv", &text);
    project.write("p.yaml", copying("in/*.csv"));
    project.run("run p.yaml").exits(0);
    assert!(text.len() > 3 << 20 && project.read("out/all.csv") == text);
}

#[test]
fn a_pipeline_reads_the_servers_files_only_within_data_dirs() {
    let (data, other, mut cluster) = (Home::new(), Home::new(), Cluster::new());
    cluster.set("data_dirs", data.path().to_str().unwrap());
    let (cluster, mut project) = (cluster.started(1), Project::new());
    cluster.take_on(&mut project);
    project.write("p.yaml", copying(other.write("in.csv", "id\n1\n").to_str().unwrap()));
    assert_ne!(project.run("run p.yaml").says("DATA_DIRS").exit, Some(0));
    project.write("p.yaml", copying(data.write("in.csv", "id\n2\n").to_str().unwrap()));
    project.run("run p.yaml").exits(0);
    assert_eq!(project.read("out/all.csv"), "id\n2\n");
}

#[test]
fn serve_needs_no_services_and_goes_on_with_its_runs_after_a_stop() {
    let mut server = Role::start("serve", &BTreeMap::new());
    let mut job =
        Job::new(ROWS, "method: POST", |request| Job::answer(request).held_if(HELD.contains(&request.number)));
    job.project.set("server", &server.url());
    let running = job.start_until("run job.yaml", *HELD.end());
    server.signal("TERM");
    server.wait_for_log("is stopping");
    job.api.release();
    assert_eq!((server.wait(), job.api.calls()), (Some(0), *HELD.end()));
    server.restart();
    assert_unharmed(&job, running);
    assert!(server.get("/api/v1/openapi.json").contains("startRun"));
}

#[test]
fn a_server_that_is_not_there_is_named() {
    let (job, closed) = (Job::new(1, "", Job::answer), ClosedPort::new());
    for command in ["run job.yaml", "runs", "status", "resume"] {
        let ended = job.project.run(&format!("{command} --server {}", closed.url));
        ended.exits(2).says("server_unavailable").says(&closed.url);
    }
    job.project.run("run job.yaml --detach").exits(2).says("--server");
}

fn copying(path: &str) -> String {
    format!("nodes: {{ a: {{ type: source, path: '{path}' }}, b: {{ type: load, from: a, path: out/all.csv }} }}")
}
