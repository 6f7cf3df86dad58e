//! Values of a `json` column are equal, and in order, as they are in an expression: by what each holds.

use arrow::array::ArrayRef;
use rowcrew_contract::Result;
use rowcrew_rows::Type;

use crate::comparable;

/// A set of the kinds of value that have an order among themselves.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Kinds(pub u8);

impl Kinds {
    const NUMBER: Self = Self(1);
    const STRING: Self = Self(2);
    const BOOLEAN: Self = Self(4);
    const NESTED: Self = Self(8);

    pub fn of(value: &str) -> Self {
        match value.as_bytes().first() {
            Some(b'"') => Self::STRING,
            Some(b't' | b'f') => Self::BOOLEAN,
            Some(b'[' | b'{') => Self::NESTED,
            _ => Self::NUMBER,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }

    pub fn have_an_order(self) -> bool {
        self.0.count_ones() <= 1 && self != Self::NESTED
    }
}

/// A column of the same Arrow type in which `1.50` is `1.5`. Only json has several spellings of a value.
pub fn canonical(ty: Type, column: &ArrayRef) -> Result<ArrayRef> {
    if ty == Type::Json { comparable::json_values(column) } else { Ok(column.clone()) }
}
