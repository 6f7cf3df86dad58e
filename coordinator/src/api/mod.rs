//! The coordinator as a server: its HTTP API, and the work that it does unasked.
//!
//! Any coordinator answers for any run, from the state store. All that one keeps in memory is the runs that it drives.

mod cache;
mod driving;
mod files;
mod guard;
mod kept;
mod openapi;
mod probes;
mod progress;
mod request;
mod routes;
mod runs;
mod submit;
mod sweep;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use rowcrew_contract::{Code, Error, Limits, Result};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::driving::Driven;
use self::probes::Metrics;
pub use self::probes::serve_probes;
use crate::Coordinator;

/// How long requests and drivers get to end once the server is told to stop.
const GRACE: Duration = Duration::from_secs(5);

pub struct Options {
    /// Tells this server's uploads from those of another that shares its blob store.
    pub cluster: String,
    pub retention: Duration,
    pub limits: Limits,
    /// `MAX_UPLOAD_SIZE`: bytes of one uploaded file.
    pub upload_bytes: usize,
    /// `MAX_REQUEST_SIZE`: bytes of any other request's body.
    pub request_bytes: usize,
}

struct Server {
    coordinator: Coordinator,
    options: Options,
    driven: Driven,
    drivers: TaskTracker,
    has_ended_a_run: Notify,
    metrics: Metrics,
    stop: CancellationToken,
}

/// Refuses any address that another machine could reach, as the API asks for no token.
pub async fn listen(address: SocketAddr) -> Result<TcpListener> {
    if !address.ip().is_loopback() {
        let cause = format!("LISTEN is {address}, where other machines could reach a server that asks for no token");
        return Err(Error::new(Code::Usage, cause).mend(format!("listen on 127.0.0.1:{}", address.port())));
    }
    TcpListener::bind(address).await.map_err(|error| {
        Error::io(format_args!("listen on {address}"), &error).mend("set ROWCREW_LISTEN to a free address")
    })
}

/// Serves until `stop`, and then leaves its runs to the next coordinator.
pub async fn serve(listener: TcpListener, coordinator: Coordinator, options: Options, stop: CancellationToken) {
    let server = Server::new(coordinator, options, stop.clone());
    let drivers = async {
        stop.run_until_cancelled(futures::future::join(server.keep_adopting(), server.keep_tidy())).await;
        server.drivers.close();
        tokio::time::timeout(GRACE, server.drivers.wait()).await.ok();
    };
    tokio::join!(answer(listener, routes::router(&server), &stop), drivers);
}

impl Server {
    fn new(coordinator: Coordinator, options: Options, stop: CancellationToken) -> Arc<Self> {
        let (driven, drivers, has_ended_a_run, metrics) = Default::default();
        Arc::new(Self { coordinator, options, driven, drivers, has_ended_a_run, metrics, stop })
    }
}

async fn answer(listener: TcpListener, router: Router, stop: &CancellationToken) {
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    let serving = axum::serve(listener, router).with_graceful_shutdown(stop.clone().cancelled_owned());
    let patience = async {
        stop.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        _ = serving.into_future() => {}
        () = patience => {}
    }
}
