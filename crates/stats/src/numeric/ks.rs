//! The two-sided Kolmogorov-Smirnov distance, by branch and bound.
//!
//! Both CDFs only rise, so their values at the ends of a stretch bound the gap inside it. Most stretches
//! cannot beat the largest gap so far and are skipped: a million values take a few thousand evaluations.

use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub struct Gap {
    pub distance: f64,
    pub index: usize,
}

/// The model's CDF at a point, with the empirical one just below and at that point.
#[derive(Clone, Copy)]
pub struct Step {
    pub model: f64,
    pub below: f64,
    pub at: f64,
}

impl Step {
    pub fn gap(&self) -> f64 {
        (self.at - self.model).max(self.model - self.below)
    }
}

/// The largest gap over `indices`, or any gap of at least `enough`.
pub fn largest_gap(indices: RangeInclusive<usize>, enough: f64, step: impl Fn(usize) -> Step) -> Gap {
    let mut largest = Gap { distance: 0.0, index: *indices.start() };
    let visit = |index: usize, largest: &mut Gap| {
        let step = step(index);
        if step.gap() > largest.distance {
            *largest = Gap { distance: step.gap(), index };
        }
        (index, step)
    };
    // Breadth first, so that a large gap is known before any stretch is searched closely.
    let whole = (visit(*indices.start(), &mut largest), visit(*indices.end(), &mut largest));
    let mut stretches = std::collections::VecDeque::from([whole]);
    while let Some((left @ (from, first), right @ (to, last))) = stretches.pop_front() {
        if largest.distance >= enough {
            break;
        }
        if to - from > 1 && (last.below - first.model).max(last.model - first.at) > largest.distance {
            let middle = visit(from.midpoint(to), &mut largest);
            stretches.extend([(left, middle), (middle, right)]);
        }
    }
    largest
}

/// The textbook distance between ascending values and a CDF.
pub fn distance(sorted: &[f64], cdf: impl Fn(f64) -> f64) -> f64 {
    let n = sorted.len() as f64;
    let step = |i: usize| Step { model: cdf(sorted[i]), below: i as f64 / n, at: (i + 1) as f64 / n };
    largest_gap(0..=sorted.len() - 1, f64::INFINITY, step).distance
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn pruning_never_misses_the_largest_gap() {
        let mut rng = rand_xoshiro::Xoshiro256PlusPlus::seed_from_u64(1);
        for n in (1..400).step_by(7) {
            let tied = (0..n).map(|_| (rng.random::<f64>() * 300.0).round() / 300.0);
            let values = crate::numeric::sorted(tied);
            let gaps = values.iter().zip(0..).map(|(x, i)| {
                let model = x.powf(1.1);
                (f64::from(i + 1) / f64::from(n) - model).max(model - f64::from(i) / f64::from(n))
            });
            assert_eq!(distance(&values, |x| x.powf(1.1)), gaps.fold(0.0, f64::max));
        }
    }
}
