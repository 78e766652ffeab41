//! The chain of steps that decided the running time.

use longpole_trace::{Nanos, NodeId};

use crate::{Deed, Graph};

/// A stretch of the critical path on one node. What is neither I/O nor blocked is computation.
pub struct Leg {
    pub node: NodeId,
    pub start: Nanos,
    pub end: Nanos,
    pub io: Nanos,
    pub blocked: Nanos,
}

impl Graph {
    /// Walks back from the last end, and at each wait that held a node up, over to whoever came last.
    pub(crate) fn critical_path(&self) -> Vec<Leg> {
        let Some((last, course)) = (0..).zip(&self.courses).max_by_key(|(_, course)| course.end) else {
            return Vec::new();
        };
        // The walk passes each step once, so that even a cycle ends it.
        let mut unvisited: Vec<_> = self.courses.iter().map(|course| course.steps.len()).collect();
        let (mut legs, mut next) = (Vec::new(), Some((last, course.end)));
        while let Some((node, end)) = next.take() {
            let course = &self.courses[node as usize];
            let mut leg = Leg { node, start: course.start.min(end), end, io: 0, blocked: 0 };
            while next.is_none() && unvisited[node as usize] > 0 {
                unvisited[node as usize] -= 1;
                let step = &course.steps[unvisited[node as usize]];
                match step.deed {
                    Deed::Io(_) => leg.io += step.length(),
                    Deed::Blocked(_) => leg.blocked += step.length(),
                    Deed::Wait(gate) if step.length() > 0 || step.start == course.start => {
                        let cause = self.gate(gate).last_signal;
                        let left = &mut unvisited[cause.node as usize];
                        *left = (cause.step as usize).min(*left);
                        leg.start = step.end.min(end);
                        next = Some((cause.node, leg.start));
                    }
                    _ => (),
                }
            }
            legs.push(leg);
        }
        legs.reverse();
        legs
    }
}
