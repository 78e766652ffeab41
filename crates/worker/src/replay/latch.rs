//! A gate at run time: it opens once all its signals have come.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64};

use crate::clock::Nanos;

/// Set in the count once a thread sleeps on it. Until then, opening takes no system call.
const SLEPT_ON: u32 = 1 << 31;

pub struct Latch {
    missing: AtomicU32,
    /// When the last signal would have come, had the replayer itself never been late.
    due: AtomicU64,
}

impl Latch {
    pub fn new(signals: u32) -> Self {
        Self { missing: AtomicU32::new(signals), due: AtomicU64::new(0) }
    }

    /// True if this was the last signal.
    pub fn signal(&self, due: Nanos) -> bool {
        self.due.fetch_max(due, Relaxed);
        let before = self.missing.fetch_sub(1, SeqCst);
        if before == SLEPT_ON | 1 {
            atomic_wait::wake_all(&self.missing);
        }
        before & !SLEPT_ON == 1
    }

    pub fn opened_at(&self) -> Option<Nanos> {
        (self.missing.load(SeqCst) & !SLEPT_ON == 0).then(|| self.due.load(Relaxed))
    }

    /// Sleeps until it opens, or until it is woken and `gives_up`.
    pub fn await_or(&self, gives_up: impl Fn() -> bool) -> Option<Nanos> {
        loop {
            let seen = self.missing.fetch_or(SLEPT_ON, SeqCst) | SLEPT_ON;
            if seen == SLEPT_ON || gives_up() {
                return self.opened_at();
            }
            atomic_wait::wait(&self.missing, seen);
        }
    }

    /// Has the sleepers ask themselves again whether to give up.
    pub fn wake_sleepers(&self) {
        if self.missing.fetch_and(!SLEPT_ON, SeqCst) > SLEPT_ON {
            atomic_wait::wake_all(&self.missing);
        }
    }
}
