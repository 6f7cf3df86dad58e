//! What Salesforce answers: records with their relations, the fate of each record that it was sent, and errors.

use indexmap::IndexMap;
use rowcrew_contract::journal::Answer;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::{self, Kind, RawValue};
use serde::Deserialize;

/// Makes one flat object of a record and its parents, with names such as `Owner.Name`.
#[derive(Debug, Default)]
pub struct Flattening {
    /// The fields that were asked for. They keep that spelling, and are null where their relation is.
    pub fields: Vec<String>,
}

#[derive(Deserialize)]
pub struct Saved {
    pub id: Option<String>,
    success: bool,
    #[serde(default)]
    errors: Vec<Complaint>,
}

#[derive(Deserialize)]
struct Complaint {
    #[serde(alias = "statusCode", rename = "errorCode")]
    code: String,
    message: String,
    fields: Option<Vec<String>>,
}

/// What an answer that is no success says.
pub struct Trouble {
    pub words: String,
    /// The org has no API calls left for the day.
    pub is_quota: bool,
    /// Too many of its requests are running at once.
    pub is_crowding: bool,
}

impl Flattening {
    /// A record that has every field that was asked for, and no value.
    pub fn blank(&self) -> String {
        object(self.fields.iter().map(|name| (name.as_str(), "null")))
    }

    pub fn flatten(&self, record: &RawValue) -> Result<String> {
        let mut flat = IndexMap::new();
        self.gather(record, "", &mut flat)?;
        Ok(object(flat.iter().map(|(name, value)| (name.as_str(), value.as_str()))))
    }

    /// The answer's nesting limit bounds the recursion.
    fn gather(&self, record: &RawValue, prefix: &str, flat: &mut IndexMap<String, String>) -> Result<()> {
        for (name, value) in json::fields(record).into_iter().flatten().filter(|(name, _)| name != "attributes") {
            let name = format!("{prefix}{name}");
            let is_below = |field: &&String| {
                field
                    .split_at_checked(name.len())
                    .is_some_and(|(start, rest)| start.eq_ignore_ascii_case(&name) && rest.starts_with('.'))
            };
            let inner = json::fields(value).unwrap_or_default();
            let part = |wanted: &str| inner.iter().find(|(name, _)| name == wanted).map(|(_, value)| *value);
            let text = match (part("attributes"), part("records").zip(part("done"))) {
                (Some(_), _) => {
                    self.gather(value, &format!("{name}."), flat)?;
                    continue;
                }
                _ if json::kind(value) == Kind::Null && self.fields.iter().any(|field| is_below(&field)) => {
                    flat.extend(self.fields.iter().filter(is_below).map(|field| (field.clone(), "null".into())));
                    continue;
                }
                (_, Some((records, done))) => children(&name, records, done)?,
                _ => value.get().to_owned(),
            };
            flat.insert(
                self.fields.iter().find(|field| field.eq_ignore_ascii_case(&name)).cloned().unwrap_or(name),
                text,
            );
        }
        Ok(())
    }
}

/// A subquery's records, as a list.
fn children(name: &str, records: &RawValue, done: &RawValue) -> Result<String> {
    if done.get() != "true" {
        return Err(Error::new(Code::InvalidAnswer, format!("Salesforce sent only some of a record's `{name}`"))
            .mend("read those with a query of their own, and join them with a `lookup`"));
    }
    let flat = json::elements(records).into_iter().flatten().map(|child| Flattening::default().flatten(child));
    Ok(format!("[{}]", flat.collect::<Result<Vec<_>>>()?.join(",")))
}

fn object<'a>(fields: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let mut out = String::from("{");
    for (name, value) in fields {
        out.push_str(if out.len() > 1 { "," } else { "" });
        json::write_string(name, &mut out);
        out.extend([":", value]);
    }
    out + "}"
}

/// One result for each of the `count` records of a request, in order.
pub fn saved(answer: &Answer, count: usize) -> Result<Vec<Saved>> {
    serde_json::from_slice(&answer.body).ok().filter(|results: &Vec<Saved>| results.len() == count).ok_or_else(|| {
        Error::new(Code::InvalidAnswer, format!("Salesforce's answer is not one result for each of {count} records"))
            .mend("check in Salesforce which of them were saved")
    })
}

impl Saved {
    pub fn refusal(&self) -> Option<Error> {
        (!self.success).then(|| {
            Error::new(Code::RecordRefused, format!("Salesforce refused the record: {}", words(&self.errors)))
                .mend("load the mended rows in a new run")
                .if_it_stops("and to finish this one, read the `error` port or set `on_error: continue`, then resume")
        })
    }
}

pub fn trouble(answer: &Answer) -> Option<Trouble> {
    let complaints: Vec<Complaint> = serde_json::from_slice(&answer.body).ok()?;
    let limit = complaints.iter().find(|complaint| complaint.code == "REQUEST_LIMIT_EXCEEDED");
    let is_crowding = limit.is_some_and(|limit| limit.message.contains("Concurrent"));
    Some(Trouble { words: words(&complaints), is_quota: limit.is_some() && !is_crowding, is_crowding })
}

fn words(complaints: &[Complaint]) -> String {
    const LONGEST: usize = 1000;
    let each = complaints.iter().map(|Complaint { code, message, fields }| {
        let fields =
            fields.as_ref().filter(|fields| !fields.is_empty()).map(|fields| format!(" ({})", fields.join(", ")));
        format!("{code}: {}{}", message.split_whitespace().collect::<Vec<_>>().join(" "), fields.unwrap_or_default())
    });
    each.collect::<Vec<_>>().join("; ").chars().take(LONGEST).collect()
}
