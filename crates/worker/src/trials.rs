//! Directories that the planner sets layouts on, and empty files that show what was granted.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use serde::Deserialize;

use crate::clock::Nanos;
use crate::failure::Failure;
use crate::protocol::RawPath;
use crate::scratch::{NAME, Scratch, Sweep};
use crate::watchdog::guarded;

/// Something to make within this process's private directory in `parent`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    parent: RawPath,
    /// Made unless it exists.
    directory: String,
    /// Made in that directory.
    file: Option<String>,
    timeout: Nanos,
}

/// Where trials have been made and not yet removed.
#[derive(Default)]
pub struct Trials(Vec<RawPath>);

impl Trials {
    /// Returns the name of the private directory.
    pub fn make(&mut self, trial: Trial) -> Result<&'static str, Failure> {
        let Trial { parent, directory, file, timeout } = trial;
        if !self.0.iter().any(|known| **known == *parent) {
            let create = |parent: &Path, _: &_| Scratch::within(parent, &NAME).create();
            guarded("create a directory in", &parent, timeout, create)?;
            self.0.push(parent.clone());
        }
        guarded("create a file in", &parent, timeout, move |parent, _| {
            let directory = Scratch::within(parent, &NAME).path().join(&directory);
            fs::create_dir(&directory).or_else(unless_there)?;
            file.iter().try_for_each(|name| File::create_new(directory.join(name)).map(drop))
        })?;
        Ok(&NAME)
    }

    /// Returns the directories that remain.
    pub fn remove(&mut self, timeout: Nanos) -> Vec<String> {
        Sweep { parents: std::mem::take(&mut self.0), name: NAME.clone(), timeout }.run()
    }
}

fn unless_there(error: io::Error) -> io::Result<()> {
    if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) }
}
