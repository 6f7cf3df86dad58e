//! Returned objects into rows that wait for their types.

use std::rc::Rc;

use foldhash::HashMap;
use rowcrew_contract::{Code, Limits};
use rowcrew_rows::json::write_string;
use rowcrew_rows::text::{write_float, write_timestamp};
use rowcrew_rows::{Column, Origin, Returned, Schema, Type, parse};
use rquickjs::{Atom, Coerced, Ctx, Function, Object, Value};

use super::inward::MOST_EXACT;
use super::originals::{Originals, Place, Seen};
use super::trouble::{Attempt, Trouble, refused};
use super::waiting;

const MOST_KEYS_KEPT: usize = 1 << 14;

pub struct Outward<'js> {
    ctx: Ctx<'js>,
    object_prototype: Option<Object<'js>>,
    /// Gives the data that any other object stands for.
    to_data: Function<'js>,
    input: HashMap<String, Column>,
    keys: HashMap<Atom<'js>, Rc<Key>>,
    limits: Limits,
    /// What the code's one call may still return. A little memory can stand for a vast result, by naming one value often.
    room: usize,
}

struct Key {
    name: String,
    place: Place,
    /// The input's column of that name.
    column: Option<Column>,
}

impl<'js> Outward<'js> {
    pub fn new(ctx: &Ctx<'js>, to_data: Function<'js>, input: &Schema, limits: &Limits) -> rquickjs::Result<Self> {
        Ok(Self {
            ctx: ctx.clone(),
            object_prototype: Object::new(ctx.clone())?.get_prototype(),
            to_data,
            input: input.columns.iter().map(|column| (column.name.clone(), column.clone())).collect(),
            keys: HashMap::default(),
            limits: *limits,
            room: limits.code_bytes,
        })
    }

    pub fn begin_result(&mut self) {
        self.room = self.limits.code_bytes;
    }

    /// A value that is not an object, a list, or an object whose own fields are all that it holds.
    pub fn data(&self, value: Value<'js>) -> Attempt<Value<'js>> {
        let is_data = |object: &Object<'js>| {
            !object.is_proxy() && (object.is_array() || object.get_prototype() == self.object_prototype)
        };
        if value.as_object().is_none_or(is_data) || value.is_function() {
            return Ok(value);
        }
        let converted: Object = self.to_data.call((value,))?;
        match converted.get::<_, Option<String>>("kind")? {
            Some(kind) => Err(refused(
                format!("the code returned what a row cannot hold: {kind}"),
                "await a promise, and turn anything else into text, a list or a plain object",
            )),
            None => Ok(converted.get("data")?),
        }
    }

    /// Appends the object's fields, but for the one called `except`.
    pub fn row(
        &mut self,
        object: &Object<'js>,
        except: Option<&str>,
        originals: &Originals<'js>,
        row: &mut String,
    ) -> Attempt<()> {
        let (container, mut text) = (originals.container(object), String::new());
        waiting::begin_row(row);
        self.spend(size_of::<u128>())?;
        for atom in object.keys::<Atom>() {
            let atom = atom?;
            let key = self.key(&atom)?;
            if except == Some(&key.name) {
                continue;
            }
            text.clear();
            let value = self.field(object.get(atom)?, &key, key.place.in_row(container), originals, &mut text);
            let value = value.map_err(|trouble| trouble.in_field(&key.name))?;
            self.spend(key.name.len() + value.text.len())?;
            waiting::push_field(row, &key.name, value);
        }
        Ok(())
    }

    fn key(&mut self, atom: &Atom<'js>) -> Attempt<Rc<Key>> {
        if let Some(key) = self.keys.get(atom) {
            return Ok(key.clone());
        }
        if self.keys.len() >= MOST_KEYS_KEPT {
            self.keys.clear();
        }
        let name = atom.to_string()?;
        let key = Rc::new(Key { place: Place::column(&name), column: self.input.get(&name).cloned(), name });
        self.keys.insert(atom.clone(), key.clone());
        Ok(key)
    }

    fn field<'a>(
        &self,
        value: Value<'js>,
        key: &Key,
        place: Place,
        originals: &'a Originals<'js>,
        text: &'a mut String,
    ) -> Attempt<Returned<'a>> {
        let (value, own) = (self.data(value)?, key.column.as_ref().map(|column| column.ty));
        let (ty, original) = if let Some(number) = value.as_number() {
            let ty = write_number(number, text);
            let is_plain = (own, ty) == (Some(Type::Integer), Type::Integer);
            (ty, if is_plain { None } else { originals.find(place, || Seen::number(number)) })
        } else if let Some(string) = value.as_string() {
            text.push_str(string.clone().to_cstring()?.validate()?.as_str());
            match own {
                Some(Type::Text) => {
                    let is_marked = key.column.as_ref().is_some_and(|column| column.lookalike.is_some());
                    let original = is_marked.then(|| originals.find(place, || Seen::text(text))).flatten();
                    (Type::Text, original.filter(|original| original.ty == Type::Text))
                }
                Some(ty @ (Type::Date | Type::Timestamp)) if is_written_as(ty, text) => (ty, None),
                _ => (Type::Text, originals.find(place, || Seen::text(text))),
            }
        } else if let Some(truth) = value.as_bool() {
            text.push_str(if truth { "true" } else { "false" });
            (Type::Boolean, originals.find(place, || Seen::Boolean(truth)))
        } else if value.is_null() || value.is_undefined() {
            (Type::Null, None)
        } else {
            self.json(value.clone(), place, 0, originals, text)?;
            (if value.is_big_int() { Type::Integer } else { Type::Json }, None)
        };
        Ok(original.unwrap_or(Returned { ty, text, origin: Origin::Made }))
    }

    /// `value` has been through [`Self::data`].
    fn json(
        &self,
        value: Value<'js>,
        place: Place,
        depth: usize,
        originals: &Originals<'js>,
        out: &mut String,
    ) -> Attempt<()> {
        if out.len() > self.room {
            return Err(self.too_large());
        }
        let numeric = |original: &Returned| matches!(original.ty, Type::Decimal { .. } | Type::Json);
        if let Some(number) = value.as_number() {
            match originals.find(place, || Seen::number(number)).filter(numeric) {
                Some(original) => out.push_str(original.text),
                None if number.is_finite() => drop(write_number(number, out)),
                // As a float column is written.
                None => write_string(&value.get::<Coerced<String>>()?, out),
            }
        } else if let Some(string) = value.as_string() {
            match string.clone().to_cstring()?.validate() {
                Ok(text) => match originals.find(place, || Seen::text(text.as_str())).filter(numeric) {
                    Some(original) => out.push_str(original.text),
                    None => write_string(text.as_str(), out),
                },
                // Half a surrogate pair, which JSON can hold.
                Err(_) => out.extend(self.ctx.json_stringify(value)?.map(|text| text.to_string()).transpose()?),
            }
        } else if value.is_bool() || value.is_big_int() {
            out.push_str(&value.get::<Coerced<String>>()?);
        } else if value.is_null() || value.is_undefined() {
            out.push_str("null");
        } else if let Some(object) = value.as_object().filter(|object| !object.is_function()) {
            self.container(object, place, depth + 1, originals, out)?;
        } else {
            return Err(refused(format!("the code returned {}", described(&value)), "return data"));
        }
        Ok(())
    }

    fn container(
        &self,
        object: &Object<'js>,
        place: Place,
        depth: usize,
        originals: &Originals<'js>,
        out: &mut String,
    ) -> Attempt<()> {
        if depth > self.limits.nesting {
            let mut error = self.limits.too_deep("what the code returned holds itself, or");
            error.code = Code::CodeResult;
            return Err(Trouble::Refused(error));
        }
        let container = originals.container(object);
        if let Some(list) = object.as_array() {
            out.push('[');
            for index in 0..list.len() {
                out.extend((index > 0).then_some(','));
                self.json(self.data(list.get(index)?)?, place.element(index, container), depth, originals, out)?;
            }
            out.push(']');
            return Ok(());
        }
        out.push('{');
        let empty = out.len();
        for field in object.props::<String, Value>() {
            let (name, value) = field?;
            if !value.is_undefined() {
                out.extend((out.len() > empty).then_some(','));
                write_string(&name, out);
                out.push(':');
                self.json(self.data(value)?, Place::field(&name, container), depth, originals, out)?;
            }
        }
        out.push('}');
        Ok(())
    }

    pub fn spend(&mut self, bytes: usize) -> Attempt<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(|| self.too_large())?;
        Ok(())
    }

    fn too_large(&self) -> Trouble {
        Trouble::Refused(self.limits.code_too_large("what the code returned takes"))
    }
}

/// Completes "the code returned …".
pub fn described(value: &Value) -> &'static str {
    match value {
        _ if value.is_undefined() => "nothing",
        _ if value.is_null() => "null",
        _ if value.is_string() => "text",
        _ if value.is_number() || value.is_big_int() => "a number",
        _ if value.is_bool() => "a boolean",
        _ if value.is_symbol() => "a symbol",
        _ if value.is_function() => "a function",
        _ if value.is_array() => "a list",
        _ => "an object",
    }
}

fn write_number(number: f64, out: &mut String) -> Type {
    if number.fract() != 0.0 || number.abs() > MOST_EXACT as f64 {
        write_float(number, out);
        return Type::Float;
    }
    out.push_str(itoa::Buffer::new().format(number as i64));
    Type::Integer
}

fn is_written_as(ty: Type, text: &str) -> bool {
    if ty == Type::Date {
        return matches!(text.as_bytes(), [_, _, _, _, b'-', _, _, b'-', _, _]) && parse::date(text).is_some();
    }
    let mut written = String::with_capacity(text.len());
    parse::timestamp(text).into_iter().for_each(|micros| write_timestamp(micros, &mut written));
    !text.is_empty() && written == text
}
