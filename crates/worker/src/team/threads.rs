//! Ranks as threads. One without an order stays asleep.

use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};

use parking_lot::Mutex;

use super::{LEADER, Team};
use crate::clock::{self, Nanos};

/// Long enough to outlast another rank's waking up.
const SPIN: Nanos = 200_000;

pub struct Threads<Order, Report> {
    /// For each rank, its order, and 1 while that awaits it.
    calls: Vec<(Mutex<Option<Order>>, AtomicU32)>,
    answers: Mutex<Vec<Report>>,
    working: AtomicU32,
    arrived: AtomicU32,
    barriers_passed: AtomicU32,
    unwell: AtomicBool,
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
            unwell: AtomicBool::new(false),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    fn meet(&self, members: usize) {
        let passed = self.barriers_passed.load(Acquire);
        if self.arrived.fetch_add(1, AcqRel) as usize + 1 == members {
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
}

impl<Order: Send, Report: Send> Team<Order, Report> for Threads<Order, Report> {
    fn send(&self, rank: usize, order: Order) {
        let (slot, called) = &self.calls[rank];
        *slot.lock() = Some(order);
        self.working.fetch_add(1, Relaxed);
        called.store(1, Release);
        atomic_wait::wake_one(called);
    }

    fn next_order(&self, rank: usize) -> Order {
        let (slot, called) = &self.calls[rank];
        while called.swap(0, Acquire) == 0 {
            atomic_wait::wait(called, 0);
        }
        slot.lock().take().expect("an order precedes the call")
    }

    fn answer(&self, rank: usize, report: Report) {
        self.answers.lock().push(report);
        if rank != LEADER && self.working.fetch_sub(1, Release) == 1 {
            atomic_wait::wake_one(&self.working);
        }
    }

    fn gather(&self) {
        while let working @ 1.. = self.working.load(Acquire) {
            atomic_wait::wait(&self.working, working);
        }
    }

    fn answers(&self) -> Vec<Report> {
        std::mem::take(&mut self.answers.lock())
    }

    fn barrier(&self, members: &[usize], _rank: usize, well: bool) -> bool {
        if !well {
            self.unwell.store(true, Relaxed);
        }
        if members.len() > 1 {
            self.meet(members.len());
        }
        !self.unwell.load(Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_members_work_and_none_passes_the_barrier_early() {
        let team: &Threads<Vec<usize>, u32> = Box::leak(Box::new(Threads::new(5)));
        static BEFORE: AtomicU32 = AtomicU32::new(0);
        let obey = move |rank, members: Vec<usize>| {
            BEFORE.fetch_add(1, Relaxed);
            assert!(team.barrier(&members, rank, true));
            team.answer(rank, BEFORE.load(Relaxed));
        };
        for rank in 1..5 {
            std::thread::spawn(move || {
                loop {
                    obey(rank, team.next_order(rank))
                }
            });
        }
        for count in (1..=5).cycle().take(500) {
            let members: Vec<_> = (0..count).collect();
            (1..count).for_each(|rank| team.send(rank, members.clone()));
            obey(LEADER, members);
            team.gather();
            assert_eq!(team.answers(), vec![count as u32; count]);
            BEFORE.store(0, Relaxed);
        }
    }
}
