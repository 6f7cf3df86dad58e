//! The other side's rows for one key. They are read again for each input row, and may not fit in memory.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use rowcrew_contract::{Error, Result};

use crate::carried::{self, Length};

const MOST_BYTES_HELD: usize = 1 << 20;

#[derive(Default)]
pub struct Partners {
    count: u64,
    /// The latest rows, each behind its length.
    held: Vec<u8>,
    /// The earlier rows, in blocks of these lengths.
    spilled: Option<(File, Vec<usize>)>,
}

impl Partners {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn clear(&mut self) {
        (self.count, self.spilled) = (0, None);
        self.held.clear();
    }

    pub fn push(&mut self, row: &[u8]) -> Result<()> {
        if self.held.len() >= MOST_BYTES_HELD {
            self.spill().map_err(spill_failed)?;
        }
        self.held.extend_from_slice(Length::of(row).bytes());
        self.held.extend_from_slice(row);
        self.count += 1;
        Ok(())
    }

    /// In the order in which they were pushed.
    pub fn each(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let mut visit_all = |mut rows: &[u8]| {
            while !rows.is_empty() {
                let row;
                (row, rows) = carried::split(rows)?;
                visit(row)?;
            }
            Ok(())
        };
        if let Some((file, lengths)) = &mut self.spilled {
            file.rewind().map_err(spill_failed)?;
            let mut block = Vec::new();
            for length in lengths {
                block.resize(*length, 0);
                file.read_exact(&mut block).map_err(spill_failed)?;
                visit_all(&block)?;
            }
        }
        visit_all(&self.held)
    }

    fn spill(&mut self) -> io::Result<()> {
        let (file, lengths) = match &mut self.spilled {
            Some(spilled) => spilled,
            none => none.insert((tempfile::tempfile()?, Vec::new())),
        };
        file.seek(SeekFrom::End(0))?;
        file.write_all(&self.held)?;
        lengths.push(self.held.len());
        self.held.clear();
        Ok(())
    }
}

fn spill_failed(error: io::Error) -> Error {
    Error::io(format_args!("use a temporary file in {}", std::env::temp_dir().display()), &error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_past_what_is_held_come_back_in_order_every_time() {
        let rows: Vec<Vec<u8>> = (0..=u8::MAX).map(|row| vec![row; MOST_BYTES_HELD / 100]).collect();
        let mut partners = Partners::default();
        rows.iter().for_each(|row| partners.push(row).unwrap());
        assert!(partners.held.len() < 2 * MOST_BYTES_HELD && partners.spilled.is_some());
        for _ in 0..2 {
            let mut wanted = rows.iter();
            let check = |row: &[u8]| {
                assert!(row == wanted.next().unwrap());
                Ok(())
            };
            partners.each(check).unwrap();
            assert_eq!(wanted.len(), 0);
        }
    }
}
