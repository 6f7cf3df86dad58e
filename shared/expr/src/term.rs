//! A bound expression: a small tree in which every operand already has a type that its operation takes.

use std::cmp::Ordering;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use arrow::datatypes::{Int64Type, IntervalMonthDayNano};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Lookalike, Type};

use crate::exact::Rounding;
use crate::library::Call;
use crate::reference::Origin;

#[derive(Debug, Clone)]
pub struct Term {
    pub op: Op,
    pub args: Vec<Term>,
    pub ty: Type,
    /// Its bytes in the expression. They need not balance their brackets.
    pub span: Range<usize>,
    /// It is the same for every row, so it is evaluated once a chunk.
    pub constant: bool,
    pub may_fail: bool,
    pub lookalike: Option<Arc<Lookalike>>,
}

#[derive(Debug, Clone)]
pub enum Op {
    Literal(ArrayRef),
    Read(Origin),
    Now,
    Random,
    Uuid,
    /// Evaluates its first operand once, for the `Held` terms in its second.
    Hold,
    Held,
    /// Conditions and results by turns, and then the result for all other rows.
    Case,
    Coalesce,
    And,
    Or,
    Not,
    IsNull,
    Compare(Comparison),
    /// The operand that compares so with all others. Nulls are skipped.
    Extreme(Comparison),
    Arithmetic(Arithmetic),
    Abs,
    /// A number, and the places to keep.
    Round(Rounding),
    /// To the term's own type.
    Convert(Conversion),
    /// A date or timestamp, and how many times to add the interval.
    Shift(IntervalMonthDayNano),
    DaysBetween,
    Join(Joining),
    Like {
        any_case: bool,
    },
    Path(JsonPath),
    /// A json value, and the name or index to read.
    Element,
    /// Whether a json list has an element, or any other json value a part, with this text.
    JsonContains(String),
    JsonList,
    OnList(OnList),
    /// A value written as JSON.
    JsonText,
    /// Text cut at a separator, as a JSON list.
    Split,
    /// Its operands are the values of these fields.
    JsonObject(Vec<String>),
    ParseJson {
        lenient: bool,
    },
    Call(Box<Call>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    /// As `NotEqual`, with null as a value like any other.
    Distinct,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Conversion {
    /// A value that does not fit is null, and no failure.
    pub lenient: bool,
    /// The most digits of a decimal, or characters of a text.
    pub size: Option<usize>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Joining {
    /// `||`, which is null if any part is.
    Strict,
    Concat,
    /// The first operand stands between the others.
    Separated,
    CacheKey,
}

/// What is asked of a json list.
#[derive(Debug, Clone, Copy)]
pub enum OnList {
    Length,
    /// Whether an element equals the second operand, which is json.
    Has,
    /// The elements that are not null, with the second operand between them.
    Join,
}

impl Term {
    /// Over an operand whose type is still to be learned, so is the result's.
    pub fn new(op: Op, args: Vec<Term>, ty: Type, span: Range<usize>) -> Self {
        let varies = match &op {
            Op::Read(origin) => origin.is_column(),
            op => matches!(op, Op::Random | Op::Uuid),
        };
        let safe = match &op {
            Op::Read(Origin::Linked(_)) => false,
            Op::Compare(_) => args.iter().all(|arg| arg.ty != Type::Json),
            op => matches!(op, Op::Literal(_) | Op::Read(_) | Op::Held | Op::And | Op::Or | Op::Not | Op::IsNull),
        };
        Self {
            ty: if args.iter().any(|arg| arg.ty == Type::Pending) { Type::Pending } else { ty },
            constant: !varies && args.iter().all(|arg| arg.constant),
            may_fail: !safe || args.iter().any(|arg| arg.may_fail),
            lookalike: None,
            op,
            args,
            span,
        }
    }

    pub fn literal(value: impl Array + 'static, ty: Type, span: Range<usize>) -> Self {
        Self::new(Op::Literal(Arc::new(value)), Vec::new(), ty, span)
    }

    pub fn text(text: &str, span: Range<usize>) -> Self {
        Self::literal(StringArray::from(vec![text]), Type::Text, span)
    }

    pub fn integer(number: i64, span: Range<usize>) -> Self {
        Self::literal(arrow::array::Int64Array::from(vec![number]), Type::Integer, span)
    }

    pub fn boolean(value: bool, span: Range<usize>) -> Self {
        Self::literal(arrow::array::BooleanArray::from(vec![value]), Type::Boolean, span)
    }

    pub fn null(ty: Type, span: Range<usize>) -> Self {
        Self::new(Op::Literal(ty.nulls(1)), Vec::new(), ty, span)
    }

    pub fn reads_row_links(&self) -> bool {
        matches!(&self.op, Op::Read(Origin::Linked(linked)) if linked.differs_by_row)
            || self.args.iter().any(Self::reads_row_links)
    }

    /// It has no values to go by, and so fits any type.
    pub fn is_untyped(&self) -> bool {
        matches!(self.ty, Type::Null | Type::Pending)
    }

    pub fn as_text(&self) -> Option<&str> {
        match &self.op {
            Op::Literal(value) if self.ty == Type::Text => value.as_string::<i32>().iter().next()?,
            _ => None,
        }
    }

    pub fn as_integer(&self) -> Option<i64> {
        match &self.op {
            Op::Literal(value) => value.as_primitive_opt::<Int64Type>()?.iter().next()?,
            _ => None,
        }
    }
}

impl Comparison {
    pub fn orders(self) -> bool {
        !matches!(self, Self::Equal | Self::NotEqual | Self::Distinct)
    }

    pub fn holds(self, ordering: Ordering) -> bool {
        match self {
            Self::Equal => ordering.is_eq(),
            Self::NotEqual | Self::Distinct => ordering.is_ne(),
            Self::Less => ordering.is_lt(),
            Self::LessOrEqual => ordering.is_le(),
            Self::Greater => ordering.is_gt(),
            Self::GreaterOrEqual => ordering.is_ge(),
        }
    }
}

/// From the start of the first to the end of the last.
pub fn covering<'a>(terms: impl IntoIterator<Item = &'a Term>) -> Range<usize> {
    terms.into_iter().map(|term| term.span.clone()).reduce(|one, other| union(&one, &other)).unwrap_or_default()
}

pub fn union(one: &Range<usize>, other: &Range<usize>) -> Range<usize> {
    if one.is_empty() || other.is_empty() {
        return if one.is_empty() { other.clone() } else { one.clone() };
    }
    one.start.min(other.start)..one.end.max(other.end)
}

/// Widens a span over the neighbouring brackets that it leaves open. The parser does not tell where those are.
pub fn balanced(source: &str, mut span: Range<usize>) -> Range<usize> {
    let (mut open, mut closed, mut quote) = (0, 0, None);
    for character in source.get(span.clone()).unwrap_or_default().chars() {
        match (quote, character) {
            (Some(mark), _) => quote = Some(mark).filter(|mark| *mark != character),
            (None, '\'' | '"' | '`') => quote = Some(character),
            (None, '(' | '[') => open += 1,
            (None, ')' | ']') if open > 0 => open -= 1,
            (None, ')' | ']') => closed += 1,
            _ => {}
        }
    }
    for _ in 0..open {
        span.end += source[span.end..].find([')', ']']).map_or(0, |at| at + 1);
    }
    for _ in 0..closed {
        span.start = source[..span.start].rfind(['(', '[']).unwrap_or(span.start);
    }
    span
}
