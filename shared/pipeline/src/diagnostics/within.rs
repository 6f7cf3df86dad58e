//! From bytes of a scalar's value to bytes of the file.
//!
//! Folding and indentation change only white space, so the value's visible characters pair off with the written ones.

use std::ops::Range;

use crate::tree::Tree;

pub(super) fn scalar(file: &str, tree: &Tree, span: Range<usize>) -> Option<Range<usize>> {
    let value = tree.text()?;
    let written = file.get(tree.bytes.clone())?;
    let visible = |text: &str| text.chars().filter(|character| !character.is_whitespace()).count();
    let (before, length) = (visible(value.get(..span.start)?), visible(value.get(span)?));

    let quote = written.chars().next().filter(|first| matches!(first, '"' | '\''));
    let characters = visible_characters(written, quote);
    // The header of a block of text is written, but is no part of the value.
    let characters = &characters[characters.len().checked_sub(visible(value))?..];
    let end_of_last = characters.last()?.end;
    let start = characters.get(before).map_or(end_of_last, |first| first.start);
    let end = if length == 0 { start } else { characters.get(before + length - 1)?.end };
    Some(tree.bytes.start + start..tree.bytes.start + end)
}

/// Where each character that is not white space is written, be it as itself or as an escape.
fn visible_characters(written: &str, quote: Option<char>) -> Vec<Range<usize>> {
    let margin = usize::from(quote.is_some());
    let mut characters = Vec::new();
    let mut at = margin;
    while let Some(rest) = written.get(at..written.len() - margin) {
        let Some(first) = rest.chars().next() else { break };
        let (length, is_blank) = match (quote, first) {
            (Some('"'), '\\') => escape(rest),
            (Some('\''), '\'') => (2, false),
            _ => (first.len_utf8(), first.is_whitespace()),
        };
        if !is_blank {
            characters.push(at..at + length);
        }
        at += length;
    }
    characters
}

/// The length of the escape that `text` starts with, and whether it stands for white space.
fn escape(text: &str) -> (usize, bool) {
    let length = match text.as_bytes().get(1) {
        Some(b'x') => 4,
        Some(b'u') => 6,
        Some(b'U') => 10,
        letter => return (2, letter.is_some_and(|letter| b"tnvfrN_LP \t\r\n".contains(letter))),
    };
    match text.get(2..length).and_then(|digits| u32::from_str_radix(digits, 16).ok()).and_then(char::from_u32) {
        Some(character) => (length, character.is_whitespace()),
        // The first half of a surrogate pair.
        None => (2 * length, false),
    }
}
