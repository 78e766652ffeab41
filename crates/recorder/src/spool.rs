//! The folder of one host's logs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use longpole_trace::Nanos;

use crate::raw::{Log, Raw, layout_hash};

const OTHER_BUILD: &str = "the interposer and the worker are of different builds. Reinstall longpole";

/// On a spool, this bit says that records were lost.
const STICKY: u32 = 0o1000;

/// How many ranks each job should have, or 0 if that is not known.
pub type JobSizes = BTreeMap<u32, u32>;

/// The folder is removed when this is dropped, unless it has a journal.
pub struct Spool {
    path: PathBuf,
    pub host: String,
    /// It may be any folder that a user named, so only [`Spool::remove`] removes it.
    is_left_over: bool,
}

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

impl Spool {
    /// The interposer names it in the same way.
    pub fn of_this_host(prefix: &OsStr) -> Self {
        let mut path = prefix.to_owned();
        path.push(nix::unistd::gethostname().unwrap_or_default());
        Self { path: path.into(), host: host_name(), is_left_over: false }
    }

    pub fn left_at(path: PathBuf) -> Self {
        Self { path, host: String::new(), is_left_over: true }
    }

    /// Another host's spool of the same run, if it is in the same folder.
    pub fn beside(&self, host: &str) -> Option<Self> {
        let prefix = self.path.file_name()?.to_str()?.strip_suffix(&self.host)?;
        let path = self.path.with_file_name(format!("{prefix}{host}"));
        let spool = Self { path, host: host.to_owned(), is_left_over: true };
        spool.journal().exists().then_some(spool)
    }

    /// A collector's is empty, and only says that the head knows of this host.
    pub fn journal(&self) -> PathBuf {
        self.path.join("journal")
    }

    pub fn is_locked(&self) -> bool {
        let lock = File::options().write(true).open(self.path.join("lock"));
        lock.is_ok_and(|lock| matches!(lock.try_lock(), Err(fs::TryLockError::WouldBlock)))
    }

    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.path);
    }

    /// Makes it, and keeps ranks from starting a collector here for as long as the result lives.
    pub fn create_locked(&self) -> io::Result<File> {
        DirBuilder::new().mode(0o700).create(&self.path)?;
        let lock = File::create(self.path.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    pub fn lost_records(&self) -> bool {
        fs::metadata(&self.path).is_ok_and(|folder| folder.mode() & STICKY != 0)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn logs(&self) -> io::Result<Vec<(Nanos, PathBuf)>> {
        logs_in(&self.path)
    }

    pub fn jobs(&self) -> io::Result<JobSizes> {
        let mut jobs = JobSizes::new();
        for (_, path) in self.logs()? {
            if let Some(Raw::Begin { job: job @ 1.., ranks, .. }) =
                Log::new(path).next()?.map(|first| first.raw)
            {
                let size = jobs.entry(job as u32).or_default();
                *size = (ranks as u32).max(*size);
            }
        }
        Ok(jobs)
    }
}

pub fn mark_loss(spool: &Path) {
    let _ = fs::set_permissions(spool, fs::Permissions::from_mode(STICKY | 0o700));
}

/// The socket gets its name once it listens, since the interposer takes a refusal for our death.
pub fn listen(spool: &Path, name: &str) -> io::Result<UnixListener> {
    let (folder, unready) = (File::open(spool)?, format!("{name}.new"));
    let listener = UnixListener::bind(within(&folder, &unready))?;
    fs::rename(within(&folder, &unready), within(&folder, name)).map(|()| listener)
}

pub fn connect(spool: &Path, name: &str) -> io::Result<UnixStream> {
    UnixStream::connect(within(&File::open(spool)?, name))
}

/// By way of the folder's descriptor, as a socket's address has no room for a long path.
fn within(folder: &File, name: &str) -> String {
    format!("/proc/self/fd/{}/{name}", folder.as_raw_fd())
}

/// With the time at which each began, oldest first.
pub fn logs_in(spool: &Path) -> io::Result<Vec<(Nanos, PathBuf)>> {
    let (mut logs, ending) = (Vec::new(), format!("-{}.raw", layout_hash()));
    for entry in fs::read_dir(spool)? {
        let path = entry?.path();
        let began = || path.file_name()?.to_str()?.strip_suffix(".raw")?.split('-').next()?.parse().ok();
        let Some(began) = began() else { continue };
        if !path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()) {
            return Err(io::Error::other(OTHER_BUILD));
        }
        logs.push((began, path));
    }
    logs.sort();
    Ok(logs)
}

impl Drop for Spool {
    fn drop(&mut self) {
        if !self.is_left_over && !self.journal().exists() {
            self.remove();
        }
    }
}
