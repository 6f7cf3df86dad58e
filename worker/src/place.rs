//! A task's place in a worker: its turn among its stage's tasks, its share of the floor, and its delivery.
//!
//! While a delivery is unsettled the queue sends no more. So a worker holds one task of calls in waiting, and tasks
//! go to whichever worker is next to need one. From its claim on, a task is kept alive by its lease alone.

use std::sync::Arc;
use std::time::Duration;

use rowcrew_contract::graph::{Intake, Pace, Stage};
use rowcrew_contract::ports::Receipt;
use rowcrew_contract::task::Task;
use tokio::sync::{OwnedRwLockReadGuard, OwnedRwLockWriteGuard, RwLock, oneshot};
use tokio::task::JoinHandle;

use crate::Worker;
use crate::job::JobCell;

/// A task whose turn is slow to come stops keeping other runs' tasks away.
const LONGEST_HOLD: Duration = Pace::SLICE_TIME.saturating_add(Duration::from_millis(500));

pub(crate) struct Place {
    floor: Arc<RwLock<()>>,
    shared: Option<OwnedRwLockReadGuard<()>>,
    whole: Option<OwnedRwLockWriteGuard<()>>,
    turn: Turn,
    receipt: Option<Box<dyn Receipt>>,
    settling: Option<JoinHandle<()>>,
}

/// Dropping it lets the next task of the stage begin its calls. Nothing is ever sent on its channels.
#[derive(Default)]
pub(crate) struct Turn {
    before: Option<oneshot::Receiver<()>>,
    _over: Option<oneshot::Sender<()>>,
    waiting: Option<oneshot::Sender<()>>,
}

impl Place {
    /// Taken as the task arrives, so that calls leave in the order in which their tasks came.
    pub fn take(worker: &Worker, job: &JobCell, task: &Task, receipt: Box<dyn Receipt>) -> Self {
        let shared = worker.floor.clone().try_read_owned().ok().filter(|_| !task.alone);
        let mut turn = Turn::default();
        // One that has to wait for the floor stays out of the line, where others on the floor would wait for it.
        if shared.is_some() {
            let (over, next) = oneshot::channel();
            turn = Turn { before: job.line_up(task.attempt.task.stage, next), _over: Some(over), waiting: None };
        }
        Self { floor: worker.floor.clone(), shared, whole: None, turn, receipt: Some(receipt), settling: None }
    }

    /// Waits for the floor.
    pub async fn enter(&mut self, stage: &Stage, task: &Task) -> Turn {
        if let Intake::Paced(pace) = &stage.intake
            && let Some(receipt) = self.receipt.take()
        {
            let (waiting, turn_has_come) = oneshot::channel();
            // It takes several small tasks to fill the slots.
            let rows: u64 = task.pieces.iter().map(|piece| piece.rows).sum();
            self.turn.waiting = (rows >= u64::from(pace.concurrency) * pace.batch).then_some(waiting);
            self.settling = Some(tokio::spawn(async move {
                let _ = tokio::time::timeout(LONGEST_HOLD, turn_has_come).await;
                receipt.done().await;
            }));
        }
        if task.alone {
            self.whole = Some(self.floor.clone().write_owned().await);
        } else if self.shared.is_none() {
            self.shared = Some(self.floor.clone().read_owned().await);
        }
        std::mem::take(&mut self.turn)
    }

    pub async fn leave(self) {
        let Self { turn, receipt, settling, .. } = self;
        drop(turn);
        if let Some(receipt) = receipt {
            receipt.done().await;
        }
        if let Some(settling) = settling {
            let _ = settling.await;
        }
    }
}

impl Turn {
    pub async fn comes(&mut self) {
        if let Some(before) = self.before.take() {
            let _ = before.await;
        }
        self.waiting = None;
    }
}
