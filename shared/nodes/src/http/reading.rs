//! A source whose rows are the records of one request's pages. Its slices hold the records themselves.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use indexmap::IndexMap;
use rowcrew_connectors::http::decode_lossy;
use rowcrew_connectors::salesforce::Flattening;
use rowcrew_contract::format::Format;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{self, JsonPath};
use rowcrew_rows::{Column, Declared, RowFailure, Schema, Survey, Type, collect_texts};
use serde::{Deserialize, Serialize};

use super::columns::{TEXT_COLUMN, status};
use super::records::{self, Fields, Record};
use super::{Calls, Learn, RecordColumns, answer};
use crate::naming::Naming;
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Fetching, Read, Reading, RunContext, Slice, Split, Work,
};

const SLICE_BYTES: usize = 1 << 20;

/// What a page is.
pub enum PageForm {
    Json(RecordColumns),
    Salesforce(RecordColumns, Flattening),
    /// One record, of one column.
    Text,
}

struct Pages {
    calls: Calls,
    columns: RecordColumns,
    flattening: Option<Flattening>,
    is_text: bool,
    limits: Limits,
}

struct PagedSource {
    pages: Arc<Pages>,
    fetching: Arc<dyn Fetching>,
}

/// Records as JSON, or else one row that has failed.
#[derive(Default, Serialize, Deserialize)]
struct Stored {
    records: Vec<String>,
    failure: Option<Failure>,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    error: Error,
    status: Option<i64>,
    body: Option<String>,
}

impl Format for Stored {
    const NAME: &'static str = "slice of pages";
    const VERSION: u32 = 1;
}

pub fn bind_source(mut calls: Calls, form: PageForm, prefix: &str, context: &mut BindContext) -> Option<Bound> {
    let is_text = matches!(form, PageForm::Text);
    let (columns, flattening) = match form {
        PageForm::Json(columns) => (columns, None),
        PageForm::Salesforce(columns, flattening) => (columns, Some(flattening)),
        PageForm::Text => {
            let declared = IndexMap::from([(TEXT_COLUMN.to_owned(), Declared::of(Type::Text))]);
            let fields = Fields::bind(Some(&declared), context.limits, &mut context.problems);
            (RecordColumns::bind(JsonPath::default(), fields, Learn::All, context)?, None)
        }
    };
    if !is_text {
        calls.needs.body = columns.need(Vec::new());
    }
    let named =
        Naming::new(&Schema::default(), &mut context.warnings).place(columns.readers.columns().collect(), prefix, "");
    let (schema, learns) = (Schema { columns: named.into(), absent: columns.absent }, columns.fields.need_survey());
    let pages = Arc::new(Pages { calls, columns, flattening, is_text, limits: *context.limits });
    let work = Work::Reading(Arc::new(PagedSource { fetching: pages.clone(), pages }));
    Some(Bound { outputs: vec![schema], failed_columns: Some(vec![Column::new("record", Type::Json)]), learns, work })
}

impl Fetching for Pages {
    fn profile(&self) -> &CallProfile {
        &self.calls.profile
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        self.calls.connect(context)
    }

    fn cut(&self, end: &CallEnd, first_row: u64, most_rows: u64) -> Result<(Vec<Slice>, Vec<Error>)> {
        let (mut cutter, mut warnings) = (Cutter { next_row: first_row, most_rows, ..Cutter::default() }, Vec::new());
        if let Some(flattening) = self.flattening.as_ref().filter(|_| first_row == 0) {
            cutter.header(vec![flattening.blank()]);
        }
        for page in self.calls.bodies(end)?.chunks(1) {
            let (records, is_missed) = self.records(page)?;
            if cutter.rows_so_far() == 0 && self.columns.fields.declared_names().is_none() {
                cutter.header(records.iter().flatten().cloned().collect());
            } else if cutter.rows_so_far() == 0 && is_missed {
                let warning = Error::new(Code::NoRecords, "the answer had nothing at `records_path`");
                warnings = vec![warning.mend("check `records_path` if that is not meant")];
            }
            for record in records {
                match record {
                    Ok(record) => cutter.push(record),
                    Err(error) => cutter.fail(Failure { error, status: None, body: None }),
                }
            }
        }
        if let Some(error) = end.error.clone() {
            let body = end.reply.as_ref().and_then(answer).map(|answer| decode_lossy(answer).into());
            cutter.fail(Failure { error, status: end.reply.as_ref().and_then(status), body });
        }
        cutter.flush();
        warnings.extend(self.calls.warnings(std::slice::from_ref(end)));
        Ok((cutter.slices, warnings))
    }
}

impl Pages {
    /// Also whether the page has nothing at the path.
    fn records(&self, page: &[std::borrow::Cow<str>]) -> Result<(Vec<Result<String>>, bool)> {
        if self.is_text {
            let mut record = format!("{{\"{TEXT_COLUMN}\":");
            json::write_string(&page.concat(), &mut record);
            return Ok((vec![Ok(record + "}")], false));
        }
        let (found, is_missed) = records::of_pages(page, &self.columns.path, &self.limits)?;
        let each = found.into_iter().map(|record| match (record, &self.flattening) {
            (None, _) => Ok("null".to_owned()),
            (Some(record), Some(flattening)) => flattening.flatten(record),
            (Some(record), None) => Ok(record.get().to_owned()),
        });
        Ok((each.collect(), is_missed))
    }

    fn parsed<'a>(&self, stored: &'a Stored) -> Result<Vec<Record<'a>>> {
        let texts = stored.records.iter().map(String::as_str).chain(stored.failure.as_ref().map(|_| "null"));
        texts.enumerate().map(|(row, text)| Ok(Record { row, value: records::parse(text, &self.limits)? })).collect()
    }
}

impl Reading for PagedSource {
    fn fetching(&self) -> Option<&Arc<dyn Fetching>> {
        Some(&self.fetching)
    }

    fn split(&self, _: &RunContext, _: Option<&[u8]>, _: u64, _: &mut dyn FnMut(Slice) -> Result<()>) -> Result<Split> {
        Err(Error::internal("a source that makes calls was asked to split itself"))
    }

    fn survey(&self, _: &RunContext, slice: &Slice) -> Result<(Survey, Option<RowFailure>)> {
        let stored = Stored::decode(&slice.content)?;
        Ok((self.pages.columns.fields.survey_batches(&self.pages.parsed(&stored)?, usize::MAX)?, None))
    }

    fn read(&self, _: &RunContext, slice: &Slice) -> Result<Read> {
        let (stored, RecordColumns { fields, readers, .. }) = (Stored::decode(&slice.content)?, &self.pages.columns);
        let (records, failure) = (self.pages.parsed(&stored)?, stored.failure.as_ref());
        let mut failures: Vec<_> =
            failure.map(|failure| RowFailure { row: 0, error: failure.error.clone() }).into_iter().collect();
        let columns =
            fields.build(readers, &records, |record, error| failures.push(RowFailure { row: record.row, error }))?;
        RowFailure::keep_first_of_each_row(&mut failures);
        let failed = || failures.iter().map(|failed| records[failed.row].value);
        let statuses: Int64Array = failed().map(|_| failure?.status).collect();
        let failed_answers =
            vec![Arc::new(statuses) as ArrayRef, collect_texts(failed().map(|_| failure?.body.as_ref()))?];
        let failed_rows = vec![collect_texts(failed().map(|record| record.map(records::compact)))?];
        Ok(Read { columns, failures, failed_rows, failed_answers })
    }
}

#[derive(Default)]
struct Cutter {
    /// The first of those that are `held`.
    next_row: u64,
    most_rows: u64,
    held: Vec<String>,
    held_bytes: usize,
    slices: Vec<Slice>,
}

impl Cutter {
    fn rows_so_far(&self) -> u64 {
        self.next_row + self.held.len() as u64
    }

    /// Records that are only surveyed, so that the first names are a whole page's however the rows are cut.
    fn header(&mut self, records: Vec<String>) {
        self.slices.push(Slice { first_row: 0, rows: 0, content: Stored { records, failure: None }.encode() });
    }

    fn push(&mut self, record: String) {
        self.held_bytes += record.len();
        self.held.push(record);
        if self.held.len() as u64 >= self.most_rows || self.held_bytes >= SLICE_BYTES {
            self.flush();
        }
    }

    fn fail(&mut self, failure: Failure) {
        self.flush();
        self.keep(1, &Stored { records: Vec::new(), failure: Some(failure) });
    }

    fn flush(&mut self) {
        let records = std::mem::take(&mut self.held);
        if !records.is_empty() {
            self.keep(records.len() as u64, &Stored { records, failure: None });
        }
    }

    fn keep(&mut self, rows: u64, stored: &Stored) {
        self.slices.push(Slice { first_row: self.next_row, rows, content: stored.encode() });
        (self.next_row, self.held_bytes) = (self.next_row + rows, 0);
    }
}
