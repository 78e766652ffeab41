//! What each call asks of the storage, in the terms in which a probe measures it.

use longpole_graph::{Graph, flags};
use longpole_trace::{Call, FileId, Handle, Io, NodeId};
use rustc_hash::FxHashMap;
use serde::Serialize;

/// Read-ahead serves sequential reads below this size from the cache.
const READ_AHEAD: u64 = 64 << 10;
const SIZES_PER_DOUBLING: f64 = 4.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Read,
    Write,
    /// Its size is what has been written to the cache since the last one.
    Sync,
    Create,
    Open,
    Stat,
    Remove,
}

/// The requests of one operation and nearly one size.
#[derive(Clone, Serialize)]
pub struct Demand {
    pub op: Op,
    /// Whether the client's cache can serve them.
    pub cached: bool,
    pub count: u64,
    pub bytes: f64,
    /// How many went to files that several nodes use.
    pub shared: u64,
    pub traced_seconds: f64,
}

pub enum Cost {
    /// An index into the demands.
    Drawn(u32),
    /// No probe measures it, so it lasts as long as it did.
    Traced,
    /// Its time is part of another call's.
    Nothing,
}

#[derive(Clone, Copy, Default)]
struct FileUse {
    written: bool,
    user: Option<NodeId>,
    shared: bool,
}

pub struct Demands {
    pub list: Vec<Demand>,
    numbers: FxHashMap<(Op, bool, u32), u32>,
    files: Vec<FileUse>,
    /// By description.
    flags: Vec<u32>,
    /// The current node's bytes that are not yet synced, and the ends of its last reads.
    dirty: FxHashMap<FileId, u64>,
    read_to: FxHashMap<Handle, u64>,
}

impl Demands {
    pub fn new(graph: &Graph) -> Self {
        let mut files = vec![FileUse::default(); graph.trace.files.len()];
        let mut flags = vec![0; graph.stage.descriptions.len()];
        for (node, course) in (0..).zip(&graph.courses) {
            for io in course.steps.iter().filter_map(|step| step.io()).filter(|io| io.result >= 0) {
                let file = &mut files[io.file as usize];
                match io.call {
                    Call::Open { flags: set, .. } | Call::Inherit { flags: set, .. } => {
                        flags[io.handle as usize] = set;
                    }
                    Call::Read { .. } | Call::Write { .. } => {
                        file.written |= matches!(io.call, Call::Write { .. });
                        file.shared |= *file.user.get_or_insert(node) != node;
                    }
                    Call::Rename { to } => files[to as usize].written = true,
                    _ => (),
                }
            }
        }
        let (list, numbers, dirty, read_to) = Default::default();
        Self { list, numbers, files, flags, dirty, read_to }
    }

    pub fn begin_node(&mut self) {
        self.dirty.clear();
        self.read_to.clear();
    }

    /// Takes one node's calls in their order.
    pub fn add(&mut self, io: &Io, seconds: f64) -> Cost {
        let Ok(moved) = u64::try_from(io.result) else { return Cost::Traced };
        let (set, file) = (self.flags[io.handle as usize], self.files[io.file as usize]);
        let (op, cached, bytes) = match io.call {
            Call::Read { offset, .. } => {
                let follows =
                    self.read_to.insert(io.handle, offset.saturating_add(moved)).unwrap_or(0) == offset;
                let is_at_hand = file.written || moved == 0 || (follows && moved < READ_AHEAD);
                (Op::Read, is_at_hand && set & flags::DIRECT == 0, moved.max(1))
            }
            Call::Write { .. } => {
                let cached = set & (flags::DIRECT | flags::DATA_SYNC | flags::SYNC) == 0;
                let dirty = self.dirty.entry(io.file).or_default();
                *dirty = dirty.saturating_add(if cached { moved } else { 0 });
                (Op::Write, cached, moved.max(1))
            }
            Call::Sync { .. } => match self.dirty.remove(&io.file) {
                // A write that bypasses the cache is measured together with its sync.
                Some(0) => return Cost::Nothing,
                Some(bytes) => (Op::Sync, false, bytes),
                None => return Cost::Traced,
            },
            // An asynchronous request is simulated as if its caller waited for it at once.
            Call::Complete { .. } => return Cost::Nothing,
            Call::Open { flags, size: 0, .. } if flags & flags::CREATE != 0 => (Op::Create, false, 0),
            Call::MakeDirectory { .. } => (Op::Create, false, 0),
            Call::Open { .. } => (Op::Open, false, 0),
            Call::Stat { .. } | Call::Access { .. } => (Op::Stat, false, 0),
            Call::Unlink | Call::RemoveDirectory => (Op::Remove, false, 0),
            _ => return Cost::Traced,
        };
        let size_class = ((bytes as f64).log2() * SIZES_PER_DOUBLING).round() as u32;
        let number = *self.numbers.entry((op, cached, size_class)).or_insert_with(|| {
            self.list.push(Demand { op, cached, count: 0, bytes: 0.0, shared: 0, traced_seconds: 0.0 });
            self.list.len() as u32 - 1
        });
        let demand = &mut self.list[number as usize];
        demand.count += 1;
        demand.bytes += bytes as f64;
        demand.shared += u64::from(file.shared);
        demand.traced_seconds += seconds;
        Cost::Drawn(number)
    }
}
