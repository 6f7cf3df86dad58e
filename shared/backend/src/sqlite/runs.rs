//! Runs: their records, drivers, tasks and logs.

use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::{Digest, Project, RunKey};
use rowcrew_contract::ports::{Commit, Driving, Epoch, Runs};
use rowcrew_contract::run::{Launch, LogLine, Run, Status, TaskRecord, Watermarks};
use rusqlite::{Row, params};

use super::store::{Head, halt_name, now, record};
use super::{Access, Outcome, Sqlite, Store, journal};
use crate::limits::nanos;
use crate::refusal::Refusal;

#[async_trait]
impl Runs for Sqlite {
    async fn begin(&self, run: &Run, launch: &Launch, exclusive: bool, _term: Duration) -> Result<Epoch> {
        let stages: Vec<Digest> = launch.graph.stages.iter().map(|stage| stage.fingerprint).collect();
        let (run, launch) = (run.clone(), launch.encode());
        self.step(Access::Durable, move |store| {
            refuse_to_begin(store, &run, store.head(&run.key)?)?;
            if exclusive {
                refuse_rival(store, &run)?;
            }
            let (id, epoch) = drive(store, &run)?;
            write_record(store, id, run)?;
            store.execute("REPLACE INTO launches VALUES (?, ?)", params![id, &launch[..]])?;
            store.execute("DELETE FROM leases WHERE run = ?", [id])?;
            keep_finished_tasks(store, id, &stages)?;
            Ok(epoch)
        })
        .await
    }

    async fn take_over(&self, run: &RunKey, _term: Duration) -> Result<Option<Epoch>> {
        let run = run.clone();
        self.step(Access::Durable, move |store| match store.head(&run)? {
            Some(head) if head.running && !store.is_alive(head.driver)? => {
                let sql = "UPDATE runs SET driver = ?, epoch = epoch + 1 WHERE id = ?";
                store.execute(sql, [store.holders.me, head.id])?;
                Ok(Some(head.epoch + 1))
            }
            _ => Ok(None),
        })
        .await
    }

    async fn orphans(&self) -> Result<Vec<RunKey>> {
        self.step(Access::Read, move |store| {
            let sql = "SELECT account, project, name, driver FROM runs WHERE purged = 0 AND status = 'running'";
            let runs = store.all(sql, [], |row| {
                let key = RunKey { project: Project { account: row.get(0)?, name: row.get(1)? }, id: row.get(2)? };
                Ok((!store.is_alive(row.get(3)?)?).then_some(key))
            })?;
            Ok(runs.into_iter().flatten().collect())
        })
        .await
    }

    async fn unended(&self) -> Result<Vec<Run>> {
        let sql = "SELECT record, driver, purged FROM runs WHERE purged = 0 AND status = 'running'";
        self.read_runs(move |store| store.all(sql, [], |row| read_run(store, row))).await
    }

    async fn renew_run(&self, run: &RunKey, epoch: Epoch, _term: Duration) -> Result<Driving> {
        let run = run.clone();
        self.step(Access::Read, move |store| {
            Ok(match store.head(&run)?.filter(|head| head.epoch == epoch && head.driver == Some(store.holders.me)) {
                Some(head) if head.cancel_requested => Driving::CancelRequested,
                Some(_) => Driving::On,
                None => Driving::Lost,
            })
        })
        .await
    }

    async fn commit(&self, run: &RunKey, epoch: Epoch, commit: Commit) -> Result<bool> {
        let run = run.clone();
        let ends = commit.run.as_ref().is_some_and(|run| run.status != Status::Running);
        self.step(if ends { Access::Durable } else { Access::Write }, move |store| {
            let Some(head) = store.head(&run)?.filter(|head| head.epoch == epoch) else { return Ok(false) };
            match commit.run {
                // A late record does not undo the run's end.
                Some(record) if head.running || ends => write_record(store, head.id, record)?,
                _ => drop(store.execute("UPDATE runs SET committed_at = ? WHERE id = ?", [now(), head.id])?),
            }
            if !head.purged {
                commit.tasks.iter().try_for_each(|task| write_task(store, head.id, task))?;
            }
            write_log(store, head.id, &commit.log)?;
            for (name, annex) in &commit.annexes {
                store.execute("REPLACE INTO annexes VALUES (?, ?, ?)", params![head.id, name, &annex[..]])?;
            }
            Ok(true)
        })
        .await
    }

    async fn request_cancel(&self, run: &RunKey) -> Result<bool> {
        let run = run.clone();
        self.step(Access::Write, move |store| match store.head(&run)? {
            Some(head) if head.running && store.is_alive(head.driver)? => {
                Ok(store.execute("UPDATE runs SET cancel = 1 WHERE id = ?", [head.id])? > 0)
            }
            _ => Ok(false),
        })
        .await
    }

    async fn run(&self, run: &RunKey) -> Result<Option<Run>> {
        let run = run.clone();
        let found = self.read_runs(move |store| {
            let sql = "SELECT record, driver, purged FROM runs WHERE account = ? AND project = ? AND name = ?";
            store.all(sql, params![run.project.account, run.project.name, run.id], |row| read_run(store, row))
        });
        Ok(found.await?.pop())
    }

    async fn runs_page(&self, project: &Project, skip: usize, most: usize) -> Result<Vec<Run>> {
        let (project, skip, most) = (project.clone(), integer(skip), integer(most));
        self.read_runs(move |store| {
            let sql = "SELECT record, driver, purged FROM runs WHERE account = ? AND project = ?
                       ORDER BY started_at DESC, id DESC LIMIT ? OFFSET ?";
            store.all(sql, params![project.account, project.name, most, skip], |row| read_run(store, row))
        })
        .await
    }

    async fn watermarks(&self, project: &Project, pipeline: &str) -> Result<Watermarks> {
        let (project, pipeline) = (project.clone(), pipeline.to_owned());
        self.step(Access::Read, move |store| {
            let sql = "SELECT record, node FROM watermarks WHERE account = ? AND project = ? AND pipeline = ?";
            let params = params![project.account, project.name, pipeline];
            Ok(store.all(sql, params, |row| Ok((row.get(1)?, record(row)?)))?.into_iter().collect())
        })
        .await
    }

    async fn launch(&self, run: &RunKey) -> Result<Option<Launch>> {
        let run = run.clone();
        self.step(Access::Read, move |store| {
            let Some(head) = store.head(&run)? else { return Ok(None) };
            store.first("SELECT record FROM launches WHERE run = ?", [head.id], record)
        })
        .await
    }

    async fn task_records(&self, run: &RunKey) -> Result<Vec<TaskRecord>> {
        let run = run.clone();
        self.step(Access::Read, move |store| {
            let Some(head) = store.head(&run)? else { return Ok(Vec::new()) };
            store.all("SELECT record FROM tasks WHERE run = ? ORDER BY stage, start", [head.id], record)
        })
        .await
    }

    async fn log_page(&self, run: &RunKey, skip: usize, most: usize) -> Result<(Vec<LogLine>, usize)> {
        let (run, skip, most) = (run.clone(), integer(skip), integer(most));
        self.step(Access::Read, move |store| {
            let Some(head) = store.head(&run)? else { return Ok((Vec::new(), 0)) };
            let sql = "SELECT record FROM log WHERE run = ? AND line > ? ORDER BY line LIMIT ?";
            let lines = store.all(sql, [head.id, skip, most], record)?;
            let sql = "SELECT line FROM log WHERE run = ? ORDER BY line DESC LIMIT 1";
            let last: Option<i64> = store.first(sql, [head.id], |row| Ok(row.get(0)?))?;
            Ok((lines, last.unwrap_or(0) as usize))
        })
        .await
    }

    async fn encoded_annex(&self, run: &RunKey, name: &str) -> Result<Option<Bytes>> {
        let (run, name) = (run.clone(), name.to_owned());
        self.step(Access::Read, move |store| {
            let Some(head) = store.head(&run)? else { return Ok(None) };
            let sql = "SELECT record FROM annexes WHERE run = ? AND name = ?";
            store.first(sql, params![head.id, name], |row| Ok(row.get::<_, Vec<u8>>(0)?.into()))
        })
        .await
    }

    async fn expired(&self, retention: Duration) -> Result<Vec<RunKey>> {
        self.step(Access::Read, move |store| {
            let sql = "SELECT account, project, name, driver FROM runs
                       WHERE purged = 0 AND (status = 'succeeded' OR committed_at < ?) ORDER BY id";
            let runs = store.all(sql, [now() - nanos(retention)], |row| {
                let key = RunKey { project: Project { account: row.get(0)?, name: row.get(1)? }, id: row.get(2)? };
                Ok((!store.is_alive(row.get(3)?)?).then_some(key))
            })?;
            Ok(runs.into_iter().flatten().collect())
        })
        .await
    }

    async fn purge(&self, run: &RunKey) -> Result<bool> {
        let run = run.clone();
        // Its blobs go next, so it must not come back after a power cut.
        self.step(Access::Bulk, move |store| {
            let Some(head) = store.kept(&run)? else { return Ok(true) };
            if store.is_alive(head.driver)? {
                return Ok(false);
            }
            store.execute("UPDATE runs SET purged = 1, driver = NULL WHERE id = ?", [head.id])?;
            journal::remove_segments(store, head.id)?;
            for table in ["launches", "tasks", "leases", "pages", "budgets", "shared_reads"] {
                store.execute(&format!("DELETE FROM {table} WHERE run = ?"), [head.id])?;
            }
            store.shrink()?;
            Ok(true)
        })
        .await
    }
}

impl Sqlite {
    /// A driver may end its run and exit between the reading of the record and the look at its lock.
    /// So a run that seems killed is read again.
    async fn read_runs(&self, read: impl Fn(&Store) -> Outcome<Vec<Run>> + Clone + Send + 'static) -> Result<Vec<Run>> {
        let runs = self.step(Access::Read, read.clone()).await?;
        if runs.iter().any(|run| run.status == Status::Killed) { self.step(Access::Read, read).await } else { Ok(runs) }
    }
}

fn refuse_to_begin(store: &Store, run: &Run, stored: Option<Head>) -> Outcome<()> {
    let refusal = match stored {
        None if run.generation <= 1 => return Ok(()),
        None => Refusal::Missing,
        Some(head) if head.purged => Refusal::Purged,
        Some(head) if store.is_alive(head.driver)? => Refusal::Live,
        Some(head) if head.generation.checked_add(1) != Some(run.generation) => Refusal::MovedOn,
        Some(_) => return Ok(()),
    };
    Err(refusal.to_begin(run).into())
}

fn refuse_rival(store: &Store, run: &Run) -> Outcome<()> {
    let sql = "SELECT name, driver FROM runs INDEXED BY runs_kept
               WHERE purged = 0 AND account = ? AND project = ? AND pipeline = ? AND driver IS NOT NULL";
    let params = params![run.key.project.account, run.key.project.name, run.pipeline];
    for (rival, driver) in store.all(sql, params, |row| Ok((row.get::<_, String>(0)?, row.get(1)?)))? {
        if store.is_alive(driver)? {
            return Err(Refusal::Rival(rival).to_begin(run).into());
        }
    }
    Ok(())
}

/// Makes this holder the driver of the run's new generation. Gives the run's row and its epoch.
fn drive(store: &Store, run: &Run) -> Outcome<(i64, Epoch)> {
    let sql = "INSERT INTO runs (account, project, name, pipeline, started_at, generation, driver)
               VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
               ON CONFLICT DO UPDATE
               SET pipeline = ?4, started_at = ?5, generation = ?6, driver = ?7, epoch = epoch + 1, cancel = 0
               RETURNING id, epoch";
    let RunKey { project, id } = &run.key;
    let started_at = run.started_at.timestamp_nanos_opt().unwrap_or(i64::MAX);
    let params = params![project.account, project.name, id, run.pipeline, started_at, run.generation, store.holders.me];
    let (id, epoch): (i64, i64) = store.connection.query_row(sql, params, |row| row.try_into())?;
    Ok((id, epoch.cast_unsigned()))
}

fn keep_finished_tasks(store: &Store, run: i64, stages: &[Digest]) -> Outcome<()> {
    store.execute("DELETE FROM tasks WHERE run = ? AND NOT finished", [run])?;
    for stored in store.all("SELECT DISTINCT stage FROM tasks WHERE run = ?", [run], |row| Ok(row.get(0)?))? {
        if !stages.contains(&Digest(u128::from_be_bytes(stored))) {
            store.execute("DELETE FROM tasks WHERE run = ? AND stage = ?", params![run, stored])?;
        }
    }
    Ok(())
}

fn write_record(store: &Store, id: i64, mut run: Run) -> Outcome<()> {
    let driven = run.status == Status::Running;
    for (node, mark) in run.watermarks.iter().filter(|_| run.status == Status::Succeeded) {
        let Project { account, name } = &run.key.project;
        let params = params![account, name, run.pipeline, node, &mark.encode()[..]];
        store.execute("REPLACE INTO watermarks VALUES (?, ?, ?, ?, ?)", params)?;
    }
    if run.status == Status::Killed {
        run.status = Status::Running;
    }
    let sql = "UPDATE runs SET record = ?, status = ?, halt = ?, committed_at = ?, driver = iif(?, driver, NULL)
               WHERE id = ?";
    let params = params![&run.encode()[..], run.status.as_str(), run.halt.map(halt_name), now(), driven, id];
    store.execute(sql, params).map(drop)
}

fn write_task(store: &Store, run: i64, task: &TaskRecord) -> Outcome<()> {
    let sql = "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET finished = ?4, record = ?5";
    let params =
        params![run, task.stage.bytes(), task.start.to_be_bytes(), task.finished.is_some(), &task.encode()[..]];
    store.execute(sql, params).map(drop)
}

fn write_log(store: &Store, run: i64, lines: &[LogLine]) -> Outcome<()> {
    let lines: Vec<_> = lines.iter().map(Format::encode).collect();
    let sql = "UPDATE runs SET last_logged = ?2 WHERE id = ?1 AND last_logged IS NOT ?2";
    if lines.is_empty() || store.execute(sql, params![run, Digest::of_all(&lines).bytes()])? == 0 {
        return Ok(());
    }
    let sql = "SELECT coalesce(max(line), 0) FROM log WHERE run = ?";
    let last: i64 = store.first(sql, [run], |row| Ok(row.get(0)?))?.unwrap_or(0);
    let mut insert = store.connection.prepare_cached("INSERT INTO log VALUES (?, ?, ?)")?;
    for (number, line) in (last + 1..).zip(lines) {
        insert.execute(params![run, number, &line[..]])?;
    }
    Ok(())
}

fn read_run(store: &Store, row: &Row) -> Outcome<Run> {
    let mut run: Run = record(row)?;
    run.purged = row.get(2)?;
    if run.status == Status::Running && !store.is_alive(row.get(1)?)? {
        run.status = Status::Killed;
    }
    Ok(run)
}

fn integer(count: usize) -> i64 {
    count.try_into().unwrap_or(i64::MAX)
}
