//! How the whole job uses its files, which no single call shows.

use longpole_graph::{Graph, StepId};
use longpole_trace::{Call, Io, TaskId};

#[derive(Clone, Copy, Default)]
pub struct FileUse {
    pub is_shared: bool,
    /// It is given its length before it is written.
    pub is_sized_ahead: bool,
    /// The least size at which it was opened.
    pub first_size: Option<u64>,
    pub is_directory: bool,
    pub spans_hosts: bool,
    is_written: bool,
    user: Option<TaskId>,
}

pub struct Usage {
    pub files: Vec<FileUse>,
    /// By description.
    flags: Vec<u32>,
}

impl Usage {
    pub fn new(graph: &Graph) -> Self {
        let files = graph.trace.files.iter();
        let mut usage = Self {
            files: files.map(|file| FileUse { is_directory: file.directory, ..FileUse::default() }).collect(),
            flags: vec![0; graph.file_set.descriptions.len()],
        };
        calls(graph)
            .filter(|(_, io)| io.result >= 0)
            .for_each(|(place, io)| usage.note(graph, place.task, io));
        usage
    }

    /// Whether the call's file was opened with any of these.
    pub fn has(&self, io: &Io, flags: u32) -> bool {
        self.flags[io.handle as usize] & flags != 0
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
}

pub fn host_of(graph: &Graph, task: TaskId) -> u32 {
    graph.trace.tasks[task as usize].host
}

pub fn calls(graph: &Graph) -> impl Iterator<Item = (StepId, &Io)> {
    (0..).zip(&graph.sequences).flat_map(|(task, sequence)| {
        (0..).zip(&sequence.steps).filter_map(move |(step, each)| Some((StepId { task, step }, each.io()?)))
    })
}
