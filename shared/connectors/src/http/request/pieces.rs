//! The one form that all of a request's templates are bound to, and its filling from a row.

use std::ops::Range;

use arrow::array::ArrayRef;
use indexmap::IndexSet;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_expr::{Reference, Scope, Template, TemplatePart};
use rowcrew_rows::json::{self, JsonWriter, RowWriter};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Parameters, Type};

use crate::http::escape::{Place, unsafe_in_path};

#[derive(Debug, Clone)]
pub enum Piece {
    /// Escaped already.
    Text(String),
    /// A value as text.
    Hole(Source, Place),
    /// One JSON value of the reference's own type.
    Typed(Source),
    /// As `Typed`, but text that is one whole JSON value is that value.
    Bare(Source),
    /// The row as a JSON object.
    Row,
    /// A JSON array of the request's rows, each written by these pieces.
    Rows(Vec<Piece>),
}

/// An index into `Sources`.
#[derive(Debug, Clone, Copy)]
pub enum Source {
    Reference(usize),
    Secret(usize),
}

/// All that a request's templates read.
#[derive(Debug, Default)]
pub struct Sources {
    references: Vec<Reference>,
    pub secrets: IndexSet<String>,
}

/// The sources' values for the rows of one chunk.
pub struct Values {
    chunk: Chunk,
    references: Vec<ArrayRef>,
}

/// What pieces are filled from. They read the first of `rows`, but for `Piece::Rows`.
#[derive(Clone)]
pub struct Filler<'a> {
    pub sources: &'a Sources,
    pub values: &'a Values,
    pub rows: Range<usize>,
    /// `None` leaves secrets out, for a digest.
    pub secrets: Option<&'a [String]>,
    pub limits: &'a Limits,
}

impl Sources {
    /// Its text is not escaped yet, and each value lands in `place`.
    pub fn bind(&mut self, text: &str, place: Place, scope: &Scope) -> Result<Vec<Piece>> {
        let template = Template::bind_request(text, scope)?;
        let pieces = template.parts().iter().map(|part| match part {
            TemplatePart::Text(text) => Piece::Text(text.clone()),
            TemplatePart::Secret(name) => self.secret(name, place),
            TemplatePart::Reference(reference) => {
                self.references.push(reference.clone());
                Piece::Hole(Source::Reference(self.references.len() - 1), place)
            }
        });
        Ok(pieces.collect())
    }

    /// As `bind`, for a template whose own text is data too.
    pub fn bind_escaped(&mut self, text: &str, place: Place, scope: &Scope) -> Result<Vec<Piece>> {
        let mut pieces = self.bind(text, place, scope)?;
        for piece in &mut pieces {
            if let Piece::Text(text) = piece {
                place.write(&std::mem::take(text), text)?;
            }
        }
        Ok(pieces)
    }

    pub fn secret(&mut self, name: &str, place: Place) -> Piece {
        Piece::Hole(Source::Secret(self.secrets.insert_full(name.to_owned()).0), place)
    }

    /// The first reference that reads a column, outside `Piece::Rows`.
    pub fn column_read<'a>(&'a self, pieces: &[Piece]) -> Option<&'a Reference> {
        let references = pieces.iter().filter_map(|piece| self.reference(piece.source()?));
        references.into_iter().find(|reference| reference.reads_column())
    }

    pub fn reference(&self, source: Source) -> Option<&Reference> {
        match source {
            Source::Reference(index) => self.references.get(index),
            Source::Secret(_) => None,
        }
    }

    /// As the user wrote it.
    pub fn name(&self, source: Source) -> String {
        match source {
            Source::Reference(index) => self.references[index].source().to_owned(),
            Source::Secret(index) => format!("{{{{secret.{}}}}}", self.secrets[index]),
        }
    }

    /// Appends what the pieces would send, as far as that is known without a row or a secret.
    pub fn describe(&self, pieces: &[Piece], scope: &Scope, out: &mut String) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Row => out.push_str("\0row\0"),
                Piece::Rows(item) => {
                    out.push_str("\0rows\0");
                    self.describe(item, scope, out);
                }
                Piece::Hole(source, _) | Piece::Typed(source) | Piece::Bare(source) => {
                    let written = self.reference(*source).map_or("", Reference::source);
                    let param =
                        written.contains("param.").then(|| Template::constant(written, scope.parameters, scope.limits));
                    out.extend(["\0", param.and_then(Result::ok).as_deref().unwrap_or(written), "\0"]);
                }
            }
        }
        out.push('\n');
    }

    pub fn values(&self, chunk: &Chunk, parameters: &Parameters) -> Result<Values> {
        let references = self.references.iter().map(|reference| reference.evaluate(chunk, parameters));
        Ok(Values { references: references.collect::<Result<_>>()?, chunk: chunk.clone() })
    }
}

impl Values {
    pub fn chunk(&self) -> &Chunk {
        &self.chunk
    }
}

impl Piece {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn source(&self) -> Option<Source> {
        match self {
            Self::Hole(source, _) | Self::Typed(source) | Self::Bare(source) => Some(*source),
            Self::Text(_) | Self::Row | Self::Rows(_) => None,
        }
    }
}

pub fn has_secret(pieces: &[Piece]) -> bool {
    pieces.iter().any(|piece| match piece {
        Piece::Rows(item) => has_secret(item),
        other => matches!(other.source(), Some(Source::Secret(_))),
    })
}

impl Filler<'_> {
    pub fn write(&self, pieces: &[Piece], out: &mut String) -> Result<()> {
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(text) => out.push_str(text),
                Piece::Row => {
                    let chunk = &self.values.chunk;
                    RowWriter::new(&chunk.schema, &chunk.columns).write(self.rows.start, out);
                }
                Piece::Rows(item) => self.write_rows(item, out)?,
                Piece::Hole(source, _) | Piece::Typed(source) | Piece::Bare(source) => {
                    text.clear();
                    self.write_value(piece, *source, &mut text, out).map_err(|error| self.blame(*source, error))?;
                }
            }
        }
        Ok(())
    }

    /// Whether the pieces are references alone, and all null.
    pub fn is_null(&self, pieces: &[Piece]) -> bool {
        let is_null = |piece: &Piece| match piece.source() {
            Some(Source::Reference(index)) => self.writer(index).is_null(self.rows.start),
            _ => false,
        };
        !pieces.is_empty() && pieces.iter().all(is_null)
    }

    /// Makes the source the subject of an error that has none.
    pub fn blame(&self, source: Source, mut error: Error) -> Error {
        error.cause = format!("`{}` {}", self.sources.name(source), error.cause);
        error
    }

    fn write_rows(&self, item: &[Piece], out: &mut String) -> Result<()> {
        let chunk = &self.values.chunk;
        let whole = matches!(item, [Piece::Row]).then(|| RowWriter::new(&chunk.schema, &chunk.columns));
        out.push('[');
        for row in self.rows.clone() {
            if row > self.rows.start {
                out.push(',');
            }
            match &whole {
                Some(whole) => whole.write(row, out),
                None => Self { rows: row..row + 1, ..self.clone() }.write(item, out)?,
            }
        }
        out.push(']');
        Ok(())
    }

    fn write_value(&self, piece: &Piece, source: Source, text: &mut String, out: &mut String) -> Result<()> {
        let row = self.rows.start;
        let index = match (source, self.secrets, piece) {
            (Source::Reference(index), ..) => index,
            (Source::Secret(_), None, _) => return Ok(()),
            (Source::Secret(index), Some(secrets), Piece::Hole(_, place)) => return place.write(&secrets[index], out),
            (Source::Secret(index), Some(secrets), _) => {
                json::write_string(&secrets[index], out);
                return Ok(());
            }
        };
        let (ty, value) = (self.sources.references[index].ty(), self.writer(index));
        match piece {
            Piece::Hole(_, Place::Segment) if value.is_null(row) => return Err(unsafe_in_path("is null")),
            Piece::Hole(_, place) => {
                value.write(row, text);
                place.write(text, out)?;
            }
            Piece::Bare(_) if ty == Type::Text && !value.is_null(row) => {
                value.write(row, text);
                match json::validate(text, self.limits) {
                    Ok(value) => out.push_str(value.get()),
                    Err(error) if error.code == Code::LimitExceeded => {
                        return Err(self.limits.too_deep("holds JSON that"));
                    }
                    Err(_) => json::write_string(text, out),
                }
            }
            _ => JsonWriter::new(ty, &self.values.references[index]).write(row, out),
        }
        Ok(())
    }

    fn writer(&self, index: usize) -> TextWriter<'_> {
        TextWriter::new(self.sources.references[index].ty(), &self.values.references[index])
    }
}
