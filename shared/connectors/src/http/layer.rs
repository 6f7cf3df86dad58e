//! Undoes one layer of escapes in a text, and tells where a part of the result stood before.

use std::ops::Range;

use memchr::{memchr, memmem};

/// The ways in which a text may be spelt within another.
#[derive(Clone, Copy)]
pub(super) enum Escaping {
    Json,
    Xml,
    /// The edges of CDATA sections, comments and processing instructions, which may part an XML text anywhere.
    Markup,
    Percent,
}

pub(super) struct Layer {
    pub text: Vec<u8>,
    /// For each escape: where its meaning is in `text`, and where it stood.
    escapes: Vec<(Range<usize>, Range<usize>)>,
}

/// What an escape stands for.
#[derive(Clone, Copy)]
enum Meaning {
    Character(char),
    Byte(u8),
    Nothing,
}

impl Escaping {
    pub const ALL: [Self; 4] = [Self::Json, Self::Xml, Self::Markup, Self::Percent];

    /// `None` unless an escape hides a letter, a digit or a part of another escape, or parts the text. That is rare,
    /// and costs one scan to tell.
    pub fn undo(self, text: &[u8]) -> Option<Layer> {
        self.escapes(text).find(|(place, meaning)| match *meaning {
            Meaning::Character(character) => u8::try_from(character).is_ok_and(|it| self.hides(it, &text[place.end..])),
            Meaning::Byte(byte) => self.hides(byte, &text[place.end..]),
            Meaning::Nothing => true,
        })?;
        let (mut plain, mut escapes, mut done) = (Vec::with_capacity(text.len()), Vec::new(), 0);
        for (place, meaning) in self.escapes(text) {
            plain.extend_from_slice(&text[done..place.start]);
            let start = plain.len();
            match meaning {
                Meaning::Character(character) => plain.extend(character.encode_utf8(&mut [0; 4]).bytes()),
                Meaning::Byte(byte) => plain.push(byte),
                Meaning::Nothing => {}
            }
            done = place.end;
            escapes.push((start..plain.len(), place));
        }
        plain.extend_from_slice(&text[done..]);
        Some(Layer { text: plain, escapes })
    }

    /// Whether an escaped byte is a letter or a digit, or may be part of another escape with what follows it.
    fn hides(self, byte: u8, rest: &[u8]) -> bool {
        let goes_on = |starts: &[&str]| starts.iter().any(|start| rest.starts_with(start.as_bytes()));
        match byte {
            b'\\' | b'%' => true,
            b'&' => goes_on(&["#", "%23", "amp", "lt", "gt", "quot", "apos"]),
            b'<' => goes_on(&["!", "?", "%21", "%3F", "%3f"]),
            // A URL that escapes these escapes the `&` or `<` before them too.
            b'#' | b';' | b'!' | b'?' | b'[' | b']' => !matches!(self, Self::Percent),
            _ => byte.is_ascii_alphanumeric(),
        }
    }

    fn escapes(self, text: &[u8]) -> impl Iterator<Item = (Range<usize>, Meaning)> {
        let (mut at, mut in_cdata, mut is_unclosed) = (0, false, false);
        std::iter::from_fn(move || {
            loop {
                let opener = match self {
                    Self::Json => b'\\',
                    Self::Xml => b'&',
                    Self::Markup if in_cdata => b']',
                    Self::Markup => b'<',
                    Self::Percent => b'%',
                };
                let start = at + memchr(opener, &text[at..])?;
                let rest = &text[start..];
                let found = match self {
                    Self::Json => json_escape(rest),
                    Self::Xml => xml_reference(rest),
                    Self::Markup => markup(rest, &mut in_cdata, &mut is_unclosed).map(|it| (it, Meaning::Nothing)),
                    Self::Percent => number(rest.get(1..3), 16).map(|byte| (3, Meaning::Byte(byte as u8))),
                };
                at = start + found.map_or(1, |(length, _)| length);
                if let Some((_, meaning)) = found {
                    return Some((start..at, meaning));
                }
            }
        })
    }
}

impl Layer {
    /// What gave this part of the text. Markup within it is left out, so that the rest can be replaced.
    pub fn origins(&self, part: Range<usize>) -> Vec<Range<usize>> {
        let first = self.escapes.partition_point(|(meaning, _)| meaning.end <= part.start);
        let outside = |at: usize, before: &[(Range<usize>, Range<usize>)]| {
            before.last().map_or(at, |(meaning, place)| place.end + at.saturating_sub(meaning.end))
        };
        let (mut origins, mut start, mut passed) = (Vec::new(), outside(part.start, &self.escapes[..first]), first);
        for (meaning, place) in self.escapes[first..].iter().take_while(|(meaning, _)| meaning.start < part.end) {
            start = start.min(place.start);
            if meaning.is_empty() {
                origins.push(start..place.start);
                start = place.end;
            }
            passed += 1;
        }
        origins.push(start..outside(part.end, &self.escapes[..passed]));
        origins.retain(|origin| !origin.is_empty());
        origins
    }
}

fn json_escape(text: &[u8]) -> Option<(usize, Meaning)> {
    let unit = |at: usize| number(text.get(at..at + 6)?.strip_prefix(br"\u"), 16).map(|unit| unit as u16);
    let (length, character) = match *text.get(1)? {
        b'u' => {
            let character = char::decode_utf16([unit(0), unit(6)].into_iter().map_while(|unit| unit)).next()?.ok()?;
            (6 * character.len_utf16(), character)
        }
        b'b' => (2, '\u{8}'),
        b'f' => (2, '\u{c}'),
        b'n' => (2, '\n'),
        b'r' => (2, '\r'),
        b't' => (2, '\t'),
        byte @ (b'"' | b'\\' | b'/') => (2, byte.into()),
        _ => return None,
    };
    Some((length, Meaning::Character(character)))
}

fn xml_reference(text: &[u8]) -> Option<(usize, Meaning)> {
    let end = 1 + text[1..].iter().position(|byte| !byte.is_ascii_alphanumeric() && *byte != b'#')?;
    let character = match &text[1..=end] {
        b"amp;" => '&',
        b"lt;" => '<',
        b"gt;" => '>',
        b"quot;" => '"',
        b"apos;" => '\'',
        [b'#', b'x' | b'X', digits @ .., b';'] => char::from_u32(number(Some(digits), 16)?)?,
        [b'#', digits @ .., b';'] => char::from_u32(number(Some(digits), 10)?)?,
        _ => return None,
    };
    Some((end + 1, Meaning::Character(character)))
}

/// Its length. After one that is never closed no other is looked for, as each would cost a scan of all the rest.
fn markup(text: &[u8], in_cdata: &mut bool, is_unclosed: &mut bool) -> Option<usize> {
    let edge: &[u8] = if *in_cdata { b"]]>" } else { b"<![CDATA[" };
    if text.starts_with(edge) {
        *in_cdata = !*in_cdata;
        return Some(edge.len());
    }
    let (opening, closing): (usize, &[u8]) = match text {
        _ if *is_unclosed => return None,
        [b'<', b'!', b'-', b'-', ..] => (4, b"-->"),
        // Nearly every document begins with one, and it parts nothing.
        [b'<', b'?', b'x', b'm', b'l', b' ', ..] => return None,
        [b'<', b'?', ..] => (2, b"?>"),
        _ => return None,
    };
    let length = memmem::find(&text[opening..], closing).map(|end| opening + end + closing.len());
    *is_unclosed = length.is_none();
    length
}

fn number(digits: Option<&[u8]>, radix: u32) -> Option<u32> {
    let next = |number: u32, digit: &u8| number.checked_mul(radix)?.checked_add(char::from(*digit).to_digit(radix)?);
    digits.filter(|digits| !digits.is_empty())?.iter().try_fold(0, next)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_escapes_of_a_usual_answer_are_left_alone() {
        let usual = [
            r#"{"name": "Zo\u00eb \"Z\"\n\ud83d\ude00", "url": "https:\/\/a.test\/b%20c?d=1&e=2", "share": "5%"}"#,
            r#"<?xml version="1.0"?><a b="&quot;">Zo&#235; &apos; &lt;b&gt; R&amp;D</a>"#,
            r#"["\u003cp\u003e", "?a=1\u0026b=%3Fc%5B%5D%26d"]"#,
            r"\ \u12 \ud800 %4 &#; &#x110000; &#99999999999; &amp <!-- <? \",
        ];
        for text in usual {
            assert!(Escaping::ALL.iter().all(|escaping| escaping.undo(text.as_bytes()).is_none()), "{text}");
        }
    }
}
