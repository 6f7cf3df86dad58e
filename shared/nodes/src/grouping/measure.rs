//! An aggregate call, and the way in which its values are accumulated.

use arrow::array::ArrayRef;
use rowcrew_contract::{Limits, Result};
use rowcrew_expr::{Aggregate, AggregateCall};
use rowcrew_rows::records::{Codec, Encoded};
use rowcrew_rows::{Column, Type};

use super::json;

pub struct Measure {
    pub call: AggregateCall,
    pub(super) method: Method,
    /// Of its values, where they are held as bytes. Json that is to be ordered has its rank before it.
    pub(super) codec: Codec,
    pub(super) limits: Limits,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Method {
    Count,
    /// There are only nulls to go by.
    Null,
    Total,
    FloatTotal,
    Pick(Pick),
    Join,
    /// Counts the values, and then picks the middle two as all of them pass in order.
    Middle,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Pick {
    First,
    Last,
    Least,
    Greatest,
    /// A second row is a failure.
    Only,
}

impl Measure {
    pub fn new(call: AggregateCall, limits: &Limits) -> Result<Self> {
        let ty = call.value_type().unwrap_or(Type::Null);
        let method = match call.function {
            Aggregate::Count => Method::Count,
            Aggregate::First => Method::Pick(Pick::First),
            Aggregate::Last => Method::Pick(Pick::Last),
            Aggregate::StringAgg | Aggregate::ArrayAgg => Method::Join,
            _ if matches!(ty, Type::Null | Type::Pending) => Method::Null,
            Aggregate::Min => Method::Pick(Pick::Least),
            Aggregate::Max => Method::Pick(Pick::Greatest),
            Aggregate::Sum | Aggregate::Avg if ty == Type::Float => Method::FloatTotal,
            Aggregate::Sum | Aggregate::Avg => Method::Total,
            Aggregate::Median => Method::Middle,
        };
        let codec = if ranks_json(method, ty) { Codec::new([Type::Text, ty]) } else { Codec::new([ty]) }?;
        Ok(Self { call, method, codec, limits: *limits })
    }

    /// In place of `FIRST`: a group must have one row, or it is `pivot_duplicate`.
    pub fn of_only_row(self) -> Self {
        Self { method: Method::Pick(Pick::Only), ..self }
    }

    pub fn operands(&self) -> impl Iterator<Item = Column> {
        self.call.operands.iter().map(|operand| Column::new(&self.call.result.name, operand.ty()))
    }

    /// Its values also travel one by one, to be sorted.
    pub fn needs_values(&self) -> bool {
        self.method == Method::Middle || self.call.distinct
    }

    /// Equal for equal values, and in their order.
    pub fn sortable(&self, values: &ArrayRef) -> Result<Encoded> {
        self.codec.encode_keys(&[json::canonical(self.value_type(), values)?])
    }

    pub fn keeps_nulls(&self) -> bool {
        matches!(self.call.function, Aggregate::First | Aggregate::Last | Aggregate::ArrayAgg)
    }

    pub(super) fn value_type(&self) -> Type {
        self.call.value_type().unwrap_or(Type::Null)
    }

    pub(super) fn ranks_json(&self) -> bool {
        ranks_json(self.method, self.value_type())
    }

    /// The bytes of the values that it may pick.
    pub(super) fn cells(&self, values: &ArrayRef) -> Result<Encoded> {
        match self.method {
            _ if self.ranks_json() => self.codec.encode(&[json::canonical(Type::Json, values)?, values.clone()]),
            Method::Pick(Pick::Least | Pick::Greatest) => self.codec.encode_keys(std::slice::from_ref(values)),
            _ => self.codec.encode(std::slice::from_ref(values)),
        }
    }
}

impl Pick {
    #[inline]
    pub(super) fn prefers(self, later: &[u8], earlier: &[u8]) -> bool {
        match self {
            Self::First | Self::Only => false,
            Self::Last => true,
            Self::Least => later < earlier,
            Self::Greatest => later > earlier,
        }
    }
}

fn ranks_json(method: Method, ty: Type) -> bool {
    ty == Type::Json && matches!(method, Method::Pick(Pick::Least | Pick::Greatest))
}
