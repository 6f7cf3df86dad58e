//! Runs: their records, drivers, tasks and logs.

use std::sync::LazyLock;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use deadpool_redis::redis::Script;
use rowcrew_contract::Result;
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::{Digest, Project, RunKey};
use rowcrew_contract::ports::{Commit, Driving, Epoch, Runs};
use rowcrew_contract::run::{Launch, LogLine, Run, Status, TaskRecord, Watermark, Watermarks};

use super::leases::halt_name;
use super::step::corrupt;
use super::{Redis, Step, durability, script};
use crate::refusal::Refusal;

static RUNS: LazyLock<Script> = script!("runs.lua");

/// A record, whether the run is purged, and whether it has a live driver.
type View = (Vec<u8>, bool, bool);

#[async_trait]
impl Runs for Redis {
    async fn begin(&self, run: &Run, launch: &Launch, exclusive: bool, term: Duration) -> Result<Epoch> {
        if !self.allow_volatile {
            durability::refuse_writes_if_volatile(&self.holder.link, launch).await?;
        }
        let stages: Vec<String> = launch.graph.stages.iter().map(|stage| stage.fingerprint.to_string()).collect();
        let step = self.on_run("begin", &run.key);
        let step = with_record(step.with((run.generation, &run.pipeline, run.started_at.timestamp_micros())), run);
        let is_submitted = !launch.submission.files.is_empty();
        let step = step.with((&launch.encode()[..], exclusive, is_submitted)).with_time(term).with(stages);
        let (epoch, refusal, rival): (Epoch, String, String) = step.send().await?;
        let refusal = match refusal.as_str() {
            "" => return Ok(epoch),
            "missing" => Refusal::Missing,
            "purged" => Refusal::Purged,
            "live" => Refusal::Live,
            "moved on" => Refusal::MovedOn,
            _ => Refusal::Rival(run_key(&rival)?.id),
        };
        Err(refusal.to_begin(run))
    }

    async fn take_over(&self, run: &RunKey, term: Duration) -> Result<Option<Epoch>> {
        let epoch: Epoch = self.on_run("take_over", run).with_time(term).send().await?;
        Ok((epoch > 0).then_some(epoch))
    }

    async fn orphans(&self) -> Result<Vec<RunKey>> {
        run_keys(self.holder.step(&RUNS, "orphans")).await
    }

    async fn unended(&self) -> Result<Vec<Run>> {
        self.holder.step(&RUNS, "unended").send::<Vec<View>>().await?.into_iter().map(read_run).collect()
    }

    async fn renew_run(&self, run: &RunKey, epoch: Epoch, term: Duration) -> Result<Driving> {
        Ok(match self.on_run("renew_run", run).with(epoch).with_time(term).send::<String>().await?.as_str() {
            "on" => Driving::On,
            "cancel" => Driving::CancelRequested,
            _ => Driving::Lost,
        })
    }

    async fn commit(&self, run: &RunKey, epoch: Epoch, commit: Commit) -> Result<bool> {
        let step = self.on_run("commit", run).with((epoch, commit.run.is_some()));
        let step = commit.run.iter().fold(step, with_record);
        let succeeded = commit.run.iter().filter(|run| run.status == Status::Succeeded);
        let marks: Vec<_> = succeeded.flat_map(|run| &run.watermarks).collect();
        let step = step.with(marks.len());
        let step = marks.iter().fold(step, |step, (node, mark)| step.with((node, &mark.encode()[..])));
        let step = step.with(commit.tasks.len());
        let step = commit.tasks.iter().fold(step, |step, task| {
            step.with((format!("{}-{}", task.stage, task.start), task.finished.is_some(), &task.encode()[..]))
        });
        let step = step.with(commit.annexes.len());
        let step = commit.annexes.iter().fold(step, |step, (name, annex)| step.with((name, &annex[..])));
        let lines: Vec<_> = commit.log.iter().map(Format::encode).collect();
        let step = step.with(Digest::of_all(&lines).to_string());
        lines.iter().fold(step, |step, line| step.with(&line[..])).send().await
    }

    async fn request_cancel(&self, run: &RunKey) -> Result<bool> {
        self.on_run("request_cancel", run).send().await
    }

    async fn run(&self, run: &RunKey) -> Result<Option<Run>> {
        self.on_run("run", run).send::<Option<View>>().await?.map(read_run).transpose()
    }

    async fn runs_page(&self, project: &Project, skip: usize, most: usize) -> Result<Vec<Run>> {
        let step = self.holder.step(&RUNS, "runs").with(format!("{}/{}", project.account, project.name));
        let step = step.with(ends_of_page(skip, most));
        step.send::<Vec<View>>().await?.into_iter().map(read_run).collect()
    }

    async fn watermarks(&self, project: &Project, pipeline: &str) -> Result<Watermarks> {
        let step =
            self.holder.step(&RUNS, "watermarks").with(format!("{}/{}/{pipeline}", project.account, project.name));
        let marks: Vec<(String, Vec<u8>)> = step.send().await?;
        marks.into_iter().map(|(node, mark)| Ok((node, Watermark::decode(&mark)?))).collect()
    }

    async fn launch(&self, run: &RunKey) -> Result<Option<Launch>> {
        self.on_run("launch", run).send::<Option<Vec<u8>>>().await?.as_deref().map(Launch::decode).transpose()
    }

    async fn task_records(&self, run: &RunKey) -> Result<Vec<TaskRecord>> {
        let mut tasks: Vec<TaskRecord> = records(self.on_run("task_records", run)).await?;
        tasks.sort_by_key(|task| (task.stage, task.start));
        Ok(tasks)
    }

    async fn log_page(&self, run: &RunKey, skip: usize, most: usize) -> Result<(Vec<LogLine>, usize)> {
        let (lines, all): (Vec<Vec<u8>>, usize) = self.on_run("log", run).with(ends_of_page(skip, most)).send().await?;
        Ok((lines.iter().map(|line| LogLine::decode(line)).collect::<Result<_>>()?, all))
    }

    async fn encoded_annex(&self, run: &RunKey, name: &str) -> Result<Option<Bytes>> {
        Ok(self.on_run("annex", run).with(name).send::<Option<Vec<u8>>>().await?.map(Bytes::from))
    }

    async fn expired(&self, retention: Duration) -> Result<Vec<RunKey>> {
        run_keys(self.holder.step(&RUNS, "expired").with_time(retention)).await
    }

    async fn purge(&self, run: &RunKey) -> Result<bool> {
        self.on_run("purge", run).send().await
    }
}

impl Redis {
    fn on_run(&self, step: &str, run: &RunKey) -> Step<'_> {
        self.holder.step(&RUNS, step).with_run(run)
    }
}

fn with_record<'a>(step: Step<'a>, run: &Run) -> Step<'a> {
    let record = match run.status {
        Status::Killed => Run { status: Status::Running, ..run.clone() }.encode(),
        _ => run.encode(),
    };
    step.with((run.status.as_str(), halt_name(run.halt), &record[..]))
}

fn read_run((record, purged, is_driven): View) -> Result<Run> {
    let run = Run::decode(&record)?;
    let status = if run.status == Status::Running && !is_driven { Status::Killed } else { run.status };
    Ok(Run { status, purged, ..run })
}

async fn records<T: Format>(step: Step<'_>) -> Result<Vec<T>> {
    step.send::<Vec<Vec<u8>>>().await?.iter().map(|record| T::decode(record)).collect()
}

async fn run_keys(step: Step<'_>) -> Result<Vec<RunKey>> {
    step.send::<Vec<String>>().await?.iter().map(|name| run_key(name)).collect()
}

fn run_key(name: &str) -> Result<RunKey> {
    match name.splitn(3, '/').collect::<Vec<_>>()[..] {
        [account, name, id] => {
            Ok(RunKey { project: Project { account: account.into(), name: name.into() }, id: id.into() })
        }
        _ => Err(corrupt("a run's name")),
    }
}

/// Both are included, so an empty page is one that ends before it begins.
fn ends_of_page(skip: usize, most: usize) -> (u32, u32) {
    let index = |place: usize| place.try_into().unwrap_or(u32::MAX);
    most.checked_sub(1).map_or((1, 0), |others| (index(skip), index(skip.saturating_add(others))))
}
