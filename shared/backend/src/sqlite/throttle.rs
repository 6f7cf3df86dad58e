//! An origin's limits, shared by every process on the state folder.

use std::time::Duration;

use async_trait::async_trait;
use rowcrew_contract::Result;
use rowcrew_contract::ports::{Allowance, Demand, Origin, Throttle};
use rusqlite::params;

use super::store::now;
use super::{Access, Outcome, Sqlite, Store};
use crate::limits::{self, Standing, Timetable, duration, nanos};

#[async_trait]
impl Throttle for Sqlite {
    async fn declare(&self, origin: &Origin, demand: Demand, term: Duration) -> Result<Allowance> {
        let origin = origin.clone();
        self.step(Access::Write, move |store| {
            let timetable = timetable(store, &origin)?;
            let holder = store.holders.me;
            let (own, others): (Vec<_>, Vec<_>) =
                declared(store, &origin, timetable.now)?.into_iter().partition(|(_, other)| other.holder == holder);
            let (mut demands, others): (Vec<Demand>, Vec<Standing>) = others.into_iter().unzip();
            demands.push(demand);

            let turn = limits::turn(own.first().map(|(_, before)| before), &others);
            let wanted = demand.wanted.max(demand.using);
            let mut standing = Standing { holder, using: demand.using, wanted, granted: 0, turn };
            let limit = demands.iter().filter_map(|demand| demand.max_in_flight).min();
            let permits = limit.map(|limit| limits::share(limit, &standing, &others));
            standing.granted = permits.unwrap_or(wanted);
            write_demand(store, &origin, demand, standing, timetable.now.saturating_add(nanos(term)))?;

            let spacing = demands.iter().filter_map(|demand| demand.spacing).max();
            Ok(Allowance { spacing, permits, paused_for: timetable.paused_for() })
        })
        .await
    }

    async fn reserve(&self, origin: &Origin, count: u32, spacing: Duration) -> Result<Duration> {
        let origin = origin.clone();
        self.step(Access::Write, move |store| {
            let longest = declared(store, &origin, now())?.iter().filter_map(|(demand, _)| demand.spacing).max();
            change(store, &origin, |times| times.reserve(count, spacing, longest.unwrap_or_default()))
        })
        .await
    }

    async fn pause(&self, origin: &Origin, wait: Duration) -> Result<()> {
        let origin = origin.clone();
        self.step(Access::Write, move |store| change(store, &origin, |times| times.pause(wait))).await
    }
}

/// What live holders have declared. A demand also ends with its term, so that a suspended process starves nobody.
fn declared(store: &Store, origin: &Origin, now: i64) -> Outcome<Vec<(Demand, Standing)>> {
    store.execute("DELETE FROM demands WHERE ends_at < ?", [now])?;
    let sql = "SELECT holder, spacing, max_in_flight, in_flight, wanted, granted, turn
               FROM demands WHERE account = ? AND address = ?";
    let declared = store.all(sql, [&origin.account, &origin.address], |row| {
        let (holder, spacing, max_in_flight, using, wanted, granted, turn) = row.try_into()?;
        let demand = Demand { spacing: Option::map(spacing, duration), max_in_flight, using, wanted };
        Ok(store.holders.is_alive(holder)?.then_some((demand, Standing { holder, using, wanted, granted, turn })))
    })?;
    Ok(declared.into_iter().flatten().collect())
}

fn write_demand(store: &Store, origin: &Origin, demand: Demand, standing: Standing, ends_at: i64) -> Outcome<()> {
    let Origin { account, address } = origin;
    let Standing { holder, using, wanted, granted, turn } = standing;
    if demand == Demand::default() {
        let sql = "DELETE FROM demands WHERE account = ? AND address = ? AND holder = ?";
        return store.execute(sql, params![account, address, holder]).map(drop);
    }
    let (spacing, limit) = (demand.spacing.map(nanos), demand.max_in_flight);
    let params = params![account, address, holder, ends_at, spacing, limit, using, wanted, granted, turn];
    store.execute("REPLACE INTO demands VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", params).map(drop)
}

fn timetable(store: &Store, origin: &Origin) -> Outcome<Timetable> {
    let sql = "SELECT written_at, next_start, spacing, paused_until FROM timetables WHERE account = ? AND address = ?";
    let stored = store.first(sql, [&origin.account, &origin.address], |row| Ok(row.try_into()?))?;
    let (written_at, next_start, spacing, paused_until) = stored.unwrap_or_default();
    let timetable = Timetable { now: written_at, next_start, spacing, paused_until }.at(now());
    if timetable.now < written_at {
        write_timetable(store, origin, timetable)?;
    }
    Ok(timetable)
}

fn change<T>(store: &Store, origin: &Origin, change: impl FnOnce(&mut Timetable) -> T) -> Outcome<T> {
    let mut timetable = timetable(store, origin)?;
    let value = change(&mut timetable);
    store.execute("DELETE FROM timetables WHERE max(next_start, paused_until) < ?", [timetable.now])?;
    write_timetable(store, origin, timetable)?;
    Ok(value)
}

fn write_timetable(store: &Store, origin: &Origin, timetable: Timetable) -> Outcome<()> {
    let Timetable { now, next_start, spacing, paused_until } = timetable;
    let params = params![origin.account, origin.address, now, next_start, spacing, paused_until];
    store.execute("REPLACE INTO timetables VALUES (?, ?, ?, ?, ?, ?)", params).map(drop)
}
