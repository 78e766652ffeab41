//! How long a step's next round will take. It errs on the short side, since a long guess ends the run.

use super::plan::Plan;
use crate::clock::Nanos;

/// Up to this size a request's time is mostly latency, and says little about the rate.
const SMALL_REQUEST: usize = 1 << 20;

pub struct RoundTimes {
    /// For each step, the bytes that its requests count as.
    weights: Vec<usize>,
    /// For each step, its quickest round so far.
    quickest: Vec<Option<Nanos>>,
}

impl RoundTimes {
    pub fn new(plan: &Plan) -> Self {
        Self::of_sizes(plan.steps.iter().map(|step| plan.files[step.file].request_bytes()))
    }

    fn of_sizes(sizes: impl Iterator<Item = usize>) -> Self {
        let weights: Vec<_> = sizes.map(|size| size.max(SMALL_REQUEST)).collect();
        Self { quickest: vec![None; weights.len()], weights }
    }

    pub fn note(&mut self, step: usize, round_time: Nanos) {
        self.quickest[step] = Some(round_time.min(self.quickest[step].unwrap_or(round_time)));
    }

    pub fn measured(&self, step: usize) -> Option<Nanos> {
        self.quickest[step]
    }

    /// An untried step is expected to go at the best rate so far.
    pub fn round_time(&self, step: usize) -> Nanos {
        let at_rate_of = |(time, &weight): (&Option<Nanos>, &usize)| {
            time.map(|time| scale(time, self.weights[step] as u64, weight as u64))
        };
        let guess = || self.quickest.iter().zip(&self.weights).filter_map(at_rate_of).min();
        self.measured(step).or_else(guess).unwrap_or(0)
    }
}

/// The time for `bytes`, if `moved` bytes took `time`.
pub fn scale(time: Nanos, bytes: u64, moved: u64) -> Nanos {
    (time as f64 * bytes as f64 / moved as f64) as Nanos
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_untried_step_goes_at_the_best_rate_and_a_tried_one_at_its_own() {
        let mut round_times = RoundTimes::of_sizes([4096, 4 << 20, 32 << 20].into_iter());
        assert_eq!(round_times.round_time(2), 0);
        round_times.note(0, 100);
        assert_eq!(round_times.round_time(2), 3200);
        round_times.note(1, 200);
        assert_eq!(round_times.round_time(2), 1600);
        round_times.note(2, 5000);
        round_times.note(2, 7000);
        assert_eq!(round_times.round_time(2), 5000);
    }
}
