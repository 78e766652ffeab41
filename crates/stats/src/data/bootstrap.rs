//! Resampling of cell counts, and the intervals made from it.

use rand::{RngExt, SeedableRng};
use rand_distr::{Binomial, Distribution};
use rand_xoshiro::Xoshiro256PlusPlus as Rng;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::dependence::Series;
use super::{Cells, Dependence};
use crate::numeric::special::{Z95, normal_sf, t95};
use crate::numeric::{quantile, sorted};

/// Fewer replicates than this cannot place the ends of a 95% interval.
const MIN_REPLICATES: usize = 20;

/// A value with a 95% interval. An end that is unknown or unbounded is not finite.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Estimate {
    pub value: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// Widens the interval by the rounding of a coarse timer.
    pub fn blurred(self, step: Option<f64>) -> Self {
        let half = step.unwrap_or(0.0) / 2.0;
        let low = if self.low >= 0.0 { (self.low - half).max(0.0) } else { self.low - half };
        Self { low, high: self.high + half, ..self }
    }

    /// The percentile interval, reaching `stretch` times as many standard errors as usual (Hesterberg, 2015).
    pub fn from_replicates(value: f64, replicates: impl IntoIterator<Item = f64>, stretch: f64) -> Self {
        let replicates = sorted(replicates.into_iter().filter(|x| !x.is_nan()));
        if replicates.len() < MIN_REPLICATES {
            return Self { value, low: f64::NAN, high: f64::NAN };
        }
        let outside = normal_sf(Z95 * stretch);
        let [low, high] = [outside, 1.0 - outside].map(|p| quantile(&replicates, p));
        Self { value, low: low.min(value), high: high.max(value) }
    }
}

#[derive(Clone, Copy, Deserialize)]
pub struct Bootstrap {
    pub replicates: usize,
    pub seed: u64,
}

impl Bootstrap {
    /// Each replicate has a generator of its own, so the number of cores changes no result.
    pub fn run<T: Send>(self, replicate: impl Fn(&mut Rng) -> T + Sync) -> Vec<T> {
        let mut seeds = Rng::seed_from_u64(self.seed);
        let generators: Vec<Rng> = (0..self.replicates).map(|_| Rng::from_rng(&mut seeds)).collect();
        generators.into_par_iter().map(|mut rng| replicate(&mut rng)).collect()
    }

    /// An unrelated stream, for the `index`th of several samples that are resampled together.
    pub fn stream(self, index: usize) -> Self {
        Self { seed: self.seed.wrapping_add((index as u64) << 32), ..self }
    }
}

pub enum Resampler {
    Independent,
    /// Whole stretches of the series are drawn, each as its pairs of cell and count.
    Blocks(Vec<Vec<(u16, u32)>>),
}

impl Resampler {
    pub(super) fn new(series: &Series, dependence: &Dependence) -> Self {
        let n = series.cell_of.len();
        if !dependence.is_present() {
            return Self::Independent;
        }
        let blocks = ((n as f64 / (6.0 * dependence.correlation_time)) as usize).clamp(8, 256).min(n);
        let histogram = |block: usize| {
            let mut counts = vec![0; series.levels.len()];
            for &cell in &series.cell_of[block * n / blocks..(block + 1) * n / blocks] {
                counts[usize::from(cell)] += 1;
            }
            (0..).zip(counts).filter(|&(_, count)| count > 0).collect()
        };
        Self::Blocks((0..blocks).map(histogram).collect())
    }

    pub(super) fn counts(&self, cells: &Cells, rng: &mut Rng) -> Vec<f64> {
        let Self::Blocks(blocks) = self else {
            return multinomial(cells.total() as u64, cells.counts(), rng);
        };
        let mut counts = vec![0.0; cells.all().len()];
        for _ in blocks {
            for &(cell, count) in &blocks[rng.random_range(0..blocks.len())] {
                counts[usize::from(cell)] += f64::from(count);
            }
        }
        counts
    }

    /// How much a percentile interval must grow because it rests on few blocks.
    pub fn stretch(&self) -> f64 {
        let Self::Blocks(blocks) = self else { return 1.0 };
        let freedom = (blocks.len() - 1) as f64;
        t95(freedom) / Z95 * (1.0 + 1.0 / freedom).sqrt()
    }
}

/// Deals `n` draws to cells in proportion to their weights.
pub fn multinomial(mut n: u64, weights: &[f64], rng: &mut Rng) -> Vec<f64> {
    let mut remaining: f64 = weights.iter().sum();
    let deal = |&weight: &f64| {
        let drawn = Binomial::new(n, weight / remaining).map_or(n, |binomial| binomial.sample(rng));
        n -= drawn;
        remaining -= weight;
        drawn as f64
    };
    weights.iter().map(deal).collect()
}
