//! The part of a project's pipelines or files that is asked for.

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Listing {
    /// Only those that hold this text, in any case: a file in its path, and a pipeline also in its name or description.
    text: Option<String>,
    /// How many of them to pass over.
    skip: Option<usize>,
    /// The most to give. By default, all.
    limit: Option<usize>,
}

impl Listing {
    pub fn skip(&self) -> usize {
        self.skip.unwrap_or(0)
    }

    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(usize::MAX)
    }

    pub fn is_a_search(&self) -> bool {
        self.text.as_ref().is_some_and(|text| !text.is_empty())
    }

    pub fn admits(&self, words: &str) -> bool {
        self.text.as_ref().is_none_or(|text| words.to_lowercase().contains(&text.to_lowercase()))
    }
}
