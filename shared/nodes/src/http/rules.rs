//! The node's own rules on an answer, laid over the retry table.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use indexmap::IndexMap;
use rowcrew_connectors::http::{decode, status_line};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_expr::{Condition, Scope, Test};
use rowcrew_rows::{Chunk, Column, Parameters, RowFailure, Schema, Type, json};

use super::retry::{Policy, harmless};
use super::{CallSettings, records};
use crate::{BindContext, Processed, Verdict};

/// What a node does with a successful answer's body.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BodyUse {
    Json,
    Text,
    /// It need not be valid, unless a rule reads it as JSON.
    Unused,
}

pub struct Rules {
    empty_on: Vec<u16>,
    fail_when: Option<Rule>,
    retry_when: Option<Rule>,
    body: BodyUse,
    schema: Schema,
    limits: Limits,
}

struct Rule {
    setting: &'static str,
    test: Test,
    reads_status: bool,
    reads_body: bool,
    /// Set if it reads `headers`: the condition as text, which shows how it spells their names.
    spelling: Option<String>,
}

impl Rules {
    pub fn bind(settings: &CallSettings, body: BodyUse, context: &mut BindContext) -> Option<Self> {
        let body_type = if body == BodyUse::Text { Type::Text } else { Type::Json };
        let columns = [("status", Type::Integer), ("headers", Type::Json), ("body", body_type)];
        let schema = Schema::new(columns.map(|(name, ty)| Column::new(name, ty)));
        let mut rule = |key: &'static str, condition: &Option<Condition>| {
            let scope = Scope { schema: &schema, parameters: context.parameters, limits: context.limits };
            let rule = context.check(key, condition.as_ref().map(|rule| Rule::bind(key, rule, &scope)).transpose())?;
            let warnings = rule.iter().flat_map(|rule| rule.test.warnings());
            context.warnings.extend(warnings.map(|warning| warning.clone().under(key)));
            Some(rule)
        };
        let (fail_when, retry_when) =
            (rule("fail_when", &settings.fail_when), rule("retry_when", &settings.retry_when));
        let empty_on = settings.empty_on.iter().flat_map(|statuses| &statuses.0).map(|status| match status {
            200..600 => Ok(*status),
            _ => Err(Error::new(Code::InvalidSetting, format!("{status} is not the status of an answer"))
                .mend("use statuses from 200 to 599")),
        });
        let empty_on = context.check("empty_on", empty_on.collect())?;
        let mut rules =
            Self { empty_on, fail_when: fail_when?, retry_when: retry_when?, body, schema, limits: *context.limits };
        if body == BodyUse::Unused && rules.each().any(|rule| rule.reads_body) {
            rules.body = BodyUse::Json;
        }
        Some(rules)
    }

    /// Whether an accepted answer has no records, whatever its body.
    pub fn is_empty(&self, answer: &Answer) -> bool {
        answer.status == 204 || self.empty_on.contains(&answer.status)
    }

    pub fn has_empty_statuses(&self) -> bool {
        !self.empty_on.is_empty()
    }

    /// Whether anything but the status of a success matters.
    pub fn reads_answer(&self) -> bool {
        self.body != BodyUse::Unused || self.each().next().is_some()
    }

    pub fn apply(&self, reply: &Reply, policy: Policy, parameters: &Parameters) -> Verdict {
        let answer = match reply {
            Reply::Answered(answer) if self.empty_on.contains(&answer.status) => return Verdict::Accept,
            Reply::Answered(answer) => answer,
            Reply::Unusable { status: 200..300, .. } if !self.reads_answer() => return Verdict::Accept,
            _ => return policy.verdict(reply),
        };
        match (policy.verdict(reply), &self.retry_when) {
            (Verdict::Accept, _) => self.on_success(answer, parameters).unwrap_or_else(|error| policy.reject(error)),
            // `body.result IS NULL` is about a job that is not done, and gives no leave to repeat a write after a 500.
            (Verdict::Fail(failure), Some(rule))
                if (rule.reads_status || (failure.processed == Processed::No && !failure.unreachable))
                    && rule.holds(&self.row(answer, self.failed_body(answer)), parameters) == Ok(true) =>
            {
                still_unready(answer)
            }
            (verdict, _) => verdict,
        }
    }

    fn on_success(&self, answer: &Answer, parameters: &Parameters) -> Result<Verdict> {
        let body = self.body(answer);
        if self.each().next().is_none() {
            return body.map(|_| Verdict::Accept);
        }
        // A rule on the status or the headers holds whatever the body is.
        let row = self.row(answer, body.clone().ok().flatten());
        let holds = |rule: &Option<Rule>| match rule {
            Some(rule) if body.is_ok() || !rule.reads_body => rule.holds(&row, parameters),
            _ => Ok(false),
        };
        if holds(&self.retry_when)? {
            return Ok(still_unready(answer));
        }
        if holds(&self.fail_when)? {
            let cause = format!("`fail_when` holds for the answer {}", quoted(answer));
            return Err(Error::new(Code::AnswerRejected, cause)
                .mend("mend the row")
                .if_it_stops("or set `on_error: continue`"));
        }
        body.map(|_| Verdict::Accept)
    }

    /// Checks the body, and gives it if a rule reads it.
    fn body(&self, answer: &Answer) -> Result<Option<String>> {
        let wanted = self.each().any(|rule| rule.reads_body);
        match self.body {
            BodyUse::Unused => Ok(None),
            BodyUse::Text => decode(answer).map(|text| wanted.then(|| text.into_owned())),
            BodyUse::Json => {
                Ok(records::parse(&decode(answer)?, &self.limits)?.filter(|_| wanted).map(records::compact))
            }
        }
    }

    /// A failed answer is often not JSON, and is then one JSON string.
    fn failed_body(&self, answer: &Answer) -> Option<String> {
        self.body(answer).unwrap_or_else(|_| {
            let mut quoted = String::new();
            json::write_string(&decode(answer).ok()?, &mut quoted);
            Some(quoted)
        })
    }

    fn row(&self, answer: &Answer, body: Option<String>) -> Chunk {
        let spellings: Vec<&str> = self.each().filter_map(|rule| rule.spelling.as_deref()).collect();
        let headers = (!spellings.is_empty()).then(|| headers_json(answer, &spellings));
        let columns: Vec<ArrayRef> = vec![
            Arc::new(Int64Array::from(vec![i64::from(answer.status)])),
            Arc::new(StringArray::from(vec![headers])),
            Arc::new(StringArray::from(vec![body])),
        ];
        Chunk::numbered(self.schema.clone(), columns, 1)
    }

    fn each(&self) -> impl Iterator<Item = &Rule> {
        self.fail_when.iter().chain(&self.retry_when)
    }
}

impl Rule {
    fn bind(setting: &'static str, condition: &Condition, scope: &Scope) -> Result<Self> {
        // It reads a column if it cannot be bound without it.
        let reads = |name: &str| {
            let others = Schema::new(scope.schema.columns.iter().filter(|column| column.name != name).cloned());
            condition.bind(&Scope { schema: &others, ..*scope }).is_err()
        };
        let test = condition.bind(scope)?;
        if test.reads_row_links() {
            let cause = "a rule sees only the answer, and so neither `.item` nor a variable that is set for each row";
            return Err(Error::new(Code::InvalidSetting, cause).mend("compare the two in a `filter` after this node"));
        }
        Ok(Self {
            setting,
            test,
            reads_status: reads("status"),
            reads_body: reads("body"),
            spelling: reads("headers").then(|| format!("{condition:?}")),
        })
    }

    fn holds(&self, row: &Chunk, parameters: &Parameters) -> Result<bool> {
        let (held, failures) = self.test.evaluate(row, parameters)?;
        let Some(RowFailure { mut error, .. }) = failures.into_iter().next() else { return Ok(held.true_count() > 0) };
        error.cause = format!("`{}` cannot judge the answer: {}", self.setting, error.cause);
        Err(error)
    }
}

/// Header names have no case, so each header is given in lower case and as the conditions spell it.
fn headers_json(answer: &Answer, conditions: &[&str]) -> String {
    let in_name = |character: char| character.is_ascii_alphanumeric() || "-_".contains(character);
    let words = conditions.iter().flat_map(|condition| condition.split(move |character| !in_name(character)));
    let names = answer.header_lines().map(|(name, _)| name).chain(words);
    let headers: IndexMap<&str, String> = names.filter_map(|name| Some((name, header(answer, name)?))).collect();
    serde_json::Value::from_iter(headers).to_string()
}

/// All the values of a header, joined as HTTP allows.
pub fn header(answer: &Answer, name: &str) -> Option<String> {
    let values = answer.header_lines().filter(|(known, _)| known.eq_ignore_ascii_case(name));
    values.map(|(_, value)| value.to_owned()).reduce(|earlier, later| format!("{earlier}, {later}"))
}

fn still_unready(answer: &Answer) -> Verdict {
    let cause = format!("`retry_when` still holds for the answer {}", quoted(answer));
    Verdict::Retry(harmless(Error::new(Code::AnswerRejected, cause).mend("raise `retries` or `retry_wait`")))
}

fn quoted(answer: &Answer) -> String {
    format!("{}: {}", status_line(answer.status), excerpt(decode(answer).unwrap_or_default().trim()))
}
