//! A file that is JSON is read as JSON: YAML parsers refuse its tabs and its surrogate pairs.

use rowcrew_contract::Result;
use serde::de::IgnoredAny;

use super::builder::{Builder, NO_ANCHOR};
use super::malformed;
use crate::tree::{Tree, Value};

pub(super) fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

/// Walks text that `is_json` from `at` on.
pub(super) fn read(text: &str, mut at: usize, builder: &mut Builder) -> Result<()> {
    while let Some(byte) = text.as_bytes().get(at) {
        let mut end = at + 1;
        match byte {
            b'{' => builder.open_map(at, NO_ANCHOR)?,
            b'[' => builder.open_list(at, NO_ANCHOR)?,
            b'}' | b']' => builder.close(end)?,
            b',' | b':' | b' ' | b'\t' | b'\r' | b'\n' => {}
            b'"' => {
                let mut strings = serde_json::Deserializer::from_str(&text[at..]).into_iter::<String>();
                let Some(Ok(string)) = strings.next() else {
                    let cause = "this text has half of a `\\u` surrogate pair";
                    return Err(malformed(cause, "write the character itself", at..end));
                };
                end = at + strings.byte_offset();
                builder.scalar(Tree { value: Value::Text(string.into()), bytes: at..end }, NO_ANCHOR)?;
            }
            _ => {
                end = text[at..].find([',', '}', ']', ' ', '\t', '\r', '\n']).map_or(text.len(), |length| at + length);
                builder.scalar(Tree { value: Value::plain(&text[at..end]), bytes: at..end }, NO_ANCHOR)?;
            }
        }
        at = end;
    }
    Ok(())
}
