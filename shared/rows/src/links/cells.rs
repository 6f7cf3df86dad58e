//! The values within a link. Each has its name and type, as a Loop's iterations may differ in both.

use std::borrow::Cow;
use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryBuilder, BooleanArray, Date32Array, Decimal128Array, Float64Array, Int64Array,
    StringArray, TimestampMicrosecondArray,
};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Date32Type, Decimal128Type, Float64Type, Int64Type, TimestampMicrosecondType};
use rowcrew_contract::{Code, Error, Result};

use super::{push_piece, take_piece};
use crate::schema::loose;
use crate::{Column, Type, arrow_error, fits_a_column, union};

/// A type's place here is its byte. Those of decimals follow, two for each scale.
const TYPES: [Type; 8] =
    [Type::Null, Type::Text, Type::Integer, Type::Float, Type::Boolean, Type::Date, Type::Timestamp, Type::Json];
const NULL: u8 = 0;

/// A type's byte, and a value's bytes.
#[derive(Clone, Default)]
pub(super) struct Cell<'a>(u8, Cow<'a, [u8]>);

type WriteValue<'a> = Box<dyn Fn(usize, &mut Vec<u8>) + 'a>;

/// Writes some columns of a row.
pub(super) struct CellWriter<'a>(Vec<Field<'a>>);

struct Field<'a> {
    /// Its name, and its type's byte.
    head: Vec<u8>,
    nulls: Option<NullBuffer>,
    write: WriteValue<'a>,
}

impl<'a> CellWriter<'a> {
    pub fn new(columns: impl IntoIterator<Item = (&'a Column, &'a ArrayRef)>) -> Self {
        let field = |(column, values): (&'a Column, &'a ArrayRef)| {
            let mut head = Vec::new();
            push_piece(&mut head, column.name.as_bytes());
            head.push(tag(column.ty));
            let nulls =
                if tag(column.ty) == NULL { Some(NullBuffer::new_null(values.len())) } else { values.logical_nulls() };
            Field { head, nulls, write: writer(column.ty, values) }
        };
        Self(columns.into_iter().map(field).collect())
    }

    #[inline]
    pub fn write(&self, row: usize, out: &mut Vec<u8>) {
        for Field { head, nulls, write } in &self.0 {
            out.extend_from_slice(head);
            if nulls.as_ref().is_some_and(|nulls| nulls.is_null(row)) {
                out.pop();
                out.extend([NULL, 0]);
            } else {
                write(row, out);
            }
        }
    }
}

fn writer(ty: Type, values: &ArrayRef) -> WriteValue<'_> {
    macro_rules! numbers {
        ($type:ty) => {{
            let values = values.as_primitive::<$type>();
            Box::new(move |row, out| push_piece(out, &values.value(row).to_le_bytes()))
        }};
    }
    match ty {
        Type::Null | Type::Pending => Box::new(|_, _| {}),
        Type::Text | Type::Json => {
            let values = values.as_string::<i32>();
            Box::new(move |row, out| push_piece(out, values.value(row).as_bytes()))
        }
        Type::Boolean => Box::new(move |row, out| push_piece(out, &[values.as_boolean().value(row).into()])),
        Type::Integer => numbers!(Int64Type),
        Type::Decimal { .. } => numbers!(Decimal128Type),
        Type::Float => numbers!(Float64Type),
        Type::Date => numbers!(Date32Type),
        Type::Timestamp => numbers!(TimestampMicrosecondType),
    }
}

impl<'a> Cell<'a> {
    pub fn of(column: &Column, values: &ArrayRef) -> Cell<'static> {
        let mut cells = Vec::new();
        CellWriter::new([(column, values)]).write(0, &mut cells);
        let Cell(tag, bytes) = Cell::find(&cells, &column.name);
        Cell(tag, Cow::Owned(bytes.into_owned()))
    }

    /// As a column is found: exactly, or else loosely. One that is not there is null.
    #[inline]
    pub fn find(cells: &'a [u8], name: &str) -> Self {
        let alike = || Self::first(cells, |known| loose(&String::from_utf8_lossy(known)) == loose(name));
        let (tag, value) = Self::first(cells, |known| known == name.as_bytes()).or_else(alike).unwrap_or_default();
        Self(tag, Cow::Borrowed(value))
    }

    #[inline(always)]
    fn first(mut cells: &[u8], is_wanted: impl Fn(&[u8]) -> bool) -> Option<(u8, &[u8])> {
        loop {
            let (name, tag, value) = (take_piece(&mut cells)?, *cells.split_off_first()?, take_piece(&mut cells)?);
            if is_wanted(name) {
                return Some((tag, value));
            }
        }
    }

    /// In a column's type, if that holds it exactly.
    #[inline(always)]
    pub fn fitted(self, column: &Column) -> Result<Self> {
        let own = untagged(self.0);
        if own == column.ty || own == Type::Null { Ok(self) } else { self.widened(own, column) }
    }

    #[cold]
    fn widened(self, own: Type, column: &Column) -> Result<Self> {
        if column.ty != Type::Json && union::common_type(own, column.ty).map(Type::arrow) != Some(column.ty.arrow()) {
            let cause = format!("`{}` is {own} in the linked row, and {} in others", column.name, column.ty);
            return Err(Error::new(Code::TypeMismatch, cause).mend("declare or cast it to one type"));
        }
        let widened = union::widened(&Column::new(&column.name, own), &array(own, &[self])?, column.ty)?;
        Ok(Cell::of(column, &widened))
    }

    fn bytes(&self) -> Option<&[u8]> {
        (self.0 != NULL).then_some(&self.1)
    }
}

/// The cells are of that type, or null.
pub(super) fn array(ty: Type, cells: &[Cell]) -> Result<ArrayRef> {
    macro_rules! numbers {
        ($array:ty, $number:ty) => {
            cells.iter().map(|cell| Some(<$number>::from_le_bytes(cell.bytes()?.try_into().ok()?))).collect::<$array>()
        };
    }
    Ok(match ty {
        Type::Null | Type::Pending => ty.nulls(cells.len()),
        Type::Text | Type::Json => {
            let bytes = cells.iter().map(|cell| cell.1.len()).sum();
            fits_a_column(bytes)?;
            let mut texts = BinaryBuilder::with_capacity(cells.len(), bytes);
            cells.iter().for_each(|cell| texts.append_option(cell.bytes()));
            Arc::new(StringArray::try_from_binary(texts.finish()).map_err(arrow_error)?)
        }
        Type::Boolean => Arc::new(cells.iter().map(|cell| Some(cell.bytes()? == [1])).collect::<BooleanArray>()),
        Type::Integer => Arc::new(numbers!(Int64Array, i64)),
        Type::Decimal { .. } => Arc::new(numbers!(Decimal128Array, i128).with_data_type(ty.arrow())),
        Type::Float => Arc::new(numbers!(Float64Array, f64)),
        Type::Date => Arc::new(numbers!(Date32Array, i32)),
        Type::Timestamp => Arc::new(numbers!(TimestampMicrosecondArray, i64)),
    })
}

fn tag(ty: Type) -> u8 {
    match ty {
        Type::Decimal { scale, fixed } => TYPES.len() as u8 + 2 * scale + u8::from(fixed),
        _ => TYPES.iter().position(|known| *known == ty).map_or(NULL, |place| place as u8),
    }
}

#[inline]
fn untagged(tag: u8) -> Type {
    match tag.checked_sub(TYPES.len() as u8) {
        Some(decimal) => Type::Decimal { scale: decimal / 2, fixed: decimal % 2 == 1 },
        None => TYPES[usize::from(tag)],
    }
}
