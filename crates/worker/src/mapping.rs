//! A file's mapping, whose pages can be brought in without the risk of SIGBUS.

use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};

use nix::errno::Errno;
use nix::libc;
use nix::unistd::{SysconfVar::PAGE_SIZE, sysconf};

pub struct Mapping {
    address: usize,
    pub bytes: u64,
    pub writable: bool,
    page: u64,
}

impl Mapping {
    pub fn new(file: BorrowedFd, bytes: u64, writable: bool) -> nix::Result<Self> {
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

    /// # Safety
    /// The data must end within the mapping and the file, and the mapping be writable.
    pub unsafe fn store(&self, offset: u64, data: &[u8]) {
        // SAFETY: the caller has seen to the range, and nothing reads it.
        unsafe { self.at(offset).copy_from_nonoverlapping(data.as_ptr(), data.len()) }
    }

    fn at(&self, offset: u64) -> *mut u8 {
        (self.address + offset as usize) as *mut u8
    }

    pub fn advise(&self, bytes: &Range<u64>, advice: i32) -> nix::Result<()> {
        let start = bytes.start - bytes.start % self.page;
        let length = if bytes.is_empty() { 0 } else { bytes.end - start };
        // SAFETY: it lies within the mapping, whose contents nothing depends on.
        Errno::result(unsafe { libc::madvise(self.at(start).cast(), length as usize, advice) }).map(drop)
    }

    /// Since Linux 5.14 the kernel can take the faults for us, and report a failure in place of SIGBUS.
    pub fn fault(&self, bytes: &Range<u64>, writes: bool) -> nix::Result<()> {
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
