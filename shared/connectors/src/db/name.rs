//! A table's name, which is always quoted where it lands.

use std::fmt;

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Scope, Template, TemplatePart};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Parameters, Schema};

use super::dialect::Dialect;

#[derive(Debug, Clone)]
pub struct TableTemplate(Template);

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

impl TableTemplate {
    pub fn bind(text: &str, scope: &Scope) -> Result<Self> {
        let template = Template::bind(text, &Scope { schema: &Schema::pending(), ..*scope })?;
        if let Some(column) = template.references().find(|reference| reference.reads_column()) {
            let cause = format!("`{}` reads a column, and all rows have one table", column.source());
            return Err(Error::new(Code::InvalidTemplate, cause)
                .mend("use a param, or a Loop's item")
                .spanning(column.span()));
        }
        let bound = Self(template);
        if bound.0.references().next().is_none() {
            bound.render(scope.parameters)?;
        }
        Ok(bound)
    }

    /// A dot parts the schema from the name, unless it is between quotes or comes from an item or a variable.
    pub fn render(&self, parameters: &Parameters) -> Result<TableName> {
        let row = Chunk::numbered(Schema::default(), Vec::new(), 1);
        let (mut earlier, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
        for part in self.0.parts() {
            let (text, is_data) = match part {
                TemplatePart::Reference(reference) => {
                    let value = TextWriter::new(reference.ty(), &reference.evaluate(&row, parameters)?).get(0);
                    (value.unwrap_or_default(), reference.reads_local())
                }
                TemplatePart::Text(text) | TemplatePart::Secret(text) => (text.clone(), false),
            };
            for letter in text.chars() {
                match letter {
                    '"' | '`' if !is_data => is_quoted = !is_quoted,
                    '.' if !is_data && !is_quoted => earlier.push(std::mem::take(&mut name)),
                    _ => name.push(letter),
                }
            }
        }
        let is_bad = |part: &String| part.trim().is_empty() || part.contains('\0');
        if is_quoted || earlier.len() > 1 || earlier.iter().chain([&name]).any(is_bad) {
            earlier.push(name);
            return Err(Error::new(
                Code::InvalidSetting,
                format!("{} is not a table's name", excerpt(&earlier.join("."))),
            )
            .mend("write `table` or `schema.table`, with double quotes around a name that holds a dot"));
        }
        Ok(TableName { schema: earlier.pop(), name })
    }
}

impl TableName {
    pub(super) fn quoted(&self, dialect: Dialect) -> String {
        self.schema.iter().chain([&self.name]).map(|part| dialect.quote(part)).collect::<Vec<_>>().join(".")
    }

    pub(super) fn not_found(&self) -> Error {
        Error::new(Code::TableNotFound, format!("there is no table `{self}`"))
            .mend("check its name and its schema, and that the user may read it")
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(formatter, "{schema}."))?;
        formatter.write_str(&self.name)
    }
}
