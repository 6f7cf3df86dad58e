//! `lookup`: joins each row to the rows that share its key.

mod keys;
mod matching;
mod partners;
mod salesforce;
mod stream;
mod table;
#[cfg(test)]
mod tests;

use rowcrew_connectors::connections::Connection;
use rowcrew_contract::{Code, Error};
use schemars::JsonSchema;
use serde::Deserialize;

use self::matching::{Join, Matching};
use crate::{BindContext, Bound, Group, NamedColumns, Node, NodeType, Placing, RowCount};

pub struct Lookup {
    other: Other,
    matching: Matching,
}

/// Where the other rows are.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct Other {
    /// The second stream: `node` or `node.port`.
    #[schemars(extend("x-form" = { "either": "Another node", "editor": "input" }))]
    with: Option<String>,
    /// The database or Salesforce org to look in, in place of `with`. Only the rows of the keys that are seen are fetched.
    #[schemars(extend("x-form" = {
        "either": "A connection", "connects": ["postgres", "mysql", "sqlite", "salesforce"]
    }))]
    connection: Option<String>,
    /// The table or view of `connection`, as `name` or `schema.name`. In Salesforce it is an object, and this setting
    /// may be called `object`.
    #[serde(alias = "object")]
    #[schemars(extend("x-text" = "template"))]
    #[schemars(extend("x-form" = { "alias": "object", "with": "connection", "required": true }))]
    table: Option<String>,
}

impl NodeType for Lookup {
    const NAME: &'static str = "lookup";
    const TITLE: &'static str = "Lookup";
    const SUMMARY: &'static str = "Adds to each row the columns of the rows that share its key. Rows keep their \
        order, and a null key matches nothing.";
    const GROUP: Group = Group::Processing;

    type Settings = (Other, Matching);

    fn new((other, matching): Self::Settings) -> Self {
        Self { other, matching }
    }
}

impl Node for Lookup {
    fn side_input(&self) -> Option<(&'static str, &str)> {
        Some(("with", self.other.with.as_deref()?))
    }

    fn may_break_links(&self) -> bool {
        false
    }

    fn placing(&self) -> Placing {
        if self.matching.expands() { Placing::Derived } else { Placing::Kept }
    }

    fn named_columns(&self) -> NamedColumns {
        NamedColumns::new(self.matching.on.0.iter().map(|(own, _)| &**own))
    }

    fn row_count(&self) -> RowCount {
        match (self.matching.join, self.matching.expands()) {
            (Join::Left, false) => RowCount::Same,
            (Join::Left, true) => RowCount::More,
            (Join::Inner, false) => RowCount::Fewer,
            (Join::Inner, true) => RowCount::Unknown,
        }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let missing = |cause| Error::new(Code::MissingSetting, cause);
        let (setting, error) = match (context.side, &self.other.connection, &self.other.table) {
            (Some(side), None, None) => return stream::bind(self.matching.bind(side, context)?, context),
            (None, Some(name), Some(table)) => {
                let connections = context.connections;
                return match connections.get(name) {
                    Ok(Some(Connection::Salesforce(org))) => {
                        salesforce::bind((name, org), table, &self.matching, context)
                    }
                    _ => table::bind(name, table, &self.matching, context),
                };
            }
            (Some(_), ..) => (
                "with",
                Error::new(Code::InvalidSetting, "a lookup looks in a stream or a table, not both").mend("remove one"),
            ),
            (None, Some(_), None) => ("connection", missing("a lookup in a database needs `table`").mend("add it")),
            (None, None, Some(_)) => ("table", missing("a lookup in a table needs `connection`").mend("add it")),
            (None, None, None) => {
                let mend = "add `with:` and the node whose rows it matches, or a `connection` and a `table`";
                ("with", missing("a lookup has nothing to look in").mend(mend))
            }
        };
        context.check(setting, Err(error))
    }
}
