//! Reads and writes by MPI-IO.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use longpole_mpi::{Access, Communicator, File, FileError, Hints};

use super::posix;
use super::request::{Bypass, Timing, timed};

pub struct MpiFile {
    file: File<'static>,
    collective: bool,
    writes: bool,
    bypasses: bool,
    path: PathBuf,
}

impl MpiFile {
    /// MPI-IO has no portable O_DIRECT, so every bypass is by sync and eviction.
    pub fn open(
        among: &Communicator<'static>,
        path: &Path,
        access: Access,
        hints: &Hints,
        bypass: Bypass,
        collective: bool,
    ) -> io::Result<Self> {
        let file = File::open(among, path, access, hints).map_err(to_io)?;
        let (writes, bypasses) = (access != Access::Read, bypass != Bypass::None);
        Ok(Self { file, collective, writes, bypasses, path: path.to_owned() })
    }

    pub fn transfer(&self, data: &mut [u8], offset: u64, timing: &mut Timing) -> io::Result<()> {
        let transfer = || self.file.transfer(data, offset, self.collective);
        let mut outcome = timed(&mut timing.transfer, transfer).map_err(to_io);
        // Syncing is collective, so a rank that has failed takes part too.
        if self.writes && self.bypasses {
            outcome = outcome.and(timed(&mut timing.sync, || self.file.sync()).map_err(to_io));
        }
        outcome?;
        if self.bypasses { posix::evict(&fs::File::open(&self.path)?) } else { Ok(()) }
    }

    pub fn ignored(&self, hints: &Hints) -> io::Result<Vec<String>> {
        self.file.ignored(hints).map_err(to_io)
    }

    pub fn close(self) -> io::Result<()> {
        self.file.close().map_err(to_io)
    }
}

fn to_io(error: FileError) -> io::Error {
    io::Error::new(error.kind, error)
}
