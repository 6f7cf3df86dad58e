//! The names that an expression may use, for an editor to offer.

use rowcrew_rows::links::Reach;
use rowcrew_rows::{FrameKind, Locals};

use crate::locals::{GIVEN_PARAM, VARIABLES};
use crate::{Aggregate, bind, library};

pub const SYS_NAMES: [&str; 6] =
    ["execution.id", "execution.started_at", "execution.mode", "pipeline.name", "node.name", "loop.index"];

pub struct Function {
    /// In capitals.
    pub name: String,
    pub usage: String,
    pub is_aggregate: bool,
}

/// In order of name.
pub fn functions() -> Vec<Function> {
    let function = |name: &str, arguments: &str, is_aggregate| {
        let name = name.to_uppercase();
        Function { usage: format!("{name}({arguments})"), name, is_aggregate }
    };
    let aggregates = Aggregate::names().map(|name| match Aggregate::named(name) {
        Some(Aggregate::StringAgg) => function(name, "x, separator", true),
        _ => function(name, "x", true),
    });
    let own = bind::OWN.iter().map(|(name, _, arguments)| function(name, arguments, false));
    let others = library::names().map(|name| function(name, library::arguments(name).unwrap_or("…"), false));
    // The sort is stable, so of two with one name the one that binding finds stays.
    let mut all: Vec<Function> = aggregates.chain(own).chain(others).collect();
    all.sort_by(|one, other| one.name.cmp(&other.name));
    all.dedup_by(|later, earlier| later.name == earlier.name);
    all
}

/// As `VAR` names them.
pub fn variables(locals: &Locals) -> Vec<String> {
    let frames = locals.frames().filter(|frame| match &frame.kind {
        FrameKind::Links(reach) => matches!(**reach, Reach::Variables { .. }),
        kind => *kind == FrameKind::Variables,
    });
    let names =
        frames.flat_map(|frame| frame.schema.names()).filter(|name| !name.is_empty() && !name.starts_with(GIVEN_PARAM));
    let names: indexmap::IndexSet<String> = names.map(|name| [VARIABLES, name].concat()).collect();
    names.into_iter().collect()
}
