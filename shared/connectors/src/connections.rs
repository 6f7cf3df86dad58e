//! A pipeline's connections, by name.

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_pipeline::schema::Kind;
use rowcrew_pipeline::{Section, Settings};
use rowcrew_rows::Parameters;
use schemars::SchemaGenerator;

use crate::http;

const HTTP: &str = "http";

/// A broken connection is `None`, so that the nodes that use it add no second error.
#[derive(Debug, Default)]
pub struct Connections(IndexMap<String, Option<Arc<http::Connection>>>);

/// The types of connection, for the file's schema and the reference.
pub fn kinds(generator: &mut SchemaGenerator) -> Vec<Kind> {
    let settings = <(http::ConnectionSettings,)>::json_schema(generator);
    vec![Kind { name: HTTP, summary: http::Connection::SUMMARY, settings }]
}

impl Connections {
    /// Reads no secret and no file. The problems' paths start within the section.
    pub fn add(&mut self, name: &str, section: &Section, parameters: &Parameters, limits: &Limits) -> Vec<Error> {
        let (settings, mut problems) = match check_type(section) {
            Ok(()) => section.read::<(http::ConnectionSettings,)>(&["type", "description"]),
            Err(error) => (None, vec![error]),
        };
        let bound =
            settings.and_then(|(settings,)| http::Connection::bind(&settings, parameters, limits, &mut problems));
        self.0.insert(name.to_owned(), bound.map(Arc::new));
        problems
    }

    /// The paths of the files that they read.
    pub fn files(&self) -> impl Iterator<Item = String> {
        self.0.values().flatten().flat_map(|connection| connection.files())
    }

    /// `None` if it is broken, which `add` has reported.
    pub fn http(&self, name: &str) -> Result<Option<Arc<http::Connection>>> {
        let unknown = || Error::unknown(Code::UnknownConnection, "connection", name, self.0.keys().map(String::as_str));
        self.0.get(name).cloned().ok_or_else(unknown)
    }
}

fn check_type(section: &Section) -> Result<()> {
    match section.get_text("type")?.as_deref() {
        Some(HTTP) => Ok(()),
        Some(other) => Err(Error::unknown(Code::InvalidSetting, "connection type", other, [HTTP]).under("type")),
        None => Err(Error::new(Code::MissingSetting, "the connection has no `type`").mend("add `type: http`")),
    }
}
