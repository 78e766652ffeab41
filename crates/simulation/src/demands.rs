//! What each call asks of the storage, in the terms in which a probe measures it.

use longpole_graph::{Graph, StepId, flags};
use longpole_trace::{Call, FileId, Handle, Io, Style};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::usage::Usage;

const SIZES_PER_DOUBLING: f64 = 4.0;
const NO_SUCH_FILE: i64 = -2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Read,
    Write,
    /// Its size is what has been written to the cache since the last one, or else that of the last write.
    Sync,
    Create,
    Open,
    Stat,
    /// Any change of attributes.
    Chmod,
    Remove,
}

/// How far a request goes. That of a sync is the way of the writes before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Way {
    /// The client's cache can serve it.
    Cached,
    Direct,
    /// A write that returns only when it is safe.
    Synced,
}

/// What sets a request apart from one at a random place in an old file.
#[derive(Clone, Copy)]
enum AccessPattern {
    None,
    Appends,
    Fills,
    Streams,
}

/// The requests of one operation and nearly one size.
#[derive(Clone, Serialize)]
pub struct Demand {
    pub op: Op,
    pub way: Way,
    pub count: u64,
    pub bytes: f64,
    /// How many went to files that several tasks use.
    pub shared: u64,
    /// How many made their file longer.
    pub appending: u64,
    /// How many were the first in their part of a file that had its length already.
    pub filling: u64,
    /// How many went on through an input that was not cached, where read-ahead helps.
    pub streaming: u64,
    /// How many were the last writes before a close.
    pub closes: u64,
    pub traced_seconds: f64,
}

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

#[derive(Clone, Copy)]
struct Request {
    op: Op,
    way: Way,
    bytes: u64,
    pattern: AccessPattern,
}

impl Request {
    fn new(op: Op, way: Way, bytes: u64) -> Self {
        Self { op, way, bytes, pattern: AccessPattern::None }
    }
}

/// That of a directory, say: it still waits for the journal.
const BARE_SYNC: Request =
    Request { op: Op::Sync, way: Way::Cached, bytes: 1, pattern: AccessPattern::Appends };

pub struct Demands {
    pub list: Vec<Demand>,
    numbers: FxHashMap<(Op, Way, u32), u32>,
    usage: Usage,
    task: Progress,
}

/// Where the current task stands with its files.
#[derive(Default)]
struct Progress {
    /// What the next sync has to do.
    unsynced: FxHashMap<FileId, Request>,
    /// The demand of the last write since the file was closed.
    last_writes: FxHashMap<FileId, u32>,
    written_to: FxHashMap<FileId, u64>,
    read_to: FxHashMap<Handle, u64>,
}

impl Demands {
    pub fn new(graph: &Graph) -> Self {
        let (list, numbers, task) = Default::default();
        Self { list, numbers, usage: Usage::new(graph), task }
    }

    pub fn begin_task(&mut self) {
        self.task = Progress::default();
    }

    /// Takes one task's calls in their order.
    pub fn add(&mut self, io: &Io, place: StepId, seconds: f64) -> Cost {
        let way = if self.usage.is_miss(place) { Way::Direct } else { Way::Cached };
        let on_name =
            |op| Request::new(op, if matches!(op, Op::Create | Op::Chmod) { Way::Cached } else { way }, 0);
        let moved = io.result.max(1) as u64;
        let request = match io.call {
            _ if io.result == NO_SUCH_FILE => on_name(Op::Stat),
            _ if io.result < 0 => return Cost::Traced,
            Call::Read { .. } if self.has(io, flags::DIRECT) => Request::new(Op::Read, Way::Direct, moved),
            Call::Read { offset, .. } => {
                let follows =
                    self.task.read_to.insert(io.handle, offset.saturating_add(moved)) == Some(offset);
                let pattern =
                    if follows && way == Way::Direct { AccessPattern::Streams } else { AccessPattern::None };
                Request { op: Op::Read, way, bytes: moved, pattern }
            }
            Call::Write { offset, .. } => self.write(io, offset, moved),
            Call::Sync { .. } => self.task.unsynced.remove(&io.file).unwrap_or(BARE_SYNC),
            Call::Complete { .. } | Call::Reap { .. } => return Cost::Nothing,
            // Whatever it flushed is in the measured time of the writes.
            Call::Close => match self.task.last_writes.remove(&io.file) {
                Some(write) => {
                    self.list[write as usize].closes += 1;
                    on_name(Op::Open)
                }
                None => return Cost::Traced,
            },
            Call::Open { flags, size: 0, .. } if flags & (flags::CREATE | flags::TRUNCATE) != 0 => {
                self.task.unsynced.remove(&io.file);
                self.task.written_to.remove(&io.file);
                on_name(Op::Create)
            }
            Call::Truncate { length } => {
                self.task.written_to.entry(io.file).and_modify(|end| *end = length.min(*end));
                on_name(Op::Chmod)
            }
            Call::SetAttributes => on_name(Op::Chmod),
            Call::MakeDirectory { .. } | Call::Rename { .. } | Call::Link { .. } | Call::Symlink => {
                on_name(Op::Create)
            }
            Call::Open { .. } => on_name(Op::Open),
            Call::Stat { .. } | Call::Access { .. } | Call::ReadLink => on_name(Op::Stat),
            Call::Unlink | Call::RemoveDirectory => on_name(Op::Remove),
            _ => return Cost::Traced,
        };
        let number = self.count(request, io, seconds);
        if request.op == Op::Write {
            self.task.last_writes.insert(io.file, number);
        }
        Cost::Drawn(number)
    }

    /// None unless the call is asynchronous. `demand` is what `add` gave for it.
    pub fn overlap(&self, io: &Io, demand: u32) -> Option<Overlap> {
        let Demand { op, appending, count, .. } = self.list[demand as usize];
        // A file system lets one write at a time make a file longer, or copy into its cache.
        let is_parallel = op == Op::Read || self.has(io, flags::DIRECT) && 2 * appending <= count;
        match io.call.style()? {
            Style::Asynchronous => Some(Overlap::InTurn),
            Style::Libaio if is_parallel && self.has(io, flags::DIRECT) => Some(Overlap::Parallel),
            Style::Libaio => Some(Overlap::None),
            Style::Uring => Some(if is_parallel { Overlap::Parallel } else { Overlap::InTurn }),
            _ => None,
        }
    }

    fn has(&self, io: &Io, flags: u32) -> bool {
        self.usage.flags[io.handle as usize] & flags != 0
    }

    fn write(&mut self, io: &Io, offset: u64, bytes: u64) -> Request {
        let (file, end) = (self.usage.files[io.file as usize], offset.saturating_add(bytes));
        let written_to = self.task.written_to.entry(io.file).or_insert(file.first_size.unwrap_or(0));
        let pattern = match end > std::mem::replace(written_to, end.max(*written_to)) {
            false => AccessPattern::None,
            true if file.is_sized_ahead => AccessPattern::Fills,
            true => AccessPattern::Appends,
        };
        if self.has(io, flags::DATA_SYNC | flags::SYNC) {
            return Request { op: Op::Write, way: Way::Synced, bytes, pattern };
        }
        let way = if self.has(io, flags::DIRECT) { Way::Direct } else { Way::Cached };
        let earlier =
            self.task.unsynced.get(&io.file).filter(|_| way == Way::Cached).map_or(0, |sync| sync.bytes);
        self.task
            .unsynced
            .insert(io.file, Request { op: Op::Sync, way, bytes: earlier.saturating_add(bytes), pattern });
        Request { op: Op::Write, way, bytes, pattern }
    }

    fn count(&mut self, Request { op, way, bytes, pattern }: Request, io: &Io, seconds: f64) -> u32 {
        let size_class = ((bytes as f64).log2() * SIZES_PER_DOUBLING).round() as u32;
        let number = *self.numbers.entry((op, way, size_class)).or_insert_with(|| {
            let (count, bytes, shared, appending, filling, streaming, closes, traced_seconds) =
                Default::default();
            self.list.push(Demand {
                op,
                way,
                count,
                bytes,
                shared,
                appending,
                filling,
                streaming,
                closes,
                traced_seconds,
            });
            self.list.len() as u32 - 1
        });
        let demand = &mut self.list[number as usize];
        demand.count += 1;
        demand.bytes += bytes as f64;
        demand.shared += u64::from(self.usage.files[io.file as usize].is_shared);
        demand.appending += u64::from(matches!(pattern, AccessPattern::Appends));
        demand.filling += u64::from(matches!(pattern, AccessPattern::Fills));
        demand.streaming += u64::from(matches!(pattern, AccessPattern::Streams));
        demand.traced_seconds += seconds;
        number
    }
}
