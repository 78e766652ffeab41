//! Lets the throttled members of a role stand for the others, wherever the role meets in barriers.

use std::collections::{BTreeMap, BTreeSet};

use crate::edges::{Edge, Evidence};
use crate::survey::{is_alone, roles};
use crate::task_log::Mark;

/// One member's signals could be a leader's. It takes a second to show that they are everybody's.
const LEAST_THROTTLED: usize = 2;
/// Of a throttled member's signals, one in so many may be something else.
const ONE_IN: usize = 10;

/// Adds the edges that follow, and returns the tasks for which nobody stands.
pub fn infer(evidence: &Evidence, edges: &mut BTreeSet<Edge>) -> Vec<usize> {
    let mut signals = BTreeMap::<Mark, Vec<Mark>>::new();
    edges.iter().for_each(|edge| signals.entry(edge.source).or_default().push(edge.target));
    let mut unexplained = Vec::new();
    for role in roles(evidence.base) {
        let (throttled, rest): (Vec<_>, Vec<_>) =
            role.iter().partition(|&&task| evidence.was_throttled(task));
        let mut is_explained = throttled.len() >= LEAST_THROTTLED;
        for task in throttled {
            let (mut all, mut others) = (0, 0);
            for (&source, targets) in
                signals.range(Mark { task, index: 0 }..Mark { task: task + 1, index: 0 })
            {
                let implied = as_barrier(evidence, source, targets, &role, &rest);
                if targets.iter().any(|&target| !evidence.base.is_end(target)) {
                    all += 1;
                    others += usize::from(implied.is_none());
                }
                edges.extend(implied.into_iter().flatten());
            }
            is_explained &= others * ONE_IN <= all;
        }
        if !is_explained {
            unexplained.extend(rest.into_iter().filter(|&task| !is_alone(evidence.base, task)));
        }
    }
    unexplained
}

/// It is one if all the role waited at the same later mark, and no run contradicts the same signal from the
/// `rest`.
fn as_barrier(
    evidence: &Evidence,
    source: Mark,
    targets: &[Mark],
    role: &[usize],
    rest: &[usize],
) -> Option<Vec<Edge>> {
    let peers: Vec<_> = targets.iter().filter(|target| role.binary_search(&target.task).is_ok()).collect();
    let meeting = peers.first()?.index;
    if meeting <= source.index || peers.iter().filter(|peer| peer.index == meeting).count() + 1 < role.len() {
        return None;
    }
    let mirrored = rest.iter().flat_map(|&task| {
        targets.iter().map(move |&target| Edge {
            source: Mark { task, ..source },
            target: if target.task == task { Mark { task: source.task, ..target } } else { target },
        })
    });
    mirrored
        .map(|edge| (evidence.preceding(edge.source.task, edge.target) > source.index).then_some(edge))
        .collect()
}
