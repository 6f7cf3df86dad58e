//! A name that stands for a value: a column or a parameter, perhaps with a path into it.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, StringArray};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::JsonPath;
use rowcrew_rows::{Chunk, FrameKind, Parameters, Positions, RowFailure, Type, Use};
use serde_json::value::RawValue;

use crate::linked::{Linked, malformed};
use crate::{Evaluated, Scope, locals};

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
    /// Of the Loop that owns this frame.
    Item(usize),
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
    /// A frame's owner, and a place among its values.
    Local(usize, usize),
    /// A field that this iteration's item lacks, and may.
    Unset(usize),
    LoopIndex,
    Linked(Arc<Linked>),
}

impl Reference {
    /// `name` may end in a path, as in `address.city`.
    pub(crate) fn bind(space: Namespace, name: &str, source: &str, span: Range<usize>, scope: &Scope) -> Result<Self> {
        if space == Namespace::Node {
            let (linked, steps) = Linked::of_text(name, scope.parameters)?;
            let (column, path) = (linked.column(), (!steps.is_empty()).then(|| JsonPath::from_steps(steps)));
            let ty = if path.is_some() { type_inside(column.ty, &column.name)? } else { column.ty };
            return Ok(Self { origin: Origin::Linked(linked), path, ty, source: source.to_owned(), span });
        }
        let (name, path) = split_path(space, name, scope);
        let (origin, mut ty) = Origin::resolve(space, name, scope)?;
        match origin {
            Origin::Column(at) => scope.parameters.uses.note(|| Use::Column(at)),
            Origin::Absent | Origin::Unset(_) => scope.parameters.uses.note(|| Use::Absent(name.to_owned())),
            _ => {}
        }
        let path = if path.is_empty() {
            None
        } else {
            ty = type_inside(ty, name)?;
            Some(parse_path(path)?)
        };
        Ok(Self { origin, path, ty, source: source.to_owned(), span })
    }

    pub fn param(name: &str, scope: &Scope) -> Result<Self> {
        Self::bind(Namespace::Param, name, name, 0..0, scope)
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

    /// It is an item's value, a variable or a binding: the same for all rows, but data and not the user's own words.
    pub fn reads_local(&self) -> bool {
        matches!(self.origin, Origin::Local(..) | Origin::Unset(_) | Origin::LoopIndex)
            || (self.reads_link() && !self.reads_column())
    }

    /// Only these can fail a row.
    pub fn reads_link(&self) -> bool {
        matches!(self.origin, Origin::Linked(_))
    }

    /// If it reads an item that lacks its path: the names or the value that stood where the path ends.
    pub fn lacking(&self, parameters: &Parameters) -> Option<String> {
        let (Origin::Local(owner, _) | Origin::Unset(owner)) = self.origin else { return None };
        let frame = locals::frame(parameters, owner).filter(|frame| matches!(frame.kind, FrameKind::Item { .. }))?;
        match self.origin {
            Origin::Local(_, at) => locals::path_ends(self.path.as_ref()?, &frame.values[at]),
            _ => Some(locals::listed(frame.schema.names())),
        }
    }

    /// One value for each row. A row whose link is broken fails them all.
    pub fn evaluate(&self, chunk: &Chunk, parameters: &Parameters) -> Result<ArrayRef> {
        let Evaluated { values, failures } = self.evaluate_each(chunk, parameters)?;
        failures.into_iter().next().map_or(Ok(values), |failure| Err(failure.error))
    }

    pub fn evaluate_each(&self, chunk: &Chunk, parameters: &Parameters) -> Result<Evaluated> {
        let Evaluated { mut values, mut failures } = match &self.origin {
            Origin::Linked(linked) if linked.differs_by_row => linked.read(&chunk.positions, None, parameters)?,
            Origin::Linked(linked) => {
                let Evaluated { values, failures } = linked.read(&Positions::of_source(0, 1), None, parameters)?;
                let of_all =
                    failures.iter().flat_map(|one| (0..chunk.len()).map(|row| RowFailure { row, ..one.clone() }));
                Evaluated { values, failures: of_all.collect() }
            }
            origin => Evaluated { values: origin.read(chunk, parameters)?, failures: Vec::new() },
        };
        failures.iter_mut().for_each(|failure| failure.error.cause.push_str(&format!(", in `{}`", self.source)));
        if let (Some(path), Type::Json) = (&self.path, self.ty) {
            values = follow(path, &values);
        }
        Ok(Evaluated { values: crate::eval::repeated(values, chunk.len())?, failures })
    }
}

impl Origin {
    pub(crate) fn resolve(space: Namespace, name: &str, scope: &Scope) -> Result<(Self, Type)> {
        let Parameters { params, sys, uses, .. } = scope.parameters;
        match space {
            Namespace::Column if let Some(bound) = locals::binding(name, scope.parameters) => Ok(bound),
            Namespace::Column => Ok(match scope.schema.resolve(name)? {
                Some(index) => (Self::Column(index), scope.schema.columns[index].ty),
                None => (Self::Absent, scope.schema.absent.unwrap_or(Type::Null)),
            }),
            Namespace::Param if let Some(given) = locals::given_param(name, scope.parameters) => Ok(given),
            Namespace::Param => match params.get(name).inspect(|_| uses.note(|| Use::Param(name.to_owned()))) {
                Some(scalar) => Ok((Self::Param(name.to_owned()), scalar.ty)),
                None => Err(Error::unknown(Code::UnknownParam, "param", name, params.keys().map(String::as_str))),
            },
            Namespace::Sys if name == "loop.index" => locals::loop_index(scope.parameters),
            Namespace::Sys => match sys.get(name).inspect(|_| uses.note(|| Use::Sys(name.to_owned()))) {
                Some(scalar) => Ok((Self::Sys(name.to_owned()), scalar.ty)),
                None => {
                    Err(Error::unknown(Code::UnknownVariable, "system value", name, sys.keys().map(String::as_str)))
                }
            },
            Namespace::Variable => locals::variable(name, scope.parameters),
            Namespace::Item(owner) => locals::item_field(owner, name, scope.parameters),
            Namespace::Node => Err(malformed(Code::InvalidTemplate)),
        }
    }

    pub(crate) fn is_column(&self) -> bool {
        matches!(self, Self::Column(_) | Self::Absent) || matches!(self, Self::Linked(linked) if linked.differs_by_row)
    }

    /// A column's values, or a parameter's one value.
    pub(crate) fn read(&self, chunk: &Chunk, parameters: &Parameters) -> Result<ArrayRef> {
        let found = match self {
            Self::Column(index) => chunk.columns.get(*index),
            Self::Linked(_) => None,
            Self::Absent => return Ok(Type::Null.nulls(chunk.len())),
            Self::Unset(_) => return Ok(Type::Null.nulls(1)),
            Self::LoopIndex => return locals::read_loop_index(parameters),
            Self::Local(owner, at) => locals::frame(parameters, *owner).and_then(|frame| frame.values.get(*at)),
            Self::Param(name) => parameters.params.get(name).map(|scalar| &scalar.value),
            Self::Sys(name) => parameters.sys.get(name).map(|scalar| &scalar.value),
        };
        found.cloned().ok_or_else(|| Error::internal(format!("{self:?} was bound, but is not there to read")))
    }
}

impl Namespace {
    pub(crate) fn knows(self, name: &str, scope: &Scope) -> bool {
        match self {
            Self::Column => scope.schema.find(name) != Ok(None) || locals::is_bound(name, scope.parameters),
            Self::Param => scope.parameters.params.contains_key(name),
            Self::Variable => locals::variable(name, scope.parameters).is_ok(),
            Self::Item(owner) => {
                locals::frame(scope.parameters, owner).is_some_and(|item| item.schema.find(name) != Ok(None))
            }
            Self::Sys | Self::Node => true,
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
