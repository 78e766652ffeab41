//! The calls of one request, each timed and each checked.

mod mapped;
mod metadata;
mod mpiio;
mod posix;
mod prepared;
mod request;

use std::io;

pub use metadata::MetadataOp;
pub use mpiio::MpiFile;
pub use posix::{OpenFile, close, evict};
pub use prepared::PreparedOp;
pub use request::{Bypass, Op, Timing, timed};

/// A file that is open through either interface.
pub enum Handle {
    Posix(OpenFile),
    Mpi(MpiFile),
}

impl Handle {
    #[inline]
    pub fn transfer(&self, data: &mut [u8], offset: u64, timing: &mut Timing) -> io::Result<()> {
        match self {
            Handle::Posix(file) => file.transfer(data, offset, timing),
            Handle::Mpi(file) => file.transfer(data, offset, timing),
        }
    }

    pub fn close(self) -> io::Result<()> {
        match self {
            Handle::Posix(file) => file.close(),
            Handle::Mpi(file) => file.close(),
        }
    }
}
