//! What each host had done with a file before a call, which decides whether a cache can answer it.
//!
//! The calls are played in their traced order. Whether the client really keeps what it could, the samples say.

use std::ops::Range;

use longpole_graph::{Extents, Graph, StepId, flags};
use longpole_trace::{Call, FileId, Io};
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::names::{NameId, Names};
use crate::request::Op;
use crate::usage::{Usage, calls, host_of};

pub const PAGE: u64 = 4096;
/// An unaligned write this short leaves many of its pages filled only in part.
const LONGEST_PATCH: u64 = 4 * PAGE;
/// Any client has room for this much.
const LEAST_CAPACITY: u64 = 64 << 20;

/// What has happened since a host last read or wrote the data that it reads again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Reuse {
    pub reopened: bool,
    /// It has written to the file, here or elsewhere.
    pub written: bool,
    /// The data came from writes that filled their pages only in part.
    pub patched: bool,
    /// The cache must hold about so many bytes for the data to be there still.
    pub room: u64,
}

#[derive(Default)]
pub struct History {
    /// Of the reads whose data the host has seen.
    reuses: FxHashMap<StepId, Reuse>,
    /// Of the calls that ask for attributes which a read or a write has outdated.
    stats: FxHashMap<StepId, Op>,
}

impl History {
    pub fn new(graph: &Graph, usage: &Usage, names: &Names) -> Self {
        let mut history = Self::default();
        if !calls(graph).any(|(_, io)| matches!(io.call, Call::Read { .. } | Call::Stat { .. })) {
            return history;
        }
        let mut ordered: Vec<_> = calls(graph).filter(|(_, io)| io.result >= 0).collect();
        ordered
            .sort_by_key(|(place, _)| graph.sequences[place.task as usize].steps[place.step as usize].start);
        let (mut hosts, mut writes) = (FxHashMap::<u32, Host>::default(), Writes::default());
        for (now, (place, io)) in (1..).zip(ordered) {
            let (number, name) = (host_of(graph, place.task), names.of(io.file));
            let host = hosts.entry(number).or_default();
            match io.call {
                Call::Read { offset, .. } if !usage.has(io, flags::DIRECT) => {
                    let range = bytes_of(io, offset);
                    let outdated = writes.last_by_others(io.file, number, range.clone());
                    if let Some(reuse) = host.read(io.file, range, outdated, now) {
                        history.reuses.insert(place, reuse);
                    } else {
                        host.outdated.entry(name).or_insert(Op::StatRead);
                    }
                }
                Call::Write { offset, .. } => {
                    if usage.files[io.file as usize].spans_hosts {
                        writes.0.entry(io.file).or_default().paint(bytes_of(io, offset), (number, now));
                    }
                    if !usage.has(io, flags::DIRECT) {
                        host.write(io.file, bytes_of(io, offset), now);
                    }
                    host.outdated.insert(name, Op::StatWritten);
                }
                Call::Stat { .. } => history.stats.extend(host.outdated.remove(&name).map(|op| (place, op))),
                Call::SetAttributes | Call::SetOwner | Call::Truncate { .. } => {
                    _ = host.outdated.remove(&name)
                }
                _ => host.note_name(io, names, now),
            }
        }
        history
    }

    pub fn reuse(&self, read: StepId) -> Option<Reuse> {
        self.reuses.get(&read).copied()
    }

    pub fn outdated_stat(&self, stat: StepId) -> Option<Op> {
        self.stats.get(&stat).copied()
    }
}

fn bytes_of(io: &Io, offset: u64) -> Range<u64> {
    offset..offset.saturating_add(io.result as u64)
}

/// A call's place in the order of all.
type Tick = u64;

/// Of files that several hosts use: which host last wrote each byte, and when.
#[derive(Default)]
struct Writes(FxHashMap<FileId, Extents<(u32, Tick)>>);

impl Writes {
    fn last_by_others(&self, file: FileId, host: u32, range: Range<u64>) -> Tick {
        let writes = self.0.get(&file).into_iter().flat_map(|extents| extents.within(range.clone()));
        writes.filter(|&(writer, _)| writer != host).map(|(_, at)| at).max().unwrap_or(0)
    }
}

/// The last use of some bytes. The default is none.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Use {
    at: Tick,
    /// The host's count of bytes moved, by then.
    moved: u64,
    is_patch: bool,
}

struct CachedFile {
    uses: Extents<Use>,
    opened: Tick,
    written: Tick,
    read_to: Option<u64>,
}

impl Default for CachedFile {
    fn default() -> Self {
        let mut uses = Extents::default();
        uses.paint(0..u64::MAX, Use::default());
        Self { uses, opened: 0, written: 0, read_to: None }
    }
}

#[derive(Default)]
struct Host {
    files: FxHashMap<FileId, CachedFile>,
    /// What the next `stat` of a name finds.
    outdated: FxHashMap<NameId, Op>,
    moved: u64,
    /// Of those bytes, the ones that were new to it.
    distinct: u64,
}

impl Host {
    /// None if it has not seen some of the bytes since another host's write at `outdated`.
    fn read(&mut self, file: FileId, range: Range<u64>, outdated: Tick, now: Tick) -> Option<Reuse> {
        let cached = self.files.entry(file).or_default();
        let Some(oldest) = cached.uses.within(range.clone()).min() else { return Some(Reuse::default()) };
        let room = (self.moved - oldest.moved).min(self.distinct);
        let reuse = (oldest.at > outdated).then(|| Reuse {
            reopened: cached.opened > oldest.at,
            written: cached.written >= oldest.at,
            patched: oldest.is_patch,
            room: if room < LEAST_CAPACITY { 0 } else { to_two_digits(room) },
        });
        // Whole pages are fetched. But in a stream every read counts, as it does in the probe's.
        let is_in_order = cached.read_to.replace(range.end) == Some(range.start);
        let pages = range.start / PAGE * PAGE..range.end.div_ceil(PAGE).saturating_mul(PAGE);
        self.touch(file, if is_in_order || reuse.is_some() { range } else { pages }, now, false);
        reuse
    }

    fn write(&mut self, file: FileId, range: Range<u64>, now: Tick) {
        let is_patch =
            !(range.start | range.end).is_multiple_of(PAGE) && range.end - range.start <= LONGEST_PATCH;
        self.touch(file, range, now, is_patch).written = now;
    }

    fn touch(&mut self, file: FileId, range: Range<u64>, now: Tick, is_patch: bool) -> &mut CachedFile {
        let (cached, bytes) = (self.files.entry(file).or_default(), range.end - range.start);
        if cached.uses.within(range.clone()).any(|last| last.at == 0) {
            self.distinct = self.distinct.saturating_add(bytes);
        }
        self.moved = self.moved.saturating_add(bytes);
        cached.uses.paint(range, Use { at: now, moved: self.moved, is_patch });
        cached
    }

    fn note_name(&mut self, io: &Io, names: &Names, now: Tick) {
        let changed = match io.call {
            Call::Open { flags, size, .. } => {
                self.files.entry(io.file).and_modify(|cached| cached.opened = now);
                (flags & flags::CREATE != 0 && size == 0).then_some(io.file)
            }
            Call::Rename { to } => {
                let moved = self.files.remove(&io.file).unwrap_or_default();
                self.files.insert(to, moved);
                Some(to)
            }
            Call::MakeDirectory { .. } | Call::RemoveDirectory | Call::Unlink | Call::Symlink => {
                Some(io.file)
            }
            _ => None,
        };
        if let Some(name) = changed.map(|file| names.of(file)) {
            self.outdated.remove(&name);
            self.outdated.insert(names.parent(name), Op::StatWritten);
        }
    }
}

/// Binary ones, so that few demands differ only in this.
fn to_two_digits(bytes: u64) -> u64 {
    let dropped = bytes.ilog2() - 1;
    bytes >> dropped << dropped
}
