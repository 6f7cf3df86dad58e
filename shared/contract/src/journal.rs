//! The call journal's entries, and how they fold into one truth for each row.
//!
//! The journal only grows. Of two entries for a row the later one holds, whichever was stored first, so an
//! append may be repeated and a worker that lost its lease may still tell what it learned.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::format::Format;
use crate::ids::{Digest, Generation};

/// What is known of the call for the rows from `first` to `last`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub first: Bytes,
    /// Absent for a call of one row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<Bytes>,
    /// Covers the request, less its credentials.
    pub request: Digest,
    /// Where `first` stands for a cache key: the position of the row that asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asker: Option<Bytes>,
    pub stamp: Stamp,
    pub state: CallState,
}

/// Orders a row's entries: the generation, the task's attempt, then a count within that attempt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub Generation, pub u32, pub u32);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CallState {
    /// A write was about to leave, and nothing more is known.
    Intended,
    /// The write was not processed, or may be sent again.
    Cleared,
    /// The user chose to go on without its outcome.
    Skipped,
    /// The last try's reply, which is judged again by the rules of the day whenever it is replayed.
    Ended { reply: Reply, unknown: bool },
}

/// What came of sending a request once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply {
    /// It is certain that the request never left.
    NotSent(Error),
    /// It may have arrived, and no whole answer came.
    Lost(Error),
    Answered(Answer),
    /// An answer began with this status, and cannot be used: it is too large, or leads to another host.
    Unusable {
        status: u16,
        error: Error,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    pub status: u16,
    /// One `name: value` a line, names in lower case.
    pub headers: String,
    /// Decompressed, in the charset that it came in.
    pub body: Bytes,
}

impl Answer {
    pub fn header_lines(&self) -> impl Iterator<Item = (&str, &str)> {
        self.headers.lines().filter_map(|line| line.split_once(": "))
    }

    /// The first header of that name, in any case. Every answer is asked for several that it lacks.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut starts =
            std::iter::once(0).chain(memchr::memchr_iter(b'\n', self.headers.as_bytes()).map(|end| end + 1));
        starts.find_map(|start| {
            let (known, rest) = self.headers[start..].split_at_checked(name.len())?;
            rest.strip_prefix(": ").filter(|_| known.eq_ignore_ascii_case(name))?.split('\n').next()
        })
    }
}

impl Reply {
    /// About how many bytes it takes to keep.
    pub fn size(&self) -> usize {
        match self {
            Self::Answered(answer) => answer.headers.len() + answer.body.len(),
            Self::NotSent(error) | Self::Lost(error) | Self::Unusable { error, .. } => error.cause.len(),
        }
    }
}

impl Entry {
    pub fn last(&self) -> &Bytes {
        self.last.as_ref().unwrap_or(&self.first)
    }

    pub fn is_unknown(&self) -> bool {
        matches!(self.state, CallState::Intended | CallState::Ended { unknown: true, .. })
    }
}

/// Entries that were stored together.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Segment(pub Vec<Entry>);

impl Format for Segment {
    const NAME: &'static str = "journal segment";
    const VERSION: u32 = 1;
}

impl Format for Reply {
    const NAME: &'static str = "shared reply";
    const VERSION: u32 = 1;
}

impl Format for crate::task::Payload {
    const NAME: &'static str = "payload";
    const VERSION: u32 = 1;
}

/// The latest entry of each call, by its first position.
#[derive(Debug, Default)]
pub struct Folded(BTreeMap<Bytes, Entry>);

impl Folded {
    pub fn add(&mut self, entry: Entry) {
        match self.0.entry(entry.first.clone()) {
            Slot::Vacant(slot) => drop(slot.insert(entry)),
            Slot::Occupied(mut slot) if slot.get().stamp < entry.stamp => drop(slot.insert(entry)),
            Slot::Occupied(_) => {}
        }
    }

    /// The calls that were made for any row from `first` to `last`, latest position first.
    pub fn overlapping<'a>(&'a self, first: &'a [u8], last: &[u8]) -> impl Iterator<Item = &'a Entry> + use<'a> {
        use std::ops::Bound::{Included, Unbounded};
        let earlier = self.0.range::<[u8], _>((Unbounded, Included(last))).rev().map(|(_, entry)| entry);
        earlier.filter(|entry| entry.state != CallState::Cleared).take_while(move |entry| entry.last() >= first)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.0.values()
    }

    pub fn into_entries(self) -> impl Iterator<Item = Entry> {
        self.0.into_values()
    }
}
