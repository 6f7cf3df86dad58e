//! Sorts records across workers. Each task leaves its records as a sorted run with a sparse index. One task reads the
//! indexes alone, and divides the keys into ranges that fit in memory. Any worker can then merge a range, from its
//! cut of every run.

use std::ops::Range;

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::task::{Part, Payload};
use rowcrew_rows::records::{self, Record, Records};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use crate::task::Running;

/// The bytes of a run between two entries of its index.
const BLOCK_BYTES: usize = 4 << 10;
/// Less than this is not worth a task of its own.
const SMALLEST_RANGE: u64 = 1 << 20;
const RANGES_WANTED: u64 = 16;

#[derive(Serialize, Deserialize)]
struct SortedRun {
    data: Payload,
    bytes: u64,
    records: u64,
    last_key: Bytes,
    /// Records with the key of each block's first, whose payload is a [`Block`].
    index: Bytes,
}

#[derive(Clone, Copy)]
struct Block {
    start: u64,
    end: u64,
    records_before: u64,
}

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
    inline: Vec<Bytes>,
    cuts: Vec<(String, Range<u64>)>,
}

impl Format for SortedRun {
    const NAME: &'static str = "sorted run";
    const VERSION: u32 = 1;
}

impl Format for KeyRange {
    const NAME: &'static str = "key range";
    const VERSION: u32 = 1;
}

/// These block.
impl Running {
    /// Sorts and stores records as the `index`th part of an output.
    pub fn stow_run(&self, output: usize, index: usize, records: &Records) -> Result<Part> {
        let (data, mut run) = sorted_run(records)?;
        let name = format!("{}-{output}-{index}-run", self.task.attempt.name());
        run.data = Handle::current().block_on(self.worker.ports.blobs.stow(&self.job.run, name, data))?;
        self.stow(output, index, run.records, run.encode())
    }

    /// Divides the task's runs into ranges, which part no group if `keeps_groups`.
    pub fn divide(&self, keeps_groups: bool) -> Result<Vec<Part>> {
        let runs = self.task.pieces.iter().map(|piece| SortedRun::decode(&self.fetch(&piece.part)?));
        let runs = runs.collect::<Result<Vec<_>>>()?;
        let (bytes, records) =
            runs.iter().fold((0, 0), |(bytes, records), run| (bytes + run.bytes, records + run.records));
        // A merge also holds a few words for each record, and the rows that it makes.
        let most = self.worker.memory_share() as u64 * 2 * bytes / (bytes + 32 * records).max(1);
        let mut parts = Vec::new();
        let step_bytes = (bytes / RANGES_WANTED).max(SMALLEST_RANGE).min(most);
        divide(&runs, step_bytes, keeps_groups, |range, rows| {
            parts.push(self.stow(0, parts.len(), rows, range.encode())?);
            Ok(())
        })?;
        Ok(parts)
    }

    /// Shows a step's records in order, and tells how many come before them.
    pub fn merge<T>(&self, step: &KeyStep, take: impl FnOnce(&[Record], u64) -> Result<T>) -> Result<T> {
        let cuts = Handle::current().block_on(self.worker.ports.blobs.get_ranges(&self.job.run, &step.cuts))?;
        let (records, before) = step.merge(&cuts)?;
        take(&records, before)
    }
}

/// The run's `data` is left for the caller to store.
fn sorted_run(records: &Records) -> Result<(Bytes, SortedRun)> {
    let sorted = records::sorted(&Record::all(records.bytes()).collect::<Result<Vec<_>>>()?);
    let (mut data, mut index) = (Vec::with_capacity(records.bytes().len()), Records::default());
    let (mut first, mut start) = (0, 0);
    for (place, record) in sorted.iter().enumerate() {
        data.extend_from_slice(record.framed());
        if data.len() - start >= BLOCK_BYTES || place + 1 == sorted.len() {
            let block = [start, data.len(), first].map(|number| (number as u64).to_le_bytes());
            index.push(&[sorted[first].group()], &[sorted[first].rest_of_key()], &[block.as_flattened()]);
            (first, start) = (place + 1, data.len());
        }
    }
    let run = SortedRun {
        data: Payload::Inline(Bytes::new()),
        bytes: data.len() as u64,
        records: sorted.len() as u64,
        last_key: Bytes::copy_from_slice(sorted.last().map_or(&[], Record::key)),
        index: Bytes::copy_from_slice(index.bytes()),
    };
    Ok((data.into(), run))
}

/// Hands over at least one range, each with about how many records it has.
fn divide(
    runs: &[SortedRun],
    step_bytes: u64,
    keeps_groups: bool,
    mut keep: impl FnMut(KeyRange, u64) -> Result<()>,
) -> Result<()> {
    let indexes = runs.iter().map(|run| Record::all(&run.index).collect()).collect::<Result<Vec<Vec<Record>>>>()?;
    let total = runs.iter().map(|run| run.records).sum::<u64>();
    let (mut range, mut range_start) = (KeyRange::default(), 0);
    let (mut from, mut bytes): (&[u8], u64) = (&[], 0);
    for entry in records::sorted(&indexes.concat()) {
        let parts_no_group = !keeps_groups || entry.group() > from;
        let until = if keeps_groups && parts_no_group { entry.group() } else { entry.key() };
        if bytes >= step_bytes && until > from {
            range.steps.push(KeyStep::of(runs, &indexes, from, Some(until)));
            (from, bytes) = (until, 0);
            if parts_no_group {
                let range_end = KeyStep::of(runs, &indexes, from, Some(from)).before;
                keep(std::mem::take(&mut range), range_end - std::mem::replace(&mut range_start, range_end))?;
            }
        }
        let block = Block::of(&entry);
        bytes += block.end - block.start;
    }
    range.steps.push(KeyStep::of(runs, &indexes, from, None));
    keep(range, total - range_start)
}

impl KeyStep {
    fn of(runs: &[SortedRun], indexes: &[Vec<Record>], from: &[u8], until: Option<&[u8]>) -> Self {
        let (mut before, mut inline, mut cuts) = (0, Vec::new(), Vec::new());
        for (run, index) in runs.iter().zip(indexes) {
            let first = index.partition_point(|entry| entry.key() < from).saturating_sub(1);
            let end = until.map_or(index.len(), |until| index.partition_point(|entry| entry.key() < until));
            if run.last_key < from {
                before += run.records;
            } else if first < end {
                let (first, last) = (Block::of(&index[first]), Block::of(&index[end - 1]));
                before += first.records_before;
                match &run.data {
                    Payload::Inline(data) => inline.push(data.slice(first.start as usize..last.end as usize)),
                    Payload::Blob(name) => cuts.push((name.clone(), first.start..last.end)),
                }
            }
        }
        Self { from: Bytes::copy_from_slice(from), until: until.map(Bytes::copy_from_slice), before, inline, cuts }
    }

    fn merge<'a>(&'a self, cuts: &'a [Bytes]) -> Result<(Vec<Record<'a>>, u64)> {
        let (mut within, mut before) = (Vec::new(), self.before);
        for cut in self.inline.iter().chain(cuts) {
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

impl Block {
    fn of(entry: &Record) -> Self {
        let number =
            |place: usize| entry.payload().as_chunks().0.get(place).map_or(0, |bytes| u64::from_le_bytes(*bytes));
        Self { start: number(0), end: number(1), records_before: number(2) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_hold_every_record_once_in_order_in_bounded_steps_and_part_no_group() {
        for seed in 0..40 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (keeps_groups, groups) = (rng.bool(), [1, 3, 5000][rng.usize(..3)]);
            let mut wanted = Vec::new();
            let mut run = |_| {
                let mut records = Records::default();
                for _ in 0..rng.usize(1..3000) {
                    // Half of all records are in one group.
                    let group = if rng.bool() { 1_u16 } else { rng.u16(..groups) }.to_be_bytes();
                    let unique = (wanted.len() as u32).to_le_bytes();
                    records.push(&[&group], &[&unique], &[&vec![0; rng.usize(..60)]]);
                    wanted.push([&group[..], &unique].concat());
                }
                let (data, run) = sorted_run(&records).unwrap();
                SortedRun { data: Payload::Inline(data), ..run }
            };
            let runs: Vec<SortedRun> = (0..seed % 8).map(&mut run).collect();
            wanted.sort();

            let (mut found, mut ranges) = (Vec::<Vec<u8>>::new(), 0);
            let check = |range: KeyRange, _| {
                let start = found.len();
                assert!(keeps_groups || range.steps.len() == 1);
                for step in &range.steps {
                    let (records, before) = step.merge(&[]).unwrap();
                    assert_eq!(before, found.len() as u64, "seed {seed}");
                    assert!(records.iter().map(|record| record.framed().len()).sum::<usize>() < 80_000, "seed {seed}");
                    found.extend(records.iter().map(|record| record.key().to_vec()));
                }
                let parts_a_group = 0 < start && start < found.len() && found[start - 1][..2] == found[start][..2];
                assert!(!(keeps_groups && parts_a_group), "seed {seed}");
                ranges += 1;
                Ok(())
            };
            divide(&runs, 20_000, keeps_groups, check).unwrap();
            assert!(ranges >= 1 && found == wanted, "seed {seed}");
        }
    }
}
