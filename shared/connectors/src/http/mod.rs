//! HTTP: a connection, the request that a row makes, and one try of it. When to try, and how often, is not decided here.

mod auth;
mod bounds;
mod charset;
mod client;
mod connection;
mod escape;
mod exchange;
mod layer;
mod oauth;
mod origin;
mod packing;
mod redact;
mod request;
mod send;
mod session;
mod settings;
mod system;

pub(crate) use bounds::Bounds;
pub use charset::{decode, decode_lossy};
pub use connection::{Connection, header_name};
pub use exchange::UNKEPT_HEADERS;
pub use redact::Redactor;
pub use request::{Batching, Change, Prepared, RequestSettings, RequestTemplate, Sends, Values};
pub use send::{Sent, is_success, status_line};
pub use session::Session;
pub(crate) use settings::AuthKind;
pub use settings::ConnectionSettings;
pub use system::Http;

pub use crate::access::Access;
