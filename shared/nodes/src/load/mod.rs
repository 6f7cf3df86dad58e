//! The `load` node: where rows end up.

mod file;
mod table;

use std::sync::Arc;

use file::FileLoad;
use rowcrew_connectors::connections::Connection;
use rowcrew_connectors::remote::FileServer;
use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::Deserialize;
use table::TableLoad;

use crate::{BindContext, Bound, Group, Node, NodeType, Work, Writing};

pub struct Load {
    settings: LoadSettings,
    file: FileLoad,
    table: TableLoad,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct LoadSettings {
    /// The connection to write to. Without one, `path` is a file beside the pipeline.
    connection: Option<String>,
}

impl NodeType for Load {
    const NAME: &'static str = "load";
    const SUMMARY: &'static str = "Writes its rows to a CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, here or on \
        S3, SFTP or FTP, or to a database's table, and passes them on. They appear all at once \
        when the last row has come, or not at all.";
    const GROUP: Group = Group::Output;

    type Settings = (LoadSettings, FileLoad, TableLoad);

    fn new((settings, file, table): Self::Settings) -> Self {
        Self { settings, file, table }
    }
}

impl Node for Load {
    fn writes_to(&self) -> Option<&str> {
        self.settings.connection.as_deref()
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let writing = match &self.settings.connection {
            Some(name) => self.bind_connected(name, context),
            None => self.bind_file(None, context),
        };
        Some(Bound::new(vec![context.input.clone()], Work::Writing(writing?)))
    }
}

impl Load {
    fn bind_connected(&self, name: &str, context: &mut BindContext) -> Option<Arc<dyn Writing>> {
        let connections = context.connections;
        match context.check("connection", connections.get(name))?? {
            Connection::Database(connection) => {
                context.refuse_idle(self.file.given(), "files, and this connection is a database");
                self.table.bind(connection, context)
            }
            Connection::Files(server) => self.bind_file(Some(server), context),
            Connection::Http(_) | Connection::Smtp(_) => {
                context.check("connection", Err(connections.misfit(name, "tables or files")))
            }
        }
    }

    fn bind_file(&self, server: Option<&Arc<FileServer>>, context: &mut BindContext) -> Option<Arc<dyn Writing>> {
        context.refuse_idle(self.table.given(), "a `connection` that is a database");
        let missing =
            || Error::new(Code::MissingSetting, "a load needs `path`").mend("add `path: out.csv` or the like");
        self.file.bind(context.check("path", self.file.path.as_deref().ok_or_else(missing))?, server, context)
    }
}
