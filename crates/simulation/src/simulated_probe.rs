//! A probe of the model, to hold against the real one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use serde::Deserialize;

use crate::limits::{Setup, pass};
use crate::storage::{Curve, Random};

#[derive(Deserialize)]
pub struct SimulatedProbe {
    setup: Setup,
    concurrency: usize,
    /// The rounds that follow each other back to back, after which the clients meet.
    turn: usize,
    rounds: usize,
}

impl SimulatedProbe {
    pub fn response_times(&self, curves: &[Curve]) -> Vec<f64> {
        let (random, mut times, targets) = (Random::new(0, 0), Vec::new(), &self.setup.targets);
        let mut stages = self.setup.stages(self.concurrency);
        while times.len() < self.rounds * self.concurrency {
            stages.iter_mut().flat_map(|stage| &mut stage.queues).for_each(|queue| queue.reset(0.0));
            let mut arrivals = BinaryHeap::from(vec![Reverse(0); self.concurrency]);
            for _ in 0..self.turn.clamp(1, self.rounds) * self.concurrency {
                let mut next = arrivals.peek_mut().expect("there is a client");
                let (arrival, request, target) =
                    (f64::from_bits(next.0), times.len(), times.len() % targets.len());
                let alone = curves[targets[target]].draw(random.draw_at(request as u64));
                let end = pass(&mut stages, request, target, arrival, alone);
                if self.turn > 1 {
                    next.0 = end.to_bits();
                }
                times.push(end - arrival);
            }
        }
        times
    }
}
