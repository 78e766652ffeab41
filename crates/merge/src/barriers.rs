//! Lets the throttled members of a role stand for the others, wherever the role meets in barriers.

use std::collections::{BTreeMap, BTreeSet};

use crate::edges::{Edge, Evidence};
use crate::life::Mark;
use crate::survey::{is_alone, roles};

/// One member's signals could be a leader's. It takes a second to show that they are everybody's.
const WITNESSES: usize = 2;
/// Of a witness's signals, one in so many may be something else.
const ONE_IN: usize = 10;

/// Adds the edges that follow, and returns the nodes for which nobody stands.
pub fn infer(evidence: &Evidence, edges: &mut BTreeSet<Edge>) -> Vec<usize> {
    let mut signals = BTreeMap::<Mark, Vec<Mark>>::new();
    edges.iter().for_each(|edge| signals.entry(edge.source).or_default().push(edge.target));
    let mut unexplained = Vec::new();
    for role in roles(evidence.base) {
        let (witnesses, rest): (Vec<_>, Vec<_>) =
            role.iter().partition(|&&node| evidence.was_throttled(node));
        let mut is_explained = witnesses.len() >= WITNESSES;
        for node in witnesses {
            let (mut all, mut others) = (0, 0);
            for (&source, targets) in
                signals.range(Mark { node, index: 0 }..Mark { node: node + 1, index: 0 })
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
            unexplained.extend(rest.into_iter().filter(|&node| !is_alone(evidence.base, node)));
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
    let peers: Vec<_> = targets.iter().filter(|target| role.binary_search(&target.node).is_ok()).collect();
    let meeting = peers.first()?.index;
    if meeting <= source.index || peers.iter().filter(|peer| peer.index == meeting).count() + 1 < role.len() {
        return None;
    }
    let mirrored = rest.iter().flat_map(|&node| {
        targets.iter().map(move |&target| Edge {
            source: Mark { node, ..source },
            target: if target.node == node { Mark { node: source.node, ..target } } else { target },
        })
    });
    mirrored
        .map(|edge| (evidence.preceding(edge.source.node, edge.target) > source.index).then_some(edge))
        .collect()
}
