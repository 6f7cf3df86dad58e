//! The settings of an `http` connection.

use indexmap::IndexMap;
use rowcrew_pipeline::{Names, OneOrMany, Rate, Secret, Span};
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
    /// For `oauth2`: where tokens are issued, as a URL or as a path on the connection's origin. It may read params.
    pub token_url: Option<String>,
    /// For `oauth2`: the client's id.
    pub client_id: Option<Secret>,
    /// For `oauth2`: the client's secret.
    pub client_secret: Option<Secret>,
    /// For `oauth2`: the first refresh token. One that the server gives in its place is kept for later runs. Without
    /// this setting the grant is client credentials.
    pub refresh_token: Option<Secret>,
    /// For `oauth2`: the scopes to ask for.
    #[serde(alias = "scopes")]
    pub scope: Option<OneOrMany<String>>,
    /// For `oauth2`: further fields of the request for a token, such as `audience`.
    #[serde(default)]
    pub params: IndexMap<String, Secret>,
    /// For `oauth2`: whether the client's id and secret go in the `body` or in a `basic` header. By default the body
    /// is tried first.
    pub client_auth: Option<ClientAuth>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AuthKind {
    Bearer,
    Basic,
    ApiKey,
    Oauth2,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ClientAuth {
    Body,
    Basic,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum KeyPlace {
    Header,
    Query,
}
