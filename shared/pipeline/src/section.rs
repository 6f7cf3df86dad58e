//! The settings of one node or connection, kept as written until their owner reads them.

use rowcrew_contract::ids::Digest;
use rowcrew_contract::{Error, Limits, Literal, Result};

use crate::read::{self, Gaps, Settings};
use crate::tree::{Tree, Value};

/// The paths in its errors are relative to it. If it is no mapping, each way of reading it says so.
#[derive(Debug, Clone)]
pub struct Section(Tree);

impl Section {
    pub(crate) fn new(tree: &Tree) -> Self {
        Self(if tree.is_null() { Tree::unplaced(Value::empty_map()) } else { tree.clone() })
    }

    /// A whole file that is no pipeline, read by the same rules.
    pub fn parse(text: &str, limits: &Limits) -> Result<Self> {
        let (tree, problems) = crate::syntax::parse(text, limits)?;
        problems.into_iter().next().map_or(Ok(Self::new(&tree)), Err)
    }

    /// Every problem, and the settings unless a value is missing or wrong. Unknown keys do not withhold them.
    pub fn read<S: Settings>(&self, also_known: &[&str]) -> (Option<S>, Vec<Error>) {
        read::read(&self.0, Some(also_known))
    }

    /// Like [`Self::read`], but leaves the section's other keys to someone else.
    pub fn read_part<S: Settings>(&self) -> (Option<S>, Vec<Error>) {
        read::read(&self.0, None)
    }

    /// For settings that [`Self::read`] withholds: the rest of them. They serve to find more problems, and never run.
    pub fn salvage<S: Settings>(&self) -> Option<(S, Gaps)> {
        read::salvage(&self.0)
    }

    pub fn get_text(&self, key: &str) -> Result<Option<String>> {
        read::mapping(&self.0)?;
        read::value(&self.0, key)
    }

    /// Whether `key` has a value other than null.
    pub fn has(&self, key: &str) -> bool {
        self.0.get(key).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.entries().into_iter().flat_map(|entries| entries.keys().map(|key| &**key))
    }

    pub fn without(&self, key: &str) -> Self {
        let mut tree = self.0.clone();
        tree.replace(&[key.to_owned()], Value::Null);
        Self(tree)
    }

    /// With `value` at `path`, where mappings are made as needed. `None` if the path leads past a list or a scalar.
    pub fn with(&self, path: &[String], value: &Literal) -> Option<Self> {
        let mut tree = self.0.clone();
        tree.replace(path, Value::of(value)).then_some(Self(tree))
    }

    /// The sections of the mapping at `key`, by name.
    pub fn sections(&self, key: &str) -> impl Iterator<Item = (&str, Self)> {
        let entries = self.0.get(key).and_then(Tree::entries).into_iter().flatten();
        entries.map(|(name, entry)| (&**name, Self::new(&entry.tree)))
    }

    pub fn literal(&self) -> Literal {
        self.0.literal()
    }

    /// Changes with the values, but not with layout, comments or the order of the section's own keys.
    /// Order within a value counts, as it does for `columns`.
    pub fn digest(&self, except: &[&str]) -> Digest {
        let mut keys: Vec<&str> = self.keys().filter(|key| !except.contains(key)).collect();
        keys.sort_unstable();
        let settings = keys.into_iter().filter_map(|key| Some([key.to_owned(), self.0.get(key)?.literal().to_json()]));
        Digest::of_all(settings.flatten())
    }
}
