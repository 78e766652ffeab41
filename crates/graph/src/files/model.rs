//! What each call does to the model.

use longpole_trace::{Call, FileId, Handle, Io, NO_HANDLE, Style, Trace};
use rustc_hash::FxHashMap;

use super::confined::{Confined, Name};
use super::locks::Locks;
use super::namespace::{InodeId, Namespace};
use super::{Description, FileSet, Mark, flags};

const FILE_EXISTS: i64 = -17;
/// The modes of `fallocate` that take no space: punching a hole, and collapsing or inserting a range.
const WITHOUT_SPACE: u32 = 0x2 | 0x8 | 0x20;

struct Opened {
    inode: InodeId,
    by: Mark,
    locks: Locks,
}

pub struct Model<'a> {
    trace: &'a Trace,
    names: Namespace,
    file_set: FileSet,
    /// By description, without the first.
    opened: Vec<Opened>,
    /// By host and the trace's handle.
    descriptions: FxHashMap<(u32, Handle), Handle>,
    /// The last one opened, by job, rank, file and lasting flags.
    inheritable: FxHashMap<(u32, u32, FileId, u32), Handle>,
    /// The ends of asynchronous writes, by description and offset.
    unfinished: FxHashMap<(Handle, u64), u64>,
    /// The requests in the kernel's queues, by description and offset.
    queued: FxHashMap<(Handle, u64), Mark>,
    added_bytes: u128,
}

impl<'a> Model<'a> {
    pub fn new(trace: &'a Trace, paths: Vec<Vec<Name>>) -> Self {
        let descriptions = vec![Description::default()];
        let file_set =
            FileSet { paths: paths.iter().map(Confined::of).collect(), descriptions, ..FileSet::default() };
        let (opened, descriptions, inheritable, unfinished, queued) = Default::default();
        Self {
            trace,
            names: Namespace::new(paths),
            file_set,
            opened,
            descriptions,
            inheritable,
            unfinished,
            queued,
            added_bytes: 0,
        }
    }

    pub fn file_set(mut self) -> FileSet {
        for (description, opened) in self.file_set.descriptions[1..].iter_mut().zip(&self.opened) {
            description.layout.clone_from(&self.names.inodes[opened.inode].layout);
        }
        let (directories, inputs) = self.names.inputs();
        let filled = inputs.iter().flat_map(|input| &input.filled).map(|range| range.end - range.start);
        let peak_bytes = filled.fold(self.file_set.peak_bytes, u64::saturating_add);
        FileSet { directories, inputs, peak_bytes, ..self.file_set }
    }

    /// Adds the calls that must come first to `causes`, and returns the description that the call uses.
    pub fn play(&mut self, io: &Io, by: Mark, causes: &mut Vec<Mark>) -> Handle {
        let is_making_directory = matches!(io.call, Call::MakeDirectory { .. });
        if io.result < 0 && !(is_making_directory && io.result == FILE_EXISTS) {
            return NO_HANDLE;
        }
        if io.handle == NO_HANDLE {
            self.play_by_name(io, by, causes);
            return NO_HANDLE;
        }
        let description = self.description(io, by, causes);
        let Opened { inode, by: opening, .. } = self.opened[description as usize - 1];
        causes.push(opening);
        match io.call {
            Call::Read { offset, style: Style::Libaio | Style::Uring, .. }
            | Call::Write { offset, style: Style::Libaio | Style::Uring, .. } => {
                self.queued.insert((description, offset), by);
            }
            Call::Reap { offset, .. } => causes.extend(self.queued.remove(&(description, offset))),
            _ => (),
        }
        self.change(inode, |model| model.play_on_contents(io, description, inode, by, causes));
        description
    }

    fn play_by_name(&mut self, io: &Io, by: Mark, causes: &mut Vec<Mark>) {
        match io.call {
            Call::MakeDirectory { .. } if io.result == 0 || self.names.peek(io.file).is_some() => {
                let made = self.names.ensure(io.file, by, causes);
                self.names.note_directory(made);
            }
            Call::Unlink | Call::RemoveDirectory => {
                self.find(io, by, causes);
                let removed = self.names.remove(io.file, by, causes);
                self.free(removed);
            }
            Call::Rename { to } => {
                self.find(io, by, causes);
                let moved = self.names.remove(io.file, by, causes);
                let replaced = self.names.bind(to, moved, by, causes);
                replaced.into_iter().filter(|&inode| inode != moved).for_each(|inode| self.free(inode));
            }
            Call::Link { to } => {
                let linked = self.find(io, by, causes);
                self.names.bind(to, linked, by, causes);
            }
            // An empty file stands in for it.
            Call::Symlink => _ = self.names.ensure(io.file, by, causes),
            _ => {
                let inode = self.find(io, by, causes);
                self.change(inode, |model| model.play_on_contents(io, NO_HANDLE, inode, by, causes));
            }
        }
    }

    fn find(&mut self, io: &Io, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        let inode = self.names.find(io.file, by, causes);
        let must_be = match io.call {
            Call::Open { flags, .. } => flags & flags::DIRECTORY != 0,
            call => matches!(call, Call::MakeDirectory { .. } | Call::RemoveDirectory | Call::List),
        };
        if must_be || self.trace.files[io.file as usize].directory {
            self.names.note_directory(inode);
        }
        inode
    }

    fn description(&mut self, io: &Io, by: Mark, causes: &mut Vec<Mark>) -> Handle {
        let task = &self.trace.tasks[by.place.task as usize];
        if let Some(&known) = self.descriptions.get(&(task.host, io.handle)) {
            return known;
        }
        let inheritance_key = |flags| (task.name.job, task.name.rank, io.file, flags & flags::LASTING);
        let shared = match io.call {
            Call::Duplicate { original } => self.descriptions.get(&(task.host, original)),
            Call::Inherit { flags, .. } => self.inheritable.get(&inheritance_key(flags)),
            _ => None,
        };
        let description = shared.copied().unwrap_or_else(|| {
            let inode = self.open(io, by, causes);
            let layout = &mut self.names.inodes[inode].layout;
            if layout.is_empty() {
                layout.clone_from(&self.trace.files[io.file as usize].layout);
            }
            self.opened.push(Opened { inode, by, locks: Locks::default() });
            self.file_set.descriptions.push(Description::default());
            self.opened.len() as Handle
        });
        if let Call::Open { flags, .. } = io.call {
            self.inheritable.insert(inheritance_key(flags), description);
        }
        self.descriptions.insert((task.host, io.handle), description);
        description
    }

    fn open(&mut self, io: &Io, by: Mark, causes: &mut Vec<Mark>) -> InodeId {
        match io.call {
            Call::Open { flags, .. } if flags & flags::NAMELESS != 0 => self.names.add_nameless(),
            Call::Open { flags, size, .. }
                if flags & flags::CREATE != 0 && (size == 0 || self.names.peek(io.file).is_some()) =>
            {
                self.names.ensure(io.file, by, causes)
            }
            _ => self.find(io, by, causes),
        }
    }

    fn play_on_contents(
        &mut self,
        io: &Io,
        description: Handle,
        inode: InodeId,
        by: Mark,
        causes: &mut Vec<Mark>,
    ) {
        let contents = &mut self.names.inodes[inode].contents;
        let size_before = contents.size;
        let span = |offset: u64, length: u64| offset..offset.saturating_add(length);
        match io.call {
            Call::Open { flags, .. } if flags & flags::TRUNCATE != 0 => contents.resize(0, by, causes),
            Call::Open { size, .. } | Call::Inherit { size, .. } | Call::Stat { size } => {
                contents.observe(size)
            }
            Call::Read { offset, length, .. } => {
                let range = span(offset, io.result as u64);
                contents.read(range.clone(), by, causes);
                if (io.result as u64) < length {
                    self.file_set.descriptions[description as usize].reads_by_luck |=
                        range.end < contents.size;
                    contents.at_the_end.entry(by.place.task).or_default().push(description);
                }
            }
            Call::Write { offset, style, .. } => {
                let range = span(offset, io.result as u64);
                // A page is read before it is changed.
                if style == Style::Mapped && contents.first_size.is_some_and(|size| offset < size) {
                    contents.read(range.clone(), by, causes);
                }
                if style.is_asynchronous() {
                    self.unfinished.insert((description, offset), range.end);
                }
                contents.write(range, by, causes);
            }
            Call::Complete { offset } | Call::Reap { offset, .. } => {
                if let Some(end) = self.unfinished.remove(&(description, offset)) {
                    contents.mark(offset..end, by);
                }
            }
            Call::Truncate { length } => contents.resize(length, by, causes),
            Call::Allocate { offset, length, mode: 0 } => contents.write(span(offset, length), by, causes),
            Call::Allocate { length, mode, .. } if mode & WITHOUT_SPACE == 0 => {
                contents.added = contents.added.saturating_add(length)
            }
            Call::Lock { kind, offset, length, .. } if description != NO_HANDLE => {
                let range = span(offset, if length == 0 { u64::MAX } else { length });
                self.opened[description as usize - 1].locks.apply(
                    kind,
                    range,
                    &mut contents.released,
                    by,
                    causes,
                );
            }
            Call::Close if description != NO_HANDLE => {
                self.opened[description as usize - 1].locks.release(0..u64::MAX, &mut contents.released, by);
            }
            _ => (),
        }
        // A write within today's size may still lie beyond the end that an earlier read met.
        let may_extend =
            contents.size > size_before || matches!(io.call, Call::Write { .. } | Call::Truncate { .. });
        if may_extend && !contents.at_the_end.is_empty() {
            let overtaken = contents.at_the_end.extract_if(|&reader, _| reader != by.place.task);
            for description in overtaken.flat_map(|(_, descriptions)| descriptions) {
                self.file_set.descriptions[description as usize].reads_by_luck = true;
            }
        }
    }

    fn free(&mut self, inode: InodeId) {
        self.change(inode, |model| model.names.inodes[inode].contents.added = 0);
    }

    /// Keeps count of the space in use.
    fn change(&mut self, inode: InodeId, change: impl FnOnce(&mut Self)) {
        self.added_bytes -= u128::from(self.names.inodes[inode].contents.added);
        change(self);
        self.added_bytes += u128::from(self.names.inodes[inode].contents.added);
        self.file_set.peak_bytes =
            self.file_set.peak_bytes.max(self.added_bytes.try_into().unwrap_or(u64::MAX));
    }
}
