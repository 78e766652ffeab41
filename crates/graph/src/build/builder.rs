//! The graph while it is being built. Steps keep their places until `finish` inserts the added ones.

use longpole_trace::{Nanos, Origin, TaskId, Trace};

use super::finishing;
use crate::{Gate, GateId, Sequence, Step, StepId, StepKind, Tally};

/// The gate of a signal or wait that has none. If it gets none, its time is computation.
pub const NO_GATE: GateId = GateId::MAX;

pub struct Builder<'a> {
    pub trace: &'a Trace,
    pub sequences: Vec<Sequence>,
    gates: Vec<Gate>,
    /// By gate.
    is_inferred: Vec<bool>,
    /// By task: new steps, each with the index of the step that it goes before.
    added: Vec<Vec<(u32, Step)>>,
}

impl StepId {
    pub(crate) fn next(self) -> Self {
        Self { step: self.step + 1, ..self }
    }

    pub(crate) fn previous(self) -> Self {
        Self { step: self.step - 1, ..self }
    }
}

impl<'a> Builder<'a> {
    pub fn new(trace: &'a Trace, sequences: Vec<Sequence>) -> Self {
        Self {
            trace,
            added: vec![Vec::new(); sequences.len()],
            sequences,
            gates: Vec::new(),
            is_inferred: Vec::new(),
        }
    }

    #[inline]
    pub fn step(&self, place: StepId) -> &Step {
        &self.sequences[place.task as usize].steps[place.step as usize]
    }

    #[inline]
    pub fn step_mut(&mut self, place: StepId) -> &mut Step {
        &mut self.sequences[place.task as usize].steps[place.step as usize]
    }

    /// The signal for whoever awaits the task's end.
    pub fn last_place(&self, task: TaskId) -> StepId {
        StepId { task, step: self.sequences[task as usize].steps.len() as u32 - 1 }
    }

    pub fn is_thread(&self, task: TaskId) -> bool {
        self.trace.tasks[task as usize].process != task
    }

    /// How far the two tasks' clocks may disagree.
    pub fn clock_error(&self, one: TaskId, other: TaskId) -> Nanos {
        let [one, other] = [one, other].map(|task| self.trace.tasks[task as usize].host as usize);
        if one == other { 0 } else { self.trace.hosts[one].uncertainty + self.trace.hosts[other].uncertainty }
    }

    pub fn gates(&self) -> &[Gate] {
        &self.gates
    }

    pub fn add_gate(&mut self, origin: Origin) -> GateId {
        self.gates.push(Gate::new(origin));
        self.is_inferred.push(false);
        self.gates.len() as GateId - 1
    }

    /// Notes that only the clocks speak for `gate`. It is dropped if it would close a cycle.
    pub fn mark_inferred(&mut self, gate: GateId) {
        self.is_inferred[gate as usize] = true;
    }

    /// `gates` are in the order in which they were added.
    pub fn add_tally(&mut self, gates: &[GateId], is_lock: bool) {
        gates
            .iter()
            .for_each(|&gate| self.gates[gate as usize].tally = Some(Tally { number: gates[0], is_lock }));
    }

    /// Gives the step at `place` its gate. A signal that has one already is repeated.
    pub fn attach(&mut self, place: StepId, gate: GateId) {
        let kind = &mut self.step_mut(place).kind;
        match kind {
            StepKind::Signal(NO_GATE) => *kind = StepKind::Signal(gate),
            StepKind::Signal(_) => self.signal_before(place, gate),
            _ => *kind = StepKind::Wait(gate),
        }
    }

    /// Has the wait at `place` wait for `gate`, besides any that it has.
    pub fn attach_another(&mut self, place: StepId, gate: GateId) {
        match *self.step(place) {
            Step { kind: StepKind::Wait(NO_GATE), .. } => self.attach(place, gate),
            Step { start, .. } => self.wait_before(place, start, gate),
        }
    }

    /// Makes `wait` depend on `signal` alone.
    pub fn connect(&mut self, signal: StepId, wait: StepId, origin: Origin) -> GateId {
        let gate = self.add_gate(origin);
        self.attach(signal, gate);
        self.attach(wait, gate);
        gate
    }

    pub fn signal_before(&mut self, place: StepId, gate: GateId) {
        let at = self.step(place).start;
        self.add(place, Step { start: at, end: at, kind: StepKind::Signal(gate) });
    }

    pub fn signal_after(&mut self, place: StepId, gate: GateId) {
        let at = self.step(place).end;
        self.add(place.next(), Step { start: at, end: at, kind: StepKind::Signal(gate) });
    }

    /// If the gate opened during the call, as a lock's does, the time until then becomes waiting.
    pub fn wait_before(&mut self, place: StepId, since: Nanos, gate: GateId) {
        self.add(place, Step { start: since, end: self.step(place).end, kind: StepKind::Wait(gate) });
    }

    pub fn add(&mut self, before: StepId, step: Step) {
        self.added[before.task as usize].push((before.step, step));
    }

    pub fn finish(mut self) -> (Vec<Sequence>, Vec<Gate>) {
        finishing::insert_added(&mut self.sequences, self.added);
        let mut gates = finishing::finish(&mut self.sequences, self.gates, &self.is_inferred);
        finishing::fix_order_of_nested_locks(self.trace, &self.sequences, &mut gates);
        (self.sequences, gates)
    }
}
