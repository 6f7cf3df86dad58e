//! A file of pipeline cases. `tests/README.md` describes it for those who write them.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use rowcrew_contract::format::refuse_newer;
use rowcrew_contract::{Code, Error, Limits, Literal};
use rowcrew_pipeline::{OneOrMany, Section, Span};
use schemars::JsonSchema;
use serde::Deserialize;

const VERSION: u32 = 1;

#[derive(Deserialize, JsonSchema)]
struct Heading {
    version: NonZeroU32,
}

#[derive(Deserialize, JsonSchema)]
struct Contents {
    cases: IndexMap<String, Step>,
}

/// A run, or under `then` a resume of it. What a resume does not set stays as it was.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Step {
    /// A mapping, or the path of a file.
    pub pipeline: Option<Literal>,
    /// New values for the pipeline, by dotted path.
    pub change: IndexMap<String, Literal>,
    pub files: IndexMap<String, Literal>,
    pub params: IndexMap<String, String>,
    pub secrets: IndexMap<String, String>,
    pub settings: IndexMap<String, String>,
    pub api: Option<Routes>,
    pub unknown: Option<String>,
    /// It starts another run in the same folder, and is no resume.
    pub new_run: bool,
    /// Why the case cannot run on a cluster.
    pub embedded_only: Option<String>,
    pub expect: Expected,
    pub then: Vec<Step>,
}

pub type Routes = IndexMap<String, OneOrMany<Answer>>;

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Answer {
    pub status: Option<u16>,
    pub headers: IndexMap<String, String>,
    pub body: Option<Literal>,
    pub delay: Span,
    pub drop: bool,
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Expected {
    pub exit: Option<i32>,
    pub error: Option<Message>,
    pub warnings: Option<Vec<Message>>,
    pub says: OneOrMany<String>,
    pub files: IndexMap<String, Literal>,
    pub absent: OneOrMany<String>,
    pub rows: IndexMap<String, Vec<Literal>>,
    pub counts: IndexMap<String, IndexMap<String, u64>>,
    pub requests: Option<Vec<String>>,
    pub headers: IndexMap<String, Literal>,
    pub calls: Option<usize>,
    pub calls_at_most: Option<usize>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Message {
    pub code: String,
    pub node: Option<String>,
    #[serde(default)]
    pub says: OneOrMany<String>,
}

pub fn parse(text: &str) -> Result<IndexMap<String, Step>, Vec<Error>> {
    let file = Section::parse(text, &Limits::default()).map_err(|error| vec![error])?;
    if let (Some((Heading { version },)), _) = file.read_part() {
        refuse_newer("case file", version.get(), VERSION).map_err(|error| vec![error])?;
    }
    let cases = match file.read::<(Heading, Contents)>(&["anchors"]) {
        (Some((_, Contents { cases })), problems) if problems.is_empty() => cases,
        (_, problems) => return Err(problems),
    };
    let is_misshapen = |case: &Step| case.pipeline.is_none() || case.then.iter().any(|step| !step.then.is_empty());
    match cases.iter().find(|(_, case)| is_misshapen(case)) {
        Some((name, _)) => {
            let cause = "a case needs a `pipeline`, and has its resumes in one `then`";
            Err(vec![Error::new(Code::InvalidSetting, cause).under(name)])
        }
        None => Ok(cases),
    }
}

/// A file's text: as it is written, or made from `{ header, line, count }`.
pub fn content(written: &Literal) -> Result<String, String> {
    let Literal::Map(fields) = written else {
        return written.scalar_text().map(str::to_owned).ok_or_else(|| format!("{} is no text", written.to_json()));
    };
    let field = |name| fields.get(name).and_then(Literal::scalar_text);
    match (field("header"), field("line"), field("count").and_then(|count| count.parse().ok()), fields.len()) {
        (Some(header), Some(line), Some(count), 3) => {
            Ok(crate::support::numbered(header, count, |n| line.replace("$n", &n.to_string())))
        }
        _ => Err(format!("{} is not `{{ header, line, count }}`", written.to_json())),
    }
}

#[test]
fn a_faulty_case_file_is_refused() {
    for (text, code) in [
        ("cases: {}", Code::MissingSetting),
        ("version: 2\nsuites: []", Code::NewerFormat),
        ("version: 1\ncases: { a: { pipeline: p.yaml, expect: { call: 1 } } }", Code::UnknownKey),
        ("version: 1\ncases: { a: { pipeline: p.yaml, api: { GET /: { stats: 1 } } } }", Code::UnknownKey),
        ("version: 1\ncases: { a: { expect: { calls: 1 } } }", Code::InvalidSetting),
    ] {
        assert_eq!(parse(text).err().map(|problems| problems[0].code), Some(code), "{text}");
    }
}
