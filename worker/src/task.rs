//! One attempt at one task, from its claim to its report.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Duration;

use futures::task::AtomicWaker;
use parking_lot::Mutex;
use rowcrew_contract::annex::FailedRows;
use rowcrew_contract::graph::{Stage, Step};
use rowcrew_contract::ids::Attempt;
use rowcrew_contract::task::{Lane, News, Report, Tally, Task};
use rowcrew_contract::timing::Timed;
use rowcrew_contract::{Error, Result};
use rowcrew_nodes::RunContext;
use rowcrew_plan::{Binding, BoundNode, Learned, NodeId};
use rowcrew_rows::{Positions, RowFailure};
use tokio::runtime::Handle;
use tokio::sync::Notify;
use tokio_util::sync::CancellationToken;

use crate::gap::Excuses;
use crate::job::{Job, JobCell};
use crate::meter::Meter;
use crate::place::{Place, Turn};
use crate::stopwatch::Stopwatch;
use crate::watch::{NodeWatch, TaskWatch};
use crate::{Worker, steps};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// One more death fails the run of a task that runs alone, unless the coordinator has heard of its progress.
const PROGRESS_ALONE_EVERY: Duration = Duration::from_millis(5);

/// All that a step works with.
pub(crate) struct Running {
    pub worker: Arc<Worker>,
    pub cell: Arc<JobCell>,
    pub job: Arc<Job>,
    pub binding: Arc<Binding>,
    pub task: Task,
    /// The stage's nodes.
    pub nodes: Vec<NodeId>,
    /// Once cancelled, no call starts.
    pub stop: CancellationToken,
    /// How many of its calls are being made.
    pub slots_held: AtomicUsize,
    /// For a Loop that waits to see its last calls begun.
    pub slot_taken: AtomicWaker,
    pub meter: Arc<Meter>,
    pub stopwatch: Arc<Stopwatch>,
    pub watch: NodeWatch,
    pub excuses: Excuses,
    /// What stops the run, and the row that it belongs to. The earliest row speaks.
    stopper: Mutex<Option<(Option<usize>, Error)>>,
    failing: Notify,
}

pub(crate) async fn attend(worker: Arc<Worker>, cell: Arc<JobCell>, task: Task, lane: Lane, place: Place) {
    let (attempt, stopwatch) = (task.attempt.clone(), Arc::<Stopwatch>::default());
    let waited = TaskWatch::queue_wait(&task);
    let Some(claim) = worker.leases.claim(&attempt, &cell).await.transpose() else { return place.leave().await };
    let watch = TaskWatch::begin(&task, &*worker.ports.queue, lane, waited);
    let scope = watch.scope.clone();
    let news = match claim {
        Ok(lost) => {
            // Spawned, so that a panic is caught.
            let running = run(worker.clone(), cell.clone(), task, place, lost, stopwatch.clone());
            tokio::spawn(scope.clone().over(running)).await.map_err(Error::internal).flatten()
        }
        Err(error) => {
            place.leave().await;
            Err(error)
        }
    };
    let news = news.unwrap_or_else(|error| News::Failed { error, tally: Tally::default() });
    if matches!(news, News::Failed { .. }) {
        cell.fail();
    }
    watch.end(&news);
    let (timed, _in_transit) = stopwatch.take().await;
    scope.clone().over(report(&worker, &attempt, news, timed)).await;
    scope.over(worker.leases.release(&attempt)).await;
}

async fn run(
    worker: Arc<Worker>,
    cell: Arc<JobCell>,
    task: Task,
    mut place: Place,
    lost: CancellationToken,
    stopwatch: Arc<Stopwatch>,
) -> Result<News> {
    let news = async {
        let job = cell.job(&worker, &task.attempt).await?;
        let stage = job.launch.graph.stages.get(task.attempt.task.stage);
        let turn = place.enter(stage.ok_or_else(|| Error::internal("a task has no stage"))?, &task).await;
        if task.alone {
            report(&worker, &task.attempt, News::Progress(Tally::default()), None).await;
        }
        run_step(worker, cell, job, task, turn, lost, stopwatch).await
    };
    let news = news.await;
    place.leave().await;
    news
}

async fn run_step(
    worker: Arc<Worker>,
    cell: Arc<JobCell>,
    job: Arc<Job>,
    task: Task,
    turn: Turn,
    lost: CancellationToken,
    stopwatch: Arc<Stopwatch>,
) -> Result<News> {
    let stage = &job.launch.graph.stages[task.attempt.task.stage];
    let stop = cell.stop_token(stage);
    // After a failure other work goes on, as it may hold an earlier failed row. Only what others can see is held.
    if cell.is_cancelled() || (stop.is_cancelled() && matches!(stage.step, Step::Publish | Step::Deliver)) {
        return Ok(News::Stopped(Tally::default()));
    }
    let blame = |error: Error| match stage.nodes.first() {
        Some(node) => error.in_node(node),
        None => error,
    };
    let binding = job.binding(&worker, stage, &task.values).await.map_err(blame)?;
    let nodes = stage.nodes.iter().map(|name| job.program.id(name)).collect::<Result<_>>()?;
    let (slots_held, slot_taken, stopper, failing) = Default::default();
    let (meter, tasks_at_once) = (Arc::new(Meter::start()), worker.compute_tasks());
    let running = Arc::new(Running {
        worker,
        cell,
        job: job.clone(),
        binding,
        task,
        nodes,
        stop: stop.clone(),
        slots_held,
        slot_taken,
        stopwatch,
        meter: meter.clone(),
        watch: NodeWatch::begin(),
        excuses: Excuses::default(),
        stopper,
        failing,
    });
    let mut step = std::pin::pin!(steps::run(running.clone(), turn));
    let news = tokio::select! {
        news = &mut step => news.map(|news| meter.read_into(news, tasks_at_once)),
        () = lost.cancelled() => {
            stop.cancel();
            step.await
        }
    };
    let mut news = news.map_err(blame);
    if let Ok(News::Done(finished)) = &mut news {
        finished.tally.warnings.append(&mut running.excuses.lock());
    }
    running.watch.end(&running, &news);
    news
}

/// A report that cannot be sent is as one that was lost.
async fn report(worker: &Worker, attempt: &Attempt, news: News, timed: Option<Timed>) {
    let report = Report { attempt: attempt.clone(), news, timed };
    let (run, ports) = (&attempt.run, &worker.ports);
    if let Err(error) = async { ports.queue.publish_report(run, ports.blobs.pack(run, &report).await?).await }.await {
        tracing::warn!(%error, "a report could not be sent");
    }
}

impl Running {
    pub fn stage(&self) -> &Stage {
        &self.job.launch.graph.stages[self.task.attempt.task.stage]
    }

    /// The node that the stage's step applies to.
    pub fn head(&self) -> Result<(NodeId, &BoundNode)> {
        let id = *self.nodes.first().ok_or_else(|| Error::internal("a stage has no node"))?;
        Ok((id, self.binding.node(id)?))
    }

    /// For a node outside Loops, with its variables.
    pub fn context(&self, id: NodeId) -> Result<RunContext> {
        Ok(RunContext { parameters: self.binding.node(id)?.parameters.clone(), ..self.job.context(id) })
    }

    /// What the stage's `values` tell. It blocks.
    pub fn learned(&self) -> Result<Learned> {
        Handle::current().block_on(self.job.learned(&self.worker, self.stage(), &self.task.values))
    }

    /// Starts no further call for the run in this worker.
    pub fn halt(&self, row: Option<usize>, error: Error) {
        let mut stopper = self.stopper.lock();
        if stopper.as_ref().is_none_or(|(earliest, _)| row.is_some() && row < *earliest) {
            *stopper = Some((row, error));
        }
        self.stop.cancel();
        self.cell.fail();
        self.failing.notify_one();
    }

    pub fn stopper(&self) -> Option<Error> {
        self.stopper.lock().as_ref().map(|(_, error)| error.clone())
    }

    pub async fn tell_progress(&self, tally: impl Fn() -> Tally) -> Infallible {
        let (mut told, every) = (None, if self.task.alone { PROGRESS_ALONE_EVERY } else { PROGRESS_EVERY });
        loop {
            let is_failing = tokio::time::timeout(every, self.failing.notified()).await.is_ok();
            let news = match (self.stopper(), tally()) {
                (Some(error), _) if is_failing => News::Failing(error),
                (_, tally) if told.as_ref() == Some(&tally.counts) && self.stopwatch.is_empty() => continue,
                (_, tally) => {
                    told = Some(tally.counts.clone());
                    News::Progress(tally)
                }
            };
            // Spawned, as this future is dropped when the task ends, and no other report has these calls.
            let (worker, attempt) = (self.worker.clone(), self.task.attempt.clone());
            let (timed, in_transit) = self.stopwatch.take().await;
            tokio::spawn(async move {
                report(&worker, &attempt, news, timed).await;
                drop(in_transit);
            });
        }
    }

    /// A node's first failed row is always told, as it may be what the run's error names.
    pub fn failures_to_tell(&self, node: &str) -> usize {
        if self.task.listed.iter().any(|listed| listed == node) { 1 } else { FailedRows::MOST_OF_A_NODE }
    }

    /// Names the node and the row, which is numbered within this task.
    pub fn at_row(&self, id: NodeId, positions: &Positions, failure: &RowFailure) -> Error {
        let program = &self.job.program;
        let mut error = failure.error.clone().in_node(&program.nodes[id].name);
        error.row = Some(program.row_number(id, positions.get(failure.row), Some(failure.row as u64 + 1)));
        error
    }
}
