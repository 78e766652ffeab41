//! From each call to its requests, and from like requests to demands.

use longpole_graph::{Graph, StepId, flags};
use longpole_trace::{Call, FileId, Handle, Io, NO_HANDLE, Style};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::faults::{Fault, LEAST_WINDOW, faults};
use crate::history::{History, PAGE};
use crate::main_files::RandomRequests;
use crate::names::{NameId, Names};
use crate::request::{Demand, Op, Pattern, Request, Way};
use crate::subjects::About;
use crate::usage::Usage;

const SIZES_PER_DOUBLING: f64 = 4.0;
/// Linux's by default. Once it is under way, it also covers reads that skip less.
const READ_AHEAD: u64 = 128 << 10;
/// Linux at first fetches at most so many times what was read, so a header's read does not bring the body.
const FIRST_WINDOW: u64 = 4;
const NO_SUCH_FILE: i64 = -2;
const FILE_EXISTS: i64 = -17;

/// What goes on while an asynchronous request is served.
#[derive(Clone, Copy, PartialEq)]
pub enum Overlap {
    /// Nothing: it is served in the call that submits it.
    None,
    /// The task, but its next request waits its turn.
    InTurn,
    Parallel,
}

pub enum Cost {
    /// An index into the demands.
    Drawn(u32),
    /// No probe measures it, so it lasts as long as it did.
    Traced,
    /// Its time is part of another call's.
    Nothing,
}

pub struct Demands {
    pub list: Vec<Demand>,
    pub names: Names,
    pub random_requests: RandomRequests,
    numbers: FxHashMap<(Request, u32), u32>,
    usage: Usage,
    history: History,
    faults: FxHashMap<StepId, Fault>,
    task: Progress,
}

/// Where the current task stands with its files.
#[derive(Default)]
struct Progress {
    unsynced: FxHashMap<FileId, Unsynced>,
    /// Those that it has created and not synced yet.
    new: FxHashSet<FileId>,
    /// The demand of the last write since the file was closed.
    last_writes: FxHashMap<FileId, u32>,
    written_to: FxHashMap<FileId, u64>,
    /// The bytes that it has changed through mappings, and not synced yet.
    dirtied: FxHashMap<FileId, u64>,
    /// Where the last read ended, and how much the next may skip and still be read ahead for.
    read_to: FxHashMap<Handle, (u64, u64)>,
    directories: FxHashMap<NameId, OpenDirectory>,
}

/// What the next sync of a file has to do.
#[derive(Clone, Copy)]
struct Unsynced {
    way: Way,
    bytes: u64,
    grows: bool,
}

#[derive(Default)]
struct OpenDirectory {
    descriptors: u32,
    is_listed: bool,
}

impl OpenDirectory {
    fn note(&mut self, call: Call) {
        match call {
            Call::Open { .. } | Call::Inherit { .. } | Call::Duplicate { .. } => self.descriptors += 1,
            Call::Close => self.descriptors = self.descriptors.saturating_sub(1),
            Call::List => self.is_listed = true,
            _ => (),
        }
        self.is_listed &= self.descriptors > 0;
    }
}

impl Demands {
    pub fn new(graph: &Graph) -> Self {
        let (list, random_requests, numbers, task) = Default::default();
        let (usage, names) = (Usage::new(graph), Names::new(graph));
        Self {
            list,
            random_requests,
            numbers,
            history: History::new(graph, &usage, &names),
            faults: faults(graph, &usage),
            usage,
            names,
            task,
        }
    }

    pub fn begin_task(&mut self) {
        self.task = Progress::default();
    }

    /// The names that the call looks up before its own request, each with its demand.
    pub fn lookups(&mut self, io: &Io) -> Vec<(u32, NameId)> {
        let About::Name(name) = self.about(io) else { return Vec::new() };
        let above = |name| self.names.path(self.names.parent(name));
        let names = match io.call {
            _ if matches!(io.result, NO_SUCH_FILE | FILE_EXISTS) || creates(io) => above(name),
            Call::Rename { to } | Call::Link { to } => {
                [self.names.path(self.names.of(io.file)), above(self.names.of(to))].concat()
            }
            Call::Open { .. } => self.names.path(name),
            _ if io.handle == NO_HANDLE => self.names.path(name),
            _ => Vec::new(),
        };
        let file = (!self.usage.files[io.file as usize].is_directory).then(|| self.names.of(io.file));
        let directory = file.and_then(|file| self.task.directories.get(&self.names.parent(file)));
        let last = if directory.is_some_and(|open| open.is_listed) { Op::LookupListed } else { Op::Lookup };
        let op = |name| if Some(name) == file { last } else { Op::LookupDirectory };
        names.into_iter().map(|name| (self.count(Request::new(op(name)), 0, 0.0), name)).collect()
    }

    pub fn about(&self, io: &Io) -> About {
        let name = self.names.of(io.file);
        match io.call {
            _ if io.result == NO_SUCH_FILE => About::Name(self.names.first_missing(name)),
            Call::Rename { to } | Call::Link { to } => About::Name(self.names.of(to)),
            Call::Read { .. } | Call::Write { .. } | Call::Sync { .. } | Call::Close => About::Data(name),
            _ => About::Name(name),
        }
    }

    /// Takes one task's calls in their order.
    pub fn add(&mut self, io: &Io, place: StepId, seconds: f64) -> Cost {
        let (moved, is_directory) =
            (io.result.max(1) as u64, self.usage.files[io.file as usize].is_directory);
        if is_directory && io.result >= 0 {
            self.task.directories.entry(self.names.of(io.file)).or_default().note(io.call);
        }
        let on_name = |op| (Request::new(op), 0);
        let (request, bytes) = match io.call {
            _ if io.result == NO_SUCH_FILE => on_name(Op::LookupMissing),
            _ if io.result == FILE_EXISTS => on_name(Op::LookupNew),
            _ if io.result < 0 => return Cost::Traced,
            Call::Read { offset, style: Style::Mapped, .. }
            | Call::Write { offset, style: Style::Mapped, .. } => {
                return self.fault(io, place, offset, seconds);
            }
            Call::Sync { .. } | Call::Close if self.task.dirtied.contains_key(&io.file) => {
                self.write_back(io)
            }
            Call::Read { offset, .. } => self.read(io, place, offset, moved),
            Call::Write { offset, .. } => (self.write(io, offset, moved), moved),
            Call::Sync { .. } if is_directory => on_name(Op::SyncDirectory),
            Call::Sync { .. } => self.sync(io.file),
            Call::Complete { .. } | Call::Reap { .. } | Call::Map { .. } | Call::AdviseMapping { .. } => {
                return Cost::Nothing;
            }
            Call::Open { .. } | Call::Close if is_directory || self.usage.has(io, flags::PATH_ONLY) => {
                return Cost::Nothing;
            }
            Call::Close => on_name(self.close(io.file)),
            Call::Open { .. } if creates(io) => {
                self.task.unsynced.remove(&io.file);
                self.task.written_to.remove(&io.file);
                self.task.new.insert(io.file);
                on_name(Op::Create)
            }
            Call::Open { .. } => on_name(Op::Open),
            Call::Truncate { length } => {
                self.task.written_to.entry(io.file).and_modify(|end| *end = length.min(*end));
                on_name(Op::Truncate)
            }
            Call::Stat { .. } => {
                let cached = if io.handle == NO_HANDLE { Op::Stat } else { Op::Fstat };
                on_name(self.history.outdated_stat(place).unwrap_or(cached))
            }
            Call::Access { .. } | Call::ReadLink => on_name(Op::Stat),
            Call::SetAttributes => on_name(Op::Chmod),
            Call::SetOwner => on_name(Op::Chown),
            Call::MakeDirectory { .. } | Call::Link { .. } | Call::Symlink => on_name(Op::Mkdir),
            Call::Rename { .. } => on_name(Op::Rename),
            Call::Unlink | Call::RemoveDirectory => on_name(Op::Remove),
            Call::List => on_name(Op::List),
            Call::Lock { .. } => on_name(Op::Lock),
            _ => return Cost::Traced,
        };
        if let Call::Read { offset, .. } | Call::Write { offset, .. } = io.call {
            self.random_requests.note(request, io.file, offset.saturating_add(moved));
        }
        let number = self.count(request, bytes, seconds);
        if request.op == Op::Write {
            self.task.last_writes.insert(io.file, number);
        }
        Cost::Drawn(number)
    }

    /// None unless the call is asynchronous. `demand` is what `add` gave for it.
    pub fn overlap(&self, io: &Io, demand: u32) -> Option<Overlap> {
        let Request { op, pattern, .. } = self.list[demand as usize].request;
        let is_direct = self.usage.has(io, flags::DIRECT);
        // A file system lets one write at a time make a file longer, or copy into its cache.
        let is_parallel = op == Op::Read || is_direct && pattern != Pattern::Appends;
        match io.call.style()? {
            Style::Asynchronous => Some(Overlap::InTurn),
            Style::Libaio if is_parallel && is_direct => Some(Overlap::Parallel),
            Style::Libaio => Some(Overlap::None),
            Style::Uring => Some(if is_parallel { Overlap::Parallel } else { Overlap::InTurn }),
            _ => None,
        }
    }

    fn read(&mut self, io: &Io, place: StepId, offset: u64, bytes: u64) -> (Request, u64) {
        let read = Request { way: Way::Direct, ..Request::new(Op::Read) };
        let is_mapped = io.call.style() == Some(Style::Mapped);
        if self.usage.has(io, flags::DIRECT) && !is_mapped {
            return (read, bytes);
        }
        let last = self.task.read_to.get(&io.handle);
        let skipped = last.and_then(|&(end, reach)| offset.checked_sub(end).filter(|&gap| gap < reach));
        let outruns = offset < READ_AHEAD && offset.saturating_add(bytes) > FIRST_WINDOW * offset.max(PAGE);
        let (pattern, reach) = match skipped {
            Some(_) if outruns && !is_mapped => (Pattern::Starts, READ_AHEAD),
            Some(_) => (Pattern::Streams, READ_AHEAD),
            None if offset == 0 => (Pattern::Starts, PAGE),
            None => (Pattern::Random, PAGE),
        };
        // Page faults have their own read-ahead.
        self.task
            .read_to
            .insert(io.handle, (offset.saturating_add(bytes), if is_mapped { 1 } else { reach }));
        let (way, reuse) =
            self.history.reuse(place).map_or((Way::Direct, read.reuse), |one| (Way::Cached, one));
        (Request { way, pattern, reuse, ..read }, bytes.saturating_add(skipped.unwrap_or(0)))
    }

    /// An old page is read before it is changed.
    fn fault(&mut self, io: &Io, place: StepId, offset: u64, seconds: f64) -> Cost {
        let (bytes, writes) = (io.result.max(1) as u64, matches!(io.call, Call::Write { .. }));
        if writes {
            let dirtied = self.task.dirtied.entry(io.file).or_default();
            *dirtied = dirtied.saturating_add(bytes);
        }
        let is_new = writes && offset >= self.usage.files[io.file as usize].first_size.unwrap_or(0);
        let (read, _) = self.read(io, place, offset, bytes);
        let (request, bytes) = match self.faults[&place] {
            Fault::Repeats if writes => return Cost::Traced,
            Fault::Near(distance) if is_new && distance < LEAST_WINDOW / 2 => return Cost::Traced,
            Fault::Near(_) | Fault::Far(_) if is_new => (Request::new(Op::MapWrite), LEAST_WINDOW),
            _ if is_new => (Request::new(Op::MapWrite), bytes),
            _ if read.way == Way::Cached => (read, bytes),
            Fault::Plain if bytes > LEAST_WINDOW => (Request { pattern: Pattern::Starts, ..read }, bytes),
            Fault::Repeats | Fault::Plain => (read, bytes),
            Fault::Streams => (Request::new(Op::FaultStream), bytes),
            Fault::Near(distance) => (Request::new(Op::FaultNear), distance),
            Fault::Far(size) => (Request::new(Op::Fault), size),
        };
        Cost::Drawn(self.count(request, bytes, seconds))
    }

    /// A sync or a close after writes through a mapping. What a close leaves in the cache, a later sync finds.
    fn write_back(&mut self, io: &Io) -> (Request, u64) {
        let dirtied = self.task.dirtied.remove(&io.file).unwrap_or(0);
        let written = self.task.unsynced.remove(&io.file).map_or(0, |unsynced| unsynced.bytes);
        let bytes = dirtied.saturating_add(written);
        if io.call == Call::Close {
            self.task.unsynced.insert(io.file, Unsynced { way: Way::Cached, bytes, grows: false });
            return (Request::new(Op::MapFlush), dirtied);
        }
        (Request::new(Op::MapSync), bytes)
    }

    fn write(&mut self, io: &Io, offset: u64, bytes: u64) -> Request {
        let (file, end) = (self.usage.files[io.file as usize], offset.saturating_add(bytes));
        let written_to = self.task.written_to.entry(io.file).or_insert(file.first_size.unwrap_or(0));
        let pattern = match end > std::mem::replace(written_to, end.max(*written_to)) {
            false => Pattern::Random,
            true if file.is_sized_ahead => Pattern::Fills,
            true => Pattern::Appends,
        };
        let unaligned = !offset.is_multiple_of(PAGE)
            && offset / PAGE != (end - 1) / PAGE
            && !self.usage.has(io, flags::DIRECT);
        let write = Request { pattern, shared: file.is_shared, unaligned, ..Request::new(Op::Write) };
        if self.usage.has(io, flags::DATA_SYNC | flags::SYNC) {
            return Request { way: Way::Synced, ..write };
        }
        let way = if self.usage.has(io, flags::DIRECT) { Way::Direct } else { Way::Cached };
        let unsynced = self.task.unsynced.entry(io.file).or_insert(Unsynced { way, bytes: 0, grows: false });
        *unsynced = Unsynced {
            way,
            bytes: if way == Way::Cached { unsynced.bytes.saturating_add(bytes) } else { bytes },
            grows: unsynced.grows || pattern != Pattern::Random,
        };
        Request { way, ..write }
    }

    /// With nothing to write, it still waits for the journal.
    fn sync(&mut self, file: FileId) -> (Request, u64) {
        let nothing = Unsynced { way: Way::Cached, bytes: 1, grows: false };
        let Unsynced { way, bytes, grows } = self.task.unsynced.remove(&file).unwrap_or(nothing);
        let pattern = match self.task.new.remove(&file) {
            true => Pattern::Starts,
            false if grows => Pattern::Appends,
            false => Pattern::Random,
        };
        let shared = self.usage.files[file as usize].is_shared;
        (Request { way, pattern, shared, ..Request::new(Op::Sync) }, bytes)
    }

    fn close(&mut self, file: FileId) -> Op {
        let Some(write) = self.task.last_writes.remove(&file) else { return Op::Close };
        self.list[write as usize].closes += 1;
        let is_cached = self.task.unsynced.get(&file).is_some_and(|unsynced| unsynced.way == Way::Cached);
        if is_cached { Op::Flush } else { Op::Close }
    }

    fn count(&mut self, request: Request, bytes: u64, seconds: f64) -> u32 {
        let size_class = ((bytes as f64).log2() * SIZES_PER_DOUBLING).round() as u32;
        let number = *self.numbers.entry((request, size_class)).or_insert_with(|| {
            self.list.push(Demand { request, count: 0, bytes: 0.0, closes: 0, traced_seconds: 0.0 });
            self.list.len() as u32 - 1
        });
        let demand = &mut self.list[number as usize];
        demand.count += 1;
        demand.bytes += bytes as f64;
        demand.traced_seconds += seconds;
        number
    }
}

fn creates(io: &Io) -> bool {
    match io.call {
        Call::Open { flags, size, .. } => size == 0 && flags & (flags::CREATE | flags::TRUNCATE) != 0,
        call => matches!(call, Call::MakeDirectory { .. } | Call::Symlink),
    }
}
