//! From the values of a pivot column to the names and the order of their columns.

use std::collections::HashMap;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::text::{write_decimal, write_float, write_timestamp};
use rowcrew_rows::{Column, Type, parse};

use super::settings::{ColumnOrder, PivotSettings};
use crate::comparable::write_number;

/// A value as records and surveys name it: a mark for its kind, and its text.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct ValueId(pub String);

pub(super) struct Heading {
    pub value: ValueId,
    pub name: String,
}

impl ValueId {
    pub fn of(text: Option<&str>) -> Self {
        Self(text.map_or("~".into(), |text| ["=", text].concat()))
    }

    /// A json value that is no string, and so is not the string that reads the same.
    pub fn of_json(text: &str) -> Self {
        Self(["#", text].concat())
    }

    /// A value in a setting, spelt as its column would: `2.5` may be `2.50`.
    pub fn written(text: Option<&str>, ty: Type) -> Self {
        let Some(text) = text.filter(|text| *text != "null" || matches!(ty, Type::Text | Type::Json)) else {
            return Self::of(None);
        };
        let mut spelt = String::new();
        let is_read = match ty {
            Type::Integer => parse::integer(text).map(|number| spelt = number.to_string()),
            Type::Decimal { scale, fixed } => parse::decimal(text)
                .and_then(|(units, places)| parse::rescale(units, places, scale))
                .map(|units| write_decimal(units, scale, fixed, &mut spelt)),
            Type::Float => parse::float(text).map(|number| write_float(number, &mut spelt)),
            Type::Boolean => parse::boolean(text).map(|value| spelt = value.to_string()),
            Type::Timestamp => parse::timestamp(text).map(|micros| write_timestamp(micros, &mut spelt)),
            _ => None,
        };
        Self::of(Some(is_read.map_or(text, |()| &spelt)))
    }

    pub fn text(&self) -> Option<&str> {
        self.0.strip_prefix(['=', '#'])
    }

    pub fn shown(&self) -> String {
        match self.0.strip_prefix('=') {
            Some(text) => excerpt(text),
            None => self.text().unwrap_or("null").chars().take(80).collect(),
        }
    }
}

/// Remaps, orders and prefixes headings, which come as listed or as first met.
pub(super) fn arranged(mut headings: Vec<Heading>, settings: &PivotSettings, ty: Type) -> Vec<Heading> {
    let mut names = HashMap::new();
    for (value, name) in settings.remap.iter().flat_map(|remap| &remap.0) {
        names.insert(ValueId::written(Some(value), ty), name);
        // A mapping's key is always text.
        names.extend((value == "null").then(|| (ValueId::of(None), name)));
    }
    for heading in &mut headings {
        if let Some(name) = names.get(&ValueId::of(heading.value.text())) {
            heading.name.clone_from(name);
        }
    }
    match settings.column_order.unwrap_or_default() {
        ColumnOrder::Values => headings.sort_by_cached_key(|heading| Rank::of(heading.value.text(), ty)),
        ColumnOrder::Mapped => headings.sort_by_cached_key(|heading| Rank::of(Some(&heading.name), Type::Text)),
        ColumnOrder::Configured => {}
    }
    headings.iter_mut().for_each(|heading| heading.name.insert_str(0, settings.prefix.as_deref().unwrap_or_default()));
    headings
}

pub(super) fn check_names(headings: &[Heading], keys: &[Column]) -> Result<()> {
    let (mut by_name, mut by_value) = (HashMap::new(), HashMap::new());
    for Heading { value, name } in headings {
        let clash = |cause, mend| Err(Error::new(Code::DuplicateColumn, cause).mend(mend));
        if by_value.insert(value, name).is_some() {
            return clash(format!("`values` lists {} twice", value.shown()), "remove one");
        }
        if keys.iter().any(|key| key.name == *name) {
            let cause = format!("the column for the value {} clashes with the key `{name}`", value.shown());
            return clash(cause, "set a `prefix`, or `remap` the value");
        }
        if let Some(other) = by_name.insert(name, value) {
            let cause =
                format!("the values {} and {} clash: both would be the column `{name}`", other.shown(), value.shown());
            return clash(cause, "`remap` them to different names, or make them one value in a `transform` before");
        }
    }
    Ok(())
}

/// Numbers come first, then text, in which runs of digits count as numbers, and then null.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Number(String),
    Text(Vec<Run>),
    Null,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Run {
    /// How many digits there are after any leading zeros, and those.
    Digits(usize, String),
    Other(String),
}

impl Rank {
    fn of(text: Option<&str>, ty: Type) -> Self {
        let Some(text) = text else { return Self::Null };
        let micros = parse::timestamp(text).filter(|_| ty == Type::Timestamp).map(|micros| micros.to_string());
        let mut number = String::new();
        if write_number(micros.as_deref().unwrap_or(text), &mut number).is_some() {
            return Self::Number(number);
        }
        let runs = text.as_bytes().chunk_by(|one, next| one.is_ascii_digit() == next.is_ascii_digit());
        Self::Text(runs.map(|run| Run::of(&String::from_utf8_lossy(run))).collect())
    }
}

impl Run {
    fn of(run: &str) -> Self {
        let digits = run.trim_start_matches('0');
        match run.starts_with(|first: char| first.is_ascii_digit()) {
            true => Self::Digits(digits.len(), digits.into()),
            false => Self::Other(run.into()),
        }
    }
}
