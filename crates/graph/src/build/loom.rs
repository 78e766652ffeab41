//! The graph while it is being tied. Steps keep their places until `finish` weaves the added ones in.

use std::mem;

use longpole_trace::{Nanos, NodeId, Origin, Trace};
use rayon::prelude::*;

use crate::{Course, Deed, Gate, GateId, Place, Step};

/// The gate of a signal or wait that has none. If it gets none, its time is computation.
pub const LOOSE: GateId = GateId::MAX;

pub struct Loom<'a> {
    pub trace: &'a Trace,
    pub courses: Vec<Course>,
    origins: Vec<Origin>,
    /// By node: new steps, each with the index of the step that it goes before.
    added: Vec<Vec<(u32, Step)>>,
}

impl Place {
    pub(crate) fn next(self) -> Self {
        Self { step: self.step + 1, ..self }
    }

    pub(crate) fn previous(self) -> Self {
        Self { step: self.step - 1, ..self }
    }
}

impl<'a> Loom<'a> {
    pub fn new(trace: &'a Trace, courses: Vec<Course>) -> Self {
        Self { trace, added: vec![Vec::new(); courses.len()], courses, origins: Vec::new() }
    }

    #[inline]
    pub fn step(&self, place: Place) -> &Step {
        &self.courses[place.node as usize].steps[place.step as usize]
    }

    #[inline]
    pub fn step_mut(&mut self, place: Place) -> &mut Step {
        &mut self.courses[place.node as usize].steps[place.step as usize]
    }

    /// How far the two nodes' clocks may disagree.
    pub fn doubt(&self, one: NodeId, other: NodeId) -> Nanos {
        let [one, other] = [one, other].map(|node| self.trace.nodes[node as usize].host as usize);
        if one == other { 0 } else { self.trace.hosts[one].uncertainty + self.trace.hosts[other].uncertainty }
    }

    pub fn add_gate(&mut self, origin: Origin) -> GateId {
        self.origins.push(origin);
        self.origins.len() as GateId - 1
    }

    /// Gives the step at `place` its gate. A signal that has one already gets a twin.
    pub fn attach(&mut self, place: Place, gate: GateId) {
        let deed = &mut self.step_mut(place).deed;
        match deed {
            Deed::Signal(LOOSE) => *deed = Deed::Signal(gate),
            Deed::Signal(_) => self.signal_before(place, gate),
            _ => *deed = Deed::Wait(gate),
        }
    }

    /// Makes `wait` depend on `signal` alone.
    pub fn tie(&mut self, signal: Place, wait: Place, origin: Origin) -> GateId {
        let gate = self.add_gate(origin);
        self.attach(signal, gate);
        self.attach(wait, gate);
        gate
    }

    pub fn signal_before(&mut self, place: Place, gate: GateId) {
        let at = self.step(place).start;
        self.add(place, Step { start: at, end: at, deed: Deed::Signal(gate) });
    }

    pub fn signal_after(&mut self, place: Place, gate: GateId) {
        let at = self.step(place).end;
        self.add(place.next(), Step { start: at, end: at, deed: Deed::Signal(gate) });
    }

    /// If the gate opened during the call, as a lock's does, the time until then becomes waiting.
    pub fn wait_before(&mut self, place: Place, since: Nanos, gate: GateId) {
        self.add(place, Step { start: since, end: self.step(place).end, deed: Deed::Wait(gate) });
    }

    pub fn add(&mut self, before: Place, step: Step) {
        self.added[before.node as usize].push((before.step, step));
    }

    pub fn finish(self) -> (Vec<Course>, Vec<Gate>) {
        let Self { mut courses, origins, added, .. } = self;
        courses.par_iter_mut().zip(added).for_each(|(course, added)| weave(&mut course.steps, added));
        let (numbers, mut gates) = binding_gates(&courses, &origins);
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
        count(&courses, &mut gates);
        courses.par_iter_mut().for_each(|course| settle(course, &gates));
        (courses, gates)
    }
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
fn binding_gates(courses: &[Course], origins: &[Origin]) -> (Vec<GateId>, Vec<Gate>) {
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
