//! Files for reads that no cache has seen lately: finding those that exist, and writing a data set to keep.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use nix::unistd::{Whence, lseek};
use serde::{Deserialize, Serialize};

use crate::clock::Nanos;
use crate::executor::{Bypass, OpenFile, Timing};
use crate::failure::Failure;
use crate::interrupt;
use crate::lustre::StoredLayout;
use crate::payload::Payload;
use crate::protocol::RawPath;
use crate::scratch::{self, MOST_ENTRIES, Scratch};
use crate::watchdog::{Heartbeat, guarded};

const MOST_FILES: usize = 10_000;
const WRITE_BYTES: usize = 4 << 20;
/// A file with less than one part in so many allocated is mostly holes, or is on tape.
const LEAST_ALLOCATED: u64 = 16;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FindData {
    /// A file, or a directory to search.
    path: RawPath,
    least_bytes: u64,
    /// Whether a path that does not exist counts as empty.
    may_be_missing: bool,
}

#[derive(Serialize)]
pub struct DataFile {
    path: OsString,
    /// Its device and inode.
    identity: (u64, u64),
    bytes: u64,
    modified: i64,
    /// On Lustre, unless the layout is composite.
    osts: Vec<u32>,
}

impl FindData {
    pub fn run(self, timeout: Nanos) -> Result<Vec<DataFile>, Failure> {
        guarded("read", &self.path, timeout, move |path, heartbeat| {
            match find(path, self.least_bytes, heartbeat) {
                Err(error) if self.may_be_missing && error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
                found => found,
            }
        })
    }
}

/// Below `root` no link is followed, no mount is crossed, and what cannot be read is passed over.
fn find(root: &Path, least_bytes: u64, heartbeat: &Heartbeat) -> io::Result<Vec<DataFile>> {
    let root = fs::canonicalize(root)?;
    let device = fs::metadata(&root)?.dev();
    let (mut pending, mut found, mut listed) = (vec![root.clone()], Vec::new(), 0);
    while let Some(path) = pending.pop().filter(|_| found.len() < MOST_FILES && !interrupt::requested()) {
        heartbeat.beat();
        let visit = fs::symlink_metadata(&path).and_then(|metadata| {
            if metadata.is_dir() && metadata.dev() == device && !scratch::is_private(&path) {
                let entries = fs::read_dir(&path)?.map_while(Result::ok).take(MOST_ENTRIES - listed);
                pending.extend(entries.map(|entry| entry.path()).inspect(|_| listed += 1));
            } else if metadata.is_file() && metadata.len() >= least_bytes && is_on_disk(&path, &metadata)? {
                found.push(DataFile::new(path.clone(), &metadata));
            }
            Ok(())
        });
        if path == root {
            visit?;
        }
    }
    Ok(found)
}

/// A hole is read without any disk. Opening a file that was moved to tape could bring it back.
fn is_on_disk(path: &Path, metadata: &fs::Metadata) -> io::Result<bool> {
    if metadata.blocks() * 512 < metadata.len() / LEAST_ALLOCATED {
        return Ok(false);
    }
    let first_hole = lseek(File::open(path)?, 0, Whence::SeekHole);
    Ok(first_hole.ok().is_none_or(|hole| hole as u64 >= metadata.len()))
}

impl DataFile {
    fn new(path: PathBuf, metadata: &fs::Metadata) -> Self {
        let osts = StoredLayout::of(&path).map(|layout| layout.osts()).unwrap_or_default();
        let (path, identity) = (path.into_os_string(), (metadata.dev(), metadata.ino()));
        Self { path, identity, bytes: metadata.len(), modified: metadata.mtime(), osts }
    }
}

/// One more file of a data set. It is written in a private directory, and moved to `folder` once it is whole.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KeepData {
    /// The directory whose layout it gets.
    target: RawPath,
    folder: RawPath,
    bytes: u64,
}

impl KeepData {
    pub fn run(self, timeout: Nanos) -> Result<(), Failure> {
        let Self { target, folder, bytes } = self;
        guarded("write a data set in", &target, timeout, move |target, heartbeat| {
            let (scratch, name) =
                (Scratch::within(target, &scratch::NAME), format!("{:016x}", fastrand::u64(..)));
            scratch.create()?;
            let kept = write(&scratch.file(&name), bytes, heartbeat).and_then(|()| {
                DirBuilder::new().recursive(true).mode(0o700).create(&*folder)?;
                fs::rename(scratch.file(&name), folder.join(&name))
            });
            kept.and(scratch.remove(heartbeat))
        })
    }
}

fn write(path: &Path, bytes: u64, heartbeat: &Heartbeat) -> io::Result<()> {
    let (file, mut payload) = (OpenFile::create(path, Bypass::None)?, Payload::new(WRITE_BYTES)?);
    for offset in (0..bytes).step_by(WRITE_BYTES) {
        heartbeat.beat();
        if interrupt::requested() {
            return Err(ErrorKind::Interrupted.into());
        }
        let length = (bytes - offset).min(WRITE_BYTES as u64) as usize;
        file.transfer(payload.fresh(length), offset, &mut Timing::default())?;
    }
    file.sync()?;
    file.evict()?;
    file.close()
}
