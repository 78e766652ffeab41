//! The graph while it is being tied. Steps keep their places until `finish` weaves the added ones in.

use longpole_trace::{Nanos, NodeId, Origin, Trace};

use super::finishing;
use crate::{Course, Deed, Gate, GateId, Place, Step};

/// The gate of a signal or wait that has none. If it gets none, its time is computation.
pub const LOOSE: GateId = GateId::MAX;

pub struct Loom<'a> {
    pub trace: &'a Trace,
    pub courses: Vec<Course>,
    /// By gate.
    origins: Vec<Origin>,
    is_inferred: Vec<bool>,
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
        Self {
            trace,
            added: vec![Vec::new(); courses.len()],
            courses,
            origins: Vec::new(),
            is_inferred: Vec::new(),
        }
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
        self.is_inferred.push(false);
        self.origins.len() as GateId - 1
    }

    /// Notes that only the clocks speak for `gate`. It is dropped if it would close a cycle.
    pub fn doubt_gate(&mut self, gate: GateId) {
        self.is_inferred[gate as usize] = true;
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

    pub fn finish(mut self) -> (Vec<Course>, Vec<Gate>) {
        finishing::weave_in(&mut self.courses, self.added);
        let gates = finishing::finish(&mut self.courses, &self.origins, &self.is_inferred);
        (self.courses, gates)
    }
}
