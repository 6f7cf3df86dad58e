//! Drives the built `rowcrew` as a user does, against stand-in APIs on loopback.

#![allow(clippy::unwrap_used, clippy::panic, reason = "the helpers of tests fail as tests do")]

mod cases;
mod commands;
mod faults;
mod limits;
mod promises;
mod support;
