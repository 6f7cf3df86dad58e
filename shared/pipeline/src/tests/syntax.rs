use rowcrew_contract::Code;

use super::*;
use crate::diagnostics::Source;

fn json(text: &str) -> String {
    let (tree, problems) = crate::syntax::parse(text, &Limits::default()).unwrap();
    assert_eq!(problems, []);
    tree.literal().to_json()
}

#[test]
fn files_read_exactly() {
    for (text, expected) in [
        ("[no, on, 00123, +4915, 0x1F, 2024-01-31]", r#"["no","on","00123","+4915","0x1F","2024-01-31"]"#),
        ("[.5, 1., .inf, 1_000, 1 2, '1', !!str 2]", r#"[".5","1.",".inf","1_000","1 2","1","2"]"#),
        ("[19.90, -0, 1e999, TRUE, ~, null]", "[19.90,-0,1e999,true,null,null]"),
        ("{ 1.0: a, true: b, null: c }", r#"{"1.0":"a","true":"b","null":"c"}"#),
        ("\u{feff}---\r\na: |\r\n  x\r\n  y\r\nb:\r\n", r#"{"a":"x\ny\n","b":null}"#),
        ("\u{feff}{\n\t\"a\":\t[\"\\uD83D\\uDE00\\/\",1.50,{}]\n}", r#"{"a":["😀/",1.50,{}]}"#),
        ("a: &x [1]\nb: *x", r#"{"a":[1],"b":[1]}"#),
        (
            "- &x { a: 1, b: 1 }\n- &y { b: 2, c: 2 }\n- { c: 3, <<: [*x, *y], a: 3 }",
            r#"[{"a":1,"b":1},{"b":2,"c":2},{"c":3,"a":3,"b":1}]"#,
        ),
        ("'<<': 1", r#"{"<<":1}"#),
    ] {
        assert_eq!(json(text), expected, "{text}");
    }
}

#[test]
fn slips_are_explained() {
    for (text, line, expected) in [
        ("a: 1\nb: {{param.api}}", 2, "starts with `{` for a mapping; put quotes"),
        ("a: 1\nb: {{param.api}}/v1", 2, "starts with `{` for a mapping; put quotes"),
        ("a: {var.exec.x}", 1, "starts with `{` for a mapping; put quotes"),
        ("a: { path: score/${id} }", 1, "the brace of `${`"),
        ("a: { path: score/${id}/x, b: 1 }", 1, "the brace of `${`"),
        ("a: [${id}]", 1, "the brace of `${`"),
        ("a:\n\tb: 1", 2, "indent with spaces"),
        ("a:\n  b: 1\n\tc: 1", 3, "indent with spaces"),
        ("a: note: this", 1, "holds `: `"),
        ("a: `Order Date` > 1", 1, "put quotes"),
        ("a: 'x' = b", 1, "after its closing quote"),
        ("op: !=", 1, "as a tag"),
        ("op: >=", 1, "quote the value"),
        ("a: *.csv", 1, "quote a value that starts with `*`"),
        ("a: \"C:\\data\"", 1, "use single quotes"),
        ("a: \"open\nb: 1", 1, "never closed"),
        ("a:\n    b: 1\n  c: 1", 3, "does not line up"),
        ("a: &x [*x]", 1, "inside the value that it names"),
        ("a: { <<: 1 }", 1, "merges mappings"),
        ("a: 1\n---\nb: 1", 2, "second YAML document"),
        ("a: 1\n\0b: 1", 2, "NUL"),
        ("nodes:\n  a: {}\n  b: {}\n  a: {}", 4, "duplicate key `a`: it is on line 2 and again on line 4"),
        ("{\"a\": 1, \"a\": 2}", 1, "duplicate key `a`"),
        ("{\"a\": \"\\uD83D\"}", 1, "surrogate"),
    ] {
        let error = problems(text).remove(0);
        let place = Source::new("p.yaml", text, &Limits::default()).locate(&error).unwrap();
        assert!(error.explanation().contains(expected), "{text}: {error}");
        assert_eq!((error.code, place.line), (Code::InvalidYaml, line), "{text}: {error}");
    }
}

#[test]
fn limits_are_refused_by_name() {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n}, ").repeat(9));
    let laughs = format!("a0: &a0 lol\n{}", (0..30).map(level).collect::<String>());
    let chain: String = (0..200).map(|n| format!("a{}: &a{} [*a{n}]\n", n + 1, n + 1)).collect();
    for (text, setting) in [
        (laughs, "MAX_PIPELINE_SIZE"),
        ("#".repeat((4 << 20) + 1), "MAX_PIPELINE_SIZE"),
        (format!("a0: &a0 x\n{chain}"), "MAX_NESTING"),
        ("[".repeat(100_000), "MAX_NESTING"),
        ("[".repeat(100_000) + &"]".repeat(100_000), "MAX_NESTING"),
        ("- ".repeat(100_000), "MAX_NESTING"),
    ] {
        let error = problems(&text).remove(0);
        assert!(error.code == Code::LimitExceeded && error.explanation().contains(setting), "{error}");
    }
    let deepest = "[".repeat(128) + &"]".repeat(128);
    assert_eq!(json(&deepest), deepest);
}

#[test]
fn every_error_of_a_mangled_file_is_located_and_rendered() {
    let valid = "name: é # ü\nnodes:\n  a: &a { path: \"x\\ty\", connection: 'it''s', rows: [{ b: 1 }] }\n  \
                 b:\n    <<: *a\n    path: |\n      😀 text\n    columns:\n      c: { format: f }\n";
    let pieces: Vec<char> = "{}[]:,-#&*!|>'\"\\%?$ \t\r\n\u{feff}é😀1".chars().collect();
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..3000 {
        let mut text: Vec<char> = valid.chars().collect();
        for _ in 0..random.usize(1..5) {
            let at = random.usize(..text.len());
            let end = (at + random.usize(..4)).min(text.len());
            text.splice(at..end, random.choice(pieces.iter().copied()));
        }
        let text = String::from_iter(text);
        let mut errors = problems(&text);
        for (name, node) in Pipeline::parse(&text, &Limits::default()).map(|read| read.0.nodes).unwrap_or_default() {
            let mut found = node.read::<(Common, Call)>(&[]).1;
            found.push(Error::new(Code::InvalidTemplate, "bad").under("path").spanning(1..random.usize(..8)));
            errors.extend(found.into_iter().map(|error| error.under(&name).under("nodes")));
        }
        let source = Source::new("p.yaml", &text, &Limits::default());
        for error in errors {
            let rendered = source.render(&error, false, false);
            assert!(rendered.contains("p.yaml:"), "{text:?}\n{rendered}");
        }
    }
}
