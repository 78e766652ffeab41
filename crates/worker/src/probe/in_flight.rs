//! Where a rank keeps its work, so that none is lost if the rank gets stuck.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;

use super::samples::{Fault, Record, Role};
use crate::clock::Nanos;
use crate::failure::errno;
use crate::watchdog::Heartbeat;

#[derive(Default)]
#[repr(align(128))] // No cache line is shared between ranks.
pub struct InFlight {
    pub heartbeat: Heartbeat,
    target: AtomicUsize,
    records: Mutex<Vec<Record>>,
}

impl InFlight {
    /// Says that a call to `target` begins now.
    #[inline]
    pub fn begin_call(&self, target: usize) -> Nanos {
        self.target.store(target, Relaxed);
        self.heartbeat.beat()
    }

    /// A request is entered as timed out before it starts, and corrected when it returns.
    #[inline]
    pub fn enter(&self, record: Record) -> usize {
        let mut records = self.records.lock();
        records.push(Record { fault: Some(Fault::TimedOut), ..record });
        records.len() - 1
    }

    #[inline]
    pub fn correct(&self, entry: usize, record: Record, outcome: &io::Result<()>) {
        let fault = outcome.as_ref().err().map(|error| Fault::Failed(errno(error) as i32));
        // The entry is gone if the watchdog has given this request up.
        if let Some(entry) = self.records.lock().get_mut(entry) {
            *entry = Record { fault, ..record };
        }
    }

    pub fn note_closing(&self, time: Nanos) {
        if let Some(last) = self.records.lock().last_mut() {
            last.timing.close = time;
        }
    }

    pub fn take_records(&self) -> Vec<Record> {
        // The list keeps its memory for the next turn.
        self.records.lock().drain(..).collect()
    }

    /// The records of a rank that is given up `now`, which ends those that are still under way.
    pub fn take_unreported(&self, now: Nanos) -> Vec<Record> {
        let mut records = self.take_records();
        for record in records.iter_mut().filter(|record| record.fault == Some(Fault::TimedOut)) {
            record.timing.transfer = now.saturating_sub(record.start);
        }
        records
    }

    /// The target that the rank is waiting for.
    pub fn awaited_target(&self) -> usize {
        let is_open_part =
            |record: &&Record| record.role == Role::Part && record.fault == Some(Fault::TimedOut);
        self.records.lock().iter().find(is_open_part).map_or(self.target.load(Relaxed), |part| part.target)
    }
}
