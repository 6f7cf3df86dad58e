//! Several streams as one, by column name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, Decimal128Array, StringBuilder};
use arrow::datatypes::{Decimal128Type, Int64Type};
use rowcrew_contract::{Code, Error, Result};

use crate::json::JsonWriter;
use crate::schema::loose;
use crate::texts::append_text;
use crate::{Chunk, Column, Schema, Type, parse, text};

/// The type that holds the values of both exactly, if there is one short of turning both into `json`.
pub fn common_type(one: Type, other: Type) -> Option<Type> {
    let places = |ty| match ty {
        Type::Integer => Some((0, true)),
        Type::Decimal { scale, fixed } => Some((scale, fixed)),
        _ => None,
    };
    match (one, other) {
        _ if one == other => Some(one),
        (Type::Pending, _) | (_, Type::Pending) => Some(Type::Pending),
        (Type::Null, only) | (only, Type::Null) => Some(only),
        (Type::Json, _) | (_, Type::Json) => Some(Type::Json),
        _ => {
            let (one, other) = (places(one)?, places(other)?);
            Some(Type::Decimal { scale: one.0.max(other.0), fixed: one == other && one.1 })
        }
    }
}

/// The columns of all, in the order first met, and a warning for each that had to become `json`. Names that differ
/// only in case or surrounding spaces are one column, unless some stream has both.
pub fn unite(schemas: &[Schema]) -> Result<(Schema, Vec<Error>)> {
    let mut told_apart = HashSet::new();
    for schema in schemas {
        let mut seen = HashSet::new();
        told_apart.extend(schema.names().map(loose).filter(|name| !seen.insert(name.clone())));
    }
    let mut groups = indexmap::IndexMap::<_, Vec<&Column>>::new();
    let is_pending = |schema: &Schema| schema.absent == Some(Type::Pending);
    let mut in_pending = HashMap::<_, usize>::new();
    for schema in schemas {
        for column in schema.columns.iter() {
            let name = loose(&column.name);
            let key = (told_apart.contains(&name).then_some(&column.name), name);
            *in_pending.entry(key.clone()).or_default() += usize::from(is_pending(schema));
            groups.entry(key).or_default().push(column);
        }
    }
    let pending = schemas.iter().filter(|schema| is_pending(schema)).count();
    let mut warnings = Vec::new();
    let columns = groups.iter().map(|(key, group)| {
        // A stream whose names are still to be learned may bring this column too, in any type.
        if in_pending[key] < pending {
            Column::new(&group[0].name, Type::Pending)
        } else {
            united(group, &mut warnings)
        }
    });
    let columns = columns.collect();
    let absent = if pending > 0 { Some(Type::Pending) } else { schemas.iter().find_map(|schema| schema.absent) };
    Ok((Schema { columns, absent }, warnings))
}

/// A chunk of one of the streams, in the columns that `unite` gave.
pub fn conform(chunk: &Chunk, schema: &Schema) -> Result<Chunk> {
    if chunk.schema.columns == schema.columns {
        return Ok(Chunk { schema: schema.clone(), ..chunk.clone() });
    }
    let mut columns = vec![None; schema.columns.len()];
    for (column, array) in chunk.schema.columns.iter().zip(&chunk.columns) {
        let index = schema.find(&column.name)?;
        let index = index.ok_or_else(|| Error::internal(format!("a union lacks the column `{}`", column.name)))?;
        columns[index] = Some(widened(column, array, schema.columns[index].ty)?);
    }
    let columns = columns.into_iter().zip(schema.columns.iter());
    let columns = columns.map(|(array, column)| array.unwrap_or_else(|| column.ty.nulls(chunk.len()))).collect();
    Ok(Chunk { schema: schema.clone(), columns, positions: chunk.positions.clone() })
}

fn united(group: &[&Column], warnings: &mut Vec<Error>) -> Column {
    let name = &group[0].name;
    if group.iter().any(|column| column.ty == Type::Pending) {
        return Column::new(name, Type::Pending);
    }
    let mut ty = Type::Null;
    for column in group {
        ty = common_type(ty, column.ty).unwrap_or_else(|| {
            let cause = format!("the column `{name}` is {ty} in one input and {} in another, so it is json", column.ty);
            warnings.push(Error::new(Code::MixedTypes, cause).mend("declare or cast it to one type in each input"));
            Type::Json
        });
    }
    let mut filled = group.iter().filter(|column| column.ty != Type::Null);
    let lookalike = filled.next().and_then(|first| first.lookalike.clone());
    let lookalike = lookalike.filter(|_| filled.all(|column| column.lookalike.is_some()));
    Column { lookalike, is_key: group.iter().all(|column| column.is_key), ..Column::new(name, ty) }
}

/// Its values in a type that `common_type` gave, or as `json`.
pub fn widened(column: &Column, array: &ArrayRef, to: Type) -> Result<ArrayRef> {
    let rescaled = |units, from, scale| {
        parse::rescale(units, from, scale).ok_or_else(|| {
            let mut value = String::new();
            text::write_decimal(units, from, false, &mut value);
            let cause = format!(
                "{value} in column `{}` has over 38 digits with the {scale} places of another input",
                column.name
            );
            Error::new(Code::Overflow, cause).mend("round the other input's column, or cast both to text")
        })
    };
    let decimals = |units: Decimal128Array| Arc::new(units.with_data_type(to.arrow())) as ArrayRef;
    match (column.ty, to) {
        (Type::Null | Type::Pending, _) => Ok(to.nulls(array.len())),
        (from, Type::Json) if from != to => as_json(from, array),
        (from, _) if from.arrow() == to.arrow() => Ok(array.clone()),
        (Type::Integer, Type::Decimal { scale, .. }) => {
            array.as_primitive::<Int64Type>().try_unary(|number| rescaled(number.into(), 0, scale)).map(decimals)
        }
        (Type::Decimal { scale: from, .. }, Type::Decimal { scale, .. }) => {
            array.as_primitive::<Decimal128Type>().try_unary(|units| rescaled(units, from, scale)).map(decimals)
        }
        (from, _) => Err(Error::internal(format!("a union cannot make {to} of the {from} column `{}`", column.name))),
    }
}

fn as_json(ty: Type, array: &dyn Array) -> Result<ArrayRef> {
    let writer = JsonWriter::new(ty, array);
    let (mut values, mut value) = (StringBuilder::new(), String::new());
    for row in 0..array.len() {
        value.clear();
        writer.write(row, &mut value);
        if value == "null" { values.append_null() } else { append_text(&mut values, &value)? }
    }
    Ok(Arc::new(values.finish()))
}
