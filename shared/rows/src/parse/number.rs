use crate::Type;

const MOST_DIGITS: i64 = Type::DECIMAL_DIGITS as i64;

const POWERS_OF_TEN: [i128; MOST_DIGITS as usize + 1] = {
    let mut powers = [1; _];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// Any spelling of a whole number: `007`, `+7`, `7.0`, `7e3`.
#[inline]
pub fn integer(text: &str) -> Option<i64> {
    text.parse().ok().or_else(|| {
        let (units, scale) = decimal(text)?;
        rescale(units, scale, 0)?.try_into().ok()
    })
}

/// The number's units and its places as written: `19.90` is `(1990, 2)`, and `1e3` is `(1000, 0)`.
#[inline]
pub fn decimal(text: &str) -> Option<(i128, u8)> {
    let text = text.trim_ascii();
    let sign = text.bytes().next().filter(|sign| matches!(sign, b'-' | b'+'));
    let unsigned = &text[usize::from(sign.is_some())..];
    let (units, scale) = short_decimal(unsigned.as_bytes()).or_else(|| any_decimal(unsigned))?;
    Some((if sign == Some(b'-') { -units } else { units }, scale))
}

/// The same number with `to` places, unless that would round it or take more than 38 digits.
#[inline]
pub fn rescale(units: i128, from: u8, to: u8) -> Option<i128> {
    let factor = *POWERS_OF_TEN.get(usize::from(from.abs_diff(to)))?;
    let units = match from.cmp(&to) {
        std::cmp::Ordering::Equal => units,
        std::cmp::Ordering::Less => units.checked_mul(factor)?,
        std::cmp::Ordering::Greater => (units % factor == 0).then(|| units / factor)?,
    };
    (units.unsigned_abs() < POWERS_OF_TEN[MOST_DIGITS as usize].unsigned_abs()).then_some(units)
}

/// The nearest float, unless the number is too large or too small to have one. It reads `NaN` and `Infinity`.
pub fn float(text: &str) -> Option<f64> {
    let text = text.trim_ascii();
    let number: f64 = text.parse().ok()?;
    let is_lost = (number == 0.0 || number.is_infinite())
        && text.bytes().take_while(|byte| !matches!(byte, b'e' | b'E')).any(|byte| matches!(byte, b'1'..=b'9'));
    (!is_lost).then_some(number)
}

/// Nearly every number: no exponent, and within 64 bits.
#[inline]
fn short_decimal(text: &[u8]) -> Option<(i128, u8)> {
    if text.len() > 19 || matches!(text, b"" | b".") {
        return None;
    }
    let (mut units, mut scale) = (0_u64, None);
    for (at, byte) in text.iter().enumerate() {
        match byte {
            b'0'..=b'9' => units = units * 10 + u64::from(byte - b'0'),
            b'.' if scale.is_none() => scale = Some((text.len() - at - 1) as u8),
            _ => return None,
        }
    }
    Some((units.into(), scale.unwrap_or(0)))
}

fn any_decimal(text: &str) -> Option<(i128, u8)> {
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<i32>().ok()?),
        None => (text, 0),
    };
    let (whole, places) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = whole.bytes().chain(places.bytes());
    if whole.len() + places.len() == 0 || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let scale = places.len() as i64 - i64::from(exponent);
    let digits = digits.skip_while(|digit| *digit == b'0');
    let count = digits.clone().count() as i64;
    if count == 0 {
        return Some((0, scale.clamp(0, MOST_DIGITS) as u8));
    }
    // Zeros at the end may go where there is no room for them.
    let excess = (count.max(scale) - MOST_DIGITS).clamp(0, count);
    let (kept, scale) = ((count - excess) as usize, scale - excess);
    if scale > MOST_DIGITS || digits.clone().skip(kept).any(|digit| digit != b'0') {
        return None;
    }
    let units = digits.take(kept).fold(0, |units, digit| units * 10 + i128::from(digit - b'0'));
    match u8::try_from(scale) {
        Ok(scale) => Some((units, scale)),
        Err(_) => Some((rescale(units, 0, u8::try_from(-scale).ok()?)?, 0)),
    }
}

pub fn is_decimal(text: &str) -> bool {
    decimal(text).is_some()
}
