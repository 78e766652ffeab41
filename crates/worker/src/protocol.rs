//! What passes between the worker and the process that started it: lines of JSON on stdin and stdout.
//!
//! `python/longpole/_worker` is the other side. Each side refuses a field that it does not know, and
//! `tests/worker/test_protocol.py` checks that they know the same.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::failure::Failure;
use crate::interrupt;

/// Tells our lines from those of launchers and libraries.
const MARK: &str = "@longpole ";

static EVENTS: OnceLock<Mutex<File>> = OnceLock::new();

pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The jobs on stdin, until it ends or says `quit`. The line `stop` interrupts the jobs.
///
/// MPICH's launcher gives up if a pipe fills, so a long job comes in lines that end in a backslash,
/// and each is acknowledged.
pub fn jobs() -> io::Result<Receiver<String>> {
    let (sender, jobs) = channel();
    thread::Builder::new().spawn(move || {
        let mut job = String::new();
        let mut lines = io::stdin().lines().map_while(Result::ok).peekable();
        if lines.peek().is_none() {
            Event::StdinClosed(()).send();
        }
        for line in lines.take_while(|line| line != "quit") {
            if line == "stop" {
                interrupt::request();
            } else if let Some(piece) = line.strip_suffix('\\') {
                job += piece;
                Event::More(()).send();
            } else {
                let _ = sender.send(std::mem::take(&mut job) + &line);
            }
        }
        interrupt::request();
    })?;
    Ok(jobs)
}

/// Keeps stdout for events, and sends whatever a library prints there to stderr.
pub fn reserve_stdout() -> io::Result<()> {
    let events = io::stdout().as_fd().try_clone_to_owned()?;
    EVENTS.get_or_init(|| Mutex::new(events.into()));
    Ok(nix::unistd::dup2_stdout(io::stderr())?)
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event<T> {
    /// Rank 0 runs, and is about to look for the others.
    Starting(T),
    /// The names under which no MPI library was found.
    NoLibrary(T),
    /// Why else the ranks cannot start.
    CannotStart(T),
    /// Who the ranks are.
    Hello(T),
    /// Stdin ended before its first line.
    StdinClosed(T),
    Alive(T),
    More(T),
    Progress(T),
    Rows(T),
    /// Each job ends with its reply, or with one of the next two.
    Finished(T),
    /// A `Failure`.
    Failed(T),
    /// Why the job cannot be done, in words.
    Refused(T),
}

impl<T: Serialize> Event<T> {
    pub fn send(&self) {
        let line = format!("{MARK}{}\n", serde_json::to_string(self).expect("events have only string keys"));
        // With nobody left to listen, the samples still have to be saved and the files removed.
        let _ = EVENTS.get().expect("stdout is reserved first").lock().write_all(line.as_bytes());
    }
}

/// Sends a job's last event.
pub fn reply(outcome: Result<impl Serialize, Failure>) {
    match outcome {
        Ok(reply) => Event::Finished(reply).send(),
        Err(failure) => Event::Failed(failure).send(),
    }
}

/// A path that travels as bytes, because it need not be UTF-8.
#[derive(Clone, Serialize, Deserialize)]
#[serde(from = "OsString", into = "OsString")]
pub struct RawPath(PathBuf);

impl From<OsString> for RawPath {
    fn from(path: OsString) -> Self {
        Self(path.into())
    }
}

impl From<RawPath> for OsString {
    fn from(path: RawPath) -> Self {
        path.0.into()
    }
}

impl Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}
