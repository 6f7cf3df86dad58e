//! A name that stands for a value: a column or a parameter, perhaps with a path into it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Chunk, Parameters, Type};
use serde_json::value::RawValue;

use crate::Scope;

/// One reference of a template.
#[derive(Debug, Clone)]
pub struct Reference {
    origin: Origin,
    path: Option<JsonPath>,
    ty: Type,
    source: String,
    span: Range<usize>,
}

/// The kinds of name. Templates and expressions spell them differently, and resolve them alike.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Namespace {
    Column,
    Param,
    Sys,
    Variable,
    Item,
    Node,
}

/// Where a name's value is found when rows are evaluated.
#[derive(Debug, Clone)]
pub(crate) enum Origin {
    Column(usize),
    /// A column that the stream lacks, and may.
    Absent,
    Param(String),
    Sys(String),
}

impl Reference {
    /// `name` may end in a path, as in `address.city`.
    pub(crate) fn bind(space: Namespace, name: &str, source: &str, span: Range<usize>, scope: &Scope) -> Result<Self> {
        let (name, path) = split_path(space, name, scope);
        let (origin, mut ty) = Origin::resolve(space, name, scope)?;
        let path = if path.is_empty() {
            None
        } else {
            ty = type_inside(ty, name)?;
            Some(parse_path(path)?).filter(|_| ty == Type::Json)
        };
        Ok(Self { origin, path, ty, source: source.to_owned(), span })
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    /// As it was written, braces and all.
    pub fn source(&self) -> &str {
        &self.source
    }

    pub fn span(&self) -> Range<usize> {
        self.span.clone()
    }

    pub fn reads_column(&self) -> bool {
        self.origin.is_column()
    }

    /// One value for each row.
    pub fn evaluate(&self, chunk: &Chunk, parameters: &Parameters) -> Result<ArrayRef> {
        let mut values = self.origin.read(chunk, parameters)?;
        if let Some(path) = &self.path {
            values = follow(path, &values);
        }
        crate::eval::repeated(values, chunk.len())
    }
}

impl Origin {
    pub(crate) fn resolve(space: Namespace, name: &str, scope: &Scope) -> Result<(Self, Type)> {
        let Parameters { params, sys, .. } = scope.parameters;
        let unset = |cause: String, mend: &str| Err(Error::new(Code::UnknownVariable, cause).mend(mend));
        match space {
            Namespace::Column => Ok(match scope.schema.resolve(name)? {
                Some(index) => (Self::Column(index), scope.schema.columns[index].ty),
                None => (Self::Absent, scope.schema.absent.unwrap_or(Type::Null)),
            }),
            Namespace::Param => match params.get(name) {
                Some(scalar) => Ok((Self::Param(name.to_owned()), scalar.ty)),
                None => Err(Error::unknown(Code::UnknownParam, "param", name, params.keys().map(String::as_str))),
            },
            Namespace::Sys => match sys.get(name) {
                Some(scalar) => Ok((Self::Sys(name.to_owned()), scalar.ty)),
                None => {
                    Err(Error::unknown(Code::UnknownVariable, "system value", name, sys.keys().map(String::as_str)))
                }
            },
            Namespace::Variable => {
                unset(format!("nothing sets the variable `{name}`"), "read a param or a column instead")
            }
            Namespace::Item => unset("there is no `item` outside a loop".into(), "read a column of the row instead"),
            Namespace::Node => Err(no_other_nodes()),
        }
    }

    pub(crate) fn is_column(&self) -> bool {
        matches!(self, Self::Column(_) | Self::Absent)
    }

    /// A column's values, or a parameter's one value.
    pub(crate) fn read(&self, chunk: &Chunk, parameters: &Parameters) -> Result<ArrayRef> {
        let found = match self {
            Self::Column(index) => chunk.columns.get(*index),
            Self::Absent => return Ok(Type::Null.nulls(chunk.len())),
            Self::Param(name) => parameters.params.get(name).map(|scalar| &scalar.value),
            Self::Sys(name) => parameters.sys.get(name).map(|scalar| &scalar.value),
        };
        found.cloned().ok_or_else(|| Error::internal(format!("{self:?} was bound, but is not there to read")))
    }
}

impl Namespace {
    pub(crate) fn knows(self, name: &str, scope: &Scope) -> bool {
        match self {
            Self::Column => scope.schema.find(name) != Ok(None),
            Self::Param => scope.parameters.params.contains_key(name),
            Self::Sys | Self::Variable | Self::Item | Self::Node => true,
        }
    }
}

/// A name may itself hold dots and brackets, so the longest known one wins. Backticks say where it ends.
pub(crate) fn split_path<'a>(space: Namespace, text: &'a str, scope: &Scope) -> (&'a str, &'a str) {
    if space.knows(text, scope) {
        return (text, "");
    }
    if let Some(quoted) = text.strip_prefix('`').and_then(|rest| rest.split_once('`')) {
        return quoted;
    }
    let cuts: Vec<usize> = text.match_indices(['.', '[']).map(|(at, _)| at).take(scope.limits.nesting).collect();
    let known = cuts.iter().rev().find(|cut| space.knows(&text[..**cut], scope));
    text.split_at(known.copied().unwrap_or(text.len()))
}

pub(crate) fn parse_path(path: &str) -> Result<JsonPath> {
    JsonPath::parse(path.strip_prefix('.').unwrap_or(path))
}

pub(crate) fn no_other_nodes() -> Error {
    Error::new(Code::UnknownVariable, "`$('…')` cannot read another node's rows here")
        .mend("carry the column along in the stream")
}

/// The type of what a path finds in a value of `ty`.
pub(crate) fn type_inside(ty: Type, name: &str) -> Result<Type> {
    let mismatch = Error::new(Code::TypeMismatch, format!("`{name}` is {ty}, and only json has fields and elements"));
    match ty {
        Type::Json | Type::Null | Type::Pending => Ok(ty),
        Type::Text => Err(mismatch.mend("if it holds JSON, declare it `json` or read it with PARSE_JSON")),
        _ => Err(mismatch.mend("remove the path")),
    }
}

/// What `path` finds in each value of a json column. JSON's `null` and a missing field are null.
pub(crate) fn follow(path: &JsonPath, values: &dyn Array) -> ArrayRef {
    let found = values.as_string::<i32>().iter().map(|json| find(path, json?));
    Arc::new(found.collect::<StringArray>())
}

pub(crate) fn find<'a>(path: &JsonPath, json: &'a str) -> Option<&'a str> {
    let value: &RawValue = serde_json::from_str(json).ok()?;
    path.find(value).map(RawValue::get).filter(|found| *found != "null")
}
