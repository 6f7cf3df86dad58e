//! Parquet and xlsx against other programs' readers and writers, which `formats.py` drives.

use std::process::Command;

use crate::support::{Ended, Project, numbered};

/// A value of each type, and below it one that a careless writer would spoil.
const VALUES: &str = r#"{"id":1,"note":"=1+1","price":19.90,"share":0.5,"ratio":0.1,"paid":true,"day":"2024-01-31","at":"2024-01-31T10:00:00.500Z","more":{"a":[1.10]},"none":null}
{"id":9007199254740993,"note":" 00123\r\n_x0041_\u0007","price":null,"share":0.123456789012345678,"ratio":0.30000000000000004,"paid":false,"day":"1850-03-01","at":"2024-01-31T10:00:00.000001Z","more":null,"none":null}
"#;
const TYPES: &str = "columns: { ratio: float, day: date, at: timestamp }";

fn python(project: &Project, step: &str) {
    let root = env!("CARGO_MANIFEST_DIR");
    let mut python = Command::new(format!("{root}/target/servers/python/bin/python"));
    let ended = python.args([&format!("{root}/tests/it/formats.py"), step]).current_dir(project.path("")).output();
    let ended = ended.expect("pyarrow and openpyxl are not installed: run the tests with `tests/run`");
    assert!(ended.status.success(), "{}", String::from_utf8_lossy(&ended.stderr));
}

fn copy(project: &Project, source: &str, load: &str, flags: &str) -> Ended {
    let nodes = format!("nodes:\n  rows: {{ type: source, {source} }}\n  out: {{ type: load, from: rows, {load} }}\n");
    project.write("copy.yaml", nodes);
    project.run(&format!("run copy.yaml {flags}"))
}

#[track_caller]
fn read(project: &Project, source: &str, name: &str) -> String {
    copy(project, source, &format!("path: {name}"), "").exits(0);
    project.read(name)
}

#[test]
fn our_parquet_has_exact_types_for_pyarrow_and_for_us() {
    let project = Project::new();
    project.write("in.jsonl", VALUES);
    copy(&project, &format!("path: in.jsonl, {TYPES}"), "path: out.parquet", "").exits(0);
    python(&project, "check_our_parquet");
    assert_eq!(read(&project, "path: out.parquet", "back.jsonl"), VALUES);
    assert_eq!(read(&project, "path: out.parquet, null_values: NA", "back.jsonl"), VALUES);
}

#[test]
fn our_xlsx_rounds_nothing_for_openpyxl_or_for_us() {
    let project = Project::new();
    project.write("in.jsonl", VALUES);
    copy(&project, &format!("path: in.jsonl, {TYPES}"), "path: out.xlsx, sheet: Q1 & Q2", "").exits(0);
    python(&project, "check_our_xlsx");
    assert_eq!(read(&project, "path: out.xlsx, columns: { more: json }", "back.jsonl"), VALUES);
}

#[test]
fn every_type_of_pyarrow_is_read_exactly() {
    let project = Project::new();
    python(&project, "write_every_parquet_type");
    let rows = read(&project, "path: in.parquet", "out.jsonl");
    let expected = concat!(
        r#"{"small":-1,"unsigned":18446744073709551615,"single":0.1,"money":19.90,"#,
        r#""huge":"1000000000000000000000000000000000000000000000","kind":"007","blank":"","bytes":"/wA=","#,
        r#""id":"00000000-0000-0000-0000-000000000001","millis":"1970-01-01T00:00:01.500Z","#,
        r#""whole_nanos":"1970-01-01T00:00:00.000002Z","nanos":"1969-12-31T23:59:59.999999999Z","clock":"10:30:00","#,
        r#""list":[1.50,null],"object":{"day":"2024-01-31","tags":["a"],"none":null},"map":{"1":"x"},"#,
        r#""document":{"a":1.10}}"#,
    );
    let (first, second) = rows.split_once('\n').unwrap();
    assert_eq!((first, second.matches(":null").count()), (expected, 17));
    copy(&project, "path: in.parquet", "path: by-row.jsonl", "--chunk-rows 1").exits(0);
    assert_eq!(project.read("by-row.jsonl"), rows);
}

#[test]
fn parquet_files_are_cut_united_and_converted() {
    let project = Project::new();
    python(&project, "write_parquet_files");
    for flags in ["", "--chunk-rows 333"] {
        copy(&project, "path: groups.parquet", "path: out.csv", flags).exits(0);
        assert_eq!(project.read("out.csv"), numbered("n,tags", 3000, |n| format!("{n},[{n}]")));
    }
    assert_eq!(read(&project, "path: part-*.parquet", "out.csv"), "n,sum,more\n1,1.5,\n2.5,2.25,x\n");
    assert_eq!(read(&project, "path: empty.parquet", "out.csv"), "n\n");

    let local = "path: spark.parquet, timezone: Europe/Berlin, columns: { at: timestamp }";
    assert_eq!(
        read(&project, local, "out.csv"),
        "at,day\n2024-07-01T10:00:00Z,31.01.2024\n9999-12-30T23:00:00Z,soon\n"
    );
    let dates = "path: spark.parquet, columns: { day: { type: date, format: '%d.%m.%Y' } }";
    copy(&project, dates, "path: out.csv", "").exits(1).says("invalid_value").says("spark.parquet, row 2");
    copy(&project, "path: brotli.parquet", "path: out.csv", "").exits(1).says("Brotli");
}

#[test]
fn a_workbook_is_read_as_it_looks() {
    let project = Project::new();
    python(&project, "write_workbooks");
    let orders = "path: orders.xlsx, sheet: orders, null_values: '#N/A'";
    copy(&project, orders, "path: out.jsonl", "").exits(0).says("skipped_lines").says("the formula in I7");
    let expected = [
        r#"{"id":1,"zip":"01067","total":19.90,"day":"2024-01-31","at":"2024-01-31T00:00:00Z","paid":true,"took":"10:30:00","mixed":"A7"}"#,
        r#"{"id":2,"zip":"10115","total":5.00,"day":"1900-01-01","at":"2024-07-01T12:30:15Z","paid":false,"took":"36:00:00","mixed":"7"}"#,
        r#"{"id":3,"zip":null,"total":null,"day":null,"at":null,"paid":null,"took":null,"mixed":null}"#,
    ];
    assert_eq!(project.read("out.jsonl").lines().collect::<Vec<_>>(), expected);
    let local = format!("{orders}, skip_rows: 2, timezone: Europe/Berlin, columns: {{ at: timestamp }}");
    assert!(read(&project, &local, "out.csv").contains("2024-07-01T10:30:15Z"));

    copy(&project, "path: orders.xlsx", "path: out.csv", "").exits(0).says("other_sheets");
    copy(&project, "path: orders.xlsx, sheet: Order", "path: out.csv", "").exits(1).says("did you mean `Orders`?");
    assert_eq!(
        read(&project, "path: mac.xlsx, columns: { day: date }", "out.csv"),
        "day,n\n2024-01-31,1\n2024-02-29,many\n"
    );
    assert_eq!(
        read(&project, "path: mac.xlsx, header: false, skip_rows: 2", "out.csv"),
        "column_1,column_2\n29.02.2024,many\n"
    );
    copy(&project, "path: mac.xlsx, columns: { n: integer }", "path: out.csv", "").exits(1).says("mac.xlsx, row 3");
    assert_eq!(read(&project, "path: stamped.xlsx", "out.csv"), "name,city\nAnn,Oslo\n");
    copy(&project, "path: stray.xlsx", "path: out.csv", "").exits(1).says("malformed_row").says("B602");
    let warned = copy(&project, "path: numerals.xlsx", "path: out.csv", "--chunk-rows 1").exits(0).says("in A3");
    assert_eq!(warned.stderr.matches("numbers_as_text").count(), 1, "{}", warned.stderr);
    let declared = copy(&project, "path: numerals.xlsx, columns: { count: text }", "path: out.csv", "").exits(0);
    assert!(!declared.stderr.contains("numbers_as_text"));
}

#[test]
fn a_damaged_file_is_an_error_or_is_read() {
    let project = Project::new();
    project.write("in.jsonl", VALUES);
    let mut random = fastrand::Rng::with_seed(7);
    for name in ["broken.parquet", "broken.xlsx"] {
        copy(&project, &format!("path: in.jsonl, {TYPES}"), &format!("path: {name}"), "").exits(0);
        let whole = std::fs::read(project.path(name)).unwrap();
        for round in 0..20 {
            let mut bytes = whole[..if round < 3 { round * whole.len() / 3 } else { whole.len() }].to_vec();
            for _ in 0..bytes.len().min(4) {
                let at = random.usize(..bytes.len());
                bytes[at] = random.u8(..);
            }
            project.write(name, bytes);
            let ended = copy(&project, &format!("path: {name}"), "path: out.jsonl", "");
            assert!(ended.exit == Some(0) || ended.stderr.contains("malformed_file"), "{round}: {}", ended.stderr);
        }
    }
}

#[test]
fn a_sheet_takes_no_more_rows_than_excel_opens() {
    let project = Project::new();
    project.write("in.jsonl", "{\"n\":null}\n".repeat(1 << 20));
    copy(&project, "path: in.jsonl", "path: out.xlsx", "").exits(1).says("limit_exceeded").says("1,048,575 rows");
    assert!(!project.path("out.xlsx").exists());
}
