//! What all tests share: a folder to run commands in, an API that records what it is sent, and a cluster.

mod cluster;
mod job;
mod project;

use std::process::Command;
use std::time::{Duration, Instant};

pub use cluster::{Cluster, Role, get};
pub use job::Job;
pub use project::{Ended, Project, Running};
pub use rowcrew_cases::api::{Api, ClosedPort, Reply, Request};
pub use rowcrew_cases::files::numbered;

/// Only a hang lasts this long, however busy the machine is.
pub const PATIENCE: Duration = Duration::from_secs(120);

#[track_caller]
pub fn wait_until(what: &str, holds: impl FnMut() -> bool) {
    assert!(comes_true(holds), "waited in vain until {what}");
}

pub fn comes_true(mut holds: impl FnMut() -> bool) -> bool {
    let start = Instant::now();
    while !holds() {
        if start.elapsed() > PATIENCE {
            return false;
        }
        std::thread::sleep(Duration::from_millis(3));
    }
    true
}

fn variable_of(setting: &str) -> String {
    format!("ROWCREW_{}", setting.to_uppercase())
}

/// So that the settings of whoever runs the tests do not reach it.
pub fn without_settings(mut command: Command) -> Command {
    let is_setting = |name: &str| ["ROWCREW_", "OTEL_", "TRACEPARENT"].iter().any(|start| name.starts_with(start));
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_setting(&name.to_string_lossy())) {
        command.env_remove(name);
    }
    command
}

pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -s {name} {process}")]).status().unwrap().success());
    // Threads go on for a moment after `kill` has returned.
    wait_until("the process stands still", || name != "STOP" || is_stopped(process));
}

fn is_stopped(process: u32) -> bool {
    let threads = std::fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten();
    let mut states = threads.filter_map(|thread| std::fs::read_to_string(thread.ok()?.path().join("status")).ok());
    states.all(|status| ["State:\tT", "State:\tZ"].iter().any(|state| status.contains(state)))
}
