//! Values, numbers, times and tables as people read them.

use std::time::Duration;

use chrono::{DateTime, Local, Utc};
use comfy_table::{CellAlignment, Table, presets};
use indicatif::HumanCount;

/// Spells out the characters that would move the cursor, turn the text round or not show at all.
pub fn visible(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_hidden(character) { shown.extend(character.escape_default()) } else { shown.push(character) }
    }
    shown
}

pub fn is_hidden(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{200b}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}')
}

/// As in "1 row" and "40,000 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}

pub fn span(time: Duration) -> String {
    match time.as_secs() {
        0 => format!("{}ms", time.as_millis()),
        1..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

pub fn local_time(at: DateTime<Utc>) -> String {
    at.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// An argument as a shell would have to be given it.
pub fn shell_word(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "-_./:=".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// No cell is cut or wrapped. The columns for which `is_number` holds are set to the right.
pub fn table(
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
    is_number: impl Fn(usize) -> bool,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|name| visible(name)));
    table.add_rows(rows.into_iter().map(|row| row.into_iter().map(|cell| visible(&cell))));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        column.set_cell_alignment(if is_number(index) { CellAlignment::Right } else { CellAlignment::Left });
    }
    table.trim_fmt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_lines_up_and_shows_control_characters() {
        let rows = [["a\tb\n", "7"], ["\u{1b}[2J\u{202e}é", "19.90"]].map(|row| row.map(String::from).to_vec());
        let expected = ["note                total", r"a\tb\n                  7", r"\u{1b}[2J\u{202e}é  19.90"];
        assert_eq!(table(&["note", "total"], rows, |column| column == 1), expected.join("\n"));
    }

    #[test]
    fn a_span_has_the_units_that_matter() {
        let spans = [45, 1_240, 61_000, 7_500_000].map(|millis| span(Duration::from_millis(millis)));
        assert_eq!(spans, ["45ms", "1.2s", "1m 01s", "2h 05m"]);
    }
}
