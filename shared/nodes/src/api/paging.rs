//! Requests that have pages, and the sources whose rows come from one.

use std::sync::Arc;

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Result};
use serde::{Deserialize, Serialize};

use super::{CallEnd, CallProfile, Caller, RunContext, Slice};

/// A source that gets its rows by calls. The runtime makes them, for one row that has no columns.
pub trait Fetching: Send + Sync {
    fn profile(&self) -> &CallProfile;

    /// As [`super::Calling::connect`].
    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>>;

    /// Makes slices of some consecutive pages, and gives warnings. If `end` has an error, that is one failed row
    /// behind theirs.
    fn cut(&self, end: &CallEnd, first_row: u64, most_rows: u64) -> Result<(Vec<Slice>, Vec<Error>)>;
}

/// Where a walk through pages has got to. It is stored, and stays small however long the walk is.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    /// How many pages lie before this one.
    pub page: u64,
    /// What asks for this page: an offset, a cursor or a URL. The first has none.
    pub token: String,
    /// Some of the pages so far, each with the hash of its token.
    seen: Vec<(u64, u64)>,
}

impl Bookmark {
    /// So many of the first pages are remembered, and so many of the latest.
    const REMEMBERED: u64 = 128;

    /// The next page's. `None` if the token has been seen. Every cycle is found, a very long one within a few rounds.
    pub fn turned(&self, token: String) -> Option<Self> {
        let (page, hash) = (self.page + 1, Digest::of(&token).0 as u64);
        let stays =
            |(at, _): &(u64, u64)| *at <= Self::REMEMBERED || at.is_power_of_two() || at + Self::REMEMBERED > page;
        let seen = self.seen.iter().copied().filter(stays).chain([(page, hash)]).collect();
        self.seen.iter().all(|(_, earlier)| *earlier != hash).then_some(Self { page, token, seen })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cycle_is_found_with_few_pages_remembered() {
        for (lead, length, most_pages) in [(0, 1, 1), (0, 900, 900), (700, 100, 800), (300, 900, 1412)] {
            let token = |page: u64| if page < lead { page } else { lead + (page - lead) % length }.to_string();
            let walk = std::iter::successors(Some(Bookmark::default()), |at| at.turned(token(at.page)));
            let last = walk.take(10_000).last().unwrap();
            assert!((lead + length..=most_pages).contains(&last.page), "{lead} {length}: {}", last.page);
            assert!(last.seen.len() < 300);
        }
    }
}
