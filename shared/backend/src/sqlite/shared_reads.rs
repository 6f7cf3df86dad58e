//! Values that one asker makes for all of its run.

use std::time::Duration;

use async_trait::async_trait;
use rowcrew_contract::Result;
use rowcrew_contract::ids::{Digest, Generation, RunKey};
use rowcrew_contract::ports::{Asked, SharedReads};
use rowcrew_contract::task::Payload;
use rusqlite::params;

use super::store::{payload, payload_to_sql};
use super::{Access, Outcome, Sqlite, Store};

#[async_trait]
impl SharedReads for Sqlite {
    async fn ask(&self, run: &RunKey, generation: Generation, key: Digest, _term: Duration) -> Result<Asked> {
        let run = run.clone();
        self.step(Access::Write, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(Asked::Yours) };
            let sql = "SELECT payload, holder, payload IS NOT NULL AND coalesce(only_in, ?3) = ?3
                       FROM shared_reads WHERE run = ?1 AND key = ?2";
            let answer = store.first(sql, params![head.id, key.bytes(), generation], |row| {
                if row.get(2)? {
                    return Ok(Some(Asked::Filled(payload(row)?)));
                }
                let holder = row.get(1)?;
                Ok((holder != Some(store.holders.me) && store.is_alive(holder)?).then_some(Asked::Busy))
            })?;
            if let Some(answer) = answer.flatten() {
                return Ok(answer);
            }
            let sql = "INSERT INTO shared_reads (run, key, holder) VALUES (?1, ?2, ?3)
                       ON CONFLICT DO UPDATE SET holder = ?3";
            store.execute(sql, params![head.id, key.bytes(), store.holders.me])?;
            Ok(Asked::Yours)
        })
        .await
    }

    async fn fill(&self, run: &RunKey, key: Digest, value: Payload, only_in: Option<Generation>) -> Result<()> {
        let run = run.clone();
        self.step(Access::Write, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(()) };
            let sql = "INSERT INTO shared_reads VALUES (?1, ?2, NULL, ?3, ?4)
                       ON CONFLICT DO UPDATE SET holder = NULL, only_in = ?3, payload = ?4";
            store.execute(sql, params![head.id, key.bytes(), only_in, payload_to_sql(&value)]).map(drop)
        })
        .await
    }

    async fn abandon(&self, run: &RunKey, key: Digest) -> Result<()> {
        let run = run.clone();
        self.step(Access::Write, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(()) };
            let sql = "UPDATE shared_reads SET holder = NULL WHERE run = ? AND key = ? AND holder = ?";
            store.execute(sql, params![head.id, key.bytes(), store.holders.me]).map(drop)
        })
        .await
    }
}

pub fn has_claim(store: &Store, run: i64, key: Digest) -> Outcome<bool> {
    let sql = "SELECT 1 FROM shared_reads WHERE run = ? AND key = ? AND holder = ?";
    Ok(store.first(sql, params![run, key.bytes(), store.holders.me], |_| Ok(()))?.is_some())
}
