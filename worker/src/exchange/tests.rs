use fastrand::Rng;

use super::run::Mark;
use super::*;

const STEP_COST: u64 = 30_000;

/// It keeps every other run inline.
#[derive(Default)]
struct Memory(Vec<Bytes>);

impl Store for Memory {
    fn put(&mut self, data: Bytes) -> Result<Payload> {
        self.0.push(data.clone());
        Ok(if self.0.len() % 2 == 1 { Payload::Blob((self.0.len() - 1).to_string()) } else { Payload::Inline(data) })
    }

    fn get(&self, cuts: &[(String, Range<u64>)]) -> Result<Vec<Bytes>> {
        let cut = |(name, range): &(String, Range<u64>)| {
            self.0[name.parse::<usize>().unwrap()].slice(range.start as usize..range.end as usize)
        };
        Ok(cuts.iter().map(cut).collect())
    }
}

/// Runs, and all of their keys in order. A group is two bytes, and half of all records are in one.
fn scattered(rng: &mut Rng, runs: usize, block_bytes: usize, store: &mut Memory) -> (Vec<SortedRun>, Vec<Vec<u8>>) {
    let (groups, repeats_keys) = ([1, 3, 5000][rng.usize(..3)], rng.bool());
    let mut keys = Vec::new();
    let mut run = |_| {
        let mut records = Records::default();
        for _ in 0..rng.usize(1..1000) {
            let group = if rng.bool() { 1_u16 } else { rng.u16(..groups) }.to_be_bytes();
            let rest = if repeats_keys { rng.u32(..500) } else { keys.len() as u32 }.to_le_bytes();
            records.push(&[&group], &[&rest], &[&vec![0; rng.usize(..60)]]);
            keys.push([&group[..], &rest].concat());
        }
        let sorted = records.sorted().unwrap();
        SortedRun::write(&sorted, block_bytes, store).unwrap()
    };
    let runs = (0..runs).map(&mut run).collect();
    keys.sort();
    (runs, keys)
}

/// The keys of all ranges, which are checked on the way.
fn gathered(runs: &[SortedRun], keeps_groups: bool, store: &Memory, seed: u64) -> Vec<Vec<u8>> {
    let (mut found, mut ranges) = (Vec::<Vec<u8>>::new(), 0);
    let check = |range: KeyRange, _| {
        let start = found.len();
        assert!(keeps_groups || range.steps.len() == 1);
        for step in &KeyRange::decode(&range.encode())?.steps {
            step.merge(store, |records, before| {
                assert_eq!(before, found.len() as u64, "seed {seed}");
                let bytes = records.iter().map(|record| record.framed().len() as u64).sum();
                assert!(Mark { bytes, records: records.len() as u64, sum: 0 }.cost() < STEP_COST * 2, "seed {seed}");
                found.extend(records.iter().map(|record| record.key().to_vec()));
                Ok(())
            })?;
        }
        let parts_a_group = 0 < start && start < found.len() && found[start - 1][..2] == found[start][..2];
        assert!(!(keeps_groups && parts_a_group), "seed {seed}");
        ranges += 1;
        Ok(())
    };
    ranges::divide(runs, &run::read_indexes(runs, store).unwrap(), STEP_COST, keeps_groups, check).unwrap();
    assert!(ranges >= 1, "seed {seed}");
    found
}

#[test]
fn ranges_hold_every_record_once_in_order_in_bounded_steps_and_part_no_group() {
    for seed in 0..40 {
        let (mut rng, mut store) = (Rng::with_seed(seed), Memory::default());
        let (runs, keys) = scattered(&mut rng, seed as usize % 8, 300, &mut store);
        assert!(gathered(&runs, rng.bool(), &store, seed) == keys, "seed {seed}");
    }
}

#[test]
fn any_damaged_byte_of_a_run_is_found() {
    let (mut rng, mut store) = (Rng::with_seed(1), Memory::default());
    let (runs, _) = scattered(&mut rng, 1, 300, &mut store);
    let whole = store.0[0].to_vec();
    for at in (0..whole.len()).step_by(37) {
        let mut damaged = whole.clone();
        damaged[at] ^= rng.u8(1..);
        store.0[0] = damaged.into();
        let merge = |range: KeyRange, _| range.steps.iter().try_for_each(|step| step.merge(&store, |_, _| Ok(())));
        let merged = ranges::divide(&runs, &run::read_indexes(&runs, &store).unwrap(), STEP_COST, false, merge);
        assert_eq!(merged.map_err(|error| error.code), Err(Code::CorruptState), "byte {at}");
    }
}

#[test]
fn too_many_runs_are_merged_until_their_indexes_fit_and_few_are_left_alone() {
    let index_bytes = |runs: &[SortedRun]| runs.iter().map(|run| run.index.end - run.index.start).sum::<u64>();
    for seed in 0..4 {
        let (mut rng, mut store) = (Rng::with_seed(seed), Memory::default());
        let (runs, keys) = scattered(&mut rng, 40, 100, &mut store);
        assert!(index_bytes(&runs) > STEP_COST);
        let runs = compact::until_they_fit(runs, 100 * STEP_COST, &mut store).unwrap();
        assert_eq!(store.0.len(), 40);
        let runs = compact::until_they_fit(runs, STEP_COST, &mut store).unwrap();
        assert!(index_bytes(&runs) <= STEP_COST, "seed {seed}");
        assert!(gathered(&runs, rng.bool(), &store, seed) == keys, "seed {seed}");
    }
}
