//! Finds the table in a sheet's first rows, by the rules that find it in a CSV file.

use std::collections::VecDeque;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Type;

use super::{Filled, Row};
use crate::files::Dialect;
use crate::files::csv::{self, guess, words};
use crate::files::slice::name_row;

pub struct Header {
    pub left: u32,
    pub names: Vec<String>,
}

/// Takes the titles and the header off `rows`.
pub fn take(rows: &mut VecDeque<Row>, path: &str, dialect: &Dialect, warnings: &mut Vec<Error>) -> Result<Header> {
    if dialect.names.is_none() && dialect.skip_rows.is_none() {
        let titles = count_titles(rows, path, warnings)?;
        if let Some(Filled(_, _, first)) = rows.front().and_then(|row| row.cells.first()).filter(|_| titles > 0) {
            let cause = format!(
                "{}: this is taken as the header, and the rows above it, from {}, are not read",
                name_row(path, rows[titles].number),
                excerpt(first)
            );
            warnings.push(Error::new(Code::SkippedLines, cause).mend("set `skip_rows` to choose the header"));
        }
        rows.drain(..titles);
    }
    let (Some(first), Some((left, width))) = (rows.front(), extent(rows.iter())) else {
        return Ok(Header { left: 0, names: dialect.names.clone().unwrap_or_default() });
    };
    let place = name_row(path, first.number);
    // With no header, an empty first column is still the first.
    let (left, mut written) = match &dialect.names {
        Some(names) if names.len() > width => (left.saturating_sub((names.len() - width) as u32), names.clone()),
        names => (left, names.clone().unwrap_or_default()),
    };
    written.resize(written.len().max(width), String::new());
    if dialect.names.is_none() {
        for Filled(at, _, name) in rows.pop_front().into_iter().flat_map(|header| header.cells) {
            written[(at - left) as usize] = name.trim().to_owned();
        }
    }
    Ok(Header { left, names: csv::distinct(written, &place, warnings) })
}

/// The first column that has a value, and how many there are up to the last.
fn extent<'a>(rows: impl Iterator<Item = &'a Row> + Clone) -> Option<(u32, usize)> {
    let columns = rows.flat_map(|row| &row.cells).map(|Filled(at, ..)| *at);
    let left = columns.clone().min()?;
    Some((left, (columns.max()? - left) as usize + 1))
}

/// Outlines the rows as lines of CSV, with a short stand-in for each value.
fn count_titles(rows: &VecDeque<Row>, path: &str, warnings: &mut Vec<Error>) -> Result<usize> {
    let lone = rows.iter().take_while(|row| row.cells.len() == 1).count();
    let Some((left, width)) = extent(rows.iter().skip(lone)) else { return Ok(0) };
    let (mut outline, mut starts, mut above) = (Vec::new(), Vec::new(), 0);
    for (index, row) in rows.iter().enumerate() {
        outline.extend((row.number > above + 1).then_some(b'\n'));
        starts.push(outline.len());
        let mut fields = vec![""; if index < lone { 1 } else { width }];
        for Filled(at, ty, text) in &row.cells {
            fields[if index < lone { 0 } else { (at - left) as usize }] = match ty {
                Type::Text => words::stand_in(text),
                Type::Date | Type::Timestamp => "2000-01-01",
                _ => "1",
            };
        }
        outline.extend(fields.join(",").bytes().chain([b'\n']));
        above = row.number;
    }
    let (guess, _) = guess::guess(&outline, true, b",", true);
    let index = |offset: usize| starts.partition_point(|start| *start < offset);
    if let Some(rival) = guess.rival_header {
        let [one, other] = [guess.start, rival].map(|offset| rows[index(offset)].number);
        let cause = format!("{}: the header could be this or row {other}", name_row(path, one));
        let mend = format!("set `skip_rows: {}` or `skip_rows: {}`", one - 1, other - 1);
        return Err(Error::new(Code::AmbiguousFile, cause).mend(mend));
    }
    if let Some(next) = guess.doubt {
        let [taken, next] = [guess.start, next].map(|offset| rows[index(offset)].number);
        let cause =
            format!("{}: this is taken as the header, but could be a title above row {next}", name_row(path, taken));
        warnings.push(Error::new(Code::AmbiguousFile, cause).mend(csv::mend_for_doubt(taken, next)));
    }
    Ok(index(guess.start))
}
