//! How the columns, variables and params that a text may read are computed. Names are found as plain text, so this errs
//! towards too many.

use std::collections::BTreeSet;

use rowcrew_contract::{Literal, Result};
use rowcrew_nodes::Work;
use rowcrew_rows::text::TextWriter;

use crate::{Binding, NodeId, Program};

/// The settings whose keys are the names that they give a value, the last to apply first.
const DEFINING: [&str; 4] = ["aggregates", "columns", "set", "bindings"];

/// What stands behind the names in `text` at the node `id`, at any remove. Empty if they all come from outside.
pub(crate) fn behind(program: &Program, binding: &Binding, id: NodeId, text: &str) -> Result<String> {
    let mut found = Found { read: searchable(text), definitions: String::new() };
    for earlier in before(program, id).into_iter().rev() {
        let work = &binding.node(earlier)?.work;
        if work.profile().is_some() || matches!(work, Work::Reading(_)) {
            continue;
        }
        let target = program.nodes[earlier].target().map(|target| target.id);
        for section in target.into_iter().chain([earlier]).filter_map(|id| program.nodes[id].section.as_ref()) {
            found.add_settings(&section.literal());
        }
    }
    for (name, param) in program.nodes[id].file.constants().params.iter() {
        found.add(name, &TextWriter::new(param.ty, &param.value).get(0).unwrap_or_default());
    }
    Ok(found.definitions)
}

/// The bodies of earlier Loops included.
fn before(program: &Program, id: NodeId) -> BTreeSet<NodeId> {
    let (mut before, mut waiting) = (BTreeSet::new(), Vec::from_iter(program.nodes[id].earlier()));
    while let Some(earlier) = waiting.pop() {
        if before.insert(earlier) {
            let (node, has_ended) = (&program.nodes[earlier], program.outwards(id).all(|around| around != earlier));
            waiting.extend(node.earlier().chain(node.body.nodes.iter().copied().filter(|_| has_ended)));
        }
    }
    before
}

struct Found {
    /// The text and the definitions so far, in lower case.
    read: String,
    definitions: String,
}

impl Found {
    fn add_settings(&mut self, settings: &Literal) {
        let Literal::Map(settings) = settings else { return };
        let entries = |key| match settings.get(key) {
            Some(Literal::Map(entries)) => Vec::from_iter(entries.iter().rev()),
            _ => Vec::new(),
        };
        for (old, new) in entries("rename") {
            self.add(new.scalar_text().unwrap_or_default(), old);
        }
        for (name, definition) in DEFINING.into_iter().flat_map(entries) {
            self.add(name, &definition.to_json());
        }
        if let Some(template) = settings.get("template") {
            self.add(settings.get("column").and_then(Literal::scalar_text).unwrap_or("message"), &template.to_json());
        }
        // These may give any column its value.
        for (key, definition) in ["code", "over"].into_iter().filter_map(|key| settings.get_key_value(key)) {
            self.push(key, &definition.to_json());
        }
    }

    fn add(&mut self, name: &str, definition: &str) {
        let name = name.trim().to_lowercase();
        let is_in_word = |letter: char| letter.is_alphanumeric() || letter == '_';
        let is_read = self.read.match_indices(&name).any(|(at, _)| {
            !self.read[..at].ends_with(is_in_word) && !self.read[at + name.len()..].starts_with(is_in_word)
        });
        if is_read {
            self.push(&name, definition);
        }
    }

    fn push(&mut self, name: &str, definition: &str) {
        self.read += &format!(" {}", searchable(definition));
        self.definitions += &format!(" {name:?} {definition}");
    }
}

/// A line break within JSON would join its `n` to the next name.
fn searchable(text: &str) -> String {
    text.to_lowercase().replace("\\n", " ").replace("\\t", " ")
}
