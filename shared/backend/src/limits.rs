//! The arithmetic of an origin's limits, apart from any store. Times are nanoseconds by the store's clock.

use std::time::Duration;

/// A live holder's standing at an origin.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Standing {
    pub holder: i64,
    pub using: u32,
    pub wanted: u32,
    /// The share that it was last told of, and may use until it declares again.
    pub granted: u32,
    /// Its place in line, for when there are more holders than permits.
    pub turn: i64,
}

/// A holder keeps its place while it waits. Once served, it goes to the back.
pub fn turn(before: Option<&Standing>, others: &[Standing]) -> i64 {
    match before {
        Some(before) if before.wanted > 0 && before.granted == 0 => before.turn,
        _ => others.iter().map(|other| other.turn + 1).max().unwrap_or(0),
    }
}

/// The permits that `asker` may have now: its fair share of `limit`, as far as the others have let go of it.
pub fn share(limit: u32, asker: &Standing, others: &[Standing]) -> u32 {
    let taken = others.iter().fold(0, |taken: u32, other| taken.saturating_add(other.granted.max(other.using)));
    fair_share(limit, asker, others).min(limit.saturating_sub(taken))
}

/// Equal shares, with what one does not want divided among the rest.
fn fair_share(limit: u32, asker: &Standing, others: &[Standing]) -> u32 {
    let mut wanting: Vec<&Standing> = others.iter().chain([asker]).filter(|holder| holder.wanted > 0).collect();
    if wanting.len() > limit as usize {
        wanting.sort_by_key(|holder| (holder.turn, holder.holder));
        return wanting[..limit as usize].iter().any(|holder| holder.holder == asker.holder).into();
    }
    wanting.sort_by_key(|holder| (holder.wanted.min(limit), holder.holder));
    let mut left = limit;
    for (served, holder) in wanting.iter().enumerate() {
        let share = holder.wanted.min(left / (wanting.len() - served) as u32);
        if holder.holder == asker.holder {
            return share;
        }
        left -= share;
    }
    0
}

/// When an origin's next call may start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub struct Timetable {
    pub now: i64,
    pub next_start: i64,
    /// That of the times last taken.
    pub spacing: i64,
    pub paused_until: i64,
}

impl Timetable {
    /// The same timetable, read at `now`. A clock that was set back makes no wait longer.
    pub fn at(self, now: i64) -> Self {
        let set_back = (self.now - now).max(0);
        Self { now, next_start: self.next_start - set_back, paused_until: self.paused_until - set_back, ..self }
    }

    /// Takes `count` starting times, and gives the wait until the first.
    /// Times taken at a slower rate close up, as far as the longest spacing still `declared` lets them.
    pub fn reserve(&mut self, count: u32, spacing: Duration, declared: Duration) -> Duration {
        let (free_from, mut in_force) = (self.now.max(self.paused_until), nanos(spacing));
        let mut backlog = (self.next_start - free_from).max(0);
        if backlog > 0 && in_force < self.spacing {
            in_force = nanos(declared).clamp(in_force, self.spacing);
            backlog = (i128::from(backlog) * i128::from(in_force) / i128::from(self.spacing)) as i64;
        }
        let first = free_from + backlog;
        self.spacing = in_force;
        self.next_start = first.saturating_add(nanos(spacing.saturating_mul(count)));
        duration(first - self.now)
    }

    pub fn pause(&mut self, wait: Duration) {
        self.paused_until = self.paused_until.max(self.now.saturating_add(nanos(wait)));
    }

    pub fn paused_for(&self) -> Duration {
        duration(self.paused_until - self.now)
    }
}

pub fn nanos(duration: Duration) -> i64 {
    duration.as_nanos().try_into().unwrap_or(i64::MAX)
}

pub fn duration(nanos: i64) -> Duration {
    Duration::from_nanos(nanos.try_into().unwrap_or(0))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Declares as a store would, and gives the share.
    fn declare(limit: u32, all: &mut [Standing], asker: usize) -> u32 {
        let others = [&all[..asker], &all[asker + 1..]].concat();
        all[asker].turn = turn(Some(&all[asker]), &others);
        all[asker].granted = share(limit, &all[asker], &others);
        all[asker].granted
    }

    fn holders(wants: &[u32]) -> Vec<Standing> {
        wants
            .iter()
            .zip(0..)
            .map(|(wanted, holder)| Standing { holder, wanted: *wanted, ..Standing::default() })
            .collect()
    }

    #[test]
    fn shares_settle_evenly_and_use_the_whole_limit() {
        for (limit, wants, shares) in [
            (8, &[3][..], &[3][..]),
            (5, &[9, 9], &[2, 3]),
            (10, &[50, 1, 0, 20], &[4, 1, 0, 5]),
            (0, &[1], &[0]),
            (u32::MAX, &[u32::MAX, 1], &[u32::MAX - 1, 1]),
        ] {
            let mut all = holders(wants);
            let mut round = || (0..wants.len()).map(|asker| declare(limit, &mut all, asker)).collect::<Vec<_>>();
            round();
            assert_eq!(round(), shares, "{limit} among {wants:?}");
        }
    }

    #[test]
    fn in_any_order_the_limit_holds_and_nobody_starves() {
        let mut random = fastrand::Rng::with_seed(7);
        for _case in 0..200 {
            let limit = random.u32(1..8);
            let mut all = holders(&(0..random.usize(1..6)).map(|_| random.u32(1..12)).collect::<Vec<_>>());
            let mut served = vec![0; all.len()];
            for _step in 0..500 {
                let asker = random.usize(..all.len());
                all[asker].using = random.u32(..=all[asker].using);
                let granted = declare(limit, &mut all, asker);
                served[asker] += granted.saturating_sub(all[asker].using);
                all[asker].using = all[asker].using.max(granted);
                assert!(all.iter().map(|holder| holder.using).sum::<u32>() <= limit, "{limit}: {all:?}");
            }
            assert!(served.iter().all(|calls| *calls >= 3), "{limit}: {served:?}");
        }
    }

    #[test]
    fn a_clock_that_is_set_back_makes_no_wait_longer() {
        let mut timetable = Timetable::default().at(1_000);
        timetable.pause(duration(50));
        assert_eq!(timetable.at(1_020).paused_for(), duration(30));
        assert_eq!(timetable.at(100).paused_for(), duration(50));
        assert_eq!(timetable.at(100).reserve(1, Duration::ZERO, Duration::ZERO), duration(50));
    }
}
