//! `/healthz`, `/readyz` and `/metrics`, of either role.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::StatusCode;
use axum::routing::get;
use rowcrew_contract::ids::{Project, RunKey};
use rowcrew_contract::ports::Ports;
use rowcrew_contract::run::Status;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Server;

/// The adapters wait out an outage, which a probe must not.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Metrics {
    started: AtomicU64,
    succeeded: AtomicU64,
    failed: AtomicU64,
    cancelled: AtomicU64,
    taken_over: AtomicU64,
    uploaded_bytes: AtomicU64,
}

/// All that a worker serves.
pub async fn serve_probes(listener: TcpListener, ports: Ports, stop: CancellationToken) {
    let metrics = async |State(ports): State<Ports>| common_metrics("worker", workers(&ports).await);
    let router = Router::new()
        .route("/healthz", get(healthy))
        .route("/readyz", get(async |State(ports): State<Ports>| readiness(&ports).await))
        .route("/metrics", get(metrics));
    super::answer(listener, router.with_state(ports), &stop).await;
}

pub async fn healthy() -> &'static str {
    "ok\n"
}

pub(super) async fn ready(State(server): State<Arc<Server>>) -> (StatusCode, &'static str) {
    readiness(&server.coordinator.ports).await
}

pub(super) async fn metrics(State(server): State<Arc<Server>>) -> String {
    let Metrics { started, succeeded, failed, cancelled, taken_over, uploaded_bytes } = &server.metrics;
    let counter = |name, help, value: &AtomicU64| family(name, "counter", help, &[("", value.load(Relaxed))]);
    let ended = [
        (r#"{status="succeeded"}"#, succeeded.load(Relaxed)),
        (r#"{status="failed"}"#, failed.load(Relaxed)),
        (r#"{status="cancelled"}"#, cancelled.load(Relaxed)),
    ];
    [
        common_metrics("coordinator", workers(&server.coordinator.ports).await),
        family("runs_driven", "gauge", "Runs that this coordinator drives.", &[("", server.driven.count() as u64)]),
        counter("runs_started_total", "Runs that it started or resumed.", started),
        family("runs_ended_total", "counter", "Runs that it drove to their end.", &ended),
        counter("runs_taken_over_total", "Runs that it took over.", taken_over),
        counter("uploaded_bytes_total", "Bytes of the files that it took in.", uploaded_bytes),
    ]
    .concat()
}

async fn readiness(ports: &Ports) -> (StatusCode, &'static str) {
    let key = RunKey { project: Project { account: Project::DEFAULT.into(), name: "-".into() }, id: "-".into() };
    let (queue, state, blobs) = tokio::join!(
        tokio::time::timeout(PATIENCE, ports.queue.answers()),
        tokio::time::timeout(PATIENCE, ports.state.run(&key)),
        tokio::time::timeout(PATIENCE, ports.blobs.list(&key)),
    );
    let complaint = match (queue, state, blobs) {
        (Ok(true), Ok(Ok(_)), Ok(Ok(_))) => return (StatusCode::OK, "ok\n"),
        (Ok(false) | Err(_), ..) => "the queue does not answer\n",
        (_, Ok(Ok(_)), _) => "the blob store does not answer\n",
        _ => "the state store does not answer\n",
    };
    (StatusCode::SERVICE_UNAVAILABLE, complaint)
}

async fn workers(ports: &Ports) -> Option<u32> {
    tokio::time::timeout(PATIENCE, ports.queue.workers()).await.ok()?.ok()
}

fn common_metrics(role: &str, workers: Option<u32>) -> String {
    let build = format!(r#"{{role="{role}",version="{}"}}"#, env!("CARGO_PKG_VERSION"));
    let workers = workers.map(|count| ("", u64::from(count)));
    family("build_info", "gauge", "This process's role and version.", &[(&build, 1)])
        + &family("workers", "gauge", "Workers that take tasks from the queue.", workers.as_slice())
}

fn family(name: &str, kind: &str, help: &str, samples: &[(&str, u64)]) -> String {
    let samples: String = samples.iter().map(|(labels, value)| format!("rowcrew_{name}{labels} {value}\n")).collect();
    format!("# HELP rowcrew_{name} {help}\n# TYPE rowcrew_{name} {kind}\n{samples}")
}

impl Metrics {
    pub fn count_start(&self) {
        self.started.fetch_add(1, Relaxed);
    }

    pub fn count_end(&self, status: Status) {
        let counter = match status {
            Status::Succeeded => &self.succeeded,
            Status::Cancelled => &self.cancelled,
            _ => &self.failed,
        };
        counter.fetch_add(1, Relaxed);
    }

    pub fn count_take_over(&self) {
        self.taken_over.fetch_add(1, Relaxed);
    }

    pub fn count_upload(&self, bytes: u64) {
        self.uploaded_bytes.fetch_add(bytes, Relaxed);
    }
}
