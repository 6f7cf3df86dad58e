//! Says in users' words what the YAML parser stumbled on, and how to mend it.

use std::ops::Range;

use rowcrew_contract::Error;

use super::{line_starts, malformed};

const QUOTE: &str = "put quotes around the whole value";
const INDENT: &str = "indent the keys of one mapping, and the items of one list, by the same number of spaces";

pub(super) fn explain(complaint: &str, text: &str, at: usize) -> Error {
    let line_start = text[..at].rfind(['\n', '\r']).map_or(0, |end| end + 1);
    let (before, after) = (&text[line_start..at], text[at..].split(['\n', '\r']).next().unwrap_or_default());
    let line = &text[line_start..at + after.len()];
    let says = |words: &str| complaint.contains(words);
    let here = at..at + after.chars().next().map_or(0, char::len_utf8);

    if says("flow") && before.ends_with('$') && after.starts_with('{') {
        let end = at + after.find('}').unwrap_or(0) + 1;
        let mend = format!("{QUOTE}, as in `{{ path: \"score/${{id}}\" }}`");
        return malformed("inside `{ }` or `[ ]`, YAML takes the brace of `${` for its own", mend, at - 1..end);
    }
    // The parser may point at the value above the tab.
    let blames_tab = says("a tab") || says("tabs ") || says("tab cannot");
    let searched = if blames_tab { &text[line_start..] } else { line };
    if let Some(tab) = indenting_tab(searched) {
        let tab = line_start + tab;
        return malformed("this line is indented with a tab", "indent with spaces", tab..tab + 1);
    }
    let (cause, mend) = if blames_tab {
        ("YAML does not allow a tab here", "use spaces")
    } else if says("mapping values are not allowed") && before.contains(": ") {
        ("this unquoted value holds `: `, which YAML takes for another key", QUOTE)
    } else if says("mapping values are not allowed") {
        ("a key cannot begin here", "line it up with the keys beside it, and see that the key above ends with `: `")
    } else if says("simple key") {
        ("this line, or the one above, is not `key: value`", "write a colon and a space after the key")
    } else if says("unknown anchor") {
        ("this alias has no anchor above it", "define the anchor with `&name`, or quote a value that starts with `*`")
    } else if says("anchor or alias") {
        ("YAML takes `*` for an alias and `&` for an anchor", QUOTE)
    } else if says("invalid Unicode") {
        ("this text has an escape that is no character", "write the character itself, or as in `\\U0001F600`")
    } else if says("escape") || says("hexadecimal") {
        ("inside double quotes, a backslash begins an escape", "use single quotes, or double the backslash")
    } else if says("trailing content") {
        ("the value goes on after its closing quote", "put the other kind of quotes around the whole value")
    } else if says("quoted scalar") {
        ("this quote is never closed", "close it, and indent any further lines of the text")
    } else if says("unexpected character") {
        ("an unquoted value cannot start with this character", QUOTE)
    } else if says("while scanning a block scalar") {
        (
            "YAML takes `>` or `|` for the start of a block of text",
            "quote the value, or begin the text on the next line",
        )
    } else if says("flow") || says("bracket") {
        (
            "a comma or a closing bracket is missing or misplaced",
            "match each `{` and `[`, and quote values that hold one",
        )
    } else if says("block") || says("indent") {
        ("this does not line up with what is above it", INDENT)
    } else {
        let mend = "check the quotes, the brackets and the indentation here";
        return malformed(format!("the file is not valid YAML: {complaint}"), mend, here);
    };
    malformed(cause, mend, here)
}

/// For a template that YAML took for a mapping.
pub(super) fn unquoted_template(bytes: Range<usize>) -> Error {
    let mend = format!("{QUOTE}, as in `\"{{{{param.api}}}}\"`");
    malformed("YAML takes an unquoted value that starts with `{` for a mapping", mend, bytes)
}

fn indenting_tab(text: &str) -> Option<usize> {
    let mut after_spaces = line_starts(text).map(|start| text.len() - text[start..].trim_start_matches(' ').len());
    after_spaces.find(|at| text[*at..].starts_with('\t'))
}
