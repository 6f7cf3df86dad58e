use bytes::Bytes;
use futures::future::join_all;
use rowcrew_contract::ids::{Attempt, Digest};
use rowcrew_contract::ports::Safety::{Behind, Durable, Fenced};
use rowcrew_contract::ports::{Append, Page, PageKey};
use rowcrew_contract::run::Status;
use rowcrew_contract::task::Payload;

use super::{Fixture, TERM, attempt, begin, end, inline, page, segment};
use crate::conformance::{bytes, key};

pub async fn only_the_lease_holder_passes_the_fence(fixture: &impl Fixture) {
    let (one, other, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let [first, second] = [1, 2].map(|number| page(&attempt(&key, 0, number), "a", "b"));
    assert!(!one.append(&first, segment("no run", Behind)).await.unwrap());
    let epoch = begin(&one, &key, 1).await;
    assert!(!one.append(&first, segment("unclaimed", Fenced)).await.unwrap());
    one.claim(&first.attempt, TERM).await.unwrap();
    assert!(one.append(&first, segment("intent", Fenced)).await.unwrap());
    assert!(!other.append(&first, segment("another holder's", Fenced)).await.unwrap());
    other.claim(&second.attempt, TERM).await.unwrap();
    assert!(!one.append(&first, segment("taken", Fenced)).await.unwrap());

    end(&one, &key, epoch, Status::Failed).await;
    begin(&one, &key, 2).await;
    other.claim(&Attempt { generation: 2, ..second.attempt.clone() }, TERM).await.unwrap();
    assert!(!other.append(&second, segment("an old generation's", Fenced)).await.unwrap());
    assert!(one.append(&first, segment("outcome", Durable)).await.unwrap());
    let segments = vec![inline("intent"), inline("outcome")];
    assert_eq!(one.pages(&key, "pay", None).await.unwrap(), [Page { first: bytes("a"), last: bytes("b"), segments }]);
}

pub async fn a_fenced_append_needs_the_claim_that_it_names(fixture: &impl Fixture) {
    let (one, other, key) = (fixture.holder().await, fixture.holder().await, key("r"));
    let page = page(&attempt(&key, 0, 1), "a", "b");
    let append = async |claim, safety| {
        one.append(&page, Append { claim: Some(Digest(claim)), ..segment("", safety) }).await.unwrap()
    };
    begin(&one, &key, 1).await;
    for (holder, claim) in [(&one, 1), (&other, 2), (&one, 3), (&one, 4)] {
        holder.ask(&key, 1, Digest(claim), TERM).await.unwrap();
    }
    assert!(!append(1, Fenced).await, "the lease is needed too");
    one.claim(&page.attempt, TERM).await.unwrap();
    one.abandon(&key, Digest(3)).await.unwrap();
    other.fill(&key, Digest(4), inline(""), None).await.unwrap();
    for claim in 1..=5 {
        assert_eq!(append(claim, Fenced).await, claim == 1, "{claim}");
    }
    assert!(append(2, Durable).await);
    assert_eq!(one.pages(&key, "pay", None).await.unwrap()[0].segments.len(), 2);
}

pub async fn an_attempt_has_a_page_for_each_first_position(fixture: &impl Fixture) {
    let (holder, key) = (fixture.holder().await, key("r"));
    let page = |first, last| page(&attempt(&key, 0, 1), first, last);
    begin(&holder, &key, 1).await;
    for (first, last) in [("m", "m"), ("c", "c"), ("x", "x"), ("m", "p")] {
        holder.append(&page(first, last), segment(last, Behind)).await.unwrap();
    }
    holder.compact(&page("x", "x"), bytes("x"), inline("all")).await.unwrap();
    let expected =
        [("c", "c", &["c"][..]), ("m", "p", &["m", "p"]), ("x", "x", &["all"])].map(|(first, last, texts)| Page {
            first: bytes(first),
            last: bytes(last),
            segments: texts.iter().map(|text| inline(text)).collect(),
        });
    assert_eq!(holder.pages(&key, "pay", None).await.unwrap(), expected);
    assert_eq!(holder.pages(&key, "pay", Some((bytes("n"), bytes("o")))).await.unwrap(), expected[1..2]);
}

pub async fn pages_are_found_by_overlap(fixture: &impl Fixture) {
    let (holder, key) = (fixture.holder().await, key("r"));
    begin(&holder, &key, 1).await;
    for (start, first, last) in [(0, "m", "p"), (1, "", "\0"), (2, "c", "f"), (3, "pé", "é")] {
        let page = page(&attempt(&key, start, 1), first, last);
        holder.append(&page, segment("", Behind)).await.unwrap();
        holder.append(&PageKey { site: "other".into(), ..page }, segment("", Behind)).await.unwrap();
    }
    for (range, firsts) in [
        (None, &["", "c", "m", "pé"][..]),
        (Some(("f", "m")), &["c", "m"]),
        (Some(("d", "e")), &["c"]),
        (Some(("f\0", "l")), &[]),
        (Some(("", "")), &[""]),
        (Some(("pz", "z")), &["pé"]),
    ] {
        let pages = holder.pages(&key, "pay", range.map(|(first, last)| (bytes(first), bytes(last)))).await.unwrap();
        assert!(pages.iter().all(|page| page.segments == [inline("")]));
        assert_eq!(pages.into_iter().map(|page| page.first).collect::<Vec<_>>(), firsts, "{range:?}");
    }
}

pub async fn any_range_finds_just_the_pages_that_overlap_it(fixture: &impl Fixture) {
    let (holder, key, mut random) = (fixture.holder().await, key("r"), fastrand::Rng::with_seed(3));
    let mut range = || {
        let mut position = || (0..random.usize(..5)).map(|_| [0, 1, 0x10, 0xff][random.usize(..4)]).collect::<Bytes>();
        let (one, other) = (position(), position());
        (one.clone().min(other.clone()), one.max(other))
    };
    begin(&holder, &key, 1).await;
    for start in (0..40).chain(0..10) {
        let (first, last) = range();
        let page = PageKey { first: first.clone(), last, ..page(&attempt(&key, start, 1), "", "") };
        holder.append(&page, segment("", Behind)).await.unwrap();
        if start % 4 == 0 {
            holder.compact(&page, first, inline("")).await.unwrap();
        }
    }
    let all = holder.pages(&key, "pay", None).await.unwrap();
    assert!(all.len() >= 40 && all.is_sorted_by_key(|page| &page.first));
    for (first, last) in std::iter::repeat_with(range).take(200) {
        let expected: Vec<_> = all.iter().filter(|page| page.first <= last && page.last >= first).cloned().collect();
        assert_eq!(holder.pages(&key, "pay", Some((first, last))).await.unwrap(), expected);
    }
}

pub async fn compacting_replaces_and_narrows(fixture: &impl Fixture) {
    let (holder, key) = (fixture.holder().await, key("r"));
    begin(&holder, &key, 1).await;
    let [compacted, retried] = [1, 2].map(|number| page(&attempt(&key, 0, number), "a", "z"));
    for page in [&compacted, &retried, &compacted] {
        holder
            .append(page, Append { segment: Payload::Blob("part".into()), safety: Behind, claim: None })
            .await
            .unwrap();
    }
    for _repeat in 0..2 {
        holder.compact(&compacted, bytes("k"), Payload::Blob("all".into())).await.unwrap();
    }
    let page =
        |last, name: &str| Page { first: bytes("a"), last: bytes(last), segments: vec![Payload::Blob(name.into())] };
    let pages = holder.pages(&key, "pay", None).await.unwrap();
    assert!(pages.len() == 2 && pages.contains(&page("k", "all")), "{pages:?}");
    assert_eq!(holder.pages(&key, "pay", Some((bytes("l"), bytes("z")))).await.unwrap(), [page("z", "part")]);
}

pub async fn no_acknowledged_append_is_lost(fixture: &impl Fixture) {
    let (reader, key) = (fixture.holder().await, key("r"));
    let writers = [fixture.holder().await, fixture.holder().await];
    begin(&reader, &key, 1).await;
    let texts: Vec<String> = (0..30).map(|number| number.to_string().repeat(number * 20)).collect();
    let write = async |start: u64| {
        let (writer, page) = (&writers[start as usize % 2], page(&attempt(&key, start, 1), "a", "b"));
        writer.claim(&page.attempt, TERM).await.unwrap();
        for (text, safety) in texts.iter().zip([Fenced, Behind, Durable].into_iter().cycle()) {
            assert!(writer.append(&page, segment(text, safety)).await.unwrap());
        }
    };
    join_all((0..16).map(write)).await;
    for writer in writers {
        fixture.kill(writer).await;
    }
    let segments = texts.iter().map(|text| inline(text)).collect();
    let expected = vec![Page { first: bytes("a"), last: bytes("b"), segments }; 16];
    assert!(reader.pages(&key, "pay", None).await.unwrap() == expected);
}

pub async fn a_budget_is_never_passed(fixture: &impl Fixture) {
    let (holders, key) = ([fixture.holder().await, fixture.holder().await], key("r"));
    let holder = &holders[0];
    let epoch = begin(holder, &key, 1).await;
    let spent = join_all(holders.iter().cycle().take(40).map(|holder| holder.spend(&key, "pay", 1, Some(25)))).await;
    assert_eq!(spent.iter().filter(|spent| **spent == Ok(true)).count(), 25);
    end(holder, &key, epoch, Status::Failed).await;
    begin(holder, &key, 2).await;
    for (site, calls, most, granted) in [
        ("pay", 1, Some(25), false),
        ("pay", -2, Some(5), true),
        ("pay", 3, Some(25), false),
        ("pay", 2, Some(25), true),
        ("pay", 5, None, true),
        ("pay", 1, Some(30), false),
        ("pay", 1, Some(u64::MAX), true),
        ("other", -5, None, true),
        ("other", 2, Some(1), false),
        ("other", 1, Some(1), true),
    ] {
        assert_eq!(holder.spend(&key, site, calls, most).await.unwrap(), granted, "{site} {calls} {most:?}");
    }
}
