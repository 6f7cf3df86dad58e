//! Reading and making json values.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, StringArray};
use rowcrew_contract::{Code, Limits, Result};
use rowcrew_rows::json::{self, JsonPath, JsonWriter, RawValue, Step};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Type, build_texts};

use super::{Faults, at};
use crate::reference::find;
use crate::term::Term;

/// The field or element that each row's key names.
pub fn element(values: &ArrayRef, key_type: Type, keys: &ArrayRef) -> ArrayRef {
    let keys = TextWriter::new(key_type, keys);
    let values = values.as_string::<i32>().iter().enumerate();
    let found = values.map(|(row, value)| find(&JsonPath::from_steps(vec![Step::Field(keys.get(row)?)]), value?));
    Arc::new(found.collect::<StringArray>())
}

pub fn contains(values: &ArrayRef, wanted: &str) -> BooleanArray {
    let text = |value: &RawValue| json::string(value).unwrap_or(value.get().into()).into_owned();
    let holds = |value: &RawValue| match json::elements(value) {
        Some(elements) => elements.into_iter().any(|element| text(element) == wanted),
        None => text(value).contains(wanted),
    };
    values.as_string::<i32>().iter().map(|value| serde_json::from_str(value?).ok().map(holds)).collect()
}

/// Each value as JSON. Null stays null.
pub fn written(ty: Type, values: &ArrayRef) -> Result<ArrayRef> {
    let (writer, nulls) = (JsonWriter::new(ty, values), values.logical_nulls());
    build_texts(values.len(), |row, text| {
        writer.write(row, text);
        nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row))
    })
}

/// An object with these names, or else a list.
pub fn gather(names: Option<&[String]>, terms: &[Term], values: &[ArrayRef], rows: usize) -> Result<ArrayRef> {
    let writers: Vec<_> =
        terms.iter().zip(values).map(|(term, values)| (JsonWriter::new(term.ty, values), values.len())).collect();
    let (opening, closing) = if names.is_some() { ('{', '}') } else { ('[', ']') };
    build_texts(rows, |row, text| {
        text.push(opening);
        for (index, (writer, len)) in writers.iter().enumerate() {
            text.extend((index > 0).then_some(','));
            if let Some(names) = names {
                json::write_string(&names[index], text);
                text.push(':');
            }
            writer.write(at(*len, row), text);
        }
        text.push(closing);
        true
    })
}

pub fn parse(texts: &ArrayRef, limits: &Limits, faults: &mut Faults) -> Result<ArrayRef> {
    let texts = texts.as_string::<i32>();
    build_texts(texts.len(), |row, text| {
        if texts.is_null(row) {
            return false;
        }
        let value = json::validate(texts.value(row), limits).map_err(|mut error| {
            if error.code == Code::LimitExceeded {
                return error;
            }
            error.code = Code::CastFailed;
            error.mend("mend the value, or use `TRY_CAST(x AS json)` to get null instead")
        });
        let Some(value) = faults.keep(row, value) else { return false };
        json::compact(value, text);
        text != "null"
    })
}
