//! What the ranks of one process share.

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use longpole_mpi::Hints;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use parking_lot::Mutex;

use super::assignment::Assignment;
use super::held_files::HeldFiles;
use super::in_flight::InFlight;
use super::log::Log;
use super::orders::{Cursor, Order, Report};
use super::plan::Plan;
use crate::clock::{self, Nanos};
use crate::failure::Failure;
use crate::sample_file::SAVE;
use crate::scratch::{self, Scratch};
use crate::team::{Link, Team};
use crate::watchdog::Heartbeat;

pub const STACK_BYTES: usize = 256 << 10;
/// For the samples, the pipes and MPI.
const OTHER_OPEN_FILES: u64 = 128;

/// It is never dropped, because a stuck rank cannot be joined.
pub struct ProbeState {
    pub plan: Plan,
    pub deadline: Nanos,
    /// When this process left the first barrier. Threads have one clock, and need none.
    pub origin: OnceLock<Nanos>,
    pub link: Option<&'static Link>,
    pub team: Team<Order, Report>,
    pub assignment: Assignment,
    pub hints: Option<Hints>,
    /// One for each rank in this process.
    pub in_flight: Vec<InFlight>,
    /// One for each target.
    pub scratch: Vec<Scratch>,
    pub most_open: usize,
    pub held: HeldFiles,
    pub log: Log,
    pub log_heartbeat: Heartbeat,
    pub set_up_bytes: AtomicU64,
    pub at_limit: AtomicBool,
    pub ignored_hints: Mutex<Vec<String>>,
    /// The first, which ends the run.
    pub failure: OnceLock<Failure>,
}

impl ProbeState {
    pub fn start(plan: Plan, link: Option<&'static Link>) -> &'static Self {
        // Files held open can outnumber the usual soft limit. If this fails, so will an open, clearly.
        let _ = getrlimit(Resource::RLIMIT_NOFILE)
            .map(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
        link.inspect(|link| link.set_timeout(plan.timeout));
        let open_files = getrlimit(Resource::RLIMIT_NOFILE).map_or(u64::MAX, |(soft, _)| soft);
        let most_open = open_files.saturating_sub(OTHER_OPEN_FILES) as usize;
        // A climb has files for levels that it may never reach, so it holds only as many as it can.
        let most_held =
            if plan.climbs.is_empty() { usize::MAX } else { most_open.saturating_sub(plan.threads) };
        let name = plan.scratch.as_ref().unwrap_or(&scratch::NAME);
        Box::leak(Box::new(Self {
            deadline: clock::now().saturating_add(plan.duration),
            origin: OnceLock::new(),
            link,
            team: Team::new(link, plan.threads),
            assignment: Assignment::new(&plan.processes, link.is_some()),
            hints: link.map(|link| Hints::new(&link.world, &plan.hints)),
            in_flight: (0..plan.threads).map(|_| InFlight::default()).collect(),
            scratch: plan.targets.iter().map(|target| Scratch::within(&target.directory, name)).collect(),
            most_open,
            held: HeldFiles::new(most_held),
            log: Log::new(&plan, link.is_some()),
            log_heartbeat: Heartbeat::default(),
            set_up_bytes: AtomicU64::new(0),
            at_limit: AtomicBool::new(false),
            ignored_hints: Mutex::default(),
            failure: OnceLock::new(),
            plan,
        }))
    }

    #[inline]
    pub fn since_origin(&self, time: Nanos) -> Nanos {
        time - self.origin.get().unwrap_or(&0)
    }

    /// The leader records what the ranks report. Returns the number of requests, and the lanes filled.
    pub fn record_reports(&self, reports: Vec<Report>) -> (u64, Vec<Cursor>) {
        let (mut records, mut filled) = (Vec::new(), Vec::new());
        for report in reports {
            if records.is_empty() {
                records = report.records
            } else {
                records.extend(report.records)
            }
            filled.extend(report.filled);
            self.set_up_bytes.fetch_add(report.set_up_bytes, Relaxed);
            self.at_limit.fetch_or(report.at_limit, Relaxed);
            self.ignored_hints.lock().extend(report.ignored_hints);
            report.failure.into_iter().for_each(|failure| self.fail(failure));
        }
        (self.log.add(&self.plan, &mut records), filled)
    }

    pub fn with_log(&self, write: impl FnOnce(&Log) -> io::Result<()>) {
        self.log_heartbeat.beat();
        if let Err(error) = write(&self.log) {
            self.fail(Failure::new(SAVE, &self.plan.output.path, &error));
        }
        self.log_heartbeat.rest();
    }

    pub fn fail(&self, failure: Failure) {
        self.failure.get_or_init(|| failure);
    }

    pub fn fail_in(&self, target: usize, action: &str, error: &io::Error) {
        self.fail(Failure::new(action, &self.plan.targets[target].directory, error));
    }

    #[inline]
    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }
}
