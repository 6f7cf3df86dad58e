//! The settings of an `http` connection.

use indexmap::IndexMap;
use rowcrew_pipeline::{Names, Rate, Secret, Span};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct ConnectionSettings {
    /// The API's address, such as `https://api.example.com/v1`. A node's `path` is added to it. It may read params.
    pub base_url: String,
    /// Headers for every request. A value may read params and secrets.
    #[serde(default)]
    pub headers: IndexMap<String, Secret>,
    /// How to log in. Credentials go to the origin of `base_url` and nowhere else.
    pub auth: Option<AuthSettings>,
    /// The longest that one try may take, the answer's body included. The default is `30s`.
    pub timeout: Option<Span>,
    /// How often a call is tried again, where that is safe. The default is 3.
    pub retries: Option<u32>,
    /// The most calls to this origin in a time, such as `50/s`, over all nodes, workers and runs.
    pub rate_limit: Option<Rate>,
    /// The most calls to this origin at once, over all nodes, workers and runs.
    pub max_in_flight: Option<u32>,
    /// If the API asks for a longer pause than this, the run stops and can be resumed. The default is `15m`.
    pub max_wait: Option<Span>,
    /// The URL of an HTTP proxy, or `env` to follow `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`. The default is none.
    pub proxy: Option<Secret>,
    /// A PEM file of certificates to trust, besides the system's.
    pub ca_file: Option<String>,
    /// A PEM file with the certificate chain to show to the API. It may hold the key too.
    pub client_cert: Option<String>,
    /// The key of `client_cert`: the path of a PEM file, or `{ secret: NAME }` for a secret that holds the PEM text.
    pub client_key: Option<Secret>,
    /// Other hosts that a row's URL or a redirect may lead to, each `host` or `host:port`. They get no credentials.
    pub allow_hosts: Option<Names>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct AuthSettings {
    /// The kind of login.
    #[serde(rename = "type")]
    pub kind: AuthKind,
    /// For `bearer`: the token.
    pub token: Option<Secret>,
    /// For `basic`: the user's name.
    #[serde(alias = "user")]
    pub username: Option<Secret>,
    /// For `basic`: the password. The default is an empty one.
    pub password: Option<Secret>,
    /// For `api_key`: the key.
    #[serde(alias = "key")]
    pub value: Option<Secret>,
    /// For `api_key`: the name of the header or the query parameter. A header's default is `X-API-Key`.
    pub name: Option<String>,
    /// For `api_key`: where the key goes. The default is `header`.
    #[serde(rename = "in")]
    pub place: Option<KeyPlace>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthKind {
    Bearer,
    Basic,
    ApiKey,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    Header,
    Query,
}
