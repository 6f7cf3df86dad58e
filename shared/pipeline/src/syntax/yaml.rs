//! Feeds the YAML parser's events to the builder, with their places in bytes.

use std::ops::Range;

use rowcrew_contract::{Error, Limits, Result};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, Tag};

use super::builder::Builder;
use super::{line_starts, malformed, slips};
use crate::tree::{Tree, Value};

pub(super) fn read(text: &str, start: usize, limits: &Limits, builder: &mut Builder) -> Result<()> {
    // The parser would take it for the end of the file.
    if let Some(at) = text.find('\0') {
        return Err(malformed("the file holds a NUL character", "save it as UTF-8 text", at..at + 1));
    }
    let offsets = Offsets::new(text, start);
    let mut documents = 0;
    for event in Parser::new_from_str(&text[start..]) {
        let (event, span) = event.map_err(|error| {
            let at = offsets.byte(error.marker());
            match error.info() {
                "recursion limit exceeded" => limits.too_deep("the pipeline file").spanning(at..at),
                complaint => slips::explain(complaint, text, at),
            }
        })?;
        let from = offsets.byte(&span.start);
        let bytes = from..offsets.byte(&span.end).max(from);
        match event {
            Event::DocumentStart(_) if documents > 0 => {
                let mend = "keep one pipeline in a file: remove this `---`, or move what follows to another file";
                return Err(malformed("the file holds a second YAML document", mend, bytes));
            }
            Event::DocumentStart(_) => documents += 1,
            Event::Scalar(content, style, anchor, tag) => {
                let bytes = without_trailer(text, bytes, style);
                let value = scalar(&content, style, tag.as_deref()).map_err(|error| error.spanning(bytes.clone()))?;
                builder.scalar(Tree { value, bytes }, anchor)?;
            }
            Event::SequenceStart(_, Some(tag)) | Event::MappingStart(_, Some(tag))
                if !matches!(core_name(&tag), Some("seq" | "map")) =>
            {
                return Err(unknown_tag(&tag).spanning(bytes));
            }
            Event::SequenceStart(anchor, _) => builder.open_list(from, anchor)?,
            Event::MappingStart(anchor, _) => builder.open_map(from, anchor)?,
            Event::SequenceEnd | Event::MappingEnd => {
                let bracketed = !bytes.is_empty() && text[from..].starts_with([']', '}']);
                builder.close(from + usize::from(bracketed))?;
            }
            Event::Alias(anchor) => builder.alias(anchor, bytes)?,
            Event::Nothing | Event::StreamStart | Event::StreamEnd | Event::DocumentEnd => {}
        }
    }
    Ok(())
}

fn scalar(content: &str, style: ScalarStyle, tag: Option<&Tag>) -> Result<Value> {
    let Some(tag) = tag else {
        return Ok(if style == ScalarStyle::Plain { Value::plain(content) } else { Value::Text(content.into()) });
    };
    match (core_name(tag), Value::plain(content)) {
        (Some("str"), _) => Ok(Value::Text(content.into())),
        (Some("int" | "float"), value @ Value::Number(_))
        | (Some("bool"), value @ Value::Boolean(_))
        | (Some("null"), value @ Value::Null) => Ok(value),
        _ => Err(unknown_tag(tag)),
    }
}

fn core_name(tag: &Tag) -> Option<&str> {
    tag.is_yaml_core_schema().then_some(&tag.suffix)
}

fn unknown_tag(tag: &Tag) -> Error {
    let handle = if tag.is_yaml_core_schema() { "!!" } else { &tag.handle };
    let cause = format!("YAML reads `{handle}{}` as a tag, and this value cannot have it", tag.suffix);
    malformed(cause, "put quotes around a value that starts with `!`, or remove the tag", 0..0)
}

/// The parser's span of a quoted scalar may run on over the blanks and the comment after it.
fn without_trailer(text: &str, bytes: Range<usize>, style: ScalarStyle) -> Range<usize> {
    let (quote, escape) = match style {
        ScalarStyle::DoubleQuoted => (b'"', b'\\'),
        ScalarStyle::SingleQuoted => (b'\'', b'\''),
        _ => return bytes.start..bytes.start + text[bytes].trim_end().len(),
    };
    let mut at = bytes.start + 1;
    while at < bytes.end {
        match text.as_bytes()[at..bytes.end] {
            [first, second, ..] if first == escape && (second == quote || second == escape) => at += 2,
            [first, ..] if first == quote => return bytes.start..at + 1,
            _ => at += 1,
        }
    }
    bytes
}

/// Turns a line and a column into a byte. A marker's own index counts now characters, now bytes.
struct Offsets {
    /// The byte of each character, and of the end.
    characters: Vec<usize>,
    /// The character at which each line begins.
    lines: Vec<usize>,
}

impl Offsets {
    fn new(text: &str, start: usize) -> Self {
        let body = &text[start..];
        let characters: Vec<usize> = body.char_indices().map(|(at, _)| start + at).chain([text.len()]).collect();
        let lines = line_starts(body).map(|line| characters.partition_point(|at| *at < start + line)).collect();
        Self { characters, lines }
    }

    fn byte(&self, marker: &Marker) -> usize {
        let end = self.characters.len() - 1;
        let line = |number: usize| self.lines.get(number).copied().unwrap_or(end);
        self.characters[(line(marker.line().saturating_sub(1)) + marker.col()).min(line(marker.line()))]
    }
}
