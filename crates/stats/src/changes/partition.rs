//! The best division of a series into levels, with a penalty for each cut.
//!
//! This is the optimum that PELT finds, but PELT takes quadratic time on a steady series. Ranks and rates are
//! bounded, so their levels can come from a grid, and then Viterbi's algorithm takes linear time.

use std::ops::Range;

const ROUNDING: f64 = 1e-4;

/// `N` levels, a multiple of 8. Twice the negative log-likelihood of `x` at one is `slope * x + offset`, up to a constant.
pub struct Grid<const N: usize> {
    slopes: [f64; N],
    offsets: [f64; N],
}

pub struct Partition {
    pub cuts: Vec<usize>,
    /// How much better than no cut it is, penalties paid.
    pub gain: f64,
}

impl Grid<48> {
    /// Means of standardised ranks.
    pub fn of_ranks() -> Self {
        let means: [f64; 48] = std::array::from_fn(|level| (level as f64 / 23.5 - 1.0) * 3f64.sqrt());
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
        let piece =
            |sum: f64, runs: usize| least(&std::array::from_fn::<_, N, _>(|level| loss(level, sum, runs)));
        // For each prefix, the least cost; and for each level, the least cost if its last piece has that level.
        let mut best = vec![f64::INFINITY; n + 1];
        best[0] = -penalty;
        let mut costs = [f64::INFINITY; N];
        let mut sum: f64 = values.iter().take(shortest - 1).sum();
        for end in shortest..=n {
            let (value, entry) = (values[end - 1], best[end - shortest] + penalty);
            sum += value;
            for (level, cost) in costs.iter_mut().enumerate() {
                *cost = lesser(*cost + loss(level, value, 1), entry + loss(level, sum, shortest));
            }
            best[end] = least(&costs);
            sum -= values[end - shortest];
        }
        // Finding each piece again, from its end, is cheaper than remembering where every level began.
        let start_of = |end: usize| {
            let mut sum = 0.0;
            let fits = |&start: &usize| {
                sum += values[start];
                end - start >= shortest
                    && best[start] + penalty + piece(sum, end - start) - best[end] < ROUNDING
            };
            (0..end).rev().find(fits)
        };
        let gain = piece(values.iter().sum(), n) - best[n];
        let previous = |&end: &usize| start_of(end).filter(|&start| start > 0);
        let first = if gain > ROUNDING { previous(&n) } else { None };
        let mut cuts: Vec<usize> = std::iter::successors(first, previous).collect();
        cuts.reverse();
        Partition { cuts, gain }
    }
}

/// Unlike `f64::min`, this is one vector instruction.
fn lesser(a: f64, b: f64) -> f64 {
    if a < b { a } else { b }
}

fn least(costs: &[f64]) -> f64 {
    let lanes = costs.chunks_exact(8).fold([f64::INFINITY; 8], |lanes, chunk| {
        std::array::from_fn(|lane| lesser(lanes[lane], chunk[lane]))
    });
    lanes.into_iter().fold(f64::INFINITY, lesser)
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
