//! The HTTP nodes, from their settings to real loopback servers and back to rows.

mod answers;
mod escaping;
mod preflight;
mod requests;
mod rig;
mod sending;
mod server;
mod tls;
