//! A file's mapping, in which a page that cannot be read or written gives an error and not SIGBUS.
//!
//! `MADV_POPULATE_READ` would do that too, but reads ahead less than a program's own faults do.

use std::cell::Cell;
use std::ffi::c_void;
use std::ops::Range;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::LazyLock;
use std::sync::atomic::{Ordering::SeqCst, compiler_fence};

use nix::errno::Errno;
use nix::libc;
use nix::sys::signal::{SaFlags, SigAction, SigHandler, SigSet, Signal::SIGBUS, sigaction, signal};
use nix::unistd::{SysconfVar::PAGE_SIZE, sysconf};

thread_local! {
    /// The page that this thread is using, and its size. The handler clears it if that fails.
    static IN_USE: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

static HANDLER: LazyLock<nix::Result<()>> = LazyLock::new(|| {
    let action = SigAction::new(SigHandler::SigAction(on_bus_error), SaFlags::empty(), SigSet::empty());
    // SAFETY: the handler makes only system calls.
    unsafe { sigaction(SIGBUS, &action) }.map(drop)
});

/// Puts plain memory in the page's place, so that the instruction can end. Any other cause is as fatal as ever.
extern "C" fn on_bus_error(_: i32, _: *mut libc::siginfo_t, _: *mut c_void) {
    let (access, flags) =
        (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the page is a mapping's, whose contents nothing depends on.
    unsafe {
        let replace = |(page, bytes)| libc::mmap(page as *mut c_void, bytes, access, flags, -1, 0);
        if IN_USE.take().map(replace).is_none_or(|page| page == libc::MAP_FAILED) {
            let _ = signal(SIGBUS, SigHandler::SigDfl);
        }
    }
}

pub struct Mapping {
    address: usize,
    pub bytes: u64,
    pub writable: bool,
    page: u64,
}

impl Mapping {
    pub fn new(file: BorrowedFd, bytes: u64, writable: bool) -> nix::Result<Self> {
        (*HANDLER)?;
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

    pub fn advise(&self, bytes: &Range<u64>, advice: i32) -> nix::Result<()> {
        let start = bytes.start - bytes.start % self.page;
        let length = if bytes.is_empty() { 0 } else { bytes.end - start };
        // SAFETY: it lies within the mapping, whose contents nothing depends on.
        Errno::result(unsafe { libc::madvise(self.at(start).cast(), length as usize, advice) }).map(drop)
    }

    /// Reads or writes one byte of each page.
    pub fn touch(&self, bytes: Range<u64>, writes: bool) -> nix::Result<()> {
        // SAFETY: it is a byte of the mapping.
        self.by_page(bytes, writes, |at, _| unsafe {
            if writes { at.write_volatile(1) } else { _ = at.read_volatile() }
        })
    }

    pub fn store(&self, offset: u64, mut data: &[u8]) -> nix::Result<()> {
        self.by_page(offset..offset + data.len() as u64, true, |at, bytes| {
            // SAFETY: these bytes are the mapping's, and the data has as many left.
            unsafe { at.copy_from_nonoverlapping(data.as_ptr(), bytes) };
            data = &data[bytes..];
        })
    }

    /// Gives `access` the address and the length of each page's part of `bytes`.
    fn by_page(
        &self,
        bytes: Range<u64>,
        writes: bool,
        mut access: impl FnMut(*mut u8, usize),
    ) -> nix::Result<()> {
        assert!(bytes.end <= self.bytes && (self.writable || !writes), "the caller has mapped what it uses");
        let mut at = bytes.start;
        while at < bytes.end {
            let page = at - at % self.page;
            let end = bytes.end.min(page + self.page);
            IN_USE.set(Some((self.at(page) as usize, self.page as usize)));
            compiler_fence(SeqCst);
            access(self.at(at), (end - at) as usize);
            compiler_fence(SeqCst);
            IN_USE.take().ok_or(Errno::EIO)?;
            at = end;
        }
        Ok(())
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: nothing refers to it any more.
        unsafe { libc::munmap(self.at(0).cast(), self.bytes as usize) };
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;
    use std::os::fd::AsFd;

    use nix::sys::memfd::{MFdFlags, memfd_create};

    use super::*;

    #[test]
    fn a_page_that_the_file_lacks_is_an_error() {
        let file = File::from(memfd_create("short", MFdFlags::empty()).unwrap());
        file.set_len(1 << 20).unwrap();
        let mapping = Mapping::new(file.as_fd(), 4 << 20, true).unwrap();
        assert_eq!(mapping.store(5, &[7; 100_000]), Ok(()));
        assert_eq!(mapping.touch(0..2 << 20, false), Err(Errno::EIO));
        assert_eq!(mapping.store(3 << 20, &[7; 100_000]), Err(Errno::EIO));
    }
}
