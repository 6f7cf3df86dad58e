//! `rowcrew coordinator`, `rowcrew worker` and `rowcrew serve`. Each works until Ctrl-C or SIGTERM.

use std::sync::Arc;

use rowcrew_backend::{LocalSecrets, ShippedFolders};
use rowcrew_contract::Result;
use rowcrew_contract::ports::{Folders, Ports, Secrets};
use rowcrew_coordinator::{Coordinator, api};
use rowcrew_worker::{Options, Worker};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use crate::exit::{Exit, Outcome};
use crate::settings::Settings;
use crate::{interrupt, terminal};

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub async fn coordinator(settings: &Settings) -> Outcome {
    let (stop, listener) = (interrupt::listen()?, api::listen(settings.roles.api_address()).await?);
    let Some(site) = Site::in_cluster(settings, &stop).await? else { return Ok(Exit::Success) };
    site.coordinate(listener, stop).await;
    Ok(Exit::Success)
}

pub async fn worker(settings: &Settings) -> Outcome {
    let stop = interrupt::listen()?;
    let listener = match settings.roles.listen {
        Some(address) => Some(api::listen(address).await?),
        None => None,
    };
    let Some(site) = Site::in_cluster(settings, &stop).await? else { return Ok(Exit::Success) };
    tracing::info!(version = VERSION, cluster = settings.roles.cluster, "the worker is taking tasks");
    if let Some(listener) = listener {
        tokio::spawn(api::serve_probes(listener, site.ports.clone(), CancellationToken::new()));
    }
    Ok(site.work(true, stop).await)
}

pub async fn serve(settings: &Settings) -> Outcome {
    let (stop, listener) = (interrupt::listen()?, api::listen(settings.roles.api_address()).await?);
    let site = Site::new(settings, rowcrew_backend::embedded_with(&settings.state_dir, &settings.roles.cache).await?)?;
    // The coordinator stops last, so that it counts what the worker finishes.
    let has_worked = CancellationToken::new();
    let working = async {
        let _at_its_end = has_worked.drop_guard_ref();
        site.work(false, stop).await
    };
    Ok(tokio::join!(working, site.coordinate(listener, has_worked.clone())).0)
}

/// What both roles work with.
struct Site<'a> {
    settings: &'a Settings,
    ports: Ports,
    folders: Arc<dyn Folders>,
    secrets: Arc<dyn Secrets>,
}

impl<'a> Site<'a> {
    /// None if it is stopped while it connects.
    async fn in_cluster(settings: &'a Settings, stop: &CancellationToken) -> Result<Option<Self>> {
        let ports = stop.run_until_cancelled(rowcrew_backend::cluster(&settings.roles.services()?)).await;
        ports.map(|ports| Self::new(settings, ports?)).transpose()
    }

    fn new(settings: &'a Settings, ports: Ports) -> Result<Self> {
        let folders = Arc::new(ShippedFolders::new(ports.blobs.clone(), &settings.roles.data_dirs)?);
        Ok(Self {
            settings,
            ports,
            folders,
            secrets: Arc::new(LocalSecrets::on_a_server(settings.secrets_dir.clone())),
        })
    }

    async fn coordinate(&self, listener: TcpListener, stop: CancellationToken) {
        let Settings { roles, retention, limits, .. } = self.settings;
        let coordinator =
            Coordinator::new(self.ports.clone(), self.folders.clone(), self.secrets.clone(), roles.term());
        let options = api::Options {
            cluster: roles.cluster.clone(),
            retention: *retention,
            limits: *limits,
            upload_bytes: roles.upload_bytes,
            request_bytes: roles.request_bytes,
        };
        let address = listener.local_addr().unwrap_or(roles.api_address());
        tracing::info!(version = VERSION, "the coordinator is listening at http://{address}");
        api::serve(listener, coordinator, options, stop).await;
        tracing::info!("the coordinator has stopped");
    }

    async fn work(&self, shares_queue: bool, stop: CancellationToken) -> Exit {
        let Settings { roles, memory_limit, .. } = self.settings;
        let options = Options { term: roles.term(), memory_limit: *memory_limit, gates: None, shares_queue };
        let stopping = stop.clone();
        tokio::spawn(async move {
            stopping.cancelled().await;
            tracing::info!("the worker is stopping, once its calls in flight are recorded");
        });
        match Worker::new(self.ports.clone(), self.folders.clone(), self.secrets.clone(), options).serve(stop).await {
            Ok(()) => {
                tracing::info!("the worker has handed back its tasks, and stopped");
                Exit::Success
            }
            Err(error) => {
                terminal::error(&error);
                Exit::Failed
            }
        }
    }
}
