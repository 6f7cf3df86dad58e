//! Calls a library function. It fails for a whole batch, so a failure is narrowed to its rows here.

use std::fmt::{Display, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, new_null_array};
use arrow::compute::{CastOptions, DatePart, cast_with_options, concat, date_part, nullif};
use arrow::datatypes::{DataType, Date32Type, Float64Type, Int32Type, Int64Type, TimestampMicrosecondType};
use datafusion_common::config::ConfigOptions;
use datafusion_common::{DataFusionError, ScalarValue};
use datafusion_expr::{ColumnarValue, ScalarFunctionArgs};
use regex::RegexBuilder;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Type, arrow_error, build_texts, fits_a_column, json};

use super::moments::{self, MICROS_A_SECOND};
use super::{Call, our_type};
use crate::eval::{DAYS, Faults, MICROS_A_DAY, repeated};
use crate::syntax::lower_first;
use crate::term::Term;

static OPTIONS: LazyLock<Arc<ConfigOptions>> = LazyLock::new(Arc::default);

pub fn invoke(
    call: &Call,
    terms: &[Term],
    mut args: Vec<ArrayRef>,
    rows: usize,
    limits: &Limits,
    faults: &mut Faults,
) -> Result<ArrayRef> {
    let mut is_one: Vec<bool> = terms.iter().map(|term| term.constant).collect();
    if let Some((cause, too_large)) = too_large(call.function.name(), &args, rows, limits, faults)? {
        args[cause] = nullif(&repeated(args[cause].clone(), rows)?, &too_large).map_err(arrow_error)?;
        is_one[cause] = false;
    }
    let ty = if call.keeps_bytes { call.gives.data_type().clone() } else { our_type(call.gives.data_type()).arrow() };
    narrowing(&args, rows, &ty, faults, &|args, rows| {
        let attempt =
            AssertUnwindSafe(|| call.with_whole_years(call.result(call.attempt(args, &is_one, rows)?, &ty)?, args));
        catch_unwind(attempt).unwrap_or_else(|_| Err(call.failed("its arguments are out of its range")))
    })
}

type Attempt<'a> = dyn Fn(&[ArrayRef], usize) -> Result<ArrayRef> + 'a;

/// Tries all rows at once, and then halves of what fails. An argument has a value for each row, or one for all.
pub fn narrowing(
    args: &[ArrayRef],
    rows: usize,
    ty: &DataType,
    faults: &mut Faults,
    attempt: &Attempt,
) -> Result<ArrayRef> {
    let mut done = Vec::new();
    let mut waiting: Vec<Range<usize>> = std::iter::once(0..rows).collect();
    while let Some(part) = waiting.pop() {
        let sliced =
            args.iter().map(|arg| if arg.len() == 1 { arg.clone() } else { arg.slice(part.start, part.len()) });
        match attempt(&sliced.collect::<Vec<_>>(), part.len()) {
            Err(_) if part.len() > 1 => {
                let middle = part.start.midpoint(part.end);
                waiting.extend([middle..part.end, part.start..middle]);
            }
            result => done
                .push(repeated(faults.keep(part.start, result).unwrap_or_else(|| new_null_array(ty, 1)), part.len())?),
        }
    }
    concat(&done.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(arrow_error)
}

impl Call {
    fn attempt(&self, args: &[ArrayRef], is_one: &[bool], rows: usize) -> Result<ArrayRef> {
        if let Some(moments) = moments::compute(self.function.name(), args, rows) {
            let moments: ArrayRef = Arc::new(moments.map_err(|reason| self.failed(reason))?);
            if self.function.name() != "to_unixtime" {
                return Ok(moments);
            }
            let moments = self.with_whole_years(moments, args)?;
            let micros = moments.as_primitive::<TimestampMicrosecondType>();
            return Ok(Arc::new(micros.unary::<_, Int64Type>(|micros| micros / MICROS_A_SECOND)));
        }
        let args = args.iter().zip(is_one).zip(&self.takes).map(|((arg, is_one), field)| {
            let arg = self.cast(arg, field.data_type())?;
            if *is_one {
                return ScalarValue::try_from_array(&arg, 0)
                    .map(ColumnarValue::Scalar)
                    .map_err(|error| self.refused(error));
            }
            repeated(arg, rows).map(ColumnarValue::Array)
        });
        let result = self.function.invoke_with_args(ScalarFunctionArgs {
            args: args.collect::<Result<_>>()?,
            arg_fields: self.takes.clone(),
            number_rows: rows,
            return_field: self.gives.clone(),
            config_options: OPTIONS.clone(),
        });
        result.and_then(|result| result.into_array(rows)).map_err(|error| self.refused(error))
    }

    /// The library's values in a type of ours.
    fn result(&self, values: ArrayRef, ty: &DataType) -> Result<ArrayRef> {
        if values.data_type().is_binary() && !self.keeps_bytes && self.function.name() != "decode" {
            let digests = self.cast(&values, &DataType::Binary)?;
            let digests = digests.as_binary::<i32>();
            return build_texts(digests.len(), |row, text| {
                digests.is_valid(row) && digests.value(row).iter().all(|byte| write!(text, "{byte:02x}").is_ok())
            });
        }
        if let Some(lists) = values.as_list_opt::<i32>() {
            let texts = self.cast(lists.values(), &DataType::Utf8)?;
            let writer = json::JsonWriter::new(Type::Text, &texts);
            return build_texts(lists.len(), |row, text| {
                text.push('[');
                for element in lists.offsets()[row]..lists.offsets()[row + 1] {
                    text.extend((text.len() > 1).then_some(','));
                    writer.write(element as usize, text);
                }
                text.push(']');
                lists.is_valid(row)
            });
        }
        let values = self.cast(&values, ty)?;
        let is_sound = match ty {
            DataType::Float64 => values.as_primitive::<Float64Type>().iter().flatten().all(f64::is_finite),
            DataType::Date32 => {
                values.as_primitive::<Date32Type>().iter().flatten().all(|day| DAYS.contains(&day.into()))
            }
            DataType::Timestamp(..) => {
                let mut micros = values.as_primitive::<TimestampMicrosecondType>().iter().flatten();
                micros.all(|micros| DAYS.contains(&micros.div_euclid(MICROS_A_DAY)))
            }
            _ => true,
        };
        let wanted = if ty.is_temporal() { "within the years 0 to 9999" } else { "a finite number" };
        if is_sound { Ok(values) } else { Err(self.failed(format!("its result is not {wanted}"))) }
    }

    /// `%Y` would take `24` for the year 24.
    fn with_whole_years(&self, moments: ArrayRef, args: &[ArrayRef]) -> Result<ArrayRef> {
        let is_reader = |name: &&str| self.function.name().starts_with(name);
        let reads_a_format = args.len() > 1
            && moments.data_type().is_temporal()
            && ["to_date", "to_timestamp", "to_unixtime"].iter().any(is_reader);
        let Some(texts) = args.first().filter(|_| reads_a_format).and_then(|texts| texts.as_string_opt::<i32>()) else {
            return Ok(moments);
        };
        let years = date_part(&moments, DatePart::Year).map_err(arrow_error)?;
        let is_short = |(row, year): (usize, Option<i32>)| {
            year.is_some_and(|year| {
                year < 1000 && !texts.value(row.min(texts.len() - 1)).contains(&format!("{year:04}"))
            })
        };
        match years.as_primitive::<Int32Type>().iter().enumerate().any(is_short) {
            true => Err(self.failed("its year has fewer than four digits").mend("read a year of two with `%y`")),
            false => Ok(moments),
        }
    }

    fn cast(&self, values: &ArrayRef, ty: &DataType) -> Result<ArrayRef> {
        let strict = CastOptions { safe: false, ..CastOptions::default() };
        cast_with_options(values, ty, &strict).map_err(|error| self.refused(error.into()))
    }

    fn refused(&self, error: DataFusionError) -> Error {
        let message = error.find_root().message();
        let line = message.lines().next().unwrap_or_default();
        let reason = line.split_once(" error: ").map_or(line, |(_, reason)| reason);
        self.failed(lower_first(&reason.trim_end_matches('.').chars().take(200).collect::<String>()))
    }

    fn failed(&self, reason: impl Display) -> Error {
        Error::new(Code::ExpressionFailed, format!("{} failed: {reason}", self.function.name().to_uppercase()))
            .mend("mend the value, or leave such rows out with IF")
    }
}

/// Fails the rows whose result would be larger than a record may be, before any memory is taken for it. If there
/// are some, it gives them with the argument that makes them so.
fn too_large(
    function: &str,
    args: &[ArrayRef],
    rows: usize,
    limits: &Limits,
    faults: &mut Faults,
) -> Result<Option<(usize, BooleanArray)>> {
    let value = |index: usize, row: usize| {
        let arg = args.get(index)?;
        Some((arg, row.min(arg.len() - 1))).filter(|(arg, row)| arg.is_valid(*row))
    };
    let text = |index, row| value(index, row).and_then(|(arg, row)| Some(arg.as_string_opt::<i32>()?.value(row)));
    let count = |row| {
        value(1, row).and_then(|(arg, row)| usize::try_from(arg.as_primitive_opt::<Int64Type>()?.value(row)).ok())
    };
    let (cause, bytes): (usize, &dyn Fn(usize) -> Option<usize>) = match function {
        "repeat" => (1, &|row| Some(count(row)?.saturating_mul(text(0, row).map_or(1, str::len)))),
        "lpad" | "rpad" => (1, &count),
        "replace" => (0, &|row| {
            let (whole, old, new) = (text(0, row)?, text(1, row)?, text(2, row)?);
            let growth = new.len().checked_sub(old.len()).filter(|growth| *growth > 0)?;
            Some(whole.len() + whole.matches(old).count().saturating_mul(growth))
        }),
        "regexp_replace" => (0, &|row| {
            let (whole, new, flags) = (text(0, row)?, text(2, row)?, text(3, row)?);
            // Matching twice is slow, so it is done only where the result could be too large.
            let could = flags.contains('g') && (whole.len() + 1).saturating_mul(new.len()) > limits.record_bytes;
            let pattern =
                RegexBuilder::new(text(1, row).filter(|_| could)?).case_insensitive(flags.contains('i')).build();
            Some(pattern.ok()?.find_iter(whole).count().saturating_mul(new.len()))
        }),
        _ => return Ok(None),
    };
    let (mut total, mut failed) = (0, vec![false; rows]);
    for (row, failed) in failed.iter_mut().enumerate() {
        let bytes = Some(bytes(row).unwrap_or(0)).filter(|bytes| *bytes <= limits.record_bytes);
        *failed = bytes.is_none();
        total += faults.keep(row, bytes.ok_or_else(|| limits.record_too_large("the text"))).unwrap_or(0);
    }
    fits_a_column(total)?;
    Ok(failed.contains(&true).then(|| (cause, failed.into())))
}
