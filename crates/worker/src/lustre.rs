//! Layouts on Lustre, through the attribute that holds them. Unlike `lfs`, that is quick enough for every file.

use std::ffi::CStr;
use std::io;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::Path;
use std::ptr::null_mut;

use nix::NixPath;
use nix::errno::Errno;
use nix::fcntl::OFlag;
use nix::libc;

const ATTRIBUTE: &CStr = c"lustre.lov";
const LONGEST_ATTRIBUTE: usize = 1 << 16;
const PLAIN: u32 = 0x0BD1_0BD0;
const PLAIN_IN_POOL: u32 = 0x0BD3_0BD0;
const OBJECT_BYTES: usize = 24;

/// Lustre's `O_LOV_DELAY_CREATE`: a new file waits for its layout.
pub const WITHOUT_LAYOUT: OFlag = OFlag::O_NOCTTY.union(OFlag::O_ASYNC);

/// That of a file, or the default of a directory.
pub struct StoredLayout(Vec<u8>);

impl StoredLayout {
    pub fn of(path: &Path) -> io::Result<Self> {
        let mut bytes = vec![0; LONGEST_ATTRIBUTE];
        // SAFETY: the names end in NUL, and the kernel writes no more than the buffer's length.
        let length = path.with_nix_path(|path| unsafe {
            libc::getxattr(path.as_ptr(), ATTRIBUTE.as_ptr(), bytes.as_mut_ptr().cast(), bytes.len())
        })?;
        bytes.truncate(Errno::result(length)? as usize);
        Ok(Self(bytes))
    }

    /// For a file that was opened `WITHOUT_LAYOUT`. One that has a layout keeps it.
    pub fn give_to(&self, file: BorrowedFd) -> nix::Result<()> {
        let (file, name) = (file.as_raw_fd(), ATTRIBUTE.as_ptr());
        // SAFETY: with no room the kernel only gives the length.
        if unsafe { libc::fgetxattr(file, name, null_mut(), 0) } > 0 {
            return Ok(());
        }
        // SAFETY: the kernel reads no more than the buffer's length.
        Errno::result(unsafe { libc::fsetxattr(file, name, self.0.as_ptr().cast(), self.0.len(), 0) })
            .map(drop)
    }

    /// The OST of each stripe. There are none unless it is a file's plain layout.
    pub fn osts(&self) -> Vec<u32> {
        let first_object = match self.0.first_chunk().copied().map(u32::from_ne_bytes) {
            Some(PLAIN) => 32,
            Some(PLAIN_IN_POOL) => 48,
            _ => return Vec::new(),
        };
        let objects = self.0.get(first_object..).unwrap_or_default().chunks_exact(OBJECT_BYTES);
        objects.filter_map(|object| object.last_chunk().copied().map(u32::from_ne_bytes)).collect()
    }
}
