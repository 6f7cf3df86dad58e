//! The type rules: each function checks its operands, converts them, and builds the term of one operation.

use std::ops::Range;

use arrow::array::{Date32Array, Decimal128Array, Float64Array, TimestampMicrosecondArray};
use arrow::datatypes::IntervalMonthDayNano;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::RawValue;
use rowcrew_rows::{Type, parse};

use crate::exact::{QUOTIENT_PLACES, Rounding};
use crate::term::{Arithmetic, Comparison, Conversion, Op, Term, covering};

/// The type of a number whose places are not known before its row is: it holds any integer, and 18 places.
pub const ANY_DECIMAL: Type = Type::Decimal { scale: 18, fixed: false };

/// A number as it is written. One with an exponent is a float.
pub fn number(digits: &str, span: Range<usize>) -> Result<Term> {
    let too_large = || {
        let error = Error::new(Code::Overflow, format!("the number {} is out of range", excerpt(digits)));
        error.mend("use at most 38 digits, or a float such as `1.5e40`").spanning(span.clone())
    };
    if let Ok(integer) = digits.parse() {
        return Ok(Term::integer(integer, span));
    }
    if digits.contains(['e', 'E']) {
        let float = parse::float(digits).ok_or_else(too_large)?;
        return Ok(Term::literal(Float64Array::from(vec![float]), Type::Float, span));
    }
    let (units, scale) = parse::decimal(digits).ok_or_else(too_large)?;
    let ty = Type::Decimal { scale, fixed: true };
    Ok(Term::literal(Decimal128Array::from(vec![units]).with_data_type(ty.arrow()), ty, span))
}

/// The conversion that an operation needs. It fails a row rather than change its value.
pub fn converted(term: Term, ty: Type) -> Term {
    if term.ty == ty {
        return term;
    }
    let span = term.span.clone();
    Term::new(Op::Convert(Conversion::default()), vec![term], ty, span)
}

pub fn cast(term: Term, ty: Type, conversion: Conversion, span: Range<usize>) -> Result<Term> {
    use Type::*;
    let possible = match (term.ty, ty) {
        (Null | Pending | Text | Json, _) | (_, Text | Json) => true,
        (from, to) => is_time(from) == is_time(to),
    };
    if !possible {
        let mend = "use TO_UNIXTIME, FROM_UNIXTIME or TO_DATE to go between numbers and times";
        return Err(mismatch(format!("{} cannot be cast to {ty}", term.ty), mend, span));
    }
    if !matches!(ty, Text | Json) {
        refuse_lookalike(&term)?;
    }
    Ok(Term::new(Op::Convert(conversion), vec![term], ty, span))
}

pub fn condition(term: Term) -> Result<Term> {
    match term.ty {
        Type::Boolean | Type::Json | Type::Null | Type::Pending => Ok(converted(term, Type::Boolean)),
        ty => Err(mismatch(
            format!("a condition must be true or false, and this is {ty}"),
            "compare it, as in `x > 0`, `x = 'yes'` or `x IS NOT NULL`",
            term.span,
        )),
    }
}

/// `op` is `And`, `Or` or `Not`.
pub fn logic(op: Op, args: Vec<Term>) -> Result<Term> {
    let span = covering(&args);
    Ok(Term::new(op, args.into_iter().map(condition).collect::<Result<_>>()?, Type::Boolean, span))
}

pub fn negated_if(negated: bool, term: Term) -> Result<Term> {
    if negated { logic(Op::Not, vec![term]) } else { Ok(term) }
}

pub fn is_null(term: Term) -> Term {
    let span = term.span.clone();
    Term::new(Op::IsNull, vec![term], Type::Boolean, span)
}

/// Builds a term that reads `value` several times, and evaluates it once.
pub fn holding(value: Term, body: impl FnOnce(&Term) -> Result<Term>) -> Result<Term> {
    if matches!(value.op, Op::Literal(_) | Op::Read(_)) {
        return body(&value);
    }
    let held = Term::new(Op::Held, Vec::new(), value.ty, value.span.clone());
    let body = body(&Term { constant: value.constant, lookalike: value.lookalike.clone(), ..held })?;
    let (ty, span, lookalike) = (body.ty, covering([&value, &body]), body.lookalike.clone());
    Ok(Term { lookalike, ..Term::new(Op::Hold, vec![value, body], ty, span) })
}

pub fn compare(comparison: Comparison, left: Term, right: Term) -> Result<Term> {
    use Type::*;
    let span = covering([&left, &right]);
    if comparison.orders() || left.ty != right.ty && left.ty != Json && right.ty != Json {
        [&left, &right]
            .into_iter()
            .filter(|_| !left.is_untyped() && !right.is_untyped())
            .try_for_each(refuse_lookalike)?;
    }
    let (left_type, right_type) = (left.ty, right.ty);
    let (left, right) = (unquoted(left, right_type), unquoted(right, left_type));
    let (left, right) = (read_like(left, right_type)?, read_like(right, left_type)?);
    let ty = match (left.ty, right.ty) {
        (Null | Pending, ty) | (ty, Null | Pending) => Some(if ty == Null { Boolean } else { ty }),
        // These are compared exactly, whatever their scales.
        (Integer | Decimal { .. } | Json, Integer | Decimal { .. } | Json) => None,
        (one, other) if one == other => Some(one),
        (Text | Json | Date | Timestamp, Date | Timestamp) | (Date | Timestamp, Text | Json) => Some(Timestamp),
        (Json, ty) | (ty, Json) => Some(ty),
        (Integer | Decimal { .. }, Float) | (Float, Integer | Decimal { .. }) => Some(Float),
        (one, other) => {
            return Err(mismatch(format!("{one} cannot be compared with {other}"), mend_for(one, other), span));
        }
    };
    let args = [left, right].map(|side| if let Some(ty) = ty { converted(side, ty) } else { side });
    Ok(Term::new(Op::Compare(comparison), args.into(), Boolean, span))
}

pub fn is_in(value: Term, list: Vec<Term>) -> Result<Term> {
    holding(value, |value| {
        let tests = list.into_iter().map(|item| compare(Comparison::Equal, value.clone(), item));
        logic(Op::Or, tests.collect::<Result<_>>()?)
    })
}

pub fn arithmetic(op: Arithmetic, left: Term, right: Term) -> Result<Term> {
    use Type::*;
    let span = covering([&left, &right]);
    [&left, &right].into_iter().try_for_each(refuse_lookalike)?;
    if left.is_untyped() || right.is_untyped() {
        return Ok(Term::new(Op::Arithmetic(op), vec![left, right], Null, span));
    }
    let day = |sign| IntervalMonthDayNano::new(0, sign, 0);
    match (left.ty, op, right.ty) {
        (Date, Arithmetic::Subtract, Date | Text | Json) | (Text | Json, Arithmetic::Subtract, Date) => {
            let args = vec![converted(read_as(left, Date)?, Date), converted(read_as(right, Date)?, Date)];
            return Ok(Term::new(Op::DaysBetween, args, Integer, span));
        }
        (Date, Arithmetic::Add, Integer | Decimal { .. } | Json) => return shift(left, day(1), right),
        (Integer | Decimal { .. } | Json, Arithmetic::Add, Date) => return shift(right, day(1), left),
        (Date, Arithmetic::Subtract, Integer | Decimal { .. }) => return shift(left, day(-1), right),
        (one, _, other) if is_time(one) || is_time(other) => {
            let mend = "add an interval, as in `at + INTERVAL '2 hours'`, or subtract seconds, as in \
                        `TO_UNIXTIME(a) - TO_UNIXTIME(b)`";
            return Err(mismatch(format!("this does not apply to {one} and {other}"), mend, span));
        }
        _ => [&left, &right].into_iter().try_for_each(expect_number)?,
    }
    if left.ty == Float || right.ty == Float {
        return Ok(Term::new(Op::Arithmetic(op), vec![converted(left, Float), converted(right, Float)], Float, span));
    }
    let ((one, one_fixed), (other, other_fixed)) = (places(left.ty), places(right.ty));
    let fixed = one_fixed && other_fixed;
    let ty = match op {
        Arithmetic::Divide => Decimal { scale: QUOTIENT_PLACES, fixed: false },
        _ if left.ty == Integer && right.ty == Integer => Integer,
        Arithmetic::Multiply if one + other <= 34 => Decimal { scale: one + other, fixed },
        // So many places would leave no room before the point. A row that does need them fails.
        Arithmetic::Multiply => Decimal { scale: one.max(other).max(24), fixed: false },
        _ => Decimal { scale: one.max(other), fixed },
    };
    Ok(Term::new(Op::Arithmetic(op), vec![left, right], ty, span))
}

/// `base` plus `times` the interval.
pub fn shift(base: Term, interval: IntervalMonthDayNano, times: Term) -> Result<Term> {
    let span = covering([&base, &times]);
    refuse_lookalike(&base)?;
    expect_number(&times)?;
    let base = read_like(base, Type::Date)?;
    let ty = match base.ty {
        Type::Date if interval.nanoseconds == 0 => Type::Date,
        Type::Date | Type::Timestamp | Type::Text | Type::Json => Type::Timestamp,
        Type::Null | Type::Pending => Type::Null,
        ty => {
            return Err(mismatch(
                format!("an interval cannot be added to {ty}"),
                "add it to a date or a timestamp",
                span,
            ));
        }
    };
    Ok(Term::new(Op::Shift(interval), vec![converted(base, ty), converted(times, Type::Integer)], ty, span))
}

/// Of an integer, a decimal or json.
pub fn round(rounding: Rounding, value: Term, kept: Term, span: Range<usize>) -> Result<Term> {
    [&value, &kept].into_iter().try_for_each(expect_number)?;
    let ty = match (value.ty, kept.as_integer()) {
        (Type::Integer | Type::Null | Type::Pending, _) => value.ty,
        (_, Some(kept @ ..=18)) => Type::Decimal { scale: kept.max(0) as u8, fixed: true },
        (ty, _) => Type::Decimal { scale: places(ty).0, fixed: false },
    };
    Ok(Term::new(Op::Round(rounding), vec![value, converted(kept, Type::Integer)], ty, span))
}

/// Converts alternatives to the one type that holds them all.
pub fn alternatives(terms: Vec<Term>) -> Result<(Vec<Term>, Type)> {
    use Type::*;
    if terms.iter().any(|term| term.ty == Pending) {
        return Ok((terms, Pending));
    }
    let time = terms.iter().map(|term| term.ty).find(|ty| is_time(*ty)).unwrap_or(Null);
    let terms: Vec<Term> = terms.into_iter().map(|term| read_like(term, time)).collect::<Result<_>>()?;
    let mut ty = if terms.iter().any(|term| term.ty == Json) { Json } else { Null };
    for term in &terms {
        ty = match (ty, term.ty) {
            (one, other) if one == other => one,
            (Null, ty) | (ty, Null) | (ty @ Json, _) => ty,
            (Date | Timestamp, Date | Timestamp) => Timestamp,
            (Integer | Decimal { .. }, Float) | (Float, Integer | Decimal { .. }) => Float,
            (Integer | Decimal { .. }, Integer | Decimal { .. }) => {
                let ((one, one_fixed), (other, other_fixed)) = (places(ty), places(term.ty));
                Decimal { scale: one.max(other), fixed: one_fixed && other_fixed }
            }
            (one, other) => {
                terms.iter().try_for_each(refuse_lookalike)?;
                let cause = format!("one result is {one} and another is {other}");
                return Err(mismatch(cause, "give them one type, as with `CAST(x AS text)`", term.span.clone()));
            }
        };
    }
    Ok((terms.into_iter().map(|term| converted(term, ty)).collect(), ty))
}

/// `results` has one more term than `conditions`, for the rows that meet none.
pub fn case(conditions: Vec<Term>, results: Vec<Term>, span: Range<usize>) -> Result<Term> {
    let (results, ty) = alternatives(results)?;
    let mut conditions = conditions.into_iter();
    let mut args = Vec::new();
    for result in results {
        args.extend(conditions.next().map(condition).transpose()?);
        args.push(result);
    }
    Ok(choice(Op::Case, args, ty, span))
}

/// A term whose value is one of its operands', and so looks like what they do.
pub fn choice(op: Op, args: Vec<Term>, ty: Type, span: Range<usize>) -> Term {
    let lookalike = args.iter().find_map(|arg| arg.lookalike.clone());
    Term { lookalike, ..Term::new(op, args, ty, span) }
}

pub fn expect_number(term: &Term) -> Result<()> {
    refuse_lookalike(term)?;
    let mend = match term.ty {
        Type::Text => "convert it with `CAST(x AS decimal)` or declare its column's type; `||` joins text",
        Type::Boolean => "convert it with `IF(x, 1, 0)`",
        Type::Date | Type::Timestamp => "take a part of it, as in `EXTRACT(year FROM x)`",
        _ => return Ok(()),
    };
    Err(mismatch(format!("a number is needed here, and this is {}", term.ty), mend, term.span.clone()))
}

pub fn refuse_lookalike(term: &Term) -> Result<()> {
    match &term.lookalike {
        Some(lookalike) => Err(mismatch(lookalike.cause.clone(), &lookalike.mend, term.span.clone())),
        None => Ok(()),
    }
}

/// A number in quotes beside a number is read as one, since a column of codes is learned as integers on a day when
/// none has a leading zero. `'007'` is no number.
fn unquoted(term: Term, other: Type) -> Term {
    let is_plain = |text: &&str| text.bytes().all(|byte| b"0123456789-.".contains(&byte));
    let digits = term.as_text().filter(is_plain).filter(|text| serde_json::from_str::<&RawValue>(text).is_ok());
    let is_wanted = matches!(other, Type::Integer | Type::Decimal { .. } | Type::Float);
    digits.filter(|_| is_wanted).and_then(|digits| number(digits, term.span.clone()).ok()).unwrap_or(term)
}

/// A text literal beside a date, a timestamp or a boolean is read as one. A time of day is never dropped.
fn read_like(term: Term, other: Type) -> Result<Term> {
    let has_time = other == Type::Date && term.as_text().is_some_and(|text| parse::date(text).is_none());
    read_as(term, if has_time { Type::Timestamp } else { other })
}

/// Reads a text literal as a date, a timestamp or a boolean. Any other term or type is left as it is.
pub fn read_as(term: Term, ty: Type) -> Result<Term> {
    let (Some(text), span) = (term.as_text(), term.span.clone()) else { return Ok(term) };
    let read = match ty {
        Type::Date => parse::date(text).map(|days| Term::literal(Date32Array::from(vec![days]), ty, span)),
        Type::Timestamp => {
            parse::timestamp(text).map(|at| Term::literal(TimestampMicrosecondArray::from(vec![at]), ty, span))
        }
        Type::Boolean => parse::boolean(text).map(|value| Term::boolean(value, span)),
        _ => return Ok(term),
    };
    let (what, mend) = match ty {
        Type::Boolean => ("boolean", "write `true` or `false`"),
        _ => ("date or timestamp", "write it as '2024-01-31' or '2024-01-31T09:30:00Z'"),
    };
    read.ok_or_else(|| mismatch(format!("{} is not a {what}", excerpt(text)), mend, term.span.clone()))
}

pub fn is_time(ty: Type) -> bool {
    matches!(ty, Type::Date | Type::Timestamp)
}

/// The scale of an exact number, and whether it is written with all its places.
fn places(ty: Type) -> (u8, bool) {
    match ty {
        Type::Decimal { scale, fixed } => (scale, fixed),
        Type::Json => places(ANY_DECIMAL),
        _ => (0, true),
    }
}

fn mend_for(one: Type, other: Type) -> &'static str {
    match (one, other) {
        (Type::Text, Type::Boolean) | (Type::Boolean, Type::Text) => "convert the text with `CAST(x AS boolean)`",
        (Type::Text, _) | (_, Type::Text) => {
            "write text in quotes and numbers without, or convert the text with `CAST(x AS decimal)`"
        }
        (one, other) if is_time(one) || is_time(other) => "write a date in quotes, as in '2024-01-31'",
        _ => "convert one of them with CAST",
    }
}

pub fn mismatch(cause: String, mend: &str, span: Range<usize>) -> Error {
    Error::new(Code::TypeMismatch, cause).mend(mend).spanning(span)
}
