//! A declared `format` of dates and timestamps.

use std::fmt::Write;

use chrono::format::{Fixed, Item, Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, NaiveTime, Timelike};
use rowcrew_contract::{Code, Error, Result};

use crate::parse::{MICROS_A_DAY, Moment};

#[derive(Debug, Clone)]
pub struct TimeFormat {
    pub written: String,
    items: Vec<Item<'static>>,
}

impl TimeFormat {
    pub fn new(written: &str) -> Result<Self> {
        let refused = |why: &str| {
            Error::new(Code::InvalidSetting, format!("the format `{written}` {why}"))
                .mend("write it like \"%d/%m/%Y\" or \"%d.%m.%Y %H:%M:%S\", with `%z` for an offset")
        };
        // Chrono's bare `%f` counts nanoseconds, so it would read `.5` as five of them.
        let pattern = written.replace(".%f", "%.f");
        if pattern.contains("%f") {
            return Err(refused("has `%f` with no dot before it, where `%3f` or `%6f` is needed"));
        }
        let items = StrftimeItems::new(&pattern).parse_to_owned().map_err(|_| refused("has an unknown `%` field"))?;
        if items.contains(&Item::Fixed(Fixed::TimezoneName)) {
            return Err(refused("has `%Z`, but a zone's short name can stand for several offsets"));
        }
        let format = Self { written: written.into(), items };
        format.reads_its_own_writing().then_some(format).ok_or_else(|| refused("does not give a whole date or time"))
    }

    pub fn read(&self, text: &str) -> Option<Moment> {
        let mut parsed = Parsed::new();
        chrono::format::parse(&mut parsed, text.trim_ascii(), self.items.iter()).ok()?;
        let is_unix_time = parsed.timestamp().is_some();
        let offset = parsed.offset().or(is_unix_time.then_some(0));
        let clock = if is_unix_time || parsed.hour_mod_12().or(parsed.minute()).is_some() {
            parsed.to_naive_datetime_with_offset(offset.unwrap_or(0)).ok()?
        } else {
            parsed.to_naive_date().ok()?.and_time(NaiveTime::MIN)
        };
        // `%Y` would take `24` for the year 24.
        let has_whole_year = (1000..=9999).contains(&clock.year()) || text.contains(&format!("{:04}", clock.year()));
        let fits = clock.nanosecond() < 1_000_000_000 && clock.nanosecond().is_multiple_of(1000);
        (has_whole_year && fits).then(|| Moment {
            clock: clock.and_utc().timestamp_micros(),
            offset: offset.map(|seconds| i64::from(seconds) * 1_000_000),
        })
    }

    fn reads_its_own_writing(&self) -> bool {
        const SOME_DAY: i64 = 19_753 * MICROS_A_DAY;
        let sample = DateTime::from_timestamp_micros(SOME_DAY).unwrap_or_default();
        let mut text = String::new();
        write!(text, "{}", sample.format_with_items(self.items.iter())).is_ok()
            && self.read(&text).is_some_and(|moment| moment.clock == SOME_DAY)
    }
}
