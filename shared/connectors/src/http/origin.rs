//! The origin rule: where a connection's requests may go.

use rowcrew_contract::error::excerpt;
use rowcrew_contract::{Code, Error, Result};
use url::Url;

#[derive(Debug, Clone)]
pub struct Origins {
    own: Url,
    allowed: Vec<AllowedHost>,
}

/// Where an allowed URL leads.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Own,
    /// A host of `allow_hosts`, which gets no credential.
    Other,
}

/// `host`, `host:port` or `scheme://host[:port]`.
#[derive(Debug, Clone)]
pub struct AllowedHost {
    scheme: Option<String>,
    host: String,
    port: Option<u16>,
}

impl Origins {
    pub fn new(own: Url, allowed: Vec<AllowedHost>) -> Self {
        Self { own, allowed }
    }

    /// `scheme://host:port`.
    pub fn own(&self) -> String {
        format!("{}://{}", self.own.scheme(), authority(&self.own))
    }

    /// `what` is the subject of the error, as in "a redirect".
    pub fn reach(&self, url: &Url, what: &str) -> Result<Reach> {
        if !is_web(url) {
            let cause = format!("{what} leads to a {} address, which is not HTTP", excerpt(url.scheme()));
            return Err(Error::new(Code::HostRefused, cause).mend("use an http or https URL, or a relative path"));
        }
        if url.scheme() == self.own.scheme() && url.host() == self.own.host() && url.port() == self.own.port() {
            return Ok(Reach::Own);
        }
        if self.allowed.iter().any(|allowed| allowed.admits(url)) {
            return Ok(Reach::Other);
        }
        let host = authority(url);
        let cause = format!("{what} leads to {}://{host}, and the connection is to {}", url.scheme(), self.own());
        Err(Error::new(Code::HostRefused, cause)
            .mend(format!("if that host is to be trusted, add `{host}` to the connection's `allow_hosts`")))
    }
}

impl AllowedHost {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim().trim_end_matches('/');
        let has_scheme = text.contains("://");
        let url = if has_scheme { Url::parse(text) } else { Url::parse(&format!("http://{text}")) };
        let only_host = |url: &Url| {
            is_web(url) && !has_login(url) && url.path() == "/" && url.query().is_none() && !text.contains(['*', '#'])
        };
        let Some(url) = url.ok().filter(only_host) else {
            return Err(Error::new(Code::InvalidSetting, format!("{} is not a host", excerpt(text)))
                .mend("write `host` or `host:port`, with no path or wildcard"));
        };
        let has_port = text.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        Ok(Self {
            scheme: has_scheme.then(|| url.scheme().to_owned()),
            host: url.host_str().unwrap_or_default().to_owned(),
            port: url.port_or_known_default().filter(|_| has_scheme || has_port),
        })
    }

    fn admits(&self, url: &Url) -> bool {
        url.host_str() == Some(&self.host)
            && self.scheme.as_ref().is_none_or(|scheme| scheme == url.scheme())
            && self.port.is_none_or(|port| Some(port) == url.port_or_known_default())
    }
}

pub fn is_web(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

pub fn has_login(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// `host:port`.
pub fn authority(url: &Url) -> String {
    format!("{}:{}", url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_on_the_origin_or_an_allowed_host_or_refused() {
        let allowed = ["CDN.test", "files.test:80", "https://safe.test/", "[::1]:81"];
        let allowed = allowed.map(|host| AllowedHost::parse(host).unwrap()).into();
        let origins = Origins::new(Url::parse("https://api.test/v1").unwrap(), allowed);
        for (url, reach) in [
            ("https://API.test:443/other", Some(Reach::Own)),
            ("http://api.test/v1", None),
            ("https://api.test:8443/v1", None),
            ("https://api.test.other.test/", None),
            ("https://api.test@other.test/", None),
            ("https://cdn.test:9/", Some(Reach::Other)),
            ("https://sub.cdn.test/", None),
            ("ftp://cdn.test/", None),
            ("http://files.test/", Some(Reach::Other)),
            ("https://files.test/", None),
            ("https://safe.test/", Some(Reach::Other)),
            ("http://safe.test:443/", None),
            ("http://[::1]:81/", Some(Reach::Other)),
        ] {
            assert_eq!(origins.reach(&Url::parse(url).unwrap(), "it").ok(), reach, "{url}");
        }
    }

    #[test]
    fn an_allowed_host_is_only_a_host() {
        for text in ["", "*.cdn.test", "cdn.test/files", "me@cdn.test", "ftp://cdn.test", "cdn.test:x"] {
            assert_eq!(AllowedHost::parse(text).unwrap_err().code, Code::InvalidSetting, "{text}");
        }
    }
}
