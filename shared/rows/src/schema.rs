//! Types, columns, and how a name finds its column.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, new_null_array};
use arrow::datatypes::{DataType, TimeUnit};
use rowcrew_contract::{Code, Error, Result};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// To be learned from values that have not been seen. Binding takes it as `Null`; no row ever has it.
    Pending,
    /// A column of only nulls, which fits any type.
    Null,
    Text,
    Integer,
    /// 38 digits, `scale` of them after the point. It is written with all its places if `fixed`, and otherwise
    /// without trailing zeros.
    Decimal {
        scale: u8,
        fixed: bool,
    },
    Float,
    Boolean,
    Date,
    Timestamp,
    /// Held as compact JSON text with every digit kept. JSON's `null` is a null.
    Json,
}

impl Type {
    pub const DECIMAL_DIGITS: u8 = 38;

    pub fn arrow(self) -> DataType {
        match self {
            Self::Pending | Self::Null => DataType::Null,
            Self::Text | Self::Json => DataType::Utf8,
            Self::Integer => DataType::Int64,
            Self::Decimal { scale, .. } => DataType::Decimal128(Self::DECIMAL_DIGITS, scale.cast_signed()),
            Self::Float => DataType::Float64,
            Self::Boolean => DataType::Boolean,
            Self::Date => DataType::Date32,
            // Always UTC, so Arrow needs no zone.
            Self::Timestamp => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }

    pub fn nulls(self, rows: usize) -> ArrayRef {
        new_null_array(&self.arrow(), rows)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Pending => "to be learned",
            Self::Null => "null",
            Self::Text => "text",
            Self::Integer => "integer",
            Self::Decimal { .. } => "decimal",
            Self::Float => "float",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Json => "json",
        })
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    pub ty: Type,
    pub lookalike: Option<Arc<Lookalike>>,
    /// It is part of the primary key of the table that it was read from.
    #[serde(default)]
    pub is_key: bool,
    /// A Node Call has lent it to its target's input, and takes it back from the output.
    #[serde(skip)]
    pub is_lent: bool,
}

/// Marks learned text whose values are all dates or numbers in a spelling that is not read unasked
/// (`31.01.2024`, `1.234,50`). It passes through, but ordering or computing with it is an error.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
pub struct Lookalike {
    /// As in "`day` is text, and holds dates such as `31.01.2024`".
    pub cause: String,
    /// How to declare it.
    pub mend: String,
}

/// Its words only quote an example, so they do not tell two schemas apart.
impl PartialEq for Lookalike {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::hash::Hash for Lookalike {
    fn hash<H: std::hash::Hasher>(&self, _: &mut H) {}
}

impl Column {
    pub fn new(name: impl Into<String>, ty: Type) -> Self {
        Self { name: name.into(), ty, lookalike: None, is_key: false, is_lent: false }
    }
}

#[derive(Debug, Clone, Eq, Default, Serialize, Deserialize)]
pub struct Schema {
    pub columns: Arc<[Column]>,
    /// What a name that is none of the columns reads as. `Pending` while names are still to be learned, `Null` when
    /// there was nothing to learn them from; otherwise such a name is an error.
    pub absent: Option<Type>,
}

/// Loops compare schemas for every iteration, and nearly always one with itself.
impl PartialEq for Schema {
    fn eq(&self, other: &Self) -> bool {
        self.absent == other.absent && (Arc::ptr_eq(&self.columns, &other.columns) || self.columns == other.columns)
    }
}

impl std::hash::Hash for Schema {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (&self.columns, self.absent).hash(state);
    }
}

impl Schema {
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), absent: None }
    }

    /// A stream of which nothing is known yet.
    pub fn pending() -> Self {
        Self { columns: Arc::default(), absent: Some(Type::Pending) }
    }

    /// Other columns, with the same reading of absent names.
    pub fn with_columns(&self, columns: impl IntoIterator<Item = Column>) -> Self {
        Self { columns: columns.into_iter().collect(), absent: self.absent }
    }

    /// Once it is certain that there will be no rows to learn from.
    pub fn settled(&self) -> Self {
        let settled = |ty| if ty == Type::Pending { Type::Null } else { ty };
        if !self.is_pending() {
            return self.clone();
        }
        let columns = self.columns.iter().map(|column| Column { ty: settled(column.ty), ..column.clone() });
        Self { columns: columns.collect(), absent: self.absent.map(settled) }
    }

    /// Such that a name which it lacks reads as null.
    pub fn lenient(&self) -> Self {
        Self { columns: self.columns.clone(), absent: Some(Type::Null) }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|column| column.name.as_str())
    }

    pub fn is_pending(&self) -> bool {
        self.absent == Some(Type::Pending) || self.columns.iter().any(|column| column.ty == Type::Pending)
    }

    /// The column of exactly that name, else the one that differs only in case or surrounding spaces.
    pub fn find(&self, name: &str) -> Result<Option<usize>> {
        if let Some(exact) = self.names().position(|known| known == name) {
            return Ok(Some(exact));
        }
        let wanted = loose(name);
        let mut alike = self.names().enumerate().filter(|(_, known)| loose(known) == wanted);
        match (alike.next(), alike.next()) {
            (Some((_, one)), Some((_, other))) => {
                let cause = format!("`{name}` could be the column `{one}` or `{other}`");
                Err(Error::new(Code::AmbiguousColumn, cause).mend("spell it exactly"))
            }
            (only, _) => Ok(only.map(|(index, _)| index)),
        }
    }

    /// As `find`, for a column that is read: `None` only where `absent` allows it.
    pub fn resolve(&self, name: &str) -> Result<Option<usize>> {
        match self.find(name)? {
            None if self.absent.is_none() => Err(Error::unknown(Code::UnknownColumn, "column", name, self.names())),
            found => Ok(found),
        }
    }
}

/// What is left of a name when case and surrounding spaces do not count.
pub(crate) fn loose(name: &str) -> String {
    name.trim().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_matches_exactly_or_else_loosely_if_only_one_does() {
        let schema = Schema::new(["id", "ID", " Name "].map(|name| Column::new(name, Type::Text)));
        assert_eq!(schema.resolve("ID"), Ok(Some(1)));
        assert_eq!(schema.resolve("name"), Ok(Some(2)));
        assert_eq!(schema.resolve("Id").unwrap_err().code, Code::AmbiguousColumn);
        assert_eq!(schema.resolve("age").unwrap_err().code, Code::UnknownColumn);
        assert_eq!(Schema::pending().resolve("age"), Ok(None));
    }
}
