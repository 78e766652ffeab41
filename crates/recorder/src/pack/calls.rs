//! Turns records of calls on files into events, following each descriptor and its position.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::rc::Rc;

use longpole_trace::{Action, Call, File, FileId, Handle, Io, LockKind, NO_HANDLE, Style};
use nix::libc;

use super::files::Files;
use super::layouts::add_component;
use super::output::Output;
use super::process_tree::Thread;
use super::scope::Scope;
use crate::raw::{Log, Operation, Raw, Record, Sampling};

#[derive(Clone)]
struct Descriptor {
    file: FileId,
    handle: Handle,
    /// Duplicates share it.
    position: Rc<Cell<u64>>,
    opening: Opening,
}

/// How a file was opened, and its size then.
#[derive(Clone, Copy, Default)]
pub struct Opening {
    pub flags: u32,
    pub size: u64,
}

pub struct Descriptors {
    files: Files,
    /// By image and the interposer's handle. Those of files out of scope are missing.
    open: BTreeMap<(u32, u32), Descriptor>,
    handles: Handle,
    /// By file: the most bytes that it is known to have had.
    sizes: Vec<u64>,
}

impl Descriptors {
    pub fn new(scope: Scope) -> Self {
        Self { files: Files::new(scope), open: BTreeMap::new(), handles: NO_HANDLE, sizes: Vec::new() }
    }

    pub fn into_files(self) -> Vec<File> {
        self.files.finish()
    }

    /// None if the call has no place in the trace, or has been put there already.
    #[inline]
    pub fn follow(&mut self, thread: Thread, record: &Record, log: &Log, out: &mut Output) -> Option<Io> {
        let key = (thread.image, record.handle);
        let io = match record.raw {
            Raw::Open { result: 0, .. } => self.open(thread, record, log.text(0), out)?,
            Raw::Duplicate { original, .. } => {
                let original = self.open.get(&(thread.image, original as u32))?.clone();
                let handle = self.add(key, original.file, original.position, original.opening);
                Io {
                    file: original.file,
                    handle,
                    call: Call::Duplicate { original: original.handle },
                    result: 0,
                }
            }
            Raw::Component { .. } => {
                add_component(&mut self.files.all[self.open.get(&key)?.file as usize].layout, record.raw);
                return None;
            }
            Raw::Close { result } => {
                let Descriptor { file, handle, .. } = self.open.remove(&key)?;
                Io { file, handle, call: Call::Close, result }
            }
            Raw::Rename { result } | Raw::Link { result } => {
                let (file, to) = self.files.by_names(log.text(0), log.text(1))?;
                let call = if matches!(record.raw, Raw::Link { .. }) {
                    Call::Link { to }
                } else {
                    Call::Rename { to }
                };
                Io { file, handle: NO_HANDLE, call, result }
            }
            raw if record.handle == NO_HANDLE => {
                let (call, result) = plain(raw, &Cell::default())?;
                Io { file: self.files.by_name(log.text(0))?, handle: NO_HANDLE, call, result }
            }
            raw => {
                let descriptor = self.open.get(&key)?;
                let (call, result) = plain(raw, &descriptor.position)?;
                Io { file: descriptor.file, handle: descriptor.handle, call, result }
            }
        };
        if io.result >= 0 {
            self.note_size(&io);
            let file = &mut self.files.all[io.file as usize];
            match (io.call, record.raw) {
                (_, Raw::Map { sampling, .. }) if sampling == Sampling::Refused as i64 => {
                    out.gap("mapped_files", file.path.clone());
                }
                (Call::MakeDirectory { .. } | Call::RemoveDirectory | Call::List, _)
                | (_, Raw::Stat { directory: 1, .. }) => file.directory = true,
                _ => (),
            }
        }
        Some(io)
    }

    /// A `Duplicate` for what keeps the file open after the program has closed it.
    pub fn hold(&mut self, thread: Thread, handle: u32) -> Option<(Io, Opening)> {
        let &Descriptor { file, handle: original, opening, .. } = self.open.get(&(thread.image, handle))?;
        Some((Io { file, handle: self.new_handle(), call: Call::Duplicate { original }, result: 0 }, opening))
    }

    pub fn new_handle(&mut self) -> Handle {
        self.handles += 1;
        self.handles
    }

    pub fn size(&self, file: FileId) -> u64 {
        self.sizes.get(file as usize).copied().unwrap_or(0)
    }

    /// What a queued request will do, on the record's handle or else on the `registered` one.
    pub fn request(&mut self, thread: Thread, record: &Record, registered: Option<Io>) -> Option<Io> {
        let Raw::Request { operation, offset, length, style, .. } = record.raw else { return None };
        let unknown = |io: Io| Descriptor {
            file: io.file,
            handle: io.handle,
            position: Rc::default(),
            opening: Opening::default(),
        };
        let descriptor = self.open.get(&(thread.image, record.handle)).cloned().or(registered.map(unknown))?;
        let is = |wanted: Operation| operation == wanted as i64;
        let raw = if is(Operation::Read) {
            let size = self.size(descriptor.file) as i64;
            // Beyond the known end, another host may have written.
            let result =
                if (0..=size).contains(&offset) && size > 0 { length.min(size - offset) } else { length };
            Raw::Read { result, offset, length, style }
        } else if is(Operation::Write) {
            Raw::Write { result: length, offset, length, style }
        } else {
            Raw::Sync { result: 0, data_only: is(Operation::SyncData).into() }
        };
        let (call, result) = plain(raw, &descriptor.position)?;
        let io = Io { file: descriptor.file, handle: descriptor.handle, call, result };
        self.note_size(&io);
        Some(io)
    }

    #[inline]
    fn note_size(&mut self, io: &Io) {
        let size = match io.call {
            Call::Open { size, .. } | Call::Inherit { size, .. } | Call::Stat { size } => size,
            Call::Write { offset, .. } => offset.saturating_add(io.result as u64),
            Call::Allocate { offset, length, mode: 0 } => offset.saturating_add(length),
            Call::Truncate { length } => length,
            _ => return,
        };
        self.sizes.resize(self.files.all.len(), 0);
        self.sizes[io.file as usize] = size.max(self.sizes[io.file as usize]);
    }

    fn add(&mut self, key: (u32, u32), file: FileId, position: Rc<Cell<u64>>, opening: Opening) -> Handle {
        let handle = self.new_handle();
        self.open.insert(key, Descriptor { file, handle, position, opening });
        handle
    }

    fn open(&mut self, thread: Thread, record: &Record, path: &[u8], out: &mut Output) -> Option<Io> {
        let Raw::Open { flags, mode, size, directory, inherited, .. } = record.raw else { return None };
        let deleted = path.strip_suffix(b" (deleted)");
        let file = self.files.by_real_path(deleted.unwrap_or(path))?;
        self.files.all[file as usize].directory |= directory != 0;
        let (flags, mode, size) = (flags as i32, mode as u32, size as u64);
        let opening = Opening { flags: portable(flags), size };
        let handle = self.add((thread.image, record.handle), file, Rc::default(), opening);
        let io = |call| Io { file, handle, call, result: 0 };
        if inherited != 0 {
            return Some(io(Call::Inherit { flags: portable(flags), size }));
        }
        if deleted.is_none() || flags & (libc::O_CREAT | libc::O_TMPFILE & !libc::O_DIRECTORY) == 0 {
            return Some(io(Call::Open { flags: portable(flags), mode, size }));
        }
        // A file that never had a name is recorded as one that lost it at once.
        let created = Call::Open { flags: portable(flags & !libc::O_TMPFILE | libc::O_CREAT), mode, size };
        out.push(thread.task, record.start, record.end, Action::Io(io(created)));
        Some(Io { handle: NO_HANDLE, ..io(Call::Unlink) })
    }
}

/// Three flags of `open` differ between architectures. A trace has those of x86-64.
fn portable(flags: i32) -> u32 {
    const LARGE_FILE: i32 = if cfg!(target_arch = "aarch64") { 0o400000 } else { 0o100000 };
    let moved = [(libc::O_DIRECT, 0o40000), (libc::O_DIRECTORY, 0o200000), (libc::O_NOFOLLOW, 0o400000)];
    let same = moved.iter().fold(flags & !LARGE_FILE, |flags, (here, _)| flags & !here);
    moved.iter().filter(|(here, _)| flags & here != 0).fold(same, |flags, (_, stored)| flags | stored) as u32
}

/// A call that concerns one file and makes no descriptor, and its result.
#[inline]
fn plain(raw: Raw, position: &Cell<u64>) -> Option<(Call, i64)> {
    let place = |offset: i64, moved: i64| {
        offset.try_into().unwrap_or_else(|_| position.replace(position.get() + moved.max(0) as u64))
    };
    let style = |style: i64| Style::from_code(style as u64);
    let (call, result) = match raw {
        Raw::Read { result, offset, length, style: code } => {
            return Some((
                Call::Read { offset: place(offset, result), length: length as u64, style: style(code)? },
                result,
            ));
        }
        Raw::Write { result, offset, length, style: code } => {
            return Some((
                Call::Write { offset: place(offset, result), length: length as u64, style: style(code)? },
                result,
            ));
        }
        Raw::Seek { result, offset, whence } => {
            position.set(result.try_into().unwrap_or(position.get()));
            return Some((Call::Seek { offset, whence: whence as u32 }, result));
        }
        Raw::Open { result, flags, mode, .. } => {
            (Call::Open { flags: portable(flags as i32), mode: mode as u32, size: 0 }, result)
        }
        Raw::Complete { result, offset } => (Call::Complete { offset: offset as u64 }, result),
        Raw::Sync { result, data_only } => (Call::Sync { data_only: data_only != 0 }, result),
        Raw::SyncRange { result, offset, length, flags } => {
            (Call::SyncRange { offset: offset as u64, length: length as u64, flags: flags as u32 }, result)
        }
        Raw::SyncFileSystem { result } => (Call::SyncFileSystem, result),
        Raw::Truncate { result, length } => (Call::Truncate { length: length as u64 }, result),
        Raw::Allocate { result, offset, length, mode } => {
            (Call::Allocate { offset: offset as u64, length: length as u64, mode: mode as u32 }, result)
        }
        Raw::Advise { result, offset, length, advice } => {
            (Call::Advise { offset: offset as u64, length: length as u64, advice: advice as u32 }, result)
        }
        Raw::Lock { result, kind, offset, length, waits, whole_file } => {
            let (kind, waits, whole_file) = (LockKind::from_code(kind as u64)?, waits != 0, whole_file != 0);
            (Call::Lock { kind, offset: offset as u64, length: length as u64, waits, whole_file }, result)
        }
        Raw::Map { result, offset, length, writable, .. } => {
            (Call::Map { offset: offset as u64, length: length as u64, writable: writable != 0 }, result)
        }
        Raw::Stat { result, size, special: 0, .. } => (Call::Stat { size: size as u64 }, result),
        Raw::StatFileSystem { result } => (Call::StatFileSystem, result),
        Raw::Access { result, mode } => (Call::Access { mode: mode as u32 }, result),
        Raw::SetAttributes { result } => (Call::SetAttributes, result),
        Raw::SetOwner { result } => (Call::SetOwner, result),
        Raw::List { result } => (Call::List, result),
        Raw::MakeDirectory { result, mode } => (Call::MakeDirectory { mode: mode as u32 }, result),
        Raw::Remove { result, directory: 0 } => (Call::Unlink, result),
        Raw::Remove { result, .. } => (Call::RemoveDirectory, result),
        Raw::Symlink { result } => (Call::Symlink, result),
        Raw::ReadLink { result } => (Call::ReadLink, result),
        _ => return None,
    };
    Some((call, result.min(0)))
}
