//! Casts, and the conversions that operations need. None rounds a number or cuts a text: such a row fails.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Date32Array, Float64Array, TimestampMicrosecondArray};
use arrow::datatypes::{Date32Type, TimestampMicrosecondType};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Type, build_texts, parse};

use super::number::{is_wide, narrow, widen};
use super::time::{MICROS_A_DAY, day_of};
use super::{Evaluator, Faults, Rows, json};
use crate::exact::{Exact, Misfit};
use crate::term::{Conversion, Term};

impl Evaluator<'_> {
    pub(super) fn convert(
        &mut self,
        how: Conversion,
        value: &Term,
        to: Type,
        rows: &Rows,
        faults: &mut Faults,
    ) -> Result<ArrayRef> {
        let faults = if how.lenient { &mut Faults::default() } else { faults };
        let from = value.ty;
        let is_exact = |ty| matches!(ty, Type::Integer | Type::Decimal { .. });
        if is_exact(to) || is_exact(from) && matches!(to, Type::Float | Type::Boolean) {
            let numbers = if is_wide(value) {
                self.exacts(value, rows)?
            } else {
                widen(from, &self.values(value, rows)?, faults)
            };
            let digits = how.size.map_or(Type::DECIMAL_DIGITS, |digits| digits as u8);
            return Ok(match to {
                Type::Float => {
                    Arc::new(numbers.iter().map(|number| number.map(Exact::to_float)).collect::<Float64Array>())
                }
                Type::Boolean => {
                    Arc::new(numbers.iter().map(|number| Some(!(*number)?.is_zero())).collect::<BooleanArray>())
                }
                _ => narrow(&numbers, to, digits, faults, |number, misfit| misfit_error(number, misfit, to, digits)),
            });
        }
        let values = self.values(value, rows)?;
        Ok(match (from, to) {
            (Type::Null, _) => to.nulls(values.len()),
            _ if from == to && how.size.is_none() => values,
            (_, Type::Text) => to_text(from, &values, how.size, faults)?,
            (_, Type::Json) => json::written(from, &values)?,
            (Type::Timestamp, Type::Date) => {
                Arc::new(values.as_primitive::<TimestampMicrosecondType>().unary::<_, Date32Type>(day_of))
            }
            (Type::Date, Type::Timestamp) => {
                let midnight = |days| i64::from(days).checked_mul(MICROS_A_DAY).ok_or_else(super::time::out_of_range);
                let days = values.as_primitive::<Date32Type>().iter().enumerate();
                Arc::new(
                    days.map(|(row, days)| faults.keep(row, midnight(days?))).collect::<TimestampMicrosecondArray>(),
                )
            }
            (Type::Boolean, Type::Float) | (Type::Float, Type::Boolean) => {
                arrow::compute::cast(&values, &to.arrow()).map_err(rowcrew_rows::arrow_error)?
            }
            (_, Type::Float) => Arc::<Float64Array>::new(read_each(from, &values, "a float", faults, parse::float)),
            (_, Type::Boolean) => {
                Arc::<BooleanArray>::new(read_each(from, &values, "a boolean", faults, parse::boolean))
            }
            (_, Type::Date) => {
                let read = |text: &str| parse::date(text).or_else(|| parse::timestamp(text).map(day_of));
                Arc::<Date32Array>::new(read_each(from, &values, "a date such as 2024-01-31", faults, read))
            }
            _ => {
                let what = "a date or timestamp such as 2024-01-31T09:30:00Z";
                Arc::<TimestampMicrosecondArray>::new(read_each(from, &values, what, faults, parse::timestamp))
            }
        })
    }
}

/// Reads each value's text, without its surrounding spaces, as `what`.
pub fn read_each<T, All: FromIterator<Option<T>>>(
    ty: Type,
    values: &ArrayRef,
    what: &str,
    faults: &mut Faults,
    read: impl Fn(&str) -> Option<T>,
) -> All {
    let (writer, mut text) = (TextWriter::new(ty, values), String::new());
    let each = (0..values.len()).map(|row| {
        if writer.is_null(row) {
            return None;
        }
        text.clear();
        writer.write(row, &mut text);
        faults.keep(row, read(text.trim()).ok_or_else(|| unreadable(&text, what)))
    });
    each.collect()
}

pub fn unreadable(text: &str, what: &str) -> Error {
    Error::new(Code::CastFailed, format!("{} is not {what}", excerpt(text)))
        .mend("mend the value, or use TRY_CAST to get null instead")
}

fn to_text(from: Type, values: &ArrayRef, longest: Option<usize>, faults: &mut Faults) -> Result<ArrayRef> {
    let writer = TextWriter::new(from, values);
    build_texts(values.len(), |row, text| {
        writer.write(row, text);
        match longest.filter(|longest| text.chars().count() > *longest) {
            Some(longest) => {
                let error =
                    Error::new(Code::CastFailed, format!("{} is longer than {longest} characters", excerpt(text)));
                faults.fail(row, error.mend(format!("cut it with `LEFT(x, {longest})`")));
                false
            }
            None => !writer.is_null(row),
        }
    })
}

fn misfit_error(number: Exact, misfit: Misfit, to: Type, digits: u8) -> Error {
    let (name, places) = match to {
        Type::Decimal { scale, .. } => (format!("decimal({digits}, {scale})"), scale),
        _ => ("an integer".to_owned(), 0),
    };
    let error = Error::new(Code::CastFailed, format!("{number} does not fit {name}"));
    match misfit {
        Misfit::TooLarge => error.mend("cast it to a type with more digits before the point"),
        Misfit::TooManyPlaces => error.mend(format!("a cast never rounds: use `ROUND(x, {places})` first")),
    }
}
