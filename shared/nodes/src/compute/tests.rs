//! Sorts and windows, against a plain model.

use std::cmp::Ordering;

use fastrand::Rng;
use rowcrew_rows::{Lookalike, Positions, Schema, Type};

use super::Compute;
use crate::gathering_rig::{Rig, Row, shown, table, written};

const MONEY: Type = Type::Decimal { scale: 2, fixed: true };

/// Each column with the values that it takes, in ascending order. Those in one list are equal.
const COLUMNS: [(&str, Type, &[&[&str]]); 7] = [
    ("n", Type::Integer, &[&["-9223372036854775808"], &["-1"], &["0"], &["2"], &["10"], &["9223372036854775807"]]),
    ("d", MONEY, &[&["-10.00"], &["-0.01"], &["9.90"], &["100000000000000000000000000000000000.01"]]),
    ("t", Type::Text, &[&[""], &["B"], &["a"], &["a\0"], &["a text that is longer than a block of keys"], &["é"]]),
    ("f", Type::Float, &[&["-Infinity"], &["-0", "0"], &["0.5"], &["NaN"]]),
    ("j", Type::Json, &[&["true"], &["9", "9.0"], &["10"], &["[1]"], &["{}"]]),
    ("day", Type::Date, &[&["1969-12-31"], &["2024-01-31"]]),
    ("none", Type::Null, &[]),
];

/// The last column numbers the rows.
fn random_rows(rng: &mut Rng) -> (Rig, Vec<Row>) {
    let (count, is_skewed) = ([0, 1, 30, 120][rng.usize(..4)], rng.bool());
    let row = |number: usize| {
        let values = COLUMNS.iter().map(|(_, _, values)| {
            let equals = values.get(if is_skewed && rng.u8(..10) > 0 { 0 } else { rng.usize(..=values.len()) })?;
            Some(equals[rng.usize(..equals.len())].to_owned())
        });
        values.chain([Some(number.to_string())]).collect()
    };
    let rows: Vec<Row> = (0..count).map(row).collect();
    let columns: Vec<_> = COLUMNS.iter().map(|(name, ty, _)| (*name, *ty)).chain([("row", Type::Integer)]).collect();
    (Rig::new(table(&columns, &rows)), rows)
}

/// A column, whether it descends, and whether its nulls come first.
type Key = (usize, bool, bool);

fn random_keys(rng: &mut Rng, least: usize) -> (Vec<Key>, String) {
    let keys: Vec<Key> =
        (0..rng.usize(least..4)).map(|_| (rng.usize(..COLUMNS.len()), rng.bool(), rng.u8(..4) == 0)).collect();
    let entry = |&(column, descends, nulls_first): &Key| {
        let (direction, nulls) = (if descends { "desc" } else { "ASC" }, if nulls_first { "nulls first" } else { "" });
        format!("{} {direction} {nulls}", COLUMNS[column].0)
    };
    let text = keys.iter().map(entry).collect::<Vec<_>>().join(", ");
    (keys, text)
}

fn compare(keys: &[Key], one: &Row, other: &Row) -> Ordering {
    keys.iter().fold(Ordering::Equal, |order, &(column, descends, nulls_first)| {
        let place = |row: &Row| {
            let value = row[column].as_deref()?;
            COLUMNS[column].2.iter().position(|equals| equals.contains(&value))
        };
        order.then(match (place(one), place(other)) {
            (Some(one), Some(other)) if descends => other.cmp(&one),
            (Some(one), Some(other)) => one.cmp(&other),
            (one, other) if nulls_first => one.cmp(&other),
            (one, other) => other.cmp(&one),
        })
    })
}

#[test]
fn a_sort_is_a_plain_stable_sort_however_the_stream_is_cut() {
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let ((rig, mut rows), (keys, sort)) = (random_rows(&mut rng), random_keys(&mut rng, 1));
        rows.sort_by(|one, other| compare(&keys, one, other));
        let outcome = rig.run::<Compute>(&format!("{{ sort: [{sort}] }}"), seed).unwrap();
        assert_eq!(outcome.rows, rows, "seed {seed}: {sort}");
        let numbered = Positions::of_source(0, rows.len());
        assert!(outcome.positions.iter().eq((0..rows.len()).map(|row| numbered.get(row))), "seed {seed}");
    }
}

#[test]
fn a_window_counts_the_rows_before_each_in_its_partition_however_the_stream_is_cut() {
    for seed in 0..100 {
        let mut rng = Rng::with_seed(seed);
        let ((rig, rows), (order, order_by)) = (random_rows(&mut rng), random_keys(&mut rng, 0));
        let (partition, _) = random_keys(&mut rng, 0);
        let partition_by = partition.iter().map(|key| COLUMNS[key.0].0).collect::<Vec<_>>().join(", ");
        let ranked = |(at, row): (usize, &Row)| {
            let is_peer = |other: &&Row| compare(&partition, other, row).is_eq();
            let ties = rows[..at].iter().filter(is_peer).filter(|other| compare(&order, other, row).is_eq()).count();
            let mut lower: Vec<_> = rows.iter().filter(is_peer).filter(|it| compare(&order, it, row).is_lt()).collect();
            let rank = lower.len() + 1;
            lower.sort_by(|one, other| compare(&order, one, other));
            lower.dedup_by(|one, other| compare(&order, one, other).is_eq());
            row.iter().cloned().chain([rank, lower.len() + 1, rank + ties].map(|it| Some(it.to_string()))).collect()
        };
        let settings = format!(
            "{{ mode: window, partition_by: [{partition_by}], order_by: [{order_by}], \
             columns: {{ a: rank, b: DENSE_RANK(), c: row_number }} }}"
        );
        let outcome = rig.run::<Compute>(&settings, seed).unwrap();
        assert_eq!(outcome.rows, rows.iter().enumerate().map(ranked).collect::<Vec<Row>>(), "seed {seed}: {settings}");
        assert!(outcome.positions.iter().eq((0..rows.len()).map(|row| rig.input.positions.get(row))), "seed {seed}");
    }
}

fn few() -> Rig {
    let columns = [("n", Type::Integer), ("Order Date", Type::Text), ("item desc", Type::Text)];
    Rig::new(written(&columns, "2,b,x; 0,c,z; 4,a,y"))
}

#[test]
fn a_name_may_have_spaces_and_may_itself_end_in_desc() {
    for (sort, wanted) in [
        ("order date", ["4", "2", "0"]),
        ("'`Order Date`  DESC nulls last'", ["0", "2", "4"]),
        ("item desc", ["2", "4", "0"]),
        ("item desc desc", ["0", "4", "2"]),
    ] {
        let rows = few().answer::<Compute>(&format!("{{ sort: {sort} }}")).unwrap().rows;
        assert_eq!(rows.iter().map(|row| row[0].as_deref().unwrap()).collect::<Vec<_>>(), wanted, "{sort}");
    }
}

#[test]
fn a_row_that_fails_is_sorted_by_its_nulls() {
    let outcome = few().answer::<Compute>("{ columns: { n: 8 / n }, sort: n }").unwrap();
    assert_eq!(outcome.shown(), "n,Order Date,item desc; 2,a,y; 4,b,x; ~,c,z");
    assert_eq!(outcome.failures.iter().map(|(row, _)| shown(row)).collect::<Vec<_>>(), ["0,c,z"]);
}

#[test]
fn a_row_keeps_its_link() {
    let mut rig = few();
    rig.input.positions = rig.input.positions.with_links([&b"two"[..], b"", b"four"]);
    let links = |settings| rig.answer::<Compute>(settings).unwrap().links;
    assert_eq!(links("{ sort: n desc }"), [&b"four"[..], b"two", b""]);
    assert_eq!(links("{ mode: window, order_by: n, columns: { r: rank } }"), [&b"two"[..], b"", b"four"]);
}

#[test]
fn every_problem_is_reported_at_its_setting() {
    let problems = |settings| few().problems::<Compute>(settings);
    assert_eq!(
        problems("{ columns: { a: nope }, sort: [a, b desc, n down], order_by: n }"),
        [
            "invalid_setting at order_by",
            "unknown_column at columns.a",
            "unknown_column at sort.1",
            "unknown_column at sort.2"
        ]
    );
    assert_eq!(
        problems("{ mode: window, partition_by: x, order_by: y, columns: { r: ranks } }"),
        ["unknown_column at partition_by.0", "unknown_column at order_by.0", "unknown_function at columns.r"]
    );
    assert_eq!(problems("{ mode: window, sort: n }"), ["invalid_setting at sort", "missing_setting at columns"]);
}

#[test]
fn text_that_looks_like_dates_may_partition_but_not_order() {
    let mut rig = few();
    let mut columns = rig.input.schema.columns.to_vec();
    columns[1].lookalike = Some(Lookalike { cause: "it holds dates".into(), mend: "declare it".into() }.into());
    rig.input.schema = Schema::new(columns);
    assert_eq!(
        rig.problems::<Compute>(
            "{ mode: window, partition_by: Order Date, order_by: Order Date, columns: { r: rank } }"
        ),
        ["type_mismatch at order_by.0"]
    );
}
