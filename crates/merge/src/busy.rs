//! When any task was in a call on a file.

use longpole_trace::Nanos;

use crate::task_log::{self, Recording};

/// Spans that do not overlap, in order.
#[derive(Default)]
pub struct Busy(Vec<(Nanos, Nanos)>);

impl Busy {
    pub fn of(run: &Recording) -> Self {
        let calls = run.events().filter(|event| task_log::io(event).is_some());
        let mut times: Vec<_> = calls.map(|call| (call.start, call.end)).collect();
        times.sort_unstable();
        times.dedup_by(|next, last| {
            let overlaps = next.0 <= last.1;
            if overlaps {
                last.1 = last.1.max(next.1);
            }
            overlaps
        });
        Self(times)
    }

    pub fn between(&self, start: Nanos, end: Nanos) -> Nanos {
        let later = &self.0[self.0.partition_point(|&(_, until)| until <= start)..];
        let overlapping = later.iter().take_while(|&&(from, _)| from < end);
        overlapping.map(|&(from, until)| until.min(end) - from.max(start)).sum()
    }
}
