//! Merges runs into fewer and coarser ones, for a stream so long that their indexes alone would not fit in memory.

use rowcrew_contract::Result;

use super::run::{self, BLOCK_BYTES, SortedRun};
use super::{Store, ranges};

/// How much longer each pass makes the blocks.
const COARSENING: usize = 8;

/// Runs whose keys do not overlap, so that a step reads beyond its own records in two of their blocks at most.
struct Chain {
    runs: Vec<SortedRun>,
    /// The memory that dividing and merging take for it, apart from the records that are wanted.
    overhead: u64,
}

impl Chain {
    fn new(runs: Vec<SortedRun>, block_bytes: usize) -> Self {
        let (records, indexes) = runs.iter().fold((0, 0), |(records, indexes), run| {
            (records + run.index.start, indexes + run.index.end - run.index.start)
        });
        Self { runs, overhead: 2 * indexes + records.min(2 * block_bytes as u64) }
    }
}

/// The same records, in runs whose overhead is at most two steps' cost. Nearly always, those are the runs given.
pub(super) fn until_they_fit(runs: Vec<SortedRun>, step_cost: u64, store: &mut impl Store) -> Result<Vec<SortedRun>> {
    let mut block_bytes = BLOCK_BYTES;
    let mut chains: Vec<Chain> = runs.into_iter().map(|run| Chain::new(vec![run], block_bytes)).collect();
    while chains.len() > 1 && chains.iter().map(|chain| chain.overhead).sum::<u64>() > 2 * step_cost {
        block_bytes = (block_bytes * COARSENING).min(step_cost as usize / 32);
        let mut waiting = std::mem::take(&mut chains).into_iter().peekable();
        while waiting.peek().is_some() {
            let (mut runs, mut taken, mut overhead) = (Vec::new(), 0, 0);
            while let Some(chain) = waiting.next_if(|chain| taken < 2 || overhead + chain.overhead <= step_cost) {
                (taken, overhead) = (taken + 1, overhead + chain.overhead);
                runs.extend(chain.runs);
            }
            chains.push(merged(&runs, step_cost, block_bytes, store)?);
        }
    }
    Ok(chains.into_iter().flat_map(|chain| chain.runs).collect())
}

fn merged(runs: &[SortedRun], step_cost: u64, block_bytes: usize, store: &mut impl Store) -> Result<Chain> {
    let mut merged = Vec::new();
    ranges::divide(runs, &run::read_indexes(runs, store)?, step_cost, false, |range, _| {
        for step in range.steps {
            let cuts = store.get(&step.cuts)?;
            let (records, _) = step.within(&cuts)?;
            if !records.is_empty() {
                merged.push(SortedRun::write(&records, block_bytes, store)?);
            }
        }
        Ok(())
    })?;
    Ok(Chain::new(merged, block_bytes))
}
