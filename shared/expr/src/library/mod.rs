//! DataFusion's scalar functions, called directly. Each chooses the types of its arguments; the conversions to
//! those types are ours, so that they are exact and fail by row.

mod invoke;
mod moments;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use arrow::datatypes::{DataType, Field, FieldRef, TimeUnit};
use datafusion_common::ScalarValue;
use datafusion_expr::type_coercion::functions::fields_with_udf;
use datafusion_expr::{ReturnFieldArgs, ScalarUDF};
use datafusion_functions as functions;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::Type;

pub use self::invoke::{invoke, narrowing};
use crate::bind::typing::{self, converted};
use crate::term::{Op, Term};

/// A function, with the Arrow types that it takes and gives here.
#[derive(Debug, Clone)]
pub struct Call {
    function: Arc<ScalarUDF>,
    takes: Vec<FieldRef>,
    gives: FieldRef,
    /// Its result is bytes, and goes as such to another call. We have no type for them.
    keeps_bytes: bool,
}

/// What a function's arguments mostly are, which decides how other values are offered to it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Family {
    Text,
    Math,
    Time,
    /// It reads a time from text in a given format.
    Parsing,
}

static FUNCTIONS: LazyLock<BTreeMap<String, (Family, Arc<ScalarUDF>)>> = LazyLock::new(|| {
    // These need DataFusion's planner, or give what no column holds.
    const LEFT_OUT: [&str; 4] = ["current_time", "timezone", "to_local_time", "to_timestamp_nanos"];
    const ALIASES: [(&str, &str); 2] = [("sign", "signum"), ("trim", "btrim")];
    let families = [
        (Family::Text, functions::string::functions()),
        (Family::Text, functions::unicode::functions()),
        (Family::Text, functions::regex::functions()),
        (Family::Text, functions::encoding::functions()),
        (Family::Text, functions::crypto::functions()),
        (Family::Text, vec![functions::core::overlay()]),
        (Family::Math, functions::math::functions()),
        (Family::Time, functions::datetime::functions()),
    ];
    let mut all = BTreeMap::new();
    for (family, members) in families {
        for function in members.into_iter().filter(|function| !LEFT_OUT.contains(&function.name())) {
            let ours = ALIASES.iter().filter(|(_, of)| *of == function.name()).map(|(alias, _)| *alias);
            for name in function.aliases().iter().map(String::as_str).chain(ours).chain([function.name()]) {
                all.insert(name.to_owned(), (family, function.clone()));
            }
        }
    }
    all
});

pub fn has(name: &str) -> bool {
    FUNCTIONS.contains_key(name)
}

pub fn names<'a>() -> impl Iterator<Item = &'a str> {
    FUNCTIONS.keys().map(String::as_str)
}

/// What stands between the brackets of its documented call.
pub fn arguments(name: &str) -> Option<&'static str> {
    let usage = FUNCTIONS.get(name)?.1.documentation()?.syntax_example.lines().next()?;
    Some(usage.split_once('(')?.1.rsplit_once(')')?.0)
}

pub fn call(name: &str, args: Vec<Term>, span: Range<usize>) -> Result<Term> {
    let (family, function) = FUNCTIONS.get(name).ok_or_else(|| Error::internal(format!("no function `{name}`")))?;
    if args.iter().any(|arg| arg.ty == Type::Pending) {
        return Ok(Term::null(Type::Pending, span));
    }
    if let ("from_unixtime", Some(zone)) = (name, args.get(1)) {
        let cause = "a timestamp is always in UTC, so this time zone would change nothing";
        return Err(Error::new(Code::InvalidExpression, cause).mend("remove it").spanning(zone.span.clone()));
    }
    let parses_time =
        *family == Family::Time && name.starts_with("to_") && function.name() != "to_char" && args.len() > 1;
    let family = if parses_time { Family::Parsing } else { *family };
    match family {
        Family::Math => args.iter().try_for_each(typing::expect_number)?,
        Family::Time => args.iter().try_for_each(typing::refuse_lookalike)?,
        Family::Text => check_pattern(name, &args)?,
        Family::Parsing => {}
    }
    let offers = args.iter().enumerate().map(|(index, arg)| offers(function.name(), family, index, arg)).collect();
    let Some(takes) = accepted(function, offers) else { return Err(refusal(name, function, &args, span)) };
    let args: Vec<Term> =
        args.into_iter().zip(&takes).map(|(arg, field)| argument(arg, field)).collect::<Result<_>>()?;

    let literals: Vec<Option<ScalarValue>> = args.iter().map(|arg| arg.as_text().map(ScalarValue::from)).collect();
    let scalar_arguments = &literals.iter().map(Option::as_ref).collect::<Vec<_>>();
    let gives = function.return_field_from_args(ReturnFieldArgs { arg_fields: &takes, scalar_arguments });
    let Ok(gives) = gives else { return Err(refusal(name, function, &args, span)) };
    let ty = our_type(gives.data_type());
    Ok(Term::new(
        Op::Call(Box::new(Call { function: function.clone(), takes, gives, keeps_bytes: false })),
        args,
        ty,
        span,
    ))
}

/// The types that an argument may be passed as, the best first.
fn offers(function: &str, family: Family, index: usize, arg: &Term) -> Vec<DataType> {
    use Type::*;
    match &arg.op {
        Op::Call(call) if call.gives.data_type().is_binary() => {
            return vec![call.gives.data_type().clone(), Text.arrow()];
        }
        Op::Literal(value) if matches!(value.data_type(), DataType::Interval(_)) => {
            return vec![value.data_type().clone()];
        }
        _ => {}
    }
    let is_moment = matches!((function, index), ("date_part" | "date_trunc", 1) | ("date_bin", 1..) | ("to_char", 0));
    let types: &[Type] = match (family, arg.ty) {
        (Family::Math, _) if matches!(function, "gcd" | "lcm" | "factorial") => &[Integer],
        (Family::Math, Integer) if index > 0 && matches!(function, "round" | "trunc") => &[Integer],
        (Family::Math, _) => &[Float, Integer],
        (Family::Text, Text) | (Family::Parsing, _) => &[Text],
        (Family::Text, Integer) => &[Integer, Text],
        (Family::Text, _) => &[Text, Integer],
        (Family::Time, Text | Json | Null) if is_moment => &[Timestamp],
        (Family::Time, Json | Null) => &[Text, Integer],
        (Family::Time, Decimal { .. }) if function == "to_timestamp" => return vec![arg.ty.arrow()],
        (Family::Time, Decimal { .. }) => &[Float, Integer],
        (Family::Time, Date) => &[Date, Timestamp],
        (Family::Time, ty) => return vec![ty.arrow()],
    };
    types.iter().map(|ty| ty.arrow()).collect()
}

/// The types that the function wants, for the first combination of offers that it takes.
fn accepted(function: &ScalarUDF, offers: Vec<Vec<DataType>>) -> Option<Vec<FieldRef>> {
    const MOST_TRIED: usize = 256;
    let field = |ty: &DataType| Arc::new(Field::new("", ty.clone(), true));
    let combinations = offers.iter().fold(1, |count, types| (count * types.len()).min(MOST_TRIED));
    let wanted = (0..combinations).find_map(|mut combination| {
        let offered = offers.iter().map(|types| {
            let offer = field(&types[combination % types.len()]);
            combination /= types.len();
            offer
        });
        fields_with_udf(&offered.collect::<Vec<_>>(), function).ok()
    })?;
    let in_micros = wanted.iter().map(|wanted| match wanted.data_type() {
        DataType::Timestamp(..) => field(&DataType::Timestamp(TimeUnit::Microsecond, None)),
        other => field(other),
    });
    Some(in_micros.collect())
}

fn argument(mut arg: Term, wanted: &Field) -> Result<Term> {
    match (&mut arg.op, wanted.data_type()) {
        (Op::Call(call), wanted) if wanted.is_binary() && call.gives.data_type().is_binary() => call.keeps_bytes = true,
        (_, DataType::Interval(_)) => {}
        (_, wanted) => {
            let ty = our_type(wanted);
            if ty != Type::Text {
                typing::refuse_lookalike(&arg)?;
            }
            return Ok(converted(typing::read_as(arg, ty)?, ty));
        }
    }
    Ok(arg)
}

fn our_type(ty: &DataType) -> Type {
    match ty {
        DataType::Null => Type::Null,
        DataType::Boolean => Type::Boolean,
        DataType::Date32 | DataType::Date64 => Type::Date,
        DataType::Timestamp(..) => Type::Timestamp,
        DataType::List(_) => Type::Json,
        DataType::Decimal128(_, scale) => Type::Decimal { scale: scale.unsigned_abs(), fixed: false },
        _ if ty.is_integer() => Type::Integer,
        _ if ty.is_numeric() => Type::Float,
        _ => Type::Text,
    }
}

/// A pattern that is written out is checked before any row is read.
fn check_pattern(name: &str, args: &[Term]) -> Result<()> {
    let Some(pattern) = args.get(1).filter(|_| name.starts_with("regexp_")) else { return Ok(()) };
    let Some(Err(error)) = pattern.as_text().map(regex::Regex::new) else { return Ok(()) };
    let error = error.to_string();
    let reason = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
    Err(Error::new(Code::InvalidExpression, format!("the regular expression is not valid: {reason}"))
        .mend("put a backslash before a character that is meant as it is, as in `\\(`")
        .spanning(pattern.span.clone()))
}

fn refusal(name: &str, function: &ScalarUDF, args: &[Term], span: Range<usize>) -> Error {
    let types: Vec<String> = args.iter().map(|arg| arg.ty.to_string()).collect();
    let usage = function.documentation().and_then(|documentation| documentation.syntax_example.lines().next());
    let mend = usage.map_or("check its arguments".to_owned(), |usage| format!("call it as `{usage}`"));
    typing::mismatch(format!("{} does not take ({})", name.to_uppercase(), types.join(", ")), &mend, span)
}
