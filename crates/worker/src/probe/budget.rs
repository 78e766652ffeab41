//! What a run has moved, how much more it may, and how soon.

use std::sync::atomic::Ordering::Relaxed;

use super::plan::Step;
use super::state::ProbeState;
use crate::clock::Nanos;

/// The requests so far. The run itself counts the filling of files.
pub struct Budget {
    run: &'static ProbeState,
    moved: u64,
    written: u64,
    requests: u64,
}

impl Budget {
    pub fn new(run: &'static ProbeState) -> Self {
        Self { run, moved: 0, written: 0, requests: 0 }
    }

    pub fn spend(&mut self, step: &Step, rounds: u64) {
        let [moved, written, requests] = self.cost(step);
        self.moved += rounds * moved;
        self.written += rounds * written;
        self.requests += rounds * requests;
    }

    /// How many rounds of `step` fit, after filling so many more bytes.
    pub fn rounds_left(&self, step: &Step, to_fill: u64) -> u64 {
        let rounds = |((used, most), cost): ((u64, u64), u64)| match most.checked_sub(used) {
            Some(left) => left.checked_div(cost).unwrap_or(u64::MAX),
            None => 0,
        };
        self.accounts(to_fill).into_iter().zip(self.cost(step)).map(rounds).min().unwrap_or(0)
    }

    /// In a paced run, the share of the time that has passed keeps up with the share of each budget.
    pub fn earliest_start(&self) -> Nanos {
        let plan = &self.run.plan;
        let shares = self.accounts(0).map(|(used, most)| used as f64 / most.max(1) as f64);
        let share_left = if plan.paced { 1.0 - shares.into_iter().fold(0.0, f64::max) } else { 1.0 };
        self.run.deadline.saturating_sub((plan.duration as f64 * share_left) as Nanos)
    }

    /// What is used and what may be, of the bytes moved, the bytes written and the requests.
    fn accounts(&self, to_fill: u64) -> [(u64, u64); 3] {
        let (plan, filled) = (&self.run.plan, self.run.set_up_bytes.load(Relaxed) + to_fill);
        [
            (self.moved + filled, plan.max_bytes),
            (self.written + filled, plan.max_written),
            (self.requests, plan.max_requests),
        ]
    }

    fn cost(&self, step: &Step) -> [u64; 3] {
        let (kind, requests) = (&self.run.plan.files[step.file], step.concurrency as u64);
        let bytes = kind.request_bytes() as u64 * requests;
        [bytes, if kind.op.writes() { bytes } else { 0 }, requests]
    }
}
