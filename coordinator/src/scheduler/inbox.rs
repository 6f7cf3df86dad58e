//! A stage's input that no task has been given yet: its streams, read one after another.

use std::collections::VecDeque;

use rowcrew_contract::graph::StreamId;
use rowcrew_contract::task::{Part, Piece};

pub(super) struct Inbox {
    arms: Vec<Arm>,
    /// Whether it is measured and cut in rows, or else in parts.
    by_rows: bool,
}

struct Arm {
    stream: StreamId,
    parts: VecDeque<Part>,
    /// The rows of the first part that have been taken.
    skip: u64,
    units: u64,
    bytes: u64,
    ended: bool,
}

impl Inbox {
    pub fn new(streams: &[StreamId], by_rows: bool) -> Self {
        let arm = |&stream| Arm { stream, parts: VecDeque::new(), skip: 0, units: 0, bytes: 0, ended: false };
        Self { arms: streams.iter().map(arm).collect(), by_rows }
    }

    pub fn push(&mut self, arm: usize, part: Part) {
        let (arm, units) = (&mut self.arms[arm], if self.by_rows { part.rows } else { 1 });
        if units > 0 {
            arm.units += units;
            arm.bytes += part.bytes;
            arm.parts.push_back(part);
        }
    }

    pub fn end(&mut self, arm: usize) {
        self.arms[arm].ended = true;
    }

    /// Nothing more will arrive.
    pub fn has_ended(&self) -> bool {
        self.arms.iter().all(|arm| arm.ended)
    }

    /// What can be taken now. An arm's turn comes when all before it have ended.
    pub fn available(&self) -> u64 {
        let in_turn = self.arms.iter().position(|arm| !arm.ended).map_or(self.arms.len(), |open| open + 1);
        self.arms[..in_turn].iter().map(|arm| arm.units).sum()
    }

    /// The bytes that wait in an arm whose turn has come.
    pub fn backlog(&self, arm: usize) -> u64 {
        if self.arms[..arm].iter().all(|earlier| earlier.ended) { self.arms[arm].bytes } else { 0 }
    }

    /// `units` is at most what is available.
    pub fn take(&mut self, mut units: u64) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for (index, arm) in self.arms.iter_mut().enumerate() {
            while let Some(part) = arm.parts.front().filter(|_| units > 0) {
                let rows = if self.by_rows { units.min(part.rows - arm.skip) } else { part.rows };
                pieces.push(Piece { arm: index, stream: arm.stream, part: part.clone(), skip: arm.skip, rows });
                let taken = if self.by_rows { rows } else { 1 };
                (units, arm.units, arm.skip) = (units - taken, arm.units - taken, arm.skip + rows);
                if arm.skip == part.rows {
                    (arm.skip, arm.bytes) = (0, arm.bytes - part.bytes);
                    arm.parts.pop_front();
                }
            }
        }
        pieces
    }
}

/// Leaves the first `rows` rows in `pieces`, and gives the rest.
pub(super) fn split_off(pieces: &mut Vec<Piece>, mut rows: u64) -> Vec<Piece> {
    let mut rest = Vec::new();
    pieces.retain_mut(|piece| {
        let kept = rows.min(piece.rows);
        if kept < piece.rows {
            rest.push(Piece { skip: piece.skip + kept, rows: piece.rows - kept, ..piece.clone() });
        }
        (rows, piece.rows) = (rows - kept, kept);
        kept > 0
    });
    rest
}
