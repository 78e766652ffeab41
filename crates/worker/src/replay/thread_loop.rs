//! One thread's loop.
//!
//! Beside the real time it keeps the time that is due: the sum of its pauses, its calls' response times and its
//! waits, without the replayer's own delays. Pauses end at that time, and signals carry it. So a late wake-up
//! is made good in the next pause, here or on another thread, and does not add up.

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::Duration;

use longpole_graph::{Kind, Profile};
use longpole_trace::Io;
use nix::errno::Errno;

use super::calls::Caller;
use super::routing::LatchId;
use super::script::{Instruction, Operation};
use super::state::{Execution, ThreadProgress};
use super::stats::Stats;
use super::stopwatch::Stopwatch;
use crate::clock::Nanos;
use crate::failure::Failure;
use crate::interrupt;

/// A sleep costs more than a shorter pause would.
const SHORTEST_SLEEP: Nanos = 10_000;
/// A request to stop is noticed within this time.
const LONGEST_SLEEP: Nanos = 50_000_000;

/// Whatever the call, the run cannot go on after these.
const FATAL: [Errno; 7] =
    [Errno::ENOSPC, Errno::EDQUOT, Errno::EIO, Errno::EFBIG, Errno::EROFS, Errno::ESTALE, Errno::ENOTCONN];

pub struct ThreadLoop<'a> {
    pub execution: &'a Execution,
    pub progress: &'a ThreadProgress,
    pub caller: Caller<'a>,
    pub stopwatch: Stopwatch,
}

impl ThreadLoop<'_> {
    pub fn run(&mut self, instructions: &[Instruction]) -> Stats {
        let (mut stats, mut profile) = (Stats::default(), Profile::default());
        let (is_timed, mut due, mut now) = (self.execution.script.is_timed, 0, self.stopwatch.now());
        let (execution, mut instructions) = (self.execution, instructions.iter());
        for done in 0.. {
            let Some(instruction) = instructions.next() else { break };
            due = if is_timed { instruction.pause } else { instruction.pause.saturating_add(due) };
            if due > now {
                now = self.pause_until(due);
            }
            if interrupt::requested() {
                break;
            }
            self.progress.instructions_done.store(done, Relaxed);
            self.progress.heartbeat.beat_at(self.stopwatch.origin + now);
            let began = now;
            let operation = match &instruction.operation {
                &Operation::TakeTurn(list) => execution.take_turn(list),
                own => own,
            };
            match operation {
                Operation::Io(io) | Operation::Queued(io, _) => {
                    let moved = match *operation {
                        Operation::Queued(_, queue) => {
                            self.caller.call_queued(io, &execution.queues[queue as usize])
                        }
                        _ => self.caller.call(io),
                    };
                    let moved = moved.unwrap_or_else(|error| self.note(io, error, &mut stats));
                    now = self.stopwatch.now();
                    due += now - began;
                    profile.add(&Io { result: moved as i64, ..*io }, began, now);
                }
                &Operation::Release(handle) => {
                    if let Err(error) = self.caller.release(handle) {
                        self.execution.fail(Failure::new(
                            "close a file in",
                            &self.execution.files.root_path,
                            &error.into(),
                        ));
                    }
                    now = self.stopwatch.now();
                    due += now - began;
                }
                &Operation::Signal(latch) => {
                    self.execution.signal(latch, due);
                    now = self.stopwatch.now();
                }
                &Operation::Wait { latch, polls } => {
                    due = due.max(self.wait(latch, polls));
                    now = self.stopwatch.now();
                }
                &Operation::Jump { thread, instruction } => {
                    instructions =
                        execution.script.threads[thread as usize].instructions[instruction as usize..].iter();
                }
                Operation::Nothing | Operation::TakeTurn(_) => (),
            }
        }
        self.progress.heartbeat.rest();
        Stats { profile, end: now, due, ..stats }
    }

    fn pause_until(&mut self, due: Nanos) -> Nanos {
        self.progress.heartbeat.rest();
        loop {
            let now = self.stopwatch.now();
            match due.saturating_sub(now) {
                left if left == 0 || interrupt::requested() => return now,
                left if left < SHORTEST_SLEEP || self.execution.script.spins => std::hint::spin_loop(),
                left => thread::sleep(Duration::from_nanos(left.min(LONGEST_SLEEP))),
            }
        }
    }

    /// Returns when the latch was due to open.
    fn wait(&mut self, id: LatchId, polls: bool) -> Nanos {
        let latch = &self.execution.latches[id as usize];
        if let Some(due) = latch.opened_at() {
            return due;
        }
        self.progress.heartbeat.rest();
        let spin_until = self.stopwatch.now() + self.execution.spin_time(polls);
        while latch.opened_at().is_none() && self.stopwatch.now() < spin_until && !interrupt::requested() {
            thread::yield_now();
        }
        self.execution.poller.hurry_during(|| latch.await_or(interrupt::requested)).unwrap_or(0)
    }

    /// A call that worked in the trace has failed. Returns the bytes moved.
    #[cold]
    fn note(&self, io: &Io, error: Errno, stats: &mut Stats) -> u64 {
        let path =
            self.execution.files.root_path.join(self.execution.script.paths[io.file as usize].as_str());
        let failure = Failure::new(longpole_graph::export::call_name(io), &path, &error.into());
        if FATAL.contains(&error) || matches!(Kind::of(io), Some(Kind::Open | Kind::Read | Kind::Write)) {
            self.execution.fail(failure);
        } else {
            stats.refused += 1;
            stats.first_refusal.get_or_insert(failure);
        }
        0
    }
}
