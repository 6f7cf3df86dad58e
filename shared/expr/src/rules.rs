//! A condition as a list of rules. A rule's value is data: it is never read as an expression.

use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_rows::Type;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::bind::typing::{self, converted};
use crate::reference::{Namespace, parse_path, split_path, type_inside};
use crate::term::{Comparison, Op, Term};
use crate::{Scope, bind, library};

/// Rules over a row's columns.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Rules {
    /// Whether `all` of the rules must hold (the default), or `any` one.
    #[serde(default, rename = "match")]
    matching: Matching,
    /// The rules, each with a `column`, an `op` and usually a `value`.
    rules: Vec<Rule>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Matching {
    #[default]
    All,
    Any,
}

/// A test of one column.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
struct Rule {
    /// A column, or a path into a `json` column such as `address.city`.
    column: String,
    /// How the column is tested.
    op: RuleOp,
    /// What it is tested against: a list for `in` and `not_in`, and nothing for `is_empty` and `is_not_empty`.
    #[serde(default)]
    value: Literal,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum RuleOp {
    #[serde(rename = "=")]
    Equal,
    #[serde(rename = "!=")]
    NotEqual,
    #[serde(rename = "<")]
    Less,
    #[serde(rename = "<=")]
    LessOrEqual,
    #[serde(rename = ">")]
    Greater,
    #[serde(rename = ">=")]
    GreaterOrEqual,
    Contains,
    StartsWith,
    EndsWith,
    Matches,
    In,
    NotIn,
    IsEmpty,
    IsNotEmpty,
}

impl Rules {
    pub(crate) fn bind(&self, scope: &Scope) -> Result<Term> {
        if self.rules.is_empty() {
            return Err(
                invalid("there are no rules", "add one, as in `{ column: id, op: '>', value: 0 }`").under("rules")
            );
        }
        let tests = self.rules.iter().enumerate().map(|(index, rule)| {
            let column = rule.column(scope).map_err(|error| error.under("column"));
            column.and_then(|column| rule.test(column).map_err(|error| error.under("value"))).map_err(|mut error| {
                error.span = None;
                error.under(index).under("rules")
            })
        });
        typing::logic(if self.matching == Matching::All { Op::And } else { Op::Or }, tests.collect::<Result<_>>()?)
    }
}

impl Rule {
    fn column(&self, scope: &Scope) -> Result<Term> {
        let (name, path) = split_path(Namespace::Column, &self.column, scope);
        let column = bind::read(Namespace::Column, name, 0..0, scope)?;
        if path.is_empty() {
            return Ok(column);
        }
        let ty = type_inside(column.ty, name)?;
        Ok(Term::new(Op::Path(parse_path(path)?), vec![column], ty, 0..0))
    }

    fn test(&self, column: Term) -> Result<Term> {
        let compare = |how: Comparison, column: Term| {
            let value = operand(&self.value, column.ty, how.orders())?;
            typing::compare(how, column, value)
        };
        let search =
            |function, column| library::call(function, vec![column, Term::text(text_of(&self.value)?, 0..0)], 0..0);
        match self.op {
            RuleOp::Equal => compare(Comparison::Equal, column),
            RuleOp::NotEqual => compare(Comparison::NotEqual, column),
            RuleOp::Less => compare(Comparison::Less, column),
            RuleOp::LessOrEqual => compare(Comparison::LessOrEqual, column),
            RuleOp::Greater => compare(Comparison::Greater, column),
            RuleOp::GreaterOrEqual => compare(Comparison::GreaterOrEqual, column),
            RuleOp::Contains if column.ty == Type::Json => {
                Ok(Term::new(Op::JsonContains(text_of(&self.value)?.to_owned()), vec![column], Type::Boolean, 0..0))
            }
            RuleOp::Contains => search("contains", column),
            RuleOp::StartsWith => search("starts_with", column),
            RuleOp::EndsWith => search("ends_with", column),
            RuleOp::Matches => search("regexp_like", column),
            RuleOp::In | RuleOp::NotIn => {
                let Literal::List(values) = &self.value else {
                    return Err(invalid("`in` and `not_in` take a list", "write it as `value: [a, b]`"));
                };
                let values = values.iter().enumerate();
                let values =
                    values.map(|(index, value)| operand(value, column.ty, false).map_err(|error| error.under(index)));
                let values = values.collect::<Result<_>>()?;
                typing::negated_if(self.op == RuleOp::NotIn, typing::is_in(column, values)?)
            }
            RuleOp::IsEmpty | RuleOp::IsNotEmpty if !matches!(self.value.scalar_text(), None | Some("")) => {
                Err(invalid("`is_empty` and `is_not_empty` take no value", "remove `value`"))
            }
            RuleOp::IsEmpty | RuleOp::IsNotEmpty => {
                typing::negated_if(self.op == RuleOp::IsNotEmpty, is_empty(column)?)
            }
        }
    }
}

/// YAML leaves quotes to taste, so a value is read as its column's type wherever that cannot change the answer.
fn operand(value: &Literal, column: Type, orders: bool) -> Result<Term> {
    let text = text_of(value)?;
    match (value, column) {
        (_, Type::Text) if !orders => Ok(Term::text(text, 0..0)),
        (Literal::Boolean(value), _) => Ok(Term::boolean(*value, 0..0)),
        (Literal::Number(_), _) => typing::number(text, 0..0),
        (_, Type::Integer | Type::Decimal { .. } | Type::Float) => {
            typing::number(text, 0..0).or(Ok(Term::text(text, 0..0)))
        }
        _ => Ok(Term::text(text, 0..0)),
    }
}

fn text_of(value: &Literal) -> Result<&str> {
    value.scalar_text().ok_or_else(|| match value {
        Literal::Null => invalid("the rule has no value", "give it a `value`, or test for null with `is_empty`"),
        _ => invalid("a single value is needed here", "use `in` to test against a list"),
    })
}

/// Null, empty text, or an empty list or object.
fn is_empty(column: Term) -> Result<Term> {
    let empty: &[&str] = match column.ty {
        Type::Text => &[""],
        Type::Json => &["", "[]", "{}"],
        _ => return Ok(typing::is_null(column)),
    };
    let empty = empty.iter().map(|text| Term::text(text, 0..0)).collect();
    typing::logic(Op::Or, vec![typing::is_null(column.clone()), typing::is_in(converted(column, Type::Text), empty)?])
}

fn invalid(cause: &str, mend: &str) -> Error {
    Error::new(Code::InvalidSetting, cause).mend(mend)
}
