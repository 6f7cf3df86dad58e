//! The values of a run's params.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_pipeline::Param;
use rowcrew_rows::{Declared, Scalar, Type};

/// A param with a problem is `Pending`, so that what reads it is not blamed too.
pub(crate) fn resolve(
    declared: &IndexMap<String, Param>,
    given: &BTreeMap<String, String>,
    problems: &mut Vec<Error>,
) -> IndexMap<String, Scalar> {
    for name in given.keys().filter(|name| !declared.contains_key(*name)) {
        problems.push(
            Error::unknown(Code::UnknownParam, "param", name, declared.keys().map(String::as_str)).under("params"),
        );
    }
    let values = declared.iter().map(|(name, param)| {
        let value = value(name, param, given.get(name)).unwrap_or_else(|problem| {
            problems.push(problem.under(name).under("params"));
            Scalar { ty: Type::Pending, value: Type::Pending.nulls(1) }
        });
        (name.clone(), value)
    });
    values.collect()
}

/// Its default, and the type that a given value must have.
pub(crate) fn default_and_type(name: &str, param: &Param) -> Result<(Option<Scalar>, Option<Type>)> {
    let declared = param.ty.as_deref().map(type_named).transpose()?;
    let default = param.default.as_ref().map(|default| default_value(default, declared)).transpose();
    let default = default.map_err(|error| misfit("the default", name, &error).under("default"))?;
    let implied = default.as_ref().map(|default| default.ty).filter(|ty| *ty != Type::Null);
    Ok((default, declared.or(implied)))
}

fn misfit(what: &str, name: &str, error: &Error) -> Error {
    Error::new(Code::InvalidParam, format!("{what} of the param `{name}` does not fit: {}", error.cause))
        .mend("give a value of that type, or change the param's `type`")
}

fn value(name: &str, param: &Param, given: Option<&String>) -> Result<Scalar> {
    let (default, ty) = default_and_type(name, param)?;
    let Some(given) = given else {
        let missing =
            || Error::new(Code::MissingParam, format!("the param `{name}` has no default, and was not given"));
        return default.ok_or_else(|| missing().mend(format!("pass `--param {name}=VALUE`")));
    };
    Scalar::parse(given, ty.unwrap_or(Type::Text)).map_err(|error| misfit("the value", name, &error))
}

fn default_value(default: &Literal, declared: Option<Type>) -> Result<Scalar> {
    match (default.scalar_text(), declared) {
        // Read as a given value is, so that a decimal takes the places that it is written with.
        (Some(text), Some(ty @ Type::Decimal { .. })) => Scalar::parse(text, ty),
        _ => Scalar::from_literal(default, declared),
    }
}

fn type_named(name: &str) -> Result<Type> {
    Declared::named(name).ty()
}
