use super::*;

fn read(name: &str, text: &str, settings: &str) -> Result<Outcome> {
    Desk::with(name, text.replace('\'', "\"")).read(&format!("path: {name}, {settings}"))
}

#[test]
fn records_are_found_and_keep_their_values() {
    let cases = [
        (
            "a.json",
            "\u{feff} [ {'a': 1}\r\n,\n{'b': {'c': ['}]']}} ] ",
            "",
            "{'a':1,'b':null} {'a':null,'b':{'c':['}]']}}",
        ),
        ("a.json", "{'a':\n12345678901234567890123}", "", "{'a':12345678901234567890123}"),
        ("a.json", "{'a':1}\n{'a':'1'}", "", "{'a':1} {'a':'1'}"),
        ("a.json", "[]", "", ""),
        ("a.json", "", "", ""),
        ("a.json", "{'x':[{'d':1},[]],'d':{'i':[{'a':1}],'n':{}},'z':null}", "records_path: d.i", "{'a':1}"),
        ("a.json", "[0,{'d':{'a':1}},2]", "records_path: '[1].d'", "{'a':1}"),
        ("a.json", "{'d':null}", "records_path: d", ""),
        ("a.ndjson", "{'a':'NA'}\r\n \r\n{'a':2}", "null_values: NA", "{'a':null} {'a':2}"),
        ("a.log", "{'a':1,'a':2}\n", "format: jsonl", "{'a':1,'a_2':2}"),
        ("a.jsonl", "{'ID':1}\n", "columns: { id: text, late: date }", "{'ID':'1','late':null}"),
        ("a.jsonl", "{'g':{'x':1.5}}\n", "columns: { x: { type: decimal, path: g.x } }", "{'g':{'x':1.5},'x':1.5}"),
    ];
    for (name, text, settings, rows) in cases {
        assert_eq!(read(name, text, settings).map(|outcome| outcome.rows()), Ok(rows.into()), "{text}");
    }
}

#[test]
fn a_broken_document_names_its_line() {
    let cases = [
        ("[{'a':1},\n{'a':", "", "line 2"),
        ("[{'a':1},\n{'a':2}\n", "", "line 3: the JSON is cut short"),
        ("[{'a':1}\n{'a':2}]", "", "line 2"),
        ("[{'a':1},\n]", "", "line 2"),
        ("[{'a':1},\n{\n'a':tru}]", "", "line 3"),
        ("[{'a':1},\n{\n'a':'x}\n]", "", "line 3"),
        ("[{'a':1}]\nx", "", "line 2"),
        ("a,b", "", "`format`"),
        ("{'d':[{'a':1}],\n'n':", "records_path: d", "line 2"),
        ("{'n':[1,],'d':[]}", "records_path: d", "line 1"),
        ("{'data':[]}", "records_path: date", "did you mean `data`"),
    ];
    for (text, settings, said) in cases {
        assert_says(&read("a.json", text, settings).unwrap_err(), Code::MalformedFile, &["a.json", said]);
    }
}

#[test]
fn a_bad_line_fails_its_row() {
    let outcome = read("a.jsonl", "{'a':1}\n\n{'a':\n[2]\n{'a':'x'}\n", "columns: { a: integer }").unwrap();
    assert_says(&outcome.failures[0].error, Code::MalformedRow, &["a.jsonl, line 3", "not JSON"]);
    assert_says(&outcome.failures[1].error, Code::MalformedRow, &["line 4", "not a JSON object"]);
    assert_says(&outcome.failures[2].error, Code::InvalidValue, &["line 5"]);
    assert_eq!(outcome.failed_rows, ["{'a':null}", "{'a':null}", "{'a':'x'}"]);
}

#[test]
fn limits_are_refused_by_name() {
    let (deep, long) = ("[".repeat(50_000), "x".repeat(300_000));
    let keys: Vec<String> = (0..10_001).map(|key| format!("{{\"k{key}\":1}}")).collect();
    let cases = [
        ("a.json", deep.clone(), "", "MAX_NESTING"),
        ("a.jsonl", deep.clone(), "", "MAX_NESTING"),
        ("a.json", format!("{{\"x\":{deep}"), "records_path: d", "MAX_NESTING"),
        ("a.json", format!("{{\"a\":\"{long}\"}}"), "", "records_path"),
        ("a.jsonl", long, "", "MAX_RECORD_SIZE"),
        ("a.jsonl", keys.join("\n"), "", "MAX_COLUMNS"),
    ];
    for (name, text, settings, setting) in cases {
        let mut desk = Desk::with(name, text);
        desk.context.limits.record_bytes = 100_000;
        let error = desk.read_by(&format!("path: {name}, {settings}"), 1000).unwrap_err();
        assert_says(&error, Code::LimitExceeded, &[setting]);
    }
}

#[test]
fn inline_rows_are_typed_at_once() {
    let desk = Desk::new();
    let outcome = desk.read("rows: [{ a: 1, b: '007' }, { a: 2.50, c: [1] }]").unwrap();
    assert_eq!((outcome.types().as_str(), outcome.learns), ("a:decimal b:text c:json", false));
    assert_eq!(desk.read("rows: [], columns: { a: date }").unwrap().types(), "a:date");
    assert_eq!(desk.read("rows: [{}, {}]").unwrap().rows(), "{} {}");
    let failed = desk.read("rows: [{ a: 1 }, { a: x }], columns: { a: integer }").unwrap();
    assert_eq!((failed.failures[0].row, failed.failed_rows), (1, vec!["{'a':'x'}".to_owned()]));
    assert_eq!(desk.read("columns: {}").unwrap_err().code, Code::MissingSetting);
    assert_eq!(desk.read("rows: [], skip_rows: 1").unwrap_err().setting, ["skip_rows"]);
}
