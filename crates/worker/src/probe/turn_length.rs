//! How many rounds a step makes in one turn, with no barrier between them.

use super::plan::Plan;
use crate::clock::{Nanos, SECOND};

/// The records that may wait in all ranks together, which bounds memory.
const MOST_RECORDS: u64 = 1 << 14;

/// Of a turn that goes back to back.
pub fn most_rounds(plan: &Plan) -> u64 {
    (MOST_RECORDS / (plan.ranks() * plan.buffer_bytes(0).len()) as u64).max(256)
}

/// Grows while cycles are quick and shrinks when they are slow, so that samples are saved often.
pub struct TurnLength {
    pub rounds: u64,
    least: u64,
    most: u64,
    cycle_time: Nanos,
}

impl TurnLength {
    pub fn new(plan: &Plan) -> Self {
        let alone = plan.cycle.len() == 1 && plan.ranks() == 1 && plan.targets.len() == 1;
        let (least, most, turn_time) = if plan.back_to_back {
            (8, most_rounds(plan), SECOND)
        } else if alone && plan.interval == 0 {
            // A lone rank waits for nobody, so this only spares it the book-keeping.
            (1, 256, SECOND / 1000)
        } else {
            (1, 1, 0)
        };
        // The first step must not spend the byte budget before the last has had a turn.
        let least = plan.affordable_cycles().clamp(1, least);
        Self { rounds: least, least, most, cycle_time: turn_time * plan.cycle.len() as u64 }
    }

    pub fn adapt(&mut self, last_cycle: Nanos) {
        let fitting = self.rounds * self.cycle_time / last_cycle.max(1);
        self.rounds = fitting.min(self.rounds * 8).clamp(self.least, self.most);
    }
}
