//! What the nodes that use Salesforce share: their calls, and the meaning of its errors.

use std::sync::Arc;

use rowcrew_connectors::http::{RequestSettings, Sends, status_line};
use rowcrew_connectors::salesforce::{Salesforce, trouble};
use rowcrew_contract::journal::Answer;
use rowcrew_contract::{Code, Result};
use rowcrew_rows::json::{JsonPath, Step};

use crate::http::{BodyUse, CallSettings, Calls, Filling, Pagination};
use crate::{BindContext, Processed, Verdict};

/// Where a page of a query has its records.
pub fn records_path() -> JsonPath {
    JsonPath::from_steps(vec![Step::Field("records".into())])
}

/// The calls for a query and its pages. `filling` sets the parameter `q`.
pub fn query_calls(
    connection: &str,
    org: &Salesforce,
    filling: Arc<dyn Filling>,
    context: &mut BindContext,
) -> Option<Calls> {
    let request = RequestSettings { connection: connection.into(), path: org.path("query"), ..Default::default() };
    let pagination = Pagination { url_path: Some("nextRecordsUrl".into()), ..Pagination::default() };
    calls(&request, &CallSettings::default(), filling, context)?.paged(Some(&pagination), &records_path(), context)
}

pub fn calls(
    request: &RequestSettings,
    settings: &CallSettings,
    filling: Arc<dyn Filling>,
    context: &mut BindContext,
) -> Option<Calls> {
    let sends = Sends { default_method: "GET", row_by_default: false, wants_json: true, batching: None };
    let mut calls = Calls::bind(request, settings, &sends, BodyUse::Json, context)?;
    calls.filling = Some(filling);
    Some(calls)
}

/// Checks the name of an object, which may read params.
pub fn object(name: &str, context: &BindContext) -> Result<String> {
    let name = rowcrew_expr::Template::constant(name, context.parameters, context.limits)?;
    rowcrew_connectors::salesforce::api_name(name.trim()).map(str::to_owned)
}

/// Puts Salesforce's own words in a refusal, and knows its limits, which it tells with a 403.
pub fn explain(verdict: Verdict, answer: &Answer) -> Verdict {
    let Verdict::Fail(mut failure) = verdict else { return verdict };
    let is_refusal = failure.error.code == Code::HttpStatus && failure.processed == Processed::No;
    let Some(trouble) = trouble(answer).filter(|_| is_refusal) else { return Verdict::Fail(failure) };
    failure.error.cause = format!("Salesforce answered {}: {}", status_line(answer.status), trouble.words);
    if trouble.is_quota {
        failure.error.code = Code::RateLimited;
        failure.error = failure.error.mend("resume when the org has API calls again");
    } else if trouble.is_crowding {
        failure.error = failure.error.mend("lower the connection's `max_in_flight`");
        return Verdict::Retry(failure);
    } else if matches!(answer.status, 400 | 404) {
        failure.error =
            failure.error.mend("check the names of the object and its fields, and the user's access to them");
    }
    Verdict::Fail(failure)
}
