//! Calls whose time depends on what the client has cached. Untimed calls bring that state about first.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt, fchown};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use nix::errno::Errno;
use nix::fcntl::{self, FcntlArg, OFlag};
use nix::libc;
use nix::sys::stat::Mode;
use nix::unistd::geteuid;
use serde::Deserialize;

use super::mapped;
use super::posix::{close, evict};
use super::request::timed;
use crate::clock::Nanos;

const LONGEST_WRITE: usize = 1 << 20;
/// The probe reserves so many blocks for `SyncAppended`.
const MOST_APPENDED: u64 = 4;

/// docs/internals/client-caches.md says what the forecast learns from each.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PreparedOp {
    /// Of a name that was just looked up.
    Lookup,
    LookupDirectory,
    /// Of a name that no one has ever used, so that no cache can answer.
    LookupNew,
    /// Of a name that was just found missing.
    LookupMissing,
    /// Of a name that nothing else uses. It is slow whenever the client has stopped trusting it.
    LookupOld,
    /// The same, while its directory is open and has just been listed.
    LookupListed,
    Fstat,
    StatWritten,
    StatRead,
    /// Of what was read before the file was closed and opened again.
    ReadReopened,
    ReadWritten,
    /// Of a page that was written in part, which some clients do not keep.
    ReadPatched,
    /// The last block of a file that is read in order, after a pause in which the client may read ahead.
    ReadLate,
    Close,
    /// The closing of a file that was written.
    Flush,
    /// The same after a pause, in which the client may write back.
    FlushLate,
    Sync,
    /// Of a block that made an old file longer.
    SyncAppended,
    /// After a file was made in it.
    SyncDirectory,
    List,
    Mkdir,
    Rename,
    /// Some clients first ask for the mode, to clear its set-user-ID bit.
    Chown,
    /// Of a file with data, which its servers must hear of.
    Truncate,
    Lock,
    /// A page fault in the middle of a file that is not cached.
    Fault,
    /// One that lies a block after such a one, in a file of three.
    FaultNear,
    /// The faults that fill a new file through a mapping.
    MapWrite,
    /// The sync after those.
    MapSync,
    /// The unmapping and closing after those.
    MapFlush,
}

impl PreparedOp {
    pub fn writes(self) -> bool {
        use PreparedOp::*;
        matches!(self, StatWritten | ReadWritten | ReadPatched | Flush | FlushLate | Sync | SyncAppended)
            || matches!(self, MapWrite | MapSync | MapFlush)
    }

    /// `path` is a file of whole blocks as long as `data`. A flush or a sync makes it if need be.
    /// If ranks share it, this one's block is at `offset`.
    pub fn make(self, path: &Path, offset: u64, data: &mut [u8], spent: &mut Nanos) -> io::Result<()> {
        match self {
            Self::Lookup => look_up(path, spent).and_then(|()| look_up(path, spent)),
            Self::LookupDirectory => Self::Lookup.make(parent(path), offset, data, spent),
            Self::LookupNew => look_up(&unused_name(path), spent),
            Self::LookupMissing => Self::Lookup.make(&unused_name(path), offset, data, spent),
            Self::LookupOld => look_up(path, spent),
            Self::LookupListed => list(parent(path)).and_then(|_open| look_up(path, spent)),
            Self::Fstat => {
                let file = open(path)?;
                file.metadata()?;
                timed(spent, || file.metadata()).map(drop)
            }
            Self::StatWritten => {
                let file = written(path, data)?;
                timed(spent, || file.metadata()).and(close(file))
            }
            Self::StatRead => {
                let file = open(path)?;
                evict(&file)?;
                file.read_exact_at(data, 0)?;
                timed(spent, || file.metadata()).map(drop)
            }
            Self::ReadReopened => {
                open(path)?.read_exact_at(data, 0)?;
                let file = open(path)?;
                timed(spent, || file.read_exact_at(data, 0))
            }
            Self::ReadWritten => {
                let file = written(path, data)?;
                timed(spent, || file.read_exact_at(data, 0)).and(close(file))
            }
            Self::ReadPatched => {
                let file = written(path, &[])?;
                evict(&file)?;
                file.write_all_at(&data[1..], 1)?;
                file.sync_all()?;
                timed(spent, || file.read_exact_at(&mut data[1..], 1)).and(close(file))
            }
            Self::ReadLate => read_late(&open(path)?, data, spent),
            Self::Close => {
                let file = open(path)?;
                timed(spent, || close(file))
            }
            Self::Flush => flush_after(0, path, data, spent),
            Self::FlushLate => {
                let first = unused_name(path);
                flush_after(0, &first, data, spent)?;
                fs::remove_file(first)?;
                flush_after(*spent, path, data, spent)
            }
            Self::Sync => {
                let file = written_at(path, data, offset)?;
                timed(spent, || file.sync_all()).and(close(file))
            }
            Self::SyncAppended => sync_appended(written(path, &[])?, data, spent),
            Self::SyncDirectory => {
                let (file, directory) = (unused_name(path), open(parent(path))?);
                close(written(&file, &[])?)?;
                // Some file systems cannot, which takes its time too.
                timed(spent, || _ = directory.sync_all());
                fs::remove_file(file)
            }
            Self::List => in_new_directory(path, |directory| timed(spent, || list(directory).map(drop))),
            Self::Mkdir => {
                let directory = unused_name(path);
                fs::metadata(parent(path))?;
                timed(spent, || fs::create_dir(&directory)).and_then(|()| fs::remove_dir(directory))
            }
            Self::Rename => {
                let other = unused_name(path);
                fs::metadata(path)?;
                timed(spent, || fs::rename(path, &other)).and_then(|()| fs::rename(other, path))
            }
            Self::Chown => {
                let file = open(path)?;
                // Some file systems refuse, which takes its time too.
                timed(spent, || _ = fchown(&file, Some(geteuid().as_raw()), None));
                Ok(())
            }
            Self::Truncate => {
                let (file, length) = (written(path, &[])?, data.len() as u64);
                timed(spent, || file.set_len(length + 1)).and_then(|()| file.set_len(length))
            }
            Self::Lock => lock(&open(path)?, spent),
            Self::Fault => mapped::fault(&open(path)?, &[0.5], spent),
            Self::FaultNear => mapped::fault(&open(path)?, &[1.0 / 3.0, 2.0 / 3.0], spent),
            Self::MapWrite => mapped::write(path, data, spent).and_then(mapped::release),
            Self::MapSync => {
                let both = mapped::write(path, data, spent)?;
                timed(spent, || both.0.sync_data()).and(mapped::release(both))
            }
            Self::MapFlush => {
                let both = mapped::write(path, data, spent)?;
                timed(spent, || mapped::release(both))
            }
        }
    }
}

fn parent(path: &Path) -> &Path {
    path.parent().expect("a probe's file is in its directory")
}

/// It keeps the suffix by which the probe knows its own files.
fn unused_name(path: &Path) -> PathBuf {
    let mut name = OsString::from(path);
    name.push(format!("-{:016x}", fastrand::u64(..)));
    name.into()
}

fn open(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).custom_flags(libc::O_NOFOLLOW).open(path)
}

fn written(path: &Path, data: &[u8]) -> io::Result<File> {
    written_at(path, data, 0)
}

fn written_at(path: &Path, data: &[u8], offset: u64) -> io::Result<File> {
    let mut options = OpenOptions::new();
    options.read(true).write(true).create(true).truncate(false).mode(0o600).custom_flags(libc::O_NOFOLLOW);
    let file = options.open(path)?;
    let mut pieces = data.chunks(LONGEST_WRITE).zip((offset..).step_by(LONGEST_WRITE));
    pieces.try_for_each(|(piece, place)| file.write_all_at(piece, place))?;
    Ok(file)
}

/// Times the last name of `path` alone, whether it exists or not. O_PATH opens nothing and needs no attributes.
fn look_up(path: &Path, spent: &mut Nanos) -> io::Result<()> {
    let (flags, name) = (OFlag::O_PATH | OFlag::O_CLOEXEC, path.file_name().unwrap_or_default());
    let directory = fcntl::open(parent(path), flags, Mode::empty())?;
    match timed(spent, || fcntl::openat(&directory, name, flags, Mode::empty())) {
        Ok(_) | Err(Errno::ENOENT) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

fn list(directory: &Path) -> io::Result<fs::ReadDir> {
    let mut entries = fs::read_dir(directory)?;
    entries.try_for_each(|entry| entry.map(drop)).map(|()| entries)
}

fn in_new_directory(path: &Path, call: impl FnOnce(&Path) -> io::Result<()>) -> io::Result<()> {
    let directory = unused_name(path);
    fs::create_dir(&directory)?;
    call(&directory).and(fs::remove_dir(&directory))
}

/// Pauses long enough for work that would take `time` to be done in the background.
fn leave_time_for(time: Nanos) {
    thread::sleep(Duration::from_nanos(time + time / 2));
}

fn flush_after(work: Nanos, path: &Path, data: &[u8], spent: &mut Nanos) -> io::Result<()> {
    let file = written(path, data)?;
    leave_time_for(work);
    timed(spent, || close(file))
}

fn sync_appended(file: File, data: &[u8], spent: &mut Nanos) -> io::Result<()> {
    let (block, mut end) = (data.len() as u64, file.metadata()?.len());
    if end >= MOST_APPENDED * block {
        end = block;
        file.set_len(end).and_then(|()| file.sync_all())?;
    }
    file.write_all_at(data, end)?;
    timed(spent, || file.sync_all()).and(close(file))
}

fn read_late(file: &File, data: &mut [u8], spent: &mut Nanos) -> io::Result<()> {
    let (last, mut slowest) = (file.metadata()?.len().saturating_sub(data.len() as u64), 0);
    evict(file)?;
    for offset in (0..last).step_by(data.len()) {
        timed(spent, || file.read_exact_at(data, offset))?;
        slowest = slowest.max(*spent);
    }
    leave_time_for(slowest);
    timed(spent, || file.read_exact_at(data, last))
}

/// A file system that is mounted without locks takes its time to say so too, so an error is none here.
fn lock(file: &File, spent: &mut Nanos) -> io::Result<()> {
    let whole_file = |kind| libc::flock { l_type: kind as _, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
    let set = |kind| fcntl::fcntl(file, FcntlArg::F_SETLK(&whole_file(kind)));
    timed(spent, || _ = (set(libc::F_RDLCK), set(libc::F_UNLCK)));
    *spent /= 2;
    Ok(())
}
