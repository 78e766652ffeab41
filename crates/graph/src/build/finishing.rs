//! The last passes over all steps: drop what binds nobody, and tell waiting from computation.

use std::mem;

use longpole_trace::{TaskId, Trace};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::builder::NO_GATE;
use crate::cycle::false_gates;
use crate::{Gate, GateId, Sequence, Step, StepId, StepKind};

pub fn insert_added(sequences: &mut [Sequence], added: Vec<Vec<(u32, Step)>>) {
    sequences.par_iter_mut().zip(added).for_each(|(sequence, added)| insert(&mut sequence.steps, added));
}

pub fn finish(sequences: &mut [Sequence], drafted: Vec<Gate>, is_inferred: &[bool]) -> Vec<Gate> {
    let (numbers, mut gates) = binding_gates(sequences, drafted, &false_gates(sequences, is_inferred));
    let renumber = |gate: &mut GateId| {
        *gate = numbers.get(*gate as usize).copied().unwrap_or(NO_GATE);
        *gate != NO_GATE
    };
    sequences.par_iter_mut().for_each(|sequence| {
        sequence.steps.retain_mut(|step| match &mut step.kind {
            StepKind::Signal(gate) | StepKind::Wait(gate) => renumber(gate),
            _ => true,
        });
    });
    count(sequences, &mut gates);
    sequences.par_iter_mut().for_each(|sequence| settle(sequence, &gates));
    gates
}

/// A lock can go to whoever asks first only if its holder is sure to let go, and is of the same rank as all.
/// Otherwise tasks take it in their traced order.
pub fn fix_order_of_nested_locks(trace: &Trace, sequences: &[Sequence], gates: &mut [Gate]) {
    let (mut fixed, lock) =
        (FxHashSet::default(), |gate: GateId| gates[gate as usize].tally.filter(|tally| tally.is_lock));
    let rank = |task: usize| (trace.tasks[task].name.job, trace.tasks[task].name.rank);
    for (task, sequence) in sequences.iter().enumerate() {
        let mut held = None;
        for step in &sequence.steps {
            match step.kind {
                StepKind::Wait(gate) => {
                    fixed.extend(mem::replace(&mut held, lock(gate)));
                    fixed.extend(
                        held.filter(|_| rank(gates[gate as usize].last_signal.task as usize) != rank(task)),
                    );
                }
                StepKind::Job(_) => fixed.extend(held.take()),
                StepKind::Signal(gate) if lock(gate) == held => held = None,
                _ => (),
            }
        }
    }
    let tallies = gates.iter_mut().filter_map(|gate| gate.tally.as_mut());
    tallies.filter(|tally| fixed.contains(tally)).for_each(|tally| tally.is_lock = false);
}

fn insert(steps: &mut Vec<Step>, mut added: Vec<(u32, Step)>) {
    if added.is_empty() {
        return;
    }
    added.sort_by_key(|(before, step)| (*before, matches!(step.kind, StepKind::Wait(_)), step.start));
    let drafted = mem::replace(steps, Vec::with_capacity(steps.len() + added.len()));
    let mut added = added.into_iter().peekable();
    for (index, step) in (0..).zip(drafted) {
        steps.extend(std::iter::from_fn(|| added.next_if(|new| new.0 == index)).map(|new| new.1));
        steps.push(step);
    }
}

/// Keeps those of a lock, and the gates that have a signal, a wait and more than one task. Also returns each gate's new number.
fn binding_gates(sequences: &[Sequence], drafted: Vec<Gate>, dropped: &[GateId]) -> (Vec<GateId>, Vec<Gate>) {
    #[derive(Clone, Default)]
    struct Use {
        signalled: bool,
        awaited: bool,
        task: Option<usize>,
        shared: bool,
    }
    let mut uses = vec![Use::default(); drafted.len()];
    for (task, sequence) in sequences.iter().enumerate() {
        for step in &sequence.steps {
            if let StepKind::Signal(gate) | StepKind::Wait(gate) = step.kind
                && let Some(used) = uses.get_mut(gate as usize)
            {
                used.signalled |= step.kind == StepKind::Signal(gate);
                used.awaited |= step.kind == StepKind::Wait(gate);
                used.shared |= *used.task.get_or_insert(task) != task;
            }
        }
    }
    dropped.iter().for_each(|&gate| uses[gate as usize].awaited = false);
    let mut gates = Vec::new();
    let number = |(used, gate): (Use, Gate)| {
        let is_lock = gate.tally.is_some_and(|tally| tally.is_lock);
        if !(used.signalled && used.awaited && used.shared || is_lock) {
            return NO_GATE;
        }
        gates.push(Gate { first_waiter: used.task.unwrap_or(0) as TaskId, ..gate });
        gates.len() as GateId - 1
    };
    (uses.into_iter().zip(drafted).map(number).collect(), gates)
}

fn count(sequences: &[Sequence], gates: &mut [Gate]) {
    for (task, sequence) in (0..).zip(sequences) {
        for (index, step) in (0..).zip(&sequence.steps) {
            match step.kind {
                StepKind::Signal(gate) => {
                    let gate = &mut gates[gate as usize];
                    gate.signals += 1;
                    if step.start >= gate.opened {
                        (gate.opened, gate.last_signal) = (step.start, StepId { task, step: index });
                    }
                }
                StepKind::Wait(gate) => {
                    let gate = &mut gates[gate as usize];
                    gate.waits += 1;
                    if gate.waits == 1 {
                        gate.first_waiter = task;
                    }
                }
                _ => (),
            }
        }
    }
}

/// Ends each wait when its gate opened, and removes the overlaps that drafting and inserting have left.
fn settle(sequence: &mut Sequence, gates: &[Gate]) {
    let mut clock = sequence.start;
    for step in &mut sequence.steps {
        if let StepKind::Wait(gate) = step.kind {
            step.end = step.end.min(gates[gate as usize].opened);
        }
        step.start = step.start.max(clock);
        step.end = step.end.max(step.start);
        clock = step.end;
    }
    sequence.end = sequence.end.max(clock);
}
