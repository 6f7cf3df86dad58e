//! A Load into a database's table.

use std::sync::Arc;

use bytes::Bytes;
use indexmap::IndexSet;
use rowcrew_connectors::db::{Connection, Database, Landing, Mode, Staging, TableTemplate};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Scope;
use rowcrew_pipeline::Names;
use rowcrew_rows::{Chunk, Parameters, RowFailure, Schema};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{BindContext, RunContext, Staged, Writing};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct TableLoad {
    /// The table to write, as `name` or `schema.name`. It is made if it is missing.
    #[schemars(extend("x-text" = "template"))]
    #[schemars(extend("x-form" = { "when": { "connection": ["postgres", "mysql", "sqlite"] }, "required": true }))]
    table: Option<String>,
    /// Tables: `append` (the default) adds the rows. `replace` first deletes those that are there. `upsert` updates the
    /// rows that have the same `keys`, and adds the others. Salesforce: `insert` (the default), `update` by the column
    /// `Id`, or `upsert`.
    #[schemars(extend("x-form" = { "when": { "connection": ["postgres", "mysql", "sqlite", "salesforce"] } }))]
    pub mode: Option<LoadMode>,
    /// For `upsert`: the columns that tell rows apart. Of several rows with one key, the last wins. For Salesforce it
    /// is one external id.
    #[schemars(extend("x-form" = {
        "with": "mode", "when": { "mode": ["upsert"] }, "required": true, "editor": "column"
    }))]
    keys: Option<Names>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LoadMode {
    #[default]
    Append,
    Insert,
    Replace,
    Update,
    Upsert,
}

struct TableWriting {
    connection: Arc<Connection>,
    table: TableTemplate,
    mode: Mode,
    schema: Schema,
    /// Absent if one is no column, which a stream that had nothing to learn from may lack.
    keys: Option<Vec<usize>>,
}

impl TableLoad {
    pub fn given(&self) -> impl Iterator<Item = &'static str> {
        let settings = [("table", self.table.is_some()), ("mode", self.mode.is_some()), ("keys", self.keys.is_some())];
        settings.into_iter().filter_map(|(key, is_set)| is_set.then_some(key))
    }

    pub fn bind(&self, connection: &Arc<Connection>, context: &mut BindContext) -> Option<Arc<dyn Writing>> {
        let scope = Scope { schema: context.input, parameters: context.parameters, limits: context.limits };
        let missing = || Error::new(Code::MissingSetting, "a load into a database needs `table`").mend("add it");
        let table = self.table.as_deref().ok_or_else(missing).and_then(|table| TableTemplate::bind(table, &scope));
        let (table, keys) = (context.check("table", table), context.check("keys", self.keys(context.input)));
        let (connection, mode, schema) =
            (connection.clone(), context.check("mode", self.table_mode())?, context.input.clone());
        Some(Arc::new(TableWriting { connection, table: table?, mode, schema, keys: keys? }))
    }

    fn table_mode(&self) -> Result<Mode> {
        match self.mode.unwrap_or_default() {
            LoadMode::Append | LoadMode::Insert => Ok(Mode::Append),
            LoadMode::Replace => Ok(Mode::Replace),
            LoadMode::Upsert => Ok(Mode::Upsert),
            LoadMode::Update => {
                Err(Error::new(Code::InvalidSetting, "`update` is for Salesforce")
                    .mend("use `upsert`, or a `db_script`"))
            }
        }
    }

    pub fn key_names(&self) -> &[String] {
        self.keys.as_ref().map_or(&[], |keys| &keys.0)
    }

    pub fn keys(&self, input: &Schema) -> Result<Option<Vec<usize>>> {
        let names = self.key_names();
        match (self.mode == Some(LoadMode::Upsert), names.is_empty()) {
            (true, true) => {
                return Err(
                    Error::new(Code::MissingSetting, "an upsert needs `keys`").mend("add `keys: id` or the like")
                );
            }
            (false, false) => {
                return Err(Error::new(Code::InvalidSetting, "`keys` are for an upsert")
                    .mend("set `mode: upsert`, or remove them"));
            }
            _ => {}
        }
        let places = names.iter().map(|name| input.resolve(name)).collect::<Result<Vec<_>>>()?;
        Ok(places.into_iter().collect::<Option<IndexSet<_>>>().map(Vec::from_iter))
    }
}

impl Writing for TableWriting {
    /// The table is not looked at, as an earlier node may be going to make or change it.
    fn prepare(&self, context: &RunContext, _fresh: bool) -> Result<()> {
        Database::open(&self.connection, &context.access(), true)?.log_in()
    }

    fn target(&self, parameters: &Parameters) -> Result<String> {
        Ok(self.table.render(parameters)?.to_string())
    }

    fn appends(&self) -> bool {
        self.mode == Mode::Append
    }

    fn stage(&self, _: &RunContext, input: &Chunk) -> Result<(Bytes, Vec<RowFailure>)> {
        Ok((Chunk::numbered(self.schema.clone(), input.columns.clone(), input.len()).encode()?, Vec::new()))
    }

    fn publish(&self, context: &RunContext, staged: &mut dyn Staged) -> Result<()> {
        self.land(context, staged, false)
    }

    fn publish_news(&self, context: &RunContext, staged: &mut dyn Staged) -> Result<()> {
        self.land(context, staged, self.appends())
    }
}

impl TableWriting {
    fn land(&self, context: &RunContext, staged: &mut dyn Staged, adds_news: bool) -> Result<()> {
        let keys = match &self.keys {
            Some(keys) => keys,
            None if staged.count() == 0 => return Ok(()),
            None => {
                let error = Error::new(Code::UnknownColumn, "one of its `keys` is no column of the rows");
                return Err(error.mend("declare that column where it is read").under("keys"));
            }
        };
        let (table, schema) = (self.table.render(&context.parameters)?, &self.schema);
        let mut chunks = Chunks { staged, schema, target: table.to_string() };
        let landing =
            Landing { run: &context.run, node: &context.node, table, mode: self.mode, schema, keys, adds_news };
        Database::open(&self.connection, &context.access(), true)?.load(&landing, &mut chunks)
    }
}

struct Chunks<'a> {
    staged: &'a mut dyn Staged,
    schema: &'a Schema,
    target: String,
}

impl Staging for Chunks<'_> {
    fn count(&self) -> usize {
        self.staged.count()
    }

    fn get(&mut self, index: usize) -> Result<Chunk> {
        Chunk::decode(self.staged.get(index)?, self.schema)
    }

    fn confirm(&mut self) -> Result<()> {
        self.staged.mark(&[&self.target])
    }

    fn note(&mut self, note: &str) -> Result<()> {
        self.staged.mark(&[note])
    }

    fn notes(&mut self, start: &str) -> Result<Vec<String>> {
        self.staged.marks_after(start)
    }
}
