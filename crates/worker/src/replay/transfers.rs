//! Reads, writes and copies. Each moves as many bytes as the traced call did, however many calls that takes.

use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::atomic::Ordering::Relaxed;

use nix::errno::Errno;
use nix::fcntl::{OFlag, copy_file_range, open};
use nix::libc;
use nix::sys::stat::Mode;
use nix::unistd::gettid;

use super::descriptors::{Descriptors, FileOffset};
use crate::payload::Payload;

/// For copies that the file system cannot make by itself.
pub const COPY_CHUNK: u64 = 1 << 20;

pub struct Transfers<'a> {
    pub files: &'a Descriptors,
    pub payload: Payload,
}

impl Transfers<'_> {
    /// Asks for `length` bytes, and expects `expected` of them.
    #[inline]
    pub fn read(&mut self, (file, offset): FileOffset, length: u64, expected: u64) -> nix::Result<u64> {
        let (mut moved, mut has_mended) = (0, false);
        loop {
            let at = offset.wrapping_add(moved);
            match transfer(
                libc::SYS_pread64,
                (file, at),
                &mut self.payload.room(length as usize)[moved as usize..],
            ) {
                Ok(count) if moved + count >= expected => return Ok(moved + count),
                Ok(0) if std::mem::replace(&mut has_mended, true) => return Ok(moved),
                Ok(0) => self.mend((file, at), expected - moved)?,
                Ok(count) => moved += count,
                Err(error) => self.may_retry(file, error)?,
            }
        }
    }

    #[inline]
    pub fn write(&mut self, (file, offset): FileOffset, length: u64) -> nix::Result<u64> {
        let mut moved = 0;
        loop {
            let at = offset.wrapping_add(moved);
            match transfer(libc::SYS_pwrite64, (file, at), self.payload.fresh((length - moved) as usize)) {
                Ok(count) if moved + count == length => return Ok(length),
                Ok(0) => return Err(Errno::EIO),
                Ok(count) => moved += count,
                Err(error) => self.may_retry(file, error)?,
            }
        }
    }

    pub fn copy(&mut self, from: FileOffset, to: FileOffset, length: u64) -> nix::Result<u64> {
        let (mut source, mut target, mut left) = (from.1 as i64, to.1 as i64, length);
        while left > 0
            && let Ok(count @ 1..) =
                copy_file_range(from.0, Some(&mut source), to.0, Some(&mut target), left as usize)
        {
            left -= count as u64;
        }
        for done in (length - left..length).step_by(COPY_CHUNK as usize) {
            let count = COPY_CHUNK.min(length - done);
            self.read((from.0, from.1.wrapping_add(done)), count, count)?;
            self.write((to.0, to.1.wrapping_add(done)), count)?;
        }
        Ok(length)
    }

    /// Supplies data that the trace did not see written, such as what went through a mapping.
    #[cold]
    fn mend(&mut self, (file, offset): FileOffset, length: u64) -> nix::Result<()> {
        self.files.mended.fetch_add(1, Relaxed);
        // The file may be open only for reading, and may have lost its name.
        let reopen = |thread: &str| {
            open(format!("/proc/{thread}/fd/{}", file.as_raw_fd()).as_str(), OFlag::O_WRONLY, Mode::empty())
        };
        // The first is missing before Linux 3.17.
        let again = reopen("thread-self").or_else(|_| reopen(&format!("self/task/{}", gettid())))?;
        self.write((again.as_fd(), offset), length).map(drop)
    }

    #[cold]
    fn may_retry(&self, file: BorrowedFd, error: Errno) -> nix::Result<()> {
        let may = error == Errno::EINTR || (error == Errno::EINVAL && self.files.give_up_direct(file));
        if may { Ok(()) } else { Err(error) }
    }
}

/// `pread` or `pwrite`, without the bookkeeping for cancellation that the C library adds among threads.
#[inline]
fn transfer(call: libc::c_long, (file, offset): FileOffset, buffer: &mut [u8]) -> nix::Result<u64> {
    // SAFETY: either call stays within the buffer.
    let moved = unsafe { libc::syscall(call, file.as_raw_fd(), buffer.as_mut_ptr(), buffer.len(), offset) };
    Errno::result(moved).map(|moved| moved as u64)
}
