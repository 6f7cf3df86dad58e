//! Drives the built `rowcrew` as a user does, against stand-in APIs on loopback.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests fail as tests do")]

mod cases;
mod cluster;
mod commands;
mod faults;
mod formats;
mod grouping;
mod limits;
mod ordering;
mod promises;
mod remote_files;
mod support;
