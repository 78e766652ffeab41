//! Records, and the rows of CSV that they become.

use nix::errno::Errno;
use serde::Serialize;

use super::plan::Plan;
use crate::clock::{Nanos, SECOND};
use crate::executor::Timing;

#[derive(Clone, Copy)]
pub enum Fault {
    Failed(Errno),
    TimedOut,
}

#[derive(Clone, Copy)]
pub struct Record {
    pub round: u64,
    pub rank: usize,
    pub step: usize,
    pub target: usize,
    pub offset: u64,
    pub start: Nanos,
    pub timing: Timing,
    pub fault: Option<Fault>,
}

/// A step's successful requests.
#[derive(Clone, Default, Serialize)]
pub struct Tally {
    n: u64,
    total: Nanos,
    slowest: Nanos,
    at_memory_speed: u64,
}

pub struct Rows {
    /// For each step, its cells before and after `offset`.
    cells: Vec<(String, String)>,
    /// When the first request began.
    origin: Option<Nanos>,
    pub tallies: Vec<Tally>,
    pub bytes_moved: u64,
}

impl Rows {
    pub fn new(plan: &Plan) -> Self {
        let cells = plan.steps.iter().map(|step| {
            let kind = &plan.files[step.file];
            (format!(",{},{},", kind.op.name(), kind.size), format!(",{},", step.cells))
        });
        let tallies = vec![Tally::default(); plan.steps.len()];
        Self { cells: cells.collect(), origin: None, tallies, bytes_moved: 0 }
    }

    /// Appends a turn's records to `text`, round by round. Those still under way end at `now`.
    pub fn append(&mut self, plan: &Plan, records: &mut [Record], now: Nanos, text: &mut Vec<u8>) {
        records.sort_unstable_by_key(|record| (record.round, record.rank));
        self.origin = self.origin.or_else(|| records.iter().map(|record| record.start).min());
        for record in records {
            let response = match record.fault {
                Some(Fault::TimedOut) => now.saturating_sub(record.start),
                _ => record.timing.transfer + record.timing.sync,
            };
            self.format(plan, record, response, text);
            if record.fault.is_none() {
                let (step, tally) = (&plan.steps[record.step], &mut self.tallies[record.step]);
                tally.n += 1;
                tally.total += response;
                tally.slowest = tally.slowest.max(response);
                tally.at_memory_speed += u64::from(response < step.memory_time);
                self.bytes_moved += plan.files[step.file].size as u64;
            }
        }
    }

    fn format(&self, plan: &Plan, record: &Record, response: Nanos, text: &mut Vec<u8>) {
        let (before_offset, after_offset) = &self.cells[record.step];
        for number in [record.round, record.rank as u64] {
            push_integer(text, number);
            text.push(b',');
        }
        text.extend_from_slice(plan.targets[record.target].cells.as_bytes());
        text.extend_from_slice(before_offset.as_bytes());
        push_integer(text, record.offset);
        text.extend_from_slice(after_offset.as_bytes());
        let Timing { open, sync, close, .. } = record.timing;
        for time in [record.start - self.origin.unwrap_or(0), response, open, sync, close] {
            push_seconds(text, time);
            text.push(b',');
        }
        match record.fault {
            Some(Fault::Failed(errno)) => text.extend_from_slice(format!("{errno:?}").as_bytes()),
            Some(Fault::TimedOut) => text.extend_from_slice(b"timeout"),
            None => (),
        }
        text.push(b'\n');
    }
}

#[inline]
fn push_integer(text: &mut Vec<u8>, number: u64) {
    text.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
}

#[inline]
fn push_seconds(text: &mut Vec<u8>, time: Nanos) {
    if time == 0 {
        return text.push(b'0');
    }
    push_integer(text, time / SECOND);
    // A leading 1 keeps the fraction's zeros, and then becomes the point.
    let point = text.len();
    push_integer(text, SECOND + time % SECOND);
    text[point] = b'.';
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_are_exact_to_the_nanosecond() {
        let cases =
            [(0, "0"), (1, "0.000000001"), (SECOND, "1.000000000"), (86_400_050_000_000, "86400.050000000")];
        for (time, expected) in cases {
            let mut text = Vec::new();
            push_seconds(&mut text, time);
            assert_eq!(text, expected.as_bytes());
        }
    }
}
