//! The folder of one host's logs.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use longpole_trace::Nanos;

use crate::raw::{Log, Raw, layout_hash};

const OTHER_BUILD: &str = "the interposer and the worker are of different builds. Reinstall longpole";

/// How many ranks each job should have, or 0 if that is not known.
pub type Jobs = BTreeMap<u32, u32>;

/// The folder is removed when this is dropped.
pub struct Spool(PathBuf);

pub fn host_name() -> String {
    nix::unistd::gethostname().unwrap_or_default().to_string_lossy().into_owned()
}

impl Spool {
    /// The interposer names it in the same way.
    pub fn of_this_host(prefix: &OsStr) -> Self {
        let mut path = prefix.to_owned();
        path.push(nix::unistd::gethostname().unwrap_or_default());
        Self(path.into())
    }

    /// Makes it, and keeps ranks from starting a collector here for as long as the result lives.
    pub fn create_locked(&self) -> io::Result<File> {
        DirBuilder::new().mode(0o700).create(&self.0)?;
        let lock = File::create(self.0.join("lock"))?;
        lock.lock().map(|()| lock)
    }

    pub fn lost_records(&self) -> bool {
        const STICKY: u32 = 0o1000;
        fs::metadata(&self.0).is_ok_and(|folder| folder.mode() & STICKY != 0)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn logs(&self) -> io::Result<Vec<(Nanos, PathBuf)>> {
        logs_in(&self.0)
    }

    pub fn jobs(&self) -> io::Result<Jobs> {
        let mut jobs = Jobs::new();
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

/// With the time at which each began, oldest first.
pub fn logs_in(spool: &Path) -> io::Result<Vec<(Nanos, PathBuf)>> {
    let (mut logs, ending) = (Vec::new(), format!("-{}.raw", layout_hash()));
    for entry in fs::read_dir(spool)? {
        let path = entry?.path();
        let birth = || path.file_name()?.to_str()?.strip_suffix(".raw")?.split('-').next()?.parse().ok();
        let Some(birth) = birth() else { continue };
        if !path.as_os_str().as_encoded_bytes().ends_with(ending.as_bytes()) {
            return Err(io::Error::other(OTHER_BUILD));
        }
        logs.push((birth, path));
    }
    logs.sort();
    Ok(logs)
}

impl Drop for Spool {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
