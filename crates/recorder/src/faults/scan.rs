//! Infers a process's faults from repeated looks at its page table, where the kernel's events are forbidden.
//!
//! The pages are exact. Their order is known from one look to the next, and the time in faults is that for
//! which the looks found a thread waiting for storage.

use std::collections::{BTreeMap, VecDeque};
use std::fs;
use std::io;
use std::ops::Range;
use std::path::Path;

use longpole_trace::Nanos;

use super::dirtying::Dirtying;
use super::log::FaultLog;
use super::page_table::{PageTable, Run};
use super::{LARGEST_FOLIO, Watched};
use crate::hosts::clock;
use crate::page_bytes;
use crate::raw::Raw;

/// A wait is no fault's if no page has appeared so many looks after it.
const LOOKS_AFTER_A_WAIT: u32 = 4;
/// A run is recorded in pieces as large as a fault usually maps.
const PIECE: u64 = 64 << 10;

pub struct Scan {
    pid: u64,
    pub table: PageTable,
    threads: BTreeMap<u64, Thread>,
    looked: Nanos,
}

struct Thread {
    /// Its folder in /proc.
    folder: String,
    log: FaultLog,
    faults: u64,
    /// Those that the last look found.
    new_faults: u64,
    /// Its time waiting for storage that no page has yet, and when it was last seen at that.
    wait: (Nanos, Nanos),
    looks_since_wait: u32,
    /// Its time off the processor as of that sight, unless it has slept since.
    time_off: Option<Nanos>,
    /// The address after its last run.
    reached: u64,
    runs: Vec<Run>,
    dirtying: Dirtying,
    /// What it has touched in writable mappings, and is not known to have changed.
    unchanged: VecDeque<Range<u64>>,
    dirtied_ahead: u64,
}

impl Scan {
    pub fn new(pid: u64, watched: &Watched) -> io::Result<Self> {
        let table = PageTable::open(pid, watched)?;
        Ok(Self { pid, table, threads: BTreeMap::new(), looked: clock::now() as Nanos })
    }

    pub fn add_thread(&mut self, id: u64, spool: &Path) {
        self.threads.entry(id).or_insert_with(|| Thread::new(self.pid, id, spool));
    }

    /// Before a new mapping: no earlier wait was for its pages.
    pub fn forget_waits(&mut self) {
        self.threads.values_mut().filter(|one| one.looks_since_wait > 0).for_each(|one| one.wait = (0, 0));
    }

    pub fn remove(&mut self, addresses: Range<u64>) {
        for thread in self.threads.values_mut() {
            thread.unchanged.retain(|run| !addresses.contains(&run.start));
        }
        self.table.remove(addresses);
    }

    /// False once the process has ended, or has begun another program.
    pub fn look(&mut self) -> bool {
        let now = clock::now() as Nanos;
        let since = std::mem::replace(&mut self.looked, now);
        if !self.table.is_empty() {
            self.threads.retain(|_, thread| thread.look(since, now).is_some());
            if self.threads.values().any(|thread| thread.new_faults > 0) {
                self.table.new_runs().into_iter().for_each(|run| self.assign(run));
            }
            self.threads.values_mut().for_each(|thread| thread.record(now));
        }
        self.table.is_current()
    }

    /// To a thread that had faults: the one whose last run it goes on from, or else the least explained.
    fn assign(&mut self, run: Run) {
        let likelihood = |one: &&mut Thread| {
            let is_next = (one.reached..one.reached + LARGEST_FOLIO).contains(&run.addresses.start);
            (is_next, one.wait.0 > 0 && one.runs.is_empty(), one.new_faults / (one.runs.len() as u64 + 1))
        };
        let faulted = self.threads.values_mut().filter(|thread| thread.new_faults > 0);
        if let Some(thread) = faulted.max_by_key(likelihood) {
            thread.reached = run.addresses.end;
            thread.runs.push(run);
        }
    }
}

impl Thread {
    fn new(pid: u64, id: u64, spool: &Path) -> Self {
        Self {
            folder: format!("/proc/{pid}/task/{id}"),
            log: FaultLog::new(id, spool),
            faults: 0,
            new_faults: 0,
            wait: (0, 0),
            looks_since_wait: 0,
            time_off: None,
            reached: 0,
            runs: Vec::new(),
            dirtying: Dirtying::new(pid, id),
            unchanged: VecDeque::new(),
            dirtied_ahead: 0,
        }
    }

    /// None once it has ended.
    fn look(&mut self, since: Nanos, now: Nanos) -> Option<()> {
        let read = |name| fs::read_to_string(format!("{}/{name}", self.folder)).ok();
        let stat = read("stat")?;
        let fields = Vec::from_iter(stat.rsplit_once(") ")?.1.split(' ').take(11));
        let &[state, .., minor, _, major, _] = &fields[..] else { return None };
        let faults = minor.parse::<u64>().ok()? + major.parse::<u64>().ok()?;
        self.new_faults = faults.saturating_sub(std::mem::replace(&mut self.faults, faults));
        // Only FUSE lets any signal end a wait for a page.
        let waits_for_fuse =
            || state == "S" && read("wchan").is_some_and(|name| name == "request_wait_answer");
        if matches!(state, "D" | "I") || waits_for_fuse() {
            // Between two sights of a wait, the scheduler's count is exact.
            let ran = read("schedstat").and_then(|text| text.split(' ').next()?.parse().ok());
            let time_off = ran.filter(|&ran| ran > 0).map(|ran| now.saturating_sub(ran));
            let both = time_off.zip(std::mem::replace(&mut self.time_off, time_off));
            let waited = both.map_or(now - since, |(new, old)| new.saturating_sub(old));
            (self.wait, self.looks_since_wait) = ((self.wait.0 + waited, now), 0);
        } else {
            self.time_off.take_if(|_| state != "R" || self.looks_since_wait >= LOOKS_AFTER_A_WAIT);
            self.looks_since_wait = self.looks_since_wait.saturating_add(1);
            if self.looks_since_wait > LOOKS_AFTER_A_WAIT {
                self.wait = (0, 0);
            }
        }
        Some(())
    }

    fn record(&mut self, now: Nanos) {
        let pieces = |(Range { start, end }, writes): (Range<u64>, bool)| {
            (start..end).step_by(PIECE as usize).map(move |at| (at..end.min(at + PIECE), writes))
        };
        let transfers = Vec::from_iter(self.transfers().into_iter().flat_map(pieces));
        if transfers.is_empty() {
            return;
        }
        // The last sight of a wait is certainly before the thread's next call.
        let (waited, end) =
            Some(std::mem::take(&mut self.wait)).filter(|wait| wait.0 > 0).unwrap_or((0, now));
        let (count, thread) = (transfers.len() as u64, self.log.thread);
        let time = |index| end - waited + waited * index / count;
        let record = |(index, (Range { start, end }, writes)): (u64, (Range<u64>, bool))| {
            let (address, length, writes) = (start as i64, (end - start) as i64, writes.into());
            (time(index), time(index + 1), Raw::Fault { thread, address, length, writes })
        };
        self.log.append(&Vec::from_iter((0..).zip(transfers).map(record)));
    }

    /// The addresses of its new runs, and of earlier ones that it has changed since. Each says if it wrote.
    fn transfers(&mut self) -> Vec<(Range<u64>, bool)> {
        let runs = std::mem::take(&mut self.runs);
        let may_write = runs.iter().any(|run| run.writable) || !self.unchanged.is_empty();
        let mut dirtied = std::mem::take(&mut self.dirtied_ahead);
        if may_write && self.new_faults > 0 {
            dirtied += self.dirtying.take_bytes().next_multiple_of(page_bytes());
        }
        let mut transfers = Vec::new();
        for Run { addresses, writable } in runs {
            let bytes = addresses.end - addresses.start;
            let writes = writable && 2 * dirtied >= bytes;
            if writes {
                dirtied = dirtied.saturating_sub(bytes);
            } else if writable {
                self.unchanged.push_back(addresses.clone());
            }
            transfers.push((addresses, writes));
        }
        // Which of the pages that it had read is not known, only how many.
        while let Some(oldest) = self.unchanged.front_mut().filter(|_| dirtied > 0) {
            let changed = oldest.start..oldest.end.min(oldest.start + dirtied);
            (dirtied, oldest.start) = (dirtied - (changed.end - changed.start), changed.end);
            if oldest.is_empty() {
                self.unchanged.pop_front();
            }
            transfers.push((changed, true));
        }
        self.dirtied_ahead = dirtied.min(LARGEST_FOLIO);
        transfers
    }
}
