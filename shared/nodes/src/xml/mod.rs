//! `xml`: makes rows and columns of the XML in a column.

mod shred;
mod xpath;

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Column, Declared, Reader, Spelling, Type};
use schemars::JsonSchema;
use serde::Deserialize;
use shred::{Field, Shred};
use xpath::Evaluator;

use crate::naming::Naming;
use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, Placing, RowCount, Work};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Xml {
    /// The text column that holds the XML. The default is `http_body`.
    #[schemars(extend("x-form" = { "editor": "column" }))]
    column: Option<String>,
    /// An XPath that gives one row for each match, such as `//Line`. By default the whole document is one row.
    records: Option<String>,
    /// The new columns, each with its XPath from the record, as in `{ sku: "@sku", name: Name }`. A name without a
    /// prefix matches in any namespace.
    #[schemars(extend("x-form" = { "entry": ["Column", "XPath"] }))]
    fields: IndexMap<String, String>,
    /// The URI of each prefix that the paths use.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings", "entry": ["Prefix", "URI"] }))]
    namespaces: IndexMap<String, String>,
    /// The types of some fields, as in `{ price: decimal(2) }`. The others are text.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    columns: IndexMap<String, Declared>,
    /// Leaves the XML's own column out, so that a large document is not repeated in every row.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    drop_column: bool,
}

impl NodeType for Xml {
    const NAME: &'static str = "xml";
    const TITLE: &'static str = "XML";
    const SUMMARY: &'static str = "Parses the XML in a column, and makes rows and columns of it with XPath. No entity \
        or DTD is fetched or expanded.";
    const GROUP: Group = Group::Processing;

    type Settings = (Self,);

    fn new((xml,): Self::Settings) -> Self {
        xml
    }
}

impl Node for Xml {
    fn may_break_links(&self) -> bool {
        false
    }

    fn placing(&self) -> Placing {
        if self.records().is_some() { Placing::Derived } else { Placing::Kept }
    }

    fn named_columns(&self) -> NamedColumns {
        NamedColumns { uses_them_up: self.drop_column, ..NamedColumns::new([self.column()]) }
    }

    fn row_count(&self) -> RowCount {
        if self.records().is_some() { RowCount::More } else { RowCount::Same }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let (input, evaluator) = (context.input, Evaluator::new(&self.namespaces, context.limits));
        let column = context.check("column", self.place(context));
        let records = self.records().map(|text| match evaluator.check(text)? {
            (path, true) => Ok(path),
            (_, false) => Err(Error::new(Code::InvalidExpression, "this XPath gives a value, and not nodes")
                .mend("select the records' elements")),
        });
        let records = context.check("records", records.transpose());
        for name in self.columns.keys().filter(|name| !self.fields.contains_key(*name)) {
            let unknown = Error::unknown(Code::UnknownColumn, "field", name, self.fields.keys().map(String::as_str));
            context.problems.push(unknown.under(name).under("columns"));
        }
        if self.fields.is_empty() {
            context
                .problems
                .push(Error::new(Code::MissingSetting, "there are no fields").mend("add one").under("fields"));
        }
        let mut fields = Vec::new();
        for (name, text) in &self.fields {
            let path = context.check("fields", evaluator.check(text).map_err(|error| error.under(name)));
            let reader = context.check("columns", self.reader(name).map_err(|error| error.under(name)));
            let field = |((path, _), reader): (_, Reader)| Field { path, reader: reader.with_limits(context.limits) };
            fields.extend(path.zip(reader).map(field));
        }
        let (column, records) = (column?, records?);
        let dropped = column.filter(|_| self.drop_column);
        let kept = input.columns.iter().enumerate().filter(|(place, _)| Some(*place) != dropped);
        let kept = input.with_columns(kept.map(|(_, column)| column.clone()));
        let added: Vec<Column> = fields.iter().map(|field| field.reader.column()).collect();
        let added = Naming::new(&kept, &mut context.warnings).place(added, "", "give the field another name");
        let work =
            Work::RowWise(Arc::new(Shred { column, dropped, records, fields, namespaces: self.namespaces.clone() }));
        Some(Bound::new(vec![kept.with_columns(kept.columns.iter().cloned().chain(added))], work))
    }
}

impl Xml {
    fn column(&self) -> &str {
        self.column.as_deref().unwrap_or("http_body")
    }

    fn records(&self) -> Option<&str> {
        self.records.as_deref().filter(|path| !path.trim().is_empty())
    }

    fn place(&self, context: &BindContext) -> Result<Option<usize>> {
        let place = context.input.resolve(self.column()).map_err(|error| match self.column {
            Some(_) => error,
            None => error.mend("name the `column`, or set `response_format: text` on the lookup"),
        })?;
        match place.map(|place| &context.input.columns[place]) {
            Some(Column { name, ty, .. }) if !matches!(ty, Type::Text | Type::Json | Type::Null | Type::Pending) => {
                Err(Error::new(Code::TypeMismatch, format!("`{name}` is {ty}, so it holds no XML"))
                    .mend("name a text column"))
            }
            _ => Ok(place),
        }
    }

    fn reader(&self, name: &str) -> Result<Reader> {
        let declared = self.columns.get(name).cloned().unwrap_or_else(|| Declared::of(Type::Text));
        declared.check()?;
        let refuse = |cause: &str, mend: &str| Err(Error::new(Code::InvalidSetting, cause).mend(mend));
        match (declared.path(), declared.needs_survey(false)) {
            (Some(_), _) => refuse("a field's path is in `fields`", "remove this one"),
            (_, true) => refuse("a decimal needs its scale here", "write `decimal(2)` or the like"),
            _ => Reader::resolve(name, Some(&declared), None, Spelling::default()),
        }
    }
}
