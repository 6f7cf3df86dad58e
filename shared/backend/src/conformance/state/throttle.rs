use std::time::Duration;

use rowcrew_contract::ports::{Allowance, Demand, Origin};

use super::{Fixture, Holder, TERM};

const HOUR: Duration = Duration::from_secs(3600);

fn origin() -> Origin {
    Origin { account: "acme".into(), address: "https://api.example:443".into() }
}

fn strangers() -> [Origin; 2] {
    [Origin { account: "other".into(), ..origin() }, Origin { address: "https://api.example:444".into(), ..origin() }]
}

async fn permits(holder: &Holder, limit: u32, using: u32, wanted: u32) -> u32 {
    let demand = Demand { spacing: None, max_in_flight: Some(limit), using, wanted };
    holder.declare(&origin(), demand, TERM).await.unwrap().permits.unwrap()
}

#[track_caller]
fn assert_about(wait: Duration, hours: u32) {
    assert!(wait <= HOUR * hours && wait + TERM > HOUR * hours, "{wait:?} is not about {hours} hours");
}

pub async fn the_strictest_live_limit_holds(fixture: &impl Fixture) {
    let (lax, strict) = (fixture.holder().await, fixture.holder().await);
    let loose = Demand { spacing: Some(Duration::from_nanos(333_333)), max_in_flight: Some(8), using: 0, wanted: 20 };
    let tight = Demand { spacing: Some(HOUR), max_in_flight: Some(3), using: 0, wanted: 0 };
    let alone =
        |demand: Demand| Allowance { spacing: demand.spacing, permits: demand.max_in_flight, ..Default::default() };
    for (other, in_force) in [(tight, tight), (Demand::default(), loose), (tight, tight)] {
        strict.declare(&origin(), other, TERM).await.unwrap();
        assert_eq!(lax.declare(&origin(), loose, TERM).await.unwrap(), alone(in_force));
    }
    let unlimited = Demand { wanted: 20, ..Demand::default() };
    assert_eq!(lax.declare(&origin(), unlimited, TERM).await.unwrap(), alone(tight));
    for stranger in strangers() {
        assert_eq!(lax.declare(&stranger, unlimited, TERM).await.unwrap(), Allowance::default());
    }
    fixture.kill(strict).await;
    assert_eq!(lax.declare(&origin(), loose, TERM).await.unwrap(), alone(loose));
}

pub async fn permits_pass_on_as_calls_end(fixture: &impl Fixture) {
    let (first, second) = (fixture.holder().await, fixture.holder().await);
    for (step, (holder, using, wanted, share)) in [
        (&first, 0, 20, 8),
        (&second, 0, 20, 0),
        (&first, 7, 20, 4),
        (&second, 0, 20, 1),
        (&first, 4, 20, 4),
        (&second, 1, 20, 4),
        (&first, 1, 1, 1),
        (&second, 4, 20, 7),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(permits(holder, 8, using, wanted).await, share, "step {step}");
    }
    fixture.kill(second).await;
    assert_eq!(permits(&first, 8, 0, 20).await, 8);
}

pub async fn holders_take_turns_at_one_permit(fixture: &impl Fixture) {
    let holders = [fixture.holder().await, fixture.holder().await, fixture.holder().await];
    let (mut shares, mut served) = ([0; 3], [0; 3]);
    for asker in (0..3).cycle().take(36) {
        shares[asker] = permits(&holders[asker], 1, 0, 5).await;
        served[asker] += shares[asker];
        assert!(shares.iter().sum::<u32>() <= 1, "{shares:?}");
    }
    assert!(served.iter().all(|times| *times >= 2), "{served:?}");
}

pub async fn a_demand_ends_with_its_term(fixture: &impl Fixture) {
    let (silent, other) = (fixture.holder().await, fixture.holder().await);
    let demand = Demand { spacing: None, max_in_flight: Some(1), using: 0, wanted: 1 };
    silent.declare(&origin(), demand, Duration::from_millis(10)).await.unwrap();
    tokio::time::sleep(Duration::from_millis(30)).await;
    assert_eq!(permits(&other, 4, 0, 4).await, 4);
}

pub async fn starting_times_are_spaced_and_paused(fixture: &impl Fixture) {
    let (one, other) = (fixture.holder().await, fixture.holder().await);
    assert_eq!(one.reserve(&origin(), 3, HOUR).await.unwrap(), Duration::ZERO);
    assert_about(other.reserve(&origin(), 1, HOUR).await.unwrap(), 3);
    for hours in [10, 5] {
        one.pause(&origin(), HOUR * hours).await.unwrap();
    }
    assert_about(other.declare(&origin(), Demand::default(), TERM).await.unwrap().paused_for, 10);
    assert_about(other.reserve(&origin(), 2, HOUR).await.unwrap(), 10);
    assert_about(one.reserve(&origin(), 1, HOUR).await.unwrap(), 12);
    for stranger in strangers() {
        assert_eq!(one.reserve(&stranger, u32::MAX, Duration::MAX).await.unwrap(), Duration::ZERO);
        one.pause(&stranger, Duration::MAX).await.unwrap();
        assert!(one.reserve(&stranger, 1, HOUR).await.unwrap() > HOUR * 24 * 365);
    }
}

pub async fn a_slow_rate_delays_nobody_once_it_is_withdrawn(fixture: &impl Fixture) {
    let (slow, fast, moment) = (fixture.holder().await, fixture.holder().await, Duration::from_millis(10));
    slow.declare(&origin(), Demand { spacing: Some(HOUR), ..Demand::default() }, TERM).await.unwrap();
    slow.reserve(&origin(), 2, HOUR).await.unwrap();
    assert_about(fast.reserve(&origin(), 1, moment).await.unwrap(), 2);
    slow.declare(&origin(), Demand::default(), TERM).await.unwrap();
    assert_about(slow.reserve(&origin(), 1, HOUR).await.unwrap() - moment, 2);
    assert!(fast.reserve(&origin(), 1, moment).await.unwrap() <= moment * 4);
}
