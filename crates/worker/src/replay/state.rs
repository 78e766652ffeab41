//! What the threads of one process share during a run.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, OnceLock};

use super::descriptors::Descriptors;
use super::latch::Latch;
use super::queues::Queue;
use super::routing::LatchId;
use super::script::{Operation, Script};
use super::signal_poller::SignalPoller;
use crate::clock::{Nanos, SECOND};
use crate::failure::Failure;
use crate::interrupt;
use crate::team::{Link, Tag};
use crate::watchdog::Heartbeat;

/// How long a thread that waits stays awake, if the program polled and if it slept.
const POLLING: Nanos = 10 * SECOND;
const BEFORE_SLEEP: Nanos = 50_000;

/// More threads than this for each core would spend their time yielding to each other.
const MOST_POLLERS: usize = 8;

/// What a thread shows to its supervisor. Each has a cache line to itself.
#[derive(Default)]
#[repr(align(128))]
pub struct ThreadProgress {
    pub heartbeat: Heartbeat,
    pub instructions_done: AtomicU64,
}

pub struct Execution {
    pub script: Arc<Script>,
    pub files: Descriptors,
    pub queues: Vec<Queue>,
    pub latches: Vec<Latch>,
    /// By list of turns: how many have been taken.
    pub turns_taken: Vec<AtomicUsize>,
    pub progress: Vec<ThreadProgress>,
    pub cores: usize,
    pub link: Option<&'static Link>,
    /// Opens when every thread is ready.
    pub ready: Latch,
    /// Opens at the time that the run counts from.
    pub start: Latch,
    pub poller: SignalPoller,
    pub failure: OnceLock<Failure>,
}

impl Execution {
    pub fn fail(&self, failure: Failure) {
        self.failure.get_or_init(|| failure);
        interrupt::request();
    }

    pub fn wake_all_if_stopping(&self) {
        if interrupt::requested() {
            self.latches.iter().chain([&self.ready, &self.start]).for_each(Latch::wake_sleepers);
        }
    }

    #[inline]
    pub fn signal(&self, id: LatchId, due: Nanos) {
        let latch = &self.latches[id as usize];
        if latch.signal(due)
            && let Some(link) = self.link
        {
            for &(process, onward) in &self.script.routes[id as usize].onward {
                link.send(Tag::Signal, process, &(onward, latch.opened_at().unwrap_or(due)));
            }
        }
    }

    pub fn take_turn(&self, list: u32) -> &Operation {
        &self.script.turns[list as usize][self.turns_taken[list as usize].fetch_add(1, Relaxed)]
    }

    /// Under MPI the signal poller polls instead.
    pub fn spin_time(&self, polls: bool) -> Nanos {
        match self.link {
            None if self.progress.len() <= MOST_POLLERS * self.cores => {
                if polls {
                    POLLING
                } else {
                    BEFORE_SLEEP
                }
            }
            _ => 0,
        }
    }
}
