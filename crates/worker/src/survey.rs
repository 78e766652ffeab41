//! Looks at the directories before a run is planned, so that the planner never has to touch them.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use longpole_recorder::mounts::{Mount, mount_of};
use nix::errno::Errno;
use nix::sys::statvfs::statvfs;
use nix::unistd::{AccessFlags, access};
use serde::{Deserialize, Serialize};

use crate::clock::Nanos;
use crate::executor::{Bypass, OpenFile};
use crate::failure::Failure;
use crate::host;
use crate::protocol::RawPath;
use crate::sample_file::SAVE;
use crate::scratch::{self, Leftover, Scratch};
use crate::watchdog::{Heartbeat, guarded};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TakeSurvey {
    directory: RawPath,
    /// If there are any, they are written to, and the directory is only described.
    targets: Vec<RawPath>,
    /// Create and remove nothing.
    dry_run: bool,
}

#[derive(Serialize)]
pub struct Survey {
    version: &'static str,
    host: String,
    kernel: String,
    available_memory: Option<u64>,
    places: Vec<Place>,
}

#[derive(Serialize)]
struct Place {
    path: String,
    device: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    mount: Option<Mount>,
    /// None if the file system does not say.
    free_bytes: Option<u64>,
    /// None if it was not tried.
    accepts_direct: Option<bool>,
    leftovers: Vec<Leftover>,
}

/// What is at the path that the samples are to go to.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
pub enum OutputState {
    Nothing,
    EmptyFile,
    File,
    NotAFile,
}

impl TakeSurvey {
    pub fn run(self, timeout: Nanos) -> Result<Survey, Failure> {
        let Self { directory, targets, dry_run } = self;
        let place = |(index, path): (usize, &RawPath)| {
            let written = index > 0 || targets.is_empty();
            guarded("use", path, timeout, move |path, heartbeat| visit(path, written, dry_run, heartbeat))
        };
        Ok(Survey {
            version: env!("CARGO_PKG_VERSION"),
            host: host::name(),
            kernel: host::kernel(),
            available_memory: host::available_memory(),
            places: [&directory]
                .into_iter()
                .chain(&targets)
                .enumerate()
                .map(place)
                .collect::<Result<_, _>>()?,
        })
    }
}

fn visit(directory: &Path, written: bool, dry_run: bool, heartbeat: &Heartbeat) -> io::Result<Place> {
    let path = fs::canonicalize(directory)?;
    let metadata = fs::metadata(&path)?;
    if !metadata.is_dir() {
        return Err(Errno::ENOTDIR.into());
    }
    // Before the free space is read, which removing them adds to.
    let leftovers = scratch::leftovers(&path, !dry_run, heartbeat);
    heartbeat.beat();
    let space = statvfs(&path).ok().filter(|space| space.blocks() > 0);
    let accepts_direct = match (written, dry_run) {
        (true, false) => Some(accepts_direct(&path, heartbeat)?),
        (true, true) => may_write_in(&path).map(|()| None)?,
        (false, _) => None,
    };
    Ok(Place {
        path: path.display().to_string(),
        device: metadata.dev(),
        mount: mount_of(&path, metadata.dev()),
        free_bytes: space.map(|space| space.blocks_available().saturating_mul(space.fragment_size())),
        accepts_direct,
        leftovers,
    })
}

fn may_write_in(directory: &Path) -> io::Result<()> {
    Ok(access(directory, AccessFlags::W_OK | AccessFlags::X_OK)?)
}

fn accepts_direct(directory: &Path, heartbeat: &Heartbeat) -> io::Result<bool> {
    let scratch = Scratch::within(directory, &scratch::NAME);
    heartbeat.beat();
    scratch.create()?;
    heartbeat.beat();
    let opened = OpenFile::create(&scratch.file("trial"), Bypass::Direct).and_then(OpenFile::close);
    scratch.remove(heartbeat)?;
    match opened {
        Err(error) if matches!(error.kind(), ErrorKind::InvalidInput | ErrorKind::Unsupported) => Ok(false),
        other => other.map(|()| true),
    }
}

pub fn inspect_output(path: &Path, timeout: Nanos) -> Result<OutputState, Failure> {
    guarded(SAVE, path, timeout, |path, _| output_state(path))
}

fn output_state(out: &Path) -> io::Result<OutputState> {
    match fs::metadata(out) {
        Ok(found) if !found.is_file() => Ok(OutputState::NotAFile),
        Ok(found) if found.len() == 0 => Ok(OutputState::EmptyFile),
        Ok(_) => Ok(OutputState::File),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            may_write_in(out.parent().unwrap_or(out)).map(|()| OutputState::Nothing)
        }
        Err(error) => Err(error),
    }
}
