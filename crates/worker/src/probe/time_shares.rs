//! How a probe for a job divides its time: a step gets more, the more its requests cost that job.

use super::plan::Plan;
use super::turn_length::most_rounds;
use crate::clock::{Nanos, SECOND};

/// So that a change of load reaches every step.
const LEAST_CYCLES: f64 = 4.0;
const LONGEST_TURN: f64 = 1.5 * SECOND as f64;
const MOST_GROWTH: u64 = 16;
/// In fewer rounds, a crowd's requests do not follow each other back to back.
const LEAST_ROUNDS_OF_A_CROWD: u64 = 4;

#[derive(Clone, Copy, Default)]
struct Progress {
    rounds: u64,
    last_rounds: u64,
    /// Of the last turn, with its set-up and clean-up.
    round_time: f64,
    weight: f64,
}

pub struct TimeShares {
    plan: &'static Plan,
    steps: Vec<Progress>,
}

impl TimeShares {
    pub fn new(plan: &'static Plan) -> Self {
        Self { plan, steps: vec![Progress::default(); plan.steps.len()] }
    }

    /// The rounds of the step's next turn, when the run has so much time `left`.
    pub fn rounds(&self, index: usize, left: Nanos) -> u64 {
        let (step, own) = (&self.plan.steps[index], self.steps[index]);
        if step.uses == Some(0.0) {
            return 1;
        }
        let least = if step.concurrency > 1 { LEAST_ROUNDS_OF_A_CROWD } else { 1 };
        // The first step must not spend the byte budget before the last has had a turn.
        let least = self.plan.affordable_cycles().clamp(1, least);
        let total: f64 = self.plan.cycle.iter().map(|&step| self.steps[step].weight).sum();
        let share = self.plan.duration as f64 / LEAST_CYCLES * own.weight / total;
        let fitting = (share.min(LONGEST_TURN).min(left as f64) / own.round_time) as u64;
        let rounds = fitting.min(own.last_rounds * MOST_GROWTH).min(most_rounds(self.plan)).max(least);
        rounds.min(self.rounds_left(index))
    }

    /// A turn took `time` in all. The step's requests so far took `response` on average.
    pub fn note(&mut self, index: usize, rounds: u64, time: Nanos, response: f64) {
        let cost = self.plan.steps[index].uses.unwrap_or(0.0) * response;
        self.steps[index] = Progress {
            rounds: self.steps[index].rounds + rounds,
            last_rounds: rounds,
            round_time: time as f64 / rounds as f64,
            // The root leaves the cheap steps enough to show that they are cheap.
            weight: cost.sqrt(),
        };
    }

    pub fn is_done(&self) -> bool {
        (0..)
            .zip(&self.plan.steps)
            .all(|(index, step)| step.uses == Some(0.0) || self.rounds_left(index) == 0)
    }

    fn rounds_left(&self, index: usize) -> u64 {
        let turns = self.plan.cycle.iter().filter(|&&step| step == index).count() as u64;
        self.plan.cycles.map_or(u64::MAX, |cycles| cycles * turns - self.steps[index].rounds)
    }
}
