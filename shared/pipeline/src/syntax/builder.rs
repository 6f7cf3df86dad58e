//! Builds the tree without recursion. It counts what aliases would expand to, and never expands them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use rowcrew_contract::{Error, Limits, Result};

use super::{line_starts, malformed, slips};
use crate::MOST_PROBLEMS;
use crate::tree::{Entries, Entry, Tree, Value};

pub(super) const NO_ANCHOR: usize = 0;
const MERGE_KEY: &str = "<<";

pub(super) struct Builder<'a> {
    text: &'a str,
    limits: &'a Limits,
    open: Vec<Open>,
    anchors: HashMap<usize, Measured>,
    /// The file's size with the aliases so far written out.
    expanded: usize,
    root: Tree,
    problems: Vec<Error>,
}

#[derive(Clone)]
struct Measured {
    tree: Tree,
    size: usize,
    height: usize,
}

struct Open {
    content: Content,
    start: usize,
    anchor: usize,
    expanded_before: usize,
    height: usize,
}

enum Content {
    List(Vec<Tree>),
    Map { entries: Entries, key: Option<(Arc<str>, Range<usize>)> },
}

impl<'a> Builder<'a> {
    pub fn new(text: &'a str, limits: &'a Limits) -> Self {
        let (anchors, root) = (HashMap::new(), Tree::unplaced(Value::Null));
        Self { text, limits, open: Vec::new(), anchors, expanded: text.len(), root, problems: Vec::new() }
    }

    pub fn finish(self) -> (Tree, Vec<Error>) {
        (self.root, self.problems)
    }

    pub fn scalar(&mut self, tree: Tree, anchor: usize) -> Result<()> {
        let size = tree.bytes.len().max(tree.text().map_or(1, str::len));
        self.add(Measured { tree, size, height: 0 }, anchor)
    }

    pub fn alias(&mut self, anchor: usize, bytes: Range<usize>) -> Result<()> {
        let Some(mut anchored) = self.anchors.get(&anchor).cloned() else {
            return Err(malformed("this alias is inside the value that it names", "remove it", bytes));
        };
        self.expanded = self.expanded.saturating_add(anchored.size);
        if self.expanded > self.limits.pipeline_bytes {
            return Err(self.limits.pipeline_too_large().spanning(bytes));
        }
        // A value's errors point into the anchor, where it can be mended. A key's point here.
        if matches!(self.open.last(), Some(Open { content: Content::Map { key: None, .. }, .. })) {
            anchored.tree.bytes = bytes.clone();
        }
        self.check_depth(anchored.height, bytes)?;
        self.add(anchored, NO_ANCHOR)
    }

    pub fn open_list(&mut self, start: usize, anchor: usize) -> Result<()> {
        self.begin(Content::List(Vec::new()), start, anchor)
    }

    pub fn open_map(&mut self, start: usize, anchor: usize) -> Result<()> {
        self.begin(Content::Map { entries: Entries::new(), key: None }, start, anchor)
    }

    pub fn close(&mut self, end: usize) -> Result<()> {
        let open = self.open.pop().ok_or_else(|| Error::internal("a YAML collection ended before it began"))?;
        let bytes = open.start..end.max(open.start);
        let value = match open.content {
            Content::List(items) => Value::List(items.into()),
            Content::Map { .. } if is_reference(&self.text[bytes.clone()]) => {
                return Err(slips::unquoted_template(bytes));
            }
            Content::Map { entries, .. } => Value::Map(self.merged(entries)?.into()),
        };
        let size = bytes.len() + (self.expanded - open.expanded_before);
        self.add(Measured { tree: Tree { value, bytes }, size, height: open.height + 1 }, open.anchor)
    }

    fn begin(&mut self, content: Content, start: usize, anchor: usize) -> Result<()> {
        self.check_depth(1, start..start)?;
        self.open.push(Open { content, start, anchor, expanded_before: self.expanded, height: 0 });
        Ok(())
    }

    fn check_depth(&self, height: usize, bytes: Range<usize>) -> Result<()> {
        if self.open.len() + height > self.limits.nesting {
            return Err(self.limits.too_deep("the pipeline file").spanning(bytes));
        }
        Ok(())
    }

    fn add(&mut self, measured: Measured, anchor: usize) -> Result<()> {
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, measured.clone());
        }
        let Measured { tree, height, .. } = measured;
        let Some(parent) = self.open.last_mut() else {
            self.root = tree;
            return Ok(());
        };
        parent.height = parent.height.max(height);
        match &mut parent.content {
            Content::List(items) => items.push(tree),
            Content::Map { entries, key } => match key.take() {
                None => *key = Some((key_text(self.text, &tree, parent.start)?, tree.bytes)),
                Some((name, key_bytes)) => match entries.get(&name) {
                    None => _ = entries.insert(name, Entry { key_bytes, tree }),
                    Some(first) if self.problems.len() < MOST_PROBLEMS => {
                        self.problems.push(duplicate(self.text, &name, first.key_bytes.start, key_bytes));
                    }
                    Some(_) => {}
                },
            },
        }
        Ok(())
    }

    /// Puts the keys that `<<` brings in its place. A mapping's own keys win, then those merged first.
    fn merged(&self, entries: Entries) -> Result<Entries> {
        let unquoted = |entry: &Entry| &self.text[entry.key_bytes.clone()] == MERGE_KEY;
        if !entries.get(MERGE_KEY).is_some_and(unquoted) {
            return Ok(entries);
        }
        let mut merged = Entries::new();
        for (key, entry) in entries {
            if &*key != MERGE_KEY {
                merged.insert(key, entry);
                continue;
            }
            let sources = match &entry.tree.value {
                Value::List(items) => items.as_slice(),
                _ => std::slice::from_ref(&entry.tree),
            };
            for source in sources {
                let Some(brought) = source.entries() else {
                    let cause = format!("`<<` merges mappings, but this is {}", source.describe());
                    return Err(malformed(cause, "give it an alias, as in `<<: *defaults`", entry.key_bytes));
                };
                for (key, entry) in brought {
                    merged.entry(key.clone()).or_insert_with(|| entry.clone());
                }
            }
        }
        Ok(merged)
    }
}

fn key_text(text: &str, key: &Tree, mapping_start: usize) -> Result<Arc<str>> {
    match &key.value {
        Value::Boolean(name) | Value::Number(name) | Value::Text(name) => Ok(name.clone()),
        Value::Null if key.bytes.is_empty() || text[key.bytes.clone()].starts_with(':') => {
            Err(malformed("this entry has no key", "write a name before the colon", key.bytes.clone()))
        }
        Value::Null => Ok(text[key.bytes.clone()].into()),
        Value::Map(_) if text[mapping_start..].starts_with('{') => {
            let end = key.bytes.end + usize::from(text[key.bytes.end..].starts_with('}'));
            Err(slips::unquoted_template(mapping_start..end))
        }
        _ => Err(malformed(format!("this key is {}", key.describe()), "put quotes around it", key.bytes.clone())),
    }
}

/// Whether a mapping is really the template `{var.exec.x}` or `{sys.execution.id}`, with its quotes forgotten.
fn is_reference(written: &str) -> bool {
    (written.starts_with("{var.") || written.starts_with("{sys.")) && !written.contains(':')
}

fn duplicate(text: &str, name: &str, first: usize, second: Range<usize>) -> Error {
    let line = |at: usize| line_starts(text).take_while(|start| *start <= at).count();
    let cause = match (line(first), line(second.start)) {
        (first, second) if first == second => format!("duplicate key `{name}`: it is written twice on line {first}"),
        (first, second) => format!("duplicate key `{name}`: it is on line {first} and again on line {second}"),
    };
    malformed(cause, "remove or rename one of them", second)
}
