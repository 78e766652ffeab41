//! The threads that transfer the parts of a split request.

use std::io;
use std::thread;

use super::in_flight::InFlight;
use super::samples::Record;
use super::state::{ProbeState, STACK_BYTES};
use crate::clock;
use crate::executor::Handle;
use crate::payload::Payload;
use crate::team::{LEADER, Threads};

pub struct Part {
    pub index: usize,
    pub handle: Handle,
    pub payload: Payload,
    pub record: Record,
    /// The record's place among those in flight.
    pub entry: usize,
    pub outcome: io::Result<()>,
}

/// A rank's threads: itself for the first part, and one more for each other part.
pub struct PartThreads {
    threads: Threads<Part, Part>,
    run: &'static ProbeState,
    in_flight: &'static InFlight,
}

impl PartThreads {
    pub fn start(
        size: usize,
        run: &'static ProbeState,
        in_flight: &'static InFlight,
    ) -> io::Result<&'static Self> {
        let part_threads: &Self = Box::leak(Box::new(Self { threads: Threads::new(size), run, in_flight }));
        for index in 1..size {
            thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
                loop {
                    part_threads.transfer(part_threads.threads.next_order(index));
                }
            })?;
        }
        Ok(part_threads)
    }

    fn transfer(&self, mut part: Part) {
        let Part { handle, payload, record, .. } = &mut part;
        record.start = self.run.since_origin(clock::now());
        part.outcome = handle.transfer(payload.room(record.bytes), record.offset, &mut record.timing);
        self.in_flight.correct(part.entry, part.record, &part.outcome);
        self.threads.answer(part.index, part);
    }

    pub fn transfer_all(&self, parts: Vec<Part>) -> Vec<Part> {
        // The rank's own part comes last, since it cannot hand out others while it waits for that.
        for part in parts.into_iter().rev() {
            match part.index {
                LEADER => self.transfer(part),
                index => self.threads.send(index, part),
            }
        }
        self.threads.gather();
        let mut parts = self.threads.answers();
        parts.sort_unstable_by_key(|part| part.index);
        parts
    }
}
