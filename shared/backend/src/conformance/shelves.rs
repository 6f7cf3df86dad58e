//! What every adapter of [`Shelves`] does.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use rowcrew_contract::ports::{Replaces, Shelf, Shelves, Stock};

use super::{bytes, key, namesakes};

pub trait Fixture {
    /// Another user of the same store.
    async fn shelves(&self) -> Arc<dyn Shelves>;

    /// The entries that take up room, expired or not.
    fn stored(&self) -> usize;
}

macro_rules! shelves_suite {
    ($fixture:expr) => {
        $crate::conformance::suite! { $fixture;
            $crate::conformance::shelves: [
                values_outlive_their_writer_and_come_back_in_the_order_asked,
                a_value_replaces_only_what_it_may,
                shelves_share_nothing,
                entries_expire_and_are_removed,
                a_large_shelf_is_listed_in_pages_and_cleared,
            ]
        }
    };
}
pub(crate) use shelves_suite;

const HOUR: Duration = Duration::from_hours(1);

pub async fn values_outlive_their_writer_and_come_back_in_the_order_asked(fixture: &impl Fixture) {
    let (shelf, odd) = (shelf("a"), Bytes::from_static(&[0, 0xff, b'\n']));
    let items = vec![stock("z", "1"), stock("", ""), Stock { value: odd.clone(), ..stock("a\0\u{1}* é", "") }];
    assert_eq!(fixture.shelves().await.put(&shelf, items, Some(Duration::MAX)).await, Ok(vec![None; 3]));

    let shelves = fixture.shelves().await;
    let found = shelves.get(&shelf, keys(&["z", "a", "a\0\u{1}* é", "Z", "", "z"])).await.unwrap();
    assert_eq!(found, [Some(bytes("1")), None, Some(odd), None, Some(bytes("")), Some(bytes("1"))]);
    assert_eq!(shelves.get(&shelf, keys(&["y"])).await, Ok(vec![None]));
    assert_eq!(shelves.find(&shelf, "y").await, Ok(None));
    assert_eq!(shelves.get(&shelf, Vec::new()).await, Ok(Vec::new()));
    assert_eq!(shelves.put(&shelf, Vec::new(), None).await, Ok(Vec::new()));
}

pub async fn a_value_replaces_only_what_it_may(fixture: &impl Fixture) {
    let (shelves, shelf) = (fixture.shelves().await, shelf("a"));
    let steps = [
        ("1", Replaces::Only(bytes("absent")), None),
        ("2", Replaces::Nothing, Some("1")),
        ("3", Replaces::Only(bytes("2")), Some("1")),
        ("4", Replaces::Only(bytes("1")), None),
        ("5", Replaces::Anything, None),
        ("6", Replaces::Nothing, Some("5")),
    ];
    let items = steps.iter().map(|(value, replaces, _)| Stock { replaces: replaces.clone(), ..stock("k", value) });
    assert_eq!(shelves.put(&shelf, items.collect(), None).await.unwrap(), steps.map(|step| step.2.map(bytes)));
    assert_eq!(shelves.get(&shelf, keys(&["k"])).await.unwrap(), [Some(bytes("5"))]);
}

pub async fn shelves_share_nothing(fixture: &impl Fixture) {
    let shelves = fixture.shelves().await;
    let mut all = vec![shelf("a"), shelf("*"), shelf("a:b"), shelf("call:p/é")];
    all.extend(namesakes(&key("r")).map(|run| Shelf { project: run.project, ..shelf("a") }));
    for shelf in &all {
        let items = vec![stock("k", &format!("{shelf:?}")), stock("b:k", "")];
        assert_eq!(shelves.put(shelf, items, None).await, Ok(vec![None; 2]));
    }
    assert_eq!(shelves.clear(&all[0], None).await, Ok(2));
    for removed in [1, 0] {
        assert_eq!(shelves.clear(&all[1], Some("b:k")).await, Ok(removed));
    }
    for shelf in &all[1..] {
        assert_eq!(shelves.get(shelf, keys(&["k"])).await.unwrap(), [Some(bytes(&format!("{shelf:?}")))]);
    }
    let expected = [("*", 1), ("a:b", 2), ("call:p/é", 2)].map(|(name, entries)| (name.to_owned(), entries));
    assert_eq!(shelves.namespaces(&all[0].project).await.unwrap(), expected);
}

pub async fn entries_expire_and_are_removed(fixture: &impl Fixture) {
    let (shelves, shelf, brief) = (fixture.shelves().await, shelf("a"), Some(Duration::from_millis(50)));
    let forced = |key| Stock { replaces: Replaces::Anything, ..stock(key, "new") };
    let items = ["gone", "refilled", "renewed", "kept"].map(|key| stock(key, "old"));
    shelves.put(&shelf, items.into(), brief).await.unwrap();
    shelves.put(&shelf, vec![forced("renewed")], Some(HOUR)).await.unwrap();
    shelves.put(&shelf, vec![forced("kept")], None).await.unwrap();
    shelves.put(&shelf, vec![stock("kept", "refused")], brief).await.unwrap();
    tokio::time::sleep(Duration::from_millis(100)).await;

    assert_eq!(shelves.put(&shelf, vec![stock("refilled", "new")], None).await, Ok(vec![None]));
    let (found, new) = (shelves.get(&shelf, keys(&["gone", "refilled", "renewed", "kept"])).await, Some(bytes("new")));
    assert_eq!(found.unwrap(), [None, new.clone(), new.clone(), new]);
    assert_eq!(shelves.namespaces(&shelf.project).await.unwrap(), [("a".to_owned(), 3)]);
    assert_eq!(shelves.list(&shelf, None, 100).await.unwrap().entries.len(), 3);
    assert_eq!(shelves.find(&shelf, "kept").await.unwrap().unwrap().expires_in, None);
    let left = shelves.find(&shelf, "renewed").await.unwrap().unwrap().expires_in.unwrap();
    assert!(HOUR / 2 < left && left < HOUR, "{left:?}");
    shelves.sweep().await.unwrap();
    assert_eq!(fixture.stored(), 3);
}

pub async fn a_large_shelf_is_listed_in_pages_and_cleared(fixture: &impl Fixture) {
    let (shelves, shelf) = (fixture.shelves().await, shelf("a"));
    let all: Vec<String> = (10_000..31_000).map(|number| number.to_string()).collect();
    shelves.put(&shelf, all.iter().map(|key| stock(key, key)).collect(), None).await.unwrap();
    let (mut listed, mut from) = (Vec::new(), None);
    loop {
        let page = shelves.list(&shelf, from, 1_000).await.unwrap();
        assert!(page.entries.len() < 3_000 && page.entries.iter().all(|entry| entry.value == entry.key));
        listed.extend(page.entries.into_iter().map(|entry| entry.key));
        from = page.next;
        if from.is_none() {
            break;
        }
    }
    listed.sort();
    assert!(listed == all);
    assert_eq!(shelves.clear(&shelf, None).await, Ok(21_000));
    assert_eq!((fixture.stored(), shelves.namespaces(&shelf.project).await), (0, Ok(Vec::new())));
}

pub fn shelf(namespace: &str) -> Shelf {
    Shelf { project: key("r").project, namespace: namespace.into() }
}

pub fn stock(key: &str, value: &str) -> Stock {
    Stock { key: key.into(), value: bytes(value), replaces: Replaces::Nothing }
}

pub fn keys(keys: &[&str]) -> Vec<String> {
    keys.iter().map(|key| key.to_string()).collect()
}
