mod model;

use rowcrew_contract::{Code, Error};
use rowcrew_rows::{Chunk, Lookalike, Schema, Type};

use crate::compute::Compute;
use crate::gathering_rig::{Outcome, Rig, shown, table, written};

const CENTS: Type = Type::Decimal { scale: 2, fixed: true };

fn settings(keys: &str, aggregate: &str) -> String {
    format!("{{ mode: group_by, keys: [{keys}], aggregates: {{ it: {aggregate:?} }} }}")
}

/// One aggregate over the whole of a column `x`.
#[track_caller]
fn whole(ty: Type, values: &[&str], aggregate: &str) -> Outcome {
    let rows: Vec<_> = values.iter().map(|value| vec![(*value != "~").then(|| value.to_string())]).collect();
    Rig::new(table(&[("x", ty)], &rows)).answer::<Compute>(&settings("", aggregate)).unwrap()
}

#[test]
fn each_aggregate_is_exact() {
    use Type::*;
    const MOST: &str = "9223372036854775807";
    let nines = "9".repeat(38);
    let (whole_units, negative) = (Decimal { scale: 0, fixed: true }, format!("-{nines}"));
    let cases: &[(Type, &[&str], &str, &str)] = &[
        (CENTS, &["0.10", "0.20", "~"], "SUM(x)", "0.30"),
        (Integer, &[MOST, MOST, "-9223372036854775807", "-1"], "SUM(x)", "9223372036854775806"),
        (whole_units, &[&nines, &nines, &negative], "SUM(x)", &nines),
        (Integer, &[MOST, MOST], "AVG(x)", MOST),
        (Integer, &[MOST, MOST], "SUM(CAST(x AS decimal))", "18446744073709551614"),
        (Integer, &["-1", "-1", "0", "~"], "AVG(x)", "-0.666666666667"),
        (Integer, &[MOST, "9223372036854775806"], "MEDIAN(x)", "9223372036854775806.5"),
        (CENTS, &["0.02", "9.00", "~", "0.01", "-5.00"], "MEDIAN(x)", "0.015"),
        (Integer, &["7", "7", "1", "7", "2"], "MEDIAN(x)", "7"),
        (Float, &["1.7e308", "1.7e308"], "MEDIAN(x)", "1.7e308"),
        (Float, &["1e100", "1", "-1e100"], "SUM(x)", "1"),
        (Float, &["1", "inf"], "AVG(x)", "Infinity"),
        (Float, &["0", "-0", "NaN", "-NaN"], "COUNT(DISTINCT x)", "2"),
        (Integer, &["3", "1", "3", "~"], "SUM(DISTINCT x) + avg(distinct x)", "6"),
        (Integer, &["1", "2", "~"], "ROUND(SUM(x * 10) / COUNT(*), 1)", "10.0"),
        (Integer, &["1", "2", "~"], "IF(COUNT(x) = 2, MAX(x) - MIN(x), 1 / 0)", "1"),
        (Text, &["~", "b", "a"], "FIRST(x)", "~"),
        (Text, &["b", "a", "~"], "LAST(x)", "~"),
        (Text, &["b", "", "~", "B", "é"], "MIN(x) || '<' || MAX(x)", "<é"),
        (Date, &["2024-02-01", "1969-12-31"], "MIN(x)", "1969-12-31"),
        (Boolean, &["false", "true"], "MAX(x)", "true"),
        (Text, &["", "~", "b", "a", "b"], "STRING_AGG(x, '; ')", "; b; a; b"),
        (Text, &["a", "b"], "STRING_AGG(x, '''') || STRING_AGG(x, '''''')", "a'ba''b"),
        (Text, &["b", "~", "a", "b", "c"], "STRING_AGG(DISTINCT x)", "b,a,c"),
        (Integer, &["1", "2", "3"], "STRING_AGG(x, IF(x = 3, ' and ', NULL))", "12 and 3"),
        (Text, &["a\"", "~", "a\""], "ARRAY_AGG(x)", r#"["a\"",null,"a\""]"#),
        (CENTS, &["2.00", "~", "1.50", "2.00", "~"], "ARRAY_AGG(DISTINCT x)", "[2.00,null,1.50]"),
        (Json, &["9", "10.50", "~", "-3"], "MAX(x)", "10.50"),
        (Json, &["9", "\"0.5\""], "SUM(x)", "9.5"),
        (Json, &["1", "1.0", "\"1\"", "[1]"], "COUNT(DISTINCT x)", "3"),
        (Json, &[r#"{"a":1}"#, r#"{"a":2}"#], "LAST(x).a", "2"),
    ];
    for (ty, values, aggregate, wanted) in cases {
        let outcome = whole(*ty, values, aggregate);
        assert_eq!((outcome.shown(), outcome.failures), (format!("it; {wanted}"), Vec::new()), "{aggregate}");
    }
}

#[test]
fn no_values_give_zero_or_null() {
    for (ty, values) in [(Type::Integer, &[][..]), (Type::Integer, &["~"]), (Type::Null, &["~"]), (Type::Json, &[])] {
        for function in ["SUM", "AVG", "MIN", "MAX", "FIRST", "LAST", "MEDIAN", "STRING_AGG"] {
            assert_eq!(whole(ty, values, &format!("{function}(x)")).shown(), "it; ~", "{function} of {ty}");
        }
        assert_eq!(whole(ty, values, "COUNT(x) + COUNT(DISTINCT x)").shown(), "it; 0");
        assert_eq!(whole(ty, values, "ARRAY_AGG(x)").shown(), if values.is_empty() { "it; ~" } else { "it; [null]" });
    }
}

#[test]
fn a_result_that_cannot_be_had_fails_its_group() {
    let nines = "9".repeat(38);
    let cases: &[(Type, &[&str], &str, Code)] = &[
        (Type::Integer, &["9223372036854775807", "1"], "SUM(x)", Code::Overflow),
        (Type::Decimal { scale: 0, fixed: true }, &[&nines, "1"], "SUM(x)", Code::Overflow),
        (Type::Decimal { scale: 0, fixed: true }, &[&nines], "AVG(x)", Code::Overflow),
        (Type::Float, &["1.7e308", "1.7e308"], "SUM(x)", Code::Overflow),
        (Type::Integer, &["~"], "1 / COUNT(x)", Code::DivisionByZero),
        (Type::Json, &["9", "\"10\""], "MAX(x)", Code::CastFailed),
    ];
    for (ty, values, aggregate, code) in cases {
        let outcome = whole(*ty, values, aggregate);
        assert_eq!((outcome.shown(), outcome.failures[0].1.code), ("it; ~".into(), *code), "{aggregate}");
    }
}

#[test]
fn a_joined_text_has_the_limit_of_a_record() {
    let mut rig = Rig::new(written(&[("k", Type::Text), ("x", Type::Text)], "a,abc; b,abc; a,def; b,def; b,g; b,h"));
    rig.limits.record_bytes = 7;
    for aggregate in ["STRING_AGG(x, '-')", "STRING_AGG(DISTINCT x, '-')"] {
        let outcome = rig.answer::<Compute>(&settings("k", aggregate)).unwrap();
        assert_eq!(outcome.shown(), "k,it; a,abc-def; b,~");
        let (row, error) = &outcome.failures[0];
        assert_eq!((shown(row), error.code), ("b,~".into(), Code::LimitExceeded));
        assert!(error.cause.starts_with("where `k` is \"b\", aggregate `it`"), "{error}");
    }
}

#[test]
fn a_row_whose_operand_fails_counts_with_null_there() {
    let rig = Rig::new(written(&[("x", Type::Integer)], "2; 0; 4"));
    let aggregates = "{ rows: COUNT(*), parts: SUM(1 / x), each: parts / rows }";
    let outcome = rig.answer::<Compute>(&format!("{{ mode: group_by, aggregates: {aggregates} }}")).unwrap();
    assert_eq!(outcome.shown(), "rows,parts,each; 3,0.75,0.25");
    let (row, error) = &outcome.failures[0];
    assert_eq!(
        (shown(row), error.code, error.setting.join(".")),
        ("0".into(), Code::DivisionByZero, "aggregates.parts".into())
    );
}

#[test]
fn equal_keys_are_one_group_and_keep_their_first_spelling() {
    let count = |ty, keys| Rig::new(written(&[("k", ty)], keys)).answer::<Compute>(&settings("k", "COUNT(*)")).unwrap();
    assert_eq!(count(Type::Json, r#"1.50; "1.5"; ~; 1.5"#).shown(), "k,it; 1.50,2; 1.5,1; ~,1");
    assert_eq!(count(Type::Text, "~;;a;A;~").shown(), "k,it; ~,2; ,1; a,1; A,1");
    assert_eq!(count(Type::Null, "~; ~").shown(), "k,it; ~,2");
    assert_eq!(count(Type::Null, "").shown(), "k,it");
}

#[test]
fn a_group_keeps_the_links_that_all_its_rows_share() {
    use rowcrew_rows::links::merge;
    let entry = |slot: u8, row: u8| [slot, 0, 0, 0, 1, 0, 0, 0, row];
    let links = [(7, 1), (8, 2), (7, 3), (7, 4)].map(|(one, other)| [entry(0, one), entry(1, other)].concat());
    let rows = written(&[("k", Type::Text)], "a; b; a; a");
    let positions = rows.positions.clone().with_links(links.iter().map(Vec::as_slice));
    let outcome = Rig::new(Chunk { positions, ..rows }).answer::<Compute>(&settings("k", "MEDIAN(1)")).unwrap();
    let mut merged = Vec::new();
    merge(&links[0], &links[2], &mut merged);
    assert_eq!(outcome.links, [merged, links[1].clone()]);
}

#[test]
fn preflight_names_the_cause_and_the_mend() {
    let mut rows = written(&[("k", Type::Text), ("n", Type::Integer), ("day", Type::Text)], "");
    let mut columns = rows.schema.columns.to_vec();
    columns[2].lookalike = Some(Lookalike { cause: "it holds dates".into(), mend: "declare it".into() }.into());
    rows.schema = Schema::new(columns);
    let rig = Rig::new(rows);
    for (aggregate, code, says) in [
        ("SUM(n) + n", Code::InvalidExpression, "`n` is neither a key nor inside an aggregate; add it to `keys`"),
        ("SUM(m)", Code::UnknownColumn, "unknown column `m`"),
        ("SUM(k)", Code::TypeMismatch, "a number is needed here, and this is text"),
        ("MAX(day)", Code::TypeMismatch, "it holds dates; declare it"),
        ("FIRST(day) > '01.01.2024'", Code::TypeMismatch, "it holds dates"),
        ("SUM(MAX(n))", Code::InvalidExpression, "outside any other aggregate"),
        ("SUM(*)", Code::InvalidExpression, "this kind of argument"),
        ("COUNT(DISTINCT k, n)", Code::InvalidExpression, "COUNT takes 1 argument"),
        ("COUNT()", Code::InvalidExpression, "COUNT takes 1 argument"),
        ("MEDIAN(DISTINCT n)", Code::InvalidExpression, "MEDIAN with DISTINCT"),
        ("STRING_AGG(k, ',' ORDER BY n)", Code::InvalidExpression, "`sort` the rows"),
        ("SUM(n) FILTER (WHERE day = 'x')", Code::InvalidExpression, "SUM(IF("),
        ("SUM(n) OVER ()", Code::InvalidExpression, "takes no OVER"),
        ("MEDAN(n)", Code::UnknownFunction, "did you mean `MEDIAN`?"),
    ] {
        let problems: Vec<Error> = rig.bind::<Compute>(&settings("k", aggregate)).err().unwrap_or_default();
        assert!(matches!(&problems[..], [one] if one.code == code && one.explanation().contains(says)), "{problems:?}");
    }
    let problems = |settings: &str| rig.problems::<Compute>(&format!("{{ mode: group_by, {settings} }}"));
    assert_eq!(
        problems("keys: [k, K, z], aggregates: { k: COUNT(*), a: SUM(k), b: a + z }"),
        [
            "duplicate_column at keys.1",
            "unknown_column at keys.2",
            "duplicate_column at aggregates.k",
            "type_mismatch at aggregates.a"
        ]
    );
    assert_eq!(problems("keys: []"), ["missing_setting at "]);
}
