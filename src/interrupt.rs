//! Ctrl-C and SIGTERM.

use std::io;
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream, StreamExt};
use rowcrew_contract::{Error, Result};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::terminal;

/// A wrapper such as `timeout` passes one signal on twice, within this time.
const ECHO: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Signal {
    CtrlC,
    #[cfg(unix)]
    Terminate,
}

/// From now on the first signal cancels the token, and a Ctrl-C after that ends the process at once.
pub fn listen() -> Result<CancellationToken> {
    let mut signals = signals().map_err(|error| Error::io("listen for Ctrl-C", &error))?;
    let interrupted = CancellationToken::new();
    let token = interrupted.clone();
    tokio::spawn(async move {
        signals.next().await;
        let first = Instant::now();
        token.cancel();
        while let Some(signal) = signals.next().await {
            if signal == Signal::CtrlC && first.elapsed() > ECHO {
                terminal::note("\nStopped at once. `rowcrew status` lists any writes whose outcome is now unknown.");
                std::process::exit(Exit::Interrupted as i32);
            }
        }
    });
    Ok(interrupted)
}

#[cfg(unix)]
fn signals() -> io::Result<BoxStream<'static, Signal>> {
    use tokio::signal::unix::{SignalKind, signal};
    let each = |kind, name: Signal| {
        signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)).map(move |()| name))
    };
    let (ctrl_c, terminate) = (SignalKind::interrupt(), SignalKind::terminate());
    Ok(stream::select(each(ctrl_c, Signal::CtrlC)?, each(terminate, Signal::Terminate)?).boxed())
}

#[cfg(windows)]
fn signals() -> io::Result<BoxStream<'static, Signal>> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).map(|()| Signal::CtrlC).boxed())
}
