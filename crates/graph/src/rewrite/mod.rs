//! A graph as a table, and the graph of a table that someone has changed. `diagnose` tries its remedies so.

mod saving;
mod schedule;

use longpole_trace::{Call, Io, Nanos, Origin, Style, Task, TaskId};

use crate::{Graph, Sequence, Step, StepKind, seconds};

const NO_SUCH_FILE: i64 = -2;

/// What a row does. `_features/diagnose/calls.py` has the same numbers.
mod op {
    /// Only its computation counts. Each task ends with one.
    pub const NOTHING: u8 = 0;
    pub const READ: u8 = 1;
    pub const WRITE: u8 = 2;
    pub const SYNC: u8 = 3;
    pub const OPEN: u8 = 4;
    pub const CLOSE: u8 = 5;
    /// Asks about a file, or moves within it.
    pub const LOOKUP: u8 = 6;
    /// Any call that found no such file.
    pub const MISSING: u8 = 7;
    /// Queued, mapped or copied: its time is not that of its bytes, or the program did not choose its size.
    pub const INDIRECT_READ: u8 = 8;
    pub const INDIRECT_WRITE: u8 = 9;
    /// Awaits a queued request.
    pub const REAP: u8 = 10;
    pub const OTHER_IO: u8 = 11;
    pub const SIGNAL: u8 = 12;
    pub const WAIT: u8 = 13;
    pub const BLOCKED: u8 = 14;
}

/// One step. The rows of a task stand together, in its order.
#[derive(Clone, Copy, Default)]
pub struct Row {
    /// Its place in the table of the original graph, which has all else about a call.
    pub origin: u32,
    pub task: TaskId,
    pub op: u8,
    /// The gate of a signal or wait.
    pub file: u32,
    pub handle: u32,
    /// The flags of an open.
    pub offset: u64,
    pub bytes: u64,
    /// The seconds of computation before it.
    pub compute: f64,
    pub seconds: f64,
}

impl Row {
    fn describe(mut self, kind: StepKind) -> Self {
        match kind {
            StepKind::Io(io) => {
                (self.op, self.file, self.handle) = (op_of(&io), io.file, io.handle);
                if let (Call::Read { offset, .. } | Call::Write { offset, .. }, 1..) = (io.call, io.result) {
                    (self.offset, self.bytes) = (offset, io.result as u64);
                } else if let Call::Open { flags, .. } = io.call {
                    self.offset = flags.into();
                }
            }
            StepKind::Signal(gate) => (self.op, self.file) = (op::SIGNAL, gate),
            StepKind::Wait(gate) => (self.op, self.file) = (op::WAIT, gate),
            StepKind::Blocked(_) => self.op = op::BLOCKED,
            StepKind::UnmovedIo => (self.compute, self.seconds) = (self.compute + self.seconds, 0.0),
            StepKind::Poll | StepKind::Job(_) => self.op = op::NOTHING,
        }
        self
    }

    fn step_kind(&self, original: Option<&Step>) -> Option<StepKind> {
        Some(match (self.op, original.map(|step| step.kind)) {
            (op::NOTHING, _) => return None,
            (op::SIGNAL, _) => StepKind::Signal(self.file),
            (op::WAIT, _) => StepKind::Wait(self.file),
            (_, Some(StepKind::Io(mut io))) => {
                match (&mut io.call, self.bytes) {
                    (Call::Write { .. }, _) if self.op == op::SYNC => {
                        (io.call, io.result) = (Call::Sync { data_only: false }, 0);
                    }
                    (Call::Read { offset, length, style } | Call::Write { offset, length, style }, 1..) => {
                        (*offset, *length, io.result) = (self.offset, self.bytes, self.bytes as i64);
                        if matches!(self.op, op::READ | op::WRITE) && is_indirect(*style) {
                            *style = Style::Positional;
                        }
                    }
                    (Call::Open { flags, .. }, _) => *flags = self.offset as u32,
                    _ => (),
                }
                StepKind::Io(Io { file: self.file, handle: self.handle, ..io })
            }
            (_, kind) => kind?,
        })
    }
}

fn is_indirect(style: Style) -> bool {
    style.is_asynchronous() || matches!(style, Style::Copy | Style::Mapped)
}

fn op_of(io: &Io) -> u8 {
    match io.call {
        _ if io.result == NO_SUCH_FILE => op::MISSING,
        _ if io.result < 0 => op::OTHER_IO,
        Call::Read { style, .. } if is_indirect(style) => op::INDIRECT_READ,
        Call::Write { style, .. } if is_indirect(style) => op::INDIRECT_WRITE,
        Call::Read { .. } | Call::Write { .. } if io.result == 0 => op::LOOKUP,
        Call::Read { .. } => op::READ,
        Call::Write { .. } => op::WRITE,
        Call::Reap { .. } | Call::Complete { .. } => op::REAP,
        Call::Sync { .. } | Call::SyncFileSystem => op::SYNC,
        Call::Open { .. } => op::OPEN,
        Call::Close => op::CLOSE,
        Call::Stat { .. } | Call::Access { .. } | Call::ReadLink | Call::Seek { .. } => op::LOOKUP,
        _ => op::OTHER_IO,
    }
}

fn nanos(seconds: f64) -> Nanos {
    (seconds * 1e9).round() as Nanos
}

impl Graph {
    /// Each row, with when it began.
    pub fn rows(&self) -> impl Iterator<Item = (Row, f64)> {
        let zero = self.span().start;
        let of_task = move |(task, sequence): (TaskId, _)| {
            let sequence: &Sequence = sequence;
            let steps = sequence.paced().map(move |(before, step)| {
                let (compute, length) = (seconds(before), seconds(step.length()));
                (Row { task, compute, seconds: length, ..Row::default() }.describe(step.kind), step.start)
            });
            steps.chain([(Row { task, compute: seconds(sequence.tail()), ..Row::default() }, sequence.end)])
        };
        let rows = (0..).zip(&self.sequences).flat_map(of_task);
        (0..).zip(rows).map(move |(origin, (row, start))| (Row { origin, ..row }, seconds(start - zero)))
    }

    /// By description: the flags of its `open`.
    pub fn open_flags(&self) -> Vec<u32> {
        let mut found = vec![0; self.file_set.descriptions.len()];
        for io in self.sequences.iter().flat_map(|sequence| &sequence.steps).filter_map(Step::io) {
            if let (Call::Open { flags, .. } | Call::Inherit { flags, .. }, 0..) = (io.call, io.result) {
                found[io.handle as usize] = flags;
            }
        }
        found
    }

    /// The graph of `rows`, in which every wait ends as its gate opens. None if the waits form a cycle.
    ///
    /// Each of `parents` has a new thread, which is numbered after the traced tasks and begins with a wait.
    pub fn rewritten(&self, rows: impl Iterator<Item = Row>, parents: &[TaskId]) -> Option<Graph> {
        let originals: Vec<_> =
            self.sequences.iter().flat_map(|one| one.steps.iter().map(Some).chain([None])).collect();
        let (mut trace, zero) = (self.trace.without_events(), self.span().start);
        for (number, &parent) in (0..).zip(parents) {
            let parent = &trace.tasks[parent as usize];
            trace.tasks.push(Task { name: parent.name.child(u32::MAX - number), ..parent.clone() });
        }
        let begin = |task: usize| {
            let unstarted = self.sequences.get(task).filter(|sequence| !sequence.is_started_by_another());
            let start = unstarted.map_or(zero, |sequence| sequence.start);
            Sequence { start, end: start, steps: Vec::new() }
        };
        let mut sequences: Vec<_> = (0..trace.tasks.len()).map(begin).collect();
        for row in rows {
            let sequence = &mut sequences[row.task as usize];
            sequence.end += nanos(row.compute);
            if let Some(mut kind) = row.step_kind(originals[row.origin as usize]) {
                // A new thread has queued its own requests.
                if let StepKind::Io(Io { call: Call::Reap { submitter, .. }, .. }) = &mut kind
                    && row.task as usize >= self.sequences.len()
                {
                    *submitter = row.task;
                }
                let start = sequence.end;
                sequence.end += if row.op == op::WAIT { 0 } else { nanos(row.seconds) };
                sequence.steps.push(Step { start, end: sequence.end, kind });
            }
        }
        let origin = |gate: usize| self.gates.get(gate).map_or(Origin::Process, |gate| gate.origin);
        let gates = schedule::add_waiting(&mut sequences, origin)?;
        let file_set = self.file_set.clone();
        Some(Graph { trace, sequences, gates, file_set, folders: Vec::new(), unmatched: self.unmatched })
    }
}
