//! Wrong settings, unreadable messages and oversized requests.

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::{Project as ProjectName, RunKey};
use rowcrew_contract::task::{Lane, Report, Task};
use rowcrew_servers::{RabbitMq, Redis, free_port};
use serde::{Deserialize, Serialize};

use super::{as_a_peer, assert_unharmed, stuck};
use crate::support::{Cluster, Job, Project, wait_until};

const PASSWORD: &str = "correct-horse";

#[derive(Serialize, Deserialize)]
struct Newer<const IS_TASK: bool>;

impl<const IS_TASK: bool> Format for Newer<IS_TASK> {
    const NAME: &'static str = if IS_TASK { Task::NAME } else { Report::NAME };
    const VERSION: u32 = 1 + if IS_TASK { Task::VERSION } else { Report::VERSION };
}

#[test]
fn a_service_that_cannot_be_used_is_named_without_its_password() {
    let (cluster, closed, locked) = (Cluster::new(), free_port(), Redis::with_password("another"));
    let broker = RabbitMq::shared().port();
    let cases = [
        (
            "amqp_url",
            format!("amqp://guest:{PASSWORD}@127.0.0.1:{closed}/%2f"),
            format!("RabbitMQ at 127.0.0.1:{closed}"),
        ),
        ("amqp_url", format!("amqp://guest:{PASSWORD}@127.0.0.1:{broker}/%2f"), "the user and the password".into()),
        ("amqp_url", format!("amqp://guest:guest@127.0.0.1:{broker}/other"), "virtual host".into()),
        ("amqp_url", format!("amqp://guest:{PASSWORD}@127.0.0.1:{}", locked.port()), "RabbitMQ at".into()),
        ("amqp_url", format!("amqp://guest:{PASSWORD}@127.0.0.1:port"), "not a RabbitMQ URL".into()),
        ("amqp_url", format!("redis://:{PASSWORD}@127.0.0.1:{closed}"), "not a RabbitMQ URL".into()),
        ("redis_url", format!("redis://:{PASSWORD}@127.0.0.1:{closed}"), format!("Redis at 127.0.0.1:{closed}")),
        ("redis_url", format!("redis://:{PASSWORD}@127.0.0.1:{}", locked.port()), "the user and the password".into()),
        ("redis_url", format!("redis://127.0.0.1:{}", locked.port()), "the user and the password".into()),
        ("redis_url", format!("redis://:{PASSWORD}@127.0.0.1:{broker}"), "Redis at".into()),
        ("redis_url", format!("{PASSWORD}@127.0.0.1:{closed}"), "not a Redis URL".into()),
        ("blob_url", format!("ftp://me:{PASSWORD}@127.0.0.1:{closed}/blobs"), "s3://".into()),
        ("blob_url", "file:///dev/null/blobs".into(), "/dev/null/blobs".into()),
    ];
    for (index, (setting, url, words)) in cases.iter().enumerate() {
        let mut project = Project::new();
        project.variables = cluster.variables.clone();
        project.set("listen", &format!("127.0.0.1:{}", free_port()));
        project.set("log", "trace");
        project.set(setting, url);
        let ended = project.run(["coordinator", "worker"][index % 2]).exits(2);
        let ended = ended.says(&setting.to_uppercase()).says(words);
        assert!(!ended.stderr.contains(PASSWORD), "{}", ended.stderr);
    }
    Project::new().run("worker").exits(2).says("ROWCREW_AMQP_URL is not set");
}

#[test]
fn a_redis_that_does_not_sync_takes_no_writes_unless_it_is_allowed() {
    let redis = Redis::volatile();
    let mut cluster = Cluster::on(&RabbitMq::shared().url(), &redis.url()).started(1);
    cluster.workers[0].wait_for_log("`appendonly no`");
    Job::new(3, "", Job::answer).on(&cluster).project.run("run job.yaml").exits(0);
    let mut job = Job::new(3, "method: POST", Job::answer).on(&cluster);
    job.project.run("run job.yaml").exits(2).says("appendfsync always").says("ALLOW_VOLATILE_STATE");
    assert_eq!(job.api.calls(), 0);

    cluster.set("allow_volatile_state", "true");
    cluster.start_coordinator();
    job.project.set("server", &cluster.coordinators[1].url());
    assert_unharmed(&job, job.project.start("run job.yaml"));
}

#[test]
fn an_unreadable_task_is_set_aside_and_reported_once() {
    let cluster = Cluster::new().started(1);
    as_a_peer(&cluster, async |ports| {
        ports.queue.publish_task(Lane::Compute, Bytes::from_static(b"\xc1 no task")).await.unwrap();
        ports.queue.publish_task(Lane::Calls, Newer::<true>.encode()).await.unwrap();
    });
    let job = Job::new(3, "", Job::answer).on(&cluster);
    assert_unharmed(&job, job.project.start("run job.yaml"));
    let dead = format!("{}.v1.dead\t2", cluster.name);
    wait_until("both are kept", || RabbitMq::shared().ctl(&["list_queues", "name", "messages"]).contains(&dead));
    let log = cluster.workers[0].log();
    assert_eq!(log.matches("set aside").count(), 2, "{log}");
    assert!(log.contains("cannot decode a task") && log.contains("upgrade Rowcrew"), "{log}");
}

#[test]
fn a_garbled_report_is_dropped_and_a_newer_one_stops_its_run_resumably() {
    let cluster = Cluster::new().started(1);
    let (job, running) = stuck(&cluster, "");
    let status = job.status();
    let text = |field: &str| status[field].as_str().unwrap().to_owned();
    let run = RunKey { project: ProjectName { account: "default".into(), name: text("project") }, id: text("run_id") };
    let report = |bytes| as_a_peer(&cluster, async |ports| ports.queue.publish_report(&run, bytes).await.unwrap());

    report(Bytes::from_static(b"\xc1 no report"));
    cluster.coordinators[0].wait_for_log("cannot decode a report");
    assert!(job.status()["error"].is_null());
    report(Newer::<false>.encode());
    wait_until("the run is stopping", || !job.status()["error"].is_null());
    job.api.release();
    running.wait().exits(1).says("newer_format").says("upgrade the coordinators");
    assert_unharmed(&job, job.project.start("resume"));
}

#[test]
fn an_oversized_file_or_request_is_refused_by_its_limit() {
    let mut cluster = Cluster::new();
    cluster.set("max_upload_size", "1MiB");
    cluster.set("max_request_size", "64KiB");
    let cluster = cluster.started(0);
    let job = Job::new(400_000, "", Job::answer).on(&cluster);
    job.project.run("run job.yaml").exits(2).says("ids.csv").says("MAX_UPLOAD_SIZE");
    job.project.write("ids.csv", "id\n1\n");
    job.project.edit("job.yaml", "name: job", &format!("name: job\ndescription: {}", "x".repeat(100_000)));
    job.project.run("run job.yaml").exits(2).says("MAX_REQUEST_SIZE");
    assert!(cluster.blobs().is_empty(), "{:?}", cluster.blobs());
}
