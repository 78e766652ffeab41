//! Whether every task can finish.

use longpole_trace::TaskId;
use serde::Serialize;

use crate::{GateId, Graph, Sequence, Step, StepKind, origin_name};

/// Each task waits for the next, and the last for the first.
#[derive(Debug, Serialize)]
pub struct Cycle(pub Vec<Stuck>);

#[derive(Debug, Serialize)]
pub struct Stuck {
    pub task: String,
    /// The gate, as the text form numbers it.
    pub gate: GateId,
    pub origin: &'static str,
}

/// Runs all tasks without a clock. A step whose gate is not among the first `gates` has no effect.
struct DryRun<'a> {
    sequences: &'a [Sequence],
    /// By gate.
    missing: Vec<u32>,
    /// By task: the next step.
    positions: Vec<usize>,
    /// The tasks that wait at a gate form a list.
    first_waiter: Vec<Option<TaskId>>,
    next_waiter: Vec<Option<TaskId>>,
    ready: Vec<TaskId>,
}

impl<'a> DryRun<'a> {
    fn new(sequences: &'a [Sequence], gates: usize) -> Self {
        let (mut missing, tasks) = (vec![0; gates], sequences.len());
        for step in sequences.iter().flat_map(|sequence| &sequence.steps) {
            if let StepKind::Signal(gate) = step.kind {
                missing.get_mut(gate as usize).into_iter().for_each(|count| *count += 1);
            }
        }
        let (first_waiter, next_waiter) = (vec![None; gates], vec![None; tasks]);
        let ready = (0..tasks as TaskId).collect();
        Self { sequences, missing, positions: vec![0; tasks], first_waiter, next_waiter, ready }
    }

    /// Goes on until no task can.
    fn run(&mut self) {
        while let Some(task) = self.ready.pop() {
            for step in &self.sequences[task as usize].steps[self.positions[task as usize]..] {
                match step.kind {
                    StepKind::Wait(gate) if self.is_shut(gate) => {
                        self.next_waiter[task as usize] = self.first_waiter[gate as usize].replace(task);
                        break;
                    }
                    StepKind::Signal(gate) if self.is_shut(gate) => match self.missing[gate as usize] {
                        1 => self.open(gate),
                        _ => self.missing[gate as usize] -= 1,
                    },
                    _ => (),
                }
                self.positions[task as usize] += 1;
            }
        }
    }

    fn is_shut(&self, gate: GateId) -> bool {
        self.missing.get(gate as usize).is_some_and(|&count| count > 0)
    }

    fn open(&mut self, gate: GateId) {
        self.missing[gate as usize] = 0;
        let first = self.first_waiter[gate as usize].take();
        self.ready.extend(std::iter::successors(first, |&waiter| self.next_waiter[waiter as usize]));
    }
}

/// The program did finish, so a gate that was inferred from the clocks and leaves tasks stuck is false.
pub(crate) fn false_gates(sequences: &[Sequence], is_inferred: &[bool]) -> Vec<GateId> {
    let (mut dry_run, mut found) = (DryRun::new(sequences, is_inferred.len()), Vec::new());
    while !dry_run.ready.is_empty() {
        dry_run.run();
        for (task, sequence) in sequences.iter().enumerate() {
            if let Some(&Step { kind: StepKind::Wait(gate), .. }) =
                sequence.steps.get(dry_run.positions[task])
                && is_inferred[gate as usize]
            {
                dry_run.open(gate);
                found.push(gate);
            }
        }
    }
    found
}

impl Graph {
    /// If some tasks cannot finish, they lead to a cycle.
    pub fn cycle(&self) -> Option<Cycle> {
        let mut dry_run = DryRun::new(&self.sequences, self.gates.len());
        dry_run.run();
        self.cycle_among(&dry_run.positions)
    }

    fn cycle_among(&self, positions: &[usize]) -> Option<Cycle> {
        let left = |task: usize| &self.sequences[task].steps[positions[task]..];
        let mut task = (0..positions.len()).find(|&task| !left(task).is_empty())?;
        let mut signaller = vec![0; self.gates.len()];
        for (task, step) in
            (0..positions.len()).flat_map(|task| left(task).iter().map(move |step| (task, step)))
        {
            if let StepKind::Signal(gate) = step.kind {
                signaller[gate as usize] = task;
            }
        }
        let (mut chain, mut seen_at) = (Vec::new(), vec![None; positions.len()]);
        loop {
            if let Some(start) = seen_at[task].replace(chain.len()) {
                return Some(Cycle(chain.split_off(start)));
            }
            let StepKind::Wait(gate) = left(task)[0].kind else { unreachable!("tasks stop only at waits") };
            chain.push(Stuck {
                task: self.name(task as TaskId),
                gate,
                origin: origin_name(self.gate(gate).origin),
            });
            task = signaller[gate as usize];
        }
    }
}
