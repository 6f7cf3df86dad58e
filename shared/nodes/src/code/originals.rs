//! Remembers the values that JavaScript holds less exactly than a row does, so that one which comes back unchanged
//! gets its type and its digits again. To JavaScript `19.90` is 19.9, and a date is a string.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::HashMap;
use rowcrew_contract::ids::Digest;
use rowcrew_rows::{Origin, Returned, Type};
use rquickjs::Value;

/// A value as JavaScript sees it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Seen {
    Boolean(bool),
    Number(u64),
    Text(Digest),
}

impl Seen {
    pub fn number(number: f64) -> Self {
        Self::Number(number.to_bits())
    }

    pub fn text(text: &str) -> Self {
        Self::Text(Digest::of(text))
    }
}

/// Where a value stands.
#[derive(Clone, Copy)]
pub struct Place {
    /// Of its key or, in a list, of the list's.
    name: u64,
    is_nested: bool,
    /// The object or list that was handed in, if it is in one, and its key or index there.
    within: Option<(Container, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Container(usize);

impl Place {
    pub fn column(name: &str) -> Self {
        Self { name: foldhash::quality::FixedState::default().hash_one(name), is_nested: false, within: None }
    }

    pub fn in_row(self, row: Option<Container>) -> Self {
        Self { within: row.map(|row| (row, self.name)), ..self }
    }

    pub fn field(name: &str, object: Option<Container>) -> Self {
        Self { is_nested: true, ..Self::column(name).in_row(object) }
    }

    pub fn element(self, index: usize, list: Option<Container>) -> Self {
        Self { is_nested: true, within: list.map(|list| (list, index as u64)), ..self }
    }
}

#[derive(Default)]
pub struct Originals<'js> {
    texts: String,
    all: Vec<(Type, Range<usize>)>,
    containers: HashMap<Value<'js>, Container>,
    by_place: HashMap<(Container, u64, Seen), usize>,
    by_name: HashMap<(u64, bool, Seen), usize>,
    by_value: HashMap<Seen, usize>,
}

impl<'js> Originals<'js> {
    pub fn clear(&mut self) {
        self.texts.clear();
        self.all.clear();
        self.containers.clear();
        self.by_place.clear();
        self.by_name.clear();
        self.by_value.clear();
    }

    pub fn add_container(&mut self, container: &Value<'js>) -> Container {
        let next = Container(self.containers.len());
        self.containers.insert(container.clone(), next);
        next
    }

    pub fn container(&self, value: &Value<'js>) -> Option<Container> {
        self.containers.get(value).copied()
    }

    /// Of several that look alike, the first counts.
    pub fn add(&mut self, place: Place, seen: Seen, ty: Type, text: &str) {
        let (next, within) = (self.all.len(), place.within.filter(|_| place.is_nested || ty == Type::Json));
        if *self.by_name.entry((place.name, place.is_nested, seen)).or_insert(next) != next && within.is_none() {
            return;
        }
        self.all.push((ty, self.texts.len()..self.texts.len() + text.len()));
        self.texts.push_str(text);
        self.by_place.extend(within.map(|(container, key)| ((container, key, seen), next)));
        let is_telling = match seen {
            Seen::Number(bits) => f64::from_bits(bits).fract() != 0.0,
            _ => true,
        };
        if is_telling && !matches!(ty, Type::Text | Type::Json) {
            self.by_value.entry(seen).or_insert(next);
        }
    }

    /// `seen` is asked for only if there is anything to compare it with.
    pub fn find(&self, place: Place, seen: impl FnOnce() -> Seen) -> Option<Returned<'_>> {
        let seen = (!self.all.is_empty()).then(seen)?;
        let named = |is_nested| self.by_name.get(&(place.name, is_nested, seen));
        let placed = place.within.and_then(|(container, key)| self.by_place.get(&(container, key, seen)));
        let (at, origin) = match placed {
            Some(at) => (at, Origin::Kept),
            None if place.is_nested && place.within.is_some() => return None,
            None => named(place.is_nested).map(|at| (at, Origin::Kept)).or_else(|| {
                let alike = || self.by_value.get(&seen).filter(|_| !place.is_nested || matches!(seen, Seen::Text(_)));
                Some((named(!place.is_nested).or_else(alike)?, Origin::Moved))
            })?,
        };
        let (ty, text) = &self.all[*at];
        Some(Returned { ty: *ty, text: &self.texts[text.clone()], origin })
    }
}
