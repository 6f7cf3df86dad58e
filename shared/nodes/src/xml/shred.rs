//! From each row's document to its records' values.

use arrow::array::{ArrayRef, UInt32Array};
use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Builder, Cell, Chunk, Reader, RowFailure, Type, arrow_error};
use uppsala::{Document, NodeId, Parser, XPathValue, XSI_NAMESPACE, XmlError};

use super::xpath::{Evaluator, XPath};
use crate::{Emitted, Output, Parents, RowWise, RunContext};

/// What one document may take when it is repeated in each of its rows.
const MOST_REPEATED_BYTES: usize = 256 << 20;

pub struct Shred {
    /// Absent if the input lacks it, and it is all null.
    pub column: Option<usize>,
    pub dropped: Option<usize>,
    pub records: Option<XPath>,
    pub fields: Vec<Field>,
    pub namespaces: IndexMap<String, String>,
}

pub struct Field {
    pub path: XPath,
    pub reader: Reader,
}

/// For each record, a value for each field.
type Values = Vec<Vec<Option<String>>>;

impl RowWise for Shred {
    fn apply(&self, context: &RunContext, input: &Chunk) -> Result<Output> {
        let (evaluator, mut output) = (Evaluator::new(&self.namespaces, &context.limits), Output::default());
        let documents = self.column.map(|at| TextWriter::new(input.schema.columns[at].ty, &input.columns[at]));
        let (mut builders, mut parents) = (self.builders(input.len()), Vec::new());
        let mut has_several = vec![false; self.fields.len()];
        for row in 0..input.len() {
            let text =
                documents.as_ref().and_then(|documents| documents.get(row)).filter(|text| !text.trim().is_empty());
            let values = text.map(|text| self.values(&text, &evaluator, &context.limits, &mut has_several));
            let mut values = values.transpose().unwrap_or_else(|error| {
                output.failures.push(RowFailure { row, error });
                None
            });
            let values =
                values.take_if(|values| !values.is_empty()).unwrap_or_else(|| vec![vec![None; self.fields.len()]]);
            self.push(&values, &mut builders)?;
            parents.resize(parents.len() + values.len(), row as u32);
        }
        for (field, _) in self.fields.iter().zip(has_several).filter(|(_, has_several)| *has_several) {
            let cause =
                format!("the field `{}` had several matches, and the first was used", field.reader.column().name);
            output.warnings.push(
                Error::new(Code::ExtraRecords, cause).mend("make them the `records`, or end its path with `[1]`"),
            );
        }
        let kept = input.columns.iter().enumerate().filter(|(place, _)| Some(*place) != self.dropped);
        let mut columns: Vec<ArrayRef> = kept.map(|(_, column)| column.clone()).collect();
        let parents = self.records.is_some().then(|| UInt32Array::from(parents));
        if let Some(parents) = &parents {
            columns = arrow::compute::take_arrays(&columns, parents, None).map_err(arrow_error)?;
        }
        columns.extend(builders.into_iter().map(Builder::finish));
        Ok(Output {
            ports: vec![Emitted { columns, parents: parents.map_or(Parents::Same, Parents::Expansion) }],
            ..output
        })
    }

    fn is_quick(&self) -> bool {
        false
    }
}

impl Shred {
    /// An error is the row's. Every value that it gives fits its type.
    fn values(&self, text: &str, evaluator: &Evaluator, limits: &Limits, has_several: &mut [bool]) -> Result<Values> {
        let document = parse(text, limits)?;
        let records = match &self.records {
            Some(path) => evaluator.evaluate(path, &document, document.root())?.as_node_set().to_vec(),
            None => vec![document.root()],
        };
        if self.dropped.is_none() && text.len().saturating_mul(records.len()) > MOST_REPEATED_BYTES {
            let cause = format!("the document would be repeated in {} rows, and take over 256 MiB", records.len());
            return Err(Error::new(Code::LimitExceeded, cause).mend("set `drop_column: true`"));
        }
        let mut record = |at: NodeId| {
            let fields = self.fields.iter().zip(&mut *has_several);
            fields
                .map(|(field, several)| {
                    Ok(text_of(evaluator.evaluate(&field.path, &document, at)?, &document, several))
                })
                .collect()
        };
        let values: Values = records.into_iter().map(&mut record).collect::<Result<_>>()?;
        self.push(&values, &mut self.builders(values.len())).map(|()| values)
    }

    fn builders(&self, rows: usize) -> Vec<Builder> {
        self.fields.iter().map(|field| field.reader.builder(rows)).collect()
    }

    fn push(&self, values: &Values, builders: &mut [Builder]) -> Result<()> {
        for (place, (field, builder)) in self.fields.iter().zip(builders).enumerate() {
            let is_text = field.reader.column().ty == Type::Text;
            for record in values {
                builder.push(match &record[place] {
                    None => Cell::Null,
                    Some(text) if is_text => Cell::Typed(Type::Text, text),
                    Some(text) => Cell::Text(text.trim()),
                })?;
            }
        }
        Ok(())
    }
}

fn parse<'a>(text: &'a str, limits: &Limits) -> Result<Document<'a>> {
    let parser =
        Parser::new().with_forbid_entities(true).with_max_depth(u32::try_from(limits.nesting).unwrap_or(u32::MAX));
    // Servers put blank lines before the declaration.
    let mut document = parser.parse(text.trim_start_matches(['\u{feff}', ' ', '\t', '\r', '\n'])).map_err(|error| {
        let (line, words) = match &error {
            XmlError::Parse(error) => (Some(error.line), &*error.message),
            XmlError::WellFormedness(error) => (Some(error.line), &*error.message),
            XmlError::Namespace(error) => (Some(error.line), &*error.message),
            _ => (None, "it ends too soon"),
        };
        let place = line.map(|line| format!(" on line {line}")).unwrap_or_default();
        match words {
            _ if words.contains("maximum depth") => limits.too_deep("the XML"),
            _ if words.contains("forbid_entities") => {
                Error::new(Code::MalformedXml, format!("the XML declares an entity{place}, and none is ever expanded"))
                    .mend("have the document sent without entities")
            }
            _ => Error::new(
                Code::MalformedXml,
                format!("the XML is malformed{place}: {}", words.chars().take(200).collect::<String>()),
            )
            .mend("check that the column holds one whole XML document"),
        }
    })?;
    document.prepare_xpath();
    Ok(document)
}

/// Null for no match, for `xsi:nil`, and for a number that is none.
fn text_of(value: XPathValue, document: &Document, has_several: &mut bool) -> Option<String> {
    match &value {
        XPathValue::Number(number) if number.is_nan() => return None,
        XPathValue::NodeSet(nodes) => {
            let first = *nodes.first()?;
            // XPath takes text and the CDATA sections beside it for one node, and the parser does not.
            let run = std::iter::successors(Some(first), |node| document.next_sibling(*node));
            let run: Vec<&str> = run.map_while(|node| document.text_content(node)).collect();
            *has_several |= nodes.len() > run.len().max(1);
            if matches!(document.get_attribute_ns(first, XSI_NAMESPACE, "nil"), Some("true" | "1")) {
                return None;
            } else if !run.is_empty() {
                return Some(run.concat());
            }
        }
        _ => {}
    }
    Some(value.to_string_value(document))
}
