//! What the GEV and Gumbel fits add: profile intervals, return levels, and the band around them.

use std::array::from_fn;
use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;

use crate::data::{Estimate, Resampler, Sample};
use crate::distribution::{Distribution, Gev, Level};
use crate::mle::gev::{LEAST_REGULAR_SHAPE, Likelihood};
use crate::numeric::newton::{Minimum, Quadratic, minimise};
use crate::numeric::simd::CHUNK;
use crate::numeric::special::{Z95, box_cox};

const BAND_POINTS: usize = 120;
const LISTED_OUTLIERS: usize = 20;

#[derive(Serialize)]
pub struct Extremes {
    /// By period `T`: the level that one value in `T` exceeds.
    pub return_levels: BTreeMap<String, Estimate>,
    pub outside_band: Outliers,
    /// The delta-method band at a range of reduced variates. It is for drawing.
    pub band: Vec<(f64, Estimate)>,
}

#[derive(Serialize)]
pub struct Outliers {
    pub count: usize,
    pub largest: Vec<f64>,
}

impl Extremes {
    /// With the parameters' profile intervals. `None` for other families, and where the theory does not hold.
    pub fn new(
        sample: &Sample,
        fitted: &Distribution,
        refits: &[Distribution],
        periods: &[f64],
    ) -> Option<(Self, Vec<(String, Estimate)>)> {
        let as_gev = |distribution: &Distribution| match distribution {
            Distribution::Single(single) => Some((*single, single.as_gev()?)),
            Distribution::Splice(_) => None,
        };
        let (single, gev) = as_gev(fitted).filter(|(_, gev)| gev.shape >= LEAST_REGULAR_SHAPE)?;
        let cells = &sample.ordered.cells;
        let likelihood = Likelihood::new(cells.points(cells.all()), single)?;
        let refits = refits.iter().filter_map(as_gev).map(|(_, gev)| gev).collect();
        let profile = Profile { peak: likelihood.maximise()?, likelihood, gev, refits, sample };

        let intervals = [profile.level(0.0), profile.scale(), profile.shape()];
        let names = single.parameters().into_iter().map(|(name, _)| name.to_string());
        let return_level =
            |period: &f64| (period.to_string(), profile.level(Gev::reduced_at(Level::above(1.0 / period))));
        let band = profile.band();
        let outside_band = outliers(&sample.ordered.values, gev, &band);
        let extremes = Self { return_levels: periods.iter().map(return_level).collect(), outside_band, band };
        Some((extremes, names.zip(intervals).collect()))
    }
}

struct Profile<'a> {
    sample: &'a Sample,
    /// Of the cells, in units of `gev`, the fit to every value. The two maxima all but coincide.
    likelihood: Likelihood<'a>,
    peak: Minimum<3>,
    gev: Gev,
    refits: Vec<Gev>,
}

impl Profile<'_> {
    fn level(&self, reduced: f64) -> Estimate {
        let (value, unit) = (self.gev.expand(reduced), self.gev.scale);
        let widening = self.widening(self.level_error(reduced), |gev| gev.expand(reduced));
        let [low, high] = self.reach(0, reduced, widening).map(|offset| value + unit * offset);
        Estimate { value, low, high }
    }

    fn scale(&self) -> Estimate {
        let widening = self.widening(self.peak.standard_errors()[1], |gev| gev.scale.ln());
        let [low, high] = self.reach(1, 0.0, widening).map(|offset| self.gev.scale * offset.exp());
        Estimate { value: self.gev.scale, low, high }
    }

    fn shape(&self) -> Estimate {
        let widening = self.widening(self.peak.standard_errors()[2], |gev| gev.shape);
        let [low, high] = self.reach(2, 0.0, widening).map(|offset| self.gev.shape + offset);
        Estimate { value: self.gev.shape, low, high }
    }

    /// How much more a quantity varies over block replicates than independence would have it.
    fn widening(&self, standard_error: f64, quantity: impl Fn(&Gev) -> f64) -> f64 {
        let dependence = &self.sample.summary.dependence;
        if matches!(self.sample.resampler, Resampler::Independent) {
            return 1.0;
        }
        let stretch = self.sample.resampler.stretch();
        let spread = Estimate::from_replicates(quantity(&self.gev), self.refits.iter().map(quantity), 1.0);
        let ratio = (spread.high - spread.low) / (2.0 * Z95 * standard_error);
        stretch * if ratio.is_finite() { ratio.max(1.0) } else { dependence.correlation_time.sqrt() }
    }

    fn level_error(&self, reduced: f64) -> f64 {
        let (slopes, covariance) = (level_slopes(self.peak.at, reduced).gradient, self.peak.covariance());
        let term = |i: usize| (0..3).map(|j| slopes[i] * covariance[i][j] * slopes[j]).sum::<f64>();
        self.gev.scale * (0..3).map(term).sum::<f64>().sqrt()
    }

    fn band(&self) -> Vec<(f64, Estimate)> {
        let n = self.sample.ordered.cells.total();
        let (from, to) = (Gev::reduced_at(Level::below(0.5 / n)), Gev::reduced_at(Level::above(0.1 / n)));
        let point = |i: usize| {
            let reduced = from + (to - from) * i as f64 / (BAND_POINTS - 1) as f64;
            let (value, error) = (self.gev.expand(reduced), self.level_error(reduced));
            let reach = Z95 * error * self.widening(error, |gev| gev.expand(reduced));
            (reduced, Estimate { value, low: value - reach, high: value + reach })
        };
        (0..BAND_POINTS).map(point).collect()
    }

    /// The cost with the location replaced by the level at `reduced`, which is the location itself at zero.
    fn cost(&self, at: [f64; 3], reduced: f64) -> Quadratic<3> {
        let rise = level_slopes([0.0, at[1], at[2]], reduced);
        let inner = self.likelihood.at([at[0] - rise.value, at[1], at[2]]);
        let jacobian = [[1.0, -rise.gradient[1], -rise.gradient[2]], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let pull = |row: [f64; 3]| from_fn(|i| (0..3).map(|k| row[k] * jacobian[k][i]).sum::<f64>());
        let half: [[f64; 3]; 3] = inner.hessian.map(pull);
        let hessian = from_fn(|j| {
            let column: [f64; 3] = pull(half.map(|row| row[j]));
            from_fn(|i| column[i] - inner.gradient[0] * rise.hessian[i][j])
        });
        Quadratic { value: inner.value, gradient: pull(inner.gradient), hessian }
    }

    /// How far a coordinate can move each way before the best likelihood falls by the 95% threshold.
    fn reach(&self, axis: usize, reduced: f64, widening: f64) -> [f64; 2] {
        let at = [level_slopes(self.peak.at, reduced).value, self.peak.at[1], self.peak.at[2]];
        let peak = Minimum { at, local: self.cost(at, reduced), pinned: self.peak.pinned };
        [-1.0, 1.0]
            .map(|side| self.walk(peak, axis, reduced, side, Z95 * widening).unwrap_or(side * f64::INFINITY))
    }

    /// Follows the ridge by Newton's method on the signed root of the deviance, which is nearly linear.
    fn walk(&self, peak: Minimum<3>, axis: usize, reduced: f64, side: f64, goal: f64) -> Option<f64> {
        let limits = self.likelihood.bounds[axis];
        let (mut here, mut step) = (peak, side * peak.standard_errors()[axis]);
        for _ in 0..200 {
            let mut bounds = self.likelihood.bounds;
            bounds[axis] = [here.at[axis] + step; 2];
            let pinned = from_fn(|i| i == axis || here.pinned[i]);
            let tangent = here.local.solve(here.local.hessian[axis], pinned, 0.0)?;
            let start = from_fn(|i| here.at[i] - step * tangent[i]);
            let allowed = (limits[0]..=limits[1]).contains(&bounds[axis][0]);
            let Some(next) = allowed.then(|| minimise(start, bounds, |at| self.cost(at, reduced))).flatten()
            else {
                step /= 2.0;
                continue;
            };
            here = next;
            let root = (2.0 * (here.local.value - peak.local.value)).sqrt();
            let (offset, slope) = (here.at[axis] - peak.at[axis], here.local.gradient[axis] / root);
            if (goal - root).abs() < 1e-4 {
                return Some(offset + (goal - root) / slope);
            }
            let wanted = if slope * side > 0.0 { (goal - root) / slope } else { offset };
            let longest =
                (2.0 * step.abs()).min(if wanted * side < 0.0 { offset.abs() / 2.0 } else { f64::INFINITY });
            step = wanted.signum() * wanted.abs().min(longest);
        }
        None
    }
}

/// The level at a reduced variate, as a function of `[location, ln scale, shape]`.
fn level_slopes([location, ln_scale, shape]: [f64; 3], reduced: f64) -> Quadratic<3> {
    let curve = Quadratic::by_differences([shape], |[shape]| ln_scale.exp() * box_cox(reduced, shape));
    let (rise, slope, bend) = (curve.value, curve.gradient[0], curve.hessian[0][0]);
    Quadratic {
        value: location + rise,
        gradient: [1.0, rise, slope],
        hessian: [[0.0; 3], [0.0, rise, slope], [0.0, slope, bend]],
    }
}

/// The values that fall outside the band at their plotting positions `i / (n + 1)`.
fn outliers(sorted: &[f64], gev: Gev, band: &[(f64, Estimate)]) -> Outliers {
    let outside = |&i: &usize| {
        let reduced = Gev::reduced_at(Level::below((i + 1) as f64 / (sorted.len() + 1) as f64));
        let position = (reduced - band[0].0) / (band[1].0 - band[0].0);
        let [left, right] =
            [0, 1].map(|next| band[position as usize + next].1).map(|point| point.high - point.value);
        (sorted[i] - gev.expand(reduced)).abs() > left + position.fract() * (right - left)
    };
    Outliers {
        count: (0..sorted.len()).into_par_iter().with_min_len(CHUNK).filter(outside).count(),
        largest: (0..sorted.len()).rev().filter(outside).take(LISTED_OUTLIERS).map(|i| sorted[i]).collect(),
    }
}
