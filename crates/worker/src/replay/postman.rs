//! Fetches the signals that other processes send. MPI has no way to sleep until one comes.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread::{self, Thread};
use std::time::Duration;

use super::wiring::LatchId;
use crate::clock::{self, Nanos};
use crate::interrupt;
use crate::team::{Link, Tag};

/// How often the mail is fetched while a thread waits for it, and while none does.
const EAGER_NAP: Duration = Duration::from_micros(50);
const IDLE_NAP: Duration = Duration::from_millis(1);

#[derive(Default)]
pub struct Postman {
    thread: OnceLock<Thread>,
    expectant: AtomicU32,
    is_dismissed: AtomicBool,
}

impl Postman {
    /// Returns once it is dismissed.
    pub fn work(&self, link: &Link, deliver: impl Fn(LatchId, Nanos)) {
        clock::sharpen_sleeps();
        self.thread.get_or_init(thread::current);
        while !self.is_dismissed.load(SeqCst) && !interrupt::requested() {
            link.sort_mail();
            link.take_all(Tag::Signal).into_iter().for_each(|(latch, due)| deliver(latch, due));
            match self.expectant.load(SeqCst) {
                0 => thread::park_timeout(IDLE_NAP),
                _ => thread::sleep(EAGER_NAP),
            }
        }
    }

    pub fn hurry_during<T>(&self, wait: impl FnOnce() -> T) -> T {
        let Some(thread) = self.thread.get() else { return wait() };
        self.expectant.fetch_add(1, SeqCst);
        thread.unpark();
        let outcome = wait();
        self.expectant.fetch_sub(1, SeqCst);
        outcome
    }

    pub fn dismiss(&self) {
        self.is_dismissed.store(true, SeqCst);
    }
}
