//! What the nodes that call a database share: their requests, how replies are judged, and rows that wait for types.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{ArrayRef, AsArray};
use async_trait::async_trait;
use rowcrew_connectors::connections::Connection;
use rowcrew_connectors::db::{self, Columns, Rows};
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Column, Type};

use crate::{
    BindContext, CallEnd, CallFailure, CallProfile, Effect, Hops, Judgement, OriginLimits, Processed, Request, Verdict,
};

const RETRIES: u32 = 3;

pub struct DatabaseRequest {
    pub digest: Digest,
    /// It blocks.
    pub work: Arc<dyn Fn() -> Reply + Send + Sync>,
}

#[async_trait]
impl Request for DatabaseRequest {
    fn digest(&self) -> Digest {
        self.digest
    }

    async fn send(&self, _: &dyn Hops) -> Reply {
        let work = self.work.clone();
        tokio::task::spawn_blocking(move || work()).await.unwrap_or_else(|panic| Reply::Lost(Error::internal(panic)))
    }
}

pub fn connection(name: &str, context: &mut BindContext) -> Option<Arc<db::Connection>> {
    let connections = context.connections;
    match context.check("connection", connections.get(name))?? {
        Connection::Database(connection) => Some(connection.clone()),
        _ => context.check("connection", Err(connections.misfit(name, "a database"))),
    }
}

/// For reads of one row at a time.
pub fn profile(connection: &db::Connection, method: &str, request: Digest) -> CallProfile {
    let origin = format!("database://{}", connection.address());
    CallProfile {
        method: method.into(),
        effect: Effect::Read,
        concurrency: 1,
        batch: 1,
        expands: false,
        retries: RETRIES,
        retry_wait: None,
        max_calls: None,
        dedupe: false,
        request: Digest::of_all([origin.as_bytes(), &request.bytes()]),
        limits: OriginLimits { origin, spacing: None, max_in_flight: None, max_wait: Duration::ZERO },
    }
}

pub fn judge(reply: &Reply) -> Judgement {
    let failure = |error: &Error, processed| CallFailure {
        error: error.clone(),
        processed,
        unreachable: matches!(error.code, Code::ConnectFailed | Code::LoginRefused),
    };
    let verdict = match reply {
        Reply::Answered(_) => Verdict::Accept,
        Reply::NotSent(error) if matches!(error.code, Code::ConnectFailed | Code::NoAnswer | Code::Deadlock) => {
            Verdict::Retry(failure(error, Processed::No))
        }
        Reply::NotSent(error) => Verdict::Fail(failure(error, Processed::No)),
        Reply::Lost(error) | Reply::Unusable { error, .. } => Verdict::Fail(failure(error, Processed::Unknown)),
    };
    Judgement { verdict, pause: None }
}

/// `None` for a call that failed or was skipped.
pub fn answer<T: Format>(end: &CallEnd) -> Result<Option<T>> {
    match (&end.reply, &end.error) {
        (Some(Reply::Answered(answer)), None) => T::decode(&answer.body).map(Some),
        _ => Ok(None),
    }
}

/// Holds each row's values, as [`Rows::objects`] gives them, until their types are known.
pub fn waiting_column() -> Column {
    Column::new(".values", Type::Text)
}

pub fn settle(columns: &Columns, waiting: &ArrayRef) -> Result<Vec<ArrayRef>> {
    let names: Vec<&str> = columns.schema.names().collect();
    let (settled, failures) = columns.build(&Rows::of_objects(&names, waiting.as_string::<i32>().iter())?)?;
    failures.into_iter().next().map_or(Ok(settled), |failure| Err(failure.error))
}
