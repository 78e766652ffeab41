//! The last passes over all steps: drop what binds nobody, and tell waiting from computation.

use std::mem;

use longpole_trace::Origin;
use rayon::prelude::*;

use super::loom::LOOSE;
use crate::cycle::false_gates;
use crate::{Course, Deed, Gate, GateId, Place, Step};

pub fn weave_in(courses: &mut [Course], added: Vec<Vec<(u32, Step)>>) {
    courses.par_iter_mut().zip(added).for_each(|(course, added)| weave(&mut course.steps, added));
}

pub fn finish(courses: &mut [Course], origins: &[Origin], is_inferred: &[bool]) -> Vec<Gate> {
    let (numbers, mut gates) = binding_gates(courses, origins, &false_gates(courses, is_inferred));
    let renumber = |gate: &mut GateId| {
        *gate = numbers.get(*gate as usize).copied().unwrap_or(LOOSE);
        *gate != LOOSE
    };
    courses.par_iter_mut().for_each(|course| {
        course.steps.retain_mut(|step| match &mut step.deed {
            Deed::Signal(gate) | Deed::Wait(gate) => renumber(gate),
            _ => true,
        });
    });
    count(courses, &mut gates);
    courses.par_iter_mut().for_each(|course| settle(course, &gates));
    gates
}

fn weave(steps: &mut Vec<Step>, mut added: Vec<(u32, Step)>) {
    if added.is_empty() {
        return;
    }
    added.sort_by_key(|(before, step)| (*before, matches!(step.deed, Deed::Wait(_)), step.start));
    let drafted = mem::replace(steps, Vec::with_capacity(steps.len() + added.len()));
    let mut added = added.into_iter().peekable();
    for (index, step) in (0..).zip(drafted) {
        steps.extend(std::iter::from_fn(|| added.next_if(|new| new.0 == index)).map(|new| new.1));
        steps.push(step);
    }
}

/// Keeps the gates that have a signal, a wait and more than one node. Also returns each gate's new number.
fn binding_gates(courses: &[Course], origins: &[Origin], dropped: &[GateId]) -> (Vec<GateId>, Vec<Gate>) {
    #[derive(Clone, Default)]
    struct Use {
        signalled: bool,
        awaited: bool,
        node: Option<usize>,
        shared: bool,
    }
    let mut uses = vec![Use::default(); origins.len()];
    for (node, course) in courses.iter().enumerate() {
        for step in &course.steps {
            if let Deed::Signal(gate) | Deed::Wait(gate) = step.deed
                && let Some(used) = uses.get_mut(gate as usize)
            {
                used.signalled |= step.deed == Deed::Signal(gate);
                used.awaited |= step.deed == Deed::Wait(gate);
                used.shared |= *used.node.get_or_insert(node) != node;
            }
        }
    }
    dropped.iter().for_each(|&gate| uses[gate as usize].awaited = false);
    let mut gates = Vec::new();
    let number = |(used, &origin): (Use, &Origin)| {
        if !(used.signalled && used.awaited && used.shared) {
            return LOOSE;
        }
        gates.push(Gate {
            origin,
            signals: 0,
            waits: 0,
            opened: 0,
            last_signal: Place::default(),
            first_waiter: 0,
        });
        gates.len() as GateId - 1
    };
    (uses.into_iter().zip(origins).map(number).collect(), gates)
}

fn count(courses: &[Course], gates: &mut [Gate]) {
    for (node, course) in (0..).zip(courses) {
        for (index, step) in (0..).zip(&course.steps) {
            match step.deed {
                Deed::Signal(gate) => {
                    let gate = &mut gates[gate as usize];
                    gate.signals += 1;
                    if step.start >= gate.opened {
                        (gate.opened, gate.last_signal) = (step.start, Place { node, step: index });
                    }
                }
                Deed::Wait(gate) => {
                    let gate = &mut gates[gate as usize];
                    gate.waits += 1;
                    if gate.waits == 1 {
                        gate.first_waiter = node;
                    }
                }
                _ => (),
            }
        }
    }
}

/// Ends each wait when its gate opened, and removes the overlaps that drafting and weaving have left.
fn settle(course: &mut Course, gates: &[Gate]) {
    let mut clock = course.start;
    for step in &mut course.steps {
        if let Deed::Wait(gate) = step.deed {
            step.end = step.end.min(gates[gate as usize].opened);
        }
        step.start = step.start.max(clock);
        step.end = step.end.max(step.start);
        clock = step.end;
    }
    course.end = course.end.max(clock);
}
