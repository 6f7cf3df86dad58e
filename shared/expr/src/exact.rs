//! Numbers in the middle of a calculation. They have 76 digits and a scale of their own, so only a result must fit
//! a column's 38 digits and one scale.

use std::cmp::Ordering;
use std::fmt;
use std::sync::LazyLock;

use arrow::datatypes::i256;

/// The places that `/` gives.
pub const QUOTIENT_PLACES: u8 = 12;
const MOST_PLACES: u32 = 76;

#[derive(Debug, Clone, Copy)]
pub struct Exact {
    units: i256,
    places: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rounding {
    /// Halves go away from zero.
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// Why a number does not fit a scale.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Misfit {
    TooLarge,
    TooManyPlaces,
}

/// Every operation gives `None` where its result needs more than 76 digits.
impl Exact {
    pub fn new(units: i128, places: u8) -> Self {
        Self::wide(i256::from_i128(units), places)
    }

    pub fn wide(units: i256, places: u8) -> Self {
        Self { units, places: places.into() }
    }

    pub fn is_zero(self) -> bool {
        self.units == i256::ZERO
    }

    pub fn abs(self) -> Option<Self> {
        Some(Self { units: self.units.checked_abs()?, ..self })
    }

    pub fn add(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_add)
    }

    pub fn subtract(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_sub)
    }

    pub fn remainder(self, other: Self) -> Option<Self> {
        self.aligned(other, i256::checked_rem)
    }

    pub fn multiply(self, other: Self) -> Option<Self> {
        self.with_least_places_if_needed(other, |one, other| {
            let places = Some(one.places + other.places).filter(|places| *places <= MOST_PLACES)?;
            Some(Self { units: product(one.units, other.units)?, places })
        })
    }

    pub fn divide(self, other: Self) -> Option<Self> {
        self.with_least_places_if_needed(other, |one, other| {
            let wanted = other.places + u32::from(QUOTIENT_PLACES);
            let dividend = shifted(one.units, wanted.saturating_sub(one.places))?;
            let divisor = shifted(other.units, one.places.saturating_sub(wanted))?;
            Some(Self { units: quotient(dividend, divisor, Rounding::Nearest)?, places: QUOTIENT_PLACES.into() })
        })
    }

    /// Negative `places` round to tens, hundreds and so on.
    pub fn round(self, places: i64, rounding: Rounding) -> Option<Self> {
        let dropped = i64::from(self.places).saturating_sub(places);
        if dropped <= 0 {
            return Some(self);
        }
        let units = match u32::try_from(dropped).ok().and_then(power_of_ten) {
            Some(divisor) => quotient(self.units, divisor, rounding)?,
            None => quotient(self.units.signum(), i256::MAX, rounding)?,
        };
        match u32::try_from(places) {
            Ok(places) => Some(Self { units, places }),
            Err(_) => {
                Some(Self { units: shifted(units, places.unsigned_abs().try_into().unwrap_or(u32::MAX))?, places: 0 })
            }
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        let places = self.places.max(other.places);
        // A number that is too large to align is the farther from zero.
        match (shifted(self.units, places - self.places), shifted(other.units, places - other.places)) {
            (Some(one), Some(other)) => one.cmp(&other),
            (None, _) => self.units.cmp(&i256::ZERO),
            (_, None) => i256::ZERO.cmp(&other.units),
        }
    }

    /// Its units at `scale`, in at most `digits` digits, with nothing rounded.
    pub fn fit(self, scale: u8, digits: u8) -> Result<i128, Misfit> {
        let scale = u32::from(scale);
        let units = match self.places.checked_sub(scale) {
            None | Some(0) => shifted(self.units, scale - self.places),
            Some(dropped) => match power_of_ten(dropped).and_then(|divisor| divided(self.units, divisor)) {
                Some((units, i256::ZERO)) => Some(units),
                _ => return Err(Misfit::TooManyPlaces),
            },
        };
        let bound = power_of_ten(digits.into()).ok_or(Misfit::TooLarge)?;
        units.filter(|units| -bound < *units && *units < bound).and_then(i256::to_i128).ok_or(Misfit::TooLarge)
    }

    pub fn to_integer(self) -> Result<i64, Misfit> {
        self.fit(0, 19)?.try_into().map_err(|_| Misfit::TooLarge)
    }

    /// The nearest float.
    pub fn to_float(self) -> f64 {
        // Within these bounds both parts are exact as floats, so their quotient is rounded once.
        match self.units.to_i128() {
            Some(units) if units.unsigned_abs() < 1 << 53 && self.places <= 22 => {
                units as f64 / 10_i128.pow(self.places) as f64
            }
            _ => self.to_string().parse().unwrap_or(f64::NAN),
        }
    }

    fn aligned(self, other: Self, combine: fn(i256, i256) -> Option<i256>) -> Option<Self> {
        self.with_least_places_if_needed(other, |one, other| {
            let places = one.places.max(other.places);
            let units =
                combine(shifted(one.units, places - one.places)?, shifted(other.units, places - other.places)?)?;
            Some(Self { units, places })
        })
    }

    fn with_least_places_if_needed(self, other: Self, work: impl Fn(Self, Self) -> Option<Self>) -> Option<Self> {
        work(self, other).or_else(|| work(self.trimmed(), other.trimmed()))
    }

    fn trimmed(mut self) -> Self {
        while self.places > 0
            && let Some((units, i256::ZERO)) = divided(self.units, i256::from_i128(10))
        {
            self = Self { units, places: self.places - 1 };
        }
        self
    }
}

impl fmt::Display for Exact {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { units, places } = self.trimmed();
        let digits = format!("{:0>1$}", units.to_string().trim_start_matches('-'), places as usize + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places as usize);
        let (sign, point) = (if units.is_negative() { "-" } else { "" }, if places == 0 { "" } else { "." });
        write!(formatter, "{sign}{whole}{point}{fraction}")
    }
}

fn power_of_ten(exponent: u32) -> Option<i256> {
    static POWERS: LazyLock<Vec<i256>> = LazyLock::new(|| {
        std::iter::successors(Some(i256::ONE), |power| power.checked_mul(i256::from_i128(10))).collect()
    });
    POWERS.get(exponent as usize).copied()
}

fn shifted(units: i256, places: u32) -> Option<i256> {
    if places == 0 || units == i256::ZERO { Some(units) } else { product(units, power_of_ten(places)?) }
}

fn product(one: i256, other: i256) -> Option<i256> {
    let narrow = one.to_i128().zip(other.to_i128()).and_then(|(one, other)| one.checked_mul(other));
    narrow.map(i256::from_i128).or_else(|| one.checked_mul(other))
}

/// The quotient toward zero, and what remains.
fn divided(dividend: i256, divisor: i256) -> Option<(i256, i256)> {
    let narrow = dividend.to_i128().zip(divisor.to_i128()).and_then(|(one, other)| one.checked_div(other));
    let whole = narrow.map(i256::from_i128).or_else(|| dividend.checked_div(divisor))?;
    Some((whole, dividend.wrapping_sub(whole.wrapping_mul(divisor))))
}

fn quotient(dividend: i256, divisor: i256, rounding: Rounding) -> Option<i256> {
    let (whole, rest) = divided(dividend, divisor)?;
    let negative = dividend.is_negative() != divisor.is_negative();
    let away_from_zero = match rounding {
        _ if rest == i256::ZERO => false,
        Rounding::Nearest => rest.checked_abs()? >= divisor.checked_abs()? - rest.checked_abs()?,
        Rounding::Down => negative,
        Rounding::Up => !negative,
        Rounding::TowardZero => false,
    };
    if away_from_zero { whole.checked_add(if negative { i256::MINUS_ONE } else { i256::ONE }) } else { Some(whole) }
}
