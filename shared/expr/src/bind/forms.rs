//! SQL's special forms: casts, intervals, LIKE, and the functions that take keywords between their arguments.

use std::ops::Range;

use arrow::array::IntervalMonthDayNanoArray;
use arrow::compute::kernels::cast_utils::parse_interval_month_day_nano;
use arrow::datatypes::IntervalMonthDayNano;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Type;
use sqlparser::ast::{BinaryOperator, CastKind, Expr, Interval, TrimWhereField, Value};

use super::typing::{self, ANY_DECIMAL, converted};
use super::{Binder, span_of, unsupported};
use crate::library;
use crate::term::{Arithmetic, Conversion, Op, Term, covering};

impl Binder<'_> {
    pub(super) fn special_form(&mut self, expr: &Expr) -> Result<Term> {
        match expr {
            Expr::Cast { kind, expr, data_type, format: None } => {
                let value = [self.term(expr)?];
                let mut span = if *kind == CastKind::DoubleColon {
                    covering(&value)
                } else {
                    self.form_span(keyword(kind), &value)
                };
                let ([value], type_name) = (value, data_type.to_string());
                if type_name.contains('(') {
                    span.end += self.text[span.end..].find('(').map_or(0, |at| at + 1);
                }
                cast(value, &type_name, *kind == CastKind::TryCast, span)
            }
            Expr::TypedString(typed) => {
                let text =
                    Term::text(&typed.value.value.clone().into_string().unwrap_or_default(), span_of(&typed.value));
                let (ty, _) = named_type(&typed.data_type.to_string(), Type::Text)?;
                if typing::is_time(ty) {
                    typing::read_as(text, ty)
                } else {
                    Err(unsupported("this kind of value", text.span))
                }
            }
            Expr::Like { negated, any: false, expr: value, pattern, escape_char }
            | Expr::ILike { negated, any: false, expr: value, pattern, escape_char } => {
                let args =
                    vec![converted(self.term(value)?, Type::Text), self.pattern(pattern, escape_char.as_deref())?];
                let (op, span) = (Op::Like { any_case: matches!(expr, Expr::ILike { .. }) }, covering(&args));
                typing::negated_if(*negated, Term::new(op, args, Type::Boolean, span))
            }
            Expr::Extract { field, expr, .. } => {
                let value = self.term(expr)?;
                let args = vec![Term::text(field.to_string().trim_matches('\''), value.span.clone()), value];
                let span = self.form_span("extract", &args);
                library::call("date_part", args, span)
            }
            Expr::Position { expr, r#in } => self.form("position", "strpos", [&**r#in, expr]),
            Expr::Substring { expr, substring_from, substring_for, .. } => {
                let one = Expr::value(Value::Number("1".into(), false));
                let from = substring_from.as_deref().unwrap_or(&one);
                self.form("substring", "substr", [&**expr, from].into_iter().chain(substring_for.as_deref()))
            }
            Expr::Trim { trim_where, trim_what, expr, trim_characters } => {
                let function = match trim_where {
                    Some(TrimWhereField::Leading) => "ltrim",
                    Some(TrimWhereField::Trailing) => "rtrim",
                    Some(TrimWhereField::Both) | None => "btrim",
                };
                let characters = trim_what.as_deref().into_iter().chain(trim_characters.iter().flatten());
                self.form("trim", function, std::iter::once(&**expr).chain(characters))
            }
            Expr::Overlay { expr, overlay_what, overlay_from, overlay_for } => {
                let args = [&**expr, overlay_what, overlay_from].into_iter().chain(overlay_for.as_deref());
                self.form("overlay", "overlay", args)
            }
            Expr::Array(list) => {
                let elements = self.terms(&list.elem)?;
                let span = self.form_span("[", &elements);
                Ok(Term::new(Op::JsonList, elements, Type::Json, span))
            }
            Expr::Interval(_) => Err(Error::new(Code::InvalidExpression, "an interval is no value by itself")
                .mend("add it to a date or a timestamp, as in `day + INTERVAL '1 month'`")),
            _ => Err(unsupported("this part of SQL", 0..0)),
        }
    }

    /// A date or timestamp plus or minus an interval, if that is what this is.
    pub(super) fn shift(&mut self, left: &Expr, op: &BinaryOperator, right: &Expr) -> Result<Option<Term>> {
        let (base, (interval, times)) = match (op, multiple(left), multiple(right)) {
            (BinaryOperator::Plus | BinaryOperator::Minus, None, Some(interval)) => (left, interval),
            (BinaryOperator::Plus, Some(interval), None) => (right, interval),
            _ => return Ok(None),
        };
        let (base, (interval, span)) = (self.term(base)?, self.interval(interval)?);
        let mut times = times.map_or(Ok(Term::integer(1, span.clone())), |times| self.term(times))?;
        if *op == BinaryOperator::Minus {
            times = typing::arithmetic(Arithmetic::Subtract, Term::integer(0, span), times)?;
        }
        typing::shift(base, interval, times).map(Some)
    }

    /// An interval as a library function's argument. It has no type of ours, and never leaves the call.
    pub(super) fn interval_argument(&mut self, interval: &Interval) -> Result<Term> {
        let (interval, span) = self.interval(interval)?;
        Ok(Term::literal(IntervalMonthDayNanoArray::from(vec![interval]), Type::Json, span))
    }

    fn interval(&mut self, interval: &Interval) -> Result<(IntervalMonthDayNano, Range<usize>)> {
        let Expr::Value(value) = &*interval.value else { return Err(unsupported("this interval", 0..0)) };
        let amount = value.value.clone().into_string().unwrap_or_else(|| value.to_string());
        let written = interval.leading_field.as_ref().map_or(amount.clone(), |unit| format!("{amount} {unit}"));
        let has_unit = interval.last_field.is_none() && written.trim_end().ends_with(char::is_alphabetic);
        match parse_interval_month_day_nano(&written) {
            Ok(parsed) if has_unit && parsed.nanoseconds % 1000 == 0 => Ok((parsed, span_of(value))),
            _ => Err(Error::new(Code::InvalidExpression, format!("{} is not an interval", excerpt(&written)))
                .mend("write it as `INTERVAL '3 days'` or `INTERVAL '1 month 2 hours'`")
                .spanning(span_of(value))),
        }
    }

    fn form<'e>(&mut self, keyword: &str, function: &str, args: impl IntoIterator<Item = &'e Expr>) -> Result<Term> {
        let args = self.terms(args)?;
        let span = self.form_span(keyword, &args);
        library::call(function, args, span)
    }

    /// A LIKE pattern, with the backslash as its escape.
    fn pattern(&mut self, pattern: &Expr, escape: Option<&Expr>) -> Result<Term> {
        let pattern = converted(self.term(pattern)?, Type::Text);
        let Some(escape) = escape.map(|escape| self.term(escape)).transpose()? else { return Ok(pattern) };
        match (pattern.as_text(), escape.as_text().and_then(|escape| escape.parse::<char>().ok())) {
            (_, Some('\\')) => Ok(pattern),
            (Some(text), Some(escape)) => {
                let (mut characters, mut rewritten) = (text.chars(), String::new());
                while let Some(character) = characters.next() {
                    match character {
                        _ if character == escape => rewritten.extend(['\\', characters.next().unwrap_or(escape)]),
                        '\\' => rewritten.push_str("\\\\"),
                        _ => rewritten.push(character),
                    }
                }
                Ok(Term::text(&rewritten, pattern.span.clone()))
            }
            _ => Err(Error::new(Code::InvalidExpression, "ESCAPE takes one character, after a pattern in quotes")
                .mend("leave it out, and escape with a backslash")
                .spanning(escape.span)),
        }
    }
}

fn keyword(kind: &CastKind) -> &'static str {
    if *kind == CastKind::TryCast { "try_cast" } else { "cast" }
}

/// An interval, and the number that it is multiplied by.
fn multiple(mut expr: &Expr) -> Option<(&Interval, Option<&Expr>)> {
    while let Expr::Nested(inner) = expr {
        expr = inner;
    }
    match expr {
        Expr::Interval(interval) => Some((interval, None)),
        Expr::BinaryOp { left, op: BinaryOperator::Multiply, right } => match (&**left, &**right) {
            (Expr::Interval(interval), times) | (times, Expr::Interval(interval)) => Some((interval, Some(times))),
            _ => None,
        },
        _ => None,
    }
}

fn cast(value: Term, type_name: &str, lenient: bool, span: Range<usize>) -> Result<Term> {
    let (ty, size) = named_type(type_name, value.ty).map_err(|error| error.spanning(span.clone()))?;
    if (value.ty, ty) == (Type::Text, Type::Json) {
        return Ok(Term::new(Op::ParseJson { lenient }, vec![value], ty, span));
    }
    typing::cast(value, ty, Conversion { lenient, size }, span)
}

/// The type of a cast from `from`, and its size if it names one.
fn named_type(written: &str, from: Type) -> Result<(Type, Option<usize>)> {
    const OURS: [&str; 8] = ["text", "integer", "decimal", "float", "boolean", "date", "timestamp", "json"];
    let written = written.to_lowercase();
    let (name, sizes) = written.strip_suffix(')').and_then(|sized| sized.split_once('(')).unwrap_or((&written, ""));
    let sizes: Vec<usize> = sizes.split(',').filter_map(|size| size.trim().parse().ok()).collect();
    let ty = match (name, sizes.as_slice()) {
        ("text" | "string" | "varchar" | "char" | "character varying", [] | [_]) => Type::Text,
        ("integer" | "int" | "bigint" | "smallint", []) => Type::Integer,
        ("decimal" | "numeric", []) => match from {
            Type::Decimal { .. } => from,
            Type::Integer => Type::Decimal { scale: 0, fixed: true },
            _ => ANY_DECIMAL,
        },
        ("decimal" | "numeric", &[digits @ 1..=38, scale]) if scale <= digits => {
            Type::Decimal { scale: scale as u8, fixed: true }
        }
        // A declared column's `decimal(2)` has two places, and SQL's has two digits, so neither is assumed.
        ("decimal" | "numeric", _) => {
            return Err(Error::new(Code::InvalidExpression, format!("`{written}` is not a type to cast to"))
                .mend("give its digits, at most 38, and then its places, as in `decimal(38, 2)`"));
        }
        ("float" | "double" | "double precision" | "real", []) => Type::Float,
        ("boolean" | "bool", []) => Type::Boolean,
        ("date", []) => Type::Date,
        ("timestamp" | "timestamptz" | "timestamp with time zone" | "datetime", []) => Type::Timestamp,
        ("json" | "jsonb", []) => Type::Json,
        _ => return Err(Error::unknown(Code::InvalidExpression, "type", &written, OURS)),
    };
    Ok((ty, sizes.first().copied()))
}
