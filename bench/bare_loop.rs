//! The benchmark's ceiling: it makes the calls and reads the answers, with no file, no parsing and no journal.
//!
//! usage: bare_loop URL METHOD CALLS CONCURRENCY

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, Method};
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [url, method, calls, concurrency] = arguments.as_slice() else {
        return Err("usage: bare_loop URL METHOD CALLS CONCURRENCY".into());
    };
    let (method, calls, concurrency): (Method, u64, u32) = (method.parse()?, calls.parse()?, concurrency.parse()?);

    #[allow(deprecated, reason = "reqwest wants a provider even for plain HTTP, and this is the one linked")]
    let provider = rustls::crypto::ring::default_provider();
    provider.install_default().map_err(|_| "cannot install the TLS provider")?;
    // Loading the system's roots would slow its start, and so flatter Rowcrew.
    let client = Client::builder().tls_certs_only([]).no_proxy().build()?;
    let next_id = Arc::new(AtomicU64::new(1));
    let mut callers = JoinSet::new();
    for _ in 0..concurrency {
        callers.spawn(call_until_done(client.clone(), url.clone(), method.clone(), next_id.clone(), calls));
    }
    while let Some(outcome) = callers.join_next().await {
        outcome??;
    }
    Ok(())
}

async fn call_until_done(
    client: Client,
    url: String,
    method: Method,
    next_id: Arc<AtomicU64>,
    last_id: u64,
) -> reqwest::Result<()> {
    loop {
        let id = next_id.fetch_add(1, Ordering::Relaxed);
        if id > last_id {
            return Ok(());
        }
        let mut request = client.request(method.clone(), format!("{url}/score/{id}"));
        if method == Method::POST {
            request = request.header(CONTENT_TYPE, "application/json").body(format!(r#"{{"id":{id}}}"#));
        }
        let mut answer = request.send().await?.error_for_status()?;
        while answer.chunk().await?.is_some() {}
    }
}
