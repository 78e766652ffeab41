//! Every way of being asked to stop: a signal, a word on stdin or from another rank, or the parent's death.

use std::io;
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use nix::sys::signal::Signal::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU, SIGXFSZ};
use nix::sys::signal::{SigHandler, SigSet, signal};
use nix::unistd::{Pid, getppid};

use crate::clock::{self, Nanos};

static REQUESTED_AT: OnceLock<Nanos> = OnceLock::new();
static PARENT: OnceLock<Pid> = OnceLock::new();

pub fn requested_at() -> Option<Nanos> {
    REQUESTED_AT.get().copied()
}

pub fn requested() -> bool {
    requested_at().is_some()
}

pub fn request() {
    REQUESTED_AT.get_or_init(clock::now);
}

/// Does `work` on a thread that is left behind if a stop is requested, so it must need no clean-up.
pub fn unless_requested<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = sender.send(work()))?;
    loop {
        match receiver.recv_timeout(Duration::from_millis(20)) {
            Ok(result) => return Ok(result),
            Err(RecvTimeoutError::Timeout) if !requested() => (),
            Err(_) => return Err(io::ErrorKind::Interrupted.into()),
        }
    }
}

/// Must precede every other thread, which inherits the blocked signals and so is never disturbed.
pub fn listen() -> io::Result<()> {
    PARENT.get_or_init(getppid);
    // Schedulers send the last three to warn that a job's time is nearly up.
    let mut signals = SigSet::from_iter([SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU]);
    // SAFETY: no handler is installed.
    let on_hangup = unsafe {
        // Exceeding `ulimit -f` should be an error like any other.
        signal(SIGXFSZ, SigHandler::SigIgn)?;
        signal(SIGHUP, SigHandler::SigIgn)?
    };
    let under_nohup = matches!(on_hangup, SigHandler::SigIgn);
    if !under_nohup {
        // Linux queues a blocked signal even if it is ignored.
        signals.add(SIGHUP);
    }
    SigSet::thread_block(&signals)?;
    thread::Builder::new().spawn(move || signals.wait().map(|_| request()))?;
    Ok(())
}

pub fn is_orphan() -> bool {
    PARENT.get().is_some_and(|&parent| parent != getppid())
}

/// Stdin stays open after the parent's death if the parent had forked.
pub fn check_parent() {
    if is_orphan() {
        request();
    }
}
