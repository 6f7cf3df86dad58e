//! A connection's login, and the settings that may hold a secret.

use reqwest::header::HeaderName;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::Secret;
use rowcrew_rows::Parameters;
use url::Url;

use super::connection::header_name;
use super::oauth::GrantSettings;
use super::settings::{AuthKind, AuthSettings, KeyPlace};
pub(super) use crate::access::Guarded;

#[derive(Debug, Clone)]
pub enum Auth {
    Bearer(Guarded),
    Basic { username: Guarded, password: Guarded },
    KeyInHeader(HeaderName, Guarded),
    KeyInQuery(String, Guarded),
    Oauth2(Box<GrantSettings>),
}

impl Auth {
    pub fn bind(settings: &AuthSettings, base: &Url, parameters: &Parameters, limits: &Limits) -> Result<Self> {
        let (kind, takes): (&str, &[&str]) = match settings.kind {
            AuthKind::Bearer => ("bearer", &["token"]),
            AuthKind::Basic => ("basic", &["username", "password"]),
            AuthKind::ApiKey => ("api_key", &["value", "name", "in"]),
            AuthKind::Oauth2 => (
                "oauth2",
                &["token_url", "client_id", "client_secret", "refresh_token", "scope", "params", "client_auth"],
            ),
        };
        let given = [
            ("token", settings.token.is_some()),
            ("username", settings.username.is_some()),
            ("password", settings.password.is_some()),
            ("value", settings.value.is_some()),
            ("name", settings.name.is_some()),
            ("in", settings.place.is_some()),
            ("token_url", settings.token_url.is_some()),
            ("client_id", settings.client_id.is_some()),
            ("client_secret", settings.client_secret.is_some()),
            ("refresh_token", settings.refresh_token.is_some()),
            ("scope", settings.scope.is_some()),
            ("client_auth", settings.client_auth.is_some()),
            ("params", !settings.params.is_empty()),
        ];
        if let Some((key, _)) = given.iter().find(|(key, given)| *given && !takes.contains(key)) {
            let error = Error::new(Code::InvalidSetting, format!("`{kind}` auth has no `{key}`"));
            return Err(error.mend(format!("use `{}`", takes.join("`, `"))).under(key));
        }
        let missing =
            |key: &str| Error::new(Code::MissingSetting, format!("`{kind}` auth needs `{key}`")).mend("add it");
        let guarded = |key: &str, value: &Option<Secret>| {
            let value = value.as_ref().ok_or_else(|| missing(key))?;
            Guarded::bind(value, parameters, limits).map_err(|error| error.under(key))
        };
        Ok(match (settings.kind, settings.place) {
            (AuthKind::Bearer, _) => Self::Bearer(guarded("token", &settings.token)?),
            (AuthKind::Oauth2, _) => Self::Oauth2(Box::new(GrantSettings::bind(settings, base, parameters, limits)?)),
            (AuthKind::Basic, _) => Self::Basic {
                username: guarded("username", &settings.username)?,
                password: match settings.password {
                    Some(_) => guarded("password", &settings.password)?,
                    None => Guarded::default(),
                },
            },
            (AuthKind::ApiKey, Some(KeyPlace::Query)) => {
                let name = settings.name.clone().ok_or_else(|| missing("name"))?;
                Self::KeyInQuery(name, guarded("value", &settings.value)?)
            }
            (AuthKind::ApiKey, _) => {
                let name = header_name(settings.name.as_deref().unwrap_or("X-API-Key"));
                Self::KeyInHeader(name.map_err(|error| error.under("name"))?, guarded("value", &settings.value)?)
            }
        })
    }
}
