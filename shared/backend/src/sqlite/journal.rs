//! The journal's pages, and each call site's budget.

use async_trait::async_trait;
use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Append, Journal, Page, PageKey, Safety};
use rowcrew_contract::task::Payload;
use rusqlite::{Row, params};

use super::store::{payload, payload_to_sql};
use super::{Access, Outcome, Sqlite, Store, leases, shared_reads};

#[async_trait]
impl Journal for Sqlite {
    async fn append(&self, page: &PageKey, append: Append) -> Result<bool> {
        let page = page.clone();
        self.step(if append.safety == Safety::Behind { Access::Write } else { Access::Durable }, move |store| {
            let Some(head) = store.kept(&page.attempt.run)? else { return Ok(false) };
            let has_claim = || append.claim.map_or(Ok(true), |key| shared_reads::has_claim(store, head.id, key));
            if append.safety == Safety::Fenced && !(leases::holds(store, &head, &page.attempt)? && has_claim()?) {
                return Ok(false);
            }
            add_segment(store, find_or_make(store, head.id, &page)?, &append.segment)?;
            Ok(true)
        })
        .await
    }

    async fn compact(&self, page: &PageKey, last: Bytes, segment: Payload) -> Result<()> {
        let page = page.clone();
        self.step(Access::Write, move |store| {
            let Some(head) = store.kept(&page.attempt.run)? else { return Ok(()) };
            let id = find_or_make(store, head.id, &page)?;
            end_at(store, id, &page.first, &last)?;
            clear(store, id)?;
            add_segment(store, id, &segment)
        })
        .await
    }

    async fn pages(&self, run: &RunKey, site: &str, range: Option<(Bytes, Bytes)>) -> Result<Vec<Page>> {
        let (run, site) = (run.clone(), site.to_owned());
        self.step(Access::Read, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(Vec::new()) };
            let mut pages = match range {
                Some((first, last)) => overlapping(store, head.id, &site, &first, &last)?,
                None => {
                    let sql = "SELECT first, id, last FROM pages WHERE run = ? AND site = ?";
                    store.all(sql, params![head.id, site], bounds)?
                }
            };
            pages.sort_unstable();
            pages.into_iter().map(|page| read_page(store, page)).collect()
        })
        .await
    }

    async fn spend(&self, run: &RunKey, site: &str, calls: i64, most: Option<u64>) -> Result<bool> {
        let (run, site) = (run.clone(), site.to_owned());
        self.step(Access::Write, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(false) };
            let sql = "SELECT spent FROM budgets WHERE run = ? AND site = ?";
            let before: Option<i64> = store.first(sql, params![head.id, site], |row| Ok(row.get(0)?))?;
            let spent = before.unwrap_or(0).saturating_add(calls).max(0);
            if calls > 0 && most.is_some_and(|most| spent.cast_unsigned() > most) {
                return Ok(false);
            }
            let sql = "INSERT INTO budgets VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET spent = ?3";
            store.execute(sql, params![head.id, site, spent])?;
            Ok(true)
        })
        .await
    }
}

pub fn remove_segments(store: &Store, run: i64) -> Outcome<()> {
    store.all("SELECT id FROM pages WHERE run = ?", [run], |row| clear(store, row.get(0)?)).map(drop)
}

/// A page's first position, id and last position.
type Bounds = (Vec<u8>, i64, Vec<u8>);

fn bounds(row: &Row) -> Outcome<Bounds> {
    Ok(row.try_into()?)
}

/// The pages that begin within the range, and those that begin earlier and cover its start.
fn overlapping(store: &Store, run: i64, site: &str, first: &[u8], last: &[u8]) -> Outcome<Vec<Bounds>> {
    let sql = "SELECT first, id, last FROM pages WHERE run = ? AND site = ? AND first BETWEEN ? AND ?";
    let mut pages = store.all(sql, params![run, site, first, last], bounds)?;
    let sql = "SELECT first, id, last FROM pages INDEXED BY pages_by_stem
               WHERE run = ?1 AND site = ?2 AND stem = ?3 AND first < ?4 AND last >= ?4";
    for length in 0..first.len() {
        pages.extend(store.all(sql, params![run, site, &first[..length], first], bounds)?);
    }
    Ok(pages)
}

/// The page is widened to cover the key's positions, so that no segment can be missed.
fn find_or_make(store: &Store, run: i64, page: &PageKey) -> Outcome<i64> {
    let (name, first, last) = (page.attempt.name(), &page.first[..], &page.last[..]);
    let sql = "SELECT id, last >= ?5 FROM pages WHERE run = ?1 AND site = ?2 AND attempt = ?3 AND first = ?4";
    match store.first(sql, params![run, page.site, name, first, last], |row| Ok(row.try_into()?))? {
        Some((id, true)) => Ok(id),
        Some((id, false)) => end_at(store, id, first, last).map(|()| id),
        None => {
            let sql = "INSERT INTO pages VALUES (NULL, ?, ?, ?, ?, ?, ?)";
            store.execute(sql, params![run, page.site, name, first, last, stem(first, last)])?;
            Ok(store.connection.last_insert_rowid())
        }
    }
}

fn end_at(store: &Store, page: i64, first: &[u8], last: &[u8]) -> Outcome<()> {
    store.execute("UPDATE pages SET last = ?, stem = ? WHERE id = ?", params![last, stem(first, last), page]).map(drop)
}

fn stem<'a>(first: &'a [u8], last: &[u8]) -> &'a [u8] {
    &first[..first.iter().zip(last).take_while(|(one, other)| one == other).count()]
}

fn add_segment(store: &Store, page: i64, segment: &Payload) -> Outcome<()> {
    let [lowest, highest] = segment_ids(page);
    let sql = "INSERT INTO segments
               VALUES (coalesce((SELECT max(id) + 1 FROM segments WHERE id BETWEEN ?1 AND ?2), ?1), ?3)";
    store.execute(sql, params![lowest, highest, payload_to_sql(segment)]).map(drop)
}

fn clear(store: &Store, page: i64) -> Outcome<()> {
    store.execute("DELETE FROM segments WHERE id BETWEEN ? AND ?", segment_ids(page)).map(drop)
}

fn read_page(store: &Store, (first, id, last): Bounds) -> Outcome<Page> {
    let sql = "SELECT payload FROM segments WHERE id BETWEEN ? AND ? ORDER BY id";
    Ok(Page { first: first.into(), last: last.into(), segments: store.all(sql, segment_ids(id), payload)? })
}

/// The lowest and the highest id that a page's segments can have.
fn segment_ids(page: i64) -> [i64; 2] {
    [page << 32, page << 32 | i64::from(u32::MAX)]
}
