//! The starting times that one holder has reserved, and which of them is next. It does no IO.

use std::collections::VecDeque;
use std::time::Duration;

use tokio::time::Instant;

/// Timers fire up to two milliseconds late. Calls may catch up by this much, and no more.
const SLACK: Duration = Duration::from_millis(3);
/// The most time that one reservation covers, unless it is for one call. Other holders wait behind it.
const LONGEST_BLOCK: Duration = Duration::from_millis(20);
const MOST_IN_BLOCK: u32 = 1024;
/// The store gives no time in the past, so at a high rate the next block is reserved this long before it is needed.
const LEAD: Duration = Duration::from_millis(5);

#[derive(Default)]
pub(crate) struct Timetable {
    times: VecDeque<Instant>,
    /// What `times` were reserved with.
    spacing: Duration,
    /// When the last call counts as having started.
    last_start: Option<Instant>,
    /// The size of the last block. It doubles while every time is used, and halves when some are not.
    block: u32,
    wasted: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Start,
    WaitUntil(Instant),
    Reserve(u32),
}

impl Timetable {
    /// What the caller at the front should do. `Start` uses up a time.
    pub fn next(&mut self, now: Instant, spacing: Duration) -> Step {
        if spacing > self.spacing {
            self.times.clear();
        }
        self.spacing = spacing;
        self.drop_while(|time| time + spacing + SLACK < now);
        let Some(&first) = self.times.front() else { return Step::Reserve(self.next_block(now)) };

        let due = self.last_start.map_or(first, |last| first.max(last + spacing));
        if due <= now {
            self.times.pop_front();
            self.last_start = Some(due.max(now.checked_sub(SLACK).unwrap_or(now)));
            return Step::Start;
        }
        let running_out = spacing < LEAD && self.times.back().is_some_and(|last| *last < now + LEAD);
        if running_out && !self.is_idle(now) { Step::Reserve(self.next_block(now)) } else { Step::WaitUntil(due) }
    }

    pub fn add(&mut self, first: Instant, count: u32) {
        let spacing = self.spacing;
        self.times.extend((0..count).map(|index| first + spacing * index));
    }

    /// Gives up the times within a pause: after it, other holders have been given the first ones.
    pub fn skip_to(&mut self, pause_end: Instant) {
        self.drop_while(|time| time + SLACK < pause_end);
    }

    fn drop_while(&mut self, is_lost: impl Fn(Instant) -> bool) {
        while self.times.pop_front_if(|time| is_lost(*time)).is_some() {
            self.wasted = true;
        }
    }

    fn is_idle(&self, now: Instant) -> bool {
        self.last_start.is_none_or(|last| last + self.spacing + 2 * SLACK < now)
    }

    fn next_block(&mut self, now: Instant) -> u32 {
        let wasted = std::mem::take(&mut self.wasted);
        let size = if wasted || self.is_idle(now) { self.block / 2 } else { self.block * 2 };
        let fitting = u32::try_from(LONGEST_BLOCK.as_nanos() / self.spacing.as_nanos().max(1)).unwrap_or(u32::MAX);
        self.block = size.min(fitting).clamp(1, MOST_IN_BLOCK);
        self.block
    }
}

#[cfg(test)]
mod tests;
