//! The columns whose values name a group.

use std::collections::HashSet;

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::take;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::records::{Codec, Encoded};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, Schema, Type, arrow_error};

use super::json::canonical;
use crate::BindContext;

pub struct Keys {
    pub columns: Vec<Column>,
    /// Where each is in the input. One that is nowhere is null.
    pub slots: Vec<Option<usize>>,
    input: Schema,
    codec: Codec,
}

/// The keys of a chunk's rows.
pub struct KeyCells {
    groups: Encoded,
    /// Where equal keys may be written differently.
    written: Option<Encoded>,
}

impl Keys {
    /// It reports the problems under `setting`. A name that has one is kept, and fits any use.
    pub fn bind(setting: &str, names: &[String], context: &mut BindContext) -> Option<Self> {
        let input = context.input;
        let (mut columns, mut slots, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (at, name) in names.iter().enumerate() {
            let found = context.check(setting, input.resolve(name).map_err(|error| error.under(at))).flatten();
            let absent = || Column::new(name, input.absent.unwrap_or(Type::Pending));
            let column = found.map_or_else(absent, |slot| input.columns[slot].clone());
            if !seen.insert(column.name.clone()) {
                let error = Error::new(Code::DuplicateColumn, format!("`{name}` is listed twice")).mend("remove one");
                context.problems.push(error.under(at).under(setting));
            }
            columns.push(column);
            slots.push(found);
        }
        let codec = context.check(setting, Codec::new(columns.iter().map(|column| column.ty)))?;
        Some(Self { columns, slots, input: input.clone(), codec })
    }

    pub fn pick(&self, input: &Chunk) -> Vec<ArrayRef> {
        let pick =
            |slot: &Option<usize>| slot.map_or_else(|| Type::Null.nulls(input.len()), |at| input.columns[at].clone());
        self.slots.iter().map(pick).collect()
    }

    pub fn encode(&self, keys: &[ArrayRef]) -> Result<KeyCells> {
        let alike = self.columns.iter().zip(keys).map(|(column, values)| canonical(column.ty, values));
        let has_json = self.columns.iter().any(|column| column.ty == Type::Json);
        Ok(KeyCells {
            groups: self.codec.encode_keys(&alike.collect::<Result<Vec<_>>>()?)?,
            written: has_json.then(|| self.codec.encode_keys(keys)).transpose()?,
        })
    }

    pub(super) fn decode(&self, cells: &[&[u8]]) -> Result<Vec<ArrayRef>> {
        self.codec.decode(cells.iter().copied())
    }

    /// As in: `region` is "west" and `day` is null.
    pub(super) fn describe(&self, keys: &[ArrayRef], row: usize) -> String {
        let described = self.columns.iter().zip(keys).map(|(column, values)| {
            let value = TextWriter::new(column.ty, values).get(row);
            format!("`{}` is {}", column.name, value.map_or("null".into(), |value| excerpt(&value)))
        });
        described.collect::<Vec<_>>().join(" and ")
    }

    /// These groups in the columns of the input, where all but the keys are null.
    pub(super) fn as_input(&self, keys: &[ArrayRef], rows: &UInt32Array) -> Result<Vec<ArrayRef>> {
        let columns = self.input.columns.iter().enumerate().map(|(slot, column)| {
            match self.slots.iter().position(|key| *key == Some(slot)) {
                Some(key) => take(&keys[key], rows, None).map_err(arrow_error),
                None => Ok(column.ty.nulls(rows.len())),
            }
        });
        columns.collect()
    }
}

impl KeyCells {
    /// Equal for equal keys.
    #[inline]
    pub fn group(&self, row: usize) -> &[u8] {
        self.groups.get(row)
    }

    /// Empty where the group says all.
    #[inline]
    pub(super) fn as_written(&self, row: usize) -> &[u8] {
        self.written.as_ref().map_or(&[], |written| written.get(row))
    }
}
