//! What the sample says without any model.

use std::collections::BTreeMap;

use serde::Serialize;

use super::dependence::Series;
use super::drift::Drift;
use super::modes::modes;
use super::{Dependence, Estimate, Ordered};
use crate::numeric::simd::Points;
use crate::numeric::special::Z95;

const LEVELS: [f64; 4] = [0.5, 0.9, 0.99, 0.999];

#[derive(Clone, Serialize)]
pub struct Summary {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub sd: f64,
    pub skewness: f64,
    /// Three for a normal distribution.
    pub kurtosis: f64,
    pub quantiles: BTreeMap<String, Estimate>,
    #[serde(flatten)]
    pub dependence: Dependence,
    pub drift: Option<Drift>,
    pub modes: Vec<f64>,
    /// The timer's step, if it is coarse beside the spread of the values.
    pub coarse_step: Option<f64>,
}

impl Summary {
    pub(super) fn new(values: &[f64], ordered: &Ordered, series: &Series, resolution: Option<f64>) -> Self {
        let spread = ordered.cells.moments().x;
        let (mean, sd) = (spread.mean, spread.variance.sqrt());
        let powers =
            Points::each_once(values).sum(|x| [((x - mean) / sd).powi(3), ((x - mean) / sd).powi(4)]);
        let [skewness, kurtosis] = powers.map(|sum| sum / values.len() as f64);
        let dependence = Dependence::new(series);
        let coarse_step =
            resolution.filter(|step| 10.0 * step > ordered.quantile(0.75) - ordered.quantile(0.25));
        let quantile = |p: f64| {
            let time = if dependence.is_present() { series.exceedance_time(p.min(0.99)) } else { 1.0 };
            (p.to_string(), order_interval(ordered, p, time).blurred(coarse_step))
        };
        Self {
            min: ordered.cells.min(),
            max: ordered.cells.max(),
            mean,
            sd,
            skewness,
            kurtosis,
            quantiles: LEVELS.map(quantile).into(),
            drift: Drift::find(values, ordered, series).filter(|_| !dependence.sorted),
            modes: modes(ordered, resolution),
            dependence,
            coarse_step,
        }
    }
}

/// A quantile between two order statistics, chosen by the variance of the count below it.
fn order_interval(ordered: &Ordered, p: f64, correlation_time: f64) -> Estimate {
    let n = ordered.values.len() as f64;
    let reach = Z95 * (p * (1.0 - p) * correlation_time / n).sqrt();
    let at = |rank: f64| if (0.0..n).contains(&rank) { ordered.values[rank as usize] } else { f64::NAN };
    Estimate {
        value: ordered.quantile(p),
        low: at(((p - reach) * n - 0.5).floor()),
        high: at(((p + reach) * n - 0.5).ceil()),
    }
}
