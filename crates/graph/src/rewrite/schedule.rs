//! Gives waits their lengths, and moves what follows them.

use longpole_trace::{Nanos, Origin, TaskId};

use crate::{Gate, Sequence, StepId, StepKind};

/// Takes sequences whose waits last no time. None if some task can never finish.
pub fn add_waiting(sequences: &mut [Sequence], origin: impl Fn(usize) -> Origin) -> Option<Vec<Gate>> {
    let mut gates = count_ends(sequences, origin);
    let mut missing: Vec<_> = gates.iter().map(|gate| gate.signals).collect();
    let mut waiters = vec![Vec::new(); gates.len()];
    // By task: its next step, and its waiting so far.
    let mut places: Vec<(usize, Nanos)> = vec![(0, 0); sequences.len()];
    let mut ready: Vec<_> = (0..sequences.len() as TaskId).collect();
    while let Some(task) = ready.pop() {
        let (next, delay) = &mut places[task as usize];
        while let Some(step) = sequences[task as usize].steps.get_mut(*next) {
            let start = step.start + *delay;
            match step.kind {
                StepKind::Wait(gate) if missing[gate as usize] > 0 => {
                    waiters[gate as usize].push(task);
                    break;
                }
                StepKind::Wait(gate) => *delay += gates[gate as usize].opened.saturating_sub(start),
                StepKind::Signal(gate) => {
                    let (number, gate) = (gate as usize, &mut gates[gate as usize]);
                    if start >= gate.opened {
                        (gate.opened, gate.last_signal) = (start, StepId { task, step: *next as u32 });
                    }
                    missing[number] -= 1;
                    if missing[number] == 0 {
                        ready.extend(std::mem::take(&mut waiters[number]));
                    }
                }
                _ => (),
            }
            (step.start, step.end) = (start, step.end + *delay);
            *next += 1;
        }
    }
    sequences.iter_mut().zip(&places).for_each(|(sequence, (_, delay))| sequence.end += delay);
    waiters.iter().all(Vec::is_empty).then_some(gates)
}

fn count_ends(sequences: &[Sequence], origin: impl Fn(usize) -> Origin) -> Vec<Gate> {
    let mut gates = Vec::new();
    for (task, sequence) in (0..).zip(sequences) {
        for step in &sequence.steps {
            let (StepKind::Signal(number) | StepKind::Wait(number)) = step.kind else { continue };
            gates.extend((gates.len()..=number as usize).map(|gate| Gate::new(origin(gate))));
            let gate = &mut gates[number as usize];
            match step.kind {
                StepKind::Signal(_) => gate.signals += 1,
                _ if gate.waits == 0 => (gate.waits, gate.first_waiter) = (1, task),
                _ => gate.waits += 1,
            }
        }
    }
    gates
}
