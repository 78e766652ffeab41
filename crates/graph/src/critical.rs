//! The chain of steps that decided the running time.

use longpole_trace::{Nanos, TaskId};

use crate::{Graph, StepKind};

/// A stretch of the critical path on one task. What is neither I/O nor blocked is computation.
pub struct Segment {
    pub task: TaskId,
    pub start: Nanos,
    pub end: Nanos,
    pub io: Nanos,
    pub blocked: Nanos,
}

impl Graph {
    /// Walks back from the last end, and at each wait that held a task up, over to whoever came last.
    pub(crate) fn critical_path(&self) -> Vec<Segment> {
        let Some((last, sequence)) = (0..).zip(&self.sequences).max_by_key(|(_, sequence)| sequence.end)
        else {
            return Vec::new();
        };
        // The walk passes each step once, so that even a cycle ends it.
        let mut unvisited: Vec<_> = self.sequences.iter().map(|sequence| sequence.steps.len()).collect();
        let (mut segments, mut next) = (Vec::new(), Some((last, sequence.end)));
        while let Some((task, end)) = next.take() {
            let sequence = &self.sequences[task as usize];
            let mut segment = Segment { task, start: sequence.start.min(end), end, io: 0, blocked: 0 };
            while next.is_none() && unvisited[task as usize] > 0 {
                unvisited[task as usize] -= 1;
                let step = &sequence.steps[unvisited[task as usize]];
                match step.kind {
                    StepKind::Io(_) | StepKind::UnmovedIo => segment.io += step.length(),
                    StepKind::Blocked(_) => segment.blocked += step.length(),
                    StepKind::Wait(gate) if step.length() > 0 || step.start == sequence.start => {
                        let cause = self.gate(gate).last_signal;
                        let left = &mut unvisited[cause.task as usize];
                        *left = (cause.step as usize).min(*left);
                        segment.start = step.end.min(end);
                        next = Some((cause.task, segment.start));
                    }
                    _ => (),
                }
            }
            segments.push(segment);
        }
        segments.reverse();
        segments
    }
}
