//! An answer's body as text, in the charset that it declares. No byte of an accepted answer is ever replaced.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::journal::Answer;
use rowcrew_contract::{Code, Error, Result};

/// A byte-order mark decides, then `Content-Type`, then an XML declaration; otherwise it is UTF-8.
pub fn decode(answer: &Answer) -> Result<Cow<'_, str>> {
    let (encoding, bytes) = match Encoding::for_bom(&answer.body) {
        Some((encoding, mark)) => (encoding, &answer.body[mark..]),
        None => (declared(answer)?, &answer.body[..]),
    };
    encoding.decode_without_bom_handling_and_without_replacement(bytes).ok_or_else(|| {
        // The header is taken off an answer that has been unpacked.
        if let Some(packing) = answer.header("content-encoding").filter(|it| !it.eq_ignore_ascii_case("identity")) {
            let cause = format!("the answer is not text, and its `Content-Encoding` {} is unknown", excerpt(packing));
            return Error::new(Code::InvalidAnswer, cause).mend("set the header `Accept-Encoding: identity`");
        }
        Error::new(Code::InvalidAnswer, format!("the answer is not text in the charset {}", encoding.name()))
            .mend("ask the API for UTF-8, or have it declare its charset in `Content-Type`")
    })
}

/// For a failed answer, which is shown however broken it is.
pub fn decode_lossy(answer: &Answer) -> Cow<'_, str> {
    decode(answer).unwrap_or_else(|_| String::from_utf8_lossy(&answer.body))
}

fn declared(answer: &Answer) -> Result<&'static Encoding> {
    let Some(label) = answer.header("content-type").and_then(charset).or_else(|| xml_encoding(&answer.body)) else {
        return Ok(UTF_8);
    };
    Encoding::for_label_no_replacement(label.as_bytes()).or(answer.body.is_ascii().then_some(UTF_8)).ok_or_else(|| {
        Error::new(Code::InvalidAnswer, format!("the answer is in the unknown charset {}", excerpt(label)))
            .mend("ask the API for UTF-8 with the header `Accept-Charset`")
    })
}

fn charset(content_type: &str) -> Option<&str> {
    let mut parameters = content_type.split(';').skip(1).filter_map(|parameter| parameter.split_once('='));
    let (_, label) = parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("charset"))?;
    Some(label.trim().trim_matches(['"', '\'']))
}

fn xml_encoding(body: &[u8]) -> Option<&str> {
    let declaration = body.strip_prefix(b"<?xml")?.split(|byte| *byte == b'>').next()?;
    let label = str::from_utf8(declaration).ok()?.split_once("encoding")?.1.split(['"', '\'']).nth(1)?;
    // Text that could be read this far is not UTF-16, whatever it says.
    Some(label).filter(|label| !label.to_ascii_lowercase().starts_with("utf-16"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_that_is_still_packed_is_not_blamed_on_its_charset() {
        let answer =
            Answer { status: 200, headers: "content-encoding: compress\n".into(), body: b"\x1f\x9d"[..].into() };
        assert!(decode(&answer).unwrap_err().cause.contains(r#"`Content-Encoding` "compress""#));
    }

    #[test]
    fn the_declared_charset_is_honoured_and_bad_bytes_are_refused() {
        let cases: [(&str, &[u8], Option<&str>); 9] = [
            ("application/json", "Zoë".as_bytes(), Some("Zoë")),
            ("application/json", b"Zo\xeb", None),
            ("text/plain; Charset=\"ISO-8859-1\"", b"Zo\xeb", Some("Zoë")),
            ("text/plain;charset=shift_jis", b"\x93\xfa", Some("日")),
            ("text/plain; charset=latin1", b"\xef\xbb\xbfZo\xc3\xab", Some("Zoë")),
            ("text/plain", b"\xff\xfeZ\0\xeb\0", Some("Zë")),
            ("text/xml", b"<?xml encoding='latin1'?>\xeb", Some("<?xml encoding='latin1'?>ë")),
            ("text/plain; charset=martian", b"plain", Some("plain")),
            ("text/plain; charset=martian", b"Zo\xeb", None),
        ];
        for (content_type, body, text) in cases {
            let answer = Answer { status: 200, headers: format!("content-type: {content_type}\n"), body: body.into() };
            assert_eq!(decode(&answer).ok().as_deref(), text, "{content_type}");
        }
    }
}
