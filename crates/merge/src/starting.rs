//! Finds by how much the base was slower to start than the other runs, as it is when the caches are cold.
//!
//! Only starts can be compared. Later on, holds change who computes beside whom, and for how long they wait.

use std::collections::BTreeMap;
use std::ops::Range;

use longpole_trace::Nanos;

use crate::align::Run;
use crate::edges::Evidence;
use crate::life::Mark;
use crate::timing::Wait;

const NEGLIGIBLE: Nanos = 1_000_000;

/// By node: the part of its start that a replay should leave out. It ends before the node's first mark.
pub fn delays(evidence: &Evidence, waits: &BTreeMap<Mark, Wait>) -> BTreeMap<usize, Range<Nanos>> {
    let mut delays = BTreeMap::new();
    for nodes in started_together(evidence) {
        let Some((leader, start)) = start_of(&evidence.runs[0], &nodes) else { continue };
        if waits.contains_key(&Mark { node: leader, index: 0 }) {
            continue;
        }
        let starts = evidence.runs.iter().filter_map(|run| start_of(run, &nodes));
        let mut lengths: Vec<_> = starts.map(|(_, start)| start.end - start.start).collect();
        lengths.sort_unstable();
        let delay = start.start..start.end.saturating_sub(lengths[lengths.len() / 2]);
        if delay.end > delay.start + NEGLIGIBLE {
            delays.extend(nodes.into_iter().map(|node| (node, delay.clone())));
        }
    }
    delays
}

/// The ranks of each job, and every other node by itself.
fn started_together(evidence: &Evidence) -> impl Iterator<Item = Vec<usize>> {
    let (mut jobs, mut others) = (BTreeMap::<u32, Vec<usize>>::new(), Vec::new());
    for (id, node) in evidence.base.trace.nodes.iter().enumerate() {
        if node.name.spawns.is_empty() {
            jobs.entry(node.name.job).or_default().push(id);
        } else {
            others.push(vec![id]);
        }
    }
    jobs.into_values().chain(others)
}

/// Which of them was the first to reach a mark, and its time from being started until then.
fn start_of(run: &Run, nodes: &[usize]) -> Option<(usize, Range<Nanos>)> {
    let firsts = nodes.iter().filter_map(|&node| Some((run.sighting(Mark { node, index: 0 })?.start, node)));
    let (end, leader) = firsts.min()?;
    Some((leader, run.tracks[leader].started.min(end)..end))
}
