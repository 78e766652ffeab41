//! The slowest of N, with intervals from refitting the whole predictor to each bootstrap replicate.

mod curve;
mod order;

use std::collections::BTreeMap;

pub use curve::{Curve, TRUSTED_COUNT};
pub use order::Fanout;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Bootstrap, Estimate, Sample};
use crate::distribution::{Distribution, Family};
use crate::mle::{self, NoFit, PivotRule};

/// One source of requests: its curve, and the same curve from each replicate.
pub struct Predictor {
    pub curve: Curve,
    replicates: Vec<Curve>,
    stretch: f64,
    coarse_step: Option<f64>,
}

impl Predictor {
    /// With a family, that model alone. Without, the data where there is enough of it and a tail beyond.
    pub fn new(
        sample: &Sample,
        family: Option<Family>,
        rule: PivotRule,
        bootstrap: Bootstrap,
    ) -> Result<Self, NoFit> {
        let cells = &sample.ordered.cells;
        let (curve, replicates) = match family {
            None => {
                (Curve::fit(cells, rule)?, sample.replicates(bootstrap, |cells| Curve::fit(cells, rule).ok()))
            }
            Some(family) => {
                let model: Distribution = mle::fit(family, rule, &sample.ordered)?.distribution;
                let refit =
                    |cells: &_| mle::refit(&model, rule, cells).map(|model| Curve::of_model(cells, model));
                (Curve::of_model(cells, model), sample.replicates(bootstrap, refit))
            }
        };
        Ok(Self {
            curve,
            replicates: replicates.into_iter().flatten().collect(),
            stretch: sample.resampler.stretch(),
            coarse_step: sample.summary.coarse_step,
        })
    }

    /// The value at each chance of being exceeded: one row for the curve, and one for each replicate.
    pub fn table(&self, chances: &[f64]) -> Vec<f64> {
        let curves = std::iter::once(&self.curve).chain(&self.replicates);
        curves.flat_map(|curve| chances.iter().map(|&s| curve.isf(s))).collect()
    }
}

#[derive(Deserialize)]
pub struct Question {
    #[serde(flatten)]
    pub job: Fanout,
    pub probabilities: Vec<f64>,
    pub deadline: Option<f64>,
    /// The chance of missing the deadline that the largest N may run.
    pub risk: f64,
}

#[derive(Serialize)]
pub struct Quantile {
    #[serde(flatten)]
    pub estimate: Estimate,
    /// The share of single requests that take longer than this. It tells how far out the answer lies.
    pub rarity: f64,
}

#[derive(Serialize)]
pub struct Answer {
    /// `None` if the targets differ in it.
    pub tail_family: Option<Family>,
    pub makeshift_tail: bool,
    pub quantiles: BTreeMap<String, Quantile>,
    pub miss_chance: Option<Quantile>,
    pub largest_n: Option<Estimate>,
}

/// The job's requests are spread evenly over the `targets`, of which there is at least one.
pub fn predict(targets: &[&Predictor], question: &Question) -> Answer {
    let job = question.job;
    let curves: Vec<&Curve> = targets.iter().map(|target| &target.curve).collect();
    let replicates = targets.iter().map(|target| target.replicates.len()).min().unwrap_or(0);
    let stretch = targets.iter().map(|target| target.stretch).fold(1.0, f64::max);
    let coarse_step = targets.iter().filter_map(|target| target.coarse_step).reduce(f64::max);
    let estimate = |of: &(dyn Fn(&[&Curve]) -> f64 + Sync)| {
        let replicate =
            |i: usize| of(&targets.iter().map(|target| &target.replicates[i]).collect::<Vec<_>>());
        let replicates: Vec<f64> = (0..replicates).into_par_iter().map(replicate).collect();
        Estimate::from_replicates(of(&curves), replicates, stretch)
    };
    let quantile = |&p: &f64| {
        let estimate = estimate(&|curves| job.quantile(curves, p)).blurred(coarse_step);
        (p.to_string(), Quantile { estimate, rarity: job.rarity(p) })
    };
    let miss_chance = |deadline: f64| {
        let chance = estimate(&|curves| job.miss_chance(curves, deadline));
        let rarity =
            curves.iter().map(|curve| curve.sf(deadline - job.overhead)).sum::<f64>() / curves.len() as f64;
        Quantile { estimate: chance, rarity }
    };
    let largest_n = |deadline: f64| {
        let Estimate { value, low, high } =
            estimate(&|curves| job.largest_n(curves, deadline, question.risk));
        Estimate { value, low: low.floor(), high: high.ceil() }
    };
    Answer {
        tail_family: Some(curves[0].tail_family())
            .filter(|&first| curves.iter().all(|curve| curve.tail_family() == first)),
        makeshift_tail: curves.iter().any(|curve| curve.makeshift),
        quantiles: question.probabilities.iter().map(quantile).collect(),
        miss_chance: question.deadline.map(miss_chance),
        largest_n: question.deadline.map(largest_n),
    }
}
