//! Carries records to the sample file, in constant memory.

use std::io;

use parking_lot::Mutex;

use super::plan::Plan;
use super::samples::{Record, Rows};
use super::tally::Summary;
use crate::clock::{Nanos, SECOND};
use crate::protocol::Event;
use crate::sample_file::SampleFile;

const SAVE_BYTES: usize = 256 << 10;

/// The two halves have a lock each, so that the counts can be read while a write hangs.
pub struct Log {
    buffer: Mutex<RowBuffer>,
    /// Rows go to the process that started the launcher, whose files rank 0 may not see.
    streams: bool,
    sink: Mutex<Option<Sink>>,
}

enum Sink {
    File(SampleFile),
    Stream,
}

struct RowBuffer {
    rows: Rows,
    unsaved: Vec<u8>,
    saved_at: Nanos,
    counts: Counts,
    sealed: bool,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub requests: u64,
    pub recorded: u64,
    pub saved: u64,
    pub bytes_moved: u64,
}

impl Log {
    pub fn new(plan: &Plan, streams: bool) -> Self {
        let buffer = RowBuffer {
            rows: Rows::new(plan, streams),
            unsaved: Vec::new(),
            saved_at: 0,
            counts: Counts::default(),
            sealed: false,
        };
        Self { buffer: Mutex::new(buffer), streams, sink: Mutex::new(None) }
    }

    pub fn open(&self, plan: &Plan) -> io::Result<()> {
        let sink = if self.streams { Sink::Stream } else { Sink::File(SampleFile::create(&plan.output)?) };
        *self.sink.lock() = Some(sink);
        Ok(())
    }

    /// Returns the number of requests among the records.
    pub fn add(&self, plan: &Plan, records: &mut [Record]) -> u64 {
        let buffer = &mut *self.buffer.lock();
        if buffer.sealed {
            return 0;
        }
        let requests = buffer.rows.append(plan, records, &mut buffer.unsaved);
        buffer.counts.requests += requests;
        buffer.counts.recorded += records.len() as u64;
        buffer.counts.bytes_moved = buffer.rows.bytes_moved;
        requests
    }

    /// Whether it is time to save. A launcher kills every rank when one dies, so streams cannot wait as long.
    pub fn is_due(&self, now: Nanos, pause: Nanos) -> bool {
        let (buffer, period) = (&mut *self.buffer.lock(), if self.streams { SECOND / 4 } else { SECOND });
        let due = buffer.unsaved.len() >= SAVE_BYTES || now.saturating_add(pause) >= buffer.saved_at + period;
        if due {
            buffer.saved_at = now;
        }
        due
    }

    /// From here on, a rank that comes back to life adds nothing.
    pub fn seal(&self) {
        self.buffer.lock().sealed = true;
    }

    /// Rows that cannot be written are kept for the next call.
    pub fn save(&self) -> io::Result<()> {
        let mut sink = self.sink.lock();
        let (text, recorded) = {
            let buffer = self.buffer.lock();
            (buffer.unsaved.clone(), buffer.counts.recorded)
        };
        match sink.as_mut().filter(|_| !text.is_empty()) {
            Some(Sink::File(file)) => file.append(&text)?,
            Some(Sink::Stream) => Event::Rows(String::from_utf8_lossy(&text)).send(),
            None => return Ok(()),
        }
        let mut buffer = self.buffer.lock();
        buffer.unsaved.drain(..text.len());
        buffer.counts.saved = recorded;
        Ok(())
    }

    pub fn close(&self) -> io::Result<()> {
        self.save()?;
        match self.sink.lock().take() {
            Some(Sink::File(file)) => file.close(),
            _ => Ok(()),
        }
    }

    pub fn counts(&self) -> Counts {
        self.buffer.lock().counts
    }

    pub fn summaries(&self) -> Vec<Summary> {
        self.buffer.lock().rows.tallies.iter().map(|tally| tally.summary()).collect()
    }
}
