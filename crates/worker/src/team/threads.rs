//! The threads of one process. One without an order stays asleep.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::Mutex;

use crate::clock::{self, Nanos};

/// The first rank, and the first thread of any process.
pub const LEADER: usize = 0;

/// Long enough to outlast another rank's waking up.
const SPIN: Nanos = 200_000;

pub struct Threads<Order, Report> {
    /// For each rank, its order, and 1 while that awaits it.
    calls: Vec<(Mutex<Option<Order>>, AtomicU32)>,
    answers: Mutex<Vec<Report>>,
    working: AtomicU32,
    arrived: AtomicU32,
    barriers_passed: AtomicU32,
    failed: AtomicBool,
    cores: usize,
}

impl<Order, Report> Threads<Order, Report> {
    pub fn new(size: usize) -> Self {
        Self {
            calls: (0..size).map(|_| Default::default()).collect(),
            answers: Mutex::default(),
            working: AtomicU32::new(0),
            arrived: AtomicU32::new(0),
            barriers_passed: AtomicU32::new(0),
            failed: AtomicBool::new(false),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// Releases so many `members` together. False if one was not `ok`.
    ///
    /// The last to arrive first calls `meet_others`, which takes and gives the same for all processes.
    pub fn barrier(&self, members: usize, ok: bool, meet_others: impl FnOnce(bool) -> bool) -> bool {
        let note = |ok: bool| self.failed.fetch_or(!ok, Relaxed);
        note(ok);
        self.meet(members, || _ = note(meet_others(!self.failed.load(Relaxed))));
        !self.failed.load(Relaxed)
    }

    fn meet(&self, members: usize, before_release: impl FnOnce()) {
        if members == 1 {
            return before_release();
        }
        let passed = self.barriers_passed.load(Acquire);
        if self.arrived.fetch_add(1, AcqRel) as usize + 1 == members {
            before_release();
            self.arrived.store(0, Relaxed);
            self.barriers_passed.fetch_add(1, Release);
            atomic_wait::wake_all(&self.barriers_passed);
            return;
        }
        // Spinning ranks start closer together, but only if each has a core.
        let spin_until = if members <= self.cores { clock::now() + SPIN } else { 0 };
        while self.barriers_passed.load(Acquire) == passed {
            if clock::now() < spin_until {
                std::hint::spin_loop();
            } else {
                atomic_wait::wait(&self.barriers_passed, passed);
            }
        }
    }

    /// The first thread gives another an order.
    pub fn send(&self, rank: usize, order: Order) {
        let (slot, called) = &self.calls[rank];
        *slot.lock() = Some(order);
        self.working.fetch_add(1, Relaxed);
        called.store(1, Release);
        atomic_wait::wake_one(called);
    }

    pub fn next_order(&self, rank: usize) -> Order {
        let (slot, called) = &self.calls[rank];
        while called.swap(0, Acquire) == 0 {
            atomic_wait::wait(called, 0);
        }
        slot.lock().take().expect("an order precedes the call")
    }

    pub fn answer(&self, rank: usize, report: Report) {
        self.answers.lock().push(report);
        if rank != LEADER && self.working.fetch_sub(1, Release) == 1 {
            atomic_wait::wake_one(&self.working);
        }
    }

    /// The first thread waits until every order has been answered.
    pub fn gather(&self) {
        while let working @ 1.. = self.working.load(Acquire) {
            atomic_wait::wait(&self.working, working);
        }
    }

    pub fn answers(&self) -> Vec<Report> {
        std::mem::take(&mut self.answers.lock())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_members_work_and_none_passes_the_barrier_early() {
        let team: &Threads<Vec<usize>, u32> = Box::leak(Box::new(Threads::new(5)));
        static BEFORE: AtomicU32 = AtomicU32::new(0);
        let execute = move |rank, members: Vec<usize>| {
            BEFORE.fetch_add(1, Relaxed);
            assert!(team.barrier(members.len(), true, |ok| ok));
            team.answer(rank, BEFORE.load(Relaxed));
        };
        for rank in 1..5 {
            std::thread::spawn(move || {
                loop {
                    execute(rank, team.next_order(rank))
                }
            });
        }
        for count in (1..=5).cycle().take(500) {
            let members: Vec<_> = (0..count).collect();
            (1..count).for_each(|rank| team.send(rank, members.clone()));
            execute(LEADER, members);
            team.gather();
            assert_eq!(team.answers(), vec![count as u32; count]);
            BEFORE.store(0, Relaxed);
        }
    }
}
