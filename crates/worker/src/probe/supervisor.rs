//! The main thread's part: start the ranks, watch them, and clean up however they end.

use std::io;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::channel;
use std::thread;

use serde::Serialize;

use super::leader::{Leader, Stop};
use super::log::Log;
use super::orders::Report;
use super::plan::Plan;
use super::rank::Rank;
use super::state::ProbeState;
use super::tally::Summary;
use crate::clock::{self, Nanos};
use crate::failure::{Ending, Failure};
use crate::interrupt;
use crate::protocol::Event;
use crate::sample_file::SAVE;
use crate::team::{LEADER, Link, Tag};
use crate::watchdog::{self, GuardedThread, Heartbeat, TICK, TIMEOUT_AFTER_HANG};

/// Ranks that hang together give up within a few ticks of each other.
const TICKS_FOR_FINAL_REPORTS: u32 = 10;

#[derive(Serialize)]
pub struct Outcome {
    /// Rows in the file.
    n: u64,
    bytes_moved: u64,
    tallies: Vec<Summary>,
    stopped: Stop,
    ignored_hints: Vec<String>,
    ending: Ending,
}

/// The whole probe if ranks are threads, and otherwise rank 0's part in it.
pub fn lead(plan: Plan, link: Option<&'static Link>) -> Outcome {
    let run = ProbeState::start(plan, link);
    let lead = move || Ok(Leader::new(run, Rank::new(run, LEADER)?).lead());
    let stopped = run.supervise(lead, || Event::Progress(run.progress()).send());
    let mut reports = run.take_unreported();
    if let Some(link) = link.filter(|_| stopped.is_none()) {
        link.abandon();
        thread::sleep(TICK * TICKS_FOR_FINAL_REPORTS);
    }
    reports.extend(run.team.answers());
    run.record_reports(reports);
    run.log.seal();
    let lost_ranks = link.map(Link::lost_ranks).unwrap_or_default();
    let hung = stopped.is_none() && lost_ranks.is_empty();
    let left_behind =
        run.finish(if hung { run.plan.timeout.min(TIMEOUT_AFTER_HANG) } else { run.plan.timeout });

    let failure = run.failure.get().cloned();
    let stopped = match (&failure, stopped) {
        (Some(Failure { errno: Some(_), .. }), _) => Stop::Error,
        (None, Some(stopped)) => stopped,
        _ if interrupt::requested() => Stop::Interrupted,
        _ => Stop::Timeout,
    };
    let (n, bytes_moved, tallies) = (run.log.counts().saved, run.progress().1, run.log.summaries());
    let ignored_hints = run.ignored_hints.lock().clone();
    let ending = Ending { failure, interrupted: stopped == Stop::Interrupted, lost_ranks, left_behind };
    Outcome { n, bytes_moved, tallies, stopped, ignored_hints, ending }
}

/// The part of any other MPI process.
pub fn follow(plan: Plan, link: &'static Link) {
    let run = ProbeState::start(plan, Some(link));
    let follow = move || Rank::new(run, LEADER).map(|mut rank| rank.follow_leader());
    if run.supervise(follow, || ()).is_none() {
        link.send(Tag::FinalReport, LEADER, &run.take_unreported());
    }
}

impl ProbeState {
    /// Does `work` on a thread of its own. None if that could not start, or was given up.
    fn supervise<T: Send + 'static>(
        &'static self,
        work: impl FnOnce() -> io::Result<T> + Send + 'static,
        tick: impl Fn(),
    ) -> Option<T> {
        let (sender, done) = channel();
        let give_up = sender.clone();
        let cannot_start = |error| self.fail_in(0, "start the ranks for", &error);
        thread::Builder::new()
            .spawn(move || sender.send(work().map_err(cannot_start).ok()))
            .map_err(cannot_start)
            .ok()?;
        let heartbeats: Vec<_> = self
            .in_flight
            .iter()
            .map(|in_flight| &in_flight.heartbeat)
            .chain([&self.log_heartbeat])
            .collect();
        let tick = || if self.team.is_broken() { drop(give_up.send(None)) } else { tick() };
        watchdog::wait(&done, &heartbeats, self.plan.timeout, tick).unwrap_or_else(|stalled| {
            self.fail(match self.in_flight.get(stalled) {
                Some(in_flight) => {
                    Failure::hung("use", &self.plan.targets[in_flight.awaited_target()].directory)
                }
                None => Failure::hung(SAVE, &self.plan.output.path),
            });
            None
        })
    }

    /// What this process's ranks have done and not reported.
    fn take_unreported(&self) -> Vec<Report> {
        let now = self.since_origin(clock::now());
        let records = self.in_flight.iter().flat_map(|in_flight| in_flight.take_unreported(now)).collect();
        let mut reports = self.team.answers();
        reports.push(Report { records, failure: self.failure.get().cloned(), ..Report::default() });
        reports
    }

    /// Saves the samples and removes the files. Returns the directories that remain.
    fn finish(&'static self, timeout: Nanos) -> Vec<String> {
        // Saving comes first, in case SIGKILL is on its way. If the disk is full it is tried again below.
        let saving = GuardedThread::start(|_| self.log.save());
        let removals: Vec<_> = (0..self.scratch.len())
            .map(|target| GuardedThread::start(move |heartbeat| self.clear(target, heartbeat)))
            .collect();
        let removed = removals.into_iter().map(|removal| matches!(removal.finish(timeout), Some(Ok(()))));
        let remaining = self.scratch.iter().zip(removed).filter(|(_, removed)| !removed);
        let left_behind = remaining.map(|(scratch, _)| scratch.path().display().to_string()).collect();
        let close = |_| GuardedThread::start(|_| self.with_log(Log::close)).finish(timeout);
        if saving.finish(timeout).and_then(close).is_none() {
            self.fail(Failure::hung(SAVE, &self.plan.output.path));
        }
        left_behind
    }

    /// Files are still held only if the run was given up, so an error in closing them is no news.
    fn clear(&self, target: usize, heartbeat: &Heartbeat) -> io::Result<()> {
        for file in self.held.take_all(target) {
            heartbeat.beat();
            drop(file);
        }
        self.scratch[target].remove(heartbeat)
    }

    /// The requests made, and the bytes moved.
    fn progress(&self) -> (u64, u64) {
        let counts = self.log.counts();
        (counts.requests, counts.bytes_moved + self.set_up_bytes.load(Relaxed))
    }
}
