//! What passes between the worker and the process that started it: lines of JSON on stdin and stdout.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::ops::Deref;
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::interrupt;

/// Tells our lines from those of launchers and libraries.
const MARK: &str = "@longpole ";

static EVENTS: OnceLock<Mutex<File>> = OnceLock::new();

pub type Error = Box<dyn std::error::Error>;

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
            Event::Deaf(()).send();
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
    /// Why the ranks cannot start.
    Refused(T),
    /// Who the ranks are.
    Hello(T),
    /// Stdin ended before its first line.
    Deaf(T),
    Alive(T),
    More(T),
    Progress(T),
    Rows(T),
    /// A job's last event.
    Finished(T),
}

impl<T: Serialize> Event<T> {
    pub fn send(&self) {
        let line = format!("{MARK}{}\n", serde_json::to_string(self).expect("events have only string keys"));
        // With nobody left to listen, the samples still have to be saved and the files removed.
        let _ = EVENTS.get().expect("stdout is reserved first").lock().write_all(line.as_bytes());
    }
}

/// A path that travels as an array of bytes, because it need not be UTF-8.
#[derive(Clone, Deserialize)]
#[serde(from = "Vec<u8>")]
pub struct RawPath(PathBuf);

impl From<Vec<u8>> for RawPath {
    fn from(bytes: Vec<u8>) -> Self {
        Self(OsString::from_vec(bytes).into())
    }
}

impl Deref for RawPath {
    type Target = Path;

    fn deref(&self) -> &Path {
        &self.0
    }
}
