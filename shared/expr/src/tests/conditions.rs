use rowcrew_contract::Code;
use serde_json::{Value, json};

use super::*;
use crate::{Condition, Test};

fn rows() -> Chunk {
    stream(&[
        ("n", Type::Integer, "1|5|~"),
        ("zip", Type::Text, "123||~"),
        ("day", Type::Date, "2024-01-01|2024-06-01|~"),
        ("j", Type::Json, r#"{"tags":["ab"],"n":2}|{"tags":[],"n":30}|~"#),
    ])
}

fn bind(condition: &Value) -> Result<Test> {
    let condition: Condition = serde_json::from_value(condition.clone()).unwrap();
    in_scope(&rows().schema, |scope| condition.bind(scope))
}

fn kept(condition: &Value) -> Vec<usize> {
    let (holds, failures) = bind(condition).unwrap().evaluate(&rows(), &parameters()).unwrap();
    assert!(failures.is_empty() && holds.iter().all(|holds| holds.is_some()));
    holds.values().set_indices().collect()
}

fn rule(column: &str, op: &str, value: Value) -> Value {
    json!({ "rules": [{ "column": column, "op": op, "value": value }] })
}

#[test]
fn each_rule_keeps_its_rows_and_null_is_false() {
    let cases: &[(&str, &str, Value, &[usize])] = &[
        ("n", "=", json!("5"), &[1]),
        ("n", "!=", json!(5), &[0]),
        ("n", "<", json!(1.5), &[0]),
        ("n", "<=", json!(5), &[0, 1]),
        ("day", ">", json!("2024-01-01"), &[1]),
        ("j.n", ">=", json!(10), &[1]),
        ("zip", "=", json!(123), &[0]),
        ("zip", "contains", json!(2), &[0]),
        ("zip", "contains", json!("%"), &[]),
        ("j.tags", "contains", json!("ab"), &[0]),
        ("j.tags", "contains", json!("a"), &[]),
        ("n", "starts_with", json!(5), &[1]),
        ("zip", "ends_with", json!("3"), &[0]),
        ("zip", "matches", json!("^\\d+$"), &[0]),
        ("n", "in", json!([1, 3]), &[0]),
        ("n", "not_in", json!([1, 3]), &[1]),
        ("n", "in", json!([]), &[]),
        ("zip", "=", json!("' OR 1 = 1"), &[]),
        ("zip", "is_empty", Value::Null, &[1, 2]),
        ("j.tags", "is_not_empty", Value::Null, &[0]),
        ("n", "is_empty", Value::Null, &[2]),
    ];
    for (column, op, value, wanted) in cases {
        assert_eq!(kept(&rule(column, op, value.clone())), *wanted, "{column} {op} {value}");
    }
}

#[test]
fn a_condition_is_an_expression_or_all_or_any_of_its_rules() {
    let rules = json!([{ "column": "n", "op": ">", "value": 1 }, { "column": "zip", "op": "is_empty" }]);
    assert_eq!(kept(&json!({ "rules": rules })), [1]);
    assert_eq!(kept(&json!({ "match": "any", "rules": rules })), [1, 2]);
    assert_eq!(kept(&json!("NOT n = 1")), [1]);
    assert_eq!(kept(&json!(true)), [0, 1, 2]);
    assert!(kept(&json!("NULL")).is_empty());
}

#[test]
fn a_broken_rule_is_refused_at_its_setting() {
    let cases = [
        (rule("m", "=", json!(1)), Code::UnknownColumn, "rules.0.column"),
        (rule("n", "=", Value::Null), Code::InvalidSetting, "rules.0.value"),
        (rule("n", "in", json!(1)), Code::InvalidSetting, "rules.0.value"),
        (rule("n", "in", json!([1, [2]])), Code::InvalidSetting, "rules.0.value.1"),
        (rule("n", "is_empty", json!(false)), Code::InvalidSetting, "rules.0.value"),
        (rule("n", "=", json!("five")), Code::TypeMismatch, "rules.0.value"),
        (rule("zip", ">", json!(5)), Code::TypeMismatch, "rules.0.value"),
        (rule("zip", "matches", json!("(")), Code::InvalidExpression, "rules.0.value"),
        (json!({ "rules": [] }), Code::InvalidSetting, "rules"),
        (json!("n + 1"), Code::TypeMismatch, ""),
    ];
    for (condition, code, setting) in cases {
        let error = bind(&condition).unwrap_err();
        assert_eq!((error.code, error.setting.join(".").as_str()), (code, setting), "{condition}");
    }
}
