//! A power law above the `xmin` that minimises the KS distance (Clauset, Shalizi and Newman, 2009).
//!
//! Every distinct value is a candidate, yet few are examined in full. Suffix sums give each exponent at
//! once, and the point where one candidate strayed furthest usually rules out its neighbour too.

use super::{Fitted, NoFit};
use crate::data::{Cells, Moments};
use crate::distribution::Single;
use crate::numeric::ks::{Step, largest_gap};
use crate::numeric::simd::{exp, logarithms};

const MIN_TAIL: f64 = 10.0;

/// The best power law from a given `xmin` upwards.
pub fn fit_above(moments: Moments, xmin: f64) -> Fitted {
    let (n, exponent) = (moments.count, (moments.ln_x.mean - xmin.ln()).recip());
    let loglik = n * (exponent.ln() - 1.0 - moments.ln_x.mean);
    Fitted::new(Single::PowerLaw { xmin, alpha: 1.0 + exponent }, loglik, [f64::NAN, exponent / n.sqrt()])
}

pub fn fit(sorted: &[f64]) -> Result<Fitted, NoFit> {
    let positive = &sorted[sorted.partition_point(|&x| x <= 0.0)..];
    let logs = logarithms(positive);
    let (start, _) = Search::new(&logs, |i| i as f64).best()?;
    Ok(fit_above(Moments::of(&positive[start..]), positive[start]))
}

/// The same on cells, each standing at its geometric mean. Also gives the KS distance.
pub fn fit_cells(cells: &Cells) -> Result<(Fitted, f64), NoFit> {
    let first = cells.as_slice().partition_point(|cell| cell.min <= 0.0);
    let logs = cells.ln_points(first..cells.all().end).values;
    let (start, distance) = Search::new(logs, |i| cells.ranks()[first + i]).best()?;
    Ok((fit_above(cells.moments_from(first + start), logs[start].exp()), distance))
}

struct Search<'a, R> {
    logs: &'a [f64],
    /// The number of values before an index.
    rank: R,
    /// For each index, the sum of `ln(x / xmin)` over the tail that starts there.
    excesses: Vec<f64>,
}

impl<'a, R: Fn(usize) -> f64> Search<'a, R> {
    fn new(logs: &'a [f64], rank: R) -> Self {
        let mut excesses = vec![0.0; logs.len()];
        for i in (1..logs.len()).rev() {
            excesses[i - 1] = excesses[i] + (rank(logs.len()) - rank(i)) * (logs[i] - logs[i - 1]);
        }
        Self { logs, rank, excesses }
    }

    fn tail_count(&self, start: usize) -> f64 {
        (self.rank)(self.logs.len()) - (self.rank)(start)
    }

    fn is_candidate(&self, start: usize) -> bool {
        let first_of_its_ties = start == 0 || self.logs[start - 1] < self.logs[start];
        first_of_its_ties && self.excesses[start] > 0.0 && self.tail_count(start) >= MIN_TAIL
    }

    fn steps(&self, start: usize) -> impl Fn(usize) -> Step {
        let (count, before) = (self.tail_count(start), (self.rank)(start));
        let (exponent, share) = (count / self.excesses[start], count.recip());
        move |i| Step {
            model: 1.0 - exp(exponent * (self.logs[start] - self.logs[i])),
            below: ((self.rank)(i) - before) * share,
            at: ((self.rank)(i + 1) - before) * share,
        }
    }

    /// The index of `xmin`, and its distance. Coarse sweeps come first, to set a bound that few can beat.
    fn best(&self) -> Result<(usize, f64), NoFit> {
        let len = self.logs.len();
        let (mut best, mut least) = (None, f64::INFINITY);
        let strides = std::iter::successors(Some(len / 16), |stride| Some(stride / 8));
        for stride in strides.take_while(|&stride| stride > 1).chain([1]) {
            let mut witness = 0;
            for start in (0..len).step_by(stride).filter(|&start| self.is_candidate(start)) {
                let steps = self.steps(start);
                if steps(witness.max(start)).gap() >= least {
                    continue;
                }
                // A gap that barely disqualifies this candidate would be a poor witness against the next.
                let gap = largest_gap(start..=len - 1, 1.5 * least, steps);
                witness = gap.index;
                if gap.distance < least {
                    (best, least) = (Some(start), gap.distance);
                }
            }
        }
        best.map(|start| (start, least)).ok_or(NoFit::TooFewValues)
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::distribution::Continuous;
    use crate::numeric::{ks, sorted};

    #[test]
    fn finds_the_same_xmin_as_trying_every_value() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(2);
        for ticks in [3.0, 10.0, 100.0, 1e4, 1e9] {
            let mut draw = || rng.random::<f64>().powf(-0.5) + rng.random::<f64>();
            let values = sorted((0..700).map(|_| (draw() * ticks).round()));
            let starts = (0..=690).filter(|&i| i == 0 || values[i - 1] < values[i]);
            let distance = |&start: &usize| {
                let law = fit_above(Moments::of(&values[start..]), values[start]).distribution;
                ks::distance(&values[start..], |x| law.cdf(x))
            };
            let expected = starts.min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap();
            assert_eq!(fit(&values).unwrap().distribution.parameters()[0], ("xmin", values[expected]));
        }
    }
}
