//! The keys of both sides of a lookup, as bytes that are equal where the values are.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::buffer::NullBuffer;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::records::{Codec, Encoded};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, Schema, Type, parse};

use super::matching::on_the_other_side;
use crate::{BindContext, comparable};

pub struct Keys {
    pairs: Vec<Pair>,
    codec: Codec,
}

/// A column that is not there is all null.
struct Pair {
    own: OwnKey,
    theirs: Option<usize>,
    form: Form,
}

/// The input's side of a pair.
#[derive(Clone)]
pub struct OwnKey {
    pub column: Column,
    place: Option<usize>,
}

/// What both columns of a pair are turned into. A value that has no such form equals nothing.
#[derive(Clone, Copy)]
enum Form {
    Nothing,
    AsItIs(Type),
    Number,
    Moment,
    Spelling,
    JsonValue,
}

/// Those of one chunk.
pub struct RowKeys {
    bytes: Encoded,
    nulls: Option<NullBuffer>,
}

impl Keys {
    pub fn bind(on: &[(String, String)], theirs: &Schema, context: &mut BindContext) -> Option<Self> {
        let mut pair = |(own_name, their_name): &(String, String)| {
            let own = OwnKey::bind(own_name, context.input).map_err(|error| error.under(own_name));
            let other = theirs.resolve(their_name).map_err(|error| on_the_other_side(error).under(own_name));
            let (own, other) = (context.check("on", own), context.check("on", other));
            let (own, other) = (own?, other?);
            let form = other.map_or(Ok(Form::Nothing), |other| Form::of(&own.column, &theirs.columns[other]));
            Some(Pair { own, theirs: other, form: context.check("on", form.map_err(|error| error.under(own_name)))? })
        };
        let pairs: Vec<Pair> = on.iter().map(&mut pair).collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
        let codec = context.check("on", Codec::new(pairs.iter().map(|pair| pair.form.ty())))?;
        Some(Self { pairs, codec })
    }

    pub fn reads_of_theirs(&self, column: usize) -> bool {
        self.pairs.iter().any(|pair| pair.theirs == Some(column))
    }

    pub fn own_keys(&self) -> Vec<OwnKey> {
        self.pairs.iter().map(|pair| pair.own.clone()).collect()
    }

    pub fn own(&self, rows: &Chunk) -> Result<RowKeys> {
        self.encode(|Pair { own, form, .. }| form.apply(own.column.ty, &own.values(rows)))
    }

    pub fn theirs(&self, rows: &Chunk) -> Result<RowKeys> {
        self.encode(|pair| match pair.theirs {
            Some(column) => pair.form.apply(rows.schema.columns[column].ty, &rows.columns[column]),
            None => Ok(Type::Null.nulls(rows.len())),
        })
    }

    /// An input row's key, for a message.
    pub fn shown(&self, values: &[ArrayRef], row: usize) -> String {
        let shown = self.pairs.iter().map(|Pair { own: OwnKey { column, place }, .. }| match place {
            Some(at) => {
                let value = TextWriter::new(column.ty, &values[*at]).get(row);
                format!("`{}` {}", column.name, excerpt(&value.unwrap_or_default()))
            }
            None => format!("the value of `{}`", column.name),
        });
        shown.collect::<Vec<_>>().join(" and ")
    }

    fn encode(&self, formed: impl Fn(&Pair) -> Result<ArrayRef>) -> Result<RowKeys> {
        let formed = self.pairs.iter().map(formed).collect::<Result<Vec<_>>>()?;
        let nulls =
            formed.iter().fold(None, |nulls, key| NullBuffer::union(nulls.as_ref(), key.logical_nulls().as_ref()));
        Ok(RowKeys { bytes: self.codec.encode_keys(&formed)?, nulls })
    }
}

impl OwnKey {
    fn bind(name: &str, input: &Schema) -> Result<Self> {
        let place = input.resolve(name)?;
        Ok(Self { column: place.map_or_else(|| Column::new(name, Type::Null), |at| input.columns[at].clone()), place })
    }

    pub fn values(&self, rows: &Chunk) -> ArrayRef {
        self.place.map_or_else(|| Type::Null.nulls(rows.len()), |at| rows.columns[at].clone())
    }
}

impl RowKeys {
    pub fn get(&self, row: usize) -> &[u8] {
        self.bytes.get(row)
    }

    /// A null key matches nothing, so the other side's rows that have one are to be left out.
    pub fn is_null(&self, row: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(row))
    }
}

impl Form {
    fn of(own: &Column, theirs: &Column) -> Result<Self> {
        use Type::*;
        Ok(match (own.ty, theirs.ty) {
            (Null | Pending, _) | (_, Null | Pending) => Self::Nothing,
            (Json, Json) => Self::JsonValue,
            (Json, Text | Boolean) | (Text | Boolean, Json) => Self::Spelling,
            (one, other) if one.arrow() == other.arrow() => Self::AsItIs(one),
            (Integer | Decimal { .. } | Float | Json, Integer | Decimal { .. } | Float | Json) => Self::Number,
            (Date | Timestamp | Json, Date | Timestamp | Json) => Self::Moment,
            (one, other) => {
                let cause = format!(
                    "`{}` is {one} here and `{}` is {other} in the rows to look in, so they cannot be compared",
                    own.name, theirs.name
                );
                let mend = match own.lookalike.as_ref().or(theirs.lookalike.as_ref()) {
                    Some(lookalike) => &lookalike.mend,
                    None => "give them one type: declare it in the source's `columns`, or `CAST` one in a transform",
                };
                return Err(Error::new(Code::TypeMismatch, cause).mend(mend));
            }
        })
    }

    fn ty(self) -> Type {
        match self {
            Self::Nothing => Type::Null,
            Self::AsItIs(ty) => ty,
            Self::Moment => Type::Timestamp,
            Self::Number | Self::Spelling | Self::JsonValue => Type::Text,
        }
    }

    fn apply(self, ty: Type, column: &ArrayRef) -> Result<ArrayRef> {
        match self {
            Self::Nothing => Ok(Type::Null.nulls(column.len())),
            Self::AsItIs(_) => Ok(column.clone()),
            Self::Number => comparable::numbers(ty, column),
            Self::Spelling => comparable::spellings(ty, column),
            Self::JsonValue => comparable::json_values(column),
            Self::Moment if ty == Type::Timestamp => Ok(column.clone()),
            Self::Moment => {
                let texts = comparable::spellings(ty, column)?;
                let moments = texts.as_string::<i32>().iter().map(|text| parse::timestamp(text?));
                Ok(Arc::new(moments.collect::<TimestampMicrosecondArray>()))
            }
        }
    }
}
