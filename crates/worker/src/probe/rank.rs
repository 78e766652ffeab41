//! What every rank does: get ready, wait for the others, and make its requests.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::Run;
use super::files::Lane;
use super::plan::FileKind;
use super::samples::{Fault, Record};
use crate::clock::Nanos;
use crate::executor::{Op, Timing};
use crate::interrupt;
use crate::payload::Payload;
use crate::protocol::errno;
use crate::watchdog::Pulse;

/// One step's turn: a single round, or several with no barrier between them.
#[derive(Clone, Copy)]
pub struct Turn {
    pub step: usize,
    /// How many turns this step has had.
    pub visit: u64,
    pub first_round: u64,
    pub rounds: u64,
}

/// Where a rank leaves its work, so that none is lost if the rank gets stuck.
#[derive(Default)]
#[repr(align(128))] // No cache line is shared between ranks.
pub struct Desk {
    pub pulse: Pulse,
    pub target: AtomicUsize,
    /// A request is entered as timed out before it starts, and corrected when it returns.
    pub records: Mutex<Vec<Record>>,
}

pub struct Rank<'a> {
    run: &'a Run,
    number: usize,
    desk: &'a Desk,
    payload: Payload,
}

impl<'a> Rank<'a> {
    pub fn new(run: &'a Run, number: usize) -> io::Result<Self> {
        let payload = Payload::new(run.plan.payload_bytes(number))?;
        Ok(Self { run, number, desk: &run.desks[number], payload })
    }

    pub fn take(&mut self, turn: Turn) {
        let run = self.run;
        let step = &run.plan.steps[turn.step];
        let kind = &run.plan.files[step.file];
        let mut lane = run.lanes[step.file][run.plan.lane(step, turn.visit, self.number)].lock();
        self.desk.target.store(lane.target, Relaxed);
        let mut ended = 0;
        for round in turn.first_round..turn.first_round + turn.rounds {
            self.prepare(kind, &mut lane);
            if round == turn.first_round {
                run.team.barrier(step.concurrency);
            } else if interrupt::requested() || ended >= run.deadline {
                break;
            }
            if run.has_failed() {
                break;
            }
            ended = self.request(kind, &mut lane, turn.step, round);
        }
    }

    fn prepare(&mut self, kind: &FileKind, lane: &mut Lane) {
        let (run, pulse) = (self.run, &self.desk.pulse);
        if !lane.is_ready(kind) {
            let fill_until = pulse.beat().saturating_add(run.plan.fill_time).min(run.deadline);
            let prepared = lane.prepare(kind, &mut self.payload, |bytes| {
                run.set_up_bytes.fetch_add(bytes as u64, Relaxed);
                pulse.beat() < fill_until && !interrupt::requested() && !run.has_failed()
            });
            pulse.rest();
            if let Err(error) = prepared {
                run.fail_in(lane.target, "prepare a file in", &error);
            }
        }
        if kind.op == Op::Write {
            self.payload.fresh(kind.size);
        }
    }

    /// Returns when the request ended, nearly, without another look at the clock.
    fn request(&mut self, kind: &FileKind, lane: &mut Lane, step: usize, round: u64) -> Nanos {
        let mut record = Record {
            round,
            rank: self.number,
            step,
            target: lane.target,
            offset: lane.next_offset(kind),
            start: self.desk.pulse.beat(),
            timing: Timing::default(),
            fault: Some(Fault::TimedOut),
        };
        self.desk.records.lock().push(record);
        let outcome = lane.request(kind, self.payload.room(kind.size), record.offset, &mut record.timing);
        self.desk.pulse.rest();
        record.fault = outcome.as_ref().err().map(|error| Fault::Failed(errno(error)));
        // The entry is gone if the watchdog has given this request up.
        if let Some(entry) = self.desk.records.lock().last_mut() {
            *entry = record;
        }
        if let Err(error) = outcome {
            self.run.fail_in(lane.target, if kind.op == Op::Write { "write in" } else { "read in" }, &error);
        }
        record.start + record.timing.total()
    }
}
