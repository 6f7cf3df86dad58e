//! A slice: some records of a file, and how to get them again.

use std::io::{Read, Seek, SeekFrom};

use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use super::input::cannot_read;
use super::{csv, json, parquet};

/// Whole records of one file. One of no rows is there for its header.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileSlice {
    pub path: String,
    /// In Parquet, the number of its first row.
    pub line: u64,
    pub rows: u64,
    pub grammar: Grammar,
    pub(super) content: Content,
}

impl Format for FileSlice {
    const NAME: &'static str = "file slice";
    const VERSION: u32 = 1;
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Grammar {
    Delimited(csv::Layout),
    Lines,
    Document(json::Document),
    /// The names of a sheet's columns.
    Sheet(Vec<String>),
    /// The names of a Parquet file's.
    Columns(Vec<String>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Content {
    InFile(Span),
    InRowGroup(parquet::Part),
    Carried(Bytes),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    pub offset: u64,
    pub length: u64,
    pub digest: Digest,
    pub file_length: u64,
}

impl FileSlice {
    /// A slice ends with the record that takes it to this size.
    pub const BYTES: usize = 1 << 20;

    /// Records in JSON Lines that come from no file.
    pub fn of_lines(rows: u64, lines: Bytes) -> Self {
        Self { path: String::new(), line: 1, rows, grammar: Grammar::Lines, content: Content::Carried(lines) }
    }

    /// For a format that has no lines.
    pub(super) fn at_row(&self, row: u64, mut error: Error) -> Error {
        error.cause = format!("{}: {}", name_row(&self.path, row), error.cause);
        error
    }
}

impl Grammar {
    /// The names in the header. JSON has none.
    pub fn names(&self) -> &[String] {
        match self {
            Self::Delimited(csv::Layout { names, .. }) | Self::Sheet(names) | Self::Columns(names) => names,
            Self::Lines | Self::Document(_) => &[],
        }
    }

    pub fn is_json(&self) -> bool {
        matches!(self, Self::Lines | Self::Document(_))
    }
}

impl Span {
    pub fn read(&self, folder: &dyn Folder, path: &str) -> Result<Bytes> {
        let mut file = folder.open(path)?;
        let mut bytes = Vec::new();
        let mut read = || {
            let file_length = file.seek(SeekFrom::End(0))?;
            bytes.reserve_exact(self.length.min(file_length) as usize);
            file.seek(SeekFrom::Start(self.offset))?;
            file.by_ref().take(self.length).read_to_end(&mut bytes).map(|_| file_length)
        };
        let file_length = read().map_err(|error| cannot_read(path, &error))?;
        if file_length != self.file_length || Digest::of(&bytes) != self.digest {
            return Err(changed(path));
        }
        Ok(bytes.into())
    }
}

pub fn name_row(path: &str, row: u64) -> String {
    format!("{path}, row {row}")
}

pub fn changed(path: &str) -> Error {
    Error::new(Code::SourceChanged, format!("{path} changed while the run was reading it"))
        .mend("put it back as it was and resume, or start a new run")
}
