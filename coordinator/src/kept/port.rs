//! One port's kept rows, found by number or by position. Only the part that was read last is held.

use std::sync::Arc;

use rowcrew_api::kept::{KeptPort, KeptRow};
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Blobs;
use rowcrew_contract::task::Part;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Chunk;
use rowcrew_rows::json::RowWriter;
use rowcrew_rows::links::KeptRows;
use serde_json::value::RawValue;

pub(super) struct Port {
    pub view: KeptPort,
    /// Each with how many rows come before it. Positions ascend through all of them.
    parts: Vec<(u64, Part)>,
    last: Option<(usize, Opened)>,
    blobs: Arc<dyn Blobs>,
    run: RunKey,
}

struct Opened {
    chunks: Vec<Chunk>,
    /// Each row's chunk and its place there, in order of position.
    order: Vec<(usize, usize)>,
}

impl Port {
    pub fn new(blobs: Arc<dyn Blobs>, run: RunKey, node: &str, port: &str, parts: impl Iterator<Item = Part>) -> Self {
        let mut rows = 0;
        let numbered = parts.filter(|part| part.rows > 0).map(|part| {
            rows += part.rows;
            (rows - part.rows, part)
        });
        let parts = numbered.collect();
        Self { view: KeptPort { node: node.into(), port: port.into(), rows }, parts, last: None, blobs, run }
    }

    /// `index` counts from 0, and is one of its rows'.
    pub async fn row(&mut self, index: u64) -> Result<Chunk> {
        let part = self.parts.partition_point(|(before, _)| *before <= index) - 1;
        let within = (index - self.parts[part].0) as usize;
        let Opened { chunks, order } = self.open(part).await?;
        let lacking = || Error::new(Code::CorruptState, "a part of the kept rows has fewer than it counts");
        order.get(within).map(|(chunk, row)| chunks[*chunk].slice(*row, 1)).ok_or_else(lacking)
    }

    pub async fn index_of(&mut self, position: &[u8]) -> Result<Option<u64>> {
        // A row's parents tend to be near each other.
        let (mut candidates, mut hint) = (0..self.parts.len(), self.last.as_ref().map(|(part, _)| *part));
        while !candidates.is_empty() {
            let part = hint.take().unwrap_or(candidates.start.midpoint(candidates.end));
            let before = self.parts[part].0;
            let Opened { chunks, order } = self.open(part).await?;
            match order.binary_search_by_key(&position, |(chunk, row)| chunks[*chunk].positions.get(*row)) {
                Ok(within) => return Ok(Some(before + within as u64)),
                Err(0) => candidates.end = part,
                Err(_) => candidates.start = part + 1,
            }
        }
        Ok(None)
    }

    async fn open(&mut self, part: usize) -> Result<&Opened> {
        let opened = match self.last.take().filter(|(last, _)| *last == part) {
            Some((_, opened)) => opened,
            None => {
                let bytes = self.blobs.fetch(&self.run, &self.parts[part].1.data).await?;
                tokio::task::spawn_blocking(move || Opened::decode(&bytes)).await.map_err(Error::internal)??
            }
        };
        Ok(&self.last.insert((part, opened)).1)
    }
}

impl Opened {
    fn decode(bytes: &[u8]) -> Result<Self> {
        let chunks = KeptRows::decode(bytes)?.chunks()?;
        let rows = chunks.iter().enumerate().flat_map(|(chunk, rows)| (0..rows.len()).map(move |row| (chunk, row)));
        let mut order: Vec<(usize, usize)> = rows.collect();
        order.sort_by_key(|(chunk, row)| chunks[*chunk].positions.get(*row));
        Ok(Self { chunks, order })
    }
}

pub(super) fn view(index: u64, row: &Chunk) -> Result<KeptRow> {
    let mut values = String::new();
    RowWriter::new(&row.schema, &row.columns).write(0, &mut values);
    Ok(KeptRow { row: index + 1, values: RawValue::from_string(values).map_err(Error::internal)? })
}
