//! `http` as a type of connection.

use std::sync::Arc;

use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Scope;
use rowcrew_pipeline::Section;
use rowcrew_rows::{Chunk, Parameters, Schema};
use tokio::runtime::Handle;

use super::origin::authority;
use super::{Connection, ConnectionSettings, RequestSettings, RequestTemplate, Sends, Session, status_line};
use crate::access::Access;
use crate::connections::{self, ConnectionContext, ConnectionType, Connections, System};

pub struct Http;

impl ConnectionType for Http {
    const NAME: &'static str = "http";
    const SUMMARY: &'static str = Connection::SUMMARY;

    type Settings = (ConnectionSettings,);

    fn bind((settings,): Self::Settings, context: &mut ConnectionContext) -> Option<connections::Connection> {
        let connection = Connection::bind(&settings, context.parameters, context.limits, &mut context.problems)?;
        Some(connections::Connection::Http(Arc::new(connection)))
    }
}

impl System for Connection {
    fn files(&self) -> Vec<String> {
        Connection::files(self).collect()
    }

    fn hosts(&self, _: &Access) -> Result<Vec<String>> {
        Ok(vec![authority(&self.base)])
    }

    /// One HEAD of the base URL. Most APIs have nothing there, so any answer will do but a refused login.
    fn probe(self: Arc<Self>, access: &Access) -> Result<String> {
        let (parameters, row) = (Parameters::default(), Chunk::numbered(Schema::default(), Vec::new(), 1));
        let scope = Scope { schema: &row.schema, parameters: &parameters, limits: &access.limits };
        let session = Session::open(Arc::new(head(self, &scope)?), access)?;
        let request = session.prepare(&session.values(&row, &parameters)?, 0..1, parameters.seed)?;
        let status = match Handle::current().block_on(session.send(&request.outgoing, || async {})) {
            Reply::NotSent(error) | Reply::Lost(error) => return Err(error),
            Reply::Answered(answer) => answer.status,
            Reply::Unusable { status, .. } => status,
        };
        let said = format!("HEAD was answered with {}", status_line(status));
        match status {
            401 | 407 => Err(Error::new(Code::LoginRefused, said).mend("check the credentials")),
            _ => Ok(said),
        }
    }
}

fn head(connection: Arc<Connection>, scope: &Scope) -> Result<RequestTemplate> {
    let (settings, mut problems) = Section::parse("connection: probed", scope.limits)?.read::<(RequestSettings,)>(&[]);
    let connections = Connections::of_one("probed", Http::NAME, connections::Connection::Http(connection));
    let sends = Sends { default_method: "HEAD", row_by_default: false, wants_json: false, batching: None };
    settings
        .and_then(|(settings,)| RequestTemplate::bind(&settings, &sends, &connections, scope, &mut problems))
        .ok_or_else(|| problems.pop().unwrap_or_else(|| Error::internal("a probe's request cannot be made")))
}
