//! Serde over the tree. It stops at the first fault, and notes unknown keys on the way.

use std::cell::RefCell;
use std::fmt::Display;
use std::str::FromStr;

use rowcrew_contract::Literal;
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use super::fault::{Fault, FaultKind};
use crate::tree::{Entries, Entry, Tree, Value, is_true};
use crate::values::ONE_OR_MANY;

type Result<T> = std::result::Result<T, Fault>;

/// A key that nothing read.
pub(super) struct Stray {
    pub path: Vec<String>,
    /// The keys that its mapping takes. Serde does not tell them for a value with two shapes.
    pub known: Option<&'static [&'static str]>,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub tree: &'a Tree,
    pub strays: &'a RefCell<Vec<Stray>>,
}

impl<'a> Cursor<'a> {
    /// Reads a child, and puts `step` before the paths of what went wrong in it.
    fn descend<'de, S: DeserializeSeed<'de>>(self, step: impl Display, tree: &'a Tree, seed: S) -> Result<S::Value> {
        let earlier = self.strays.borrow().len();
        let value = seed.deserialize(Self { tree, ..self });
        for stray in &mut self.strays.borrow_mut()[earlier..] {
            stray.path.insert(0, step.to_string());
        }
        value.map_err(|fault| fault.under(step))
    }

    fn mismatch(self, expected: &str) -> Fault {
        Fault::mismatch(expected, &self.tree.describe())
    }

    /// For a number or a boolean, which quotes would have made text.
    fn unquoted_mismatch(self, expected: &str, fits: impl Fn(&Value) -> bool) -> Fault {
        match &self.tree.value {
            Value::Text(text) if fits(&Value::plain(text)) => self.mismatch(expected).mend("remove the quotes"),
            _ => self.mismatch(expected),
        }
    }

    fn integer<T: FromStr + Display>(self, least: T, most: T) -> Result<T> {
        let Value::Number(digits) = &self.tree.value else {
            return Err(self.unquoted_mismatch("a whole number", |value| matches!(value, Value::Number(_))));
        };
        digits.parse().map_err(|_| match digits {
            _ if digits.contains(['.', 'e', 'E']) => self.mismatch("a whole number"),
            _ if digits.starts_with('-') => self.mismatch(&format!("a whole number of at least {least}")),
            _ => self.mismatch(&format!("a whole number of at most {most}")),
        })
    }

    fn fields(self, entries: &'a Entries, known: Option<&'static [&'static str]>) -> Fields<'a> {
        Fields { cursor: self, entries: entries.iter(), known, current: None }
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $ty:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.integer(<$ty>::MIN, <$ty>::MAX)?)
        }
    )*};
}

macro_rules! same_as {
    ($($method:ident($($ignored:ty),*) $other:ident,)*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value> {
            self.$other(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Cursor<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.tree.value {
            Value::Null | Value::Omitted => visitor.visit_unit(),
            Value::Boolean(_) => self.deserialize_bool(visitor),
            Value::Number(digits) => match (digits.parse(), digits.parse()) {
                (Ok(natural), _) => visitor.visit_u64(natural),
                (_, Ok(negative)) => visitor.visit_i64(negative),
                _ => self.deserialize_f64(visitor),
            },
            Value::Text(text) => visitor.visit_str(text),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.tree.value {
            Value::Boolean(text) => visitor.visit_bool(is_true(text)),
            _ => Err(self.unquoted_mismatch("`true` or `false`", |value| matches!(value, Value::Boolean(_)))),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Value::Number(digits) = &self.tree.value else {
            return Err(self.unquoted_mismatch("a number", |value| matches!(value, Value::Number(_))));
        };
        let number = digits.parse().ok().filter(|number: &f64| number.is_finite());
        visitor.visit_f64(number.ok_or_else(|| self.mismatch("a smaller number"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.tree.text() {
            Some(text) => visitor.visit_str(text),
            None => {
                Err(self.mismatch("text").mend("write one value, in quotes if it is `null` or starts with `{` or `[`"))
            }
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.tree.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &'static str, visitor: V) -> Result<V::Value> {
        match (name, &self.tree.value) {
            (Literal::EXACT, Value::Number(digits)) => visitor.visit_bytes(digits.as_bytes()),
            (ONE_OR_MANY, Value::List(_)) => self.deserialize_seq(visitor),
            _ => visitor.visit_newtype_struct(self),
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.tree.value {
            Value::List(items) => visitor.visit_seq(Items { cursor: self, items: items.iter().enumerate() }),
            _ => Err(self.mismatch("a list").mend("write it as `[a, b]`, or as lines that start with `- `")),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        match &self.tree.value {
            Value::List(items) if items.len() == length => self.deserialize_seq(visitor),
            _ => Err(self.mismatch(&format!("a list of {length} values"))),
        }
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, length: usize, visitor: V) -> Result<V::Value> {
        self.deserialize_tuple(length, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let entries = self.tree.entries().ok_or_else(|| not_a_mapping(self.tree))?;
        visitor.visit_map(self.fields(entries, None))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        known: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        let entries = self.tree.entries().ok_or_else(|| not_a_mapping(self.tree))?;
        let unknown = entries.keys().filter(|key| !known.contains(&&***key));
        self.strays.borrow_mut().extend(unknown.map(|key| Stray { path: vec![key.to_string()], known: Some(known) }));
        visitor.visit_map(self.fields(entries, Some(known)))
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match (self.tree.text(), self.tree.entries()) {
            (Some(name), _) => visitor.visit_enum(StrDeserializer::new(name)),
            (_, Some(entries)) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(self.fields(entries, None)))
            }
            _ => Err(self.mismatch(&format!("one of `{}`", variants.join("`, `")))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.strays.borrow_mut().push(Stray { path: Vec::new(), known: None });
        visitor.visit_unit()
    }

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16,
        deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64,
    }

    same_as! {
        deserialize_f32() deserialize_f64, deserialize_char() deserialize_str, deserialize_string() deserialize_str,
        deserialize_identifier() deserialize_str, deserialize_bytes() deserialize_str,
        deserialize_byte_buf() deserialize_str, deserialize_unit() deserialize_any,
        deserialize_unit_struct(&'static str) deserialize_any,
    }
}

pub(super) fn not_a_mapping(tree: &Tree) -> Fault {
    Fault::mismatch("a mapping", &tree.describe()).mend("write `key: value` pairs, with a space after each colon")
}

struct Items<'a> {
    cursor: Cursor<'a>,
    items: std::iter::Enumerate<std::slice::Iter<'a, Tree>>,
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let item = self.items.find(|(_, tree)| !tree.is_omitted());
        item.map(|(index, tree)| self.cursor.descend(index, tree, seed)).transpose()
    }
}

struct Fields<'a> {
    cursor: Cursor<'a>,
    entries: indexmap::map::Iter<'a, std::sync::Arc<str>, Entry>,
    known: Option<&'static [&'static str]>,
    /// The entry whose key was read last, and whether that key names a setting.
    current: Option<(&'a str, &'a Tree, bool)>,
}

impl<'de> MapAccess<'de> for Fields<'_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let counts = |key: &str, tree: &Tree| {
            !tree.is_omitted() && self.known.is_none_or(|known| known.contains(&key) && !tree.is_null())
        };
        let Some((key, entry)) = self.entries.find(|(key, entry)| counts(key, &entry.tree)) else { return Ok(None) };
        let mut is_setting = false;
        let read = seed.deserialize(Key { key, is_setting: &mut is_setting });
        self.current = Some((key, &entry.tree, is_setting));
        // A fault with a path has named its key already.
        read.map(Some).map_err(|fault| if fault.error.setting.is_empty() { fault.under(key) } else { fault })
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        let no_key = || rowcrew_contract::Error::internal("a value was read before its key");
        let (key, tree, is_setting) = self.current.take().ok_or_else(no_key)?;
        self.cursor.descend(key, tree, seed).map_err(|fault| match fault.kind {
            FaultKind::Mismatch if is_setting && tree.is_null() => Fault { kind: FaultKind::Blank, ..fault },
            _ => fault,
        })
    }
}

/// A key is always text. A struct asks for it as an identifier, and a map of the user's own names does not.
struct Key<'a> {
    key: &'a str,
    is_setting: &'a mut bool,
}

impl<'de> Deserializer<'de> for Key<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.key)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        *self.is_setting = true;
        visitor.visit_str(self.key)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
        newtype_struct seq tuple tuple_struct map struct enum ignored_any
    }
}
