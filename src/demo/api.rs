//! A sample scoring API on loopback.

use std::net::Ipv4Addr;

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use rowcrew_contract::{Error, Result};
use tokio::net::TcpListener;
use tokio::sync::oneshot;

use super::customers::IDS;

/// Answers `GET /score/{id}` until it is dropped.
pub struct Api {
    url: String,
    _stop: oneshot::Sender<()>,
}

impl Api {
    pub fn url(&self) -> &str {
        &self.url
    }
}

/// Starts the API on a free port.
pub async fn serve() -> Result<Api> {
    let failed = |error| Error::io("start the sample API on 127.0.0.1", &error);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(failed)?;
    let url = format!("http://{}", listener.local_addr().map_err(failed)?);
    let (stop, stopped) = oneshot::channel();
    let routes = Router::new().route("/score/{id}", get(answer));
    let server = axum::serve(listener, routes).with_graceful_shutdown(async {
        let _ = stopped.await;
    });
    tokio::spawn(server.into_future());
    Ok(Api { url, _stop: stop })
}

async fn answer(Path(id): Path<String>) -> impl IntoResponse {
    let (status, body) = match id.parse().ok().filter(|id| IDS.contains(id)) {
        Some(id) => (StatusCode::OK, score(id)),
        None => (StatusCode::NOT_FOUND, r#"{"error":"no customer has this id"}"#.to_owned()),
    };
    (status, [(header::CONTENT_TYPE, "application/json")], body)
}

/// The JSON is written by hand, so that the limit never passes through a float.
fn score(id: u32) -> String {
    let mut random = fastrand::Rng::with_seed(id.into());
    let score = random.u32(300..=850);
    let band = match score {
        750.. => 'A',
        650.. => 'B',
        550.. => 'C',
        450.. => 'D',
        _ => 'E',
    };
    let cents = (score - 250) * random.u32(400..=800) * 10;
    format!(r#"{{"score":{score},"band":"{band}","limit":{}.{:02}}}"#, cents / 100, cents % 100)
}
