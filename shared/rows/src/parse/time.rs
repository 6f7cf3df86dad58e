use chrono::NaiveDate;

pub const MICROS_A_DAY: i64 = 86_400_000_000;
const MICROS_A_MINUTE: i64 = 60_000_000;

/// Days since 1970 of `2024-01-31`, or of a timestamp at midnight in UTC.
pub fn date(text: &str) -> Option<i32> {
    iso_date(text.as_bytes()).or_else(|| {
        let moment = Moment::parse(text)?;
        let is_midnight = moment.clock % MICROS_A_DAY == 0 && moment.offset.unwrap_or(0) == 0;
        is_midnight.then_some((moment.clock / MICROS_A_DAY) as i32)
    })
}

/// Microseconds since 1970 of an ISO date with or without a time. With no offset it is in UTC.
pub fn timestamp(text: &str) -> Option<i64> {
    Moment::parse(text).map(|moment| moment.clock - moment.offset.unwrap_or(0))
}

/// A time as it is written, in microseconds.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// Since 1970 on the writer's clock.
    pub clock: i64,
    /// How far that clock is ahead of UTC, if the text says.
    pub offset: Option<i64>,
}

impl Moment {
    pub fn parse(text: &str) -> Option<Self> {
        let (date, rest) = text.trim_ascii().as_bytes().split_at_checked(10)?;
        let midnight = i64::from(iso_date(date)?) * MICROS_A_DAY;
        let (time, rest) = match rest {
            [] => (0, rest),
            [b'T' | b't' | b' ', rest @ ..] => time_of_day(rest)?,
            _ => return None,
        };
        let offset = match rest.trim_ascii_start() {
            b"" => None,
            b"Z" | b"z" | b"UTC" => Some(0),
            [b'+', rest @ ..] => Some(offset(rest)?),
            [b'-', rest @ ..] => Some(-offset(rest)?),
            _ => return None,
        };
        Some(Self { clock: midnight + time, offset })
    }
}

#[inline]
pub fn iso_date(text: &[u8]) -> Option<i32> {
    let [_, _, _, _, b'-', _, _, b'-', _, _] = text else { return None };
    civil_days(digits(&text[..4])?, digits(&text[5..7])?, digits(&text[8..])?)
}

#[inline]
pub fn civil_days(year: u32, month: u32, day: u32) -> Option<i32> {
    Some(NaiveDate::from_ymd_opt(year.try_into().ok()?, month, day)?.to_epoch_days())
}

/// One to nine digits, and nothing else.
#[inline]
pub fn digits(text: &[u8]) -> Option<u32> {
    let are_digits = (1..=9).contains(&text.len()) && text.iter().all(u8::is_ascii_digit);
    are_digits.then(|| text.iter().fold(0, |number, digit| number * 10 + u32::from(digit - b'0')))
}

fn time_of_day(text: &[u8]) -> Option<(i64, &[u8])> {
    let [h1, h2, b':', m1, m2, rest @ ..] = text else { return None };
    let minutes = hours_and_minutes([*h1, *h2], [*m1, *m2])?;
    let [b':', s1, s2, rest @ ..] = rest else { return Some((minutes, rest)) };
    let seconds = minutes + below(60, [*s1, *s2])? * 1_000_000;
    let [b'.' | b',', rest @ ..] = rest else { return Some((seconds, rest)) };
    let (fraction, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let (micros, finer) = fraction.split_at(fraction.len().min(6));
    let micros = i64::from(digits(micros)?) * 10_i64.pow(6 - micros.len() as u32);
    finer.iter().all(|digit| *digit == b'0').then_some((seconds + micros, rest))
}

fn offset(text: &[u8]) -> Option<i64> {
    match *text {
        [h1, h2] => hours_and_minutes([h1, h2], *b"00"),
        [h1, h2, b':', m1, m2] | [h1, h2, m1, m2] => hours_and_minutes([h1, h2], [m1, m2]),
        _ => None,
    }
}

fn hours_and_minutes(hours: [u8; 2], minutes: [u8; 2]) -> Option<i64> {
    Some((below(24, hours)? * 60 + below(60, minutes)?) * MICROS_A_MINUTE)
}

fn below(limit: u32, pair: [u8; 2]) -> Option<i64> {
    digits(&pair).filter(|number| *number < limit).map(i64::from)
}
