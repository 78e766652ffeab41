//! Signs that a task's computation is really a wait, as when it spins on shared memory: it ends just as
//! another task stops doing I/O.

use longpole_trace::{Nanos, TaskId};

use crate::{Graph, Sequence, StepKind};

const SHORTEST_PAUSE: Nanos = 2_000_000;
/// A reaction takes no longer than this, nor than a twentieth of the pause.
const REACTION: Nanos = 2_000_000;
/// Chance can account for a part of a task's life, up to one in so many.
const BY_CHANCE: Nanos = 4;

impl Graph {
    /// By task: the time in such pauses, if there is too much of it for chance.
    pub(crate) fn hidden_waiting(&self) -> Vec<Nanos> {
        let sequences = || (0..).zip(&self.sequences);
        let mut stops: Vec<(Nanos, TaskId)> =
            sequences().flat_map(|(task, sequence)| stops(sequence).map(move |time| (time, task))).collect();
        stops.sort_unstable();
        let hidden = |(task, sequence): (TaskId, &Sequence)| {
            let pauses =
                sequence.paced().filter(|(pause, step)| *pause >= SHORTEST_PAUSE && step.io().is_some());
            let waits = pauses.filter(|(pause, step)| {
                let last = stops[..stops.partition_point(|&(time, _)| time <= step.start)].last();
                last.is_some_and(|&(time, other)| {
                    other != task && step.start - time <= REACTION.min(pause / 20)
                })
            });
            let total: Nanos = waits.map(|(pause, _)| pause).sum();
            if total * BY_CHANCE > sequence.end - sequence.start { total } else { 0 }
        };
        sequences().map(hidden).collect()
    }
}

/// The ends of the calls after which the task paused or ended, with no signal that would explain a reaction.
fn stops(sequence: &Sequence) -> impl Iterator<Item = Nanos> {
    let next = sequence.steps.iter().skip(1).map(Some).chain([None]);
    sequence.steps.iter().zip(next).filter_map(|(step, next)| {
        let stops = next.is_none_or(|next| {
            next.start - step.end >= SHORTEST_PAUSE
                || matches!(next.kind, StepKind::Signal(_)) && next.start == sequence.end
        });
        (stops && step.io().is_some()).then_some(step.end)
    })
}
