//! Watches the threads of one host.
//!
//! Progress anywhere starts every thread's time afresh, as it may have released any of them.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use longpole_trace::Nanos;
use serde::{Deserialize, Serialize};

use super::settings::Limits;
use super::thread_status::{State, ThreadStatus};
use crate::pack::ThreadId;

/// Time enough for a wake-up to arrive.
const WAKING: Nanos = 2_000_000;
/// A thread in MPI has looked for its message once it has had so many turns on a core, or so much time.
const TURNS_TO_LOOK: u64 = 4;
const TIME_TO_LOOK: Nanos = 1_000_000;
/// A thread that keeps yielding its core never gets its share. It has this many times its limit.
const STARVED: Nanos = 8;

/// The least of several is true of them together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Report {
    Moved,
    Undecided,
    Blocked,
}

pub struct ThreadMonitor {
    status_files: PathBuf,
    limits: Limits,
    since: Instant,
    first: HashMap<ThreadId, ThreadStatus>,
    last: HashMap<ThreadId, ThreadStatus>,
}

impl ThreadMonitor {
    pub fn new(spool: &Path, limits: Limits) -> Self {
        let (first, last) = Default::default();
        Self { status_files: spool.join("threads"), limits, since: Instant::now(), first, last }
    }

    pub fn look(&mut self, afresh: bool) -> Report {
        let (waited, now) = (self.since.elapsed().as_nanos() as Nanos, without_sleeps(self.read_statuses()));
        let report = if afresh {
            (self.since, self.first) = (Instant::now(), now.clone());
            Report::Undecided
        } else if now.len() != self.first.len() {
            Report::Moved
        } else {
            let of_thread = |(id, now)| match (self.first.get(id), self.last.get(id)) {
                (Some(first), Some(last)) => judge([first, last, now], waited, &self.limits),
                _ => Report::Moved,
            };
            now.iter().map(of_thread).min().unwrap_or(Report::Blocked)
        };
        self.last = now;
        report
    }

    /// Those of threads that have ended are removed.
    fn read_statuses(&self) -> HashMap<ThreadId, ThreadStatus> {
        let read = |status_file: fs::DirEntry| {
            let thread = status_file.file_name().to_str()?.parse().ok()?;
            let status = ThreadStatus::read(thread, &status_file.path());
            if status.is_none() {
                let _ = fs::remove_file(status_file.path());
            }
            Some((thread, status?))
        };
        fs::read_dir(&self.status_files).into_iter().flatten().flatten().filter_map(read).collect()
    }
}

/// A script that polls runs `sleep` again and again. That is no progress, but the script's own way to sleep.
fn without_sleeps(mut threads: HashMap<ThreadId, ThreadStatus>) -> HashMap<ThreadId, ThreadStatus> {
    let sleeps = |(&id, status): (&ThreadId, &ThreadStatus)| {
        (status.may_be_sleep && threads.get(&status.parent)?.is_polling).then_some((id, status.parent))
    };
    for (sleep, script) in threads.iter().filter_map(sleeps).collect::<Vec<_>>() {
        threads.remove(&sleep);
        threads.entry(script).and_modify(|script| script.state = State::Sleeping);
    }
    threads
}

fn judge([first, last, now]: [&ThreadStatus; 3], waited: Nanos, limits: &Limits) -> Report {
    if now.progress != first.progress {
        return Report::Moved;
    }
    let (ran, turns) = (now.ran.saturating_sub(first.ran), now.turns.saturating_sub(first.turns));
    let is_asleep = now.state != State::Running;
    let is_blocked = if now.state == State::Waiting {
        // Waking without progress is how a thread passes a signal on, so it has to be found so twice.
        waited >= WAKING && last.state == State::Waiting && last.turns == now.turns
    } else if now.mpi_crossings % 2 == 1 && now.mpi_crossings == first.mpi_crossings && !now.in_call {
        waited >= limits.messaging && (is_asleep || turns >= TURNS_TO_LOOK || ran >= TIME_TO_LOOK)
    } else {
        let limit = if now.in_call { limits.calling.max(limits.computing) } else { limits.computing };
        // Waiting for a core is no sign of being blocked.
        let fair = waited.saturating_sub(now.queued.saturating_sub(first.queued));
        let had_its_chance = fair >= limit / 2 && (is_asleep || ran > 0);
        waited >= limit && (had_its_chance || waited >= STARVED * limit)
    };
    if is_blocked { Report::Blocked } else { Report::Undecided }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: Nanos = 1_000_000;
    const LIMITS: Limits = Limits { computing: 100 * MS, calling: 400 * MS, messaging: 5 * MS, holding: 0 };

    fn after(milliseconds: Nanos, now: ThreadStatus) -> Report {
        let first = ThreadStatus { mpi_crossings: now.mpi_crossings, ..ThreadStatus::default() };
        judge([&first, &now, &now], milliseconds * MS, &LIMITS)
    }

    #[test]
    fn the_limit_depends_on_what_the_thread_does() {
        let spinning = ThreadStatus { ran: 50 * MS, ..ThreadStatus::default() };
        for (status, limit) in [
            (ThreadStatus { state: State::Waiting, ..spinning }, 2),
            (ThreadStatus { mpi_crossings: 1, ..spinning }, 5),
            (spinning, 100),
            (ThreadStatus { state: State::Sleeping, ..ThreadStatus::default() }, 100),
            (ThreadStatus { in_call: true, mpi_crossings: 1, ..spinning }, 400),
        ] {
            assert_eq!(
                [after(limit - 1, status), after(limit, status)],
                [Report::Undecided, Report::Blocked]
            );
        }
    }

    #[test]
    fn a_thread_without_a_core_is_not_blocked() {
        assert_eq!(
            after(200, ThreadStatus { ran: 10 * MS, queued: 190 * MS, ..ThreadStatus::default() }),
            Report::Undecided
        );
        assert_eq!(
            after(200, ThreadStatus { mpi_crossings: 1, ..ThreadStatus::default() }),
            Report::Undecided
        );
    }
}
