//! The partial step: one pass over a column, into one typed accumulator for each of the chunk's groups.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{Decimal128Type, Float64Type, Int64Type, i256};
use rowcrew_contract::Result;
use rowcrew_expr::Aggregate;
use rowcrew_rows::json::JsonWriter;
use rowcrew_rows::records::Encoded;

use super::bytes::{push_number, push_total};
use super::json::Kinds;
use super::measure::{Method, Pick};
use super::state::{FloatTotal, Joined, push_pick};
use super::{Groups, Measure};

pub struct Partial {
    counts: Vec<u64>,
    values: Values,
}

enum Values {
    None,
    Totals(Vec<i256>),
    FloatTotals(Vec<FloatTotal>),
    Picks { cells: Encoded, rows: Vec<Option<u32>>, kinds: Vec<Kinds> },
    Joined(Vec<Joined>),
}

/// The rows whose values count.
struct Counted<'a> {
    groups: &'a Groups,
    skipped: Option<NullBuffer>,
}

impl Measure {
    pub fn partial(&self, operands: &[ArrayRef], groups: &Groups) -> Result<Partial> {
        let skipped = operands.first().filter(|_| !self.keeps_nulls()).and_then(|values| values.logical_nulls());
        let counted = Counted { groups, skipped };
        let values = match self.method {
            Method::Count | Method::Null | Method::Middle => Values::None,
            Method::Total => Values::Totals(totals(&operands[0], &counted)),
            Method::FloatTotal => {
                let numbers = operands[0].as_primitive::<Float64Type>().values();
                Values::FloatTotals(counted.fold(|total: &mut FloatTotal, row| total.add(numbers[row])))
            }
            Method::Pick(pick) => self.picks(pick, &operands[0], &counted)?,
            Method::Join => Values::Joined(self.joined(operands, &counted)),
        };
        Ok(Partial { counts: counted.fold(|count: &mut u64, _| *count += 1), values })
    }

    fn picks(&self, pick: Pick, values: &ArrayRef, counted: &Counted) -> Result<Values> {
        let cells = self.cells(values)?;
        let rows = counted.fold(|best: &mut Option<u32>, row| {
            if best.is_none_or(|best| pick.prefers(cells.get(row), cells.get(best as usize))) {
                *best = Some(row as u32);
            }
        });
        let kinds = match values.as_string_opt::<i32>().filter(|_| self.ranks_json()) {
            Some(values) => counted.fold(|kinds: &mut Kinds, row| kinds.add(Kinds::of(values.value(row)))),
            None => Vec::new(),
        };
        Ok(Values::Picks { cells, rows, kinds })
    }

    fn joined(&self, operands: &[ArrayRef], counted: &Counted) -> Vec<Joined> {
        let most = self.limits.record_bytes;
        if self.call.function == Aggregate::ArrayAgg {
            let (writer, mut element) = (JsonWriter::new(self.value_type(), &operands[0]), String::new());
            return counted.fold(|joined: &mut Joined, row| {
                element.clear();
                writer.write(row, &mut element);
                joined.add(b",", element.as_bytes(), most);
            });
        }
        let [texts, separators] = [0, 1].map(|at| operands[at].as_string::<i32>());
        counted.fold(|joined: &mut Joined, row| {
            let separator = if separators.is_null(row) { "" } else { separators.value(row) };
            joined.add(separator.as_bytes(), texts.value(row).as_bytes(), most);
        })
    }
}

/// 256 bits hold the sum of any number of rows, so only a result can be too large.
fn totals(values: &ArrayRef, counted: &Counted) -> Vec<i256> {
    if let Some(integers) = values.as_primitive_opt::<Int64Type>() {
        let integers = integers.values();
        return counted.fold(|total: &mut i256, row| *total = total.wrapping_add(i256::from(integers[row])));
    }
    let units = values.as_primitive::<Decimal128Type>().values();
    counted.fold(|total: &mut i256, row| *total = total.wrapping_add(i256::from_i128(units[row])))
}

impl Counted<'_> {
    #[inline]
    fn fold<T: Default + Clone>(&self, mut add: impl FnMut(&mut T, usize)) -> Vec<T> {
        let (mut all, ids) = (vec![T::default(); self.groups.count()], &self.groups.ids);
        match &self.skipped {
            None => ids.iter().enumerate().for_each(|(row, group)| add(&mut all[*group as usize], row)),
            Some(skipped) => skipped.valid_indices().for_each(|row| add(&mut all[ids[row] as usize], row)),
        }
        all
    }
}

impl Partial {
    /// As [`super::State::merge`] reads it.
    #[inline]
    pub fn write(&self, group: usize, out: &mut Vec<u8>) {
        push_number(out, self.counts[group]);
        match &self.values {
            _ if self.counts[group] == 0 => {}
            Values::None => {}
            Values::Totals(totals) => push_total(out, totals[group]),
            Values::FloatTotals(totals) => totals[group].write(out),
            Values::Picks { cells, rows, kinds } => {
                let cell = rows[group].map_or(&[][..], |row| cells.get(row as usize));
                push_pick(out, cell, kinds.get(group).copied().unwrap_or_default());
            }
            Values::Joined(joined) => joined[group].write(out),
        }
    }
}
