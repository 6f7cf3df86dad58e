//! Says how what a run showed differs from what was expected, or from what another run showed.

use std::collections::BTreeMap;

use rowcrew_contract::Literal;
use serde_json::Value;

use super::format::{self, Expected, Message};
use crate::support::{Ended, Request};

pub struct Seen {
    pub ended: Ended,
    pub summary: Value,
    pub files: BTreeMap<String, String>,
    pub requests: Vec<Request>,
}

type Verdict = Result<(), String>;

pub fn against_expected(seen: &Seen, expected: &Expected) -> Verdict {
    ending(seen, expected)?;
    files(seen, expected)?;
    requests(seen, expected)?;
    for (node, counts) in &expected.counts {
        for (name, count) in counts {
            same(&format!("{node}.{name}"), &count.to_string(), &seen.summary["nodes"][node][name].to_string())?;
        }
    }
    Ok(())
}

/// How far a failed run came is a matter of timing, so only its error and its files count.
pub fn against_other(seen: &Seen, other: &Seen, is_first_step: bool) -> Verdict {
    let names = |seen: &Seen| seen.files.keys().cloned().collect::<Vec<_>>().join("\n");
    same("the list of files", &names(other), &names(seen))?;
    seen.files.iter().try_for_each(|(name, text)| same(name, &other.files[name], text))?;
    let succeeded = seen.ended.exit == Some(0);
    for part in if succeeded { &["/warnings", "/nodes"] } else { &["/error/code", "/error/node"] } {
        let text = |seen: &Seen| format!("{:#}", seen.summary.pointer(part).unwrap_or(&Value::Null));
        same(&format!("the summary's {part}"), &text(other), &text(seen))?;
    }
    if succeeded && is_first_step { same("the requests", &sent(other), &sent(seen)) } else { Ok(()) }
}

fn ending(seen: &Seen, expected: &Expected) -> Verdict {
    let Seen { ended, summary, .. } = seen;
    let exit = expected.exit.unwrap_or(expected.error.is_some().into());
    if ended.exit != Some(exit) {
        return Err(format!("expected exit status {exit}, got {:?}:\n{}", ended.exit, ended.stderr));
    }
    if let Some(error) = expected.error.as_ref().filter(|error| !fits(error, &summary["error"])) {
        return Err(format!("expected the error {error:?}, got {}", summary["error"]));
    }
    if let Some(warnings) = &expected.warnings {
        let got = summary["warnings"].as_array().map_or(&[][..], Vec::as_slice);
        if got.len() != warnings.len() || !warnings.iter().all(|warning| got.iter().any(|got| fits(warning, got))) {
            return Err(format!("expected the warnings {warnings:?}, got {}", summary["warnings"]));
        }
    }
    match expected.says.0.iter().find(|words| !ended.stderr.contains(*words)) {
        Some(words) => Err(format!("standard error lacks {words:?}:\n{}", ended.stderr)),
        None => Ok(()),
    }
}

fn fits(expected: &Message, got: &Value) -> bool {
    let message = got["message"].as_str().unwrap_or_default();
    got["code"] == expected.code.as_str()
        && expected.node.as_deref().is_none_or(|node| got["node"] == node)
        && expected.says.0.iter().all(|words| message.contains(words))
}

fn files(seen: &Seen, expected: &Expected) -> Verdict {
    let read = |name: &String| seen.files.get(name).ok_or(format!("{name} is not among {:?}", seen.files.keys()));
    for (name, written) in &expected.files {
        same(name, &format::content(written)?, read(name)?)?;
    }
    for (name, rows) in &expected.rows {
        same(name, &rows.iter().map(|row| row.to_json() + "\n").collect::<String>(), read(name)?)?;
    }
    match expected.absent.0.iter().find_map(|name| seen.files.get_key_value(name)) {
        Some((name, text)) => Err(format!("{name} should not exist, but holds {text:?}")),
        None => Ok(()),
    }
}

fn requests(seen: &Seen, expected: &Expected) -> Verdict {
    if let Some(requests) = &expected.requests {
        same("the requests, sorted", &sorted(requests.clone()), &sent(seen))?;
    }
    let calls = seen.requests.len();
    if let Some(count) = expected.calls.filter(|count| calls != *count) {
        return Err(format!("expected {count} calls, got {calls}"));
    }
    if let Some(count) = expected.calls_at_most.filter(|count| calls > *count) {
        return Err(format!("expected at most {count} calls, got {calls}"));
    }
    for (name, value) in &expected.headers {
        let got: Vec<_> = seen.requests.iter().map(|request| request.header(name)).collect();
        if got.is_empty() || got.iter().any(|got| *got != Literal::scalar_text(value)) {
            return Err(format!("expected the header {name} to be {}, got {got:?}", value.to_json()));
        }
    }
    Ok(())
}

fn sent(seen: &Seen) -> String {
    let line = |Request { method, target, body, .. }: &Request| {
        if body.is_empty() { format!("{method} {target}") } else { format!("{method} {target} {body}") }
    };
    sorted(seen.requests.iter().map(line).collect())
}

fn sorted(mut lines: Vec<String>) -> String {
    lines.sort();
    lines.join("\n")
}

/// Shows the first line that differs.
fn same(what: &str, expected: &str, got: &str) -> Verdict {
    if expected == got {
        return Ok(());
    }
    let index = expected.split('\n').zip(got.split('\n')).take_while(|(expected, got)| expected == got).count();
    let line = |text: &str| text.split('\n').nth(index).map_or("the end".into(), |line| format!("`{line}`"));
    Err(format!("{what}, line {}:\n  expected {}\n  got      {}", index + 1, line(expected), line(got)))
}

#[test]
fn every_kind_of_expectation_can_fail() {
    let right = "version: 1
cases:
  a:
    pipeline: { nodes: { s: { type: source, rows: [{ n: 1.50 }] },
                         c: { type: api_lookup, from: s, connection: api, path: x },
                         o: { type: load, from: c, path: o.jsonl } } }
    api: { GET /x: { body: { m: 2 } } }
    expect: ";
    let case = |expect: &str| format::parse(&format!("{right}{expect}")).unwrap().swap_remove("a").unwrap();
    let seen = super::play::play(&case("{}"), ".".as_ref(), super::play::Way::USUAL).unwrap().remove(0);
    assert_eq!(against_expected(&seen, &case("{ rows: { o.jsonl: [{ n: 1.50, m: 2 }] } }").expect), Ok(()));
    for wrong in [
        "{ exit: 2 }",
        "{ exit: 0, error: { code: overflow } }",
        "{ warnings: [{ code: rows_failed }] }",
        "{ says: nonsense }",
        "{ files: { o.jsonl: '' } }",
        "{ absent: o.jsonl }",
        "{ rows: { o.jsonl: [{ n: 1.5, m: 2 }] } }",
        "{ counts: { c: { rows_out: 2 } } }",
        "{ requests: [GET /y] }",
        "{ headers: { X-Key: k } }",
        "{ calls: 2 }",
        "{ calls_at_most: 0 }",
    ] {
        assert!(against_expected(&seen, &case(wrong).expect).is_err(), "{wrong}");
    }
}
