//! What the graph is made of.

use longpole_trace::{Io, Nanos, Obstacle, Origin, TaskId, Trace};

use crate::FileSet;

/// An index into the graph's gates.
pub type GateId = u32;

pub struct Graph {
    /// For its tables.
    pub trace: Trace,
    /// In the order of the trace's tasks.
    pub sequences: Vec<Sequence>,
    pub gates: Vec<Gate>,
    pub file_set: FileSet,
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
    Signal(GateId),
    Wait(GateId),
    /// A pause between two looks for a file. A wait for whoever provides the file follows.
    Poll,
    /// A wait with no known cause.
    Blocked(Obstacle),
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
}

impl Gate {
    pub(crate) fn new(origin: Origin) -> Self {
        Self { origin, signals: 0, waits: 0, opened: 0, last_signal: StepId::default(), first_waiter: 0 }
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

    /// The computation after the last step.
    pub fn tail(&self) -> Nanos {
        self.end - self.steps.last().map_or(self.start, |step| step.end)
    }

    pub fn is_started_by_another(&self) -> bool {
        self.steps
            .first()
            .is_some_and(|step| matches!(step.kind, StepKind::Wait(_)) && step.start == self.start)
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
