//! Looking into JSON text, one level at a time.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::fmt;

use rowcrew_contract::{Code, Error, Limits, Result};
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Null,
    Boolean,
    Number,
    String,
    Array,
    Object,
}

type Field<'a> = (Cow<'a, str>, &'a RawValue);

/// One whole JSON value. Malformed text is `invalid_value`, and too deep a value `limit_exceeded`.
pub fn validate<'a>(text: &'a str, limits: &Limits) -> Result<&'a RawValue> {
    if is_deeper(text.as_bytes(), limits.nesting) {
        return Err(limits.too_deep("the JSON"));
    }
    serde_json::from_str(text).map_err(|error| Error::new(Code::InvalidValue, format!("malformed JSON: {error}")))
}

#[inline]
pub fn kind(value: &RawValue) -> Kind {
    match value.get().as_bytes().first() {
        Some(b'{') => Kind::Object,
        Some(b'[') => Kind::Array,
        Some(b'"') => Kind::String,
        Some(b't' | b'f') => Kind::Boolean,
        Some(b'n') | None => Kind::Null,
        Some(_) => Kind::Number,
    }
}

/// An object's fields in order, each under a name of its own: a key that comes again with another value is
/// given as `key_2`, so that neither value is lost.
pub fn fields(value: &RawValue) -> Option<Vec<Field<'_>>> {
    let fields = written_fields(value)?;
    Some(if repeats_a_name(&fields) { renamed(fields) } else { fields })
}

pub fn elements(value: &RawValue) -> Option<Vec<&RawValue>> {
    (kind(value) == Kind::Array).then(|| serde_json::from_str(value.get()).ok())?
}

/// `None` also for a string with half a surrogate pair, which no text can hold.
#[inline]
pub fn string(value: &RawValue) -> Option<Cow<'_, str>> {
    unquote(value.get())
}

/// Appends the value without the spaces between its parts. Numbers and strings stay as they are written.
pub fn compact(value: &RawValue, out: &mut String) {
    let text = value.get();
    let (mut copied, mut at) = (0, 0);
    while let Some(byte) = text.as_bytes().get(at) {
        at += 1;
        if *byte == b'"' {
            at = string_end(text.as_bytes(), at);
        } else if byte.is_ascii_whitespace() {
            out.push_str(&text[copied..at - 1]);
            copied = at;
        }
    }
    out.push_str(&text[copied..]);
}

/// A string's text or, where it has half a surrogate pair, its escapes as they are written.
pub(crate) fn unquote_or_keep(quoted: &str) -> Cow<'_, str> {
    unquote(quoted).unwrap_or_else(|| between_quotes(quoted).unwrap_or(quoted).into())
}

#[inline]
fn unquote(quoted: &str) -> Option<Cow<'_, str>> {
    match between_quotes(quoted)? {
        escaped if escaped.contains('\\') => serde_json::from_str(quoted).ok().map(Cow::Owned),
        plain => Some(Cow::Borrowed(plain)),
    }
}

fn between_quotes(quoted: &str) -> Option<&str> {
    quoted.strip_prefix('"')?.strip_suffix('"')
}

pub(super) fn written_fields(value: &RawValue) -> Option<Vec<Field<'_>>> {
    struct Fields;

    impl<'de> Visitor<'de> for Fields {
        type Value = Vec<Field<'de>>;

        fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
            formatter.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            let mut fields = Vec::with_capacity(16);
            while let Some((key, value)) = map.next_entry::<&RawValue, &RawValue>()? {
                fields.push((unquote_or_keep(key.get()), value));
            }
            Ok(fields)
        }
    }

    (kind(value) == Kind::Object)
        .then(|| serde_json::Deserializer::from_str(value.get()).deserialize_map(Fields).ok())?
}

fn repeats_a_name(fields: &[Field<'_>]) -> bool {
    const MOST_COMPARED_IN_PAIRS: usize = 32;
    if fields.len() <= MOST_COMPARED_IN_PAIRS {
        return (1..fields.len()).any(|later| fields[..later].iter().any(|(name, _)| *name == fields[later].0));
    }
    let mut seen = HashSet::with_capacity(fields.len());
    !fields.iter().all(|(name, _)| seen.insert(name))
}

fn renamed(fields: Vec<Field<'_>>) -> Vec<Field<'_>> {
    let written: HashSet<_> = fields.iter().map(|(name, _)| name.clone()).collect();
    let mut firsts = HashMap::new();
    let distinct = fields.into_iter().filter_map(|(name, value)| {
        let Some((first, suffix)) = firsts.get_mut(&name) else {
            firsts.insert(name.clone(), (value.get(), 2_usize..));
            return Some((name, value));
        };
        if *first == value.get() {
            return None;
        }
        let free = suffix.map(|suffix| Cow::from(format!("{name}_{suffix}"))).find(|free| !written.contains(free))?;
        Some((free, value))
    });
    distinct.collect()
}

fn is_deeper(text: &[u8], limit: usize) -> bool {
    if memchr::memchr2_iter(b'[', b'{', text).nth(limit).is_none() {
        return false;
    }
    let (mut depth, mut at) = (0_usize, 0);
    while let Some(byte) = text.get(at) {
        at += 1;
        match byte {
            b'"' => at = string_end(text, at),
            b'[' | b'{' if depth == limit => return true,
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}

/// The place after the quote that closes the string in which `at` is.
fn string_end(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + found] == b'"' {
            return at + found + 1;
        }
        at += found + 2;
    }
    text.len()
}
