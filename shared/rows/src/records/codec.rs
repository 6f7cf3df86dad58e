//! Columns as the bytes of keys and payloads.

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::SortOptions;
use arrow::datatypes::Float64Type;
use arrow::row::{RowConverter, Rows, SortField};
use rowcrew_contract::{Error, Result};

use crate::{Type, arrow_error};

/// Arrow's row format may change with its version. What is made of records is made again when this changes.
pub const LAYOUT: &str = arrow::ARROW_VERSION;

/// Turns columns into bytes that compare as their values do, nulls last, and back. A row's bytes are its columns'
/// one after another, so the rows of two codecs, joined, are a row of the codec of both.
#[derive(Debug)]
pub struct Codec {
    converter: RowConverter,
    types: Vec<Type>,
}

/// One for each row.
pub struct Encoded(Option<Rows>);

impl Codec {
    pub fn new(types: impl IntoIterator<Item = Type>) -> Result<Self> {
        Self::ordered(types.into_iter().map(|ty| (ty, false)))
    }

    /// Each type comes with whether it descends.
    pub fn ordered(types: impl IntoIterator<Item = (Type, bool)>) -> Result<Self> {
        Self::arranged(types.into_iter().map(|(ty, descending)| (ty, SortOptions { descending, nulls_first: false })))
    }

    pub fn arranged(types: impl IntoIterator<Item = (Type, SortOptions)>) -> Result<Self> {
        let types: Vec<(Type, SortOptions)> = types.into_iter().collect();
        let field = |&(ty, options): &(Type, SortOptions)| SortField::new_with_options(ty.arrow(), options);
        let converter = RowConverter::new(types.iter().filter(|(ty, _)| has_values(*ty)).map(field).collect());
        Ok(Self { converter: converter.map_err(arrow_error)?, types: types.into_iter().map(|(ty, _)| ty).collect() })
    }

    pub fn encode(&self, columns: &[ArrayRef]) -> Result<Encoded> {
        let columns: Vec<ArrayRef> = columns
            .iter()
            .zip(&self.types)
            .filter(|(_, ty)| has_values(**ty))
            .map(|(column, _)| column.clone())
            .collect();
        let rows = (!columns.is_empty()).then(|| self.converter.convert_columns(&columns));
        Ok(Encoded(rows.transpose().map_err(arrow_error)?))
    }

    /// As `encode`, but equal values give equal bytes: a float's zero has no sign, and there is one NaN.
    pub fn encode_keys(&self, columns: &[ArrayRef]) -> Result<Encoded> {
        let plain = |value: f64| if value.is_nan() { f64::NAN.abs() } else { value + 0.0 };
        let unsigned = |column: &ArrayRef| match column.as_primitive_opt::<Float64Type>() {
            Some(floats) => std::sync::Arc::new(floats.unary::<_, Float64Type>(plain)) as ArrayRef,
            None => column.clone(),
        };
        self.encode(&columns.iter().map(unsigned).collect::<Vec<_>>())
    }

    pub fn decode<'a>(&self, rows: impl ExactSizeIterator<Item = &'a [u8]>) -> Result<Vec<ArrayRef>> {
        let (count, parser) = (rows.len(), self.converter.parser());
        let mut decoded =
            self.converter.convert_rows(rows.map(|row| parser.parse(row))).map_err(arrow_error)?.into_iter();
        let column = |ty: &Type| if has_values(*ty) { decoded.next() } else { Some(ty.nulls(count)) };
        self.types.iter().map(column).collect::<Option<_>>().ok_or_else(|| Error::internal("a record lacks a column"))
    }
}

impl Encoded {
    #[inline]
    pub fn get(&self, row: usize) -> &[u8] {
        self.0.as_ref().map_or(&[], |rows| rows.row(row).data())
    }

    pub fn size(&self) -> usize {
        self.0.as_ref().map_or(0, Rows::size)
    }
}

fn has_values(ty: Type) -> bool {
    !matches!(ty, Type::Null | Type::Pending)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int64Array, StringArray};

    use super::*;

    #[test]
    fn joined_rows_decode_together_and_nulls_come_last_either_way() {
        let numbers: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), None, Some(2)]));
        let texts: ArrayRef = Arc::new(StringArray::from(vec![Some(""), Some("b"), None]));
        let left =
            Codec::new([Type::Integer, Type::Null]).unwrap().encode(&[numbers.clone(), Type::Null.nulls(3)]).unwrap();
        let right = Codec::new([Type::Text]).unwrap().encode(std::slice::from_ref(&texts)).unwrap();
        let joined: Vec<Vec<u8>> = (0..3).map(|row| [left.get(row), right.get(row)].concat()).collect();
        let both = Codec::new([Type::Integer, Type::Null, Type::Text]).unwrap();
        assert_eq!(
            both.decode(joined.iter().map(Vec::as_slice)).unwrap(),
            [numbers.clone(), Type::Null.nulls(3), texts]
        );

        let down = Codec::ordered([(Type::Integer, true)]).unwrap().encode(&[numbers]).unwrap();
        assert!(left.get(0) < left.get(2) && left.get(2) < left.get(1));
        assert!(down.get(2) < down.get(0) && down.get(0) < down.get(1));
    }
}
