//! Where each of a slice's calls stands.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use rowcrew_contract::run::Counts;
use rowcrew_nodes::CallEnd;

use crate::place::Turn;

#[derive(Default)]
pub(super) struct Ledger {
    pub ends: Vec<Option<CallEnd>>,
    /// The calls that have yet to be begun, in order.
    pub unsent: VecDeque<usize>,
    /// The calls that are identical to an unsent one, and share its end.
    pub followers: HashMap<usize, Vec<usize>>,
    /// Reads whose answers came from before a resume that tries failed rows again.
    pub stale: Vec<usize>,
    /// Held until the last call has been begun.
    pub turn: Option<Turn>,
    pub counts: Counts,
    pub bytes: usize,
    pub busy: Duration,
    pub rounds: u32,
    /// A failure has ended its iteration, so no further call is made.
    pub is_broken: bool,
}

impl Ledger {
    pub fn settle(&mut self, call: usize, end: CallEnd) {
        let rows = end.rows.len() as u64;
        let rows_failed = if end.error.is_some() { rows } else { 0 };
        self.counts += Counts { rows_in: rows, rows_out: rows - rows_failed, rows_failed, ..Counts::default() };
        self.bytes += end.size();
        self.ends[call] = Some(end);
    }

    pub fn reopen(&mut self, call: usize) {
        if let Some(end) = self.ends[call].take() {
            self.counts.rows_in -= end.rows.len() as u64;
            self.counts.rows_out -= end.rows.len() as u64;
            self.unsent.push_back(call);
        }
    }

    /// How many calls have ended, counting from the first up to one that has not.
    pub fn ended_in_order(&self) -> usize {
        self.ends.iter().position(Option::is_none).unwrap_or(self.ends.len())
    }
}
