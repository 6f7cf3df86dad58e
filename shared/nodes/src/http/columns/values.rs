//! The rows that a chunk's calls make.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Int64Array, UInt32Array};
use indexmap::IndexMap;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Chunk, RowFailure, Survey, arrow_error, collect_texts};

use super::{AnswerColumns, RecordColumns};
use crate::http::records::{self, Record};
use crate::http::{Calls, failures, rules};
use crate::{CallEnd, Emitted, Output, Parents};

/// What went wrong in a chunk, by row, and what is worth a word.
#[derive(Default)]
struct Notes {
    failures: BTreeMap<usize, Error>,
    extra_records: bool,
    stray_records: bool,
    path_missed: bool,
}

impl AnswerColumns {
    /// The columns are the unsettled ones if there is a survey.
    pub fn finish<'a>(
        &self,
        calls: &Calls,
        input: &Chunk,
        ends: &'a [CallEnd],
        limits: &Limits,
    ) -> Result<(Output, Option<Survey>)> {
        let mut notes = Notes::default();
        notes.failures.extend(failures(ends).into_iter().map(|failure| (failure.row, failure.error)));
        let pages = |end: &'a CallEnd| match end.reply.is_some() && end.error.is_none() {
            true => notes.check(&end.rows, calls.bodies(end)).unwrap_or_default(),
            false => Vec::new(),
        };
        let bodies: Vec<Vec<Cow<str>>> = ends.iter().map(pages).collect();
        let (answers, rows, survey) = match &self.json {
            None => {
                let each = ends.iter().zip(&bodies).flat_map(|(end, pages)| end.rows.clone().map(|_| pages.first()));
                (vec![collect_texts(each)?], None, None)
            }
            Some(json) => {
                let mut records = Vec::with_capacity(input.len());
                for (end, pages) in ends.iter().zip(&bodies) {
                    records.extend(self.records(json, input, &end.rows, pages, limits, &mut notes));
                }
                let (answers, survey) = json.columns(&mut records, calls.profile.batch as usize, &mut notes)?;
                let rows = self.expand.then(|| records.iter().map(|record| record.row as u32).collect::<UInt32Array>());
                (answers, rows, survey)
            }
        };
        let for_rows = |columns: Vec<ArrayRef>| match &rows {
            Some(rows) => arrow::compute::take_arrays(&columns, rows, None).map_err(arrow_error),
            None => Ok(columns),
        };
        let columns = [for_rows(input.columns.clone())?, answers, for_rows(self.status_and_headers(ends)?)?].concat();
        let emitted = Emitted { columns, parents: rows.map_or(Parents::Same, Parents::Expansion) };
        let warnings = [notes.warnings(), calls.warnings(ends)].concat();
        let failures = notes.failures.into_iter().map(|(row, error)| RowFailure { row, error }).collect();
        Ok((Output { ports: vec![emitted], failures, warnings, ..Output::default() }, survey))
    }

    /// The final columns, from the unsettled ones.
    pub fn settle(&self, rows: &Chunk, limits: &Limits) -> Result<Vec<ArrayRef>> {
        let waiting = rows.columns.get(self.inputs).and_then(|records| records.as_string_opt::<i32>());
        let (Some(json), Some(waiting)) = (&self.json, waiting) else {
            return Err(Error::internal("rows that waited for a survey have no records"));
        };
        let answers = json.fields.settle(&json.readers, waiting, limits)?;
        Ok([&rows.columns[..self.inputs], &answers, &rows.columns[self.inputs + 1..]].concat())
    }

    /// Of a walk through pages, they are the first page's, or else those of the one that failed.
    fn status_and_headers(&self, ends: &[CallEnd]) -> Result<Vec<ArrayRef>> {
        let replies = || {
            ends.iter().flat_map(|end| {
                let shown =
                    end.reply.as_ref().map(|last| end.pages.first().filter(|_| end.error.is_none()).unwrap_or(last));
                std::iter::repeat_n(shown, end.rows.len())
            })
        };
        let statuses =
            self.with_status.then(|| Ok(Arc::new(replies().map(|reply| status(reply?)).collect::<Int64Array>()) as _));
        let headers =
            self.headers.iter().map(|name| collect_texts(replies().map(|reply| rules::header(answer(reply?)?, name))));
        statuses.into_iter().chain(headers).collect()
    }

    /// At least one for each of a call's rows.
    fn records<'a>(
        &self,
        json: &RecordColumns,
        input: &Chunk,
        rows: &Range<usize>,
        pages: &'a [Cow<str>],
        limits: &Limits,
        notes: &mut Notes,
    ) -> Vec<Record<'a>> {
        let dealt = (!pages.is_empty()).then(|| {
            let (found, is_missed) = records::of_pages(pages, &json.path, limits)?;
            // Where columns are learned, a wrong path shows by itself.
            notes.path_missed |= is_missed && json.fields.declared_names().is_some();
            self.lineup.deal(input, rows.clone(), found)
        });
        let dealt = dealt.and_then(|dealt| notes.check(rows, dealt));
        notes.stray_records |= dealt.as_ref().is_some_and(|dealt| dealt.has_strays);
        let (mut dealt, mut records) = (dealt.into_iter().flat_map(|dealt| dealt.rows), Vec::with_capacity(rows.len()));
        for row in rows.clone() {
            let mut values = dealt.next().unwrap_or_default();
            // An API may answer each of the rows that share a key.
            if rows.len() > 1 && !self.expand {
                values.dedup_by_key(|value| value.map(|value| value.get()));
            }
            if !self.expand || values.is_empty() {
                notes.extra_records |= values.len() > 1;
                values.resize(1, None);
            }
            records.extend(values.into_iter().map(|value| Record { row, value }));
        }
        records
    }
}

impl RecordColumns {
    /// The answer's columns, or the records and their survey. A row with a misfit is left with one empty record.
    fn columns(
        &self,
        records: &mut Vec<Record>,
        batch: usize,
        notes: &mut Notes,
    ) -> Result<(Vec<ArrayRef>, Option<Survey>)> {
        if self.fields.need_survey() {
            notes.fail_rows(self.fields.misfits(records)?, records);
            let waiting = collect_texts(records.iter().map(|record| record.value.map(records::compact)))?;
            return Ok((vec![waiting], Some(self.fields.survey_batches(records, batch)?)));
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
    fn check<T>(&mut self, rows: &Range<usize>, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.failures.extend(rows.clone().map(|row| (row, error.clone())))).ok()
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
        let strays = self.stray_records.then(|| {
            Error::new(Code::ExtraRecords, "an answer had records that match none of its rows, and they were left out")
                .mend("check `match` if that is not meant")
        });
        extra.into_iter().chain(missed).chain(strays).collect()
    }
}

pub fn status(reply: &Reply) -> Option<i64> {
    match reply {
        Reply::Answered(Answer { status, .. }) | Reply::Unusable { status, .. } => Some(i64::from(*status)),
        Reply::NotSent(_) | Reply::Lost(_) => None,
    }
}

pub fn answer(reply: &Reply) -> Option<&Answer> {
    if let Reply::Answered(answer) = reply { Some(answer) } else { None }
}
