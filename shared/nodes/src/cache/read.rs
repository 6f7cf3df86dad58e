//! `mode: read`: sorts rows into hits and misses.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, StringBuilder, UInt32Array};
use async_trait::async_trait;
use bytes::Bytes;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::journal::Reply;
use rowcrew_contract::ports::{Replaces, Stock};
use rowcrew_contract::{Code, Error, Limits, Result};
use rowcrew_rows::cached::Value;
use rowcrew_rows::{Chunk, Column, RowFailure, Spelling, Survey, Surveyor, Type, append_text};
use serde::{Deserialize, Serialize};

use super::errand::{self, Errand, Store};
use super::keys::{Key, Keys};
use super::{Cache, Shared, WritePolicy, versions};
use crate::{
    BindContext, Bound, CallEnd, CallProfile, Caller, Calling, Emitted, Hops, Knowledge, Output, Parents, Request,
    Requests, RunContext, Work,
};

pub fn bind(cache: &Cache, shared: Arc<Shared>, key: Key, context: &mut BindContext) -> Option<Bound> {
    let (mut columns, mut places) = (context.input.columns.to_vec(), Vec::new());
    for column in &shared.columns {
        let ty = match (column.fixed_type(), context.knowledge) {
            (Some(ty), _) => Ok(ty),
            (None, Knowledge::Whole(survey)) => column.learned_type(survey, &mut context.warnings),
            (None, _) => Ok(Type::Pending),
        };
        let (replaced, ty) =
            context.check("value_column", context.input.find(&column.name).and_then(|at| Ok((at, ty?))))?;
        match replaced {
            Some(at) => columns[at] = Column::new(&columns[at].name, ty),
            None => columns.push(Column::new(&column.name, ty)),
        }
        places.push((replaced.unwrap_or(columns.len() - 1), ty));
    }
    let learns = shared.columns.iter().any(|column| column.fixed_type().is_none());
    let mut unsettled = columns.clone();
    places.iter().for_each(|(at, _)| unsettled[*at].ty = Type::Text);
    let renews = cache.write_policy == WritePolicy::Always && (cache.writes_back || shared.ttl.is_some());
    let asking = Asking { shared, key, sees: cache.sees.clone().into(), renews };
    let profile = errand::profile("cache read");
    let read = Read { asking, profile, places, unsettled, learns, writes_back: cache.writes_back };
    let outputs = vec![context.input.with_columns(columns), context.input.clone()];
    Some(Bound { learns, ..Bound::new(outputs, Work::Calling(Arc::new(read))) })
}

struct Read {
    asking: Asking,
    profile: CallProfile,
    /// Each value's column among the hits', and its type.
    places: Vec<(usize, Type)>,
    /// Until the types are learned, each value waits as text.
    unsettled: Vec<Column>,
    learns: bool,
    writes_back: bool,
}

/// The answer to one batch: for each row that hit, a value for each column.
#[derive(Default, Serialize, Deserialize)]
struct Found(Vec<Option<Vec<Value>>>);

impl Format for Found {
    const NAME: &'static str = "cache answer";
    const VERSION: u32 = 1;
}

#[derive(Default)]
struct Sorted {
    hits: Vec<u32>,
    /// Those of each hit.
    values: Vec<Vec<Value>>,
    /// Failed rows are among them.
    misses: Vec<u32>,
    failures: Vec<RowFailure>,
}

impl Calling for Read {
    fn profile(&self) -> &CallProfile {
        &self.profile
    }

    fn has_answers_to_show(&self) -> bool {
        false
    }

    fn connect(&self, context: &RunContext) -> Result<Arc<dyn Caller>> {
        Ok(errand::caller(self.asking.clone(), context))
    }

    fn finish(&self, context: &RunContext, input: &Chunk, ends: &[CallEnd]) -> Result<(Output, Option<Survey>)> {
        let keys = self.asking.key.of(input, &context.parameters)?;
        let Sorted { hits, values, misses, failures } = self.sort(&keys, ends, &context.limits)?;
        let cache = (hits.len() as u64, (misses.len() - failures.len()) as u64);
        let is_carried = self.writes_back && !misses.is_empty();
        let were_there: Vec<u8> = self.places.iter().map(|(at, _)| (*at < input.columns.len()).into()).collect();
        let relinked = is_carried.then(|| keys.carried_by(&misses, &input.positions, &context.node, &were_there));
        let select = |rows: Vec<u32>| {
            let rows = UInt32Array::from(rows);
            input.take_columns(&rows).map(|columns| Emitted { columns, parents: Parents::Selection(rows) })
        };
        let (mut hit, mut surveyor) = (select(hits)?, Surveyor::new(Spelling::default(), &context.limits));
        hit.columns.resize(self.unsettled.len(), Type::Null.nulls(0));
        for (index, (column, (at, ty))) in self.asking.shared.columns.iter().zip(&self.places).enumerate() {
            let mut values = values.iter().map(|of_row| &of_row[index]);
            column.survey(values.clone(), &mut surveyor)?;
            hit.columns[*at] = if self.learns { waiting(values)? } else { Value::column(*ty, &mut values)? };
        }
        let output = Output { ports: vec![hit, select(misses)?], failures, cache, relinked, ..Output::default() };
        Ok((output, self.learns.then(|| surveyor.finish())))
    }

    fn unsettled(&self) -> Vec<Column> {
        self.unsettled.clone()
    }

    fn settle(&self, _: &RunContext, rows: &Chunk) -> Result<Vec<ArrayRef>> {
        let mut columns = rows.columns.clone();
        for (at, ty) in &self.places {
            let values = columns[*at].as_string::<i32>().iter().map(|text| serde_json::from_str(text.unwrap_or("")));
            let values: Vec<Value> = values.collect::<Result<_, _>>().map_err(|error| {
                Error::new(Code::CorruptState, format!("cannot decode a value that was read from the cache: {error}"))
            })?;
            columns[*at] = Value::column(*ty, &mut values.iter())?;
        }
        Ok(columns)
    }
}

impl Read {
    fn sort(&self, keys: &Keys, ends: &[CallEnd], limits: &Limits) -> Result<Sorted> {
        let (mut sorted, mut bad_keys) = (Sorted::default(), keys.failures.iter().peekable());
        let convert = |values: Vec<Value>| -> Result<Vec<Value>> {
            values.into_iter().zip(&self.asking.shared.columns).map(|(value, of)| of.convert(value, limits)).collect()
        };
        for end in ends {
            let Found(found) = match &end.reply {
                Some(Reply::Answered(answer)) => Found::decode(&answer.body)?,
                _ => Found::default(),
            };
            for (row, found) in end.rows.clone().zip(found.into_iter().chain(std::iter::repeat(None))) {
                let bad_key = bad_keys.next_if(|failure| failure.row == row).map(|failure| &failure.error);
                let outcome = match bad_key.or(end.error.as_ref().filter(|_| keys.texts[row].is_some())) {
                    Some(error) => Err(error.clone()),
                    None => found.map(convert).transpose(),
                };
                match outcome {
                    Ok(Some(values)) => {
                        sorted.hits.push(row as u32);
                        sorted.values.push(values);
                    }
                    missed => {
                        sorted.misses.push(row as u32);
                        sorted.failures.extend(missed.err().map(|error| RowFailure { row, error }));
                    }
                }
            }
        }
        Ok(sorted)
    }
}

fn waiting<'a>(values: impl Iterator<Item = &'a Value>) -> Result<ArrayRef> {
    let mut texts = StringBuilder::with_capacity(values.size_hint().0, 0);
    for value in values {
        append_text(&mut texts, &serde_json::to_string(value).map_err(Error::internal)?)?;
    }
    Ok(Arc::new(texts.finish()))
}

#[derive(Clone)]
struct Asking {
    shared: Arc<Shared>,
    key: Key,
    sees: Arc<[String]>,
    /// A hit restarts its TTL.
    renews: bool,
}

/// The keys of some rows.
struct Question {
    asking: Arc<Asking>,
    store: Arc<Store>,
    keys: Vec<Option<String>>,
}

impl Errand for Asking {
    fn requests(self: Arc<Self>, context: &RunContext, input: &Chunk) -> Result<Box<dyn Requests>> {
        let (store, keys) = (Store::open(&self.shared, context)?, self.key.of(input, &context.parameters)?.texts);
        Ok(Box::new(Question { asking: self, store, keys }))
    }
}

impl Requests for Question {
    fn request(&self, rows: Range<usize>) -> Result<Box<dyn Request>> {
        Ok(Box::new(Self { asking: self.asking.clone(), store: self.store.clone(), keys: self.keys[rows].to_vec() }))
    }
}

#[async_trait]
impl Request for Question {
    fn digest(&self) -> Digest {
        // No text has this byte.
        let keys = self.keys.iter().map(|key| key.as_ref().map_or(&[0xff][..], String::as_bytes));
        let names = self.asking.shared.columns.iter().map(|column| column.name.as_bytes());
        Digest::of_all(keys.chain(names).chain([self.store.shelf.namespace.as_bytes()]))
    }

    async fn send(&self, _: &dyn Hops) -> Reply {
        errand::reply(self.ask().await)
    }
}

impl Question {
    async fn ask(&self) -> Result<Bytes> {
        let (Asking { shared, sees, renews, .. }, Store { shelves, shelf, run }) = (&*self.asking, &*self.store);
        let mut entries = shelves.get(shelf, self.keys.iter().flatten().cloned().collect()).await?.into_iter();
        let (mut found, mut renewed) = (Vec::with_capacity(self.keys.len()), Vec::new());
        let names = shared.columns.iter().map(|column| column.name.as_str());
        for key in &self.keys {
            let Some((key, entry)) = key.as_ref().and_then(|key| Some((key, entries.next()??))) else {
                found.push(None);
                continue;
            };
            let stored = versions::visible(&entry, *run, |node| shared.is_in_loop || sees.iter().any(|it| it == node))?;
            let values = stored.and_then(|stored| versions::pick(stored, names.clone(), shared.may_rename));
            if *renews && values.is_some() {
                renewed.push(Stock { key: key.clone(), value: entry.clone(), replaces: Replaces::Only(entry) });
            }
            found.push(values);
        }
        if !renewed.is_empty() {
            shelves.put(shelf, renewed, shared.ttl).await?;
        }
        Ok(Found(found).encode())
    }
}
