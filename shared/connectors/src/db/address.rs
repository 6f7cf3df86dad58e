//! A database's URL. No error here quotes it, as it may hold a password.

use std::fmt;

use rowcrew_contract::{Code, Error, Result};
use url::Url;

use super::dialect::Dialect;
use super::tls::Tls;

pub struct Server {
    pub host: String,
    pub port: u16,
    pub user: String,
    pub password: Option<String>,
    pub database: Option<String>,
    pub tls: Option<Tls>,
    /// PostgreSQL's own parameters, by name.
    pub options: Vec<(String, String)>,
}

impl Server {
    pub fn parse(dialect: Dialect, text: &str) -> Result<Self> {
        let (schemes, port, options): (_, _, &[&str]) = match dialect {
            Dialect::Postgres => {
                (["postgres", "postgresql"], 5432, &["application_name", "channel_binding", "options"])
            }
            _ => (["mysql", "mariadb"], 3306, &[]),
        };
        let refuse = |cause: &str| {
            let mend = format!(
                "write it like `{}://user@host:{port}/database`, and give the password in `password` or percent-encode it",
                schemes[0]
            );
            Error::new(Code::InvalidSetting, format!("the `url` {cause}")).mend(mend)
        };
        // A password with a bare `/`, `?` or `#` ends the host early, and its rest must not be taken for a name.
        let is_whole = |url: &Url| url.fragment().is_none() && !url[url::Position::BeforePath..].contains('@');
        let url = Url::parse(text.trim()).ok().filter(is_whole).ok_or_else(|| refuse("is malformed"))?;
        if !schemes.contains(&url.scheme()) {
            return Err(refuse(&format!("does not start with `{}://`", schemes[0])));
        }
        let decoded = |part: &str| {
            let text = percent_encoding::percent_decode_str(part).decode_utf8().map_err(|_| refuse("is not UTF-8"))?;
            Ok::<_, Error>(Some(text.into_owned()).filter(|text| !text.is_empty()))
        };
        let host = url.host_str().filter(|host| !host.is_empty() && !host.contains(['%', ',']));
        let mut server = Self {
            host: host.ok_or_else(|| refuse("does not name one host"))?.trim_matches(['[', ']']).to_owned(),
            port: url.port().unwrap_or(port),
            user: decoded(url.username())?.ok_or_else(|| refuse("names no user"))?,
            password: decoded(url.password().unwrap_or_default())?,
            database: decoded(url.path().trim_matches('/'))?,
            tls: None,
            options: Vec::new(),
        };
        for (name, value) in url.query_pairs() {
            match &*name {
                "sslmode" | "ssl-mode" => server.tls = Some(Tls::of_url(&value)?),
                known if options.contains(&known) => server.options.push((name.into_owned(), value.into_owned())),
                other => {
                    let known = options.iter().copied().chain(["sslmode"]);
                    return Err(Error::unknown(Code::InvalidSetting, "URL parameter", other, known));
                }
            }
        }
        Ok(server)
    }

    pub fn authority(&self) -> String {
        let Self { host, port, .. } = self;
        if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
    }
}

impl fmt::Display for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.authority(), self.database.as_deref().unwrap_or_default())
    }
}

pub fn sqlite_path(url: &str) -> Result<String> {
    let path = url.trim().strip_prefix("sqlite:").map(|path| path.strip_prefix("//").unwrap_or(path));
    match path {
        Some(path) if !matches!(path, "" | ":memory:") && !path.contains('?') => Ok(path.to_owned()),
        _ => Err(Error::new(Code::InvalidSetting, "the `url` is not `sqlite:` and the path of a file")
            .mend("write it like `sqlite:shop.db` or `sqlite:/data/shop.db`")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_decoded() {
        let server =
            Server::parse(Dialect::Postgres, "postgresql://a%40b:p%2Fw@[::1]/shop?sslmode=verify-full").unwrap();
        assert_eq!((&*server.user, server.password.as_deref(), server.tls), ("a@b", Some("p/w"), Some(Tls::Verify)));
        assert_eq!(server.to_string(), "[::1]:5432/shop");
    }

    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "mysql://me:hunter2@db/shop",
            "postgres://me:12/hunter2@db/shop",
            "postgres://me:12?hunter2@db/shop",
            "postgres://me:12#hunter2@db/shop",
            "postgres://me:hunter2@%2Frun/shop",
            "postgres://me@db/shop?password=hunter2",
            "postgres://:hunter2@db/shop",
            "host=db password=hunter2",
        ] {
            let error = Server::parse(Dialect::Postgres, url).err().unwrap();
            assert!(error.code == Code::InvalidSetting && !error.to_string().contains("hunter2"), "{url}: {error}");
        }
    }
}
