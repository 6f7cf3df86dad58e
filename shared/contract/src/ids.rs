//! Names for runs, stages and tasks.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Everything stored belongs to an account and one of its projects. Both are names that are safe in a path.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Project {
    pub account: String,
    pub name: String,
}

impl Project {
    /// The one account of embedded mode, and the project when none is named.
    pub const DEFAULT: &str = "default";
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RunKey {
    pub project: Project,
    pub id: String,
}

impl RunKey {
    /// A new key, whose id shows when the run began.
    pub fn fresh(project: Project) -> Self {
        let random = uuid::Uuid::new_v4().simple().to_string();
        Self { project, id: format!("{}-{}", chrono::Utc::now().format("%Y%m%d-%H%M%S"), &random[..8]) }
    }
}

/// `account/project/id`: the prefix of the run's blobs and keys.
impl fmt::Display for RunKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}/{}", self.project.account, self.project.name, self.id)
    }
}

/// 1 when a run starts, and one more at each resume.
pub type Generation = u32;

/// A stage's place in its generation's graph.
pub type StageId = usize;

/// A task is a stage on the slice of its input that begins at `start`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TaskId {
    pub stage: StageId,
    pub start: u64,
}

/// One try at one task.
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Attempt {
    pub run: RunKey,
    pub generation: Generation,
    pub task: TaskId,
    /// From 1.
    pub number: u32,
}

impl Attempt {
    /// Unique within the run, and safe in a path.
    pub fn name(&self) -> String {
        format!("{}-{}-{}-{}", self.generation, self.task.stage, self.task.start, self.number)
    }
}

/// A hash that tells content apart. It does not stand up to an adversary.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Default, Serialize, Deserialize)]
pub struct Digest(pub u128);

impl Digest {
    pub fn of(bytes: impl AsRef<[u8]>) -> Self {
        Self(xxhash_rust::xxh3::xxh3_128(bytes.as_ref()))
    }

    /// Different lists give different digests, wherever their parts are cut.
    pub fn of_all<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> Self {
        let mut joined = Vec::new();
        for part in parts {
            joined.extend((part.as_ref().len() as u64).to_le_bytes());
            joined.extend(part.as_ref());
        }
        Self::of(joined)
    }

    pub fn of_reader(mut reader: impl std::io::Read) -> std::io::Result<Self> {
        let mut hasher = xxhash_rust::xxh3::Xxh3Default::new();
        let mut buffer = vec![0; 1 << 17];
        loop {
            match reader.read(&mut buffer)? {
                0 => return Ok(Self(hasher.digest128())),
                read => hasher.update(&buffer[..read]),
            }
        }
    }

    pub fn bytes(self) -> [u8; 16] {
        self.0.to_be_bytes()
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}
