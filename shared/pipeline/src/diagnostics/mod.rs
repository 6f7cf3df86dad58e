//! Finds an error's place in the file, and prints it as a compiler would.

mod within;

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use rowcrew_contract::{Code, Error, Limits};

use crate::syntax::{self, BYTE_ORDER_MARK};
use crate::tree::{Tree, Value};

/// A pipeline file, valid or not.
#[derive(Debug, Clone)]
pub struct Source {
    file_name: String,
    text: String,
    line_starts: Vec<usize>,
    root: Option<Tree>,
}

/// Lines and columns start at 1, and a column counts characters.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub line: usize,
    pub column: usize,
    pub bytes: Range<usize>,
}

impl Source {
    pub fn new(file_name: &str, text: &str, limits: &Limits) -> Self {
        let root = syntax::parse(text, limits).ok().map(|(root, _)| root);
        let mut line_starts: Vec<usize> = syntax::line_starts(text).collect();
        line_starts[0] = text.len() - text.trim_start_matches(BYTE_ORDER_MARK).len();
        Self { file_name: file_name.to_owned(), text: text.to_owned(), line_starts, root }
    }

    /// `error.setting` is a path from the file's root. Without one, the place is the node that the error names,
    /// or else its `span`, as bytes of the file.
    pub fn locate(&self, error: &Error) -> Option<Place> {
        let bytes = match (&error.node, error.setting.is_empty()) {
            (_, false) => self.setting_bytes(error)?,
            (Some(node), true) => self.root.as_ref()?.get("nodes")?.entries()?.get(node.as_str())?.key_bytes.clone(),
            (None, true) => error.span.clone()?,
        };
        self.text.get(bytes.clone())?;
        let bytes = bytes.start.max(self.line_starts[0])..bytes.end.max(self.line_starts[0]);
        let line = self.line_starts.partition_point(|start| *start <= bytes.start);
        let column = self.text[self.line_starts[line - 1]..bytes.start].chars().count() + 1;
        Some(Place { line, column, bytes })
    }

    /// Several lines, with no line break after the last.
    pub fn render(&self, error: &Error, warning: bool, colour: bool) -> String {
        let level = if warning { Level::WARNING } else { Level::ERROR };
        let mut group = Group::with_title(level.primary_title(&error.cause).id(error.code.as_str()));
        let owner = owner(error).map(|owner| format!("in {owner}"));
        match self.locate(error) {
            Some(place) => group = group.element(self.snippet(&place, owner)),
            None => group = group.elements(owner.map(|owner| Level::NOTE.message(printable(&owner)))),
        }
        let group = group.elements(error.mend.as_deref().map(|mend| Level::HELP.message(printable(mend))));
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&[group])
    }

    /// The first line of the place. The renderer trims a long one around the underline.
    fn snippet(&self, place: &Place, label: Option<String>) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
        const LONGEST_UNDERLINE: usize = 100;
        let start = self.line_starts[place.line - 1];
        let line = self.text[start..].split(['\n', '\r']).next().unwrap_or_default();
        let from = (place.bytes.start - start).min(line.len());
        let to = line.floor_char_boundary((place.bytes.end - start).min(from + LONGEST_UNDERLINE));
        let line = &line[..line.floor_char_boundary(to + 2 * LONGEST_UNDERLINE)];
        let underline = AnnotationKind::Primary.span(from..to).label(label.map(|label| printable(&label)));
        Snippet::source(line).line_start(place.line).path(self.file_name.as_str()).annotation(underline)
    }

    fn setting_bytes(&self, error: &Error) -> Option<Range<usize>> {
        let mut tree = self.root.as_ref()?;
        let mut key = None;
        for step in &error.setting {
            let child = match &tree.value {
                Value::Map(entries) => entries.get(step.as_str()).map(|entry| (&entry.tree, Some(&entry.key_bytes))),
                Value::List(items) => step.parse().ok().and_then(|at: usize| items.get(at)).map(|item| (item, None)),
                // One value may stand for a list of one, or for a list of names.
                _ if step.parse::<usize>().is_ok() => Some((tree, key)),
                _ => None,
            };
            match child {
                Some(child) => (tree, key) = child,
                None => return Some(key.unwrap_or(&tree.bytes).clone()),
            }
        }
        let names_an_entry = error.setting.len() <= 2 && tree.entries().is_some();
        let is_block = tree.text().is_none() && !self.text.get(tree.bytes.clone())?.starts_with(['[', '{']);
        if let Some(key) = key.filter(|_| error.code == Code::UnknownKey || names_an_entry || is_block) {
            return Some(key.clone());
        }
        let part = error.span.clone().and_then(|span| within::scalar(&self.text, tree, span));
        Some(part.unwrap_or_else(|| tree.bytes.clone()))
    }
}

/// The node, connection or param that the error belongs to.
fn owner(error: &Error) -> Option<String> {
    error.place().or_else(|| match error.setting.as_slice() {
        [section, name, ..] if ["nodes", "connections", "params"].contains(&section.as_str()) => {
            Some(format!("{} `{name}`", section.trim_end_matches('s')))
        }
        _ => None,
    })
}

/// The renderer passes the control characters of a message on to the terminal.
fn printable(text: &str) -> String {
    text.replace(|character: char| character.is_control() && character != '\n', "\u{fffd}")
}
