//! Rows into JavaScript.

use arrow::array::{Array as _, ArrayRef, AsArray};
use arrow::datatypes::{Float64Type, Int64Type};
use rowcrew_rows::json::{self, Kind, RawValue};
use rowcrew_rows::text::{TextWriter, write_float};
use rowcrew_rows::{Column, Type, parse};
use rquickjs::object::Property;
use rquickjs::{Array, Atom, BigInt, Ctx, Function, IntoJs, Object, Result, Value};

use super::originals::{Originals, Place, Seen};

/// Past it, a number no longer holds every integer.
pub const MOST_EXACT: u64 = 1 << 53;

/// Columns whose rows become objects.
pub struct Table<'js> {
    fields: Vec<Field<'js>>,
    has_json: bool,
}

struct Field<'js> {
    column: Column,
    values: ArrayRef,
    key: Atom<'js>,
    place: Place,
}

/// Makes values, and remembers their originals.
pub struct Inward<'js> {
    ctx: Ctx<'js>,
    big_integer: Function<'js>,
    pub originals: Originals<'js>,
    scratch: String,
}

impl<'js> Table<'js> {
    pub fn new(ctx: &Ctx<'js>, columns: impl IntoIterator<Item = (Column, ArrayRef)>) -> Result<Self> {
        let field = |(column, values): (Column, ArrayRef)| {
            Ok(Field {
                key: Atom::from_str(ctx.clone(), &column.name)?,
                place: Place::column(&column.name),
                column,
                values,
            })
        };
        let fields: Vec<Field> = columns.into_iter().map(field).collect::<Result<_>>()?;
        Ok(Self { has_json: fields.iter().any(|field| field.column.ty == Type::Json), fields })
    }
}

impl<'js> Inward<'js> {
    pub fn new(ctx: &Ctx<'js>) -> Result<Self> {
        let big_integer = ctx.globals().get("BigInt")?;
        Ok(Self { ctx: ctx.clone(), big_integer, originals: Originals::default(), scratch: String::new() })
    }

    pub fn row(&mut self, table: &Table<'js>, row: usize) -> Result<Object<'js>> {
        let object = Object::new(self.ctx.clone())?;
        let container = table.has_json.then(|| self.originals.add_container(&object));
        for field in &table.fields {
            define(&object, field.key.clone(), self.value(field, row, field.place.in_row(container))?)?;
        }
        Ok(object)
    }

    fn value(&mut self, field: &Field, row: usize, place: Place) -> Result<Value<'js>> {
        let (ctx, values, ty) = (self.ctx.clone(), &field.values, field.column.ty);
        if values.data_type().is_null() || values.is_null(row) {
            return Ok(Value::new_null(ctx));
        }
        match ty {
            Type::Boolean => Ok(Value::new_bool(ctx, values.as_boolean().value(row))),
            Type::Integer => self.integer(values.as_primitive::<Int64Type>().value(row)),
            Type::Text => {
                let text = values.as_string::<i32>().value(row);
                if field.column.lookalike.is_some() || is_long_number(text) {
                    self.originals.add(place, Seen::text(text), ty, text);
                }
                text.into_js(&ctx)
            }
            Type::Json => {
                let value = serde_json::from_str(values.as_string::<i32>().value(row));
                self.json(value.map_err(|_| rquickjs::Error::new_into_js("text", "JSON"))?, place, true)
            }
            _ => {
                self.scratch.clear();
                TextWriter::new(ty, values).write(row, &mut self.scratch);
                let number = match ty {
                    Type::Float => Some(values.as_primitive::<Float64Type>().value(row)),
                    Type::Decimal { .. } => short_number(&self.scratch),
                    _ => None,
                };
                self.originals.add(
                    place,
                    number.map_or_else(|| Seen::text(&self.scratch), Seen::number),
                    ty,
                    &self.scratch,
                );
                number.map_or_else(|| self.scratch.as_str().into_js(&ctx), |number| Ok(of_number(ctx.clone(), number)))
            }
        }
    }

    fn integer(&self, number: i64) -> Result<Value<'js>> {
        match number.unsigned_abs() {
            ..=MOST_EXACT => Ok(of_number(self.ctx.clone(), number as f64)),
            _ => BigInt::from_i64(self.ctx.clone(), number).map(BigInt::into_value),
        }
    }

    /// All of a `json` column's scalars are remembered, so that the column stays `json`. Deeper down, only those are
    /// that would be written otherwise.
    fn json(&mut self, value: &RawValue, place: Place, is_whole: bool) -> Result<Value<'js>> {
        let (ctx, written) = (self.ctx.clone(), value.get());
        match json::kind(value) {
            Kind::Null => Ok(Value::new_null(ctx)),
            Kind::Boolean => {
                if is_whole {
                    self.originals.add(place, Seen::Boolean(written == "true"), Type::Json, written);
                }
                Ok(Value::new_bool(ctx, written == "true"))
            }
            Kind::Number => self.json_number(written, place, is_whole),
            Kind::String => {
                let Some(text) = json::string(value) else { return ctx.json_parse(written) };
                if is_whole || is_long_number(&text) {
                    self.originals.add(place, Seen::text(&text), Type::Json, written);
                }
                text.as_ref().into_js(&ctx)
            }
            Kind::Array => {
                let list = Array::new(ctx)?;
                let container = Some(self.originals.add_container(&list));
                for (index, element) in json::elements(value).unwrap_or_default().into_iter().enumerate() {
                    list.set(index, self.json(element, place.element(index, container), false)?)?;
                }
                Ok(list.into_value())
            }
            Kind::Object => {
                let object = Object::new(ctx.clone())?;
                let container = Some(self.originals.add_container(&object));
                for (name, inner) in json::fields(value).unwrap_or_default() {
                    let inner = self.json(inner, Place::field(&name, container), false)?;
                    define(&object, Atom::from_str(ctx.clone(), &name)?, inner)?;
                }
                Ok(object.into_value())
            }
        }
    }

    fn json_number(&mut self, written: &str, place: Place, is_whole: bool) -> Result<Value<'js>> {
        let is_integer = !written.contains(['.', 'e', 'E']);
        let exact_integer = written.parse::<i64>().ok().filter(|number| number.unsigned_abs() <= MOST_EXACT);
        if is_integer && exact_integer.is_none() {
            return self.big_integer.call((written,));
        }
        let number = if is_integer { written.parse().ok() } else { short_number(written) };
        self.scratch.clear();
        number.into_iter().for_each(|number| write_float(number + 0.0, &mut self.scratch));
        if is_whole || self.scratch != written {
            let is_plain = !is_whole && !is_integer && !written.contains(['e', 'E']);
            let decimal = parse::decimal(written).filter(|_| is_plain);
            let ty = decimal.map_or(Type::Json, |(_, scale)| Type::Decimal { scale, fixed: true });
            self.originals.add(place, number.map_or_else(|| Seen::text(written), Seen::number), ty, written);
        }
        number.map_or_else(|| written.into_js(&self.ctx), |number| Ok(of_number(self.ctx.clone(), number)))
    }
}

/// Unlike an assignment, it takes `__proto__` for a key like any other.
pub fn define<'js>(object: &Object<'js>, key: Atom<'js>, value: Value<'js>) -> Result<()> {
    object.prop(key, Property::from(value).writable().enumerable().configurable())
}

fn of_number(ctx: Ctx<'_>, number: f64) -> Value<'_> {
    match number as i32 {
        small if f64::from(small).to_bits() == number.to_bits() => Value::new_int(ctx, small),
        _ => Value::new_float(ctx, number),
    }
}

/// Of up to 15 digits, not counting zeros that lead, or that trail behind the point.
fn short_number(text: &str) -> Option<f64> {
    let digits = text.split(['e', 'E']).next()?;
    let digits = if digits.contains('.') { digits.trim_end_matches('0') } else { digits };
    let count = digits.trim_start_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
    parse::float(text).filter(|_| count <= f64::DIGITS as usize)
}

/// Text that could be taken for a decimal which was handed in as text.
fn is_long_number(text: &str) -> bool {
    text.len() > f64::DIGITS as usize && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-'))
}
