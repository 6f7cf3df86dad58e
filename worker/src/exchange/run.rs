//! A sorted run: records in order of key, and behind them a sparse index.

use std::ops::Range;

use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::damaged;
use rowcrew_contract::task::Payload;
use rowcrew_rows::records::{Record, Records};
use serde::{Deserialize, Serialize};

use super::Store;

/// The bytes of a run between two entries of its index, as a rule.
pub const BLOCK_BYTES: usize = 4 << 10;

#[derive(Serialize, Deserialize)]
pub struct SortedRun {
    pub data: Payload,
    /// Where in `data` the index is. The records are all before it.
    pub index: Range<u64>,
    pub records: u64,
    pub last_key: Bytes,
    /// The [`byte_sum`] of its records.
    sum: u64,
    /// Covers the index and the fields above. A run is read in cuts, so the digest of its blob is of no use.
    seal: Digest,
}

impl Format for SortedRun {
    const NAME: &'static str = "sorted run";
    const VERSION: u32 = 1;
}

/// A run whose index has been read.
pub struct Indexed<'a> {
    pub run: &'a SortedRun,
    /// One for each block: a key above all of the block before it, and above none of its own.
    pub entries: Vec<Record<'a>>,
}

/// How much of a run lies before some record.
#[derive(Clone, Copy)]
pub struct Mark {
    pub bytes: u64,
    pub records: u64,
    pub sum: u64,
}

impl SortedRun {
    pub(super) fn write(sorted: &[Record], block_bytes: usize, store: &mut impl Store) -> Result<Self> {
        let bytes: usize = sorted.iter().map(|record| record.framed().len()).sum();
        let (mut data, mut index) = (Vec::with_capacity(bytes + bytes / 32), Records::default());
        let (mut next_block, mut summed, mut sum) = (0, 0, 0);
        for (place, record) in sorted.iter().enumerate() {
            if data.len() >= next_block {
                // The shortest key that will do, so that long keys do not make a long index.
                let key = record.key();
                let earlier = place.checked_sub(1).map(|earlier| sorted[earlier].key());
                let length = earlier.map_or(key.len(), |earlier| key.len().min(shared_start(earlier, key).len() + 1));
                // A key that comes again must stay in the block where it began.
                if earlier != Some(key) {
                    let (group, rest) = key[..length].split_at(length.min(record.group().len()));
                    (summed, sum) = (data.len(), sum + byte_sum(&data[summed..]));
                    let mark = [data.len() as u64, place as u64, sum].map(u64::to_le_bytes);
                    index.push(&[group], &[rest], &[mark.as_flattened()]);
                    next_block = data.len() + block_bytes;
                }
            }
            data.extend_from_slice(record.framed());
        }
        sum += byte_sum(&data[summed..]);
        data.extend_from_slice(index.bytes());
        let run = Self {
            index: bytes as u64..data.len() as u64,
            records: sorted.len() as u64,
            last_key: Bytes::copy_from_slice(sorted.last().map_or(&[], Record::key)),
            sum,
            seal: Digest::default(),
            data: store.put(data.into())?,
        };
        Ok(Self { seal: run.seal_with(index.bytes()), ..run })
    }

    fn seal_with(&self, index: &[u8]) -> Digest {
        let numbers = [self.index.start, self.index.end, self.records, self.sum].map(u64::to_le_bytes);
        Digest::of_all([&Digest::of(index).bytes(), numbers.as_flattened(), &self.last_key])
    }

    pub fn end(&self) -> Mark {
        Mark { bytes: self.index.start, records: self.records, sum: self.sum }
    }
}

/// A check that adds up, so that any cut's follows from its two marks.
pub(super) fn byte_sum(bytes: &[u8]) -> u64 {
    // Narrow sums are the ones that the compiler does many of at once.
    bytes.chunks(256).map(|piece| u64::from(piece.iter().map(|byte| u16::from(*byte)).sum::<u16>())).sum()
}

/// One for each run.
pub(super) fn read_indexes(runs: &[SortedRun], store: &impl Store) -> Result<Vec<Bytes>> {
    let stored = runs.iter().filter_map(|run| match &run.data {
        Payload::Blob(name) => Some((name.clone(), run.index.clone())),
        Payload::Inline(_) => None,
    });
    let mut stored = store.get(&stored.collect::<Vec<_>>())?.into_iter();
    let index = |run: &SortedRun| match &run.data {
        Payload::Blob(_) => stored.next(),
        Payload::Inline(data) => data.get(run.index.start as usize..).map(|index| data.slice_ref(index)),
    };
    runs.iter().map(index).collect::<Option<_>>().ok_or_else(|| damaged("a sorted run"))
}

impl<'a> Indexed<'a> {
    pub fn new(run: &'a SortedRun, index: &'a [u8]) -> Result<Self> {
        if run.seal_with(index) != run.seal {
            return Err(damaged("the index of a sorted run"));
        }
        let mut entries = Record::all(index).collect::<Result<Vec<_>>>()?;
        entries.shrink_to_fit();
        Ok(Self { run, entries })
    }

    /// The start of a block or, past the last, the run's end.
    pub fn mark(&self, block: usize) -> Mark {
        match self.entries.get(block).map(|entry| entry.payload().as_chunks().0) {
            Some(&[bytes, records, sum]) => {
                let [bytes, records, sum] = [bytes, records, sum].map(u64::from_le_bytes);
                Mark { bytes, records, sum }
            }
            _ => self.run.end(),
        }
    }

    /// How many blocks may hold a key below this one.
    pub fn blocks_below(&self, key: &[u8]) -> usize {
        self.entries.partition_point(|entry| entry.key() < key)
    }
}

impl Mark {
    /// The memory that a task takes for this much: the records, their order, the rows made of them, and its output.
    pub fn cost(self) -> u64 {
        3 * self.bytes + 64 * self.records
    }
}

fn shared_start<'a>(one: &'a [u8], other: &[u8]) -> &'a [u8] {
    if other.starts_with(one) { one } else { &one[..one.iter().zip(other).take_while(|(a, b)| a == b).count()] }
}
