use rowcrew_contract::Code;
use rowcrew_rows::{Chunk, Column, Schema, Type};

use super::Reshape;
use crate::gathering_rig::{Outcome, Rig, shown, written};

const CENTS: Type = Type::Decimal { scale: 2, fixed: true };

fn long(pivoted: Type, rows: &str) -> Rig {
    Rig::new(written(&[("k", Type::Text), ("p", pivoted), ("v", Type::Integer)], rows))
}

fn pivot(more: &str) -> String {
    format!("{{ mode: pivot, keys: k, pivot_column: p, value_column: v, {more} }}")
}

#[track_caller]
fn answer(rig: &Rig, settings: &str) -> Outcome {
    rig.answer::<Reshape>(settings).unwrap()
}

#[test]
fn columns_are_named_and_ordered_as_set() {
    use Type::*;
    for (ty, values, settings, wanted) in [
        (Text, "q10 ~ 10 q2 -3 9.5 Q1 q02x", "", "-3,9.5,10,Q1,q2,q02x,q10,null"),
        (CENTS, "1.50 -2.00 1.25", "", "-2.00,1.25,1.50"),
        (Timestamp, "2024-01-01T00:00:00.5Z 2024-01-01T00:00:00Z", "", "2024-01-01T00:00:00Z,2024-01-01T00:00:00.500Z"),
        (Integer, "10 ~ 2", "column_order: configured, prefix: m", "m10,mnull,m2"),
        (Integer, "10 ~ 2 3", "remap: { 10: Oct, 02: Feb, null: none }", "Feb,3,Oct,none"),
        (Integer, "1 2 3", r#"remap: "1 = w10\n\n2=w9\n3=a=b", column_order: mapped"#, "a=b,w9,w10"),
        (Text, "~ a", "remap: { null: none }", "a,none"),
        (Integer, "2", "values: '10, null; 2'", "2,10,null"),
        (Integer, "2", "values: [10, null, 2], column_order: configured", "10,null,2"),
    ] {
        let rows: Vec<String> = values.split(' ').map(|value| format!("a,{value},1")).collect();
        let found = answer(&long(ty, &rows.join(";")), &pivot(settings));
        assert_eq!(found.schema.names().skip(1).collect::<Vec<_>>().join(","), wanted, "{settings}");
    }
}

#[test]
fn listed_values_match_by_value_and_the_others_are_named() {
    let rig = long(CENTS, "a,2.50,1; b,7.00,2; a,3.00,3; a,~,4; a,7.00,5; a,7.00,6");
    let settings = pivot("values: [3, 2.5, 4]");
    assert!(!rig.bind::<Reshape>(&settings).unwrap().0.outputs[0].is_pending());
    let found = answer(&rig, &settings);
    assert_eq!((found.shown(), found.failures), ("k,2.5,3,4; a,1,3,~; b,~,~,~".into(), Vec::new()));
    assert!(found.warnings[0].cause.ends_with(r#"left out: "7.00", null"#), "{:?}", found.warnings);

    let many: Vec<String> = (0..60).map(|value| format!("a,{value},1")).collect();
    let found = answer(&long(Type::Integer, &many.join(";")), &pivot("values: 0"));
    assert!(found.warnings[0].cause.ends_with(r#""9", "10" and others"#), "{:?}", found.warnings);
}

#[test]
fn a_value_that_is_left_out_need_not_be_a_number() {
    let columns = [("k", Type::Text), ("p", Type::Text), ("v", Type::Json)];
    let rig = Rig::new(written(&columns, r#"a,price,1.5; a,colour,"red"; a,price,2"#));
    let found = answer(&rig, &pivot("values: price, aggregate: sum"));
    assert_eq!((found.shown(), found.failures), ("k,price; a,3.5".into(), Vec::new()));
    assert_eq!(answer(&rig, &pivot("aggregate: sum")).failures[0].1.code, Code::CastFailed);
}

#[test]
fn a_second_row_for_a_cell_fails_its_group() {
    let found = answer(&long(Type::Text, "a,x,1; b,x,2; b,y,3; a,y,4; b,y,~"), &pivot(""));
    assert_eq!(found.shown(), "k,x,y; a,1,4; b,~,~");
    let [(row, error)] = &found.failures[..] else { panic!("{:?}", found.failures) };
    assert_eq!((shown(row), error.code), ("b,~,~".into(), Code::PivotDuplicate));
    assert_eq!(error.cause, "where `k` is \"b\", column `y`: 2 rows have a value");
}

#[test]
fn too_many_values_and_clashing_names_stop_the_run() {
    for (ty, rows, settings, code) in [
        (Type::Text, "a,x,1; a,y,1; a,z,1", "max_columns: 2", Code::PivotTooWide),
        (Type::Text, "", "max_columns: 2, values: [x, y, z]", Code::PivotTooWide),
        (Type::Text, "a,k,1", "", Code::DuplicateColumn),
        (Type::Text, "a,null,1; a,~,1", "", Code::DuplicateColumn),
        (Type::Json, r#"a,1,1; a,"1",1"#, "", Code::DuplicateColumn),
        (Type::Text, "a,x,1; a,y,1", "remap: { x: y }", Code::DuplicateColumn),
        (Type::Integer, "", "values: [1, 1.0]", Code::DuplicateColumn),
    ] {
        assert_eq!(long(ty, rows).answer::<Reshape>(&pivot(settings)).unwrap_err().code, code, "{rows} {settings}");
    }
}

#[test]
fn an_empty_stream_has_nothing_to_learn_from() {
    let found = answer(&long(Type::Text, ""), &pivot(""));
    assert_eq!((found.shown(), found.schema.absent), ("k".into(), Some(Type::Null)));
}

#[test]
fn the_primary_key_stands_in_for_keys() {
    let plain = long(Type::Text, "a,x,1; a,y,2");
    let settings = "{ mode: pivot, primary_key: true, pivot_column: p, value_column: v }";
    assert_eq!(plain.problems::<Reshape>(settings), ["invalid_setting at primary_key"]);
    let columns =
        plain.input.schema.columns.iter().map(|column| Column { is_key: column.name != "v", ..column.clone() });
    let keyed = Rig::new(Chunk { schema: Schema::new(columns), ..plain.input.clone() });
    assert_eq!(answer(&keyed, settings).shown(), "k,x,y; a,1,2");
    assert_eq!(answer(&keyed, "{ mode: unpivot, primary_key: true }").shown(), "k,p,name,value; a,x,v,1; a,y,v,2");
}

#[test]
fn an_unpivot_keeps_every_value_exact() {
    let columns = [("id", Type::Integer), ("n", Type::Integer), ("d", CENTS), ("t", Type::Text), ("z", Type::Null)];
    let rig = Rig::new(written(&columns, "1,3,0.25,07,~; 2,~,~,~,~"));
    for (settings, ty, wanted) in [
        ("columns: [d, n]", "decimal", "id,name,value; 1,d,0.25; 1,n,3; 2,d,~; 2,n,~"),
        ("drop_nulls: true, name_column: a, value_column: b", "json", "id,a,b; 1,n,3; 1,d,0.25; 1,t,07"),
        ("columns: z", "null", "id,name,value; 1,z,~; 2,z,~"),
        ("columns: [z, t], drop_nulls: true", "text", "id,name,value; 1,t,07"),
    ] {
        let found = answer(&rig, &format!("{{ mode: unpivot, keys: id, {settings} }}"));
        assert_eq!((found.shown(), found.schema.columns[2].ty.to_string()), (wanted.into(), ty.into()));
    }
}

#[test]
fn a_number_with_no_room_for_the_common_places_fails_its_row() {
    let columns = [("n", Type::Integer), ("d", Type::Decimal { scale: 37, fixed: false })];
    let found = answer(&Rig::new(written(&columns, "1,0.5; 10,0.5")), "{ mode: unpivot }");
    assert_eq!(found.shown(), "name,value; n,1; d,0.5; n,~; d,~");
    assert_eq!((shown(&found.failures[0].0), found.failures[0].1.code), ("10,0.5".into(), Code::Overflow));
}

#[test]
fn preflight_finds_what_is_missing_or_misplaced() {
    for (settings, wanted) in [
        ("mode: pivot", &["missing_setting at pivot_column", "missing_setting at value_column"][..]),
        ("mode: pivot, keys: p, pivot_column: P, value_column: v", &["invalid_setting at pivot_column"]),
        ("mode: pivot, pivot_column: p, value_column: k, aggregate: sum", &["type_mismatch at value_column"]),
        ("mode: pivot, pivot_column: p, value_column: v, remap: Jan", &["invalid_setting at remap"]),
        ("mode: pivot, pivot_column: p, value_column: v, drop_nulls: true", &["invalid_setting at drop_nulls"]),
        (
            "mode: unpivot, keys: k, prefix: a, name_column: k",
            &["invalid_setting at prefix", "duplicate_column at name_column"],
        ),
        ("mode: unpivot, keys: k, columns: [k, q]", &["unknown_column at columns.1", "invalid_setting at columns.0"]),
        ("mode: unpivot, keys: [k, p, v]", &["invalid_setting at keys"]),
    ] {
        assert_eq!(long(Type::Text, "").problems::<Reshape>(&format!("{{ {settings} }}")), wanted, "{settings}");
    }
}
