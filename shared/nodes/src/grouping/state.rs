//! What is known of one group's values. As bytes it is their count and, unless that is zero, what its method keeps.

use arrow::datatypes::i256;
use rowcrew_contract::Result;

use super::Measure;
use super::bytes::{push_number, push_piece, push_total, take_array, take_number, take_piece, take_total};
use super::json::Kinds;
use super::measure::Method;

/// It is used again for group after group, so that none allocates.
#[derive(Debug, Clone, Default)]
pub struct State {
    count: u64,
    total: i256,
    float_total: FloatTotal,
    picked: Vec<u8>,
    kinds: Kinds,
    joined: Joined,
}

impl State {
    /// Adds the state of the rows that come next.
    #[inline]
    pub fn merge(&mut self, measure: &Measure, bytes: &mut &[u8]) -> Result<()> {
        let count = take_number(bytes)?;
        match measure.method {
            _ if count == 0 => {}
            Method::Count | Method::Null | Method::Middle => {}
            Method::Total => self.total = self.total.wrapping_add(take_total(bytes)?),
            Method::FloatTotal => self.float_total.merge(bytes)?,
            Method::Pick(pick) => {
                let (cell, kinds) = take_pick(bytes)?;
                if self.count == 0 || pick.prefers(cell, &self.picked) {
                    cell.clone_into(&mut self.picked);
                }
                self.kinds.add(kinds);
            }
            Method::Join => {
                let separator = take_piece(bytes)?;
                self.joined.add(separator, take_piece(bytes)?, measure.limits.record_bytes);
            }
        }
        self.count += count;
        Ok(())
    }

    /// For a median, once all values are counted: the one that has `before` others before it in order.
    #[inline]
    pub fn see_in_order(&mut self, cell: &[u8], before: u64) {
        for middle in [self.count.saturating_sub(1) / 2, self.count / 2] {
            if middle == before {
                push_piece(&mut self.picked, cell);
            }
        }
    }

    /// Writes it, and forgets it.
    #[inline]
    pub fn flush(&mut self, measure: &Measure, out: &mut Vec<u8>) {
        push_number(out, self.count);
        match measure.method {
            _ if self.count == 0 => {}
            Method::Count | Method::Null => {}
            Method::Total => push_total(out, self.total),
            Method::FloatTotal => self.float_total.write(out),
            Method::Pick(_) => push_pick(out, &self.picked, self.kinds),
            Method::Join => self.joined.write(out),
            Method::Middle => out.extend_from_slice(&self.picked),
        }
        (self.count, self.total, self.float_total, self.kinds) = Default::default();
        self.picked.clear();
        self.joined.clear();
    }

    pub(super) fn is_too_long(&self, measure: &Measure) -> bool {
        self.joined.text.len() > measure.limits.record_bytes
    }
}

#[inline]
pub(super) fn push_pick(out: &mut Vec<u8>, cell: &[u8], kinds: Kinds) {
    push_piece(out, cell);
    out.push(kinds.0);
}

#[inline]
pub(super) fn take_pick<'a>(bytes: &mut &'a [u8]) -> Result<(&'a [u8], Kinds)> {
    Ok((take_piece(bytes)?, Kinds(take_array::<1>(bytes)?[0])))
}

/// A compensated sum, which hardly depends on how its values were cut into chunks.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct FloatTotal {
    sum: f64,
    lost: f64,
    /// The sum of the infinities and NaNs, kept apart so that an overflow can be told from them.
    not_finite: f64,
}

impl FloatTotal {
    #[inline]
    pub fn add(&mut self, number: f64) {
        if !number.is_finite() {
            self.not_finite += number;
            return;
        }
        let sum = self.sum + number;
        self.lost += if self.sum.abs() >= number.abs() { self.sum - sum + number } else { number - sum + self.sum };
        self.sum = sum;
    }

    pub fn merge(&mut self, bytes: &mut &[u8]) -> Result<()> {
        let mut take = || take_array(bytes).map(f64::from_le_bytes);
        let (sum, lost, not_finite) = (take()?, take()?, take()?);
        if sum.is_finite() {
            self.add(sum)
        } else {
            self.sum = sum
        }
        self.lost += lost;
        self.not_finite += not_finite;
        Ok(())
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        out.extend([self.sum, self.lost, self.not_finite].into_iter().flat_map(f64::to_le_bytes));
    }

    /// `None` if it overflowed.
    pub fn value(&self) -> Option<f64> {
        if self.not_finite.is_finite() {
            Some(self.sum + self.lost).filter(|sum| sum.is_finite())
        } else {
            Some(self.not_finite)
        }
    }
}

/// Texts with separators between them. It stops growing once it is too long to be a result.
#[derive(Debug, Clone, Default)]
pub(super) struct Joined {
    /// The first text's separator, which stands before it if other texts do.
    lead: Option<Vec<u8>>,
    text: Vec<u8>,
}

impl Joined {
    pub fn add(&mut self, separator: &[u8], text: &[u8], most_bytes: usize) {
        match self.lead {
            _ if self.text.len() > most_bytes => return,
            Some(_) => self.text.extend_from_slice(separator),
            None => self.lead = Some(separator.to_vec()),
        }
        self.text.extend_from_slice(text);
    }

    pub fn write(&self, out: &mut Vec<u8>) {
        push_piece(out, self.lead.as_deref().unwrap_or_default());
        push_piece(out, &self.text);
    }

    fn clear(&mut self) {
        self.lead = None;
        self.text.clear();
    }
}
