//! From a tree to typed settings, with every problem that can be found at once.
//!
//! Serde stops at its first fault. So the faulty value is left out of a copy of the tree, and the copy is read again.

mod deserializer;
mod fault;
mod gaps;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;
use rowcrew_contract::error::nearest;
use rowcrew_contract::{Code, Error};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;

use self::deserializer::Cursor;
use self::fault::FaultKind;
pub use self::gaps::Gaps;
use crate::tree::{Tree, Value};
use crate::{MOST_PROBLEMS, schema};

/// A tuple of structs that share the keys of one mapping.
pub trait Settings: Sized {
    /// One object with the properties of all the structs.
    fn json_schema(generator: &mut SchemaGenerator) -> Schema;

    #[doc(hidden)]
    fn read_parts(reading: &mut Reading) -> Option<Self>;
}

macro_rules! settings {
    ($($part:ident $value:ident),*) => {
        impl<$($part: DeserializeOwned + JsonSchema),*> Settings for ($($part,)*) {
            fn json_schema(generator: &mut SchemaGenerator) -> Schema {
                schema::merge([$($part::json_schema(generator)),*])
            }

            fn read_parts(reading: &mut Reading) -> Option<Self> {
                $(let $value = reading.part::<$part>();)*
                Some(($($value?,)*))
            }
        }
    };
}

settings!(A a);
settings!(A a, B b);
settings!(A a, B b, C c);
settings!(A a, B b, C c, D d);
settings!(A a, B b, C c, D d, E e);

/// Reads a mapping. Its keys that no part takes are errors, unless `also_known` has them or is `None`.
pub(crate) fn read<S: Settings>(tree: &Tree, also_known: Option<&[&str]>) -> (Option<S>, Vec<Error>) {
    if let Err(error) = mapping(tree) {
        return (None, vec![error]);
    }
    let mut reading = Reading::of(tree);
    let settings = S::read_parts(&mut reading).filter(|_| reading.faults.is_empty());
    let Reading { parts, mut faults, strays, .. } = reading;

    let unknown = strays.into_iter().filter(|(path, stray)| match path.as_slice() {
        [key] => stray.parts == parts && also_known.is_some_and(|known| !known.contains(&key.as_str())),
        _ => true,
    });
    let mut errors = Vec::new();
    for (path, stray) in unknown.take(MOST_PROBLEMS) {
        let Some((key, parent)) = path.split_last() else { continue };
        let in_schema = if stray.lacks_names { schema::keys_at::<S>(parent) } else { Vec::new() };
        let mut known = stray.known;
        known.extend(in_schema.iter().map(String::as_str));
        known.extend(also_known.filter(|_| parent.is_empty()).unwrap_or_default());
        let known: Vec<&str> = known.into_iter().collect::<indexmap::IndexSet<_>>().into_iter().collect();
        // A misspelt key is one mistake, not also a missing setting.
        if let Some(meant) = nearest(key, &known) {
            let meant = [parent, &[meant.to_owned()]].concat();
            faults.retain(|fault| fault.code != Code::MissingSetting || fault.setting != meant);
        }
        let mut error = Error::unknown(Code::UnknownKey, "key", key, known);
        if key.contains(':') {
            error = error.mend("write a space after the colon");
        }
        error.setting = path;
        errors.push(error);
    }
    errors.append(&mut faults);
    (settings, errors)
}

/// What is left of the settings without their faulty values, and with stand-ins for those that are required.
pub(crate) fn salvage<S: Settings>(tree: &Tree) -> Option<(S, Gaps)> {
    let mut reading = Reading::of(tree);
    let settings = S::read_parts(&mut reading)?;
    Some((settings, Gaps { written: reading.tree, paths: reading.gaps }))
}

/// One value, or its first fault.
pub(crate) fn value<T: DeserializeOwned>(parent: &Tree, key: &str) -> Result<Option<T>, Error> {
    let read = |tree| T::deserialize(Cursor { tree, strays: &RefCell::default() });
    parent.get(key).map(read).transpose().map_err(|fault| fault.under(key).into_error())
}

pub(crate) fn mapping(tree: &Tree) -> Result<&crate::tree::Entries, Error> {
    tree.entries().ok_or_else(|| deserializer::not_a_mapping(tree).into_error())
}

/// What the parts of one [`Settings`] have found so far.
pub struct Reading {
    tree: Tree,
    parts: usize,
    faults: Vec<Error>,
    strays: IndexMap<Vec<String>, Unread>,
    /// The paths of the values that were left out, or stood in for. None is empty.
    gaps: Vec<Vec<String>>,
}

#[derive(Default)]
struct Unread {
    /// How many parts in a row, from the first, have passed this key over.
    parts: usize,
    known: Vec<&'static str>,
    lacks_names: bool,
}

impl Reading {
    fn of(tree: &Tree) -> Self {
        Self { tree: tree.clone(), parts: 0, faults: Vec::new(), strays: IndexMap::new(), gaps: Vec::new() }
    }

    fn part<T: DeserializeOwned>(&mut self) -> Option<T> {
        self.parts += 1;
        let mut tree = self.tree.clone();
        let mut faults: Vec<Error> = Vec::new();
        let mut stand_ins_tried: HashMap<Vec<String>, usize> = HashMap::new();
        let mut passes = 0..MOST_PROBLEMS;
        let value = loop {
            let fault = match self.pass(&tree) {
                Ok(value) => break Some(value),
                Err(fault) => fault,
            };
            let may_go_on = passes.next().is_some();
            let blank = fault.kind == FaultKind::Blank && may_go_on;
            let error = fault.into_error();
            let stood_in = stand_ins_tried.keys().find(|path| error.setting.starts_with(path)).cloned();
            let is_echo =
                stood_in.is_some() || faults.iter().any(|earlier| earlier.setting.starts_with(&error.setting));
            let needs_value = stood_in.is_some() || error.code == Code::MissingSetting;
            let mut path = stood_in.unwrap_or_else(|| error.setting.clone());
            if !blank && !is_echo {
                faults.push(error);
            }
            let mut replacement = Value::Omitted;
            if needs_value {
                let tried = stand_ins_tried.entry(path.clone()).or_default();
                match stand_in(*tried) {
                    Some(value) => replacement = value,
                    None => _ = path.pop(),
                }
                *tried += 1;
            }
            if !may_go_on || path.is_empty() || !tree.replace(&path, replacement) {
                break None;
            }
            self.gaps.extend((!blank).then_some(path));
        };
        faults.retain(|fault| !self.faults.contains(fault));
        self.faults.append(&mut faults);
        value
    }

    fn pass<T: DeserializeOwned>(&mut self, tree: &Tree) -> Result<T, fault::Fault> {
        let strays = RefCell::default();
        let value = T::deserialize(Cursor { tree, strays: &strays });
        for stray in strays.into_inner() {
            let is_nested = stray.path.len() > 1;
            let unread = self.strays.entry(stray.path).or_default();
            if is_nested && unread.parts == 0 || unread.parts + 1 == self.parts {
                unread.parts = self.parts;
                unread.known.extend(stray.known.unwrap_or_default());
                unread.lacks_names |= stray.known.is_none();
            }
        }
        value
    }
}

/// Values to try for a missing setting, so that serde gets as far as the next missing one.
fn stand_in(tried: usize) -> Option<Value> {
    [Value::plain("1"), Value::empty_map(), Value::List(Arc::default()), Value::plain("true")].into_iter().nth(tried)
}
