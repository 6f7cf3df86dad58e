//! Aggregate calls: their operands, their result types and their exact arithmetic. A node does the accumulating.

use arrow::datatypes::i256;
use indexmap::IndexSet;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Column, Schema, Type};
use sqlparser::ast::Function;

use crate::bind::typing::{ANY_DECIMAL, converted, expect_number, refuse_lookalike};
use crate::eval::Program;
use crate::exact::{Exact, QUOTIENT_PLACES};
use crate::reference::Namespace;
use crate::term::Term;
use crate::{Expression, Scope};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Aggregate {
    Count,
    Sum,
    Avg,
    Min,
    Max,
    First,
    Last,
    Median,
    StringAgg,
    ArrayAgg,
}

#[derive(Debug, Clone)]
pub struct AggregateCall {
    pub function: Aggregate,
    pub distinct: bool,
    /// Over the rows of the stream: none for `COUNT(*)`, and otherwise the value. `STRING_AGG` also has its separator.
    pub operands: Vec<Expression>,
    /// It is named as the call is written.
    pub result: Column,
}

/// The calls in a node's expressions. Each expression is left to read their results as columns.
#[derive(Debug)]
pub struct Aggregates {
    pub(crate) rows: Schema,
    first_slot: usize,
    calls: Vec<AggregateCall>,
    written: IndexSet<Function>,
}

impl Aggregate {
    const NAMED: [(&str, Self); 10] = [
        ("count", Self::Count),
        ("sum", Self::Sum),
        ("avg", Self::Avg),
        ("min", Self::Min),
        ("max", Self::Max),
        ("first", Self::First),
        ("last", Self::Last),
        ("median", Self::Median),
        ("string_agg", Self::StringAgg),
        ("array_agg", Self::ArrayAgg),
    ];

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::NAMED.into_iter().map(|(name, _)| name)
    }

    pub(crate) fn named(name: &str) -> Option<Self> {
        Self::NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, function)| *function)
    }

    /// The value as it is accumulated, and the type of the result.
    fn typed(self, value: Term) -> Result<(Term, Type)> {
        let ty = value.ty;
        Ok(match self {
            Self::Count => (value, Type::Integer),
            Self::First | Self::Last => (value, ty),
            Self::Min | Self::Max => refuse_lookalike(&value).map(|()| (value, ty))?,
            Self::StringAgg => (converted(value, Type::Text), Type::Text),
            Self::ArrayAgg => (value, Type::Json),
            Self::Sum | Self::Avg | Self::Median => {
                expect_number(&value)?;
                let ty = if ty == Type::Json { ANY_DECIMAL } else { ty };
                let result = match (self, scale(ty)) {
                    (Self::Avg, Some(_)) => Type::Decimal { scale: QUOTIENT_PLACES, fixed: false },
                    (Self::Median, Some(scale)) => {
                        Type::Decimal { scale: (scale + 1).min(Type::DECIMAL_DIGITS), fixed: false }
                    }
                    _ => ty,
                };
                (converted(value, ty), result)
            }
        })
    }
}

impl Aggregates {
    /// The `n`th call's result is to be the column at `first_slot + n` of the chunks that expressions are given.
    pub fn new(rows: &Schema, first_slot: usize) -> Self {
        Self { rows: rows.clone(), first_slot, calls: Vec::new(), written: IndexSet::new() }
    }

    /// `group` has the columns that may be read outside a call.
    pub fn bind(&mut self, text: &str, group: &Scope) -> Result<Expression> {
        let bound = crate::bind::bind(text, group, Some(self)).map_err(|error| self.explained(error, text));
        bound.map(|(term, warnings)| Expression::new(Program::new(term, text, group.limits), warnings))
    }

    pub fn calls(&self) -> &[AggregateCall] {
        &self.calls
    }

    /// A call that is written twice is made once.
    pub(crate) fn slot_of(&mut self, written: &Function, call: AggregateCall) -> usize {
        let (index, is_new) = self.written.insert_full(written.clone());
        self.calls.extend(is_new.then_some(call));
        self.first_slot + index
    }

    fn explained(&self, error: Error, text: &str) -> Error {
        let Some(span) = error.span.clone().filter(|_| error.code == Code::UnknownColumn) else { return error };
        let written = text.get(span.clone()).unwrap_or_default();
        let name = written.trim_matches('`');
        if self.rows.resolve(name).is_err() {
            return error;
        }
        Error::new(Code::InvalidExpression, format!("`{name}` is neither a key nor inside an aggregate"))
            .mend(format!("add it to `keys`, or say which of a group's values is meant, as in FIRST({written})"))
            .spanning(span)
    }
}

impl AggregateCall {
    pub fn of_column(function: Aggregate, name: &str, scope: &Scope) -> Result<Self> {
        let value = crate::bind::read(Namespace::Column, name, 0..0, scope);
        let call = value.and_then(|value| Self::new(function, false, vec![value], name, "", scope));
        call.map_err(|mut error| {
            error.span = None;
            error
        })
    }

    /// The operands' spans are within `source`.
    pub(crate) fn new(
        function: Aggregate,
        distinct: bool,
        operands: Vec<Term>,
        name: &str,
        source: &str,
        scope: &Scope,
    ) -> Result<Self> {
        let (mut operands, mut terms, mut result) =
            (operands.into_iter(), Vec::new(), Column::new(name, Type::Integer));
        if let Some(value) = operands.next() {
            let (value, ty) = function.typed(value)?;
            let is_a_value = matches!(function, Aggregate::First | Aggregate::Last);
            result = Column { lookalike: value.lookalike.clone().filter(|_| is_a_value), ..Column::new(name, ty) };
            terms.push(value);
        }
        if function == Aggregate::StringAgg {
            terms.push(operands.next().map_or_else(|| Term::text(",", 0..0), |between| converted(between, Type::Text)));
        }
        let operands =
            terms.into_iter().map(|term| Expression::new(Program::new(term, source, scope.limits), Vec::new()));
        Ok(Self { function, distinct, operands: operands.collect(), result })
    }

    pub fn value_type(&self) -> Option<Type> {
        self.operands.first().map(Expression::ty)
    }

    /// The units of the result, from the units of the total of `count` integers or decimals. For `MEDIAN` those are
    /// the middle two.
    pub fn exact_result(&self, total: i256, count: u64) -> Result<i128> {
        let places = self.value_type().and_then(scale).unwrap_or_default();
        let total = Exact::wide(total, places);
        let result = match self.function {
            Aggregate::Avg => total.divide(Exact::new(count.into(), 0)),
            Aggregate::Median => total.multiply(Exact::new(5, 1)),
            _ => Some(total),
        };
        let units = result.and_then(|result| match self.result.ty {
            Type::Decimal { scale, .. } => result.fit(scale, Type::DECIMAL_DIGITS).ok(),
            _ => result.to_integer().ok().map(i128::from),
        });
        units.ok_or_else(|| self.too_large())
    }

    pub fn too_large(&self) -> Error {
        let (holder, mend) = match self.result.ty {
            Type::Integer => ("a 64-bit integer".to_owned(), "sum decimals, as in `SUM(CAST(x AS decimal))`"),
            Type::Decimal { scale, .. } => (
                format!("a decimal of 38 digits with {scale} after the point"),
                "calculate with floats, as in `CAST(x AS float)`",
            ),
            _ => ("a float".to_owned(), "leave the largest values out with IF"),
        };
        Error::new(Code::Overflow, format!("the result does not fit {holder}")).mend(mend)
    }
}

fn scale(ty: Type) -> Option<u8> {
    match ty {
        Type::Integer => Some(0),
        Type::Decimal { scale, .. } => Some(scale),
        _ => None,
    }
}
