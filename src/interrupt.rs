//! Ctrl-C, SIGTERM, and the SIGHUP of a terminal that closes.

use std::io;
use std::time::{Duration, Instant};

use futures::stream::{self, BoxStream, StreamExt};
use rowcrew_contract::{Error, Result};
use tokio_util::sync::CancellationToken;

use crate::exit::Exit;
use crate::settings::Settings;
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
    listen_for(hangup_would_kill())
}

/// For a command that waits for a run. One on a server outlives the terminal that it was started from.
pub fn listen_while_running(settings: &Settings) -> Result<CancellationToken> {
    listen_for(settings.server.is_none() && hangup_would_kill())
}

/// Under `nohup` it would not, and listening would undo that. Only Linux tells.
fn hangup_would_kill() -> bool {
    const SIGHUP: u64 = 1;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|ignored| ignored & SIGHUP == 0)
}

fn listen_for(hangup: bool) -> Result<CancellationToken> {
    let mut signals = signals(hangup).map_err(|error| Error::io("listen for Ctrl-C", &error))?;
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
fn signals(hangup: bool) -> io::Result<BoxStream<'static, Signal>> {
    use tokio::signal::unix::{SignalKind, signal};
    let each = |kind, name: Signal| {
        signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)).map(move |()| name))
    };
    let mut all =
        vec![each(SignalKind::interrupt(), Signal::CtrlC)?, each(SignalKind::terminate(), Signal::Terminate)?];
    if hangup {
        all.push(each(SignalKind::hangup(), Signal::Terminate)?);
    }
    Ok(stream::select_all(all).boxed())
}

#[cfg(windows)]
fn signals(_hangup: bool) -> io::Result<BoxStream<'static, Signal>> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).map(|()| Signal::CtrlC).boxed())
}
