//! A source's files, and the settings that say how they are written.

use rowcrew_connectors::files::{Dialect, FileFormat, FileSlice, Files};
use rowcrew_contract::run::Glance;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Template;
use rowcrew_rows::json::JsonPath;

use super::settings::{DecimalMark, FileSettings, SourceSettings};
use crate::{BindContext, RunContext, Split};

pub struct FileSource {
    /// A template.
    path: String,
    dialect: Dialect,
}

impl FileSource {
    pub fn new(path: &str, file: &FileSettings, source: &SourceSettings) -> Result<Self, Vec<Error>> {
        let encoding = file.encoding.as_deref().map(Dialect::find_encoding).transpose();
        let records_path = JsonPath::parse(file.records_path.as_deref().unwrap_or_default());
        let mut problems = Vec::new();
        let dialect = Dialect {
            format: file.format,
            encoding: encoding.map_err(|error| problems.push(error.under("encoding"))).unwrap_or_default(),
            delimiter: file.delimiter,
            skip_rows: file.skip_rows,
            names: (file.header == Some(false)).then(|| names_by_place(source)),
            decimal_comma: source.decimal == Some(DecimalMark::Comma),
            records_path: records_path.map_err(|error| problems.push(error.under("records_path"))).unwrap_or_default(),
        };
        let source = Self { path: path.into(), dialect };
        problems.extend(source.format().into_iter().flat_map(|format| misplaced(file, Some(format))));
        if problems.is_empty() { Ok(source) } else { Err(problems) }
    }

    /// The format, unless a param or a glob's matches decide it.
    pub fn format(&self) -> Option<FileFormat> {
        self.dialect.format_of(&self.path).ok()
    }

    pub fn glance(&self, context: &RunContext, with_content: bool) -> Result<Glance> {
        self.with_files(context, |files| {
            Ok(Glance { header: files.header()?, content: with_content.then(|| files.digest()).transpose()? })
        })
        .map_err(|error| error.under("path"))
    }

    pub fn split(
        &self,
        context: &RunContext,
        cursor: Option<&[u8]>,
        most_rows: u64,
        keep: &mut dyn FnMut(u64, FileSlice) -> Result<()>,
    ) -> Result<Split> {
        let mut warnings = Vec::new();
        let cursor = self.with_files(context, |files| files.split(cursor, most_rows, &mut warnings, keep))?;
        Ok(Split { cursor, warnings })
    }

    fn with_files<T>(&self, context: &RunContext, work: impl FnOnce(&Files) -> Result<T>) -> Result<T> {
        let pattern = Template::constant(&self.path, &context.parameters, &context.limits)?;
        work(&Files { folder: &*context.folder, pattern: &pattern, dialect: &self.dialect, limits: &context.limits })
    }
}

pub fn check_path(path: &str, context: &BindContext) -> Result<()> {
    if path.trim().is_empty() {
        return Err(Error::new(Code::InvalidSetting, "the path is empty").mend("name a file"));
    }
    Template::constant(path, context.parameters, context.limits).map(drop)
}

/// Declared names go to the columns in order, unless they pick columns by their places.
fn names_by_place(source: &SourceSettings) -> Vec<String> {
    let is_place = |name: &String| name.strip_prefix("column_").is_some_and(|place| place.parse::<usize>().is_ok());
    if source.columns.keys().all(is_place) { Vec::new() } else { source.columns.keys().cloned().collect() }
}

/// The settings that would do nothing for this format or, with none, for inline rows.
pub fn misplaced(file: &FileSettings, format: Option<FileFormat>) -> Vec<Error> {
    let is_delimited = format.is_some_and(FileFormat::is_delimited);
    let settings = [
        ("format", file.format.is_some(), format.is_some(), "files"),
        ("encoding", file.encoding.is_some(), format.is_some(), "files"),
        ("delimiter", file.delimiter.is_some(), is_delimited, "CSV and TSV files"),
        ("skip_rows", file.skip_rows.is_some(), is_delimited, "CSV and TSV files"),
        ("header", file.header.is_some(), is_delimited, "CSV and TSV files"),
        ("records_path", file.records_path.is_some(), format == Some(FileFormat::Json), "JSON files"),
    ];
    let idle = settings.into_iter().filter(|(_, is_set, applies, _)| *is_set && !applies);
    idle.map(|(key, _, _, owner)| FileFormat::idle_setting(key, owner)).collect()
}
