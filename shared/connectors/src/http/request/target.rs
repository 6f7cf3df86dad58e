//! A request's URL, from the connection's base, `path` and `query`.

use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Scope;
use url::Url;

use super::fields::Field;
use super::pieces::{Filler, Piece, Source, Sources};
use crate::http::connection::{Connection, name_of};
use crate::http::escape::{Place, check_segment, unsafe_in_path, url_literal};
use crate::http::origin::{Reach, has_login};

/// What the `http` crate can hold, less some room for a key.
const LONGEST_URL: usize = 60_000;

#[derive(Debug)]
pub struct Target {
    pub path: Vec<Piece>,
    pub query: Vec<Field>,
    /// The path is this one reference, whose value is a URL or a relative path.
    whole: Option<Source>,
}

impl Target {
    pub fn bind(text: &str, sources: &mut Sources, scope: &Scope) -> Result<Self> {
        let mut path = sources.bind(text, Place::Segment, scope)?;
        if let [Piece::Hole(source, _)] = *path.as_slice() {
            return Ok(Self { path: vec![Piece::Hole(source, Place::Plain)], query: Vec::new(), whole: Some(source) });
        }
        let mut query = Vec::new();
        for index in 0..path.len() {
            if let Piece::Text(text) = &path[index]
                && let Some((before, after)) = text.split_once('?')
            {
                query.push(Piece::text(after));
                path[index] = Piece::text(before);
                query.extend(path.split_off(index + 1));
                break;
            }
        }
        for piece in &mut path {
            if let Piece::Text(text) = piece {
                *text = url_literal(text);
            }
        }
        Ok(Self { path, query: Field::split(query), whole: None })
    }

    /// Puts the connection's address before a relative path, and refuses a host that is written out and not allowed.
    pub fn anchor(&mut self, connection: &Connection) -> Result<()> {
        if self.whole.is_some() {
            return Ok(());
        }
        let start = match self.path.first_mut() {
            Some(Piece::Text(text)) => std::mem::take(text),
            _ => String::new(),
        };
        let alone = self.path.iter().all(|piece| piece.source().is_none());
        let lower = start.to_ascii_lowercase();
        let anchored = if lower.starts_with("http://") || lower.starts_with("https://") {
            start
        } else if start.starts_with("//") {
            format!("{}:{start}", connection.base.scheme())
        } else if start.is_empty() && alone {
            connection.base[..url::Position::AfterPath].to_owned()
        } else {
            connection.folder() + start.trim_start_matches('/')
        };
        if alone || anchored.matches('/').count() > 2 {
            admit(&Url::parse(&anchored).map_err(not_a_url)?, connection, "the request")?;
        }
        self.path.insert(0, Piece::Text(anchored));
        Ok(())
    }

    pub fn url(&self, filler: &Filler, connection: &Connection) -> Result<(Url, Reach)> {
        let mut text = String::with_capacity(128);
        filler.write(&self.path, &mut text)?;
        let mut url = match self.whole {
            Some(source) if filler.is_null(&self.path) => return Err(filler.blame(source, unsafe_in_path("is null"))),
            Some(source) => resolve(&text, connection).map_err(|error| filler.blame(source, error))?,
            None => parse_beside(&text, &connection.base).map_err(not_a_url)?,
        };
        let reach = admit(&url, connection, "the request")?;
        text.clear();
        for field in self.query.iter().filter(|field| reach == Reach::Own || !field.is_private()) {
            field.write(filler, true, &mut text)?;
        }
        if reach == Reach::Own && connection.base.query().is_some() {
            let given = || url.query().unwrap_or_default().split('&').chain(text.split('&')).map(name_of);
            let defaults = connection.base_query().filter(|pair| !given().any(|name| name == name_of(pair)));
            let defaults = defaults.collect::<Vec<_>>().join("&");
            append_query(&mut url, &defaults);
        }
        append_query(&mut url, &text);
        check_length(&url).map(|()| (url, reach))
    }
}

pub fn check_length(url: &Url) -> Result<()> {
    if url.as_str().len() <= LONGEST_URL {
        return Ok(());
    }
    let cause = format!("the URL is longer than {LONGEST_URL} bytes");
    Err(Error::new(Code::InvalidValue, cause).mend("send long values in the body"))
}

/// `pairs` are encoded already.
pub fn append_query(url: &mut Url, pairs: &str) {
    match url.query() {
        _ if pairs.is_empty() => {}
        None | Some("") => url.set_query(Some(pairs)),
        Some(query) => url.set_query(Some(&format!("{query}&{pairs}"))),
    }
}

/// Reading the host is half of the work, and is spared where that is spelt as in `base`.
fn parse_beside(url: &str, base: &Url) -> Result<Url, url::ParseError> {
    match url.strip_prefix(&base[..url::Position::BeforePath]).map(|path| (path, path.as_bytes())) {
        Some((path, [b'/', first, ..])) if first.is_ascii_alphanumeric() => base.join(path),
        _ => Url::parse(url),
    }
}

/// Reads a value as a link on a page at the base URL would be read. An error has no subject yet.
fn resolve(link: &str, connection: &Connection) -> Result<Url> {
    if link.contains(|character: char| character.is_ascii_control()) {
        return Err(unsafe_in_path("holds a line break or another control character"));
    }
    check_segment(link.trim())?;
    Url::parse(&connection.folder()).and_then(|base| base.join(link)).map_err(|error| {
        Error::new(Code::UnsafePathValue, format!("is not a URL: {error}")).mend("give a URL or a relative path")
    })
}

/// `what` is the subject of the error.
pub fn admit(url: &Url, connection: &Connection, what: &str) -> Result<Reach> {
    let reach = connection.origins.reach(url, what)?;
    if has_login(url) {
        return Err(Error::new(Code::UnsafePathValue, "the request's URL holds a login")
            .mend("remove it, and log in with the connection's `auth`"));
    }
    Ok(reach)
}

fn not_a_url(error: url::ParseError) -> Error {
    Error::new(Code::UnsafePathValue, format!("the path does not make a URL: {error}"))
        .mend("write a path relative to `base_url`")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_reads_the_same_beside_any_base() {
        let base = Url::parse("https://api.test/v1/all?key=1#top").unwrap();
        for rest in
            ["", "/", "/v1/a%20b", "/a/../b?c#d", "//other.test/a", "/\\other.test", "/\t/a", ".other/a", ":8/a"]
        {
            let url = format!("https://api.test{rest}");
            assert_eq!(parse_beside(&url, &base), Url::parse(&url), "{rest}");
        }
    }
}
