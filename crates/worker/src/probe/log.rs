//! Carries records from the ranks' desks to the sample file, in constant memory.

use std::io;

use parking_lot::Mutex;

use super::output::SampleFile;
use super::plan::Plan;
use super::rank::Desk;
use super::samples::{Record, Rows, Tally};
use crate::clock::{Nanos, SECOND};

const SAVE_BYTES: usize = 256 << 10;

/// The two halves have a lock each, so that the counts can be read while a write hangs.
pub struct Log {
    ledger: Mutex<Ledger>,
    file: Mutex<Option<SampleFile>>,
}

struct Ledger {
    rows: Rows,
    records: Vec<Record>,
    unsaved: Vec<u8>,
    saved_at: Nanos,
    counts: Counts,
    sealed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub recorded: u64,
    pub saved: u64,
    pub bytes_moved: u64,
}

impl Log {
    pub fn new(plan: &Plan) -> Self {
        let ledger = Ledger {
            rows: Rows::new(plan),
            records: Vec::new(),
            unsaved: Vec::new(),
            saved_at: 0,
            counts: Counts::default(),
            sealed: false,
        };
        Self { ledger: Mutex::new(ledger), file: Mutex::new(None) }
    }

    pub fn open(&self, plan: &Plan) -> io::Result<()> {
        let file = SampleFile::create(&plan.output)?;
        *self.file.lock() = Some(file);
        Ok(())
    }

    /// Takes the records from `desks`. Returns their number, and whether it is time to save.
    #[inline]
    pub fn collect(&self, plan: &Plan, desks: &[Desk], now: Nanos) -> (u64, bool) {
        let ledger = &mut *self.ledger.lock();
        if ledger.sealed {
            return (0, false);
        }
        for desk in desks {
            ledger.records.append(&mut desk.records.lock());
        }
        let count = ledger.records.len() as u64;
        ledger.rows.append(plan, &mut ledger.records, now, &mut ledger.unsaved);
        ledger.records.clear();
        ledger.counts.recorded += count;
        ledger.counts.bytes_moved = ledger.rows.bytes_moved;
        let due = ledger.unsaved.len() >= SAVE_BYTES
            || now.saturating_add(plan.interval) >= ledger.saved_at + SECOND;
        if due {
            ledger.saved_at = now;
        }
        (count, due)
    }

    /// From here on, a rank that comes back to life adds nothing.
    pub fn seal(&self) {
        self.ledger.lock().sealed = true;
    }

    /// Rows that cannot be written are kept for the next call.
    pub fn save(&self) -> io::Result<()> {
        let mut file = self.file.lock();
        let (text, recorded) = {
            let ledger = self.ledger.lock();
            (ledger.unsaved.clone(), ledger.counts.recorded)
        };
        if let Some(file) = file.as_mut().filter(|_| !text.is_empty()) {
            file.append(&text)?;
            let mut ledger = self.ledger.lock();
            ledger.unsaved.drain(..text.len());
            ledger.counts.saved = recorded;
        }
        Ok(())
    }

    pub fn close(&self) -> io::Result<()> {
        self.save()?;
        self.file.lock().take().map_or(Ok(()), SampleFile::close)
    }

    pub fn counts(&self) -> Counts {
        self.ledger.lock().counts
    }

    pub fn tallies(&self) -> Vec<Tally> {
        self.ledger.lock().rows.tallies.clone()
    }
}
