//! The congestion factor of the GEV paper: a busy run's times are `k` times those of a quiet one.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::data::{Bootstrap, Cells, Estimate, Sample};
use crate::numeric::{quantile, sorted};

/// Ratios that all lie this close to the factor, as logarithms, are one factor for any practical purpose.
const NEGLIGIBLE: f64 = 0.05;
const LEVELS: [f64; 11] = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];

#[derive(Serialize)]
pub struct Congestion {
    pub factor: Estimate,
    /// The ratio at each quantile. One factor explains the difference if these are all alike.
    pub by_quantile: BTreeMap<String, Estimate>,
    pub p_value: f64,
    pub one_factor: bool,
}

/// `None` unless both samples are positive from their tenth percentile up.
pub fn congestion(run: &Sample, baseline: &Sample, bootstrap: Bootstrap) -> Option<Congestion> {
    let n = run.ordered.cells.total().min(baseline.ordered.cells.total());
    let levels: Vec<f64> = LEVELS.into_iter().filter(|&p| p <= 0.9 || n * (1.0 - p) >= 10.0).collect();
    let logs = |cells: &Cells| levels.iter().map(|&p| cells.quantile(p).ln()).collect::<Vec<f64>>();
    let minus = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a - b).collect::<Vec<f64>>();
    let ratios = minus(&logs(&run.ordered.cells), &logs(&baseline.ordered.cells));
    if !ratios.iter().all(|ratio| ratio.is_finite()) {
        return None;
    }
    let pairs =
        run.replicates(bootstrap, logs).into_iter().zip(baseline.replicates(bootstrap.stream(1), logs));
    let replicates: Vec<Vec<f64>> = pairs.map(|(run, baseline)| minus(&run, &baseline)).collect();
    let stretch = run.resampler.stretch().max(baseline.resampler.stretch());
    let estimate = |of: &dyn Fn(&[f64]) -> f64| {
        Estimate::from_replicates(
            of(&ratios).exp(),
            replicates.iter().map(|ratios| of(ratios).exp()),
            stretch,
        )
    };

    let factor = |ratios: &[f64]| ratios[..9].iter().sum::<f64>() / 9.0;
    let departures = |ratios: &[f64]| ratios.iter().map(|ratio| ratio - factor(ratios)).collect::<Vec<f64>>();
    let observed = departures(&ratios);
    let noise: Vec<Vec<f64>> =
        replicates.iter().map(|ratios| minus(&departures(ratios), &observed)).collect();
    let scale =
        |i: usize| quantile(&sorted(noise.iter().map(|row| row[i].abs()).chain([0.0])), 0.8).max(1e-9);
    let scales: Vec<f64> = (0..levels.len()).map(scale).collect();
    let worst =
        |row: &[f64]| row.iter().zip(&scales).map(|(gap, scale)| gap.abs() / scale).fold(0.0, f64::max);
    let as_far = noise.iter().filter(|row| stretch * worst(row) >= worst(&observed)).count();
    let p_value = (as_far + 1) as f64 / (noise.len() + 1) as f64;

    Some(Congestion {
        factor: estimate(&factor),
        by_quantile: levels
            .iter()
            .enumerate()
            .map(|(i, p)| (p.to_string(), estimate(&|ratios| ratios[i])))
            .collect(),
        p_value,
        one_factor: p_value > 0.05 || observed.iter().all(|gap| gap.abs() < NEGLIGIBLE),
    })
}
