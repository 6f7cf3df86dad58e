//! `mode: write`, and the writing that a reader does by itself.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use bytes::Bytes;
use indexmap::IndexMap;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::ports::{Replaces, Stock};
use rowcrew_contract::{Error, Result};
use rowcrew_rows::cached::{Author, Cached, Value, Version};
use rowcrew_rows::{Chunk, Column, RowFailure, Survey, links};

use super::errand::{self, Errand, Store};
use super::keys::{Key, Keys};
use super::versions::{Values, Write};
use super::{Cache, Shared, WritePolicy};
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Hops, Output, Request, Requests, RunContext, Work,
};

pub fn bind(cache: &Cache, shared: Arc<Shared>, key: Key, context: &mut BindContext) -> Option<Bound> {
    let places = shared.columns.iter().map(|column| context.check("value_column", context.input.resolve(&column.name)));
    let places = places.collect::<Vec<_>>().into_iter().collect::<Option<_>>()?;
    Some(Bound::new(vec![context.input.clone()], Work::Calling(Arc::new(Writing::new(cache, shared, key, places)))))
}

#[derive(Clone)]
pub struct Writing {
    shared: Arc<Shared>,
    key: Key,
    /// Each value's column, unless it reads as null.
    places: Vec<Option<usize>>,
    policy: WritePolicy,
    stores_nulls: bool,
    profile: CallProfile,
}

/// A row's key and values, if it is to be stored.
type Entry = Result<Option<(String, Values)>>;

impl Writing {
    pub fn new(cache: &Cache, shared: Arc<Shared>, key: Key, places: Vec<Option<usize>>) -> Self {
        let profile = errand::profile("cache write");
        Self { shared, key, places, policy: cache.write_policy, stores_nulls: cache.cache_nulls, profile }
    }

    fn entries(&self, context: &RunContext, input: &Chunk, Keys { texts, failures, .. }: Keys) -> Vec<Entry> {
        let entry = |(row, key): (usize, Option<String>)| {
            let Some(key) = key.filter(|_| !links::has_failed(input.positions.link(row))) else { return Ok(None) };
            let values = self.shared.columns.iter().zip(&self.places).map(|(column, place)| {
                let value =
                    place.map_or(Value::Null, |at| Value::at(input.schema.columns[at].ty, &input.columns[at], row));
                Ok((column.name.clone(), column.convert(value, &context.limits)?))
            });
            let values: Values = values.collect::<Result<_>>()?;
            Ok((self.stores_nulls || values.iter().any(|(_, value)| *value != Value::Null)).then_some((key, values)))
        };
        let mut entries: Vec<Entry> = texts.into_iter().enumerate().map(entry).collect();
        failures.into_iter().for_each(|failure| entries[failure.row] = Err(failure.error));
        entries
    }

    fn doubts(&self, input: &Chunk, keys: &Keys) -> Vec<Error> {
        let mut rows = (0..input.len()).filter(|_| self.places.iter().all(Option::is_some));
        let warning =
            |row| super::doubts::warning(input.positions.link(row), keys.unconfirmed.binary_search(&row).is_ok());
        rows.find_map(warning).into_iter().collect()
    }
}

impl Calling for Writing {
    fn profile(&self) -> &CallProfile {
        &self.profile
    }

    fn writes(&self) -> bool {
        true
    }

    fn has_answers_to_show(&self) -> bool {
        false
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        Ok(errand::caller(self.clone(), context))
    }

    fn finish(&self, context: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let refusals = ends.iter().flat_map(|end| end.rows.clone().map(|_| end.error.as_ref()));
        let keys = self.key.of(input, &context.parameters)?;
        let output = match self.key {
            Key::Carried { .. } => Output { warnings: self.doubts(input, &keys), ..Output::default() },
            Key::Computed(_) => Output::same(input),
        };
        let outcomes = self.entries(context, input, keys).into_iter().zip(refusals).enumerate();
        let failures = outcomes.filter_map(|(row, (entry, refusal))| {
            let error = entry.map_or_else(Some, |entry| entry.and(refusal).cloned())?;
            Some(RowFailure { row, error })
        });
        Ok((Output { failures: failures.collect(), ..output }, None))
    }

    fn unsettled(&self) -> Vec<Column> {
        Vec::new()
    }

    fn settle(&self, _: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        Ok(rows.columns.clone())
    }
}

/// What some rows store.
struct Batch {
    writing: Arc<Writing>,
    store: Arc<Store>,
    /// One for each row.
    writes: Arc<[Option<(String, Write)>]>,
    rows: Range<usize>,
}

impl Errand for Writing {
    fn requests(self: Arc<Self>, context: &RunContext, input: &Chunk) -> Result<Box<dyn Requests>> {
        let (store, Shared { is_in_loop, may_rename, .. }) = (Store::open(&self.shared, context)?, &*self.shared);
        let (is_ranked, may_rename) = (!is_in_loop, *may_rename);
        let keys = self.key.of(input, &context.parameters)?;
        let writes = self.entries(context, input, keys).into_iter().enumerate().map(|(row, entry)| {
            let (key, values) = entry.ok()??;
            let author = Author(context.node.clone(), Bytes::copy_from_slice(input.positions.get(row)));
            Some((key, Write { run: store.run, author, values, policy: self.policy, is_ranked, may_rename }))
        });
        let writes = writes.collect();
        Ok(Box::new(Batch { writing: self, store, writes, rows: 0..input.len() }))
    }
}

impl Requests for Batch {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        Ok(Box::new(Self {
            writing: self.writing.clone(),
            store: self.store.clone(),
            writes: self.writes.clone(),
            rows,
        }))
    }
}

#[async_trait]
impl Request for Batch {
    fn digest(&self) -> Digest {
        let (keys, versions): (Vec<&String>, _) =
            self.winners().map(|(key, write)| (key, Version(None, write.values.clone()))).unzip();
        let how = format!("{:?} {:?} {:?}", self.store.shelf.namespace, self.writing.policy, self.writing.shared.ttl);
        Digest::of_all(
            keys.into_iter().chain([&how]).map(String::as_bytes).chain([&Cached::Values(0, versions).encode()[..]]),
        )
    }

    async fn send(&self, _: &dyn Hops) -> Reply {
        errand::reply(self.put().await.map(|()| Bytes::new()))
    }
}

impl Batch {
    /// Of the rows that share a key, the one that counts.
    fn winners(&self) -> impl Iterator<Item = (&String, &Write)> {
        let mut winners = IndexMap::new();
        for (key, write) in self.writes[self.rows.clone()].iter().flatten() {
            let winner = winners.entry(key).or_insert(write);
            if write.policy == WritePolicy::Always {
                *winner = write;
            }
        }
        winners.into_iter()
    }

    /// Takes each key for absent at first. Where an entry is in the way, it tries again on top of that one.
    async fn put(&self) -> Result<()> {
        let mut open: Vec<(&String, &Write, Option<Bytes>)> =
            self.winners().map(|(key, write)| (key, write, None)).collect();
        loop {
            let (mut tried, mut items) = (Vec::new(), Vec::new());
            for (key, write, old) in open {
                let Some(value) = write.over(old.as_deref())? else { continue };
                items.push(Stock { key: key.clone(), value, replaces: old.map_or(Replaces::Nothing, Replaces::Only) });
                tried.push((key, write));
            }
            if items.is_empty() {
                return Ok(());
            }
            let obstacles = self.store.shelves.put(&self.store.shelf, items, self.writing.shared.ttl).await?;
            let outcomes = tried.into_iter().zip(obstacles).filter(|(_, obstacle)| obstacle.is_some());
            open = outcomes.map(|((key, write), obstacle)| (key, write, obstacle)).collect();
        }
    }
}
