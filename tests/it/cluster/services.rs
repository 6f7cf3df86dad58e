//! RabbitMQ and Redis restart, lose connections and repeat messages. A run only pauses, and no row becomes unknown.

use std::sync::LazyLock;

use futures::StreamExt;
use parking_lot::Mutex;
use rowcrew_contract::task::Lane;
use rowcrew_servers::{RabbitMq, Redis, Relay, S3};

use super::{AMPLE, CONCURRENCY, HELD, ROWS, SHORT_LEASE, as_a_peer, assert_unharmed, stuck};
use crate::support::{Cluster, Job, Role, wait_until};

/// For the tests that break a broker, which take turns, as one is slow to start.
static FRAIL: LazyLock<Mutex<RabbitMq>> = LazyLock::new(|| Mutex::new(RabbitMq::with_consumer_timeout(500)));

#[track_caller]
fn wait_until_unready(role: &Role, complaint: &str) {
    wait_until(complaint, || role.get("/readyz").contains(complaint));
    assert!(role.get("/healthz").contains(" 200 "));
}

#[test]
fn a_restart_of_rabbitmq_only_pauses_a_run() {
    let mut broker = FRAIL.lock();
    let cluster = Cluster::on(&broker.url(), &Redis::shared().url()).started(1);
    let (job, running) = stuck(&cluster, "");
    // RabbitMQ 4.2 elects no leader for a queue that it made within the last second before it was killed.
    std::thread::sleep(AMPLE);
    broker.kill();
    job.api.release();
    wait_until_unready(&cluster.coordinators[0], "the queue does not answer");
    cluster.workers[0].wait_for_log("waiting for RabbitMQ");
    broker.restart();
    assert_unharmed(&job, running);
}

#[test]
fn a_task_outlasts_the_brokers_consumer_timeout() {
    let broker = FRAIL.lock();
    let timeouts = || broker.log().matches("timed out waiting for").count();
    let cluster = Cluster::on(&broker.url(), &Redis::shared().url()).started(1);
    let earlier = timeouts();
    let (job, running) = stuck(&cluster, "");
    wait_until("the broker takes a task back", || timeouts() > earlier);
    std::thread::sleep(AMPLE);
    job.api.release();
    assert_unharmed(&job, running);
}

#[test]
fn a_restart_of_redis_only_pauses_a_run_though_it_outlasts_the_lease() {
    let mut redis = Redis::start();
    let mut cluster = Cluster::on(&RabbitMq::shared().url(), &redis.url());
    cluster.set("lease", "6s");
    let cluster = cluster.started(1);
    let (job, running) = stuck(&cluster, "");
    redis.kill();
    job.api.release();
    wait_until_unready(&cluster.workers[0], "the state store does not answer");
    cluster.workers[0].wait_for_log("waiting for Redis");
    std::thread::sleep(2 * AMPLE);
    assert!(job.api.calls() <= HELD.end() + CONCURRENCY, "writes were sent with no intent stored");
    redis.restart();
    assert_unharmed(&job, running);
}

#[test]
fn cut_connections_only_pause_a_run() {
    let (broker, redis) = (RabbitMq::shared(), Redis::shared());
    let relays = [Relay::to(broker.port()), Relay::to(redis.port())];
    let cluster = Cluster::on(&broker.url_at(relays[0].port()), &redis.url_at(relays[1].port())).started(1);
    let (job, running) = stuck(&cluster, "");
    for relay in &relays {
        assert!(relay.block() >= 2, "both roles were connected");
    }
    job.api.release();
    cluster.coordinators[0].wait_for_log("waiting for RabbitMQ");
    cluster.workers[0].wait_for_log("waiting for Redis");
    relays.iter().for_each(Relay::mend);

    // And again, in the middle of whatever is then on its way.
    for calls in [70, 100, 130] {
        wait_until("the calls go on", || job.api.calls() >= calls);
        relays.iter().for_each(|relay| _ = relay.cut());
    }
    assert_unharmed(&job, running);
}

#[test]
fn a_task_that_is_delivered_again_is_run_once() {
    const COPIES: usize = 3;
    let mut cluster = Cluster::new().started(1);
    let job = Job::new(ROWS, "method: POST", |request| Job::answer(request).held_if(request.number <= 8)).on(&cluster);
    let (running, task) = as_a_peer(&cluster, async |ports| {
        let mut tasks = ports.queue.tasks(Lane::Calls, 1).await.unwrap();
        let running = job.project.start("run job.yaml");
        let delivery = tasks.next().await.unwrap();
        drop(tasks);
        for _ in 0..COPIES {
            ports.queue.publish_task(Lane::Calls, delivery.body.clone()).await.unwrap();
        }
        (running, delivery.body)
    });
    cluster.start_worker();
    wait_until("both workers are at work", || job.api.calls() == 8);
    job.api.release();
    assert_unharmed(&job, running);

    as_a_peer(&cluster, async |ports| ports.queue.publish_task(Lane::Calls, task).await.unwrap());
    Job::new(3, "", Job::answer).on(&cluster).project.run("run job.yaml").exits(0);
    job.assert_each_called_once();
}

#[test]
fn blobs_in_s3_outlast_a_worker() {
    let (s3, mut cluster) = (S3::shared(), Cluster::new());
    cluster.set("blob_url", &format!("{}/{}", s3.url(), cluster.name));
    cluster.variables.extend(s3.variables().map(|(name, value)| (name.to_owned(), value)));
    cluster.start_coordinator();
    cluster.set("lease", SHORT_LEASE);
    cluster.start_worker();
    let (job, running) = stuck(&cluster, "idempotency_header: X-Once");
    cluster.workers[0].kill();
    cluster.workers[0].restart();
    running.wait().exits(0);
    job.assert_output(&[]);
    crate::promises::assert_one_key_a_row(&job.api.requests());
    assert!(cluster.blobs().is_empty(), "the blobs went to the folder");
}
