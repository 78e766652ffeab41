//! A step's successful requests, summed up in constant memory.

use hdrhistogram::Histogram;
use serde::Serialize;

use crate::clock::Nanos;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Summary {
    n: u64,
    total: Nanos,
    slowest: Nanos,
    at_memory_speed: u64,
    /// The median of what a split request took beyond its slowest part.
    merge_overhead: Option<Nanos>,
}

impl Summary {
    pub fn mean(&self) -> f64 {
        self.total as f64 / self.n.max(1) as f64
    }
}

#[derive(Clone, Default)]
pub struct Tally {
    sums: Summary,
    overheads: Option<Histogram<u64>>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, response: Nanos, memory_time: Nanos) {
        self.sums.n += 1;
        self.sums.total += response;
        self.sums.slowest = self.sums.slowest.max(response);
        self.sums.at_memory_speed += u64::from(response < memory_time);
    }

    pub fn add_overhead(&mut self, overhead: Nanos) {
        let three_digits = || Histogram::new(3).expect("three digits are allowed");
        self.overheads.get_or_insert_with(three_digits).record(overhead).expect("the histogram grows");
    }

    pub fn summary(&self) -> Summary {
        Summary { merge_overhead: self.overheads.as_ref().map(|all| all.value_at_quantile(0.5)), ..self.sums }
    }
}
