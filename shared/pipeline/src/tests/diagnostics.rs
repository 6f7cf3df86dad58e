use rowcrew_contract::Code;

use super::*;
use crate::diagnostics::Source;

fn source(text: &str) -> Source {
    Source::new("p.yaml", text, &Limits::default())
}

fn error(code: Code, path: &str) -> Error {
    path.rsplit('.').fold(Error::new(code, "it is wrong").mend("put it right"), Error::under)
}

#[test]
fn an_error_prints_like_a_compilers() {
    let source = source("nodes:\n  score:\n    prefx: a\n");
    let error = error(Code::UnknownKey, "nodes.score.prefx");
    let expected = "\
error[unknown_key]: it is wrong
 --> p.yaml:3:5
  |
3 |     prefx: a
  |     ^^^^^ in node `score`
  |
  = help: put it right";
    assert_eq!(source.render(&error, false, false), expected);
    assert!(source.render(&error, true, false).starts_with("warning[unknown_key]"));
    assert!(source.render(&error, false, true).contains('\u{1b}'));
    let unplaced = source.render(&Error::new(Code::Usage, "no").in_node("gone"), false, false);
    assert!(unplaced.starts_with("error[usage]: no") && unplaced.contains("node `gone`"), "{unplaced}");
}

#[test]
fn a_path_leads_to_its_place() {
    let text = "\u{feff}nodes: # é\r\n  é: { a: 'ü' , b: [x, y] } # ö\r\n  n:\r\n    c: \"q\" # ä\r\n    d:\r\n    e:\r\n      - 1\r\n";
    for (path, line, column, underlined) in [
        ("nodes", 1, 1, "nodes"),
        ("nodes.é", 2, 3, "é"),
        ("nodes.é.a", 2, 11, "'ü'"),
        ("nodes.é.b", 2, 20, "[x, y]"),
        ("nodes.é.b.1", 2, 24, "y"),
        ("nodes.n.missing", 3, 3, "n"),
        ("nodes.n.c", 4, 8, "\"q\""),
        ("nodes.n.c.0", 4, 8, "\"q\""),
        ("nodes.n.d", 5, 5, "d"),
        ("nodes.n.e", 6, 5, "e"),
    ] {
        let place = source(text).locate(&error(Code::InvalidSetting, path)).unwrap();
        assert_eq!((place.line, place.column, &text[place.bytes]), (line, column, underlined), "{path}");
    }
}

#[test]
fn a_span_maps_back_through_quotes_and_folds() {
    for text in [
        "k: é + bad + 1",
        "k: 'it''s bad' # c",
        "k: \"\\\"\\u00e9\\n\\\\ bad\" # c",
        "k: one\n  two bad\n",
        "k: | # c\n  'one'\n    bad\nl: 1",
        "k: >-\r\n  one\r\n  bad two\r\n\r\n# c\r\nl: 1",
        "{\"k\": \"\\uD83D\\uDE00 bad\"}",
    ] {
        let (tree, _) = crate::syntax::parse(text, &Limits::default()).unwrap();
        let at = tree.get("k").unwrap().text().unwrap().find("bad").unwrap();
        let place = source(text).locate(&error(Code::UnknownColumn, "k").spanning(at..at + 3)).unwrap();
        assert_eq!(&text[place.bytes], "bad", "{text}");
    }
}

#[test]
fn a_long_line_is_trimmed() {
    let text = format!("k: [{0}bad, {0}]", "é, ".repeat(50_000));
    let rendered = source(&text).render(&error(Code::InvalidSetting, "k.50000"), false, false);
    assert!(rendered.len() < 700 && rendered.contains("bad") && rendered.contains("p.yaml:1:150005"), "{rendered}");
}
