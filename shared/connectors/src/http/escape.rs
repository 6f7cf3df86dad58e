//! How text is written so that it stays text in each place of a request.

use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};
use rowcrew_contract::{Code, Error, Result};

const VALUE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
/// What a URL parser would drop, or read as something else.
const LITERAL: &AsciiSet = &CONTROLS.add(b' ').add(b'\\').add(b'#');

/// Where a value lands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// A header or a whole URL, which is checked once it is complete.
    Plain,
    Segment,
    /// A name or a value, of a query or a form.
    Field,
    /// Between the quotes of a JSON string.
    JsonString,
    XmlText,
    XmlAttribute,
    XmlCdata,
}

impl Place {
    /// An error completes "the value …", and does not quote it, for it may be a secret.
    pub fn write(self, text: &str, out: &mut String) -> Result<()> {
        match self {
            Self::Plain => out.push_str(text),
            Self::Segment => {
                check_segment(text)?;
                percent(text, out);
            }
            Self::Field => percent(text, out),
            Self::JsonString => json_string(text, out),
            Self::XmlText | Self::XmlAttribute | Self::XmlCdata => self.xml(text, out)?,
        }
        Ok(())
    }

    fn xml(self, text: &str, out: &mut String) -> Result<()> {
        const NEW_SECTION: &str = "]]><![CDATA[";
        for character in text.chars() {
            match (self, character) {
                _ if !is_xml_char(character) => {
                    let cause = format!("holds the character U+{:04X}, which XML cannot carry", u32::from(character));
                    return Err(Error::new(Code::InvalidValue, cause).mend("remove it in a transform first"));
                }
                (Self::XmlCdata, '>') if out.ends_with("]]") => out.extend([NEW_SECTION, ">"]),
                // A parser turns a bare CR into a line feed, and in an attribute any line break into a space.
                (Self::XmlCdata, '\r') => out.push_str("]]>&#13;<![CDATA["),
                (Self::XmlCdata, _) => out.push(character),
                (_, '\r') => out.push_str("&#13;"),
                (Self::XmlAttribute, '\n') => out.push_str("&#10;"),
                (Self::XmlAttribute, '\t') => out.push_str("&#9;"),
                (Self::XmlAttribute, '"') => out.push_str("&quot;"),
                (Self::XmlAttribute, '\'') => out.push_str("&apos;"),
                (_, '&') => out.push_str("&amp;"),
                (_, '<') => out.push_str("&lt;"),
                (_, '>') => out.push_str("&gt;"),
                _ => out.push(character),
            }
        }
        // What follows the value must not complete a `]]>`.
        if self == Self::XmlCdata && out.ends_with(']') {
            out.push_str(NEW_SECTION);
        } else if self == Self::XmlText && out.ends_with(']') {
            out.pop();
            out.push_str("&#93;");
        }
        Ok(())
    }
}

/// URL parsers collapse `.` and `..` however they are encoded. Each value that passes has another character or
/// three dots, so no run of values and text makes such a segment either.
pub fn check_segment(text: &str) -> Result<()> {
    match text {
        "" => Err(unsafe_in_path("is empty")),
        "." | ".." => Err(unsafe_in_path(&format!("is `{text}`"))),
        _ => Ok(()),
    }
}

pub fn unsafe_in_path(what: &str) -> Error {
    Error::new(Code::UnsafePathValue, format!("{what}, which would change the path"))
        .mend("filter such rows out first")
        .if_it_stops("or set `on_error: continue`")
}

pub fn percent(text: &str, out: &mut String) {
    out.extend(utf8_percent_encode(text, VALUE));
}

/// A URL's text as its author wrote it. Escapes stay; a lone `%` is encoded, so that no value completes it.
pub fn url_literal(text: &str) -> String {
    let mut out = String::new();
    for (index, piece) in text.split('%').enumerate() {
        if index > 0 {
            let escape = piece.as_bytes().get(..2).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit));
            out.push_str(if escape { "%" } else { "%25" });
        }
        out.extend(utf8_percent_encode(piece, LITERAL));
    }
    out
}

pub fn json_string(text: &str, out: &mut String) {
    let start = out.len();
    rowcrew_rows::json::write_string(text, out);
    out.pop();
    out.remove(start);
}

pub fn is_xml_char(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{fffd}' | '\u{10000}'..)
}
