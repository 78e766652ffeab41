//! The survival function that predictions use: the data's own, continued by a model.

use serde::{Deserialize, Serialize};

use crate::data::{Cell, Cells};
use crate::distribution::{Continuous, Distribution, Family, Single};
use crate::mle::splice::{simple_tails, tail_misfit};
use crate::mle::{self, Fitted, NoFit, PivotRule};

/// With this many values beyond a quantile, no model improves on the empirical one.
pub const TRUSTED_COUNT: f64 = 100.0;
/// The `√k KS` of a typical true tail. A looser fit could straddle the gap below a few stalls.
const CLOSE_FIT: f64 = 0.7;

/// This is stored in saved models, so its serialised fields are a format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Curve {
    /// Pairs of a value and the chance of exceeding it, by ascending value, joined by straight lines.
    body: Vec<(f64, f64)>,
    /// Continues from the body's last point, scaled to meet it.
    tail: Distribution,
    tail_weight: f64,
    /// No tail fitted: there are too few values, or a few stalls stand far apart from the rest.
    #[serde(skip)]
    pub makeshift: bool,
}

impl Curve {
    pub fn fit(cells: &Cells, rule: PivotRule) -> Result<Self, NoFit> {
        let n = cells.total();
        let fit = |family| mle::fit_cells(family, rule, cells);
        let trusted = cells.ranks().partition_point(|&rank| rank < (n - TRUSTED_COUNT).max(n / 2.0));
        let trusted = trusted.min(cells.all().end - 1);
        let Ok(Fitted { distribution: splice @ Distribution::Splice(parts), loglik, .. }) =
            fit(Family::Splice)
        else {
            return if trusted > 0 { Ok(Self::makeshift(cells, trusted)) } else { Err(NoFit::TooFewValues) };
        };
        // Maxima of rounds often follow a GEV, which then learns the tail from every value. In a smaller
        // sample, a skewed body passes for a heavy tail and no check at the top can tell.
        let gev = (n >= 2.0 * TRUSTED_COUNT).then(|| fit(Family::Gev).ok()).flatten().filter(|gev| {
            gev.distribution.bic(gev.loglik, n) < splice.bic(loglik, n)
                && fits_top(cells, &gev.distribution, trusted)
        });
        let pivot =
            cells.as_slice().partition_point(|cell| cell.min <= parts.params.pivot).min(cells.all().end - 1);
        let (tail, guided, cut) = match gev {
            Some(gev) => (gev.distribution, 0.0, trusted),
            None if tail_misfit(cells, pivot, &parts.tail) > 1.0 => return Ok(Self::makeshift(cells, pivot)),
            None => (splice, parts.params.tail_share, trusted.max(pivot)),
        };
        Ok(Self::joined(cells, tail, guided, cut).held_to(cells, cut))
    }

    /// The data as far up as it takes for an exponential tail to fit the rest. A heavier one, fitted across
    /// the gap below a few stalls, would be off by orders of magnitude.
    fn makeshift(cells: &Cells, from: usize) -> Self {
        let exponential = |cut: usize| simple_tails(cells.moments_from(cut), cells.edge(cut))[0].distribution;
        let highest = cells.all().end.saturating_sub(3).max(from);
        let cut = (from..highest)
            .find(|&cut| tail_misfit(cells, cut, &exponential(cut)) <= CLOSE_FIT)
            .unwrap_or(highest);
        // Far above its location a Gumbel is exponential, and unlike one from zero it cannot underflow here.
        let scale = cells.moments_from(cut).x.mean - cells.edge(cut);
        let tail = Distribution::Single(Single::Gumbel { loc: cells.edge(cut) - 20.0 * scale, scale });
        Self { makeshift: true, ..Self::joined(cells, tail, 0.0, cut).held_to(cells, cut) }
    }

    /// The model alone, except that the data stands below a power law's `xmin`.
    pub fn of_model(cells: &Cells, model: Distribution) -> Self {
        let mut curve = Self { body: vec![], tail: model, tail_weight: 1.0, makeshift: false };
        if let Distribution::Single(Single::PowerLaw { xmin, .. }) = model {
            let cut = cells.as_slice().partition_point(|cell| cell.max < xmin);
            curve.tail_weight = 1.0 - cells.ranks()[cut] / cells.total();
            curve.body = empirical(cells, cut).chain([(xmin, curve.tail_weight)]).collect();
        }
        curve
    }

    /// The data below the cell `cut`, and `tail` from there. Over its top `guided` share the tail also
    /// smooths the data, but never by more than one standard error.
    fn joined(cells: &Cells, tail: Distribution, guided: f64, cut: usize) -> Self {
        let n = cells.total();
        let joint = (cells.edge(cut), 1.0 - cells.ranks()[cut] / n);
        let mut body: Vec<(f64, f64)> = empirical(cells, cut).chain([joint]).collect();
        body.dedup();
        for (x, survival) in body.iter_mut().filter(|(_, survival)| *survival < guided) {
            let error = (*survival * (1.0 - *survival) / n).sqrt();
            *survival = tail.sf(*x).max(*survival - error).min(*survival + error).min(guided);
        }
        let tail_weight = weight_at(&tail, body[body.len() - 1]);
        Self { body, tail, tail_weight, makeshift: false }
    }

    /// Bends the tail wherever it contradicts the number of values beyond a point, as at a time-out's cap.
    fn held_to(mut self, cells: &Cells, cut: usize) -> Self {
        let (n, len) = (cells.total(), cells.all().end);
        let past_max = 2.0 * cells.max() - cells.edge(len - 1);
        let mut bent = self.body.len();
        for i in cut + 1..=len {
            let (x, beyond) = (if i < len { cells.edge(i) } else { past_max }, n - cells.ranks()[i]);
            let modelled = self.tail_weight * self.tail.sf(x);
            let held =
                modelled.max(poisson_bound(beyond, -2.0) / n).min(poisson_bound(beyond + 1.0, 2.0) / n);
            self.body.push((x, held));
            if held != modelled {
                (self.tail_weight, bent) = (weight_at(&self.tail, (x, held)), self.body.len());
            }
        }
        self.body.truncate(bent);
        self
    }

    pub fn tail_family(&self) -> Family {
        match self.tail {
            _ if self.makeshift => Family::Exponential,
            Distribution::Splice(splice) => splice.tail.family(),
            Distribution::Single(single) => single.family(),
        }
    }

    pub fn sf(&self, x: f64) -> f64 {
        match self.body.partition_point(|&(value, _)| value <= x) {
            next if next == self.body.len() => self.tail_weight * self.tail.sf(x),
            0 => 1.0,
            next => interpolate(self.body[next - 1], self.body[next], x),
        }
    }

    pub fn isf(&self, s: f64) -> f64 {
        let flipped = |i: usize| (self.body[i].1, self.body[i].0);
        match self.body.partition_point(|&(_, survival)| survival > s) {
            next if next == self.body.len() => {
                let joint = self.body.last().map_or(f64::NEG_INFINITY, |last| last.0);
                self.tail.isf((s / self.tail_weight).max(f64::MIN_POSITIVE)).max(joint)
            }
            0 => self.body[0].0,
            next => interpolate(flipped(next - 1), flipped(next), s),
        }
    }
}

/// The first and the last value of each cell below `cut`, with their plotting positions from the top.
fn empirical(cells: &Cells, cut: usize) -> impl Iterator<Item = (f64, f64)> {
    let ends = cells.as_slice()[..cut].iter().zip(cells.ranks().windows(2));
    let ends = ends.flat_map(|(cell, ranks)| [(cell.min, ranks[0] + 0.5), (cell.max, ranks[1] - 0.5)]);
    ends.map(|(x, rank)| (x, 1.0 - rank / cells.total()))
}

fn weight_at(tail: &Distribution, (x, survival): (f64, f64)) -> f64 {
    survival / tail.sf(x).max(f64::MIN_POSITIVE)
}

/// The confidence bound, `z` standard errors out, on the mean of a count (Wilson and Hilferty).
fn poisson_bound(count: f64, z: f64) -> f64 {
    if count == 0.0 { 0.0 } else { count * (1.0 - 1.0 / (9.0 * count) + z / (3.0 * count.sqrt())).powi(3) }
}

fn interpolate((x0, y0): (f64, f64), (x1, y1): (f64, f64), x: f64) -> f64 {
    y0 + (y1 - y0) * (x - x0) / (x1 - x0)
}

/// Whether a model that was fitted to every value holds from `cut` up too. It must pass the splice's guard
/// there, and be as likely as a tail fitted there alone, less what that gains by chance.
fn fits_top(cells: &Cells, model: &Distribution, cut: usize) -> bool {
    let Distribution::Single(model) = model else { return false };
    let pivot = cells.edge(cut);
    let ln_pdf = |cell: &Cell| cell.moments.count * (model.ln_pdf(cell.moments.x.mean) - model.ln_sf(pivot));
    let [exponential, power_law] = simple_tails(cells.moments_from(cut), pivot).map(|tail| tail.loglik);
    cells.as_slice()[cut..].iter().map(ln_pdf).sum::<f64>() >= exponential.max(power_law) - 1.0
        && tail_misfit(cells, cut, model) <= 1.0
}
