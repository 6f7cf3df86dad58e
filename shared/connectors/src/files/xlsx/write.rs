//! Rows as a sheet. Text is never a formula, and what a cell's number cannot hold exactly is written as text.

use std::io::Write;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{Date32Type, Float64Type, TimestampMicrosecondType};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, RowFailure, Schema, Type};
use rust_xlsxwriter::{DocProperties, ExcelDateTime, Format, Workbook, Worksheet, XlsxError};

use super::{CELL_DIGITS, MILLIS_A_DAY, SERIAL_OF_1970, SERIAL_OF_MARCH_1900, digits};

const MOST_ROWS: u32 = 1_048_576;
const MOST_COLUMNS: usize = 16_384;
const MOST_CHARACTERS: usize = 32_767;
/// Excel refuses a format with more.
const MOST_PLACES_SHOWN: u8 = 30;
const LAST_SERIAL: i64 = 2_958_465;

pub struct SheetWriter<'a> {
    path: &'a str,
    book: Workbook,
    /// One for each column.
    formats: Vec<Format>,
    rows: u32,
}

enum Value {
    Number(f64),
    Truth(bool),
    Text,
    /// A number that has too many digits. Its cell's format tells a reader that it is one.
    LongNumber,
}

pub fn check_sheet_name(name: &str) -> Result<()> {
    rust_xlsxwriter::utility::check_sheet_name(name).map_err(|_| {
        Error::new(Code::InvalidSetting, format!("Excel allows no sheet to be called `{name}`"))
            .mend(r"use 1 to 31 characters, with none of [ ] : * ? / \ and no ' at either end")
    })
}

/// The rows that have more text than a cell holds.
pub fn unfit_rows(chunk: &Chunk) -> Vec<RowFailure> {
    let columns = chunk.schema.columns.iter().zip(&chunk.columns);
    let texts: Vec<_> = columns.filter_map(|(column, array)| Some((column, array.as_string_opt::<i32>()?))).collect();
    let is_long = |text: &str| text.len() > MOST_CHARACTERS && text.encode_utf16().count() > MOST_CHARACTERS;
    let failure = |row: usize| {
        let (column, _) = texts.iter().find(|(_, texts)| texts.is_valid(row) && is_long(texts.value(row)))?;
        let cause = format!("the value in column `{}` is longer than the 32,767 characters of a cell", column.name);
        let error = Error::new(Code::InvalidValue, cause).mend("shorten it in a `transform`, or write another format");
        Some(RowFailure { row, error })
    };
    (0..chunk.len()).filter_map(failure).collect()
}

impl<'a> SheetWriter<'a> {
    pub fn new(path: &'a str, sheet: Option<&str>, schema: &Schema) -> Result<Self> {
        if schema.columns.len() > MOST_COLUMNS {
            return Err(too_large(path, "16,384 columns"));
        }
        let mut book = Workbook::new();
        write_header(&mut book, sheet, schema).map_err(|error| cannot_write(path, error))?;
        Ok(Self { path, book, formats: schema.columns.iter().map(|column| format(column.ty)).collect(), rows: 1 })
    }

    pub fn write(&mut self, chunk: &Chunk) -> Result<()> {
        if self.rows as usize + chunk.len() > MOST_ROWS as usize {
            return Err(too_large(self.path, "1,048,575 rows and a header"));
        }
        self.write_rows(chunk).map_err(|error| cannot_write(self.path, error))
    }

    pub fn finish(mut self, out: impl Write + Send) -> Result<()> {
        self.book.save_to_writer(out).map_err(|error| cannot_write(self.path, error))
    }

    fn write_rows(&mut self, chunk: &Chunk) -> Result<(), XlsxError> {
        let columns = chunk.schema.columns.iter().zip(&chunk.columns);
        let columns: Vec<_> =
            columns.map(|(column, array)| (column.ty, array, TextWriter::new(column.ty, array))).collect();
        let (sheet, whole, mut text) = (self.book.worksheet_from_index(0)?, format(Type::Integer), String::new());
        for row in 0..chunk.len() {
            let cells = (0..).zip(columns.iter().zip(&self.formats));
            for (at, ((ty, array, writer), format)) in cells.filter(|(_, ((.., writer), _))| !writer.is_null(row)) {
                text.clear();
                writer.write(row, &mut text);
                match value(*ty, array, row, &text) {
                    Value::Number(number) => sheet.write_number_with_format(self.rows, at, number, format),
                    Value::Truth(truth) => sheet.write_boolean(self.rows, at, truth),
                    Value::LongNumber if *format == Format::new() => {
                        sheet.write_string_with_format(self.rows, at, &text, &whole)
                    }
                    Value::Text | Value::LongNumber => sheet.write_string_with_format(self.rows, at, &text, format),
                }?;
            }
            self.rows += 1;
        }
        Ok(())
    }
}

fn write_header(book: &mut Workbook, name: Option<&str>, schema: &Schema) -> Result<(), XlsxError> {
    // With no clock in it, the same rows give the same bytes.
    book.set_properties(&DocProperties::new().set_creation_datetime(&ExcelDateTime::from_ymd(2000, 1, 1)?));
    let (sheet, bold): (&mut Worksheet, _) = (book.add_worksheet_with_constant_memory()?, Format::new().set_bold());
    if let Some(name) = name {
        sheet.set_name(name)?;
    }
    sheet.set_freeze_panes(1, 0)?;
    for (at, column) in (0..).zip(schema.columns.iter()) {
        sheet.set_column_width(at, width(column))?.write_string_with_format(0, at, &column.name, &bold)?;
    }
    Ok(())
}

/// Excel shows `####` for a number or a date that is wider than its column.
fn width(column: &Column) -> f64 {
    let least = match column.ty {
        Type::Timestamp => 20,
        Type::Date | Type::Boolean | Type::Null | Type::Pending => 11,
        Type::Decimal { scale, fixed: true } => 15 + usize::from(scale),
        _ => 17,
    };
    (column.name.chars().count() + 2).min(60).max(least) as f64
}

fn format(ty: Type) -> Format {
    let code = match ty {
        Type::Integer | Type::Decimal { scale: 0, .. } => "0".into(),
        Type::Decimal { scale, fixed: true } => format!("0.{}", "0".repeat(scale.min(MOST_PLACES_SHOWN).into())),
        Type::Date => "yyyy-mm-dd".into(),
        Type::Timestamp => "yyyy-mm-dd hh:mm:ss".into(),
        // So that editing the cell does not make a formula or a number of it.
        Type::Text => "@".into(),
        _ => return Format::new(),
    };
    Format::new().set_num_format(code)
}

/// `text` is the value as Rowcrew writes it.
fn value(ty: Type, array: &ArrayRef, row: usize, text: &str) -> Value {
    let number = || match text.parse() {
        Ok(number) if digits(text) <= CELL_DIGITS && !text.contains(['e', 'E']) => Value::Number(number),
        _ => Value::LongNumber,
    };
    match ty {
        Type::Json if array.as_string::<i32>().value(row).starts_with(['"', '[', '{']) => Value::Text,
        Type::Boolean | Type::Json if matches!(text, "true" | "false") => Value::Truth(text == "true"),
        Type::Integer | Type::Decimal { .. } | Type::Json => number(),
        Type::Float => match array.as_primitive::<Float64Type>().value(row) {
            finite if finite.is_finite() => Value::Number(finite),
            _ => Value::Text,
        },
        Type::Date => serial(i64::from(array.as_primitive::<Date32Type>().value(row)) * MILLIS_A_DAY),
        Type::Timestamp => match array.as_primitive::<TimestampMicrosecondType>().value(row) {
            micros if micros % 1000 == 0 => serial(micros / 1000),
            _ => Value::Text,
        },
        _ => Value::Text,
    }
}

fn serial(millis: i64) -> Value {
    let millis = millis + SERIAL_OF_1970 * MILLIS_A_DAY;
    match millis.div_euclid(MILLIS_A_DAY) {
        SERIAL_OF_MARCH_1900..=LAST_SERIAL => Value::Number(millis as f64 / MILLIS_A_DAY as f64),
        _ => Value::Text,
    }
}

fn too_large(path: &str, most: &str) -> Error {
    Error::new(Code::LimitExceeded, format!("{path} would have more than the {most} that a sheet holds"))
        .mend("write CSV or Parquet, or make several files with a column in `path`")
}

fn cannot_write(path: &str, error: XlsxError) -> Error {
    match error {
        XlsxError::IoError(error) => Error::io(format_args!("write {path}"), &error),
        other => Error::new(Code::Io, format!("cannot write {path}: {other}")),
    }
}
