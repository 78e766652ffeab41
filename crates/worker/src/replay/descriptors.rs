//! The replay's directory, and the files that this process has open in it.

use std::fs;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU32, AtomicU64};

use longpole_graph::{Confined, flags};
use longpole_trace::Handle;
use nix::errno::Errno;
use nix::fcntl::PosixFadviseAdvice::{POSIX_FADV_DONTNEED, POSIX_FADV_RANDOM};
use nix::fcntl::{FcntlArg, OFlag, fcntl, openat, posix_fadvise};
use nix::libc;
use nix::sched::{CloneFlags, unshare};
use nix::sys::stat::Mode;
use nix::unistd::{UnlinkatFlags, close, unlinkat};
use rustc_hash::FxHashSet;

use super::layouts::Layouts;
use super::mappings::FileMapping;
use super::script::Script;
use crate::lustre::{self, StoredLayout};

const CLOSED: i32 = -1;

const FLAGS: [(u32, OFlag); 13] = [
    (flags::WRITE_ONLY, OFlag::O_WRONLY),
    (flags::READ_WRITE, OFlag::O_RDWR),
    (flags::CREATE, OFlag::O_CREAT),
    (flags::EXCLUSIVE, OFlag::O_EXCL),
    (flags::TRUNCATE, OFlag::O_TRUNC),
    (flags::APPEND, OFlag::O_APPEND),
    (flags::DATA_SYNC, OFlag::O_DSYNC),
    (flags::DIRECT, OFlag::O_DIRECT),
    (flags::DIRECTORY, OFlag::O_DIRECTORY),
    (flags::NO_ACCESS_TIME, OFlag::O_NOATIME),
    (flags::SYNC, OFlag::O_SYNC),
    (flags::PATH_ONLY, OFlag::O_PATH),
    (flags::NAMELESS, OFlag::O_TMPFILE),
];

/// A file, and an offset in it.
pub type FileOffset<'a> = (BorrowedFd<'a>, u64);

pub struct Descriptors {
    pub root: OwnedFd,
    pub root_path: PathBuf,
    /// By handle: its descriptor, and how many tasks still hold it.
    slots: Vec<(AtomicI32, AtomicU32)>,
    /// By handle: whether the program opened it with O_DIRECT.
    is_direct: Vec<AtomicBool>,
    script: Arc<Script>,
    layouts: Layouts,
    /// By handle.
    pub mappings: Vec<FileMapping>,
    /// Files and data that were missing, and were made on the spot.
    pub mended: AtomicU64,
    pub went_without_direct: AtomicBool,
}

impl Descriptors {
    pub fn new(root_path: &Path, script: Arc<Script>, layouts: Layouts) -> io::Result<Self> {
        let holders = &script.holders;
        Ok(Self {
            root: nix::fcntl::open(root_path, OFlag::O_DIRECTORY | OFlag::O_NOFOLLOW, Mode::empty())?,
            root_path: root_path.to_owned(),
            slots: holders.iter().map(|&count| (AtomicI32::new(CLOSED), AtomicU32::new(count))).collect(),
            is_direct: holders.iter().map(|_| AtomicBool::new(false)).collect(),
            mappings: holders.iter().map(|_| FileMapping::default()).collect(),
            script,
            layouts,
            mended: AtomicU64::new(0),
            went_without_direct: AtomicBool::new(false),
        })
    }

    /// The caller's task must hold the handle for as long as it uses the result.
    #[inline]
    pub fn get(&self, handle: Handle) -> Option<BorrowedFd<'_>> {
        let descriptor = self.slots[handle as usize].0.load(Acquire);
        // SAFETY: it is closed only when its last holder has let go.
        (descriptor != CLOSED).then(|| unsafe { BorrowedFd::borrow_raw(descriptor) })
    }

    /// Repeats an open that succeeded, even if the files are not quite as they were then.
    pub fn open(&self, handle: Handle, path: &Confined, mut wanted: u32) -> nix::Result<BorrowedFd<'_>> {
        self.is_direct[handle as usize].fetch_or(wanted & flags::DIRECT != 0, Relaxed);
        let layout = self.script.layouts.get(&handle).filter(|_| wanted & flags::CREATE != 0);
        let layout = layout.and_then(|traced| self.layouts.get(traced));
        let file = loop {
            match self.open_with(path.as_str(), wanted, layout) {
                Ok(file) => break file,
                Err(Errno::EEXIST) if wanted & flags::EXCLUSIVE != 0 => wanted &= !flags::EXCLUSIVE,
                Err(Errno::EINVAL) if wanted & flags::DIRECT != 0 => {
                    self.went_without_direct.store(true, Relaxed);
                    wanted &= !flags::DIRECT;
                }
                Err(_) if wanted & flags::NAMELESS != 0 => break self.open_nameless(handle, wanted)?,
                Err(Errno::ENOENT) => break self.open_missing(path, wanted)?,
                Err(error) => return Err(error),
            }
        };
        let descriptor = file.into_raw_fd();
        if self.slots[handle as usize].0.compare_exchange(CLOSED, descriptor, AcqRel, Acquire).is_err() {
            close(descriptor)?;
        }
        self.get(handle).ok_or(Errno::EBADF)
    }

    pub fn try_open(&self, path: &str, traced: u32) -> nix::Result<OwnedFd> {
        self.open_with(path, traced, None)
    }

    fn open_with(&self, path: &str, traced: u32, layout: Option<&StoredLayout>) -> nix::Result<OwnedFd> {
        let wanted = FLAGS.iter().filter(|(flag, _)| traced & flag != 0).map(|&(_, flag)| flag);
        let wanted =
            wanted.chain(layout.map(|_| lustre::WITHOUT_LAYOUT)).fold(OFlag::O_NOFOLLOW, OFlag::union);
        let file = openat(&self.root, path, wanted, Mode::S_IRUSR | Mode::S_IWUSR)?;
        layout.map_or(Ok(()), |layout| layout.give_to(file.as_fd())).map(|()| file)
    }

    fn open_missing(&self, path: &Confined, wanted: u32) -> nix::Result<OwnedFd> {
        self.mended.fetch_add(1, Relaxed);
        let (whole, is_directory) = (self.root_path.join(path.as_str()), wanted & flags::DIRECTORY != 0);
        // If this fails, so does the open.
        let _ = fs::create_dir_all(if is_directory { &whole } else { whole.parent().unwrap_or(&whole) });
        self.try_open(path.as_str(), if is_directory { wanted } else { wanted | flags::CREATE })
    }

    /// Many file systems lack O_TMPFILE.
    fn open_nameless(&self, handle: Handle, wanted: u32) -> nix::Result<OwnedFd> {
        let name = format!("nameless.{handle}.{:x}", fastrand::u64(..));
        let file = self.try_open(&name, wanted & flags::LASTING | flags::CREATE)?;
        unlinkat(&self.root, name.as_str(), UnlinkatFlags::NoRemoveDir).map(|()| file)
    }

    /// For storage that wants a coarser alignment than the traced one. False if O_DIRECT was not set.
    pub fn give_up_direct(&self, file: BorrowedFd) -> bool {
        let set = status(file);
        let gave_up =
            set.contains(OFlag::O_DIRECT) && fcntl(file, FcntlArg::F_SETFL(set - OFlag::O_DIRECT)).is_ok();
        self.went_without_direct.fetch_or(gave_up, Relaxed);
        gave_up
    }

    /// Where O_DIRECT was refused, this follows each transfer, so that the storage still serves it and not the
    /// cache. A `length` of 0 reaches to the end of the file.
    #[cold]
    pub fn imitate_direct(&self, handle: Handle, (file, offset): FileOffset, length: u64) -> nix::Result<()> {
        if !self.is_direct[handle as usize].load(Relaxed) || status(file).contains(OFlag::O_DIRECT) {
            return Ok(());
        }
        let and_wait = libc::SYNC_FILE_RANGE_WAIT_BEFORE
            | libc::SYNC_FILE_RANGE_WRITE
            | libc::SYNC_FILE_RANGE_WAIT_AFTER;
        // SAFETY: it takes no pointer.
        let written =
            unsafe { libc::sync_file_range(file.as_raw_fd(), offset as i64, length as i64, and_wait) };
        Errno::result(written)?;
        [POSIX_FADV_RANDOM, POSIX_FADV_DONTNEED]
            .into_iter()
            .try_for_each(|advice| posix_fadvise(file, 0, 0, advice))
    }

    pub fn release(&self, handle: Handle) -> nix::Result<()> {
        match self.slots[handle as usize].1.fetch_sub(1, AcqRel) {
            1 => self.close(handle),
            _ => Ok(()),
        }
    }

    /// Gives this thread a table of descriptors to itself, as a process has. In a shared one the kernel
    /// counts references on every call. No other thread may use these handles, nor this one any other.
    pub fn unshare_table<'a>(&'a self, handles: &'a FxHashSet<Handle>) -> OwnTable<'a> {
        // Containers may refuse, which costs only speed.
        let _ = unshare(CloneFlags::CLONE_FILES);
        OwnTable { files: self, handles }
    }

    /// Only a run that was cut short leaves files open, so an error here is no news.
    fn abandon(&self, handle: Handle) {
        let _ = self.close(handle);
    }

    fn close(&self, handle: Handle) -> nix::Result<()> {
        self.mappings[handle as usize].unmap();
        match self.slots[handle as usize].0.swap(CLOSED, AcqRel) {
            CLOSED => Ok(()),
            open => close(open),
        }
    }
}

fn status(file: BorrowedFd) -> OFlag {
    OFlag::from_bits_retain(fcntl(file, FcntlArg::F_GETFL).unwrap_or(0))
}

impl Drop for Descriptors {
    fn drop(&mut self) {
        (0..self.slots.len() as Handle).for_each(|handle| self.abandon(handle));
    }
}

/// Closes what its thread left open, as no other thread can.
pub struct OwnTable<'a> {
    files: &'a Descriptors,
    handles: &'a FxHashSet<Handle>,
}

impl Drop for OwnTable<'_> {
    fn drop(&mut self) {
        self.handles.iter().for_each(|&handle| self.files.abandon(handle));
    }
}
