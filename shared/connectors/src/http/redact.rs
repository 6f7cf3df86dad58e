//! Takes secrets out of what is kept or shown, in each form in which an API may echo them.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_NO_PAD, URL_SAFE_NO_PAD};
use regex::bytes::{NoExpand, Regex, RegexBuilder};
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Result};

const MASK: &[u8] = b"[secret]";
/// Longer secrets are known by pieces of this many characters, which keeps the pattern small.
const PIECE: usize = 256;

#[derive(Debug, Default)]
pub struct Redactor(Option<Regex>);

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
            forms.extend([STANDARD_NO_PAD, URL_SAFE_NO_PAD].map(|base64| regex::escape(&base64.encode(secret))));
        }
        if forms.is_empty() {
            return Ok(Self(None));
        }
        let pattern = RegexBuilder::new(&forms.join("|")).size_limit(64 << 20).build().map_err(|_| {
            Error::new(Code::LimitExceeded, "a secret is too long to be kept out of messages")
                .mend("check that it holds only the credential")
        })?;
        Ok(Self(Some(pattern)))
    }

    pub fn finds(&self, answer: &Answer) -> bool {
        self.0
            .as_ref()
            .is_some_and(|secret| secret.is_match(&answer.body) || secret.is_match(answer.headers.as_bytes()))
    }

    pub fn reply(&self, reply: &mut Reply) {
        let Some(secret) = &self.0 else { return };
        match reply {
            Reply::NotSent(error) | Reply::Lost(error) | Reply::Unusable { error, .. } => self.error(error),
            Reply::Answered(answer) => {
                answer.body = secret.replace_all(&answer.body, NoExpand(MASK)).into_owned().into();
                let line = |(name, value): (&str, &str)| {
                    // A short secret such as `1` must not spoil the headers that decide on a retry.
                    let decides = matches!(name, "date" | "retry-after") || name.starts_with("x-ratelimit-");
                    format!("{name}: {}\n", if decides { value.to_owned() } else { self.text(value) })
                };
                answer.headers = answer.header_lines().map(line).collect();
            }
        }
    }

    pub fn error(&self, error: &mut Error) {
        error.cause = self.text(&error.cause);
        error.mend = error.mend.as_deref().map(|mend| self.text(mend));
    }

    fn text(&self, text: &str) -> String {
        let Some(secret) = &self.0 else { return text.to_owned() };
        String::from_utf8_lossy(&secret.replace_all(text.as_bytes(), NoExpand(MASK))).into_owned()
    }
}

/// A pattern for a character as it is, or as a URL, JSON or XML may spell it. Encoders differ in what they escape.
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
        ] {
            assert_eq!(redactor.text(&format!("bad key {echo}!")), "bad key [secret]!", "{echo}");
        }
        assert_eq!(redactor.text(&"k".repeat(600)), "[secret]".repeat(3));
        assert_eq!(redactor.text("nothing"), "nothing");
    }
}
