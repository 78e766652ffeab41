//! Each rank's time: computation, I/O, its own waiting, and the others' for it.

use std::collections::BTreeMap;

use longpole_trace::{Call, Io, Origin, Task, TaskName};
use serde::Serialize;

use crate::critical::Segment;
use crate::{Graph, Sequence, StepKind, seconds};

/// An MPI rank with its threads and children, or outside MPI a single task.
#[derive(Default, Serialize)]
pub struct Rank {
    name: String,
    host: String,
    program: String,
    events: u64,
    bytes_read: u64,
    bytes_written: u64,
    compute_seconds: f64,
    io_seconds: f64,
    waiting_seconds: f64,
    awaited_seconds: f64,
    critical_seconds: f64,
}

impl Graph {
    fn has_jobs(&self) -> bool {
        self.trace.tasks.iter().any(|task| task.name.job > 0)
    }

    /// By task. A launcher and a thread that only idled belong to no rank.
    fn rank_names(&self) -> Vec<Option<TaskName>> {
        let has_jobs = self.has_jobs();
        let name = |(task, sequence): (&Task, &Sequence)| match task.name {
            TaskName { job: 0, .. } if sequence.does_io() => Some(task.name.clone()),
            TaskName { job: 0, .. } => {
                (!has_jobs && sequence.end > sequence.start).then(|| task.name.clone())
            }
            TaskName { job, rank, .. } => Some(TaskName::of_rank(job, rank)),
        };
        self.trace.tasks.iter().zip(&self.sequences).map(name).collect()
    }

    pub(crate) fn ranks(&self, segments: &[Segment]) -> Vec<Rank> {
        let (names, has_jobs) = (self.rank_names(), self.has_jobs());
        let (mut awaited, mut critical) = (vec![0.0; names.len()], vec![0.0; names.len()]);
        segments
            .iter()
            .for_each(|segment| critical[segment.task as usize] += seconds(segment.end - segment.start));
        let mut ranks = BTreeMap::new();
        for ((task, sequence), name) in self.trace.tasks.iter().zip(&self.sequences).zip(&names) {
            let Some(name) = name else { continue };
            let rank: &mut Rank = ranks.entry(name).or_default();
            if rank.name.is_empty() || task.name == *name {
                let host = self.trace.hosts[task.host as usize].name.clone();
                (rank.name, rank.host, rank.program) = (name.to_string(), host, task.program.clone());
            }
            rank.events += task.events;
            rank.compute_seconds += seconds(sequence.tail());
            let mut polled = 0;
            for (computation, step) in sequence.paced() {
                polled += if step.kind == StepKind::Poll { step.length() } else { 0 };
                rank.compute_seconds += seconds(computation);
                match step.kind {
                    StepKind::Io(io) => {
                        rank.io_seconds += seconds(step.length());
                        count_bytes(&io, &mut rank.bytes_read, &mut rank.bytes_written);
                    }
                    _ => rank.waiting_seconds += seconds(step.length()),
                }
                // A job's script waits all the while for whichever rank ends last, which says nothing.
                if let StepKind::Wait(gate) = step.kind
                    && let cause = self.gate(gate).last_signal.task as usize
                    && names[cause].as_ref() != Some(name)
                    && !(has_jobs && name.job == 0 && self.gate(gate).origin == Origin::Process)
                {
                    awaited[cause] += seconds(step.length() + std::mem::take(&mut polled));
                }
            }
        }
        for (task, name) in names.iter().enumerate() {
            if let Some(rank) = name.as_ref().and_then(|name| ranks.get_mut(name)) {
                rank.awaited_seconds += awaited[task];
                rank.critical_seconds += critical[task];
            }
        }
        ranks.into_values().collect()
    }
}

#[inline]
pub fn count_bytes(io: &Io, read: &mut u64, written: &mut u64) {
    let sum = match io.call {
        Call::Read { .. } => read,
        Call::Write { .. } => written,
        _ => return,
    };
    *sum = sum.saturating_add(io.result.max(0) as u64);
}
