//! Values that are the same for every row of a chunk.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use indexmap::IndexMap;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::run::Watermark;
use rowcrew_contract::{Code, Error, Limits, Literal, Result};

use crate::learn::{Point, Reading};
use crate::{Cell, Locals, Reader, Spelling, Surveyor, Type, Uses, arrow_error, json, parse};

/// Binding reads only their names and types, and running reads their values, so one bound form serves every
/// value of the same shape.
#[derive(Debug, Clone, Default)]
pub struct Parameters {
    /// `PARAM('x')` and `{{param.x}}`.
    pub params: Arc<IndexMap<String, Scalar>>,
    /// `SYS('execution.id')` and `{sys.execution.id}`.
    pub sys: Arc<IndexMap<String, Scalar>>,
    pub locals: Locals,
    /// Binding notes here what it resolves.
    pub uses: Uses,
    /// `NOW()`: when the run began, in microseconds. With `seed` it makes a resume compute the same rows again.
    pub now: i64,
    /// Of this run, node and iteration. A row's random values and idempotency key follow from it and the row's position.
    pub seed: Digest,
    pub extent: Extent,
}

/// How much of a source this run wants.
#[derive(Debug, Clone, Default)]
pub struct Extent {
    /// Where earlier runs have left it, if it is incremental.
    pub after: Option<Arc<Watermark>>,
    /// In a preview.
    pub most_rows: Option<u64>,
}

/// One value, as an array of one row.
#[derive(Debug, Clone)]
pub struct Scalar {
    pub ty: Type,
    pub value: ArrayRef,
}

impl Scalar {
    pub fn text(text: &str) -> Self {
        Self { ty: Type::Text, value: Arc::new(arrow::array::StringArray::from(vec![text])) }
    }

    /// As `ty`, or else in the type that inline rows would learn for it.
    pub fn from_literal(literal: &Literal, ty: Option<Type>) -> Result<Self> {
        let text = literal.to_json();
        // The pipeline file's own limit has been applied to it.
        let limits = Limits { nesting: usize::MAX, ..Limits::default() };
        let cell = Cell::Json(json::validate(&text, &limits)?);
        let ty = ty.filter(|ty| !matches!(ty, Type::Null | Type::Pending)).map_or_else(|| learned(cell), Ok)?;
        Self::read(cell, literal.scalar_text().unwrap_or(&text), ty)
    }

    /// A value from the command line. A decimal takes the scale that it is written with, and with no type it is text.
    pub fn parse(text: &str, ty: Type) -> Result<Self> {
        match ty {
            Type::Text | Type::Null | Type::Pending => Ok(Self::text(text)),
            _ if text.is_empty() => Err(misfit(text, ty)),
            _ => Self::read(Cell::Text(text), text, ty),
        }
    }

    pub fn repeat(&self, rows: usize) -> Result<ArrayRef> {
        arrow::compute::take(&self.value, &UInt32Array::from_value(0, rows), None).map_err(arrow_error)
    }

    fn read(cell: Cell<'_>, text: &str, mut ty: Type) -> Result<Self> {
        if let (Type::Decimal { .. }, false) = (ty, cell.is_null()) {
            ty = Type::Decimal { scale: parse::decimal(text).ok_or_else(|| misfit(text, ty))?.1, fixed: true };
        }
        let mut builder = Reader::declared("", Reading::new(ty, Point::Unstated)).builder(1);
        builder.push(cell).map_err(|error| if error.code == Code::InvalidValue { misfit(text, ty) } else { error })?;
        Ok(Self { ty, value: builder.finish() })
    }
}

fn learned(cell: Cell<'_>) -> Result<Type> {
    let mut surveyor = Surveyor::new(Spelling::default(), &Limits::default());
    let column = surveyor.column("", None)?;
    surveyor.see(column, cell);
    Ok(Reader::resolve("", None, Some(&surveyor.finish()), Spelling::default())?.column().ty)
}

fn misfit(text: &str, ty: Type) -> Error {
    let example = match ty {
        Type::Integer => "42",
        Type::Decimal { .. } | Type::Float => "19.90",
        Type::Boolean => "true",
        Type::Date => "2024-01-31",
        Type::Timestamp => "2024-01-31T10:00:00Z",
        _ => r#"{"ids": [1, 2]}"#,
    };
    Error::new(Code::InvalidParam, format!("the value {} does not fit the type {ty}", excerpt(text)))
        .mend(format!("write it like `{example}`, or give the param another `type`"))
}
