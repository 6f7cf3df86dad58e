//! Drives the built `rowcrew` as a user does, against stand-in APIs on loopback.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests fail as tests do")]

mod accounts;
mod authoring;
mod cache;
mod cases;
mod cluster;
mod code;
mod commands;
mod damage;
mod databases;
mod deploy;
mod estimate;
mod faults;
mod formats;
mod fuzzing;
mod grouping;
mod http;
mod insight;
mod limits;
mod linking;
mod loops;
mod mail;
mod ordering;
mod previews;
mod promises;
mod released;
mod remote_files;
mod support;
mod telemetry;
mod testing;
