//! The manual's tables of settings, made from their schemas.

use indexmap::IndexSet;
use schemars::Schema;
use serde_json::Value;

use crate::schema::{Definitions, shapes, types};

/// A Markdown table with a row for each setting. Nested ones have dotted names: `auth.token`, `rules[].op`,
/// `columns.NAME.type`.
pub fn table(settings: &Schema, definitions: &Definitions) -> String {
    let mut table = Table { definitions, rows: IndexSet::new(), open: Vec::new() };
    table.add_nested("", settings.as_value());
    let heading = "| Setting | Type | Default | Meaning |\n|---|---|---|---|\n";
    std::iter::once(heading.to_owned()).chain(table.rows).collect()
}

struct Table<'a> {
    definitions: &'a Definitions,
    rows: IndexSet<String>,
    /// The shapes being listed, so that one that holds itself is listed once.
    open: Vec<&'a Value>,
}

impl<'a> Table<'a> {
    fn add_nested(&mut self, path: &str, schema: &'a Value) {
        for shape in shapes(schema, self.definitions) {
            // A secret's one key is explained with the type, not at each use.
            if shape["title"] == "secret" || self.open.iter().any(|open| std::ptr::eq(*open, shape)) {
                continue;
            }
            self.open.push(shape);
            for (key, property) in shape["properties"].as_object().into_iter().flatten() {
                let name = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                let required = shape["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key));
                self.add_row(&name, property, required);
                self.add_nested(&name, property);
            }
            for (keyword, suffix) in [("items", "[]"), ("additionalProperties", ".NAME")] {
                if let Some(inner) = shape.get(keyword) {
                    self.add_nested(&format!("{path}{suffix}"), inner);
                }
            }
            self.open.pop();
        }
    }

    fn add_row(&mut self, name: &str, property: &Value, required: bool) {
        let default = match &property["default"] {
            _ if required => "required".to_owned(),
            value if is_blank(value) => String::new(),
            value => code(value),
        };
        let shapes = shapes(property, self.definitions);
        let described =
            std::iter::once(property).chain(shapes.iter().copied().filter(|shape| shape["const"].is_null()));
        let general = described.filter_map(|schema| schema["description"].as_str()).take(1).map(str::to_owned);
        let choices = shapes
            .iter()
            .filter_map(|shape| Some(format!("{}: {}", code(shape.get("const")?), shape["description"].as_str()?)));
        let meaning = general.chain(choices).collect::<Vec<_>>().join(" ");
        let cells = [format!("`{name}`"), self.type_words(property, true), default, meaning];
        let cells = cells.map(|cell| cell.split_whitespace().collect::<Vec<_>>().join(" ").replace('|', "\\|"));
        self.rows.insert(format!("| {} |\n", cells.join(" | ")));
    }

    /// With `in_full`, a list or a mapping also says what it holds, if that is one kind of thing.
    fn type_words(&self, schema: &Value, in_full: bool) -> String {
        let mut words = IndexSet::new();
        for shape in shapes(schema, self.definitions) {
            let container = |word: &str, keyword: &str| {
                let inner = shape.get(keyword).filter(|inner| in_full && inner.is_object());
                match inner.map(|inner| self.type_words(inner, false)) {
                    Some(inner) if !inner.contains(" or ") && inner != "any" => format!("{word} of {inner}"),
                    _ => word.to_owned(),
                }
            };
            if let Some(title) = shape["title"].as_str() {
                words.insert(title.to_owned());
            } else if let Some(value) = shape.get("const") {
                words.insert(code(value));
            } else if let Some(values) = shape["enum"].as_array() {
                words.extend(values.iter().filter(|value| !value.is_null()).map(code));
            } else {
                words.extend(types(shape.get("type")).filter(|ty| *ty != "null").map(|ty| match ty {
                    "string" => "text".to_owned(),
                    "array" => container("list", "items"),
                    "object" => container("mapping", "additionalProperties"),
                    other => other.to_owned(),
                }));
            }
        }
        match Vec::from_iter(words).as_slice() {
            [] => "any".to_owned(),
            [only] => only.clone(),
            [others @ .., last] => format!("{} or {last}", others.join(", ")),
        }
    }
}

fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

fn code(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("`{value}`"), |text| format!("`{text}`"))
}
