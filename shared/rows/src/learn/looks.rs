//! Notices text whose values are all dates or numbers, in a spelling that is not read unasked.

use rowcrew_contract::error::excerpt;
use serde::{Deserialize, Serialize};

use super::Point;
use super::dates::{self, ISO, Spellings};
use super::shape::Shape;
use crate::Lookalike;
use crate::parse::{self, Moment};

/// The low bits of a set of looks are the spellings of a date. They are stored.
const DATE_SPELLINGS: u32 = (1 << 24) - 1;
const DATE: u32 = 1 << 24;
const DATE_OR_TIME: u32 = 1 << 25;
const DOT_NUMBER: u32 = 1 << 26;
const COMMA_NUMBER: u32 = 1 << 27;
const NUMBER: u32 = 1 << 28;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Looks {
    /// What every value so far could be.
    shared: u32,
    /// The first value that would sort wrongly as text, and is not learned as what it looks like.
    example: Option<String>,
}

impl Default for Looks {
    fn default() -> Self {
        Self { shared: u32::MAX, example: None }
    }
}

impl Looks {
    #[inline]
    pub fn are_none(&self) -> bool {
        self.shared == 0
    }

    /// `shape` is what `text` alone is learned as, if it is written back unchanged.
    #[inline]
    pub fn see(&mut self, text: &str, shape: Shape, scratch: &mut String) {
        let (looks, is_odd) = match shape {
            _ if self.are_none() => return,
            Shape::Number(digits) if digits.most_places == 0 => (NUMBER | DOT_NUMBER | COMMA_NUMBER, false),
            Shape::Number(digits) if digits.most_places == 3 && (1..=3).contains(&digits.whole) => {
                (NUMBER | DOT_NUMBER | COMMA_NUMBER, false)
            }
            Shape::Number(_) => (NUMBER | DOT_NUMBER, false),
            Shape::Date => (DATE_OR_TIME | DATE | ISO, false),
            Shape::Timestamp => (DATE_OR_TIME | ISO, false),
            Shape::Any => looks_of(text, scratch),
            _ => (0, false),
        };
        self.narrow(looks, is_odd.then_some(text));
    }

    pub fn merge(&mut self, later: &Self) {
        self.narrow(later.shared, later.example.as_deref());
    }

    pub fn lookalike(&self, column: &str) -> Option<Lookalike> {
        let example = self.example.as_deref()?;
        let spellings = match self.shared & DATE_SPELLINGS {
            0 => dates::spellings_of(split_time(example).0).0,
            shared => shared,
        };
        let (what, declaration) = if self.shared & NUMBER != 0 {
            ("numbers", self.number_declaration(example))
        } else if self.shared & DATE != 0 {
            ("dates", dates::declarations(spellings, "date", ""))
        } else {
            ("timestamps", timestamp_declaration(example, spellings))
        };
        Some(Lookalike {
            cause: format!("`{column}` is text, and holds {what} such as {}", excerpt(example)),
            mend: format!("in the source's `columns`, declare `{column}` as {declaration}, or as `text` if it is text"),
        })
    }

    #[inline]
    fn narrow(&mut self, looks: u32, example: Option<&str>) {
        self.shared &= looks;
        if self.are_none() {
            self.example = None;
        } else if self.example.is_none() {
            self.example = example.map(String::from);
        }
    }

    fn number_declaration(&self, example: &str) -> String {
        const DOT: &str = "`{ type: decimal, format: \"1,234.50\" }`";
        const COMMA: &str = "`{ type: decimal, format: \"1.234,50\" }` (`decimal: \",\"` says so for a whole file)";
        match (self.shared & DOT_NUMBER != 0, self.shared & COMMA_NUMBER != 0) {
            (true, _) if parse::is_decimal(example) && !example.contains('.') => "`decimal`".into(),
            (true, false) => DOT.into(),
            (false, true) => COMMA.into(),
            _ => format!("{DOT} or {COMMA}"),
        }
    }
}

/// What a value that is learned as text could be, and whether it is one to warn of.
fn looks_of(text: &str, scratch: &mut String) -> (u32, bool) {
    // `00123`, `+4915` and forty digits are codes.
    if text.strip_prefix('+').unwrap_or(text).bytes().all(|byte| byte.is_ascii_digit()) {
        return (0, false);
    }
    if let Some(moment) = Moment::parse(text).filter(|_| text.contains(':')) {
        // These sort rightly as text, unless they have offsets.
        return (DATE_OR_TIME | ISO, moment.offset.is_some_and(|offset| offset != 0));
    }
    let (date, time) = split_time(text);
    if let spellings @ 1.. = dates::spellings_of(date).0 {
        return (DATE_OR_TIME | spellings | if time.is_empty() { DATE } else { 0 }, true);
    }
    // Digits with only spaces between them are more often a telephone's or an account's than an amount.
    if text.trim_ascii().contains(' ') && !text.contains(['.', ',']) {
        return (0, false);
    }
    let mut look = |point: Point, bit| {
        point.plain(text, scratch).filter(|plain| parse::is_decimal(plain)).map_or(0, |_| NUMBER | bit)
    };
    (look(Point::Dot, DOT_NUMBER) | look(Point::Comma, COMMA_NUMBER), true)
}

/// A date, and the time of day behind it if there is one.
fn split_time(text: &str) -> (&str, &str) {
    let is_time = |time: &str| time.bytes().all(|byte| byte.is_ascii_digit() || b":. APMapm".contains(&byte));
    let space = text.split_once(':').and_then(|(before, _)| before.rfind(' '));
    space.map(|space| text.split_at(space)).filter(|(_, time)| is_time(time)).unwrap_or((text, ""))
}

fn timestamp_declaration(example: &str, spellings: Spellings) -> String {
    if Moment::parse(example).is_some() {
        return "`timestamp`".into();
    }
    let time = split_time(example).1;
    let (hour, half) = if time.ends_with(['M', 'm']) { ("%I", " %p") } else { ("%H", "") };
    let seconds = if time.matches(':').count() > 1 { ":%S" } else { "" };
    let fraction = if time.contains('.') { "%.f" } else { "" };
    dates::declarations(spellings, "timestamp", &format!(" {hour}:%M{seconds}{fraction}{half}"))
}
