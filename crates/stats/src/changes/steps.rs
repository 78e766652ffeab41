//! Where the level of a series changes, judged by ranks so that stragglers count for little.

use std::ops::Range;

use super::onset::Onset;
use super::partition::{Grid, around, pieces};
use super::robust::{Level, detrended, inflation, mean_spread, standard_ranks};
use crate::numeric::special::normal_sf;

pub const SHORTEST: usize = 5;
/// In spreads. A smaller shift of the median is no change, however many runs show it.
pub const LEAST_SHIFT: f64 = 0.6;
/// The same within a piece, which is a second look at the same runs.
const LEAST_INNER_SHIFT: f64 = 0.75;

/// What a cut must gain. A young series pays as an older one, since it hides its correlation.
pub fn penalty(n: usize) -> f64 {
    3.2 * (n.max(64) as f64).ln()
}

/// The first run of each new level. The penalty rises until it allows for the correlation that is left.
pub fn cuts(values: &[f64]) -> Vec<usize> {
    let mut factor = 1.0;
    loop {
        let mut cuts = divide(values, penalty(values.len()) * factor, LEAST_SHIFT);
        let needed = if cuts.is_empty() { factor } else { dependence(values, &cuts) };
        if needed <= 1.02 * factor {
            settle(values, &mut cuts, LEAST_SHIFT);
            return cuts;
        }
        factor = needed;
    }
}

/// Each piece is ranked and divided again, as a large step leaves little room in the ranks for a small one.
fn divide(values: &[f64], penalty: f64, least: f64) -> Vec<usize> {
    let mut cuts = Grid::of_ranks().partition(&standard_ranks(values), SHORTEST, penalty).cuts;
    settle(values, &mut cuts, least);
    if !cuts.is_empty() {
        subdivide(values, &mut cuts, |piece| divide(piece, penalty, LEAST_INNER_SHIFT));
    }
    cuts
}

/// Adds the cuts that `find` makes in each piece.
pub fn subdivide(values: &[f64], cuts: &mut Vec<usize>, find: impl Fn(&[f64]) -> Vec<usize>) {
    let within =
        |piece: Range<usize>| find(&values[piece.clone()]).into_iter().map(move |cut| piece.start + cut);
    let more: Vec<usize> = pieces(cuts, values.len()).flat_map(within).collect();
    cuts.extend(more);
    cuts.sort_unstable();
}

/// How much correlation inflates the evidence for `cuts`. A slope within a piece is drift, and left out.
pub fn dependence(values: &[f64], cuts: &[usize]) -> f64 {
    let residuals = |piece: Range<usize>| detrended(&standard_ranks(&values[piece]));
    inflation(&pieces(cuts, values.len()).flat_map(residuals).collect::<Vec<_>>())
}

/// Moves each cut to its best place, and drops those that shift the median too little, the least first.
fn settle(values: &[f64], cuts: &mut Vec<usize>, least: f64) {
    loop {
        let mut sizes = Vec::new();
        for cut in 0..cuts.len() {
            let both = around(cuts, cut, values.len());
            let (start, both) = (both.start, &values[both]);
            let index = Onset::of_step(both, cuts[cut] - start, 1.0).index;
            cuts[cut] = start + index;
            sizes.push(size(&both[..index], &both[index..]));
        }
        let nearby = |cut: usize| &sizes[cut.saturating_sub(1)..sizes.len().min(cut + 2)];
        let stays = |cut: usize| sizes[cut] >= least || nearby(cut).iter().any(|&other| other < sizes[cut]);
        *cuts = (0..cuts.len()).filter(|&cut| stays(cut)).map(|cut| cuts[cut]).collect();
        if cuts.len() == sizes.len() {
            return;
        }
    }
}

/// In spreads. Stragglers move a median a little as they come and go, so they widen the spread up to twice.
fn size(before: &[f64], after: &[f64]) -> f64 {
    let widened = |values: &[f64]| {
        let level = Level::of(values);
        let with_stragglers = mean_spread(values.iter().map(|x| x - level.median));
        Level { spread: with_stragglers.min(2.0 * level.spread), ..level }
    };
    let (before, after) = (widened(before), widened(after));
    (after.median - before.median).abs() / before.pooled_spread(after).max(f64::MIN_POSITIVE)
}

/// Roughly the chance that a steady series has a cut anywhere with so large a chi-square `statistic`.
pub fn chance_anywhere(statistic: f64, n: usize) -> f64 {
    // Miller and Siegmund (1982), on maximally selected chi-square statistics.
    let looks = 1.0 + statistic * (n as f64 / SHORTEST as f64).max(1.0).ln();
    (2.0 * normal_sf(statistic.max(0.0).sqrt()) * looks).min(1.0)
}

/// The chi-square statistic of the ranks' correlation with `shape`. For a step it is Wilcoxon's.
pub fn rank_statistic(values: &[f64], shape: impl Fn(usize) -> f64, inflation: f64) -> f64 {
    let (n, ranks) = (values.len() as f64, standard_ranks(values));
    let sum = |term: &dyn Fn(usize) -> f64| (0..values.len()).map(term).sum::<f64>();
    let middle = sum(&shape) / n;
    let squares = sum(&|run| (shape(run) - middle).powi(2)) * sum(&|run| ranks[run].powi(2));
    let explained = sum(&|run| shape(run) * ranks[run]).powi(2) / squares.max(f64::MIN_POSITIVE);
    (n - 1.0) * explained / (inflation * (1.0 - explained)).max(1.0)
}
