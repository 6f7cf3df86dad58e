//! Writes files that appear whole or not at all.

mod destination;
mod path;
mod render;
mod sorter;

use std::io::{BufWriter, Write};

use bytes::Bytes;
pub use destination::Destination;
use flate2::Compression;
use flate2::write::GzEncoder;
use indexmap::IndexMap;
use path::Path;
use render::Renderer;
use rowcrew_contract::format::Format;
use rowcrew_contract::ports::{Folder, NewFile};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Template;
use rowcrew_rows::{Chunk, Parameters, RowFailure, Schema};
use serde::{Deserialize, Serialize};
use sorter::Sorter;

use super::{Delimiter, FileFormat, is_gzip_name};

const SORTING_BYTES: usize = 32 << 20;

/// The file that a stream is written to or, if the path reads columns, the files.
pub struct Target {
    pub path: Template,
    pub schema: Schema,
    pub style: Style,
    pub replace: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Style {
    pub format: Option<FileFormat>,
    pub delimiter: Option<Delimiter>,
    pub escape_formulas: bool,
}

/// What [`Target::stage`] gave, in order, and notes that outlive a crash.
pub trait Staging {
    fn count(&self) -> usize;

    fn get(&mut self, index: usize) -> Result<Bytes>;

    fn mark(&mut self, path: &str) -> Result<()>;

    fn is_marked(&mut self, path: &str) -> Result<bool>;
}

/// A chunk's rows as their files will hold them, by path. The path is blank where it reads no column.
#[derive(Serialize, Deserialize)]
struct Pieces(Vec<(String, Bytes)>);

impl Format for Pieces {
    const NAME: &'static str = "staged file pieces";
    const VERSION: u32 = 1;
}

type Sink<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

impl Style {
    pub fn format_of(&self, path: &str) -> Result<FileFormat> {
        self.format.map_or_else(|| FileFormat::of_name(path), Ok)
    }
}

impl Target {
    /// Fails now if publishing is bound to. Unless `fresh`, a file that is there may be this run's own.
    pub fn prepare(&self, folder: &dyn Folder, parameters: &Parameters, fresh: bool) -> Result<()> {
        let path = Path::new(&self.path, parameters)?.outline();
        self.style.format_of(&path)?;
        if self.path.reads_columns() {
            return Ok(());
        }
        folder.check_writable(&path)?;
        if fresh && !self.replace && folder.exists(&path)? { Err(exists(&path)) } else { Ok(()) }
    }

    /// Its path, with each column standing as it was written.
    pub fn outline(&self, parameters: &Parameters) -> Result<String> {
        Ok(Path::new(&self.path, parameters)?.outline())
    }

    pub fn destination(&self, parameters: &Parameters) -> Result<Destination> {
        Ok(Destination { texts: Path::new(&self.path, parameters)?.around_values(), replace: self.replace })
    }

    pub fn stage(&self, parameters: &Parameters, chunk: &Chunk) -> Result<(Bytes, Vec<RowFailure>)> {
        let path = Path::new(&self.path, parameters)?;
        let renderer = Renderer::new(self.style.format_of(&path.outline())?, &self.style, chunk);
        let (mut pieces, mut failures) = (IndexMap::<String, String>::new(), Vec::new());
        if self.path.reads_columns() {
            path.each(chunk, parameters, |row, path| match path.map(|path| (pieces.get_index_of(path), path)) {
                Ok((Some(known), _)) => renderer.write(row, &mut pieces[known]),
                Ok((None, new)) => renderer.write(row, pieces.entry(new.into()).or_default()),
                Err(error) => failures.push(RowFailure { row, error }),
            })?;
        } else {
            let piece = pieces.entry(String::new()).or_default();
            (0..chunk.len()).for_each(|row| renderer.write(row, piece));
        }
        Ok((Pieces(pieces.into_iter().map(|(path, text)| (path, text.into())).collect()).encode(), failures))
    }

    /// Every file is written and sealed before the first is put in place.
    pub fn publish(&self, folder: &dyn Folder, parameters: &Parameters, staging: &mut dyn Staging) -> Result<()> {
        let outline = Path::new(&self.path, parameters)?.outline();
        let format = self.style.format_of(&outline)?;
        let frame =
            Frame { format, header: render::header(format, &self.style, &self.schema), gzip: is_gzip_name(&outline) };
        let mut sealed = Vec::new();
        if self.path.reads_columns() {
            let mut sorter = Sorter::new(SORTING_BYTES);
            each_piece(staging, |path, bytes| sorter.add(path, bytes))?;
            for path in sorter.paths() {
                sealed.push((path.to_owned(), frame.seal(folder, path, |sink| sorter.replay(path, sink))?));
            }
        } else {
            let file = frame.seal(folder, &outline, |sink| each_piece(staging, |_, bytes| sink(bytes)))?;
            sealed.push((outline, file));
        }
        let may_replace = |(path, _): &(String, _)| match self.replace || staging.is_marked(path)? {
            false if folder.exists(path)? => Err(exists(path)),
            may => Ok(may),
        };
        let may_replace: Vec<bool> = sealed.iter().map(may_replace).collect::<Result<_>>()?;
        for ((path, file), may_replace) in sealed.into_iter().zip(may_replace) {
            if !may_replace {
                staging.mark(&path)?;
            }
            file.publish(may_replace)?;
        }
        Ok(())
    }
}

fn each_piece(staging: &mut dyn Staging, mut visit: impl FnMut(String, &[u8]) -> Result<()>) -> Result<()> {
    for index in 0..staging.count() {
        Pieces::decode(&staging.get(index)?)?.0.into_iter().try_for_each(|(path, bytes)| visit(path, &bytes))?;
    }
    Ok(())
}

fn exists(path: &str) -> Error {
    Error::new(Code::FileExists, format!("{path} exists, and `if_exists` is `fail`"))
        .mend("move it away, or set `if_exists: replace`")
}

/// What surrounds a file's rows.
struct Frame {
    format: FileFormat,
    header: String,
    gzip: bool,
}

impl Frame {
    fn seal(
        &self,
        folder: &dyn Folder,
        path: &str,
        rows: impl FnOnce(&mut Sink) -> Result<()>,
    ) -> Result<Box<dyn NewFile>> {
        let cannot_write = |error| Error::io(format_args!("write {path}"), &error);
        let mut file = folder.create(path)?;
        let mut buffered = BufWriter::new(&mut file);
        if self.gzip {
            let mut encoder = GzEncoder::new(&mut buffered, Compression::default());
            self.write(&mut |bytes| encoder.write_all(bytes).map_err(cannot_write), rows)?;
            encoder.finish().map_err(cannot_write)?;
        } else {
            self.write(&mut |bytes| buffered.write_all(bytes).map_err(cannot_write), rows)?;
        }
        buffered.into_inner().map_err(|error| cannot_write(error.into_error()))?.seal()?;
        Ok(file)
    }

    fn write(&self, sink: &mut Sink, rows: impl FnOnce(&mut Sink) -> Result<()>) -> Result<()> {
        if self.format != FileFormat::Json {
            sink(self.header.as_bytes())?;
            return rows(sink);
        }
        let mut is_empty = true;
        sink(b"[")?;
        rows(&mut |bytes| match bytes {
            [b',', rest @ ..] if std::mem::take(&mut is_empty) => sink(rest),
            _ => sink(bytes),
        })?;
        sink(if is_empty { b"]\n" } else { b"\n]\n" })
    }
}
