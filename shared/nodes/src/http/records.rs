//! From an answer's JSON to records, and from records to columns.

use std::borrow::Cow;

use arrow::array::{ArrayRef, StringArray};
use indexmap::IndexMap;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{self, JsonPath, Kind};
use rowcrew_rows::{Builder, Cell, Column, Declared, Reader, Spelling, Survey, Surveyor};
use serde_json::value::RawValue;

/// The field of a record that is no object.
const SCALAR: &str = "value";

/// One output row's record, and the input row that asked for it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub row: usize,
    pub value: Option<&'a RawValue>,
}

/// The fields that become columns: declared ones, or else all that records have.
pub struct Fields {
    declared: Option<IndexMap<String, (Declared, Option<JsonPath>)>>,
    /// Where none are declared: the types of some, whose names are learned with the others.
    typed: IndexMap<String, Declared>,
    limits: Limits,
}

/// Readers for some of the fields, by name.
pub struct Readers(IndexMap<String, Reader>);

/// `None` for an empty body or `null`.
pub fn parse<'a>(text: &'a str, limits: &Limits) -> Result<Option<&'a RawValue>> {
    if text.trim_ascii().is_empty() {
        return Ok(None);
    }
    json::validate(text, limits).map(not_null).map_err(|error| match error.code {
        Code::LimitExceeded => limits.too_deep("the answer"),
        _ => Error::new(Code::InvalidAnswer, format!("the answer {} is not JSON ({})", excerpt(text), error.cause))
            .mend("check `path`, or take the answer as it is with a lookup's `response_format: text`"),
    })
}

/// A list is that many records, and any other value is one.
pub fn split(value: &RawValue) -> Vec<Option<&RawValue>> {
    match json::kind(value) {
        Kind::Null => Vec::new(),
        Kind::Array => json::elements(value).into_iter().flatten().map(not_null).collect(),
        _ => vec![Some(value)],
    }
}

/// The records of all the pages, and whether one of them has nothing at `path`.
pub fn of_pages<'a>(
    bodies: &'a [Cow<str>],
    path: &JsonPath,
    limits: &Limits,
) -> Result<(Vec<Option<&'a RawValue>>, bool)> {
    let (mut records, mut is_missed) = (Vec::new(), false);
    for (page, body) in bodies.iter().enumerate() {
        let found = parse(body, limits)?.map(|whole| path.find(whole));
        // Many APIs leave the list out of the page that ends a walk.
        is_missed |= page == 0 && matches!(found, Some(None));
        records.extend(found.flatten().map(split).unwrap_or_default());
    }
    Ok((records, is_missed))
}

pub fn compact(value: &RawValue) -> String {
    let mut text = String::new();
    json::compact(value, &mut text);
    text
}

fn not_null(value: &RawValue) -> Option<&RawValue> {
    (json::kind(value) != Kind::Null).then_some(value)
}

impl Fields {
    /// Each problem's path starts at its column's name.
    pub fn bind(columns: Option<&IndexMap<String, Declared>>, limits: &Limits, problems: &mut Vec<Error>) -> Self {
        let mut checked = |(name, declared): (&String, &Declared)| {
            let path = declared.check().and_then(|()| declared.json_path());
            Some((name.clone(), (declared.clone(), path.map_err(|error| problems.push(error.under(name))).ok()?)))
        };
        let declared = columns.map(|columns| columns.iter().filter_map(&mut checked).collect());
        Self { declared, typed: IndexMap::new(), limits: *limits }
    }

    /// All that records have, some of them with these types.
    pub fn all(typed: IndexMap<String, Declared>, limits: &Limits) -> Self {
        Self { declared: None, typed, limits: *limits }
    }

    /// The parts of a record that become columns.
    pub fn values<'a>(&self, record: &'a RawValue) -> Vec<&'a RawValue> {
        let mut values = Vec::new();
        let visited = self.declared.is_some().then(|| {
            self.visit(record, |_, value| {
                values.push(value);
                Ok(())
            })
        });
        if visited == Some(Ok(())) { values } else { vec![record] }
    }

    pub fn declared_names(&self) -> Option<impl Iterator<Item = &str>> {
        self.declared.as_ref().map(|declared| declared.keys().map(String::as_str))
    }

    /// Whether all records must be seen before the columns' types are known.
    pub fn need_survey(&self) -> bool {
        self.declared.as_ref().is_none_or(|declared| declared.values().any(|(column, _)| column.needs_survey(false)))
    }

    pub fn readers<'a>(&self, names: impl Iterator<Item = &'a str>, survey: Option<&Survey>) -> Result<Readers> {
        let reader = |name: &str| {
            let reader = Reader::resolve(name, self.declaration(name), survey, Spelling::default())?;
            Ok((name.to_owned(), reader.with_limits(&self.limits)))
        };
        names.map(reader).collect::<Result<_>>().map(Readers)
    }

    /// The records of one answer count as one, so that a survey's first names are those of a whole answer.
    pub fn survey(&self, records: &[Record]) -> Result<Survey> {
        self.survey_batches(records, 1)
    }

    /// The same where an answer is for `batch` rows.
    pub fn survey_batches(&self, records: &[Record], batch: usize) -> Result<Survey> {
        let mut surveyor = Surveyor::new(Spelling::default(), &self.limits);
        for answer in records.chunk_by(|one, next| one.row / batch == next.row / batch) {
            for record in answer.iter().filter_map(|record| record.value) {
                self.visit(record, |name, value| {
                    let column = surveyor.column(name, self.declaration(name))?;
                    surveyor.see(column, Cell::Json(value));
                    Ok(())
                })?;
            }
            surveyor.end_record();
        }
        Ok(surveyor.finish())
    }

    /// One column for each reader. A value that does not fit is null, and is handed to `misfit` with its record.
    pub fn build<'a>(
        &self,
        readers: &Readers,
        records: &[Record<'a>],
        mut misfit: impl FnMut(Record<'a>, Error),
    ) -> Result<Vec<ArrayRef>> {
        let mut builders: Vec<Builder> = readers.0.values().map(|reader| reader.builder(records.len())).collect();
        let mut cells = vec![Cell::Null; builders.len()];
        for record in records {
            if let Some(value) = record.value {
                self.visit(value, |name, value| {
                    if let Some(index) = readers.0.get_index_of(name) {
                        cells[index] = Cell::Json(value);
                    }
                    Ok(())
                })?;
            }
            for (builder, cell) in builders.iter_mut().zip(&mut cells) {
                if let Err(error) = builder.push(std::mem::replace(cell, Cell::Null)) {
                    misfit(*record, error);
                }
            }
        }
        Ok(builders.into_iter().map(Builder::finish).collect())
    }

    /// The columns of records that waited as JSON for their survey.
    pub fn settle(&self, readers: &Readers, waiting: &StringArray, limits: &Limits) -> Result<Vec<ArrayRef>> {
        let record = |(row, text): (usize, Option<_>)| Ok(Record { row, value: parse(text.unwrap_or(""), limits)? });
        let records: Vec<Record> = waiting.iter().enumerate().map(record).collect::<Result<_>>()?;
        // Each value fits alone. Only a decimal can fail here: by its 38 digits, at the scale of all its column.
        let mut too_wide = None;
        let columns = self.build(readers, &records, |_, error| {
            too_wide.get_or_insert(error);
        })?;
        too_wide.map_or(Ok(columns), Err)
    }

    /// The declared columns, with the types that these records alone give them, and the first misfit of each row.
    pub fn build_declared(&self, records: &[Record]) -> Result<(Vec<ArrayRef>, IndexMap<usize, Error>)> {
        let survey = self.need_survey().then(|| self.survey(records)).transpose()?;
        let readers = self.readers(self.declared_names().into_iter().flatten(), survey.as_ref())?;
        let mut misfits = IndexMap::new();
        let columns = self.build(&readers, records, |record, error| {
            misfits.entry(record.row).or_insert(error);
        })?;
        Ok((columns, misfits))
    }

    /// The rows that cannot be read whatever other rows hold, for records that wait for a survey.
    pub fn misfits(&self, records: &[Record]) -> Result<IndexMap<usize, Error>> {
        let mut misfits = IndexMap::new();
        let answers = records.chunk_by(|one, next| one.row == next.row);
        if self.declared.is_some() {
            // A decimal may be too wide only at the scale that its neighbours give it.
            let suspects = self.build_declared(records)?.1;
            for answer in answers.filter(|answer| suspects.contains_key(&answer[0].row)) {
                misfits.extend(self.build_declared(answer)?.1);
            }
        } else {
            // Each field has a colon, so few answers need a closer look.
            let colons = |record: &Record| record.value.map_or(0, |value| value.get().matches(':').count());
            for answer in answers.filter(|answer| answer.iter().map(colons).sum::<usize>() > self.limits.columns) {
                misfits.extend(self.survey(answer).err().map(|error| (answer[0].row, error)));
            }
        }
        Ok(misfits)
    }

    fn declaration(&self, name: &str) -> Option<&Declared> {
        match &self.declared {
            Some(declared) => declared.get(name).map(|(declared, _)| declared),
            None => {
                self.typed.iter().find(|(own, _)| own.trim().eq_ignore_ascii_case(name)).map(|(_, declared)| declared)
            }
        }
    }

    /// Calls `each` with the name and the value of every field that the record has.
    fn visit<'a>(&self, record: &'a RawValue, mut each: impl FnMut(&str, &'a RawValue) -> Result<()>) -> Result<()> {
        let fields = json::fields(record).unwrap_or_else(|| vec![(SCALAR.into(), record)]);
        let Some(declared) = &self.declared else {
            return fields.iter().try_for_each(|(name, value)| each(name, value));
        };
        for (name, (_, path)) in declared {
            let exact = || fields.iter().find(|(field, _)| field == name);
            let alike = || {
                let loose = |name: &str| name.trim().to_lowercase();
                let wanted = loose(name);
                let mut alike = fields.iter().filter(|(field, _)| loose(field) == wanted);
                // A field that is a column itself belongs to that column.
                alike.next().filter(|(field, _)| alike.next().is_none() && !declared.contains_key(&**field))
            };
            let value = match path {
                Some(path) => path.find(record),
                None => exact().or_else(alike).map(|(_, value)| *value),
            };
            value.map(|value| each(name, value)).transpose()?;
        }
        Ok(())
    }
}

impl Readers {
    pub fn columns(&self) -> impl Iterator<Item = Column> {
        self.0.values().map(Reader::column)
    }
}
