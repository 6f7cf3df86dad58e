//! The `load` node: where rows end up.

mod file;
mod salesforce;
mod table;

use std::sync::Arc;

use file::FileLoad;
use rowcrew_connectors::connections::Connection;
use rowcrew_connectors::remote::FileServer;
use rowcrew_contract::{Code, Error};
use salesforce::ObjectLoad;
use schemars::JsonSchema;
use serde::Deserialize;
use table::{LoadMode, TableLoad};

use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, RowCount, Work, Writing};

pub struct Load {
    settings: LoadSettings,
    file: FileLoad,
    table: TableLoad,
    object: ObjectLoad,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct LoadSettings {
    /// The connection to write to. Without one, `path` is a file beside the pipeline.
    #[schemars(extend("x-form" = { "connects": ["postgres", "mysql", "sqlite", "s3", "sftp", "ftp", "salesforce"] }))]
    connection: Option<String>,
}

impl NodeType for Load {
    const NAME: &'static str = "load";
    const TITLE: &'static str = "Load";
    const SUMMARY: &'static str = "Writes its rows to a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, here or on \
        S3, SFTP or FTP, or to a database's table, and passes them on. They appear all at once \
        when the last row has come, or not at all. In a Salesforce `object`, each record is saved or refused by itself.";
    const GROUP: Group = Group::Output;

    type Settings = (LoadSettings, FileLoad, TableLoad, ObjectLoad);

    fn new((settings, file, table, object): Self::Settings) -> Self {
        Self { settings, file, table, object }
    }
}

impl Node for Load {
    fn writes_to(&self) -> Option<&str> {
        self.settings.connection.as_deref()
    }

    fn named_columns(&self) -> NamedColumns {
        let id = (self.table.mode == Some(LoadMode::Update)).then_some("Id");
        let named = NamedColumns::new(self.table.key_names().iter().map(String::as_str).chain(id));
        NamedColumns { takes_whole_rows: true, ..named }
    }

    fn row_count(&self) -> RowCount {
        RowCount::Same
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let connections = context.connections;
        let name = self.settings.connection.as_deref();
        let connection = match name {
            Some(name) => Some((name, context.check("connection", connections.get(name))??)),
            None => None,
        };
        let writing = match connection {
            Some((name, Connection::Salesforce(org))) => {
                let idle = self.file.given().chain(self.table.given().filter(|key| *key == "table"));
                context.refuse_idle(idle, "files or tables, and this connection is Salesforce");
                return self.object.bind((name, org), &self.table, context);
            }
            Some((_, Connection::Database(connection))) => {
                context.refuse_idle(self.file.given(), "files, and this connection is a database");
                self.table.bind(connection, context)
            }
            Some((_, Connection::Files(server))) => self.bind_file(Some(server), context),
            Some((name, Connection::Http(_) | Connection::Smtp(_))) => {
                context.check("connection", Err(connections.misfit(name, "tables or files")))
            }
            None => self.bind_file(None, context),
        };
        context.refuse_idle(self.object.given(), "a `connection` to Salesforce");
        Some(Bound::new(vec![context.input.clone()], Work::Writing(writing?)))
    }
}

impl Load {
    fn bind_file(&self, server: Option<&Arc<FileServer>>, context: &mut BindContext) -> Option<Arc<dyn Writing>> {
        context.refuse_idle(self.table.given(), "a `connection` that is a database");
        let missing =
            || Error::new(Code::MissingSetting, "a load needs `path`").mend("add `path: out.csv` or the like");
        self.file.bind(context.check("path", self.file.path.as_deref().ok_or_else(missing))?, server, context)
    }
}
