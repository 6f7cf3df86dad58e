//! A file's path as a template gives it. Params are the user's own words, and may name folders. The values of columns,
//! items, variables and bindings are data, and are only ever a part of one name.

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Reference, Template, TemplatePart};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Parameters, Schema};

use super::{FileFormat, is_glob};

const LONGEST_NAME: usize = 255;
const SEPARATORS: [char; 2] = ['/', '\\'];

/// A template with its params filled in.
pub struct Path<'a> {
    parts: Vec<Part<'a>>,
    parameters: &'a Parameters,
}

enum Part<'a> {
    Fixed(String),
    Value(&'a Reference),
}

/// The files that a source reads.
#[derive(Debug, Clone, PartialEq)]
pub enum Wanted {
    /// The file of that name, or else those that match it.
    Pattern(String),
    Exactly(String),
}

impl<'a> Path<'a> {
    pub fn new(template: &'a Template, parameters: &'a Parameters) -> Result<Self> {
        let part = |part: &'a TemplatePart| match part {
            TemplatePart::Text(text) => Ok(Part::Fixed(text.clone())),
            TemplatePart::Reference(data) if data.reads_column() || data.reads_local() => Ok(Part::Value(data)),
            TemplatePart::Reference(param) => one_value(param, parameters).map(Part::Fixed),
            TemplatePart::Secret(_) => Err(Error::internal("a file's path holds a secret")),
        };
        Ok(Self { parts: template.parts().iter().map(part).collect::<Result<_>>()?, parameters })
    }

    pub fn has_values(&self) -> bool {
        self.references().next().is_some()
    }

    /// Whether only the value that it ends in can tell its format. A column's never does, as one stream has one.
    pub fn leaves_format_open(&self, format: Option<FileFormat>) -> bool {
        format.is_none() && matches!(self.parts.last(), Some(Part::Value(last)) if !last.reads_column())
    }

    /// The name that tells its format.
    pub fn telling_name(&self, format: Option<FileFormat>) -> Result<String> {
        if self.leaves_format_open(format) { self.filled() } else { Ok(self.outline()) }
    }

    /// The path, with each value standing as it was written.
    pub fn outline(&self) -> String {
        let text = |part: &Part| match part {
            Part::Fixed(text) => text.clone(),
            Part::Value(reference) => reference.source().to_owned(),
        };
        self.parts.iter().map(text).collect()
    }

    /// The text before, between and after the values.
    pub fn around_values(&self) -> Vec<String> {
        let runs = self.parts.split(|part| matches!(part, Part::Value(_)));
        let text = |part: &Part| if let Part::Fixed(text) = part { text.clone() } else { String::new() };
        runs.map(|run| run.iter().map(text).collect()).collect()
    }

    /// The path, with only the columns still standing as they were written.
    pub fn filled(&self) -> Result<String> {
        self.fill(|_, value| Ok(value))
    }

    /// What a source with this path reads.
    pub fn wanted(&self) -> Result<Wanted> {
        let is_pattern = !self.has_values() || self.around_values().iter().any(|text| is_glob(text));
        let path = self.fill(|before, value| match value {
            _ if value.starts_with('.') && (before.is_empty() || before.ends_with(SEPARATORS)) => {
                Err(format!("is {}, which would name a hidden file", excerpt(&value)))
            }
            _ => Ok(if is_pattern { glob::Pattern::escape(&value) } else { value }),
        })?;
        Ok(if is_pattern { Wanted::Pattern(path) } else { Wanted::Exactly(path) })
    }

    /// Globs for all that a source with this path could read, whatever the values.
    pub fn any_wanted(&self, format: Option<FileFormat>) -> Vec<String> {
        let join = |left: String, right: String| format!("{left}?*{}", right.trim_start_matches('*'));
        let any = self.around_values().into_iter().reduce(join).unwrap_or_default();
        match any.strip_suffix("?*").filter(|start| self.leaves_format_open(format) && !start.ends_with('.')) {
            Some(start) => FileFormat::endings().map(|end| format!("{}*{end}", start.trim_end_matches('*'))).collect(),
            None => vec![any],
        }
    }

    /// Hands `visit` each row and its path, or the reason why it has none.
    pub fn each(&self, chunk: &Chunk, mut visit: impl FnMut(usize, Result<&str>)) -> Result<()> {
        let (arrays, unlinked) = Template::values(self.references(), chunk, self.parameters)?;
        let mut unlinked = unlinked.into_iter().peekable();
        let writers: Vec<_> =
            self.references().zip(&arrays).map(|(reference, array)| TextWriter::new(reference.ty(), array)).collect();
        let mut path = String::new();
        for row in 0..chunk.len() {
            if let Some(failure) = unlinked.next_if(|failure| failure.row == row) {
                visit(row, Err(failure.error));
                continue;
            }
            path.clear();
            let rendered = self.render(&writers, row, &mut path).map_err(|fault| {
                Error::new(Code::UnsafePathValue, format!("the row has no file to go to: {fault}"))
                    .mend("make a column that is fit for a file name in a `transform`, and use that in `path`")
            });
            visit(row, rendered.map(|()| path.as_str()));
        }
        Ok(())
    }

    fn references(&self) -> impl Iterator<Item = &'a Reference> {
        self.parts.iter().filter_map(|part| if let Part::Value(reference) = part { Some(*reference) } else { None })
    }

    /// `place` gets the path so far and a value that is no column's, and gives the value's text or its fault.
    fn fill(&self, place: impl Fn(&str, String) -> Result<String, String>) -> Result<String> {
        let unfit = |fault: String| {
            Error::new(Code::UnsafePathValue, format!("the path names no file: {fault}"))
                .mend("make a value that is fit for a file name in a `transform`, and use that in `path`")
        };
        let mut path = String::new();
        for part in &self.parts {
            match part {
                Part::Fixed(text) => path.push_str(text),
                Part::Value(column) if column.reads_column() => path.push_str(column.source()),
                Part::Value(local) => {
                    let value = one_value(local, self.parameters)?;
                    let placed = fault_of(&value).or_else(|| too_long(&value)).map_or_else(|| place(&path, value), Err);
                    path.push_str(&placed.map_err(|fault| unfit(format!("`{}` {fault}", local.source())))?);
                }
            }
        }
        Ok(path)
    }

    fn render(&self, writers: &[TextWriter], row: usize, path: &mut String) -> Result<(), String> {
        let mut writers = writers.iter();
        for part in &self.parts {
            let start = path.len();
            match part {
                Part::Fixed(text) => path.push_str(text),
                Part::Value(reference) => {
                    writers.by_ref().take(1).for_each(|writer| writer.write(row, path));
                    if let Some(fault) = fault_of(&path[start..]) {
                        return Err(format!("`{}` {fault}", reference.source()));
                    }
                }
            }
        }
        path.split(SEPARATORS).find_map(too_long).map_or(Ok(()), |fault| Err(format!("its name {fault}")))
    }
}

fn one_value(reference: &Reference, parameters: &Parameters) -> Result<String> {
    let value = reference.evaluate(&Chunk::numbered(Schema::default(), Vec::new(), 1), parameters)?;
    Ok(TextWriter::new(reference.ty(), &value).get(0).unwrap_or_default())
}

/// A value that passes has a character besides dots, or three dots, so no text beside it can make `.` or `..` of it.
pub fn fault_of(value: &str) -> Option<String> {
    let leaves = |character: char| SEPARATORS.contains(&character) || (cfg!(windows) && character == ':');
    match value {
        "" => Some("is null or empty".into()),
        _ if value == "." || value == ".." || value.contains(leaves) => {
            Some(format!("is {}, which would name another folder", excerpt(value)))
        }
        _ if value.contains(char::is_control) => Some(format!("is {}, which has a control character", excerpt(value))),
        _ => None,
    }
}

fn too_long(name: &str) -> Option<String> {
    (name.len() > LONGEST_NAME).then(|| format!("is {}, which is longer than {LONGEST_NAME} bytes", excerpt(name)))
}
