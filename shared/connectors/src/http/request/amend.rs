//! Changes to a request that has been prepared: for a later page, or for an API whose requests no template makes.

use rowcrew_contract::error::excerpt;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::json::{self, JsonPath, RawValue, Step};
use url::Url;

use super::fill::{Prepared, idempotency_key};
use super::pieces::Piece;
use super::target::{admit, append_query, check_length};
use crate::http::connection::{name_of, names_credential};
use crate::http::escape::percent;
use crate::http::origin::Reach;
use crate::http::session::Session;

pub enum Change<'a> {
    /// A parameter and its text, in place of any of that name.
    Query(&'a str, &'a str),
    /// A place in the JSON body, and its JSON.
    BodyField(&'a JsonPath, &'a str),
    Body(&'a str),
    /// Another URL, as [`Session::link`] gave it.
    Link(&'a str),
}

impl Session {
    pub fn amend(&self, prepared: &mut Prepared, change: Change) -> Result<()> {
        let outgoing = &mut prepared.outgoing;
        let changed = match change {
            Change::Query(name, value) => {
                let mut pair = String::new();
                percent(name, &mut pair);
                pair.push('=');
                percent(value, &mut pair);
                let decoded = |pair: &str| percent_encoding::percent_decode_str(name_of(pair)).collect::<Vec<u8>>();
                keep_pairs(&mut outgoing.url, |other| decoded(other) != name.as_bytes());
                append_query(&mut outgoing.url, &pair);
                Digest::of_all(["query", &pair])
            }
            Change::BodyField(path, value) => {
                let text = String::from_utf8_lossy(outgoing.body.as_deref().unwrap_or_default());
                let mut body = String::with_capacity(text.len() + value.len());
                set(Some(json::validate(&text, &self.limits)?), path.steps(), value, &mut body).ok_or_else(|| {
                    Error::new(Code::InvalidSetting, format!("the body has no place for `{path}`"))
                        .mend("give a path that leads through the body's objects")
                })?;
                outgoing.body = Some(body.into());
                Digest::of_all(["field", &path.to_string(), value])
            }
            Change::Body(body) => {
                outgoing.body = Some(body.to_owned().into());
                Digest::of_all(["body", body])
            }
            Change::Link(link) => {
                let mut url = Url::parse(link).map_err(Error::internal)?;
                outgoing.reach = admit(&url, &self.connection, "the link to the next page")?;
                if outgoing.reach == Reach::Own {
                    let own = pairs(&outgoing.url).filter(|pair| self.is_secret_field(name_of(pair)));
                    let is_missing = |pair: &&str| pairs(&url).all(|given| name_of(given) != name_of(pair));
                    let missing: Vec<&str> = own.chain(self.connection.base_query()).filter(is_missing).collect();
                    append_query(&mut url, &missing.join("&"));
                }
                outgoing.url = url;
                outgoing.keeps_secrets()?;
                Digest::of_all(["link", link])
            }
        };
        check_length(&outgoing.url)?;
        let key = self.template.idempotency_header.as_ref().and_then(|name| outgoing.headers.get_mut(name));
        if let Some(key) = key {
            *key = idempotency_key(Digest::of_all([key.as_bytes(), &changed.bytes()]))?;
        }
        prepared.digest = Digest::of_all([prepared.digest, changed].map(Digest::bytes));
        Ok(())
    }

    /// The whole URL that a link in the request's answer means, without the credentials that the API has echoed in it.
    pub fn link(&self, prepared: &Prepared, link: &str) -> Result<String> {
        let redactor = self.redactor_with(self.tokens.as_ref().and_then(|tokens| tokens.held()).as_deref());
        let mut url = prepared.outgoing.url.join(link).map_err(|error| {
            let cause = format!("the link to the next page, {}, is not a URL: {error}", excerpt(&redactor.text(link)));
            Error::new(Code::InvalidAnswer, cause).mend("check `pagination`")
        })?;
        url.set_fragment(None);
        keep_pairs(&mut url, |pair| {
            let name = name_of(pair);
            !(self.is_secret_field(name) || (names_credential(name) && redactor.concerns(pair)))
        });
        Ok(url.into())
    }

    /// Whether this session itself sends a secret in the parameter of that encoded name.
    fn is_secret_field(&self, name: &str) -> bool {
        let mut secret = self.template.target.query.iter().filter(|field| field.has_secret());
        self.key.as_deref().is_some_and(|key| name_of(key) == name)
            || secret.any(|field| matches!(&field.name[..], [Piece::Text(own)] if own == name))
    }
}

fn pairs(url: &Url) -> impl Iterator<Item = &str> {
    url.query().unwrap_or_default().split('&').filter(|pair| !pair.is_empty())
}

/// Leaves the others as they are spelt, as a link may be signed.
fn keep_pairs(url: &mut Url, keeps: impl Fn(&str) -> bool) {
    if !pairs(url).all(&keeps) {
        let kept = pairs(url).filter(|pair| keeps(pair)).collect::<Vec<_>>().join("&");
        url.set_query(Some(&*kept).filter(|kept| !kept.is_empty()));
    }
}

/// Writes `old` with `new` at the end of `steps`, making the objects that are missing. All else keeps its digits.
fn set(old: Option<&RawValue>, steps: &[Step], new: &str, out: &mut String) -> Option<()> {
    let old = old.filter(|old| json::kind(old) != json::Kind::Null);
    let Some((step, rest)) = steps.split_first() else {
        out.push_str(new);
        return Some(());
    };
    let (brackets, members, place): (_, Vec<(Option<String>, Option<&RawValue>)>, _) = match step {
        Step::Index(index) => {
            let elements = json::elements(old?).filter(|elements| *index < elements.len())?;
            (['[', ']'], elements.into_iter().map(|element| (None, Some(element))).collect(), *index)
        }
        Step::Field(wanted) => {
            let fields = old.map_or(Some(Vec::new()), json::fields)?;
            let place = fields.iter().position(|(name, _)| name == wanted);
            let (count, added) = (fields.len(), place.is_none().then(|| (Some(wanted.clone()), None)));
            let members = fields.into_iter().map(|(name, value)| (Some(name.into_owned()), Some(value)));
            (['{', '}'], members.chain(added).collect(), place.unwrap_or(count))
        }
    };
    out.push(brackets[0]);
    for (index, (name, value)) in members.into_iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        if let Some(name) = name {
            json::write_string(&name, out);
            out.push(':');
        }
        if index == place { set(value, rest, new, out)? } else { out.push_str(value?.get()) }
    }
    out.push(brackets[1]);
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_set_in_a_body_and_the_rest_keeps_its_digits() {
        for (body, path, wanted) in [
            (r#"{"n": 1.50, "v": {"after": null, "z": 1}}"#, "v.after", Some(r#"{"n":1.50,"v":{"after":7,"z":1}}"#)),
            (r#"{"v": null}"#, "v.page.at", Some(r#"{"v":{"page":{"at":7}}}"#)),
            (r#"{"p": [{}, 2]}"#, "p[0].at", Some(r#"{"p":[{"at":7},2]}"#)),
            (r#"{"p": []}"#, "p[0]", None),
            (r#"{"v": "text"}"#, "v.after", None),
        ] {
            let (old, mut out) = (json::validate(body, &Default::default()).unwrap(), String::new());
            let done = set(Some(old), JsonPath::parse(path).unwrap().steps(), "7", &mut out);
            assert_eq!(done.map(|()| out).as_deref(), wanted, "{path}");
        }
    }
}
