//! What a cell's words say about its line, where the shape of the lines cannot tell a title from a header.

use super::names;

/// How the label in a line such as `Generated,2024-01-31` begins.
const LABELS: [&str; 16] = [
    "as at",
    "as of",
    "created",
    "data as of",
    "downloaded",
    "export",
    "exported",
    "extracted",
    "generated",
    "last modified",
    "last updated",
    "prepared",
    "printed",
    "report",
    "run",
    "updated",
];
const NO_VALUES: [&str; 11] = ["-", "--", "..", "?", "#n/a", "n/a", "na", "nan", "none", "null", "unknown"];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Label {
    #[default]
    None,
    /// `Date` alone, which also heads a table whose columns are days.
    Date,
    Title,
}

pub fn label(cell: &[u8]) -> Label {
    let begins = |label: &&str| {
        cell.split_at_checked(label.len()).is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(label.as_bytes()) && matches!(rest, [] | [b' ', ..])
        })
    };
    match () {
        () if cell.ends_with(b":") || LABELS.iter().any(begins) => Label::Title,
        () if cell.eq_ignore_ascii_case(b"date") => Label::Date,
        () => Label::None,
    }
}

pub fn has_digit(cell: &[u8]) -> bool {
    cell.iter().any(u8::is_ascii_digit)
}

pub fn is_figure(cell: &[u8]) -> bool {
    has_digit(cell) && cell.iter().all(|byte| b"0123456789+-.,/: ".contains(byte))
}

/// As `31/01/24`, `31 Jan 2024` and `2024-01-31T09:30:00Z` are.
pub fn is_date(cell: &[u8]) -> bool {
    let numbers = || cell.split(|byte| !byte.is_ascii_digit()).filter(|digits| !digits.is_empty());
    match is_figure(cell) {
        true => numbers().count() >= 3,
        false => numbers().count() >= 2 && numbers().any(|digits| digits.len() == 4) && !cell.contains(&b'_'),
    }
}

/// As `n/a` does.
pub fn means_no_value(cell: &[u8]) -> bool {
    NO_VALUES.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// A short text that is no figure, and of which all else here says the same as of `text`.
pub fn stand_in(text: &str) -> &'static str {
    let cell = text.trim().as_bytes();
    match label(cell) {
        Label::Title if names::is_common(cell) => "run id",
        Label::Title if cell.ends_with(b":") => "x:",
        Label::Title if has_digit(cell) => "run 1",
        Label::Title => "run",
        Label::Date => "date",
        Label::None if is_date(cell) => "1 Jan 2000",
        Label::None if means_no_value(cell) => "n/a",
        Label::None if names::is_common(cell) => "id",
        Label::None if has_digit(cell) => "x1",
        Label::None => "x",
    }
}
