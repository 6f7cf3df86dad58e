//! A lookup in a second stream, against a plain model.

use fastrand::Rng;
use rowcrew_contract::Code;
use rowcrew_rows::{Chunk, Type, links};

use super::Lookup;
use crate::gathering_rig::{Rig, Row, table, written};

const MONEY: Type = Type::Decimal { scale: 2, fixed: true };

fn rig(input: Chunk, side: Chunk) -> Rig {
    Rig { side: Some(side), ..Rig::new(input) }
}

#[test]
fn a_lookup_is_a_plain_nested_loop_however_the_streams_are_cut() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (keys, places) = ([1, 4, 40][rng.usize(..3)], [".00", ""][rng.usize(..2)]);
        let mut rows = |places: &str| -> Vec<Row> {
            let count = [0, 1, 10, 40][rng.usize(..4)];
            let row = |number: usize| {
                let key = (rng.u8(..8) > 0).then(|| format!("{}{places}", rng.usize(..keys)));
                vec![
                    key,
                    rng.choice([Some(""), Some("a"), None]).flatten().map(str::to_owned),
                    Some(number.to_string()),
                ]
            };
            (0..count).map(row).collect()
        };
        let (own, theirs) = (rows(""), rows(places));
        let (join, matches) = (["left", "inner"][rng.usize(..2)], ["first", "all", "error"][rng.usize(..3)]);

        let (mut wanted, mut failed) = (Vec::<Row>::new(), Vec::new());
        for row in &own {
            let is_match = |other: &&Row| {
                let key = row[0].as_ref().map(|key| format!("{key}{places}"));
                key.is_some() && row[1].is_some() && key == other[0] && row[1] == other[1]
            };
            let mut found: Vec<_> = theirs.iter().filter(is_match).map(|other| other[2].clone()).collect();
            match (found.len(), matches) {
                (0, _) if join == "left" => found.push(None),
                (2.., "first") => found.truncate(1),
                (2.., "error") => {
                    found = vec![None];
                    failed.push(row.clone());
                }
                _ => {}
            }
            wanted.extend(found.into_iter().map(|value| row.iter().cloned().chain([value]).collect()));
        }

        let their_key = if places.is_empty() { Type::Integer } else { MONEY };
        let rig = rig(
            table(&[("a", Type::Integer), ("b", Type::Text), ("row", Type::Integer)], &own),
            table(&[("x", their_key), ("y", Type::Text), ("other", Type::Integer)], &theirs),
        );
        let settings = format!("{{ with: side, on: {{ a: x, b: y }}, join: {join}, matches: {matches} }}");
        let outcome = rig.run::<Lookup>(&settings, seed).unwrap();
        assert_eq!(outcome.rows, wanted, "seed {seed}");
        assert!(outcome.failures.iter().all(|(_, error)| error.code == Code::SeveralMatches));
        assert_eq!(outcome.failures.into_iter().map(|(row, _)| row).collect::<Vec<_>>(), failed, "seed {seed}");
    }
}

#[test]
fn keys_of_two_types_match_where_their_values_are_equal() {
    let fine = Type::Decimal { scale: 30, fixed: false };
    for (one, other, wanted) in [
        ((Type::Integer, "7"), (MONEY, "7.00"), true),
        ((Type::Integer, "7"), (MONEY, "7.01"), false),
        ((Type::Integer, "9223372036854775807"), (fine, "0.5"), false),
        ((MONEY, "-0.50"), (fine, "-0.5"), true),
        ((Type::Float, "0.1"), (MONEY, "0.10"), true),
        ((Type::Float, "9007199254740992"), (Type::Integer, "9007199254740993"), false),
        ((Type::Float, "-0"), (Type::Float, "0"), true),
        ((Type::Date, "2024-01-31"), (Type::Timestamp, "2024-01-31T00:00:00Z"), true),
        ((Type::Date, "2024-01-31"), (Type::Timestamp, "2024-01-31T00:00:01Z"), false),
        ((Type::Json, "7.0"), (Type::Integer, "7"), true),
        ((Type::Json, "\"A7\""), (Type::Integer, "7"), false),
        ((Type::Json, "\"A7\""), (Type::Text, "A7"), true),
        ((Type::Json, "\"2024-01-31\""), (Type::Date, "2024-01-31"), true),
        ((Type::Json, "1e1"), (Type::Json, "10"), true),
        ((Type::Json, "\"10\""), (Type::Json, "10"), false),
        ((Type::Text, "a"), (Type::Text, "A"), false),
        ((Type::Null, "~"), (Type::Null, "~"), false),
        ((Type::Null, "~"), (Type::Text, "a"), false),
    ] {
        for (own, theirs) in [(one, other), (other, one)] {
            let rig = rig(written(&[("k", own.0)], own.1), written(&[("k", theirs.0)], theirs.1));
            let outcome = rig.run::<Lookup>("{ with: side, on: k, join: inner }", 0).unwrap();
            assert_eq!(outcome.rows.len(), usize::from(wanted), "{own:?} and {theirs:?}");
        }
    }
}

fn few() -> Rig {
    let side = written(&[("key", Type::Integer), ("name", Type::Text), ("zip", Type::Text)], "2,Bo,007");
    rig(written(&[("id", Type::Integer), ("name", Type::Text)], "1,a; 2,b"), side)
}

#[test]
fn added_columns_are_chosen_and_prefixed_and_overwrite_none() {
    let run =
        |settings: &str| few().answer::<Lookup>(&format!("{{ with: side, on: {{ id: key }}, {settings} }}")).unwrap();
    let plain = run("");
    assert_eq!(plain.shown(), "id,name,name_2,zip; 1,a,~,~; 2,b,Bo,007");
    assert_eq!(plain.warnings.iter().map(|warning| warning.code).collect::<Vec<_>>(), [Code::ColumnClash]);
    assert_eq!(run("columns: ZIP; key, prefix: c_").shown(), "id,name,c_zip,c_key; 1,a,~,~; 2,b,007,2");
}

#[test]
fn a_joined_row_is_linked_to_both_of_its_rows() {
    let Rig { mut input, side: Some(mut side), .. } = few() else { panic!("there is no second stream") };
    input.positions = links::set(&input.positions, 0, [(0, "one"), (1, "two")]);
    side.positions = links::set(&side.positions, 1, [(0, "Bo")]);
    let found = rig(input, side).answer::<Lookup>("{ with: side, on: { id: key } }").unwrap().links;
    let slots = |link| [0, 1].map(|slot| links::find(link, slot).map(|found| str::from_utf8(found).unwrap()));
    assert_eq!([slots(&found[0]), slots(&found[1])], [[Some("one"), None], [Some("two"), Some("Bo")]]);
}

#[test]
fn every_problem_is_reported_at_its_setting() {
    assert_eq!(
        few().problems::<Lookup>("{ with: side, on: { id: zip, nope: key, name: nope }, columns: [zip, id, Zip] }"),
        [
            "type_mismatch at on.id",
            "unknown_column at on.nope",
            "unknown_column at on.name",
            "unknown_column at columns.1",
            "duplicate_column at columns.2"
        ]
    );
    assert_eq!(few().problems::<Lookup>("{ with: side, on: {} }"), ["invalid_setting at on"]);
    assert_eq!(Rig { side: None, ..few() }.problems::<Lookup>("{ on: id }"), ["missing_setting at with"]);
}
