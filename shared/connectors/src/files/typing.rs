//! From slices to typed columns, by what is declared and what is learned.

use arrow::array::ArrayRef;
use bytes::Bytes;
use indexmap::{IndexMap, IndexSet};
use rowcrew_contract::ports::Folder;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Column, Declared, Reader, RowFailure, Schema, Spelling, Survey, Type};

use super::body::Body;
use super::loose;
use super::records::{Records, Sink};
use super::sinks::{Building, Surveying};
use super::slice::FileSlice;

/// What is known of a source's columns before its values are seen.
pub struct Typing {
    pub declared: IndexMap<String, Declared>,
    /// The names in the files' headers, if they were looked at.
    pub header: Option<Vec<String>>,
    pub null_values: Vec<String>,
    pub spelling: Spelling,
    /// Whether the records are JSON, if the settings tell.
    pub is_json: Option<bool>,
    pub limits: Limits,
}

/// A source's columns, as far as they are known.
pub struct Table {
    pub schema: Schema,
    readers: IndexMap<String, Reader>,
    /// They take any value as it came.
    verbatim: IndexMap<String, Reader>,
}

pub struct Rows {
    pub columns: Vec<ArrayRef>,
    pub failures: Vec<RowFailure>,
    /// The failed rows alone, in [`Table::failed_columns`].
    pub failed_rows: Vec<ArrayRef>,
}

impl Typing {
    pub fn learns(&self) -> bool {
        let is_open = |name: &String| self.declaration(name).is_none_or(|declared| declared.needs_survey(true));
        self.header.as_ref().is_none_or(|header| header.iter().any(is_open))
    }

    /// The failure is the first that reading is certain to have.
    pub fn survey(&self, slice: &FileSlice, folder: &dyn Folder) -> Result<(Survey, Option<RowFailure>)> {
        self.survey_body(slice, &Body::load(slice, folder, &self.limits, self.declared.is_empty())?)
    }

    /// Of records in JSON Lines that come from no file.
    pub fn survey_lines(&self, rows: u64, lines: Bytes) -> Result<Survey> {
        self.survey_body(&FileSlice::of_lines(rows, lines.clone()), &Body::Text(lines)).map(|(survey, _)| survey)
    }

    fn survey_body(&self, slice: &FileSlice, body: &Body) -> Result<(Survey, Option<RowFailure>)> {
        if let Some((name, _)) = self.paths()?.first().filter(|_| !slice.grammar.is_json()) {
            return Err(path_in_text(name));
        }
        let mut sink = Surveying::new(self, !slice.grammar.is_json());
        self.walk(slice, body, false, &mut sink)?;
        Ok((sink.surveyor.finish(), sink.first_failure))
    }

    /// `survey` is of every slice. Each problem has its path within the source's settings.
    pub fn table(&self, survey: Option<&Survey>) -> Result<Table, Vec<Error>> {
        let header = self.header.iter().flatten().map(String::as_str);
        let mut names: IndexSet<&str> = header.chain(survey.into_iter().flat_map(Survey::names)).collect();
        if names.len() > self.limits.columns {
            return Err(vec![self.limits.too_many_columns("the source")]);
        }
        let absent = names.is_empty().then_some(if survey.is_some() { Type::Null } else { Type::Pending });
        let is_header = self.header.is_some() || (self.is_json == Some(false) && absent.is_none());
        let found = Schema::new(names.iter().map(|name| Column::new(*name, Type::Pending)));
        let mut problems = Vec::new();
        for (name, declared) in &self.declared {
            match found.find(name) {
                _ if declared.path().is_some() && (is_header || self.is_json == Some(false)) => {
                    problems.push(path_in_text(name));
                }
                Ok(Some(index)) if self.declaration(names[index]).is_some_and(|own| std::ptr::eq(own, declared)) => {}
                Ok(_) if !is_header => _ = names.insert(name),
                Ok(_) => {
                    let mut error = Error::unknown(Code::UnknownColumn, "column", name, found.names());
                    error.cause = format!("`{name}` is declared, and the file has no such column");
                    problems.push(error.under(name).under("columns"));
                }
                Err(error) => problems.push(error.under(name).under("columns")),
            }
        }
        let as_it_came = Declared::named(if self.is_json == Some(true) { "json" } else { "text" });
        let (mut readers, mut verbatim) = (IndexMap::new(), IndexMap::new());
        for name in names {
            let reader = self.reader(name, self.declaration(name), survey);
            match reader.and_then(|reader| Ok((reader, self.reader(name, Some(&as_it_came), None)?))) {
                Ok((reader, other)) => {
                    readers.insert(name.to_owned(), reader);
                    verbatim.insert(name.to_owned(), other);
                }
                Err(error) => problems.push(error.under(name).under("columns")),
            }
        }
        let schema = Schema { columns: readers.values().map(Reader::column).collect(), absent };
        if problems.is_empty() { Ok(Table { schema, readers, verbatim }) } else { Err(problems) }
    }

    pub fn read(&self, table: &Table, slice: &FileSlice, folder: &dyn Folder) -> Result<Rows> {
        let body = Body::load(slice, folder, &self.limits, false)?;
        if let Body::Batch(batch) = &body
            && self.declared.is_empty()
            && self.null_values.is_empty()
            && let Some(columns) = batch.as_columns(slice.grammar.names(), &table.schema)
        {
            let failed_rows = table.failed_columns().iter().map(|column| column.ty.nulls(0)).collect();
            return Ok(Rows { columns, failures: Vec::new(), failed_rows });
        }
        let mut sink = Building::new(&slice.path, &table.readers, slice.rows as usize, None);
        self.walk(slice, &body, false, &mut sink)?;
        let (columns, failures) = sink.finish();
        let failed = failures.iter().map(|failure| failure.row).collect();
        let mut sink = Building::new(&slice.path, &table.verbatim, failures.len(), Some(failed));
        if !failures.is_empty() {
            self.walk(slice, &body, true, &mut sink)?;
        }
        Ok(Rows { columns, failures, failed_rows: sink.finish().0 })
    }

    /// The declaration of exactly that name, else one that differs only in case or spaces and has no column of its own.
    pub(super) fn declaration(&self, name: &str) -> Option<&Declared> {
        self.declared.get(name).or_else(|| {
            let wanted = loose(name);
            let is_free = |own: &String| !self.header.iter().flatten().any(|known| known == own);
            let mut alike =
                self.declared.iter().filter(|(own, declared)| declared.path().is_none() && loose(own) == wanted);
            alike.find(|(own, _)| is_free(own)).map(|(_, declared)| declared)
        })
    }

    pub(super) fn reader(&self, name: &str, declared: Option<&Declared>, survey: Option<&Survey>) -> Result<Reader> {
        Reader::resolve(name, declared, survey, self.spelling).map(|reader| reader.with_limits(&self.limits))
    }

    fn paths(&self) -> Result<Vec<(String, JsonPath)>> {
        let path = |(name, declared): (&String, &Declared)| {
            declared.json_path().map(|path| path.map(|path| (name.clone(), path))).transpose()
        };
        self.declared.iter().filter_map(path).collect()
    }

    /// `as_they_came` shows the values that mean null, and those of malformed records.
    fn walk(&self, slice: &FileSlice, body: &Body, as_they_came: bool, sink: &mut impl Sink) -> Result<()> {
        let null_values = if as_they_came { &[] } else { &self.null_values[..] };
        match body {
            Body::Sheet(rows) => rows.walk(slice, null_values, sink),
            Body::Batch(batch) => batch.walk(slice, null_values, sink),
            Body::Text(bytes) => {
                let text = str::from_utf8(bytes)
                    .map_err(|error| Error::new(Code::CorruptState, format!("a slice is not text: {error}")))?;
                let (limits, paths) = (&self.limits, &self.paths()?);
                Records { slice, text, limits, null_values, paths, with_malformed: as_they_came }.walk(sink)
            }
        }
    }
}

impl Table {
    /// The columns of a failed row, which hold its values as they came.
    pub fn failed_columns(&self) -> Vec<Column> {
        self.verbatim.values().map(Reader::column).collect()
    }
}

fn path_in_text(name: &str) -> Error {
    Error::new(Code::InvalidSetting, format!("`{name}` has a `path`, which only a JSON record can follow"))
        .mend("remove it, and rename the column in a `transform` if that is what you want")
        .under("path")
        .under(name)
        .under("columns")
}
