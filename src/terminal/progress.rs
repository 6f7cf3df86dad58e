//! A line for each node that is at work, with its rows, rate and time left. It is drawn on a terminal alone.

use std::collections::HashMap;
use std::time::Duration;

use indicatif::{HumanCount, MultiProgress, ProgressBar, ProgressState, ProgressStyle};

use super::text::visible;
use crate::views::{NodeStatus, NodeView, RunView};

const MOST_LINES: usize = 8;
const WITH_END: &str = "{spinner:.cyan} {prefix:.bold} {bar:20.cyan/dim} {human_pos}/{human_len} rows{pace}{wide_msg}";
const WITHOUT_END: &str = "{spinner:.cyan} {prefix:.bold} {human_pos} rows{pace}{wide_msg}";

#[derive(Default)]
pub struct Progress {
    screen: MultiProgress,
    lines: HashMap<String, ProgressBar>,
}

impl Progress {
    pub fn show(&mut self, run: &RunView) {
        if self.screen.is_hidden() {
            return;
        }
        let width = run.nodes.keys().map(|name| name.chars().count()).max().unwrap_or(0).min(24);
        for (name, node) in &run.nodes {
            if node.status != NodeStatus::Running {
                self.lines.remove(name).inspect(|line| line.finish_and_clear());
            } else if let Some(line) = self.lines.get(name) {
                update(line, node);
            } else if self.lines.len() < MOST_LINES {
                let line = ProgressBar::hidden().with_prefix(format!("{:width$}", visible(name)));
                update(&line, node);
                // The rows that a resume starts with say nothing of its pace.
                line.reset_eta();
                let line = self.screen.add(line);
                line.enable_steady_tick(Duration::from_millis(100));
                self.lines.insert(name.clone(), line);
            }
        }
    }

    /// Prints above the lines.
    pub fn note(&self, words: &str) {
        self.screen.suspend(|| super::note(words));
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.lines.values().for_each(ProgressBar::finish_and_clear);
    }
}

fn update(line: &ProgressBar, node: &NodeView) {
    let counts = node.counts;
    let rows = if counts.rows_in == 0 { counts.rows_out } else { counts.rows_in };
    let expected = node.rows_expected.filter(|expected| *expected > 0 && *expected >= rows);
    if let Ok(style) = ProgressStyle::with_template(if expected.is_some() { WITH_END } else { WITHOUT_END }) {
        line.set_style(style.with_key("pace", pace));
    }
    expected.map_or_else(|| line.unset_length(), |expected| line.set_length(expected));
    line.set_position(rows);
    if counts.rows_failed > 0 {
        line.set_message(format!(", {} failed", HumanCount(counts.rows_failed)));
    }
}

fn pace(state: &ProgressState, out: &mut dyn std::fmt::Write) {
    let _ = match state.per_sec() {
        rate if !rate.is_normal() || rate < 0.05 => return,
        rate if rate < 10.0 => write!(out, ", {rate:.1}/s"),
        rate => write!(out, ", {}/s", HumanCount(rate as u64)),
    };
    if state.len().is_some() {
        let _ = write!(out, ", {:#} left", indicatif::HumanDuration(state.eta()));
    }
}
