//! Makes the system call that a traced call stands for. Every path is relative to the replay's directory.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::Ordering::Relaxed;

use longpole_graph::{Confined, flags};
use longpole_trace::{Call, Handle, Io, LockKind, NO_HANDLE, Style};
use nix::errno::Errno;
use nix::fcntl::{AtFlags, FallocateFlags, FcntlArg, fallocate, fcntl, readlinkat, renameat};
use nix::libc;
use nix::sys::stat::{Mode, UtimensatFlags, fstat, fstatat, futimens, mkdirat, utimensat};
use nix::sys::statvfs::fstatvfs;
use nix::sys::time::TimeSpec;
use nix::unistd::{
    AccessFlags, UnlinkatFlags, Whence, faccessat, fchown, fchownat, fdatasync, fsync, ftruncate, geteuid,
    linkat, lseek, syncfs, unlinkat,
};

use super::asynchronous::Requests;
use super::descriptors::{Descriptors, FileOffset};
use super::queues::Queue;
use super::transfers::Transfers;
use crate::payload::Payload;

const NOW: &TimeSpec = &TimeSpec::UTIME_NOW;

pub struct Caller<'a> {
    /// Declared first, so that its requests end before their buffer is freed.
    requests: Requests,
    transfers: Transfers<'a>,
    files: &'a Descriptors,
    paths: &'a [Confined],
    copy_source: Option<FileOffset<'a>>,
}

impl<'a> Caller<'a> {
    pub fn new(files: &'a Descriptors, paths: &'a [Confined], buffer_bytes: u64) -> io::Result<Self> {
        let transfers = Transfers { files, payload: Payload::new(buffer_bytes as usize)? };
        Ok(Self { requests: Requests::default(), transfers, files, paths, copy_source: None })
    }

    /// Returns the bytes moved.
    #[inline]
    pub fn call(&mut self, io: &Io) -> nix::Result<u64> {
        if io.handle == NO_HANDLE {
            return self.by_name(io).map(|()| 0);
        }
        let file = match self.files.get(io.handle) {
            Some(file) => file,
            None => self.open(io)?,
        };
        let mapping = || &self.files.mappings[io.handle as usize];
        let moved = match io.call {
            Call::Read { style: Style::Mapped, .. }
            | Call::Write { style: Style::Mapped, .. }
            | Call::AdviseMapping { .. } => mapping().call(io.call, file, &mut self.transfers.payload),
            Call::Truncate { length } => mapping().truncate(file, length).map(|()| 0),
            Call::Read { style: Style::Copy | Style::Asynchronous, .. }
            | Call::Write { style: Style::Copy | Style::Asynchronous, .. } => {
                self.transfer_indirectly(io, file)
            }
            Call::Read { offset, length, .. } => {
                self.transfers.read((file, offset), length, io.result as u64)
            }
            Call::Write { offset, length, .. } => self.transfers.write((file, offset), length),
            Call::Complete { offset } => self.requests.finish(io.handle, Some(offset)).map(|()| 0),
            Call::Close => self.release(io.handle).map(|()| 0),
            call => on_descriptor(call, file).map(|()| 0),
        }?;
        if self.files.went_without_direct.load(Relaxed) {
            match io.call {
                Call::Read { offset, style, .. } | Call::Write { offset, style, .. }
                    if style != Style::Asynchronous =>
                {
                    self.files.imitate_direct(io.handle, (file, offset), moved)?
                }
                Call::Complete { offset } => self.files.imitate_direct(io.handle, (file, offset), 0)?,
                _ => (),
            }
        }
        Ok(moved)
    }

    /// Submits a read or a write, or else reaps one.
    pub fn call_queued(&mut self, io: &Io, queue: &Queue) -> nix::Result<u64> {
        let file = self.files.get(io.handle).map_or_else(|| self.open(io), Ok)?;
        match io.call {
            Call::Read { offset, length, .. } => queue.submit((file, offset), length, false)?,
            Call::Write { offset, length, .. } => queue.submit((file, offset), length, true)?,
            _ => queue.reap()?,
        }
        if let Call::Reap { offset, .. } = io.call
            && self.files.went_without_direct.load(Relaxed)
        {
            self.files.imitate_direct(io.handle, (file, offset), 0)?;
        }
        Ok(io.result as u64)
    }

    pub fn release(&mut self, handle: Handle) -> nix::Result<()> {
        self.requests.finish(handle, None)?;
        self.files.release(handle)
    }

    fn open(&self, io: &Io) -> nix::Result<BorrowedFd<'a>> {
        let wanted = match io.call {
            Call::Open { flags, .. } => flags,
            Call::Inherit { flags, .. } => flags & !flags::ON_OPENING,
            Call::List => flags::DIRECTORY,
            _ => flags::READ_WRITE,
        };
        let path = &self.paths[io.file as usize];
        match self.files.open(io.handle, path, wanted) {
            Err(Errno::EISDIR) if !matches!(io.call, Call::Open { .. }) => {
                self.files.open(io.handle, path, flags::DIRECTORY)
            }
            opened => opened,
        }
    }

    fn transfer_indirectly(&mut self, io: &Io, file: BorrowedFd<'a>) -> nix::Result<u64> {
        match io.call {
            Call::Read { offset, style: Style::Copy, .. } => self.copy_source = Some((file, offset)),
            Call::Write { offset, length, style: Style::Copy } => {
                self.transfers.copy(self.copy_source.take().ok_or(Errno::EBADF)?, (file, offset), length)?;
            }
            Call::Read { offset, length, .. } | Call::Write { offset, length, .. } => {
                let (buffer, writes) =
                    (self.transfers.payload.fresh(length as usize), matches!(io.call, Call::Write { .. }));
                // SAFETY: the requests are dropped before the payload, and finished before `release` closes the file.
                unsafe { self.requests.submit(io.handle, (file, offset), buffer, writes) }?;
            }
            _ => (),
        }
        Ok(io.result as u64)
    }

    fn by_name(&self, io: &Io) -> nix::Result<()> {
        let (root, path) = (&self.files.root, self.paths[io.file as usize].as_str());
        let look_up = || fstatat(root, path, AtFlags::AT_SYMLINK_NOFOLLOW).map(drop);
        let make_directory = || mkdirat(root, path, Mode::S_IRWXU);
        if io.result < 0 {
            // A call that failed still cost a look-up, but must change nothing if it succeeds now.
            let _ = match io.call {
                Call::MakeDirectory { .. } if io.result == -i64::from(libc::EEXIST) => make_directory(),
                Call::Open { flags, .. } => self.files.try_open(path, flags & !flags::ON_OPENING).map(drop),
                _ => look_up(),
            };
            return Ok(());
        }
        match io.call {
            Call::MakeDirectory { .. } => make_directory().or_else(|error| ignoring(Errno::EEXIST, error)),
            Call::RemoveDirectory => unlinkat(root, path, UnlinkatFlags::RemoveDir),
            Call::Unlink => unlinkat(root, path, UnlinkatFlags::NoRemoveDir),
            Call::Rename { to } => renameat(root, path, root, self.paths[to as usize].as_str()),
            Call::Link { to } => linkat(root, path, root, self.paths[to as usize].as_str(), AtFlags::empty()),
            Call::Access { .. } => faccessat(root, path, AccessFlags::F_OK, AtFlags::empty()),
            Call::SetAttributes => utimensat(root, path, NOW, NOW, UtimensatFlags::NoFollowSymlink),
            Call::SetOwner => fchownat(root, path, Some(geteuid()), None, AtFlags::AT_SYMLINK_NOFOLLOW),
            Call::ReadLink => {
                readlinkat(root, path).map(drop).or_else(|error| ignoring(Errno::EINVAL, error))
            }
            // A link could lead out of the directory, so an empty file stands in for it.
            Call::Symlink => {
                let made = self.files.try_open(path, flags::CREATE | flags::EXCLUSIVE);
                made.map(drop).or_else(|error| ignoring(Errno::EEXIST, error))
            }
            Call::Truncate { .. } => {
                on_descriptor(io.call, self.files.try_open(path, flags::WRITE_ONLY)?.as_fd())
            }
            Call::List => on_descriptor(io.call, self.files.try_open(path, flags::DIRECTORY)?.as_fd()),
            Call::StatFileSystem | Call::SyncFileSystem => on_descriptor(io.call, root.as_fd()),
            _ => look_up(),
        }
    }
}

fn ignoring(harmless: Errno, error: Errno) -> nix::Result<()> {
    if error == harmless { Ok(()) } else { Err(error) }
}

fn on_descriptor(call: Call, file: BorrowedFd) -> nix::Result<()> {
    let raw = file.as_raw_fd();
    match call {
        // Transfers name their offsets. Only a seek from the end has to ask the file system.
        Call::Seek { whence: 0 | 1, .. } => lseek(file, 0, Whence::SeekCur).map(drop),
        Call::Seek { .. } => lseek(file, 0, Whence::SeekEnd).map(drop),
        Call::Sync { data_only: true } => fdatasync(file),
        Call::Sync { .. } => fsync(file),
        Call::SyncRange { offset, length, flags } => {
            // SAFETY: it takes no pointer.
            Errno::result(unsafe { libc::sync_file_range(raw, offset as i64, length as i64, flags) })
                .map(drop)
        }
        Call::SyncFileSystem => syncfs(file),
        Call::Truncate { length } => ftruncate(file, length as i64),
        Call::Allocate { offset, length, mode } => {
            fallocate(file, FallocateFlags::from_bits_truncate(mode as i32), offset as i64, length as i64)
        }
        Call::Advise { offset, length, advice } => {
            // SAFETY: it takes no pointer. Advice may be ignored, and so may its failure.
            unsafe { libc::posix_fadvise(raw, offset as i64, length as i64, advice as i32) };
            Ok(())
        }
        Call::Lock { kind, offset, length, whole_file, .. } => {
            lock(file, kind, (!whole_file).then_some((offset, length)))
                .or_else(|error| ignoring(Errno::EAGAIN, error))
                .or_else(|error| ignoring(Errno::EACCES, error))
        }
        Call::Stat { .. } => fstat(file).map(drop),
        Call::StatFileSystem => fstatvfs(file).map(drop),
        Call::SetAttributes => futimens(file, NOW, NOW),
        Call::SetOwner => fchown(file, Some(geteuid()), None),
        Call::List => list(file),
        _ => Ok(()),
    }
}

/// It never blocks: the graph has the holders take turns.
fn lock(file: BorrowedFd, kind: LockKind, range: Option<(u64, u64)>) -> nix::Result<()> {
    let (of_range, of_file) = match kind {
        LockKind::Shared | LockKind::Query => (libc::F_RDLCK, libc::LOCK_SH),
        LockKind::Exclusive => (libc::F_WRLCK, libc::LOCK_EX),
        LockKind::Unlock => (libc::F_UNLCK, libc::LOCK_UN),
    };
    let Some((start, length)) = range else {
        // SAFETY: it takes no pointer.
        return Errno::result(unsafe { libc::flock(file.as_raw_fd(), of_file | libc::LOCK_NB) }).map(drop);
    };
    let mut lock =
        libc::flock { l_type: of_range as _, l_whence: 0, l_start: start as _, l_len: length as _, l_pid: 0 };
    fcntl(file, if kind == LockKind::Query { FcntlArg::F_GETLK(&mut lock) } else { FcntlArg::F_SETLK(&lock) })
        .map(drop)
}

fn list(directory: BorrowedFd) -> nix::Result<()> {
    let mut entries = [0u64; 4096];
    lseek(directory, 0, Whence::SeekSet)?;
    let (raw, room) = (directory.as_raw_fd(), size_of_val(&entries));
    // SAFETY: the kernel writes at most `room` bytes.
    while Errno::result(unsafe { libc::syscall(libc::SYS_getdents64, raw, entries.as_mut_ptr(), room) })? > 0
    {
    }
    Ok(())
}
