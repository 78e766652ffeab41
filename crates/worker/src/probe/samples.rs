//! Records, and the rows of CSV that they become.

use nix::errno::Errno;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::tally::Tally;
use crate::clock::{Nanos, SECOND};
use crate::executor::Timing;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fault {
    Failed(i32),
    TimedOut,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    #[default]
    Plain,
    /// A request that was split. Its parts follow it.
    Whole,
    Part,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Record {
    pub round: u64,
    pub rank: usize,
    pub step: usize,
    pub role: Role,
    pub target: usize,
    pub bytes: usize,
    pub offset: u64,
    pub start: Nanos,
    pub timing: Timing,
    pub fault: Option<Fault>,
}

impl Record {
    #[inline]
    pub fn response(&self) -> Nanos {
        self.timing.transfer + self.timing.sync
    }
}

pub struct Rows {
    /// What `start` counts from. Unless it is given, that is the first request.
    origin: Option<Nanos>,
    has_launcher: bool,
    pub tallies: Vec<Tally>,
    pub bytes_moved: u64,
}

impl Rows {
    /// Ranks under a launcher have their own clocks, and have counted from a barrier.
    pub fn new(plan: &Plan, has_launcher: bool) -> Self {
        Self {
            origin: has_launcher.then_some(0),
            has_launcher,
            tallies: vec![Tally::default(); plan.steps.len()],
            bytes_moved: 0,
        }
    }

    /// Appends a turn's records to `text`, round by round, and returns the number of requests.
    pub fn append(&mut self, plan: &Plan, records: &mut [Record], text: &mut Vec<u8>) -> u64 {
        let place = |record: &Record| (record.round, record.rank);
        if !records.is_sorted_by_key(place) {
            records.sort_by_key(place);
        }
        self.origin = self.origin.or_else(|| records.iter().map(|record| record.start).min());
        records.iter().for_each(|record| self.format(plan, record, text));
        let requests = records.chunk_by(|_, next| next.role == Role::Part);
        requests.inspect(|request| self.count(plan, &request[0], &request[1..])).count() as u64
    }

    #[inline]
    fn count(&mut self, plan: &Plan, request: &Record, parts: &[Record]) {
        if request.fault.is_none() {
            let tally = &mut self.tallies[request.step];
            tally.add(request.response(), plan.steps[request.step].memory_time);
            if let Some(slowest) = parts.iter().map(Record::response).max() {
                tally.add_overhead(request.response() - slowest);
            }
            self.bytes_moved += request.bytes as u64;
        }
    }

    #[inline]
    fn format(&self, plan: &Plan, record: &Record, text: &mut Vec<u8>) {
        let step = &plan.steps[record.step];
        let target = if record.role == Role::Whole { "*" } else { &plan.targets[record.target].cell };
        // Under a launcher, users know a process by its rank, whichever of its threads made the request.
        let (process, rank) = match self.has_launcher {
            true => (record.rank % plan.processes.len(), record.rank % plan.processes.len()),
            false => (0, record.rank),
        };
        push_numbers(text, [record.round, rank as u64]);
        push_cell(text, &plan.hosts[plan.processes[process]]);
        push_cell(text, target);
        text.extend_from_slice(step.op.as_bytes());
        push_cell(text, if record.role == Role::Part { "-part" } else { "" });
        push_numbers(text, [record.bytes as u64, record.offset]);
        push_cell(text, &step.cells);
        let Timing { open, sync, close, .. } = record.timing;
        for time in [record.start - self.origin.unwrap_or(0), record.response(), open, sync, close] {
            push_seconds(text, time);
            text.push(b',');
        }
        match record.fault {
            Some(Fault::Failed(errno)) => text.extend(format!("{:?}", Errno::from_raw(errno)).bytes()),
            Some(Fault::TimedOut) => text.extend_from_slice(b"timeout"),
            None => (),
        }
        text.push(b'\n');
    }
}

#[inline]
fn push_cell(text: &mut Vec<u8>, cell: &str) {
    text.extend_from_slice(cell.as_bytes());
    text.push(b',');
}

#[inline]
fn push_numbers(text: &mut Vec<u8>, numbers: [u64; 2]) {
    for number in numbers {
        push_integer(text, number);
        text.push(b',');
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
