//! Places each wait in its gap, and each signal in the gap after its source.
//!
//! Two things can be measured: the waiter's *own* computation in the gap, and the *lag* from the source's end
//! to the target's start when the source is late. As much of the own computation as fits into the lag goes
//! after the wait, and the rest before it. What the lag has beyond that is the signaller's, before its
//! signal.

use std::collections::BTreeMap;

use longpole_trace::Nanos;
use rustc_hash::FxHashSet;
use serde::Deserialize;

use crate::align::{AlignedRun, Observation};
use crate::edges::{Edge, Evidence};
use crate::task_log::Mark;

/// A target that starts so soon after it could was waiting: this time, plus a quarter of its gap.
const REACTION: Nanos = 1_000_000;

/// How a task's own computation is found.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// By subtracting waits in a gap where the task visibly waited, and otherwise from the throttled run.
    Auto,
    /// It is the whole gap, in a run where the task was the slowest.
    Throttled,
    /// It is the gap less its visible waits.
    Subtracted,
}

/// Times are the base's.
pub struct Wait {
    pub start: Nanos,
    /// Each source, with the time of its signal.
    pub signals: Vec<(Mark, Nanos)>,
    /// The calls in the gap were only its way of waiting.
    pub polls: bool,
}

/// What preceded a target of `handovers` in other runs says nothing of its wait.
pub fn place(
    evidence: &Evidence,
    needs: BTreeMap<Mark, Vec<Mark>>,
    handovers: &[Edge],
    method: Method,
) -> BTreeMap<Mark, Wait> {
    let (runs, base) = (evidence.runs, &evidence.runs[0]);
    let contended: FxHashSet<_> = handovers.iter().map(|edge| edge.target).collect();
    let place_one = |(target, sources): (Mark, Vec<Mark>)| {
        let lags: Vec<_> = sources.into_iter().map(|source| (source, lag(runs, source, target))).collect();
        let (gap, seen) = (base.observation(target)?, || evidence.observations(target));
        let longest = seen().max_by_key(|seen| seen.gap())?;
        let subtracts = match method {
            Method::Auto => longest.waited > longest.gap() / 2,
            method => matches!(method, Method::Subtracted),
        };
        let own = match (contended.contains(&target), gap.waited) {
            (true, 0) => evidence.uncontended_gap(target).unwrap_or(0),
            (false, _) if !subtracts => unhindered(runs, target, &lags),
            _ => gap.gap().saturating_sub(gap.waited),
        };
        let after = lags.iter().map(|&(_, lag)| lag).fold(own, Nanos::min);
        let signal =
            |&(source, lag): &(Mark, Nanos)| Some((source, base.observation(source)?.end + lag - after));
        let signals = lags.iter().filter_map(signal).collect();
        Some((
            target,
            Wait {
                start: gap.since + own - after,
                signals,
                polls: seen().any(|seen| seen.looks != gap.looks),
            },
        ))
    };
    needs.into_iter().filter_map(place_one).collect()
}

fn lag(runs: &[AlignedRun], source: Mark, target: Mark) -> Nanos {
    let in_run =
        |run: &AlignedRun| Some(run.observation(target)?.start.saturating_sub(run.observation(source)?.end));
    runs.iter().filter_map(in_run).min().unwrap_or(0)
}

/// Even the slowest task waits when it has just handed the turn to another. Then only the lag is surely its
/// own.
fn unhindered(runs: &[AlignedRun], target: Mark, lags: &[(Mark, Nanos)]) -> Nanos {
    let met = || runs.iter().filter_map(|run| Some((run, run.observation(target)?)));
    let ends = |run: &AlignedRun| -> Vec<_> {
        lags.iter().filter_map(|&(source, lag)| Some((run.observation(source)?.end, lag))).collect()
    };
    let came_last =
        |(run, seen): (&AlignedRun, &Observation)| ends(run).iter().all(|&(end, _)| end <= seen.since);
    let had_slack = |(run, seen): (&AlignedRun, &Observation)| {
        ends(run).iter().all(|&(end, lag)| end + lag + REACTION + seen.gap() / 4 < seen.start)
    };
    let shortest = met().map(|(_, seen)| seen.gap()).min().unwrap_or(0);
    let mut telling = met().enumerate().filter(|(number, (_, seen))| *number == 0 || seen.released.is_some());
    if met().any(came_last) || telling.all(|(_, met)| had_slack(met)) {
        shortest
    } else {
        lags.iter().map(|&(_, lag)| lag).fold(shortest, Nanos::min)
    }
}
