//! Fetches the signals that other processes send. MPI has no way to sleep until one comes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use super::routing::LatchId;
use crate::clock::{self, Nanos};
use crate::interrupt;
use crate::team::{Link, Tag};

/// How often signals are fetched while a thread waits for one, and while none does.
const SLEEP_WHILE_AWAITED: Duration = Duration::from_micros(50);
const SLEEP_WHILE_IDLE: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct SignalPoller {
    thread: OnceLock<Thread>,
    waiters: AtomicU32,
    is_stopped: AtomicBool,
}

impl SignalPoller {
    /// Returns once it is stopped.
    pub fn work(&self, link: &Link, deliver: impl Fn(LatchId, Nanos)) {
        clock::set_precise_sleeps();
        self.thread.get_or_init(thread::current);
        while !self.is_stopped.load(SeqCst) && !interrupt::requested() {
            link.poll();
            link.take_all(Tag::Signal).into_iter().for_each(|(latch, due)| deliver(latch, due));
            match self.waiters.load(SeqCst) {
                0 => thread::park_timeout(SLEEP_WHILE_IDLE),
                _ => thread::sleep(SLEEP_WHILE_AWAITED),
            }
        }
    }

    pub fn hurry_during<T>(&self, wait: impl FnOnce() -> T) -> T {
        let Some(thread) = self.thread.get() else { return wait() };
        self.waiters.fetch_add(1, SeqCst);
        thread.unpark();
        let outcome = wait();
        self.waiters.fetch_sub(1, SeqCst);
        outcome
    }

    pub fn stop(&self) {
        self.is_stopped.store(true, SeqCst);
    }
}
