//! From cells to columns, in two passes. A `Surveyor` sums up what each column holds, in a `Survey` that merges
//! across slices. A `Reader` then fixes the column's type, and its `Builder`s turn cells into arrays.

mod builder;
mod dates;
mod format;
mod looks;
mod point;
mod reader;
mod reading;
mod returned;
mod shape;
mod survey;

use serde_json::value::RawValue;

pub use builder::Builder;
pub(crate) use format::TimeFormat;
pub(crate) use point::Point;
pub use reader::Reader;
pub(crate) use reading::Reading;
pub use returned::{Origin, Returned};
pub use survey::{Stated, Survey, Surveyor};

/// One value, as its source has it.
#[derive(Debug, Clone, Copy)]
pub enum Cell<'a> {
    Null,
    /// Of a text file, where a value's spelling is all that tells its type. An empty one is null.
    Text(&'a str),
    Json(&'a RawValue),
    /// Of a format that has types: the value as Rowcrew writes it. A timestamp with no `Z` is a local one.
    Typed(crate::Type, &'a str),
}

impl Cell<'_> {
    #[inline]
    pub fn is_null(self) -> bool {
        match self {
            Self::Null => true,
            Self::Text(text) => text.is_empty(),
            Self::Json(value) => value.get() == "null",
            Self::Typed(..) => false,
        }
    }
}

/// How a source spells its values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spelling {
    pub decimal_comma: bool,
}

impl Spelling {
    fn point(self) -> Point {
        if self.decimal_comma { Point::Comma } else { Point::Unstated }
    }
}
