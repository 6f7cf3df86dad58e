//! What all of a worker's tasks for one calling node share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU32, Ordering};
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
    unreachable_in_a_row: AtomicU32,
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
                unreachable_in_a_row: AtomicU32::new(0),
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

    /// Notes how a call ended, and gives the run's error if the connection now counts as down.
    pub fn note_end(&self, failure: Option<&CallFailure>) -> Option<Error> {
        let Some(failure) = failure.filter(|failure| failure.unreachable) else {
            self.unreachable_in_a_row.store(0, Ordering::Relaxed);
            return None;
        };
        (self.unreachable_in_a_row.fetch_add(1, Ordering::Relaxed) + 1 >= Self::DOWN_AFTER).then(|| {
            let cause = format!(
                "{} calls in a row could not connect or got 401; the last: {}",
                Self::DOWN_AFTER,
                failure.error.cause
            );
            Error::new(Code::ConnectionDown, cause).mend("check the API's address and the credentials, then resume")
        })
    }
}
