//! The survival function that predictions use: the data's own, continued by a model.

use serde::{Deserialize, Serialize};

use crate::data::{Cell, Cells, Moments};
use crate::distribution::{Continuous, Distribution, Family, Single};
use crate::mle::{self, Fitted, NoFit, PivotRule, splice};

/// With this many values beyond a quantile, no model improves on the empirical one.
pub const TRUSTED_COUNT: f64 = 100.0;

/// This is stored in saved models, so its fields are a format.
#[derive(Clone, Serialize, Deserialize)]
pub struct Curve {
    /// Pairs of a value and the chance of exceeding it, by ascending value, joined by straight lines.
    body: Vec<(f64, f64)>,
    /// Continues from the body's last point, scaled to meet it.
    pub tail: Distribution,
    tail_weight: f64,
}

impl Curve {
    pub fn fit(cells: &Cells, rule: PivotRule) -> Result<Self, NoFit> {
        let n = cells.total();
        let fit = |family| mle::fit_cells(family, rule, cells);
        let trusted = (TRUSTED_COUNT / n).min(0.5);
        let Ok(Fitted { distribution: splice @ Distribution::Splice(parts), loglik, .. }) =
            fit(Family::Splice)
        else {
            let tail = fit(Family::Gev).or_else(|_| fit(Family::Gumbel))?.distribution;
            return Ok(Self::joined(cells, tail, trusted, trusted));
        };
        // Maxima of rounds often follow a GEV, which then learns the tail from every value.
        // In a smaller sample, a skewed body passes for a heavy tail and no check at the top can tell.
        let gev = (n >= 2.0 * TRUSTED_COUNT).then(|| fit(Family::Gev).ok()).flatten().filter(|gev| {
            gev.distribution.bic(gev.loglik, n) < splice.bic(loglik, n)
                && fits_top(cells, &gev.distribution, trusted)
        });
        Ok(match gev {
            Some(gev) => Self::joined(cells, gev.distribution, trusted, trusted),
            None => {
                Self::joined(cells, splice, parts.params.tail_share, trusted.min(parts.params.tail_share))
            }
        })
    }

    /// The model alone, except that the data stands below a power law's `xmin`.
    pub fn of_model(cells: &Cells, model: Distribution) -> Self {
        let Distribution::Single(Single::PowerLaw { xmin, .. }) = model else {
            return Self { body: vec![], tail: model, tail_weight: 1.0 };
        };
        let below = cells.ranks()[cells.as_slice().partition_point(|cell| cell.max < xmin)];
        let share = 1.0 - (below + 0.5) / cells.total();
        Self::joined(cells, model, 0.0, share)
    }

    /// The data, and `tail` alone for its top `modelled` share. Over its top `guided` share the tail smooths
    /// the data, but never by more than one standard error.
    fn joined(cells: &Cells, tail: Distribution, guided: f64, modelled: f64) -> Self {
        let n = cells.total();
        let ends = cells.as_slice().iter().zip(cells.ranks().windows(2));
        let ends = ends.flat_map(|(cell, ranks)| [(cell.min, ranks[0] + 0.5), (cell.max, ranks[1] - 0.5)]);
        let ends = ends.map(|(x, rank)| (x, 1.0 - rank / n)).take_while(|&(_, survival)| survival > modelled);
        let mut body: Vec<(f64, f64)> = ends.chain([(cells.quantile(1.0 - modelled), modelled)]).collect();
        body.dedup();
        for (x, survival) in body.iter_mut().filter(|(_, survival)| *survival < guided) {
            let error = (*survival * (1.0 - *survival) / n).sqrt();
            *survival = tail.sf(*x).max(*survival - error).min(*survival + error).min(guided);
        }
        let (joint, survival) = body[body.len() - 1];
        Self { body, tail, tail_weight: survival / tail.sf(joint).max(f64::MIN_POSITIVE) }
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
            next if next == self.body.len() => self
                .tail
                .isf(s / self.tail_weight)
                .max(self.body.last().map_or(f64::NEG_INFINITY, |last| last.0)),
            0 => self.body[0].0,
            next => interpolate(flipped(next - 1), flipped(next), s),
        }
    }
}

fn interpolate((x0, y0): (f64, f64), (x1, y1): (f64, f64), x: f64) -> f64 {
    y0 + (y1 - y0) * (x - x0) / (x1 - x0)
}

/// Whether a model that was fitted to every value holds at the top too. It must pass the splice's guard there,
/// and be as likely as a tail fitted there alone, less what that gains by chance.
fn fits_top(cells: &Cells, model: &Distribution, share: f64) -> bool {
    let cut = cells.at_rank((1.0 - share) * cells.total());
    let Distribution::Single(model) = model else { return false };
    let (top, pivot) = (&cells.as_slice()[cut..], cells.edge(cut.max(1)));
    let moments = top.iter().map(|cell| cell.moments).fold(Moments::default(), Moments::merged);
    let ln_pdf = |cell: &Cell| cell.moments.count * (model.ln_pdf(cell.moments.x.mean) - model.ln_sf(pivot));
    let rival =
        splice::simple_tails(moments, pivot).map(|tail| tail.loglik).into_iter().fold(f64::MIN, f64::max);
    cut > 0
        && top.iter().map(ln_pdf).sum::<f64>() >= rival - 1.0
        && moments.count.sqrt() * splice::tail_distance(cells, cut, model) <= 1.0
}
