//! A lookup in a database's table: one query for each batch of rows.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray, UInt32Array};
use rowcrew_connectors::db::{Columns, Connection, Database, Found, Param, Search, TableTemplate, Typing};
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::{Error, Result};
use rowcrew_expr::Scope;
use rowcrew_rows::{Chunk, Column, Parameters, RowFailure, Schema, Survey, Type};

use super::keys::OwnKey;
use super::matching::{Join, Joining, Matches, Matching, several_matches};
use crate::database::{self, DatabaseRequest};
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Emitted, Judgement, Knowledge, Output, Parents, Request,
    Requests, RunContext, Work,
};

const BATCH_ROWS: u64 = 1000;
const CONCURRENCY: u32 = 2;

struct TableLookup {
    connection: Arc<Connection>,
    asking: Arc<Asking>,
    profile: CallProfile,
    input: Schema,
    typing: Typing,
    columns: Columns,
    joining: Joining,
}

struct Asking {
    table: TableTemplate,
    search: Search,
    own: Vec<OwnKey>,
}

pub fn bind(connection: &str, table: &str, matching: &Matching, context: &mut BindContext) -> Option<Bound> {
    let (connection, input) = (database::connection(connection, context), context.input);
    let scope = Scope { schema: input, parameters: context.parameters, limits: context.limits };
    let template = context.check("table", TableTemplate::bind(table, &scope));
    let typing = Typing { declared: Default::default(), limits: *context.limits };
    let columns = typing.columns(if let Knowledge::Whole(survey) = context.knowledge { Some(survey) } else { None });
    let columns = columns.map_err(|problems| context.problems.extend(problems)).ok()?;
    let joining = matching.bind(&columns.schema, context)?;
    let (own, keys) = (joining.keys.own_keys(), matching.on.0.iter().map(|(_, theirs)| theirs.clone()).collect());
    let most_rows = match matching.matches {
        Matches::First => 1,
        Matches::Error => 2,
        Matches::All => usize::MAX,
    };
    let asking =
        Asking { table: template?, search: Search { keys, columns: matching.columns.0.clone(), most_rows }, own };
    let (connection, output) = (connection?, joining.output.clone());
    let profile = CallProfile {
        concurrency: CONCURRENCY,
        batch: BATCH_ROWS,
        expands: matching.expands(),
        ..database::profile(&connection, "lookup", Digest::of(table))
    };
    let lookup =
        TableLookup { connection, asking: Arc::new(asking), profile, input: input.clone(), typing, columns, joining };
    Some(Bound { learns: true, ..Bound::new(vec![output], Work::Calling(Arc::new(lookup))) })
}

impl Calling for TableLookup {
    fn profile(&self) -> &CallProfile {
        &self.profile
    }

    fn has_answers_to_show(&self) -> bool {
        false
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        let database = Arc::new(Database::open(&self.connection, &context.access(), false)?);
        Ok(Arc::new(TableCaller { database, asking: self.asking.clone(), parameters: context.parameters.clone() }))
    }

    fn finish(&self, _: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let (mut survey, mut failures, mut joined) = (Survey::default(), Vec::new(), Vec::new());
        for end in ends {
            let Found { rows, matches } = database::answer(end)?.unwrap_or_default();
            survey.merge(&self.typing.survey(&rows, false)?);
            let objects: Vec<String> = rows.objects().collect();
            for (place, row) in end.rows.clone().enumerate() {
                let found = matches.get(place).map_or(&[][..], Vec::as_slice);
                let several = (found.len() > 1 && self.joining.matches == Matches::Error)
                    .then(|| several_matches(&self.joining.keys.shown(&input.columns, row)));
                let error: Option<Error> = end.error.clone().or(several);
                match (&error, found, self.joining.join) {
                    (None, [], Join::Inner) => {}
                    (Some(_), ..) | (None, [], Join::Left) => joined.push((row as u32, None)),
                    (None, ..) => {
                        joined.extend(found.iter().map(|at| (row as u32, objects.get(*at as usize).cloned())))
                    }
                }
                failures.extend(error.map(|error| RowFailure { row, error }));
            }
        }
        let (parents, objects): (Vec<u32>, Vec<Option<String>>) = joined.into_iter().unzip();
        let parents = UInt32Array::from(parents);
        let columns = [input.take_columns(&parents)?, vec![Arc::new(StringArray::from(objects))]].concat();
        let parents = if self.profile.expands { Parents::Expansion(parents) } else { Parents::Selection(parents) };
        Ok((Output { ports: vec![Emitted { columns, parents }], failures, ..Output::default() }, Some(survey)))
    }

    fn unsettled(&self) -> Vec<Column> {
        self.input.columns.iter().cloned().chain([database::waiting_column()]).collect()
    }

    fn settle(&self, _: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        let (own, waiting) = rows.columns.split_at(self.input.columns.len());
        let theirs = database::settle(&self.columns, &waiting[0])?;
        let added = self
            .joining
            .added
            .iter()
            .map(|(place, ty)| place.map_or_else(|| ty.nulls(rows.len()), |at| theirs[at].clone()));
        Ok(own.iter().cloned().chain(added).collect())
    }
}

#[derive(Clone)]
struct TableCaller {
    database: Arc<Database>,
    asking: Arc<Asking>,
    parameters: Parameters,
}

struct TableRequests {
    caller: Arc<TableCaller>,
    /// The values of each part of the key.
    keys: Vec<(Type, ArrayRef)>,
}

impl Caller for TableCaller {
    fn with_parameters(&self, parameters: &Parameters) -> Arc<dyn Caller> {
        Arc::new(Self { parameters: parameters.clone(), ..self.clone() })
    }

    fn requests(self: Arc<Self>, input: &Chunk) -> Result<Box<dyn Requests>> {
        let keys = self.asking.own.iter().map(|own| (own.column.ty, own.values(input)));
        Ok(Box::new(TableRequests { keys: keys.collect(), caller: self }))
    }

    fn judge(&self, reply: &Reply) -> Judgement {
        database::judge(reply)
    }
}

impl Requests for TableRequests {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        let caller = self.caller.clone();
        let table = caller.asking.table.render(&caller.parameters)?;
        let keys: Vec<Vec<Param>> =
            rows.map(|row| self.keys.iter().map(|(ty, values)| Param::of(*ty, values, row)).collect()).collect();
        let digest = Digest::of(format!("{} {table:?} {:?} {keys:?}", caller.database.address(), caller.asking.search));
        let work = Arc::new(move || caller.database.look_up(&table, &caller.asking.search, &keys));
        Ok(Box::new(DatabaseRequest { digest, work }))
    }
}
