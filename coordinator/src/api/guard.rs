//! Who may ask. A server on loopback trusts the programs of its machine, but not the pages in their browsers.

use std::net::IpAddr;

use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use rowcrew_contract::ids::Project;
use rowcrew_contract::{Code, Error};

use super::request::{Account, Refusal, Reply};

pub async fn admit(mut request: Request, next: Next) -> Reply<Response> {
    if let Some(error) = objection(request.headers()) {
        return Err(Refusal(StatusCode::FORBIDDEN, error.into()));
    }
    request.extensions_mut().insert(Account(Project::DEFAULT.into()));
    Ok(next.run(request).await)
}

fn objection(headers: &HeaderMap) -> Option<Error> {
    let host = headers.get(HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // Any other name may be a page's own, pointed at loopback.
    if !host.parse().is_ok_and(|host: Authority| is_loopback(host.host())) {
        let error = Error::new(Code::Usage, "the request's `Host` is not a loopback address");
        return Some(error.mend("reach the server as `127.0.0.1` or `localhost`"));
    }
    let is_foreign = headers.get_all(ORIGIN).iter().any(|origin| *origin != format!("http://{host}"))
        || headers.get("sec-fetch-site").is_some_and(|site| site != "same-origin" && site != "none");
    is_foreign.then(|| Error::new(Code::Usage, "the request comes from a page of another `Origin`"))
}

fn is_loopback(host: &str) -> bool {
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}
