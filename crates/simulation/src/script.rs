//! The graph in the few bytes a step that a run needs.

use std::ops::Range;

use longpole_graph::{GateId, Graph, Step, StepId, StepKind, Turn, Turns, seconds};
use longpole_trace::{Call, TaskId};
use rustc_hash::FxHashSet;

use crate::demands::{Cost, Demands, Overlap};
use crate::main_files::MainFiles;
use crate::request::Demand;
use crate::subjects::{About, Numbering, Subjects};
use crate::usage::host_of;

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    /// An index into the demands.
    Request(u32),
    /// The same, but the task need not wait for it.
    Submit(u32, Overlap),
    /// Waits for the first to end of the requests that the task so many places further on has submitted.
    Reap(i32),
    Signal(GateId),
    Wait(GateId),
    /// Lasts as long as it did in the trace.
    Hold,
    /// Does the next entry of this list of turns.
    TakeTurn(u32),
    /// Only as such an entry: goes on at this line, to the end of the task that it is in.
    Jump(u32),
    /// Notes the time for this loader, before and after its loop's wait for data.
    Stamp(u32),
}

#[derive(Clone, Copy)]
pub(crate) struct Line {
    /// The computation before the operation.
    pub compute: f32,
    pub traced: f32,
    pub operation: Operation,
}

#[derive(Clone)]
pub(crate) struct TaskScript {
    pub start: f64,
    pub lines: Range<u32>,
}

#[derive(Default)]
pub struct Script {
    pub demands: Vec<Demand>,
    pub main_files: MainFiles,
    /// The time of the calls that no probe measures, summed over the tasks.
    pub held_seconds: f64,
    /// How many loops are fed by workers.
    pub loaders: u32,
    pub(crate) lines: Vec<Line>,
    /// By task.
    pub(crate) parts: Vec<TaskScript>,
    /// By gate: how many signals open it.
    pub(crate) signals: Vec<u32>,
    pub(crate) turns: Vec<Vec<Operation>>,
    pub(crate) subjects: Subjects,
}

impl Script {
    pub fn new(graph: &Graph) -> Self {
        let mut writer = Writer::new(graph);
        for task in 0..graph.sequences.len() as TaskId {
            writer.add_task(task, |_, gate| Some(gate));
        }
        writer.finish()
    }

    /// Requests, signals, waits and other calls.
    pub fn steps(&self) -> usize {
        self.lines.len()
    }
}

pub(crate) struct Writer<'a> {
    graph: &'a Graph,
    zero: u64,
    data_waits: FxHashSet<StepId>,
    demands: Demands,
    numbering: Numbering,
    script: Script,
    pub turns: Turns<Operation>,
}

impl<'a> Writer<'a> {
    pub fn new(graph: &'a Graph) -> Self {
        let (numbering, script, turns) = Default::default();
        let data_waits = graph.loaders().into_iter().flat_map(|loader| {
            graph.waits_for_data(&loader).into_iter().map(move |step| StepId { task: loader.consumer, step })
        });
        Self {
            graph,
            zero: graph.span().start,
            data_waits: data_waits.collect(),
            demands: Demands::new(graph),
            numbering,
            script,
            turns,
        }
    }

    /// `rewire` gives each signal and wait its gate in the script, or leaves it out.
    pub fn add_task(&mut self, task: TaskId, mut rewire: impl FnMut(&Step, GateId) -> Option<GateId>) {
        let sequence = &self.graph.sequences[task as usize];
        let (first, mut compute) = (self.script.lines.len() as u32, 0);
        let loader = self.script.loaders;
        self.demands.begin_task();
        self.numbering.begin_task(task, host_of(self.graph, task));
        for (index, (before, step)) in (0..).zip(sequence.paced()) {
            compute += before;
            let traced = seconds(step.length());
            for (demand, name) in step.io().map(|io| self.demands.lookups(io)).unwrap_or_default() {
                self.push(std::mem::take(&mut compute), 0.0, Operation::Request(demand), None);
                self.assign(About::Name(name));
            }
            let is_for_data = matches!(step.kind, StepKind::Wait(_))
                && self.data_waits.contains(&StepId { task, step: index });
            if is_for_data {
                self.script.loaders = loader + 1;
                self.push(std::mem::take(&mut compute), 0.0, Operation::Stamp(loader), None);
            }
            let operation = match step.kind {
                StepKind::Io(io) => match self.demands.add(&io, StepId { task, step: index }, traced) {
                    Cost::Drawn(demand) => Some(match self.demands.overlap(&io, demand) {
                        Some(overlap) => Operation::Submit(demand, overlap),
                        None => Operation::Request(demand),
                    }),
                    Cost::Nothing => match io.call {
                        Call::Complete { .. } => Some(Operation::Reap(0)),
                        Call::Reap { submitter, .. } => {
                            Some(Operation::Reap(submitter.wrapping_sub(task) as i32))
                        }
                        _ => None,
                    },
                    Cost::Traced => {
                        self.script.held_seconds += traced;
                        Some(Operation::Hold)
                    }
                },
                StepKind::Signal(gate) => rewire(step, gate).map(Operation::Signal),
                StepKind::Wait(gate) => rewire(step, gate).map(Operation::Wait),
                StepKind::Blocked(_) | StepKind::UnmovedIo => Some(Operation::Hold),
                StepKind::Job(_) => Some(Operation::Jump(self.script.lines.len() as u32 + 1)),
                StepKind::Poll => None,
            };
            if let Some(operation) = operation {
                self.push(std::mem::take(&mut compute), traced, operation, self.graph.turn(step.kind));
                if let Some(io) = step.io() {
                    self.assign(self.demands.about(io));
                }
            }
            if is_for_data {
                self.push(0, 0.0, Operation::Stamp(loader), None);
            }
        }
        self.push(compute + sequence.tail(), 0.0, Operation::Hold, None);
        let start = if sequence.is_started_by_another() { 0.0 } else { seconds(sequence.start - self.zero) };
        self.script.parts.push(TaskScript { start, lines: first..self.script.lines.len() as u32 });
    }

    fn push(&mut self, compute: u64, traced: f64, operation: Operation, turn: Option<Turn>) {
        if let Operation::Signal(gate) | Operation::Wait(gate) = operation {
            let signals = &mut self.script.signals;
            signals.resize(signals.len().max(gate as usize + 1), 0);
            signals[gate as usize] += u32::from(matches!(operation, Operation::Signal(_)));
        }
        let operation = turn.map_or(operation, |turn| Operation::TakeTurn(self.turns.add(turn, operation)));
        self.script.lines.push(Line { compute: seconds(compute) as f32, traced: traced as f32, operation });
    }

    /// Says what the last line is about.
    fn assign(&mut self, about: About) {
        self.numbering.assign(self.script.lines.len() - 1, about, &self.demands.names);
    }

    pub fn finish(self) -> Script {
        let main_files = self.demands.random_requests.main_files();
        let (demands, subjects) = (self.demands.list, self.numbering.subjects);
        Script { demands, main_files, subjects, turns: self.turns.into_lists(), ..self.script }
    }
}
