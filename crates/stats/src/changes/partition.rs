//! The best division of a series into levels, with a penalty for each cut.
//!
//! This is the optimum that PELT finds, but PELT takes quadratic time on a steady series. Ranks and rates are
//! bounded, so their levels can come from a grid, and then Viterbi's algorithm takes linear time.

use std::ops::Range;

/// `N` levels. Twice the negative log-likelihood of `x` at one is `slope * x + offset`, up to a constant.
pub struct Grid<const N: usize> {
    slopes: [f64; N],
    offsets: [f64; N],
}

pub struct Partition {
    pub cuts: Vec<usize>,
    /// How much better than no cut it is, penalties paid.
    pub gain: f64,
}

impl Grid<49> {
    /// Means of standardised ranks.
    pub fn of_ranks() -> Self {
        let means: [f64; 49] = std::array::from_fn(|level| (level as f64 / 24.0 - 1.0) * 3f64.sqrt());
        Self { slopes: means.map(|mean| -2.0 * mean), offsets: means.map(|mean| mean * mean) }
    }
}

impl Grid<16> {
    /// Rates of ones among zeros, from a half down.
    pub fn of_rates() -> Self {
        let rates: [f64; 16] = std::array::from_fn(|level| 0.5 * 0.66f64.powi(level as i32));
        Self {
            slopes: rates.map(|rate| -2.0 * (rate / (1.0 - rate)).ln()),
            offsets: rates.map(|rate| -2.0 * (-rate).ln_1p()),
        }
    }
}

impl<const N: usize> Grid<N> {
    pub fn partition(&self, values: &[f64], shortest: usize, penalty: f64) -> Partition {
        let n = values.len();
        let loss = |level: usize, sum: f64, runs: usize| {
            self.slopes[level] * sum + self.offsets[level] * runs as f64
        };
        // For each prefix, the least cost and where its last piece starts; and the same for each last level.
        let mut best = vec![(f64::INFINITY, 0); n + 1];
        best[0].0 = -penalty;
        let (mut costs, mut starts) = ([f64::INFINITY; N], [0; N]);
        for end in shortest..=n {
            let start = end - shortest;
            let (sum, entry) = (values[start..end].iter().sum(), best[start].0 + penalty);
            for level in 0..N {
                let stay = costs[level] + loss(level, values[end - 1], 1);
                let enter = entry + loss(level, sum, shortest);
                (costs[level], starts[level]) =
                    if enter < stay { (enter, start) } else { (stay, starts[level]) };
            }
            best[end] = (0..N).fold(best[end], |least, level| {
                if costs[level] < least.0 { (costs[level], starts[level]) } else { least }
            });
        }
        let previous = |&end: &usize| Some(best[end].1).filter(|&start| start > 0);
        let mut cuts: Vec<usize> = std::iter::successors(previous(&n), previous).collect();
        cuts.reverse();
        let sum = values.iter().sum();
        let uncut = (0..N).map(|level| loss(level, sum, n)).fold(f64::INFINITY, f64::min);
        Partition { cuts, gain: uncut - best[n].0 }
    }
}

/// The stretches that `cuts` make of `n` runs.
pub fn pieces(cuts: &[usize], n: usize) -> impl Iterator<Item = Range<usize>> {
    (0..=cuts.len()).map(move |piece| {
        piece.checked_sub(1).map_or(0, |cut| cuts[cut])..cuts.get(piece).copied().unwrap_or(n)
    })
}

/// The two stretches on either side of one of the `cuts`, as one.
pub fn around(cuts: &[usize], cut: usize, n: usize) -> Range<usize> {
    cut.checked_sub(1).map_or(0, |previous| cuts[previous])..cuts.get(cut + 1).copied().unwrap_or(n)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_xoshiro::Xoshiro256PlusPlus;

    use super::*;

    #[test]
    fn the_partition_is_the_best_of_all_that_there_are() {
        let (grid, mut rng) = (Grid::of_ranks(), Xoshiro256PlusPlus::seed_from_u64(1));
        for _ in 0..20 {
            let values: Vec<f64> = (0..12).map(|_| rng.random_range(-1.7..1.7)).collect();
            let piece_cost = |piece: Range<usize>| {
                let at = |level| {
                    values[piece.clone()].iter().map(|x| grid.slopes[level] * x + grid.offsets[level]).sum()
                };
                (0..grid.slopes.len()).map(at).fold(f64::INFINITY, f64::min)
            };
            let cost =
                |cuts: &[usize]| pieces(cuts, 12).map(piece_cost).sum::<f64>() + 0.5 * cuts.len() as f64;
            let all =
                (0..1 << 11).map(|set| (1..12).filter(|cut| set >> (cut - 1) & 1 == 1).collect::<Vec<_>>());
            let allowed = all.filter(|cuts| pieces(cuts, 12).all(|piece| piece.len() >= 2));
            let least = allowed.map(|cuts| cost(&cuts)).fold(f64::INFINITY, f64::min);

            let found = grid.partition(&values, 2, 0.5);
            assert!((cost(&found.cuts) - least).abs() < 1e-9);
            assert!((found.gain - (cost(&[]) - least)).abs() < 1e-9);
        }
    }
}
