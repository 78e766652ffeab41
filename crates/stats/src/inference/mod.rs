//! From point estimates to models that can be quoted: intervals, goodness of fit and a ranking.

pub mod comparison;
pub mod congestion;
mod extremes;
mod goodness;

use std::collections::BTreeMap;

use extremes::Extremes;
use goodness::Goodness;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::data::{Bootstrap, Estimate, Sample};
use crate::distribution::{Continuous, Distribution, Family, Single};
use crate::mle::{self, Fitted, NoFit, PivotRule, power_law, splice};
use crate::numeric::ks;

#[derive(Deserialize)]
pub struct Options {
    pub families: Vec<Family>,
    pub pivot: PivotRule,
    pub return_periods: Vec<f64>,
    #[serde(flatten)]
    pub bootstrap: Bootstrap,
}

#[derive(Serialize)]
pub struct Model {
    #[serde(flatten)]
    pub distribution: Distribution,
    /// How many values `loglik` and `ks` cover: all, except that a power law starts at its `xmin`.
    pub n: usize,
    pub loglik: f64,
    pub bic: f64,
    pub ks: f64,
    #[serde(flatten)]
    pub goodness: Goodness,
    pub se: BTreeMap<&'static str, f64>,
    pub intervals: BTreeMap<String, Estimate>,
    #[serde(flatten)]
    pub extremes: Option<Extremes>,
    #[serde(flatten)]
    pub rivals: Option<splice::Rivals>,
}

#[derive(Serialize)]
pub struct Ranking {
    /// By BIC, best first.
    pub models: Vec<Model>,
    pub not_fitted: Vec<(Family, NoFit)>,
}

pub fn rank(sample: &Sample, options: &Options) -> Ranking {
    let fit = |&family: &Family| {
        mle::fit(family, options.pivot, &sample.ordered).map(|fit| assess(sample, &fit, options))
    };
    let outcomes: Vec<_> = options.families.par_iter().map(fit).collect();
    let mut ranking = Ranking { models: vec![], not_fitted: vec![] };
    for (&family, outcome) in options.families.iter().zip(outcomes) {
        match outcome {
            Ok(model) => ranking.models.push(model),
            Err(reason) => ranking.not_fitted.push((family, reason)),
        }
    }
    ranking.models.sort_by(|a, b| a.bic.total_cmp(&b.bic));
    ranking
}

fn assess(sample: &Sample, fitted: &Fitted<Distribution>, options: &Options) -> Model {
    let Fitted { distribution, loglik, standard_errors } = *fitted;
    let (all, cells) = (&sample.ordered.values[..], &sample.ordered.cells);
    let (covered, loglik_of_all) = match distribution {
        // Likelihoods compare only over the same values, so a power law is ranked as if it began at the least.
        Distribution::Single(Single::PowerLaw { xmin, .. }) => {
            let whole = (all[0] > 0.0).then(|| power_law::fit_above(cells.moments(), all[0]).loglik);
            (&all[all.partition_point(|&x| x < xmin)..], whole.unwrap_or(f64::NEG_INFINITY))
        }
        _ => (all, loglik),
    };
    let refits =
        sample.replicates(options.bootstrap, |cells| mle::refit(&distribution, options.pivot, cells));
    let refits: Vec<Distribution> = refits.into_iter().flatten().collect();
    let mut intervals = bootstrap_intervals(sample, &distribution, &refits);
    let extremes =
        Extremes::new(sample, &distribution, &refits, &options.return_periods).map(|(extremes, profiled)| {
            intervals.extend(profiled);
            extremes
        });
    let names = distribution.parameters().into_iter().map(|(name, _)| name);
    Model {
        distribution,
        n: covered.len(),
        loglik,
        bic: distribution.bic(loglik_of_all, cells.total()),
        ks: ks::distance(covered, |x| distribution.cdf(x)),
        goodness: Goodness::test(sample, &distribution, options),
        se: names.zip(standard_errors).filter(|(_, error)| error.is_finite()).collect(),
        intervals,
        extremes,
        rivals: splice::rivals(cells, &distribution),
    }
}

fn bootstrap_intervals(
    sample: &Sample,
    fitted: &Distribution,
    refits: &[Distribution],
) -> BTreeMap<String, Estimate> {
    if let Distribution::Single(Single::Uniform { min, max }) = *fitted {
        // A replicate never reaches past the sample, but the uniform's ends have exact intervals.
        let independent =
            (sample.ordered.cells.total() / sample.summary.dependence.correlation_time).max(2.0);
        let reach = (max - min) * (0.05f64.powf(-1.0 / (independent - 1.0)) - 1.0);
        let lower = Estimate { value: min, low: min - reach, high: min };
        return [("min".into(), lower), ("max".into(), Estimate { value: max, low: max, high: max + reach })]
            .into();
    }
    let replicates: Vec<_> = refits.iter().flat_map(qualified_parameters).collect();
    let interval = |(name, family, value): (String, Family, f64)| {
        let alike =
            replicates.iter().filter(|other| other.0 == name && other.1 == family).map(|other| other.2);
        let estimate = Estimate::from_replicates(value, alike, sample.resampler.stretch());
        (name, estimate)
    };
    qualified_parameters(fitted).into_iter().map(interval).collect()
}

/// Names such as `pivot` and `tail.alpha`, each with the family that gives it its meaning.
fn qualified_parameters(distribution: &Distribution) -> Vec<(String, Family, f64)> {
    let mut parts = vec![("", *distribution)];
    if let Distribution::Splice(splice) = distribution {
        parts.extend([
            ("head.", Distribution::Single(splice.head)),
            ("tail.", Distribution::Single(splice.tail)),
        ]);
    }
    let qualify = |(prefix, part): (&'static str, Distribution)| {
        part.parameters()
            .into_iter()
            .map(move |(name, value)| (format!("{prefix}{name}"), part.family(), value))
    };
    parts.into_iter().flat_map(qualify).collect()
}
