//! Gathers each file's pieces, so that files can be written one at a time, however their rows were mixed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};

use indexmap::IndexMap;
use rowcrew_contract::{Error, Result};

/// Holds pieces in memory up to a budget, and past it in one temporary file.
pub struct Sorter {
    files: IndexMap<String, Gathered>,
    budget: usize,
    held: usize,
    spill: Option<File>,
}

#[derive(Default)]
struct Gathered {
    /// Offsets and lengths in the temporary file. They come before `held`.
    spilled: Vec<(u64, usize)>,
    held: Vec<u8>,
}

impl Sorter {
    pub fn new(budget: usize) -> Self {
        Self { files: IndexMap::new(), budget, held: 0, spill: None }
    }

    pub fn add(&mut self, path: String, bytes: &[u8]) -> Result<()> {
        self.files.entry(path).or_default().held.extend_from_slice(bytes);
        self.held += bytes.len();
        if self.held > self.budget {
            self.spill().map_err(cannot_spill)?;
        }
        Ok(())
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.spill {
            Some(file) => file,
            none => none.insert(tempfile::tempfile()?),
        };
        let mut offset = file.seek(SeekFrom::End(0))?;
        for gathered in self.files.values_mut().filter(|gathered| !gathered.held.is_empty()) {
            let held = std::mem::take(&mut gathered.held);
            file.write_all(&held)?;
            gathered.spilled.push((offset, held.len()));
            offset += held.len() as u64;
        }
        self.held = 0;
        Ok(())
    }

    /// In the order first met.
    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.files.keys().map(String::as_str)
    }

    pub fn replay(&self, path: &str, write: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let Some(gathered) = self.files.get(path) else { return Ok(()) };
        if let Some(mut file) = self.spill.as_ref() {
            for (offset, length) in &gathered.spilled {
                let mut bytes = vec![0; *length];
                file.seek(SeekFrom::Start(*offset)).and_then(|_| file.read_exact(&mut bytes)).map_err(cannot_spill)?;
                write(&bytes)?;
            }
        }
        write(&gathered.held)
    }
}

fn cannot_spill(error: io::Error) -> Error {
    Error::io(format_args!("use a temporary file in {}", std::env::temp_dir().display()), &error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_keep_their_order_across_spills() {
        let mut sorter = Sorter::new(10);
        for number in 0..100_u8 {
            sorter.add((number % 3).to_string(), &[number]).unwrap();
            assert!(sorter.held <= 10);
        }
        for (first, path) in (0..).zip(sorter.paths()) {
            let mut bytes = Vec::new();
            sorter.replay(path, &mut |piece| bytes.write_all(piece).map_err(cannot_spill)).unwrap();
            assert_eq!(bytes, (first..100).step_by(3).collect::<Vec<u8>>());
        }
    }
}
