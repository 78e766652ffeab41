//! Turns one thread's events into records.

use std::collections::HashSet;
use std::io;
use std::path::Path;

use longpole_trace::Nanos;

use super::dirtying::Dirtying;
use super::events::{Events, Sample};
use super::log::FaultLog;
use super::{LARGEST_FOLIO, Watched};
use crate::page_bytes;
use crate::raw::Raw;

/// Asking whether a thread has ended costs more than looking at its ring.
const DRAINS_BETWEEN_CHECKS: u32 = 64;

pub struct ThreadFaults {
    events: Events,
    log: FaultLog,
    drains: u32,
    /// The last sample's time, and whether some were lost since.
    last: (Nanos, bool),
    /// The time and address of a fault that has not ended.
    begun: Option<(Nanos, u64)>,
    dirtying: Dirtying,
    /// A write fault may dirty a whole folio, and further faults on those pages then dirty nothing.
    pages_dirtied_ahead: u64,
}

impl ThreadFaults {
    pub fn new(pid: u64, thread: u64, taken: usize, spool: &Path) -> io::Result<Self> {
        let (events, dirtying) = (Events::new(thread, thread == pid, taken)?, Dirtying::new(pid, thread));
        let (drains, last, begun, pages_dirtied_ahead) = Default::default();
        Ok(Self {
            events,
            log: FaultLog::new(thread, spool),
            drains,
            last,
            begun,
            dirtying,
            pages_dirtied_ahead,
        })
    }

    pub fn locked_bytes(&self) -> usize {
        self.events.ring_bytes + page_bytes() as usize
    }

    /// False once the thread has ended.
    pub fn drain(&mut self, watched: &Watched) -> bool {
        self.drains += 1;
        let has_ended = self.drains.is_multiple_of(DRAINS_BETWEEN_CHECKS) && self.events.has_ended();
        // Each has its start and end, and no address if it stands for lost samples.
        let mut faults = Vec::new();
        self.events.take(|sample| {
            let (Sample::Began { time, address } | Sample::Ended { time, address }) = sample else {
                return self.last.1 = true;
            };
            if let (since @ 1.., true) = std::mem::replace(&mut self.last, (time, false)) {
                faults.push((since, time, None));
            }
            let begun = self.begun.take().filter(|&(_, at)| at == address);
            match sample {
                Sample::Began { .. } => self.begun = Some((time, address)),
                _ if watched.end_of(address).is_some() => {
                    faults.push((begun.map_or(time, |(start, _)| start), time, Some(address)))
                }
                _ => (),
            }
        });
        let writes = watched.may_be_written && !faults.is_empty() && self.were_writes(faults.len() as u64);
        // A page that faults again at once was read the first time.
        let (thread, mut later_pages) = (self.log.thread, HashSet::new());
        let mut fault = |address: u64| {
            let writes = writes && later_pages.insert(address / page_bytes());
            Raw::Fault { thread, address: address as i64, length: 0, writes: writes.into() }
        };
        let record = |(start, end, address): (_, _, Option<u64>)| {
            (start, end, address.map_or(Raw::FaultsLost { thread }, &mut fault))
        };
        let mut records = Vec::from_iter(faults.into_iter().rev().map(record));
        records.reverse();
        self.log.append(&records);
        !has_ended
    }

    /// Whether most of the thread's last `faults` were.
    fn were_writes(&mut self, faults: u64) -> bool {
        let pages = self.pages_dirtied_ahead + self.dirtying.take_bytes() / page_bytes();
        self.pages_dirtied_ahead = pages.saturating_sub(faults).min(LARGEST_FOLIO / page_bytes());
        2 * pages >= faults
    }
}
