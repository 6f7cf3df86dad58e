//! Values that are the same for every row of a chunk.

use arrow::array::ArrayRef;
use indexmap::IndexMap;
use rowcrew_contract::ids::Digest;

use crate::Type;

/// Binding reads only their names and types, and running reads their values, so one bound form serves every
/// value of the same shape.
#[derive(Debug, Clone, Default)]
pub struct Parameters {
    /// `PARAM('x')` and `{{param.x}}`.
    pub params: IndexMap<String, Scalar>,
    /// `SYS('execution.id')` and `{sys.execution.id}`.
    pub sys: IndexMap<String, Scalar>,
    /// `NOW()`: when the run began, in microseconds. With `seed` it makes a resume compute the same rows again.
    pub now: i64,
    /// Of this run and node. A row's random values follow from it and the row's position.
    pub seed: Digest,
}

/// One value, as an array of one row.
#[derive(Debug, Clone)]
pub struct Scalar {
    pub ty: Type,
    pub value: ArrayRef,
}

impl Scalar {
    pub fn text(text: &str) -> Self {
        Self { ty: Type::Text, value: std::sync::Arc::new(arrow::array::StringArray::from(vec![text])) }
    }
}
