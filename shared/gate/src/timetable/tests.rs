//! Holders on a simulated clock, whose timers and store are as late as real ones.

use super::*;

const MS: Duration = Duration::from_millis(1);
const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Default)]
struct Holder {
    /// From one call's start until it asks for the next.
    rest: Duration,
    /// When its process stands still, and for how long.
    stall: Option<(Duration, Duration)>,
}

struct Outcome {
    starts: Vec<Vec<Duration>>,
    reservations: usize,
}

fn simulate(spacing: Duration, length: Duration, mut holders: Vec<Holder>) -> Outcome {
    let (zero, mut random) = (Instant::now(), fastrand::Rng::with_seed(7));
    let mut clocks = vec![zero; holders.len()];
    let mut timetables: Vec<_> = holders.iter().map(|_| Timetable::default()).collect();
    let mut outcome = Outcome { starts: vec![Vec::new(); holders.len()], reservations: 0 };
    let mut next_free = zero;
    loop {
        let index = (0..holders.len()).min_by_key(|index| clocks[*index]).unwrap();
        let (holder, timetable, now) = (&mut holders[index], &mut timetables[index], &mut clocks[index]);
        if *now - zero >= length {
            return outcome;
        }
        if let Some((_, stall)) = holder.stall.take_if(|(at, _)| *now - zero >= *at) {
            *now += stall;
            continue;
        }
        match timetable.next(*now, spacing) {
            Step::Start => {
                outcome.starts[index].push(*now - zero);
                *now += holder.rest;
            }
            Step::WaitUntil(due) => *now = due + Duration::from_micros(random.u64(..2_000)),
            Step::Reserve(count) => {
                let first = next_free.max(*now);
                next_free = first + spacing * count;
                let wait = first - *now;
                *now += Duration::from_micros(random.u64(50..400));
                timetable.add(*now + wait, count);
                outcome.reservations += 1;
            }
        }
    }
}

/// No stretch of time holds more calls than the rate allows, but for timers' lateness and `spare` calls.
fn assert_even(starts: &[Vec<Duration>], spacing: Duration, spare: u32) {
    let mut starts = starts.concat();
    starts.sort();
    for apart in [1, 2, 10, 100, 1_000] {
        for (earlier, later) in starts.iter().zip(starts.iter().skip(apart as usize)) {
            let least = (spacing * apart).saturating_sub(spacing * spare + SLACK);
            assert!(*later - *earlier >= least, "{apart} calls from {earlier:?} to {later:?}, at {spacing:?}");
        }
    }
}

#[test]
fn the_rate_is_reached_and_not_passed() {
    for spacing in [3600 * SECOND, SECOND, 20 * MS, 5 * MS, 4 * MS, MS, MS / 5, MS / 50] {
        let Outcome { starts, .. } = simulate(spacing, spacing * 20_000, vec![Holder::default()]);
        assert!((19_800..=20_000).contains(&starts[0].len()), "{} calls at {spacing:?}", starts[0].len());
        assert_even(&starts, spacing, 0);
    }
}

#[test]
fn a_high_rate_takes_few_round_trips_and_a_low_one_reserves_no_spare_time() {
    assert!(simulate(MS / 5, 10 * SECOND, vec![Holder::default()]).reservations < 600);
    assert_eq!(simulate(SECOND, 10 * SECOND, vec![Holder::default()]).reservations, 11);
}

#[test]
fn a_stall_is_not_followed_by_a_burst() {
    for spacing in [SECOND, 20 * MS, MS / 5] {
        for stall in [spacing / 2, spacing, 10 * MS, spacing * 300] {
            let holder = Holder { stall: Some((spacing * 500, stall)), ..Holder::default() };
            let Outcome { starts, .. } = simulate(spacing, spacing * 2_000 + stall, vec![holder]);
            assert!(starts[0].len() >= 1_950, "{} calls at {spacing:?} after {stall:?}", starts[0].len());
            assert_even(&starts, spacing, 0);
        }
    }
}

#[test]
fn busy_holders_share_the_rate_alike() {
    for spacing in [SECOND, 20 * MS, MS / 5] {
        let Outcome { starts, .. } = simulate(spacing, spacing * 30_000, vec![Holder::default(); 3]);
        let counts: Vec<_> = starts.iter().map(Vec::len).collect();
        assert!(counts.iter().all(|count| (9_000..=11_000).contains(count)), "{counts:?} at {spacing:?}");
        assert_even(&starts, spacing, 1);
    }
}

#[test]
fn a_holder_that_seldom_calls_leaves_the_rate_to_a_busy_one() {
    for rest in [2 * MS, 50 * MS] {
        let seldom = Holder { rest, ..Holder::default() };
        let Outcome { starts, .. } = simulate(MS / 5, 10 * SECOND, vec![Holder::default(), seldom]);
        assert!(starts[0].len() > 44_000 && starts[1].len() > 100, "{} and {}", starts[0].len(), starts[1].len());
    }
}

#[test]
fn times_are_given_up_for_a_stricter_rate_or_a_pause() {
    let now = Instant::now();
    let reserved = || {
        let mut timetable = Timetable::default();
        assert_eq!(timetable.next(now, MS), Step::Reserve(1));
        timetable.add(now, 10);
        timetable
    };
    assert_eq!(reserved().next(now, MS), Step::Start);
    assert_eq!(reserved().next(now, SECOND), Step::Reserve(1));
    let mut paused = reserved();
    paused.skip_to(now + SECOND);
    assert_eq!(paused.next(now, MS), Step::Reserve(1));
}
