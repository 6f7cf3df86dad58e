//! Coordinators that die, leave, freeze, and work side by side.

use super::{assert_unharmed, start_mortal, stuck};
use crate::support::{Cluster, Job, wait_until};

const TOOK_OVER: &str = "took a run over";

fn with_a_mortal_coordinator() -> Cluster {
    let mut cluster = Cluster::new();
    start_mortal(&mut cluster, Cluster::start_coordinator);
    cluster.start_worker();
    cluster
}

#[test]
fn a_waiting_command_reconnects_to_the_coordinator_that_replaces_a_killed_one() {
    let mut cluster = with_a_mortal_coordinator();
    let (job, running) = stuck(&cluster, "");
    cluster.coordinators[0].kill();
    // The reports of these calls' tasks reach nobody.
    job.api.release();
    wait_until("the command notices", || running.stderr().contains("Lost the server"));
    cluster.coordinators[0].restart();
    cluster.coordinators[0].wait_for_log(TOOK_OVER);
    assert_unharmed(&job, running);
    job.project.run("logs").exits(0).prints("another coordinator took the run over");
}

#[test]
fn a_second_coordinator_takes_over_from_a_killed_one() {
    let mut cluster = with_a_mortal_coordinator();
    let (mut job, running) = stuck(&cluster, "");
    cluster.start_coordinator();
    cluster.coordinators[0].kill();
    running.kill();
    job.project.set("server", &cluster.coordinators[1].url());
    assert_eq!(job.status()["status"], "running");
    cluster.coordinators[1].wait_for_log(TOOK_OVER);
    job.api.release();
    assert_unharmed(&job, job.project.start("download"));
}

#[test]
fn a_stopped_coordinator_hands_its_runs_on_without_waiting_for_its_lease() {
    let mut cluster = Cluster::new().started(1);
    let (job, running) = stuck(&cluster, "");
    cluster.coordinators[0].signal("TERM");
    assert_eq!(cluster.coordinators[0].wait(), Some(0));
    cluster.coordinators[0].restart();
    cluster.coordinators[0].wait_for_log(TOOK_OVER);
    job.api.release();
    assert_unharmed(&job, running);
}

#[test]
fn a_coordinator_that_wakes_after_its_lease_lets_go() {
    let mut cluster = with_a_mortal_coordinator();
    let (job, running) = stuck(&cluster, "");
    cluster.coordinators[0].signal("STOP");
    cluster.start_coordinator();
    cluster.coordinators[1].wait_for_log(TOOK_OVER);
    cluster.coordinators[0].signal("CONT");
    cluster.coordinators[0].wait_for_log("no longer this coordinator's");
    job.api.release();
    assert_unharmed(&job, running);
}

#[test]
fn exclusive_holds_across_coordinators_and_through_a_death() {
    let mut cluster = with_a_mortal_coordinator();
    let mut job = Job::new(1, "", |request| Job::answer(request).held_if(request.number == 1)).on(&cluster);
    job.project.edit("job.yaml", "name: job", "name: job\nexclusive: true");
    job.start_until("run job.yaml", 1).kill();
    cluster.start_coordinator();
    job.project.set("server", &cluster.coordinators[1].url());
    let assert_refused = || {
        assert_eq!(job.project.run("run job.yaml --json").exits(2).json()["error"]["code"], "run_live");
        assert_eq!(job.api.calls(), 1);
    };
    assert_refused();
    cluster.coordinators[0].kill();
    assert_refused();
    cluster.coordinators[1].wait_for_log(TOOK_OVER);
    assert_refused();

    job.api.release();
    job.project.run("download").exits(0);
    job.project.run("run job.yaml").exits(0);
}
