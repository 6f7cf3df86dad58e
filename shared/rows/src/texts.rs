//! Builds text columns. Where Arrow's builder would panic on more text than a column holds, these fail.

use std::sync::Arc;

use arrow::array::{ArrayRef, NullBufferBuilder, StringArray, StringBuilder};
use arrow::buffer::OffsetBuffer;
use arrow::error::ArrowError;
use rowcrew_contract::Result;

use crate::arrow_error;

/// `write` gets an empty buffer for each row, and tells whether the row has a value.
pub fn build_texts(rows: usize, mut write: impl FnMut(usize, &mut String) -> bool) -> Result<ArrayRef> {
    let (mut built, mut text) = (Texts::with_capacity(rows), String::new());
    for row in 0..rows {
        text.clear();
        if write(row, &mut text) { built.push(&text)? } else { built.push_null() }
    }
    Ok(built.finish())
}

pub fn collect_texts<T: AsRef<str>>(values: impl Iterator<Item = Option<T>>) -> Result<ArrayRef> {
    let mut built = Texts::with_capacity(values.size_hint().0);
    for value in values {
        match value {
            Some(text) => built.push(text.as_ref())?,
            None => built.push_null(),
        }
    }
    Ok(built.finish())
}

#[inline]
pub fn append_text(values: &mut StringBuilder, text: &str) -> Result<()> {
    fits_a_column(values.values_slice().len() + text.len())?;
    values.append_value(text);
    Ok(())
}

#[inline]
pub fn fits_a_column(bytes: usize) -> Result<()> {
    i32::try_from(bytes).map(drop).map_err(|_| arrow_error(ArrowError::OffsetOverflowError(bytes)))
}

/// Faster than Arrow's builder, which takes a call for each value.
#[derive(Debug)]
pub(crate) struct Texts {
    text: String,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Texts {
    pub fn with_capacity(rows: usize) -> Self {
        let mut offsets = Vec::with_capacity(rows + 1);
        offsets.push(0);
        Self { text: String::with_capacity(rows * 12), offsets, nulls: NullBufferBuilder::new(rows) }
    }

    #[inline(always)]
    pub fn push(&mut self, text: &str) -> Result<()> {
        let end = self.text.len() + text.len();
        fits_a_column(end)?;
        self.offsets.push(end as i32);
        self.text.push_str(text);
        Ok(())
    }

    pub fn push_null(&mut self) {
        self.mark_values();
        self.offsets.push(self.text.len() as i32);
        self.nulls.append_null();
    }

    pub fn finish(mut self) -> ArrayRef {
        self.mark_values();
        let offsets = OffsetBuffer::new(self.offsets.into());
        Arc::new(StringArray::new(offsets, self.text.into_bytes().into(), self.nulls.finish()))
    }

    /// Those since the last null.
    fn mark_values(&mut self) {
        self.nulls.append_n_non_nulls(self.offsets.len() - 1 - self.nulls.len());
    }
}
