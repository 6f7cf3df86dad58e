//! Gates over the real store and the real clock. A busy machine can only make these slower, not wrong: how closely a
//! rate is reached is tested on the timetable's simulated clock.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

use async_trait::async_trait;
use futures::future::join_all;
use futures::{FutureExt, poll};
use rowcrew_contract::ports::{Allowance, Demand, State};
use tempfile::TempDir;
use tokio::time::{Instant, sleep, timeout};

use super::*;

const MS: Duration = Duration::from_millis(1);
const TERM: Duration = Duration::from_secs(15);
const HOUR: Duration = Duration::from_hours(1);

fn origin() -> Origin {
    Origin { account: "default".into(), address: "https://api.example:443".into() }
}

async fn one_holder() -> Gates {
    Gates::new(rowcrew_backend::in_memory().await.unwrap().state, TERM)
}

async fn two_holders() -> (Gates, Gates, TempDir) {
    let dir = tempfile::tempdir().unwrap();
    let holder = async || Gates::new(rowcrew_backend::embedded(dir.path()).await.unwrap().state, TERM);
    (holder().await, holder().await, dir)
}

async fn soon<T>(wait: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(30), wait).await.expect("it waits for ever")
}

async fn until(mut holds: impl FnMut() -> bool) {
    soon(async {
        while !holds() {
            sleep(5 * MS).await;
        }
    })
    .await;
}

async fn is_held_back(gate: &Gate) -> bool {
    timeout(100 * MS, gate.enter(HOUR)).await.is_err()
}

/// Makes `calls` calls at once at each gate, and gives the most that were in flight.
async fn peak_in_flight(gates: &[&Gate], calls: usize, each_takes: Duration) -> u32 {
    let (in_flight, peak) = (AtomicU32::new(0), AtomicU32::new(0));
    let call = async |gate: &Gate| {
        let _permit = gate.enter(HOUR).await.unwrap();
        peak.fetch_max(in_flight.fetch_add(1, SeqCst) + 1, SeqCst);
        sleep(each_takes).await;
        in_flight.fetch_sub(1, SeqCst);
    };
    soon(join_all(gates.iter().flat_map(|gate| (0..calls).map(|_| call(gate))))).await;
    peak.into_inner()
}

/// A real store that counts reservations, and can be made to fail or to hang.
struct Unreliable {
    store: Arc<dyn State>,
    fails: AtomicBool,
    hangs: AtomicBool,
    reservations: AtomicU32,
}

impl Unreliable {
    async fn new() -> Arc<Self> {
        let store = rowcrew_backend::in_memory().await.unwrap().state;
        Arc::new(Self { store, fails: false.into(), hangs: false.into(), reservations: 0.into() })
    }

    async fn reach(&self) -> Result<&dyn State> {
        until(|| !self.hangs.load(SeqCst)).await;
        if self.fails.load(SeqCst) { Err(Error::new(Code::StateUnavailable, "down")) } else { Ok(&*self.store) }
    }
}

#[async_trait]
impl Throttle for Unreliable {
    async fn declare(&self, origin: &Origin, demand: Demand, term: Duration) -> Result<Allowance> {
        self.reach().await?.declare(origin, demand, term).await
    }

    async fn reserve(&self, origin: &Origin, count: u32, spacing: Duration) -> Result<Duration> {
        self.reservations.fetch_add(1, SeqCst);
        self.reach().await?.reserve(origin, count, spacing).await
    }

    async fn pause(&self, origin: &Origin, wait: Duration) -> Result<()> {
        self.reach().await?.pause(origin, wait).await
    }
}

#[tokio::test]
async fn with_no_limits_nothing_waits_and_other_origins_do_not_count() {
    let gates = one_holder().await;
    let mut others = Vec::new();
    for other in [Origin { account: "other".into(), ..origin() }, Origin { address: "http://x:80".into(), ..origin() }]
    {
        let gate = gates.open(other, Some(HOUR), Some(1)).await.unwrap();
        gate.pause(HOUR).await.unwrap();
        others.push(gate);
    }
    let gate = gates.open(origin(), None, None).await.unwrap();
    let permits: Vec<_> = (0..1_000).filter_map(|_| gate.enter(HOUR).now_or_never()?.ok()).collect();
    assert_eq!(permits.len(), 1_000);
}

#[tokio::test]
async fn the_strictest_limit_holds_for_every_gate_while_it_is_open() {
    let gates = one_holder().await;
    let free = gates.open(origin(), None, None).await.unwrap();
    let loose = gates.open(origin(), None, Some(5)).await.unwrap();
    let strict = gates.open(origin(), None, Some(2)).await.unwrap();
    assert_eq!(peak_in_flight(&[&free, &loose, &strict], 10, 10 * MS).await, 2);
    drop(strict);
    assert_eq!(peak_in_flight(&[&free, &loose], 20, 50 * MS).await, 5);
    drop(loose);
    let permits = soon(join_all((0..20).map(|_| free.enter(HOUR)))).await;
    assert!(permits.iter().all(Result::is_ok));
}

#[tokio::test]
async fn calls_go_in_the_order_that_they_came_and_a_cancelled_one_holds_nothing() {
    let gate = one_holder().await.open(origin(), Some(MS), Some(1)).await.unwrap();
    let first = gate.enter(HOUR).await.unwrap();
    assert!(is_held_back(&gate).await);
    drop(first);
    gate.pause(300 * MS).await.unwrap();
    assert!(gate.enter(HOUR).now_or_never().is_none());

    let order = Mutex::new(Vec::new());
    let call = async |number| {
        let _permit = gate.enter(HOUR).await.unwrap();
        order.lock().push(number);
    };
    soon(join_all((0..20).map(call))).await;
    assert_eq!(order.into_inner(), Vec::from_iter(0..20));
}

#[tokio::test]
async fn a_high_rate_is_kept_without_a_round_trip_for_each_call() {
    let store = Unreliable::new().await;
    let gate = Gates::new(store.clone(), TERM).open(origin(), Some(MS / 5), None).await.unwrap();
    let began = Instant::now();
    for _ in 0..5_000 {
        drop(gate.enter(HOUR).await.unwrap());
    }
    assert!(began.elapsed() >= MS / 5 * 4_999, "{:?}", began.elapsed());
    assert!(store.reservations.load(SeqCst) < 2_500);
}

#[tokio::test]
async fn a_slow_rate_starts_at_once_and_outlasts_its_gate() {
    let gates = one_holder().await;
    drop(soon(gates.open(origin(), Some(HOUR), None).await.unwrap().enter(HOUR)).await.unwrap());
    until(|| gates.lanes.lock().is_empty()).await;
    let gate = gates.open(origin(), Some(HOUR), None).await.unwrap();
    assert!(is_held_back(&gate).await);
    assert!(timeout(100 * MS, gate.pace()).await.is_err());
}

#[tokio::test]
async fn a_pause_holds_at_once_and_no_burst_follows_it() {
    let gate = one_holder().await.open(origin(), Some(20 * MS), None).await.unwrap();
    drop(gate.enter(HOUR).await.unwrap());
    let _ = gate.enter(HOUR).now_or_never();
    let began = Instant::now();
    let _ = gate.pause(200 * MS).now_or_never();
    assert!(gate.paused() || began.elapsed() >= 200 * MS);
    let starts = soon(join_all((0..10).map(|_| gate.enter(HOUR).map(|_| began.elapsed())))).await;
    for (number, start) in (0..).zip(starts) {
        assert!(start >= 197 * MS + 20 * MS * number, "call {number} at {start:?}");
    }
    assert!(!gate.paused());
}

#[tokio::test]
async fn a_pause_that_is_too_long_ends_a_wait_anywhere_in_the_line() {
    let gate = one_holder().await.open(origin(), None, Some(1)).await.unwrap();
    let _held = gate.enter(HOUR).await.unwrap();
    let (mut patient, mut hasty) = (Box::pin(gate.enter(2 * HOUR)), Box::pin(gate.enter(60_000 * MS)));
    assert!(poll!(&mut patient).is_pending() && poll!(&mut hasty).is_pending());
    gate.pause(HOUR).await.unwrap();

    let error = soon(hasty).await.err().unwrap();
    assert_eq!(error.code, Code::RateLimited);
    assert!(error.cause.contains("api.example") && error.cause.ends_with("`max_wait` (1m)"), "{error}");
    assert_eq!(soon(gate.pace()).await.unwrap_err().code, Code::RateLimited);
    assert!(poll!(&mut patient).is_pending());
}

#[tokio::test]
async fn extreme_settings_are_borne_or_refused() {
    let gates = Gates::new(rowcrew_backend::in_memory().await.unwrap().state, Duration::MAX);
    assert_eq!(gates.open(origin(), None, Some(0)).await.err().unwrap().code, Code::InvalidSetting);
    for spacing in [Duration::ZERO, Duration::from_nanos(1), Duration::MAX] {
        let gate = gates.open(origin(), Some(spacing), Some(u32::MAX)).await.unwrap();
        assert_eq!(timeout(1_000 * MS, gate.enter(Duration::MAX)).await.is_ok(), spacing != Duration::MAX);
    }
    let gate = gates.open(origin(), None, None).await.unwrap();
    gate.pause(Duration::MAX).await.unwrap();
    assert_eq!(gate.enter(HOUR).await.err().unwrap().code, Code::RateLimited);
}

#[tokio::test]
async fn no_call_starts_while_the_store_fails() {
    let store = Unreliable::new().await;
    let gates = Gates::new(store.clone(), TERM);
    let gate = gates.open(origin(), None, Some(1)).await.unwrap();
    let held = gate.enter(HOUR).await.unwrap();
    store.fails.store(true, SeqCst);
    assert_eq!(soon(gate.enter(HOUR)).await.err().unwrap().code, Code::StateUnavailable);
    drop(held);
    assert_eq!(gate.enter(HOUR).await.err().unwrap().code, Code::StateUnavailable);
    assert_eq!(gates.open(origin(), None, None).await.err().unwrap().code, Code::StateUnavailable);

    store.fails.store(false, SeqCst);
    gates.open(origin(), None, None).await.unwrap();
    assert!(soon(gate.enter(HOUR)).await.is_ok());
}

#[tokio::test]
async fn a_share_is_not_used_past_its_term() {
    let store = Unreliable::new().await;
    let gate = Gates::new(store.clone(), 400 * MS).open(origin(), None, Some(1)).await.unwrap();
    let held = soon(gate.enter(HOUR)).await.unwrap();
    store.hangs.store(true, SeqCst);
    sleep(500 * MS).await;
    drop(held);
    assert!(is_held_back(&gate).await);
    store.hangs.store(false, SeqCst);
    assert!(soon(gate.enter(HOUR)).await.is_ok());
}

#[tokio::test]
async fn two_holders_keep_one_limit_on_calls_in_flight() {
    for limit in [1, 2, 7] {
        let (one, other, _dir) = two_holders().await;
        let strict = one.open(origin(), None, Some(limit)).await.unwrap();
        let free = other.open(origin(), None, None).await.unwrap();
        assert_eq!(peak_in_flight(&[&strict, &free], 20 * limit as usize, 20 * MS).await, limit);
    }
}

#[tokio::test]
async fn a_busy_holder_gives_way_to_another() {
    let (one, other, _dir) = two_holders().await;
    let busy = one.open(origin(), None, Some(1)).await.unwrap();
    let late = other.open(origin(), None, None).await.unwrap();
    let first = busy.enter(HOUR).await.unwrap();
    let endless = async { peak_in_flight(&[&busy], 1_000, 100 * MS).await };
    let one_call = async {
        assert!(is_held_back(&late).await);
        drop(first);
        late.enter(HOUR).await
    };
    tokio::select! {
        _ = endless => panic!("the busy holder kept the only permit"),
        permit = one_call => assert!(permit.is_ok()),
    }
}

#[tokio::test]
async fn two_holders_keep_one_rate() {
    let (one, other, _dir) = two_holders().await;
    let strict = one.open(origin(), Some(10 * MS), None).await.unwrap();
    let free = other.open(origin(), None, None).await.unwrap();
    let began = Instant::now();
    peak_in_flight(&[&strict, &free], 30, Duration::ZERO).await;
    assert!(began.elapsed() >= 590 * MS, "{:?}", began.elapsed());
}

#[tokio::test]
async fn a_pause_reaches_the_other_holder() {
    let (one, other, _dir) = two_holders().await;
    let told = one.open(origin(), None, None).await.unwrap();
    let untold = other.open(origin(), None, None).await.unwrap();
    told.pause(HOUR).await.unwrap();
    until(|| untold.paused()).await;
    assert_eq!(untold.enter(HOUR / 4).await.err().unwrap().code, Code::RateLimited);
}

#[tokio::test]
async fn a_closed_gate_lets_go_of_the_store() {
    let store = Unreliable::new().await;
    let gate = Gates::new(store.clone(), TERM).open(origin(), Some(MS), Some(1)).await.unwrap();
    let permit = gate.enter(HOUR).await.unwrap();
    drop(gate);
    drop(permit);
    until(|| Arc::strong_count(&store) == 1).await;
}
