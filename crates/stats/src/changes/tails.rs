//! Where bad runs became more frequent or worse while the median held.

use serde::Serialize;

use super::baseline::Baseline;
use super::onset::Onset;
use super::partition::{Grid, around};
use super::robust::{Level, mean, quantile};
use super::shifts::Shift;
use super::steps::{chance_anywhere, penalty};
use crate::numeric::special::Z95;

const SHORTEST: usize = 15;
/// As a share of a step's. Counting outbreaks has already allowed for correlation.
const PENALTY: f64 = 0.8;
/// A run is bad if it is among the worst of the series, by each of these shares in turn.
const SHARES: [f64; 5] = [0.2, 0.1, 0.05, 0.025, 0.0125];
const FEWEST_BAD_RUNS: f64 = 5.0;
/// In spreads.
const LEAST_GROWTH: f64 = 2.0;

#[derive(Debug, Serialize)]
pub struct Tail {
    pub shift: Shift,
    /// Of the values, that moved.
    pub quantile: f64,
    /// The run at which the tail shrank again.
    pub ended: Option<usize>,
}

/// `side` is 1 for the upper tail, and -1 for the lower.
pub fn find(values: &[f64], baseline: &Baseline, side: f64) -> Vec<Tail> {
    let badness: Vec<f64> = baseline.scores(values).iter().map(|score| side * score).collect();
    let n = badness.len();
    let divided = |share: &f64| {
        let bad = outbreaks(&badness, quantile(&badness, 1.0 - share));
        (Grid::of_rates().partition(&bad, SHORTEST, PENALTY * penalty(n)), bad)
    };
    let tried = SHARES.iter().filter(|&share| share * n as f64 >= FEWEST_BAD_RUNS).map(divided);
    let Some((best, bad)) = tried.max_by(|a, b| a.0.gain.total_cmp(&b.0.gain)) else { return Vec::new() };

    let mut tails: Vec<Tail> = Vec::new();
    for (place, &cut) in best.cuts.iter().enumerate() {
        let both = around(&best.cuts, place, n);
        let (shift, share) = measure(&badness[both.clone()], &bad[both.clone()], cut - both.start);
        let onset = shift.onset.shifted(both.start);
        let growth = (shift.after - shift.before) / shift.spread;
        if growth > LEAST_GROWTH {
            let level = baseline.0[onset.index];
            let unit = Baseline::unit(&level);
            let shift = Shift {
                onset,
                before: level.median + side * unit * shift.before,
                after: level.median + side * unit * shift.after,
                before_margin: unit * shift.before_margin,
                after_margin: unit * shift.after_margin,
                spread: unit * shift.spread,
                ..shift
            };
            tails.push(Tail { shift, quantile: if side > 0.0 { 1.0 - share } else { share }, ended: None });
        } else if growth < 0.0 {
            tails.iter_mut().for_each(|tail| tail.ended = tail.ended.or(Some(onset.index)));
        }
    }
    tails
}

/// One where a bad run follows a good one, so that a bad week counts once.
fn outbreaks(badness: &[f64], limit: f64) -> Vec<f64> {
    let begins = |run: usize| badness[run] > limit && (run == 0 || badness[run - 1] <= limit);
    (0..badness.len()).map(|run| f64::from(begins(run))).collect()
}

/// The shift, in `badness`, of the quantile that has the returned share of the runs beyond it.
fn measure(badness: &[f64], bad: &[f64], cut: usize) -> (Shift, f64) {
    let rate = |runs: &[f64]| (runs.iter().sum::<f64>() + 0.5) / (runs.len() as f64 + 1.0);
    let (old, new) = (rate(&bad[..cut]), rate(&bad[cut..]));
    let likelihood = |x: f64, rate: f64| if x > 0.0 { rate.ln() } else { (-rate).ln_1p() };
    let total = |runs: &[f64], rate: f64| runs.iter().map(|&x| likelihood(x, rate)).sum::<f64>();
    let statistic = 2.0 * (total(&bad[..cut], old) + total(&bad[cut..], new) - total(bad, mean(bad)));

    // A quantile that lies amid the bad runs of the worse side.
    let share = [0.1, 0.05].into_iter().find(|&share| share < 0.75 * old.max(new)).unwrap_or(0.01);
    let with_margin = |runs: &[f64]| {
        let (n, level) = (runs.len() as f64, 1.0 - share);
        let reach = Z95 * (level * share / n).sqrt();
        (
            quantile(runs, level),
            (quantile(runs, level + reach + 1.0 / n) - quantile(runs, level - reach)) / 2.0,
        )
    };
    let ((before, before_margin), (after, after_margin)) =
        (with_margin(&badness[..cut]), with_margin(&badness[cut..]));
    let shift = Shift {
        onset: Onset::from_evidence(bad.iter().map(|&x| likelihood(x, old) - likelihood(x, new)), 1.0),
        until: None,
        before,
        after,
        before_margin,
        after_margin,
        spread: Level::of(&badness[..cut]).spread,
        p_value: (chance_anywhere(statistic, bad.len()) * SHARES.len() as f64).min(1.0),
    };
    (shift, share)
}
