//! Cells into an array.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, ArrowPrimitiveType, BooleanBuilder, Date32Builder, Decimal128Builder, Float64Builder, Int64Builder,
    NullArray, PrimitiveBuilder, TimestampMicrosecondBuilder,
};
use rowcrew_contract::Result;

use super::reading::{Misfit, Reading};
use super::{Cell, Point, Reader};
use crate::parse::{Plain, rescale};
use crate::texts::Texts;
use crate::{RowFailure, Type};

#[derive(Debug)]
pub struct Builder {
    reader: Reader,
    values: Values,
    scratch: String,
}

#[derive(Debug)]
enum Values {
    Null(usize),
    Text(Texts),
    Json(Texts),
    Integer(Int64Builder),
    Decimal(Decimal128Builder, u8),
    Float(Float64Builder),
    Boolean(BooleanBuilder),
    Date(Date32Builder),
    Timestamp(TimestampMicrosecondBuilder),
}

impl Builder {
    pub(super) fn new(reader: Reader, capacity: usize) -> Self {
        let texts = || Texts::with_capacity(capacity);
        let values = match reader.reading.ty {
            Type::Pending | Type::Null => Values::Null(0),
            Type::Text => Values::Text(texts()),
            Type::Json => Values::Json(texts()),
            Type::Integer => Values::Integer(Int64Builder::with_capacity(capacity)),
            ty @ Type::Decimal { scale, .. } => {
                Values::Decimal(Decimal128Builder::with_capacity(capacity).with_data_type(ty.arrow()), scale)
            }
            Type::Float => Values::Float(Float64Builder::with_capacity(capacity)),
            Type::Boolean => Values::Boolean(BooleanBuilder::with_capacity(capacity)),
            Type::Date => Values::Date(Date32Builder::with_capacity(capacity)),
            Type::Timestamp => Values::Timestamp(TimestampMicrosecondBuilder::with_capacity(capacity)),
        };
        Self { reader, values, scratch: String::new() }
    }

    /// Adds one row: the cell's value, or a null if that is an error.
    #[inline]
    pub fn push(&mut self, cell: Cell<'_>) -> Result<()> {
        if cell.is_null() {
            self.push_null();
            return Ok(());
        }
        self.push_value(cell).inspect_err(|_| self.push_null())
    }

    /// As `push`, for the cells of a text file. It gives their number.
    #[inline]
    pub fn push_texts<'a>(
        &mut self,
        mut texts: impl Iterator<Item = &'a str>,
        failures: &mut Vec<RowFailure>,
    ) -> usize {
        let has_point = self.reader.reading.point != Point::Comma;
        let mut rows = 0;
        loop {
            let unusual = match &mut self.values {
                Values::Text(values) => texts.find(|text| {
                    let is_unusual = text.is_empty() || values.push(text).is_err();
                    rows += usize::from(!is_unusual);
                    is_unusual
                }),
                Values::Integer(values) => {
                    push_plain(values, &mut texts, &mut rows, |Plain { units, places, .. }| {
                        (places == 0).then_some(units)
                    })
                }
                Values::Decimal(values, scale) if has_point => {
                    push_plain(values, &mut texts, &mut rows, |Plain { units, places, .. }| match places == *scale {
                        true => Some(units.into()),
                        false => rescale(units.into(), places, *scale),
                    })
                }
                _ => texts.next(),
            };
            let Some(text) = unusual else { return rows };
            self.push_unusual(text, rows, failures);
            rows += 1;
        }
    }

    #[inline(never)]
    fn push_unusual(&mut self, text: &str, row: usize, failures: &mut Vec<RowFailure>) {
        failures.extend(self.push(Cell::Text(text)).err().map(|error| RowFailure { row, error }));
    }

    pub fn finish(self) -> ArrayRef {
        match self.values {
            Values::Null(rows) => Arc::new(NullArray::new(rows)),
            Values::Text(values) | Values::Json(values) => values.finish(),
            Values::Integer(mut values) => Arc::new(values.finish()),
            Values::Decimal(mut values, _) => Arc::new(values.finish()),
            Values::Float(mut values) => Arc::new(values.finish()),
            Values::Boolean(mut values) => Arc::new(values.finish()),
            Values::Date(mut values) => Arc::new(values.finish()),
            Values::Timestamp(mut values) => Arc::new(values.finish()),
        }
    }

    #[inline]
    fn push_value(&mut self, cell: Cell<'_>) -> Result<()> {
        let Self { reader, values, scratch } = self;
        let reading = &*reader.reading;
        let refused = |misfit| reader.refusal(cell, misfit);
        match values {
            Values::Null(_) => return Err(refused(Misfit::Spelling)),
            Values::Text(values) => values.push(&Reading::text(cell, scratch).map_err(refused)?)?,
            Values::Json(values) => {
                reading.json(cell, reader.is_declared, scratch).map_err(refused)?;
                if scratch == "null" { values.push_null() } else { values.push(scratch)? }
            }
            Values::Integer(values) => values.append_value(reading.integer(cell, scratch).map_err(refused)?),
            Values::Decimal(values, scale) => {
                values.append_value(reading.decimal(cell, *scale, scratch).map_err(refused)?);
            }
            Values::Float(values) => values.append_value(reading.float(cell, scratch).map_err(refused)?),
            Values::Boolean(values) => values.append_value(Reading::boolean(cell).map_err(refused)?),
            Values::Date(values) => values.append_value(reading.date(cell).map_err(refused)?),
            Values::Timestamp(values) => values.append_value(reading.timestamp(cell).map_err(refused)?),
        }
        Ok(())
    }

    fn push_null(&mut self) {
        match &mut self.values {
            Values::Null(rows) => *rows += 1,
            Values::Text(values) | Values::Json(values) => values.push_null(),
            Values::Integer(values) => values.append_null(),
            Values::Decimal(values, _) => values.append_null(),
            Values::Float(values) => values.append_null(),
            Values::Boolean(values) => values.append_null(),
            Values::Date(values) => values.append_null(),
            Values::Timestamp(values) => values.append_null(),
        }
    }
}

/// Adds numbers up to the first text that `read` does not take, and gives that.
#[inline(always)]
fn push_plain<'a, T: ArrowPrimitiveType>(
    values: &mut PrimitiveBuilder<T>,
    texts: &mut impl Iterator<Item = &'a str>,
    rows: &mut usize,
    read: impl Fn(Plain) -> Option<T::Native>,
) -> Option<&'a str> {
    let mut batch = [T::Native::default(); 16];
    loop {
        let (mut count, mut unusual) = (0, None);
        while count < batch.len()
            && let Some(text) = texts.next()
        {
            let Some(number) = Plain::of(text).and_then(&read) else {
                unusual = Some(text);
                break;
            };
            batch[count] = number;
            count += 1;
        }
        values.append_slice(&batch[..count]);
        *rows += count;
        if count < batch.len() {
            return unusual;
        }
    }
}
