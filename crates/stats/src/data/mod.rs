//! A sample, prepared once for every fit and prediction made from it.

mod bootstrap;
mod cells;
mod dependence;
mod drift;
mod modes;
mod moments;
pub mod strata;
mod summary;

pub use bootstrap::{Bootstrap, Estimate, Resampler, multinomial};
pub use cells::{Cell, Cells};
pub use dependence::Dependence;
use dependence::Series;
pub use moments::{Moments, Spread};
pub use summary::Summary;

use crate::numeric::{quantile, sorted};

/// Three parameters and two degrees of freedom to judge them by.
const MIN_VALUES: usize = 5;
/// Fourth powers of differences must not overflow.
const MAX_MAGNITUDE: f64 = 1e70;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Unusable {
    #[error("a fit needs at least {MIN_VALUES} values, and there are only {0}")]
    TooFew(usize),
    #[error("every value is {0}, so there is no variation to model")]
    Constant(f64),
    #[error("{0:e} is not a usable value: values must be finite and between 1e-70 and 1e70 in size")]
    OutOfRange(f64),
}

/// Values in ascending order, with their cells. This is all that a point estimate depends on.
pub struct Ordered {
    pub values: Vec<f64>,
    pub cells: Cells,
}

impl Ordered {
    pub fn new(values: &[f64]) -> Result<Self, Unusable> {
        let usable = |x: f64| x == 0.0 || (1.0 / MAX_MAGNITUDE..=MAX_MAGNITUDE).contains(&x.abs());
        if let Some(&x) = values.iter().find(|&&x| !usable(x)) {
            return Err(Unusable::OutOfRange(x));
        }
        if values.len() < MIN_VALUES {
            return Err(Unusable::TooFew(values.len()));
        }
        let values = sorted(values.iter().copied());
        if values.first() == values.last() {
            return Err(Unusable::Constant(values[0]));
        }
        Ok(Self { cells: Cells::compress(&values), values })
    }

    pub fn quantile(&self, p: f64) -> f64 {
        quantile(&self.values, p)
    }

    /// The timer's step, if ties show that values were rounded to one.
    fn resolution(&self) -> Option<f64> {
        // Differences of rounded timestamps tie only up to floating-point noise.
        let gaps = self.values.windows(2).filter(|w| w[1] - w[0] > 1e-10 * w[1].abs()).map(|w| w[1] - w[0]);
        let ties = self.values.len() - 1 - gaps.clone().count();
        let has_gaps = ties < self.values.len() - 1;
        (ties >= 3.max(self.values.len() / 20) && has_gaps).then(|| quantile(&sorted(gaps), 0.1))
    }
}

pub struct Sample {
    pub ordered: Ordered,
    pub summary: Summary,
    pub resampler: Resampler,
    pub resolution: Option<f64>,
}

impl Sample {
    /// `values` are in the order in which they were observed.
    pub fn new(values: &[f64]) -> Result<Self, Unusable> {
        let ordered = Ordered::new(values)?;
        let series = Series::new(values, &ordered.cells);
        let resolution = ordered.resolution();
        let summary = Summary::new(values, &ordered, &series, resolution);
        let resampler = Resampler::new(&series, &summary.dependence);
        Ok(Self { ordered, summary, resampler, resolution })
    }

    /// Applies `estimator` to each bootstrap replicate of the cells.
    pub fn replicates<T: Send>(
        &self,
        bootstrap: Bootstrap,
        estimator: impl Fn(&Cells) -> T + Sync,
    ) -> Vec<T> {
        let cells = &self.ordered.cells;
        bootstrap.run(|rng| estimator(&cells.recounted(&self.resampler.counts(cells, rng))))
    }
}
