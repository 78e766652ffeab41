//! Page faults through a real mapping, so that the kernel reads around them as it did for the program.

use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::Arc;

use longpole_trace::Call;
use nix::errno::Errno;
use nix::libc;
use nix::sys::stat::fstat;
use nix::unistd::{SysconfVar::PAGE_SIZE, ftruncate, sysconf};
use parking_lot::Mutex;

use crate::payload::Payload;

/// A write through a mapping needs no larger buffer.
pub const WRITE_CHUNK: u64 = 64 << 10;

/// One stands for all the mappings of an open file. It is made when first used, and again when it is too small.
#[derive(Default)]
pub struct FileMapping(Mutex<State>);

#[derive(Default)]
struct State {
    mapping: Option<Arc<Mapping>>,
    /// What the file is known to have. A page beyond its end raises SIGBUS.
    size: u64,
    /// Whether the program said that it reads at random, or in order.
    pattern: i32,
}

struct Mapping {
    address: usize,
    bytes: u64,
    writable: bool,
    page: u64,
}

impl FileMapping {
    /// Returns the bytes moved.
    pub fn call(&self, call: Call, file: BorrowedFd, payload: &mut Payload) -> nix::Result<u64> {
        let span = |offset: u64, length: u64| offset..offset.saturating_add(length);
        match call {
            Call::Read { offset, length, .. } => {
                let (mapping, bytes) = self.covering(file, span(offset, length), false)?;
                mapping.fault(&bytes, false).map(|()| length)
            }
            Call::Write { offset, length, .. } => {
                let (mapping, bytes) = self.covering(file, span(offset, length), true)?;
                mapping.fault(&bytes, true)?;
                for at in bytes.clone().step_by(WRITE_CHUNK as usize) {
                    let data = payload.fresh(WRITE_CHUNK.min(bytes.end - at) as usize);
                    // SAFETY: it lies within the mapping and the file, and nothing reads it.
                    unsafe { mapping.at(at).copy_from_nonoverlapping(data.as_ptr(), data.len()) };
                }
                Ok(length)
            }
            Call::AdviseMapping { offset, length, advice } if advice <= libc::MADV_DONTNEED as u32 => {
                let (mapping, bytes) = self.covering(file, span(offset, length), false)?;
                if advice <= libc::MADV_SEQUENTIAL as u32 {
                    self.0.lock().pattern = advice as i32;
                }
                mapping.advise(&bytes, advice as i32).map(|()| 0)
            }
            _ => Ok(0),
        }
    }

    pub fn truncate(&self, file: BorrowedFd, length: u64) -> nix::Result<()> {
        self.0.lock().size = 0;
        ftruncate(file, length as i64)
    }

    pub fn unmap(&self) {
        let mut state = self.0.lock();
        (state.mapping, state.size) = (None, 0);
    }

    /// With the part of `bytes` that the file has. A write makes it long enough.
    fn covering(
        &self,
        file: BorrowedFd,
        bytes: Range<u64>,
        writes: bool,
    ) -> nix::Result<(Arc<Mapping>, Range<u64>)> {
        let mut state = self.0.lock();
        if state.size < bytes.end {
            state.size = fstat(file)?.st_size as u64;
        }
        if state.size < bytes.end && writes {
            ftruncate(file, bytes.end as i64)?;
            state.size = bytes.end;
        }
        let (size, pattern) = (state.size, state.pattern);
        let mapping = match state.mapping.take() {
            Some(old) if old.bytes >= size && (old.writable || !writes) => old,
            old => {
                // With room to grow.
                let new = Mapping::new(
                    file,
                    size.saturating_mul(2).max(1),
                    writes || old.is_some_and(|old| old.writable),
                )?;
                new.advise(&(0..new.bytes), pattern)?;
                Arc::new(new)
            }
        };
        Ok((state.mapping.insert(mapping).clone(), bytes.start.min(size)..bytes.end.min(size)))
    }
}

impl Mapping {
    fn new(file: BorrowedFd, bytes: u64, writable: bool) -> nix::Result<Self> {
        // More file systems allow a private one, and it reads alike.
        let (access, sharing) = match writable {
            true => (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED),
            false => (libc::PROT_READ, libc::MAP_PRIVATE),
        };
        let page = sysconf(PAGE_SIZE)?.ok_or(Errno::EINVAL)? as u64;
        // SAFETY: it is a new mapping.
        let address =
            unsafe { libc::mmap(std::ptr::null_mut(), bytes as usize, access, sharing, file.as_raw_fd(), 0) };
        Ok(Self { address: Errno::result(address)? as usize, bytes, writable, page })
    }

    fn at(&self, offset: u64) -> *mut u8 {
        (self.address + offset as usize) as *mut u8
    }

    fn advise(&self, bytes: &Range<u64>, advice: i32) -> nix::Result<()> {
        let start = bytes.start - bytes.start % self.page;
        let length = if bytes.is_empty() { 0 } else { bytes.end - start };
        // SAFETY: it lies within the mapping, whose contents nothing depends on.
        Errno::result(unsafe { libc::madvise(self.at(start).cast(), length as usize, advice) }).map(drop)
    }

    /// Since Linux 5.14 the kernel can take the faults for us, and report a failure in place of SIGBUS.
    fn fault(&self, bytes: &Range<u64>, writes: bool) -> nix::Result<()> {
        match self.advise(bytes, if writes { libc::MADV_POPULATE_WRITE } else { libc::MADV_POPULATE_READ }) {
            Err(Errno::EINVAL) => {
                for at in bytes.clone().step_by(self.page as usize) {
                    // SAFETY: it lies within the mapping and the file.
                    unsafe { self.at(at).read_volatile() };
                }
                Ok(())
            }
            Err(Errno::EFAULT) => Err(Errno::EIO),
            outcome => outcome,
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing refers to it any more.
        unsafe { libc::munmap(self.at(0).cast(), self.bytes as usize) };
    }
}
