//! Which of an answer's records belong to which of its request's rows.

use std::collections::HashMap;
use std::ops::Range;

use rowcrew_connectors::salesforce::long_id;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::{self, JsonPath, Kind, RawValue};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Type, parse};

use crate::comparable;

pub type Records<'a> = Vec<Option<&'a RawValue>>;

pub enum Lineup {
    /// A request has one row, and all records are its own.
    OneRow,
    Position,
    Key(Matcher),
}

pub struct Matcher {
    pub keys: Vec<KeyField>,
    /// A row's key may be the short form of a Salesforce id.
    pub knows_short_ids: bool,
}

pub struct KeyField {
    /// The input's. One that it lacks is all null.
    pub column: Option<usize>,
    pub field: JsonPath,
}

/// The records of each row, and whether any were left over.
pub struct Dealt<'a> {
    pub rows: Vec<Records<'a>>,
    pub has_strays: bool,
}

impl Lineup {
    /// An error fails all of the rows.
    pub fn deal<'a>(&self, input: &Chunk, rows: Range<usize>, records: Records<'a>) -> Result<Dealt<'a>> {
        let rows = match self {
            Self::Key(matcher) => return Ok(matcher.deal(input, rows, &records)),
            Self::OneRow => vec![records],
            Self::Position if records.len() == rows.len() => records.into_iter().map(|record| vec![record]).collect(),
            Self::Position => {
                let cause = format!(
                    "the count of records in the answer is {}, and of rows in its batch {}",
                    records.len(),
                    rows.len()
                );
                return Err(Error::new(Code::InvalidAnswer, cause)
                    .mend("check `records_path`, or say with `match: { column, field }` which record is whose"));
            }
        };
        Ok(Dealt { rows, has_strays: false })
    }
}

impl Matcher {
    pub fn deal<'a>(&self, input: &Chunk, rows: Range<usize>, records: &[Option<&'a RawValue>]) -> Dealt<'a> {
        let ty = |key: &KeyField| key.column.map_or(Type::Null, |column| input.schema.columns[column].ty);
        let mut by_key: HashMap<Option<Vec<String>>, (Records, bool)> = HashMap::new();
        for record in records.iter().flatten() {
            let key = self.keys.iter().map(|key| comparable_form(ty(key), spelling(key.field.find(record)?)?));
            by_key.entry(key.collect()).or_default().0.push(Some(record));
        }
        let own = |row| {
            let text = |key: &KeyField| TextWriter::new(ty(key), &input.columns[key.column?]).get(row);
            let key: Vec<String> =
                self.keys.iter().map(|key| comparable_form(ty(key), text(key)?)).collect::<Option<_>>()?;
            let mut key = Some(key);
            if self.knows_short_ids && !by_key.contains_key(&key) {
                key = key.map(|parts| parts.into_iter().map(|part| long_id(&part).unwrap_or(part)).collect());
            }
            let (records, is_taken) = by_key.get_mut(&key)?;
            *is_taken = true;
            Some(records.clone())
        };
        let rows = rows.map(own).map(Option::unwrap_or_default).collect();
        Dealt { rows, has_strays: by_key.values().any(|(_, is_taken)| !is_taken) }
    }
}

fn spelling(value: &RawValue) -> Option<String> {
    match json::kind(value) {
        Kind::Null => None,
        Kind::String => json::string(value).map(Into::into),
        _ => Some(super::records::compact(value)),
    }
}

/// A value is read as the row's column has it: beside a number, `"7"` and `7.0` are 7; beside text, `007` is not `7`.
fn comparable_form(ty: Type, text: String) -> Option<String> {
    match ty {
        Type::Integer | Type::Decimal { .. } | Type::Float => {
            let mut number = String::new();
            comparable::write_number(&text, &mut number).map(|()| number)
        }
        Type::Timestamp => parse::timestamp(&text).map(|micros| micros.to_string()),
        _ => Some(text),
    }
}
