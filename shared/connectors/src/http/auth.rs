//! A connection's login, and the settings that may hold a secret.

use reqwest::header::HeaderName;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_expr::{Scope, Template, TemplatePart};
use rowcrew_pipeline::Secret;
use rowcrew_rows::{Parameters, Schema};

use super::connection::header_name;
use super::settings::{AuthKind, AuthSettings, KeyPlace};

#[derive(Debug, Clone)]
pub enum Auth {
    Bearer(Guarded),
    Basic { username: Guarded, password: Guarded },
    KeyInHeader(HeaderName, Guarded),
    KeyInQuery(String, Guarded),
}

/// A setting's text, with its params filled in and its secrets still to be read.
#[derive(Debug, Clone, Default)]
pub struct Guarded(Vec<Part>);

#[derive(Debug, Clone)]
enum Part {
    Text(String),
    Secret(String),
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

impl Guarded {
    pub fn bind(setting: &Secret, parameters: &Parameters, limits: &Limits) -> Result<Self> {
        let text = match setting {
            Secret::Named(name) => return Ok(Self(vec![Part::Secret(name.clone())])),
            Secret::Plain(text) => text,
        };
        let template = Template::bind_request(text, &Scope { schema: &Schema::pending(), parameters, limits })?;
        let parts = template.parts().iter().map(|part| match part {
            TemplatePart::Text(text) => Ok(Part::Text(text.clone())),
            TemplatePart::Secret(name) => Ok(Part::Secret(name.clone())),
            TemplatePart::Reference(reference) => Template::constant(reference.source(), parameters, limits)
                .map(Part::Text)
                .map_err(|error| error.spanning(reference.span())),
        });
        parts.collect::<Result<_>>().map(Self)
    }

    /// Its text, if it reads no secret.
    pub fn plain(&self) -> Option<String> {
        let texts = self.0.iter().map(|part| if let Part::Text(text) = part { Some(text.as_str()) } else { None });
        texts.collect()
    }

    pub fn reveal(&self, mut secret: impl FnMut(&str) -> Result<String>) -> Result<String> {
        let texts = self.0.iter().map(|part| match part {
            Part::Text(text) => Ok(text.clone()),
            Part::Secret(name) => secret(name),
        });
        texts.collect()
    }
}
