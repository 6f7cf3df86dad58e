//! What the HTTP nodes share: their common settings, the judging of replies, and the reading of records.

mod caller;
mod columns;
mod lineup;
mod needs;
mod paging;
mod reading;
pub mod records;
mod retry;
mod rules;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::sync::Arc;

pub use caller::{Asked, Filling};
pub use columns::{AnswerColumns, AnswerSettings, Learn, RecordColumns, RecordSettings, answer};
pub use lineup::{KeyField, Lineup, Matcher};
use needs::{BodyNeed, Needs};
pub use paging::Pagination;
use paging::Paging;
pub use reading::{PageForm, bind_source};
use retry::Policy;
use rowcrew_connectors::http::{RequestSettings, RequestTemplate, Sends, decode};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Condition, Scope};
use rowcrew_pipeline::{OneOrMany, Span};
use rowcrew_rows::RowFailure;
use rowcrew_rows::json::JsonPath;
pub use rules::BodyUse;
use rules::Rules;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BindContext, CallEnd, CallProfile, Effect, OriginLimits};

const CONCURRENCY: u32 = 4;
const MOST_CONCURRENCY: u32 = 16;

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
pub struct CallSettings {
    /// Calls in flight for this node in each worker process, from 1 to 16. The default is 4.
    #[schemars(extend("x-form" = { "fold": "Limits" }))]
    pub concurrency: Option<u32>,
    /// The most calls that this node may make in a run. At it the run stops, and can be resumed.
    #[schemars(extend("x-form" = { "fold": "Limits" }))]
    pub max_calls: Option<u64>,
    /// How often a call is tried again, where that is safe. The default is the connection's.
    #[schemars(extend("x-form" = { "fold": "If something fails" }))]
    pub retries: Option<u32>,
    /// A fixed wait before another try, in place of a growing one.
    #[schemars(extend("x-form" = { "fold": "If something fails" }))]
    pub retry_wait: Option<Span>,
    /// Set it to `false` if a 503 may follow a write that was processed. Such a write is then not sent again.
    #[schemars(extend("x-form" = { "fold": "If something fails", "on": true }))]
    pub retry_503: Option<bool>,
    /// Statuses that mean no records, and are no failure, such as `[404]`.
    #[schemars(extend("x-form" = { "fold": "If something fails" }))]
    pub empty_on: Option<OneOrMany<u16>>,
    /// A condition over `status`, `headers` and `body`. A successful answer that meets it fails its row.
    #[schemars(extend("x-text" = "condition"))]
    #[schemars(extend("x-form" = { "fold": "If something fails", "reads": ["status", "headers", "body"] }))]
    pub fail_when: Option<Condition>,
    /// A condition over `status`, `headers` and `body`. An answer that meets it is tried again, even for a write.
    #[schemars(extend("x-text" = "condition"))]
    #[schemars(extend("x-form" = { "fold": "If something fails", "reads": ["status", "headers", "body"] }))]
    pub retry_when: Option<Condition>,
}

/// A node's calls, bound.
#[derive(Clone)]
pub struct Calls {
    pub profile: CallProfile,
    pub filling: Option<Arc<dyn Filling>>,
    paging: Option<Arc<Paging>>,
    needs: Needs,
    template: Arc<RequestTemplate>,
    policy: Policy,
    rules: Arc<Rules>,
}

impl Calls {
    /// The profile is that of a node that neither expands nor dedupes.
    pub fn bind(
        request: &RequestSettings,
        settings: &CallSettings,
        sends: &Sends,
        body: BodyUse,
        context: &mut BindContext,
    ) -> Option<Self> {
        let scope = Scope { schema: context.input, parameters: context.parameters, limits: context.limits };
        let template = RequestTemplate::bind(request, sends, context.connections, &scope, &mut context.problems);
        let concurrency = context.check("concurrency", concurrency(settings.concurrency));
        let rules = Rules::bind(settings, body, context);
        let template = template?;
        let effect = match (template.reads, &template.idempotency_header) {
            (true, _) => Effect::Read,
            (false, Some(_)) => Effect::IdempotentWrite,
            (false, None) => Effect::Write,
        };
        let connection = &template.connection;
        // The only write that a preview sends is a sample's, which is for one row.
        let is_trial_write = effect != Effect::Read && context.parameters.extent.most_rows.is_some();
        let profile = CallProfile {
            method: template.method.to_string(),
            effect,
            concurrency: concurrency?,
            batch: if is_trial_write { 1 } else { sends.batch_size() },
            expands: false,
            retries: settings.retries.unwrap_or(connection.retries),
            retry_wait: settings.retry_wait.as_ref().map(|wait| wait.0),
            max_calls: settings.max_calls,
            dedupe: false,
            request: template.digest,
            limits: OriginLimits {
                origin: connection.origin(),
                spacing: connection.spacing,
                max_in_flight: connection.max_in_flight,
                max_wait: connection.max_wait,
            },
        };
        let policy = Policy { effect, retry_503: settings.retry_503.unwrap_or(true) };
        let needs = Needs {
            body: if body == BodyUse::Unused { BodyNeed::Nothing } else { BodyNeed::Whole },
            headers: Vec::new(),
        };
        let (template, rules) = (Arc::new(template), Arc::new(rules?));
        Some(Self { profile, filling: None, paging: None, needs, template, policy, rules })
    }

    /// `records` is where each page has its own.
    pub fn paged(
        mut self,
        settings: Option<&Pagination>,
        records: &JsonPath,
        context: &mut BindContext,
    ) -> Option<Self> {
        if let Some(settings) = settings {
            self.paging = Some(Arc::new(Paging::bind(settings, records, &self, context)?));
        }
        Some(self)
    }

    /// Of what the answers to these calls may have lost.
    pub fn warnings(&self, ends: &[CallEnd]) -> Vec<Error> {
        let mut last_pages = ends.iter().filter_map(|end| answer(end.accepted().last()?));
        let pages_left = self.paging.as_ref().and_then(|paging| last_pages.find_map(|last| paging.pages_left(last)));
        needs::secret_masked(ends).into_iter().chain(pages_left).collect()
    }

    /// The text of each accepted page, but for those whose status means no records.
    pub fn bodies<'a>(&self, end: &'a CallEnd) -> Result<Vec<Cow<'a, str>>> {
        let answers = end.accepted().filter_map(answer);
        answers.filter(|answer| !self.rules.is_empty(answer)).map(decode).collect()
    }
}

/// Each call's error, for each of its rows.
pub fn failures(ends: &[CallEnd]) -> Vec<RowFailure> {
    let failed = ends.iter().filter_map(|end| Some((end.rows.clone(), end.error.as_ref()?)));
    failed.flat_map(|(rows, error)| rows.map(|row| RowFailure { row, error: error.clone() })).collect()
}

fn concurrency(setting: Option<u32>) -> Result<u32> {
    match setting.unwrap_or(CONCURRENCY) {
        calls @ 1..=MOST_CONCURRENCY => Ok(calls),
        calls => {
            let cause = format!("`concurrency` is {calls}, and must be from 1 to {MOST_CONCURRENCY}");
            Err(Error::new(Code::InvalidSetting, cause).mend("set it within that range; more workers make more calls"))
        }
    }
}
