use rowcrew_contract::ids::Attempt;
use rowcrew_contract::ports::{Hold, Lease};
use rowcrew_contract::run::{Run, Status};
use rowcrew_contract::task::Halt;

use super::{Fixture, TERM, attempt, begin, end, record, run};
use crate::conformance::key;

const HELD: Hold = Hold::Held(None);

pub async fn an_attempt_is_claimed_once(fixture: &impl Fixture) {
    let (one, other, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let attempt = attempt(&key, u64::MAX, 1);
    assert_eq!(one.claim(&attempt, TERM).await.unwrap(), Hold::Refused);
    begin(&one, &key, 1).await;
    assert_eq!(one.lease(&attempt).await.unwrap(), Lease::Unclaimed);
    let claims = tokio::join!(one.claim(&attempt, TERM), other.claim(&attempt, TERM), one.claim(&attempt, TERM));
    assert_eq!(<[_; 3]>::from(claims).iter().filter(|claim| **claim == Ok(HELD)).count(), 1);
    assert_eq!(other.lease(&attempt).await.unwrap(), Lease::Held);
}

pub async fn a_later_attempt_takes_the_lease(fixture: &impl Fixture) {
    let (one, other, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let [first, second, third] = [1, 2, 3].map(|number| attempt(&key, 0, number));
    let neighbour = attempt(&key, 1, 1);
    begin(&one, &key, 1).await;
    for attempt in [&first, &neighbour] {
        assert_eq!(one.claim(attempt, TERM).await.unwrap(), HELD);
    }
    assert_eq!(one.lease(&third).await.unwrap(), Lease::Unclaimed);
    assert_eq!(other.claim(&third, TERM).await.unwrap(), HELD);
    assert_eq!(one.claim(&second, TERM).await.unwrap(), Hold::Refused);
    assert_eq!(one.lease(&first).await.unwrap(), Lease::Released);
    one.release(&first).await.unwrap();
    assert_eq!(one.lease(&third).await.unwrap(), Lease::Held);
    assert_eq!(one.renew(&[first, neighbour, third], TERM).await.unwrap(), [Hold::Refused, HELD, Hold::Refused]);
}

pub async fn a_lease_is_released_or_lapses(fixture: &impl Fixture) {
    let (driver, worker, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let [released, lapsed, unclaimed] = [0, 1, 2].map(|start| attempt(&key, start, 1));
    begin(&driver, &key, 1).await;
    for attempt in [&released, &lapsed] {
        worker.claim(attempt, TERM).await.unwrap();
    }
    for attempt in [&released, &released, &unclaimed] {
        worker.release(attempt).await.unwrap();
    }
    assert_eq!(worker.renew(std::slice::from_ref(&released), TERM).await.unwrap(), [Hold::Refused]);
    fixture.kill(worker).await;
    for (attempt, lease) in [(released, Lease::Released), (lapsed, Lease::Lapsed), (unclaimed, Lease::Released)] {
        assert_eq!(driver.lease(&attempt).await.unwrap(), lease);
        assert_eq!(driver.claim(&attempt, TERM).await.unwrap(), Hold::Refused);
        assert_eq!(driver.claim(&Attempt { number: 2, ..attempt }, TERM).await.unwrap(), HELD);
    }
}

pub async fn a_lease_tells_the_halt_and_ends_with_its_generation(fixture: &impl Fixture) {
    let (holder, key) = (fixture.holder().await, key("r"));
    let old = attempt(&key, 0, 1);
    let renew = async || holder.renew(std::slice::from_ref(&old), TERM).await.unwrap()[0];
    let epoch = begin(&holder, &key, 1).await;
    holder.claim(&old, TERM).await.unwrap();
    for (start, halt) in [(1, Some(Halt::Failure)), (2, Some(Halt::Cancel))] {
        holder.commit(&key, epoch, record(Run { halt, ..run(&key, 1) })).await.unwrap();
        assert_eq!(renew().await, Hold::Held(halt));
        assert_eq!(holder.claim(&attempt(&key, start, 1), TERM).await.unwrap(), Hold::Held(halt));
    }
    end(&holder, &key, epoch, Status::Cancelled).await;
    assert_eq!(renew().await, Hold::Refused);
    assert_eq!(holder.claim(&attempt(&key, 3, 1), TERM).await.unwrap(), Hold::Refused);

    begin(&holder, &key, 2).await;
    holder.release(&old).await.unwrap();
    assert_eq!(holder.claim(&attempt(&key, 3, 1), TERM).await.unwrap(), Hold::Refused);
    assert_eq!(holder.claim(&Attempt { generation: 2, ..old.clone() }, TERM).await.unwrap(), HELD);
    assert_eq!(renew().await, Hold::Refused);
}
