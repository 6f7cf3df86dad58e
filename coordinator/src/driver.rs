//! The scheduler's IO: it brings in reports and time, commits what was decided, and only then publishes it.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use chrono::Utc;
use futures::stream::BoxStream;
use futures::{FutureExt, StreamExt, future};
use rowcrew_contract::format::Format;
use rowcrew_contract::ids::RunKey;
use rowcrew_contract::ports::{Commit, Driving, Epoch};
use rowcrew_contract::run::{Launch, Level, LogLine, Run, Status};
use rowcrew_contract::task::{Notice, Report};
use rowcrew_contract::{Code, Error, Result};
use tokio::sync::watch;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::sync::CancellationToken;

use crate::annexes::Annexes;
use crate::scheduler::{Effects, Event, Scheduler};
use crate::unknown::Counted;
use crate::{Coordinator, scratch, telemetry};

/// How often progress is stored, the hold renewed, and a cancel request looked for.
const PULSE: Duration = Duration::from_millis(200);
const PATIENCE: Duration = Duration::from_secs(1);
const MOST_REPORTS_AT_ONCE: usize = 256;

/// Holds one run until it ends.
pub struct Driver {
    coordinator: Coordinator,
    run: Run,
    launch: Launch,
    epoch: Epoch,
    scheduler: Scheduler,
    annexes: Annexes,
    reports: BoxStream<'static, Bytes>,
    progress: watch::Sender<Run>,
    cancel: CancellationToken,
}

impl Driver {
    pub(crate) async fn new(coordinator: Coordinator, mut run: Run, launch: Launch, epoch: Epoch) -> Result<Self> {
        run.status = Status::Running;
        let reports = coordinator.ports.queue.reports(&run.key).await?;
        let mut records = coordinator.ports.state.task_records(&run.key).await?;
        scratch::forget_lost(&mut records, coordinator.ports.blobs.boot());
        let scheduler = Scheduler::new(&run, Arc::new(launch.graph.clone()), records, PATIENCE);
        let progress = watch::Sender::new(run.clone());
        let (annexes, cancel) = (Annexes::open(&coordinator.ports, &run, &launch).await?, CancellationToken::new());
        Ok(Self { coordinator, run, launch, epoch, scheduler, annexes, reports, progress, cancel })
    }

    /// Whether any of the run's connections obtains tokens.
    pub fn keeps_tokens(&self) -> Result<bool> {
        Ok(rowcrew_plan::Program::of_launch(&self.run.key, &self.launch)?.keeps_tokens())
    }

    pub fn key(&self) -> &RunKey {
        &self.run.key
    }

    pub(crate) fn epoch(&self) -> Epoch {
        self.epoch
    }

    /// The run's record: at first with preflight's warnings alone, then a few times a second.
    pub fn progress(&self) -> watch::Receiver<Run> {
        self.progress.subscribe()
    }

    /// Cancelling it starts no new call, and ends the run once those in flight are recorded.
    pub fn canceller(&self) -> CancellationToken {
        self.cancel.clone()
    }

    /// Gives the record of the ended run, which may have failed. An error is the coordinator's own: the state store
    /// failed, or another coordinator has the run.
    pub async fn drive(self) -> Result<Run> {
        telemetry::scope(&self.run).over(self.drive_to_end()).await
    }

    async fn drive_to_end(mut self) -> Result<Run> {
        let began = Instant::now();
        let mut pulse = tokio::time::interval_at(began + PULSE, PULSE);
        pulse.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut log = self.opening_lines();
        let mut events = vec![Event::Workers(self.coordinator.ports.queue.workers().await?)];
        // The first commit holds the nodes, by which a later driver knows that the opening lines are logged.
        let (mut is_cancelled, mut is_pulse) = (false, true);
        loop {
            let mut effects = self.scheduler.handle(began.elapsed(), events.drain(..));
            let said = |(node, level, message)| LogLine { node: Some(node), ..line(level, message) };
            log.extend(effects.lines.drain(..).map(said));
            log.extend(effects.log.drain(..).map(|(level, error)| line_about(level, &error)));
            let Some(deadline) = self.scheduler.next_deadline() else { return self.end(effects, log).await };
            events = self.carry_out(effects, std::mem::take(&mut log), std::mem::take(&mut is_pulse)).await?;
            let mut arrived = Vec::new();
            tokio::select! {
                biased;
                () = self.cancel.cancelled(), if !is_cancelled => {
                    is_cancelled = true;
                    events.push(Event::Cancel);
                }
                _ = pulse.tick() => {
                    is_pulse = true;
                    self.renew(&mut events).await?;
                }
                report = self.reports.next() => arrived.push(report.ok_or_else(|| self.lost())?),
                () = future::ready(()), if !events.is_empty() => {}
                () = tokio::time::sleep_until(began + deadline) => events.push(Event::Tick),
            }
            let waiting = std::iter::from_fn(|| self.reports.next().now_or_never().flatten());
            arrived.extend(waiting.take(MOST_REPORTS_AT_ONCE));
            for report in arrived {
                match self.coordinator.ports.blobs.unpack::<Report>(&report).await {
                    Ok(mut report) => {
                        self.annexes.take_calls(report.timed.take());
                        telemetry::note_report(&mut self.run, &report);
                        events.push(Event::Report(report));
                    }
                    Err(error) if error.code == Code::NewerFormat => {
                        events.push(Event::Unreadable(error.mend("upgrade the coordinators, then resume")));
                    }
                    // It is as one that was lost: its task's deadline sees to it.
                    Err(error) => tracing::error!(code = %error.code, %error, "a report was dropped"),
                }
            }
        }
    }

    /// Gives the answers to the lease checks.
    async fn carry_out(&mut self, effects: Effects, log: Vec<LogLine>, is_pulse: bool) -> Result<Vec<Event>> {
        let Effects { records, halt, mut tasks, checks, .. } = effects;
        let mut commit = Commit { tasks: records, log, ..Commit::default() };
        if telemetry::open_stages(&mut self.run, &tasks) || is_pulse || halt.is_some() {
            commit.annexes = self.annexes.due(self.scheduler.released_failures());
            self.scheduler.describe(&mut self.run);
            if *self.progress.borrow() != self.run {
                self.progress.send_replace(self.run.clone());
                commit.run = Some(self.run.clone());
            }
        }
        if commit.run.is_some() || !commit.tasks.is_empty() || !commit.log.is_empty() || !commit.annexes.is_empty() {
            self.commit(commit).await?;
        }
        let ports = &self.coordinator.ports;
        if let Some(halt) = halt {
            ports
                .queue
                .broadcast(Notice { run: self.run.key.clone(), generation: self.run.generation, halt }.encode())
                .await?;
        }
        let sending = telemetry::dispatch(&self.run, &*ports.queue, &mut tasks);
        let messages =
            future::try_join_all(tasks.iter().map(|(_, task)| ports.blobs.pack(&self.run.key, task))).await?;
        future::try_join_all(tasks.iter().zip(messages).map(|((lane, _), task)| ports.queue.publish_task(*lane, task)))
            .await?;
        drop(sending);
        let leases = future::try_join_all(checks.iter().map(|attempt| ports.state.lease(attempt))).await?;
        telemetry::note_leases(&checks, &leases);
        Ok(checks.into_iter().zip(leases).map(|(attempt, lease)| Event::Lease(attempt, lease)).collect())
    }

    async fn renew(&mut self, events: &mut Vec<Event>) -> Result<()> {
        let Coordinator { ports, term, .. } = &self.coordinator;
        match ports.state.renew_run(&self.run.key, self.epoch, *term).await? {
            Driving::On => {}
            Driving::CancelRequested => events.push(Event::Cancel),
            Driving::Lost => return Err(self.lost()),
        }
        events.push(Event::Workers(ports.queue.workers().await?));
        Ok(())
    }

    async fn end(mut self, effects: Effects, mut log: Vec<LogLine>) -> Result<Run> {
        self.scheduler.describe(&mut self.run);
        let Counted { by_node, new: newly_unknown } = self.store_unknown().await?;
        self.run.unknown_counts = by_node;
        self.run.ended_at = Some(Utc::now());
        // A preview leaves nothing to resume.
        if self.launch.submission.preview.is_none() {
            self.run.error = self.run.error.take().map(Error::of_run);
        }
        self.hold_back_watermarks().await?;
        for (name, node) in &self.run.nodes {
            let counts = node.counts;
            let message = format!("{} rows in, {} out, {} failed", counts.rows_in, counts.rows_out, counts.rows_failed);
            log.push(LogLine { node: Some(name.clone()), ..line(Level::Info, message) });
        }
        log.extend(
            self.run
                .error
                .iter()
                .filter(|_| self.run.status == Status::Failed)
                .map(|error| line_about(Level::Error, error)),
        );
        log.push(line(Level::Info, format!("run {}", self.run.status.as_str())));
        let annexes = self.annexes.last(&self.scheduler.final_failures());
        self.commit(Commit { run: Some(self.run.clone()), tasks: effects.records, log, annexes }).await?;
        telemetry::note_end(&self.run, &self.launch, newly_unknown);
        self.progress.send_replace(self.run.clone());
        Ok(self.run)
    }

    /// A long journal takes longer to read than the hold on the run lasts.
    async fn store_unknown(&mut self) -> Result<Counted> {
        let (lost, Self { coordinator, run, launch, epoch, .. }) = (&self.lost(), self);
        let (state, key, epoch) = (&coordinator.ports.state, &run.key, *epoch);
        let commit =
            |page| async move { state.commit(key, epoch, page).await?.then_some(()).ok_or_else(|| lost.clone()) };
        let holding = async {
            tokio::time::sleep(PULSE).await;
            while state.renew_run(key, epoch, coordinator.term).await? != Driving::Lost {
                tokio::time::sleep(PULSE).await;
            }
            Err(lost.clone())
        };
        tokio::select! { stored = coordinator.store_unknown(run, launch, commit) => stored, lost = holding => lost }
    }

    /// A run that began later may have got further, and a mark never goes back.
    async fn hold_back_watermarks(&mut self) -> Result<()> {
        let Run { key, pipeline, watermarks, .. } = &mut self.run;
        if !watermarks.is_empty() {
            let stored = self.coordinator.ports.state.watermarks(&key.project, pipeline).await?;
            watermarks.retain(|node, mark| stored.get(node).is_none_or(|stored| mark.supersedes(stored)));
        }
        Ok(())
    }

    async fn commit(&mut self, mut commit: Commit) -> Result<()> {
        scratch::note_boot(&mut commit.tasks, &self.launch.graph, self.coordinator.ports.blobs.boot());
        let is_held = self.coordinator.ports.state.commit(&self.run.key, self.epoch, commit).await?;
        if is_held { Ok(()) } else { Err(self.lost()) }
    }

    fn opening_lines(&self) -> Vec<LogLine> {
        let verb = match (self.run.nodes.is_empty(), self.run.generation) {
            (false, _) => return vec![line(Level::Info, "another coordinator took the run over".into())],
            (true, 1) => "started",
            (true, _) => "resumed",
        };
        let warnings = self.run.warnings.iter().map(|warning| line_about(Level::Warning, warning));
        let span = telemetry::span_of(&self.run).filter(|span| span.is_sampled());
        let trace = span.map(|span| format!(", in the trace {}", span.trace_id())).unwrap_or_default();
        [line(Level::Info, format!("run of `{}` {verb}{trace}", self.run.pipeline))]
            .into_iter()
            .chain(warnings)
            .collect()
    }

    fn lost(&self) -> Error {
        Error::new(Code::RunLive, format!("another process has taken over the run `{}`", self.run.key.id))
            .mend("follow it with `rowcrew status`")
    }
}

fn line(level: Level, message: String) -> LogLine {
    LogLine { at: Utc::now(), level, node: None, message }
}

fn line_about(level: Level, error: &Error) -> LogLine {
    let row = error.row.as_ref().map(|row| format!("{row}: ")).unwrap_or_default();
    LogLine { node: error.node.clone(), ..line(level, format!("{}: {row}{}", error.code, error.explanation())) }
}
