//! From text to a tree. An error from here has no `setting`, and its `span` counts bytes of the file.

mod builder;
mod json;
mod slips;
mod yaml;

use std::ops::Range;

use rowcrew_contract::{Code, Error, Limits, Result};

use self::builder::Builder;
use crate::tree::Tree;

pub(crate) const BYTE_ORDER_MARK: char = '\u{feff}';

/// The tree, and the problems that did not stop it from being read.
pub(crate) fn parse(text: &str, limits: &Limits) -> Result<(Tree, Vec<Error>)> {
    if text.len() > limits.pipeline_bytes {
        return Err(limits.pipeline_too_large());
    }
    let start = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
    let mut builder = Builder::new(text, limits);
    if json::is_json(&text[start..]) {
        json::read(text, start, &mut builder)?;
    } else {
        yaml::read(text, start, limits, &mut builder)?;
    }
    Ok(builder.finish())
}

/// The byte at which each line begins. A line ends with LF, CRLF or CR.
pub(crate) fn line_starts(text: &str) -> impl Iterator<Item = usize> {
    let ends = text.match_indices(['\n', '\r']).filter(|(at, _)| !text[*at..].starts_with("\r\n"));
    std::iter::once(0).chain(ends.map(|(at, _)| at + 1))
}

fn malformed(cause: impl Into<String>, mend: impl Into<String>, bytes: Range<usize>) -> Error {
    Error::new(Code::InvalidYaml, cause).mend(mend).spanning(bytes)
}
