//! The file as values that know where they were written. Clones share their contents, so an alias costs nothing.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::Literal;
use rowcrew_contract::error::excerpt;

#[derive(Debug, Clone)]
pub(crate) struct Tree {
    pub value: Value,
    pub bytes: Range<usize>,
}

/// Every scalar keeps its text, so that a setting can take it as it was written.
#[derive(Debug, Clone)]
pub(crate) enum Value {
    Null,
    Boolean(Arc<str>),
    Number(Arc<str>),
    Text(Arc<str>),
    List(Arc<Vec<Tree>>),
    Map(Arc<Entries>),
    /// Stands where a faulty value was, while the rest is searched for more problems. No file holds one.
    Omitted,
}

pub(crate) type Entries = IndexMap<Arc<str>, Entry>;

#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub key_bytes: Range<usize>,
    pub tree: Tree,
}

impl Tree {
    pub fn unplaced(value: Value) -> Self {
        Self { value, bytes: 0..0 }
    }

    pub fn entries(&self) -> Option<&Entries> {
        match &self.value {
            Value::Map(entries) => Some(entries),
            _ => None,
        }
    }

    /// A mapping's value, unless it is absent or null.
    pub fn get(&self, key: &str) -> Option<&Tree> {
        self.entries()?.get(key).map(|entry| &entry.tree).filter(|tree| !tree.is_null())
    }

    pub fn is_null(&self) -> bool {
        matches!(self.value, Value::Null)
    }

    pub fn is_omitted(&self) -> bool {
        matches!(self.value, Value::Omitted)
    }

    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Boolean(text) | Value::Number(text) | Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Completes "it is …".
    pub fn describe(&self) -> String {
        match &self.value {
            Value::Null | Value::Omitted => "empty".into(),
            Value::Boolean(text) => format!("`{text}`"),
            Value::Number(digits) => format!("the number {}", excerpt(digits).replace('"', "")),
            Value::Text(text) => format!("the text {}", excerpt(text)),
            Value::List(_) => "a list".into(),
            Value::Map(_) => "a mapping".into(),
        }
    }

    pub fn literal(&self) -> Literal {
        match &self.value {
            Value::Null | Value::Omitted => Literal::Null,
            Value::Boolean(text) => Literal::Boolean(is_true(text)),
            Value::Number(digits) => Literal::Number(digits.to_string()),
            Value::Text(text) => Literal::Text(text.to_string()),
            Value::List(items) => Literal::List(items.iter().map(Self::literal).collect()),
            Value::Map(entries) => {
                Literal::Map(entries.iter().map(|(key, entry)| (key.to_string(), entry.tree.literal())).collect())
            }
        }
    }

    /// Puts `value` at `path`, whose keys may be new. False if there is no such place.
    pub fn replace(&mut self, path: &[String], value: Value) -> bool {
        let Some((step, rest)) = path.split_first() else {
            self.value = value;
            return true;
        };
        if self.is_null() || self.is_omitted() {
            self.value = Value::empty_map();
        }
        let child = match &mut self.value {
            Value::List(items) => step.parse().ok().and_then(|index: usize| Arc::make_mut(items).get_mut(index)),
            Value::Map(entries) => {
                let new = || Entry { key_bytes: 0..0, tree: Self::unplaced(Value::Omitted) };
                Some(&mut Arc::make_mut(entries).entry(step.as_str().into()).or_insert_with(new).tree)
            }
            _ => None,
        };
        child.is_some_and(|child| child.replace(rest, value))
    }
}

impl Value {
    /// What unquoted text means. Only JSON's numbers are numbers, so `00123` and `+4915` keep their spelling.
    pub fn plain(text: &str) -> Self {
        match text {
            "" | "~" | "null" | "Null" | "NULL" => Self::Null,
            "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => Self::Boolean(text.into()),
            _ if is_number(text) => Self::Number(text.into()),
            _ => Self::Text(text.into()),
        }
    }

    pub fn of(literal: &Literal) -> Self {
        let tree = |literal| Tree::unplaced(Self::of(literal));
        match literal {
            Literal::Null => Self::Null,
            Literal::Boolean(value) => Self::Boolean(value.to_string().into()),
            Literal::Number(digits) => Self::Number(digits.as_str().into()),
            Literal::Text(text) => Self::Text(text.as_str().into()),
            Literal::List(items) => Self::List(Arc::new(items.iter().map(tree).collect())),
            Literal::Map(fields) => {
                let entries = fields
                    .iter()
                    .map(|(key, value)| (key.as_str().into(), Entry { key_bytes: 0..0, tree: tree(value) }));
                Self::Map(Arc::new(entries.collect()))
            }
        }
    }

    pub fn empty_map() -> Self {
        Self::Map(Arc::default())
    }
}

pub(crate) fn is_true(boolean: &str) -> bool {
    boolean.eq_ignore_ascii_case("true")
}

fn is_number(text: &str) -> bool {
    text.starts_with(|first: char| first == '-' || first.is_ascii_digit())
        && text.ends_with(|last: char| last.is_ascii_digit())
        && serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}
