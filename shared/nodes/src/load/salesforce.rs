//! A Load into a Salesforce object. Its rows are calls, so that none is sent twice and each can fail alone.

use std::sync::Arc;

use arrow::array::ArrayRef;
use indexmap::IndexMap;
use rowcrew_connectors::http::{Change, Prepared, RequestSettings};
use rowcrew_connectors::salesforce::{Salesforce, api_name, saved};
use rowcrew_contract::{Code, Error, Literal, Result};
use rowcrew_rows::json::JsonWriter;
use rowcrew_rows::{Chunk, Column, RowFailure, Schema, Survey, Type, collect_texts};
use schemars::JsonSchema;
use serde::Deserialize;

use super::table::{LoadMode, TableLoad};
use crate::http::{Asked, CallSettings, Calls, Filling, answer};
use crate::naming::Naming;
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Emitted, Output, Parents, RunContext, Work, salesforce,
};

const MOST_RECORDS: u32 = 200;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct ObjectLoad {
    /// Salesforce: the object to write, such as `Contact`. Each column is the field of its name. It may read params.
    #[schemars(extend("x-form" = { "when": { "connection": ["salesforce"] }, "required": true, "before": "mode" }))]
    object: Option<String>,
    /// Salesforce: records a request. The default is the most that it takes, 200.
    #[schemars(extend("x-form" = { "with": "object" }))]
    batch_size: Option<u32>,
    /// Salesforce: adds each record's id under this name.
    #[schemars(extend("x-form" = { "with": "object" }))]
    id_column: Option<String>,
}

/// Writes the body of a request.
struct Records {
    object: String,
    /// The input's columns by name, and those such as `Account.Number__c` by their relation.
    own: Vec<(String, usize)>,
    related: IndexMap<String, Vec<(String, usize)>>,
}

struct Saving {
    calls: Calls,
    adds_ids: bool,
}

impl ObjectLoad {
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let settings = [
            ("object", self.object.is_some()),
            ("batch_size", self.batch_size.is_some()),
            ("id_column", self.id_column.is_some()),
        ];
        settings.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }

    pub fn bind(
        &self,
        (connection, org): (&str, &Salesforce),
        how: &TableLoad,
        context: &mut BindContext,
    ) -> Option<Bound> {
        let input = context.input;
        let missing = || {
            Error::new(Code::MissingSetting, "a load into Salesforce needs `object`")
                .mend("add `object: Contact` or the like")
        };
        let object = self.object.as_deref().ok_or_else(missing).and_then(|name| salesforce::object(name, context));
        let (object, size) = (context.check("object", object), context.check("batch_size", self.batch_size()));
        let key = context.check("keys", how.keys(input).and_then(|_| external_id(how.key_names())));
        let method = context.check("mode", method(how.mode, input));
        let records = context.check("from", Records::bind(object.clone().unwrap_or_default(), input));
        let (object, key) = (object?, key?);
        let upsert = key.map(|field| format!("/{object}/{field}")).unwrap_or_default();
        let request = RequestSettings {
            connection: connection.into(),
            method: Some(method?.into()),
            path: org.path(&format!("composite/sobjects{upsert}")),
            // It is replaced, and tells a resume which object the writes were for.
            body: Some(Literal::List(vec![Literal::Text(object)])),
            ..Default::default()
        };
        // One at a time, as records that share a parent lock each other out.
        let settings = CallSettings { concurrency: Some(1), ..CallSettings::default() };
        let mut calls = salesforce::calls(&request, &settings, Arc::new(records?), context)?;
        (calls.profile.batch, calls.profile.method) = (size?, "load".into());
        let ids = self.id_column.iter().map(|name| Column::new(name, Type::Text)).collect();
        let ids = Naming::new(input, &mut context.warnings).place(ids, "", "choose another `id_column`");
        let work = Work::Calling(Arc::new(Saving { calls, adds_ids: self.id_column.is_some() }));
        Some(Bound::new(vec![input.with_columns(input.columns.iter().cloned().chain(ids))], work))
    }

    fn batch_size(&self) -> Result<u64> {
        match self.batch_size.unwrap_or(MOST_RECORDS) {
            size @ 1..=MOST_RECORDS => Ok(size.into()),
            _ => Err(Error::new(Code::InvalidSetting, "`batch_size` is not from 1 to 200").mend("give such a number")),
        }
    }
}

fn method(mode: Option<LoadMode>, input: &Schema) -> Result<&'static str> {
    match mode.unwrap_or_default() {
        LoadMode::Append | LoadMode::Insert => Ok("POST"),
        LoadMode::Upsert => Ok("PATCH"),
        LoadMode::Update => {
            input.resolve("Id").map(|_| "PATCH").map_err(|error| error.mend("an update finds each record by its `Id`"))
        }
        LoadMode::Replace => Err(Error::new(Code::InvalidSetting, "an object's records cannot be replaced")
            .mend("use `insert`, `update` or `upsert`")),
    }
}

/// The field by which an upsert finds records.
fn external_id(keys: &[String]) -> Result<Option<&str>> {
    match keys {
        [] => Ok(None),
        [name] if !name.contains('.') => api_name(name.trim()).map(Some),
        _ => Err(Error::new(Code::InvalidSetting, "Salesforce upserts by one field of the object itself")
            .mend("name its external id")),
    }
}

impl Records {
    fn bind(object: String, input: &Schema) -> Result<Self> {
        let mut records = Self { object, own: Vec::new(), related: IndexMap::new() };
        for (place, name) in input.names().enumerate() {
            let named = api_name(name).map_err(|error| error.mend("rename or drop that column in a transform"))?;
            match named.split_once('.') {
                Some((relation, field)) => {
                    records.related.entry(relation.into()).or_default().push((field.into(), place))
                }
                None => records.own.push((name.into(), place)),
            }
        }
        Ok(records)
    }
}

impl Filling for Records {
    fn fill(&self, asked: &Asked, request: &mut Prepared) -> Result<()> {
        let Chunk { schema, columns, .. } = asked.input;
        let members = |fields: &[(String, usize)], row| {
            let member = |(name, place): &(String, usize)| {
                let mut text = format!("\"{name}\":");
                JsonWriter::new(schema.columns[*place].ty, &columns[*place]).write(row, &mut text);
                text
            };
            fields.iter().map(member).collect::<Vec<_>>()
        };
        let record = |row| {
            let mut all = vec![format!(r#""attributes":{{"type":"{}"}}"#, self.object)];
            all.extend(members(&self.own, row));
            for (relation, fields) in &self.related {
                let inner = members(fields, row);
                // A relation that nothing names is left as it is.
                if !inner.iter().all(|member| member.ends_with("\":null")) {
                    all.push(format!(r#""{relation}":{{{}}}"#, inner.join(",")));
                }
            }
            format!("{{{}}}", all.join(","))
        };
        let records: Vec<String> = asked.rows.clone().map(record).collect();
        asked
            .session
            .amend(request, Change::Body(&format!(r#"{{"allOrNone":false,"records":[{}]}}"#, records.join(","))))
    }
}

impl Calling for Saving {
    fn profile(&self) -> &CallProfile {
        &self.calls.profile
    }

    /// An answer is about all the records of its request.
    fn has_answers_to_show(&self) -> bool {
        false
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        self.calls.connect(context)
    }

    fn finish(&self, _: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let (mut failures, mut ids) = (Vec::new(), vec![None; input.len()]);
        for end in ends {
            let results = match (&end.error, end.reply.as_ref().and_then(answer)) {
                (Some(error), _) => Err(error.clone()),
                (None, Some(answer)) => saved(answer, end.rows.len()),
                (None, None) => continue,
            };
            match results {
                Err(error) => failures.extend(end.rows.clone().map(|row| RowFailure { row, error: error.clone() })),
                Ok(results) => {
                    for (row, result) in end.rows.clone().zip(results) {
                        match result.refusal() {
                            Some(error) => failures.push(RowFailure { row, error }),
                            None => ids[row] = result.id,
                        }
                    }
                }
            }
        }
        let mut columns = input.columns.clone();
        columns.extend(self.adds_ids.then(|| collect_texts(ids.into_iter())).transpose()?);
        Ok((Output { ports: vec![Emitted { columns, parents: Parents::Same }], failures, ..Output::default() }, None))
    }

    fn unsettled(&self) -> Vec<Column> {
        Vec::new()
    }

    fn settle(&self, _: &RunContext, _: &Chunk) -> Result<Vec<ArrayRef>> {
        Ok(Vec::new())
    }
}
