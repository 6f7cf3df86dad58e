//! `cache`: reads and writes values that outlive runs.
//!
//! It works as calls do, a batch of rows at a time. So the journal keeps its hits and misses, and rows that are run
//! again take the same branch.

pub mod doubts;
mod errand;
mod keys;
mod read;
mod typing;
mod versions;
mod write;
mod write_back;

use std::sync::Arc;
use std::time::Duration;

use rowcrew_contract::{Code, Error, Result};
use rowcrew_expr::{Scope, Template};
use rowcrew_pipeline::{Names, OneOrMany};
use rowcrew_rows::{Declared, FrameKind};
use schemars::JsonSchema;
use serde::Deserialize;

use self::keys::Key;
use self::typing::ValueColumn;
pub use self::write_back::WriteBack;
use crate::{BindContext, Bound, Group, MAIN_PORT, NamedColumns, Node, NodeType, RowCount};

/// What the namespaces of Node Calls' results begin with.
const OF_NODE_CALLS: &str = "call:";

#[derive(Debug, Clone, Deserialize, JsonSchema)]
pub struct Cache {
    /// `read` (the default) or `write`.
    #[serde(default)]
    mode: Mode,
    /// Keeps these keys apart from the project's others. All of its pipelines that name it share them. The default is
    /// `default`.
    #[schemars(extend("x-text" = "template"))]
    namespace: Option<String>,
    /// Each row's key, such as `CACHE_KEY(country, zip)`. A row whose key is null misses, and is not stored.
    #[schemars(extend("x-text" = "expression"))]
    key: String,
    /// The column that is stored, and that a hit fills; or a list of them.
    #[schemars(extend("x-form" = { "editor": "column" }))]
    value_column: Names,
    /// The type to convert values to, or a list with one for each column. By default they keep their own.
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    value_type: Option<OneOrMany<Declared>>,
    /// How long a value lasts after it is written. By default it lasts until it is cleared.
    ttl_seconds: Option<f64>,
    /// `on_miss` (the default) or `always`.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    write_policy: WritePolicy,
    /// Also stores a row whose value is null, or whose values all are. A row that has failed is never stored.
    #[serde(default)]
    #[schemars(extend("x-form" = { "fold": "More settings" }))]
    cache_nulls: bool,
    /// For a reader: the writing nodes of its own run whose values it sees.
    #[serde(skip)]
    pub sees: Vec<String>,
    /// For a reader: it gives each miss its key to carry, for its [`WriteBack`].
    #[serde(skip)]
    pub writes_back: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Mode {
    /// A row whose key is present leaves by `hit`, with its value. The others leave by `miss`, unchanged.
    #[default]
    Read,
    /// Stores each row's value, and passes the row on.
    Write,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum WritePolicy {
    /// Writes only absent keys, so the first row of a key wins.
    #[default]
    OnMiss,
    /// Writes every row and restarts its TTL, hits included, so the last row of a key wins.
    Always,
}

impl NodeType for Cache {
    const NAME: &'static str = "cache";
    const TITLE: &'static str = "Cache";
    const SUMMARY: &'static str = "Reads or writes a cache that outlives runs. A reading node sends rows to `hit` or \
        `miss`. With no writing node downstream, it stores what its `miss` branch finds by itself.";
    const GROUP: Group = Group::Control;
    const PORTS: &'static str = "`hit` and `miss`, or `out` when it writes";
    const FIRST_PORTS: &'static [&'static str] = &["hit", "miss"];

    type Settings = (Self,);

    fn new((cache,): Self::Settings) -> Self {
        cache
    }
}

impl Node for Cache {
    fn ports(&self) -> Vec<String> {
        if self.reads() { vec!["hit".into(), "miss".into()] } else { vec![MAIN_PORT.into()] }
    }

    fn replaces(&self) -> Vec<String> {
        if self.reads() { self.value_columns().to_vec() } else { Vec::new() }
    }

    fn as_cache(&self) -> Option<&Cache> {
        Some(self)
    }

    fn named_columns(&self) -> NamedColumns {
        NamedColumns::new(self.value_columns().iter().filter(|_| !self.reads()).map(String::as_str))
    }

    fn row_count(&self) -> RowCount {
        if self.reads() { RowCount::Fewer } else { RowCount::Same }
    }

    fn bind(&self, context: &mut BindContext) -> Option<Bound> {
        let (key, shared) = (Key::bind(&self.key, context), self.bind_shared(context));
        match self.mode {
            Mode::Read => read::bind(self, shared?, key?, context),
            Mode::Write => write::bind(self, shared?, key?, context),
        }
    }
}

/// What reading and writing have in common.
struct Shared {
    namespace: String,
    columns: Vec<ValueColumn>,
    ttl: Option<Duration>,
    /// It runs once an iteration, so its rows are not one stream.
    is_in_loop: bool,
    /// Values may have been stored under other names. Not in the default namespace, which unrelated nodes share.
    may_rename: bool,
}

impl Cache {
    /// The place of `miss` among a reader's ports.
    pub const MISS: usize = 1;

    pub fn reads(&self) -> bool {
        self.mode == Mode::Read
    }

    /// As it is written.
    pub fn namespace(&self) -> &str {
        self.namespace.as_deref().unwrap_or("default")
    }

    pub fn value_columns(&self) -> &[String] {
        &self.value_column.0
    }

    /// References in a namespace may give any text.
    pub fn may_share_namespace(&self, other: &Self) -> bool {
        self.namespace() == other.namespace() || [self, other].iter().any(|cache| cache.namespace().contains('{'))
    }

    pub fn writing_back(self, writes_back: bool) -> Self {
        Self { writes_back, ..self }
    }

    pub fn never_filled(&self) -> Error {
        let names = self.value_columns().join("`, `");
        let cause = format!("no node on the `miss` branch fills `{names}`, so nothing is written back");
        Error::new(Code::NeverCached, cause)
            .mend("name the columns as they come, with any `prefix`")
            .under("value_column")
    }

    fn bind_shared(&self, context: &mut BindContext) -> Option<Arc<Shared>> {
        let namespace = context.check("namespace", self.checked_namespace(context));
        let ttl = context.check("ttl_seconds", self.ttl_seconds.map(lifetime).transpose());
        let columns = ValueColumn::bind_all(self.value_columns(), self.value_type.as_ref(), context);
        let mut frames = context.parameters.locals.frames();
        let is_in_loop = frames.any(|frame| matches!(frame.kind, FrameKind::Item { .. } | FrameKind::Bindings));
        let may_rename = self.namespace.is_some();
        Some(Arc::new(Shared { namespace: namespace?, columns: columns?, ttl: ttl?, is_in_loop, may_rename }))
    }

    fn checked_namespace(&self, context: &BindContext) -> Result<String> {
        let scope = Scope { schema: context.input, parameters: context.parameters, limits: context.limits };
        let template = Template::bind(self.namespace(), &scope)?;
        if template.reads_columns() {
            let error = Error::new(Code::InvalidSetting, "a namespace cannot depend on the row");
            return Err(error.mend("make the column a part of the key, with `CACHE_KEY`"));
        }
        check_namespace(self.namespace()).map(|()| self.namespace().to_owned())
    }
}

fn check_namespace(namespace: &str) -> Result<()> {
    let cause = match namespace.trim() {
        "" => "the namespace is empty".to_owned(),
        taken if taken.starts_with(OF_NODE_CALLS) => format!("namespaces that begin `{OF_NODE_CALLS}` are Node Calls'"),
        _ => return Ok(()),
    };
    Err(Error::new(Code::InvalidSetting, cause).mend("name it after what it holds, such as `scores`"))
}

fn lifetime(seconds: f64) -> Result<Duration> {
    const A_CENTURY: f64 = 100.0 * 365.0 * 86_400.0;
    if seconds > 0.0 {
        return Ok(Duration::from_secs_f64(seconds.min(A_CENTURY)));
    }
    let error = Error::new(Code::InvalidSetting, "`ttl_seconds` is not above 0");
    Err(error.mend("raise it, or remove it to keep values until they are cleared"))
}
