//! The survival function that predictions use: the data's own, continued by a model.

use serde::{Deserialize, Serialize};

use crate::data::Cells;
use crate::distribution::{Continuous, Distribution, Family, Single};
use crate::mle::{self, NoFit, PivotRule, splice};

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
        let gev = || fit(Family::Gev);
        let Ok(splice) = fit(Family::Splice) else {
            let tail = gev().or_else(|_| fit(Family::Gumbel))?.distribution;
            return Ok(Self::joined(cells, tail, trusted));
        };
        // Maxima of rounds often follow a GEV, which then learns the tail from every value.
        let gev = gev().ok().filter(|gev| {
            let simpler = gev.distribution.bic(gev.loglik, n) < splice.distribution.bic(splice.loglik, n);
            simpler && fits_top(cells, &gev.distribution, trusted)
        });
        Ok(match (gev, splice.distribution) {
            (None, Distribution::Splice(parts)) => {
                Self::joined(cells, splice.distribution, trusted.min(parts.params.tail_share))
            }
            (gev, _) => Self::joined(cells, gev.unwrap_or(splice).distribution, trusted),
        })
    }

    /// The model alone, except that the data stands below a power law's `xmin`.
    pub fn of_model(cells: &Cells, model: Distribution) -> Self {
        let Distribution::Single(Single::PowerLaw { xmin, .. }) = model else {
            return Self { body: vec![], tail: model, tail_weight: 1.0 };
        };
        let below = cells.ranks()[cells.as_slice().partition_point(|cell| cell.max < xmin)];
        Self::joined(cells, model, 1.0 - (below + 0.5) / cells.total())
    }

    /// The data up to its top `share`, and `tail` from there.
    fn joined(cells: &Cells, tail: Distribution, share: f64) -> Self {
        let beyond = |rank: f64| 1.0 - rank / cells.total();
        let ends = cells.as_slice().iter().zip(cells.ranks().windows(2));
        let ends = ends.flat_map(|(cell, ranks)| {
            [(cell.min, beyond(ranks[0] + 0.5)), (cell.max, beyond(ranks[1] - 0.5))]
        });
        let mut body: Vec<(f64, f64)> = ends.take_while(|&(_, survival)| survival > share).collect();
        body.dedup();
        let joint = cells.quantile(1.0 - share);
        body.push((joint, share));
        Self { body, tail, tail_weight: share / tail.sf(joint).max(f64::MIN_POSITIVE) }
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

/// The splice's guard, applied to the top `share` of the data.
fn fits_top(cells: &Cells, model: &Distribution, share: f64) -> bool {
    let cut = cells.at_rank((1.0 - share) * cells.total());
    let Distribution::Single(model) = model else { return false };
    let judgeable = cut > 0 && cut + 2 < cells.all().len();
    judgeable && (cells.total() - cells.ranks()[cut]).sqrt() * splice::tail_distance(cells, cut, model) <= 1.0
}
