//! Ranks as MPI processes.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{LEADER, Link, Pace, Tag, Team};

pub struct Cluster<Order, Report> {
    link: &'static Link,
    unanswered: AtomicUsize,
    own_answers: Mutex<Vec<Report>>,
    orders: PhantomData<fn(Order)>,
}

impl<Order, Report> Cluster<Order, Report> {
    pub fn new(link: &'static Link) -> Self {
        Self { link, unanswered: AtomicUsize::new(0), own_answers: Mutex::default(), orders: PhantomData }
    }

    /// The dissemination barrier of Hensgen, Finkel and Manber. It needs no communicator of the members.
    fn meet(&self, members: &[usize], seat: usize, mut well: bool, pace: Pace) -> bool {
        let count = members.len();
        for distance in (0..).map(|power| 1 << power).take_while(|&distance| distance < count) {
            self.link.send(Tag::Barrier, members[(seat + distance) % count], &well);
            well &= self.link.receive::<bool>(Tag::Barrier, members[(seat + count - distance) % count], pace);
        }
        well
    }
}

impl<Order, Report> Team<Order, Report> for Cluster<Order, Report>
where
    Order: Serialize + DeserializeOwned,
    Report: Serialize + DeserializeOwned + Send,
{
    fn send(&self, rank: usize, order: Order) {
        self.unanswered.fetch_add(1, Relaxed);
        self.link.send(Tag::Order, rank, &order);
    }

    fn next_order(&self, _rank: usize) -> Order {
        self.link.receive(Tag::Order, LEADER, Pace::Restful)
    }

    fn answer(&self, rank: usize, report: Report) {
        if rank == LEADER {
            self.own_answers.lock().push(report);
        } else {
            self.link.send(Tag::Answer, LEADER, &report);
        }
    }

    fn gather(&self) {
        self.link.await_count(Tag::Answer, self.unanswered.swap(0, Relaxed));
    }

    fn answers(&self) -> Vec<Report> {
        let mut answers = std::mem::take(&mut *self.own_answers.lock());
        answers.extend([Tag::Answer, Tag::LastWord].into_iter().flat_map(|tag| self.link.take_all(tag)));
        answers
    }

    /// Members sleep through the first meeting, and so leave it at odd times. They stay awake for the second.
    fn barrier(&self, members: &[usize], rank: usize, well: bool) -> bool {
        let seat = members.iter().position(|&member| member == rank).expect("only members meet");
        self.meet(members, seat, well, Pace::Restful) && self.meet(members, seat, true, Pace::Alert)
    }

    fn is_broken(&self) -> bool {
        self.link.is_broken()
    }
}
