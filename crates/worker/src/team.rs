//! How ranks keep in step. Rank 0 leads; an order for `members` ranks leaves the others asleep.
//!
//! Ranks are threads here. Nothing outside this file waits for another rank.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use parking_lot::Mutex;

use crate::clock::{self, Nanos};

/// Long enough to outlast another rank's waking up.
const SPIN: Nanos = 200_000;

pub struct Team<Order> {
    order: Mutex<Option<Order>>,
    /// For each rank, 1 while an order awaits it.
    called: Vec<AtomicU32>,
    arrived: AtomicU32,
    barriers_passed: AtomicU32,
    working: AtomicU32,
    cores: usize,
}

impl<Order: Copy> Team<Order> {
    pub fn new(size: usize) -> Self {
        Self {
            order: Mutex::new(None),
            called: (0..size).map(|_| AtomicU32::new(0)).collect(),
            arrived: AtomicU32::new(0),
            barriers_passed: AtomicU32::new(0),
            working: AtomicU32::new(0),
            cores: std::thread::available_parallelism().map_or(1, usize::from),
        }
    }

    /// The leader sends `order` to the ranks below `members`.
    pub fn broadcast(&self, members: usize, order: Order) {
        if members == 1 {
            return;
        }
        *self.order.lock() = Some(order);
        self.working.store(members as u32 - 1, Relaxed);
        for called in &self.called[1..members] {
            called.store(1, Release);
            atomic_wait::wake_one(called);
        }
    }

    /// The life of every rank but the leader.
    pub fn follow(&self, rank: usize, mut obey: impl FnMut(Order)) -> ! {
        loop {
            while self.called[rank].swap(0, Acquire) == 0 {
                atomic_wait::wait(&self.called[rank], 0);
            }
            let order = self.order.lock().expect("an order precedes the call");
            obey(order);
            if self.working.fetch_sub(1, Release) == 1 {
                atomic_wait::wake_one(&self.working);
            }
        }
    }

    /// Releases the members together, once all have arrived.
    pub fn barrier(&self, members: usize) {
        if members == 1 {
            return;
        }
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

    /// The leader waits until every member has carried out the order and left its results.
    pub fn gather(&self) {
        while let working @ 1.. = self.working.load(Acquire) {
            atomic_wait::wait(&self.working, working);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_members_work_and_none_passes_the_barrier_early() {
        let team: &Team<usize> = Box::leak(Box::new(Team::new(5)));
        static BEFORE: AtomicU32 = AtomicU32::new(0);
        static SEEN: AtomicU32 = AtomicU32::new(0);
        let obey = move |members| {
            BEFORE.fetch_add(1, Relaxed);
            team.barrier(members);
            SEEN.fetch_add(BEFORE.load(Relaxed), Relaxed);
        };
        for rank in 1..5 {
            std::thread::spawn(move || team.follow(rank, obey));
        }
        for members in (1..=5).cycle().take(500) {
            team.broadcast(members, members);
            obey(members);
            team.gather();
            assert_eq!(BEFORE.swap(0, Relaxed) as usize, members);
            assert_eq!(SEEN.swap(0, Relaxed) as usize, members * members);
        }
    }
}
