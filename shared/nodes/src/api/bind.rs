//! Binding: from settings and the input's schema to the output schemas and a runnable form.

use rowcrew_connectors::connections::Connections;
use rowcrew_contract::run::Glance;
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::{Column, Parameters, Schema, Survey};

use super::Work;

pub struct BindContext<'a> {
    pub node: &'a str,
    /// Empty for a node that takes no input.
    pub input: &'a Schema,
    /// For a node that has a side input.
    pub side: Option<&'a Schema>,
    pub parameters: &'a Parameters,
    pub connections: &'a Connections,
    pub limits: &'a Limits,
    /// Absent if the source's files could not be looked at before the run.
    pub glance: Option<&'a Glance>,
    pub knowledge: Knowledge<'a>,
    /// Errors and warnings, each with the path of its setting. A problem that has been reported elsewhere, such as
    /// a broken connection, need not be added.
    pub problems: Vec<Error>,
    pub warnings: Vec<Error>,
}

/// How much a node that learns has seen of its values.
#[derive(Debug, Clone, Copy, Default)]
pub enum Knowledge<'a> {
    #[default]
    Nothing,
    /// The first survey that named any column. It may fix names, and never types.
    Early(&'a Survey),
    /// All of its values.
    Whole(&'a Survey),
}

impl BindContext<'_> {
    /// Keeps an error as a problem of `setting`, so that binding can go on and find the others.
    pub fn check<T>(&mut self, setting: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.problems.push(error.under(setting))).ok()
    }

    /// For settings that are given and would do nothing. `owner` completes "it is for …".
    pub fn refuse_idle(&mut self, settings: impl IntoIterator<Item = &'static str>, owner: &str) {
        let idle =
            |key| Error::new(Code::InvalidSetting, format!("`{key}` is for {owner}")).mend("remove it").under(key);
        self.problems.extend(settings.into_iter().map(idle));
    }
}

pub struct Bound {
    /// One for each of the node's `ports`.
    pub outputs: Vec<Schema>,
    /// The columns that a failed row takes to the `error` port, where they are not the node's input.
    pub failed_columns: Option<Vec<Column>>,
    /// Its output types follow from a survey of its values. The answer is the same whatever its `Knowledge`.
    pub learns: bool,
    pub work: Work,
}

impl Bound {
    pub fn new(outputs: Vec<Schema>, work: Work) -> Self {
        Self { outputs, failed_columns: None, learns: false, work }
    }
}
