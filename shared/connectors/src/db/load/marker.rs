//! The row by which a database remembers that a Load has landed, and what.

use rowcrew_contract::Result;
use rowcrew_contract::ids::Digest;

use super::Landing;
use crate::db::dialect::Dialect;
use crate::db::name::TableName;
use crate::db::session::Session;
use crate::db::statement::{Param, Statement};

/// It lies beside the table that is loaded. A new layout needs a new name.
const TABLE: &str = "rowcrew_loads";
const COLUMNS: &str = "id CHAR(32) PRIMARY KEY, run_id VARCHAR(64) NOT NULL, content CHAR(32) NOT NULL";

pub struct Marker {
    dialect: Dialect,
    /// Quoted.
    table: String,
    id: String,
    run: String,
}

impl Marker {
    /// Makes the markers' table if it is missing, in a transaction of its own.
    pub fn prepare(session: &mut dyn Session, dialect: Dialect, landing: &Landing) -> Result<Self> {
        let name = TableName { schema: landing.table.schema.clone(), name: TABLE.into() };
        let table = match session.describe(&name)? {
            Some(found) => found.name.quoted(dialect),
            None => create(session, dialect, &name)?,
        };
        let id = Digest::of_all([landing.run.to_string(), landing.node.to_owned(), landing.table.to_string()]);
        Ok(Self { dialect, table, id: id.to_string(), run: landing.run.id.clone() })
    }

    /// The digest of the rows that have landed, or the token of the notes that list them.
    pub fn content(&self, session: &mut dyn Session) -> Result<Option<String>> {
        Ok(session.texts(&self.by_id("SELECT content FROM"))?.into_iter().flatten().next())
    }

    pub fn write(&self, session: &mut dyn Session, content: &str) -> Result<()> {
        if self.content(session)?.is_some() {
            session.texts(&self.by_id("DELETE FROM"))?;
        }
        let mut insert =
            Statement::new(self.dialect, format!("INSERT INTO {} (id, run_id, content) VALUES (", self.table));
        insert.bind(Param::text(&self.id)).push(", ").bind(Param::text(&self.run)).push(", ");
        session.texts(insert.bind(Param::text(content)).push(")")).map(drop)
    }

    fn by_id(&self, action: &str) -> Statement {
        let mut statement = Statement::new(self.dialect, format!("{action} {} WHERE id = ", self.table));
        statement.bind(Param::text(&self.id));
        statement
    }
}

fn create(session: &mut dyn Session, dialect: Dialect, name: &TableName) -> Result<String> {
    let (table, engine) = (name.quoted(dialect), if dialect == Dialect::MySql { " ENGINE=InnoDB" } else { "" });
    let definition = format!("CREATE TABLE IF NOT EXISTS {table} ({COLUMNS}){engine}");
    // PostgreSQL's `IF NOT EXISTS` fails if another session is making it too.
    session.begin(true, (dialect == Dialect::Postgres).then_some(Digest::of(TABLE).0 as i64))?;
    session.execute(&definition).map_err(|mut error| {
        error.cause = format!("cannot make the table `{name}`, by which rows land only once: {}", error.cause);
        error.mend(format!(
            "check the schema, or have someone who may do so run `{definition}` and let this user write to it"
        ))
    })?;
    session.execute("COMMIT").map(|()| table)
}
