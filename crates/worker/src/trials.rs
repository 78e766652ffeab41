//! Directories that the planner sets layouts on, and empty files that show what was granted.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Deserialize;

use crate::clock::Nanos;
use crate::failure::Failure;
use crate::protocol::RawPath;
use crate::scratch::{Directories, NAME, Scratch};
use crate::watchdog::guarded;

/// Something to make within this process's private directory in `parent`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct MakeTrial {
    parent: RawPath,
    /// Made unless it exists.
    directory: String,
    /// Whether to make a file in that directory.
    file: bool,
}

/// Where trials have been made and not yet removed.
#[derive(Default)]
pub struct Trials(Vec<RawPath>);

impl Trials {
    /// Returns the path of the file, or else of the directory.
    pub fn make(&mut self, job: MakeTrial, timeout: Nanos) -> Result<OsString, Failure> {
        let MakeTrial { parent, directory, file } = job;
        if !self.0.iter().any(|known| **known == *parent) {
            let create = |parent: &Path, _: &_| Scratch::within(parent, &NAME).create();
            guarded("create a directory in", &parent, timeout, create)?;
            self.0.push(parent.clone());
        }
        guarded("create a file in", &parent, timeout, move |parent, _| {
            let directory = Scratch::within(parent, &NAME).file(&directory);
            fs::create_dir(&directory).or_else(unless_there)?;
            let path = Scratch::within(&directory, &NAME).file("trial");
            if file { File::create_new(&path).map(|_| path.into()) } else { Ok(directory.into()) }
        })
    }

    /// Returns the directories that remain, or None if there were no trials.
    pub fn remove(&mut self, timeout: Nanos) -> Option<Vec<String>> {
        let parents = Some(std::mem::take(&mut self.0)).filter(|parents| !parents.is_empty())?;
        Some(Directories { parents, scratch: NAME.clone() }.remove(timeout))
    }
}

fn unless_there(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}
