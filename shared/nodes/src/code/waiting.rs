//! Returned rows wait in one text column until all have been seen, and then get columns of their own.
//!
//! A row is the layout's version, and then its fields: a letter for the type, one for a decimal's scale, one for the
//! origin, and the name and the value, each behind its length and a colon.

use std::fmt::Write;

use arrow::array::{ArrayRef, AsArray};
use foldhash::HashMap;
use rowcrew_contract::format::refuse_newer;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Cell, Chunk, Column, Origin, Reader, Returned, Schema, Spelling, Survey, Surveyor, Type};

const VERSION: u8 = 1;
const TYPES: [Type; 10] = [
    Type::Null,
    Type::Text,
    Type::Integer,
    Type::Decimal { scale: 0, fixed: false },
    Type::Decimal { scale: 0, fixed: true },
    Type::Float,
    Type::Boolean,
    Type::Date,
    Type::Timestamp,
    Type::Json,
];
const ORIGINS: [Origin; 3] = [Origin::Made, Origin::Moved, Origin::Kept];

pub fn columns() -> Vec<Column> {
    vec![Column::new("row", Type::Text)]
}

pub fn begin_row(row: &mut String) {
    row.push(letter(VERSION.into()));
}

pub fn push_field(row: &mut String, name: &str, value: Returned) {
    let (ty, scale) = match value.ty {
        Type::Decimal { scale, fixed } => (Type::Decimal { scale: 0, fixed }, scale),
        other => (other, 0),
    };
    let ty = TYPES.iter().position(|known| *known == ty).unwrap_or(0);
    row.extend([ty, scale.into(), value.origin as usize].map(letter));
    for text in [name, value.text] {
        match text.len() {
            short @ ..10 => row.push(letter(short)),
            long => drop(write!(row, "{long}")),
        }
        row.push(':');
        row.push_str(text);
    }
}

pub fn survey(rows: &Chunk, limits: &Limits) -> Result<Survey> {
    let mut surveyor = Surveyor::new(Spelling::default(), limits);
    for row in texts(rows) {
        for field in fields(row)? {
            let (name, value) = field?;
            let column = surveyor.column(name, None)?;
            surveyor.see_returned(column, value);
        }
        surveyor.end_record();
    }
    Ok(surveyor.finish())
}

/// The columns that all returned rows have taught.
pub struct Learned {
    pub schema: Schema,
    readers: Vec<Reader>,
}

impl Learned {
    pub fn new(survey: Option<&Survey>, input: &Schema, limits: &Limits) -> Result<Self> {
        let Some(survey) = survey.filter(|survey| survey.records() > 0) else {
            let schema = if survey.is_some() { input.lenient() } else { Schema::pending() };
            return Ok(Self { schema, readers: Vec::new() });
        };
        let reader = |name| Ok(Reader::resolve(name, None, Some(survey), Spelling::default())?.with_limits(limits));
        let readers: Vec<Reader> = in_order(survey, input).into_iter().map(reader).collect::<Result<_>>()?;
        let handed: HashMap<&str, &Column> = input.columns.iter().map(|column| (&*column.name, column)).collect();
        let columns = readers.iter().map(Reader::column).map(|learned| match handed.get(&*learned.name) {
            Some(&own) if learned.ty == Type::Null => own.clone(),
            Some(&own) if learned.ty == own.ty && !survey.has_made_values(&own.name) => own.clone(),
            _ => learned,
        });
        Ok(Self { schema: Schema::new(columns), readers })
    }

    pub fn settle(&self, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        if rows.is_empty() {
            return Ok(Chunk::empty(self.schema.clone()).columns);
        }
        let places: HashMap<&str, usize> = self.schema.names().zip(0..).collect();
        let mut builders: Vec<_> = self.readers.iter().map(|reader| reader.builder(rows.len())).collect();
        let mut cells = vec![Cell::Null; builders.len()];
        for row in texts(rows) {
            let mut likely = 0;
            for field in fields(row)? {
                let (name, Returned { ty, text, .. }) = field?;
                let is_likely = self.schema.columns.get(likely).is_some_and(|column| column.name == name);
                let place = if is_likely { likely } else { *places.get(name).ok_or_else(corrupt)? };
                cells[place] = match ty {
                    Type::Null => Cell::Null,
                    Type::Json => Cell::Json(serde_json::from_str(text).map_err(|_| corrupt())?),
                    _ => Cell::Typed(ty, text),
                };
                likely = place + 1;
            }
            for (builder, cell) in builders.iter_mut().zip(&mut cells) {
                builder.push(std::mem::replace(cell, Cell::Null))?;
            }
        }
        let typed = |(built, column): (ArrayRef, &Column)| match built.data_type().is_null() {
            true => column.ty.nulls(rows.len()),
            false => built,
        };
        Ok(builders.into_iter().map(|builder| builder.finish()).zip(self.schema.columns.iter()).map(typed).collect())
    }
}

/// As first met. But JavaScript puts keys such as `2024` first, so input columns of such names get their places back.
fn in_order<'a>(survey: &'a Survey, input: &'a Schema) -> Vec<&'a str> {
    let is_index = |name: &str| name.parse::<u32>().is_ok_and(|index| index.to_string() == name);
    let mut names: Vec<&str> = survey.names().collect();
    let (moved, mut next): (Vec<_>, _) = (names.extract_if(.., |name| is_index(name)).collect(), 0);
    for name in input.names().filter(|_| !moved.is_empty()) {
        if moved.contains(&name) {
            names.insert(next, name);
        }
        next = names.iter().position(|known| *known == name).map_or(next, |at| at + 1);
    }
    names.extend(moved.into_iter().filter(|name| input.names().all(|own| own != *name)));
    names
}

fn texts(rows: &Chunk) -> impl Iterator<Item = &str> {
    rows.columns.iter().flat_map(|column| column.as_string::<i32>()).flatten()
}

fn fields(row: &str) -> Result<impl Iterator<Item = Result<(&str, Returned<'_>)>>> {
    let (version, mut rest) = row.split_at_checked(1).ok_or_else(corrupt)?;
    refuse_newer("row of a Code node", number(version.as_bytes()[0]) as u32, VERSION.into())?;
    Ok(std::iter::from_fn(move || (!rest.is_empty()).then(|| take_field(&mut rest).ok_or_else(corrupt))))
}

fn take_field<'a>(rest: &mut &'a str) -> Option<(&'a str, Returned<'a>)> {
    let [ty, scale, origin] = rest.as_bytes().first_chunk()?.map(number);
    *rest = rest.get(3..)?;
    let mut take_text = || {
        let colon = rest.bytes().position(|byte| byte == b':')?;
        let text;
        (text, *rest) = rest[colon + 1..].split_at_checked(rest[..colon].parse().ok()?)?;
        Some(text)
    };
    let ty = match *TYPES.get(ty)? {
        Type::Decimal { fixed, .. } => Type::Decimal { scale: scale as u8, fixed },
        other => other,
    };
    Some((take_text()?, Returned { ty, text: take_text()?, origin: *ORIGINS.get(origin)? }))
}

fn letter(number: usize) -> char {
    char::from(b'0' + number as u8)
}

fn number(letter: u8) -> usize {
    letter.wrapping_sub(b'0').into()
}

fn corrupt() -> Error {
    Error::new(Code::CorruptState, "a row that a Code node returned cannot be decoded")
}
