//! A file's path as each row gives it.

use arrow::array::ArrayRef;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Reference, Template, TemplatePart};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Parameters, Schema};

const LONGEST_NAME: usize = 255;
const SEPARATORS: [char; 2] = ['/', '\\'];

/// A template with its params filled in. They are the user's own words, so they may name folders.
pub struct Path<'a>(Vec<Part<'a>>);

enum Part<'a> {
    Fixed(String),
    Value(&'a Reference),
}

impl<'a> Path<'a> {
    pub fn new(template: &'a Template, parameters: &Parameters) -> Result<Self> {
        let one_row = Chunk::numbered(Schema::default(), Vec::new(), 1);
        let part = |part: &'a TemplatePart| match part {
            TemplatePart::Text(text) => Ok(Part::Fixed(text.clone())),
            TemplatePart::Reference(reference) if reference.reads_column() => Ok(Part::Value(reference)),
            TemplatePart::Reference(reference) => {
                let value = reference.evaluate(&one_row, parameters)?;
                Ok(Part::Fixed(TextWriter::new(reference.ty(), &value).get(0).unwrap_or_default()))
            }
            TemplatePart::Secret(_) => Err(Error::internal("a file's path holds a secret")),
        };
        template.parts().iter().map(part).collect::<Result<_>>().map(Self)
    }

    /// The path, with each column standing as it was written.
    pub fn outline(&self) -> String {
        let text = |part: &Part| match part {
            Part::Fixed(text) => text.clone(),
            Part::Value(reference) => reference.source().to_owned(),
        };
        self.0.iter().map(text).collect()
    }

    /// The text before, between and after the columns' values.
    pub fn around_values(&self) -> Vec<String> {
        let runs = self.0.split(|part| matches!(part, Part::Value(_)));
        let text = |part: &Part| if let Part::Fixed(text) = part { text.clone() } else { String::new() };
        runs.map(|run| run.iter().map(text).collect()).collect()
    }

    /// Hands `visit` each row and its path, or the reason why it has none.
    pub fn each(
        &self,
        chunk: &Chunk,
        parameters: &Parameters,
        mut visit: impl FnMut(usize, Result<&str>),
    ) -> Result<()> {
        let references =
            || self.0.iter().filter_map(|part| if let Part::Value(reference) = part { Some(reference) } else { None });
        let arrays: Vec<ArrayRef> =
            references().map(|reference| reference.evaluate(chunk, parameters)).collect::<Result<_>>()?;
        let writers: Vec<_> =
            references().zip(&arrays).map(|(reference, array)| TextWriter::new(reference.ty(), array)).collect();
        let mut path = String::new();
        for row in 0..chunk.len() {
            path.clear();
            let rendered = self.render(&writers, row, &mut path);
            visit(row, rendered.map(|()| path.as_str()));
        }
        Ok(())
    }

    fn render(&self, writers: &[TextWriter], row: usize, path: &mut String) -> Result<()> {
        let mut writers = writers.iter();
        for part in &self.0 {
            let start = path.len();
            match part {
                Part::Fixed(text) => path.push_str(text),
                Part::Value(reference) => {
                    writers.by_ref().take(1).for_each(|writer| writer.write(row, path));
                    if let Some(fault) = fault_of(&path[start..]) {
                        return Err(unsafe_value(format!("`{}` {fault}", reference.source())));
                    }
                }
            }
        }
        match path.split(SEPARATORS).find(|name| name.len() > LONGEST_NAME) {
            Some(name) => Err(unsafe_value(format!("the name {} is longer than {LONGEST_NAME} bytes", excerpt(name)))),
            None => Ok(()),
        }
    }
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

fn unsafe_value(fault: String) -> Error {
    Error::new(Code::UnsafePathValue, format!("the row has no file to go to: {fault}"))
        .mend("make a column that is fit for a file name in a `transform`, and use that in `path`")
}
