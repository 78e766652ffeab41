//! Goodness of fit by parametric bootstrap. Tabulated KS p-values never reject a model that was fitted to
//! the same data, so each replicate is drawn from the model, rounded as the timer rounded, and fitted again.
//!
//! A replicate is a set of counts on a fixed grid, which makes its cost independent of the sample's size.

use serde::Serialize;

use super::Options;
use crate::data::{Cell, Cells, Moments, Sample, multinomial};
use crate::distribution::{Continuous, Distribution, Family, Level, Single};
use crate::mle::{self, power_law, splice};
use crate::numeric::ks::{Step, largest_gap};

/// The largest share of the model that one cell of the grid holds.
const GRID_SHARE: f64 = 1.0 / 400.0;
/// The value of `√k KS` that a true power law exceeds less than once in a thousand samples.
const STILL_HOLDS: f64 = 1.7;
const SIGNIFICANCE: f64 = 0.05;
/// A rejected model whose CDF is never further off than this is still of use.
const CLOSE: f64 = 0.02;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Fits,
    Close,
    /// It is well off, but the samples are so correlated that chance could explain that.
    Undecided,
    Rejected,
    Untested,
}

#[derive(Serialize)]
pub struct Goodness {
    pub p_value: f64,
    pub verdict: Verdict,
}

impl Goodness {
    pub fn test(sample: &Sample, model: &Distribution, options: &Options) -> Self {
        let untested = Self { p_value: f64::NAN, verdict: Verdict::Untested };
        if options.bootstrap.replicates == 0 {
            return untested;
        }
        let grid = Grid::new(sample, &null_model(&sample.ordered.cells, model));
        let distance = |counts: &[f64], fit: &dyn Fn(&Cells) -> Option<Distribution>| match model {
            // The distance is what chooses xmin, so the sample must go through the very same search.
            Distribution::Single(Single::PowerLaw { .. }) => {
                power_law::fit_cells(&grid.cells.recounted(counts)).ok().map(|(_, distance)| distance)
            }
            _ => fit(&grid.cells.recounted(counts)).map(|fitted| grid.distance(counts, &fitted)),
        };
        let Some(observed) = distance(&grid.count(&sample.ordered.values), &|_| Some(*model)) else {
            return untested;
        };
        let n = sample.ordered.values.len() as u64;
        let replicates = options.bootstrap.stream(1).run(|rng| {
            distance(&multinomial(n, grid.cells.counts(), rng), &|cells| {
                mle::refit(model, options.pivot, cells)
            })
        });
        let replicates: Vec<f64> = replicates.into_iter().flatten().collect();
        if (replicates.len() as f64 + 1.0) * SIGNIFICANCE < 1.0 {
            return untested;
        }
        let p_of = |observed: f64| {
            let as_far = replicates.iter().filter(|&&distance| distance >= observed).count();
            (as_far + 1) as f64 / (replicates.len() + 1) as f64
        };
        let p_value = p_of(observed / sample.summary.dependence.residual_time.sqrt());
        let verdict = match (p_value > SIGNIFICANCE, observed <= CLOSE) {
            (true, false) if p_of(observed) <= SIGNIFICANCE => Verdict::Undecided,
            (true, _) => Verdict::Fits,
            (false, true) => Verdict::Close,
            (false, false) => Verdict::Rejected,
        };
        Self { p_value, verdict }
    }
}

/// What replicates are drawn from. Where a power law holds throughout, chance still puts its `xmin` higher
/// up, and replicates of so short a tail would stray further than the sample does.
fn null_model(cells: &Cells, model: &Distribution) -> Distribution {
    if model.family() != Family::PowerLaw || cells.min() <= 0.0 {
        return *model;
    }
    let whole = power_law::fit_above(cells.moments(), cells.min()).distribution;
    let holds = splice::tail_misfit(cells, 1, &whole) <= STILL_HOLDS;
    if holds { Distribution::Single(whole) } else { *model }
}

struct Grid {
    /// Their counts are the model's probabilities.
    cells: Cells,
    /// The upper edge of every cell but the last.
    edges: Vec<f64>,
}

impl Grid {
    fn new(sample: &Sample, model: &Distribution) -> Self {
        let (data, n) = (&sample.ordered.cells, sample.ordered.cells.total());
        let origin = sample.ordered.values[sample.ordered.values.len() / 2];
        // The nearest reading of the timer, or with `offset` one half, the nearest point between two readings.
        let snap = |x: f64, offset: f64| {
            let ticks = |tick: f64| origin + (((x - origin) / tick - offset).round() + offset) * tick;
            sample.resolution.map(ticks).filter(|&snapped| snapped > 0.0 || x <= 0.0).unwrap_or(x)
        };
        let mut edges: Vec<f64> =
            levels(n).into_iter().map(|level| snap(model.quantile(level), 0.5)).collect();
        edges.dedup();
        edges.retain(|&edge| model.cdf(edge) > 0.0 && model.sf(edge) > 0.0);

        // Below its xmin a power law says nothing, and the data stands for itself.
        let body = match *model {
            Distribution::Single(Single::PowerLaw { xmin, .. }) => {
                data.as_slice().partition_point(|c| c.max < xmin)
            }
            _ => 0,
        };
        let share = 1.0 - data.ranks()[body] / n;
        let stride = body.div_ceil(100).max(1);
        let mut cells: Vec<Cell> = data.as_slice()[..body].chunks(stride).map(|run| merged(run, n)).collect();
        let body_edges: Vec<f64> = cells.iter().map(|cell| cell.max).collect();

        let bounds = edges.iter().map(|&edge| model.level(edge));
        let bounds: Vec<Level> =
            [Level::below(0.0)].into_iter().chain(bounds).chain([Level::above(0.0)]).collect();
        cells.extend(bounds.windows(2).map(|pair| {
            let mass = (pair[0].above - pair[1].above).max(0.0);
            // The two Gauss points give a cell's moments.
            let node =
                |t: f64| Level { below: pair[0].below + t * mass, above: pair[1].above + (1.0 - t) * mass };
            let cell = Cell::of(&[0.211_324_865, 0.788_675_135].map(|t| snap(model.quantile(node(t)), 0.0)));
            Cell { moments: Moments { count: share * mass, ..cell.moments }, ..cell }
        }));
        Self { cells: Cells::new(cells), edges: [body_edges, edges].concat() }
    }

    fn count(&self, sorted: &[f64]) -> Vec<f64> {
        let ranks = self.edges.iter().map(|&edge| sorted.partition_point(|&x| x <= edge));
        let ranks: Vec<usize> = [0].into_iter().chain(ranks).chain([sorted.len()]).collect();
        ranks.windows(2).map(|pair| pair[1].saturating_sub(pair[0]) as f64).collect()
    }

    fn distance(&self, counts: &[f64], model: &Distribution) -> f64 {
        let n: f64 = counts.iter().sum();
        let running = counts.iter().scan(0.0, |sum, count| {
            *sum += count;
            Some(*sum / n)
        });
        let shares: Vec<f64> = running.collect();
        let step = |i: usize| Step { model: model.cdf(self.edges[i]), below: shares[i], at: shares[i] };
        self.edges
            .len()
            .checked_sub(1)
            .map_or(0.0, |last| largest_gap(0..=last, f64::INFINITY, step).distance)
    }
}

fn merged(run: &[Cell], n: f64) -> Cell {
    let moments = run.iter().map(|cell| cell.moments).fold(Moments::default(), Moments::merged);
    Cell {
        min: run[0].min,
        max: run[run.len() - 1].max,
        moments: Moments { count: moments.count / n, ..moments },
    }
}

/// Even steps of probability, refined at both ends until a cell expects a fraction of one value.
fn levels(n: f64) -> Vec<Level> {
    let least = (0.05 / n).min(GRID_SHARE);
    let next =
        |&p: &f64| Some(p + (0.2 * p).clamp(least, GRID_SHARE)).filter(|&p| p < 0.5 - GRID_SHARE / 4.0);
    let half: Vec<f64> = std::iter::successors(Some(least), next).collect();
    half.iter().map(|&p| Level::below(p)).chain(half.iter().rev().map(|&s| Level::above(s))).collect()
}
