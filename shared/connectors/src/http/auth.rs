//! A connection's login, and the settings that may hold a secret.

use reqwest::header::HeaderName;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::Secret;
use rowcrew_rows::Parameters;

use super::connection::header_name;
use super::settings::{AuthKind, AuthSettings, KeyPlace};
pub(super) use crate::access::Guarded;

#[derive(Debug, Clone)]
pub enum Auth {
    Bearer(Guarded),
    Basic { username: Guarded, password: Guarded },
    KeyInHeader(HeaderName, Guarded),
    KeyInQuery(String, Guarded),
}

impl Auth {
    pub fn bind(settings: &AuthSettings, parameters: &Parameters, limits: &Limits) -> Result<Self> {
        let (kind, takes): (&str, &[&str]) = match settings.kind {
            AuthKind::Bearer => ("bearer", &["token"]),
            AuthKind::Basic => ("basic", &["username", "password"]),
            AuthKind::ApiKey => ("api_key", &["value", "name", "in"]),
        };
        let given = [
            ("token", settings.token.is_some()),
            ("username", settings.username.is_some()),
            ("password", settings.password.is_some()),
            ("value", settings.value.is_some()),
            ("name", settings.name.is_some()),
            ("in", settings.place.is_some()),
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
