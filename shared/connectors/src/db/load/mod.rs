//! Lands a Load's rows in one transaction, which also writes a marker. A load that finds its marker has been done.

mod create;
mod feed;
mod marker;
mod news;
mod upsert;

use rowcrew_contract::ids::RunKey;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_rows::{Chunk, Schema};
use schemars::JsonSchema;
use serde::Deserialize;

use self::feed::Feed;
use self::marker::Marker;
use self::news::News;
use super::dialect::Dialect;
use super::name::TableName;
use super::session::{Database, Session, Table, TableColumn};
use super::statement::Statement;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    #[default]
    Append,
    Replace,
    Upsert,
}

pub struct Landing<'a> {
    pub run: &'a RunKey,
    pub node: &'a str,
    pub table: TableName,
    pub mode: Mode,
    pub schema: &'a Schema,
    /// For an upsert: places among the columns.
    pub keys: &'a [usize],
    /// For an append: a resume may bring other rows, and adds those that have not landed.
    pub adds_news: bool,
}

/// A Load's chunks, in order.
pub trait Staging {
    fn count(&self) -> usize;

    fn get(&mut self, index: usize) -> Result<Chunk>;

    /// Fails if the load has passed to another worker.
    fn confirm(&mut self) -> Result<()>;

    /// It is kept for as long as the run can be resumed.
    fn note(&mut self, note: &str) -> Result<()>;

    /// What follows `start` in each note that has it, in any order.
    fn notes(&mut self, start: &str) -> Result<Vec<String>>;
}

impl Database {
    pub fn load(&self, landing: &Landing, staging: &mut dyn Staging) -> Result<()> {
        let dialect = self.dialect();
        self.with_session(|session| {
            let marker = Marker::prepare(session, dialect, landing)?;
            // Loads of one table take turns: two would both find it missing, or both replace the same old rows.
            let lock = rowcrew_contract::ids::Digest::of(landing.table.name.to_lowercase()).0 as i64;
            session.begin(true, Some(lock))?;
            let found = session.describe(&landing.table)?;
            let is_new = found.is_none();
            let table = match found {
                Some(table) => table,
                None if landing.schema.columns.is_empty() => return Ok(()),
                None => create::table(session, dialect, landing, staging)?,
            };
            let landed = landing.land(session, dialect, &table, &marker, staging);
            if is_new && dialect == Dialect::MySql && landed.as_ref().is_err_and(|error| error.code != Code::NoAnswer) {
                // The load's own error is the one to tell.
                drop_unused(session, &table).ok();
            }
            landed
        })
    }
}

impl Landing<'_> {
    fn land(
        &self,
        session: &mut dyn Session,
        dialect: Dialect,
        table: &Table,
        marker: &Marker,
        staging: &mut dyn Staging,
    ) -> Result<()> {
        if !table.has_transactions {
            let cause =
                format!("the engine of `{}` has no transactions, so a failed load would leave a part", table.name);
            return Err(Error::new(Code::DatabaseError, cause).mend("change the table to `ENGINE=InnoDB`"));
        }
        let (columns, quoted) = (self.columns_in(table)?, table.name.quoted(dialect));
        let landed = marker.content(session)?;
        if self.adds_news
            && let Some(mut news) = News::since(landed.as_deref(), staging)?
        {
            let mut feed = Feed::new(self, &columns, &mut news);
            if !columns.is_empty() {
                session.insert(&quoted, &columns, &mut || feed.batch())?;
            }
            let token = news.finish()?;
            return commit(session, marker, &token, staging);
        }
        if let Some(landed) = landed {
            let mut feed = Feed::new(self, &columns, staging);
            while feed.batch()?.is_some() {}
            if feed.content() == landed {
                return Ok(());
            }
            if self.mode == Mode::Append {
                let cause =
                    format!("this run has appended to `{}` already, and the rows have changed since", table.name);
                return Err(Error::new(Code::SourceChanged, cause).mend("undo that change, or start a new run"));
            }
        }
        if self.mode == Mode::Replace {
            session.execute(&format!("DELETE FROM {quoted}"))?;
        }
        let mut feed = Feed::new(self, &columns, staging);
        match self.mode {
            _ if columns.is_empty() => {}
            Mode::Append | Mode::Replace => session.insert(&quoted, &columns, &mut || feed.batch())?,
            Mode::Upsert => upsert::merge(session, dialect, &quoted, &columns, self.keys, &mut feed)?,
        }
        let content = feed.content();
        commit(session, marker, &content, staging)
    }

    /// The table's column for each of the stream's.
    fn columns_in<'t>(&self, table: &'t Table) -> Result<Vec<&'t TableColumn>> {
        let mut columns: Vec<&TableColumn> = Vec::new();
        for name in self.schema.names() {
            let mend = "drop or rename it in a `transform`, or add it to the table";
            let column = table.column(name).map_err(|error| error.mend(mend))?;
            if columns.iter().any(|earlier| earlier.name == column.name) {
                let cause = format!("two columns would land in `{}` of the table `{}`", column.name, table.name);
                return Err(Error::new(Code::DuplicateColumn, cause).mend("drop one in a `transform`"));
            }
            columns.push(column);
        }
        Ok(columns)
    }
}

fn commit(session: &mut dyn Session, marker: &Marker, content: &str, staging: &mut dyn Staging) -> Result<()> {
    marker.write(session, content)?;
    staging.confirm()?;
    session.execute("COMMIT")
}

/// MySQL cannot roll back the making of a table.
fn drop_unused(session: &mut dyn Session, table: &Table) -> Result<()> {
    let quoted = table.name.quoted(Dialect::MySql);
    session.roll_back()?;
    if session.texts(&Statement::new(Dialect::MySql, format!("SELECT 1 FROM {quoted} LIMIT 1")))?.is_empty() {
        session.execute(&format!("DROP TABLE {quoted}"))?;
    }
    Ok(())
}
