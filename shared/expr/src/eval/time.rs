//! Calculating with dates and timestamps, in UTC.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Date32Array, Int64Array, TimestampMicrosecondArray};
use arrow::datatypes::{Date32Type, Int64Type, IntervalMonthDayNano, TimestampMicrosecondType};
use chrono::{DateTime, Months, TimeDelta};
use rowcrew_contract::{Code, Error};

use super::Faults;

pub const MICROS_A_DAY: i64 = 86_400_000_000;
/// The years 0 to 9999, in days since 1970.
pub const DAYS: std::ops::RangeInclusive<i64> = -719_528..=2_932_896;

pub fn day_of(micros: i64) -> i32 {
    micros.div_euclid(MICROS_A_DAY) as i32
}

pub fn shift(base: &ArrayRef, interval: IntervalMonthDayNano, times: &ArrayRef, faults: &mut Faults) -> ArrayRef {
    let times = times.as_primitive::<Int64Type>().iter().enumerate();
    let mut moved = |micros: Option<i64>, (row, times): (usize, Option<i64>)| {
        faults.keep(row, shifted(micros?, interval, times?).ok_or_else(out_of_range))
    };
    if let Some(days) = base.as_primitive_opt::<Date32Type>() {
        let micros = days.iter().map(|days| Some(i64::from(days?).saturating_mul(MICROS_A_DAY)));
        return Arc::new(
            micros.zip(times).map(|(micros, times)| moved(micros, times).map(day_of)).collect::<Date32Array>(),
        );
    }
    let micros = base.as_primitive::<TimestampMicrosecondType>().iter();
    Arc::new(micros.zip(times).map(|(micros, times)| moved(micros, times)).collect::<TimestampMicrosecondArray>())
}

pub fn days_between(later: &ArrayRef, earlier: &ArrayRef) -> ArrayRef {
    let pairs = later.as_primitive::<Date32Type>().iter().zip(earlier.as_primitive::<Date32Type>());
    Arc::new(pairs.map(|(later, earlier)| Some(i64::from(later?) - i64::from(earlier?))).collect::<Int64Array>())
}

pub fn out_of_range() -> Error {
    Error::new(Code::Overflow, "the date is outside the years 0 to 9999").mend("leave such rows out with IF")
}

/// Months come first, and stop at the end of a shorter month.
fn shifted(micros: i64, interval: IntervalMonthDayNano, times: i64) -> Option<i64> {
    let start = DateTime::from_timestamp_micros(micros)?;
    let months = i64::from(interval.months).checked_mul(times)?;
    let whole = Months::new(months.unsigned_abs().try_into().ok()?);
    let start = if months < 0 { start.checked_sub_months(whole)? } else { start.checked_add_months(whole)? };
    let rest = i64::from(interval.days).checked_mul(MICROS_A_DAY)?.checked_add(interval.nanoseconds / 1000)?;
    let end = start.checked_add_signed(TimeDelta::microseconds(rest.checked_mul(times)?))?;
    Some(end.timestamp_micros()).filter(|micros| DAYS.contains(&micros.div_euclid(MICROS_A_DAY)))
}
