//! Numbers of any length, for telling whether a column would round one.

use std::fmt::LowerExp;
use std::str::FromStr;

/// Equal wherever the values are.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Number {
    is_negative: bool,
    /// With no zero at either end, so none for zero itself.
    digits: String,
    /// The power of ten of the last digit.
    exponent: i64,
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_ascii();
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let (all, exponent) = ([whole, places].concat(), i64::from(exponent.parse::<i32>().ok()?));
        if all.is_empty() || !all.bytes().all(|digit| digit.is_ascii_digit()) {
            return None;
        }
        let kept = all.trim_end_matches('0');
        let exponent = exponent - places.len() as i64 + (all.len() - kept.len()) as i64;
        Some(match kept.trim_start_matches('0') {
            "" => Self::default(),
            digits => Self { is_negative: text.starts_with('-'), digits: digits.to_owned(), exponent },
        })
    }

    pub fn fits_scale(&self, scale: Option<i32>) -> bool {
        self.digits.is_empty() || scale.is_none_or(|scale| -self.exponent <= scale.into())
    }

    /// The float that reads back as this very number, if there is one.
    pub fn float<F: FromStr + LowerExp>(&self) -> Option<F> {
        let float: F = self.to_string().parse().ok()?;
        (Self::parse(&format!("{float:e}"))? == *self).then_some(float)
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}0{}e{}", if self.is_negative { "-" } else { "" }, self.digits, self.exponent)
    }
}
