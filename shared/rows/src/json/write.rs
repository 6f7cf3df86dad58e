//! Columns and rows as JSON.

use arrow::array::{Array, ArrayRef};

use crate::text::{TextWriter, Values};
use crate::{Schema, Type};

/// Writes each value of a column as one JSON value.
pub struct JsonWriter<'a>(TextWriter<'a>);

impl<'a> JsonWriter<'a> {
    pub fn new(ty: Type, array: &'a dyn Array) -> Self {
        Self(TextWriter::new(ty, array))
    }

    pub fn write(&self, row: usize, out: &mut String) {
        let quoted = match self.0.values {
            _ if self.0.is_null(row) => return out.push_str("null"),
            Values::Text(texts) => return write_string(texts.value(row), out),
            Values::Json(texts) => return out.push_str(texts.value(row)),
            Values::Date(_) | Values::Timestamp(_) => true,
            // JSON has no number for these, and a null would lose them.
            Values::Float(numbers) => !numbers[row].is_finite(),
            _ => false,
        };
        out.extend(quoted.then_some('"'));
        self.0.write(row, out);
        out.extend(quoted.then_some('"'));
    }
}

/// Writes each row as an object, nulls included.
pub struct RowWriter<'a> {
    /// Each column with all that is written before its value.
    fields: Vec<(String, JsonWriter<'a>)>,
}

impl<'a> RowWriter<'a> {
    pub fn new(schema: &Schema, columns: &'a [ArrayRef]) -> Self {
        let fields = schema.columns.iter().zip(columns).enumerate().map(|(index, (column, array))| {
            let mut lead = String::from(if index == 0 { "" } else { "," });
            write_string(&column.name, &mut lead);
            lead.push(':');
            (lead, JsonWriter::new(column.ty, array))
        });
        Self { fields: fields.collect() }
    }

    pub fn write(&self, row: usize, out: &mut String) {
        out.push('{');
        for (lead, values) in &self.fields {
            out.push_str(lead);
            values.write(row, out);
        }
        out.push('}');
    }
}

/// Appends `text` in quotes, escaped.
pub fn write_string(text: &str, out: &mut String) {
    out.push('"');
    let mut rest = text;
    while let Some(at) = rest.bytes().position(|byte| byte < b' ' || byte == b'"' || byte == b'\\') {
        out.push_str(&rest[..at]);
        match rest.as_bytes()[at] {
            b'"' => out.push_str("\\\""),
            b'\\' => out.push_str("\\\\"),
            b'\n' => out.push_str("\\n"),
            b'\r' => out.push_str("\\r"),
            b'\t' => out.push_str("\\t"),
            control => out.push_str(&format!("\\u{control:04x}")),
        }
        rest = &rest[at + 1..];
    }
    out.push_str(rest);
    out.push('"');
}
