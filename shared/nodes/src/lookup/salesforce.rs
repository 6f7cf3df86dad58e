//! A lookup in a Salesforce object: one query for each batch of rows.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt32Array};
use indexmap::{IndexMap, IndexSet};
use rowcrew_connectors::http::{Change, Prepared};
use rowcrew_connectors::salesforce::{Flattening, Salesforce, api_name, long_id, write_literal};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::json::{JsonPath, Step};
use rowcrew_rows::text::TextWriter;
use rowcrew_rows::{Chunk, Column, RowFailure, Schema, Survey, Type, collect_texts};

use super::matching::{Join, Joining, Matches, Matching, several_matches};
use crate::http::records::{self, Fields, Readers, Record};
use crate::http::{Asked, Calls, Filling, KeyField, Matcher};
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Emitted, Knowledge, Output, Parents, RunContext, Work,
    salesforce,
};

/// A query is part of a URL, of which Salesforce takes 16 KiB.
const BATCH_ROWS: u64 = 100;

struct ObjectLookup {
    calls: Calls,
    flattening: Flattening,
    matcher: Matcher,
    fields: Fields,
    readers: Readers,
    input: Schema,
    joining: Joining,
}

struct Search {
    /// Up to its `WHERE`.
    select: String,
    /// Each key's column in the input, and its field.
    keys: Vec<(Option<usize>, String)>,
}

pub fn bind(
    (connection, org): (&str, &Salesforce),
    object: &str,
    matching: &Matching,
    context: &mut BindContext,
) -> Option<Bound> {
    let (input, wanted) = (context.input, &matching.columns.0);
    let object = context.check("table", salesforce::object(object, context));
    let none =
        || Error::new(Code::MissingSetting, "a lookup in Salesforce needs `columns`").mend("list the fields to add");
    let named =
        wanted.first().ok_or_else(none).and_then(|_| wanted.iter().try_for_each(|name| api_name(name).map(drop)));
    let named = context.check("columns", named);
    context.check("on", matching.on.0.iter().try_for_each(|(_, field)| api_name(field).map(drop))).and(named)?;

    // Salesforce refuses a field that is selected twice, in any case.
    let mut selected = IndexMap::new();
    for field in wanted.iter().chain(matching.on.0.iter().map(|(_, field)| field)) {
        selected.entry(field.to_lowercase()).or_insert_with(|| field.clone());
    }
    let key =
        |(own, field): &(String, String)| (input.find(own).ok().flatten(), selected[&field.to_lowercase()].clone());
    let keys: Vec<_> = matching.on.0.iter().map(key).collect();
    let key = |(column, field): &(_, String)| KeyField {
        column: *column,
        field: JsonPath::from_steps(vec![Step::Field(field.clone())]),
    };
    let matcher = Matcher { keys: keys.iter().map(key).collect(), knows_short_ids: true };
    let flattening = Flattening { fields: selected.into_values().collect() };

    let (fields, survey) = (Fields::all(IndexMap::new(), context.limits), context.knowledge);
    let survey = if let Knowledge::Whole(survey) = survey { Some(survey) } else { None };
    let readers = context.check("columns", fields.readers(wanted.iter().map(String::as_str), survey))?;
    // Keys are compared by the matcher, which knows a date that comes as text.
    let joining = Matching {
        on: super::matching::On(Vec::new()),
        columns: matching.columns.clone(),
        prefix: matching.prefix.clone(),
        ..*matching
    };
    let joining = joining.bind(&Schema::new(readers.columns()), context);
    let resolved =
        matching.on.0.iter().try_for_each(|(own, _)| input.resolve(own).map(drop).map_err(|error| error.under(own)));
    let joining = context.check("on", resolved).and(joining)?;

    let search = Search { select: format!("SELECT {} FROM {}", flattening.fields.join(","), object?), keys };
    let mut calls = salesforce::query_calls(connection, org, Arc::new(search), context)?;
    (calls.profile.batch, calls.profile.expands) = (BATCH_ROWS, matching.expands());
    let output = joining.output.clone();
    let lookup = ObjectLookup { calls, flattening, matcher, fields, readers, input: input.clone(), joining };
    Some(Bound { learns: true, ..Bound::new(vec![output], Work::Calling(Arc::new(lookup))) })
}

impl Filling for Search {
    fn fill(&self, asked: &Asked, request: &mut Prepared) -> Result<()> {
        let mut conditions = Vec::new();
        for (column, field) in &self.keys {
            let mut literals = IndexSet::new();
            for (ty, values) in column.iter().map(|at| (asked.input.schema.columns[*at].ty, &asked.input.columns[*at]))
            {
                // One value that is no id would have the whole query refused.
                let may_match = |text: String| !field.eq_ignore_ascii_case("id") || long_id(&text).is_some();
                for row in asked.rows.clone().filter(|row| TextWriter::new(ty, values).get(*row).is_some_and(may_match))
                {
                    let mut literal = String::new();
                    write_literal(ty, values, row, &mut literal)?;
                    literals.insert(literal);
                }
            }
            conditions.push(match literals.is_empty() {
                true => "Id = null".to_owned(),
                false => format!("{field} IN ({})", Vec::from_iter(literals).join(",")),
            });
        }
        let query = format!("{} WHERE {} ORDER BY Id", self.select, conditions.join(" AND "));
        asked.session.amend(request, Change::Query("q", &query))
    }
}

impl ObjectLookup {
    fn flat_records(&self, end: &CallEnd, limits: &Limits) -> Result<Vec<String>> {
        if let Some(error) = &end.error {
            return Err(error.clone());
        }
        let pages = self.calls.bodies(end)?;
        let (found, _) = records::of_pages(&pages, &salesforce::records_path(), limits)?;
        found.into_iter().flatten().map(|record| self.flattening.flatten(record)).collect()
    }

    fn several(&self, input: &Chunk, row: usize) -> Error {
        let shown = self.matcher.keys.iter().filter_map(|key| key.column).map(|at| {
            let value = TextWriter::new(input.schema.columns[at].ty, &input.columns[at]).get(row).unwrap_or_default();
            format!("`{}` {}", input.schema.columns[at].name, rowcrew_contract::error::excerpt(&value))
        });
        several_matches(&shown.collect::<Vec<_>>().join(" and "))
    }
}

impl Calling for ObjectLookup {
    fn profile(&self) -> &CallProfile {
        &self.calls.profile
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        self.calls.connect(context)
    }

    fn finish(&self, context: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let (mut output, limits) = (Output::default(), &context.limits);
        let found: Vec<Result<Vec<String>>> = ends.iter().map(|end| self.flat_records(end, limits)).collect();
        let mut joined = Vec::new();
        for (end, found) in ends.iter().zip(&found) {
            let records =
                found.iter().flatten().map(|text| records::parse(text, limits)).collect::<Result<Vec<_>>>()?;
            let dealt = self.matcher.deal(input, end.rows.clone(), &records);
            // With several keys, the query also finds their other combinations.
            if dealt.has_strays && self.matcher.keys.len() == 1 {
                let cause = "Salesforce found records whose key is not exactly any row's, and they were left out";
                output.warnings = vec![
                    Error::new(Code::ExtraRecords, cause).mend("spell the keys as Salesforce has them, capitals too"),
                ];
            }
            for (row, mut own) in end.rows.clone().zip(dealt.rows) {
                let several =
                    (own.len() > 1 && self.joining.matches == Matches::Error).then(|| self.several(input, row));
                let error = found.as_ref().err().cloned().or(several);
                if error.is_some() || (own.is_empty() && self.joining.join == Join::Left) {
                    own = vec![None];
                }
                own.truncate(if self.joining.matches == Matches::All { usize::MAX } else { 1 });
                joined.extend(own.into_iter().map(|value| Record { row, value }));
                output.failures.extend(error.map(|error| RowFailure { row, error }));
            }
        }
        output.warnings.extend(self.calls.warnings(ends));
        let parents: UInt32Array = joined.iter().map(|record| record.row as u32).collect();
        let waiting = collect_texts(joined.iter().map(|record| record.value.map(records::compact)))?;
        let columns = [input.take_columns(&parents)?, vec![waiting]].concat();
        let parents =
            if self.calls.profile.expands { Parents::Expansion(parents) } else { Parents::Selection(parents) };
        Ok((Output { ports: vec![Emitted { columns, parents }], ..output }, Some(self.fields.survey(&joined)?)))
    }

    fn unsettled(&self) -> Vec<Column> {
        self.input.columns.iter().cloned().chain([Column::new("", Type::Json)]).collect()
    }

    fn settle(&self, context: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        let (own, waiting) = rows.columns.split_at(self.input.columns.len());
        Ok([own, &self.fields.settle(&self.readers, waiting[0].as_string(), &context.limits)?].concat())
    }
}
