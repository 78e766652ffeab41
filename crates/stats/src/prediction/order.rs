//! Order statistics: a job issues N independent requests and waits for the `kth` to finish.

use serde::Deserialize;

use super::Curve;
use crate::numeric::bisect;
use crate::numeric::special::{binomial_sf, normal_ln_pdf, normal_sf};

/// A largest N beyond this is reported as unbounded.
const MAX_REQUESTS: u64 = 1 << 40;
/// From this variance on, a count of late requests is normal but for its skew, to three decimals.
const NORMAL_VARIANCE: f64 = 25.0;

#[derive(Clone, Copy, Deserialize)]
pub struct Fanout {
    pub requests: u64,
    /// How many may be left behind: zero waits for the slowest.
    pub stragglers: u64,
    /// The constant time to merge the results, ψ in the heavy-tail paper.
    pub overhead: f64,
}

impl Fanout {
    /// The chance that one request outlasts the job's `p` quantile, if all requests are alike.
    pub fn rarity(&self, p: f64) -> f64 {
        match self.stragglers {
            0 => -(p.ln() / self.requests as f64).exp_m1(),
            _ => bisect(1e-300, 1.0, |s| any_more_late(&[(self.requests, s)], self.stragglers) >= 1.0 - p),
        }
    }

    pub fn quantile(&self, targets: &[&Curve], p: f64) -> f64 {
        // Unequal targets finish between the times that the fastest and the slowest kind would alone.
        let rarity = self.rarity(p);
        let alone = targets.iter().map(|target| target.isf(rarity) + self.overhead);
        let (low, high) =
            (alone.clone().fold(f64::INFINITY, f64::min), alone.fold(f64::NEG_INFINITY, f64::max));
        bisect(low, high, |time| self.miss_chance(targets, time) <= 1.0 - p)
    }

    /// Each target gets an equal number of the requests, and the remainder go to targets at random.
    pub fn miss_chance(&self, targets: &[&Curve], deadline: f64) -> f64 {
        let (each, remainder) = (self.requests / targets.len() as u64, self.requests % targets.len() as u64);
        let late = targets.iter().map(|target| (each, target.sf(deadline - self.overhead).min(1.0)));
        let mut batches: Vec<(u64, f64)> = late.collect();
        batches.push((remainder, batches.iter().map(|batch| batch.1).sum::<f64>() / targets.len() as f64));
        batches.retain(|&(requests, _)| requests > 0);
        any_more_late(&batches, self.stragglers)
    }

    /// The most requests that miss the deadline with a chance of at most `risk`.
    pub fn largest_n(&self, targets: &[&Curve], deadline: f64, risk: f64) -> f64 {
        let meets = |requests| Self { requests, ..*self }.miss_chance(targets, deadline) <= risk;
        if meets(MAX_REQUESTS) {
            return f64::INFINITY;
        }
        let (mut enough, mut too_many) = (self.stragglers, MAX_REQUESTS);
        while too_many - enough > 1 {
            let middle = enough.midpoint(too_many);
            *(if meets(middle) { &mut enough } else { &mut too_many }) = middle;
        }
        if enough == self.stragglers { 0.0 } else { enough as f64 }
    }
}

/// The chance that more than `allowed` requests are late, from batches of a count and a chance each.
fn any_more_late(batches: &[(u64, f64)], allowed: u64) -> f64 {
    let cumulant = |of: fn(f64) -> f64| batches.iter().map(|&(count, p)| count as f64 * of(p)).sum::<f64>();
    if allowed == 0 {
        return -cumulant(|p| (-p).ln_1p()).exp_m1();
    }
    let variance = cumulant(|p| p * (1.0 - p));
    match batches {
        // The incomplete beta function converges slowly when both of its arguments are large.
        &[(count, p)] if variance < 1e4 => binomial_sf(allowed, count, p),
        _ if variance >= NORMAL_VARIANCE => {
            let z = (allowed as f64 + 0.5 - cumulant(|p| p)) / variance.sqrt();
            let skew = cumulant(|p| p * (1.0 - p) * (1.0 - 2.0 * p)) / variance.powf(1.5);
            (normal_sf(z) + skew * (z * z - 1.0) * normal_ln_pdf(z).exp() / 6.0).clamp(0.0, 1.0)
        }
        _ => {
            let (first, chances) = batches.iter().map(likely_counts).fold((0, vec![1.0]), convolve);
            chances.iter().skip((allowed + 1).saturating_sub(first) as usize).sum()
        }
    }
}

/// The least likely-enough number of late requests in a batch of small variance, and the chances from it up.
fn likely_counts(&(count, p): &(u64, f64)) -> (u64, Vec<f64>) {
    let rarer = p.min(1.0 - p);
    let next = |&(k, chance): &(u64, f64)| {
        let more = chance * (count - k) as f64 / (k + 1) as f64 * rarer / (1.0 - rarer);
        (more > chance.min(1e-18)).then_some((k + 1, more))
    };
    let none = (count as f64 * (-rarer).ln_1p()).exp();
    let mut chances: Vec<f64> =
        std::iter::successors(Some((0, none)), next).map(|(_, chance)| chance).collect();
    if p <= 0.5 {
        return (0, chances);
    }
    chances.reverse();
    (count + 1 - chances.len() as u64, chances)
}

fn convolve((first_a, a): (u64, Vec<f64>), (first_b, b): (u64, Vec<f64>)) -> (u64, Vec<f64>) {
    let mut sum = vec![0.0; a.len() + b.len() - 1];
    for (i, chance) in a.iter().enumerate() {
        sum[i..].iter_mut().zip(&b).for_each(|(total, other)| *total += chance * other);
    }
    (first_a + first_b, sum)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_batch_split_in_two_is_as_late_as_the_whole() {
        for (count, p, allowed) in
            [(10, 0.3, 2), (10, 0.9, 8), (40, 1.0, 39), (1000, 0.002, 5), (2000, 0.4, 810)]
        {
            let split = any_more_late(&[(count / 2, p), (count / 2, p)], allowed);
            assert!((split - binomial_sf(allowed, count, p)).abs() < 1e-4, "{count} at {p}");
        }
    }

    #[test]
    fn unequal_targets_multiply_their_chances_of_being_on_time() {
        assert!((any_more_late(&[(2, 0.1), (1, 0.5)], 0) - (1.0 - 0.81 * 0.5)).abs() < 1e-15);
        assert!((any_more_late(&[(1, 0.1), (1, 0.7)], 1) - 0.07).abs() < 1e-15);
    }
}
