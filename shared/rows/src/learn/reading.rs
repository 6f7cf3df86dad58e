//! How one cell becomes a value of a known type. Nothing here rounds.

use std::borrow::Cow;

use chrono::{DateTime, MappedLocalTime, TimeZone};
use chrono_tz::Tz;
use rowcrew_contract::Limits;

use super::dates::DateSpelling;
use super::{Cell, Point, TimeFormat};
use crate::Type;
use crate::json::{self, Kind};
use crate::parse::{self, MICROS_A_DAY, Moment};

#[derive(Debug, Clone)]
pub struct Reading {
    pub ty: Type,
    pub point: Point,
    pub format: Option<TimeFormat>,
    pub zone: Option<Tz>,
    /// Of dates with no `format`, if it is not ISO.
    pub(super) spelling: Option<DateSpelling>,
    pub(super) limits: Limits,
}

/// Why a cell is no value of its type.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    Spelling,
    /// It is a number, with more digits than the type holds.
    Digits,
    SkippedTime,
    RepeatedTime,
    TooDeep,
}

/// A cell's text, without JSON's quotes, and the point that applies to it.
#[inline]
pub fn spelt(cell: Cell<'_>, point: Point) -> Option<(Cow<'_, str>, Point)> {
    match cell {
        Cell::Null => None,
        Cell::Text(text) | Cell::Typed(Type::Text, text) => Some((text.into(), point)),
        Cell::Typed(_, text) => Some((text.into(), Point::Dot)),
        Cell::Json(value) if json::kind(value) == Kind::String => Some((json::string(value)?, point)),
        Cell::Json(value) => Some((value.get().into(), Point::Dot)),
    }
}

impl Reading {
    pub fn new(ty: Type, point: Point) -> Self {
        Self { ty, point, format: None, zone: None, spelling: None, limits: Limits::default() }
    }

    #[inline]
    pub(super) fn text<'a>(cell: Cell<'a>, scratch: &'a mut String) -> Result<Cow<'a, str>, Misfit> {
        match cell {
            Cell::Json(value) if matches!(json::kind(value), Kind::Array | Kind::Object) => {
                scratch.clear();
                json::compact(value, scratch);
                Ok(scratch.as_str().into())
            }
            _ => spelt(cell, Point::Dot).map(|(text, _)| text).ok_or(Misfit::Spelling),
        }
    }

    /// Leaves compact JSON in `out`. The cell of a text file is parsed if `is_declared`, and is otherwise a string.
    pub(super) fn json(&self, cell: Cell<'_>, is_declared: bool, out: &mut String) -> Result<(), Misfit> {
        out.clear();
        match cell {
            Cell::Null => out.push_str("null"),
            Cell::Json(value) => json::compact(value, out),
            Cell::Text(text) | Cell::Typed(Type::Text, text) if !is_declared => json::write_string(text, out),
            Cell::Typed(Type::Date | Type::Timestamp, text) => json::write_string(text, out),
            Cell::Typed(Type::Float, text @ ("NaN" | "Infinity" | "-Infinity")) => json::write_string(text, out),
            Cell::Text(text) | Cell::Typed(_, text) => match json::validate(text, &self.limits) {
                Ok(value) => json::compact(value, out),
                Err(error) if error.code == rowcrew_contract::Code::LimitExceeded => return Err(Misfit::TooDeep),
                Err(_) => return Err(Misfit::Spelling),
            },
        }
        Ok(())
    }

    #[inline]
    pub(super) fn integer(&self, cell: Cell<'_>, scratch: &mut String) -> Result<i64, Misfit> {
        self.number(cell, scratch, parse::integer)
    }

    #[inline]
    pub(super) fn decimal(&self, cell: Cell<'_>, scale: u8, scratch: &mut String) -> Result<i128, Misfit> {
        self.number(cell, scratch, |text| {
            parse::decimal(text).and_then(|(units, from)| parse::rescale(units, from, scale))
        })
    }

    pub(super) fn float(&self, cell: Cell<'_>, scratch: &mut String) -> Result<f64, Misfit> {
        self.number(cell, scratch, |text| parse::float(text).filter(|number| keeps_digits(*number, text)))
    }

    pub(super) fn boolean(cell: Cell<'_>) -> Result<bool, Misfit> {
        spelt(cell, Point::Dot).and_then(|(text, _)| parse::boolean(&text)).ok_or(Misfit::Spelling)
    }

    #[inline]
    pub(super) fn date(&self, cell: Cell<'_>) -> Result<i32, Misfit> {
        let (text, _) = spelt(cell, Point::Dot).ok_or(Misfit::Spelling)?;
        let days = match (&self.format, self.spelling) {
            _ if is_moment(cell) => parse::date(&text),
            (Some(format), _) => {
                let midnight = format.read(&text).filter(|moment| moment.clock % MICROS_A_DAY == 0);
                midnight.map(|moment| (moment.clock / MICROS_A_DAY) as i32)
            }
            (None, Some(spelling)) => spelling.read(&text),
            (None, None) => parse::date(&text),
        };
        days.ok_or(Misfit::Spelling)
    }

    pub(super) fn timestamp(&self, cell: Cell<'_>) -> Result<i64, Misfit> {
        let (text, _) = spelt(cell, Point::Dot).ok_or(Misfit::Spelling)?;
        let format = self.format.as_ref().filter(|_| !is_moment(cell));
        let moment = format.map_or_else(|| Moment::parse(&text), |format| format.read(&text));
        let Moment { clock, offset } = moment.ok_or(Misfit::Spelling)?;
        let (None, Some(zone)) = (offset, self.zone) else { return Ok(clock - offset.unwrap_or(0)) };
        let local = DateTime::from_timestamp_micros(clock).ok_or(Misfit::Spelling)?.naive_utc();
        match zone.from_local_datetime(&local) {
            MappedLocalTime::Single(instant) => Ok(instant.timestamp_micros()),
            MappedLocalTime::Ambiguous(..) => Err(Misfit::RepeatedTime),
            MappedLocalTime::None => Err(Misfit::SkippedTime),
        }
    }

    #[inline]
    fn number<T>(&self, cell: Cell<'_>, scratch: &mut String, read: impl Fn(&str) -> Option<T>) -> Result<T, Misfit> {
        let (text, point) = spelt(cell, self.point).ok_or(Misfit::Spelling)?;
        let plain = point.plain(&text, scratch).ok_or(Misfit::Spelling)?;
        read(plain).ok_or_else(|| {
            let is_number = plain.parse::<f64>().is_ok() && plain.contains(|letter: char| letter.is_ascii_digit());
            if is_number { Misfit::Digits } else { Misfit::Spelling }
        })
    }
}

/// It is a date or a time already, so no spelling applies to it.
fn is_moment(cell: Cell<'_>) -> bool {
    matches!(cell, Cell::Typed(Type::Date | Type::Timestamp, _))
}

/// Whether `text` is what `number` gives when it is written with as many digits.
fn keeps_digits(number: f64, text: &str) -> bool {
    if text.len() <= f64::DIGITS as usize && number.is_normal() || !number.is_finite() || number == 0.0 {
        return true;
    }
    let significant = |text: &str| {
        let mantissa = text.split(['e', 'E']).next().unwrap_or(text);
        mantissa.replace(|letter: char| !letter.is_ascii_digit(), "").trim_matches('0').to_owned()
    };
    let written = significant(text);
    let Some(places) = written.len().checked_sub(1).filter(|places| *places < 1000) else { return false };
    written == significant(&format!("{number:e}")) || written == significant(&format!("{number:.places$e}"))
}
