//! Summaries of a stretch of runs that a few stragglers cannot move.

use std::f64::consts::{FRAC_PI_2, SQRT_2};

use crate::numeric::special::t95;

/// A normal distribution's deviation, in median absolute deviations.
const MADS: f64 = 1.4826;
const MAX_CORRELATION: f64 = 0.9;

/// The order statistic at or below the quantile.
pub fn quantile(values: &[f64], level: f64) -> f64 {
    let rank = (level.clamp(0.0, 1.0) * (values.len() - 1) as f64) as usize;
    *values.to_vec().select_nth_unstable_by(rank, f64::total_cmp).1
}

pub fn median(values: &[f64]) -> f64 {
    let mut copy = values.to_vec();
    let (below, &mut upper, _) = copy.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    match values.len() % 2 {
        0 => below.iter().copied().fold(f64::MIN, f64::max) / 2.0 + upper / 2.0,
        _ => upper,
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

/// The standard deviation that these distances from a centre would mean in normal noise, by their median.
pub fn spread(deviations: impl Iterator<Item = f64>) -> f64 {
    let distances: Vec<f64> = deviations.map(f64::abs).collect();
    match median(&distances) {
        // Coarsely rounded values mostly equal their median.
        0.0 => mean_spread(distances.into_iter()),
        middle => middle * MADS,
    }
}

/// The same by their mean, which stragglers do move.
pub fn mean_spread(deviations: impl ExactSizeIterator<Item = f64>) -> f64 {
    let n = deviations.len() as f64;
    deviations.map(f64::abs).sum::<f64>() / n * FRAC_PI_2.sqrt()
}

/// The spread by the differences of neighbours, which steps and slopes hardly touch.
pub fn jitter(values: &[f64]) -> f64 {
    spread(values.windows(2).map(|pair| pair[1] - pair[0])) / SQRT_2
}

#[derive(Clone, Copy)]
pub struct Level {
    pub median: f64,
    pub spread: f64,
    pub runs: f64,
}

impl Level {
    pub fn of(values: &[f64]) -> Self {
        let median = median(values);
        Self { median, spread: spread(values.iter().map(|x| x - median)), runs: values.len() as f64 }
    }

    pub fn pooled_spread(self, other: Self) -> f64 {
        (self.spread * self.runs + other.spread * other.runs) / (self.runs + other.runs)
    }

    /// Half the width of the median's 95% interval. A spread from MADs is worth a third of its runs.
    pub fn margin(self, inflation: f64) -> f64 {
        t95((0.37 * self.runs).max(2.0)) * self.spread * (FRAC_PI_2 * inflation / self.runs).sqrt()
    }
}

/// Ranks with mean 0 and, if nothing is tied, variance 1. They lie within ±√3.
pub fn standard_ranks(values: &[f64]) -> Vec<f64> {
    let n = values.len() as f64;
    let deviation = ((n * n - 1.0).max(1.0) / 12.0).sqrt();
    let mut order: Vec<(f64, usize)> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut ranks = vec![0.0; values.len()];
    let mut below = 0;
    for tied in order.chunk_by(|a, b| a.0 == b.0) {
        let rank = below as f64 + (tied.len() as f64 - n) / 2.0;
        tied.iter().for_each(|&(_, run)| ranks[run] = rank / deviation);
        below += tied.len();
    }
    ranks
}

/// What is left after the least-squares line.
pub fn detrended(values: &[f64]) -> Vec<f64> {
    let (n, level) = (values.len() as f64, mean(values));
    let centred = |run: usize| run as f64 - (n - 1.0) / 2.0;
    let moment: f64 = values.iter().enumerate().map(|(run, x)| centred(run) * x).sum();
    let slope = 12.0 * moment / (n * (n * n - 1.0)).max(1.0);
    values.iter().enumerate().map(|(run, x)| x - level - slope * centred(run)).collect()
}

/// How many times lag-1 correlation multiplies the variance of a long mean of `residuals`.
pub fn inflation(residuals: &[f64]) -> f64 {
    let squares: f64 = residuals.iter().map(|x| x * x).sum();
    let products: f64 = residuals.windows(2).map(|pair| pair[0] * pair[1]).sum();
    // Removing a level and a slope lowers the correlation by about this much.
    let bias = 2.0 / residuals.len() as f64;
    let correlation =
        if squares > 0.0 { (products / squares + bias).clamp(0.0, MAX_CORRELATION) } else { 0.0 };
    (1.0 + correlation) / (1.0 - correlation)
}
