//! One statement and its bound values. A value is never part of the text.

use rowcrew_rows::Type;
use rowcrew_rows::json::{self, Kind, RawValue};

use super::dialect::Dialect;

#[derive(Debug, Clone)]
pub struct Statement {
    pub(super) dialect: Dialect,
    pub(super) sql: String,
    pub(super) params: Vec<Param>,
    /// Its first word, in capitals.
    pub(super) verb: String,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Param {
    Null(Type),
    /// As Rowcrew writes the type. A `json` value is JSON, strings too.
    Spelt(Type, String),
    Bytes(Vec<u8>),
}

pub const DECIMAL: Type = Type::Decimal { scale: 0, fixed: false };

impl Statement {
    pub(super) fn new(dialect: Dialect, sql: impl Into<String>) -> Self {
        let sql = sql.into();
        Self { dialect, verb: sql.split(' ').next().unwrap_or_default().to_owned(), sql, params: Vec::new() }
    }

    pub(super) fn push(&mut self, sql: &str) -> &mut Self {
        self.sql.push_str(sql);
        self
    }

    pub(super) fn bind(&mut self, param: Param) -> &mut Self {
        self.sql.push_str(&match (self.dialect, param.scalar()) {
            (Dialect::Postgres, _) => format!("${}", self.params.len() + 1),
            // It is sent as text, which MySQL would compute with as a float.
            (Dialect::MySql, Param::Spelt(Type::Decimal { .. }, digits)) => {
                format!("CAST(? AS DECIMAL(65, {}))", digits.split_once('.').map_or(0, |(_, places)| places.len()))
            }
            _ => "?".into(),
        });
        self.params.push(param);
        self
    }

    /// All that is sent, for a digest.
    pub fn spelling(&self) -> String {
        format!("{:?} {:?}", self.sql, self.params)
    }

    pub(super) fn is_query(&self) -> bool {
        matches!(&*self.verb, "SELECT" | "WITH" | "VALUES" | "TABLE")
    }

    /// It stays within its transaction, and leaves nothing in its session.
    pub(super) fn is_plain(&self) -> bool {
        self.is_query() || matches!(&*self.verb, "INSERT" | "UPDATE" | "DELETE" | "REPLACE" | "MERGE")
    }
}

impl Param {
    pub(super) fn text(text: impl Into<String>) -> Self {
        Self::Spelt(Type::Text, text.into())
    }

    pub(super) fn number(digits: &str) -> Self {
        let ty = match digits.parse::<i64>() {
            Ok(_) => Type::Integer,
            Err(_) if digits.contains(['e', 'E']) => Type::Float,
            Err(_) => DECIMAL,
        };
        Self::Spelt(ty, digits.to_owned())
    }

    /// A JSON string, number or boolean as the value that it is.
    pub(super) fn scalar(&self) -> Self {
        let Self::Spelt(Type::Json, text) = self else { return self.clone() };
        let Ok(value) = serde_json::from_str::<&RawValue>(text) else { return self.clone() };
        match json::kind(value) {
            Kind::String => json::string(value).map_or_else(|| self.clone(), Self::text),
            Kind::Number => Self::number(text),
            Kind::Boolean => Self::Spelt(Type::Boolean, text.clone()),
            Kind::Null => Self::Null(Type::Null),
            Kind::Array | Kind::Object => self.clone(),
        }
    }
}
