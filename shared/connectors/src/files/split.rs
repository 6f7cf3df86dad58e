//! Cuts files into slices at the ends of records, without parsing their values.

use std::io::{Read, Seek, SeekFrom};

use bytes::Bytes;
use indexmap::IndexSet;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Limits, Result};
use serde::{Deserialize, Serialize};

use super::input::{Input, cannot_read};
use super::{Dialect, FileFormat, csv, json, loose};

const SLICES_A_TURN: usize = 64;

/// The files that a pattern names, read in one dialect.
pub struct Files<'a> {
    pub folder: &'a dyn Folder,
    pub pattern: &'a str,
    pub dialect: &'a Dialect,
    pub limits: &'a Limits,
}

/// Whole records of one file. One of no rows is there for its header.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileSlice {
    pub path: String,
    pub line: u64,
    pub rows: u64,
    pub grammar: Grammar,
    content: Content,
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
}

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Content {
    InFile(Span),
    Carried(Bytes),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct Span {
    offset: u64,
    length: u64,
    digest: Digest,
    file_length: u64,
}

/// What a scanner has just passed.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Row,
    Gap,
    End,
}

#[derive(Debug, Default, Serialize, Deserialize)]
struct Cursor {
    /// The files that are left, the next one last.
    paths: Vec<String>,
    rows: u64,
    names: IndexSet<String>,
    within: Option<Within>,
}

impl Format for Cursor {
    const NAME: &'static str = "file cursor";
    const VERSION: u32 = 1;
}

/// A place in the middle of a file: the end of `last`.
#[derive(Debug, Serialize, Deserialize)]
struct Within {
    last: Span,
    line: u64,
    grammar: Grammar,
}

impl Files<'_> {
    /// Hands `keep` each slice and the count of the rows before it. It gives a cursor if it stopped before the end.
    pub fn split(
        &self,
        cursor: Option<&[u8]>,
        most_rows: u64,
        warnings: &mut Vec<Error>,
        keep: &mut dyn FnMut(u64, FileSlice) -> Result<()>,
    ) -> Result<Option<Bytes>> {
        let mut cursor = match cursor {
            Some(cursor) => Cursor::decode(cursor)?,
            None => Cursor { paths: self.folder.find(self.pattern)?.into_iter().rev().collect(), ..Cursor::default() },
        };
        let mut slices = 0;
        while let Some(path) = cursor.paths.last().cloned() {
            if slices >= SLICES_A_TURN {
                return Ok(Some(cursor.encode()));
            }
            let (mut input, mut grammar, mut owes_header) = match cursor.within.take() {
                Some(within) => (within.reopen(self.folder, &path)?, within.grammar, false),
                None => {
                    let (input, grammar) = self.open(&path, &mut cursor.names, warnings)?;
                    let has_header = matches!(&grammar, Grammar::Delimited(layout) if !layout.names.is_empty());
                    (input, grammar, has_header)
                }
            };
            loop {
                let (slice, ended) = cut(&mut input, &mut grammar, most_rows.max(1), self.limits)?;
                let (rows, span) = (slice.rows, slice.content.span());
                if rows > 0 || (ended && owes_header) {
                    keep(cursor.rows, slice)?;
                    (cursor.rows, slices, owes_header) = (cursor.rows + rows, slices + 1, false);
                }
                if ended {
                    break;
                }
                if let Some(last) = span.filter(|_| slices >= SLICES_A_TURN) {
                    cursor.within = Some(Within { last, line: input.place().1, grammar });
                    return Ok(Some(cursor.encode()));
                }
            }
            if let Grammar::Document(document) = grammar {
                document.finish(&mut input, self.limits)?;
            }
            cursor.paths.pop();
        }
        Ok(None)
    }

    /// The names in the files' headers, in the order first met, if there are any.
    pub fn header(&self) -> Result<Option<Vec<String>>> {
        let mut names = IndexSet::new();
        for path in self.folder.find(self.pattern)? {
            if !self.dialect.format_of(&path)?.is_delimited() {
                return Ok(None);
            }
            self.open(&path, &mut names, &mut Vec::new())?;
        }
        Ok((!names.is_empty()).then(|| names.into_iter().collect()))
    }

    /// Covers the bytes of every file, in order.
    pub fn digest(&self) -> Result<Digest> {
        let of = |path: &String| {
            Digest::of_reader(self.folder.open(path)?).map(Digest::bytes).map_err(|error| cannot_read(path, &error))
        };
        Ok(Digest::of_all(self.folder.find(self.pattern)?.iter().map(of).collect::<Result<Vec<_>>>()?))
    }

    /// Reads up to the first row.
    fn open(&self, path: &str, names: &mut IndexSet<String>, warnings: &mut Vec<Error>) -> Result<(Input, Grammar)> {
        let format = self.dialect.format_of(path)?;
        let mut input = Input::open(self.folder, path, self.dialect.encoding)?;
        let grammar = match format {
            FileFormat::Csv | FileFormat::Tsv => {
                let mut layout = csv::Layout::read(&mut input, format, self.dialect, self.limits, warnings)?;
                unite(names, &mut layout.names);
                if names.len() > self.limits.columns {
                    return Err(self.limits.too_many_columns(format_args!("with {path}, the source")));
                }
                Grammar::Delimited(layout)
            }
            FileFormat::Jsonl => Grammar::Lines,
            FileFormat::Json => {
                Grammar::Document(json::Document::read(&mut input, &self.dialect.records_path, self.limits)?)
            }
        };
        Ok((input, grammar))
    }
}

/// Spells a name as earlier files do where only its case differs, and adds the new ones to `known`.
fn unite(known: &mut IndexSet<String>, header: &mut [String]) {
    let own: IndexSet<String> = header.iter().cloned().collect();
    let mut unmatched = std::collections::HashMap::new();
    for name in known.difference(&own) {
        unmatched.entry(loose(name)).and_modify(|only| *only = None).or_insert(Some(name));
    }
    for name in header.iter_mut().filter(|name| !known.contains(*name)) {
        if let Some(Some(earlier)) = unmatched.remove(&loose(name)) {
            name.clone_from(earlier);
        }
    }
    known.extend(header.iter().cloned());
}

/// The next slice, and whether the records end with it.
fn cut(input: &mut Input, grammar: &mut Grammar, most_rows: u64, limits: &Limits) -> Result<(FileSlice, bool)> {
    let (mut rows, mut ended) = (0, false);
    while !ended && rows < most_rows && input.held().len() < FileSlice::BYTES {
        let step = match grammar {
            Grammar::Delimited(layout) => layout.step(input, limits)?,
            Grammar::Lines => step_line(input, limits)?,
            Grammar::Document(document) => document.step(input, limits)?,
        };
        rows += u64::from(step == Step::Row);
        ended = step == Step::End;
    }
    let ((offset, line), file_length) = (input.place(), input.length);
    let bytes = input.release()?;
    let content = match file_length {
        _ if rows == 0 => Content::Carried(Bytes::new()),
        Some(file_length) => {
            Content::InFile(Span { offset, length: bytes.len() as u64, digest: Digest::of(bytes), file_length })
        }
        None => Content::Carried(Bytes::copy_from_slice(bytes)),
    };
    Ok((FileSlice { path: input.path.clone(), line, rows, grammar: grammar.clone(), content }, ended))
}

fn step_line(input: &mut Input, limits: &Limits) -> Result<Step> {
    let length = input.find_line(limits)?;
    let ahead = input.ahead();
    if ahead.is_empty() {
        return Ok(Step::End);
    }
    let is_blank = ahead[..length].iter().all(|byte| json::scan::is_space(*byte));
    input.pass(ahead.len().min(length + 1));
    Ok(if is_blank { Step::Gap } else { Step::Row })
}

impl FileSlice {
    /// A slice ends with the record that takes it to this size.
    pub const BYTES: usize = 1 << 20;

    /// Records in JSON Lines that come from no file.
    pub fn of_lines(rows: u64, lines: Bytes) -> Self {
        Self { path: String::new(), line: 1, rows, grammar: Grammar::Lines, content: Content::Carried(lines) }
    }

    pub fn bytes(&self, folder: &dyn Folder) -> Result<Bytes> {
        match &self.content {
            Content::InFile(span) => span.read(folder, &self.path),
            Content::Carried(bytes) => Ok(bytes.clone()),
        }
    }
}

impl Content {
    fn span(&self) -> Option<Span> {
        match self {
            Self::InFile(span) => Some(*span),
            Self::Carried(_) => None,
        }
    }
}

impl Span {
    fn read(&self, folder: &dyn Folder, path: &str) -> Result<Bytes> {
        let mut file = folder.open(path)?;
        let mut bytes = Vec::with_capacity(self.length as usize);
        let mut read = || {
            let file_length = file.seek(SeekFrom::End(0))?;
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

impl Within {
    fn reopen(&self, folder: &dyn Folder, path: &str) -> Result<Input> {
        self.last.read(folder, path)?;
        Input::open_at(folder, path, self.last.offset + self.last.length, self.line)
    }
}

pub fn changed(path: &str) -> Error {
    Error::new(Code::SourceChanged, format!("{path} changed while the run was reading it"))
        .mend("put it back as it was and resume, or start a new run")
}
