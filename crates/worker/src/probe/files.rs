//! How a rank names, creates and opens the files of one kind.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use longpole_mpi::{Access, Communicator};

use super::assignment::Lane;
use super::plan::{Action, Api, FileKind, Life};
use super::state::ProbeState;
use crate::executor::{Handle, MpiFile, Op, OpenFile};
use crate::lustre::StoredLayout;

pub struct Files {
    run: &'static ProbeState,
    index: usize,
    pub kind: &'static FileKind,
    /// The ranks that open a file together, under MPI-IO.
    among: Option<Communicator<'static>>,
}

impl Files {
    /// All `ranks` must call this together, and later `release`.
    pub fn new(run: &'static ProbeState, index: usize, ranks: &[usize]) -> Self {
        let kind = &run.plan.files[index];
        let link = run.link.filter(|_| kind.api != Api::Posix);
        Self { run, index, kind, among: link.map(|link| Communicator::of(&link.world, ranks)) }
    }

    pub fn release(self) {
        if let Some(among) = self.among {
            among.free();
        }
    }

    /// No name is used twice, so no host can have a stale entry for it.
    pub fn path(&self, lane: Lane, round: u64) -> PathBuf {
        let number = if self.kind.life.is_brief() { format!("-{round}") } else { String::new() };
        let slot = if self.kind.shared { 0 } else { lane.slot };
        self.run.scratch[lane.target].file(&format!("data-{}-{slot}{number}", self.index))
    }

    pub fn create(&self, path: &Path) -> io::Result<Handle> {
        match &self.among {
            Some(among) => self.open_by_mpi(among, path, Access::Create),
            None => OpenFile::create(path, self.kind.bypass).map(Handle::Posix),
        }
    }

    /// Makes a file that holds no data yet.
    pub fn prepare(&self, path: &Path) -> io::Result<()> {
        match self.create(path)? {
            Handle::Posix(file) if self.kind.life == Life::Sparse => {
                file.set_length(self.kind.length())?;
                file.close()
            }
            handle => handle.close(),
        }
    }

    /// A trial file had the target's layout, but OSTs may have filled up or failed since.
    pub fn check_layout(&self, lane: Lane, path: &Path) -> io::Result<()> {
        let Some((count, pinned)) = &self.run.plan.targets[lane.target].stripes else { return Ok(()) };
        let osts = match StoredLayout::of(path) {
            // A stacked mount may hide the attribute.
            Err(error) if error.kind() == ErrorKind::Unsupported => return Ok(()),
            layout => layout?.osts(),
        };
        if osts.len() == *count && pinned.iter().all(|ost| osts.contains(ost)) {
            return Ok(());
        }
        let wanted = if pinned.is_empty() { format!("{count} of them") } else { format!("{pinned:?}") };
        Err(io::Error::other(format!("Lustre put a file on the OSTs {osts:?}, and not on {wanted}")))
    }

    /// Opens a file for a request, and creates it if that is part of the request.
    pub fn open(&self, path: &Path) -> io::Result<Handle> {
        let reads = self.kind.op == Action::Data(Op::Read);
        match &self.among {
            _ if self.kind.is_created_by_request() => self.create(path),
            Some(among) => self.open_by_mpi(among, path, if reads { Access::Read } else { Access::Write }),
            None => OpenFile::open(path, if reads { Op::Read } else { Op::Write }, self.kind.bypass)
                .map(Handle::Posix),
        }
    }

    fn open_by_mpi(&self, among: &Communicator<'static>, path: &Path, access: Access) -> io::Result<Handle> {
        let hints = self.run.hints.as_ref().expect("a run with MPI has hints");
        let collective = self.kind.api == Api::MpiioCollective;
        MpiFile::open(among, path, access, hints, self.kind.bypass, collective).map(Handle::Mpi)
    }

    /// The file for a turn in which it stays open.
    pub fn borrow(&self, lane: Lane, path: &Path) -> io::Result<Handle> {
        // A climb reads the same block again. MooseFS's client keeps it while the file is open, despite O_DIRECT.
        let reopens = self.kind.op == Action::Data(Op::Read) && !self.run.plan.climbs.is_empty();
        match self.run.held.take(self.index, lane) {
            Some(file) if reopens => file.close().and_then(|()| self.open(path)),
            Some(file) => Ok(Handle::Posix(file)),
            None => self.open(path),
        }
    }

    /// Under MPI-IO a file cannot stay open, since the next turn may have other members.
    pub fn give_back(&self, lane: Lane, handle: Handle) -> io::Result<()> {
        match handle {
            Handle::Posix(file) => self.run.held.hold(self.index, lane, file).map_or(Ok(()), OpenFile::close),
            handle => handle.close(),
        }
    }
}
