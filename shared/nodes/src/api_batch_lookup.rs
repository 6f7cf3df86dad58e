//! `api_batch_lookup`: one call for many rows, whose records become their columns.

use rowcrew_connectors::http::{Batching, RequestSettings, Sends};
use rowcrew_contract::{Code, Error, Literal};
use rowcrew_rows::json::JsonPath;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::api_lookup::ApiLookup;
use crate::http::{AnswerSettings, BodyUse, CallSettings, KeyField, Lineup, Matcher, RecordSettings};
use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, RowCount};

const BATCH_SIZE: u32 = 100;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct BatchSettings {
    /// Consecutive rows a request. The default is 100. The body is their JSON array, or holds it where `{{rows}}`
    /// stands.
    batch_size: Option<u32>,
    /// The JSON template for one row, written like a `body`. The default is the whole row as an object.
    #[schemars(extend("x-text" = "template"))]
    #[schemars(extend("x-form" = { "fold": "Body", "editor": "body" }))]
    item: Option<Literal>,
    /// Gives each row the records that have its key. Without it records are matched by position, and a wrong count
    /// fails the batch's rows.
    #[serde(rename = "match")]
    matching: Option<Match>,
}

#[derive(Debug, Deserialize, JsonSchema)]
struct Match {
    /// The input column that holds the key.
    #[schemars(extend("x-form" = { "editor": "column" }))]
    column: String,
    /// Where a record has it, such as `id` or `customer.id`.
    field: String,
}

pub struct ApiBatchLookup {
    lookup: ApiLookup,
    batch: BatchSettings,
    wants_json: bool,
}

impl NodeType for ApiBatchLookup {
    const NAME: &'static str = "api_batch_lookup";
    const TITLE: &'static str = "API Batch Lookup";
    const SUMMARY: &'static str = "Sends many rows a request, by POST unless `method` says otherwise, and adds each \
        row's record as columns. Records are matched by position or by a key.";
    const GROUP: Group = Group::Processing;

    type Settings = (RequestSettings, BatchSettings, RecordSettings, AnswerSettings, CallSettings);

    fn new((request, batch, records, answer, calls): Self::Settings) -> Self {
        let wants_json = records.body_use() == BodyUse::Json;
        Self { lookup: ApiLookup::new((request, records, answer, calls)), batch, wants_json }
    }
}

impl Node for ApiBatchLookup {
    fn continues_by_default(&self) -> bool {
        self.lookup.continues_by_default()
    }

    fn named_columns(&self) -> NamedColumns {
        let named = NamedColumns::new(self.batch.matching.iter().map(|matching| &*matching.column));
        NamedColumns { takes_whole_rows: self.batch.item.is_none(), ..named }
    }

    fn row_count(&self) -> RowCount {
        self.lookup.row_count()
    }

    fn is_http_request(&self) -> bool {
        true
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let size = Some(self.batch.batch_size.unwrap_or(BATCH_SIZE)).filter(|size| *size > 0);
        let zero = || Error::new(Code::InvalidSetting, "`batch_size` is 0").mend("set 1 or more");
        let size = context.check("batch_size", size.ok_or_else(zero));
        let matcher = self.batch.matching.as_ref().map(|matching| matching.bind(context));
        let batching =
            Batching { size: size.unwrap_or(BATCH_SIZE).into(), item: self.batch.item.as_ref(), always: true };
        let sends = Sends {
            default_method: "POST",
            row_by_default: true,
            wants_json: self.wants_json,
            batching: Some(batching),
        };
        let bound = self.lookup.bind_as(&sends, matcher.map_or(Lineup::Position, Lineup::Key), context);
        bound.filter(|_| context.problems.is_empty())
    }
}

impl Match {
    fn bind(&self, context: &mut BindContext) -> Matcher {
        let column = context.input.resolve(&self.column).map_err(|error| error.under("column"));
        let field = JsonPath::parse(&self.field).map_err(|error| error.under("field"));
        let key = context.check("match", column).zip(context.check("match", field));
        let keys = key.map(|(column, field)| KeyField { column, field });
        Matcher { keys: keys.into_iter().collect(), knows_short_ids: false }
    }
}
