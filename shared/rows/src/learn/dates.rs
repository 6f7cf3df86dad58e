//! The spellings of dates that are known without a `format`, and the choice of the one that fits a column.

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

use crate::parse::{self, civil_days, digits};

/// A set of spellings, a bit for each in the order of `SPELLINGS`. It is stored, so new ones go at the end.
pub type Spellings = u32;

pub const ISO: Spellings = 1;

#[derive(Debug, Clone, Copy)]
pub struct DateSpelling {
    pub format: &'static str,
    separator: u8,
    /// Where the year, the month and the day stand.
    places: [usize; 3],
    has_month_name: bool,
    year_digits: usize,
}

const YEAR_FIRST: [usize; 3] = [0, 1, 2];
const DAY_FIRST: [usize; 3] = [2, 1, 0];
const MONTH_FIRST: [usize; 3] = [2, 0, 1];
const NO_SEPARATOR: u8 = 0;

const SPELLINGS: [DateSpelling; 17] = [
    DateSpelling::new("%Y-%m-%d", b'-', YEAR_FIRST),
    DateSpelling::new("%Y/%m/%d", b'/', YEAR_FIRST),
    DateSpelling::new("%Y.%m.%d", b'.', YEAR_FIRST),
    DateSpelling::new("%Y%m%d", NO_SEPARATOR, YEAR_FIRST),
    DateSpelling::new("%d/%m/%Y", b'/', DAY_FIRST),
    DateSpelling::new("%m/%d/%Y", b'/', MONTH_FIRST),
    DateSpelling::new("%d.%m.%Y", b'.', DAY_FIRST),
    DateSpelling::new("%m.%d.%Y", b'.', MONTH_FIRST),
    DateSpelling::new("%d-%m-%Y", b'-', DAY_FIRST),
    DateSpelling::new("%m-%d-%Y", b'-', MONTH_FIRST),
    DateSpelling::new("%d %B %Y", b' ', DAY_FIRST).month_name(),
    DateSpelling::new("%d-%B-%Y", b'-', DAY_FIRST).month_name(),
    DateSpelling::new("%B %d, %Y", b' ', MONTH_FIRST).month_name(),
    DateSpelling::new("%d/%m/%y", b'/', DAY_FIRST).short_year(),
    DateSpelling::new("%m/%d/%y", b'/', MONTH_FIRST).short_year(),
    DateSpelling::new("%d.%m.%y", b'.', DAY_FIRST).short_year(),
    DateSpelling::new("%d-%B-%y", b'-', DAY_FIRST).month_name().short_year(),
];

impl DateSpelling {
    const fn new(format: &'static str, separator: u8, places: [usize; 3]) -> Self {
        Self { format, separator, places, has_month_name: false, year_digits: 4 }
    }

    const fn month_name(self) -> Self {
        Self { has_month_name: true, ..self }
    }

    const fn short_year(self) -> Self {
        Self { year_digits: 2, ..self }
    }

    pub fn read(self, text: &str) -> Option<i32> {
        self.days(&Parts::of(text)?)
    }

    fn days(self, parts: &Parts<'_>) -> Option<i32> {
        let [year, month, day] = self.places.map(|place| parts.texts[place]);
        if parts.separator != self.separator || year.len() != self.year_digits {
            return None;
        }
        // `1.2.10` is far more often a version than a date.
        let is_padded = self.separator == b'.' && self.year_digits == 2;
        let number = |text: &str| digits(text.as_bytes()).filter(|_| text.len() == 2 || text.len() == 1 && !is_padded);
        let (month, day) = if self.has_month_name {
            (month.parse::<chrono::Month>().ok()?.number_from_month(), day.strip_suffix(',').unwrap_or(day))
        } else {
            (number(month)?, day)
        };
        civil_days(digits(year.as_bytes())?, month, number(day)?)
    }
}

struct Parts<'a> {
    texts: [&'a str; 3],
    separator: u8,
}

impl<'a> Parts<'a> {
    fn of(text: &'a str) -> Option<Self> {
        let text = text.trim_ascii();
        if !(6.."September 30, 2024".len() + 1).contains(&text.len()) || !text.is_ascii() {
            return None;
        }
        let Some(separator) = text.bytes().find(|byte| !byte.is_ascii_alphanumeric()) else {
            let texts = [&text[..4], &text[4..6], &text[6..]];
            return (text.len() == 8).then_some(Self { texts, separator: NO_SEPARATOR });
        };
        let (first, rest) = text.split_once(char::from(separator))?;
        let (second, third) = rest.split_once(char::from(separator))?;
        Some(Self { texts: [first, second, third], separator })
    }
}

pub fn members(spellings: Spellings) -> impl Iterator<Item = DateSpelling> {
    SPELLINGS.into_iter().enumerate().filter(move |(bit, _)| spellings >> bit & 1 == 1).map(|(_, spelling)| spelling)
}

/// Every spelling in which `text` is a date, and whether they disagree on which.
pub fn spellings_of(text: &str) -> (Spellings, bool) {
    if parse::date(text).is_some() {
        return (ISO, false);
    }
    let Some(parts) = Parts::of(text) else { return (0, false) };
    let (mut spellings, mut previous, mut disagree) = (0, None, false);
    for (bit, spelling) in SPELLINGS.iter().enumerate() {
        if let Some(days) = spelling.days(&parts) {
            spellings |= 1 << bit;
            disagree |= previous.replace(days).is_some_and(|previous| previous != days);
        }
    }
    (spellings, disagree)
}

/// How to declare a column of `ty` in each of these spellings, with `time` after the date.
pub fn declarations(spellings: Spellings, ty: &str, time: &str) -> String {
    let each = members(spellings).map(|spelling| format!("`{{ type: {ty}, format: \"{}{time}\" }}`", spelling.format));
    each.collect::<Vec<_>>().join(" or ")
}

/// Of a column declared `date`: the first value of each sort, in order. What is no date at all is left to fail
/// as a row, and has no say.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Witnesses(Vec<Witness>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
struct Witness {
    spellings: Spellings,
    has_two_readings: bool,
    text: String,
    /// From 0.
    record: u64,
    /// Its file and line, if it has them.
    #[serde(default)]
    place: Option<String>,
}

impl Witnesses {
    pub fn agree_with(&self, other: &Self) -> bool {
        let says = |witness: &Witness| (witness.spellings, witness.has_two_readings);
        self.0.iter().map(says).eq(other.0.iter().map(says))
    }

    /// Tells whether the value is kept.
    pub fn see(&mut self, text: &str, record: u64) -> bool {
        let (spellings, has_two_readings) = spellings_of(text);
        let is_new = spellings != 0 && self.lacks(spellings, has_two_readings);
        self.0.extend(is_new.then(|| Witness { spellings, has_two_readings, text: text.into(), record, place: None }));
        is_new
    }

    pub fn locate(&mut self, record: u64, place: &str) {
        if let Some(witness) = self.0.last_mut().filter(|witness| witness.record == record) {
            witness.place = Some(place.into());
        }
    }

    pub fn merge(&mut self, later: &Self, records_before: u64) {
        for witness in &later.0 {
            if self.lacks(witness.spellings, witness.has_two_readings) {
                self.0.push(Witness { record: witness.record + records_before, ..witness.clone() });
            }
        }
    }

    /// The one spelling that fits all dates; `None` for ISO.
    pub fn spelling(&self, column: &str) -> Result<Option<DateSpelling>> {
        let ambiguous = |witness: &Witness, why: &str, spellings| {
            let place = witness.place.clone().unwrap_or_else(|| format!("row {}", witness.record + 1));
            let value = excerpt(&witness.text);
            Error::new(Code::AmbiguousFile, format!("{place}: the date {value} in column `{column}` {why}"))
                .mend(format!("give the column a `format`: {}", declarations(spellings, "date", "")))
        };
        let Some(first) = self.0.first() else { return Ok(None) };
        let mut fitting = first.spellings;
        for (index, witness) in self.0.iter().enumerate() {
            if fitting & witness.spellings == 0 {
                let other = self.0[..index].iter().find(|other| other.spellings & witness.spellings == 0);
                let why = format!("is not spelt like {}", excerpt(&other.unwrap_or(first).text));
                return Err(ambiguous(witness, &why, fitting | witness.spellings));
            }
            fitting &= witness.spellings;
        }
        match (self.0.iter().find(|witness| witness.has_two_readings), members(fitting).next()) {
            (Some(witness), _) if fitting.count_ones() > 1 => {
                Err(ambiguous(witness, "could have its day or its month first", fitting))
            }
            (_, Some(spelling)) if spelling.year_digits == 2 => Err(ambiguous(first, "has no century", fitting)),
            (_, spelling) => Ok(spelling.filter(|_| fitting != ISO)),
        }
    }

    fn lacks(&self, spellings: Spellings, has_two_readings: bool) -> bool {
        !self.0.iter().any(|known| (known.spellings, known.has_two_readings) == (spellings, has_two_readings))
    }
}
