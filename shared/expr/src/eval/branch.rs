//! CASE, COALESCE, AND and OR. Each operand is evaluated only for the rows that are still undecided.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray};
use arrow::compute::{and_kleene, interleave, or_kleene};
use rowcrew_contract::Result;
use rowcrew_rows::{Type, arrow_error};

use super::{Evaluator, Rows, at};
use crate::term::{Op, Term};

impl Evaluator<'_> {
    pub(super) fn case(&mut self, term: &Term, rows: &Rows) -> Result<ArrayRef> {
        let mut result = Patchwork::new(term.ty, rows.len);
        let mut open: Vec<u32> = (0..rows.len as u32).collect();
        for arm in term.args.chunks(2) {
            let mut taken = std::mem::take(&mut open);
            if let [condition, _] = arm {
                let holds = self.values(condition, &rows.only(&taken)?)?;
                let mut holds = holds.as_boolean().iter().cycle();
                (taken, open) = taken.into_iter().partition(|_| holds.next() == Some(Some(true)));
            }
            result.put(self.values(&arm[arm.len() - 1], &rows.only(&taken)?)?, &taken);
            if open.is_empty() {
                break;
            }
        }
        result.finish()
    }

    pub(super) fn coalesce(&mut self, term: &Term, rows: &Rows) -> Result<ArrayRef> {
        let mut result = Patchwork::new(term.ty, rows.len);
        let mut open: Vec<u32> = (0..rows.len as u32).collect();
        for arg in &term.args {
            let values = self.values(arg, &rows.only(&open)?)?;
            result.put(values.clone(), &open);
            let mut nulls = (0..values.len()).map(|row| values.is_null(row)).cycle();
            open.retain(|_| nulls.next() == Some(true));
        }
        result.finish()
    }

    pub(super) fn logic(&mut self, term: &Term, rows: &Rows) -> Result<BooleanArray> {
        let deciding = matches!(term.op, Op::Or);
        let combine = if deciding { or_kleene } else { and_kleene };
        let mut result = BooleanArray::from(vec![!deciding; rows.len]);
        for (index, arg) in term.args.iter().enumerate() {
            let next = if index > 0 && arg.may_fail {
                let open = (0..).zip(&result).filter(|(_, so_far)| *so_far != Some(deciding));
                let open: Vec<u32> = open.map(|(place, _)| place).collect();
                let mut next = Patchwork::new(Type::Boolean, rows.len);
                next.put(self.values(arg, &rows.only(&open)?)?, &open);
                next.finish()?
            } else {
                self.each(arg, rows)?
            };
            result = combine(&result, next.as_boolean()).map_err(arrow_error)?;
        }
        Ok(result)
    }
}

/// A column that is put together from values for some of its rows. The others are null.
struct Patchwork {
    patches: Vec<ArrayRef>,
    /// For each row, a patch and a place in it.
    picks: Vec<(usize, usize)>,
}

impl Patchwork {
    fn new(ty: Type, rows: usize) -> Self {
        Self { patches: vec![ty.nulls(1)], picks: vec![(0, 0); rows] }
    }

    fn put(&mut self, values: ArrayRef, places: &[u32]) {
        for (row, place) in places.iter().enumerate() {
            self.picks[*place as usize] = (self.patches.len(), at(values.len(), row));
        }
        self.patches.push(values);
    }

    fn finish(self) -> Result<ArrayRef> {
        let patches: Vec<&dyn Array> = self.patches.iter().map(AsRef::as_ref).collect();
        interleave(&patches, &self.picks).map_err(arrow_error)
    }
}
