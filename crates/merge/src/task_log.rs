//! A task's events, and which of them are marks.
//!
//! A mark is a call that succeeded, or the start of another task. Failures, polls, page faults and completions
//! are not, as their number or order depends on timing. The task's end is one more mark, after the last.

use std::collections::BTreeMap;
use std::mem::{Discriminant, discriminant};
use std::path::Path;

use longpole_graph::{GateId, Graph, StepKind};
use longpole_trace::{Action, Call, Error, Event, Io, Nanos, Origin, Style, TaskName, Trace, Verb};

use crate::fold_sleeps;

/// The most calls in one round of polling, and the most bytes that one of them reads.
const LONGEST_ROUND: usize = 6;
const SMALL: i64 = 4096;

/// A mark of a task, both counted as in the base.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mark {
    pub task: usize,
    pub index: usize,
}

pub struct Recording {
    /// Only for its tables: its tasks are numbered anew.
    pub trace: Trace,
    /// By task.
    pub task_logs: Vec<TaskLog>,
    /// By task: what it is called in every run.
    pub steady_names: Vec<TaskName>,
}

/// A signal or a wait by which channels explain the run.
pub struct Passage {
    pub time: Nanos,
    pub task: usize,
    pub gate: GateId,
    pub is_wait: bool,
}

pub struct TaskLog {
    pub events: Vec<Event>,
    /// Indices of events.
    pub marks: Vec<usize>,
}

impl Recording {
    pub fn read(folder: &Path) -> Result<Self, Error> {
        let mut trace = Trace::open(folder)?;
        let events = (0..trace.tasks.len() as u32).map(|task| trace.events(task).collect());
        let mut events = events.collect::<Result<_, _>>()?;
        let steady_names = fold_sleeps::fold(&mut trace.tasks, &mut events);
        Ok(Self { trace, task_logs: events.into_iter().map(TaskLog::new).collect(), steady_names })
    }

    /// `graph` is that of the same run.
    pub fn passages(&self, graph: &Graph) -> Vec<Passage> {
        let numbers: BTreeMap<_, _> = self.trace.tasks.iter().map(|task| &task.name).zip(0..).collect();
        let mut all = Vec::new();
        for (task, sequence) in graph.trace.tasks.iter().zip(&graph.sequences) {
            let Some(&task) = numbers.get(&task.name) else { continue };
            for step in &sequence.steps {
                if let StepKind::Signal(gate) | StepKind::Wait(gate) = step.kind
                    && graph.gate(gate).origin == Origin::Channel
                {
                    all.push(Passage {
                        time: step.end,
                        task,
                        gate,
                        is_wait: step.kind == StepKind::Wait(gate),
                    });
                }
            }
        }
        all
    }

    pub fn is_end(&self, mark: Mark) -> bool {
        mark.index == self.task_logs[mark.task].marks.len()
    }

    pub fn events(&self) -> impl Iterator<Item = &Event> {
        self.task_logs.iter().flat_map(|task_log| &task_log.events)
    }

    pub fn length(&self) -> Nanos {
        self.trace.tasks.iter().map(|task| task.end).max().unwrap_or(0)
    }
}

impl TaskLog {
    fn new(events: Vec<Event>) -> Self {
        let counts = |&index: &usize| match events[index].action {
            Action::Io(Io { call: Call::Reap { .. }, .. }) => false,
            Action::Io(io) => io.result >= 0 && io.call.style() != Some(Style::Mapped),
            action => matches!(action, Action::Spawn { .. } | Action::Launch { .. }),
        };
        let mut marks = Vec::new();
        for index in 0..events.len() {
            if counts(&index) {
                marks.push(index);
                drop_repeated_round(&mut marks, &events);
            } else {
                marks.pop_if(|last| awaited_removal(&events[*last], &events[index]));
            }
        }
        Self { events, marks }
    }

    pub fn mark(&self, index: usize) -> &Event {
        &self.events[self.marks[index]]
    }

    pub fn calls(&self) -> impl Iterator<Item = &Io> {
        self.marks.iter().filter_map(|&index| io(&self.events[index]))
    }
}

/// If the last marks only look again at what those before them looked at, the earlier ones were a poll.
fn drop_repeated_round(marks: &mut Vec<usize>, events: &[Event]) {
    let repeats = |&round: &usize| {
        let (earlier, later) = marks[marks.len() - 2 * round..].split_at(round);
        let same = |(&one, &other): (&usize, &usize)| {
            look(&events[one]).is_some_and(|first| look(&events[other]) == Some(first))
        };
        earlier.iter().zip(later).all(same)
    };
    if let Some(round) = (1..=LONGEST_ROUND.min(marks.len() / 2)).find(repeats) {
        marks.drain(marks.len() - 2 * round..marks.len() - round);
    }
}

/// A look that found a file was a poll too, if the next one finds it gone.
fn awaited_removal(earlier: &Event, later: &Event) -> bool {
    const NOT_FOUND: i64 = -2;
    let tested = |event| io(event).filter(|io| matches!(io.call, Call::Stat { .. } | Call::Access { .. }));
    tested(earlier)
        .zip(tested(later))
        .is_some_and(|(found, gone)| gone.file == found.file && gone.result == NOT_FOUND)
}

/// What a call looks at, unless it changes something.
fn look(event: &Event) -> Option<(Discriminant<Call>, u32, u64)> {
    const CREATES_OR_TRUNCATES: u32 = 0o1100;
    let io = io(event)?;
    let place = match io.call {
        Call::Read { offset, .. } if io.result <= SMALL => offset,
        Call::Open { flags, .. } if flags & CREATES_OR_TRUNCATES == 0 => 0,
        Call::Seek { .. } => io.result as u64,
        Call::Stat { .. } | Call::Access { .. } | Call::List | Call::Lock { .. } | Call::Close => 0,
        _ => return None,
    };
    Some((discriminant(&io.call), io.file, place))
}

pub fn io(event: &Event) -> Option<&Io> {
    match &event.action {
        Action::Io(io) => Some(io),
        _ => None,
    }
}

/// Sizes count roughly, and small ones not at all: a log's lines differ from run to run.
pub fn shape(io: &Io) -> (Discriminant<Call>, u32) {
    let moves_data = matches!(io.call, Call::Read { .. } | Call::Write { .. });
    (discriminant(&io.call), if moves_data { (io.result / SMALL).checked_ilog(4).unwrap_or(0) } else { 0 })
}

pub fn is_hold(event: &Event) -> bool {
    matches!(event.action, Action::Wait { origin: Origin::Throttling, .. })
}

pub fn is_join(event: &Event) -> bool {
    matches!(event.action, Action::Join { .. } | Action::AwaitJob { .. })
}

pub fn is_mpi(event: &Event) -> bool {
    use Action::*;
    matches!(
        event.action,
        Send { .. } | SendEnd { .. } | ReceiveStart { .. } | Receive { .. } | Probe { .. } | Collective(_)
    )
}

/// A call that the interposer saw, and that may have waited for another task.
pub fn is_visible_wait(event: &Event) -> bool {
    is_mpi(event)
        || matches!(event.action, Action::Blocked { .. })
        || verb(event).is_some_and(|verb| !verb.is_pause())
}

/// What it did on a channel.
pub fn verb(event: &Event) -> Option<Verb> {
    match event.action {
        Action::Exchange(exchange) => Some(exchange.verb),
        _ => None,
    }
}
