//! Runs an engine on a thread of its own, whose stack has a known size, and watches the time from outside.

use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use rowcrew_contract::{Code, Error, Limits, Result};

/// For the code's own calls. The thread has as much again for ours.
pub const STACK_BYTES: usize = 15 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// The engine looks up only every so many steps, and a step may be slow. It is then left to end by itself.
const GRACE: Duration = Duration::from_secs(1);

/// What an engine and its watcher tell each other.
#[derive(Default)]
pub struct Signals {
    pub row: AtomicUsize,
    pub must_stop: AtomicBool,
}

pub enum Ended {
    Done,
    /// It did not stop when its time was up at this row.
    Stuck(usize),
}

/// `work` hands its results to `take`, and is told whether to go on. Its time starts anew with each row.
pub fn watch<T: Send + 'static>(
    limits: &Limits,
    is_cancelled: &dyn Fn() -> bool,
    work: impl FnOnce(Arc<Signals>, &dyn Fn(T) -> bool) + Send + 'static,
    mut take: impl FnMut(T) -> Result<ControlFlow<()>>,
) -> Result<Ended> {
    let (signals, (sender, results)) = (Arc::<Signals>::default(), mpsc::sync_channel(0));
    let (theirs, _stop) = (signals.clone(), StopOnDrop(&signals));
    let thread = spawn(move || work(theirs, &|result| sender.send(result).is_ok()))?;
    let (allowed, mut row, mut since) = (Duration::from_millis(limits.code_millis), 0, Instant::now());
    loop {
        match results.recv_timeout(LOOK_EVERY) {
            Ok(result) => match take(result)? {
                ControlFlow::Break(()) => return Ok(Ended::Done),
                ControlFlow::Continue(()) => since = Instant::now(),
            },
            Err(RecvTimeoutError::Disconnected) => return thread.join().map(|()| Ended::Done).map_err(|_| crashed()),
            Err(RecvTimeoutError::Timeout) => {}
        }
        if is_cancelled() {
            return Err(Error::new(Code::Cancelled, "the run was cancelled"));
        }
        if row != signals.row.load(Relaxed) && !signals.must_stop.load(Relaxed) {
            (row, since) = (signals.row.load(Relaxed), Instant::now());
        }
        match since.elapsed().checked_sub(allowed) {
            Some(late) if late > GRACE && signals.must_stop.load(Relaxed) => return Ok(Ended::Stuck(row)),
            Some(_) => signals.must_stop.store(true, Relaxed),
            None => {}
        }
    }
}

/// For work that runs none of the user's code.
pub fn apart<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    spawn(work)?.join().map_err(|_| crashed())?
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<std::thread::JoinHandle<T>> {
    let thread = std::thread::Builder::new().name("code".into()).stack_size(2 * STACK_BYTES);
    // Reading another node's rows needs the runtime.
    let runtime = tokio::runtime::Handle::try_current().ok();
    let work = move || {
        let _entered = runtime.as_ref().map(tokio::runtime::Handle::enter);
        work()
    };
    thread.spawn(work).map_err(|error| Error::io("start a thread for the code", &error))
}

fn crashed() -> Error {
    Error::internal("the JavaScript engine has crashed")
}

struct StopOnDrop<'a>(&'a Signals);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.must_stop.store(true, Relaxed);
    }
}
