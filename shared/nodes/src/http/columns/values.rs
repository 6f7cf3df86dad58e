//! The rows that a chunk's calls make.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, UInt32Array};
use indexmap::IndexMap;
use rowcrew_connectors::http::decode;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Chunk, RowFailure, Survey, arrow_error};

use super::{AnswerColumns, Json};
use crate::http::records::{self, Record};
use crate::http::{Calls, failures, rules};
use crate::{CallEnd, Emitted, Output, Parents};

/// What went wrong in a chunk, by row, and what is worth a word.
#[derive(Default)]
struct Notes {
    failures: BTreeMap<usize, Error>,
    extra_records: bool,
    path_missed: bool,
}

impl AnswerColumns {
    /// For calls of one row each. The columns are the unsettled ones if there is a survey.
    pub fn finish(
        &self,
        calls: &Calls,
        input: &Chunk,
        ends: &[CallEnd],
        limits: &Limits,
    ) -> Result<(Output, Option<Survey>)> {
        let mut notes = Notes::default();
        notes.failures.extend(failures(ends).into_iter().map(|failure| (failure.row, failure.error)));
        let body = |end| {
            let answer = answer(end).filter(|answer| end.error.is_none() && !calls.rules.is_empty(answer))?;
            notes.check(end.rows.start, decode(answer))
        };
        let bodies: Vec<Option<Cow<str>>> = ends.iter().map(body).collect();
        let (answers, rows, survey) = match &self.json {
            None => (vec![texts(bodies.iter().map(Option::as_deref))?], None, None),
            Some(json) => {
                let mut records = json.records(&bodies, limits, &mut notes);
                let (answers, survey) = json.columns(&mut records, &mut notes)?;
                let rows = json.expand.then(|| records.iter().map(|record| record.row as u32).collect::<UInt32Array>());
                (answers, rows, survey)
            }
        };
        let for_rows = |columns: Vec<ArrayRef>| match &rows {
            Some(rows) => arrow::compute::take_arrays(&columns, rows, None).map_err(arrow_error),
            None => Ok(columns),
        };
        let columns = [for_rows(input.columns.clone())?, answers, for_rows(self.status_and_headers(ends)?)?].concat();
        let emitted = Emitted { columns, parents: rows.map_or(Parents::Same, Parents::Expansion) };
        let warnings = notes.warnings();
        let failures = notes.failures.into_iter().map(|(row, error)| RowFailure { row, error }).collect();
        Ok((Output { ports: vec![emitted], failures, warnings, ..Output::default() }, survey))
    }

    /// The final columns, from the unsettled ones.
    pub fn settle(&self, rows: &Chunk, limits: &Limits) -> Result<Vec<ArrayRef>> {
        let waiting = rows.columns.get(self.inputs).and_then(|records| records.as_string_opt::<i32>());
        let (Some(json), Some(waiting)) = (&self.json, waiting) else {
            return Err(Error::internal("rows that waited for a survey have no records"));
        };
        let record =
            |(row, text): (usize, Option<_>)| Ok(Record { row, value: records::parse(text.unwrap_or(""), limits)? });
        let records: Vec<Record> = waiting.iter().enumerate().map(record).collect::<Result<_>>()?;
        // Each value fits alone. Only a decimal can fail here: by its 38 digits, at the scale of all its column.
        let mut too_wide = None;
        let answers = json.fields.build(&json.readers, &records, |_, error| {
            too_wide.get_or_insert(error);
        })?;
        too_wide.map_or_else(
            || Ok([&rows.columns[..self.inputs], &answers, &rows.columns[self.inputs + 1..]].concat()),
            Err,
        )
    }

    fn status_and_headers(&self, ends: &[CallEnd]) -> Result<Vec<ArrayRef>> {
        let status = |end: &CallEnd| match end.reply.as_ref()? {
            Reply::Answered(Answer { status, .. }) | Reply::Unusable { status, .. } => Some(i64::from(*status)),
            Reply::NotSent(_) | Reply::Lost(_) => None,
        };
        let statuses = self.with_status.then(|| Ok(Arc::new(ends.iter().map(status).collect::<Int64Array>()) as _));
        let headers = self.headers.iter().map(|name| texts(ends.iter().map(|end| rules::header(answer(end)?, name))));
        statuses.into_iter().chain(headers).collect()
    }
}

impl Json {
    /// At least one for each row.
    fn records<'a>(&self, bodies: &'a [Option<Cow<str>>], limits: &Limits, notes: &mut Notes) -> Vec<Record<'a>> {
        let mut records = Vec::with_capacity(bodies.len());
        for (row, body) in bodies.iter().enumerate() {
            let whole = body.as_deref().and_then(|body| notes.check(row, records::parse(body, limits))?);
            let found = whole.and_then(|whole| self.path.find(whole));
            // Where columns are learned, a wrong path shows by itself.
            notes.path_missed |= whole.is_some() && found.is_none() && self.fields.declared_names().is_some();
            let mut values = found.map(records::split).unwrap_or_default();
            if !self.expand || values.is_empty() {
                notes.extra_records |= values.len() > 1;
                values.resize(1, None);
            }
            records.extend(values.into_iter().map(|value| Record { row, value }));
        }
        records
    }

    /// The answer's columns, or the records and their survey. A row with a misfit is left with one empty record.
    fn columns(&self, records: &mut Vec<Record>, notes: &mut Notes) -> Result<(Vec<ArrayRef>, Option<Survey>)> {
        if self.fields.need_survey() {
            notes.fail_rows(self.fields.misfits(records)?, records);
            let waiting = texts(records.iter().map(|record| record.value.map(records::compact)))?;
            return Ok((vec![waiting], Some(self.fields.survey(records)?)));
        }
        let (columns, misfits) = self.fields.build_declared(records)?;
        if misfits.is_empty() {
            return Ok((columns, None));
        }
        notes.fail_rows(misfits, records);
        Ok((self.fields.build_declared(records)?.0, None))
    }
}

impl Notes {
    fn check<T>(&mut self, row: usize, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failures.insert(row, error)).ok()
    }

    fn fail_rows(&mut self, misfits: IndexMap<usize, Error>, records: &mut Vec<Record>) {
        records.dedup_by(|later, earlier| later.row == earlier.row && misfits.contains_key(&later.row));
        for record in records.iter_mut().filter(|record| misfits.contains_key(&record.row)) {
            record.value = None;
        }
        self.failures.extend(misfits);
    }

    fn warnings(&self) -> Vec<Error> {
        let extra = self.extra_records.then(|| {
            Error::new(Code::ExtraRecords, "an answer had more than one record, and only the first was used")
                .mend("set `expand: true` for a row a record, or end `records_path` with `[0]`")
        });
        let missed = self.path_missed.then(|| {
            Error::new(Code::NoRecords, "an answer had nothing at `records_path`, so its row's columns are null")
                .mend("check `records_path` if that is not meant")
        });
        extra.into_iter().chain(missed).collect()
    }
}

fn answer(end: &CallEnd) -> Option<&Answer> {
    if let Some(Reply::Answered(answer)) = &end.reply { Some(answer) } else { None }
}

/// Arrow's builder panics on more text than a column can hold.
fn texts<T: AsRef<str>>(values: impl Iterator<Item = Option<T>>) -> Result<ArrayRef> {
    let mut builder = arrow::array::StringBuilder::new();
    for value in values {
        let bytes = builder.values_slice().len() + value.as_ref().map_or(0, |text| text.as_ref().len());
        i32::try_from(bytes).map_err(|_| arrow_error(arrow::error::ArrowError::OffsetOverflowError(bytes)))?;
        builder.append_option(value);
    }
    Ok(Arc::new(builder.finish()))
}
