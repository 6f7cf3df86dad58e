//! What a node type implements.

mod bind;
mod calling;
mod work;

pub use bind::*;
pub use calling::*;
use rowcrew_contract::Result;
use rowcrew_contract::run::Glance;
use rowcrew_pipeline::Settings;
pub use work::*;

pub const MAIN_PORT: &str = "out";
pub const ERROR_PORT: &str = "error";
pub const NOTIFY_PORT: &str = "notify";

/// An entry of the catalogue. The doc comments of its settings are the node's reference.
pub trait NodeType: Node + Sized + 'static {
    const NAME: &'static str;
    /// A paragraph of Markdown for the reference.
    const SUMMARY: &'static str;
    const GROUP: Group;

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

/// A node as it is configured.
pub trait Node: Send + Sync {
    /// Its data ports. `error` and `notify` are the runtime's.
    fn ports(&self) -> Vec<String> {
        vec![MAIN_PORT.into()]
    }

    fn takes_input(&self) -> bool {
        true
    }

    /// Whether `on_error` defaults to `continue`.
    fn continues_by_default(&self) -> bool {
        false
    }

    /// A source's look at its files before the run. `content` is wanted only if `with_content`.
    fn glance(&self, _context: &RunContext, _with_content: bool) -> Result<Glance> {
        Ok(Glance::default())
    }

    /// Pure: no file, secret or network. It reports every problem that it can find, and then gives `None`.
    /// An input with `Pending` types is no problem, and the kind of work that comes back does not depend on it.
    fn bind(&self, context: &mut BindContext) -> Option<Bound>;
}
