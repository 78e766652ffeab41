//! Waits for whoever happens to hold a mutex or a semaphore.
//!
//! Their order differs from run to run, so no dependency is true of all runs. Taken for computation they
//! would not change with the storage. So they keep the base's order, as locks on files do.

use std::collections::BTreeSet;

use longpole_trace::{Action, Nanos, Obstacle};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::align::Sighting;
use crate::busy::Busy;
use crate::edges::{Edge, Evidence};
use crate::life::{self, Life, Mark};

/// Whoever takes over does so within this part of its wait.
const PROMPT: Nanos = 4;
/// Chance can account for so much waiting, or for a part of a node's life up to one in so many.
const BY_CHANCE: Nanos = 20_000_000;
const ONE_IN: Nanos = 10;

/// A node's last call before another one could begin.
struct Stop {
    mark: Mark,
    from: Nanos,
    until: Nanos,
}

/// The waits that `edges` leave without a cause. `rivals` are the pairs of a held and a stalled node in the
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
        *until = base.sighting(edge.source).map_or(0, |source| source.end).max(*until);
    }
    let handover = |node: usize, seen: &Sighting| {
        let target = Mark { node, index: seen.index };
        let since = explained_until.get(&target).map_or(seen.since, |&until| until.max(seen.since));
        let polls = || seen.looks > 0 && evidence.sightings(target).any(|other| other.looks != seen.looks);
        let prompt = seen.start - seen.start.saturating_sub(since) / PROMPT;
        let earlier = stops[..stops.partition_point(|stop| stop.from < seen.start)].iter().rev();
        let stop = earlier.take_while(|stop| stop.from > prompt).find(|stop| {
            let are_rivals = rivals.contains(&(stop.mark.node, node));
            let contends = match visible_wait(&evidence.base.lives[node], stop.from) {
                Some(Action::Blocked { on }) => on == Obstacle::Thread || are_rivals,
                // A message has one sender, whom throttling has found if its I/O matters.
                Some(_) => false,
                None => are_rivals || polls() || evidence.uncontended_gap(target).is_some(),
            };
            stop.until > seen.start && contends && stop.from + base.doubt(node, stop.mark.node) < seen.start
        })?;
        let waited = stop.from - since;
        (2 * busy.between(since, stop.from) >= waited).then_some((Edge { source: stop.mark, target }, waited))
    };
    let of_node = |(node, life): (usize, &Life)| {
        let marks = &base.tracks[node].sightings[..life.marks.len()];
        let (edges, waits): (Vec<_>, Vec<_>) = marks.iter().filter_map(|seen| handover(node, seen)).unzip();
        let node = &evidence.base.trace.nodes[node];
        (waits.iter().sum::<Nanos>() > BY_CHANCE.max((node.end - node.start) / ONE_IN)).then_some(edges)
    };
    evidence.base.lives.iter().enumerate().filter_map(of_node).flatten().collect()
}

/// In the order of time.
fn stops(evidence: &Evidence) -> Vec<Stop> {
    let mut stops = Vec::new();
    for (node, (track, life)) in evidence.runs[0].tracks.iter().zip(&evidence.base.lives).enumerate() {
        for (seen, next) in track.sightings.iter().zip(&track.sightings[1..]) {
            let until = if next.index == life.marks.len() { Nanos::MAX } else { next.start };
            if life::io(life.mark(seen.index)).is_some() {
                stops.push(Stop { mark: Mark { node, index: seen.index }, from: seen.end, until });
            }
        }
    }
    stops.sort_unstable_by_key(|stop| stop.from);
    stops
}

fn visible_wait(life: &Life, time: Nanos) -> Option<Action> {
    let current = life.events.get(life.events.partition_point(|event| event.end < time))?;
    (current.start <= time && life::is_visible_wait(current)).then_some(current.action)
}
