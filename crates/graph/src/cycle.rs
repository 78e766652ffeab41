//! Whether every node can finish.

use longpole_trace::NodeId;
use serde::Serialize;

use crate::{Deed, GateId, Graph, origin_name};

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

impl Graph {
    /// Runs all nodes without a clock. If some cannot finish, they lead to a cycle.
    pub fn cycle(&self) -> Option<Cycle> {
        let mut missing: Vec<u32> = self.gates.iter().map(|gate| gate.signals).collect();
        let mut positions = vec![0; self.courses.len()];
        // The nodes that wait at a gate form a list.
        let mut first_waiter: Vec<Option<NodeId>> = vec![None; self.gates.len()];
        let mut next_waiter: Vec<Option<NodeId>> = vec![None; self.courses.len()];
        let mut ready: Vec<NodeId> = (0..self.courses.len() as NodeId).collect();
        while let Some(node) = ready.pop() {
            let position = &mut positions[node as usize];
            for step in &self.courses[node as usize].steps[*position..] {
                match step.deed {
                    Deed::Wait(gate) if missing[gate as usize] > 0 => {
                        next_waiter[node as usize] = first_waiter[gate as usize].replace(node);
                        break;
                    }
                    Deed::Signal(gate) => {
                        missing[gate as usize] -= 1;
                        let first = first_waiter[gate as usize].filter(|_| missing[gate as usize] == 0);
                        ready.extend(std::iter::successors(first, |&waiter| next_waiter[waiter as usize]));
                    }
                    _ => (),
                }
                *position += 1;
            }
        }
        self.cycle_among(&positions)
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
