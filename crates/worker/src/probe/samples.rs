//! Records, and the rows of CSV that they become.

use longpole_samples::Row;
use nix::errno::Errno;
use serde::{Deserialize, Serialize};

use super::plan::Plan;
use super::tally::Tally;
use crate::clock::Nanos;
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
        let Timing { open, sync, close, .. } = record.timing;
        let error = match record.fault {
            Some(Fault::Failed(errno)) => &format!("{:?}", Errno::from_raw(errno)),
            Some(Fault::TimedOut) => "timeout",
            None => "",
        };
        let row = Row {
            round: Some(record.round),
            rank: rank as u64,
            host: &plan.hosts[plan.processes[process]],
            target,
            op: &step.op,
            is_part: record.role == Role::Part,
            bytes: record.bytes as u64,
            offset: record.offset,
            conditions: &step.conditions,
            start: record.start - self.origin.unwrap_or(0),
            response: record.response(),
            open,
            sync,
            close,
            error,
        };
        row.write(text);
    }
}
