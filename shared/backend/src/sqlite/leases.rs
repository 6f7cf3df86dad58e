//! Leases: which attempt at a task may still act.

use std::time::Duration;

use async_trait::async_trait;
use rowcrew_contract::Result;
use rowcrew_contract::ids::Attempt;
use rowcrew_contract::ports::{Hold, Lease, Leases};
use rusqlite::params;

use super::holders::Holder;
use super::store::Head;
use super::{Access, Outcome, Sqlite, Store};

#[async_trait]
impl Leases for Sqlite {
    async fn claim(&self, attempt: &Attempt, _term: Duration) -> Result<Hold> {
        let attempt = attempt.clone();
        self.step(Access::Write, move |store| {
            let Some(head) = store.head(&attempt.run)?.filter(|head| admits(head, &attempt)) else {
                return Ok(Hold::Refused);
            };
            let sql = "INSERT INTO leases VALUES (?1, ?2, ?3, ?4, ?5)
                       ON CONFLICT DO UPDATE SET attempt = ?4, holder = ?5 WHERE attempt < ?4";
            let (stage, start) = task(&attempt);
            let granted = store.execute(sql, params![head.id, stage, start, attempt.number, store.holders.me])? > 0;
            Ok(if granted { Hold::Held(head.halt) } else { Hold::Refused })
        })
        .await
    }

    async fn renew(&self, attempts: &[Attempt], _term: Duration) -> Result<Vec<Hold>> {
        let attempts = attempts.to_vec();
        self.step(Access::Read, move |store| {
            let hold = |attempt: &Attempt| match store.head(&attempt.run)? {
                Some(head) if holds(store, &head, attempt)? => Ok(Hold::Held(head.halt)),
                _ => Ok(Hold::Refused),
            };
            attempts.iter().map(hold).collect()
        })
        .await
    }

    async fn release(&self, attempt: &Attempt) -> Result<()> {
        let attempt = attempt.clone();
        self.step(Access::Write, move |store| {
            if let Some(head) = store.kept(&attempt.run)?.filter(|head| head.generation == attempt.generation) {
                let sql = "INSERT INTO leases VALUES (?1, ?2, ?3, ?4, NULL)
                           ON CONFLICT DO UPDATE SET attempt = ?4, holder = NULL WHERE attempt <= ?4";
                let (stage, start) = task(&attempt);
                store.execute(sql, params![head.id, stage, start, attempt.number])?;
            }
            Ok(())
        })
        .await
    }

    async fn lease(&self, attempt: &Attempt) -> Result<Lease> {
        let attempt = attempt.clone();
        self.step(Access::Read, move |store| {
            let head = store.head(&attempt.run)?.filter(|head| head.generation == attempt.generation);
            let Some(head) = head else { return Ok(Lease::Unclaimed) };
            Ok(match latest(store, &head, &attempt)?.filter(|(number, _)| *number >= attempt.number) {
                None => Lease::Unclaimed,
                Some((number, holder)) if number > attempt.number || holder.is_none() => Lease::Released,
                Some((_, holder)) if store.is_alive(holder)? => Lease::Held,
                Some(_) => Lease::Lapsed,
            })
        })
        .await
    }
}

/// Whether this holder's attempt has its task's lease. Nobody has once the run has ended.
pub fn holds(store: &Store, head: &Head, attempt: &Attempt) -> Outcome<bool> {
    Ok(admits(head, attempt) && latest(store, head, attempt)? == Some((attempt.number, Some(store.holders.me))))
}

fn admits(head: &Head, attempt: &Attempt) -> bool {
    head.running && head.generation == attempt.generation
}

/// The number of the latest attempt at this attempt's task, and its holder.
fn latest(store: &Store, head: &Head, attempt: &Attempt) -> Outcome<Option<(u32, Option<Holder>)>> {
    let (stage, start) = task(attempt);
    let sql = "SELECT attempt, holder FROM leases WHERE run = ? AND stage = ? AND start = ?";
    store.first(sql, [head.id, stage, start], |row| Ok(row.try_into()?))
}

fn task(attempt: &Attempt) -> (i64, i64) {
    ((attempt.task.stage as u64).cast_signed(), attempt.task.start.cast_signed())
}
