//! Signs that a node's computation is really a wait, as when it spins on shared memory: it ends just as
//! another node stops doing I/O.

use longpole_trace::{Nanos, NodeId};

use crate::{Course, Deed, Graph};

const SHORTEST_PAUSE: Nanos = 2_000_000;
/// A reaction takes no longer than this, nor than a twentieth of the pause.
const REACTION: Nanos = 2_000_000;
/// Chance can account for a part of a node's life, up to one in so many.
const BY_CHANCE: Nanos = 4;

impl Graph {
    /// By node: the time in such pauses, if there is too much of it for chance.
    pub(crate) fn hidden_waiting(&self) -> Vec<Nanos> {
        let courses = || (0..).zip(&self.courses);
        let mut stops: Vec<(Nanos, NodeId)> =
            courses().flat_map(|(node, course)| stops(course).map(move |time| (time, node))).collect();
        stops.sort_unstable();
        let hidden = |(node, course): (NodeId, &Course)| {
            let pauses =
                course.paced().filter(|(pause, step)| *pause >= SHORTEST_PAUSE && step.io().is_some());
            let waits = pauses.filter(|(pause, step)| {
                let last = stops[..stops.partition_point(|&(time, _)| time <= step.start)].last();
                last.is_some_and(|&(time, other)| {
                    other != node && step.start - time <= REACTION.min(pause / 20)
                })
            });
            let total: Nanos = waits.map(|(pause, _)| pause).sum();
            if total * BY_CHANCE > course.end - course.start { total } else { 0 }
        };
        courses().map(hidden).collect()
    }
}

/// The ends of the calls after which the node paused or ended, with no signal that would explain a reaction.
fn stops(course: &Course) -> impl Iterator<Item = Nanos> {
    let next = course.steps.iter().skip(1).map(Some).chain([None]);
    course.steps.iter().zip(next).filter_map(|(step, next)| {
        let stops = next.is_none_or(|next| {
            next.start - step.end >= SHORTEST_PAUSE
                || matches!(next.deed, Deed::Signal(_)) && next.start == course.end
        });
        (stops && step.io().is_some()).then_some(step.end)
    })
}
