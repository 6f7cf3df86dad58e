//! What all tests share: a folder to run commands in, and an API that records what it is sent.

mod api;
mod job;
mod project;

use std::time::{Duration, Instant};

pub use api::{Api, ClosedPort, Reply, Request};
pub use job::Job;
pub use project::{Ended, Project, Running};

/// Only a hang lasts this long, however busy the machine is.
const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_true(holds), "waited in vain until {what}");
}

fn comes_true(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}

/// A header, and a line for each number from 1 to `count`.
pub fn numbered(header: &str, count: usize, line: impl Fn(usize) -> String) -> String {
    std::iter::once(header.to_owned()).chain((1..=count).map(line)).map(|line| line + "\n").collect()
}
