//! Waits for whoever happens to hold a mutex or a semaphore.
//!
//! Their order differs from run to run, so no dependency is true of all runs. Taken for computation they
//! would not change with the storage. So they keep the base's order, as locks on files do.

use std::collections::BTreeSet;

use longpole_trace::{Action, Nanos, Obstacle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::align::Observation;
use crate::busy::Busy;
use crate::edges::{Edge, Evidence};
use crate::task_log::{self, Mark, TaskLog};

/// Whoever takes over does so within this part of its wait.
const PROMPT: Nanos = 4;
/// Chance can account for so much waiting, or for a part of a task's life up to one in so many.
const BY_CHANCE: Nanos = 20_000_000;
const ONE_IN: Nanos = 10;

/// A task's last call before another one could begin.
struct Stop {
    mark: Mark,
    from: Nanos,
    until: Nanos,
}

/// The waits that `edges` leave without a cause. `rivals` are the pairs of a held and a stalled task in the
/// waits that were refuted.
pub fn handovers(
    evidence: &Evidence,
    edges: &BTreeSet<Edge>,
    rivals: &FxHashSet<(usize, usize)>,
) -> Vec<Edge> {
    let (base, busy, stops) = (&evidence.runs[0], Busy::of(evidence.base), stops(evidence));
    let mut explained_until = FxHashMap::<Mark, Nanos>::default();
    for edge in edges {
        let until = explained_until.entry(edge.target).or_default();
        *until = base.observation(edge.source).map_or(0, |source| source.end).max(*until);
    }
    let handover = |task: usize, seen: &Observation| {
        let target = Mark { task, index: seen.index };
        let since = explained_until.get(&target).map_or(seen.since, |&until| until.max(seen.since));
        let polls = || seen.looks > 0 && evidence.observations(target).any(|other| other.looks != seen.looks);
        let prompt = seen.start - seen.start.saturating_sub(since) / PROMPT;
        let earlier = stops[..stops.partition_point(|stop| stop.from < seen.start)].iter().rev();
        let stop = earlier.take_while(|stop| stop.from > prompt).find(|stop| {
            let are_rivals = rivals.contains(&(stop.mark.task, task));
            let contends = match visible_wait(&evidence.base.task_logs[task], stop.from) {
                Some(Action::Blocked { on }) => on == Obstacle::Thread || are_rivals,
                // A message has one sender, whom throttling has found if its I/O matters.
                Some(_) => false,
                None => are_rivals || polls() || evidence.uncontended_gap(target).is_some(),
            };
            stop.until > seen.start
                && contends
                && stop.from + base.clock_error(task, stop.mark.task) < seen.start
        })?;
        let waited = stop.from - since;
        (2 * busy.between(since, stop.from) >= waited).then_some((Edge { source: stop.mark, target }, waited))
    };
    let of_task = |(task, task_log): (usize, &TaskLog)| {
        let marks = &base.tracks[task].observations[..task_log.marks.len()];
        let (edges, waits): (Vec<_>, Vec<_>) = marks.iter().filter_map(|seen| handover(task, seen)).unzip();
        let task = &evidence.base.trace.tasks[task];
        (waits.iter().sum::<Nanos>() > BY_CHANCE.max((task.end - task.start) / ONE_IN)).then_some(edges)
    };
    evidence.base.task_logs.iter().enumerate().filter_map(of_task).flatten().collect()
}

/// In the order of time.
fn stops(evidence: &Evidence) -> Vec<Stop> {
    let mut stops = Vec::new();
    for (task, (track, task_log)) in evidence.runs[0].tracks.iter().zip(&evidence.base.task_logs).enumerate()
    {
        for (seen, next) in track.observations.iter().zip(&track.observations[1..]) {
            let until = if next.index == task_log.marks.len() { Nanos::MAX } else { next.start };
            if task_log::io(task_log.mark(seen.index)).is_some() {
                stops.push(Stop { mark: Mark { task, index: seen.index }, from: seen.end, until });
            }
        }
    }
    stops.sort_unstable_by_key(|stop| stop.from);
    stops
}

fn visible_wait(task_log: &TaskLog, time: Nanos) -> Option<Action> {
    let current = task_log.events.get(task_log.events.partition_point(|event| event.end < time))?;
    (current.start <= time && task_log::is_visible_wait(current)).then_some(current.action)
}
