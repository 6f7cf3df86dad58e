//! Rows as a database gives or takes them: each value as text, which loses nothing and can be stored.

use rowcrew_contract::format::Format;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::{self, Kind, RawValue};
use rowcrew_rows::{Type, text};
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Rows {
    pub fields: Vec<Field>,
    count: usize,
    /// All values, row by row, with nothing between them.
    text: String,
    /// For each value its length and its kind, seven bits a byte.
    #[serde(with = "as_bytes")]
    marks: Vec<u8>,
}

impl Format for Rows {
    const NAME: &'static str = "database rows";
    const VERSION: u32 = 1;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// What the database's type stands for.
    pub ty: Option<Type>,
    /// Otherwise it may hold values that are not of `ty`, and its type is then learned from them.
    pub is_sure: bool,
    pub is_key: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Value<'a> {
    Null,
    Text(&'a str),
    Number(&'a str),
}

const NULL: usize = 0;
const TEXT: usize = 1;
const NUMBER: usize = 2;

impl Field {
    pub(super) fn sure(name: &str, ty: Type) -> Self {
        Self { is_sure: true, ..Self::claimed(name, Some(ty)) }
    }

    pub(super) fn claimed(name: &str, ty: Option<Type>) -> Self {
        Self { name: name.to_owned(), ty, is_sure: false, is_key: false }
    }
}

impl<'a> Value<'a> {
    pub fn text(self) -> Option<&'a str> {
        match self {
            Self::Null => None,
            Self::Text(text) | Self::Number(text) => Some(text),
        }
    }

    pub(super) fn write_json(self, out: &mut String) {
        match self {
            Self::Null => out.push_str("null"),
            Self::Text(text) => json::write_string(text, out),
            Self::Number(digits) => out.push_str(digits),
        }
    }
}

impl Rows {
    pub fn len(&self) -> usize {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    pub fn bytes(&self) -> usize {
        self.text.len() + self.marks.len()
    }

    /// Row by row.
    pub fn values(&self) -> impl Iterator<Item = Value<'_>> {
        let (mut marks, mut text) = (self.marks.iter(), self.text.as_str());
        std::iter::from_fn(move || {
            let mut mark = 0;
            for shift in (0..usize::BITS).step_by(7) {
                let byte = marks.next()?;
                mark |= usize::from(byte & 0x7f) << shift;
                if *byte < 0x80 {
                    break;
                }
            }
            let value;
            (value, text) = text.split_at_checked(mark >> 2)?;
            Some(match mark & 3 {
                NULL => Value::Null,
                TEXT => Value::Text(value),
                _ => Value::Number(value),
            })
        })
    }

    /// Each row as a JSON object, in which it can wait for its types.
    pub fn objects(&self) -> impl Iterator<Item = String> {
        let mut values = self.values();
        (0..self.count).map(move |_| {
            let mut object = String::from("{");
            for (field, value) in self.fields.iter().zip(&mut values) {
                object.push_str(if object.len() > 1 { "," } else { "" });
                json::write_string(&field.name, &mut object);
                object.push(':');
                value.write_json(&mut object);
            }
            object + "}"
        })
    }

    /// The reverse of `objects`, with these names for fields. What an object lacks is null.
    pub fn of_objects<'a>(names: &[&str], objects: impl Iterator<Item = Option<&'a str>>) -> Result<Self> {
        let mut rows =
            Self { fields: names.iter().map(|name| Field::claimed(name, None)).collect(), ..Self::default() };
        for object in objects {
            let parsed = serde_json::from_str::<&RawValue>(object.unwrap_or("{}")).ok().and_then(json::fields);
            let found = parsed.ok_or_else(|| Error::new(Code::CorruptState, "a stored row is no JSON object"))?;
            for (place, name) in names.iter().enumerate() {
                let likely = found.get(place).into_iter();
                match likely.chain(&found).find(|(known, _)| known == name).map(|(_, value)| *value) {
                    Some(value) if json::kind(value) == Kind::Number => rows.push(Value::Number(value.get())),
                    value => rows.push(value.and_then(json::string).as_deref().map_or(Value::Null, Value::Text)),
                }
            }
            rows.end_row();
        }
        Ok(rows)
    }

    pub fn first(&self) -> Self {
        let mut first = Self { fields: self.fields.clone(), count: self.count.min(1), ..Self::default() };
        self.values().take(self.fields.len()).for_each(|value| first.push(value));
        first
    }

    /// Leaves the fields, and no rows.
    pub(super) fn clear(&mut self) {
        self.count = 0;
        self.text.clear();
        self.marks.clear();
    }

    pub(super) fn end_row(&mut self) {
        self.count += 1;
    }

    pub(super) fn push(&mut self, value: Value) {
        match value {
            Value::Null => self.push_with(NULL, |_| ()),
            Value::Text(text) => self.push_text(|out| out.push_str(text)),
            Value::Number(digits) => self.push_number(|out| out.push_str(digits)),
        }
    }

    pub(super) fn push_text(&mut self, write: impl FnOnce(&mut String)) {
        self.push_with(TEXT, write);
    }

    /// As JSON spells one.
    pub(super) fn push_number(&mut self, write: impl FnOnce(&mut String)) {
        self.push_with(NUMBER, write);
    }

    pub(super) fn push_integer(&mut self, number: impl itoa::Integer) {
        self.push(Value::Number(itoa::Buffer::new().format(number)));
    }

    pub(super) fn push_float(&mut self, number: f64) {
        self.push_with(if number.is_finite() { NUMBER } else { TEXT }, |out| text::write_float(number, out));
    }

    /// By its own shortest digits: widening 0.1 would make it 0.10000000149.
    pub(super) fn push_single(&mut self, number: f32) {
        self.push_float(format!("{number:e}").parse().unwrap_or(number.into()));
    }

    /// One that is not zoned is a reading of some clock, which a declared `timezone` may name.
    pub(super) fn push_timestamp(&mut self, micros: i64, is_zoned: bool) {
        self.push_text(|out| {
            text::write_timestamp(micros, out);
            out.truncate(out.len() - usize::from(!is_zoned));
        });
    }

    pub(super) fn push_bytes(&mut self, bytes: &[u8]) {
        self.push_text(|out| out.extend(["\\x", &hex::encode(bytes)]));
    }

    pub(super) fn push_utf8(&mut self, bytes: &[u8], column: usize) -> Result<()> {
        let text = str::from_utf8(bytes).map_err(|_| {
            Error::new(Code::InvalidEncoding, format!("a value of `{}` is not UTF-8", self.fields[column].name))
                .mend("mend it, or read it as bytes with a `CAST` in a `query`")
        })?;
        self.push(Value::Text(text));
        Ok(())
    }

    #[inline]
    fn push_with(&mut self, kind: usize, write: impl FnOnce(&mut String)) {
        let start = self.text.len();
        write(&mut self.text);
        let mut mark = (self.text.len() - start) << 2 | kind;
        while mark >= 0x80 {
            self.marks.push(mark as u8 | 0x80);
            mark >>= 7;
        }
        self.marks.push(mark as u8);
    }

    /// The same for the same values, however they are cut into batches.
    pub(super) fn hash_into(&self, [text, marks]: &mut [xxhash_rust::xxh3::Xxh3Default; 2]) {
        text.update(self.text.as_bytes());
        marks.update(&self.marks);
    }
}

/// Serde would write a `Vec<u8>` number by number.
mod as_bytes {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(bytes)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        bytes::Bytes::deserialize(deserializer).map(Vec::from)
    }
}
