//! Takes secrets out of what is kept or shown, in each form in which an API may echo them.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::bytes::{Regex, RegexBuilder};
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Result};

use super::charset::decode;
use super::layer::{Escaping, Layer};

const MASK: &str = "[secret]";
/// In an accepted answer, a shorter secret cannot be told from data.
const SHORTEST_IN_DATA: usize = 8;
/// Longer secrets are known by pieces of this many characters, which keeps the pattern small.
const PIECE: usize = 256;
/// How deep a text may lie in others, as XML does in a JSON string.
const MOST_LAYERS: usize = 3;

#[derive(Clone, Default)]
pub struct Redactor(Vec<Arc<Regex>>);

impl Redactor {
    pub fn new(secrets: &[String]) -> Result<Self> {
        let mut secrets: Vec<&str> = secrets.iter().map(|secret| secret.trim()).collect();
        secrets.retain(|secret| !secret.is_empty());
        // The first alternative that matches wins, and one secret may begin with another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        let mut forms = Vec::new();
        for secret in secrets {
            let characters: Vec<char> = secret.chars().collect();
            let pieces = characters.chunks(characters.len().div_ceil(characters.len().div_ceil(PIECE)));
            forms.extend(pieces.map(|piece| piece.iter().copied().map(spellings).collect::<String>()));
            let encoded = [STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|base64| base64.encode(secret));
            forms.extend(encoded.map(|encoded| encoded.chars().map(spellings).collect()));
        }
        if forms.is_empty() {
            return Ok(Self::default());
        }
        let pattern = RegexBuilder::new(&forms.join("|")).size_limit(64 << 20).build().map_err(|_| {
            Error::new(Code::LimitExceeded, "a secret is too long to be kept out of messages")
                .mend("check that it holds only the credential")
        })?;
        Ok(Self(vec![Arc::new(pattern)]))
    }

    pub(crate) fn and(&self, other: &Self) -> Self {
        Self([&self.0[..], &other.0].concat())
    }

    /// Secrets are looked for in UTF-8. So a body that has one in another charset becomes UTF-8, behind the byte-order
    /// mark that overrules its `Content-Type`.
    pub(crate) fn uncover(&self, reply: &mut Reply) {
        if let (false, Reply::Answered(answer)) = (self.0.is_empty(), reply)
            && let Ok(Cow::Owned(text)) = decode(answer)
            && self.is_in(text.as_bytes(), MOST_LAYERS)
        {
            answer.body = format!("\u{feff}{text}").into();
        }
    }

    pub fn finds(&self, answer: &Answer) -> bool {
        !self.0.is_empty()
            && (self.is_in(&answer.body, MOST_LAYERS) || self.is_in(answer.headers.as_bytes(), MOST_LAYERS))
    }

    /// Whether part of an accepted answer has been masked, or would be.
    pub(crate) fn concerns(&self, text: &str) -> bool {
        text.contains(MASK) || self.masked(text.as_bytes(), SHORTEST_IN_DATA) != text.as_bytes()
    }

    pub fn reply(&self, reply: &mut Reply) {
        match reply {
            _ if self.0.is_empty() => {}
            Reply::NotSent(error) | Reply::Lost(error) | Reply::Unusable { error, .. } => self.error(error),
            Reply::Answered(answer) => {
                (answer.body, answer.headers) = (self.masked(&answer.body, 0).into(), self.headers(answer, &[], 0));
            }
        }
    }

    /// Masks an accepted answer, but for these ascending parts of its body and these headers.
    pub fn all_but(&self, answer: &Answer, parts: &[Range<usize>], headers: &[String]) -> Answer {
        let (mut body, mut done) = (Vec::with_capacity(answer.body.len()), 0);
        for part in parts.iter().chain([&(answer.body.len()..answer.body.len())]) {
            let start = part.start.max(done);
            body.extend(self.masked(&answer.body[done..start], SHORTEST_IN_DATA));
            done = part.end.max(start);
            body.extend(&answer.body[start..done]);
        }
        Answer { status: answer.status, headers: self.headers(answer, headers, SHORTEST_IN_DATA), body: body.into() }
    }

    pub fn error(&self, error: &mut Error) {
        error.cause = self.text(&error.cause);
        error.mend = error.mend.as_deref().map(|mend| self.text(mend));
    }

    pub(crate) fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.masked(text.as_bytes(), 0)).into_owned()
    }

    fn headers(&self, answer: &Answer, kept: &[String], shortest: usize) -> String {
        let line = |(name, value): (&str, &str)| {
            // A short secret such as `1` must not spoil the headers that decide on a retry.
            let decides = matches!(name, "date" | "retry-after") || name.starts_with("x-ratelimit-");
            let is_kept = decides || kept.iter().any(|kept| kept.eq_ignore_ascii_case(name));
            let value = if is_kept { value.into() } else { self.masked(value.as_bytes(), shortest) };
            format!("{name}: {}\n", String::from_utf8_lossy(&value))
        };
        answer.header_lines().map(line).collect()
    }

    fn masked(&self, text: &[u8], shortest: usize) -> Vec<u8> {
        let mut places = if self.0.is_empty() { Vec::new() } else { self.places(text, shortest, MOST_LAYERS) };
        places.sort_by_key(|place| place.start);
        let (mut masked, mut done) = (Vec::with_capacity(text.len()), 0);
        for place in places {
            if place.start >= done {
                masked.extend_from_slice(&text[done..place.start]);
                masked.extend_from_slice(MASK.as_bytes());
            }
            done = done.max(place.end);
        }
        masked.extend_from_slice(&text[done..]);
        masked
    }

    fn is_in(&self, text: &[u8], layers: usize) -> bool {
        self.0.iter().any(|secret| secret.is_match(text))
            || beneath(text, layers).any(|layer| self.is_in(&layer.text, layers - 1))
    }

    /// In no order, and they may overlap.
    fn places(&self, text: &[u8], shortest: usize, layers: usize) -> Vec<Range<usize>> {
        let found = self.0.iter().flat_map(|secret| secret.find_iter(text)).filter(|found| found.len() >= shortest);
        let mut places: Vec<_> = found.map(|found| found.range()).collect();
        for layer in beneath(text, layers) {
            let found = self.places(&layer.text, shortest, layers - 1);
            places.extend(found.into_iter().flat_map(|place| layer.origins(place)));
        }
        places
    }
}

/// Its patterns spell the secrets.
impl std::fmt::Debug for Redactor {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Redactor").finish_non_exhaustive()
    }
}

/// What the text would be without each kind of escape that the patterns cannot see through.
fn beneath(text: &[u8], layers: usize) -> impl Iterator<Item = Layer> {
    Escaping::ALL.into_iter().filter(move |_| layers > 0).filter_map(|escaping| escaping.undo(text))
}

/// A pattern for a character as it is, or as a URL, JSON or XML may spell it. Encoders differ in what they escape.
/// Letters and digits stay plain, which keeps the search quick; [`beneath`] sees to their escapes.
fn spellings(character: char) -> String {
    let plain = regex::escape(character.encode_utf8(&mut [0; 4]));
    if character.is_ascii_alphanumeric() {
        return plain;
    }
    let percent: String = character.to_string().bytes().map(|byte| format!("%(?:25)?{byte:02x}")).collect();
    let json: String = character.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let named = match character {
        ' ' => r"|\+",
        '\n' => r"|\\n",
        '\r' => r"|\\r",
        '\t' => r"|\\t",
        '\u{8}' => r"|\\b",
        '\u{c}' => r"|\\f",
        '&' => "|&amp;",
        '<' => "|&lt;",
        '>' => "|&gt;",
        '"' => "|&quot;",
        '\'' => "|&apos;",
        _ => "",
    };
    let number = u32::from(character);
    format!(r"(?:(?i-u:{percent}|{json}|&#0*{number};|&#x0*{number:x};{named})|\\?{plain})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_in_any_charset() {
        let redactor = Redactor::new(&["pässword".into()]).unwrap();
        let in_utf16 = "é pässword".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for (charset, body) in [("utf-16", in_utf16), ("latin1", b"\xe9 p\xe4ssword".to_vec())] {
            let headers = format!("content-type: text/plain; charset={charset}\n");
            let mut reply = Reply::Answered(Answer { status: 200, headers, body: body.into() });
            redactor.uncover(&mut reply);
            redactor.reply(&mut reply);
            assert!(matches!(&reply, Reply::Answered(answer) if decode(answer).unwrap() == "é [secret]"), "{reply:?}");
        }
    }

    #[test]
    fn only_the_secret_goes_from_among_escapes_and_markup() {
        let redactor = Redactor::new(&["pass%41word".into(), "/😀key".into()]).unwrap();
        for (echo, masked) in [
            (r"\u00e9\u0041\u0070ass%41wor\u0064\u0042\n", r"\u00e9\u0041[secret]\u0042\n"),
            (r"\\u0070ass%41word", "[secret]"),
            (r"a\\/\ud83d\ude00\u006bey", "a[secret]"),
            ("<a>pass<![CDATA[%41word]]></a>", "<a>[secret]<![CDATA[[secret]]]></a>"),
            ("<!-- a -->pass%41<?b?><!-- c -->word<!-- d -->", "<!-- a -->[secret]<?b?><!-- c -->[secret]<!-- d -->"),
            (r"\u0070assAword", r"\u0070assAword"),
        ] {
            assert_eq!(redactor.text(echo), masked);
            let answer = Answer { status: 200, headers: String::new(), body: echo.into() };
            assert_eq!(redactor.finds(&answer), echo != masked, "{echo}");
        }
    }

    #[test]
    fn a_secret_is_masked_in_every_spelling() {
        let redactor = Redactor::new(&["k/é \"&1".into(), "k".repeat(600), String::new()]).unwrap();
        for echo in [
            "k/é \"&1",
            "k%2F%C3%A9%20%22%261",
            "k%2f%c3%a9+%22%261",
            "k%252F%25C3%25A9%2520%2522%25261",
            r#"k\/\u00e9 \"\u00261"#,
            "k&#x2F;&#233; &quot;&amp;1",
            "ay/DqSAiJjE",
            r"ay\/DqSAiJjE",
            r"\u0061y\u002FDqSAiJjE",
            r#"\u006b\u002f\u00e9\u0020\u0022\u0026\u0031"#,
            "&#107;/é &quot;&amp;&#x0031;",
            "%6B%2F%C3%A9+%22%26%31",
            r#"\\u006b\\\/\\u00e9 \\\"&1"#,
            r"\u0026#107;/é \u0026quot;\u0026amp;1",
            r"&#92;u006b/é \&quot;&amp;1",
        ] {
            assert_eq!(redactor.text(&format!("bad key {echo}!")), "bad key [secret]!", "{echo}");
        }
        assert_eq!(redactor.text(&"k".repeat(600)), "[secret]".repeat(3));
        assert_eq!(redactor.text("nothing"), "nothing");
    }
}
