//! Rules on the answer, and the columns that it makes.

use rowcrew_rows::{Survey, Type};

use super::rig::{Ran, Rig, ids};
use super::server::Server;
use crate::{CallEnd, Knowledge, Processed, Verdict};

/// Row `n` gets answer `n`. The result is the same whole and row by row.
async fn run(answers: &'static [(u16, &str)], node: &str) -> Ran {
    let server = Server::of(answers).await;
    let (mut rig, node) = (Rig::new(&server.url, ""), format!("{node}, path: 'x/${{id}}'"));
    let whole = rig.run(&node, &ids(answers.len())).await;
    rig.chunk_rows = 1;
    let cut = rig.run(&node, &ids(answers.len())).await;
    assert_eq!((&whole.rows, &whole.failures, &whole.warnings), (&cut.rows, &cut.failures, &cut.warnings));
    whole
}

#[tokio::test]
async fn names_come_from_the_first_answer_and_types_from_all() {
    const ANSWERS: &[(u16, &str)] = &[
        (204, ""),
        (200, "[]"),
        (404, r#"{"error": 1}"#),
        (200, r#"[{"n": 1, "m": "a"}, {"second": 1}]"#),
        (200, r#"{"late": true, "m": { "k": 1.0 }, "n": 9223372036854775808.5}"#),
    ];
    let ran = run(ANSWERS, "empty_on: 404").await;
    let expected = [
        r#"{"id":2,"n":null,"m":null}"#,
        r#"{"id":3,"n":1,"m":"a"}"#,
        r#"{"id":4,"n":9223372036854775808.5,"m":{"k":1.0}}"#,
    ];
    assert_eq!(ran.rows[2..], expected);
    assert_eq!((ran.codes(), ran.warned()), (vec![], vec!["extra_records", "extra_fields"]));
    assert!(ran.warnings[1].cause.ends_with("`late`"));
    let ran = run(ANSWERS, "learn: all, prefix: p_").await;
    assert_eq!(ran.rows[3], r#"{"id":3,"p_n":1,"p_m":"a","p_late":null}"#);
    assert_eq!(ran.codes(), [(2, "http_status")]);
    let ran = run(ANSWERS, "expand: true").await;
    assert_eq!(ran.rows[3..5], [r#"{"id":3,"n":1,"m":"a","second":null}"#, r#"{"id":3,"n":null,"m":null,"second":1}"#]);
}

#[tokio::test]
async fn expanding_keeps_every_rows_place() {
    const ANSWERS: &[(u16, &str)] = &[(200, r#"{"d": [5, null]}"#), (200, "{}"), (200, r#"{"d": 7}"#), (200, "<")];
    let ran = run(ANSWERS, "expand: true, records_path: d, status_column: s").await;
    let values = [(0, "5"), (0, "null"), (1, "null"), (2, "7"), (3, "null")];
    assert_eq!(ran.rows, values.map(|(id, value)| format!(r#"{{"id":{id},"value":{value},"s":200}}"#)));
    assert_eq!(ran.codes(), [(3, "invalid_answer")]);
    assert_eq!(run(ANSWERS, "records_path: typo, columns: { value: text }").await.warned(), ["no_records"]);
}

#[tokio::test]
async fn a_misfit_fails_its_row_and_teaches_nothing() {
    const ANSWERS: &[(u16, &str)] = &[
        (200, r#"{"Total": 1.5, "geo": {"n": 1}, "other": 1}"#),
        (200, r#"[{"total": 2.125, "geo": {"n": 2}}, {"total": 1, "geo": {"n": 2.5}}]"#),
        (200, r#"{"total": "free"}"#),
    ];
    for (ty, total) in [("decimal", "1.5"), ("'decimal(3)'", "1.500")] {
        let node = format!("expand: true, columns: {{ total: {ty}, n: {{ type: integer, path: geo.n }} }}");
        let ran = run(ANSWERS, &node).await;
        let first = format!(r#"{{"id":0,"total":{total},"n":1}}"#);
        assert_eq!(ran.rows, [&first, r#"{"id":1,"total":null,"n":null}"#, r#"{"id":2,"total":null,"n":null}"#]);
        assert_eq!(ran.codes(), [(1, "invalid_value"), (2, "invalid_value")]);
    }
}

#[tokio::test]
async fn an_answer_past_a_limit_fails_only_its_row() {
    let server =
        Server::of(&[(200, "[[[[[1]]]]]"), (200, r#"{"a":1,"b":1,"c":1,"d":1}"#), (200, r#"{"a":"::::"}"#)]).await;
    let mut rig = Rig::new(&server.url, "");
    (rig.context.limits.nesting, rig.context.limits.columns) = (4, 3);
    let ran = rig.run("path: 'x/${id}'", &ids(3)).await;
    assert_eq!(ran.codes(), [(0, "limit_exceeded"), (1, "limit_exceeded")]);
    assert_eq!(ran.rows[2], r#"{"id":2,"a":"::::"}"#);
}

#[tokio::test]
async fn no_column_replaces_another() {
    const ANSWERS: &[(u16, &str)] = &[(200, r#"{"id": 5, "id_2": 6, "status": "ok"}"#), (500, r#"{"id": 9}"#)];
    let ran = run(ANSWERS, "status_column: status, header_columns: { trace: X-TRACE, none: X-None }").await;
    assert_eq!(
        ran.rows,
        [
            r#"{"id":0,"id_3":5,"id_2":6,"status_2":"ok","status":200,"trace":"a, b","none":null}"#,
            r#"{"id":1,"id_3":null,"id_2":null,"status_2":null,"status":500,"trace":"a, b","none":null}"#,
        ]
    );
    assert_eq!(ran.warned(), ["column_clash"; 2]);
}

#[tokio::test]
async fn a_text_answer_is_untouched() {
    let ran =
        run(&[(200, " <a/>\n"), (200, "Fault"), (400, "no")], "response_format: text, fail_when: body LIKE 'F%'").await;
    assert_eq!(ran.rows[..2], [r#"{"id":0,"http_body":" <a/>\n"}"#, r#"{"id":1,"http_body":null}"#]);
    assert_eq!(ran.codes(), [(1, "answer_rejected"), (2, "http_status")]);
}

#[tokio::test]
async fn the_schema_follows_what_is_known() {
    let server = Server::of(&[(200, r#"{"a": 1}"#)]).await;
    let (rig, input) = (Rig::new(&server.url, ""), ids(1));
    let reply = rig.run("path: 0", &input).await.replies.pop();
    let finish = |reply| {
        let ends = [CallEnd::new(0..1, reply, None)];
        rig.calling("", &input.schema).finish(&rig.context, &input, &ends).unwrap()
    };
    let (survey, (skipped, nothing)) = (finish(reply).1.unwrap(), finish(None));
    assert!(skipped.failures.is_empty() && !nothing.unwrap().has_names());
    for (node, knowledge, added, absent) in [
        ("", Knowledge::Nothing, None, Some(Type::Pending)),
        ("", Knowledge::Early(&survey), Some(Type::Pending), None),
        ("learn: all", Knowledge::Early(&survey), None, Some(Type::Pending)),
        ("", Knowledge::Whole(&survey), Some(Type::Integer), None),
        ("", Knowledge::Whole(&Survey::default()), None, Some(Type::Null)),
        ("columns: { a: text }", Knowledge::Nothing, Some(Type::Text), None),
    ] {
        let (bound, warnings) = rig.bind(node, &input.schema, knowledge).unwrap();
        let schema = &bound.outputs[0];
        assert_eq!((schema.columns.get(1).map(|column| column.ty), schema.absent), (added, absent), "{knowledge:?}");
        assert_eq!(
            (bound.learns, warnings.len()),
            (!node.starts_with("columns"), usize::from(absent == Some(Type::Null)))
        );
    }
}

#[tokio::test]
async fn rules_decide_on_a_writes_answer() {
    const ANSWERS: &[(u16, &str)] =
        &[(200, r#"{"done": 1}"#), (200, r#"{"error": 1}"#), (202, "wait"), (409, "{}"), (500, "down")];
    let (refused, unknown) = ("fail http_status", "unknown outcome_unknown");
    let (again, rejected, invalid) = ("retry answer_rejected", "done answer_rejected", "done invalid_answer");
    for (rules, expected) in [
        ("retries: 1", ["", "", "", refused, unknown]),
        ("fail_when: body.error IS NOT NULL", ["", rejected, invalid, refused, unknown]),
        ("retry_when: body.done IS NULL", ["", again, invalid, again, unknown]),
        ("retry_when: 'status IN (202, 500)', fail_when: body.error = 1", ["", rejected, again, refused, again]),
        (r#"fail_when: "headers['X-Trace'] = 'a, b'", empty_on: [202, 409]"#, [rejected, rejected, "", "", unknown]),
        ("fail_when: { rules: [{ column: status, op: '=', value: 202 }] }", ["", "", rejected, refused, unknown]),
    ] {
        let verdicts = run(ANSWERS, &format!("write, {rules}")).await.verdicts;
        let summary = |verdict: &Verdict| match verdict {
            Verdict::Accept => String::new(),
            Verdict::Retry(failure) => format!("retry {}", failure.error.code),
            Verdict::Fail(failure) => match failure.processed {
                Processed::No => format!("fail {}", failure.error.code),
                Processed::Unknown => format!("unknown {}", failure.error.code),
                Processed::Yes => format!("done {}", failure.error.code),
            },
        };
        assert_eq!(verdicts.iter().map(summary).collect::<Vec<_>>(), expected, "{rules}");
    }
}
