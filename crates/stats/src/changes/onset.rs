//! At which run a change began.

use serde::Serialize;

use super::robust::Level;

/// A start is plausible if its log-likelihood is this close to the best.
const PLAUSIBLE: f64 = 4.5;
const FREEDOM: f64 = 4.0;
pub const FEWEST_RUNS: usize = 3;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Onset {
    pub index: usize,
    pub earliest: usize,
    pub latest: usize,
}

impl Onset {
    /// `evidence` is each run's log-likelihood before the change, less that after it.
    pub fn from_evidence(evidence: impl Iterator<Item = f64>, inflation: f64) -> Self {
        let mut profile = vec![0.0];
        evidence.for_each(|one| profile.push(profile[profile.len() - 1] + one));
        let starts = FEWEST_RUNS..profile.len() - FEWEST_RUNS;
        let index = starts.clone().max_by(|&a, &b| profile[a].total_cmp(&profile[b])).unwrap_or(starts.start);
        let plausible = |&start: &usize| profile[start] >= profile[index] - PLAUSIBLE * inflation;
        let (earliest, latest) = (starts.clone().find(plausible), starts.clone().rfind(plausible));
        Self { index, earliest: earliest.unwrap_or(index), latest: latest.unwrap_or(index) }
    }

    /// Ranks say that there is a step near `cut`, but blur its edge. The values, under Student's t, do not.
    pub fn of_step(values: &[f64], cut: usize, inflation: f64) -> Self {
        let (before, after) = (Level::of(&values[..cut]), Level::of(&values[cut..]));
        let scale = before.pooled_spread(after).max((after.median - before.median).abs() / 20.0);
        if scale == 0.0 {
            return Self { index: cut, earliest: cut, latest: cut };
        }
        let misfit = |x: f64, level: Level| FREEDOM + ((x - level.median) / scale).clamp(-1e9, 1e9).powi(2);
        let evidence = |&x: &f64| (FREEDOM + 1.0) / 2.0 * (misfit(x, after) / misfit(x, before)).ln();
        Self::from_evidence(values.iter().map(evidence), inflation)
    }

    pub fn including(self, index: usize) -> Self {
        Self { index, earliest: self.earliest.min(index), latest: self.latest.max(index) }
    }

    pub fn shifted(self, by: usize) -> Self {
        Self { index: self.index + by, earliest: self.earliest + by, latest: self.latest + by }
    }
}
