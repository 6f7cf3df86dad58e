//! The time functions that the library computes in nanoseconds, which reach only from 1677 to 2262. Here they are
//! computed in microseconds, for the years 0 to 9999.

use std::fmt::Display;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::compute::DatePart;
use arrow::compute::kernels::cast_utils::{parse_interval_month_day_nano, string_to_datetime};
use arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float64Type, Int64Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
    TimestampMicrosecondType,
};
use chrono::format::{Parsed, StrftimeItems, parse};
use chrono::{DateTime, Datelike, Months, NaiveDate, NaiveTime, Utc};
use rowcrew_contract::error::excerpt;

use crate::eval::MICROS_A_DAY;

pub const MICROS_A_SECOND: i64 = 1_000_000;
const OUT_OF_RANGE: &str = "its result is not within the years 0 to 9999";

/// The error completes "TO_TIMESTAMP failed: …".
type Result<T> = std::result::Result<T, String>;

/// None for a call that the library gets right. An argument has a value for each row, or one for all.
/// `TO_UNIXTIME` gives the moment whose seconds it is to count.
pub fn compute(function: &str, args: &[ArrayRef], rows: usize) -> Option<Result<TimestampMicrosecondArray>> {
    let is_number = args.first()?.data_type().is_numeric();
    let read_in = |unit: i64| move |row: Row| Ok(row.read()?.map(|micros| floored(micros, unit)));
    Some(match function {
        "date_trunc" => each(args, rows, |row| row.text(0).zip(row.moment(1)).map(truncated).transpose()),
        "date_bin" => each(args, rows, |row| {
            let origin = if args.len() > 2 { row.moment(2) } else { Some(0) };
            let given = row.interval(0)?.zip(row.moment(1).zip(origin));
            given.map(|(stride, (micros, origin))| binned(stride, micros, origin)).transpose()
        }),
        "to_timestamp" => each(args, rows, read_in(1)),
        _ if is_number => return None,
        "to_timestamp_micros" => each(args, rows, read_in(1)),
        "to_timestamp_millis" => each(args, rows, read_in(1000)),
        "to_timestamp_seconds" | "to_unixtime" => each(args, rows, read_in(MICROS_A_SECOND)),
        _ => return None,
    })
}

fn each(
    args: &[ArrayRef],
    rows: usize,
    compute: impl Fn(Row) -> Result<Option<i64>>,
) -> Result<TimestampMicrosecondArray> {
    (0..rows).map(|row| compute(Row { args, row })).collect()
}

#[derive(Clone, Copy)]
struct Row<'a> {
    args: &'a [ArrayRef],
    row: usize,
}

impl<'a> Row<'a> {
    fn value(self, index: usize) -> Option<(&'a ArrayRef, usize)> {
        let arg = self.args.get(index)?;
        Some((arg, self.row.min(arg.len() - 1))).filter(|(arg, at)| !arg.data_type().is_null() && arg.is_valid(*at))
    }

    fn text(self, index: usize) -> Option<&'a str> {
        let (arg, at) = self.value(index)?;
        Some(arg.as_string_opt::<i32>()?.value(at))
    }

    fn moment(self, index: usize) -> Option<i64> {
        let (arg, at) = self.value(index)?;
        Some(arg.as_primitive_opt::<TimestampMicrosecondType>()?.value(at))
    }

    fn interval(self, index: usize) -> Result<Option<IntervalMonthDayNano>> {
        let Some((arg, at)) = self.value(index) else { return Ok(None) };
        let interval = match self.text(index) {
            Some(text) => parse_interval_month_day_nano(text).ok(),
            None => arg.as_primitive_opt::<IntervalMonthDayNanoType>().map(|intervals| intervals.value(at)),
        };
        interval.map(Some).ok_or_else(|| "it takes an interval first, such as `INTERVAL '15 minutes'`".into())
    }

    /// The first argument as a moment. A number counts seconds, and text is read by the first format that fits it.
    fn read(self) -> Result<Option<i64>> {
        let Some((arg, at)) = self.value(0) else { return Ok(None) };
        let micros = match arg.data_type() {
            DataType::Utf8 => return self.read_text(arg.as_string::<i32>().value(at)),
            DataType::Timestamp(..) => self.moment(0),
            DataType::Date32 => i64::from(arg.as_primitive::<Date32Type>().value(at)).checked_mul(MICROS_A_DAY),
            DataType::Int64 => arg.as_primitive::<Int64Type>().value(at).checked_mul(MICROS_A_SECOND),
            DataType::Float64 => {
                let seconds = arg.as_primitive::<Float64Type>().value(at);
                let whole = (seconds as i64).checked_mul(MICROS_A_SECOND).filter(|_| seconds.is_finite());
                whole.and_then(|whole| whole.checked_add((seconds.fract() * 1e6).round() as i64))
            }
            DataType::Decimal128(_, scale) => {
                let (units, shift) = (arg.as_primitive::<Decimal128Type>().value(at), 6 - i32::from(*scale));
                let factor = 10_i128.pow(shift.unsigned_abs());
                let micros = if shift < 0 { Some(units.div_euclid(factor)) } else { units.checked_mul(factor) };
                micros.and_then(|micros| micros.try_into().ok())
            }
            _ => return Err("it takes text, a number, a date or a timestamp".into()),
        };
        micros.map(Some).ok_or_else(|| OUT_OF_RANGE.into())
    }

    fn read_text(self, text: &str) -> Result<Option<i64>> {
        if self.args.len() == 1 {
            let unreadable = |_| format!("{} is not a timestamp such as 2024-01-31T09:30:00Z", excerpt(text));
            return string_to_datetime(&Utc, text).map(|moment| Some(moment.timestamp_micros())).map_err(unreadable);
        }
        let mut outcome = Ok(None);
        for index in (1..self.args.len()).filter(|index| self.value(*index).is_some()) {
            let format = self.text(index).ok_or("a format must be text, such as '%d/%m/%Y %H:%M'")?;
            let misfit = |why| format!("{} does not fit the format {}: {why}", excerpt(text), excerpt(format));
            outcome = formatted(text, format).map(Some).map_err(misfit);
            if outcome.is_ok() {
                break;
            }
        }
        outcome
    }
}

/// A last ` %Z` reads the name of a time zone. With neither that nor an offset, the time is in UTC.
fn formatted(text: &str, format: &str) -> Result<i64> {
    fn words(error: impl Display) -> String {
        error.to_string()
    }
    let (text, format, zone) = match format.trim_end().strip_suffix(" %Z").zip(text.trim_end().rsplit_once(' ')) {
        Some((format, (text, zone))) => {
            let unknown = |_| format!("{} is not a time zone", excerpt(zone));
            (text, format, Some(zone.parse::<chrono_tz::Tz>().map_err(unknown)?))
        }
        None if format.contains("%Z") => return Err("`%Z` reads a last word, after a space".into()),
        None => (text, format, None),
    };
    let mut parsed = Parsed::new();
    parse(&mut parsed, text, StrftimeItems::new(format)).map_err(words)?;
    if parsed.timestamp().is_none() && parsed.hour_mod_12().is_none() && parsed.minute().is_none() {
        parsed.set_hour(0).map_err(words)?;
    }
    if parsed.timestamp().is_none() && parsed.minute().is_none() {
        parsed.set_minute(0).map_err(words)?;
    }
    match (zone, parsed.offset()) {
        (Some(zone), _) => parsed.to_datetime_with_timezone(&zone).map(|moment| moment.timestamp_micros()),
        (None, Some(_)) => parsed.to_datetime().map(|moment| moment.timestamp_micros()),
        (None, None) => parsed.to_datetime_with_timezone(&Utc).map(|moment| moment.timestamp_micros()),
    }
    .map_err(words)
}

fn floored(micros: i64, unit: i64) -> i64 {
    micros.saturating_sub(micros.rem_euclid(unit))
}

fn civil(micros: i64) -> Result<DateTime<Utc>> {
    DateTime::from_timestamp_micros(micros).ok_or_else(|| OUT_OF_RANGE.into())
}

fn truncated((unit, micros): (&str, i64)) -> Result<i64> {
    // 1970 began on a Thursday.
    const SINCE_MONDAY: i64 = 3 * MICROS_A_DAY;
    let first_of = |months: u32| {
        let moment = civil(micros)?;
        let day = NaiveDate::from_ymd_opt(moment.year(), moment.month0() / months * months + 1, 1);
        Ok(day.ok_or(OUT_OF_RANGE)?.and_time(NaiveTime::MIN).and_utc().timestamp_micros())
    };
    match unit.parse() {
        Ok(DatePart::Microsecond) => Ok(micros),
        Ok(DatePart::Millisecond) => Ok(floored(micros, 1000)),
        Ok(DatePart::Second) => Ok(floored(micros, MICROS_A_SECOND)),
        Ok(DatePart::Minute) => Ok(floored(micros, 60 * MICROS_A_SECOND)),
        Ok(DatePart::Hour) => Ok(floored(micros, 3600 * MICROS_A_SECOND)),
        Ok(DatePart::Day) => Ok(floored(micros, MICROS_A_DAY)),
        Ok(DatePart::Week) => {
            Ok(floored(micros.saturating_add(SINCE_MONDAY), 7 * MICROS_A_DAY).saturating_sub(SINCE_MONDAY))
        }
        Ok(DatePart::Month) => first_of(1),
        Ok(DatePart::Quarter) => first_of(3),
        Ok(DatePart::Year) => first_of(12),
        _ => Err(format!(
            "{} is none of year, quarter, month, week, day, hour, minute, second, millisecond and microsecond",
            excerpt(unit)
        )),
    }
}

/// The latest moment up to `micros` that is a whole number of strides from `origin`.
fn binned(stride: IntervalMonthDayNano, micros: i64, origin: i64) -> Result<i64> {
    let length = i128::from(stride.days) * i128::from(MICROS_A_DAY) + i128::from(stride.nanoseconds / 1000);
    match (stride.months, length) {
        (0, 1..) => {
            let past = (i128::from(micros) - i128::from(origin)).rem_euclid(length);
            (i128::from(micros) - past).try_into().map_err(|_| OUT_OF_RANGE.into())
        }
        (1.., 0) => {
            let (moment, origin, stride) = (civil(micros)?, civil(origin)?, i64::from(stride.months));
            let month_of = |moment: DateTime<Utc>| i64::from(moment.year()) * 12 + i64::from(moment.month0());
            let start = |months: i64| {
                let whole = Months::new(months.unsigned_abs().try_into().ok()?);
                if months < 0 { origin.checked_sub_months(whole) } else { origin.checked_add_months(whole) }
            };
            let months = floored(month_of(moment) - month_of(origin), stride);
            let start = start(months).filter(|start| *start <= moment).or_else(|| start(months - stride));
            Ok(start.ok_or(OUT_OF_RANGE)?.timestamp_micros())
        }
        _ => Err("its interval must be above zero, and either whole months or have none".into()),
    }
}
