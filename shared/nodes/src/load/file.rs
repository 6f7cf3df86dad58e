//! A Load into files.

use std::sync::Arc;

use bytes::Bytes;
use rowcrew_connectors::files::{Delimiter, Destination, FileFormat, Staging, Style, Target};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Scope, Template, TemplatePart};
use rowcrew_rows::{Chunk, Parameters, RowFailure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BindContext, RunContext, Staged, Writing};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FileLoad {
    /// The file to write, relative to the pipeline file. It is gzipped if it ends in `.gz`. A path that reads columns,
    /// such as `by-country/${country}.csv`, gives one file for each distinct path.
    #[schemars(extend("x-text" = "template"))]
    pub path: Option<String>,
    /// By default the file's extension tells.
    format: Option<FileFormat>,
    /// What to do about a file that is already there: `replace` it (the default), or `fail`.
    if_exists: Option<IfExists>,
    /// CSV and TSV: the character between fields, in place of the comma or the tab.
    delimiter: Option<Delimiter>,
    /// CSV and TSV: puts `'` before text that starts with `=`, `+`, `-` or `@`, which a spreadsheet would run as a
    /// formula. Numbers are left alone.
    #[serde(default)]
    escape_formulas: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum IfExists {
    Replace,
    Fail,
}

impl FileLoad {
    pub fn bind(&self, written: &str, context: &mut BindContext) -> Option<Arc<dyn Writing>> {
        let scope = Scope { schema: context.input, parameters: context.parameters, limits: context.limits };
        let path = context.check("path", Template::bind(written, &scope))?;
        let style = Style { format: self.format, delimiter: self.delimiter, escape_formulas: self.escape_formulas };
        context.check("path", Self::check_name(written, &path, &style))?;
        if style.format_of(written).is_ok_and(|format| !format.is_delimited()) {
            let set = [self.delimiter.map(|_| "delimiter"), self.escape_formulas.then_some("escape_formulas")];
            let idle: Vec<Error> =
                set.into_iter().flatten().map(|key| FileFormat::idle_setting(key, "CSV and TSV files")).collect();
            if !idle.is_empty() {
                context.problems.extend(idle);
                return None;
            }
        }
        let target =
            Target { path, schema: context.input.clone(), style, replace: self.if_exists != Some(IfExists::Fail) };
        Some(Arc::new(target))
    }

    /// A name whose extension comes from a param is checked when the run starts.
    fn check_name(written: &str, path: &Template, style: &Style) -> Result<()> {
        if written.trim().is_empty() || written.ends_with('/') {
            return Err(
                Error::new(Code::InvalidSetting, "the path names no file").mend("end it in a name such as `out.csv`")
            );
        }
        let is_param =
            |part: &TemplatePart| matches!(part, TemplatePart::Reference(reference) if !reference.reads_column());
        if path.parts().iter().any(is_param) { Ok(()) } else { style.format_of(written).map(drop) }
    }
}

impl Writing for Target {
    fn prepare(&self, context: &RunContext, fresh: bool) -> Result<()> {
        Target::prepare(self, &*context.folder, &context.parameters, fresh).map_err(|error| error.under("path"))
    }

    fn destination(&self, parameters: &Parameters) -> Result<Option<Destination>> {
        Target::destination(self, parameters).map(Some)
    }

    fn target(&self, parameters: &Parameters) -> Result<String> {
        Target::outline(self, parameters)
    }

    fn stage(&self, context: &RunContext, input: &Chunk) -> Result<(Bytes, Vec<RowFailure>)> {
        Target::stage(self, &context.parameters, input)
    }

    fn publish(&self, context: &RunContext, staged: &mut dyn Staged) -> Result<()> {
        Target::publish(self, &*context.folder, &context.parameters, &mut Pieces(staged))
    }
}

/// The runtime's staged chunks, as the file writer asks for them.
struct Pieces<'a>(&'a mut dyn Staged);

impl Staging for Pieces<'_> {
    fn count(&self) -> usize {
        self.0.count()
    }

    fn get(&mut self, index: usize) -> Result<Bytes> {
        self.0.get(index)
    }

    fn mark(&mut self, path: &str) -> Result<()> {
        self.0.mark(path)
    }

    fn is_marked(&mut self, path: &str) -> Result<bool> {
        self.0.is_marked(path)
    }
}
