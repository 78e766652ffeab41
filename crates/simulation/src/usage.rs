//! How the whole job uses its files, which no single call shows.

use longpole_graph::{Graph, StepId};
use longpole_trace::{Call, FileId, Io, TaskId};
use rustc_hash::{FxHashMap, FxHashSet};

/// In place of an offset, a file's name and attributes.
const NAME: u64 = u64::MAX;

#[derive(Clone, Copy, Default)]
pub struct FileUse {
    pub is_shared: bool,
    /// It is given its length before it is written.
    pub is_sized_ahead: bool,
    /// The least size at which it was opened.
    pub first_size: Option<u64>,
    is_written: bool,
    spans_hosts: bool,
    user: Option<TaskId>,
}

pub struct Usage {
    pub files: Vec<FileUse>,
    /// By description.
    pub flags: Vec<u32>,
    misses: FxHashSet<StepId>,
}

impl Usage {
    pub fn new(graph: &Graph) -> Self {
        let mut usage = Self {
            files: vec![FileUse::default(); graph.trace.files.len()],
            flags: vec![0; graph.file_set.descriptions.len()],
            misses: FxHashSet::default(),
        };
        calls(graph)
            .filter(|(_, io)| io.result >= 0)
            .for_each(|(place, io)| usage.note(graph, place.task, io));
        usage.misses = usage.first_touches(graph);
        usage
    }

    /// Whether no earlier call on its host has brought this name, or the data at this offset, into the cache.
    pub fn is_miss(&self, place: StepId) -> bool {
        self.misses.contains(&place)
    }

    fn note(&mut self, graph: &Graph, task: TaskId, io: &Io) {
        let file = &mut self.files[io.file as usize];
        match io.call {
            Call::Open { flags, size, .. } | Call::Inherit { flags, size } => {
                self.flags[io.handle as usize] = flags;
                file.first_size = Some(size.min(file.first_size.unwrap_or(size)));
            }
            Call::Write { .. } => file.is_written = true,
            Call::Truncate { length: 1.. } | Call::Allocate { mode: 0, .. } => {
                file.is_sized_ahead |= !file.is_written;
            }
            Call::Rename { to } => self.files[to as usize].is_written = true,
            _ => (),
        }
        if let Call::Read { .. } | Call::Write { .. } = io.call {
            let file = &mut self.files[io.file as usize];
            let user = *file.user.get_or_insert(task);
            file.is_shared |= user != task;
            file.spans_hosts |= host_of(graph, user) != host_of(graph, task);
        }
    }

    fn first_touches(&self, graph: &Graph) -> FxHashSet<StepId> {
        let start = |place: StepId| graph.sequences[place.task as usize].steps[place.step as usize].start;
        let mut firsts = FxHashMap::<(u32, FileId, u64), StepId>::default();
        for (place, io) in calls(graph) {
            let file = &self.files[io.file as usize];
            let piece = match io.call {
                Call::Read { .. } | Call::Write { .. }
                    if io.result <= 0 || file.is_written && !file.spans_hosts =>
                {
                    continue;
                }
                Call::Read { offset, .. } | Call::Write { offset, .. } => offset,
                _ => NAME,
            };
            let first = firsts.entry((host_of(graph, place.task), io.file, piece)).or_insert(place);
            if start(place) < start(*first) {
                *first = place;
            }
        }
        firsts.into_values().collect()
    }
}

fn host_of(graph: &Graph, task: TaskId) -> u32 {
    graph.trace.tasks[task as usize].host
}

fn calls(graph: &Graph) -> impl Iterator<Item = (StepId, &Io)> {
    (0..).zip(&graph.sequences).flat_map(|(task, sequence)| {
        (0..).zip(&sequence.steps).filter_map(move |(step, each)| Some((StepId { task, step }, each.io()?)))
    })
}
