//! Who waited for whom.
//!
//! When a held call is let go, every other living node is blocked, so its next mark needs the throttled node.
//! It needs no more of that node's calls than preceded it in *every* run. That bound finds the exact call
//! between two sampled ones, drops the redundant signals before it, and refutes a watchdog that judged too
//! soon.

use std::collections::BTreeSet;

use longpole_trace::Nanos;
use rustc_hash::FxHashSet;

use crate::align::{Run, Sighting};
use crate::life::{self, Mark, Recording};

/// `target` cannot start until `source` has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub source: Mark,
    pub target: Mark,
}

pub struct Evidence<'a> {
    pub base: &'a Recording,
    /// The base comes first.
    pub runs: &'a [Run],
    /// Whether to take the clocks of different hosts as exact.
    pub trusts_clocks: bool,
}

impl Evidence<'_> {
    /// Also returns the held and the stalled node of each wait that was refuted.
    pub fn edges(&self) -> (BTreeSet<Edge>, Vec<(usize, usize)>) {
        let (mut edges, mut refuted, mut judged) = (BTreeSet::new(), Vec::new(), FxHashSet::default());
        for run in self.runs {
            for (held, target) in stalls(run).filter(|(held, target)| judged.insert((held.node, *target))) {
                let life = &self.base.lives[held.node];
                let mut possible = held.index..self.preceding(held.node, target);
                match possible.rfind(|&index| life::io(life.mark(index)).is_some()) {
                    Some(index) => drop(edges.insert(Edge { source: Mark { index, ..held }, target })),
                    None if self.base.is_end(target) => (),
                    None => refuted.push((held.node, target.node)),
                }
            }
        }
        (edges, refuted)
    }

    /// How many of the node's marks ended before `target` began, in every run.
    pub fn preceding(&self, node: usize, target: Mark) -> usize {
        // A poll that was held may have succeeded only because of what happened meanwhile.
        let polls = self.sightings(target).any(|seen| seen.looks > 0);
        let in_run = |run: &Run| {
            let doubt = if self.trusts_clocks { 0 } else { run.doubt(node, target.node) };
            let (seen, theirs) = (run.sighting(target)?, &run.tracks[node].sightings);
            let start = seen.released.filter(|_| polls).unwrap_or(seen.start);
            theirs.get(theirs.partition_point(|seen| seen.end < start + doubt)).map(|seen| seen.index)
        };
        self.runs.iter().filter_map(in_run).fold(self.base.lives[node].marks.len(), usize::min)
    }

    pub fn sightings(&self, mark: Mark) -> impl Iterator<Item = &Sighting> {
        self.runs.iter().filter_map(move |run| run.sighting(mark))
    }

    /// The shortest gap before the mark in any run, if it is so short that the base must have waited.
    pub fn uncontended_gap(&self, mark: Mark) -> Option<Nanos> {
        const NOISE: Nanos = 2_000_000;
        let shortest = self.sightings(mark).map(Sighting::gap).min()?;
        (2 * shortest + NOISE < self.runs[0].sighting(mark)?.gap()).then_some(shortest)
    }

    pub fn was_throttled(&self, node: usize) -> bool {
        self.runs.iter().flat_map(|run| &run.tracks[node].sightings).any(|seen| seen.released.is_some())
    }
}

/// Each held call, with each mark that another node could not reach meanwhile.
fn stalls(run: &Run) -> impl Iterator<Item = (Mark, Mark)> {
    let holds = run.tracks.iter().enumerate().flat_map(|(node, track)| {
        track
            .sightings
            .iter()
            .filter_map(move |seen| Some((Mark { node, index: seen.index }, seen.released?)))
    });
    holds.flat_map(move |(held, released)| {
        let others = run
            .tracks
            .iter()
            .enumerate()
            .filter(move |(node, track)| *node != held.node && track.born < released);
        others.filter_map(move |(node, track)| {
            let next = track.sightings.get(track.sightings.partition_point(|seen| seen.start < released))?;
            Some((held, Mark { node, index: next.index }))
        })
    })
}
