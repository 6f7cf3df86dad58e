//! The sockets of one node: reqwest, with all of its own retries, redirects and proxies turned off.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use reqwest::header::{ACCEPT_ENCODING, HeaderMap, HeaderValue};
use reqwest::{Certificate, ClientBuilder, Identity, Proxy};
use rowcrew_contract::{Code, Error, Result};
use url::Url;

use super::Bounds;

/// A server that has just closed a pooled socket looks like one that died on the request, so a write only
/// takes a socket that was in use a moment ago.
const WRITE_IDLE: Duration = Duration::from_millis(250);
const READ_IDLE: Duration = Duration::from_secs(30);
const LONGEST_CONNECT: Duration = Duration::from_secs(15);

#[derive(Clone)]
pub struct Transport {
    pub timeout: Duration,
    pub writes: bool,
    pub bounds: Bounds,
    pub roots: Vec<Certificate>,
    pub identity: Option<Identity>,
}

#[derive(Clone)]
pub enum Route {
    Direct,
    Environment,
    Proxy(Url),
}

pub struct Clients {
    transport: Transport,
    plain: OnceLock<Result<reqwest::Client>>,
    /// Apart, because loading the system's roots is slow.
    secure: OnceLock<Result<reqwest::Client>>,
}

/// A connection's clients, so that all the shapes that a Loop binds a node to share their sockets.
#[derive(Default)]
pub struct Pools(Mutex<HashMap<(Duration, bool), Arc<Clients>>>);

impl Pools {
    pub fn clients(&self, transport: Transport) -> Arc<Clients> {
        let mut pools = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        pools.entry((transport.timeout, transport.writes)).or_insert_with(|| Arc::new(Clients::new(transport))).clone()
    }
}

impl std::fmt::Debug for Pools {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Pools").finish_non_exhaustive()
    }
}

impl Clients {
    pub fn new(transport: Transport) -> Self {
        Self { transport, plain: OnceLock::new(), secure: OnceLock::new() }
    }

    pub fn timeout(&self) -> Duration {
        self.transport.timeout
    }

    pub fn writes(&self) -> bool {
        self.transport.writes
    }

    /// The only way to a socket, so nothing goes outside `ALLOWED_HOSTS`.
    pub fn for_url(&self, url: &Url) -> Result<&reqwest::Client> {
        self.transport.bounds.check(url)?;
        let secure = url.scheme() == "https" || self.transport.bounds.route.may_use_tls();
        let client = if secure { &self.secure } else { &self.plain };
        client.get_or_init(|| self.transport.build(secure)).as_ref().map_err(Error::clone)
    }
}

impl Route {
    fn may_use_tls(&self) -> bool {
        match self {
            Self::Direct => false,
            Self::Environment => true,
            Self::Proxy(url) => url.scheme() == "https",
        }
    }
}

impl Transport {
    fn build(&self, secure: bool) -> Result<reqwest::Client> {
        // It fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, and is the one provider that is linked")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let client = self.builder().and_then(|builder| match secure {
            true => builder.tls_certs_merge(self.roots.clone()).build(),
            false => builder.tls_certs_only([]).build(),
        });
        client.map_err(|error| {
            Error::new(Code::InvalidSetting, format!("cannot set up TLS: {}", super::exchange::root_cause(&error)))
                .mend("check `ca_file`, `client_cert` and `client_key`, and that the system has CA certificates")
        })
    }

    fn builder(&self) -> reqwest::Result<ClientBuilder> {
        let mut builder = reqwest::Client::builder()
            .user_agent(concat!("rowcrew/", env!("CARGO_PKG_VERSION")))
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .referer(false)
            .no_gzip()
            .no_deflate()
            .default_headers(HeaderMap::from_iter([(
                ACCEPT_ENCODING,
                HeaderValue::from_static("zstd,gzip,deflate,br"),
            )]))
            // It must fire before the try's own timeout does: only its error proves that nothing was sent.
            .connect_timeout((self.timeout / 2).min(LONGEST_CONNECT))
            .pool_idle_timeout(if self.writes { WRITE_IDLE } else { READ_IDLE });
        if self.writes {
            // An HTTP/2 server that retires a connection cuts off all the calls that share it.
            builder = builder.http1_only();
        }
        if let Some(identity) = &self.identity {
            builder = builder.identity(identity.clone());
        }
        Ok(match &self.bounds.route {
            Route::Direct => builder.no_proxy(),
            Route::Environment => builder,
            Route::Proxy(url) => builder.proxy(Proxy::all(url.clone())?),
        })
    }
}
