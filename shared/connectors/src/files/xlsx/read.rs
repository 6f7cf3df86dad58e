//! Streams one sheet of a workbook, row by row.

use std::collections::{BTreeMap, VecDeque};
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxCellReader, XlsxError};
use rowcrew_contract::ports::{Folder, ReadFile};
use rowcrew_contract::{Code, Error, Result};

use super::cells::{self, Shown};
use super::header::{self, Header};
use super::{Filled, Row, SheetRows, cell_name};
use crate::files::input::cannot_read;
use crate::files::{Dialect, FileSlice, loose};

const SAMPLE_ROWS: usize = 500;
const SHEET_COLUMNS: u32 = 16_384;
/// What a cell takes in a slice, besides its text.
const CELL_BYTES: usize = 12;

type Archive = BufReader<Box<dyn ReadFile>>;

pub struct Workbook<'a> {
    path: &'a str,
    book: Xlsx<Archive>,
    sheet: String,
}

pub struct Sheet<'a> {
    cells: Cells<'a>,
    /// Rows that were read to find the header.
    sample: VecDeque<Row>,
    header: Header,
}

impl<'a> Workbook<'a> {
    pub fn open(folder: &dyn Folder, path: &'a str, dialect: &Dialect, warnings: &mut Vec<Error>) -> Result<Self> {
        let book = Xlsx::new(BufReader::new(folder.open(path)?)).map_err(|error| unreadable(path, error))?;
        let sheet = choose_sheet(book.sheets_metadata(), dialect.sheet.as_deref(), path, warnings)?;
        Ok(Self { path, book, sheet })
    }

    /// Reads up to the first row.
    pub fn sheet(&mut self, dialect: &Dialect, warnings: &mut Vec<Error>) -> Result<Sheet<'_>> {
        let counts_from_1904 = self.book.has_1904_epoch();
        let reader = self.book.worksheet_cells_reader(&self.sheet).map_err(|error| unreadable(self.path, error))?;
        let shown = reader.styles().iter().map(Shown::of).collect();
        let mut cells =
            Cells { path: self.path, reader, shown, counts_from_1904, ahead: None, ended: false, has_empty: false };
        let mut sample = VecDeque::new();
        while sample.len() < SAMPLE_ROWS {
            let Some(row) = cells.next_row()? else { break };
            sample.extend(Some(row).filter(|row| row.number > dialect.skip_rows.unwrap_or(0)));
        }
        let header = header::take(&mut sample, self.path, dialect, warnings)?;
        Ok(Sheet { cells, sample, header })
    }

    /// A program that writes formulas need not calculate them, and their cells then look empty.
    pub fn uncalculated(&mut self) -> Result<Option<Error>> {
        let failed = |error| unreadable(self.path, error);
        let mut reader = self.book.worksheet_cells_reader(&self.sheet).map_err(failed)?;
        while let Some(cell) = reader.next_cell_with_formula_metadata().map_err(failed)? {
            if cell.formula.is_some() && cell.value == DataRef::Empty {
                let name = cell_name(u64::from(cell.pos.0) + 1, cell.pos.1);
                let cause = format!("{}: the formula in {name} has no stored value, so it is read as null", self.path);
                return Ok(Some(
                    Error::new(Code::NotCalculated, cause).mend("open the workbook in Excel, and save it"),
                ));
            }
        }
        Ok(None)
    }
}

impl Sheet<'_> {
    pub fn names(&self) -> Vec<String> {
        self.header.names.clone()
    }

    /// There are none at the end.
    pub fn next_rows(&mut self, most_rows: u64) -> Result<SheetRows> {
        let (mut rows, mut bytes) = (Vec::new(), 0);
        while (rows.len() as u64) < most_rows && bytes < FileSlice::BYTES {
            let Some(row) = self.sample.pop_front().map_or_else(|| self.cells.next_row(), |row| Ok(Some(row)))? else {
                break;
            };
            bytes += row.cells.iter().map(|Filled(_, _, text)| text.len() + CELL_BYTES).sum::<usize>();
            rows.push(row);
        }
        Ok(SheetRows { left: self.header.left, rows })
    }

    /// Whether a cell was in the file with no value.
    pub fn into_had_empty_cells(self) -> bool {
        self.cells.has_empty
    }
}

struct Cells<'a> {
    path: &'a str,
    reader: XlsxCellReader<'a, Archive>,
    /// By the number of a cell's style.
    shown: Vec<Shown>,
    counts_from_1904: bool,
    /// The first cell of the next row, and that row's number.
    ahead: Option<(u64, Filled)>,
    ended: bool,
    has_empty: bool,
}

impl Cells<'_> {
    fn next_row(&mut self) -> Result<Option<Row>> {
        loop {
            let Some((number, first)) = self.ahead.take().map_or_else(|| self.next_cell(), |cell| Ok(Some(cell)))?
            else {
                return Ok(None);
            };
            let mut cells = BTreeMap::from([(first.0, first)]);
            while let Some((row, cell)) = self.next_cell()? {
                if row < number || (row == number && cells.contains_key(&cell.0)) {
                    return Err(damaged(
                        self.path,
                        format_args!("the cell {} is out of place", cell_name(row, cell.0)),
                    ));
                }
                if row > number {
                    self.ahead = Some((row, cell));
                    break;
                }
                cells.insert(cell.0, cell);
            }
            if cells.values().any(|Filled(_, _, text)| !text.trim_ascii().is_empty()) {
                return Ok(Some(Row { number, cells: cells.into_values().collect() }));
            }
        }
    }

    fn next_cell(&mut self) -> Result<Option<(u64, Filled)>> {
        while !self.ended {
            let next = self.reader.next_cell_with_style_id().map_err(|error| unreadable(self.path, error))?;
            self.ended = next.is_none();
            let Some((cell, style)) = next else { break };
            let ((row, column), shown) = (cell.get_position(), self.shown.get(style).copied().unwrap_or_default());
            if column >= SHEET_COLUMNS {
                return Err(damaged(self.path, "a cell lies past a sheet's last column"));
            }
            self.has_empty |= *cell.get_value() == DataRef::Empty;
            if let Some((ty, text)) = cells::read(cell.get_value(), shown, self.counts_from_1904) {
                return Ok(Some((u64::from(row) + 1, Filled(column, ty, text))));
            }
        }
        Ok(None)
    }
}

fn choose_sheet(
    sheets: &[calamine::Sheet],
    wanted: Option<&str>,
    path: &str,
    warnings: &mut Vec<Error>,
) -> Result<String> {
    let sheets = sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = wanted {
        let names = sheets.map(|sheet| sheet.name.as_str());
        let alike = names.clone().filter(|name| loose(name) == loose(wanted));
        return alike.min_by_key(|name| *name != wanted).map(str::to_owned).ok_or_else(|| {
            let mut error = Error::unknown(Code::InvalidSetting, "sheet", wanted, names);
            error.cause = format!("{path} has no sheet `{wanted}`");
            error.under("sheet")
        });
    }
    let mut shown = sheets.filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| &sheet.name);
    let first = shown.next().ok_or_else(|| damaged(path, "it shows no sheet of cells"))?;
    if let Some(other) = shown.next() {
        let cause = format!("{path} has several sheets, such as `{other}`, and only `{first}` is read");
        warnings.push(Error::new(Code::OtherSheets, cause).mend("name the one that you want in `sheet`"));
    }
    Ok(first.clone())
}

fn unreadable(path: &str, error: XlsxError) -> Error {
    match error {
        XlsxError::Io(error) if error.raw_os_error().is_some() => cannot_read(path, &error),
        XlsxError::Password => {
            Error::new(Code::MalformedFile, format!("{path} has a password")).mend("save a copy without one")
        }
        other => damaged(path, other),
    }
}

fn damaged(path: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(Code::MalformedFile, format!("{path} cannot be read as an xlsx workbook: {cause}"))
        .mend("open it and save it as .xlsx, or set `format` if it is something else")
}
