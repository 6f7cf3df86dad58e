//! Reads a task's input from its parts, and stores what it made as parts.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use rowcrew_contract::graph::{Content, Intake, StreamId};
use rowcrew_contract::ports::damaged;
use rowcrew_contract::task::{Part, Payload, Piece};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_nodes::Work;
use rowcrew_nodes::looping::Over;
use rowcrew_plan::PortRef;
use rowcrew_rows::{Chunk, Schema, union};
use tokio::runtime::Handle;

use crate::blocking;
use crate::steps::misplanned;
use crate::task::Running;

/// The chunks that were read last. Slices for calls are small, so many tasks in a row read the same chunk.
pub(crate) struct ChunkCache {
    most_bytes: u64,
    chunks: Mutex<VecDeque<(String, u64, Chunk)>>,
}

impl ChunkCache {
    const MOST_CHUNKS: usize = 4;

    pub fn new(most_bytes: usize) -> Self {
        Self { most_bytes: most_bytes as u64, chunks: Mutex::default() }
    }

    pub fn get(&self, blob: &str) -> Option<Chunk> {
        self.chunks.lock().iter().find(|(name, ..)| name == blob).map(|(.., chunk)| chunk.clone())
    }

    pub fn keep(&self, blob: &str, bytes: u64, chunk: &Chunk) {
        let mut chunks = self.chunks.lock();
        chunks.push_back((blob.to_owned(), bytes, chunk.clone()));
        while chunks.len() > Self::MOST_CHUNKS
            || chunks.iter().map(|(_, bytes, _)| bytes).sum::<u64>() > self.most_bytes
        {
            chunks.pop_front();
        }
    }
}

/// These block.
impl Running {
    /// The task's rows, as one chunk of the head node's input.
    pub fn input(&self) -> Result<Chunk> {
        self.input_of(&self.task.pieces)
    }

    /// The first `most` rows of the input, and how many more it has.
    pub fn first_of_input(&self, most: u64) -> Result<(Chunk, u64)> {
        let mut wanted = most;
        let first = self.task.pieces.iter().filter_map(|piece| {
            let rows = piece.rows.min(wanted);
            wanted -= rows;
            (rows > 0).then(|| Piece { rows, ..piece.clone() })
        });
        let rows = self.input_of(&first.collect::<Vec<_>>())?;
        let more = self.task.pieces.iter().map(|piece| piece.rows).sum::<u64>() - rows.len() as u64;
        Ok((rows, more))
    }

    pub fn input_of(&self, pieces: &[Piece]) -> Result<Chunk> {
        let (inputs, united) = (&self.stage().inputs, &self.head()?.1.input);
        if let [only] = inputs[..] {
            return Chunk::concat(
                &self.schema(only)?,
                pieces.iter().map(|piece| self.rows(piece)).collect::<Result<_>>()?,
            );
        }
        let arms = pieces.iter().map(|piece| {
            let rows = self.rows(piece)?;
            Ok(Chunk { positions: rows.positions.in_arm(piece.arm), ..union::conform(&rows, united)? })
        });
        Chunk::concat(united, arms.collect::<Result<_>>()?)
    }

    /// A piece's rows, in its own stream's schema.
    pub fn rows(&self, piece: &Piece) -> Result<Chunk> {
        let is_sliced = matches!(self.stage().intake, Intake::Paced(_));
        let decode = || Chunk::decode(self.fetch(&piece.part)?, &self.schema(piece.stream)?);
        let chunk = match &piece.part.data {
            Payload::Blob(name) if is_sliced => match self.job.chunks.get(name) {
                Some(chunk) => chunk,
                None => decode().inspect(|chunk| self.job.chunks.keep(name, piece.part.bytes, chunk))?,
            },
            _ => decode()?,
        };
        if piece.skip.saturating_add(piece.rows) > chunk.len() as u64 {
            return Err(damaged("the count of a chunk's rows"));
        }
        Ok(chunk.slice(piece.skip as usize, piece.rows as usize))
    }

    pub fn fetch(&self, part: &Part) -> Result<Bytes> {
        Handle::current().block_on(self.worker.ports.blobs.fetch(&self.job.run, &part.data))
    }

    /// Stores the `index`th part of one of the stage's outputs.
    pub fn stow(&self, output: usize, index: usize, rows: u64, bytes: Bytes) -> Result<Part> {
        let (name, size) = (format!("{}-{output}-{index}", self.task.attempt.name()), bytes.len() as u64);
        let data = Handle::current().block_on(self.worker.ports.blobs.stow_result(
            &self.job.run,
            self.stage(),
            name,
            bytes,
        ))?;
        Ok(Part { rows, bytes: size, data })
    }

    fn schema(&self, stream: StreamId) -> Result<Schema> {
        let output = &self.job.launch.graph.stages[stream.stage].outputs[stream.output];
        let node = self.job.program.id(&output.node)?;
        let schema = match &output.content {
            Content::Port(name) => {
                self.job.program.nodes[node].port(name).map(|port| self.binding.schema(PortRef { node, port }))
            }
            Content::Unsettled => match &self.binding.node(node)?.work {
                Work::Calling(calling) => Some(Schema::new(calling.unsettled())),
                Work::Scripting(script) => Some(Schema::new(script.unsettled())),
                _ => None,
            },
            Content::Cue => Some(Schema::default()),
            Content::Outcome => Some(rowcrew_nodes::Outcomes::schema()),
            Content::Elements => Some(Over::schema()),
            _ => None,
        };
        schema.ok_or_else(|| Error::internal("a stream of rows has no schema"))
    }
}

impl Running {
    /// The streams that a Loop's body reads of the nodes outside it.
    pub async fn outer_rows(self: &Arc<Self>) -> Result<HashMap<PortRef, Arc<Chunk>>> {
        let (program, mut streams) = (&self.job.program, HashMap::new());
        for (at, &stream) in self.stage().values.iter().enumerate() {
            let output = &self.job.launch.graph.stages[stream.stage].outputs[stream.output];
            let Content::Port(name) = &output.content else { continue };
            let node = program.id(&output.node)?;
            let port = PortRef { node, port: program.nodes[node].port(name).ok_or_else(misplanned)? };
            if self.task.values[at].iter().map(|part| part.bytes).sum::<u64>() > self.worker.iteration_share() as u64 {
                let cause =
                    format!("its body reads all of `{}`, which takes over a quarter of `MEMORY_LIMIT`", output.node);
                return Err(
                    Error::new(Code::LimitExceeded, cause).mend("join it to the rows before the Loop, or raise that")
                );
            }
            let running = self.clone();
            let read = blocking(move || {
                let schema = running.schema(stream)?;
                let chunks = running.task.values[at].iter().map(|part| Chunk::decode(running.fetch(part)?, &schema));
                Chunk::concat(&schema, chunks.collect::<Result<_>>()?)
            });
            streams.insert(port, self.job.whole_streams.get(stream, read).await?);
        }
        Ok(streams)
    }
}
