//! A column's type and spelling, settled from its declaration and its survey.

use std::sync::Arc;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};

use super::dates;
use super::reading::{Misfit, Reading, spelt};
use super::{Builder, Cell, Point, Spelling, Survey};
use crate::{Column, Declared, Type, parse};

/// Cheap to clone.
#[derive(Debug, Clone)]
pub struct Reader {
    column: Arc<Column>,
    pub(super) reading: Arc<Reading>,
    pub(super) is_declared: bool,
}

impl Reader {
    /// `survey` is of all the values, or `None` while they have not all been seen. With no survey, a declared date
    /// with no format is read as ISO.
    pub fn resolve(
        name: &str,
        declared: Option<&Declared>,
        survey: Option<&Survey>,
        spelling: Spelling,
    ) -> Result<Self> {
        let findings = survey.and_then(|survey| survey.columns.get(name));
        let Some(declared) = declared else {
            let unseen = if survey.is_some() { Type::Null } else { Type::Pending };
            let column = findings.map_or_else(|| Column::new(name, unseen), |findings| findings.column(name));
            let reading = Reading::new(column.ty, spelling.point());
            return Ok(Self { column: column.into(), reading: reading.into(), is_declared: false });
        };
        let mut reading = declared.reading(spelling.point())?;
        match (reading.ty, findings) {
            (Type::Decimal { fixed: false, .. }, _) if survey.is_none() => reading.ty = Type::Pending,
            (Type::Decimal { fixed: false, .. }, Some(findings)) => {
                let (fewest, most) = findings.places.unwrap_or_default();
                reading.ty = Type::Decimal { scale: most, fixed: fewest == most };
            }
            (Type::Date, Some(findings)) => reading.spelling = findings.dates.spelling(name)?,
            _ => {}
        }
        Ok(Self::declared(name, reading))
    }

    pub(crate) fn declared(name: &str, reading: Reading) -> Self {
        Self { column: Column::new(name, reading.ty).into(), reading: reading.into(), is_declared: true }
    }

    /// For the nesting of text that is declared `json`, which is otherwise held to the default limit.
    pub fn with_limits(mut self, limits: &Limits) -> Self {
        Arc::make_mut(&mut self.reading).limits = *limits;
        self
    }

    pub fn column(&self) -> Column {
        Column::clone(&self.column)
    }

    pub fn builder(&self, capacity: usize) -> Builder {
        Builder::new(self.clone(), capacity)
    }

    #[cold]
    pub(super) fn refusal(&self, cell: Cell<'_>, misfit: Misfit) -> Error {
        let Column { name, ty, .. } = &*self.column;
        let text = match (spelt(cell, Point::Dot), cell) {
            (Some((text, _)), _) => text,
            (None, Cell::Json(value)) => value.get().into(),
            (None, _) => "".into(),
        };
        let zone = self.reading.zone.map_or("", |zone| zone.name());
        let add_offset = "write the time with its offset, or declare the column `text`";
        let (why, mend) = match (misfit, ty) {
            (Misfit::TooDeep, _) => return self.reading.limits.too_deep(format!("the JSON in column `{name}`")),
            _ if !self.is_declared => {
                (", which was learned for it".into(), "run again once the source is at rest".into())
            }
            (Misfit::SkippedTime, _) => (format!(": the clocks of {zone} skipped that time"), add_offset.into()),
            (Misfit::RepeatedTime, _) => (format!(": the clocks of {zone} showed that time twice"), add_offset.into()),
            (Misfit::Digits, Type::Decimal { .. }) => {
                (" without losing digits".into(), "declare another scale, or declare the column `text`".into())
            }
            (Misfit::Digits, _) => (" without losing digits".into(), "declare the column `decimal` or `text`".into()),
            (Misfit::Spelling, _) => (self.expected_spelling(), self.spelling_mend(&text)),
        };
        let ty = match ty {
            Type::Decimal { scale, .. } if misfit == Misfit::Digits => format!("decimal({scale})"),
            other => other.to_string(),
        };
        let cause = format!("the value {} in column `{name}` does not fit the type {ty}{why}", excerpt(&text));
        Error::new(Code::InvalidValue, cause).mend(mend)
    }

    fn expected_spelling(&self) -> String {
        let declared = self.reading.format.as_ref().map(|format| format.written.as_str());
        let format = declared.or(self.reading.spelling.map(|spelling| spelling.format));
        format.map(|format| format!(" in the format `{format}`")).unwrap_or_default()
    }

    fn spelling_mend(&self, text: &str) -> String {
        let fits = |point: Point| point.plain(text, &mut String::new()).is_some_and(parse::is_decimal);
        let spellings = dates::spellings_of(text).0;
        let is_number = matches!(self.column.ty, Type::Integer | Type::Decimal { .. } | Type::Float);
        let dot = "for a decimal point, give the column `format: \"1,234.50\"`";
        let comma = "for a decimal comma, set `decimal: \",\"` on the source or give the column `format: \"1.234,50\"`";
        match self.column.ty {
            _ if is_number && fits(Point::Dot) && fits(Point::Comma) => format!("{dot}; {comma}"),
            _ if is_number && fits(Point::Dot) => dot.into(),
            _ if is_number && fits(Point::Comma) => comma.into(),
            Type::Date if spellings != 0 => format!("declare it as {}", dates::declarations(spellings, "date", "")),
            Type::Date if parse::timestamp(text).is_some() => "declare the column `timestamp`".into(),
            Type::Date | Type::Timestamp => "mend the value, or give the column the `format` that it is in".into(),
            Type::Text => "it holds half a surrogate pair: declare the column `json`".into(),
            _ => "mend the value, or declare the column `text`".into(),
        }
    }
}
