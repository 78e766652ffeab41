//! What the graph is made of.

use longpole_trace::{Call, Io, Nanos, Obstacle, Origin, Style, TaskId, Trace};

use crate::{FileSet, Folder};

/// An index into the graph's gates.
pub type GateId = u32;

pub struct Graph {
    /// For its tables.
    pub trace: Trace,
    /// In the order of the trace's tasks.
    pub sequences: Vec<Sequence>,
    pub gates: Vec<Gate>,
    /// Of the files that move.
    pub file_set: FileSet,
    /// What moves and what stays. It is empty if everything was selected.
    pub folders: Vec<Folder>,
    /// Receives whose send is not in the trace.
    pub unmatched: u64,
}

/// What one task did. A task that another started begins at that moment, with a wait.
pub struct Sequence {
    pub start: Nanos,
    /// Idling until the process ends, or until told to stop, is cut off.
    pub end: Nanos,
    pub steps: Vec<Step>,
}

/// A task's steps do not overlap. A wait ends when its gate opened: the rest of that call is computation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub start: Nanos,
    pub end: Nanos,
    pub kind: StepKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum StepKind {
    /// Its handle is an index into the file set's descriptions.
    Io(Io),
    /// A call on a file that does not move to other storage. It keeps its length.
    UnmovedIo,
    Signal(GateId),
    Wait(GateId),
    /// Waiting whose length means nothing, as between two looks for a file. A wait for its cause follows.
    Poll,
    /// A wait with no known cause.
    Blocked(Obstacle),
    /// The steps from here to the task's next job, or to its end, may be done by any worker of the pool.
    Job(Job),
}

/// A worker that comes to a job does the pool's first one that nobody has begun. If that is the last of its
/// traced task, the worker then ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub pool: u32,
    pub turn: u32,
}

/// Gates whose signals can stand in for each other, as those of a queue's several producers can. A signal then
/// goes to the first of them that is still shut.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tally {
    pub number: u32,
    /// A wait likewise takes the first gate that has had none. The last gates have none in the trace.
    pub is_lock: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct StepId {
    pub task: TaskId,
    pub step: u32,
}

#[derive(Clone, Debug)]
pub struct Gate {
    pub origin: Origin,
    pub signals: u32,
    pub waits: u32,
    /// When the last signal came.
    pub opened: Nanos,
    pub last_signal: StepId,
    pub first_waiter: TaskId,
    pub tally: Option<Tally>,
}

impl Gate {
    pub(crate) fn new(origin: Origin) -> Self {
        Self {
            origin,
            signals: 0,
            waits: 0,
            opened: 0,
            last_signal: StepId::default(),
            first_waiter: 0,
            tally: None,
        }
    }
}

impl Step {
    pub fn length(&self) -> Nanos {
        self.end - self.start
    }

    pub fn io(&self) -> Option<&Io> {
        match &self.kind {
            StepKind::Io(io) => Some(io),
            _ => None,
        }
    }
}

impl Sequence {
    /// Each step, after the computation that precedes it.
    pub fn paced(&self) -> impl Iterator<Item = (Nanos, &Step)> {
        let ends = std::iter::once(self.start).chain(self.steps.iter().map(|step| step.end));
        self.steps.iter().zip(ends).map(|(step, before)| (step.start - before, step))
    }

    /// When the call of this step began. The two halves of a copy in the kernel are one call.
    pub fn call_start(&self, index: usize) -> Nanos {
        match &self.steps[..=index] {
            [.., read, write]
                if read.end == write.start
                    && matches!(
                        read.kind,
                        StepKind::Io(Io { call: Call::Read { style: Style::Copy, .. }, .. })
                    )
                    && matches!(
                        write.kind,
                        StepKind::Io(Io { call: Call::Write { style: Style::Copy, .. }, .. })
                    ) =>
            {
                read.start
            }
            _ => self.steps[index].start,
        }
    }

    /// The computation after the last step.
    pub fn tail(&self) -> Nanos {
        self.end - self.steps.last().map_or(self.start, |step| step.end)
    }

    pub fn is_started_by_another(&self) -> bool {
        self.steps
            .first()
            .is_some_and(|step| matches!(step.kind, StepKind::Wait(_)) && step.start == self.start)
    }

    /// A worker of a pool may end in place of another.
    pub fn is_worker(&self) -> bool {
        self.steps.iter().any(|step| matches!(step.kind, StepKind::Job(_)))
    }

    pub fn does_io(&self) -> bool {
        self.steps.iter().any(|step| step.io().is_some())
    }
}

impl Graph {
    /// From the first task's start to the last one's end.
    pub fn span(&self) -> std::ops::Range<Nanos> {
        let start = self.sequences.iter().map(|sequence| sequence.start).min().unwrap_or(0);
        start..self.sequences.iter().map(|sequence| sequence.end).max().unwrap_or(0)
    }

    pub fn name(&self, task: TaskId) -> String {
        self.trace.tasks[task as usize].name.to_string()
    }

    pub fn gate(&self, gate: GateId) -> &Gate {
        &self.gates[gate as usize]
    }
}

pub fn seconds(time: Nanos) -> f64 {
    time as f64 / 1e9
}

pub fn origin_name(origin: Origin) -> &'static str {
    match origin {
        Origin::Mpi => "mpi",
        Origin::File => "file",
        Origin::Process => "process",
        Origin::Throttling => "throttling",
        Origin::Channel => "channel",
    }
}
