//! What is learned from the values that a script returns. They are as in JSON, but for those that it was handed
//! and gave back, whose types the script's language cannot hold.

use serde::{Deserialize, Serialize};

use super::shape::Shape;
use crate::Type;
use crate::union::common_type;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Returned<'a> {
    /// A number that the script made is an `Integer` or a `Float`.
    pub ty: Type,
    /// As Rowcrew writes it.
    pub text: &'a str,
    pub origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Made,
    /// It equals a value that was handed in under another name, which may be chance.
    Moved,
    /// It equals one that was handed in under its own.
    Kept,
}

/// All that a column's values have shown.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Mixture {
    signs: u16,
    digits: Shape,
    /// The type of the numbers that were handed in.
    handed: Option<Type>,
}

const BOOLEAN: u16 = 1;
const NUMBER: u16 = 1 << 1;
const TEXT: u16 = 1 << 2;
const DATE: u16 = 1 << 3;
const TIMESTAMP: u16 = 1 << 4;
const NESTED: u16 = 1 << 5;
const KINDS: u16 = (1 << 6) - 1;
const MADE: u16 = 1 << 6;
const MADE_FRACTION: u16 = 1 << 7;
const KEPT_FRACTION: u16 = 1 << 8;
const MOVED: u16 = 1 << 9;
const FROM_JSON: u16 = 1 << 10;
/// A number that no float holds.
const PAST_FLOATS: u16 = 1 << 11;

impl Mixture {
    pub fn is_empty(&self) -> bool {
        self.signs == 0
    }

    pub fn has_made_values(&self) -> bool {
        self.has(MADE)
    }

    #[inline]
    pub fn see(&mut self, value: Returned) {
        let kind = match (value.ty, value.text.as_bytes().first()) {
            (Type::Null | Type::Pending, _) => return,
            (Type::Boolean, _) | (Type::Json, Some(b't' | b'f')) => BOOLEAN,
            (Type::Text, _) | (Type::Json, Some(b'"')) => TEXT,
            (Type::Json, Some(b'[' | b'{')) => NESTED,
            (Type::Date, _) => DATE,
            (Type::Timestamp, _) => TIMESTAMP,
            (Type::Integer | Type::Decimal { .. } | Type::Float | Type::Json, _) => NUMBER,
        };
        self.signs |= kind
            | match (value.origin, value.ty) {
                (Origin::Made, _) => MADE,
                (Origin::Kept, Type::Json) => FROM_JSON,
                _ => 0,
            };
        if kind == NUMBER {
            self.see_number(value);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.signs |= other.signs;
        self.digits = self.digits.join(other.digits);
        other.handed.into_iter().for_each(|ty| self.see_handed(ty));
    }

    pub fn ty(&self) -> Type {
        match self.signs & KINDS {
            0 => Type::Null,
            _ if self.has(FROM_JSON) && !self.has(MADE) => Type::Json,
            BOOLEAN => Type::Boolean,
            NUMBER => self.number_type(),
            DATE => Type::Date,
            TIMESTAMP => Type::Timestamp,
            kinds if kinds & !(TEXT | DATE | TIMESTAMP) == 0 => Type::Text,
            _ => Type::Json,
        }
    }

    fn see_number(&mut self, Returned { ty, text, origin }: Returned) {
        let shape = Shape::of_number(text);
        self.digits = self.digits.join(shape);
        let significant = || text.trim_matches(['-', '0', '.']).bytes().filter(u8::is_ascii_digit).count();
        let is_long = text.len() > f64::DIGITS as usize && significant() > f64::DIGITS as usize;
        if ty != Type::Float && (is_long || shape == Shape::Any) {
            self.signs |= PAST_FLOATS;
        }
        let is_fraction = text.split_once('.').is_some_and(|(_, places)| places.bytes().any(|digit| digit != b'0'));
        self.signs |= match origin {
            Origin::Made if is_fraction => MADE_FRACTION,
            Origin::Kept if is_fraction => KEPT_FRACTION,
            Origin::Moved => MOVED,
            _ => 0,
        };
        if origin != Origin::Made && ty != Type::Json {
            self.see_handed(ty);
        }
    }

    fn see_handed(&mut self, ty: Type) {
        self.handed = Some(self.handed.map_or(Some(ty), |known| common_type(known, ty)).unwrap_or(Type::Float));
    }

    /// Whole numbers prove little: of prices turned into cents, a zero is unchanged too.
    fn number_type(&self) -> Type {
        let is_handed_on = !self.has(MADE) || self.has(KEPT_FRACTION) || (self.has(MOVED) && !self.has(MADE_FRACTION));
        match (self.handed.filter(|_| is_handed_on), self.digits) {
            (Some(Type::Float), _) | (_, Shape::Any) if !self.has(PAST_FLOATS) => Type::Float,
            (Some(ty @ Type::Decimal { scale, .. }), Shape::Number(digits))
                if digits.most_places <= scale && digits.whole + scale <= Type::DECIMAL_DIGITS =>
            {
                ty
            }
            (_, digits) => digits.ty().unwrap_or(Type::Json),
        }
    }

    fn has(&self, sign: u16) -> bool {
        self.signs & sign != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CENTS: Type = Type::Decimal { scale: 2, fixed: true };
    const VALUES: [Returned; 12] = [
        value(CENTS, "19.90", Origin::Kept),
        value(CENTS, "0.00", Origin::Kept),
        value(CENTS, "2.50", Origin::Moved),
        value(Type::Integer, "1990", Origin::Made),
        value(Type::Float, "0.5", Origin::Made),
        value(Type::Float, "0.125", Origin::Made),
        value(Type::Float, "1e300", Origin::Made),
        value(Type::Integer, "9007199254740993", Origin::Made),
        value(Type::Date, "2024-01-31", Origin::Kept),
        value(Type::Text, "soon", Origin::Made),
        value(Type::Json, "1", Origin::Kept),
        value(Type::Float, "2", Origin::Kept),
    ];

    const fn value(ty: Type, text: &str, origin: Origin) -> Returned<'_> {
        Returned { ty, text, origin }
    }

    fn mixture(values: &[usize]) -> Mixture {
        let mut mixture = Mixture::default();
        values.iter().for_each(|at| mixture.see(VALUES[*at]));
        mixture
    }

    #[test]
    fn a_handed_type_lasts_while_it_holds_every_value_and_is_no_chance() {
        let loose = |scale| Type::Decimal { scale, fixed: false };
        for (values, ty) in [
            (&[0, 3, 4][..], CENTS),
            (&[1, 3], loose(2)),
            (&[2, 3], CENTS),
            (&[2, 4], loose(2)),
            (&[0, 5], loose(3)),
            (&[0, 6], Type::Float),
            (&[6, 7], Type::Json),
            (&[8], Type::Date),
            (&[8, 9], Type::Text),
            (&[3, 9], Type::Json),
            (&[10], Type::Json),
            (&[10, 3], Type::Integer),
            (&[11], Type::Float),
        ] {
            assert_eq!(mixture(values).ty(), ty, "{values:?}");
        }
    }

    #[test]
    fn parts_merge_to_the_whole_wherever_they_are_cut() {
        for subset in 0..1 << VALUES.len() {
            let values: Vec<usize> = (0..VALUES.len()).filter(|at| subset >> at & 1 == 1).collect();
            for cut in 0..values.len() {
                let mut merged = mixture(&values[cut..]);
                merged.merge(&mixture(&values[..cut]));
                assert_eq!(merged, mixture(&values), "{values:?} at {cut}");
            }
        }
    }
}
