//! Delimited text, as people save it.

pub mod guess;
mod names;
pub mod plain;
pub mod scan;
pub mod words;

use std::collections::HashSet;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};
use scan::Scan;
use serde::{Deserialize, Serialize};

use super::input::{Input, line_ends};
use super::split::Step;
use super::{Dialect, FileFormat};

const LEAST_SAMPLE: usize = 64 << 10;
const LEAST_SAMPLE_LINES: u64 = 64;

/// How one file's records are read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub delimiter: u8,
    /// Distinct, and none is blank. An empty file has none.
    pub names: Vec<String>,
    /// How many fields a record may have, if those past the names are empty.
    pub most_fields: usize,
}

impl Layout {
    /// Reads up to the first row.
    pub fn read(
        input: &mut Input,
        format: FileFormat,
        dialect: &Dialect,
        limits: &Limits,
        warnings: &mut Vec<Error>,
    ) -> Result<Self> {
        let announced = pass_preamble(input, dialect.skip_rows.unwrap_or(0), limits)?;
        let is_tabbed = format == FileFormat::Tsv && !has_other_delimiter(input.peek(LEAST_SAMPLE)?);
        let given = dialect.delimiter.map(|given| given.0).or(announced).or(is_tabbed.then_some(b'\t'));
        let mut delimiters = given.map_or(guess::DELIMITERS.to_vec(), |given| vec![given]);
        if dialect.decimal_comma {
            delimiters.sort_by_key(|delimiter| *delimiter == b',');
        }
        let guess = settle(input, &delimiters, dialect, limits)?;
        if guess.has_titles {
            let first = String::from_utf8_lossy(input.ahead().split(is_line_end).next().unwrap_or_default());
            let cause =
                format!("this is taken as the header, and the lines above it, from {}, are not read", excerpt(&first));
            warnings
                .push(input.error(Code::SkippedLines, guess.start, cause).mend("set `skip_rows` to choose the header"));
        }
        if let Some(next) = guess.doubt {
            let line = input.place().1 + line_ends(&input.ahead()[..next]);
            let cause = format!("this is taken as the header, but could be a title above line {line}");
            let taken = input.place().1 + line_ends(&input.ahead()[..guess.start]);
            warnings.push(input.error(Code::AmbiguousFile, guess.start, cause).mend(mend_for_doubt(taken, line)));
        }
        input.pass(guess.start);
        let mut layout = Self { delimiter: guess.delimiter, names: Vec::new(), most_fields: guess.most_fields };
        let Some(length) = layout.find_row(input, limits)? else { return Ok(layout) };
        let width = scan::fields(&input.ahead()[..length], layout.delimiter).count();
        let columns = match &dialect.names {
            _ if guess.columns == 0 => width,
            Some(names) if names.is_empty() => width,
            names => guess.columns.max(names.as_ref().map_or(0, Vec::len)).min(width),
        };
        layout.most_fields = layout.most_fields.max(width);
        if columns > limits.columns {
            return Err(limits.too_many_columns(format_args!("{}: the record", input.name_line(0))));
        }
        let mut written = match &dialect.names {
            Some(names) => names.iter().take(columns).cloned().collect(),
            None => header_names(&String::from_utf8_lossy(&input.ahead()[..length]), layout.delimiter, columns),
        };
        written.resize(columns, String::new());
        layout.names = distinct(written, &input.name_line(0), warnings);
        if dialect.names.is_none() {
            layout.step(input, limits)?;
        }
        input.release()?;
        Ok(layout)
    }

    /// Passes one record.
    pub fn step(&self, input: &mut Input, limits: &Limits) -> Result<Step> {
        let Some((end, next)) = self.find_record(input, limits)? else { return Ok(Step::End) };
        let is_blank = scan::is_blank(&input.ahead()[..end], self.delimiter);
        input.pass(next);
        Ok(if is_blank { Step::Gap } else { Step::Row })
    }

    /// Passes the records ahead that have no quote, up to `most_rows` rows or `most_bytes`, and counts those rows.
    pub fn pass_plain(&self, input: &mut Input, most_rows: u64, most_bytes: usize, limits: &Limits) -> u64 {
        let ahead = &input.ahead()[..input.ahead().len().min(most_bytes).min(limits.record_bytes)];
        let ahead = &ahead[..plain::stretch(ahead)];
        let lines = memchr::memchr_iter(b'\n', ahead).count() as u64;
        if lines <= most_rows && !plain::may_have_blank_line(ahead, self.delimiter) {
            input.pass(ahead.len());
            return lines;
        }
        let (mut rows, mut passed) = (0, 0);
        for end in memchr::memchr_iter(b'\n', ahead).take(most_rows as usize) {
            let line = &ahead[passed..end];
            rows += u64::from(!scan::is_blank(line.strip_suffix(b"\r").unwrap_or(line), self.delimiter));
            passed = end + 1;
        }
        input.pass(passed);
        rows
    }

    /// Passes blank records, and gives the length of the one that is then ahead.
    fn find_row(&self, input: &mut Input, limits: &Limits) -> Result<Option<usize>> {
        while let Some((end, next)) = self.find_record(input, limits)? {
            if !scan::is_blank(&input.ahead()[..end], self.delimiter) {
                return Ok(Some(end));
            }
            input.pass(next);
            input.release()?;
        }
        Ok(None)
    }

    fn find_record(&self, input: &mut Input, limits: &Limits) -> Result<Option<(usize, usize)>> {
        const MEND: &str = "close the quote, and double any quote within it; or set `delimiter` if that is wrong";
        loop {
            match scan::record(input.ahead(), self.delimiter, input.ended()) {
                Scan::Record { next: 0, .. } => return Ok(None),
                Scan::Record { end, next } if end <= limits.record_bytes => return Ok(Some((end, next))),
                Scan::More { .. } if input.ahead().len() <= limits.record_bytes => input.fill()?,
                Scan::Unclosed { quote } => {
                    return Err(input.error(Code::MalformedFile, quote, "a quote opens and is not closed").mend(MEND));
                }
                Scan::More { quote: Some(quote) } => {
                    let place = input.name_line(quote);
                    return Err(limits.record_too_large(format_args!("{place}: a quote is not closed, or its record")));
                }
                Scan::Record { .. } | Scan::More { .. } => return Err(input.too_large(limits)),
            }
        }
    }
}

/// `taken` and `next` are lines or rows, from 1.
pub fn mend_for_doubt(taken: u64, next: u64) -> String {
    format!("set `skip_rows: {}` if it is a title, or `skip_rows: {}` if not", next - 1, taken - 1)
}

fn is_line_end(byte: &u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// Whether a file belies the name `.tsv`: it has no tab, and its first line has another delimiter.
fn has_other_delimiter(sample: &[u8]) -> bool {
    let mut first_line = sample.iter().take_while(|byte| !is_line_end(byte));
    !sample.contains(&b'\t') && first_line.any(|byte| guess::DELIMITERS.contains(byte))
}

/// Passes the first `lines` lines, a `sep=;` line and empty lines, and gives the delimiter that was announced.
fn pass_preamble(input: &mut Input, lines: u64, limits: &Limits) -> Result<Option<u8>> {
    let mut announced = None;
    for line in 0.. {
        let start = input.peek(8)?;
        let first = start.split(is_line_end).next().unwrap_or_default();
        let announces = match first.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(first) {
            [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', delimiter] if is_delimiter(*delimiter) => Some(*delimiter),
            _ => None,
        };
        if start.is_empty() || (line >= lines && announces.is_none() && !first.is_empty()) {
            break;
        }
        announced = announced.or(announces);
        let end = input.find_line(limits)?;
        let is_pair = input.peek(end + 2)?[end..] == *b"\r\n";
        input.pass((end + 1 + usize::from(is_pair)).min(input.ahead().len()));
        input.release()?;
    }
    Ok(announced)
}

pub fn is_delimiter(byte: u8) -> bool {
    byte.is_ascii() && !byte.is_ascii_alphanumeric() && !matches!(byte, b'"' | b'\n' | b'\r')
}

/// Guesses from the start of the file, and refuses to choose between equals.
fn settle(input: &mut Input, delimiters: &[u8], dialect: &Dialect, limits: &Limits) -> Result<guess::Guess> {
    let mut size = LEAST_SAMPLE;
    while input.peek(size)?.len() == size
        && size < limits.record_bytes
        && line_ends(input.peek(size)?) < LEAST_SAMPLE_LINES
    {
        size *= 2;
    }
    let sample = input.peek(size)?;
    let seek_titles = dialect.names.is_none() && dialect.skip_rows.is_none();
    let (guess, rival) = guess::guess(sample, sample.len() < size, delimiters, seek_titles);
    if let Some(rival) = rival {
        let [one, other] = [guess.delimiter, rival].map(|delimiter| excerpt(&char::from(delimiter).to_string()));
        let error = input.error(Code::AmbiguousFile, guess.start, format!("the delimiter could be {one} or {other}"));
        return Err(error.mend(format!("set `delimiter: {one}` or `delimiter: {other}`")));
    }
    if let Some(rival) = guess.rival_header {
        let [one, other] = [guess.start, rival].map(|start| input.place().1 + line_ends(&input.ahead()[..start]));
        let error = input.error(Code::AmbiguousFile, guess.start, format!("the header could be this or line {other}"));
        return Err(error.mend(format!("set `skip_rows: {}` or `skip_rows: {}`", one - 1, other - 1)));
    }
    Ok(guess)
}

fn header_names(record: &str, delimiter: u8, columns: usize) -> Vec<String> {
    let name = |field: scan::Field| {
        let text = field.text(record);
        // In `a, "b"` the space has kept the quotes from being read as quotes.
        let is_spaced = record[field.bytes.clone()].starts_with(' ') && !record[..field.bytes.start].ends_with('"');
        let unquoted = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
        unquoted.filter(|_| is_spaced).unwrap_or(&text).trim().to_owned()
    };
    scan::fields(record.as_bytes(), delimiter).take(columns).map(name).collect()
}

/// Names a blank one by its place, and numbers a repeated one, around the names that the file has.
pub fn distinct(written: Vec<String>, place: &str, warnings: &mut Vec<Error>) -> Vec<String> {
    let mut taken: HashSet<String> = written.iter().cloned().collect();
    let mut counts = std::collections::HashMap::new();
    let name = |(index, written): (usize, &String)| {
        let count = counts.entry(written.clone()).and_modify(|count| *count += 1).or_insert(1);
        if *count == 1 && !written.is_empty() {
            return written.clone();
        }
        let stem = if written.is_empty() { format!("column_{}", index + 1) } else { written.clone() };
        let mut number = if written.is_empty() { 1 } else { *count };
        let numbered = |number: usize| if number == 1 { stem.clone() } else { format!("{stem}_{number}") };
        while !taken.insert(numbered(number)) {
            number += 1;
        }
        if !written.is_empty() && *count == 2 {
            let cause = format!("{place}: the header repeats `{written}`, so the second is `{}`", numbered(number));
            warnings.push(Error::new(Code::ColumnClash, cause));
        }
        numbered(number)
    };
    written.iter().enumerate().map(name).collect()
}
