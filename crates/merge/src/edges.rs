//! Who waited for whom.
//!
//! When a held call is let go, every other living task is blocked, so its next mark needs the throttled task.
//! It needs no more of that task's calls than preceded it in *every* run. That bound finds the exact call
//! between two sampled ones, drops the redundant signals before it, and refutes a watchdog that judged too
//! soon.

use std::collections::BTreeSet;

use longpole_trace::Nanos;
use rustc_hash::FxHashSet;

use crate::align::{AlignedRun, Observation};
use crate::task_log::{self, Mark, Recording};

/// `target` cannot start until `source` has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edge {
    pub source: Mark,
    pub target: Mark,
}

pub struct Evidence<'a> {
    pub base: &'a Recording,
    /// The base comes first.
    pub runs: &'a [AlignedRun],
    /// Whether to take the clocks of different hosts as exact.
    pub trusts_clocks: bool,
}

impl Evidence<'_> {
    /// Also returns the held and the stalled task of each wait that was refuted.
    pub fn edges(&self) -> (BTreeSet<Edge>, Vec<(usize, usize)>) {
        let (mut edges, mut refuted, mut judged) = (BTreeSet::new(), Vec::new(), FxHashSet::default());
        for run in self.runs {
            for (held, target) in stalls(run).filter(|(held, target)| judged.insert((held.task, *target))) {
                let task_log = &self.base.task_logs[held.task];
                let mut possible = held.index..self.preceding(held.task, target);
                match possible.rfind(|&index| task_log::io(task_log.mark(index)).is_some()) {
                    Some(index) => drop(edges.insert(Edge { source: Mark { index, ..held }, target })),
                    None if self.base.is_end(target) => (),
                    None => refuted.push((held.task, target.task)),
                }
            }
        }
        (edges, refuted)
    }

    /// How many of the task's marks ended before `target` began, in every run.
    pub fn preceding(&self, task: usize, target: Mark) -> usize {
        // A poll that was held may have succeeded only because of what happened meanwhile.
        let polls = self.observations(target).any(|seen| seen.looks > 0);
        let in_run = |run: &AlignedRun| {
            let clock_error = if self.trusts_clocks { 0 } else { run.clock_error(task, target.task) };
            let (seen, theirs) = (run.observation(target)?, &run.tracks[task].observations);
            let start = seen.released.filter(|_| polls).unwrap_or(seen.start);
            theirs.get(theirs.partition_point(|seen| seen.end < start + clock_error)).map(|seen| seen.index)
        };
        self.runs.iter().filter_map(in_run).fold(self.base.task_logs[task].marks.len(), usize::min)
    }

    pub fn observations(&self, mark: Mark) -> impl Iterator<Item = &Observation> {
        self.runs.iter().filter_map(move |run| run.observation(mark))
    }

    /// The shortest gap before the mark in any run, if it is so short that the base must have waited.
    pub fn uncontended_gap(&self, mark: Mark) -> Option<Nanos> {
        const NOISE: Nanos = 2_000_000;
        let shortest = self.observations(mark).map(Observation::gap).min()?;
        (2 * shortest + NOISE < self.runs[0].observation(mark)?.gap()).then_some(shortest)
    }

    pub fn was_throttled(&self, task: usize) -> bool {
        self.runs.iter().flat_map(|run| &run.tracks[task].observations).any(|seen| seen.released.is_some())
    }
}

/// Each held call, with each mark that another task could not reach meanwhile.
fn stalls(run: &AlignedRun) -> impl Iterator<Item = (Mark, Mark)> {
    let holds = run.tracks.iter().enumerate().flat_map(|(task, track)| {
        track
            .observations
            .iter()
            .filter_map(move |seen| Some((Mark { task, index: seen.index }, seen.released?)))
    });
    holds.flat_map(move |(held, released)| {
        let others = run
            .tracks
            .iter()
            .enumerate()
            .filter(move |(task, track)| *task != held.task && track.born < released);
        others.filter_map(move |(task, track)| {
            let next =
                track.observations.get(track.observations.partition_point(|seen| seen.start < released))?;
            Some((held, Mark { task, index: next.index }))
        })
    })
}
