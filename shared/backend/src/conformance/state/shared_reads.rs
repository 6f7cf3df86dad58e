use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::Asked;
use rowcrew_contract::run::Status;
use rowcrew_contract::task::Payload;

use super::{Fixture, Holder, TERM, begin, end, inline};
use crate::conformance::key;

const KEY: Digest = Digest(u128::MAX);

async fn ask(holder: &Holder, run: &str, generation: u32) -> Asked {
    holder.ask(&key(run), generation, KEY, TERM).await.unwrap()
}

pub async fn one_asker_fills_and_the_others_read(fixture: &impl Fixture) {
    let (one, other) = (fixture.holder().await, fixture.holder().await);
    for (run, value) in [("a", inline("")), ("b", Payload::Blob("large".into()))] {
        begin(&one, &key(run), 1).await;
        for _repeat in 0..2 {
            assert_eq!(ask(&one, run, 1).await, Asked::Yours);
            assert_eq!(ask(&other, run, 1).await, Asked::Busy);
        }
        assert_eq!(other.ask(&key(run), 1, Digest(0), TERM).await.unwrap(), Asked::Yours);
        one.fill(&key(run), KEY, value.clone(), None).await.unwrap();
        one.abandon(&key(run), KEY).await.unwrap();
        assert_eq!(ask(&other, run, 1).await, Asked::Filled(value));
    }
}

pub async fn a_claim_passes_on_when_abandoned_or_dead(fixture: &impl Fixture) {
    let (one, other) = (fixture.holder().await, fixture.holder().await);
    begin(&one, &key("r"), 1).await;
    ask(&one, "r", 1).await;
    other.abandon(&key("r"), KEY).await.unwrap();
    assert_eq!(ask(&other, "r", 1).await, Asked::Busy);
    one.abandon(&key("r"), KEY).await.unwrap();
    assert_eq!(ask(&other, "r", 1).await, Asked::Yours);
    assert_eq!(ask(&one, "r", 1).await, Asked::Busy);
    fixture.kill(other).await;
    assert_eq!(ask(&one, "r", 1).await, Asked::Yours);
}

pub async fn a_value_may_be_for_one_generation(fixture: &impl Fixture) {
    let (holder, run) = (fixture.holder().await, key("r"));
    let epoch = begin(&holder, &run, 1).await;
    holder.fill(&run, KEY, inline("failure"), Some(1)).await.unwrap();
    holder.fill(&run, Digest(0), inline("answer"), None).await.unwrap();
    assert_eq!(ask(&holder, "r", 1).await, Asked::Filled(inline("failure")));
    end(&holder, &run, epoch, Status::Failed).await;
    begin(&holder, &run, 2).await;
    assert_eq!(holder.ask(&run, 2, Digest(0), TERM).await.unwrap(), Asked::Filled(inline("answer")));
    assert_eq!(ask(&holder, "r", 2).await, Asked::Yours);
    holder.fill(&run, KEY, inline("retried"), None).await.unwrap();
    assert_eq!(ask(&holder, "r", 2).await, Asked::Filled(inline("retried")));
}
