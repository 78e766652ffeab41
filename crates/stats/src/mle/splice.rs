//! The search for a splice's pivot, and for the families on either side of it.

use std::ops::RangeInclusive;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Fitted, NoFit, gamma, lognormal, power_law, symmetric, weibull};
use crate::data::{Cell, Cells, Moments};
use crate::distribution::{Continuous, Distribution, Joint, Single, Splice};
use crate::numeric::ks::{Step, largest_gap};
use crate::numeric::simd::CHUNK;

/// Distinct values that a head or a tail needs.
const MIN_CELLS: usize = 3;
/// On a few steps of a coarse timer, a tail of two parameters would close in on the steps themselves.
const MIN_CURVED_CELLS: usize = 8;
const FIRST_SWEEP: usize = 16;
/// Each pivot that the guard tries keeps this share of the previous one's tail.
const GUARD_STEP: f64 = 0.85;

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PivotRule {
    /// The lowest BIC, then raised until the tail of `k` values has `√k KS ≤ 1`.
    #[default]
    Bic,
    /// The heavy-tail paper's rule: the least sum of the head's and the tail's KS distances.
    Ks,
}

pub fn fit(cells: &Cells, rule: PivotRule) -> Result<Fitted<Distribution>, NoFit> {
    let search = Search::new(cells, rule)?;
    let mut best = search.coarse_to_fine().ok_or(NoFit::NoRegularMaximum)?;
    if rule == PivotRule::Bic {
        best = search.guarded(best.cut).unwrap_or(best);
    }
    Ok(Fitted {
        distribution: Distribution::Splice(best.splice),
        loglik: best.loglik,
        standard_errors: [f64::NAN; 3],
    })
}

/// Every family that was tried on either side of a splice's pivot. They are for drawing.
#[derive(Serialize)]
pub struct Rivals {
    heads: Vec<Single>,
    tails: Vec<Single>,
}

pub fn rivals(cells: &Cells, fitted: &Distribution) -> Option<Rivals> {
    let Distribution::Splice(splice) = fitted else { return None };
    let search = Search::new(cells, PivotRule::Bic).ok()?;
    let cut =
        cells.as_slice().partition_point(|cell| cell.min <= splice.params.pivot).min(*search.cuts.end());
    Some(Rivals {
        heads: search.head_fits(cut).map(|fit| fit.distribution).collect(),
        tails: search.tail_fits(cut).map(|fit| fit.distribution).collect(),
    })
}

pub fn loglik(splice: &Splice, sorted: &[f64]) -> f64 {
    let (head, tail) = sorted.split_at(sorted.partition_point(|&x| x <= splice.params.pivot));
    let [head_weight, tail_weight] = splice.ln_weights();
    let sum = |values: &[f64], part: Single, ln_weight: f64| {
        let chunks =
            values.par_chunks(CHUNK).map(|chunk| chunk.iter().map(|&x| part.ln_pdf(x) + ln_weight).sum());
        chunks.collect::<Vec<f64>>().iter().sum::<f64>()
    };
    sum(head, splice.head, head_weight) + sum(tail, splice.tail, tail_weight)
}

/// The two tails of one parameter.
pub fn simple_tails(moments: Moments, pivot: f64) -> [Fitted; 2] {
    [gamma::exponential(moments, pivot), power_law::fit_above(moments, pivot)]
}

/// `√k KS` for the `k` values from `cut` upwards. A true tail seldom exceeds one.
pub fn tail_misfit(cells: &Cells, cut: usize, tail: &Single) -> f64 {
    (cells.total() - cells.ranks()[cut]).sqrt() * tail_distance(cells, cut, tail)
}

/// The KS distance at the edges of the cells from `cut` upwards, given that a value lies there.
fn tail_distance(cells: &Cells, cut: usize, tail: &Single) -> f64 {
    let at_pivot = tail.ln_sf(cells.edge(cut));
    edge_distance(cells, cut, cells.all().end, |x| -(tail.ln_sf(x) - at_pivot).exp_m1())
}

/// Edges lie midway between values, so a coarse timer's steps do not count against the model.
fn edge_distance(cells: &Cells, from: usize, to: usize, cdf: impl Fn(f64) -> f64) -> f64 {
    if from + 1 >= to {
        return f64::INFINITY;
    }
    let ranks = cells.ranks();
    let step = |i: usize| {
        let share = (ranks[i] - ranks[from]) / (ranks[to] - ranks[from]);
        Step { model: cdf(cells.edge(i)), below: share, at: share }
    };
    largest_gap(from + 1..=to - 1, f64::INFINITY, step).distance
}

#[derive(Clone, Copy)]
struct Candidate {
    /// The tail's first cell.
    cut: usize,
    splice: Splice,
    loglik: f64,
    cost: f64,
}

struct Search<'a> {
    cells: &'a Cells,
    rule: PivotRule,
    cuts: RangeInclusive<usize>,
    /// The moments of the cells before each cut, and of the cells from it on.
    heads: Vec<Moments>,
    tails: Vec<Moments>,
}

impl<'a> Search<'a> {
    fn new(cells: &'a Cells, rule: PivotRule) -> Result<Self, NoFit> {
        let (n, len) = (cells.total(), cells.all().len());
        let least_tail = if n < 1000.0 { 20.0 } else { 50.0 };
        let lowest = cells.ranks().partition_point(|&rank| rank < (n / 2.0).floor()).max(MIN_CELLS);
        let past_highest = cells.ranks().partition_point(|&rank| rank <= n - least_tail);
        let past_highest = past_highest.min((len + 1).saturating_sub(MIN_CELLS));
        if lowest >= past_highest {
            return Err(NoFit::TooFewValues);
        }
        // Every tail family lives above zero.
        let lowest =
            (lowest..past_highest).find(|&cut| cells.edge(cut) > 0.0).ok_or(NoFit::NeedsPositiveValues)?;
        let mut tails = running_moments(cells.as_slice().iter().rev());
        tails.reverse();
        let heads = running_moments(cells.as_slice().iter());
        Ok(Self { cells, rule, cuts: lowest..=past_highest - 1, heads, tails })
    }

    /// Sweeps the cuts, and then ever more closely around the best. Cells thin out towards the top, so even
    /// steps through them reach small tails too.
    fn coarse_to_fine(&self) -> Option<Candidate> {
        let cheaper = |a: &Candidate, b: &Candidate| a.cost.total_cmp(&b.cost);
        let mut stride = self.cuts.clone().count().div_ceil(FIRST_SWEEP);
        let sweep = self.cuts.clone().step_by(stride).chain([*self.cuts.end()]);
        let mut best = sweep.filter_map(|cut| self.candidate(cut)).min_by(cheaper)?;
        while stride > 1 {
            stride = stride.div_ceil(3);
            let nearby = [-2, -1, 1, 2].map(|steps| best.cut.wrapping_add_signed(steps * stride as isize));
            let nearby = nearby.into_iter().filter(|cut| self.cuts.contains(cut));
            best = nearby.filter_map(|cut| self.candidate(cut)).chain([best]).min_by(cheaper)?;
        }
        Some(best)
    }

    /// The first cut from `start` up whose tail fits, or else the one that comes closest. BIC is ruled by
    /// the many values near the pivot, and alone it can pick a tail that is far too heavy at the top.
    fn guarded(&self, start: usize) -> Option<Candidate> {
        let next = |&cut: &usize| {
            let higher = self.cells.at_rank(self.cells.total() - GUARD_STEP * self.tails[cut].count);
            (cut < *self.cuts.end()).then_some(higher.clamp(cut + 1, *self.cuts.end().max(&(cut + 1))))
        };
        let mut closest = (start, f64::INFINITY);
        for cut in std::iter::successors(Some(start), next) {
            let Some((tail, _)) = self.best_tail(cut) else { continue };
            let misfit = tail_misfit(self.cells, cut, &tail.distribution);
            if misfit < closest.1 {
                closest = (cut, misfit);
            }
            if misfit <= 1.0 {
                break;
            }
        }
        self.candidate(closest.0)
    }

    fn candidate(&self, cut: usize) -> Option<Candidate> {
        let ((head, head_cost), (tail, tail_cost)) = (self.best_head(cut)?, self.best_tail(cut)?);
        let (below, above) = (self.heads[cut].count, self.tails[cut].count);
        let tail_share = above / self.cells.total();
        let of_sides = below * (-tail_share).ln_1p() + above * tail_share.ln();
        let params = Joint { pivot: self.cells.edge(cut), tail_share, floor: self.floor() };
        Some(Candidate {
            cut,
            splice: Splice { params, head: head.distribution, tail: tail.distribution },
            loglik: of_sides + head.loglik + tail.loglik,
            cost: head_cost + tail_cost - if self.rule == PivotRule::Bic { 2.0 * of_sides } else { 0.0 },
        })
    }

    fn floor(&self) -> Option<f64> {
        (self.cells.min() >= 0.0).then_some(0.0)
    }

    fn window(&self, cut: usize) -> [f64; 2] {
        [self.floor().unwrap_or(f64::NEG_INFINITY), self.cells.edge(cut)]
    }

    fn head_fits(&self, cut: usize) -> impl Iterator<Item = Fitted> {
        let (moments, window) = (self.heads[cut], self.window(cut));
        let start = self.cells.centre_and_spread(moments.count / self.cells.total());
        let heads = [
            symmetric::normal_within(moments.x, moments.count, window),
            symmetric::cauchy(self.cells.points(0..cut), start, Some(window)),
        ];
        heads.into_iter().flatten()
    }

    fn best_head(&self, cut: usize) -> Option<(Fitted, f64)> {
        cheapest(self.head_fits(cut), |head| match self.rule {
            PivotRule::Bic => -2.0 * head.loglik,
            PivotRule::Ks => {
                let [low, high] = self.window(cut).map(|x| head.distribution.cdf(x));
                edge_distance(self.cells, 0, cut, |x| (head.distribution.cdf(x) - low) / (high - low))
            }
        })
    }

    fn tail_fits(&self, cut: usize) -> impl Iterator<Item = Fitted> {
        let (moments, pivot) = (self.tails[cut], self.cells.edge(cut));

        // The other three all bend down from a power law. If the data does not, none of them has a maximum.
        let ln_excess = moments.ln_x.mean - pivot.ln();
        let bends = moments.ln_x.variance < ln_excess * ln_excess;
        let curved = (bends && self.cells.all().end - cut >= MIN_CURVED_CELLS).then(|| {
            let logs = self.cells.ln_points(cut..self.cells.all().end);
            [
                lognormal::fit_above(moments, pivot),
                weibull::fit(
                    logs,
                    moments,
                    (1.0 - moments.ln_x.variance / ln_excess.powi(2)) / ln_excess,
                    Some(pivot),
                ),
                gamma::fit_above(moments, pivot),
            ]
        });
        simple_tails(moments, pivot).into_iter().chain(curved.into_iter().flatten().flatten())
    }

    fn best_tail(&self, cut: usize) -> Option<(Fitted, f64)> {
        cheapest(self.tail_fits(cut), |tail| match self.rule {
            PivotRule::Bic => {
                tail.distribution.tail_parameter_count() as f64 * self.cells.total().ln() - 2.0 * tail.loglik
            }
            PivotRule::Ks => tail_distance(self.cells, cut, &tail.distribution),
        })
    }
}

fn cheapest(fits: impl Iterator<Item = Fitted>, cost: impl Fn(&Fitted) -> f64) -> Option<(Fitted, f64)> {
    let costed = fits.filter(|fit| fit.loglik.is_finite()).map(|fit| (cost(&fit), fit));
    costed.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(cost, fit)| (fit, cost))
}

fn running_moments<'a>(cells: impl Iterator<Item = &'a Cell>) -> Vec<Moments> {
    let mut running = vec![Moments::default()];
    for cell in cells {
        running.push(running[running.len() - 1].merged(cell.moments));
    }
    running
}
