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

use super::account::Account;
use super::calls::Caller;
use super::performance::{Desk, Performance};
use super::script::{Act, Cue};
use super::stopwatch::Stopwatch;
use super::wiring::LatchId;
use crate::clock::Nanos;
use crate::interrupt;
use crate::protocol::Failure;

/// A sleep costs more than a shorter pause would.
const SHORTEST_SLEEP: Nanos = 10_000;
/// A request to stop is noticed within this time.
const LONGEST_SLEEP: Nanos = 50_000_000;

/// Whatever the call, the run cannot go on after these.
const GRAVE: [Errno; 7] =
    [Errno::ENOSPC, Errno::EDQUOT, Errno::EIO, Errno::EFBIG, Errno::EROFS, Errno::ESTALE, Errno::ENOTCONN];

pub struct Actor<'a> {
    pub show: &'a Performance,
    pub desk: &'a Desk,
    pub caller: Caller<'a>,
    pub stopwatch: Stopwatch,
}

impl Actor<'_> {
    pub fn play(&mut self, cues: &[Cue]) -> Account {
        let (mut account, mut profile) = (Account::default(), Profile::default());
        let (is_timed, mut due, mut now) = (self.show.script.is_timed, 0, self.stopwatch.now());
        for (done, cue) in (0..).zip(cues) {
            due = if is_timed { cue.pause } else { cue.pause.saturating_add(due) };
            if due > now {
                now = self.pause_until(due);
            }
            if interrupt::requested() {
                break;
            }
            self.desk.cues_done.store(done, Relaxed);
            self.desk.pulse.beat_at(self.stopwatch.origin + now);
            let began = now;
            match &cue.act {
                Act::Io(io) => {
                    let moved =
                        self.caller.call(io).unwrap_or_else(|error| self.note(io, error, &mut account));
                    now = self.stopwatch.now();
                    due += now - began;
                    profile.add(&Io { result: moved as i64, ..*io }, began, now);
                }
                &Act::LetGo(handle) => {
                    if let Err(error) = self.caller.let_go(handle) {
                        self.show.fail(Failure::new(
                            "close a file in",
                            &self.show.files.root_path,
                            &error.into(),
                        ));
                    }
                    now = self.stopwatch.now();
                    due += now - began;
                }
                &Act::Signal(latch) => {
                    self.show.signal(latch, due);
                    now = self.stopwatch.now();
                }
                &Act::Wait { latch, polls } => {
                    due = due.max(self.wait(latch, polls));
                    now = self.stopwatch.now();
                }
                Act::Nothing => (),
            }
        }
        self.desk.pulse.rest();
        Account { profile, end: now, due, ..account }
    }

    fn pause_until(&mut self, due: Nanos) -> Nanos {
        self.desk.pulse.rest();
        loop {
            let now = self.stopwatch.now();
            match due.saturating_sub(now) {
                left if left == 0 || interrupt::requested() => return now,
                left if left < SHORTEST_SLEEP || self.show.script.spins => std::hint::spin_loop(),
                left => thread::sleep(Duration::from_nanos(left.min(LONGEST_SLEEP))),
            }
        }
    }

    /// Returns when the latch was due to open.
    fn wait(&mut self, id: LatchId, polls: bool) -> Nanos {
        let latch = &self.show.latches[id as usize];
        if let Some(due) = latch.opened_at() {
            return due;
        }
        self.desk.pulse.rest();
        let alert_until = self.stopwatch.now() + self.show.alertness(polls);
        while latch.opened_at().is_none() && self.stopwatch.now() < alert_until && !interrupt::requested() {
            thread::yield_now();
        }
        self.show.postman.hurry_during(|| latch.await_or(interrupt::requested)).unwrap_or(0)
    }

    /// A call that worked in the trace has failed. Returns the bytes moved.
    #[cold]
    fn note(&self, io: &Io, error: Errno, account: &mut Account) -> u64 {
        let path = self.show.files.root_path.join(self.show.script.paths[io.file as usize].as_str());
        let failure = Failure::new(longpole_graph::export::call_name(io), &path, &error.into());
        if GRAVE.contains(&error) || matches!(Kind::of(io), Some(Kind::Open | Kind::Read | Kind::Write)) {
            self.show.fail(failure);
        } else {
            account.refused += 1;
            account.first_refusal.get_or_insert(failure);
        }
        0
    }
}
