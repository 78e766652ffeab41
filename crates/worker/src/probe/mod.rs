//! The probe: repeats a cycle of steps, and records every request.

mod burst;
mod files;
mod leader;
mod log;
mod output;
mod plan;
mod rank;
mod samples;

use std::io;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::channel;
use std::thread;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use parking_lot::Mutex;
use serde::Serialize;

use crate::clock::{self, Nanos, SECOND};
use crate::interrupt;
use crate::protocol::{Event, Failure};
use crate::scratch::Scratch;
use crate::team::Team;
use crate::watchdog::{self, Errand, Pulse};
use files::Lane;
use leader::{Leader, Stop};
use log::Log;
pub use plan::Plan;
use rank::{Desk, Turn};
use samples::Tally;

const SAVE: &str = "save samples to";

/// How long clean-up waits for a file system that has hung once already.
const SECOND_CHANCE: Nanos = 2 * SECOND;

#[derive(Serialize)]
struct Progress {
    n: u64,
    bytes_moved: u64,
}

#[derive(Serialize)]
pub struct Outcome {
    /// Rows in the file.
    n: u64,
    bytes_moved: u64,
    tallies: Vec<Tally>,
    stopped: Stop,
    failure: Option<Failure>,
    /// Directories that could not be removed.
    left_behind: Vec<String>,
}

/// What the ranks share. It is never dropped, because a stuck rank cannot be joined.
struct Run {
    plan: Plan,
    deadline: Nanos,
    team: Team<Turn>,
    desks: Vec<Desk>,
    /// One for each target.
    scratch: Vec<Scratch>,
    /// By kind of file, then by lane.
    lanes: Vec<Vec<Mutex<Lane>>>,
    log: Log,
    log_pulse: Pulse,
    set_up_bytes: AtomicU64,
    /// The first, which ends the run.
    failure: OnceLock<Failure>,
}

pub fn run(plan: Plan) -> Outcome {
    // Files held open can outnumber the usual soft limit. If this fails, so will an open, clearly.
    let _ =
        getrlimit(Resource::RLIMIT_NOFILE).map(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    let run: &Run = Box::leak(Box::new(Run::new(plan)));
    let stopped = run.supervise();
    run.log.collect(&run.plan, &run.desks, clock::now());
    run.log.seal();
    let hung = matches!(stopped, Stop::Timeout);
    let left_behind = run.finish(if hung { run.plan.timeout.min(SECOND_CHANCE) } else { run.plan.timeout });
    let (progress, failure) = (run.progress(), run.failure.get().cloned());
    let stopped = match &failure {
        Some(Failure { errno: Some(_), .. }) => Stop::Error,
        Some(_) if interrupt::requested() => Stop::Interrupted,
        Some(_) => Stop::Timeout,
        None => stopped,
    };
    let (n, tallies) = (run.log.counts().saved, run.log.tallies());
    Outcome { n, bytes_moved: progress.bytes_moved, tallies, stopped, failure, left_behind }
}

impl Run {
    fn new(plan: Plan) -> Self {
        let scratch: Vec<_> = plan.targets.iter().map(|target| Scratch::within(&target.directory)).collect();
        let lanes = plan.files.iter().map(|kind| {
            let lane = |number: usize| {
                let target = number % scratch.len();
                let path = scratch[target].file(&format!("{}-{}-{number}", kind.op.name(), kind.size));
                Mutex::new(Lane::new(target, path, plan.bypass))
            };
            (0..kind.lanes).map(lane).collect()
        });
        Self {
            deadline: clock::now().saturating_add(plan.duration),
            team: Team::new(plan.ranks()),
            desks: (0..plan.ranks()).map(|_| Desk::default()).collect(),
            lanes: lanes.collect(),
            scratch,
            log: Log::new(&plan),
            log_pulse: Pulse::default(),
            set_up_bytes: AtomicU64::new(0),
            failure: OnceLock::new(),
            plan,
        }
    }

    /// Lets the ranks run, reporting their progress, until they stop or one stalls.
    fn supervise(&'static self) -> Stop {
        let (sender, done) = channel();
        let lead = move || sender.send(self.set_up().map_or(Stop::Error, |mut leader| leader.lead()));
        if let Err(error) = thread::Builder::new().spawn(lead) {
            self.fail_in(0, "start the ranks for", &error);
            return Stop::Error;
        }
        let pulses: Vec<_> = self.desks.iter().map(|desk| &desk.pulse).chain([&self.log_pulse]).collect();
        let report = || Event::Progress(self.progress()).send();
        watchdog::wait(&done, &pulses, self.plan.timeout, report).unwrap_or_else(|stalled| {
            self.fail(match self.desks.get(stalled) {
                Some(desk) => Failure::hung("use", &self.plan.targets[desk.target.load(Relaxed)].directory),
                None => Failure::hung(SAVE, &self.plan.output.path),
            });
            Stop::Timeout
        })
    }

    /// The sample file comes last, so that a run that cannot start replaces nothing.
    fn set_up(&'static self) -> Option<Leader> {
        let leader =
            Leader::new(self).map_err(|error| self.fail_in(0, "start the ranks for", &error)).ok()?;
        let desk = &self.desks[0];
        for (target, scratch) in self.scratch.iter().enumerate() {
            desk.target.store(target, Relaxed);
            desk.pulse.beat();
            scratch.create().map_err(|error| self.fail_in(target, "create a directory in", &error)).ok()?;
        }
        desk.pulse.rest();
        self.with_log(|log| log.open(&self.plan));
        (!self.has_failed()).then_some(leader)
    }

    /// Takes in the turn that `members` ranks have finished, and returns its number of requests.
    #[inline]
    fn record(&self, members: usize, now: Nanos) -> u64 {
        let (requests, due) = self.log.collect(&self.plan, &self.desks[..members], now);
        if due {
            self.with_log(Log::save);
        }
        requests
    }

    fn with_log(&self, write: impl FnOnce(&Log) -> io::Result<()>) {
        self.log_pulse.beat();
        if let Err(error) = write(&self.log) {
            self.fail(Failure::new(SAVE, &self.plan.output.path, &error));
        }
        self.log_pulse.rest();
    }

    /// Saves the samples and removes the files. Returns the directories that remain.
    fn finish(&'static self, patience: Nanos) -> Vec<String> {
        // Saving comes first, in case SIGKILL is on its way. If the disk is full it is tried again below.
        let saving = Errand::start(|_| self.log.save());
        let removals: Vec<_> = (0..self.scratch.len())
            .map(|target| Errand::start(move |pulse| self.clear(target, pulse)))
            .collect();
        let removed = removals.into_iter().map(|removal| matches!(removal.finish(patience), Some(Ok(()))));
        let remaining = self.scratch.iter().zip(removed).filter(|(_, removed)| !removed);
        let left_behind = remaining.map(|(scratch, _)| scratch.path().display().to_string()).collect();
        let close = |_| Errand::start(|_| self.with_log(Log::close)).finish(patience);
        if saving.finish(patience).and_then(close).is_none() {
            self.fail(Failure::hung(SAVE, &self.plan.output.path));
        }
        left_behind
    }

    fn clear(&self, target: usize, pulse: &Pulse) -> io::Result<()> {
        let lanes = self.lanes.iter().flat_map(|lanes| lanes.iter().skip(target).step_by(self.scratch.len()));
        // A lane that is still locked belongs to a stuck rank.
        for mut lane in lanes.filter_map(Mutex::try_lock) {
            pulse.beat();
            if let Err(error) = lane.close() {
                self.fail_in(target, "close a file in", &error);
            }
        }
        self.scratch[target].remove(pulse)
    }

    fn progress(&self) -> Progress {
        let counts = self.log.counts();
        Progress { n: counts.recorded, bytes_moved: counts.bytes_moved + self.set_up_bytes.load(Relaxed) }
    }

    fn fail(&self, failure: Failure) {
        self.failure.get_or_init(|| failure);
    }

    fn fail_in(&self, target: usize, action: &'static str, error: &io::Error) {
        self.fail(Failure::new(action, &self.plan.targets[target].directory, error));
    }

    #[inline]
    fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }
}
