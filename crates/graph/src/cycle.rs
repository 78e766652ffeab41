//! Whether every node can finish.

use longpole_trace::NodeId;
use serde::Serialize;

use crate::{Course, Deed, GateId, Graph, Step, origin_name};

/// Each node waits for the next, and the last for the first.
#[derive(Debug, Serialize)]
pub struct Cycle(pub Vec<Stuck>);

#[derive(Debug, Serialize)]
pub struct Stuck {
    pub node: String,
    /// The gate, as the text form numbers it.
    pub gate: GateId,
    pub origin: &'static str,
}

/// Runs all nodes without a clock. A step whose gate is not among the first `gates` has no effect.
struct Rehearsal<'a> {
    courses: &'a [Course],
    /// By gate.
    missing: Vec<u32>,
    /// By node: the next step.
    positions: Vec<usize>,
    /// The nodes that wait at a gate form a list.
    first_waiter: Vec<Option<NodeId>>,
    next_waiter: Vec<Option<NodeId>>,
    ready: Vec<NodeId>,
}

impl<'a> Rehearsal<'a> {
    fn new(courses: &'a [Course], gates: usize) -> Self {
        let (mut missing, nodes) = (vec![0; gates], courses.len());
        for step in courses.iter().flat_map(|course| &course.steps) {
            if let Deed::Signal(gate) = step.deed {
                missing.get_mut(gate as usize).into_iter().for_each(|count| *count += 1);
            }
        }
        let (first_waiter, next_waiter) = (vec![None; gates], vec![None; nodes]);
        let ready = (0..nodes as NodeId).collect();
        Self { courses, missing, positions: vec![0; nodes], first_waiter, next_waiter, ready }
    }

    /// Goes on until no node can.
    fn run(&mut self) {
        while let Some(node) = self.ready.pop() {
            for step in &self.courses[node as usize].steps[self.positions[node as usize]..] {
                match step.deed {
                    Deed::Wait(gate) if self.is_shut(gate) => {
                        self.next_waiter[node as usize] = self.first_waiter[gate as usize].replace(node);
                        break;
                    }
                    Deed::Signal(gate) if self.is_shut(gate) => match self.missing[gate as usize] {
                        1 => self.open(gate),
                        _ => self.missing[gate as usize] -= 1,
                    },
                    _ => (),
                }
                self.positions[node as usize] += 1;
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

/// The program did finish, so a gate that was inferred from the clocks and leaves nodes stuck is false.
pub(crate) fn false_gates(courses: &[Course], is_inferred: &[bool]) -> Vec<GateId> {
    let (mut rehearsal, mut found) = (Rehearsal::new(courses, is_inferred.len()), Vec::new());
    while !rehearsal.ready.is_empty() {
        rehearsal.run();
        for (node, course) in courses.iter().enumerate() {
            if let Some(&Step { deed: Deed::Wait(gate), .. }) = course.steps.get(rehearsal.positions[node])
                && is_inferred[gate as usize]
            {
                rehearsal.open(gate);
                found.push(gate);
            }
        }
    }
    found
}

impl Graph {
    /// If some nodes cannot finish, they lead to a cycle.
    pub fn cycle(&self) -> Option<Cycle> {
        let mut rehearsal = Rehearsal::new(&self.courses, self.gates.len());
        rehearsal.run();
        self.cycle_among(&rehearsal.positions)
    }

    fn cycle_among(&self, positions: &[usize]) -> Option<Cycle> {
        let left = |node: usize| &self.courses[node].steps[positions[node]..];
        let mut node = (0..positions.len()).find(|&node| !left(node).is_empty())?;
        let mut debtor = vec![0; self.gates.len()];
        for (node, step) in
            (0..positions.len()).flat_map(|node| left(node).iter().map(move |step| (node, step)))
        {
            if let Deed::Signal(gate) = step.deed {
                debtor[gate as usize] = node;
            }
        }
        let (mut chain, mut seen_at) = (Vec::new(), vec![None; positions.len()]);
        loop {
            if let Some(start) = seen_at[node].replace(chain.len()) {
                return Some(Cycle(chain.split_off(start)));
            }
            let Deed::Wait(gate) = left(node)[0].deed else { unreachable!("nodes stop only at waits") };
            chain.push(Stuck {
                node: self.name(node as NodeId),
                gate,
                origin: origin_name(self.gate(gate).origin),
            });
            node = debtor[gate as usize];
        }
    }
}
