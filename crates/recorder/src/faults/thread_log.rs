//! Turns one thread's samples into records.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use longpole_trace::Nanos;

use super::Watched;
use super::events::{Events, Sample};
use crate::page_bytes;
use crate::raw::{Raw, layout_hash};
use crate::spool::mark_loss;

/// A write fault may dirty this much at once, and further faults on those pages then dirty nothing.
const LARGEST_FOLIO: u64 = 2 << 20;
/// Asking whether a thread has ended costs more than looking at its ring.
const DRAINS_BETWEEN_CHECKS: u32 = 64;

pub struct ThreadLog {
    events: Events,
    thread: u64,
    spool: PathBuf,
    file: Option<File>,
    drains: u32,
    /// The last sample's time, and whether some were lost since.
    last: (Nanos, bool),
    /// The time and address of a fault that has not ended.
    begun: Option<(Nanos, u64)>,
    dirtying: Dirtying,
}

impl ThreadLog {
    pub fn new(pid: u64, thread: u64, taken: usize, spool: &Path) -> io::Result<Self> {
        let (events, dirtying) = (Events::new(thread, taken)?, Dirtying::new(pid, thread));
        let (file, drains, last, begun) = Default::default();
        Ok(Self { events, thread, spool: spool.to_owned(), file, drains, last, begun, dirtying })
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
                _ if watched.includes(address) => {
                    faults.push((begun.map_or(time, |(start, _)| start), time, Some(address)))
                }
                _ => (),
            }
        });
        let writes = watched.may_be_written && self.dirtying.explains(faults.len() as u64);
        if self.write(&faults, writes).is_err() {
            mark_loss(&self.spool);
        }
        !has_ended
    }

    fn write(&mut self, faults: &[(Nanos, Nanos, Option<u64>)], writes: bool) -> io::Result<()> {
        let Some((first, ..)) = faults.first() else { return Ok(()) };
        let (mut bytes, thread) = (Vec::new(), self.thread as i64);
        for &(start, end, address) in faults {
            let fault = |address| Raw::Fault { thread, address: address as i64, writes: writes.into() };
            address.map_or(Raw::FaultsLost { thread }, fault).encode(start, end, &mut bytes);
        }
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(File::create_new(
                self.spool.join(format!("{first}-0-{thread}-{}.raw", layout_hash())),
            )?),
        };
        file.write_all(&bytes)
    }
}

/// A sample does not say whether its fault wrote. But the kernel counts the bytes that each thread makes dirty,
/// and those that it passes to `write`. The difference went through mappings.
struct Dirtying {
    path: String,
    counted: i64,
    unexplained_pages: u64,
}

impl Dirtying {
    fn new(pid: u64, thread: u64) -> Self {
        let mut new =
            Self { path: format!("/proc/{pid}/task/{thread}/io"), counted: 0, unexplained_pages: 0 };
        new.counted = new.count().unwrap_or(0);
        new
    }

    fn count(&self) -> Option<i64> {
        let text = fs::read_to_string(&self.path).ok()?;
        let field = |label| text.lines().find_map(|line| line.strip_prefix(label)?.parse::<i64>().ok());
        Some(field("write_bytes: ")? - field("wchar: ")?)
    }

    /// Whether most of the thread's last `faults` were writes.
    fn explains(&mut self, faults: u64) -> bool {
        let Some(count) = Some(()).filter(|()| faults > 0).and_then(|()| self.count()) else { return false };
        let dirtied = (count - std::mem::replace(&mut self.counted, count)).max(0) as u64;
        let pages = self.unexplained_pages + dirtied / page_bytes();
        self.unexplained_pages = pages.saturating_sub(faults).min(LARGEST_FOLIO / page_bytes());
        2 * pages >= faults
    }
}
