use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, Weak};
use std::thread;

use crate::process::{free_port, listens};

/// Stands between clients and a loopback port, so that a test can break their connections.
pub struct Relay {
    port: u16,
    shared: Arc<Mutex<Shared>>,
}

#[derive(Default)]
struct Shared {
    connections: Vec<Weak<[TcpStream; 2]>>,
    refusing: bool,
    muted: Arc<AtomicBool>,
    stopped: bool,
}

impl Relay {
    pub fn to(target: u16) -> Self {
        let relay = Self { port: free_port(), shared: Arc::default() };
        let listener = TcpListener::bind(("127.0.0.1", relay.port)).expect("cannot listen for a relay");
        let shared = relay.shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut shared = lock(&shared);
                if shared.stopped {
                    return;
                }
                if !shared.refusing
                    && let Ok(server) = TcpStream::connect(("127.0.0.1", target))
                {
                    let connection = join([client, server], &shared.muted);
                    shared.connections.push(connection);
                }
            }
        });
        relay
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Closes every connection, and says how many there were. New ones are let through.
    pub fn cut(&self) -> usize {
        let connections = std::mem::take(&mut lock(&self.shared).connections);
        connections.iter().filter_map(Weak::upgrade).map(|ends| close(&ends)).count()
    }

    /// Cuts, and closes each new connection at once, until [`Self::mend`].
    pub fn block(&self) -> usize {
        lock(&self.shared).refusing = true;
        self.cut()
    }

    /// From now on clients hear the server, and it does not hear them.
    pub fn mute(&self) {
        lock(&self.shared).muted.store(true, Ordering::SeqCst);
    }

    pub fn mend(&self) {
        lock(&self.shared).refusing = false;
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        lock(&self.shared).stopped = true;
        self.cut();
        // A connection wakes the listener, which then sees that it has been stopped.
        listens(self.port);
    }
}

fn join(ends: [TcpStream; 2], muted: &Arc<AtomicBool>) -> Weak<[TcpStream; 2]> {
    let ends = Arc::new(ends);
    for (from, to) in [(0, 1), (1, 0)] {
        let (ends, muted) = (ends.clone(), muted.clone());
        thread::spawn(move || {
            let mut buffer = [0; 16 << 10];
            ends[to].set_nodelay(true).ok();
            while let Ok(read @ 1..) = (&ends[from]).read(&mut buffer) {
                let is_heard = from == 1 || !muted.load(Ordering::SeqCst);
                if is_heard && (&ends[to]).write_all(&buffer[..read]).is_err() {
                    break;
                }
            }
            close(&ends);
        });
    }
    Arc::downgrade(&ends)
}

fn close(ends: &[TcpStream; 2]) {
    for end in ends {
        end.shutdown(Shutdown::Both).ok();
    }
}

fn lock(shared: &Mutex<Shared>) -> MutexGuard<'_, Shared> {
    shared.lock().expect("nothing panics under this lock")
}
