//! `api_lookup`: one call a row, whose answer becomes columns.

use std::sync::Arc;

use arrow::array::ArrayRef;
use rowcrew_connectors::http::{RequestSettings, Sends};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Chunk, Column, Survey};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::{AnswerColumns, AnswerSettings, BodyUse, CallSettings, Calls};
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Effect, Group, Node, NodeType, Output, RunContext, Work,
};

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct LookupSettings {
    /// Makes identical reads only once in a run.
    #[serde(default)]
    dedupe: bool,
}

pub struct ApiLookup {
    request: RequestSettings,
    answer: AnswerSettings,
    lookup: LookupSettings,
    calls: CallSettings,
}

impl NodeType for ApiLookup {
    const NAME: &'static str = "api_lookup";
    const SUMMARY: &'static str = "Makes one call for each row, and adds the answer as columns: the same rows, wider.";
    const GROUP: Group = Group::Processing;

    type Settings = (RequestSettings, AnswerSettings, LookupSettings, CallSettings);

    fn new((request, answer, lookup, calls): Self::Settings) -> Self {
        Self { request, answer, lookup, calls }
    }
}

impl Node for ApiLookup {
    fn continues_by_default(&self) -> bool {
        self.answer.status_column.is_some()
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let body = self.answer.body_use();
        let wants_json = body == BodyUse::Json;
        let sends = Sends { default_method: "GET", row_by_default: false, wants_json, batching: None };
        let calls = Calls::bind(&self.request, &self.calls, &sends, body, context);
        let columns = AnswerColumns::bind(&self.answer, context);
        let mut calls = calls?;
        if self.lookup.dedupe && calls.profile.effect != Effect::Read {
            let error = Error::new(
                Code::InvalidSetting,
                format!("only reads are deduped, and a {} writes", calls.profile.method),
            );
            context.problems.push(error.mend("remove `dedupe`, or set `safe: true` if it only reads").under("dedupe"));
            return None;
        }
        (calls.profile.expands, calls.profile.dedupe) = (self.answer.expand, self.lookup.dedupe);
        let columns = columns?;
        let (outputs, learns) = (vec![columns.schema.clone()], columns.learns());
        Some(Bound { learns, ..Bound::new(outputs, Work::Calling(Arc::new(Lookup { calls, columns }))) })
    }
}

struct Lookup {
    calls: Calls,
    columns: AnswerColumns,
}

impl Calling for Lookup {
    fn profile(&self) -> &CallProfile {
        &self.calls.profile
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        self.calls.connect(context)
    }

    fn finish(&self, context: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        self.columns.finish(&self.calls, input, ends, &context.limits)
    }

    fn unsettled(&self) -> Vec<Column> {
        self.columns.unsettled.clone()
    }

    fn settle(&self, context: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        self.columns.settle(rows, &context.limits)
    }
}
