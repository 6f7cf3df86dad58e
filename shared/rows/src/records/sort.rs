//! Sorts records by their keys, a few bytes of each at a time.

use super::Record;

/// The bytes of a key that one round of sorting looks at.
const HEAD_BYTES: usize = 11;

/// By key, and stable. It is fastest on sorted runs laid end to end.
pub fn sorted<'a>(records: &[Record<'a>]) -> Vec<Record<'a>> {
    const FEW: usize = 8;
    const LONG_RUN: usize = 32;
    // An entry is a record's head above its place, so that sorting numbers sorts records. Ties are sorted again, by
    // the next bytes in which they differ.
    let mut order: Vec<u128> = (0..records.len() as u128).collect();
    let record = |entry: u128| &records[entry as u32 as usize];
    let mut unsorted = vec![(0..order.len(), 0)];
    while let Some((span, known)) = unsorted.pop() {
        let (mut start, entries) = (span.start, &mut order[span]);
        let unknown = |entry: u128| &record(entry).key()[known..];
        if entries.len() <= FEW {
            entries.sort_by_key(|entry| unknown(*entry));
            continue;
        }
        let mut depth = known;
        // What all the heads start with is passed over, to make room in them.
        while let shared @ 1.. = fill_heads(entries, records, depth) {
            depth += shared;
        }
        if entries.windows(2).filter(|pair| pair[0] > pair[1]).count() * LONG_RUN < entries.len() {
            entries.sort();
        } else {
            entries.sort_unstable();
        }
        for ties in entries.chunk_by(|a, b| a >> 32 == b >> 32) {
            if ties.len() > 1 && usize::from((ties[0] >> 32) as u8) > HEAD_BYTES {
                unsorted.push((start..start + ties.len(), depth + HEAD_BYTES));
            }
            start += ties.len();
        }
    }
    order.iter().map(|entry| *record(*entry)).collect()
}

/// Gives how many bytes all the keys share from `depth` on, if that leaves too little of a head to tell them apart.
fn fill_heads(entries: &mut [u128], records: &[Record], depth: usize) -> usize {
    let first = records[entries[0] as u32 as usize].head(depth);
    let (mut differences, mut shortest) = (0, u8::MAX);
    for entry in entries {
        let head = records[*entry as u32 as usize].head(depth);
        (differences, shortest) = (differences | head ^ first, shortest.min(head as u8));
        *entry = head << 32 | u128::from(*entry as u32);
    }
    let shared = ((differences << 32).leading_zeros() as usize / 8).min(HEAD_BYTES);
    if usize::from(shortest) > HEAD_BYTES { shared } else { 0 }
}

impl Record<'_> {
    /// Its key's bytes from `depth` on, padded, and then a byte that tells how many there are, or that there are more.
    #[inline]
    fn head(&self, depth: usize) -> u128 {
        let length = self.key().len() - depth;
        let rest = &self.framed[self.bounds[0] as usize + depth..];
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
            let mut padded = [0; size_of::<u128>()];
            padded[..rest.len()].copy_from_slice(rest);
            padded
        });
        let of_key = u128::from_be_bytes(bytes) & !(u128::MAX >> (8 * length.min(HEAD_BYTES)));
        of_key >> 32 | length.min(HEAD_BYTES + 1) as u128
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::records::Records;

    #[test]
    fn records_sort_by_key_and_keep_the_order_of_ties() {
        let mut rng = fastrand::Rng::with_seed(1);
        let key = |_| [vec![7; [3, 13, 14, 15, 40][rng.usize(..5)]], vec![rng.u8(..2); rng.usize(..3)]].concat();
        let mut wanted: Vec<(Vec<u8>, Vec<u8>)> = (0..500).map(key).zip((0..500).map(|size| vec![0; size])).collect();
        let mut records = Records::default();
        wanted.iter().for_each(|(key, payload)| records.push(&[&key[..2]], &[&key[2..]], &[payload]));
        wanted.sort_by(|a, b| a.0.cmp(&b.0));
        let all: Vec<Record> = Record::all(records.bytes()).map(Result::unwrap).collect();
        assert!(sorted(&all).iter().map(|record| (record.key().to_vec(), record.payload().to_vec())).eq(wanted));
        assert!(Record::all(&records.bytes()[..records.bytes().len() - 1]).last().unwrap().is_err());
    }
}
