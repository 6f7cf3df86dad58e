//! A stream that `$('Node')` reads whole. Its readers are given only a list of its parts, and fetch those they need.

use std::fmt;
use std::sync::Arc;

use rowcrew_contract::format::Format;
use rowcrew_contract::graph::{Content, Output};
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::Ports;
use rowcrew_contract::task::{Finished, News, Part, Payload};
use rowcrew_contract::{Error, Result};
use rowcrew_plan::{Learned, PortRef};
use rowcrew_rows::links::Stream;
use rowcrew_rows::{Chunk, Schema};
use serde::{Deserialize, Serialize};
use tokio::runtime::Handle;

use crate::Worker;
use crate::job::Job;
use crate::parts::ChunkCache;
use crate::steps::misplanned;
use crate::task::Running;

#[derive(Default, Serialize, Deserialize)]
struct Index {
    rows: u64,
    /// Each with how many rows come before it.
    parts: Vec<(u64, Part)>,
}

impl Format for Index {
    const NAME: &'static str = "stream index";
    const VERSION: u32 = 1;
}

struct Indexed {
    index: Index,
    run: RunKey,
    ports: Ports,
    recent: ChunkCache,
}

pub(crate) fn index(running: &Running) -> Result<News> {
    let mut index = Index::default();
    for piece in running.task.pieces.iter().filter(|piece| piece.rows > 0) {
        index.parts.push((index.rows, piece.part.clone()));
        index.rows += piece.rows;
    }
    Ok(News::Done(Finished { outputs: vec![vec![running.stow(0, 0, 0, index.encode())?]], ..Finished::default() }))
}

/// If `output` is an index, puts its stream among what has been `learned`.
pub(crate) async fn open(
    job: &Job,
    worker: &Worker,
    output: &Output,
    parts: &[Part],
    learned: &mut Learned,
) -> Result<()> {
    let (Content::Index(port), Some(part)) = (&output.content, parts.first()) else { return Ok(()) };
    let node = job.program.id(&output.node)?;
    let port = PortRef { node, port: job.program.nodes[node].port(port).ok_or_else(misplanned)? };
    let open = async {
        let index = Index::decode(&worker.ports.blobs.fetch(&job.run, &part.data).await?)?;
        let (run, ports, recent) = (job.run.clone(), worker.ports.clone(), ChunkCache::new(worker.iteration_share()));
        Ok(Arc::new(Indexed { index, run, ports, recent }) as Arc<dyn Stream>)
    };
    learned.streams.insert(port, Arc::clone(&*job.indexed.get(port, open).await?));
    Ok(())
}

impl Stream for Indexed {
    fn rows(&self) -> u64 {
        self.index.rows
    }

    fn part_with(&self, row: u64, schema: &Schema) -> Result<(u64, Chunk)> {
        let parts = &self.index.parts;
        let found = parts[..parts.partition_point(|(before, _)| *before <= row)].last();
        let (before, part) = found.ok_or_else(|| Error::internal("a stream lacks a row that it counts"))?;
        let key = before.to_string();
        if let Some(chunk) = self.recent.get(&key) {
            return Ok((*before, chunk));
        }
        let bytes = match &part.data {
            Payload::Inline(bytes) => bytes.clone(),
            // A Loop's iterations evaluate expressions between their waits.
            blob => {
                tokio::task::block_in_place(|| Handle::current().block_on(self.ports.blobs.fetch(&self.run, blob)))?
            }
        };
        Chunk::decode(bytes, schema).inspect(|chunk| self.recent.keep(&key, part.bytes, chunk)).map(|it| (*before, it))
    }
}

impl fmt::Debug for Indexed {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} stored rows", self.index.rows)
    }
}
