//! The parts of an accepted answer that become columns. They are data and stay exact; anywhere else, a secret that the
//! API has echoed is masked before the answer is kept.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use rowcrew_connectors::http::decode;
use rowcrew_contract::Limits;
use rowcrew_contract::journal::Answer;
use rowcrew_rows::json::JsonPath;

use super::records::{self, Fields};

#[derive(Clone, Default)]
pub struct Needs {
    pub body: BodyNeed,
    pub headers: Vec<String>,
}

#[derive(Clone, Default)]
pub enum BodyNeed {
    #[default]
    Nothing,
    Whole,
    /// These fields of the records at the path, and what `keys` lead to in them.
    Records {
        path: JsonPath,
        fields: Arc<Fields>,
        keys: Vec<JsonPath>,
    },
}

impl Needs {
    /// In ascending order.
    pub fn parts(&self, answer: &Answer, limits: &Limits) -> Vec<Range<usize>> {
        match (&self.body, decode(answer)) {
            (BodyNeed::Nothing, _) => Vec::new(),
            (BodyNeed::Records { path, fields, keys }, Ok(Cow::Borrowed(text))) => {
                let found = records::parse(text, limits).ok().flatten().and_then(|body| path.find(body));
                let mut values = Vec::new();
                for record in found.into_iter().flat_map(records::split).flatten() {
                    values.extend(fields.values(record));
                    values.extend(keys.iter().filter_map(|key| key.find(record)));
                }
                let start = |text: &str| text.as_ptr().addr() - answer.body.as_ptr().addr();
                let mut parts: Vec<_> =
                    values.iter().map(|value| value.get()).map(|text| start(text)..start(text) + text.len()).collect();
                parts.sort_by_key(|part| part.start);
                parts
            }
            _ => std::iter::once(0..answer.body.len()).collect(),
        }
    }
}
