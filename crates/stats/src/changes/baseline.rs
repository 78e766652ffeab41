//! What is usual at each run, once the changes are known.

use serde::Serialize;

use super::partition::pieces;
use super::ramps::{Ramp, corners};
use super::robust::{Level, detrended, quantile};

const EXTREME_SPREADS: f64 = 5.0;

/// One level for each run.
pub struct Baseline(pub Vec<Level>);

#[derive(Debug, Serialize)]
pub struct Extreme {
    pub index: usize,
    pub expected: f64,
}

impl Baseline {
    pub fn new(values: &[f64], calm: &[f64], ramps: &[Ramp]) -> Self {
        let mut levels = Vec::with_capacity(values.len());
        for (place, piece) in
            pieces(&corners(ramps), values.len()).enumerate().filter(|(_, piece)| !piece.is_empty())
        {
            let (values, calm) = (&values[piece.clone()], &calm[piece]);
            let trend: Vec<f64> = match place % 2 {
                0 => vec![0.0; values.len()],
                _ => calm.iter().zip(detrended(calm)).map(|(x, residual)| x - residual).collect(),
            };
            let level = Level::of(&values.iter().zip(&trend).map(|(x, trend)| x - trend).collect::<Vec<_>>());
            levels.extend(trend.iter().map(|trend| Level { median: level.median + trend, ..level }));
        }
        Self(levels)
    }

    /// Each run's distance from its level, in spreads. The spread of a short level may be far too small.
    pub fn scores(&self, values: &[f64]) -> Vec<f64> {
        let score =
            |(x, level): (&f64, &Level)| (x - level.median) / Self::unit(level).max(f64::MIN_POSITIVE);
        values.iter().zip(&self.0).map(score).collect()
    }

    pub fn unit(level: &Level) -> f64 {
        level.spread * (1.0 + (10.0 / level.runs).powi(2))
    }

    /// The runs far from their level, and far beyond the stragglers that the series usually has.
    pub fn extremes(&self, values: &[f64]) -> Vec<Extreme> {
        let distances: Vec<f64> = self.scores(values).into_iter().map(f64::abs).collect();
        let limit = EXTREME_SPREADS.max(3.0 * quantile(&distances, 0.9));
        let far = (0..values.len()).filter(|&run| distances[run] > limit);
        far.map(|index| Extreme { index, expected: self.0[index].median }).collect()
    }
}
