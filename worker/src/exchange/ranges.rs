//! Divides the keys of sorted runs into ranges, from their indexes alone, and merges a range from its cuts.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ports::damaged;
use rowcrew_contract::task::Payload;
use rowcrew_rows::records::{self, Record};
use serde::{Deserialize, Serialize};

use super::Store;
use super::run::{Indexed, SortedRun, byte_sum};

/// One task's keys, in steps that each fit in memory. Only a group that is too large for one has several.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct KeyRange {
    pub steps: Vec<KeyStep>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct KeyStep {
    from: Bytes,
    until: Option<Bytes>,
    /// The records that lie before the cuts. The cuts may hold some more that are before `from`.
    before: u64,
    /// The records in the cuts.
    records: u64,
    /// Of the cuts' bytes.
    sum: u64,
    inline: Vec<Bytes>,
    pub(super) cuts: Vec<(String, Range<u64>)>,
}

impl Format for KeyRange {
    const NAME: &'static str = "key range";
    const VERSION: u32 = 1;
}

/// Hands over at least one range, each with about how many records it has. A step costs about `step_cost`.
pub(super) fn divide(
    runs: &[SortedRun],
    indexes: &[Bytes],
    step_cost: u64,
    keeps_groups: bool,
    mut keep: impl FnMut(KeyRange, u64) -> Result<()>,
) -> Result<()> {
    let runs = runs.iter().zip(indexes).map(|(run, index)| Indexed::new(run, index));
    let runs = &runs.collect::<Result<Vec<_>>>()?;
    let block = |run: usize, block: usize| Some(Reverse((runs[run].entries.get(block)?.key(), run, block)));
    let mut blocks: BinaryHeap<_> = (0..runs.len()).filter_map(|run| block(run, 0)).collect();
    let (mut range, mut range_records) = (KeyRange::default(), 0);
    let (mut from, mut cost): (&[u8], u64) = (&[], 0);
    let (mut group, mut group_cost): (&[u8], u64) = (&[], 0);
    while let Some(Reverse((key, run, place))) = blocks.pop() {
        blocks.extend(block(run, place + 1));
        let run = &runs[run];
        if run.entries[place].group() != group {
            (group, group_cost) = (run.entries[place].group(), 0);
        }
        // A step ends where the group began, unless that group is all that it has.
        let goes_back = keeps_groups && group > from;
        let until = if goes_back { group } else { key };
        if cost >= step_cost && until > from {
            range.steps.push(KeyStep::of(runs, from, Some(until)));
            (from, cost) = (until, if goes_back { group_cost } else { 0 });
            if goes_back || !keeps_groups {
                keep(std::mem::take(&mut range), std::mem::take(&mut range_records))?;
            }
        }
        let (start, end) = (run.mark(place), run.mark(place + 1));
        cost += end.cost() - start.cost();
        group_cost += end.cost() - start.cost();
        range_records += end.records - start.records;
    }
    range.steps.push(KeyStep::of(runs, from, None));
    keep(range, range_records)
}

impl KeyStep {
    fn of(runs: &[Indexed], from: &[u8], until: Option<&[u8]>) -> Self {
        let (mut before, mut records, mut sum, mut inline, mut cuts) = (0, 0, 0, Vec::new(), Vec::new());
        for indexed in runs {
            if indexed.run.last_key < from {
                before += indexed.run.records;
                continue;
            }
            let start = indexed.mark(indexed.blocks_below(from).saturating_sub(1));
            let end = until.map_or(indexed.run.end(), |until| indexed.mark(indexed.blocks_below(until)));
            before += start.records;
            (records, sum) = (records + end.records - start.records, sum + end.sum - start.sum);
            match &indexed.run.data {
                _ if start.bytes == end.bytes => {}
                Payload::Inline(data) => inline.push(data.slice(start.bytes as usize..end.bytes as usize)),
                Payload::Blob(name) => cuts.push((name.clone(), start.bytes..end.bytes)),
            }
        }
        let (from, until) = (Bytes::copy_from_slice(from), until.map(Bytes::copy_from_slice));
        Self { from, until, before, records, sum, inline, cuts }
    }

    pub(super) fn merge<T>(&self, store: &impl Store, take: impl FnOnce(&[Record], u64) -> Result<T>) -> Result<T> {
        let cuts = store.get(&self.cuts)?;
        let (records, before) = self.within(&cuts)?;
        take(&records, before)
    }

    /// Its records in order, and how many come before them.
    pub(super) fn within<'a>(&'a self, cuts: &'a [Bytes]) -> Result<(Vec<Record<'a>>, u64)> {
        let all = || self.inline.iter().chain(cuts);
        if all().map(|cut| byte_sum(cut)).sum::<u64>() != self.sum
            || self.records > all().map(|cut| cut.len() as u64).sum()
        {
            return Err(damaged("a sorted run"));
        }
        let (mut within, mut before) = (Vec::with_capacity(self.records as usize), self.before);
        for cut in all() {
            let start = within.len();
            for record in Record::all(cut) {
                let record = record?;
                if within.len() == start && record.key() < &self.from[..] {
                    before += 1;
                } else {
                    within.push(record);
                }
            }
            if let Some(until) = &self.until {
                let kept = within[start..].partition_point(|record| record.key() < &until[..]);
                within.truncate(start + kept);
            }
        }
        Ok((records::sorted(&within), before))
    }
}
