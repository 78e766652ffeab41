//! A thread's time since the start of the run.
//!
//! Reading the kernel's clock costs a tenth of the quickest write. So it is read only now and then, and the
//! processor's counter fills in between, for too short a time to drift.

use crate::clock::{self, Nanos};

const LONGEST_FILL: Nanos = 100_000;

pub struct Stopwatch {
    counter: quanta::Clock,
    /// The start of the run, on the kernel's clock.
    pub origin: Nanos,
    /// The counter and the time when the kernel was last asked.
    fix: (u64, Nanos),
    last: Nanos,
}

impl Stopwatch {
    /// The first one takes a millisecond to calibrate the counter.
    pub fn new() -> Self {
        Self { counter: quanta::Clock::new(), origin: 0, fix: (0, 0), last: 0 }
    }

    /// It never goes back.
    #[inline]
    pub fn now(&mut self) -> Nanos {
        let (count, (fixed_count, fixed_time)) = (self.counter.raw(), self.fix);
        let time = match self.counter.delta_as_nanos(fixed_count, count) {
            passed @ 1..LONGEST_FILL => fixed_time + passed,
            _ => {
                self.fix = (count, clock::now() - self.origin);
                self.fix.1
            }
        };
        self.last = self.last.max(time);
        self.last
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_close_to_the_kernels_clock() {
        let mut stopwatch = Stopwatch::new();
        for _ in 0..100_000 {
            let (before, time, after) = (clock::now(), stopwatch.now(), clock::now());
            assert!(before - LONGEST_FILL <= time && time <= after + LONGEST_FILL);
        }
    }
}
