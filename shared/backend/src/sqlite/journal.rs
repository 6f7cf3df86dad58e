//! The journal's pages, and each call site's budget.

use async_trait::async_trait;
use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Append, Journal, Page, PageKey, Safety};
use rowcrew_contract::task::Payload;
use rusqlite::{Row, params};

use super::store::{payload, payload_to_sql};
use super::{Access, Outcome, Sqlite, Store, leases};

#[async_trait]
impl Journal for Sqlite {
    async fn append(&self, page: &PageKey, append: Append) -> Result<bool> {
        let page = page.clone();
        self.step(if append.safety == Safety::Behind { Access::Write } else { Access::Durable }, move |store| {
            let Some(head) = store.kept(&page.attempt.run)? else { return Ok(false) };
            if append.safety == Safety::Fenced && !leases::holds(store, &head, &page.attempt)? {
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
            store.execute("UPDATE pages SET last = ? WHERE id = ?", params![&last[..], id])?;
            clear(store, id)?;
            add_segment(store, id, &segment)
        })
        .await
    }

    async fn pages(&self, run: &RunKey, site: &str, range: Option<(Bytes, Bytes)>) -> Result<Vec<Page>> {
        let (run, site) = (run.clone(), site.to_owned());
        self.step(Access::Read, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(Vec::new()) };
            let (first, last) = range.unzip();
            let sql = "SELECT id, first, last FROM pages
                       WHERE run = ?1 AND site = ?2 AND last >= ?3 AND (?4 IS NULL OR first <= ?4) ORDER BY first, id";
            let params = params![head.id, site, &first.unwrap_or_default()[..], last.as_deref()];
            store.all(sql, params, |row| read_page(store, row))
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

/// The page is widened to cover the key's positions, so that no segment can be missed.
fn find_or_make(store: &Store, run: i64, page: &PageKey) -> Outcome<i64> {
    let params = params![run, page.site, page.attempt.name(), &page.first[..], &page.last[..]];
    let sql = "SELECT id, first <= ?4 AND last >= ?5 FROM pages WHERE run = ?1 AND site = ?2 AND attempt = ?3";
    let found: Option<(i64, bool)> = store.first(sql, params, |row| Ok(row.try_into()?))?;
    if !found.is_some_and(|(_, covers)| covers) {
        let sql = "INSERT INTO pages (run, site, attempt, first, last) VALUES (?1, ?2, ?3, ?4, ?5)
                   ON CONFLICT DO UPDATE SET first = min(first, ?4), last = max(last, ?5)";
        store.execute(sql, params)?;
    }
    Ok(found.map_or_else(|| store.connection.last_insert_rowid(), |(id, _)| id))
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

fn read_page(store: &Store, row: &Row) -> Outcome<Page> {
    let (id, first, last): (i64, Vec<u8>, Vec<u8>) = row.try_into()?;
    let sql = "SELECT payload FROM segments WHERE id BETWEEN ? AND ? ORDER BY id";
    Ok(Page { first: first.into(), last: last.into(), segments: store.all(sql, segment_ids(id), payload)? })
}

/// The lowest and the highest id that a page's segments can have.
fn segment_ids(page: i64) -> [i64; 2] {
    [page << 32, page << 32 | i64::from(u32::MAX)]
}
