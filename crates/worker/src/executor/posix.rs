//! Reads and writes by system calls.

use std::fs::{File, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::Path;

use nix::errno::Errno;
use nix::fcntl::{OFlag, PosixFadviseAdvice as Advice, posix_fadvise};

use super::request::{Bypass, Op, Timing, timed};

pub struct OpenFile {
    file: File,
    op: Op,
    bypass: Bypass,
}

impl OpenFile {
    /// Creates a file for writing. It must not exist.
    pub fn create(path: &Path, bypass: Bypass) -> io::Result<Self> {
        Self::with(OFlag::empty(), OpenOptions::new().create_new(true).mode(0o600), path, Op::Write, bypass)
    }

    pub fn open(path: &Path, op: Op, bypass: Bypass) -> io::Result<Self> {
        Self::with(OFlag::empty(), &mut OpenOptions::new(), path, op, bypass)
    }

    /// Opens a file that is not ours, to read these bytes once. Others may need the rest of it in the cache.
    pub fn open_foreign(path: &Path, bypass: Bypass, offset: u64, length: usize) -> io::Result<Self> {
        let open = |flags| Self::with(flags, &mut OpenOptions::new(), path, Op::Read, bypass);
        // Only its owner may leave the time of access as it is.
        let mut opened = open(OFlag::O_NOATIME).or_else(|_| open(OFlag::empty()))?;
        if opened.evicts() {
            posix_fadvise(&opened.file, offset as i64, length as i64, Advice::POSIX_FADV_DONTNEED)?;
            opened.bypass = Bypass::None;
        }
        Ok(opened)
    }

    fn with(
        flags: OFlag,
        options: &mut OpenOptions,
        path: &Path,
        op: Op,
        bypass: Bypass,
    ) -> io::Result<Self> {
        let flags = flags
            | match (bypass, op) {
                (Bypass::Direct, _) => OFlag::O_DIRECT,
                (Bypass::Sync, Op::Write) => OFlag::O_SYNC,
                _ => OFlag::empty(),
            };
        options.read(op == Op::Read).write(op == Op::Write);
        let file = options.custom_flags((flags | OFlag::O_NOFOLLOW).bits()).open(path)?;
        let opened = Self { file, op, bypass };
        if op == Op::Read && opened.evicts() {
            // Reading ahead would move data that nobody asked for, and cache the next request.
            posix_fadvise(&opened.file, 0, 0, Advice::POSIX_FADV_RANDOM)?;
        }
        Ok(opened)
    }

    fn evicts(&self) -> bool {
        matches!(self.bypass, Bypass::Sync | Bypass::Fsync)
    }

    /// Moves all of `data`, however many calls that takes, and gets it past the cache.
    #[inline]
    pub fn transfer(&self, data: &mut [u8], offset: u64, timing: &mut Timing) -> io::Result<()> {
        timed(&mut timing.transfer, || match self.op {
            Op::Write => self.file.write_all_at(data, offset),
            Op::Read => self.file.read_exact_at(data, offset).map_err(name_early_end),
        })?;
        match (self.op, self.bypass) {
            (Op::Write, Bypass::Direct) => timed(&mut timing.sync, || self.file.sync_data())?,
            (Op::Write, Bypass::Fsync) => timed(&mut timing.sync, || self.sync())?,
            _ => (),
        }
        if self.evicts() {
            self.evict()?;
        }
        Ok(())
    }

    pub fn evict(&self) -> io::Result<()> {
        evict(&self.file)
    }

    pub fn set_length(&self, bytes: u64) -> io::Result<()> {
        self.file.set_len(bytes)
    }

    pub fn sync(&self) -> io::Result<()> {
        self.file.sync_all()
    }

    pub fn close(self) -> io::Result<()> {
        close(self.file)
    }
}

pub fn evict(file: &File) -> io::Result<()> {
    Ok(posix_fadvise(file, 0, 0, Advice::POSIX_FADV_DONTNEED)?)
}

/// Dropping a file would hide the error, and network file systems report a full disk here.
pub fn close(file: File) -> io::Result<()> {
    Ok(nix::unistd::close(file)?)
}

fn name_early_end(error: io::Error) -> io::Error {
    if error.kind() == io::ErrorKind::UnexpectedEof { Errno::ENODATA.into() } else { error }
}
