//! What passes between the worker and the process that started it.

use std::ffi::OsString;
use std::io::{self, Write};
use std::ops::Deref;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

use crate::{probe, survey};

const VERSION: u64 = 1;

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Job {
    Survey(survey::Plan),
    Probe(probe::Plan),
}

/// Reads `{"version": 1, "job": {NAME: PLAN}}`.
pub fn receive() -> Result<Job, Box<dyn std::error::Error>> {
    #[derive(Deserialize)]
    struct Envelope {
        version: u64,
        job: serde_json::Value,
    }
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let Envelope { version, job } = serde_json::from_str(&line)?;
    if version != VERSION {
        return Err(format!("the plan has version {version}, and this worker reads {VERSION}").into());
    }
    Ok(serde_json::from_value(job)?)
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Event<T> {
    Progress(T),
    /// Always the last event. A stuck thread may keep stdout open long after it.
    Finished(T),
}

impl<T: Serialize> Event<T> {
    pub fn send(&self) {
        let line = serde_json::to_string(self).expect("events have only string keys");
        // With nobody left to listen, the samples still have to be saved and the files removed.
        let _ = writeln!(io::stdout(), "{line}");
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

/// What went wrong, for the other side to put into words.
#[derive(Clone, Debug, Serialize)]
pub struct Failure {
    /// A verb whose object is `path`.
    pub action: &'static str,
    pub path: String,
    /// None if the call never returned.
    pub errno: Option<i32>,
}

impl Failure {
    pub fn new(action: &'static str, path: &Path, error: &io::Error) -> Self {
        Self { errno: Some(errno(error) as i32), ..Self::hung(action, path) }
    }

    pub fn hung(action: &'static str, path: &Path) -> Self {
        Self { action, path: path.display().to_string(), errno: None }
    }
}

pub fn errno(error: &io::Error) -> Errno {
    error.raw_os_error().map_or(Errno::EIO, Errno::from_raw)
}
