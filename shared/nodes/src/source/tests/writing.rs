use super::*;

fn rows(rows: &str) -> Chunk {
    Desk::new().read_by(&format!("rows: {rows}"), u64::MAX).unwrap().chunk
}

#[test]
fn each_format_is_written_exactly() {
    let two = r#"[{ a: 19.90, b: "x, \"y\"" }, { a: null, b: "" }]"#;
    let cases = [
        (two, "o.csv", "", "a,b\n19.90,\"x, \"\"y\"\"\"\n,\"\"\n"),
        (two, "o.jsonl", "", "{\"a\":19.90,\"b\":\"x, \\\"y\\\"\"}\n{\"a\":null,\"b\":\"\"}\n"),
        ("[{ a: 1 }, { a: 2 }]", "o.json", "", "[\n{\"a\":1},\n{\"a\":2}\n]\n"),
        ("[{ a: 'x,y', b: [1, 2] }]", "o.tsv", "", "a\tb\nx,y\t[1,2]\n"),
        ("[{ a: 1.5, b: x }]", "o", "format: csv, delimiter: '.'", "a.b\n\"1.5\".x\n"),
        ("[{ a: 1 }, { a: null }]", "o.csv", "", "a\n1\n\"\"\n"),
        (
            "[{ '=a': '=1,2', b: -1, c: -1 }, { c: '@x' }]",
            "o.csv",
            "escape_formulas: true",
            "'=a,b,c\n\"'=1,2\",-1,-1\n,,'@x\n",
        ),
        ("[], columns: { a: text, b: text }", "o.csv", "", "a,b\n"),
        ("[]", "o.json", "", "[]\n"),
        ("[]", "o.jsonl", "", ""),
    ];
    for (given, name, settings, text) in cases {
        let desk = Desk::new();
        desk.write(&format!("path: {name}, {settings}"), &rows(given), 1).unwrap();
        assert_eq!(desk.text(name), text);
    }
}

#[test]
fn a_path_that_reads_columns_gives_a_file_for_each_value_and_stays_in_its_folder() {
    let desk = Desk::new();
    let given =
        r#"[{ k: a, n: 1 }, { k: b, n: 2 }, { k: a, n: 3 }, { k: ../x }, { k: .. }, { k: "" }, {}, { k: "a\0" }]"#;
    let failures = desk.write("path: '{{param.day}}/${k}/o.csv'", &rows(given), 2).unwrap();
    assert_eq!(failures.iter().map(|failure| failure.row).collect::<Vec<_>>(), [3, 4, 5, 6, 7]);
    assert!(failures.iter().all(|failure| failure.error.code == Code::UnsafePathValue));
    assert_eq!([desk.text("mon/1/a/o.csv"), desk.text("mon/1/b/o.csv")], ["k,n\na,1\na,3\n", "k,n\nb,2\n"]);
    assert_eq!(std::fs::read_dir(desk.folder.path().join("mon/1")).unwrap().count(), 2);
}

#[test]
fn if_exists_fail_refuses_any_file_but_its_own() {
    let (desk, chunk) = (Desk::with("b.csv", "old"), rows("[{ k: a }, { k: b }]"));
    assert_eq!(desk.write("path: b.csv, if_exists: fail", &chunk, 1).unwrap_err().code, Code::FileExists);
    assert_eq!(desk.write("path: '${k}.csv', if_exists: fail", &chunk, 1).unwrap_err().code, Code::FileExists);
    assert_eq!((desk.text("b.csv").as_str(), desk.folder.path().join("a.csv").exists()), ("old", false));

    let load = desk.load("path: c.csv, if_exists: fail", &chunk.schema).unwrap();
    let (mut shelf, _) = desk.stage(&*load, &chunk, 1);
    for _ in 0..2 {
        load.publish(&desk.context, &mut shelf).unwrap();
        load.prepare(&desk.context, false).unwrap();
        assert_eq!(desk.text("c.csv"), "k\na\nb\n");
    }
}

#[test]
fn a_publish_that_fails_leaves_the_old_file() {
    let (desk, chunk) = (Desk::with("o.csv", "old"), rows("[{ k: a }]"));
    let load = desk.load("path: o.csv", &chunk.schema).unwrap();
    let (mut shelf, _) = desk.stage(&*load, &chunk, 1);
    shelf.pieces.push(Bytes::from_static(b"damaged"));
    assert_eq!(load.publish(&desk.context, &mut shelf).unwrap_err().code, Code::CorruptState);
    assert_eq!((desk.text("o.csv").as_str(), std::fs::read_dir(desk.folder.path()).unwrap().count()), ("old", 1));
}

#[test]
fn wrong_settings_are_found_before_any_row() {
    let cases = [
        ("path: o.doc", "path"),
        ("path: 'o.${k}'", "path"),
        ("path: '${kk}.csv'", "path"),
        ("path: o.json, delimiter: ';'", "delimiter"),
    ];
    for (settings, key) in cases {
        assert_eq!(Desk::new().load(settings, &rows("[{ k: a }]").schema).err().unwrap().setting, [key]);
    }
}
