//! The request for a token, and its answer.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use reqwest::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderValue};
use rowcrew_contract::error::excerpt;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::{Answer, Reply};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_expr::Template;
use rowcrew_pipeline::Secret;
use rowcrew_rows::Parameters;
use serde_json::Value;
use url::Url;

use super::Kept;
use crate::access::Guarded;
use crate::http::client::Clients;
use crate::http::connection::header_value;
use crate::http::escape::percent;
use crate::http::exchange::exchange;
use crate::http::origin::{authority, has_login, is_web};
use crate::http::redact::Redactor;
use crate::http::send::{is_success, status_line};
use crate::http::settings::{AuthSettings, ClientAuth};

/// A token is given up a tenth of its life early, and at most this.
const MARGIN: Duration = Duration::from_secs(60);

/// With no secret read yet.
#[derive(Debug, Clone)]
pub struct GrantSettings {
    pub url: Url,
    client_id: Guarded,
    client_secret: Option<Guarded>,
    refresh_token: Option<Guarded>,
    fields: Vec<(String, Guarded)>,
    client_auth: Option<ClientAuth>,
}

pub struct Grant {
    /// Covers what the token is asked for.
    pub(super) purpose: Digest,
    url: Url,
    client_id: String,
    client_secret: Option<String>,
    refresh_token: Option<String>,
    fields: Vec<(String, String)>,
    client_auth: Option<ClientAuth>,
    clients: Arc<Clients>,
    limits: Limits,
}

impl GrantSettings {
    pub fn bind(settings: &AuthSettings, base: &Url, parameters: &Parameters, limits: &Limits) -> Result<Self> {
        let missing =
            |what: &str| Error::new(Code::MissingSetting, format!("`oauth2` auth needs {what}")).mend("add it");
        let guarded =
            |key: &str, value: &Secret| Guarded::bind(value, parameters, limits).map_err(|error| error.under(key));
        let optional = |key: &str, value: &Option<Secret>| value.as_ref().map(|value| guarded(key, value)).transpose();
        let url = settings.token_url.as_ref().ok_or_else(|| missing("`token_url`"))?;
        let url = Template::constant(url, parameters, limits).and_then(|url| token_url(&url, base));
        if settings.client_secret.is_none() && settings.refresh_token.is_none() {
            return Err(missing("`client_secret` or `refresh_token`"));
        }
        let scope = settings.scope.iter().map(|scopes| guarded("scope", &Secret::Plain(scopes.0.join(" "))));
        let scope = scope.map(|scope| Ok(("scope".to_owned(), scope?)));
        let others = settings.params.iter().map(|(name, value)| Ok((name.clone(), guarded("params", value)?)));
        Ok(Self {
            url: url.map_err(|error| error.under("token_url"))?,
            client_id: optional("client_id", &settings.client_id)?.ok_or_else(|| missing("`client_id`"))?,
            client_secret: optional("client_secret", &settings.client_secret)?,
            refresh_token: optional("refresh_token", &settings.refresh_token)?,
            fields: scope.chain(others).collect::<Result<_>>()?,
            client_auth: settings.client_auth,
        })
    }

    /// `reveal` is told whether the text is a credential.
    pub fn open(
        &self,
        mut reveal: impl FnMut(&Guarded, bool) -> Result<String>,
        clients: Arc<Clients>,
        limits: Limits,
    ) -> Result<Grant> {
        let fields = self.fields.iter().map(|(name, value)| Ok((name.clone(), reveal(value, false)?)));
        let fields: Vec<(String, String)> = fields.collect::<Result<_>>()?;
        Ok(Grant {
            purpose: Digest::of_all(fields.iter().flat_map(|(name, value)| [name, value])),
            url: self.url.clone(),
            client_id: reveal(&self.client_id, false)?,
            client_secret: self.client_secret.as_ref().map(|secret| reveal(secret, true)).transpose()?,
            refresh_token: self.refresh_token.as_ref().map(|token| reveal(token, true)).transpose()?,
            fields,
            client_auth: self.client_auth,
            clients,
            limits,
        })
    }
}

impl Grant {
    /// Whose tokens they are, and the secret that guards them. All connections that start from one refresh token
    /// share its successors, whatever they ask for.
    pub(super) fn identity(&self) -> (String, &str) {
        let client = format!("{}\n{}", self.url, self.client_id);
        match &self.refresh_token {
            Some(token) => (client, token),
            None => (format!("{client}\n{}", self.purpose), self.client_secret.as_deref().unwrap_or_default()),
        }
    }

    /// `rotated` is the refresh token that the last answer left.
    pub(super) async fn ask(&self, rotated: Option<String>) -> Result<Kept> {
        let (refresh_token, asked_at) = (rotated.or_else(|| self.refresh_token.clone()), SystemTime::now());
        let asking = async {
            let mut answer = self.post(refresh_token.as_deref(), self.client_auth.unwrap_or(ClientAuth::Body)).await?;
            let may_want_basic = answer.status == 401 || field(&json(&answer), "error") == Some("invalid_client");
            if may_want_basic && self.client_auth.is_none() && self.client_secret.is_some() {
                answer = self.post(refresh_token.as_deref(), ClientAuth::Basic).await?;
            }
            Ok::<_, Error>(answer)
        };
        let answer = asking.await?;
        if !is_success(answer.status) || field(&json(&answer), "error").is_some() {
            let secrets: Vec<String> = self.client_secret.iter().chain(&refresh_token).cloned().collect();
            return Err(self.refusal(&answer, &Redactor::new(&secrets)?));
        }
        self.read(&json(&answer), refresh_token, asked_at)
    }

    async fn post(&self, refresh_token: Option<&str>, client_auth: ClientAuth) -> Result<Answer> {
        let mut fields = match refresh_token {
            Some(token) => vec![("grant_type", "refresh_token"), ("refresh_token", token)],
            None => vec![("grant_type", "client_credentials")],
        };
        fields.extend(self.fields.iter().map(|(name, value)| (&**name, &**value)));
        let mut request = reqwest::Request::new(reqwest::Method::POST, self.url.clone());
        let headers = request.headers_mut();
        headers.insert(ACCEPT, HeaderValue::from_static("application/json"));
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        if client_auth == ClientAuth::Basic {
            let login = [&*self.client_id, self.client_secret.as_deref().unwrap_or_default()].map(encoded).join(":");
            headers.insert(AUTHORIZATION, header_value("Authorization", &format!("Basic {}", STANDARD.encode(login)))?);
        } else {
            fields.push(("client_id", &self.client_id));
            fields.extend(self.client_secret.as_deref().map(|secret| ("client_secret", secret)));
        }
        let pairs: Vec<String> = fields.into_iter().map(|(name, value)| [name, value].map(encoded).join("=")).collect();
        *request.body_mut() = Some(pairs.join("&").into());
        match exchange(&self.clients, request, &self.limits).await {
            Reply::Answered(answer) => Ok(answer),
            Reply::NotSent(error) | Reply::Lost(error) | Reply::Unusable { error, .. } => {
                Err(Error::new(Code::ConnectFailed, format!("no token could be had: {}", error.cause))
                    .mend("check `token_url`, and that its server is up"))
            }
        }
    }

    fn read(&self, answer: &Value, refresh_token: Option<String>, asked_at: SystemTime) -> Result<Kept> {
        let access_token = field(answer, "access_token").ok_or_else(|| {
            Error::new(Code::LoginRefused, format!("the answer of {} has no `access_token`", authority(&self.url)))
                .mend("check `token_url`")
        })?;
        let seconds = answer["expires_in"].as_f64().or_else(|| field(answer, "expires_in")?.parse().ok());
        let life = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).filter(|life| !life.is_zero());
        Ok(Kept {
            serial: Digest(uuid::Uuid::new_v4().as_u128()),
            purpose: self.purpose,
            access_token: access_token.into(),
            good_until: life.and_then(|life| asked_at.checked_add(life - MARGIN.min(life / 10))),
            refresh_token: refresh_token.map(|used| field(answer, "refresh_token").map_or(used, str::to_owned)),
            instance_url: field(answer, "instance_url").map(str::to_owned),
        })
    }

    /// It quotes only the fields that are meant to be shown.
    fn refusal(&self, answer: &Answer, redactor: &Redactor) -> Error {
        let body = json(answer);
        let said = ["error", "error_description"].into_iter().filter_map(|name| field(&body, name));
        let said: String = said.map(|words| format!(": {}", excerpt(&redactor.text(words)))).collect();
        let (server, status) = (authority(&self.url), status_line(answer.status));
        let cause = format!("{server} answered the request for a token with {status}{said}");
        match answer.status {
            408 | 429 | 500.. => {
                Error::new(Code::ConnectFailed, cause).mend("check that it is well").if_it_stops("then resume")
            }
            _ if self.refresh_token.is_some() => Error::new(Code::LoginRefused, cause)
                .mend("check `token_url` and the client's credentials, or set a new `refresh_token`"),
            _ => Error::new(Code::LoginRefused, cause)
                .mend("check `token_url`, `client_id`, `client_secret` and `scope`"),
        }
    }
}

fn token_url(text: &str, base: &Url) -> Result<Url> {
    base.join(text).ok().filter(|url| is_web(url) && !has_login(url) && !text.trim().is_empty()).ok_or_else(|| {
        Error::new(Code::InvalidSetting, "`token_url` is not an HTTP URL without a login")
            .mend("write one like `https://login.example.com/oauth/token`")
    })
}

fn json(answer: &Answer) -> Value {
    serde_json::from_slice(&answer.body).unwrap_or_default()
}

fn field<'a>(object: &'a Value, name: &str) -> Option<&'a str> {
    object[name].as_str().filter(|text| !text.is_empty())
}

fn encoded(text: &str) -> String {
    let mut out = String::new();
    percent(text, &mut out);
    out
}
