//! The keys by which an SSH server is known.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glob::Pattern;
use ring::hmac;
use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use russh::keys::{HashAlg, PublicKey, parse_public_key_base64};

use crate::endpoint::Endpoint;

const SSH_PORT: u16 = 22;
/// `SHA256:` and 32 bytes in Base64.
const FINGERPRINT_LENGTH: usize = 50;

/// Fingerprints.
#[derive(Debug, Clone, Default)]
pub struct HostKeys {
    trusted: Vec<String>,
    revoked: Vec<String>,
}

impl HostKeys {
    /// A fingerprint, or a line of a `.pub` file or of `ssh-keyscan`.
    pub fn trust(&mut self, written: &str) -> Result<()> {
        let of_word = |word: &str| match word.trim_end_matches('=') {
            print if print.starts_with("SHA256:") && print.len() == FINGERPRINT_LENGTH => Some(print.to_owned()),
            _ => parse_public_key_base64(word).ok().map(|key| fingerprint(&key)),
        };
        self.trusted.push(written.split_whitespace().find_map(of_word).ok_or_else(|| {
            Error::new(Code::InvalidSetting, format!("{} is neither a fingerprint nor a public key", excerpt(written)))
                .mend("write it as `SHA256:…` or `ssh-ed25519 AAAA…`")
        })?);
        Ok(())
    }

    /// Takes the lines of a `known_hosts` file that are about `endpoint`.
    pub fn read(&mut self, known_hosts: &str, endpoint: &Endpoint) {
        let host = endpoint.host.to_lowercase();
        let name = if endpoint.port == SSH_PORT { host } else { format!("[{host}]:{}", endpoint.port) };
        for line in known_hosts.trim_start_matches('\u{feff}').lines() {
            let (list, hosts, key) = match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["@revoked", hosts, _, key, ..] => (&mut self.revoked, hosts, key),
                [hosts, _, key, ..] if !hosts.starts_with(['#', '@']) => (&mut self.trusted, hosts, key),
                _ => continue,
            };
            if names(hosts, &name) {
                list.extend(parse_public_key_base64(key).map(|key| fingerprint(&key)));
            }
        }
    }

    pub fn admit(&self, key: &PublicKey) -> bool {
        let print = fingerprint(key);
        self.trusted.contains(&print) && !self.revoked.contains(&print)
    }

    pub fn refusal(&self, endpoint: &Endpoint, offered: &PublicKey) -> Error {
        let (kind, print) = (offered.algorithm(), fingerprint(offered));
        let known = if self.trusted.is_empty() { "no key of it is known" } else { "that is not a key that is trusted" };
        Error::new(Code::HostKeyRefused, format!("{endpoint} shows the {kind} host key {print}, and {known}"))
            .mend("ask the server's owner whether the key is theirs, and only then put it in `host_key`")
    }
}

fn fingerprint(key: &PublicKey) -> String {
    key.fingerprint(HashAlg::Sha256).to_string()
}

/// `hosts` is one hashed name, or a list of patterns of which those with `!` exclude.
fn names(hosts: &str, name: &str) -> bool {
    if let Some((salt, hash)) = hosts.strip_prefix("|1|").and_then(|hashed| hashed.split_once('|')) {
        let (Ok(salt), Ok(hash)) = (BASE64_STANDARD.decode(salt), BASE64_STANDARD.decode(hash)) else { return false };
        let key = hmac::Key::new(hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY, &salt);
        return hmac::verify(&key, name.as_bytes(), &hash).is_ok();
    }
    let matches = |pattern: &str| {
        Pattern::new(&pattern.to_lowercase().replace('[', "[[]")).is_ok_and(|pattern| pattern.matches(name))
    };
    let mut excluded = hosts.split(',').filter_map(|pattern| pattern.strip_prefix('!'));
    hosts.split(',').any(matches) && !excluded.any(matches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_names_a_host_by_its_patterns() {
        let cases = [
            ("a.example.com,10.0.0.1", "10.0.0.1", true),
            ("a.example.com", "[a.example.com]:2222", false),
            ("[A.example.com]:2222", "[a.example.com]:2222", true),
            ("*.example.com", "b.example.com", true),
            ("*.example.com,!b.example.com", "b.example.com", false),
            ("|1|broken", "b.example.com", false),
        ];
        for (hosts, name, expected) in cases {
            assert_eq!(names(hosts, name), expected, "{hosts} {name}");
        }
    }
}
