//! MPI-IO. Nothing here is released on drop, because releasing is collective.

use std::ffi::{CString, c_int};
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use crate::World;
use crate::abi::{self, Constants, Functions, Handle, Status};

/// A count is a C integer, so a longer transfer takes several calls.
const MOST_BYTES: usize = 1 << 30;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct FileError {
    pub kind: ErrorKind,
    pub message: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Write to a file that must not exist.
    Create,
}

/// The ranks that open a file together.
pub struct Communicator<'a> {
    world: &'a World,
    handle: Handle,
    predefined: bool,
}

impl<'a> Communicator<'a> {
    /// Every one of `ranks` must call this, and no other.
    pub fn of(world: &'a World, ranks: &[usize]) -> Self {
        let (mpi, constants, _turn) = world.enter();
        let everyone = constants.MPI_COMM_WORLD;
        if ranks.len() == 1 || ranks.len() == world.size {
            let handle = if ranks.len() == 1 { constants.MPI_COMM_SELF } else { everyone };
            return Self { world, handle, predefined: true };
        }
        let mut ranks: Vec<_> = ranks.iter().map(|&rank| rank as c_int).collect();
        ranks.sort_unstable();
        let [mut all, mut group, mut handle] = [Handle::default(); 3];
        // Open MPI sends its own messages with this tag, so it must be none that `Message` can have.
        let tag = c_int::from(u8::MAX) + 1;
        // SAFETY: each handle is made before it is used, and `ranks` has the length that is given.
        unsafe {
            (mpi.MPI_Comm_group)(everyone, &mut all);
            (mpi.MPI_Group_incl)(all, ranks.len() as c_int, ranks.as_ptr(), &mut group);
            (mpi.MPI_Comm_create_group)(everyone, group, tag, &mut handle);
            (mpi.MPI_Group_free)(&mut group);
            (mpi.MPI_Group_free)(&mut all);
        }
        Self { world, handle, predefined: false }
    }

    pub fn free(mut self) {
        let (mpi, _, _turn) = self.world.enter();
        if !self.predefined {
            // SAFETY: `of` made the handle, and it is not used again.
            unsafe { (mpi.MPI_Comm_free)(&mut self.handle) };
        }
    }
}

pub struct Hints {
    handle: Handle,
    keys: Vec<CString>,
}

impl Hints {
    pub fn new(world: &World, pairs: &[(CString, CString)]) -> Self {
        let (mpi, _, _turn) = world.enter();
        let mut handle = Handle::default();
        // SAFETY: the strings end in NUL, and MPI copies them.
        unsafe {
            (mpi.MPI_Info_create)(&mut handle);
            for (key, value) in pairs {
                (mpi.MPI_Info_set)(handle, key.as_ptr(), value.as_ptr());
            }
        }
        Self { handle, keys: pairs.iter().map(|(key, _)| key.clone()).collect() }
    }
}

pub struct File<'a> {
    world: &'a World,
    handle: Handle,
    access: Access,
}

impl<'a> File<'a> {
    pub fn open(
        among: &Communicator<'a>,
        path: &Path,
        access: Access,
        hints: &Hints,
    ) -> Result<Self, FileError> {
        let (mpi, constants, _turn) = among.world.enter();
        let mode = match access {
            Access::Read => constants.MPI_MODE_RDONLY,
            Access::Write => constants.MPI_MODE_WRONLY,
            Access::Create => constants.MPI_MODE_WRONLY | constants.MPI_MODE_CREATE | constants.MPI_MODE_EXCL,
        };
        let name = CString::new(path.as_os_str().as_bytes()).expect("a path has no NUL");
        let mut handle = Handle::default();
        // SAFETY: the name ends in NUL, and the handles are live.
        let code =
            unsafe { (mpi.MPI_File_open)(among.handle, name.as_ptr(), mode, hints.handle, &mut handle) };
        check(mpi, constants, code).map(|()| Self { world: among.world, handle, access })
    }

    /// Reads or writes all of `data`. If `collective`, every rank must call it with as many bytes.
    pub fn transfer(&self, data: &mut [u8], offset: u64, collective: bool) -> Result<(), FileError> {
        let (mpi, constants, _turn) = self.world.enter();
        let call = match (self.access == Access::Read, collective) {
            (true, false) => mpi.MPI_File_read_at,
            (true, true) => mpi.MPI_File_read_at_all,
            (false, false) => mpi.MPI_File_write_at,
            (false, true) => mpi.MPI_File_write_at_all,
        };
        let mut outcome = Ok(());
        // An error ends nothing early, or the other ranks would wait for the remaining calls.
        for (index, piece) in data.chunks_mut(MOST_BYTES).enumerate() {
            let (at, length) = (offset as i64 + (index * MOST_BYTES) as i64, piece.len() as c_int);
            let (mut status, mut moved) = (Status::default(), 0);
            // SAFETY: `piece` has the length that is given, and the handle is live.
            let code = unsafe {
                let code = call(self.handle, at, piece.as_mut_ptr(), length, constants.MPI_BYTE, &mut status);
                (mpi.MPI_Get_count)(&status, constants.MPI_BYTE, &mut moved);
                code
            };
            // Open MPI reports a failed write only by its count.
            let short = || FileError {
                kind: ErrorKind::Other,
                message: format!("MPI-IO moved {} of {length} bytes, and gave no reason", moved.max(0)),
            };
            outcome = outcome
                .and(check(mpi, constants, code))
                .and((moved == length).then_some(()).ok_or_else(short));
        }
        outcome
    }

    pub fn sync(&self) -> Result<(), FileError> {
        let (mpi, constants, _turn) = self.world.enter();
        // SAFETY: the handle is live.
        check(mpi, constants, unsafe { (mpi.MPI_File_sync)(self.handle) })
    }

    /// The keys of `hints` that the library does not list as in use.
    pub fn ignored(&self, hints: &Hints) -> Result<Vec<String>, FileError> {
        let (mpi, constants, _turn) = self.world.enter();
        let mut used = Handle::default();
        // SAFETY: `used` is made first and freed last, and the keys end in NUL.
        unsafe {
            check(mpi, constants, (mpi.MPI_File_get_info)(self.handle, &mut used))?;
            let is_absent = |key: &&CString| {
                let mut present = 0;
                (mpi.MPI_Info_get_valuelen)(used, key.as_ptr(), &mut 0, &mut present);
                present == 0
            };
            let absent =
                hints.keys.iter().filter(is_absent).map(|key| key.to_string_lossy().into()).collect();
            (mpi.MPI_Info_free)(&mut used);
            Ok(absent)
        }
    }

    pub fn close(mut self) -> Result<(), FileError> {
        let (mpi, constants, _turn) = self.world.enter();
        // SAFETY: the handle is live, and is not used again.
        check(mpi, constants, unsafe { (mpi.MPI_File_close)(&mut self.handle) })
    }
}

fn check(mpi: &Functions, constants: &Constants, code: c_int) -> Result<(), FileError> {
    if code == 0 {
        return Ok(());
    }
    let mut class = 0;
    // SAFETY: the buffer has the room that MPI asks for.
    let message = abi::text(constants.MPI_MAX_ERROR_STRING, |text, length| unsafe {
        (mpi.MPI_Error_class)(code, &mut class);
        (mpi.MPI_Error_string)(code, text, length)
    });
    let kinds = [
        (constants.MPI_ERR_ACCESS, ErrorKind::PermissionDenied),
        (constants.MPI_ERR_NO_SPACE, ErrorKind::StorageFull),
        (constants.MPI_ERR_NO_SUCH_FILE, ErrorKind::NotFound),
        (constants.MPI_ERR_QUOTA, ErrorKind::QuotaExceeded),
    ];
    let kind = kinds.iter().find(|(known, _)| *known == class).map_or(ErrorKind::Other, |(_, kind)| *kind);
    Err(FileError { kind, message: message.split_whitespace().collect::<Vec<_>>().join(" ") })
}
