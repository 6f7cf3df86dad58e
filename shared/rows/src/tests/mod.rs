//! Tests through the public interface, from cells to what is written back.

mod declared;
mod json;
mod learned;
mod properties;
mod union;
mod values;

use arrow::array::ArrayRef;
use rowcrew_contract::{Error, Limits, Result};

use crate::json::JsonWriter;
use crate::text::TextWriter;
use crate::{Cell, Column, Declared, Reader, Spelling, Survey, Surveyor, Type};

const PLAIN: Spelling = Spelling { decimal_comma: false };
const COMMA: Spelling = Spelling { decimal_comma: true };

/// One column, surveyed and then built.
#[derive(Debug)]
struct Read {
    column: Column,
    values: ArrayRef,
    failures: Vec<Error>,
}

impl Read {
    fn of(cells: &[Cell<'_>], declared: Option<&Declared>, spelling: Spelling) -> Result<Self> {
        let reader = Reader::resolve("v", declared, Some(&survey(cells, declared, spelling)), spelling)?;
        let mut builder = reader.builder(cells.len());
        let failures = cells.iter().filter_map(|cell| builder.push(*cell).err()).collect();
        Ok(Self { column: reader.column(), values: builder.finish(), failures })
    }

    fn learned(cells: &[Cell<'_>]) -> Self {
        let read = Self::of(cells, None, PLAIN).unwrap();
        assert_eq!(read.failures, []);
        assert_eq!(*read.values.data_type(), read.column.ty.arrow());
        read
    }

    fn texts(&self) -> Vec<String> {
        let writer = TextWriter::new(self.column.ty, &self.values);
        (0..self.values.len()).map(|row| writer.get(row).unwrap_or_default()).collect()
    }

    fn jsons(&self) -> Vec<String> {
        as_json(self.column.ty, &self.values)
    }
}

fn survey(cells: &[Cell<'_>], declared: Option<&Declared>, spelling: Spelling) -> Survey {
    let mut surveyor = Surveyor::new(spelling, &Limits::default());
    for cell in cells {
        let column = surveyor.column("v", declared).unwrap();
        surveyor.see(column, *cell);
        surveyor.end_record();
    }
    surveyor.finish()
}

fn as_json(ty: Type, values: &ArrayRef) -> Vec<String> {
    let writer = JsonWriter::new(ty, values);
    (0..values.len()).map(|row| written(|out| writer.write(row, out))).collect()
}

fn written(write: impl FnOnce(&mut String)) -> String {
    let mut out = String::new();
    write(&mut out);
    out
}

fn texts<'a>(values: &[&'a str]) -> Vec<Cell<'a>> {
    values.iter().map(|text| Cell::Text(text)).collect()
}

fn jsons<'a>(values: &[&'a str]) -> Vec<Cell<'a>> {
    values.iter().map(|text| Cell::Json(raw(text))).collect()
}

fn raw(text: &str) -> &crate::json::RawValue {
    crate::json::validate(text, &Limits::default()).unwrap()
}

/// From a type's name, or from a mapping in JSON.
fn declare(text: &str) -> Declared {
    if text.starts_with('{') { serde_json::from_str(text) } else { serde_json::from_value(text.into()) }.unwrap()
}

const fn decimal(scale: u8, fixed: bool) -> Type {
    Type::Decimal { scale, fixed }
}
