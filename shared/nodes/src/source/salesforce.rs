//! A source's SOQL query.

use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_connectors::http::{Change, Prepared};
use rowcrew_connectors::salesforce::{Flattening, Salesforce, Soql};
use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::Scope;
use rowcrew_rows::{Declared, Schema};

use crate::http::records::Fields;
use crate::http::{Asked, Filling, Learn, PageForm, RecordColumns, bind_source};
use crate::{BindContext, Bound, Knowledge, salesforce};

pub fn bind(
    (connection, org): (&str, &Salesforce),
    query: Option<&str>,
    declared: IndexMap<String, Declared>,
    context: &mut BindContext,
) -> Option<Bound> {
    let scope = Scope { schema: &Schema::pending(), parameters: context.parameters, limits: context.limits };
    let missing = || {
        Error::new(Code::MissingSetting, "a source on Salesforce needs `query`")
            .mend("add `query: SELECT Id FROM Account` or the like")
    };
    let soql = context.check("query", query.ok_or_else(missing).and_then(|query| Soql::bind(query, &scope)))?;
    for (name, column) in &declared {
        context.check("columns", check_declared(name, column, context.knowledge).map_err(|error| error.under(name)));
    }
    let flattening = Flattening { fields: soql.fields.clone() };
    let columns =
        RecordColumns::bind(salesforce::records_path(), Fields::all(declared, context.limits), Learn::All, context);
    let calls = salesforce::query_calls(connection, org, Arc::new(soql), context)?;
    bind_source(calls, PageForm::Salesforce(columns?, flattening), "", context)
}

fn check_declared(name: &str, column: &Declared, knowledge: Knowledge) -> Result<()> {
    match knowledge {
        _ if column.path().is_some() => Err(Error::new(Code::InvalidSetting, "a query's columns have no `path`")
            .mend("name the column as the query does, as in `Owner.Name`")),
        Knowledge::Whole(survey)
            if survey.has_names() && !survey.names().any(|own| own.eq_ignore_ascii_case(name.trim())) =>
        {
            Err(Error::unknown(Code::UnknownColumn, "column", name, survey.names()))
        }
        _ => Ok(()),
    }
}

impl Filling for Soql {
    fn fill(&self, asked: &Asked, request: &mut Prepared) -> Result<()> {
        asked.session.amend(request, Change::Query("q", &self.render(asked.input, asked.parameters)?))
    }
}
