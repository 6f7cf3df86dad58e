//! Numbers with a decimal comma, or with their thousands set apart.

use rowcrew_contract::{Code, Error, Result};

/// The mark before a number's places.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Point {
    /// A dot, but nobody has said so: `1,234` could still mean either of two numbers.
    Unstated,
    Dot,
    Comma,
}

impl Point {
    /// From a sample such as `1.234,50`.
    pub fn of_format(format: &str) -> Result<Self> {
        let fits = |point: Self| point.plain(format, &mut String::new()).is_some_and(crate::parse::is_decimal);
        match (fits(Self::Dot), fits(Self::Comma)) {
            (true, false) => Ok(Self::Dot),
            (false, true) => Ok(Self::Comma),
            _ => Err(Error::new(Code::InvalidSetting, format!("`{format}` is no format of a number"))
                .mend("use \"1,234.50\" for a decimal point, or \"1.234,50\" for a decimal comma")),
        }
    }

    /// `text` with a dot for its point and nothing between its thousands. `None` if its marks are out of place.
    #[inline]
    pub fn plain<'a>(self, text: &'a str, scratch: &'a mut String) -> Option<&'a str> {
        let is_mark = |byte: u8| matches!(byte, b',' | b' ' | b'\'' | 0x80..) || (byte == b'.' && self == Self::Comma);
        if text.bytes().any(is_mark) { self.unmarked(text.trim_ascii(), scratch) } else { Some(text) }
    }

    fn unmarked<'a>(self, text: &str, plain: &'a mut String) -> Option<&'a str> {
        let (point, other) = if self == Self::Comma { (',', '.') } else { ('.', ',') };
        let (whole, places) = text.split_once(point).map_or((text, None), |(whole, places)| (whole, Some(places)));
        let unsigned = whole.strip_prefix(['-', '+']).unwrap_or(whole);
        plain.clear();
        plain.push_str(&whole[..whole.len() - unsigned.len()]);
        match unsigned.chars().find(|mark| [other, ' ', '\u{a0}', '\u{202f}', '\'', '’'].contains(mark)) {
            None => plain.push_str(unsigned),
            Some(',') if self == Self::Unstated && places.is_none() && unsigned.matches(',').count() == 1 => {
                return None;
            }
            Some(mark) => {
                for (index, group) in unsigned.split(mark).enumerate() {
                    let is_first_group = index == 0 && group.len() <= 3 && group.starts_with(|first| first > '0');
                    if !(is_first_group || index > 0 && group.len() == 3)
                        || crate::parse::digits(group.as_bytes()).is_none()
                    {
                        return None;
                    }
                    plain.push_str(group);
                }
            }
        }
        if let Some(places) = places {
            plain.push('.');
            plain.push_str(places);
        }
        Some(plain)
    }
}
