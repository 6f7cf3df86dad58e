//! One request and its answer: its capped body, and whether it can have arrived. It follows no redirect.

use std::error::Error as StdError;

use reqwest::header::{HeaderMap, LOCATION};
use reqwest::{Method, Response};
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Limits};
use url::Url;

use super::client::Clients;
use super::origin::authority;
use super::packing::Packing;
use super::send::is_success;

/// The status of a failed answer says enough, so its body is cut here instead of being refused.
const FAILED_BODY_BYTES: usize = 1 << 20;

/// Response headers that are not kept: a credential, and bulk that says nothing about the answer.
pub const UNKEPT_HEADERS: &[&str] = &[
    "set-cookie",
    "alt-svc",
    "connection",
    "content-security-policy",
    "content-security-policy-report-only",
    "keep-alive",
    "nel",
    "permissions-policy",
    "report-to",
    "reporting-endpoints",
    "strict-transport-security",
    "transfer-encoding",
];

/// It masks nothing. The body of a read's redirect is not waited for.
pub(super) async fn exchange(clients: &Clients, request: reqwest::Request, limits: &Limits) -> Reply {
    let client = match clients.for_url(request.url()) {
        Ok(client) => client,
        Err(error) => return Reply::NotSent(error),
    };
    let (url, is_head) = (request.url().clone(), request.method() == Method::HEAD);
    let answering = async {
        let response = match client.execute(request).await {
            Ok(response) => response,
            Err(error) => return failed(&error, &url),
        };
        let leads_on =
            !clients.writes() && is_redirect(response.status().as_u16()) && response.headers().contains_key(LOCATION);
        read(response, !is_head && !leads_on, limits).await
    };
    tokio::time::timeout(clients.timeout(), answering).await.unwrap_or_else(|_| {
        let timeout = humantime::format_duration(clients.timeout());
        let cause = format!("no whole answer came from {} within the timeout of {timeout}", authority(&url));
        Reply::Lost(Error::new(Code::NoAnswer, cause).mend("raise `timeout` if the API is this slow"))
    })
}

pub(super) fn is_redirect(status: u16) -> bool {
    matches!(status, 301 | 302 | 303 | 307 | 308)
}

async fn read(mut response: Response, with_body: bool, limits: &Limits) -> Reply {
    let status = response.status().as_u16();
    let packing = Packing::take(response.headers_mut());
    let headers = header_lines(response.headers());
    let answered = |body: Vec<u8>| Reply::Answered(Answer { status, headers, body: body.into() });
    if !with_body || status == 204 {
        return answered(Vec::new());
    }
    let most = if is_success(status) { limits.answer_bytes } else { limits.answer_bytes.min(FAILED_BODY_BYTES) };
    let too_large = || Reply::Unusable { status, error: limits.answer_too_large() };
    if is_success(status) && response.content_length().is_some_and(|length| length > most as u64) {
        return too_large();
    }
    // Copied, because a slice of the socket's buffer would keep all of that buffer alive.
    let (mut body, mut corruption) = (Vec::new(), None);
    while body.len() <= most && corruption.is_none() {
        match response.chunk().await {
            Ok(None) => break,
            Ok(Some(chunk)) => body.extend_from_slice(&chunk),
            Err(_) if !is_success(status) => break,
            Err(error) if is_corrupt(&error) => corruption = Some(root_cause(&error)),
            Err(error) => return lost(&error, response.url()),
        }
    }
    if let Some(packing) = packing.filter(|_| (1..=most).contains(&body.len())) {
        let packed = std::mem::take(&mut body);
        corruption = packing.unpack(&packed, most + 1, &mut body).err().map(|error| error.to_string());
    }
    match corruption {
        _ if !is_success(status) => answered(body),
        _ if body.len() > most => too_large(),
        None => answered(body),
        Some(cause) => {
            let error =
                Error::new(Code::InvalidAnswer, format!("the answer is not compressed as it declares: {cause}"));
            Reply::Unusable { status, error: error.mend("set the header `Accept-Encoding: identity`") }
        }
    }
}

fn header_lines(headers: &HeaderMap) -> String {
    let kept = || headers.iter().filter(|(name, _)| !UNKEPT_HEADERS.contains(&name.as_str()));
    let mut lines = String::with_capacity(kept().map(|(name, value)| name.as_str().len() + value.len() + 3).sum());
    for (name, value) in kept() {
        lines.extend([name.as_str(), ": "]);
        match str::from_utf8(value.as_bytes()) {
            Ok(text) => lines.push_str(text),
            // HTTP's old default, ISO 8859-1.
            Err(_) => lines.extend(value.as_bytes().iter().copied().map(char::from)),
        }
        lines.push('\n');
    }
    lines
}

fn failed(error: &reqwest::Error, url: &Url) -> Reply {
    let tls = causes(error).find_map(|cause| cause.downcast_ref::<rustls::Error>());
    let mend = match tls {
        Some(tls) if refuses_certificate(tls) => "check the connection's `client_cert` and `client_key`",
        _ if error.is_builder() => "check the length and the characters of the URL",
        _ if !error.is_connect() => return lost(error, url),
        Some(rustls::Error::InvalidCertificate(_)) => "check the host's name, or name its authority in `ca_file`",
        _ => "check `base_url`, any `proxy`, and that the API is up",
    };
    let cause = format!("cannot connect to {}: {}", authority(url), root_cause(error));
    Reply::NotSent(Error::new(Code::ConnectFailed, cause).mend(mend))
}

fn lost(error: &reqwest::Error, url: &Url) -> Reply {
    let cause = format!("the connection to {} broke before a whole answer came: {}", authority(url), root_cause(error));
    Reply::Lost(Error::new(Code::NoAnswer, cause).mend("check that the API is well").if_it_stops("then resume"))
}

/// In TLS 1.3 a server refuses a client's certificate after the client has begun to send, and reads none of it.
fn refuses_certificate(error: &rustls::Error) -> bool {
    use rustls::AlertDescription::*;
    matches!(
        error,
        rustls::Error::AlertReceived(
            CertificateRequired
                | BadCertificate
                | UnknownCA
                | CertificateExpired
                | CertificateRevoked
                | CertificateUnknown
                | UnsupportedCertificate
        )
    )
}

/// The decompressor's errors come bare, and the socket's inside one of hyper's.
fn is_corrupt(error: &reqwest::Error) -> bool {
    error.source().is_some_and(|cause| cause.is::<std::io::Error>())
}

/// The innermost cause. The outer ones say little, and hold the whole URL.
pub(super) fn root_cause(error: &reqwest::Error) -> String {
    causes(error).skip(1).last().map_or_else(|| "no cause is known".to_owned(), ToString::to_string)
}

fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&error| {
        // An `io::Error`'s `source` skips the error that it wraps.
        match error.downcast_ref::<std::io::Error>() {
            Some(io) => io.get_ref().map(|inner| inner as _),
            None => error.source(),
        }
    })
}
