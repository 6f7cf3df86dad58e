//! JSON that is read and written as text, so that no number passes through a float.

mod path;
mod read;
mod write;

pub use path::{JsonPath, Step};
pub(crate) use read::unquote_or_keep;
pub use read::{Kind, compact, elements, fields, kind, string, validate};
pub use serde_json::value::RawValue;
pub use write::{JsonWriter, RowWriter, write_string};
