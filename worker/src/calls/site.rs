//! What all of a worker's tasks for one calling node share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use rowcrew_contract::ids::Digest;
use rowcrew_contract::ports::Origin;
use rowcrew_contract::{Code, Error, Result};
use rowcrew_gate::Gate;
use rowcrew_nodes::{CallFailure, CallProfile, Caller, Calling};
use tokio::sync::Semaphore;

use crate::blocking;
use crate::task::Running;

pub(crate) struct Site {
    pub name: String,
    pub profile: CallProfile,
    pub caller: Arc<dyn Caller>,
    /// One for each call that is being made, its waits between tries included.
    pub slots: Semaphore,
    /// One for each write whose intent may be stored and whose outcome is not. It bounds what a crash leaves unknown.
    pub unrecorded: Arc<Semaphore>,
    /// The identical reads that a task here is making for the others.
    pub shared_reads: Mutex<HashSet<Digest>>,
    /// Its limits are in use only while a task holds it.
    gate: tokio::sync::Mutex<Weak<Gate>>,
    /// Its latest call here could not connect, or got 401.
    is_in_streak: AtomicBool,
}

impl Site {
    const DOWN_AFTER: u32 = 100;

    pub async fn of(running: &Running, calling: &Arc<dyn Calling>) -> Result<Arc<Self>> {
        let id = running.head()?.0;
        let (context, calling) = (running.job.context(id), calling.clone());
        let connect = blocking(move || {
            let profile = calling.profile().clone();
            Ok(Self {
                caller: calling.connect(&context)?,
                name: context.node,
                slots: Semaphore::new(profile.concurrency as usize),
                unrecorded: Arc::new(Semaphore::new(2 * profile.concurrency as usize)),
                shared_reads: Mutex::default(),
                gate: Default::default(),
                is_in_streak: false.into(),
                profile,
            })
        });
        running.job.sites.get(id, connect).await
    }

    pub async fn gate(&self, running: &Running) -> Result<Arc<Gate>> {
        let mut held = self.gate.lock().await;
        if let Some(gate) = held.upgrade() {
            return Ok(gate);
        }
        let limits = &self.profile.limits;
        let origin = Origin { account: running.job.run.project.account.clone(), address: limits.origin.clone() };
        let gate = Arc::new(running.worker.gates.open(origin, limits.spacing, limits.max_in_flight).await?);
        *held = Arc::downgrade(&gate);
        Ok(gate)
    }

    /// Notes how a call ended, and gives the run's error if the connection now counts as down. All workers add to one
    /// streak, and it ends when one of those that added gets through.
    pub async fn note_end(&self, running: &Running, failure: Option<&CallFailure>) -> Result<Option<Error>> {
        let failure = failure.filter(|failure| failure.unreachable);
        if !self.is_in_streak.swap(failure.is_some(), Ordering::Relaxed) && failure.is_none() {
            return Ok(None);
        }
        // It is kept as a budget, under a name that no node can have.
        let streak = format!(".unreachable.{}.{}", running.task.attempt.generation, self.name);
        let calls = if failure.is_some() { 1 } else { -i64::from(Self::DOWN_AFTER) };
        let most = Some(u64::from(Self::DOWN_AFTER) - 1);
        let is_short = running.worker.ports.state.spend(&running.job.run, &streak, calls, most).await?;
        Ok(failure.filter(|_| !is_short).map(|failure| {
            let cause = format!(
                "{} calls in a row could not connect or got 401; the last: {}",
                Self::DOWN_AFTER,
                failure.error.cause
            );
            Error::new(Code::ConnectionDown, cause).mend("check the API's address and the credentials, then resume")
        }))
    }
}
