//! What a node type implements.

mod bind;
mod calling;
mod gathering;
mod outcome;
mod paging;
mod scripting;
mod steering;
mod work;

pub use bind::*;
pub use calling::*;
pub use gathering::*;
pub use outcome::*;
pub use paging::*;
use rowcrew_contract::run::Glance;
use rowcrew_contract::{Limits, Result};
use rowcrew_pipeline::Settings;
use rowcrew_rows::{Column, Parameters, Schema, Type};
pub use scripting::*;
pub use steering::*;
pub use work::*;

pub const MAIN_PORT: &str = "out";
pub const ERROR_PORT: &str = "error";
pub const NOTIFY_PORT: &str = "notify";

/// An entry of the catalogue. The doc comments of its settings are the node's reference.
pub trait NodeType: Node + Sized + 'static {
    const NAME: &'static str;
    /// What people call it.
    const TITLE: &'static str;
    /// A paragraph of Markdown for the reference.
    const SUMMARY: &'static str;
    const GROUP: Group;
    /// Its data ports, in words for the reference.
    const PORTS: &'static str = "`out`";
    /// The data ports that an editor draws before it is configured.
    const FIRST_PORTS: &'static [&'static str] = &[MAIN_PORT];
    /// Whether it takes input, however it is configured or only in some ways.
    const MAY_TAKE_INPUT: bool = true;
    /// Whether a Node Call may run it.
    const IS_CALLABLE: bool = true;

    /// A tuple of structs, which share the node's keys between them.
    type Settings: Settings;

    fn new(settings: Self::Settings) -> Self;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Input,
    Processing,
    Control,
    Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Placing {
    /// A row has the position of the input row that it is.
    Kept,
    /// It has, or continues, the position of an input row that it came from, such as its group's first.
    Derived,
    /// Rows are numbered anew, as a source's are.
    Renumbered,
}

/// How many rows any one of a node's data ports gives, as far as that is known before a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RowCount {
    Unknown,
    /// One for each input row.
    Same,
    /// One or none for each.
    Fewer,
    /// One or several for each.
    More,
    /// One for each group of them.
    Groups,
    /// One for all of them.
    One,
}

/// The input columns that a node's settings name, other than in expressions and templates. Where one is a Node Call's
/// binding, the call lends the rows a column of that name.
#[derive(Debug, Default)]
pub struct NamedColumns {
    pub names: Vec<String>,
    /// It passes none of them on just as a part of the row, so any that its output has is meant to be there.
    pub uses_them_up: bool,
    /// It works on all of a row's columns, so one that a binding hides must not be there.
    pub takes_whole_rows: bool,
}

impl NamedColumns {
    pub fn new<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { names: names.into_iter().map(String::from).collect(), ..Self::default() }
    }

    /// Leaves out those that the node has made itself by then.
    pub fn except<'a>(mut self, made: impl IntoIterator<Item = &'a String>) -> Self {
        let made = Schema::new(made.into_iter().map(|name| Column::new(name, Type::Null)));
        self.names.retain(|name| made.find(name) == Ok(None));
        self
    }
}

/// A node as it is configured.
pub trait Node: Send + Sync {
    /// Its data ports. `error` and `notify` are the runtime's.
    fn ports(&self) -> Vec<String> {
        vec![MAIN_PORT.into()]
    }

    fn takes_input(&self) -> bool {
        true
    }

    /// For a node that takes no input and makes calls: the ends of the run that it waits for.
    fn outcomes(&self) -> Option<Outcomes> {
        None
    }

    /// Whether its rows are a table's, whose primary key is known once it has been read.
    fn reads_a_table(&self) -> bool {
        false
    }

    /// The connection that it changes, for preflight to refuse a database that cannot be.
    fn writes_to(&self) -> Option<&str> {
        None
    }

    /// Whether one that takes input must have a `from`.
    fn needs_input(&self) -> bool {
        true
    }

    /// A second stream that it reads: the setting that names it, and the `node` or `node.port`.
    fn side_input(&self) -> Option<(&'static str, &str)> {
        None
    }

    /// How the rows of its data ports get their positions.
    fn placing(&self) -> Placing {
        Placing::Kept
    }

    /// Whether a row may come from several input rows, or from none. Whoever reads `$('Node').item` through it then
    /// waits for that node's end, to see whether it gave only one row. So say `false` if each row has one parent.
    fn may_break_links(&self) -> bool {
        self.placing() != Placing::Kept
    }

    /// For `check --estimate`, which follows the sources' counts to the calls.
    fn row_count(&self) -> RowCount {
        RowCount::Unknown
    }

    /// Whether it makes one HTTP request for each batch of its input or, with no input, one in all.
    fn is_http_request(&self) -> bool {
        false
    }

    /// The input columns that it may overwrite.
    fn replaces(&self) -> Vec<String> {
        Vec::new()
    }

    fn named_columns(&self) -> NamedColumns {
        NamedColumns::default()
    }

    /// For a node that runs others.
    fn steering(&self) -> Option<Steering<'_>> {
        None
    }

    /// For the planner, which tells a cache what it sees, and where it writes back. A hidden writer gives its
    /// reader's settings.
    fn as_cache(&self) -> Option<&crate::cache::Cache> {
        None
    }

    /// How many lines it may write to a run's log.
    fn most_log_lines(&self) -> u64 {
        0
    }

    /// Whether `on_error` defaults to `continue`.
    fn continues_by_default(&self) -> bool {
        false
    }

    /// A source's look at its files before the run. `content` is wanted only if `with_content`.
    fn glance(&self, _context: &RunContext, _with_content: bool) -> Result<Glance> {
        Ok(Glance::default())
    }

    /// The paths or globs of the files that it reads.
    fn reads(&self, _parameters: &Parameters, _limits: &Limits) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The columns of its data ports if it cannot be bound, so that preflight can check what follows it all the same.
    fn columns_despite_problems(&self, _input: &Schema) -> Schema {
        Schema::pending()
    }

    /// Pure: no file, secret or network. It reports every problem that it can find, and then gives `None`.
    /// An input with `Pending` types is no problem, and the kind of work that comes back does not depend on it.
    fn bind(&self, context: &mut BindContext) -> Option<Bound>;
}
